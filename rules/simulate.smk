for rank, (stem, fidelity) in enumerate(plan.levels.items()):

    rule:
        name:
            f"simulate_{rank}"
        input:
            pack=results / "steps/packs/{level}/{name}.json",
        output:
            touch(results / "steps/receipts/{level}/{name}"),
        log:
            results / "logs/simulate/{level}/{name}.log",
        wildcard_constraints:
            level=re.escape(stem),
        retries: 2  # only an interrupted run fails its job
        conda:
            "../envs/numeric.yaml"
        threads: fidelity.resources.threads
        resources:
            **fidelity.resources.requests,
        message:
            "Running {wildcards.level}"
        script:
            "../scripts/simulate.py"
