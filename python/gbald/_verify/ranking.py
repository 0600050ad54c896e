"""Which guess each row should get, and how likely it is to be wrong, as the answers so far show.

Nothing here affects the bound. A good ranking only makes it cheaper to reach.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from gbald._model import Rows, take, train
from gbald._tasks import as_labels
from gbald._typing import Floats, Indices
from gbald._verify.logistic import predict_chances

#: The code of a missing guess or answer. Classes have codes from 0.
NONE = -1

#: A class that has this share of the guesses gets weights of its own.
_COMMON_SHARE = 0.1
#: The model of the features is first fitted to this many answers.
_FEWEST_ANSWERS = 20
#: The ranking is learnt again when the answers have grown by this factor. The model of the
#: features is slower to fit, so it waits longer.
_RANKING_GROWTH, _MODEL_GROWTH = 1.05, 1.5
_BLOCK_CELLS = 1 << 22


class Ranking(NamedTuple):
    """For every row, the best guess and the chance that it is wrong."""

    guesses: Indices
    error_chances: Floats


class SecondOpinion(NamedTuple):
    """What a model of the features says of every row, without having seen the row's answer."""

    #: Its probability of the given guess.
    guess_chances: Floats
    #: Its likeliest class other than the guess, and the probability of that.
    others: Indices
    other_chances: Floats


class Ranker:
    """Ranks the guesses by the answers so far, and learns again when there are enough new ones.

    Args:
        guesses: The class of each row's guess, or ``NONE``.
        confidence: A number for each row, higher where it is surer, or NaN.
    """

    def __init__(self, guesses: Indices, confidence: Floats, seed: int) -> None:
        self._guesses, self._scores = guesses, confidence_scores(confidence)
        self._seed = seed
        self._ranking: Ranking | None = None
        self._opinion: SecondOpinion | None = None
        self._ranked_with, self._fitted_with = 0, 0

    def ranking(self, answers: Indices, features: Rows | None) -> Ranking:
        """``answers`` has the class that a person gave each row, or ``NONE``."""
        given = answers[answers != NONE]
        if self._ranking is not None and len(given) <= _RANKING_GROWTH * self._ranked_with:
            return self._ranking
        is_due = len(given) >= max(_FEWEST_ANSWERS, _MODEL_GROWTH * self._fitted_with)
        if features is not None and is_due and given.min() < given.max():
            self._opinion = second_opinion(features, self._guesses, answers, self._seed)
            self._fitted_with = len(given)
        self._ranking = rank(self._guesses, self._scores, answers, self._opinion)
        self._ranked_with = len(given)
        return self._ranking


def second_opinion(features: Rows, guesses: Indices, answers: Indices, seed: int) -> SecondOpinion:
    """Fit the built-in model to the answers, and compare it with the guesses."""
    known, rest = np.flatnonzero(answers != NONE), np.flatnonzero(answers == NONE)
    model = train(features, as_labels(known, answers[known], len(answers)), seed)
    found = np.empty((len(answers), 3))
    found[known] = _compare(model.classes, model.held_out, guesses[known])
    step = max(_BLOCK_CELLS // len(model.classes), 1)
    for start in range(0, len(rest), step):
        rows = rest[start : start + step]
        found[rows] = _compare(model.classes, model.predict(take(features, rows)), guesses[rows])
    return SecondOpinion(found[:, 0], found[:, 1].astype(np.int64), found[:, 2])


def _compare(classes: Indices, probs: Floats, guesses: Indices) -> Floats:
    """The three columns of a ``SecondOpinion``, from probabilities of the ``classes``."""
    is_guess = classes == guesses[:, None]
    of_others = np.where(is_guess, -1, probs)
    of_guess = np.where(is_guess, probs, 0).sum(axis=1)
    return np.column_stack([of_guess, classes[of_others.argmax(axis=1)], of_others.max(axis=1)])


def confidence_scores(confidence: Floats) -> Floats:
    """Turn confidences into normal scores of their ranks, so that only their order counts."""
    from scipy.special import ndtri

    is_given = ~np.isnan(confidence)
    _, level, counts = np.unique(confidence[is_given], return_inverse=True, return_counts=True)
    middles = (np.cumsum(counts) - counts / 2) / is_given.sum()
    scores = np.full(len(confidence), np.nan)
    scores[is_given] = ndtri(middles)[level]
    return scores


def rank(
    guesses: Indices, scores: Floats, answers: Indices, opinion: SecondOpinion | None
) -> Ranking:
    """Learn from the answers how far to trust each guess, and replace those that are likely wrong.

    Args:
        guesses: The class of each row's guess, or ``NONE``.
        scores: What ``confidence_scores`` returned.
        answers: The class that a person gave each row, or ``NONE``.
        opinion: What the features say, if there are any.
    """
    right = _chance_of_guess(guesses, scores, answers, opinion)
    right = np.minimum(right, _most_for_unconfirmed_classes(guesses, answers))
    right[guesses == NONE] = 0
    if opinion is None:
        return Ranking(guesses, 1 - right)
    other_right = (1 - right) * _chance_of_other(guesses, answers, opinion)
    best = np.where(other_right > right, opinion.others, guesses)
    return Ranking(best, 1 - np.maximum(right, other_right))


def _chance_of_guess(
    guesses: Indices, scores: Floats, answers: Indices, opinion: SecondOpinion | None
) -> Floats:
    """The chance that each guess is right, by its confidence, its class and the features."""
    groups = guesses + 1
    score = np.nan_to_num(scores)
    sizes = np.bincount(groups)
    log_sizes = np.log(_class_sizes(guesses, answers))
    # Each term is a feature, the weight to assume at first, and how far off that may be.
    terms = [
        (np.ones(len(guesses)), 1.5, 2.0),
        (score, 1.0, 0.7),
        (score**2, 0.0, 0.15),
        (np.isnan(scores), 0.0, 1.0),
        # A model may guess a class too often, or invent rare ones.
        (log_sizes - log_sizes.mean(), 0.0, 0.5),
    ]
    for group in np.flatnonzero(sizes >= _COMMON_SHARE * len(groups)):
        terms.append((groups == group, 0.0, 0.7))
        terms.append((score * (groups == group), 0.0, 0.4))
    if opinion is not None:
        terms.append((_log_odds(opinion.guess_chances), 0.4, 0.4))
    columns, prior, prior_sd = zip(*terms, strict=True)
    features = np.column_stack(columns)
    known = np.flatnonzero((answers != NONE) & (guesses != NONE))
    is_right = answers[known] == guesses[known]
    return predict_chances(
        features, groups, known, is_right, np.array(prior), np.array(prior_sd), group_sd=0.4
    )


def _class_sizes(guesses: Indices, answers: Indices) -> Indices:
    """How many rows have each row's guess as their best label so far. Its own answer is ignored."""
    labels = np.where(answers == NONE, guesses, answers)
    counts = np.bincount(labels + 1, minlength=guesses.max() + 2)
    return np.where(labels == guesses, counts[guesses + 1], counts[guesses + 1] + 1)


def _chance_of_other(guesses: Indices, answers: Indices, opinion: SecondOpinion) -> Floats:
    """The chance that the features' other class is right, if the guess is wrong."""
    share = opinion.other_chances / (1 - opinion.guess_chances).clip(min=1e-6)
    features = np.column_stack([np.ones(len(guesses)), _log_odds(share)])
    pair = (guesses + 1) * (opinion.others.max() + 1) + opinion.others
    groups = np.unique(pair, return_inverse=True)[1]
    known = np.flatnonzero((answers != NONE) & (answers != guesses))
    is_right = answers[known] == opinion.others[known]
    prior, prior_sd = np.array([0.0, 0.7]), np.array([1.0, 0.3])
    return predict_chances(features, groups, known, is_right, prior, prior_sd, group_sd=1.0)


def _most_for_unconfirmed_classes(guesses: Indices, answers: Indices) -> Floats:
    """The highest believable chance for guesses that nobody has given as an answer, else 1.

    A language model's refusals and invented classes are such guesses. The share of answers whose
    class came only once estimates the share of rows in classes not yet seen (Good and Turing),
    and no more of these guesses than that can be right.
    """
    given = answers[answers != NONE]
    counts = np.bincount(given, minlength=guesses.max(initial=0) + 1)
    is_unconfirmed = (guesses != NONE) & (counts[guesses] == 0)
    limits = np.ones(len(guesses))
    if is_unconfirmed.any():
        unseen_share = (2 * np.count_nonzero(counts == 1) + 1) / (len(given) + 1)
        limits[is_unconfirmed] = min(unseen_share / is_unconfirmed.mean(), 1)
    return limits


def _log_odds(chances: Floats) -> Floats:
    bounded = chances.astype(np.float64).clip(1e-3, 1 - 1e-3)
    return np.asarray(np.log(bounded / (1 - bounded)))
