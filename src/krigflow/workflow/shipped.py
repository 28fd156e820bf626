"""Where the Snakefile, its profiles and the examples are: inside the installed package, or around a checkout's."""

from pathlib import Path

PACKAGE = Path(__file__).parents[1]
ROOT = PACKAGE / "shipped" if (PACKAGE / "shipped").is_dir() else PACKAGE.parents[1]
FITTED = ("ingest", "reduce", "surrogate", "predict", "optimize", "infer")  # the stages that need fidelities
STAGES = (*FITTED, "integrate", "report")
