rule report:
    input:
        plan.loops("report"),
        plan.targets("report"),
    localrule: True


rule draw_report:
    input:
        unpack(lambda _: plan.report()),
    output:
        page=report(results / "report.html"),
        summary=results / "summary.json",
    log:
        results / "logs/report.log",
    localrule: True
    conda:
        "../envs/numeric.yaml"
    message:
        "Drawing the report"
    script:
        "../scripts/draw_report.py"
