from krigflow.rounds.campaign import Campaign
from krigflow.rounds.guards import check_simulators
from krigflow.rounds.opening import draw_design
from krigflow.workflow.job import running
from krigflow.workflow.proposals import write_proposals

with running(snakemake) as job:
    campaign = Campaign(job.study)
    check_simulators(campaign)
    draw_design(campaign, job.space())
    write_proposals(Campaign(job.study, campaign.table), job.results)
