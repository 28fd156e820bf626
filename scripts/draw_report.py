import json

from krigflow.report.contents import Contents
from krigflow.report.page import page
from krigflow.workflow.job import log, running

with running(snakemake) as job:
    contents = Contents.load(dict(snakemake.input.items()))
    job.write("summary", json.dumps(contents.summary, indent=1, allow_nan=False))
    job.write("page", page(job.study.name, contents))
    log.info("The report is %s", snakemake.output.page)
