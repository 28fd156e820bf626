from krigflow.fidelity.model import Model
from krigflow.fidelity.validation import validate
from krigflow.storage.readings import read_held_out
from krigflow.workflow.job import running

with running(snakemake) as job:
    source = job.study.surrogate.validation
    job.save(validate(job.load("model", Model), read_held_out(job.study)), files=source.files if source else [])
