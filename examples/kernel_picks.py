"""Draw the rows that three kernels choose from the same points, as in docs/kernels.md.

python examples/kernel_picks.py [PICTURE]
"""

import argparse

import numpy as np
from matplotlib.figure import Figure

import gbald


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("picture", nargs="?", default="kernel_picks.png")
    arguments = parser.parse_args()

    rng = np.random.default_rng(0)
    clusters = [
        rng.normal(centre, 0.7, size=(size, 2))
        for centre, size in [((-3, 0), 700), ((3, 2), 200), ((2, -3), 80)]
    ]
    outliers = rng.uniform(-6, 6, size=(20, 2))
    X = np.vstack([*clusters, outliers])
    choices = {
        "k_centers: 12 rows far apart": gbald.k_centers(X, 12).indices,
        "facility_location: 12 typical rows": gbald.facility_location(X, 12).indices,
        "find_duplicates: none within 1 of another": gbald.find_duplicates(
            X, 1, metric="euclidean"
        ).keep,
    }

    figure = Figure(figsize=(10, 3.5), dpi=90, layout="constrained")
    for axes, (title, rows) in zip(figure.subplots(1, 3), choices.items(), strict=True):
        axes.scatter(*X.T, s=6, c="0.7")
        axes.scatter(*X[rows].T, s=36, c="tab:orange", edgecolors="black")
        axes.set_title(title, fontsize=10)
        axes.set(aspect="equal", xticks=[], yticks=[])
    figure.savefig(arguments.picture)
    print(f"Wrote {arguments.picture}")


if __name__ == "__main__":
    main()
