"""Everything that can be found wrong with a level's simulator without running it."""

import ast
import logging
import os
import re
import shutil
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from krigflow.errors import KrigflowError, suggest
from krigflow.simulators.cases import matches, sources, templates
from krigflow.simulators.decks import filled
from krigflow.simulators.launching import image
from krigflow.simulators.words import NAME, PLACES, arguments, split
from krigflow.storage.readings import read_examples
from krigflow.study.levels import Fidelity
from krigflow.study.model import Study
from krigflow.study.values import within

log = logging.getLogger(__name__)

SMALL = 2**20  # bytes; a larger file of a case is no deck
PROSE = (".md", ".rst", ".j2", ".py")  # these may show a blank, or fill it themselves


def centre(study: Study) -> dict[str, Any]:
    """The middle of each input, and the first example of each vector."""
    inputs = {}
    for name, spec in study.inputs.items():
        axis = None if spec.size else spec.axis(name)
        inputs[name] = axis.value(axis.at(np.array([0.5]))) if axis else read_examples(study, name)[0].tolist()
    return inputs


def check_call(study: Study, level: Fidelity) -> None:
    if not (simulator := level.simulator):
        return
    given, names = sources(simulator), list(level.values(dict.fromkeys(study.inputs)))
    owner, resources = f'level "{level.name}"', level.resources
    _check_case(study, level, given)
    if simulator.python:
        check_function(study.folder, owner, simulator.python)
    for command in filter(None, [simulator.command, simulator.extract]):
        _check_names(level, command, [*names, *PLACES])
        words = arguments(command, simulator.constants, {"study": study.folder}, given)
        check_program(study.folder, owner, words, given, provided=bool(resources.modules or resources.container))
    _check_names(level, level.resources.launcher or "", ["tasks", "threads", "study"])
    if (container := image(level.resources, study.folder)) and not container.exists():
        raise KrigflowError(f'{container}: the container of level "{level.name}" does not exist. Mend the path.')
    for name in level.values(study.inputs).keys() & study.inputs.keys() if simulator.umbridge else []:
        if any(isinstance(choice, str) for choice in study.inputs[name].choices or []):
            raise KrigflowError(f"inputs.{name}: a UM-Bridge model takes only numbers. Make the `choices` numbers.")


def _check_case(study: Study, level: Fidelity, given: Mapping[str, Path]) -> None:
    simulator = level.simulator
    assert simulator
    for inner in (study.folder, study.store_folder):
        if simulator.case and inner.resolve().is_relative_to(simulator.case.resolve()):
            raise KrigflowError(f"{simulator.case}: the case holds {inner}. Give the case a folder of its own.")
    for key in ("render", "link"):
        for pattern in getattr(simulator, key):
            if not any(matches(name, [pattern]) for name in given):
                mend = suggest(pattern, given)
                raise KrigflowError(f'{simulator.case}: has no "{pattern}" for level "{level.name}" to {key}. {mend}')
    if decks := templates(simulator, given):
        values = level.values(centre(study))
        for name in decks:
            filled(given[name], values)
    blank = re.compile(rb"{{\s*(%s)\s*}}" % "|".join(map(re.escape, level.values(study.inputs))).encode())
    for name, path in given.items():
        plain = name not in decks and path.is_file() and path.stat().st_size < SMALL and path.suffix not in PROSE
        if plain and (found := blank.search(path.read_bytes())):
            raise KrigflowError(f'{path}: has {found[0].decode()}, and is not filled. Add "{name}" to `render`.')


def check_function(folder: Path, owner: str, call: str) -> None:
    file, _, function = call.rpartition(":")
    source = (path := within(folder, file)).read_bytes()
    try:
        ast.parse(source)
    except SyntaxError as error:
        raise KrigflowError(f"{path}, line {error.lineno}: {error.msg}. Mend the Python.") from None
    if not re.search(rb"\b%s\b|import \*" % function.encode(), source):
        raise KrigflowError(f'{path}: has no function "{function}". Mend `python` in {owner}.')


def _check_names(level: Fidelity, command: str, known: Collection[str]) -> None:
    for word, plain in split(command):
        for name in NAME.findall(word):
            if plain and name.isidentifier() and name not in known:
                raise KrigflowError(
                    f'Level "{level.name}": {{{name}}} in "{command}" has no value. {suggest(name, known)}'
                )
            if not plain and name in known and name not in PLACES:
                mend = "Pass it as an argument of its own."
                log.warning(
                    'Level "%s": {%s} is not filled in "%s", which may be a script. %s', level.name, name, word, mend
                )


def check_program(
    folder: Path, owner: str, words: list[str], given: Mapping[str, Path] = {}, *, provided: bool = False
) -> None:
    """A program that modules or a container have `provided` need not be on the PATH."""

    def source(word: str) -> Path:
        return given.get(os.path.normpath(word)) or within(folder, word)

    program, *rest = words
    for script in (source(word) for word in rest[:1] if re.fullmatch(r"[^-{][^{]*\.(py|sh)", word)):
        if not script.is_file():
            raise KrigflowError(f"{script}: the script of {owner} does not exist. Mend the path.")
    if NAME.search(program):
        return
    if "/" not in program and not (shutil.which(program) or provided):
        log.warning('There is no program "%s" on this machine\'s PATH, for %s.', program, owner)
    ours = not program.startswith(("/", "~")) or Path(program).is_relative_to(folder)
    if "/" in program and ours and not os.access(path := source(program), os.X_OK):
        fault = "is not executable. Use chmod +x" if path.exists() else "does not exist. Mend the path"
        raise KrigflowError(f"{path}: the command of {owner} {fault}.")
