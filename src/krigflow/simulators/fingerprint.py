"""What makes a simulator the simulator that it is: its call, its constants and its files."""

import ast
import os
import shlex
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from krigflow.storage.files import checksum, digest
from krigflow.storage.store import Fingerprint
from krigflow.study.levels import Simulator
from krigflow.study.values import within


def fingerprint(simulator: Simulator, folder: Path) -> Fingerprint:
    """A digest of each part, under a name that does not change when the study's folder moves.

    The files are those that the call names, `depends`, and the modules beside them that they import.
    """
    call = simulator.python or simulator.command or ""
    words = [call.rpartition(":")[0]] if simulator.python else shlex.split(call)
    named = [path for word in words if (path := named_file(word, folder))]
    named += [path for path in simulator.depends if path.is_file()]
    files = {file for path in named for file in _with_imports(path, path.parent)}
    parts = {_name(path, folder): _checksum(path, *_stamp(path))[:12] for path in files}
    return {"the call": digest(call), "the constants": digest(simulator.constants)} | dict(sorted(parts.items()))


def named_file(word: str, folder: Path) -> Path | None:
    """The file that a command's word names, alone or as `--option=FILE`."""
    name = word.rpartition("=")[2] if word.startswith("-") else word
    path = within(folder, name.replace("{study}", str(folder)))
    return path if os.path.isfile(path) else None  # noqa: PTH113


def differences(old: Fingerprint, new: Fingerprint) -> str:
    return ", ".join(name for name in old | new if old.get(name) != new.get(name))


def _name(path: Path, folder: Path) -> str:
    return str(path.relative_to(folder) if path.is_relative_to(folder) else path)


def _stamp(path: Path) -> tuple[int, int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


@cache
def _checksum(path: Path, *_stamp: int) -> str:
    return checksum(path)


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
