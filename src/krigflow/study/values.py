"""The kinds of value that a study holds."""

import glob
import os
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationInfo

from krigflow.errors import suggest


class Section(BaseModel):
    """A part of a study. Unknown keys are errors."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)


class Mistake(ValueError):
    """An error at a key below the section that found it."""

    def __init__(self, message: str, *keys: str | int) -> None:
        super().__init__(message)
        self.keys = keys


def within(folder: Path, name: Path | str) -> Path:
    """A path relative to a folder. Unlike pathlib, this leaves alone a `~` that is no one's home."""
    return folder / os.path.expanduser(name)  # noqa: PTH111


def locate(name: Path | str, info: ValidationInfo) -> Path:
    """A path as the study means it: relative to the study's folder."""
    return within((info.context or {}).get("folder", Path.cwd()), name)


def existing(name: Path, info: ValidationInfo) -> Path:
    path = locate(name, info)
    if not os.path.isfile(path):  # noqa: PTH113
        neighbours = sorted(glob.glob("*.*", root_dir=path.parent))  # noqa: PTH207
        hint = suggest(path.name, neighbours) if neighbours else ""
        raise Mistake(f"there is no file {path}. Paths are relative to the study file. {hint}".strip())
    return path


def _expand(patterns: Any, info: ValidationInfo) -> Any:
    """One path, or a list of paths and globs, as a list of paths."""
    paths = []
    for pattern in patterns if isinstance(patterns, list) else [patterns]:
        if not isinstance(pattern, str) or os.path.isfile(locate(pattern, info)):  # noqa: PTH113
            paths.append(pattern)
        else:
            root, rest = ("~/", pattern[2:]) if pattern.startswith("~/") else ("", pattern)
            matches = glob.glob(rest, root_dir=locate(root, info), recursive=True)  # noqa: PTH207
            paths += sorted(root + match for match in matches if locate(root + match, info).is_file()) or [pattern]
    return paths


File = Annotated[Path, AfterValidator(existing)]
Files = Annotated[list[File], BeforeValidator(_expand), AfterValidator(lambda paths: list(dict.fromkeys(paths)))]
Name = Annotated[str, Field(min_length=1, max_length=80)]
FolderName = Annotated[str, Field(pattern=r"^\w([\w .+-]*\w)?$", max_length=80)]
Positive = Annotated[float, Field(gt=0)]
Count = Annotated[int, Field(gt=0)]


class Source(Section):
    """Tables of runs: whole ones, or one of inputs and one of outputs with matching rows."""

    tables: Files = []
    inputs: File | None = None
    outputs: File | None = None

    @property
    def files(self) -> list[Path]:
        return [*self.tables, *filter(None, [self.inputs, self.outputs])]


def _as_source(value: Any) -> Any:
    if not isinstance(value, dict):
        return {"tables": value}
    if bool(value.get("inputs")) != bool(value.get("outputs")):
        raise Mistake("give both `inputs` and `outputs`, or one table that holds both.")
    return value


class Reading(Section):
    """An observed or wanted value of an output: a number, a list of numbers, or a file of them."""

    numbers: list[float] = []
    file: File | None = None


def _as_reading(value: Any) -> Any:
    if isinstance(value, dict):
        return value
    if isinstance(value, str):
        with suppress(ValueError):
            return {"numbers": [float(value)]}
        return {"file": value}
    return {"numbers": value if isinstance(value, list) else [value]}


Data = Annotated[Source, BeforeValidator(_as_source, json_schema_input_type=str | list[str] | Source)]
Value = Annotated[Reading, BeforeValidator(_as_reading, json_schema_input_type=float | list[float] | str)]
Headers = dict[str, str | list[str]]
