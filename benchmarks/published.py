"""krigflow on published simulator data, against its authors' figures.

python benchmarks/published.py [--data FOLDER]
"""

import argparse
from pathlib import Path

import numpy as np
from problems import DATA

import krigflow as kf
from krigflow.fidelity.validation import refitted_without_each
from krigflow.study.files import load_study
from krigflow.uncertainty.observation import Observation, infer

AUTHORS = {250: 0.0129, 500: 0.0061, 1000: 0.0071}


def wind_farm(folder):
    def table(name):
        rows = np.loadtxt(folder / name, delimiter=",", skiprows=1)
        return rows[:, 1:4], rows[:, 4]

    for count, theirs in AUTHORS.items():
        model = kf.fit([table(f"wake_model_maximin_{count}.csv"), table("LES_training_data.csv")])
        check = refitted_without_each(model, "y")
        print(f"wind farm, {count} cheap runs: error {check.mae:.4f} (authors {theirs}), coverage {check.coverage:.2f}")


def power_spectrum(folder):
    def pair(name):
        return tuple(np.loadtxt(folder / f"{name.format(side)}.txt") for side in ("input", "output"))

    bounds = np.array([spec.bounds for spec in load_study(folder / "study.yaml").inputs.values()])
    model, (x, y) = kf.fit([pair(f"train_{{}}_fidelity_{rank}") for rank in (0, 1)], bounds=bounds), pair("test_{}")
    found = model.predict(x)
    inside = np.mean((found.lower < y) & (y < found.upper))
    print(f"power spectrum: mean relative error {np.abs(10 ** (found.mean - y) - 1).mean():.2%}, coverage {inside:.2f}")
    posteriors = [infer(Observation(model, {"y": one}, {"y": np.full(len(one), 0.003)}), 4000, 0).x for one in y]
    low, high = np.quantile(posteriors, [0.025, 0.975], axis=1)
    width = np.median((high - low)[:, 3]) / np.ptp(bounds[3])
    print(
        f"its posteriors hold {np.sum((low < x) & (x < high))} of {x.size} values; a_s spans {width:.2f} of its range"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DATA, help="the folder of published data sets")
    data = parser.parse_args().data
    wind_farm(data / "windfarm_les")
    power_spectrum(data / "matter_power_spectrum")
