"""Picking sentences by their tokens, as in docs/budgets.md. Run with ``-s``.

On WNUT-17, every method starts from the same 500 tokens of random sentences, and adds 500 tokens a
round. A linear tagger on frozen features is fitted anew each round, and scored on the test set.
"""

import time

import numpy as np
import pytest
from scipy.special import softmax

import gbald
from benchmarks.harness import record
from benchmarks.wnut import fit_tagger, read_words, span_f1

SEEDS, ROUNDS, TOKENS_A_ROUND = 5, 12, 500


def by_log_probability(pool, probs, costs, total, labeled):
    """Take the sentences whose likeliest tags have the lowest mean log-probability, if they fit."""
    means = np.bincount(pool.sentences, np.log(probs.max(axis=1))) / costs
    picks = []
    for sentence in np.argsort(means):
        if costs[sentence] <= total and sentence not in labeled:
            picks.append(sentence)
            total -= costs[sentence]
    return picks


def learning_curve(pool, test, method, seed, rounds=ROUNDS):
    """The span F1 after each round. Tokens that a round leaves unspent go to the next."""
    costs, labeled, probs, scores = np.bincount(pool.sentences), [], None, []
    for step in range(1, rounds + 1):
        total = step * TOKENS_A_ROUND - costs[labeled].sum()
        if labeled and method == "log-probability":
            labeled += by_log_probability(pool, probs, costs, total, set(labeled))
        else:
            labeled += gbald.select(
                pool.features,
                gbald.Budget(costs=costs, total=total),
                items=pool.sentences,
                probs=probs,
                labeled=labeled,
                strategy=method if labeled else "random",
                seed=seed,
            )
        assert costs[labeled].sum() <= step * TOKENS_A_ROUND
        is_known = np.isin(pool.sentences, labeled)
        tagger = fit_tagger(pool.features[is_known], pool.tags[is_known])
        probs = tagger(pool.features)
        scores.append(span_f1(test, tagger(test.features)))
    return scores


def share_to_reach(curve, goal):
    """The share of all tokens at the first round whose score is at least the goal."""
    return (np.argmax(curve >= goal) + 1) / ROUNDS if curve.max() >= goal else np.inf


def test_wnut(benchmark, shared_data, embeddings):
    if not (shared_data / "tokens").exists():
        pytest.skip("the data folder has no tokens/")
    pool, test = (read_words(shared_data, embeddings, split) for split in ("train", "test"))

    def study():
        figures, goal = {}, None
        for method in ("random", "log-probability", "auto"):
            curves = np.array([learning_curve(pool, test, method, seed) for seed in range(SEEDS)])
            mean = curves.mean(axis=0)
            goal = goal or mean[-1]
            print(method, "by round", mean.round(1), "by seed", curves[:, 1:].mean(axis=1).round(1))
            figures[f"{method} mean"], figures[f"{method} last"] = mean[1:].mean(), mean[-1]
            figures[f"{method} share"] = share_to_reach(mean, goal)
        return figures

    figures = record(benchmark, study)
    assert figures["auto mean"] > max(figures["random mean"], figures["log-probability mean"])


@pytest.mark.parametrize("tokens", [2_000, 100_000])
def test_two_million_parts(benchmark, tokens):
    """Sentences of 5 to 35 tokens with 128 features and 9 classes, of which 500 are labelled."""
    rng = np.random.default_rng(0)
    costs = rng.integers(5, 36, 100_000)
    owner = np.repeat(np.arange(len(costs)), costs)
    X = rng.standard_normal((len(owner), 128), np.float32)
    X += rng.standard_normal((1_000, 128), np.float32)[rng.integers(0, 1_000, len(owner))]
    probs, budget = softmax(3 * X[:, :9], axis=1), gbald.Budget(costs=costs, total=tokens)

    def study():
        start = time.process_time()
        picks = gbald.select(X, budget, items=owner, probs=probs, labeled=range(500))
        return {"core seconds": time.process_time() - start, "tokens": costs[picks].sum()}

    assert tokens - 5 < record(benchmark, study)["tokens"] <= tokens
