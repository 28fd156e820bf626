"""A process that imports a Python simulator once and calls it once a request, so that a crash costs one run.

Usage: worker.py FILE FUNCTION [VECTOR...]. Each line of input is a run's folder, as JSON. The function gets that
folder's parameters.json, and its answer goes to results.json. Each reply is an exit status, or why there is none.
"""

import importlib.util
import json
import os
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

Function = Callable[[dict[str, Any]], Any]


class Interruption(Exception):
    """Raised by a function of ours that could not get a verdict."""


def load(file: Path, name: str, vectors: list[str]) -> Function:
    function = imported(file, name)
    return lambda inputs: function(inputs | {vector: np.array(inputs[vector]) for vector in vectors})


def imported(file: Path, name: str) -> Callable[[Any], Any]:
    sys.path.insert(0, str(file.parent))
    sys.argv, sys.dont_write_bytecode = [str(file)], True  # cached bytecode can outlive a quick edit
    try:
        spec = importlib.util.spec_from_file_location(file.stem, file)
        assert spec and spec.loader, f"{file} is not a Python file"
        module = importlib.util.module_from_spec(spec)
        sys.modules.setdefault(file.stem, module)
        spec.loader.exec_module(module)
        return getattr(module, name)
    except (Exception, SystemExit) as error:
        cause = " ".join(traceback.format_exception_only(error)[-1].split())
        sys.exit(f'{file}: cannot load "{name}" ({cause}). Mend the file, or the name.')


def call(function: Function, folder: str) -> int | str:
    os.chdir(folder)
    with Path("log.txt").open("a") as log:
        os.dup2(log.fileno(), 1)
        os.dup2(log.fileno(), 2)
    inputs = json.loads(Path("parameters.json").read_bytes())
    try:
        Path(folder, "results.json").write_text(json.dumps(function(inputs), default=_plain))
    except Interruption as error:
        return str(error)
    except Exception as error:
        frames = error.__traceback__
        while frames and frames.tb_frame.f_code.co_filename == __file__:
            frames = frames.tb_next
        with suppress(OSError):
            traceback.print_exception(error.with_traceback(frames))
        return 1
    return 0


def _plain(value: Any) -> Any:
    array = np.asarray(value)
    return array.tolist() if array.dtype.kind in "biuf" else repr(value)


def serve(loader: Callable[[], Function]) -> None:
    requests, replies = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    function = loader()
    print(0, file=replies, flush=True)
    for request in requests:
        print(json.dumps(call(function, json.loads(request))), file=replies, flush=True)


if __name__ == "__main__":
    serve(lambda: load(Path(sys.argv[1]), sys.argv[2], sys.argv[3:]))
