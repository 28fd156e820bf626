import json

from krigflow.report.findings import Findings
from krigflow.report.page import page
from krigflow.report.summary import summary
from krigflow.workflow.job import log, running

with running(snakemake) as job:
    findings = Findings.load(job.study.name, dict(snakemake.input.items()))
    job.write("summary", json.dumps(summary(findings), indent=1, allow_nan=False))
    job.write("page", page(findings))
    log.info("The report is %s", snakemake.output.page)
