"""Write this example's tables: python make_data.py."""

from pathlib import Path

import numpy as np
from artery import SAMPLES, nonlinear

SEGMENTS = 32
HEALTHY_STIFFNESS = 3e5  # Pa
PLAQUE_WIDTH = 0.15
TRUTH = {"r1": 3.65e10, "r2": 3e11, "position": 0.35, "severity": 3.0}
NOISE = 0.3  # mmHg


def plaque(position: float, severity: float) -> np.ndarray:
    """A wall that is 1 + severity times stiffer at `position`, which runs from 0 at the inlet to 1 at the outlets."""
    distance = (np.arange(SEGMENTS) + 0.5) / SEGMENTS - position
    return HEALTHY_STIFFNESS * (1 + severity * np.exp(-0.5 * (distance / PLAQUE_WIDTH) ** 2))


def random_profiles(count: int, rng: np.random.Generator) -> np.ndarray:
    return np.array([plaque(rng.uniform(0.1, 0.9), rng.uniform(0.5, 4)) for _ in range(count)])


def random_points(count: int, rng: np.random.Generator) -> np.ndarray:
    """Rows of r1, r2 and a profile, rounded as they are written so that a stored run can be repeated."""
    points = np.hstack([10 ** rng.uniform([10, 11], [11, 12], (count, 2)), random_profiles(count, rng)])
    return np.char.mod("%.5g", points).astype(float)


def run(point: np.ndarray) -> np.ndarray:
    outputs = nonlinear({"r1": point[0], "r2": point[1], "stiffness": point[2:]})
    return np.r_[outputs["systolic"], outputs["waveform"]]


def write(path: Path, columns: list[str], rows: np.ndarray) -> None:
    np.savetxt(path, np.atleast_2d(rows), fmt="%.5g", delimiter=",", header=",".join(columns), comments="")


def main(folder: Path) -> None:
    rng = np.random.default_rng(0)
    stiffness = [f"stiffness_{index}" for index in range(SEGMENTS)]
    waveform = [f"waveform_{index}" for index in range(SAMPLES)]
    inputs = ["r1", "r2", *stiffness]

    write(folder / "profiles.csv", stiffness, random_profiles(300, rng))
    write(folder / "candidates.csv", inputs, random_points(8, rng))
    held_out = np.array([np.r_[point, run(point)] for point in random_points(12, rng)])
    write(folder / "held_out.csv", [*inputs, "systolic", *waveform], held_out)
    truth = run(np.r_[TRUTH["r1"], TRUTH["r2"], plaque(TRUTH["position"], TRUTH["severity"])])
    write(folder / "measured.csv", waveform, rng.normal(truth[1:], NOISE))


if __name__ == "__main__":
    main(Path(__file__).parent)
