import re

from snakemake.utils import min_version

min_version("9.27")

from krigflow.workflow.launch import launch

plan = launch(workflow, config)
study, results = plan.study, plan.results


wildcard_constraints:
    level="[^/]+",
    name="[^/]+",
    step=r"\d+",
    number=r"\d+",


if study.fidelities:

    include: "rules/simulate.smk"
    include: "rules/ingest.smk"
    include: "rules/reduce.smk"
    include: "rules/surrogate.smk"
    include: "rules/predict.smk"
    include: "rules/optimize.smk"
    include: "rules/infer.smk"

else:

    include: "rules/unfitted.smk"


include: "rules/integrate.smk"
include: "rules/report.smk"


rule all:
    default_target: True
    input:
        plan.loops("report"),
        plan.targets("report"),
    localrule: True
