"""Plots. They never touch pyplot's global state, so they work in threads and without a screen."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def new_figure(width: float = 7.0, height: float = 4.5) -> Figure:
    """An empty figure of that size in inches."""
    from matplotlib.figure import Figure

    return Figure(figsize=(width, height), dpi=110, layout="constrained")


def plain(text: object) -> str:
    """Users' text, escaped so that matplotlib does not read it as a formula."""
    return str(text).replace("$", r"\$")
