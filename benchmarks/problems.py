"""Multi-fidelity test problems on the unit cube, cheapest level first.

REFERENCE holds the problems on which the peers publish results. FURTHER holds others of the same kinds, from the
literature or made up here, as a guard against defaults that suit only the first set.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy import cos, exp, log, pi, sin, sqrt
from scipy.stats import qmc

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


class Problem(NamedTuple):
    dimension: int
    runs: tuple[int, ...]
    levels: tuple[Callable, ...]


def columns(x, lower, upper):
    return qmc.scale(x, lower, upper).T


def forrester(x, scale=1.0, tilt=0.0, shift=0.0):
    t = x[:, 0]
    return scale * (6 * t - 2) ** 2 * sin(12 * t - 4) + tilt * (t - 0.5) + shift


def wave(x):
    return sin(8 * pi * x[:, 0])


def currin(x):
    top, bottom = np.polyval([2300, 1900, 2092, 60], x[:, 0]), np.polyval([100, 500, 4, 20], x[:, 0])
    return -np.expm1(-0.5 / x[:, 1].clip(1e-12)) * top / bottom


def blurred_currin(x):
    return np.mean([currin(x + 0.05 * np.array(corner)) for corner in [(1, 1), (1, -1), (-1, 1), (-1, -1)]], axis=0)


def park(x):
    x1, x2, x3, x4 = x.clip(1e-8).T
    return (sqrt(x1**2 + (x2 + x3**2) * x4) - x1) / 2 + (x1 + 3 * x4) * exp(1 + sin(x3))


def cheap_park(x):
    x1, x2, x3, _ = x.T
    return park(x) * (1 + 0.1 * sin(x1)) + 0.5 - 2 * x1 + x2**2 + x3**2


def borehole(x, factor=2 * pi, base=1.0):
    radius, reach, t_upper, h_upper, t_lower, h_lower, length, conductivity = columns(
        x, [0.05, 100, 63070, 990, 63.1, 700, 1120, 9855], [0.15, 50000, 115600, 1110, 116, 820, 1680, 12045]
    )
    resistance = log(reach / radius) * (base + t_upper / t_lower) / t_upper + 2 * length / (radius**2 * conductivity)
    return factor * (h_upper - h_lower) / resistance


def branin(x, level=2):
    def top(u, v):
        return (v - 1.275 * (u / pi) ** 2 + 5 * u / pi - 6) ** 2 + 10 * (1 - 1 / (8 * pi)) * cos(u) + 10

    def middle(u, v):
        return 10 * sqrt(top(u - 2, v - 2)) + 2 * u - 9 * v + 1

    def bottom(u, v):
        return middle(1.2 * u + 2.4, 1.2 * v + 2.4) - 3 * v + 1

    return (bottom, middle, top)[level](*columns(x, [-5, 0], [10, 15]))


def hartmann3(x, below=0):
    rates = np.array([[3, 10, 30], [0.1, 10, 35]] * 2)
    centres = 1e-4 * np.array([[3689, 1170, 2673], [4699, 4387, 7470], [1091, 8732, 5547], [381, 5743, 8828]])
    heights = np.array([1, 1.2, 3, 3.2]) + below * np.array([0.01, -0.01, -0.1, 0.1])
    return sum(h * exp(-((x - c) ** 2) @ r) for h, c, r in zip(heights, centres, rates, strict=True))


def wing(x, cheap=False):
    area, fuel, aspect, sweep, pressure, taper, thickness, load, weight, paint = columns(
        x, [150, 220, 6, -10, 16, 0.5, 0.08, 2.5, 1700, 0.025], [200, 300, 10, 10, 45, 1, 0.18, 6, 2500, 0.08]
    )
    shape = aspect**0.6 * cos(sweep * pi / 180) ** -0.9 * taper**0.04 * (100 * thickness) ** -0.3
    structure = 0.036 * shape * fuel**0.0035 * pressure**0.006 * (load * weight) ** 0.49
    return structure * area**0.8 + paint if cheap else structure * area**0.758 + area * paint


def piston(x, spring=1.0, heat=1.0):
    mass, area, volume, k, pressure, ambient, gas = columns(
        x, [30, 0.005, 0.002, 1000, 9e4, 290, 340], [60, 0.02, 0.01, 5000, 11e4, 296, 360]
    )
    k, energy = spring * k, heat * pressure * volume * ambient / gas
    force = pressure * area + 19.62 * mass - k * volume / area
    final = area / (2 * k) * (sqrt(force**2 + 4 * k * energy) - force)
    return 2 * pi * sqrt(mass / (k + area**2 * energy / final**2))


def circuit(x, drop=0.74, leak=9.0):
    b1, b2, feedback, c1, c2, gain = columns(x, [50, 25, 0.5, 1.2, 0.25, 50], [150, 70, 3, 2.5, 1.2, 300])
    load = gain * (c2 + leak)
    return ((12 * b2 / (b1 + b2) + drop) * load + 11.35 * feedback + drop * feedback * load / c1) / (load + feedback)


def ishigami(x, a=7.0, b=0.1):
    x1, x2, x3 = (2 * pi * x - pi).T
    return sin(x1) * (1 + b * x3**4) + a * sin(x2) ** 2


def oscillator(x, steps=400):
    """A damped pendulum's angle after three seconds, by semi-implicit Euler steps."""
    angle, stiffness, damping = columns(x, [0.2, 1, 0.1], [1.5, 3, 0.8])
    speed, dt = 0.0, 3 / steps
    for _ in range(steps):
        speed = speed - dt * (stiffness * sin(angle) + damping * speed)
        angle = angle + dt * speed
    return angle


def friedman(x, twist=1.0, bowl=20.0):
    return 10 * sin(twist * pi * x[:, 0] * x[:, 1]) + bowl * (x[:, 2] - 0.5) ** 2 + 10 * x[:, 3] + 5 * x[:, 4]


def ripple(x):
    return sin(5 * x[:, 0] + 2 * x[:, 1]) + cos(4 * x[:, 0] * x[:, 1] + 3 * x[:, 1])


def kink(x, corner=0.45):
    return np.abs(x[:, 0] - corner) + 0.5 * x[:, 1] ** 2


def himmelblau(x, squeeze=(1.0, 1.0), extra=0.0):
    u, v = columns(x, [-4, -4], [4, 4])
    a, b = squeeze[0] * u, squeeze[1] * v
    return (a**2 + b - 11) ** 2 + (b**2 + a - 7) ** 2 + extra * (v**3 - (u + 1) ** 2)


def rosenbrock(x, wall=100.0, centre=1.0, tilt=0.0):
    z = 4 * x - 2
    return (wall * (z[:, 1:] - z[:, :-1] ** 2) ** 2 + (centre - z[:, :-1]) ** 2).sum(axis=1) + tilt * z.sum(axis=1)


def cantilever(x, shear=1.0):
    length, width, height, modulus, load = columns(x, [0.5, 0.02, 0.05, 7e10, 1e3], [2, 0.1, 0.4, 2e11, 1e4])
    return 4 * load * length**3 / (modulus * width * height**3) * (1 + shear * 0.78 * (height / length) ** 2)


def resonance(x, stiffening=0.0):
    frequency, damping = columns(x, [0.5, 0.1], [1.6, 0.4])
    ratio = frequency / (1 + stiffening)
    return ((1 - ratio**2) ** 2 + (2 * damping * ratio) ** 2) ** -0.5


def switch(x, edge=0.0):
    return np.tanh(12 * (x[:, 0] + 0.4 * x[:, 1] ** 2 - 0.6 + edge))


def scattered(x):
    """A ripple under the pseudo-random scatter of a Monte Carlo estimate."""
    return 0.9 * ripple(x) + 0.2 * x[:, 0] + 0.1 * np.random.default_rng(len(x)).normal(size=len(x))


REFERENCE = {
    "forrester": Problem(1, (11, 4), (partial(forrester, scale=0.5, tilt=10, shift=-5), forrester)),
    "sine-squared": Problem(1, (50, 14), (wave, lambda x: (x[:, 0] - sqrt(2)) * wave(x) ** 2)),
    "currin": Problem(2, (12, 5), (blurred_currin, currin)),
    "park": Problem(4, (30, 5), (cheap_park, park)),
    "borehole": Problem(8, (60, 5), (partial(borehole, factor=5, base=1.5), borehole)),
    "branin": Problem(2, (80, 30, 10), tuple(partial(branin, level=level) for level in range(3))),
    "hartmann3": Problem(3, (80, 40, 20), tuple(partial(hartmann3, below=below) for below in (2, 1, 0))),
    "wing-500": Problem(10, (500, 50), (partial(wing, cheap=True), wing)),
    "wing-2000": Problem(10, (2000, 100), (partial(wing, cheap=True), wing)),
}

FURTHER = {
    "piston": Problem(7, (70, 10), (partial(piston, spring=1.3, heat=0.8), piston)),
    "circuit": Problem(6, (40, 8), (partial(circuit, drop=0.5, leak=3), circuit)),
    "ishigami": Problem(3, (100, 15), (partial(ishigami, a=5, b=0.06), ishigami)),
    "pendulum": Problem(3, (50, 16, 6), tuple(partial(oscillator, steps=steps) for steps in (6, 20, 400))),
    "friedman": Problem(8, (80, 15), (partial(friedman, twist=0.85, bowl=12), friedman)),
    "exponential": Problem(2, (60, 12), (ripple, lambda x: exp(ripple(x)) + 0.5 * x[:, 0])),
    "kink": Problem(2, (50, 10), (lambda x: 3 - 2 * kink(x, 0.42), kink)),
    "unrelated": Problem(2, (40, 18), (lambda x: sin(9 * x).sum(axis=1), ripple)),
    "himmelblau": Problem(2, (40, 12), (partial(himmelblau, squeeze=(0.5, 0.8), extra=1), himmelblau)),
    "rosenbrock": Problem(5, (150, 20), (partial(rosenbrock, wall=50, centre=-2, tilt=-0.5), rosenbrock)),
    "cantilever": Problem(5, (60, 8), (partial(cantilever, shear=0), cantilever)),
    "resonance": Problem(2, (60, 25, 8), tuple(partial(resonance, stiffening=s) for s in (0.12, 0.03, 0))),
    "switch": Problem(2, (60, 14), (partial(switch, edge=0.03), switch)),
    "scattered": Problem(2, (120, 8), (scattered, ripple)),
}

# name: folder, cheap table, dear table, dear runs to train on
REAL = {
    "windfarm": ("windfarm_les", "wake_model_maximin_500.csv", "LES_training_data.csv", 25),
    "indentation": ("indentation_fem", "FEM_70deg.csv", "Berkovich.csv", 5),
}


def draw(name: str, seed: int, data: Path):
    """Training runs a level, on independent Latin hypercubes, and held-out top-level runs."""
    rng = np.random.default_rng(seed)
    if name in REAL:
        folder, *files, keep = REAL[name]
        cheap, dear = (
            np.loadtxt(data / folder / file, delimiter=",", skiprows=1, usecols=(1, 2, 3, 4)) for file in files
        )
        both = np.vstack([cheap, dear])[:, :3]
        train, test = np.split(dear[rng.permutation(len(dear))], [keep])
        *levels, held_out = (((t[:, :3] - both.min(0)) / np.ptp(both, axis=0), t[:, 3]) for t in (cheap, train, test))
        return levels, held_out
    dimension, runs, functions = (REFERENCE | FURTHER)[name]
    designs = [qmc.LatinHypercube(dimension, seed=rng).random(n) for n in runs]
    points = rng.random((1000, dimension))
    return [(x, f(x)) for x, f in zip(designs, functions, strict=True)], (points, functions[-1](points))
