"""Writing an estimate."""

import numpy as np


def rounded(value: float, error: float) -> str:
    """A value, down to the second digit of its error."""
    digits = int(np.clip(np.floor(np.log10(abs(value) or error)) - np.floor(np.log10(error)) + 2, 2, 16))
    text = f"{value:#.{digits}g}"
    return f"{float(text):.0f}" if "e+" in text and abs(value) < 1e7 else text.rstrip(".")


def with_error(value: float, error: float) -> str:
    return f"{rounded(value, error)} +- {rounded(error, error)}"
