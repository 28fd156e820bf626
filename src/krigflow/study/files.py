"""Reading a study file, and saying where it is wrong."""

import re
import reprlib
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails
from ruamel.yaml import YAML
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, SequenceNode
from ruamel.yaml.reader import ReaderError

from krigflow.errors import KrigflowError, suggest
from krigflow.study.model import Study
from krigflow.study.values import Mistake


class _Constructor(SafeConstructor):
    """Leaves a date as text, since it can only be a name or a version."""

    yaml_constructors = SafeConstructor.yaml_constructors | {
        "tag:yaml.org,2002:timestamp": SafeConstructor.construct_yaml_str
    }


def load_study(path: Path | str, overrides: dict[str, Any] | None = None) -> Study:
    """Read and validate a study. YAML 1.2 reads `1e10` as a number and `no` as a word, and refuses a repeated key."""
    path = Path(path)
    yaml = YAML(typ="safe", pure=True)
    yaml.Constructor = _Constructor
    try:
        document = yaml.load(path.read_bytes())
    except OSError as error:
        raise KrigflowError(f"{path}: {error.strerror.lower() if error.strerror else error}. Check the path.") from None
    except MarkedYAMLError as error:
        place, problem = f"{path}, line {error.problem_mark.line + 1}", str(error.problem).split(" with value")[0]
        raise KrigflowError(f"{place}: not valid YAML ({problem}). Check its keys, indents and brackets.") from None
    except ReaderError as error:
        raise KrigflowError(f"{path}, position {error.position}: {error.reason}. Save it as UTF-8 text.") from None
    except (YAMLError, ValueError, TypeError, LookupError, AssertionError, RecursionError) as error:
        raise KrigflowError(f"{path}: not valid YAML ({error!s:.80}). Check its tags, keys and brackets.") from None
    if not isinstance(document, dict):
        raise KrigflowError(f"{path}: holds no keys. A study needs `name`, `inputs`, `outputs` and `fidelities`.")
    try:
        study = validate({"name": path.stem} | _merged(document, overrides or {}), path.absolute().parent)
    except ValidationError as error:
        first = min(error.errors(), key=lambda details: details["type"] != "extra_forbidden")
        raise KrigflowError(_describe(path, first)) from None
    for key in ("outputs", "fidelities"):
        if not (getattr(study, key) or study.only_integrates):
            raise KrigflowError(f"{path}: `{key}` is missing or empty. Add it.")
    return study


def validate(document: dict[str, Any], folder: Path) -> Study:
    study = Study.model_validate(document, context={"folder": folder})
    study._folder = folder
    return study


def _merged(base: Any, change: Any) -> Any:
    if isinstance(base, dict) and isinstance(change, dict):
        return base | {key: _merged(base.get(key), value) for key, value in change.items()}
    return change


def _describe(path: Path, error: ErrorDetails) -> str:
    keys, found = list(error["loc"]), reprlib.repr(error["input"])
    cause = error.get("ctx", {}).get("error")
    if isinstance(cause, Mistake):
        keys, message = keys + list(cause.keys), str(cause)
    elif error["type"] == "extra_forbidden":
        message = f'unknown key "{keys[-1]}". {suggest(str(keys[-1]), _section(keys[:-1]).model_fields)}'
    elif error["type"] == "missing":
        last = keys.pop()
        message = f"`{last}` is missing. Add it." if isinstance(last, str) else "give two values: [lower, upper]."
    elif error["input"] is None:
        message = "the value is empty. Give one, or remove the key."
    elif error["type"] == "string_pattern_mismatch":
        message = f"{found} cannot name a folder. Give a `name` of letters, digits, spaces, dots and dashes."
    elif error["type"] in ("model_type", "dict_type"):
        message = f"found {found}. Write keys and values here, as {{key: value}}."
    else:
        message = f"found {found}, but {re.sub(r'^[A-Z][a-z]+ should', 'it should', error['msg'])}. Change it."
    line, keys = _find(path, keys)
    place = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in keys).lstrip(".")
    return f"{path}{f', line {line}, {place}' if place else ''}: {message}"


def _section(keys: list[str | int]) -> type[BaseModel]:
    """The model at a place in the study."""

    def within(annotation: Any) -> type[BaseModel] | None:
        if isinstance(annotation, type) and issubclass(annotation, BaseModel):
            return annotation
        return next(filter(None, map(within, get_args(annotation))), None)

    section: type[BaseModel] = Study
    for key in keys:
        if key in section.model_fields:
            section = within(section.model_fields[str(key)].annotation) or section
    return section


def _find(path: Path, keys: list[str | int]) -> tuple[int, list[str | int]]:
    """The line of the deepest of the keys that the file holds, and the keys down to it."""
    node, line = YAML(typ="safe", pure=True).compose(path.read_bytes()), 0
    for depth, key in enumerate(keys):
        places: dict[str, Any] = {}
        if isinstance(node, MappingNode):
            places = {name.value: (name, value) for name, value in node.value if isinstance(name.value, str)}
        elif isinstance(node, SequenceNode):
            places = {str(index): (item, item) for index, item in enumerate(node.value)}
        if str(key) not in places:
            return line + 1, keys[:depth]
        start, node = places[str(key)]
        line = start.start_mark.line
    return line + 1, keys
