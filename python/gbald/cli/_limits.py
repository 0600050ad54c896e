"""The options that limit a batch, which ``select``, ``init``, ``label`` and ``next`` share."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Annotated, Any

import typer

from gbald.cli._options import gives_options

_PANEL = "Limits on a batch"
_RADIUS_HELP = (
    "How near a row must be to count as a copy. By default a cosine distance of 0.05 for texts, "
    "about 0.02 for embeddings, and 0 for other numbers and for molecules."
)
Radius = Annotated[float | None, typer.Option(help=_RADIUS_HELP)]
Overwrite = Annotated[
    bool, typer.Option("--overwrite", help="Replace the output files if they exist.")
]


def _option(kind: Any, text: str, metavar: str | None = None, **more: Any) -> Any:
    return Annotated[kind, typer.Option(help=text, metavar=metavar, rich_help_panel=_PANEL, **more)]


def _quota(values: list[str] | None, option: str) -> int | dict[str, int] | None:
    """Read limits such as ``20``, ``web=50`` or ``20,web=50``. A bare number is for all others."""
    from gbald.io import OTHER_GROUPS

    limits: dict[str, int] = {}
    for value in values or ():
        # A group's name may hold commas, but only a limit ends in a number before one.
        for item in re.findall(r"\s*(\d+|.*?=\s*\d+|.+)\s*(?:,|$)", value) or [value]:
            group, has_group, number = item.rpartition("=")
            group = group.strip() if has_group else OTHER_GROUPS
            if not number.strip().isdecimal():
                raise ValueError(f"{option} takes a whole number, or GROUP=NUMBER, not {value!r}.")
            if group in limits:
                raise ValueError(f"{option} has two limits for the same groups, in {value!r}.")
            limits[group] = int(number)
    return limits[OTHER_GROUPS] if list(limits) == [OTHER_GROUPS] else limits or None


def as_arguments(limits: dict[str, Any]) -> dict[str, Any]:
    """Return the options as the arguments of ``Limits``, ``Campaign.create`` and ``next``."""
    return limits | {
        "at_least": _quota(limits["at_least"], "--at-least"),
        "at_most": _quota(limits["at_most"], "--at-most"),
    }


_QUOTA = "one number for every group, or `GROUP=NUMBER`; can be repeated."
_OPTIONS = {
    "cost_column": _option(
        str | None, "The column with each row's cost, such as tokens or minutes.", "COLUMN"
    ),
    "total": _option(float | None, "The most that a batch may cost."),
    "group_column": _option(
        str | None, "The column with each row's group, such as its source.", "COLUMN"
    ),
    "at_least": _option(list[str] | None, f"The fewest rows from a group: {_QUOTA}", "LIMIT"),
    "at_most": _option(list[str] | None, f"The most rows from a group: {_QUOTA}", "LIMIT"),
    "target": _option(
        Path | None, "Pick the rows that help most to predict rows like this file's.", "FILE"
    ),
    "avoid": _option(
        list[Path] | None,
        "Never pick a copy of a row in this file, such as a test set. You can repeat the option.",
        "FILE",
    ),
    "radius": _option(float | None, _RADIUS_HELP),
}

#: Gives a command these options. It gets them as the dict ``limits``.
takes_limits = gives_options("limits", _OPTIONS)
