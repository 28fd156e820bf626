rule ingest:
    input:
        plan.loops("ingest"),
        plan.targets("ingest"),
    localrule: True


checkpoint design:
    input:
        lambda _: plan.design.receipts,
        [results.latent(name) for name in study.vectors],
    output:
        touch(results / "steps/design/{step}"),
    log:
        results / "logs/design/{step}.log",
    localrule: True
    conda:
        "../envs/numeric.yaml"
    message:
        "Checking the initial design"
    script:
        "../scripts/design.py"


rule gather:
    input:
        settings=lambda wildcards: plan.gather(wildcards.level),
    output:
        artifact=results / "ingest/{level}.h5",
    log:
        results / "logs/ingest/{level}.log",
    localrule: True
    conda:
        "../envs/numeric.yaml"
    message:
        "Gathering the runs of {wildcards.level}"
    script:
        "../scripts/gather.py"
