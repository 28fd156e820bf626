"""Reading a study file, and saying where it is wrong."""

from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails
from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from krigflow.errors import KrigflowError, suggest
from krigflow.study.model import Study
from krigflow.study.values import Mistake


def load_study(path: Path | str, overrides: dict[str, Any] | None = None) -> Study:
    """Read and validate a study. YAML 1.2 reads `1e10` as a number and `no` as a word, and refuses a repeated key."""
    path = Path(path)
    try:
        document = YAML(typ="safe", pure=True).load(path.read_bytes())
    except OSError as error:
        raise KrigflowError(f"{path}: {error.strerror.lower() if error.strerror else error}. Check the path.") from None
    except MarkedYAMLError as error:
        place, problem = f"{path}, line {error.problem_mark.line + 1}", str(error.problem).split(" with value")[0]
        raise KrigflowError(f"{place}: not valid YAML ({problem}). Check its keys, indents and brackets.") from None
    except (YAMLError, ValueError) as error:
        raise KrigflowError(f"{path}: not valid YAML ({str(error).splitlines()[0]}). Save it as UTF-8 text.") from None
    if not isinstance(document, dict):
        raise KrigflowError(f"{path}: holds no keys. A study needs `name`, `inputs`, `outputs` and `fidelities`.")
    try:
        study = validate({"name": path.stem} | _merged(document, overrides or {}), path.absolute().parent)
    except ValidationError as error:
        first = min(error.errors(), key=lambda details: details["type"] != "extra_forbidden")
        raise KrigflowError(_describe(path, first)) from None
    for key in ("outputs", "fidelities"):
        if not getattr(study, key):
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
    keys = list(error["loc"])
    cause = error.get("ctx", {}).get("error")
    if isinstance(cause, Mistake):
        keys, message = keys + list(cause.keys), str(cause)
    elif error["type"] == "extra_forbidden":
        message = f'unknown key "{keys[-1]}". {suggest(str(keys[-1]), _section(keys[:-1]).model_fields)}'
    elif error["type"] == "missing":
        last = keys.pop()
        message = f"`{last}` is missing. Add it." if isinstance(last, str) else "give two values: [lower, upper]."
    elif error["type"] == "string_pattern_mismatch":
        message = "this names a folder. Use letters, digits, spaces, dots and dashes."
    elif error["type"] in ("model_type", "dict_type"):
        message = f"found {error['input']!r:.60}. Write keys and values here, as {{key: value}}."
    else:
        message = f"found {error['input']!r:.60}, but {error['msg'].replace('Input should', 'it should')}. Change it."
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
    node, line = YAML().load(path.read_bytes()), 0
    for depth, key in enumerate(keys):
        if isinstance(node, dict) and key in node and key in (node.lc.data or {}):  # type: ignore[attr-defined]
            line = node.lc.key(key)[0]  # type: ignore[attr-defined]
        elif isinstance(node, list) and isinstance(key, int) and key < len(node):
            line = node.lc.item(key)[0]  # type: ignore[attr-defined]
        else:
            return line + 1, keys[:depth]
        node = node[key]
    return line + 1, keys
