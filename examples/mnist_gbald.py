"""Two-stage GBALD against random picks: an MC-dropout CNN, choosing among all of MNIST.

    python examples/mnist_gbald.py DATA_FOLDER [--download]

The first 100 labels are an ellipsoid core-set, chosen with no model. After that each round draws
2,000 fresh candidates, shortlists 30 by BALD and labels the 10 farthest from the labelled rows.
"""

import argparse

import numpy as np
from sklearn.decomposition import PCA

from gbald import datasets
from gbald.deep import TorchClassifier, mnist_cnn
from gbald.experiments import plot_curves, simulate
from gbald.strategies import GBALD

SHOWN = [50, 70, 170, 300]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", nargs="?", help="the folder with MNIST's four files")
    parser.add_argument("--download", action="store_true", help="fetch them if they are missing")
    parser.add_argument("--components", type=int, default=50, help="0 measures on raw pixels")
    parser.add_argument("--candidates", type=int, default=2000, help="0 scores every row")
    parser.add_argument("--steps", type=int, default=300, help="training steps a round")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--plot", default="mnist_gbald.png")
    args = parser.parse_args()

    mnist = datasets.load("mnist", args.data, download=args.download, progress=True)
    X, X_test = (np.asarray(x, np.float32)[:, None] / 255 for x in (mnist.x, mnist.x_test))
    features = X.reshape(len(X), -1)
    if args.components:
        features = PCA(args.components, random_state=0).fit_transform(features)
    model = TorchClassifier(mnist_cnn, epochs=0, min_steps=args.steps, device=args.device)

    print(f"{'labels':20}", *(f"{n:12}" for n in SHOWN))
    curves = []
    for strategy in (GBALD(shortlist=30), "random"):
        repeats = [
            simulate(
                model,
                X,
                mnist.y,
                X_test,
                mnist.y_test,
                strategy=strategy,
                features=features,
                coreset_size=100,
                batch_size=10,
                budget=300,
                n_candidates=args.candidates or None,
                checkpoints=[20, 30, 100, 130, 200, 250, *SHOWN],
                seed=seed,
            )
            for seed in range(args.seeds)
        ]
        scores = 100 * np.array([c.scores[np.isin(c.n_labels, SHOWN)] for c in repeats])
        cells = (f"{column.mean():6.1f} ± {column.std():3.1f}" for column in scores.T)
        print(f"{repeats[0].name:20}", *cells, flush=True)
        curves += repeats
    plot_curves(curves).figure.savefig(args.plot)  # type: ignore[union-attr]


if __name__ == "__main__":
    main()
