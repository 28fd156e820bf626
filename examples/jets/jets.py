"""e+ e- -> d dbar g through a photon and a Z, at leading order and without masses. Cross sections are in pb."""

import numpy as np
from scipy.special import spence

ENERGY, CUT = 91.2, 0.01  # in GeV; the least squared mass of a pair of partons, over ENERGY^2
ALPHA, ALPHA_S = 1 / 128.802, 0.118
Z, W = 91.1876 * (91.1876 - 2.4952j), 80.385 * (80.385 - 2.085j)  # complex squared masses, M (M - i width)
ELECTRON, QUARK = (-1, -1 / 2), (-1 / 3, -1 / 2)  # charge and weak isospin
COLOURS, C_F, PICOBARN = 3, 4 / 3, 3.89379656e8
S = ENERGY**2


def couplings():
    """The squared couplings to photon and Z, summed over the electron's and quark's equal helicities, and opposite."""
    sin2 = 1 - W / Z
    electron, quark = (np.array([isospin, 0]) - charge * sin2 for charge, isospin in (ELECTRON, QUARK))
    squares = np.abs(ELECTRON[0] * QUARK[0] + np.outer(electron, quark) / (sin2 * (1 - sin2)) * S / (S - Z)) ** 2
    return np.trace(squares), np.trace(squares[::-1])


def momenta(x1, x2, cos_theta, phi, chi):
    """Of e-, e+, d, dbar and g: (n, 5, 4). The quark points to (theta, phi), and chi turns the others about it."""
    sin_theta = np.sqrt(1 - cos_theta**2)
    along = np.stack([sin_theta * np.cos(phi), sin_theta * np.sin(phi), cos_theta])
    down = np.stack([cos_theta * np.cos(phi), cos_theta * np.sin(phi), -sin_theta])
    across = np.cos(chi) * down + np.sin(chi) * np.cross(along, down, axis=0)
    opening = 1 - 2 * (x1 + x2 - 1) / (x1 * x2)  # the cosine between quark and antiquark
    quark = x1 * np.vstack([np.ones_like(x1), along])
    antiquark = x2 * np.vstack([np.ones_like(x2), opening * along + np.sqrt(1 - opening**2) * across])
    electron, positron = (np.outer([1, 0, 0, sign], np.ones_like(x1)) for sign in (1, -1))
    legs = [electron, positron, quark, antiquark, electron + positron - quark - antiquark]
    return ENERGY / 2 * np.transpose(legs, (2, 0, 1))


def cross_section(x):
    """At rows of x1, x2, cos(theta), phi and chi, where x1 and x2 are the quarks' energies over a beam's."""
    x1, x2 = x[:, 0], x[:, 1]
    passes = np.min([1 - x1, 1 - x2, x1 + x2 - 1], axis=0) > CUT
    value, p = np.zeros(len(x)), np.zeros((len(x), 5, 4))
    p[passes] = kept = momenta(*x[passes].T)

    def s(i, j):
        return 2 * (kept[:, i] * kept[:, j]) @ [1, -1, -1, -1]

    equal, opposite = couplings()
    helicities = equal * (s(0, 3) ** 2 + s(1, 2) ** 2) + opposite * (s(0, 2) ** 2 + s(1, 3) ** 2)
    squared = 2 * (4 * np.pi) ** 3 * ALPHA**2 * ALPHA_S * COLOURS * C_F * helicities / (S * s(2, 4) * s(3, 4))
    flux, phase_space = 2 * S, S / (4 * np.pi) ** 5
    value[passes] = PICOBARN * squared * phase_space / flux
    colours = [[0, 0], [0, 0], [501, 0], [0, 502], [502, 501]]
    return {"value": value, "momenta": p, "ids": [11, -11, 1, -1, 21], "colours": colours, "scale": ENERGY}


def closed_form():
    """The two-quark cross section, times the three-jet rate."""
    y, born = CUT, PICOBARN * COLOURS * np.pi * ALPHA**2 / (3 * S) * sum(couplings())
    logarithms = (3 - 6 * y) * np.log(y / (1 - 2 * y)) + 2 * np.log(y / (1 - y)) ** 2 + 4 * spence(1 - y / (1 - y))
    return born * ALPHA_S * C_F / (2 * np.pi) * (logarithms + 5 / 2 - 6 * y - 9 / 2 * y**2 - np.pi**2 / 3)
