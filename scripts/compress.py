import numpy as np

from krigflow.errors import KrigflowError
from krigflow.latent.reduction import reduce
from krigflow.storage.readings import read_examples
from krigflow.storage.runs import Runs
from krigflow.study.stages import Reduce
from krigflow.workflow.job import running
from krigflow.workflow.results import slug

with running(snakemake) as job:
    study, files = job.study, []
    name = next(name for name in [*study.inputs, *study.outputs] if slug(name) == snakemake.wildcards.name)
    if spec := study.inputs.get(name):
        examples, files = read_examples(study, name), [spec.samples]
        examples = np.log(examples) if spec.scale == "log" else examples
    else:
        runs = job.load("runs", Runs)
        if not len(examples := runs.y[name][runs.has(name)]):
            raise KrigflowError(f"reduce.{name}: the cheapest level has no run with this field. List it in `lacks`.")
    settings = study.reduce.get(name, Reduce())
    job.save(reduce(examples, method=settings.method, size=settings.size, seed=study.seed), files=files)
