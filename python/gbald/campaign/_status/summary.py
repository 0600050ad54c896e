"""A campaign's status in a few short texts, for the side panel of the labelling page."""

from __future__ import annotations

from typing import NamedTuple

from gbald._tasks import as_task
from gbald._wording import count
from gbald.campaign._status.best import number_text
from gbald.campaign._status.measuring import Status
from gbald.campaign._status.wording import changes_since


class Summary(NamedTuple):
    """One figure and the advice on stopping, as plain text without commands."""

    #: What the figure measures.
    title: str
    #: The figure, or "" while there is none that describes the campaign as it is now.
    figure: str
    #: Which model and rows the figure describes, or why there is none.
    detail: str
    may_stop: bool
    #: Whether to stop, and why.
    hint: str
    #: One sentence for each thing that is still open.
    doubts: list[str]


def summary(status: Status) -> Summary:
    """Return what the labelling page shows of a status."""
    level = f"{100 * status.confidence:g}% confidence"
    if search := status.search:
        detail = f"or more, at {level}; {search.found:,} found"
        figure = f"{search.assured:.0%}"
        return Summary("Recall", figure, detail, status.may_stop, status.verdict, search.caveats)
    doubts = [doubt.text for doubt in status.doubts]
    if check := status.check:
        figure = f"{check.remaining:,}" if check.is_done else f"about {check.remaining:,}"
        detail = f"until at most {100 * check.max_error:g}% of all labels are wrong"
        return Summary("Rows to check", figure, detail, status.may_stop, status.verdict, doubts)
    if best := status.best:
        figure = number_text(best.rows[0].value) if best.rows else ""
        detail = f"for id {best.rows[0].id}" if best.rows else "Nothing has been measured yet."
        title = f"{best.goal.capitalize()} value"
        return Summary(title, figure, detail, status.may_stop, status.verdict, doubts)
    has_classes = as_task(status.task).has_classes
    title = "Accuracy" if has_classes else "Mean error"
    figure, detail = _audit_figure(status, ".0%" if has_classes else ".3g", level)
    return Summary(title, figure, detail, status.may_stop, status.verdict, doubts)


def _audit_figure(status: Status, number_format: str, level: str) -> tuple[str, str]:
    found, progress = status.estimates, ""
    if status.unfinished:
        audit = status.unfinished[-1]
        progress = f"; {audit.back} of its {audit.rows} rows are done"
    if found is None:
        return "", f"An audit will tell{progress}."
    if found.is_outdated:
        return "", f"{changes_since(found)} A new audit will tell{progress}."
    value, low, high = (format(number, number_format) for number in found.model)
    return value, f"{low} to {high} at {level}, for the model of {count(found.labels, 'label')}"
