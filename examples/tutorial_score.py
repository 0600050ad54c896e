"""Test accuracy after each batch of a campaign, beside that of as many random picks.

    python examples/tutorial_score.py DIR POOL.npy POOL_TRUTH TEST.npy TEST_TRUTH

The two TRUTH files are as in tutorial_labeller.py. Only the random picks use the pool's.
"""

import sys
import warnings

import numpy as np
from sklearn.linear_model import LogisticRegression
from tutorial_labeller import published_labels

from gbald.campaign import Campaign

RANDOM_REPEATS = 10


def main(folder: str, pool: str, pool_truth: str, test: str, test_truth: str) -> None:
    warnings.filterwarnings("ignore", "The number of unique classes")  # many classes, few labels
    X, X_test = np.load(pool), np.load(test)
    y, y_test = np.array(published_labels(pool_truth)), np.array(published_labels(test_truth))

    def accuracy(rows: list[int], labels: list[str]) -> float:
        # A weight of 30 on every row is C = 30, in a form that every scikit-learn takes.
        model = LogisticRegression(max_iter=1000).fit(X[rows], labels, np.full(len(rows), 30.0))
        return 100 * float(model.score(X_test, y_test))

    campaign = Campaign(folder)
    exported, history = campaign.export(), campaign.export(history=True)
    label_of = dict(zip(exported["row"], exported["label"], strict=True))
    batches: dict[str, list[int]] = {}
    for row, state, source in zip(history["row"], history["state"], history["source"], strict=True):
        if state == "pending" and row in label_of:
            batches.setdefault(source, []).append(row)

    orders = [np.random.default_rng(seed).permutation(len(X)) for seed in range(RANDOM_REPEATS)]
    print("labels  campaign  random (mean ± s.d.)")
    rows: list[int] = []
    for batch in batches.values():
        rows += batch
        ours = accuracy(rows, [label_of[row] for row in rows])
        drawn = [order[: len(rows)] for order in orders]
        random = [accuracy(picks.tolist(), y[picks].tolist()) for picks in drawn]
        print(
            f"{len(rows):6}  {ours:7.1f}%  {np.mean(random):5.1f}% ± {np.std(random, ddof=1):.1f}"
        )


if __name__ == "__main__":
    if len(sys.argv) != 6:
        sys.exit(__doc__)
    main(*sys.argv[1:])
