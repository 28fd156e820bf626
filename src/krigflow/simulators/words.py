"""A command's words: the files and values that they name. Each value is an argument, and never text for a shell."""

import json
import os
import re
import shlex
from collections.abc import Container, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from krigflow.study.values import within

PLACES = ("parameters", "results", "study")
NAME = re.compile(r"\{([^{}]+)\}")
PLAIN = re.compile(r"(\{[^{}]+\}|[\w=.,:/+@%-])*")


def split(command: str) -> Iterator[tuple[str, bool]]:
    """Each word, and whether it is plain. One that may be a script takes no values."""
    words = shlex.split(command)
    for index, word in enumerate(words):
        shell = index and re.fullmatch(r"-\w*c", words[index - 1]) and any(one.endswith("sh") for one in words[:index])
        yield word, not shell and bool(PLAIN.fullmatch(word))


def named_file(word: str, folder: Path, local: Container[str] = ()) -> Path | None:
    """The file beside the study that a word names, alone or as `--option=FILE`, unless a run has its own."""
    name = word.rpartition("=")[2] if word.startswith("-") else word
    path = within(folder, name.replace("{study}", str(folder)))
    return path if os.path.normpath(name) not in local and os.path.isfile(path) else None  # noqa: PTH113


def arguments(
    command: str, values: Mapping[str, Any], places: Mapping[str, Path], local: Container[str] = ()
) -> list[str]:
    """A vector that is a whole word becomes an argument a value. What is filled in is not read again."""
    words: list[str] = []
    for word, plain in split(command):
        known = {**values, **places} if plain else places
        if path := named_file(word, places["study"], local):
            words.append(f"{''.join(word.rpartition('=')[:2]) if word.startswith('-') else ''}{path}")
        elif (whole := NAME.fullmatch(word)) and whole[1] in known:
            words += _spelt(known[whole[1]])
        else:
            words.append(_filled(word, known))
    return words


def _filled(word: str, known: Mapping[str, Any]) -> str:
    return NAME.sub(lambda name: ",".join(_spelt(known[name[1]])) if name[1] in known else name[0], word)


def _spelt(value: Any) -> Iterable[str]:
    parts = value if isinstance(value, list) else [value]
    return [json.dumps(part) if isinstance(part, bool) else str(part) for part in parts]
