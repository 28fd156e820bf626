"""Running a benchmark's cases, with a log from which a run that was stopped goes on."""

import json
import os
from pathlib import Path


def add_log(parser):
    parser.add_argument("--log", type=Path, default=Path(os.devnull), help="a file of trials, to add to or go on from")


def resumed(trial, cases, path, mapping=map):
    """What `trial` gives for each case, which is a list: a dict with that as its "case"."""
    with path.open("a+") as log:
        log.seek(0)
        trials = [one for one in map(json.loads, log) if one["case"] in cases]
        for one in mapping(trial, [case for case in cases if case not in [one["case"] for one in trials]]):
            trials.append(one)
            print(json.dumps(one), file=log, flush=True)
    return sorted(trials, key=lambda one: cases.index(one["case"]))
