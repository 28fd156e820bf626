from krigflow.integrals.trained import Trained
from krigflow.storage.artifacts import load
from krigflow.workflow.job import running
from krigflow.workflow.trainings import Trainings

with running(snakemake) as job:
    trainings = Trainings(job.study)
    ranking = trainings.rank(snakemake.input.candidates)
    job.save(ranking, "ranking")
    job.save(load(snakemake.input.candidates[ranking.best], Trained))
    trainings.sweep()
