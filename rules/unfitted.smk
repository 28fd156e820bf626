from krigflow.workflow.launch import refusal
from krigflow.workflow.shipped import FITTED

for stage in FITTED:

    rule:
        name:
            stage
        input:
            refusal(stage),
        localrule: True
