from krigflow.fidelity.model import Model
from krigflow.rounds.campaign import Campaign
from krigflow.rounds.guards import check_simulators
from krigflow.search.round import make_round
from krigflow.storage.store import Store
from krigflow.workflow.job import running
from krigflow.workflow.proposals import write_proposals
from krigflow.workflow.settings import Settings

# A killed launch may have left a job of this rule, and two at once could overspend.
with running(snakemake) as job, Store(job.study.store_folder).lock("propose"):
    campaign = Campaign(job.study)
    check_simulators(campaign)
    standing = Settings(job.study).standing(campaign)
    if not standing.reason:
        make_round(standing, job.load("model", Model))
    write_proposals(Campaign(job.study, campaign.table), job.results)
