"""Burgers' equation on a periodic line, by a Fourier method. README.md has the problem."""

import numpy as np

VISCOSITY = 0.5
STEPS = 200


def solve(amplitude, ripple, modes):
    """u at t = 1, at modes + 1 equally spaced points from 0 to 2 pi. Diffusion is exact, and the rest Runge-Kutta."""
    x, k, dt = 2 * np.pi * np.arange(modes) / modes, np.arange(modes // 2 + 1), 1 / STEPS
    odd = np.where(2 * k == modes, 0, k)
    half = np.exp(-VISCOSITY * k**2 * dt / 2)

    def advection(a):
        return -0.5j * odd * dt * np.fft.rfft(np.fft.irfft(a, modes) ** 2)

    a = np.fft.rfft(1 + amplitude * np.sin(x) + ripple * np.cos(2 * x))
    for _ in range(STEPS):
        first = advection(a)
        second = advection(half * (a + first / 2))
        third = advection(half * a + second / 2)
        fourth = advection(half**2 * a + half * third)
        a = half**2 * a + (half**2 * first + 2 * half * (second + third) + fourth) / 6
    u = np.fft.irfft(a, modes)
    return np.append(u, u[0])


def simulate(inputs):
    return {"u": solve(inputs["amplitude"], inputs["ripple"], inputs["modes"])}
