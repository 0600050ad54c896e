"""``gbald demo``: what choosing rows well is worth, on data that needs no download."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from gbald.cli._console import say
from gbald.cli._tables import print_table
from gbald.cli.label import Browser, open_page

_CAMPAIGN = Path("gbald-demo")


def command(
    plot: Annotated[Path, typer.Option(help="Where to write the plot.")] = Path("gbald-demo.png"),
    seeds: Annotated[int, typer.Option(min=1, help="How many runs to average over.")] = 5,
    label: Annotated[
        bool, typer.Option("--label", help="Label the digits yourself, in the browser.")
    ] = False,
    browser: Browser = True,
) -> None:
    """Show what good picks gain, on scikit-learn's handwritten digits.

    The strategies `auto`, `gbald`, `gal` and `random` each pick 100 images, 10 at a time. A
    logistic regression is trained on each set of picks, and scored on other images. With `--label`,
    it opens the labelling page instead, and keeps your labels in `gbald-demo/`.
    """
    if label:
        from gbald._web import start_demo

        start_demo(_CAMPAIGN)
        return open_page(_CAMPAIGN, browser)

    from gbald._files import replacing
    from gbald.experiments import demo_curves, demo_table, plot_curves

    with replacing(plot) as temporary:
        curves = demo_curves(seeds)
        print_table(demo_table(curves))
        ax = plot_curves(curve for repeats in curves.values() for curve in repeats)
        ax.set_title("Handwritten digits, logistic regression")
        ax.figure.savefig(temporary, format=plot.suffix[1:] or "png")  # type: ignore[union-attr]
    say(f"The plot is {plot}")
