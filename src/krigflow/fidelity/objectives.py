"""What a search does to an objective before it is fitted, so that its bad runs do not drown its good ones."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from krigflow.storage.runs import Runs
from krigflow.study.stages import Fitting

LONG_TAIL = 30  # the worst loss over the median
EARLIEST = 12
PENALTY = 100  # the gap from the other losses to the worst, over their range


def method_for(name: str, levels: Sequence[Runs], method: Fitting) -> Fitting:
    """A warp skews the errors that a search takes as Gaussian, so only an objective with a long tail may have one.

    That is judged on the earliest runs, which are spread out.
    """
    if name not in method.signs or method.output_warp != "auto":
        return method
    losses = method.signs[name] * np.vstack([runs.y[name][runs.has(name)] for runs in levels])[:EARLIEST]
    long_tailed = 0 < LONG_TAIL * np.median(losses) < losses.max()
    return method if long_tailed else method.model_copy(update={"output_warp": "none"})


def without_penalties(runs: Runs, method: Fitting) -> Runs:
    """A value that is far worse than all others, and the same each time, is how a solver says that it failed."""
    y = dict(runs.y)
    for name, sign in method.signs.items():
        losses, counts = np.unique(sign * y[name][runs.has(name)], return_counts=True)
        if len(losses) > 3 and counts[-1] > 1 and losses[-1] - losses[-2] > PENALTY * np.ptp(losses[:-1]):
            y[name] = np.where(sign * y[name] == losses[-1], np.nan, y[name])
    return replace(runs, y=y)
