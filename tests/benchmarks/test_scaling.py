"""How time and memory grow with rows, columns and batch size."""

import numpy as np
import pytest

import gbald
from benchmarks.harness import measure
from reference.pools import blobs, manifold, noise


def approximate_scores(X, n):
    return gbald.tour_scores(X, method="approximate")


def tree_scores(X, n):
    return gbald.tour_scores(X, method="tree")


def exact_knn(X, n):
    return gbald.knn(X, 20).indices


POWERS = [10**4, 10**5, 10**6]
WIDTHS = [64, 256, 1_024]
BATCHES = [30, 300, 3_000]
# name: (call, data, the sizes that stay fixed, what varies, its values, the exponent to stay under)
STUDIES = {
    "tree scores, blobs ×3": (tree_scores, blobs, {"columns": 3}, "rows", [*POWERS, 10**7], 1.15),
    "approximate scores, 12 dimensions in 128": (
        approximate_scores,
        manifold,
        {},
        "rows",
        POWERS,
        1.25,
    ),
    "approximate scores, blobs ×128": (approximate_scores, blobs, {}, "rows", POWERS, 1.25),
    "auto, n = 100, blobs ×128": (gbald.select, blobs, {}, "rows", POWERS, None),
    "exact knn, 10k of noise": (exact_knn, noise, {"rows": 10**4}, "columns", WIDTHS, None),
    "k_centers, n = 100, 50k of blobs": (gbald.k_centers, blobs, {}, "columns", WIDTHS, None),
    "auto, n = 100, 50k of blobs": (gbald.select, blobs, {}, "columns", WIDTHS, None),
    "k_centers, blobs 50k×128": (gbald.k_centers, blobs, {}, "batch size", BATCHES, None),
    "auto, blobs 50k×128": (gbald.select, blobs, {}, "batch size", BATCHES, None),
}


@pytest.mark.parametrize(
    ("study", "size"), [(study, size) for study in STUDIES for size in STUDIES[study][4]]
)
def test_scaling(benchmark, study, size):
    call, make, fixed, axis, _, target = STUDIES[study]
    sizes = {"rows": 50_000, "columns": 128, "batch size": 100} | fixed | {axis: size}
    X = make(sizes["rows"], sizes["columns"], np.random.default_rng(0)).astype("f4", copy=False)
    benchmark.group = study
    benchmark.extra_info.update(axis=axis, size=size, target=target, input_bytes=X.nbytes)
    answer = measure(benchmark, lambda: call(X, sizes["batch size"]), 0.6)
    assert len(answer) in (len(X), sizes["batch size"])
