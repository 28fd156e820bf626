rule reduce:
    input:
        plan.loops("reduce"),
        plan.targets("reduce"),
    localrule: True


for index, stem in enumerate(plan.reduced):

    rule:
        name:
            f"compress_{index}"
        input:
            unpack(lambda wildcards: plan.compress(wildcards.name)),
        output:
            artifact=results / "reduce/{name}.h5",
        log:
            results / "logs/reduce/{name}.log",
        wildcard_constraints:
            name=re.escape(stem),
        conda:
            "../envs/tensorflow.yaml"
        threads: plan.reduction(stem).resources.threads
        resources:
            **plan.reduction(stem).resources.requests,
        message:
            "Learning a latent space for {wildcards.name}"
        script:
            "../scripts/compress.py"
