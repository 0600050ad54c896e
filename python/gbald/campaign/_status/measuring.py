"""How far a campaign has come, in numbers."""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from gbald._model import take
from gbald._random import sample_rows
from gbald._typing import Indices
from gbald.campaign._checking import CheckProgress, check_progress, describe_check
from gbald.campaign._consensus import Agreement
from gbald.campaign._doubts import Doubt, open_doubts
from gbald.campaign._predictions import tally
from gbald.campaign._search import CONFIDENCE, Search, describe_search, measure_search
from gbald.campaign._snapshot import Snapshot
from gbald.campaign._status.audits import Estimates, Unfinished, estimate, latest_audit
from gbald.campaign._status.best import Best, describe_progress, find_best
from gbald.campaign._status.stopping import Change, judge
from gbald.campaign._store import LABELED, PENDING, SKIPPED, BatchRecord
from gbald.io import classes_in
from gbald.kernels import Points

#: Coverage and changes of prediction are measured on a fixed sample of this many rows.
SAMPLE_ROWS = 3000
#: A row is covered when a labelled row is among this share of the pool that is nearest to it.
NEIGHBOURHOOD = 0.01
#: The distance to a random row is averaged over this many rows.
_PARTNER_ROWS = 500
#: How many weak classes and confused pairs are listed, and how many examples each pair has.
_LISTED, _EXAMPLES = 10, 3
#: A class with fewer labels than this is not listed as weak.
_ENOUGH = 3


class BatchState(NamedTuple):
    """What became of a batch's rows."""

    number: int
    time: str
    strategy: str
    file: str
    rows: int
    labeled: int
    pending: int
    skipped: int


class Audit(NamedTuple):
    """How the guesses made before a random batch went out compare with its labels."""

    batch: int
    correct: int
    rows: int
    low: float
    high: float


class Labeller(NamedTuple):
    """Someone's answers, how many are ``shared`` with others, and the reliability on those."""

    name: str
    answers: int
    shared: int
    reliability: float | None


class WeakClass(NamedTuple):
    """Of a class's labelled ``rows``, how many the model has ``found`` without their labels."""

    name: str
    found: int
    rows: int


class Confusion(NamedTuple):
    """Rows with this ``label`` that the model, without their labels, takes for ``guess``."""

    label: str
    guess: str
    rows: int
    examples: list[int]


@dataclass(frozen=True)
class Status:
    """A campaign at one moment.

    Attributes:
        rows, labeled, pending, skipped, free, disputed: Counts of rows. A disputed row is
            labelled too, unless there is nothing yet to break its tie. Close numbers agree.
        avoided: How many other rows are not handed out, as copies of rows to avoid.
        unreadable: How many other rows cannot be picked, since their SMILES cannot be parsed.
        classes: Labelled rows by class or tag, the most common first.
        batches: For each batch its ``number``, ``time``, ``strategy`` and ``file``, and how many
            of its ``rows`` are ``labeled``, ``pending`` and ``skipped``.
        coverage: The share of rows with a labelled row among the 1% of the pool nearest to them.
        distance: The mean distance from a row to the nearest labelled row, as a share of that to a
            random row. It keeps falling after ``coverage`` is complete. None without labels.
        changes: For recent steps ``labels_before``, ``labels_after``, and the ``share`` of the
            pool whose prediction changed.
        may_stop: Whether to stop. It is False while there are ``doubts``.
        verdict, hint: The reason in words. ``hint`` goes on with the doubts and caveats.
        doubts: What is still open. Each has a ``kind``, its ``rows`` and a ``text``.
        audit: For the latest finished audit or random batch, how many of its ``rows`` the model
            had guessed ``correct``, and the ``low`` and ``high`` ends of an interval. Else None.
        estimates: All that it shows, each as ``value``, ``low`` and ``high``: the accuracy of the
            ``model`` and of a ``baseline`` (for numbers, the mean error), and by class the
            ``shares`` and ``recalls``. They describe the model of that time, which had ``labels``
            labels. ``later_labels``, ``appended`` rows and ``is_outdated`` say what changed since.
        unfinished: Later audits, with how many of their ``rows`` are ``back`` and ``out``.
        confidence: The confidence level of the intervals, and of the test in ``search``.
        search: In a search for one class: how many were ``found`` among those ``read``, the
            ``curve``, the ``p_value`` for the wanted ``recall``, and ``caveats``. Else None.
        check: In a check of a model's labels: about how many rows are ``remaining`` for people,
            how many guesses are ``accepted``, how many ``tests`` are back and have ``failed``, and
            whether it ``is_done`` for its ``max_error``. Else None.
        best: In a search for the best values: the ten best ``rows``, each with its ``id`` and
            ``value``, and for each of the ``rounds`` its ``median``, ``best`` and ``best_so_far``.
            ``coverage`` is then 0, and ``skipped`` counts the failed measurements. Else None.
        agreement: Of the ``rows`` with several labellers, how many are ``unanimous``, and
            Krippendorff's ``alpha``. None without such rows.
        labellers: Each one's ``name``, ``answers``, those ``shared``, and ``reliability``.
        weak_classes: The classes whose labelled ``rows`` are least often ``found`` by a model
            that has not seen them.
        confusions: The commonest pairs of a ``label`` and that model's ``guess``, with their
            number of ``rows`` and some ``examples``.
        notes: Anything else worth knowing.
    """

    rows: int
    labeled: int
    pending: int
    skipped: int
    classes: dict[str, int]
    batches: list[BatchState]
    coverage: float
    distance: float | None
    changes: list[Change]
    hint: str
    audit: Audit | None
    notes: list[str]
    task: str = "classification"
    free: int = 0
    disputed: int = 0
    may_stop: bool = False
    confidence: float = 0.95
    estimates: Estimates | None = None
    unfinished: list[Unfinished] = field(default_factory=list)
    search: Search | None = None
    agreement: Agreement | None = None
    labellers: list[Labeller] = field(default_factory=list)
    weak_classes: list[WeakClass] = field(default_factory=list)
    confusions: list[Confusion] = field(default_factory=list)
    verdict: str = ""
    doubts: list[Doubt] = field(default_factory=list)
    check: CheckProgress | None = None
    unreadable: int = 0
    avoided: int = 0
    best: Best | None = None


def as_json(value: Any) -> Any:
    """Return a ``Status``, or a part of one, as plain dicts and lists."""
    if isinstance(value, Status):
        value = vars(value)
    elif hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, dict):
        return {name: as_json(part) for name, part in value.items()}
    return list(map(as_json, value)) if isinstance(value, list) else value


def measure(now: Snapshot, recall: float | None = None, confidence: float = CONFIDENCE) -> Status:
    """Return the status."""
    settings, state, size = now.settings, now.state, now.workspace.size
    sample = sample_rows(settings.seed, np.arange(size), SAMPLE_ROWS)
    best = find_best(now) if settings.direction else None
    coverage, distance = (0.0, None) if best else _coverage(now, sample)
    weak_classes, confusions = _weaknesses(now)
    doubts, search = open_doubts(now), None
    check, unreadable = check_progress(now), len(now.unavailable - state.taken - now.avoided)
    changes: list[Change]
    if check:
        changes, verdict, may_stop = [], describe_check(check), check.is_done and not doubts
        caveats = [doubt.text for doubt in doubts]
    elif settings.find is None:
        if best:
            changes, verdict, may_stop = [], describe_progress(best), False
        else:
            changes, verdict, may_stop = judge(now, sample, has_doubts=bool(doubts))
        caveats = [doubt.text for doubt in doubts]
        if len(now.labels) + len(state.skipped) + unreadable + len(now.avoided) == size:
            verdict, may_stop = "Every row has an answer.", not doubts
    else:
        search = measure_search(now, settings.find, doubts, recall or settings.recall, confidence)
        changes, verdict, may_stop = [], describe_search(search, confidence), search.may_stop
        caveats = search.caveats
    audit, unfinished = latest_audit(now)
    estimates = estimate(now, audit, confidence) if audit else None
    counts = tally(now.labels.values())
    return Status(
        rows=size,
        labeled=len(now.labels),
        pending=len(state.pending),
        skipped=len(state.skipped),
        classes={name: counts[name] for name in sorted(now.classes, key=lambda c: -counts[c])},
        batches=[_batch_state(batch, now.tallies[batch.number]) for batch in now.batches],
        coverage=coverage,
        distance=distance,
        changes=changes,
        hint=" ".join([verdict, *caveats]),
        verdict=verdict,
        doubts=doubts,
        audit=_tally_audit(now, audit, estimates) if audit and estimates else None,
        notes=now.workspace.notes,
        task=settings.task.name,
        free=len(now.free),
        unreadable=unreadable,
        avoided=len(now.avoided),
        disputed=len(now.contested),
        may_stop=may_stop,
        confidence=confidence,
        estimates=estimates,
        unfinished=unfinished,
        search=search,
        check=check,
        best=best,
        agreement=now.settlement.agreement,
        labellers=_labellers(now),
        weak_classes=weak_classes,
        confusions=confusions,
    )


def _batch_state(batch: BatchRecord, counts: Counter[str]) -> BatchState:
    sizes = (counts[name] for name in ("rows", LABELED, PENDING, SKIPPED))
    return BatchState(batch.number, batch.time, batch.strategy, batch.file or "", *sizes)


def _tally_audit(now: Snapshot, audit: BatchRecord, estimates: Estimates) -> Audit | None:
    if not now.settings.task.has_classes:
        return None
    correct = sum(label == pick.guess for pick, label in now.audit_labels(audit).items())
    _, low, high = estimates.model
    return Audit(estimates.batch, correct, estimates.rows, float(low), float(high))


def _labellers(now: Snapshot) -> list[Labeller]:
    answers = Counter(name for votes in now.votes.values() for name in votes)
    shared = Counter(name for votes in now.votes.values() if len(votes) > 1 for name in votes)
    reliability = now.settlement.reliability
    return [
        Labeller(name, answers[name], shared[name], reliability.get(name))
        for name in sorted(answers)
    ]


def _weaknesses(now: Snapshot) -> tuple[list[WeakClass], list[Confusion]]:
    if not (now.classes and now.labels) or now.settings.find or now.is_blind or now.model is None:
        return [], []
    rows, missed = tally(now.labels.values()), Counter[str]()
    pairs = defaultdict(list)
    guesses = now.model.second_guesses(list(now.labels))
    for (row, label), guess in zip(now.labels.items(), guesses, strict=True):
        given, guessed = {*classes_in(label)}, {*classes_in(guess)}
        for name in sorted(given - guessed):
            if rows[name] >= _ENOUGH:
                missed[name] += 1
                for other in sorted(guessed - given):
                    pairs[name, other].append(row)
    # The rates are smoothed, so that a class with 1 of 30 found is weaker than one with 0 of 3.
    weakest = sorted(missed, key=lambda name: -(missed[name] + 1) / (rows[name] + 2))
    commonest = sorted(pairs.items(), key=lambda pair: -len(pair[1]))[:_LISTED]
    return (
        [WeakClass(name, rows[name] - missed[name], rows[name]) for name in weakest[:_LISTED]],
        [Confusion(*pair, len(found), found[:_EXAMPLES]) for pair, found in commonest],
    )


def _coverage(now: Snapshot, sample: Indices) -> tuple[float, float | None]:
    """Return ``Status.coverage`` and ``Status.distance``."""
    if not now.labels:
        return 0.0, None
    source = now.workspace.source
    # Texts are compared by angle. A text of rare words has a short vector, near to every other.
    is_words = {s["kind"] for part in source.recipe["parts"] for s in part["steps"]} == {"words"}
    rows = source.X if is_words else now.workspace.rows
    known, others = take(rows, np.array(list(now.labels))), take(rows, sample)
    size = min(max(1, round(NEIGHBOURHOOD * len(sample))), len(sample) - 1)
    if isinstance(rows, Points):
        nearest = known.neighbors(1, others).distances[:, 0]
        radius = others.neighbors(size).distances[:, -1] if size else 0.0
        usual = others.distances(rows.take(sample[:_PARTNER_ROWS])).mean()
    else:
        from sklearn.metrics import pairwise_distances, pairwise_distances_argmin_min

        metric, unrelated = ("cosine", 1 - 1e-6) if is_words else ("euclidean", np.inf)
        nearest = pairwise_distances_argmin_min(others, known, metric=metric)[1]
        distances = pairwise_distances(others, metric=metric)
        radius, usual = np.partition(distances, size)[:, size].clip(max=unrelated), distances.mean()
    return float(np.mean(nearest <= radius)), float(nearest.mean() / usual) if usual else 0.0
