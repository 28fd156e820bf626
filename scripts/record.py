from krigflow.fidelity.model import Model
from krigflow.rounds.campaign import Campaign
from krigflow.rounds.ledger import Ledger
from krigflow.search.round import progress_of
from krigflow.workflow.job import running
from krigflow.workflow.proposals import history, listing
from krigflow.workflow.settings import Settings

with running(snakemake) as job:
    campaign = Campaign(job.study)
    ledger = Ledger.of(campaign)
    job.save(ledger, "ledger")
    job.write("table", history(job.study, ledger))
    if job.study.optimize:
        model = job.load("model", Model) if snakemake.input.model else None
        job.save(progress := progress_of(Settings(job.study).standing(campaign), model), "progress")
        if progress.goal == "pareto":
            job.write("front", listing(job.study, ledger, progress.front))
