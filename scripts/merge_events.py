from krigflow.uncertainty.quadrature import Estimate
from krigflow.workflow.job import running
from krigflow.workflow.shards import merge_events

with running(snakemake) as job:
    inputs = snakemake.input
    merge_events(job.study, job.load("integral", Estimate), inputs.shards, snakemake.output.events, inputs)
