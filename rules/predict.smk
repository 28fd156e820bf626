rule predict:
    input:
        plan.loops("predict"),
        plan.targets("predict"),
    localrule: True


rule evaluate:
    input:
        settings=lambda _: plan.write("predict", plan.settings.predict()),
        model=results / "surrogate.h5",
    output:
        artifact=results / "predict/predictions.h5",
        table=results / "predictions.csv",
    log:
        results / "logs/predict.log",
    conda:
        "../envs/numeric.yaml"
    threads: study.surrogate.resources.threads
    resources:
        **study.surrogate.resources.requests,
    message:
        "Predicting"
    script:
        "../scripts/evaluate.py"
