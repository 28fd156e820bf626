import json
from pathlib import Path

from krigflow.workflow.job import running
from krigflow.workflow.simulation import simulate

with running(snakemake) as job:
    simulate(job.study, job.level, json.loads(Path(snakemake.input.pack).read_text()))
