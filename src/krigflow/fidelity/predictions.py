"""A model's predictions at a table of points."""

from pathlib import Path
from typing import Any

from krigflow.fidelity.model import Model, Prediction
from krigflow.records import Array, record
from krigflow.storage.tables import AS_NAMED, Renames, cells_of, read_inputs


@record
class Predictions:
    """Points (n, columns); each output value's mean and standard deviation (n, values); which are out of bounds."""

    x: Array
    mean: Array
    std: Array
    outside: Array

    @classmethod
    def at(cls, model: Model, points: Path, renames: Renames = AS_NAMED) -> "Predictions":
        x = read_inputs(points, model.space.columns, renames)
        mean, std, outside = model.predict(x)
        return cls(x, mean.reshape(len(x), -1), std.reshape(len(x), -1), outside)

    def table(self, model: Model) -> dict[str, list[Any]]:
        """The inputs; NAME_mean, NAME_std, NAME_lower and NAME_upper for each output value; and outside_bounds."""
        prediction = Prediction(self.mean, self.std, self.outside)
        parts = {part: getattr(prediction, part).T.tolist() for part in ("mean", "std", "lower", "upper")}
        headers = [header for column in model.columns for header in column.headers]
        cells = {f"{name}_{part}": parts[part][index] for index, name in enumerate(headers) for part in parts}
        return cells_of(model.space.columns, self.x) | cells | {"outside_bounds": self.outside.astype(int).tolist()}
