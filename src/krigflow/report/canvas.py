"""Blank figures in one style, and their pictures."""

import base64
import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

INK, ACCENT, MUTED = "#1f5c99", "#d1495b", "#8a8f98"
STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # users' names are text, dollar signs included
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-3, 5),
    "axes.prop_cycle": cycler(color=["#e0a030", "#3a9d7c", "#8e6bbf", "#7a5c3e", "#4fb0d9", MUTED]),
    "font.size": 9,
    "legend.frameon": False,
}


@contextmanager
def styled() -> Iterator[None]:
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")
        yield


def panels(columns: int, rows: int = 1, size: tuple[float, float] = (3.5, 3.0), **options: Any) -> tuple[Figure, Any]:
    figure = Figure((size[0] * columns, size[1] * rows), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False, **options)


def picture(figure: Figure) -> str:
    """The figure as a data URL."""
    file = io.BytesIO()
    figure.savefig(file, format="png", dpi=130, metadata={"Software": None})
    return f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"
