"""The limits that keep a small file from asking for a great deal of memory or time."""

from pathlib import Path

MAX_RATIO = 200
#: What any file may unpack to. Text costs many times its size to parse.
FREE_TEXT_BYTES, FREE_ARRAY_BYTES = 32 << 20, 512 << 20
MAX_COLUMNS = 100_000
FREE_CELLS, MAX_CELLS_PER_VALUE = 5_000_000, 100


class LimitError(ValueError):
    """A file is beyond a limit, and not damaged."""


def check_unpacked(path: Path, size: int, free: int, cure: str) -> None:
    """Refuse a file that holds ``size`` bytes or more, if that is beyond its limit."""
    if size > max(free, MAX_RATIO * path.stat().st_size):
        raise LimitError(
            f"{path} unpacks to over {free >> 20} MB and over {MAX_RATIO} times its size, "
            f"which is the limit. If it is meant to, {cure}."
        )


def check_shape(path: Path, rows: int, columns: int, values: int) -> None:
    """Refuse a table that is too wide, or whose few ``values`` are spread over very many cells."""
    if columns > MAX_COLUMNS:
        raise LimitError(
            f"{path} has over {MAX_COLUMNS:,} columns, which is the limit. Save the numbers as "
            ".npy, or as SciPy's sparse .npz."
        )
    if rows * columns > max(FREE_CELLS, MAX_CELLS_PER_VALUE * values):
        raise LimitError(
            f"{path} has {columns:,} columns, but fills less than 1 cell in {MAX_CELLS_PER_VALUE}, "
            f"which is the limit from {FREE_CELLS:,} cells on. Give all rows the same columns, or "
            "save the numbers as SciPy's sparse .npz."
        )
