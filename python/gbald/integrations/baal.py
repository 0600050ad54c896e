"""A heuristic for baal. It does not import baal."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, softmax

from gbald._checks import as_floats, other_rows
from gbald._select import select
from gbald._selection import largest
from gbald._typing import Data, Floats, Indices
from gbald.kernels import bald_scores
from gbald.strategies import Strategy

__all__ = ["Heuristic"]


@dataclass(frozen=True, kw_only=True)
class Heuristic:
    """Ranks baal's pool with a gbald strategy.

    Attributes:
        query_size: The loop's ``query_size``. The strategy chooses that many ranks, and the rest
            follow by BALD.
        strategy, seed: As in ``gbald.select``.
        features: Returns the features of the present pool, in its order. Without it, strategies
            that measure distances compare the rows' mean predictions.
    """

    query_size: int
    strategy: str | Strategy = "auto"
    features: Callable[[], Data] | None = None
    seed: int = 0

    def get_ranks(
        self, predictions: Data, target_predictions: Data | None = None
    ) -> tuple[Indices, Floats]:
        """All rows, best first, and each row's BALD score.

        ``predictions`` is (rows, classes, draws), or a generator of such blocks. As in baal, values
        that are not probabilities are read as logits.
        """
        if isinstance(predictions, Iterator):
            predictions = np.concatenate(list(predictions))
        values = as_floats(predictions, "predictions")
        if values.ndim != 3:
            raise ValueError(f"predictions must be (rows, classes, draws), not {values.shape}")
        draws = values.transpose(0, 2, 1)
        one_column = draws.shape[2] == 1
        bounded = draws.min(initial=0) >= 0 and draws.max(initial=0) <= 1
        are_probabilities = bounded and (one_column or np.allclose(draws.sum(axis=2), 1, atol=0.01))
        if not are_probabilities:
            draws = expit(draws) if one_column else softmax(draws, axis=2)
        scores = bald_scores(draws)
        X = draws.mean(axis=1) if self.features is None else self.features()
        if (n_rows := np.shape(X)[0]) != len(draws):
            raise ValueError(
                f"features() gave {n_rows} rows for {len(draws)} predictions; return those of the "
                "present pool, and leave out baal's max_sample and pool_size"
            )
        n = min(self.query_size, len(draws))
        first = select(X, n, probs=draws, strategy=self.strategy, seed=self.seed).indices
        rest = other_rows(len(draws), first)
        return np.concatenate([first, rest[largest(scores[rest], len(rest))]]), scores

    def __call__(self, predictions: Data, target_predictions: Data | None = None) -> Indices:
        return self.get_ranks(predictions)[0]
