"""Writing an estimate."""

import numpy as np


def rounded(value: float, error: float) -> str:
    """A value, down to the second digit of its error."""
    digits = int(np.clip(np.floor(np.log10(abs(value) or error)) - np.floor(np.log10(error)) + 2, 2, 16))
    return f"{value:#.{digits}g}".replace(".e", "e").rstrip(".")


def with_error(value: float, error: float) -> str:
    return f"{rounded(value, error)} +- {error:.2g}"
