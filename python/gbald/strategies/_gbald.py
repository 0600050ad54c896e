"""GBALD (Cao and Tsang, "Bayesian Active Learning by Disagreements", arXiv 2105.02543)."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from gbald._checks import as_count, check_choice
from gbald._selection import Selection, chain, largest, top, with_info
from gbald._typing import Objective
from gbald.kernels import CoresetSettings, coreset, farthest_first
from gbald.strategies._base import Declarations
from gbald.strategies._pool import Pool


@dataclass(frozen=True, kw_only=True)
class GBALD(Declarations):
    """``"gbald"``: an ellipsoid core-set until there is a model, then BALD ranked by distance.

    ``info["stage"]`` is 1 or 2. Stage 2 scores are distances to the nearest covered row,
    negated under ``ranking="nearest"``.

    Attributes:
        shortlist: The b rows of highest BALD that stage 2 ranks; by default 3n, and at least n.
        ranking: ``"farthest"`` takes the shortlisted row farthest from the covered rows and
            earlier picks, as the paper's text says. ``"nearest"`` follows its Eq. 13.
        coreset_size: Stay in stage 1 until this many rows are labelled or pending (N_M).
        eta, radius, n_centers, objective: As in ``gbald.ellipsoid_coreset``.
    """

    needs = "draws"
    tasks = ("classification", "multilabel")
    takes = ()
    streams = True
    shortlist: int | None = None
    ranking: Literal["farthest", "nearest"] = "farthest"
    coreset_size: int = 0
    eta: float = 0.9
    radius: float | None = None
    n_centers: int | None = None
    objective: Objective = "coverage"

    def __post_init__(self) -> None:
        if self.shortlist is not None:
            as_count(self.shortlist, "shortlist", 1)
        check_choice(self.ranking, "ranking", ("farthest", "nearest"))
        as_count(self.coreset_size, "coreset_size")
        self._settings()

    def select(self, pool: Pool, n: int) -> Selection:
        if pool.can_predict and len(pool.covered) >= self.coreset_size:
            return with_info(self._rank_shortlist(pool, n), stage=2)
        picks = coreset(pool.points, n, pool.covered, pool.candidates, self._settings(), pool.seed)
        return with_info(picks, stage=1)

    def _settings(self) -> CoresetSettings:
        return CoresetSettings(self.eta, self.radius, self.n_centers, self.objective)

    def _rank_shortlist(self, pool: Pool, n: int) -> Selection:
        points, covered = pool.points, pool.covered
        order = largest(pool.scores("bald", pool.candidates), len(pool.candidates))
        ranked = pool.candidates[order]
        size = max(self.shortlist or 3 * n, n)
        shortlist = np.sort(ranked[:size])

        if self.ranking == "nearest" and len(covered):
            near = points.take(covered).neighbors(1, points.take(shortlist)).distances[:, 0]
            return top(shortlist, -near, n, shortlist=len(shortlist))
        # With nothing to be far from, the most informative row starts the batch.
        start = ranked[: 0 if len(covered) else 1]
        while True:
            offered = np.setdiff1d(ranked[:size], start)
            rest = farthest_first(points, n - len(start), np.r_[covered, start], offered)
            # The shortlist may be full of copies. It grows until no pick is a copy of another.
            if rest.scores.all() or size >= len(ranked):
                break
            size *= 2
        first = Selection(start, np.full(len(start), rest.scores.max(initial=0.0)))
        return with_info(chain(first, rest), shortlist=min(size, len(ranked)))
