"""report.html: one file that needs no network."""

from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from scipy.special import bdtr

from krigflow import __version__
from krigflow.report.answer_figures import corner_figure, search_figure
from krigflow.report.canvas import picture, styled
from krigflow.report.contents import Contents
from krigflow.report.digits import rounded
from krigflow.report.findings import Findings
from krigflow.report.integral_figures import integral_figures
from krigflow.report.surrogate_figures import latent_figure, output_figure
from krigflow.study.space import Vector

MOST_DRAWN = 12  # outputs


def page(name: str, contents: Contents) -> str:
    pages = Environment(loader=PackageLoader("krigflow.report"), autoescape=True, undefined=StrictUndefined)
    pages.trim_blocks = pages.lstrip_blocks = True
    pages.filters |= {"number": _number, "percent": _percent, "count": "{:,}".format, "rounded": rounded}
    pages.tests["too_narrow"] = _too_narrow
    with styled():
        figures = _figures(contents.findings) if contents.findings else {}
        drawn = integral_figures(contents.integral) if contents.integral else {}
        figures |= {key: picture(figure) for key, figure in drawn.items()}
    template = pages.get_template("report.html")
    return template.render(name=name, version=__version__, figures=figures, **contents.summary)


def _figures(findings: Findings) -> dict[str, Any]:
    model = findings.model
    logarithmic = [axis.column.name for axis in model.space.axes if isinstance(axis, Vector) and axis.log]
    return {
        "outputs": {name: picture(output_figure(findings, name)) for name in list(model.outputs)[:MOST_DRAWN]},
        "latents": {name: picture(latent_figure(one, name in logarithmic)) for name, one in findings.latents.items()},
        "search": findings.progress
        and findings.progress.goal != "explore"
        and picture(search_figure(findings.progress)),
        "corner": findings.inference and picture(corner_figure(model.space, findings.inference.x)),
    }


def _number(value: Any, digits: int = 4) -> str:
    if isinstance(value, list):
        return f"{len(value)} values, from {min(value):.{digits}g} to {max(value):.{digits}g}"
    return f"{value:.{digits}g}" if isinstance(value, float) else str(value)


def _percent(share: float | None) -> str:
    return "an unknown share" if share is None else f"{100 * share:.0f}%" if share >= 0.1 else f"{100 * share:.2g}%"


def _too_narrow(check: dict[str, Any]) -> bool:
    """Whether honest 95% intervals would hold so few of that many runs less than once in twenty."""
    return bool(bdtr(round(check["coverage"] * check["runs"]), check["runs"], 0.95) < 0.05)
