from krigflow.rounds.campaign import Campaign
from krigflow.workflow.job import log, running

with running(snakemake) as job:
    runs = Campaign(job.study).initial(job.level.name)
    log.info("%s has %d runs, of which %d failed", job.level.name, len(runs), runs.failed.sum())
    job.save(runs, files=job.level.data.files if job.level.data else [])
