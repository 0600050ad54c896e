"""Several labellers' answers for the same rows: how far they agree, and what to believe.

How each labeller errs is learnt from the answers themselves, by expectation maximisation (Dawid and
Skene 1979). A model's predictions, made without these answers, take part too, which helps to tell
two labellers apart. Memory follows the number of answers, however many labellers there are.
"""

from typing import NamedTuple

import numpy as np

from gbald._typing import Array, Floats, Indices

_ROUNDS = 40
#: Before any evidence, a labeller counts as right on 4 rows of 5.
_PRIOR_RIGHT, _PRIOR_ROWS = 4, 5
#: Each line of a confusion matrix starts from some imagined answers for each class, which follow
#: the labeller's single error rate. Of these numbers, the one that predicts best is used.
_STRENGTHS = (1024, 64, 16, 4, 2, 1, 0.5, 0.25)
#: Up to this many classes, every one is weighed for every row.
_FEW_CLASSES = 12
#: The share of the model's probabilities that is spread evenly, in case it is too sure.
_EVEN_SHARE = 0.1
#: Each class starts with this many imagined rows, which agree with the model on how common it is.
_ROWS_PER_CLASS = 5
#: A labeller's variance starts from this many imagined answers of the usual variance.
_USUAL_ANSWERS = 20
#: A number that is this many of its labeller's standard deviations off is taken for a slip.
_SLIP = 5


class Votes(NamedTuple):
    """One entry for each answer. Rows and labellers are numbered from 0, and every row has one."""

    rows: Indices
    labellers: Indices
    values: Array


class Consensus(NamedTuple):
    """The settled value of each row, and the reliability of each labeller, at most 1."""

    values: Array
    reliability: Floats


def settle_classes(
    votes: Votes, probs: Floats, decided: Floats, agreed: Floats | None = None
) -> Consensus:
    """The likeliest of the classes that got a vote, and each labeller's chance of being right.

    Each labeller has a confusion matrix, since errors are often one-sided.

    Args:
        votes: Their values are class numbers.
        probs: (rows, classes) predictions of a model that has not seen these votes.
        decided: (rows,) classes that are beyond dispute, or NaN.
        agreed: For each labeller, how many further answers of class 0 nobody disputes. Most tags
            are absent from most rows, and these are counted here and not listed.
    """
    classes = probs.shape[1]
    candidates = _candidates(votes, probs, decided)
    row, label, prior = candidates
    firsts = np.searchsorted(row, np.arange(len(probs)))
    matrices = _ConfusionMatrices(votes, candidates, classes, agreed)
    vote_counts = np.bincount(matrices.candidate, matrices.is_right, len(row))
    class_weights = np.ones(classes + 1)
    is_possible = np.isnan(decided[row]) | (label == decided[row])

    def per_row(values: Floats) -> Floats:
        return values / np.bincount(row, values)[row]

    def weigh(log_prior: Floats, strength: float) -> tuple[float, Floats]:
        """How well the matrices predict the answers, and the belief in each candidate."""
        scores = np.where(is_possible, log_prior + matrices.log_likelihoods(strength), -np.inf)
        highest = np.maximum.reduceat(scores, firsts)
        odds = np.exp(scores - highest[row])
        return float((highest + np.log(np.bincount(row, odds))).sum()), per_row(odds)

    belief = per_row(np.where(is_possible, vote_counts + prior / 2, 0))
    strength: float = _STRENGTHS[0]
    for round_number in range(_ROUNDS):
        matrices.fit(belief)
        if agreed is None:
            # The model learnt from undisputed rows, among which a hard class is too rare. Its
            # classes are reweighted to their shares here, which needs every row to be listed.
            found = np.bincount(label, belief, classes + 1) + _ROWS_PER_CLASS
            expected = np.bincount(label, per_row(prior * class_weights[label]), classes + 1)
            class_weights *= found / (expected + _ROWS_PER_CLASS * class_weights)
        log_prior = np.log(per_row(prior * class_weights[label]))
        if round_number % 8 == 0:
            fits = [weigh(log_prior, tried)[0] for tried in _STRENGTHS]
            strength = _STRENGTHS[int(np.argmax(fits))]
        belief = weigh(log_prior, strength)[1]
    best = label[np.lexsort((-belief, vote_counts == 0, row))[firsts]]
    return Consensus(np.where(np.isnan(decided), best, decided).astype(np.int64), matrices.skill)


class _Candidates(NamedTuple):
    """The classes that each row may have, ordered by row, with the model's probability of each."""

    rows: Indices
    labels: Indices
    prior: Floats


def _candidates(votes: Votes, probs: Floats, decided: Floats) -> _Candidates:
    """Of many classes, those that nobody gave a row count as one, numbered after the last."""
    size, classes = probs.shape
    if classes <= _FEW_CLASSES:
        rows, labels = np.divmod(np.arange(size * classes), classes)
    else:
        settled = np.flatnonzero(~np.isnan(decided))
        rows = np.concatenate([votes.rows, settled, np.arange(size)])
        labels = np.concatenate([votes.values, decided[settled], np.full(size, classes)])
        rows, labels = np.divmod(np.unique(rows * (classes + 1) + labels.astype(int)), classes + 1)
    is_class, prior = labels < classes, np.zeros(len(rows))
    prior[is_class] = probs[rows[is_class], labels[is_class]]
    prior[is_class] = (1 - _EVEN_SHARE) * prior[is_class] + _EVEN_SHARE / classes
    prior[~is_class] = (1 - np.bincount(rows, prior)[rows[~is_class]]).clip(min=1e-9)
    return _Candidates(rows, labels, prior)


class _ConfusionMatrices:
    """Every labeller's matrix, with a place only for the cells that their answers can use.

    The arrays have an entry for each pair of an answer and a candidate of the answer's row.
    """

    def __init__(
        self, votes: Votes, candidates: _Candidates, classes: int, agreed: Floats | None
    ) -> None:
        counts = np.bincount(candidates.rows)
        sizes = counts[votes.rows]
        answer = np.repeat(np.arange(len(sizes)), sizes)
        within_row = np.arange(len(answer)) - (np.cumsum(sizes) - sizes)[answer]
        self.candidate = (np.cumsum(counts) - counts)[votes.rows[answer]] + within_row
        said, truth = votes.values[answer], candidates.labels[self.candidate]
        self.is_right = said == truth
        self._classes, self._who, self._is_class = classes, votes.labellers[answer], truth < classes
        # A line of a matrix holds one labeller's answers to one true class.
        self._line = np.unique(self._who * (classes + 1) + truth, return_inverse=True)[1]
        self._cell = np.unique(self._line * classes + said, return_inverse=True)[1]
        self._agreed = np.zeros(votes.labellers.max() + 1) if agreed is None else agreed
        self._unlisted = np.where(truth == 0, self._agreed[self._who], 0)
        self._answered = np.bincount(votes.labellers, minlength=len(self._agreed)) + self._agreed

    def fit(self, belief: Floats) -> None:
        """Count each labeller's answers to each class, given the belief in each candidate."""
        weight = belief[self.candidate]
        right = np.bincount(self._who, weight * self.is_right, len(self._agreed)) + self._agreed
        self.skill = (right + _PRIOR_RIGHT) / (self._answered + _PRIOR_ROWS)
        skill = self.skill[self._who]
        self._by_one_rate = np.where(self.is_right, skill, (1 - skill) / max(self._classes - 1, 1))
        # An answer is left out of its own counts, or it would always seem to confirm itself.
        in_cell = np.bincount(self._cell, weight)[self._cell] - weight
        in_line = np.bincount(self._line, weight)[self._line] - weight
        in_cell += np.where(self.is_right, self._unlisted, 0)
        self._in_cell = np.where(self._is_class, in_cell, 0)
        self._in_line = np.where(self._is_class, in_line + self._unlisted, 0)

    def log_likelihoods(self, strength: float) -> Floats:
        """For each candidate, the log probability of its row's answers if it is the true class."""
        imagined = strength * self._classes
        chances = (self._in_cell + imagined * self._by_one_rate) / (self._in_line + imagined)
        return np.asarray(np.bincount(self.candidate, np.log(chances)))


def settle_numbers(votes: Votes, predicted: Floats, decided: Floats) -> Consensus:
    """A weighted mean of each row's votes, and the share of variance that a labeller explains.

    Each labeller is weighted by the inverse of their variance. Only a gross slip is left out,
    because where opinions are skewed, discounting every unusual one biases the result.

    Args:
        votes: Their values are numbers.
        predicted: (rows,) predictions of a model that has not seen these votes, or NaN.
        decided: (rows,) numbers that are beyond dispute, or NaN.
    """
    # The model takes part as one more labeller.
    people, has_prediction = int(votes.labellers.max()) + 1, np.flatnonzero(~np.isnan(predicted))
    rows = np.concatenate([votes.rows, has_prediction])
    who = np.concatenate([votes.labellers, np.full(len(has_prediction), people)])
    given = np.concatenate([votes.values, predicted[has_prediction]])
    is_decided, is_person = ~np.isnan(decided), who < people
    values = np.where(is_decided, decided, _row_medians(rows, given))
    total = float(votes.values.var()) or 1.0
    floor = 1e-6 * total
    # An answer is never a slip if it is as near as rows typically are to one another.
    typical = float(np.median(np.abs(values - np.median(values)))) ** 2 + floor
    noise = np.full(people + 1, np.median(_row_variances(votes)) + floor)
    uncertainty, other_answers = np.zeros(len(values)), (np.bincount(rows)[rows] - 1).clip(min=1)
    for _ in range(_ROUNDS):
        squares = (given - values[rows]) ** 2
        # Nor is it one if the row's other answers are spread as widely.
        others = (np.bincount(rows, squares)[rows] - squares).clip(min=0) / other_answers
        beyond = squares / (_SLIP**2 * np.maximum(noise[who], others) + 4 * typical)
        trust = 1 / (1 + beyond.clip(max=1e6) ** 4)
        squares += uncertainty[rows]
        usual = np.average(squares[is_person], weights=trust[is_person]) + floor
        summed = np.bincount(who, trust * squares, people + 1) + _USUAL_ANSWERS * usual
        noise = summed / (np.bincount(who, trust, people + 1) + _USUAL_ANSWERS)
        weights = trust / noise[who]
        mean = np.bincount(rows, weights * given) / np.bincount(rows, weights)
        values = np.where(is_decided, decided, mean)
        # How far the mean may be off. Without this, one labeller would seem ever more exact.
        uncertainty = np.where(is_decided, 0, 1 / np.bincount(rows, weights.clip(min=1e-3 / total)))
    # The model has helped to judge the labellers, but the label is made of their answers alone.
    weights = weights[is_person]
    mean = np.bincount(votes.rows, weights * votes.values) / np.bincount(votes.rows, weights)
    errors = np.bincount(who, squares)[:people] / np.bincount(who)[:people].clip(min=1)
    return Consensus(np.where(is_decided, decided, mean), 1 - errors / total)


def _row_medians(rows: Indices, values: Floats) -> Floats:
    counts, ordered = np.bincount(rows), values[np.lexsort((values, rows))]
    firsts = np.cumsum(counts) - counts
    return (ordered[firsts + (counts - 1) // 2] + ordered[firsts + counts // 2]) / 2


def _row_variances(votes: Votes) -> Floats:
    counts = np.bincount(votes.rows)
    means = np.bincount(votes.rows, votes.values) / counts
    return np.bincount(votes.rows, (votes.values - means[votes.rows]) ** 2) / counts


def class_agreement(votes: Votes, agreed: float = 0) -> float:
    """Krippendorff's alpha: 1 if all agree, 0 by chance alone. Every row has two votes or more.

    ``agreed`` counts further answers of class 0, on rows where every answer is that.
    """
    counts, classes = np.bincount(votes.rows), int(votes.values.max(initial=0)) + 1
    pairs = votes.rows.astype(np.int64) * classes + votes.values
    keys, alike = np.unique(pairs, return_counts=True)
    differing = counts**2 - np.bincount(keys // classes, alike**2)
    totals = np.bincount(votes.values, minlength=1).astype(np.float64)
    totals[0] += agreed
    return _alpha(differing, counts, totals.sum(), totals.sum() ** 2 - totals @ totals)


def number_agreement(votes: Votes) -> float:
    """Krippendorff's alpha on squared differences. Every row has two votes or more."""
    counts, size = np.bincount(votes.rows), len(votes.rows)
    return _alpha(counts**2 * _row_variances(votes), counts, size, size**2 * votes.values.var())


def _alpha(within: Array, counts: Indices, size: float, overall: float) -> float:
    """From the summed differences of the pairs ``within`` each row, and of all pairs."""
    if not overall:
        return 1.0
    return float(1 - (size - 1) * (within / (counts - 1)).sum() / overall)
