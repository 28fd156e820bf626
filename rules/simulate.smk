for rank, (stem, fidelity) in enumerate(plan.levels.items()):

    rule:
        name:
            f"simulate_{rank}"
        input:
            pack=plan.simulate,
        output:
            touch(results / "steps/receipts/{level}/{name}"),
        log:
            results / "logs/simulate/{level}/{name}.log",
        wildcard_constraints:
            level=re.escape(stem),
        retries: 2 if plan.site.leads else 0  # only an interrupted run fails its job
        conda:
            "../envs/numeric.yaml"
        threads: fidelity.resources.cores
        resources:
            **plan.requests(fidelity),
        message:
            "Running {wildcards.level}"
        script:
            "../scripts/simulate.py"


checkpoint land:
    input:
        results / "steps/receipts/{level}/{name}",
    output:
        touch(results / "steps/landed/{level}/{name}"),
    localrule: True
    threads: 0
    message:
        "A job of {wildcards.level} has ended"


checkpoint pause:
    output:
        touch(results / "steps/pause/{name}/{seconds}/{step}"),
    log:
        results / "steps/pause/{name}/{seconds}/{step}.log",
    localrule: True
    conda:
        "../envs/numeric.yaml"
    threads: 0
    message:
        "Waiting {wildcards.seconds} s for the runs under way"
    shell:
        "sleep {wildcards.seconds:q} 2>{log:q}"
