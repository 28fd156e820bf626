"""Inlet pressure of an arterial bifurcation at three levels of fidelity.

Each level takes r1 and r2 (Pa s/m^3) and stiffness (Pa), and returns systolic and waveform (mmHg).
Keyword arguments replace the constants of `Bifurcation`.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from bifurcation import Bifurcation, filtered
from harmonic_balance import periodic_flow
from scipy.optimize import minimize_scalar

MMHG = 133.322  # Pa
SAMPLES = 50

Outputs = dict[str, float | np.ndarray]


def lumped(inputs: Mapping[str, Any], **constants: Any) -> Outputs:
    """0-d: each vessel is one compliance between two halves of its resistance. No inertia, so no waves."""
    artery = _artery(inputs, constants)
    resistance, _, compliance = (values.sum(axis=1) for values in artery.circuit(pressure=0))

    def through(vessel: int, load: np.ndarray) -> np.ndarray:
        half = resistance[vessel] / 2
        return half + 1 / (artery.rate * compliance[vessel] + 1 / (half + load))

    return _outputs(_inlet_pressure(artery, through))


def linear(inputs: Mapping[str, Any], **constants: Any) -> Outputs:
    """1-d, linearised about rest at zero pressure: each segment is a transmission line, solved exactly.

    With series impedance Z, shunt admittance Y and t = tanh(sqrt(Z Y)) / sqrt(Z Y), a segment turns
    the load L at its far end into (L + t Z) / (1 + t Y L) at its near end.
    """
    artery = _artery(inputs, constants)
    resistance, inertance, compliance = (values[..., None] for values in artery.circuit(pressure=0))
    series, shunt = resistance + artery.rate * inertance, artery.rate * compliance
    propagation = np.sqrt(series * shunt)
    correction = np.divide(np.tanh(propagation), propagation, out=np.ones_like(shunt), where=propagation != 0)
    series, shunt = correction * series, correction * shunt

    def through(vessel: int, load: np.ndarray) -> np.ndarray:
        for impedance, admittance in zip(series[vessel, ::-1], shunt[vessel, ::-1], strict=True):
            load = (load + impedance) / (1 + admittance * load)
        return load

    return _outputs(_inlet_pressure(artery, through))


def nonlinear(inputs: Mapping[str, Any], **constants: Any) -> Outputs:
    """1-d, with convection and a lumen that follows the pressure."""
    return _outputs(periodic_flow(_artery(inputs, constants)).inlet_pressure)


def _artery(inputs: Mapping[str, Any], constants: Mapping[str, Any]) -> Bifurcation:
    return Bifurcation(inputs["r1"], inputs["r2"], np.asarray(inputs["stiffness"], dtype=float), **constants)


def _inlet_pressure(artery: Bifurcation, through: Callable[[int, np.ndarray], np.ndarray]) -> np.ndarray:
    """Carry the outlets' impedances to the inlet, given the impedance of a load seen through a vessel."""
    first, second = artery.outlet_impedance.T
    junction = 1 / (1 / through(1, first) + 1 / through(2, second))
    return filtered(artery.inflow, through(0, junction))


def _outputs(pressure: np.ndarray) -> Outputs:
    """Sample the Fourier series through one period of pressures, and find its peak between the samples."""
    amplitudes = np.fft.rfft(pressure / MMHG, norm="forward")
    amplitudes[1:] *= 2

    def series(time: np.ndarray | float) -> np.ndarray:
        return np.polynomial.polynomial.polyval(np.exp(2j * np.pi * time / SAMPLES), amplitudes).real

    waveform = series(np.arange(SAMPLES))
    highest = waveform.argmax()
    peak = minimize_scalar(lambda time: -series(time), bounds=(highest - 1, highest + 1))
    return {"systolic": float(-peak.fun), "waveform": waveform}
