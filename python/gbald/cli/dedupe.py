"""``gbald dedupe``: drop the rows that repeat earlier ones, or those of another file."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from gbald.cli import _options as options
from gbald.cli._console import say, say_notes
from gbald.cli._limits import Overwrite, Radius

if TYPE_CHECKING:
    from gbald.io import Columns, Copies, Embed, OpenedPool

_COLUMN_OPTIONS = ("id_column", "columns", "exclude", "text_columns", "smiles_column", "rows")


@options.reads_file(*_COLUMN_OPTIONS, *options.TABLE_FORMAT, "decimal")
def command(
    pool: options.PoolPath,
    outputs: Annotated[
        list[Path] | None,
        typer.Option(
            "--output",
            "-o",
            help="Write the kept rows to this file. In the pool's own format, they stay as they "
            "were written. Repeat the option to write both an array and the table of its rows.",
        ),
    ] = None,
    dropped: Annotated[
        Path | None,
        typer.Option(help="Write the list of dropped rows to this file instead of printing it."),
    ] = None,
    against: Annotated[
        list[Path] | None,
        typer.Option(help="Also drop copies of the rows in this file, such as a test set."),
    ] = None,
    within: Annotated[
        bool, typer.Option(help="Drop the copies within POOL, and not only those of `--against`.")
    ] = True,
    radius: Radius = None,
    metric: Annotated[
        str | None,
        typer.Option(help="How to measure `--radius`. By default it depends on the kind of pool."),
    ] = None,
    embed: Annotated[
        bool, typer.Option("--embed", help="Embed the texts, to find rewordings too.")
    ] = False,
    model: Annotated[
        str | None, typer.Option(help="The model for `--embed`, as in `gbald embed`.")
    ] = None,
    overwrite: Overwrite = False,
    *,
    reading: dict[str, Any],
) -> None:
    """Drop the rows that are copies of earlier rows, or of the rows of another file.

    Prints each dropped row and the row that it repeats, as CSV. Texts and embeddings count as
    copies if they are within `--radius`. The other columns must be equal, apart from ids and a
    text's source and length.
    """
    from gbald._features import embed_items
    from gbald._wording import count
    from gbald.cli._output import check_new_files, note_guards, print_csv
    from gbald.io import (
        CopyRule,
        PoolOptions,
        check_table_path,
        find_copies,
        ignored_columns,
        open_columns,
        subset_files,
        text_columns_of,
        write_subset,
        write_table,
    )

    outputs, against = outputs or [], against or []
    if not (within or against):
        raise ValueError("--no-within leaves nothing to compare; name a file in --against.")
    if metric and radius is None:
        raise ValueError("--metric is the metric of --radius; give that too.")
    if model and not embed:
        raise ValueError("--model names the model for --embed; give that too.")
    if dropped:
        check_table_path(dropped)
    how = PoolOptions(**reading, metric=metric)  # type: ignore[arg-type]
    source = open_columns(pool, how)
    say_notes(source.notes)
    written = [file for path in outputs for file in subset_files(source, path)]
    check_new_files([*written, dropped], [pool, reading["rows"], *against], overwrite)

    rule = CopyRule(radius, how.metric, ignored_columns(source, how))
    encoder = _embed_pool(source, rule.ignored, model) if embed else embed_items
    if metric not in (None, "cosine") and not source.inputs and text_columns_of(source):
        raise ValueError(f"texts are compared by the cosine metric, not by {metric}.")
    copies = find_copies(source, against, rule, how, encoder, within=within, progress=True)
    say_notes(copies.notes)

    for path in outputs:
        note_guards(write_subset(source, copies.kept, path), path)
    report = _report(source, copies, text_columns_of(source, rule.ignored))
    if dropped:
        write_table(dropped, report)
    else:
        print_csv(report)
    note_guards(report, dropped)
    kept = f"{len(copies.kept):,} of {count(len(source), 'row')}"
    say(f"Kept {kept}, and dropped {copies.summary(within)}.")
    if not outputs:
        say("Add `-o FILE` to write the kept rows.")


def _embed_pool(pool: "OpenedPool", ignored: Sequence[str], model: str | None) -> "Embed":
    """Give a table the embeddings of its texts, and return the function that made them."""
    from gbald._extras import require
    from gbald.io import default_texts, text_columns_of

    if pool.table is None or pool.X is not None or "vector" in pool.kinds.values():
        raise ValueError(f"--embed is for a table of texts, but {pool.path} has vectors already.")
    unused = [pool.id_column, *pool.table.find_each(ignored)]
    columns = text_columns_of(pool, ignored) or default_texts(pool.table, unused)
    for module in ("torch", "transformers"):
        require(module, "embed")
    from gbald.deep import embed_texts

    def embed(_: Any, rows: Sequence[Sequence[str]]) -> Any:
        texts = ["\n".join(filter(None, cells)) for cells in rows]
        return embed_texts(texts, *([model] if model else []), progress=True)

    pool.X = embed(None, list(zip(*map(pool.table.words, columns), strict=True)))
    pool.inputs = [pool.X]
    pool.array_step = {
        "kind": "array",
        "columns": [column.name for column in columns],
        "width": pool.X.shape[1],
        "encoder": {"kind": "text", "model": model},
    }
    return embed


def _report(pool: "OpenedPool", copies: "Copies", texts: Sequence[Any]) -> "Columns":
    """Return each dropped row beside the row that it repeats, with both texts if they have one."""
    rows = copies.dropped.tolist()
    files = [(*copies.others, pool)[place] for place in copies.files[rows].tolist()]
    pairs = list(zip(files, copies.originals[rows].tolist(), strict=True))
    report = {
        "row": rows,
        "id": [pool.ids[row] for row in rows],
        "repeats_file": [str(file.path) for file in files],
        "repeats_row": [row for _, row in pairs],
        "repeats_id": [file.ids[row] for file, row in pairs],
    }
    if shown := pool.smiles or next(iter(texts), None):
        columns = {id(f): f.table and f.table.get(shown.name) for f in (pool, *copies.others)}
        cells = {file: column.text() if column else None for file, column in columns.items()}
        report["text"] = shown.take(rows)
        report["repeats_text"] = [
            found[row] if (found := cells[id(file)]) else "" for file, row in pairs
        ]
    return report
