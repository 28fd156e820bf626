from krigflow.fidelity.model import Model
from krigflow.storage.readings import read_observation
from krigflow.storage.tables import cells_of
from krigflow.uncertainty.observation import Observation, infer
from krigflow.workflow.job import running

with running(snakemake) as job:
    model, settings = job.load("model", Model), job.study.infer
    inference = infer(Observation(model, *read_observation(job.study)), settings.draws, job.study.seed)
    job.save(inference)
    job.write("table", cells_of(model.space.columns, inference.x))
