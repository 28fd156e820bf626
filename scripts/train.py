from krigflow.workflow.job import running
from krigflow.workflow.trainings import Trainings

with running(snakemake) as job:
    trainings = Trainings(job.study)
    job.save(trainings.train())
    trainings.sweep()
