"""A campaign's status in sentences and tables, for the terminal and for pages."""

from __future__ import annotations

import shlex
from collections import Counter, defaultdict
from pathlib import Path

from gbald._plots import Table
from gbald._statistics import Estimate
from gbald._tasks import as_task
from gbald._wording import count, quote
from gbald.campaign._status.measuring import NEIGHBOURHOOD, Status

_NAMED, _CURVE_PARTS = 3, 10


def headline(status: Status) -> str:
    """Return the counts of rows in one sentence."""
    tied = status.rows - status.labeled - status.pending - status.skipped - status.free
    return (
        f"{status.labeled:,} of {count(status.rows, 'row')} labelled, {status.pending:,} pending, "
        f"{status.skipped:,} skipped, {f'{tied:,} tied, ' * bool(tied)}{status.free:,} free."
    )


def findings(status: Status, folder: Path = Path("DIR")) -> dict[str, str]:
    """Return a sentence or two on each topic that there is something to say about."""
    sentences = {
        "Next step": _next_step(status, shlex.quote(str(folder))),
        "When to stop": status.hint,
        "Recall curve": _recall_curve(status),
        "Accuracy": _accuracy(status),
        "Labellers": _agreement(status),
        "Weak classes": _weak_classes(status),
        "Coverage": "" if status.search else _coverage(status),
    }
    return {topic: sentence for topic, sentence in sentences.items() if sentence}


def _next_step(status: Status, folder: str) -> str:
    if status.pending:
        return (
            f"Label the {count(status.pending, 'pending row')}, then `gbald teach {folder} FILE`."
        )
    if status.disputed:
        return f"Settle {count(status.disputed, 'disputed row')}: `gbald review {folder}`."
    if status.free and not status.may_stop:
        return f"Hand out rows: `gbald next {folder} -n 50`."
    if status.search or not status.free:
        return f"Take the labels: `gbald export {folder} -o labels.csv`."
    if not status.estimates or any(
        batch.labeled and batch.strategy != "review"
        for batch in status.batches[status.estimates.batch :]
    ):
        return f"Measure the model: `gbald audit {folder} -n 100`."
    rest = "--accept 0.05" if as_task(status.task).has_classes else "--predictions"
    return (
        f"Save the model with `gbald export {folder} --model model.gbald`, or let it label the "
        f"rest with `{rest}`."
    )


def _recall_curve(status: Status) -> str:
    if not status.search or status.search.read < _CURVE_PARTS:
        return ""
    read = status.search.read
    parts = Counter((place - 1) * _CURVE_PARTS // read for place in status.search.curve)
    finds = ", ".join(f"{parts[part]:,}" for part in range(_CURVE_PARTS))
    return f"Each tenth of the {read:,} rows read found {finds}."


def _accuracy(status: Status) -> str:
    sentences = []
    if found := status.estimates:
        level = f"{100 * status.confidence:g}% intervals"
        if status.audit:
            what = "whole set of tags" if as_task(status.task).has_tags else "label"
            sentences.append(
                f"At audit {found.batch} the model was right on {_share(found.model)} of the free "
                f"rows, and always giving the commonest {what} on {_share(found.baseline)} "
                f"({level}). It had guessed {status.audit.correct} of its {found.rows} labels."
            )
        else:
            model, baseline = ("{:.3g} ({:.3g} to {:.3g})".format(*e) for e in found[3:5])
            sentences.append(
                f"At audit {found.batch} the model's mean absolute error on the free rows was "
                f"{model}, and that of always giving the median {baseline} ({level})."
            )
        if found.skipped:
            sentences.append(f"That leaves out rows like the {found.skipped:,} that were skipped.")
    for audit in status.unfinished:
        lost = audit.rows - audit.back - audit.out
        sentences.append(
            f"Audit {audit.batch} is partly back, with {audit.back} of {count(audit.rows, 'row')}"
            f"{f' ({lost} released or tied)' * bool(lost)}; an estimate before it is whole would "
            "be biased."
        )
    if not sentences and not status.search:
        return (
            "Chosen rows are not a fair sample, so an accuracy measured on them would be biased. "
            "For an estimate, label a batch from `gbald audit`."
        )
    return " ".join(sentences)


def _share(estimate: Estimate) -> str:
    return "{:.1%} ({:.1%} to {:.1%})".format(*estimate)


def _agreement(status: Status) -> str:
    if status.agreement is None:
        alone = "No row has answers from two people, so their agreement is unknown."
        return alone if len(status.labellers) > 1 else ""
    rows, unanimous, alpha = status.agreement
    rated = [(who.reliability, who.name) for who in status.labellers if who.reliability is not None]
    (low, least), (high, most) = min(rated), max(rated)
    return (
        f"They agree on {unanimous:,} of the {count(rows, 'row')} that several answered "
        f"(Krippendorff's alpha {alpha:.2f}). Reliability runs from {low:.0%} ({least}) to "
        f"{high:.0%} ({most})."
    )


def _weak_classes(status: Status) -> str:
    if not status.weak_classes:
        return ""
    weakest = (f"{c.found} of {c.rows} {quote(c.name)}" for c in status.weak_classes[:_NAMED])
    sentence = f"Without their labels, the model finds {', '.join(weakest)}."
    for pair in status.confusions[:1]:
        sentence += (
            f" Most often it takes {quote(pair.label)} for {quote(pair.guess)} ({pair.rows})."
        )
    return sentence


def _coverage(status: Status) -> str:
    sentence = (
        f"{status.coverage:.0%} of the rows have a labelled row among the {NEIGHBOURHOOD:.0%} of "
        "the pool nearest to them."
    )
    if status.distance is not None:
        sentence += (
            f" The nearest labelled row is on average {status.distance:.0%} as far away as a "
            "random row."
        )
    return sentence


def tables(status: Status) -> list[Table]:
    """Return the tables of labellers, classes and batches, leaving out one that is empty."""
    labellers = [
        [name, f"{answers:,}", f"{shared:,}", "" if reliability is None else f"{reliability:.0%}"]
        for name, answers, shared, reliability in status.labellers
    ]
    found = [
        Table("Labellers", ["labeller", "answers", "shared", "reliability"], labellers),
        _classes(status),
        _batches(status),
    ]
    return [table for table in found if table.rows]


def _batches(status: Status) -> Table:
    """The browser page makes many small batches, so those without a file share a line a kind."""
    groups = defaultdict(list)
    for batch in status.batches:
        groups[batch.number if batch.file else batch.strategy].append(batch)
    rows = [
        [
            str(group[0].number) + f" to {group[-1].number}" * (len(group) > 1),
            group[-1].time[:10],
            group[0].strategy,
            *(f"{sum(counts):,}" for counts in zip(*(b[4:] for b in group), strict=True)),
            Path(group[0].file).name,
        ]
        for group in groups.values()
    ]
    header = ["batch", "date", "strategy", "rows", "labelled", "pending", "skipped", "file"]
    return Table("Batches", header, rows)


def _classes(status: Status) -> Table:
    title, noun = ("Tags", "tag") if as_task(status.task).has_tags else ("Classes", "class")
    rows = [[name, f"{rows:,}"] for name, rows in status.classes.items()]
    if status.estimates is None:
        note = "Rows were chosen, not sampled, so these are not the shares of the pool."
        return Table(title, [noun, "rows"], rows, note)
    shares, recalls = status.estimates.shares, status.estimates.recalls
    for row in rows:
        row += [_share(shares[row[0]]), _share(recalls[row[0]]) if row[0] in recalls else ""]
    note = f"Shares and recalls are those of the free rows, by audit {status.estimates.batch}."
    return Table(title, [noun, "rows", "share", "recall"], rows, note)
