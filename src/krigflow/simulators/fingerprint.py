"""What makes a simulator the simulator that it is: its call, its constants and its files."""

import ast
import shlex
import time
from collections.abc import Container, Iterable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from krigflow.errors import KrigflowError
from krigflow.simulators.cases import sources, templates
from krigflow.simulators.launching import image
from krigflow.simulators.words import named_file
from krigflow.storage.files import checksum, digest, write_if_changed
from krigflow.storage.store import Fingerprint
from krigflow.study.levels import Fidelity
from krigflow.study.model import Study
from krigflow.study.simulators import RESULTS, Simulator

LARGE = 2**22  # bytes, from which a file's checksum is kept for other jobs
SETTLED = 2  # seconds, within which a file can change again and keep its time stamp


def fingerprint_of(study: Study, level: Fidelity) -> Fingerprint:
    """That of a level's simulator, with the modules and the container that provide its programs."""
    assert level.simulator
    memo, resources = study.checksums, level.resources
    parts = fingerprint(level.simulator, study.folder, memo)
    if resources.modules:
        parts["the modules"] = digest(resources.modules)
    if resources.container:
        file = image(resources, study.folder)
        parts["the container"] = _checksum(file, memo) if file and file.is_file() else digest(resources.container)
    return parts


def fingerprint(simulator: Simulator, folder: Path, memo: Path | None = None) -> Fingerprint:
    """A digest of each part, under a name that does not change when the study's folder moves.

    The files are those that the call names, `depends`, the modules beside them that they import, the templates and
    the case. The checksums of large ones are kept in the folder `memo`.
    """
    call, given = simulator.python or simulator.command or "", sources(simulator)
    parts = {"the call": digest(simulator.umbridge.model_dump() if simulator.umbridge else call)}
    parts["the constants"] = digest(simulator.constants)
    if given:
        decks = {name: _name(given[name], folder) for name in templates(simulator, given)}
        parts["which files are templates"] = digest(decks)
    if simulator.results != RESULTS:
        parts["the name of the results"] = digest(simulator.results)
    if simulator.python:
        named = _named([call.rpartition(":")[0]], folder)
    else:
        named = _named(shlex.split(call), folder, {*given, simulator.results})
    files = _imported([*named, *simulator.depends]) | {path for path in given.values() if path.is_file()}
    return parts | dict(sorted((_name(path, folder), _checksum(path, memo)) for path in files))


def extractor(simulator: Simulator, folder: Path) -> str:
    """A digest of the `extract` command and its files, which are no part of the fingerprint."""
    files = _imported(_named(shlex.split(simulator.extract or ""), folder))
    return digest([simulator.extract, sorted(_checksum(path, None) for path in files)])


def _named(words: list[str], folder: Path, local: Container[str] = ()) -> list[Path]:
    return [path for word in words if (path := named_file(word, folder, local))]


def _imported(paths: Iterable[Path]) -> set[Path]:
    return {file for path in paths if path.is_file() for file in _with_imports(path, path.parent)}


def differences(old: Fingerprint, new: Fingerprint) -> str:
    return ", ".join(name for name in old | new if old.get(name) != new.get(name))


def _name(path: Path, folder: Path) -> str:
    return str(path.relative_to(folder) if path.is_relative_to(folder) else path)


def _stamp(path: Path) -> tuple[int, int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _checksum(path: Path, memo: Path | None) -> str:
    try:
        return _stamped_checksum(path, memo, *_stamp(path))
    except OSError as error:
        raise KrigflowError(f"{path}: the simulator's file cannot be read ({error.strerror}). Mend it.") from None


@cache
def _stamped_checksum(path: Path, memo: Path | None, size: int, modified: int, changed: int) -> str:
    if not memo or size < LARGE or time.time() - changed / 1e9 < SETTLED:
        return checksum(path)[:12]
    note = memo / digest([str(path), size, modified, changed])
    if note.is_file() and len(known := note.read_text(errors="replace")) == 12:
        return known
    known = checksum(path)[:12]
    with suppress(OSError, KrigflowError):  # a store that cannot be written can still be read
        write_if_changed(note, known)
    return known


def _with_imports(path: Path, root: Path) -> set[Path]:
    found, waiting = set(), [path]
    while waiting:
        if (file := waiting.pop()) not in found:
            found.add(file)
            waiting += _imports(file, root) if file.suffix == ".py" else []
    return found


@cache
def _statements(path: Path, *_stamp: int) -> list[ast.Import | ast.ImportFrom]:
    try:
        return [
            node for node in ast.walk(ast.parse(path.read_bytes())) if isinstance(node, ast.Import | ast.ImportFrom)
        ]
    except (SyntaxError, ValueError):
        return []


def _imports(path: Path, root: Path) -> list[Path]:
    files: list[Path] = []
    for node in _statements(path, *_stamp(path)):
        if isinstance(node, ast.Import):
            files += [file for alias in node.names for file in _module_files(root, alias.name)]
        else:
            base = path.parents[: node.level][-1] if node.level else root
            files += [file for alias in node.names for file in _module_files(base, f"{node.module or ''}.{alias.name}")]
    return files


def _module_files(base: Path, dotted: str) -> Iterator[Path]:
    for part in filter(None, dotted.split(".")):
        base = base / part
        yield from (file for file in (base / "__init__.py", base.with_suffix(".py")) if file.is_file())
