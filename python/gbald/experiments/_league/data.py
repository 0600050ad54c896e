"""The league's data: its sets, how their features are prepared, and the ways of spoiling them."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from gbald._files import replacing
from gbald._tasks import TaskName, as_task
from gbald._typing import Array, Floats
from gbald.datasets import REVIEWS, load
from gbald.experiments._engine import Problem, principal_components

SUITES = {
    "standard": ("mnist", "usps", "letter", "pendigits", "segment", "banking77"),
    "stress": (
        *("irrelevant", "categories", "pendigits+noise", "usps+one-hot", "mammography"),
        *("letter+duplicates", "pendigits+outliers", "usps+wrong-labels", "segment+unscaled"),
        *("cifar10_12k", "aggregation", "d31", "jain", "pathbased+svm", "spiral+svm"),
        *("segment+batch-1", "usps+batch-500", "pendigits+third", "segment+forest"),
    ),
    "regression": ("concrete", "energy", "power-plant", "protein", "friedman"),
    "tags": ("emotions", "scene", "goemotions"),
    "reviews": REVIEWS,
}

_MOST_ROWS = 20_000
_GENERATED_ROWS = 6_000
_COMPONENTS = 50
_PIXELS = ("mnist", "usps", "digits", "svhn", "svhn_10k")
_PHOTOS = ("cifar10", "cifar10_12k")
_EMBEDDED_PHOTOS, _PHOTO_SIZE = 5_000, 112


def _irrelevant() -> tuple[Floats, Array]:
    from sklearn.datasets import make_classification

    x, y = make_classification(_GENERATED_ROWS, 200, n_informative=10, random_state=0)
    return _standardised(x), y


def _categories() -> tuple[Floats, Array]:
    """Twenty one-hot columns of skewed categories, of which five decide among four classes."""
    rng = np.random.default_rng(0)
    shares = 1 / np.arange(1, 9)
    x = _one_hot(rng.choice(8, (_GENERATED_ROWS, 20), p=shares / shares.sum()), 8)
    return x, _standardised(x[:, :40] @ rng.normal(size=(40, 4))).argmax(axis=1)


def _friedman() -> tuple[Floats, Array]:
    from sklearn.datasets import make_friedman1

    x, y = make_friedman1(_GENERATED_ROWS, 10, noise=1, random_state=0)
    return _standardised(x), y


GENERATED = {"irrelevant": _irrelevant, "categories": _categories, "friedman": _friedman}


@functools.lru_cache(maxsize=4)
def prepared(name: str, folder: Path | None, cache: Path) -> tuple[Floats, Array]:
    """Return the features and labels of a named set. Embeddings are kept in ``cache``."""
    if name in GENERATED:
        return GENERATED[name]()
    data = load(name, folder)
    x, y = data.x[:_MOST_ROWS], data.y[:_MOST_ROWS]
    if name in REVIEWS:
        return _words(x), y
    if name in _PIXELS:
        return principal_components(x.astype(np.float32), _COMPONENTS), y
    if name in _PHOTOS:
        x, y = x[:_EMBEDDED_PHOTOS], y[:_EMBEDDED_PHOTOS]
    elif x.dtype.kind not in "OUT":
        return _standardised(x), y
    elif data.x_test is not None and data.y_test is not None:
        x, y = np.concatenate([x, data.x_test]), np.concatenate([y, data.y_test])
    return _embedded(x, cache / f"{name}.v1.npy"), y


def _words(records: Array) -> Any:
    import pyarrow as pa

    from gbald.io import read_pool

    table = pa.table({"title": records[:, 0], "abstract": records[:, 1]})
    return read_pool(table, text_columns=table.column_names).X


def _embedded(items: Array, path: Path) -> Floats:
    if path.exists() and len(saved := np.load(path)) == len(items):
        return saved
    from gbald.deep import embed_images, embed_texts

    texts = items.ndim == 1
    vectors = embed_texts(items.tolist()) if texts else embed_images(items, image_size=_PHOTO_SIZE)
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as temporary, open(temporary, "wb") as stream:
        np.save(stream, vectors)
    return vectors


@dataclass(frozen=True)
class Named:
    """A set that ``prepared`` knows."""

    name: str
    folder: Path | None = field(compare=False)
    cache: Path = field(compare=False)

    def __call__(self) -> tuple[Floats, Array]:
        return prepared(self.name, self.folder, self.cache)


@dataclass(frozen=True, eq=False)
class Given:
    """A user's own rows and labels."""

    x: Floats
    y: Array

    def __call__(self) -> tuple[Floats, Array]:
        return self.x, self.y


@dataclass
class _Draft:
    """Rows being prepared; the first ``size`` are the pool, and the rest the test set."""

    x: Floats
    y: Array
    size: int
    rng: np.random.Generator

    def some(self, share: float) -> Array:
        return self.rng.permutation(self.size)[: round(share * self.size)]

    def append(self, columns: Floats) -> None:
        """Add columns whose spread is that of the average column."""
        spread = np.sqrt(self.x.var(axis=0).mean() / columns.var(axis=0).mean())
        self.x = np.hstack([self.x, spread * columns])


def _noise(draft: _Draft) -> None:
    draft.append(draft.rng.normal(size=(len(draft.x), 100)))


def _irrelevant_categories(draft: _Draft) -> None:
    draft.append(_one_hot(draft.rng.integers(10, size=(len(draft.x), 8)), 10))


def _duplicates(draft: _Draft) -> None:
    kept = max(draft.size // 3, 1)
    copied = draft.rng.integers(min(30, kept), size=draft.size - kept)
    draft.x[kept : draft.size], draft.y[kept : draft.size] = draft.x[copied], draft.y[copied]


def _outliers(draft: _Draft) -> None:
    rows = draft.some(0.05)
    shape = (len(rows), draft.x.shape[1])
    draft.x[rows] = draft.rng.normal(draft.x.mean(axis=0), 4 * draft.x.std(axis=0), shape)
    draft.y[rows] = draft.rng.choice(draft.y, len(rows))


def _wrong_labels(draft: _Draft) -> None:
    rows, classes = draft.some(0.1), draft.y.max() + 1
    draft.y[rows] = (draft.y[rows] + draft.rng.integers(1, max(classes, 2), len(rows))) % classes


SPOILERS: dict[str, Callable[[_Draft], None]] = {
    "noise": _noise,
    "one-hot": _irrelevant_categories,
    "duplicates": _duplicates,
    "outliers": _outliers,
    "wrong-labels": _wrong_labels,
}
#: Strategies see every column in a unit and from an origin of its own; the model does not.
UNSCALED = "unscaled"


@dataclass(frozen=True)
class Split:
    """A random pool and test set, centred and scaled to unit mean square norm unless sparse.

    A regression's values are standardised. With a ``target``, that class is 1 and all others 0.
    With ``keeps_rows`` the rows stay as they are, which the metrics other than Euclidean need.
    """

    source: Named | Given
    pool: int
    test: int
    spoilers: tuple[str, ...] = ()
    task: TaskName = "classification"
    target: Any = None
    keeps_rows: bool = False

    def __call__(self, seed: int) -> Problem:
        x, y = self.source()
        rng, size = np.random.default_rng([seed, len(y)]), self.pool
        rows = rng.permutation(len(y))[: size + self.test]
        if self.target is not None:
            y = (y == self.target).astype(np.int64)
        elif not as_task(self.task).has_classes:
            y = _standardised(y)
        elif as_task(self.task).one_class_per_row:
            y = np.unique(y, return_inverse=True)[1]
        if hasattr(x, "tocsr") or self.keeps_rows:
            return self._problem(x[rows], y[rows])
        draft = _Draft(x[rows].astype(np.float64), y[rows], size, rng)
        for name in self.spoilers:
            if name != UNSCALED:
                SPOILERS[name](draft)
        x = draft.x - draft.x[:size].mean(axis=0)
        x = (x / (np.sqrt(x[:size].var(axis=0).sum()) or 1.0)).astype(np.float32)
        features = None
        if UNSCALED in self.spoilers:
            units = 10 ** rng.uniform(-2, 2, x.shape[1])
            features = (x[:size] + rng.normal(0, 10, x.shape[1])) * units
        return self._problem(x, draft.y, features)

    def _problem(self, x: Any, y: Array, features: Floats | None = None) -> Problem:
        x_test, y_test = (x[self.pool :], y[self.pool :]) if self.test else (None, None)
        return Problem(x[: self.pool], y[: self.pool], x_test, y_test, features)


def _standardised(x: Array) -> Floats:
    spread = x.std(axis=0)
    return (x - x.mean(axis=0)) / np.where(spread > 0, spread, 1)


def _one_hot(codes: Array, count: int) -> Floats:
    return np.eye(count)[codes].reshape(len(codes), -1)
