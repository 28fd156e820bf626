rule surrogate:
    input:
        plan.loops("surrogate"),
        plan.targets("surrogate"),
    localrule: True


rule fit:
    input:
        unpack(lambda wildcards: plan.fit(wildcards.level)),
    output:
        artifact=results / "surrogate/levels/{level}.h5",
    log:
        results / "logs/surrogate/levels/{level}.log",
    conda:
        plan.fitting
    threads: study.surrogate.resources.threads
    resources:
        **study.surrogate.resources.requests,
    message:
        "Fitting {wildcards.level}"
    script:
        "../scripts/fit.py"


rule refit:
    input:
        settings=lambda _: plan.refit(),
        model=results.level(study.top.name),
    output:
        artifact=results / "surrogate.h5",
    log:
        results / "logs/surrogate/refit.log",
    conda:
        plan.fitting
    threads: study.surrogate.resources.threads
    resources:
        **study.surrogate.resources.requests,
    message:
        "Writing the surrogate, with every run"
    script:
        "../scripts/refit.py"


rule validate:
    input:
        settings=lambda _: plan.write("validate", plan.settings.validate()),
        model=results / "surrogate.h5",
    output:
        artifact=results / "surrogate/validation.h5",
    log:
        results / "logs/surrogate/validate.log",
    conda:
        plan.fitting
    threads: study.surrogate.resources.threads
    resources:
        **study.surrogate.resources.requests,
    message:
        "Validating the surrogate"
    script:
        "../scripts/validate.py"
