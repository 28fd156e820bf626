"""The artery that every level approximates: its vessels, walls, inflow and outlets, in SI units."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Bifurcation:
    """A parent vessel and two like daughters, each daughter ending in a three-element Windkessel.

    `stiffness` is Young's modulus in segments of equal length, from inlet to outlet. Its first half
    is the parent's and its second half is shared by the daughters.
    """

    r1: float
    r2: float
    stiffness: np.ndarray
    vessel_length: float = 0.04
    parent_radius: float = 0.9e-3
    daughter_radius: float = 0.65e-3
    thickness_ratio: float = 0.1
    density: float = 1060.0
    viscosity: float = 3.5e-3
    proximal_resistance: float = 3e9
    outlet_compliance: float = 5e-13
    period: float = 0.3
    mean_inflow: float = 1.4e-7
    pulse_sharpness: float = 3.0
    harmonics: int = 24

    def __post_init__(self) -> None:
        if self.stiffness.ndim != 1 or self.stiffness.size % 2 or not self.stiffness.size:
            raise ValueError(f"stiffness has shape {self.stiffness.shape}. Give an even number of values in one row.")
        for index, modulus in enumerate(self.stiffness):
            if not 0 < modulus < np.inf:
                raise ValueError(f"stiffness_{index} is {modulus:g}. Young's modulus must be positive and finite.")
        if not all(self.proximal_resistance <= total < np.inf for total in (self.r1, self.r2)):
            raise ValueError(f"r1 and r2 must be finite and at least {self.proximal_resistance:g} Pa s/m^3.")

    @property
    def segment_length(self) -> float:
        return 2 * self.vessel_length / self.stiffness.size

    @property
    def unloaded_area(self) -> np.ndarray:
        """The lumen at zero pressure, (3, segments): the parent, then the daughters."""
        radius = np.array([self.parent_radius, self.daughter_radius, self.daughter_radius])
        return np.outer(np.pi * radius**2, np.ones(self.stiffness.size // 2))

    @property
    def elastance(self) -> np.ndarray:
        """The beta of the tube law for a thin, incompressible wall: 4 E h / 3 r, (3, segments)."""
        return 4 / 3 * self.thickness_ratio * self.stiffness.reshape(2, -1)[[0, 1, 1]]

    def area(self, pressure: np.ndarray | float) -> np.ndarray:
        """Invert the tube law p = beta (sqrt(A / A_0) - 1). The last two axes are (3, segments)."""
        return self.unloaded_area * (1 + pressure / self.elastance) ** 2

    def circuit(self, pressure: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each segment's resistance, inertance and compliance, at rest under this pressure."""
        area = self.area(pressure)
        resistance = 8 * np.pi * self.viscosity / area**2
        compliance = 2 * np.sqrt(area * self.unloaded_area) / self.elastance
        length = self.segment_length
        return length * resistance, length * self.density / area, length * compliance

    @property
    def rate(self) -> np.ndarray:
        """The i omega of each harmonic, from the mean up: a time derivative multiplies by it."""
        return 2j * np.pi / self.period * np.arange(self.harmonics + 1)

    @property
    def inflow(self) -> np.ndarray:
        """A smooth pulse at 2 harmonics + 1 equally spaced instants, peaking a quarter into the period."""
        phase = np.linspace(0, 2 * np.pi, 2 * self.harmonics + 1, endpoint=False)
        pulse = np.exp(self.pulse_sharpness * np.sin(phase))
        return self.mean_inflow * pulse / pulse.mean()

    @property
    def outlet_impedance(self) -> np.ndarray:
        """Each Windkessel's R_p + R_d / (1 + i omega R_d C), with R_p + R_d its total: (harmonics + 1, 2)."""
        distal = np.array([self.r1, self.r2]) - self.proximal_resistance
        return self.proximal_resistance + distal / (1 + self.rate[:, None] * distal * self.outlet_compliance)


def filtered(signal: np.ndarray, gain: np.ndarray) -> np.ndarray:
    """Multiply each harmonic of a periodic signal by its gain. Time is the first axis."""
    return np.fft.irfft(gain * np.fft.rfft(signal, axis=0), len(signal), axis=0)
