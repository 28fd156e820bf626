"""Les Houches event files, version 1.0, which parton showers read."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from krigflow.errors import KrigflowError
from krigflow.records import Array
from krigflow.storage.files import atomically

CHUNK = 2000  # events held as text at once
MASSLESS = 1e-12  # m^2 / E^2 below which a mass is rounding error


def write(
    path: Path,
    batches: Iterable[Mapping[str, Array]],
    *,
    beams: tuple[Sequence[int], Sequence[float]],
    value: float,
    error: float,
    count: int,
) -> None:
    """Stream `count` events to a file, in constant memory. `beams` is their two ids and their two energies.

    A batch has "weight" (n,), "momenta" (n, legs, 4) as E, px, py, pz with the incoming pair first, "ids" (n, legs),
    "colours" (n, legs, 2) and "scale" (n,). The weights given sum to the cross section, and those written average to
    it: weight code 4, or -4 if any is negative. That is right for equal weights too.
    """
    written, largest, signed = 0, 0.0, False

    def opening() -> bytes:
        """Of one length whatever the weights, so that it can be written again once they are known."""
        (first, second), energies = beams
        return (
            '<LesHouchesEvents version="1.0">\n<!-- Written by krigflow -->\n<init>\n'
            f"{first:d} {second:d} {energies[0]:.10e} {energies[1]:.10e} -1 -1 -1 -1 {-4 if signed else 4:2d} 1\n"
            f"{value:.10e} {error:.10e} {largest:17.10e} 1\n</init>\n"
        ).encode()

    with atomically(path) as draft, draft.open("wb") as file:
        file.write(opening())
        for batch in _chunks(batches, path):
            weights = batch["weight"] * count
            file.write(_text(weights, batch))
            written += len(weights)
            largest, signed = max(largest, np.abs(weights).max()), signed or bool(weights.min() < 0)
        if written != count:
            raise ValueError(f"{path}: {written} events were given, but the weights are scaled for {count}.")
        file.write(b"</LesHouchesEvents>\n")
        file.seek(0)
        file.write(opening())


def _chunks(batches: Iterable[Mapping[str, Array]], path: Path) -> Iterator[dict[str, Array]]:
    names = ("weight", "momenta", "ids", "colours", "scale")
    for batch in batches:
        for name in names:
            if name not in batch or not np.isfinite(batch[name]).all():
                cause = "are not all finite in" if name in batch else "have no"
                mend = "Have the integrand return it wherever its value is not zero."
                raise KrigflowError(f'{path}: the events {cause} "{name}". {mend}')
        for start in range(0, len(batch["weight"]), CHUNK):
            yield {name: batch[name][start : start + CHUNK] for name in names}


def _text(weights: Array, batch: Mapping[str, Array]) -> bytes:
    """The outgoing legs are daughters of both incoming ones. Couplings (-1) and spins (9) are marked as unknown."""
    momenta = np.asarray(batch["momenta"], float)
    events, legs, _ = momenta.shape
    energy, vector = momenta[..., :1], momenta[..., 1:]
    square = energy**2 - np.sum(vector**2, axis=-1, keepdims=True)
    mass = np.sqrt(np.where(square > MASSLESS * energy**2, square, 0))
    particles = np.dstack([batch["ids"], batch["colours"], vector, energy, mass]).reshape(events, -1)
    lines = [f"%d {'-1 0 0' if leg < 2 else '1 1 2'} %d %d{' %.10e' * 5} 0 9\n" for leg in range(legs)]
    event = f"<event>\n{legs} 1 %.10e %.10e -1 -1\n{''.join(lines)}</event>\n".encode()
    return event * events % tuple(np.column_stack([weights, batch["scale"], particles]).ravel().tolist())
