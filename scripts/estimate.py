from krigflow.integrals.trained import Trained
from krigflow.workflow.job import running
from krigflow.workflow.shards import estimate

with running(snakemake) as job:
    job.save(estimate(job.study, job.load("sampler", Trained), job.index))
