from krigflow.fidelity.model import Model
from krigflow.fidelity.predictions import Predictions
from krigflow.workflow.job import running

with running(snakemake) as job:
    model, settings = job.load("model", Model), job.study.predict
    predictions = Predictions.at(model, settings.points, settings.columns)
    job.save(predictions, files=[settings.points])
    job.write("table", predictions.table(model))
