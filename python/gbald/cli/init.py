"""``gbald init``: start a campaign."""

import shlex
from typing import Annotated, Any

import typer

from gbald.cli import _options as options
from gbald.cli._console import say, say_notes
from gbald.cli._limits import as_arguments, takes_limits
from gbald.cli.classes import names_or_file


def _option(panel: str, text: str, *flags: str, metavar: str | None = None) -> Any:
    return typer.Option(*flags, help=text, metavar=metavar, rich_help_panel=panel)


_LABELS, _FINDING = "Labels", "Finding a rare class"


@options.reads_pool_but_classes
@takes_limits
def command(
    context: typer.Context,
    folder: options.Folder,
    pool: options.PoolPath,
    classes: Annotated[
        list[str] | None,
        _option(
            _LABELS,
            "The classes that you know in advance: names such as `cat,dog`, or a file.",
            metavar="NAMES",
        ),
    ] = None,
    closed: Annotated[
        bool, _option(_LABELS, "Refuse labels that are not among `--classes`.", "--closed")
    ] = False,
    prior_from_names: Annotated[
        bool,
        _option(
            _LABELS,
            "Before there are labels, predict the class whose name is most like each text.",
            "--prior-from-names",
        ),
    ] = False,
    guesses: Annotated[
        str | None,
        _option(
            _LABELS,
            "A column with another model's labels. gbald's model starts from them, and "
            "`--max-error` checks them.",
            metavar="COLUMN",
        ),
    ] = None,
    max_error: Annotated[
        float | None,
        _option(
            _LABELS,
            "Have people check `--guesses` until at most this share of all labels is wrong, "
            "such as 0.05.",
            metavar="SHARE",
        ),
    ] = None,
    confidence: Annotated[
        str | None,
        _option(
            _LABELS,
            "A column that says how sure each guess is, for `--max-error`.",
            metavar="COLUMN",
        ),
    ] = None,
    overlap: Annotated[
        float, _option(_LABELS, "The share of rows, from 0 to 1, that two people should label.")
    ] = 0.0,
    find: Annotated[
        str | None,
        _option(
            _FINDING, "Search for this class: hand out its likeliest rows first.", metavar="CLASS"
        ),
    ] = None,
    query: Annotated[str | None, _option(_FINDING, "Words that describe the rows to find.")] = None,
    examples: Annotated[
        list[str] | None,
        _option(
            _FINDING,
            "The id of a row known to be of that class; can be repeated.",
            "--example",
            metavar="ID",
        ),
    ] = None,
    recall: Annotated[
        float, _option(_FINDING, "The share of that class's rows to find before stopping.")
    ] = 0.95,
    task: Annotated[str | None, _option(_LABELS, options.TASK_HELP)] = None,
    show: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COLUMNS",
            help="The columns that labellers see. By default they see all but the labels and "
            "those in `--exclude`.",
        ),
    ] = None,
    strategy: options.Strategy = "auto",
    metric: options.Metric = None,
    seed: options.Seed = 0,
    moved: Annotated[
        bool,
        typer.Option(
            "--moved",
            help="Tell an existing campaign that its pool has moved to POOL, or where its "
            "`--target` and `--avoid` files now are.",
        ),
    ] = False,
    *,
    limits: dict[str, Any],
    reading: dict[str, Any],
) -> None:
    """Start a labelling campaign in a folder.

    A campaign records which rows of the pool were handed out, and which labels came back. The
    pool is not copied. If its rows change later, each label stays with its row.
    """
    from gbald.campaign import Campaign

    if moved:
        target, avoid = limits.pop("target"), limits.pop("avoid")
        if any(value not in (None, [], ()) for value in limits.values()):
            raise ValueError("--moved changes only paths; give other limits to `gbald next`.")
        Campaign(folder).relocate(pool, rows=reading["rows"], target=target, avoid=avoid)
        say(f"The pool of {folder} is now {pool}.")
        return
    campaign = Campaign.create(
        folder,
        pool,
        classes=names_or_file(classes),
        show=show or None,
        strategy=strategy,
        metric=metric,  # type: ignore[arg-type]
        seed=seed,
        task=task,  # type: ignore[arg-type]
        closed=closed,
        prior_from_names=prior_from_names,
        guesses=guesses,
        confidence=confidence,
        max_error=max_error,
        find=find,
        query=query,
        examples=examples or (),
        recall=recall,
        overlap=overlap,
        **as_arguments(limits),
        **reading,
    )
    say_notes(campaign.notes)
    message = f"Started {folder}."
    if context.info_name == "init":  # `gbald label` calls this too, and then opens its page.
        size = " -n 50" if limits["total"] is None and not limits["at_most"] else ""
        message += f" Hand out the first rows with `gbald next {shlex.quote(str(folder))}{size}`."
    say(message)
