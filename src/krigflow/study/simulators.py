"""How a level's simulator is called, and which files it is given and leaves."""

import os
import shlex
from pathlib import Path, PurePosixPath
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo, field_validator, model_validator

from krigflow.study.values import File, Files, Mistake, Positive, Section, existing, locate

LOG, PARAMETERS, RESULTS, NOTES = "log.txt", "parameters.json", "results.json", ".krigflow"  # in a run's folder


def one_command(command: str) -> str:
    try:
        words = shlex.split(command)
    except ValueError as error:
        raise Mistake(f"{str(error).lower()}. Balance the quotes.") from None
    if not words or {"|", "&&", "||", ";", "<", ">", ">>", "2>&1"} & set(words):
        raise Mistake("give one program and its arguments; no shell reads this. Put the rest in a script.")
    return command


def _function(call: str, info: ValidationInfo) -> str:
    file, _, function = call.rpartition(":")
    if not file or not function.isidentifier():
        raise Mistake('write the file and the function as "FILE.py:FUNCTION".')
    existing(file, info)  # type: ignore[arg-type]
    return call


def _inside(name: str) -> str:
    path = PurePosixPath(name)
    if path.is_absolute() or ".." in path.parts or not path.parts or "\0" in name:
        raise Mistake(f'"{name}" is not inside a run\'s folder. Give a relative path, without "..".')
    return str(path)


def _folder(name: Path, info: ValidationInfo) -> Path:
    if not os.path.isdir(path := locate(name, info)):  # noqa: PTH112
        raise Mistake(f"there is no folder {path}. Paths are relative to the study file.")
    return path


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str | int) else value


def _by_name(value: Any) -> Any:
    """Templates that are only listed are filled under their own names, less `.j2`."""
    if not isinstance(files := _listed(value), list):
        return value
    named = {Path(str(file)).name.removesuffix(".j2"): file for file in files}
    if len(named) < len(files):
        raise Mistake("two templates have the same name. Write them as {NAME_IN_THE_RUN: FILE}.")
    return named


Command = Annotated[str, AfterValidator(one_command)]
Function = Annotated[str, AfterValidator(_function)]
Inside = Annotated[str, AfterValidator(_inside)]
Patterns = Annotated[list[Inside], BeforeValidator(_listed, json_schema_input_type=str | list[str])]
Templates = Annotated[
    dict[Inside, File], BeforeValidator(_by_name, json_schema_input_type=str | list[str] | dict[str, str])
]


class Server(Section):
    """A model on a UM-Bridge server."""

    url: str
    model: str = "forward"

    @field_validator("url")
    @classmethod
    def _is_http(cls, url: str) -> str:
        if not url.startswith(("http://", "https://")):
            raise Mistake('write the address as "http://HOST:PORT".')
        return url.rstrip("/")


class Simulator(Section):
    """A Python function, a command that reads `{parameters}` and writes `{results}`, or a UM-Bridge server."""

    python: Function | None = Field(None, description="FILE.py:FUNCTION")
    command: Command | None = None
    umbridge: Server | None = None
    constants: dict[str, float | int | str | bool | list[int | float]] = {}
    templates: Templates = Field({}, description="Jinja templates to fill into each run's folder.")
    case: Annotated[Path, AfterValidator(_folder)] | None = Field(None, description="A folder to copy for each run.")
    render: Patterns = Field([], description="The files of the case that are Jinja templates.")
    link: Patterns = Field([], description="The files of the case that are linked, not copied.")
    results: Inside = Field(RESULTS, description="The file that the command leaves in the run's folder.")
    keep: Patterns | None = Field(None, description="What stays in a finished run's folder; by default, all.")
    extract: Command | None = Field(None, description="A command that reads new outputs from earlier runs' folders.")
    depends: Files = Field([], description="Further files whose change makes this a different simulator.")
    timeout: Positive | None = Field(None, description="Seconds after which a run counts as failed.")
    version: str = "1"
    keep_runs: bool = False

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if sum(map(bool, [self.python, self.command, self.umbridge])) != 1:
            raise Mistake("give one of `python`, `command` and `umbridge`.")
        for key in ("templates", "case", "extract"):
            if self.umbridge and getattr(self, key):
                raise Mistake("a server does not see a run's folder. Remove this key.", key)
        for key in ("render", "link"):
            if getattr(self, key) and not self.case:
                raise Mistake("this chooses among the files of a `case`. Give that folder, or remove this key.", key)
        if self.results != RESULTS and not self.command:
            raise Mistake("only a command writes a file of results. Remove this key.", "results")
        if self.results.partition("/")[0] in (PARAMETERS, NOTES):
            raise Mistake("krigflow writes a file of this name. Choose another.", "results")
        for name in filter(self.reserves, self.templates):
            raise Mistake(f'"{name}" is the name of a run\'s own file. Choose another.', "templates")
        if self.extract and "{results}" not in self.extract:
            raise Mistake("the command must write the new outputs to {results}. Add that argument.", "extract")
        return self

    def reserves(self, name: str) -> bool:
        """Whether a path in a run's folder is one that only the run itself may write, and that is always kept."""
        return name == self.results or name.partition("/")[0] in (LOG, PARAMETERS, NOTES)
