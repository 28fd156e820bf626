from krigflow.integrals.tally import Tally
from krigflow.integrals.trained import Trained
from krigflow.storage.artifacts import load
from krigflow.workflow.job import running
from krigflow.workflow.shards import merge_tallies

with running(snakemake) as job:
    tallies = [load(path, Tally) for path in snakemake.input.tallies]
    job.save(merge_tallies(job.study, job.load("sampler", Trained), tallies))
