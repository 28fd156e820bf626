from krigflow.integrals.trained import Trained
from krigflow.uncertainty.quadrature import Estimate
from krigflow.workflow.job import running
from krigflow.workflow.shards import unweight

with running(snakemake) as job:
    integral = job.load("integral", Estimate).integral
    unweight(job.study, job.load("sampler", Trained), integral, job.index, snakemake.output.events)
