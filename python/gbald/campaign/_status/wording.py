"""A campaign's status in sentences and tables, for the terminal and for pages."""

from __future__ import annotations

import shlex
from collections import Counter, defaultdict
from pathlib import Path

from gbald._plots import Table
from gbald._statistics import Estimate
from gbald._tasks import as_task
from gbald._wording import count, quote
from gbald.campaign._doubts import APPENDED, EDITED, OTHER_WORDS, SECOND_READING
from gbald.campaign._status.audits import Estimates
from gbald.campaign._status.best import best_tables, describe_best
from gbald.campaign._status.measuring import NEIGHBOURHOOD, Status

#: How many weak classes are named, and into how many parts the recall curve is cut.
_NAMED, _CURVE_PARTS = 3, 10


def headline(status: Status) -> str:
    """Return the counts of rows in one sentence."""
    counted = (status.labeled, status.pending, status.skipped, status.unreadable, status.free)
    tied = status.rows - sum(counted) - status.avoided
    done, set_aside = ("measured", "failed") if status.best else ("labelled", "skipped")
    parts = [f"{status.pending:,} pending", f"{status.skipped:,} {set_aside}"]
    if tied:
        parts.append(f"{tied:,} tied")
    if status.avoided:
        parts.append(f"{status.avoided:,} avoided")
    if status.unreadable:
        parts.append(f"{status.unreadable:,} unreadable")
    parts.append(f"{status.free:,} free")
    return f"{status.labeled:,} of {count(status.rows, 'row')} {done}, {', '.join(parts)}."


def findings(status: Status, folder: Path = Path("DIR")) -> dict[str, str]:
    """Return a sentence or two on each topic that there is something to say about."""
    sentences = {
        "Next step": _next_step(status, shlex.quote(str(folder))),
        "Best so far": describe_best(status.best) if status.best else "",
        "When to stop": status.hint,
        "Recall curve": _recall_curve(status),
        "Accuracy": _accuracy(status),
        "Labellers": _agreement(status),
        "Weak classes": _weak_classes(status),
        "Coverage": _coverage(status) if _is_for_a_model(status) else "",
    }
    return {topic: sentence for topic, sentence in sentences.items() if sentence}


def _is_for_a_model(status: Status) -> bool:
    """Say whether the labels serve to train a model, and not a search or a check."""
    return not (status.search or status.check or status.best)


def _next_step(status: Status, folder: str) -> str:
    if status.check and status.may_stop:
        return f"Take the labels: `gbald export {folder} -o labels.csv`."
    # Unlike `status.pending`, this counts rows that have an answer and are out for another.
    if out := sum(batch.pending for batch in status.batches):
        verb = "Measure" if status.best else "Label"
        return f"{verb} the {count(out, 'row')} handed out, then `gbald teach {folder} FILE`."
    if status.disputed:
        return f"Settle {count(status.disputed, 'disputed row')}: `gbald review {folder}`."
    doubts = {doubt.kind: doubt.rows for doubt in status.doubts if doubt.kind != APPENDED}
    if EDITED in doubts:
        return f"Look again at {count(len(doubts[EDITED]), 'edited row')}: `gbald review {folder}`."
    if OTHER_WORDS in doubts:
        return (
            f"Merge each label that means the class you seek: `gbald classes {folder} --rename OLD "
            f"NEW`. Declare each that does not: `gbald classes {folder} --add NAME`."
        )
    if SECOND_READING in doubts:
        size = len(doubts[SECOND_READING])
        return f"Get second readings: `gbald next {folder} -n {size} --labeller NAME --doubts`."
    if doubts and status.search and not status.search.misses_to_stop:
        size = sum(map(len, doubts.values()))
        return f"Hand out the rows in doubt: `gbald next {folder} -n {size} --doubts`."
    if status.free and not status.may_stop:
        return f"Hand out rows: `gbald next {folder} -n 50`."
    if status.search or status.best or not status.free:
        return f"Take the labels: `gbald export {folder} -o labels.csv`."
    if not status.estimates or status.estimates.later_labels or status.estimates.appended:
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
    sentences = _audit_result(status, status.estimates) if status.estimates else []
    for audit in status.unfinished:
        back = f"{audit.back} of {count(audit.rows, 'row')}"
        if lost := audit.rows - audit.back - audit.out:
            back += f" ({lost} released or tied)"
        sentences.append(
            f"Audit {audit.batch} is partly back, with {back}; an estimate before it is whole "
            "would be biased."
        )
    if not sentences and _is_for_a_model(status):
        return (
            "Chosen rows are not a fair sample, so an accuracy measured on them would be biased. "
            "For an estimate, label a batch from `gbald audit`."
        )
    return " ".join(sentences)


def _audit_result(status: Status, found: Estimates) -> list[str]:
    level = f"{100 * status.confidence:g}% intervals"
    model = f"the model of {count(found.labels, 'label')}"
    if status.audit:
        what = "whole set of tags" if as_task(status.task).has_tags else "label"
        sentences = [
            f"At audit {found.batch}, {model} was right on {_share(found.model)} of the rows that "
            f"were then free. Always giving the commonest {what} was right on "
            f"{_share(found.baseline)} ({level}).",
            f"The audit found the model right on {status.audit.correct} of its {found.rows} rows; "
            "the estimate allows for each row's chance of being drawn.",
        ]
    else:
        errors = ["{:.3g} ({:.3g} to {:.3g})".format(*e) for e in (found.model, found.baseline)]
        sentences = [
            f"At audit {found.batch}, {model} had a mean absolute error of {errors[0]} on the rows "
            f"that were then free. Always giving the median had {errors[1]} ({level})."
        ]
    if found.skipped:
        sentences.append(f"That leaves out rows like the {found.skipped:,} that were skipped.")
    if found.later_labels or found.appended:
        sentences.insert(0, changes_since(found))
    return sentences


def changes_since(found: Estimates) -> str:
    """Say in one sentence what has changed since an audit."""
    changes = []
    if found.later_labels:
        changes.append(count(found.later_labels, "new or changed label"))
    if found.appended:
        changes.append(count(found.appended, "new row"))
    start = "The last audit is out of date: since then" if found.is_outdated else "Since its audit"
    return f"{start}, the campaign has gained {' and '.join(changes)}."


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
    sentence = f"With each row's own label hidden, the model finds {', '.join(weakest)}."
    if status.confusions:
        pair = status.confusions[0]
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
    """Return the tables of best rows, labellers, classes and batches, as far as they have rows."""
    labellers = [
        [name, f"{answers:,}", f"{shared:,}", "" if reliability is None else f"{reliability:.0%}"]
        for name, answers, shared, reliability in status.labellers
    ]
    found = [
        *(best_tables(status.best) if status.best else ()),
        Table("Labellers", ["labeller", "answers", "shared", "reliability"], labellers),
        _classes(status),
        _batches(status),
    ]
    return [table for table in found if table.rows]


def _batches(status: Status) -> Table:
    """The labelling page makes many small batches, so those of one strategy share a line."""
    groups = defaultdict(list)
    for batch in status.batches:
        groups[batch.number if batch.file else batch.strategy].append(batch)
    rows = []
    for group in groups.values():
        first, last = group[0], group[-1]
        numbers = str(first.number) if first is last else f"{first.number} to {last.number}"
        counts = [(batch.rows, batch.labeled, batch.pending, batch.skipped) for batch in group]
        totals = [f"{sum(column):,}" for column in zip(*counts, strict=True)]
        rows.append([numbers, last.time[:10], first.strategy, *totals, Path(first.file).name])
    header = ["batch", "date", "strategy", "rows", "labelled", "pending", "skipped", "file"]
    if status.best:
        header[4:7] = "measured", "pending", "failed"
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
    note = (
        f"Shares are those of the rows that were free at audit {status.estimates.batch}, and "
        f"recalls those of its model of {count(status.estimates.labels, 'label')}."
    )
    return Table(title, [noun, "rows", "share", "recall"], rows, note)
