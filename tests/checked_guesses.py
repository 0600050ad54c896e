"""Simulated guesses, and simulated people who check them with a ``Verifier``."""

import numpy as np

CONFIDENCE_KINDS = ("honest", "useless", "reversed")


def simulated(size, kind="honest", seed=0, accuracy=0.8):
    """Guesses of three classes, their stated confidence, and the truth."""
    rng = np.random.default_rng(seed)
    truth, chance = rng.integers(3, size=size), rng.beta(3 * accuracy, 3 * (1 - accuracy), size)
    guesses = np.where(rng.random(size) < chance, truth, (truth + rng.integers(1, 3, size)) % 3)
    confidence = {"honest": chance, "useless": rng.random(size), "reversed": 1 - chance}[kind]
    return guesses, confidence, truth


def answer_in_order(check, truth, batch=100):
    """Answer each batch before asking for the next. Returns the rows in the order asked."""
    asked = []
    while len(rows := check.next(batch)):
        check.teach(rows, truth[rows])
        asked.extend(rows.tolist())
    return asked


def answer_untidily(check, guesses, truth, rng):
    """Keep several batches out, and return them in pieces, with the wrong guesses last.

    Some rows with a wrong guess get the guess as their answer before that is corrected. In half
    of the runs, some are skipped for good.
    """
    is_hard = guesses != truth
    is_skipped = is_hard & (rng.random(len(truth)) < rng.choice([0, 0.05]))
    out, to_correct = np.empty(0, int), np.empty(0, int)
    while not check.done or len(to_correct):
        for _ in range(2):
            out = np.union1d(out, check.next(int(rng.integers(20, 120))))
        check.teach(to_correct, truth[to_correct])
        is_back = rng.random(len(out)) < np.where(is_hard[out], 0.6, 0.9)
        back, out = rng.permutation(out[is_back]), out[~is_back]
        slips = is_hard[back] & ~is_skipped[back] & (rng.random(len(back)) < 0.1)
        answers = np.where(slips, guesses[back], truth[back]).astype(object)
        answers[is_skipped[back]] = None
        check.teach(back, answers)
        to_correct = back[slips]


def share_wrong(labels, truth):
    """The share of wrong labels among the rows that have one."""
    has_label = np.array([label is not None for label in labels])
    return np.mean(labels[has_label] != truth[has_label])
