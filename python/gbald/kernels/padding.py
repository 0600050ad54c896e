"""Recognising padded token probabilities, which have the same three axes as dropout draws."""

import numpy as np

from gbald._checks import as_array
from gbald._source import as_source
from gbald._typing import Array, Data

PADDING_ADVICE = (
    "Give X, probs and items one row for each token or box, and leave the padding out: with a "
    "boolean mask of the real tokens, pass X[mask], probs=probs[mask] and items=np.nonzero(mask)[0]"
)

#: This many rows are read from each of the start, the middle and the end.
_ROWS_READ = 64
#: Padding is recognised by this many different lengths, or this many rows with one filler.
_LEAST_LENGTHS, _LEAST_ROWS = 3, 8
#: Of the rows with equal neighbours, at least this share has them only at its end.
_LEAST_SHARE = 0.9


def refuse_padded(probs: Data, X: Data = None) -> None:
    """Refuse probabilities that are (sentences, tokens, classes), where that can be seen."""
    sign = _sign_of_tokens(probs, X)
    if sign:
        raise ValueError(
            f"probs seems to be (sentences, tokens, classes), and not (rows, draws, classes): "
            f"{sign}. To pick sentences, use select with items=. {PADDING_ADVICE}"
        )


def _sign_of_tokens(probs: Data, X: Data) -> str | None:
    if isinstance(probs, list | tuple):
        if len({len(row) for row in probs if _is_matrix(row)}) > 1:
            return "its rows differ in length"
        probs = as_array(probs, "probs")
    shape, shape_of_x = tuple(getattr(probs, "shape", ())), tuple(getattr(X, "shape", ()))
    if len(shape) != 3 or 0 in shape:
        return None
    # A square is more likely a grey image, whose side happens to equal the number of draws.
    if len(shape_of_x) == 3 and shape_of_x[:2] == shape[:2] and 1 < shape[1] != shape_of_x[2]:
        return (
            f"X too has {shape[1]} vectors in each row (if they are draws all the same, pass "
            "X.reshape(len(X), -1))"
        )
    some = np.nan_to_num(_some_rows(probs), nan=-1)  # NaN would not equal itself.
    if _end_in_padding(some) or _end_in_padding(some[:, ::-1]):
        return (
            "its rows are filled up with one repeated entry (if they are draws all the same, "
            "shuffle the second axis)"
        )
    return None


def _is_matrix(row: Data) -> bool:
    if isinstance(row, list | tuple):
        return len(row) > 0 and hasattr(row[0], "__len__")
    return getattr(row, "ndim", 0) == 2


def _some_rows(probs: Data) -> Array:
    size, source = probs.shape[0], as_source(probs)
    if size <= 3 * _ROWS_READ:
        parts = [slice(0, size)]
    else:
        starts = (0, (size - _ROWS_READ) // 2, size - _ROWS_READ)
        parts = [slice(start, start + _ROWS_READ) for start in starts]
    readable = probs if source is None else source
    return np.concatenate([as_array(readable[part], "probs") for part in parts])


def _end_in_padding(probs: Array) -> bool:
    """Tell whether the rows end in runs of equal entries, and have none elsewhere.

    Draws come in no order, so where some are equal, as the votes of trees are, that happens all
    along a row. The last few members of an ensemble may agree, so the runs must also have several
    lengths, or else all repeat the same entry.
    """
    repeats = (probs[:, 1:] == probs[:, :-1]).all(axis=2)
    has_run = repeats.any(axis=1) & ~repeats.all(axis=1)
    repeats, fillers = repeats[has_run], probs[has_run, -1]
    is_at_end = (repeats[:, 1:] >= repeats[:, :-1]).all(axis=1)
    lengths = np.unique(repeats[is_at_end].sum(axis=1))
    if len(lengths) >= _LEAST_LENGTHS:
        return bool(is_at_end.mean() >= _LEAST_SHARE)
    has_one_filler = len(fillers) >= _LEAST_ROWS and (fillers == fillers[0]).all()
    return bool(has_one_filler and is_at_end.all() and lengths[-1] > 1)
