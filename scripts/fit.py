from krigflow.fidelity.model import Model
from krigflow.storage.runs import Runs
from krigflow.workflow.job import running

with running(snakemake) as job:
    study = job.study
    if "lower" in snakemake.input.keys():  # noqa: SIM118
        lower = job.load("lower", Model)
    else:
        fields = job.latents([name for name in study.reduce if name in study.outputs])
        lower = Model.start(job.space(), study.output_columns, study.surrogate, study.seed, study.top.name, fields)
    job.save(lower.with_level(job.level.name, job.load("runs", Runs)))
