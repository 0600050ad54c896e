"""A query strategy for scikit-activeml 1.0."""

from typing import Any

import numpy as np

from gbald._extras import require
from gbald._select import select
from gbald._tasks import as_labels
from gbald._typing import Data, Floats, Indices, Metric
from gbald.integrations._hosts import predictions_for
from gbald.strategies import Strategy

require("skactiveml", "skactiveml")

from skactiveml.base import SingleAnnotatorPoolQueryStrategy  # noqa: E402
from skactiveml.utils import is_labeled  # noqa: E402
from sklearn.base import clone  # noqa: E402

__all__ = ["QueryStrategy"]


class QueryStrategy(SingleAnnotatorPoolQueryStrategy):
    """Any gbald strategy as a pool-based query strategy.

    Args:
        strategy, metric: As in ``gbald.select``.
        missing_label: What ``y`` holds on unlabelled rows.
        random_state: A seed or a ``RandomState``.

    Example:
        >>> y = np.full(4, np.nan)
        >>> len(QueryStrategy(random_state=0).query([[0], [1], [5], [6]], y, batch_size=2))
        2
    """

    def __init__(
        self,
        strategy: str | Strategy = "auto",
        metric: Metric = "euclidean",
        missing_label: Any = np.nan,
        random_state: Any = None,
    ) -> None:
        super().__init__(missing_label=missing_label, random_state=random_state)
        self.strategy = strategy
        self.metric = metric

    def query(
        self,
        X: Data,
        y: Data,
        clf: Any = None,
        fit_clf: bool = True,
        candidates: Data | None = None,
        batch_size: int = 1,
        return_utilities: bool = False,
    ) -> Indices | tuple[Indices, Floats]:
        """Pick ``batch_size`` rows.

        Args:
            X, y: The whole pool, and its labels with ``missing_label`` on unlabelled rows.
            clf: A scikit-activeml classifier, or for BALD methods a list of them. Without one,
                gbald fits its own model.
            fit_clf: Fit a clone of ``clf`` first.
            candidates: Unlabelled row numbers, or a matrix of other rows. The result then
                numbers the rows of that matrix.
            return_utilities: Also return (batch, rows) utilities: 1 for each step's pick, 0 for
                the other rows that it could have picked, and NaN for the rest.
        """
        X, y, candidates, batch_size, return_utilities = self._validate_data(
            X, y, candidates, batch_size, return_utilities
        )
        labeled = np.flatnonzero(is_labeled(y, self.missing_label_))
        others, free = self._transform_candidates(candidates, X, y, allow_only_unlabeled=True)
        members = clf if isinstance(clf, list | tuple) else None
        if fit_clf and members:
            members = [clone(member).fit(X, y) for member in members]
        elif fit_clf and clf is not None:
            clf = clone(clf).fit(X, y)

        first = 0
        if free is None:  # The candidates are rows of their own, which are appended to X.
            first, X = len(X), np.concatenate([X, others])
            free = np.arange(first, len(X))
        selection = select(
            X,
            batch_size,
            labeled=labeled,
            labels=as_labels(labeled, y[labeled], len(X)),  # The host marks its own gaps.
            probs=predictions_for(self.strategy, clf, members, X) if len(labeled) else None,
            candidates=None if candidates is None else np.sort(free),
            strategy=self.strategy,
            metric=self.metric,
            seed=int(self.random_state_.randint(2**31 - 1)),
        )
        picks = selection.indices - first
        if not return_utilities:
            return picks
        utilities = np.full((len(picks), len(X) - first), np.nan)
        utilities[:, free - first] = 0
        for step, pick in enumerate(picks):
            utilities[step, pick] = 1
            utilities[step + 1 :, pick] = np.nan
        return picks, utilities
