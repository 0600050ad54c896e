"""The same labels give the same rows and labels, or the same refusal, however they come in."""

import itertools
import json
import random
import re

import numpy as np
import pytest

import gbald
from gbald.campaign import Campaign
from gbald.integrations.sklearn import Classifier
from gbald.io import read_pool
from gbald.strategies import Random
from saved_tables import text_file

pd = pytest.importorskip("pandas")

SIZE = 12
X = np.random.default_rng(0).normal(size=(SIZE, 2)).round(3)
IDS = [f"r{row}" for row in range(SIZE)]


class Listener:
    """A strategy that keeps what ``select`` made of the labels."""

    def select(self, pool, n):
        self.pool = pool
        return Random().select(pool, n)


class Entrances:
    """Each method takes one cell a row, None for an empty one, and returns the labels by row."""

    def __init__(self, folder, task="classification", classes=None, missing_label=None):
        self.folder, self.numbers = folder, itertools.count()
        self.task, self.classes, self.missing_label = task, classes, missing_label
        self.options = {"task": task, "classes": classes, "missing_label": missing_label}
        self.pool = self.save(
            [["id", "a", "b"], *([i, *x] for i, x in zip(IDS, X.tolist(), strict=True))]
        )

    def new_path(self, suffix=""):
        return self.folder / f"{next(self.numbers)}{suffix}"

    def save(self, rows):
        return text_file(name=self.new_path(".csv").name)(self.folder, rows)

    def pairs(self, cells):
        return self.save([["id", "label"], *zip(IDS, map(as_cell, cells), strict=True)])

    def read(self, pool, **options):
        found = read_pool(pool, **options, **self.options)
        return dict(zip(found.labeled.tolist(), found.labels, strict=True))

    def start(self, **options):
        classes = self.classes or ()
        return Campaign.create(
            self.new_path(), self.pool, task=self.task, classes=classes, **options
        )

    def teach(self, campaign, answers):
        campaign.teach(answers, missing_label=self.missing_label)
        return labels_of(campaign)

    def column_of_a_file(self, cells):
        rows = ([*x, as_cell(cell)] for x, cell in zip(X.tolist(), cells, strict=True))
        return self.read(self.save([["a", "b", "y"], *rows]), label_column="y")

    def column_of_a_frame(self, cells):
        return self.read(pd.DataFrame(X, columns=["a", "b"]).assign(y=cells), label_column="y")

    def file_of_labels(self, cells):
        return self.read(self.pool, labels=self.pairs(cells))

    def series_of_labels(self, cells):
        return self.read(self.pool, labels=pd.Series(cells, IDS, object)[::-1])

    def start_of_a_campaign(self, cells):
        return labels_of(self.start(labels=self.pairs(cells), missing_label=self.missing_label))

    def mapping(self, cells):
        return self.teach(self.start(), dict(zip(IDS, cells, strict=True)))

    def sheet(self, cells):
        campaign = self.start()
        sheet = pd.read_csv(campaign.next(SIZE, strategy="random").path)
        sheet["label"] = [as_cell(cells[row]) for row in sheet["row"]]
        sheet.to_csv(path := self.new_path(".csv"), index=False)
        return self.teach(campaign, path)

    def label_studio(self, cells):
        def annotations(cell):
            choices = cell if isinstance(cell, list) else [cell]
            result = {"from_name": "label", "type": "choices", "value": {"choices": choices}}
            return [] if cell is None else [{"result": [result]}]

        tasks = [
            {"data": {"gbald_id": name}, "annotations": annotations(cell)}
            for name, cell in zip(IDS, cells, strict=True)
        ]
        (path := self.new_path(".json")).write_text(json.dumps(tasks))
        return self.teach(self.start(), path)

    def argilla(self, cells):
        records = [
            {
                "id": name,
                "topic.responses": ["a draft"] if cell is None else ["a draft", cell],
                "topic.responses.status": ["draft"] if cell is None else ["draft", "submitted"],
            }
            for name, cell in zip(IDS, cells, strict=True)
        ]
        return self.teach(self.start(), pd.DataFrame(records))

    def select(self, cells):
        listener = Listener()
        gbald.select(X, 1, labels=cells, strategy=listener, **self.options)
        pool = listener.pool
        labels = pool.labels if pool.tags is None else [pool.tags[has] for has in pool.labels]
        return dict(zip(pool.labeled.tolist(), labels, strict=True))

    def fit(self, cells):
        """A model does not give its labels back, so only the rows are compared."""
        frame = pd.DataFrame(X, columns=["a", "b"]).set_axis(IDS)
        model = gbald.fit(frame, labels=pd.Series(cells, IDS, object), **self.options)
        return dict.fromkeys(sorted(model.suspects()))

    def outcomes(self, cells):
        found = {}
        for name in EVERY_ENTRANCE:
            try:
                labels = getattr(self, name)(cells)
            except ValueError as error:
                found[name] = cause_of(error)
            else:
                found[name] = {row: plain(label) for row, label in labels.items()}
        return found


EVERY_ENTRANCE = (
    *("column_of_a_file", "column_of_a_frame", "file_of_labels", "series_of_labels"),
    *("start_of_a_campaign", "mapping", "sheet", "label_studio", "argilla", "select", "fit"),
)


def as_cell(label):
    if isinstance(label, list):
        return "; ".join(label) or "none"
    return "" if label is None else label


def plain(label):
    if isinstance(label, list | tuple | np.ndarray):
        return sorted(map(str, label))
    return label if label is None or isinstance(label, float) else str(label)


def labels_of(campaign):
    answers = campaign.export(answers=True)
    pairs = zip(answers["row"], answers["label"], strict=True)
    return {row: label for row, label in pairs if label is not None}


def cause_of(error):
    """The first sentence, with its names sorted, since some entrances shuffle the rows."""
    return sorted(re.findall(r"[^\s,;]+", str(error).partition(". No label")[0]))


# Good labels, and values that spoil a column of them: with what the refusal says, or None if the
# value only leaves its row without a label.
KINDS = [
    (
        "classification",
        ["billing", "refund", "émeu"],
        {
            **dict.fromkeys(["todo", "-", "NA", "-1"], "may be a class"),
            **dict.fromkeys(["Billing", "emeu", "refund?", "**refund**"], "beside"),
            **dict.fromkeys(["billing; refund", "billing/refund", "billing\nrefund"], "joined"),
            "biling": "typing mistake",
            "bi?ling": "lost",
            **dict.fromkeys(["nan", "#N/A", "?", "Skip.", " "]),
        },
    ),
    ("classification", [0, 1, 2], {-1: "may be a class", -999: "may be a class"}),
    (
        "multilabel",
        [["billing"], ["billing", "refund"], [], ["refund"]],
        {("refund", "nan"): "may be a class", ("Refund",): "beside", ("billing refund",): "joined"},
    ),
]
SPOILT = [(task, good, *bad) for task, good, bads in KINDS for bad in bads.items()]


def column(good, seed):
    chance = random.Random(seed)
    cells = [*good * 2, None, *chance.choices([*good, None], k=SIZE - 2 * len(good) - 1)]
    chance.shuffle(cells)
    return cells


def expect(outcomes, cells):
    labels = {row: plain(cell) for row, cell in enumerate(cells) if cell is not None}
    assert outcomes == dict.fromkeys(EVERY_ENTRANCE, labels) | {"fit": dict.fromkeys(labels)}


@pytest.mark.parametrize(
    ("task", "good"),
    [
        *(kind[:2] for kind in KINDS),
        ("classification", [-1, 0, 1]),
        ("classification", ["+", "-"]),
        ("classification", ["typical", "atypical", "Salem, OR", "I/O", "unknown"]),
        ("regression", [-1.0, 0.25, 1200.5]),
    ],
)
def test_good_labels_arrive_alike(tmp_path, task, good):
    cells = column(good, seed=len(str(good)))
    expect(Entrances(tmp_path, task).outcomes(cells), cells)


@pytest.mark.parametrize(("seed", "case"), list(enumerate(SPOILT)))
def test_a_doubtful_label_meets_the_same_end_everywhere(tmp_path, seed, case):
    task, good, bad, message = case
    cells = column(good, seed)
    row = cells.index(None)
    spoilt = [*cells[:row], list(bad) if isinstance(bad, tuple) else bad, *cells[row + 1 :]]
    if None not in spoilt:
        spoilt[row - 1] = cells[row - 1] = None
    outcomes = Entrances(tmp_path, task).outcomes(spoilt)
    if message is None:
        expect(outcomes, cells)
    else:
        assert set(message.split()) <= set(outcomes["sheet"])
        assert outcomes == dict.fromkeys(EVERY_ENTRANCE, outcomes["sheet"])


@pytest.mark.parametrize(("good", "doubtful"), [(["EU", "US"], "NA"), ([0, 1, 2], -1)])
def test_the_same_two_options_decide_everywhere(tmp_path, good, doubtful):
    cells = column([*good, doubtful], seed=0)
    (tmp_path / "a").mkdir()
    expect(Entrances(tmp_path / "a", classes=[*good, doubtful]).outcomes(cells), cells)
    without = [None if cell == doubtful else cell for cell in cells]
    expect(Entrances(tmp_path, missing_label=doubtful).outcomes(cells), without)


@pytest.mark.parametrize(
    ("y", "n_labelled"),
    [
        ([0, 1, 2, 3] + [-1] * 8, 4),
        ([1, 1, 1] + [-1] * 9, 12),
        ([-2, 0, 1, 2] + [-1] * 8, 12),
        ([-1, 0, 1] * 4, None),
        ([0, 1] + [-1] * 10, 2),
        ([0, 1] * 2 + [-1] * 8, None),
        (["hate", "rude"] + ["none"] * 10, 12),
        (["Hund", "Katze"] + ["offen"] * 10, None),
        ([-1, 0, 1, 2] * 3, None),
        (["EMEA", "APAC", "NA"] * 4, None),
        (["Na", "Ca", "K"] * 4, None),
        (["NAT", "DNS"] * 6, 12),
        (["play", "skip"] * 6, None),
        (["cat", "dog"] + ["None"] * 10, None),
        ([0, 1, 2] + [255] * 9, None),
        (["yes", "no", "NA"] * 4, 8),
    ],
)
def test_a_column_without_gaps(tmp_path, y, n_labelled):
    entrances = Entrances(tmp_path)
    np.save(tmp_path / "y.npy", y)
    counts = [
        lambda: len(entrances.column_of_a_file(y)),
        lambda: len(entrances.column_of_a_frame(y)),
        lambda: len(entrances.read(entrances.pool, labels=tmp_path / "y.npy")),
        lambda: len(entrances.fit(y)),
        lambda: len(gbald.fit(X, labels=np.array(y)).suspects()),
    ]
    for count in counts:
        if n_labelled is None:
            with pytest.raises(ValueError, match="may be a class, or may mean that a row has no"):
                count()
        else:
            assert count() == n_labelled


@pytest.mark.parametrize(
    ("y", "is_taken"),
    [
        ([-1, 0, 1] * 4, True),
        (["cat", "dog"] + ["unknown"] * 10, True),
        ([0, 1] + [-1] * 10, False),
        ([0, 1, 2, 3] + [-1] * 8, False),
        ([-1, 0, 1, 2] * 3, False),
        (["yes", "no", "NA"] * 4, False),
        (["play", "skip"] * 6, False),
    ],
)
def test_rows_that_are_named_as_labelled_are_never_dropped(y, is_taken):
    for fit in (lambda: gbald.fit(X, range(SIZE), y), lambda: Classifier().fit(X, y).model_):
        if is_taken:
            assert set(fit().classes.tolist()) == set(y)
        else:
            with pytest.raises(ValueError, match="`missing_label=`"):
                fit()


def test_a_number_for_no_label_among_measurements(tmp_path):
    y = [0.5, 2.25, 7.0] + [-999] * 9
    entrances = Entrances(tmp_path, "regression")
    for read in (entrances.column_of_a_file, entrances.fit):
        with pytest.raises(ValueError, match="'-999' may be a measurement"):
            read(y)
    assert len(gbald.fit(X, labels=y, task="regression", missing_label=-999).suspects()) == 3
    assert len(gbald.fit(X, labels=y, task="regression", missing_label="").suspects()) == SIZE


def test_a_class_for_every_row_is_refused(tmp_path):
    rows = np.random.default_rng(0).normal(size=(300, 2))
    for names in ([f"name {row}" for row in range(300)], np.arange(300)):
        frame = pd.DataFrame(rows, columns=["a", "b"]).assign(y=names)
        for read in (
            lambda frame: read_pool(frame, label_column="y"),
            lambda frame: gbald.select(rows, 1, labeled=range(250), labels=frame["y"]),
            lambda frame: Classifier().fit(rows, frame["y"]),
        ):
            with pytest.raises(ValueError, match="look like ids or free text"):
                read(frame)
    first_batch = np.random.default_rng(0).integers(1000, size=250)
    assert len(gbald.select(rows, 1, labeled=range(250), labels=first_batch, strategy="random"))


def test_labels_that_were_declared_once_pass_every_later_step(tmp_path):
    classes = ["NA", "todo", "Cat", "cat"]
    campaign = Campaign.create(tmp_path, X, classes=classes)
    campaign.teach(dict(enumerate(classes * 2)))
    assert len(campaign.next(2).rows) == 2
    assert set(campaign.export(predictions=True)["prediction"][8:]) <= set(classes)
