rule optimize:
    input:
        plan.loops("optimize"),
        plan.targets("optimize"),
    localrule: True


checkpoint propose:
    input:
        lambda _: plan.search.receipts,
        model=results.level(study.top.name),
    output:
        touch(results / "steps/propose/{step}"),
    log:
        results / "logs/optimize/{step}.log",
    localrule: not plan.resources("optimize").requests
    conda:
        plan.fitting
    threads: plan.resources("optimize").threads
    resources:
        **plan.resources("optimize").requests,
    message:
        "Choosing the next runs"
    script:
        "../scripts/propose.py"


rule record:
    input:
        settings=lambda _: plan.record(),
        model=lambda _: plan.judge(),
    output:
        **({"progress": results / "optimize/progress.h5"} if study.optimize else {}),
        **({"front": results / "pareto.csv"} if plan.has_front else {}),
        ledger=results / "optimize/ledger.h5",
        table=results / "history.csv",
    log:
        results / "logs/optimize/record.log",
    localrule: True
    conda:
        "../envs/numeric.yaml"
    message:
        "Writing the history of runs"
    script:
        "../scripts/record.py"
