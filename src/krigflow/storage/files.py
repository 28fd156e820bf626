"""Whole-or-nothing writes, and checksums."""

import errno
import hashlib
import json
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from krigflow.errors import KrigflowError

NO_ROOM = (errno.ENOSPC, errno.EDQUOT)


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Say so plainly if the disk or the quota is full."""
    try:
        yield
    except OSError as error:
        if error.errno not in NO_ROOM:
            raise
        mend = "Free some space and run again; no finished run is lost."
        raise KrigflowError(f"{path}: cannot be written ({os.strerror(error.errno)}). {mend}") from None


@contextmanager
def atomically(path: Path, *, overwrite: bool = True) -> Iterator[Path]:
    """Yield a draft that becomes `path` once it is complete and on disk."""
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_name(f".{uuid.uuid4().hex}.draft")
        try:
            yield draft
            with draft.open("rb") as file:
                os.fsync(file.fileno())
            (os.replace if overwrite else os.link)(draft, path)
        finally:
            draft.unlink(missing_ok=True)


def write_if_changed(path: Path, text: str) -> None:
    """Leave the file, and its time stamp, alone if it already holds the text."""
    if not path.exists() or path.read_bytes() != text.encode():
        with atomically(path) as draft:
            draft.write_bytes(text.encode())


def checksum(path: Path) -> str:
    """The SHA-256 of a file's bytes."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def digest(value: object) -> str:
    """A short, stable name for a JSON value."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:12]
