"""The files of a run's folder: those that it is given, and those that stay."""

import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath
from typing import Any

from krigflow.simulators.decks import filled
from krigflow.study.simulators import Simulator

LITTER = {"__pycache__", ".git"}


def sources(simulator: Simulator) -> dict[str, Path]:
    """The source of each file and folder that a run is given. Results and logs that lie in the case are not."""
    found = dict(_walk(simulator.case, "")) if simulator.case else {}
    return {name: path for name, path in found.items() if not simulator.reserves(name)} | simulator.templates


def templates(simulator: Simulator, given: Mapping[str, Path]) -> list[str]:
    chosen = (name for name in given if name in simulator.templates or matches(name, simulator.render))
    return [name for name in chosen if given[name].is_file()]


def matches(name: str, patterns: Iterable[str]) -> bool:
    """Whether a pattern names this path, or a folder that holds it."""
    places = [name, *map(str, PurePosixPath(name).parents[:-1])]
    return any(place == pattern or fnmatchcase(place, pattern) for pattern in patterns for place in places)


def stage(simulator: Simulator, values: Mapping[str, Any], folder: Path) -> None:
    """Fill a new folder. Files are linked one by one, so that nothing that a run adds lands in the case."""
    given = sources(simulator)
    decks = set(templates(simulator, given))
    for name, source in given.items():
        (target := folder / name).parent.mkdir(parents=True, exist_ok=True)
        if source.is_dir():
            target.mkdir(exist_ok=True)
        elif name in decks:
            target.write_bytes(filled(source, values))
            shutil.copymode(source, target)
        elif matches(name, simulator.link):
            target.symlink_to(source.absolute())
        else:
            shutil.copy(source, target, follow_symlinks=source.exists())


def prune(folder: Path, keep: Iterable[str]) -> None:
    """Delete what no pattern names, nor a kept link leads to. Links are removed, never followed."""
    folder, keep = folder.resolve(), list(keep)
    paths = [Path(root, name) for root, folders, files in os.walk(folder, topdown=False) for name in files + folders]
    kept = {path for path in paths if matches(str(path.relative_to(folder)), keep)}
    kept |= {place for name in keep for place in (folder / name, *(folder / name).parents) if os.path.lexists(place)}
    led_to = {real for path in kept if (real := Path(os.path.realpath(path))) != path and real.is_relative_to(folder)}
    for path in (path for path in paths if path not in kept and led_to.isdisjoint([path, *path.parents])):
        if path.is_symlink() or not path.is_dir():
            path.unlink()
        elif not any(path.iterdir()):
            path.rmdir()


def _walk(folder: Path, prefix: str) -> Iterator[tuple[str, Path]]:
    for path in sorted(path for path in folder.glob("*") if path.name not in LITTER):
        yield prefix + path.name, path
        if path.is_dir() and not folder.resolve().is_relative_to(path.resolve()):
            yield from _walk(path, f"{prefix}{path.name}/")
