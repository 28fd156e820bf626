from krigflow.workflow.job import running
from krigflow.workflow.trainings import Trainings

with running(snakemake) as job:
    job.save(Trainings(job.study).train(job.index))
