"""A pool whose rows are edited, removed, inserted and reordered while people label it."""

import os
import warnings

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from gbald.campaign import Campaign, SeenAs, record_answer
from gbald.campaign._batches import Delivery, send
from gbald.campaign._picking import pick
from gbald.campaign._snapshot import Snapshot, Workspace
from gbald.campaign._store import Store, Taken


class Pool:
    """A CSV file whose rows have a ``name``. Every row's true label follows from its name."""

    def __init__(self, folder, has_ids=True, size=40, seed=0, **options):
        self.path, self.rng, self.has_ids = (
            folder / "pool.csv",
            np.random.default_rng(seed),
            has_ids,
        )
        self.made = self.saves = 0
        self.save(self.new_rows(size))
        roles = {"id_column": "name"} if has_ids else {"show": ["name", "x"], "columns": ["x", "y"]}
        if not has_ids:  # An excluded column does not become the id.
            roles["exclude"] = "name"
        self.campaign = Campaign.create(folder / "run", self.path, **roles, **options)

    def new_rows(self, size):
        numbers = np.arange(self.made, self.made + size)
        self.made += size
        x, y = (self.rng.normal(size=(2, size)) + 3 * (numbers % 2)).round(4)
        return pd.DataFrame({"name": [f"n{number}" for number in numbers], "x": x, "y": y})

    def save(self, frame):
        self.frame = frame.reset_index(drop=True)
        self.frame.to_csv(self.path, index=False)
        self.saves += 1
        os.utime(self.path, (self.saves, self.saves))

    def edit(self, names):
        self.frame.loc[self.frame["name"].isin(names), "y"] += 0.5
        self.save(self.frame)

    def remove(self, names):
        self.save(self.frame[~self.frame["name"].isin(names)])

    def shuffle(self):
        self.save(self.frame.iloc[self.rng.permutation(len(self.frame))])

    def insert(self, size, at):
        self.save(pd.concat([self.frame[:at], self.new_rows(size), self.frame[at:]]))

    def fill(self, batch):
        """Write the true labels into a sheet, and return the names of its rows."""
        sheet = pd.read_csv(batch.path)
        names = sheet["id" if self.has_ids else "name"].tolist()
        sheet.assign(label=list(map(truth, names))).to_csv(batch.path, index=False)
        return names

    def round(self, size, **options):
        batch = self.campaign.next(size, **options)
        names = self.fill(batch)
        self.campaign.teach(batch.path)
        return names

    def labels(self):
        """Return the exported labels by name, having checked that their row numbers are right."""
        table = self.campaign.export()
        names = table["id" if self.has_ids else "name"]
        present = dict(zip(self.frame["name"], self.frame.index, strict=True))
        assert table["row"] == [present.get(name) for name in names]
        return dict(zip(names, table["label"], strict=True))


def truth(name):
    return ("even", "odd")[int(name[1:]) % 2]


@pytest.mark.parametrize("has_ids", [True, False], ids=["ids", "no ids"])
@pytest.mark.parametrize("seed", range(4))
def test_no_label_ever_reaches_another_row(tmp_path, has_ids, seed):
    pool, taught, out = Pool(tmp_path, has_ids, 60, seed), set(), []
    rng, followed = pool.rng, 0
    for _ in range(7):
        before = pool.frame.copy()
        some = rng.choice(pool.frame["name"], 2, replace=False)
        changes = [
            lambda some=some: pool.edit(some),
            lambda some=some: pool.remove(some),
            lambda: pool.insert(3, at=rng.integers(len(pool.frame))),
            lambda: pool.insert(2, at=len(pool.frame)),
            pool.shuffle,
        ]
        for choice in rng.choice(len(changes), 2):
            changes[choice]()
        try:
            batch = pool.campaign.next(4, strategy="k_centers")
            followed += 1
        except ValueError as error:
            assert not has_ids and "It has no ids" in str(error)
            pool.save(before)
            batch = pool.campaign.next(4, strategy="k_centers")
        names = pool.fill(batch)
        assert names == pool.frame["name"][batch.rows].tolist()
        out.append((batch, names))
        while out and rng.random() < 0.7:  # The other sheets stay out while the pool changes.
            batch, names = out.pop(rng.integers(len(out)))
            pool.campaign.teach(batch.path)
            taught.update(names)
        assert pool.labels() == {name: truth(name) for name in taught}
    assert followed


def test_a_removed_row_keeps_its_answers_and_gets_them_back(tmp_path):
    pool = Pool(tmp_path)
    for labeller in ("Ann", "Bo"):
        pool.campaign.teach({f"n{i}": truth(f"n{i}") for i in range(6)}, labeller=labeller)
    whole = pool.frame
    pool.remove(["n1", "n30"])
    status = pool.campaign.status()
    assert (status.rows, status.labeled) == (38, 5)
    assert "2 rows removed" in status.notes[0]
    table = pool.campaign.export(tmp_path / "labels.csv")
    assert (table["id"][-1], table["row"][-1], table["label"][-1]) == ("n1", None, "odd")
    assert table["unsettled"] == [None] * 5 + ["removed from the pool"]
    for record in ("answers", "history"):
        table = pool.campaign.export(**{record: True})
        rows = {row for row, name in zip(table["row"], table["id"], strict=True) if name == "n1"}
        assert rows == {None}
    assert Campaign.salvage(pool.campaign.folder).columns["id"][-1] == "n1"

    pool.save(whole)
    status = pool.campaign.status()
    assert (status.labeled, status.agreement.rows) == (6, 6)
    assert "unsettled" not in pool.campaign.export()


def test_an_edited_row_is_offered_for_review_once(tmp_path):
    pool = Pool(tmp_path)
    first, *_ = pool.round(8)
    late = pool.campaign.next(3)
    second, *_ = pool.fill(late)
    pool.edit([first, second])
    pool.shuffle()
    assert pool.campaign.status().doubts[0].rows == [pool.frame["name"].tolist().index(first)]
    pool.campaign.teach(late.path)  # Its labeller saw the old values.
    table = pd.DataFrame(pool.campaign.export()).set_index("id")["unsettled"].dropna()
    assert table.to_dict() == dict.fromkeys([first, second], "edited since it was labelled")

    review = pool.campaign.review(2)
    assert set(pool.fill(review)) == {first, second}
    pool.campaign.teach(review.path)
    assert "unsettled" not in pool.campaign.export()
    pool.edit([first])
    review = pool.campaign.next(5, doubts=True)
    assert pool.fill(review) == [first]
    pool.campaign.teach(review.path)
    assert "unsettled" not in pool.campaign.export()


def test_a_sheet_that_is_out_survives_a_change(tmp_path):
    pool = Pool(tmp_path)
    batch = pool.campaign.next(5)
    names = pool.fill(batch)
    pool.remove(names[:1])
    pool.shuffle()
    assert pool.campaign.status().pending == 4
    assert pool.campaign.resend(1, tmp_path / "again.csv").ids == names[1:]
    sheet = pd.read_csv(batch.path)
    with pytest.raises(ValueError, match="no ids to find them by"):
        pool.campaign.teach(sheet.drop(columns="id"))
    with pytest.raises(ValueError, match="Give the rows' ids"):
        pool.campaign.teach(sheet[["row", "label"]].query("row < 39"))
    assert pool.campaign.teach(batch.path).added == 5
    assert pool.labels() == {name: truth(name) for name in names}


def test_an_edited_row_may_come_back_with_its_old_cells_or_its_new_ones(tmp_path):
    pool = Pool(tmp_path)
    labelled = pool.round(4)
    old_sheet = pool.campaign.next(3)
    names = pool.fill(old_sheet)
    pool.edit([labelled[0], names[0]])
    pool.campaign.export(tmp_path / "labels.csv")
    assert pool.campaign.teach(tmp_path / "labels.csv").unchanged == 4
    pool.campaign.resend(old_sheet.number, tmp_path / "new cells.csv")
    with pytest.raises(ValueError, match="is not the pool's"):
        pool.campaign.teach(pd.read_csv(old_sheet.path).assign(y=99))
    assert pool.campaign.teach(old_sheet.path).added == 3


def test_the_label_of_a_removed_row_can_be_released(tmp_path):
    pool = Pool(tmp_path)
    names = pool.round(4)
    pool.remove(names[:2])
    pool.campaign.status()
    assert pool.campaign.release(names[0], labeled=True) == names[:1]
    assert set(pool.campaign.release(batch=1, labeled=True)) == set(names[1:])
    assert pool.labels() == {}


def test_removing_the_latest_finds_does_not_end_a_search(tmp_path):
    pool = Pool(tmp_path, size=200, find="yes", recall=0.8)
    finds = []
    for size, relevant in ((30, slice(None)), (90, slice(None, None, 5))):
        names = pool.campaign.next(size, strategy="random").ids
        finds = names[relevant]
        pool.campaign.teach({name: "yes" if name in finds else "no" for name in names})
    assert not pool.campaign.status().may_stop
    pool.remove(finds)
    status = pool.campaign.status()
    assert not status.may_stop
    assert (status.search.found, status.search.read) == (48, 120)


@pytest.mark.filterwarnings("ignore:the audits vouch")
def test_removing_the_errors_that_an_audit_found_does_not_improve_its_result(tmp_path):
    def result():
        table = pool.campaign.export(accept=0.2)
        return pool.campaign.status().audit, table["label_source"].count("model")

    pool = Pool(tmp_path, size=200)
    pool.round(10)
    names = pool.campaign.audit(60).ids
    odd_ones = names[::2]
    pool.campaign.teach({name: "junk" if name in odd_ones else truth(name) for name in names})
    audit, accepted = result()
    pool.remove(odd_ones)
    assert result() == (audit, accepted) == (audit, 0)


def test_a_label_for_an_inserted_row_brings_the_change_in(tmp_path):
    pool = Pool(tmp_path)
    pool.insert(1, at=0)
    assert "1 row added" in pool.campaign.teach({"n40": "even", "n1": "odd"}).notes[0]
    assert pool.labels() == {"n40": "even", "n1": "odd"}


def test_figures_say_that_inserted_rows_are_newer_than_them(tmp_path):
    pool = Pool(tmp_path, size=80)
    pool.round(10)
    audit = pool.campaign.audit(40)
    audited = pool.fill(audit)
    pool.campaign.teach(audit.path)
    pool.insert(5, at=3)
    pool.remove(audited[:2])
    pool.campaign.status()
    pool.shuffle()
    status = pool.campaign.status()
    assert (status.estimates.rows, status.estimates.appended) == (40, 5)
    new = {f"n{number}" for number in range(80, 85)}
    assert set(pool.frame["name"][status.doubts[-1].rows]) == new
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        table = pd.DataFrame(pool.campaign.export(accept=0.4))
    accepted = set(table["id"][table["label_source"] == "model"])
    assert accepted and not accepted & new


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda f: f.drop(index=35).assign(name=f["name"][:39].tolist()), "numbered anew"),
        (lambda f: f.assign(x=f["x"] + 1), "may be another pool"),
        (lambda f: f.assign(name="m" + f["name"]), "may be another pool"),
    ],
)
def test_ids_that_now_name_other_rows_are_refused(tmp_path, change, reason):
    pool = Pool(tmp_path)
    names, before = pool.round(6), pool.frame
    pool.save(change(before))
    with pytest.raises(ValueError, match=reason):
        pool.campaign.status()
    pool.save(before)
    assert list(pool.labels()) == sorted(names, key=lambda name: int(name[1:]))


def test_without_ids_only_a_change_that_leaves_no_doubt_is_followed(tmp_path):
    pool = Pool(tmp_path, has_ids=False)
    batch = pool.campaign.next(4)
    names = pool.fill(batch)
    pool.shuffle()
    with pytest.raises(ValueError, match="Teach or release those rows"):
        pool.campaign.status()
    pool.campaign.teach(batch.path)
    assert pool.labels() == {name: truth(name) for name in names}
    with pytest.raises(ValueError, match="before the pool's rows moved"):
        pool.campaign.teach(batch.path)

    before = pool.frame
    copy = before[before["name"] == names[0]]
    for changed in (before.drop(index=copy.index), pd.concat([copy, before])):
        pool.save(changed)
        with pytest.raises(ValueError, match="edited, removed or have copies"):
            pool.campaign.status()


def test_rows_that_were_picked_or_shown_before_a_change_do_not_move(tmp_path):
    pool = Pool(tmp_path)
    now = Snapshot.take(Workspace.open(pool.campaign.folder))
    pool.remove(["n0"])
    pool.campaign.status()
    with pytest.raises(Taken):
        send(pool.campaign.folder, now.workspace.source, 0, pick(now, 2), Delivery())
    record_answer(
        pool.campaign.folder,
        7,
        "odd",
        labeller="Ann",
        key="k",
        new_class=True,
        seen_as=SeenAs("n7", 0),
    )
    assert pool.labels() == {"n7": "odd"}


def test_an_interrupted_change_leaves_the_campaign_as_it_was(tmp_path, monkeypatch):
    pool = Pool(tmp_path)
    names = pool.round(6)
    pool.shuffle()
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Store, "replace_ids", lambda *_: (_ for _ in ()).throw(KeyboardInterrupt))
        pool.campaign.status()
    assert pool.labels() == {name: truth(name) for name in names}


X = np.random.default_rng(0).normal(size=(30, 3))
NUMBERS = pd.DataFrame(X, columns=["a", "b", "c"])
TABLE = NUMBERS.assign(id=[f"n{row}" for row in range(30)], kind=["u", "v", "w"] * 10)


@pytest.mark.parametrize(
    ("whole", "rows"),
    [(X, None), (sparse.csr_matrix(X), None), (NUMBERS, None), (TABLE, None), (X, TABLE)],
    ids=["array", "sparse", "numbers", "table", "array with rows"],
)
def test_added_rows_give_the_picks_of_a_pool_that_had_them(tmp_path, whole, rows):
    def part(data, rows):
        return None if data is None else data[rows]

    def reversed_columns(data):
        return data[data.columns[::-1]] if isinstance(data, pd.DataFrame) else data

    first, rest = slice(20), slice(20, None)
    grown = Campaign.create(tmp_path / "grown", whole[first], rows=part(rows, first))
    ids = grown.add(reversed_columns(whole[rest]), rows=part(rows, rest))
    at_once = Campaign.create(tmp_path / "at once", whole, rows=rows).next(30)
    assert ids == [name for _, name in sorted(zip(at_once.rows, at_once.ids, strict=True))][20:]
    assert grown.next(30).ids == at_once.ids


@pytest.mark.parametrize(
    ("pool", "more", "message"),
    [
        (X, X[:, :2], "2 columns, but the pool has 3"),
        (X, np.full((1, 3), np.nan), "row 30"),
        (X, NUMBERS, "as an array"),
        (NUMBERS, NUMBERS.drop(columns="b"), "lack the pool's columns 'b'"),
        (TABLE, TABLE.assign(more=1), "the pool has not: 'more'"),
        (TABLE, TABLE[:1], "the id 'n0' is also in"),
        (TABLE, X, "must be a data frame"),
    ],
)
def test_rows_that_do_not_fit_change_nothing(tmp_path, pool, more, message):
    campaign = Campaign.create(tmp_path, pool)
    files = {path: path.read_bytes() for path in tmp_path.glob("*pool*")}
    with pytest.raises((ValueError, TypeError), match=message):
        campaign.add(more)
    assert {path: path.read_bytes() for path in tmp_path.glob("*pool*")} == files
    assert campaign.status().rows == 30


def test_a_file_of_the_users_is_not_added_to(tmp_path):
    with pytest.raises(ValueError, match="your own file"):
        Pool(tmp_path).campaign.add(TABLE)
