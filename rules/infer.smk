rule infer:
    input:
        plan.loops("infer"),
        plan.targets("infer"),
    localrule: True


rule sample_posterior:
    input:
        settings=lambda _: plan.write("infer", plan.settings.infer()),
        model=results / "surrogate.h5",
    output:
        artifact=results / "infer/posterior.h5",
        table=results / "posterior.csv",
    log:
        results / "logs/infer.log",
    conda:
        "../envs/tensorflow.yaml"
    threads: plan.resources("infer").threads
    resources:
        **plan.resources("infer").requests,
    message:
        "Learning the posterior"
    script:
        "../scripts/sample_posterior.py"
