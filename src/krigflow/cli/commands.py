"""The commands and their arguments."""

import shutil
import sys
from pathlib import Path
from typing import Annotated

import typer

from krigflow import __version__
from krigflow.errors import KrigflowError, suggest
from krigflow.workflow.shipped import ROOT, STAGES

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
StudyFile = Annotated[Path, typer.Argument(metavar="STUDY", help="The study's YAML file.")]


@app.callback(invoke_without_command=True)
def root(version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False) -> None:
    """Multi-fidelity surrogates, optimisation and inference for expensive simulators."""
    if version:
        print(f"krigflow {__version__}")
        raise typer.Exit


@app.command()
def init(example: str, folder: Path) -> None:
    """Copy an example study into a folder, to edit."""
    examples = sorted(study.parent.name for study in ROOT.glob("examples/*/study.yaml"))
    if example not in examples:
        raise KrigflowError(f'There is no example "{example}". {suggest(example, examples)}')
    source, ignored = ROOT / "examples" / example, shutil.ignore_patterns("__pycache__", ".*", "runs", "results")
    for taken in (folder / file.name for file in source.iterdir() if file.is_file()):
        if taken.exists() or folder.is_file():
            raise KrigflowError(f"{taken if taken.exists() else folder}: already exists. Choose another folder.")
    shutil.copytree(source, folder, ignore=ignored, dirs_exist_ok=True)
    print(f"Copied {example}. Next: krigflow run {folder / 'study.yaml'}")


@app.command()
def check(
    study: StudyFile,
    trial: Annotated[bool, typer.Option("--try", help="Also run the cheapest simulator, and the integrand.")] = False,
    level: Annotated[str | None, typer.Option(metavar="NAME", help="Try this level's simulator instead.")] = None,
) -> None:
    """Validate a study and read its tables."""
    from krigflow.cli.campaigns import check_study

    check_study(study, trial, level)


@app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})
def run(context: typer.Context, study: StudyFile) -> None:
    """Run the workflow: krigflow run STUDY [STAGE] [Snakemake's flags]."""
    from snakemake.cli import main

    from krigflow.study.files import load_study

    load_study(study)
    flags = [word for flag in context.args for word in (flag.split("=", 1) if flag[:10] == "--profile=" else [flag])]
    if flags and not flags[0].startswith("-") and "/" not in flags[0] and flags[0] not in (*STAGES, "all"):
        raise KrigflowError(f'There is no stage "{flags[0]}". {suggest(flags[0], STAGES)}')
    for index, flag in enumerate(flags[:-1]):
        shipped = ROOT / "profiles" / Path(flags[index + 1]).name
        if flag == "--profile" and shipped.is_dir() and not any(Path(flags[index + 1]).glob("config*.yaml")):
            flags[index + 1] = str(shipped)
    limited = any(
        flag.startswith(("-c", "-j", "--cores", "--jobs", "--profile")) and not flag.startswith("--con")
        for flag in flags
    )
    cores = [] if limited else ["--cores", "all"]
    main(["--configfile", str(study.absolute()), *cores, "--snakefile", str(ROOT / "Snakefile"), *flags])


@app.command()
def status(study: StudyFile) -> None:
    """Show the runs made, failed and pending, the budget spent, the best so far and the integral."""
    from krigflow.cli.campaigns import show_status

    show_status(study)


@app.command()
def predict(model: Path, points: Path) -> None:
    """Predict at a table of points, as CSV on standard output."""
    from krigflow.fidelity.model import Model
    from krigflow.fidelity.predictions import Predictions
    from krigflow.storage.artifacts import load
    from krigflow.storage.tables import as_csv

    surrogate = load(model, Model)
    sys.stdout.write(as_csv(Predictions.at(surrogate, points).table(surrogate)))


@app.command()
def retry(study: StudyFile, ids: Annotated[list[str] | None, typer.Argument(metavar="[ID]...")] = None) -> None:
    """Make failed runs pending again: those named, or all. Named excluded runs are restored."""
    from krigflow.cli.campaigns import retry_runs

    retry_runs(study, ids or [])


@app.command()
def exclude(study: StudyFile, ids: Annotated[list[str], typer.Argument(metavar="ID...")]) -> None:
    """Leave runs out of every fit, or decline proposals. Nothing is erased."""
    from krigflow.cli.campaigns import exclude_runs

    exclude_runs(study, ids)
