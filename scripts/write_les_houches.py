from krigflow.uncertainty.quadrature import Estimate
from krigflow.workflow.job import running
from krigflow.workflow.shards import write_les_houches

with running(snakemake) as job:
    integral = job.load("integral", Estimate).integral
    write_les_houches(job.study.integrate.beams, integral, snakemake.input.events, snakemake.output.events)
