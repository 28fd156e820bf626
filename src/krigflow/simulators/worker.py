"""A process that imports a Python simulator once and calls it once a request, so that a crash costs one run.

Usage: worker.py FILE FUNCTION. Each line of input is a JSON list: the run's folder, and the names of its vector inputs.
The function gets that folder's parameters.json, and its answer goes to results.json. Each reply is an exit status.
"""

import importlib.util
import json
import os
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np


def load(file: Path, name: str) -> Callable[[dict[str, Any]], Any]:
    sys.path.insert(0, str(file.parent))
    sys.argv, sys.dont_write_bytecode = [str(file)], True  # cached bytecode can outlive a quick edit
    spec = importlib.util.spec_from_file_location(file.stem, file)
    assert spec and spec.loader, f"{file} is not a Python file"
    module = importlib.util.module_from_spec(spec)
    sys.modules.setdefault(file.stem, module)
    spec.loader.exec_module(module)
    return getattr(module, name)


def call(function: Callable[[dict[str, Any]], Any], folder: str, vectors: list[str]) -> int:
    os.chdir(folder)
    with Path("log.txt").open("a") as log:
        os.dup2(log.fileno(), 1)
        os.dup2(log.fileno(), 2)
    inputs = json.loads(Path("parameters.json").read_bytes())
    try:
        outputs = function(inputs | {name: np.array(inputs[name]) for name in vectors})
        Path(folder, "results.json").write_text(json.dumps(outputs, default=_plain))
    except Exception as error:
        traceback.print_exception(error.with_traceback(error.__traceback__.tb_next))  # type: ignore[union-attr]
        return 1
    return 0


def _plain(value: Any) -> Any:
    array = np.asarray(value)
    return array.tolist() if array.dtype.kind in "biuf" else repr(value)


def main() -> None:
    requests, replies = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    function = load(Path(sys.argv[1]), sys.argv[2])
    print(0, file=replies, flush=True)
    for request in requests:
        print(call(function, *json.loads(request)), file=replies, flush=True)


if __name__ == "__main__":
    main()
