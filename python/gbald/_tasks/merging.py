"""How each task turns several labellers' answers for a row into one label.

Each function takes the arguments of ``Task.merge``, and puts them into the numbers that
``gbald._statistics`` works on.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from gbald._statistics import (
    Votes,
    class_agreement,
    number_agreement,
    settle_classes,
    settle_numbers,
)
from gbald._typing import Array, Floats


class Merged(NamedTuple):
    """A label for each row, each labeller's reliability, and Krippendorff's alpha."""

    labels: list[Any]
    reliability: Floats
    alpha: float


def merge_classes(
    votes: Votes, decided: Sequence[Any], outputs: Floats | None, classes: Array | None
) -> Merged:
    """Choose one of the classes that the row was given."""
    modelled = [] if classes is None else classes.tolist()
    names = sorted({*votes.values, *decided, *modelled} - {None})
    code_of = {name: code for code, name in enumerate(names)}
    # A class that the model has never seen gets an even share.
    probs = np.full((len(decided), len(names)), 1 / len(names), np.float32)
    if outputs is not None:
        probs[:, [code_of[name] for name in modelled]] = outputs
        probs /= probs.sum(axis=1, keepdims=True)
    coded = votes._replace(values=np.array([code_of[name] for name in votes.values]))
    fixed = np.array([code_of.get(name, np.nan) for name in decided], float)
    codes, reliability = settle_classes(coded, probs, fixed)
    return Merged([names[code] for code in codes], reliability, class_agreement(coded))


def merge_numbers(votes: Votes, decided: Sequence[Any], outputs: Floats | None) -> Merged:
    """Take a weighted mean of the row's numbers."""
    numbers = votes._replace(values=votes.values.astype(np.float64))
    predicted = np.full(len(decided), np.nan) if outputs is None else outputs[:, 0]
    values, reliability = settle_numbers(numbers, predicted, np.array(decided, float))
    labels = [float(f"{value:.7g}") for value in values]
    return Merged(labels, reliability, number_agreement(numbers))


def merge_tags(
    votes: Votes, decided: Sequence[Any], outputs: Floats | None, classes: Array | None
) -> Merged:
    """Settle each tag of each row as a question with the answers yes and no.

    Only a tag that somebody gave the row becomes a question. For all other tags, the row's
    labellers agree on no, and those answers are only counted.
    """
    offered: list[set[str]] = [set(tags or ()) for tags in decided]
    for row, tags in zip(votes.rows, votes.values, strict=True):
        offered[row].update(tags)
    questions = [(row, tag) for row, tags in enumerate(offered) for tag in sorted(tags)]
    labels: list[list[str]] = [[] for _ in decided]
    if not questions:
        return Merged([() for _ in decided], np.ones(votes.labellers.max() + 1), 1.0)
    number_of = {question: number for number, question in enumerate(questions)}
    answers = [
        (number_of[row, tag], labeller, tag in tags)
        for row, labeller, tags in zip(*(column.tolist() for column in votes), strict=True)
        for tag in sorted(offered[row])
    ]
    yes_or_no = Votes(*np.array(answers, np.int64).T)
    column_of = {} if classes is None else {tag: i for i, tag in enumerate(classes.tolist())}
    tag_count = len({tag for _, tag in questions} | column_of.keys())
    unasked = tag_count - np.array([len(tags) for tags in offered])
    agreed = np.bincount(votes.labellers, unasked[votes.rows]).astype(np.float64)
    # Of a tag that the model does not know, assume that it is as common as the average one.
    yes = np.full(len(questions), yes_or_no.values.sum() / (len(votes.rows) * tag_count))
    fixed = np.full(len(questions), np.nan)
    for number, (row, tag) in enumerate(questions):
        if outputs is not None and tag in column_of:
            yes[number] = outputs[row, column_of[tag]]
        if decided[row] is not None:
            fixed[number] = tag in decided[row]
    chosen, reliability = settle_classes(yes_or_no, np.column_stack([1 - yes, yes]), fixed, agreed)
    for number in np.flatnonzero(chosen).tolist():
        row, tag = questions[number]
        labels[row].append(tag)
    alpha = class_agreement(yes_or_no, agreed.sum())
    return Merged([tuple(tags) for tags in labels], reliability, alpha)
