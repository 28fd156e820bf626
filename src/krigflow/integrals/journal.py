"""The steps of a training, each with its own random numbers, so that a stored step need not be taken again."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeVar
from zlib import crc32

import numpy as np

from krigflow.integrals.pool import Round, latest
from krigflow.integrals.tally import OnCube
from krigflow.sampling.sampler import Sampler

T = TypeVar("T")


class Memory(Protocol):
    def __call__(self, name: str, take: Callable[[], Any]) -> Any:
        """The record that a step of this name gave before, or else what `take` gives, stored under that name."""


def forgetful(name: str, take: Callable[[], Any]) -> Any:
    return take()


@dataclass
class Journal:
    """Steps are named by their kind and count, as in "survey-3". The names of all that make a flow start with "flow".

    `history` has the kind, the calls so far and the relative variance of the weights, for each round.
    """

    seed: int
    memory: Memory = forgetful
    calls: int = 0
    seconds: float = np.inf
    history: list[tuple[str, int, float]] = field(default_factory=list)
    _counts: dict[str, int] = field(default_factory=dict)

    def step(self, kind: str, take: Callable[[np.random.Generator], T]) -> T:
        self._counts[kind] = self._counts.get(kind, 0) + 1
        name = f"{kind}-{self._counts[kind]}"
        return self.memory(name, lambda: take(np.random.default_rng([self.seed, crc32(name.encode())])))

    def draw(self, kind: str, f: OnCube, sampler: Sampler, calls: int, pool: list[Round]) -> Round:
        """A round, added to a pool, whose oldest rounds are thinned once it is large."""
        pool.append(one := self.step(kind, lambda rng: Round.draw(f, sampler, calls, rng)))
        old = len(pool) - len(latest(pool))
        pool[:old] = [earlier.thinned() for earlier in pool[:old]]
        self.calls, self.seconds = self.calls + calls, min(self.seconds, one.seconds)
        self.history.append((kind, self.calls, one.variance))
        return one
