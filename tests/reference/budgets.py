"""Slow, obvious rules of a budget, and a greedy search that follows them."""

from dataclasses import dataclass

import numpy as np

import gbald


@dataclass
class Limits:
    """A budget with whole costs, and groups that are numbered from 0. None means no limit."""

    n: int | None
    costs: np.ndarray
    total: int | None
    groups: np.ndarray
    at_least: np.ndarray
    at_most: np.ndarray

    def budget(self):
        used = np.unique(self.groups).tolist()
        return gbald.Budget(
            self.n,
            costs=None if self.total is None else self.costs,
            total=self.total,
            groups=self.groups,
            at_least={group: self.at_least[group] for group in used},
            at_most={group: self.at_most[group] for group in used},
        )

    def counts(self, picks):
        return np.bincount(self.groups[list(picks)], minlength=len(self.at_most))

    def are_kept_by(self, picks):
        counts = self.counts(picks)
        return (
            (self.n is None or len(picks) <= self.n)
            and (self.total is None or self.costs[list(picks)].sum() <= self.total)
            and (self.at_least <= counts).all()
            and (counts <= self.at_most).all()
        )

    def can_be_completed(self, picks, free):
        """Add the cheapest rows of each group that is short, and see whether the limits hold."""
        rest = sorted(set(free) - set(picks), key=self.costs.__getitem__)
        for group, short in enumerate(self.at_least - self.counts(picks)):
            picks = picks + [row for row in rest if self.groups[row] == group][: max(short, 0)]
        return self.are_kept_by(picks)

    def fitting(self, picks, free):
        return [r for r in free if r not in picks and self.can_be_completed([*picks, r], free)]

    def greedy(self, gains_after, free, per_cost=True):
        """Again and again, take the row that fits and has the largest gain ÷ cost."""
        divisors = np.ones(len(self.costs))
        if per_cost and self.total is not None:
            divisors = np.maximum(self.costs, 1e-30)
        picks = []
        while rows := self.fitting(picks, free):
            picks.append(rows[(gains_after(picks) / divisors)[rows].argmax()])
        return picks


def random_limits(rng, size, most_picks):
    """Limits that are often tight, and sometimes cannot be met."""
    groups = rng.choice(3, size, p=[0.65, 0.25, 0.1])
    at_least = rng.integers(0, most_picks // 3 + 1, 3) * rng.integers(0, 2, 3)
    at_least[np.bincount(groups, minlength=3) == 0] = 0
    at_most = at_least + rng.integers(0, most_picks + 1, 3)
    n = None if rng.random() < 0.3 else int(rng.integers(1, most_picks + 1))
    total = None if rng.random() < 0.3 else int(rng.integers(0, 4 * most_picks))
    costs = rng.integers(rng.integers(2), 10, size) + 3 * (groups == 2)
    return Limits(n, costs, total, groups, at_least, at_most)


def limits_that_can_be_met(rng, size, most_picks, free):
    while True:
        limits = random_limits(rng, size, most_picks)
        room = np.minimum(limits.at_most, limits.counts(free)).sum()
        has_room = limits.total is not None or room >= (limits.n or 0)
        if has_room and limits.fitting([], free):
            return limits
