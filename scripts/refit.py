from krigflow.fidelity.model import Model
from krigflow.rounds.campaign import Campaign
from krigflow.search.round import refitted
from krigflow.workflow.job import running

with running(snakemake) as job:
    model = refitted(job.load("model", Model), Campaign(job.study))
    model.check_complete()
    job.save(model)
