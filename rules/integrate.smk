rule integrate:
    input:
        plan.loops("integrate"),
        plan.targets("integrate"),
    localrule: True


if plan.integral.candidates:

    rule survey:
        input:
            unpack(plan.integral.train),
        output:
            touch(results / "integrate/surveyed"),
        log:
            results / "logs/integrate/survey.log",
        conda:
            plan.integral.environment
        threads: plan.resources("integrate").threads
        resources:
            **plan.resources("integrate").requests,
        message:
            "Surveying the integrand"
        script:
            "../scripts/survey.py"

    rule train_candidate:
        input:
            unpack(plan.integral.train),
            survey=results / "integrate/surveyed",
        output:
            artifact=results / "integrate/candidates/{number}.h5",
        log:
            results / "logs/integrate/candidates/{number}.log",
        conda:
            plan.integral.environment
        threads: plan.resources("integrate").threads
        resources:
            **plan.resources("integrate").requests,
        message:
            "Training candidate {wildcards.number}"
        script:
            "../scripts/train_candidate.py"

    rule choose:
        input:
            unpack(plan.integral.choose),
        output:
            artifact=results / "integrate/sampler.h5",
            ranking=results / "integrate/scan.h5",
        log:
            results / "logs/integrate/choose.log",
        localrule: True
        conda:
            "../envs/numeric.yaml"
        message:
            "Choosing the best candidate"
        script:
            "../scripts/choose.py"

else:

    rule train:
        input:
            unpack(plan.integral.train),
        output:
            artifact=results / "integrate/sampler.h5",
        log:
            results / "logs/integrate/train.log",
        conda:
            plan.integral.environment
        threads: plan.resources("integrate").threads
        resources:
            **plan.resources("integrate").requests,
        message:
            "Training a sampler"
        script:
            "../scripts/train.py"


rule estimate:
    input:
        unpack(plan.integral.estimate),
    output:
        artifact=results / "integrate/tallies/{number}.h5",
    log:
        results / "logs/integrate/tallies/{number}.log",
    conda:
        plan.integral.environment
    threads: plan.resources("integrate").threads
    resources:
        **plan.resources("integrate").requests,
    message:
        "Estimating the integral, shard {wildcards.number}"
    script:
        "../scripts/estimate.py"


rule merge_tallies:
    input:
        unpack(plan.integral.estimate),
        tallies=plan.integral.tallies,
    output:
        artifact=results / "integrate/integral.h5",
    log:
        results / "logs/integrate/integral.log",
    localrule: True
    conda:
        "../envs/numeric.yaml"
    message:
        "Merging the integral"
    script:
        "../scripts/merge_tallies.py"


rule unweight:
    input:
        unpack(plan.integral.unweight),
    output:
        events=temp(results / "integrate/events/{number}.h5"),
    log:
        results / "logs/integrate/events/{number}.log",
    conda:
        plan.integral.environment
    threads: plan.resources("integrate").threads
    resources:
        **plan.resources("integrate").requests,
    message:
        "Making events, shard {wildcards.number}"
    script:
        "../scripts/unweight.py"


rule merge_events:
    input:
        unpack(plan.integral.unweight),
        shards=plan.integral.shards,
    output:
        events=results / "events.h5",
    log:
        results / "logs/integrate/events.log",
    localrule: True
    conda:
        "../envs/numeric.yaml"
    message:
        "Merging the events"
    script:
        "../scripts/merge_events.py"


rule write_les_houches:
    input:
        unpack(plan.integral.les_houches),
    output:
        events=results / "events.lhe",
    log:
        results / "logs/integrate/les_houches.log",
    localrule: True
    conda:
        "../envs/numeric.yaml"
    message:
        "Writing the Les Houches file"
    script:
        "../scripts/write_les_houches.py"
