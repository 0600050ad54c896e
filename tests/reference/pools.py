"""Pools that are hard on a geometric search in one way each."""

import numpy as np


def blobs(rows, columns, rng):
    """30 unit Gaussians with centres drawn from N(0, 3²)."""
    centres = rng.normal(0, 3, (30, columns)).astype(np.float32)
    X = rng.standard_normal((rows, columns), dtype=np.float32)
    for block in np.array_split(X, rows // 50_000 + 1):
        block += centres[rng.integers(30, size=len(block))]
    return X


def manifold(rows, columns, rng, dimensions=12):
    """Blobs of a few dimensions, turned into many, plus a little noise: like embeddings."""
    turn = rng.standard_normal((dimensions, columns), dtype=np.float32) / np.float32(columns**0.5)
    X = blobs(rows, dimensions, rng) @ turn
    for block in np.array_split(X, rows // 50_000 + 1):
        block += 0.05 * rng.standard_normal(block.shape, dtype=np.float32)
    return X


def embeddings(rows, columns, rng):
    """Unit rows about 300 topics, whose variance falls slowly from one direction to the next."""
    return np.concatenate(list(embedding_blocks(rows, columns, rng)))


def embedding_blocks(rows, columns, rng):
    """The same in blocks, so that many rows need not be held in float64 at once."""
    spread = np.arange(1, columns + 1) ** -0.4
    topics, turn = rng.normal(size=(300, columns)), None
    for start in range(0, rows, 100_000):
        X = topics[rng.integers(300, size=min(rows - start, 100_000))]
        X = (X + rng.normal(size=X.shape)) * spread
        if turn is None:
            turn = np.linalg.qr(rng.normal(size=(columns, columns)))[0]
        X = X @ turn
        yield X / np.linalg.norm(X, axis=1, keepdims=True)


def noise(rows, columns, rng):
    return rng.random((rows, columns))


def duplicates(rows, columns, rng):
    places = rng.normal(size=(rows // 30 + 1, columns))
    return places[rng.integers(len(places), size=rows)]


def grid(rows, columns, rng):
    """Small integers, so that most distances tie; zeros have both signs."""
    return rng.integers(0, 4, (rows, columns)) * rng.choice([-1.0, 1.0], (rows, columns))


def in_order(rows, columns, rng):
    return np.sort(rng.normal(size=(rows, columns)), axis=0)


def offset(rows, columns, rng):
    return rng.normal(size=(rows, columns)) + 1e4


def islands(rows, columns, rng):
    """Tight clusters so far apart that float32 products cannot see inside them."""
    return rng.normal(size=(rows, columns)) + 1e5 * rng.integers(-2, 3, (rows, 1))


def outliers(rows, columns, rng):
    X = rng.normal(size=(rows, columns))
    X[::17] *= 1e25
    return X


def huge(rows, columns, rng):
    return rng.uniform(-1, 1, (rows, columns)) * 3e38


def tiny(rows, columns, rng):
    return rng.normal(size=(rows, columns)) * 1e-41


def constant(rows, columns, rng):
    return np.full((rows, columns), 2.5)


AWKWARD = {
    make.__name__: make
    for make in (blobs, noise, duplicates, grid, in_order, offset, islands, outliers, huge, tiny)
} | {"constant": constant}


def pool(kind, rows, columns, dtype=np.float32, seed=0):
    return AWKWARD[kind](rows, columns, np.random.default_rng(seed)).astype(dtype)
