"""Which rows people must label, and which guesses may stand.

``Check`` holds no state: its results follow from the answers so far and from the ``Plan``, which
only ever grows. ``Verifier`` keeps those two in memory, and a campaign keeps them in its file.

Guesses stand up to a fixed number of failed tests. Stopping earlier only lowers the number of
errors, so every doubtful test counts as failed: one that is not back yet, one that was skipped, and
one of whose answers any differs from the guess. A skipped row also gets no label, which lowers the
number of errors allowed. Rows that are appended after the last failed test all go to people.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gbald._random import row_uniforms, sample_rows
from gbald._statistics import catches_allowed, choose_rate
from gbald._typing import Array, Floats, Indices
from gbald._verify.ranking import NONE, Ranking

_NO_ROWS = np.empty(0, np.int64)
#: A batch may always have this many rows, however few answers there are to choose them by.
_FIRST_BATCH = 100
#: The tests may reach this many times more errors than the ranking predicts.
_MARGIN = 2


@dataclass(frozen=True, eq=False)
class Plan:
    """What is fixed before any test is seen. Later plans only add rows at the end.

    Attributes:
        rate: The probability with which each row is tested.
        catches: Guesses stand until this many tests have failed.
        rows: The rows whose guess is fixed, in the order in which they count.
        guesses: The guess of each.
        is_test: For each, whether a person must answer it.
    """

    rate: float
    catches: int
    rows: Indices
    guesses: Indices
    is_test: Array


@dataclass(frozen=True, eq=False)
class Check:
    """A check of a model's guesses, at one moment.

    Attributes:
        answers: The class that a person gave each row, or ``NONE``.
        is_skipped: Whether a person saw the row and gave it no label.
        is_out: Whether the row was handed out and has not come back.
        is_contested: Whether the row has had two different answers. Such a test counts as failed,
            so that asking again can never improve the result.
        get_ranking: Called only when the ranking is needed, since it may fit a model.
    """

    max_error: float
    seed: int
    plan: Plan | None
    answers: Indices
    is_skipped: Array
    is_out: Array
    is_contested: Array
    get_ranking: Callable[[], Ranking]

    @cached_property
    def budget(self) -> int:
        """How many labels may be wrong. Skipped rows get no label, so they do not add to it."""
        return math.floor(self.max_error * np.count_nonzero(~self.is_skipped) + 1e-9)

    @cached_property
    def is_open(self) -> Array:
        """Whether each row has had no reply from a person."""
        return np.asarray((self.answers == NONE) & ~self.is_skipped)

    @property
    def answered_tests(self) -> int:
        """How many tests have come back."""
        if self.plan is None:
            return 0
        return int(np.count_nonzero(self.plan.is_test & ~self.is_open[self.plan.rows]))

    @property
    def failed_tests(self) -> int:
        """How many tests came back skipped, or with another class than the guess."""
        return int(self._has_failed.sum())

    def accepted(self) -> tuple[Indices, Indices]:
        """The rows whose guess stands within the bound, and those guesses."""
        if self.plan is None:
            return _NO_ROWS, _NO_ROWS
        plan = self.plan
        # A test that is not back may yet fail, so it counts as failed until it is.
        end = self._end(self._has_failed | (plan.is_test & self.is_open[plan.rows]))
        stands = self.is_open[plan.rows[:end]] & ~plan.is_test[:end]
        return plan.rows[:end][stands], plan.guesses[:end][stands]

    def unfinished(self) -> Indices:
        """The rows that have neither a reply nor an accepted guess."""
        is_unfinished = self.is_open.copy()
        is_unfinished[self.accepted()[0]] = False
        return np.flatnonzero(is_unfinished)

    def next_rows(self, n: int) -> tuple[Indices, Plan | None]:
        """Up to ``n`` rows to hand out, and the plan that must be kept before anyone sees them."""
        rows, plan = self._choose(n)
        # In random order, a row's place says nothing about its guess or its confidence.
        return sample_rows(self.seed, rows, len(rows), "verify order"), plan

    def likely_left(self) -> int:
        """About how many more rows people must answer, with those that are out."""
        is_left = self.is_open.copy()
        is_left[self._may_stand()] = False
        if self._is_decided:
            return int(is_left.sum())
        _, chances = self._surest_first()
        rate, catches = self._rate_and_catches(chances)
        passed = np.searchsorted(np.cumsum(chances), catches / rate)
        return int(is_left.sum() - round((1 - rate) * passed))

    def _choose(self, n: int) -> tuple[Indices, Plan | None]:
        owed = self._owed()
        if len(owed) >= n or self._is_decided:
            return owed[:n], self.plan
        order, chances = self._surest_first()
        replies = int(np.count_nonzero(~self.is_open))
        # Rows are chosen better after each batch of answers, so early batches are kept small.
        most = min(n, max(_FIRST_BATCH, 2 * self._sample_size, replies, len(owed)))
        if self.plan is None and (len(owed) or replies < self._sample_size / 2):
            # Too little is known to choose the rate, which cannot be changed later.
            least_sure = order[~np.isin(order, owed)][::-1]
            return np.concatenate([owed, least_sure])[:most], None
        rate, catches = self._rate_and_catches(chances)
        # People will have to label the rows that the tests cannot reach even with luck. Their
        # answers improve the ranking, so they come first.
        errors_in_reach = _MARGIN * (catches + math.sqrt(catches)) / rate
        guessed = np.count_nonzero(self._ranking.guesses[order] != NONE)
        reach = min(int(np.searchsorted(np.cumsum(chances), errors_in_reach)), guessed)
        rows = np.concatenate([owed, order[reach:][::-1]])
        if len(rows) >= most or reach == 0:
            return rows[:most], self.plan
        plan, tests = self._extend(rate, catches, order[:reach], n - len(rows))
        return np.concatenate([rows, tests]), plan

    def _owed(self) -> Indices:
        """The free rows that people must answer whatever the ranking says."""
        is_free = self.is_open & ~self.is_out
        if self._is_testing_over:
            is_free[self._may_stand()] = False
            return np.flatnonzero(is_free)
        if self.plan is None:
            # A random sample shows how good the guesses are at every level of confidence.
            everything = np.arange(len(is_free))
            rows = sample_rows(self.seed, everything, self._sample_size, "verify sample")
        else:
            rows = self.plan.rows[self.plan.is_test]
        return rows[is_free[rows]]

    def _may_stand(self) -> Indices:
        """The untested rows whose guess stands if every test that is not yet back passes."""
        if self.plan is None:
            return _NO_ROWS
        end = self._end(self._has_failed)
        return self.plan.rows[:end][~self.plan.is_test[:end]]

    def _extend(self, rate: float, catches: int, order: Indices, n: int) -> tuple[Plan, Indices]:
        """Fix the guesses of the first rows of ``order``, until ``n`` of them are tests."""
        plan = self.plan or Plan(rate, catches, _NO_ROWS, _NO_ROWS, np.empty(0, bool))
        is_test = row_uniforms(self.seed, order, "verify tests") < plan.rate
        # The plan ends on its last test, so the coins of later rows have no effect on anything.
        end = np.searchsorted(np.cumsum(is_test), n) + 1
        rows, is_test = order[:end], is_test[:end]
        longer = replace(
            plan,
            rows=np.concatenate([plan.rows, rows]),
            guesses=np.concatenate([plan.guesses, self._ranking.guesses[rows]]),
            is_test=np.concatenate([plan.is_test, is_test]),
        )
        return longer, rows[is_test]

    def _surest_first(self) -> tuple[Indices, Floats]:
        """The free rows that are not yet in the plan, and the chance that each guess is wrong."""
        rows, ranking = self._unplanned, self._ranking
        ties = row_uniforms(self.seed, rows, "verify ties")
        order = rows[np.lexsort((ties, ranking.guesses[rows] == NONE, ranking.error_chances[rows]))]
        return order, ranking.error_chances[order]

    def _rate_and_catches(self, chances: Floats) -> tuple[float, int]:
        """The plan's rate and how many more tests may fail, or the best such pair for a plan."""
        if self.plan is not None:
            return self.plan.rate, self._catches - self.failed_tests
        # The chances of the surest rows rest on the few errors that the sample held among them.
        doubt = 1 / math.sqrt(1 + self._sample_size * self.max_error)
        return choose_rate(chances, self.budget, doubt)

    def _end(self, has_failed: Array) -> int:
        """How many of the plan's rows come before the failed test that ends it."""
        return int(np.searchsorted(np.cumsum(has_failed), self._catches))

    @cached_property
    def _catches(self) -> int:
        """The failed test to stop at. Skipped rows lower the budget, and can bring it forward."""
        if self.plan is None or self.budget == 0:
            return 0
        return catches_allowed(self.plan.rate, self.budget, self.plan.catches)

    @cached_property
    def _has_failed(self) -> Array:
        """Whether each of the plan's rows is a test that came back skipped or as another class."""
        if self.plan is None:
            return np.empty(0, bool)
        rows = self.plan.rows
        differs = (self.answers[rows] != self.plan.guesses) | self.is_contested[rows]
        return np.asarray(self.plan.is_test & ~self.is_open[rows] & differs)

    @cached_property
    def _ranking(self) -> Ranking:
        return self.get_ranking()

    @property
    def _is_testing_over(self) -> bool:
        if self.plan is None:
            return self.budget == 0
        return self.failed_tests >= self._catches

    @property
    def _is_decided(self) -> bool:
        """Whether no more rows can join the plan."""
        return self._is_testing_over or not len(self._unplanned)

    @cached_property
    def _unplanned(self) -> Indices:
        is_unplanned = self.is_open & ~self.is_out
        if self.plan is not None:
            is_unplanned[self.plan.rows] = False
        return np.flatnonzero(is_unplanned)

    @property
    def _sample_size(self) -> int:
        return math.ceil(math.sqrt(len(self.answers)))
