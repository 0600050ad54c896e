"""A campaign to try the page on, from scikit-learn's handwritten digits."""

from pathlib import Path

import numpy as np

from gbald._extras import require
from gbald.campaign import FILE_NAME, Campaign
from gbald.io import IMAGE_COLUMN, EmbeddedRows, rows_path, sample_digest, write_rows

#: In the order of the number keys, so that each digit gets its own.
_NAMES = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "zero")
_DARKEST = 16


def start_demo(folder: Path) -> None:
    """Write the pictures, with their pixels as features, and a campaign; unless that was done."""
    from sklearn.datasets import load_digits

    if (folder / FILE_NAME).exists():
        return
    pictures = require("PIL.Image", "web")
    digits, images, pool = load_digits(), folder / "digits", folder / "digits.npy"
    images.mkdir(parents=True, exist_ok=True)
    names = [f"{row:04}.png" for row in range(len(digits.images))]
    for name, ink in zip(names, digits.images, strict=True):
        pictures.fromarray((255 * (1 - ink / _DARKEST)).astype(np.uint8)).save(images / name)
    X = digits.data.astype(np.float32)
    np.save(pool, X)
    rows = EmbeddedRows({}, {IMAGE_COLUMN: names}, names, IMAGE_COLUMN, IMAGE_COLUMN, images)
    rows.digest = sample_digest(X)
    write_rows(rows_path(pool), rows)
    Campaign.create(folder, pool, classes=_NAMES, closed=True)
