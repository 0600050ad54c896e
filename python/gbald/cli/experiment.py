"""``gbald experiment``: rerun an experiment of the two papers."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any

import typer

from gbald.cli._arms import parse_arm, parse_model
from gbald.cli._console import say
from gbald.cli._tables import print_table


def command(
    name: Annotated[
        str, typer.Argument(help="An experiment from the list above, or `all`.", show_default=False)
    ],
    data: Annotated[
        Path | None,
        typer.Option(
            help="The folder that holds the data sets.",
            show_default="$GBALD_DATA or ~/.cache/gbald",
        ),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option("--out", "-o", help="The results folder.", show_default="results/SCALE"),
    ] = None,
    scale: Annotated[
        str,
        typer.Option(
            help="How much to run: `paper` takes days on a CPU, `small` takes minutes, and "
            "`tiny` only shows that the code runs."
        ),
    ] = "paper",
    changes: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="NAME=VALUE", help="Change a setting. Use commas in a list."),
    ] = None,
    strategy: Annotated[
        list[str] | None,
        typer.Option(help="Also run this strategy: a name, or `module:object` for your own."),
    ] = None,
    model: Annotated[
        str | None,
        typer.Option(
            metavar="MODULE:OBJECT",
            help="Use your own network or scikit-learn classifier in place of the paper's.",
        ),
    ] = None,
    skip: Annotated[
        list[str] | None,
        typer.Option(help="Do not run this strategy now. A later call can add it."),
    ] = None,
    device: Annotated[
        str, typer.Option(help="The device to train networks on, such as `cuda`.")
    ] = "cpu",
    jobs: Annotated[int, typer.Option("--jobs", "-j", help="How many runs to do in parallel.")] = 1,
    download: Annotated[
        bool, typer.Option("--download", help="Download MNIST, SVHN or CIFAR-10 if needed.")
    ] = False,
    show_settings: Annotated[
        bool, typer.Option("--show-settings", help="List the settings and run nothing.")
    ] = False,
    report_only: Annotated[
        bool, typer.Option("--report-only", help="Report on the saved results and run nothing.")
    ] = False,
) -> None:
    """Rerun an experiment of the GBALD or GAL paper.

    Results are saved after every round: repeat the command to resume. It prints the tables, and
    writes NAME.html and NAME.csv to the results folder.

    The experiments of GBALD, which need torch:

    - `one-class`: starting with labels of only one class (Section 5.1)
    - `shortlist`: the size of the shortlist (Section 5.2)
    - `baselines`: the baselines on MNIST, SVHN and CIFAR-10 (Tables 1 and 2)
    - `batchbald`: a comparison with BatchBALD (Table 3)
    - `repeated`: repeated samples (Table 4)
    - `noisy`: noisy labels (Table 5)
    - `coreset-size`: the size of the core-set (Table 6)
    - `acceleration`: acceleration curves (Figs. 9 to 11)
    - `penalty`: the penalty matrix (Fig. 12)
    - `ablation`: the effect of the objective, eta, R0 and the direction of the ranking

    The experiments of GAL:

    - `boundary`: precision, recall and F1 of boundary detection (Table 2)
    - `shapes`: an SVM on clusters in the plane (Table 3)
    - `letter`: an SVM on letters (Fig. 7)
    - `timing`: time against rows, columns and classes (Fig. 8)
    """
    from gbald import experiments

    options: dict[str, Any] = {
        "scale": scale,
        "model": model and parse_model(model),
        "settings": dict(map(_assignment, changes or ())),
        "strategies": dict(map(parse_arm, strategy or ())),
        "device": device,
        "download": download,
    }
    folder = experiments.results_folder(out, scale)
    for each in experiments.experiment_names() if name == "all" else [name]:
        if show_settings:
            study = experiments.declare(each, data, **options)
            print_table(
                experiments.settings_table(f"{each}: {len(study.runs)} runs", study.settings)
            )
            continue
        if report_only:
            experiments.write_report(folder, each)
        else:
            experiments.run_experiment(each, data, folder, skip=skip or (), jobs=jobs, **options)
        results = experiments.load_results(folder, each)
        for table in experiments.tables_of(results):
            print_table(table)
        say(f"{experiments.status(results)} The report is {folder / each}.html")


def _assignment(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise ValueError(f"--set takes NAME=VALUE, not {text!r}; --show-settings lists the names")
    return name.strip(), value.strip()
