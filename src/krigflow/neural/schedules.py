"""Learning-rate schedules: the share of the full rate, by the progress of a training from 0 to 1."""

from collections.abc import Callable

import numpy as np

from krigflow.records import Array

SCHEDULES: dict[str, Callable[[Array], Array]] = {
    "cosine": lambda progress: (1 + np.cos(np.pi * progress)) / 2,
    "constant": np.ones_like,
    "exponential": lambda progress: 0.01**progress,
    "step": lambda progress: 0.25 ** np.minimum(4 * progress // 1, 3),
}
