"""The periodic state of the nonlinear 1-d equations, found without marching through a transient.

With H = p + rho u^2 / 2 the total pressure,

    dA/dt + d(A u)/dx = 0,    rho du/dt + dH/dx = -8 pi mu u / A.

The grid is staggered: A and u belong to segments, H to the nodes between them. The junction is a node like any
other, so it conserves mass and total pressure. Time derivatives are spectral, and all instants are solved at once.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from bifurcation import Bifurcation, filtered
from scipy.optimize import newton_krylov

TOLERANCE = 1e-7  # Pa


@dataclass(frozen=True)
class Flow:
    """One period of the flow. Time is the first axis of every array."""

    area: np.ndarray  # (instants, segments): the parent's, then each daughter's
    inlet_pressure: np.ndarray  # (instants,)
    outflow: np.ndarray  # (instants, 2)


class Network:
    """The discrete equations. A state is (instants, nodes + segments): H at the nodes, then u in the segments."""

    def __init__(self, artery: Bifurcation) -> None:
        self.artery = artery
        count = artery.stiffness.size // 2
        self.nodes = 3 * count + 1
        self.outlets = np.array([2 * count, 3 * count])
        upstream = np.arange(3 * count)  # segment i ends at node i + 1
        upstream[2 * count] = count  # the second daughter starts at the junction
        identity = np.eye(self.nodes)
        self.difference = identity[1:] - identity[upstream]
        self.average = np.abs(self.difference) / 2

    def flow(self, state: np.ndarray) -> Flow:
        """Apply the tube law and the Windkessels, both of which see the static pressure."""
        artery = self.artery
        head, velocity = np.hsplit(state, [self.nodes])
        dynamic = artery.density * velocity**2 / 2
        pressure = head @ self.average.T - dynamic
        area = artery.area(pressure.reshape(len(state), 3, -1)).reshape(pressure.shape)
        outlet_pressure = head[:, self.outlets] - dynamic[:, self.outlets - 1]
        inlet_pressure = head[:, 0] - artery.density * (artery.inflow / area[:, 0]) ** 2 / 2
        return Flow(area, inlet_pressure, filtered(outlet_pressure, 1 / artery.outlet_impedance))

    def imbalance(self, state: np.ndarray) -> np.ndarray:
        """What is left of the mass balance at each node, then of the momentum balance in each segment."""
        artery, flow = self.artery, self.flow(state)
        head, velocity = np.hsplit(state, [self.nodes])
        rate, length = artery.rate[:, None], artery.segment_length
        mass = length * filtered(flow.area, rate) @ self.average - (flow.area * velocity) @ self.difference
        mass[:, 0] -= artery.inflow
        mass[:, self.outlets] += flow.outflow
        friction = 8 * np.pi * artery.viscosity * velocity / flow.area
        momentum = length * (artery.density * filtered(velocity, rate) + friction) + head @ self.difference.T
        return np.hstack([mass, momentum])

    def linear_solver(self, pressure: float) -> Callable[[np.ndarray], np.ndarray]:
        """Invert the equations linearised about rest under this pressure, where the harmonics decouple."""
        artery = self.artery
        resistance, inertance, compliance = (np.diag(values.ravel()) for values in artery.circuit(pressure))
        area = artery.area(pressure).ravel()
        rate = artery.rate[:, None, None]
        admittance = rate * (self.average.T @ compliance @ self.average)
        admittance[:, self.outlets, self.outlets] += 1 / artery.outlet_impedance
        difference = np.broadcast_to(self.difference, (len(rate), *self.difference.shape))
        jacobian = np.block([[admittance, -difference.mT * area], [difference, (resistance + rate * inertance) * area]])
        inverse = np.linalg.inv(jacobian)

        def solve(imbalance: np.ndarray) -> np.ndarray:
            spectrum = inverse @ np.fft.rfft(imbalance, axis=0)[..., None]
            return np.fft.irfft(spectrum[..., 0], len(imbalance), axis=0)

        return solve


def periodic_flow(artery: Bifurcation) -> Flow:
    """Newton-Krylov from rest under the outlets' mean pressure, preconditioned by the linear equations there."""
    network = Network(artery)
    pressure = artery.mean_inflow / (1 / artery.r1 + 1 / artery.r2)
    rest = np.zeros((artery.inflow.size, 2 * network.nodes - 1))
    rest[:, : network.nodes] = pressure
    solve = network.linear_solver(pressure)
    state = newton_krylov(lambda state: solve(network.imbalance(state)), rest, f_tol=TOLERANCE, maxiter=50)
    return network.flow(state)
