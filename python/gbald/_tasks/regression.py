"""The task in which each row has a measured number."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from gbald._checks import as_floats
from gbald._statistics import Votes
from gbald._tasks.base import CellReader, Label, Labels, Task
from gbald._tasks.merging import Merged, merge_numbers
from gbald._typing import Array, Floats, Indices


class Regression(Task):
    """Outputs are the values themselves, and the loss is half the squared error."""

    name = "regression"
    label_noun = "number"
    default_scoring = "neg_root_mean_squared_error"
    has_classes = False
    one_class_per_row = False
    has_tags = False

    def check_values(
        self, rows: Indices, cells: Array, names: Array | None
    ) -> tuple[Array, Array | None]:
        values = as_floats(cells, "labels of a regression").astype(np.float64)
        is_usable = np.abs(values) < 1e150  # The square of a larger value would overflow.
        if not is_usable.all():
            at = is_usable.argmin()
            raise ValueError(f"labels has {values[at]} for row {rows[at]}; leave that row out")
        return values, None

    def parse(self, cell: str, reader: CellReader) -> Label:
        value = reader.one_value(cell)
        return reader.as_number(value) if value else ""

    def encode(self, labels: Labels) -> Floats:
        return labels.values.reshape(len(labels), 1).astype(np.float64)

    def centre_and_scale(self, targets: Floats) -> tuple[float, float]:
        if not len(targets):
            return 0.0, 1.0
        mean = float(targets.mean())
        return mean, float(targets.std()) or abs(mean) or 1.0

    def base_rate(self, targets: Floats) -> Floats:
        return np.zeros(1, np.float32)

    def score_gain(self, base_rate: Floats) -> Floats:
        return np.ones_like(base_rate)

    def link(self, scores: Floats) -> Floats:
        return scores

    def inverse_link(self, outputs: Floats, floor: float) -> Floats:
        return outputs

    def loss(self, scores: Floats, targets: Floats) -> Floats:
        return np.square(scores - targets).sum(axis=1) / 2

    def misfit(self, losses: Floats, random: float, width: int) -> tuple[float, Floats, float]:
        """The errors are taken to be normal, with the variance that fits them best."""
        mean = losses.mean() + 1e-12
        return len(losses) * np.log(mean) / 2, np.full(len(losses), 0.5 / mean), 0.0

    def decide(self, outputs: Floats) -> Array:
        return outputs

    def decode(self, decisions: Array, classes: Any) -> list[Label]:
        return list(decisions[:, 0].tolist())

    def chance_of_being_right(self, outputs: Floats) -> Floats:
        """A predicted number is never exactly right."""
        return np.zeros(len(outputs))

    def error(self, labels: Labels, outputs: Floats) -> Floats:
        return np.abs(outputs[:, 0] - labels.values)

    def share_changed(self, old: Sequence[Any], new: Sequence[Any], tolerance: float) -> float:
        return float(np.mean(np.abs(np.subtract(old, new)) > tolerance))

    def merge(
        self, votes: Votes, decided: Sequence[Any], outputs: Floats | None, classes: Array | None
    ) -> Merged:
        return merge_numbers(votes, decided, outputs)

    def from_stored(self, text: str) -> Label:
        return float(text)


REGRESSION = Regression()
