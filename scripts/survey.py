from krigflow.workflow.job import running
from krigflow.workflow.trainings import Trainings

with running(snakemake) as job:
    Trainings(job.study).survey()
