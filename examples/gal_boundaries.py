"""Draw the boundary points that GAL finds on the Aggregation and Flame shapes.

    python examples/gal_boundaries.py DATA_FOLDER [PICTURE]

The shapes were collected by Fränti and Sieranoja (2018); docs/datasets.md says where they go.
"""

import argparse

from matplotlib.figure import Figure

import gbald
from gbald import datasets


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", help="the folder that holds the shapes")
    parser.add_argument("picture", nargs="?", default="gal_boundaries.png")
    arguments = parser.parse_args()

    figure = Figure(figsize=(9, 4), dpi=90, layout="constrained")
    for axes, name in zip(figure.subplots(1, 2), ("aggregation", "flame"), strict=True):
        X = datasets.load(name, arguments.data).x
        boundary = gbald.boundary_points(X, k=20, inner=0.65, outer=0.99)
        axes.scatter(*X[boundary.info["core"]].T, s=10, c="0.7", label="core")
        axes.scatter(*X[boundary].T, s=16, c="tab:blue", label="boundary")
        axes.scatter(*X[boundary.info["noise"]].T, s=24, c="tab:red", marker="x", label="noise")
        axes.set(title=name.capitalize(), aspect="equal", xticks=[], yticks=[])
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right center", frameon=False)
    figure.savefig(arguments.picture)
    print(f"Wrote {arguments.picture}")


if __name__ == "__main__":
    main()
