"""While a doubt is open a search does not stop, the next batch holds it, and exports mark it."""

import numpy as np
import pandas as pd
import pytest

from gbald.campaign import Campaign, PickOptions, Snapshot, Workspace, findings, pick, summary
from gbald.campaign._store import Answer, transaction
from gbald.io import read_table, rows_without_abstract
from gbald.strategies import Find

SIZE = 120
IS_RELEVANT = np.arange(SIZE) % 6 == 0
X = np.random.default_rng(0).normal(size=(SIZE, 3)) + 6 * IS_RELEVANT[:, None]


def start(folder, pool=X, **options):
    options = {"find": "yes", "classes": ["yes", "no"], "examples": [0], "recall": 0.8} | options
    return Campaign.create(folder / "run", pool, **options)


def answer(campaign, rows, labeller=None, instead=None):
    labels = {row: "yes" if IS_RELEVANT[row] else "no" for row in rows}
    campaign.teach(labels | (instead or {}), labeller=labeller)


def doubts_of(campaign):
    status = campaign.status()
    assert not (status.doubts and (status.may_stop or "you can stop" in status.hint))
    assert summary(status).doubts[: len(status.doubts)] == [doubt.text for doubt in status.doubts]
    return {doubt.kind: doubt.rows for doubt in status.doubts}


def marks(campaign, **options):
    columns = campaign.export(**options)
    pairs = zip(columns["row"], columns.get("unsettled", ()), strict=False)
    return {row: reason for row, reason in pairs if reason}


@pytest.mark.parametrize("labeller", [None, "Ann"])
def test_skipped_rows_come_back_once_and_then_at_the_end(tmp_path, labeller):
    campaign = start(tmp_path)
    first = campaign.next(10, labeller=labeller).rows
    skips = dict.fromkeys(sorted(first[:4]), "skip")
    answer(campaign, first, labeller, skips)
    second = campaign.next(10, labeller=labeller).rows
    assert second[:4] == list(skips)
    answer(campaign, second, labeller, skips)
    third = campaign.next(70, labeller=labeller).rows
    assert not skips.keys() & third
    answer(campaign, third, labeller)

    assert doubts_of(campaign) == {"skipped": list(skips)}
    assert marks(campaign, predictions=True) == dict.fromkeys(skips, "skipped")
    status = campaign.status()
    assert status.search.assured <= status.search.found / IS_RELEVANT.sum()
    assert findings(status)["Next step"].endswith("-n 4 --doubts`.")
    last = campaign.next(4, labeller=labeller)
    assert findings(campaign.status())["Next step"].startswith("Label the 4 rows")
    sheet = pd.read_csv(last.path).assign(label="yes")
    assert sheet["row"].tolist() == list(skips)
    assert campaign.teach(sheet).added == 4
    assert campaign.status().may_stop
    assert campaign.release() == []


def test_maybe_is_no_answer_to_stop_on(tmp_path):
    campaign = start(tmp_path, classes=["yes", "no", "Maybe"])
    rows = campaign.next(90).rows
    answer(campaign, rows, instead={rows[0]: "Maybe"})
    assert doubts_of(campaign) == {"undecided": rows[:1]}
    assert campaign.next(1).rows == rows[:1]
    answer(campaign, rows[:1])
    assert campaign.status().may_stop


def test_a_row_that_was_just_skipped_can_be_left_out(tmp_path):
    campaign = start(tmp_path)
    campaign.teach({6: "skip"})
    now = Snapshot.take(Workspace.open(campaign.folder))
    assert pick(now, 3).picks[0].row == 6
    plan = pick(now, 20, how=PickOptions(leave_out=[6, 12]))
    assert not {6, 12} & {chosen.row for chosen in plan.picks}


def test_releasing_the_likeliest_rows_is_no_way_to_stop(tmp_path):
    campaign = start(tmp_path)
    lost, later = campaign.next(12), campaign.next(95)
    answer(campaign, later.rows)
    campaign.release(batch=lost.number)
    assert doubts_of(campaign) == {"released unread": lost.rows}
    again = campaign.next(12).rows
    assert set(again) == set(lost.rows)
    answer(campaign, again)
    unread = campaign.next(2)
    campaign.release(batch=unread.number)
    assert doubts_of(campaign) == {}


def test_second_readings_and_disputes_come_before_a_stop(tmp_path):
    campaign = start(tmp_path, overlap=1.0)
    rows = campaign.next(80, labeller="Ann").rows
    answer(campaign, rows, "Ann")
    assert set(doubts_of(campaign)["needs a second reading"]) == set(rows)
    assert marks(campaign) == dict.fromkeys(rows, "needs a second reading")
    with pytest.raises(ValueError, match="someone who has not read"):
        campaign.next(5, labeller="ann", doubts=True)

    assert set(campaign.next(80, labeller="Bob").rows) == set(rows)
    split, skipped = rows[-1], rows[-2]
    answer(campaign, rows, "Bob", {split: "yes", skipped: "skip"})
    assert doubts_of(campaign) == {"disputed": [split], "needs a second reading": [skipped]}
    assert campaign.next(1, labeller="Bob").rows == [skipped]
    answer(campaign, [skipped], "Bob")
    assert marks(campaign) == marks(campaign, predictions=True) == {split: "disputed"}

    review = campaign.next(10, labeller="Cy")
    assert review.rows == [split]
    assert "Bob said yes" in review.path.read_text(encoding="utf-8")
    answer(campaign, review.rows, "Cy")
    assert campaign.status().may_stop
    assert "unsettled" not in campaign.export()


def test_only_the_wanted_share_is_owed_a_second_reading_even_without_names(tmp_path):
    campaign = start(tmp_path, overlap=0.1)
    answer(campaign, campaign.next(45).rows)
    (owed,) = doubts_of(campaign).values()
    assert len(owed) == 4
    for name in ("Ann", "Bob"):
        answer(campaign, campaign.next(4, labeller=name, doubts=True).rows, name)
    assert doubts_of(campaign) == {}


def test_a_dispute_is_marked_in_any_campaign_and_without_the_pool(project):
    campaign = project.campaign
    labels = {row[0]: project.truth(i) for i, row in enumerate(project.rows[1:])}
    for name in ("Ann", "Bob"):
        campaign.teach(labels, labeller=name)
    campaign.teach({"005": "dog"}, labeller="Cy")
    assert doubts_of(campaign) == {"disputed": [0]}
    campaign.export(path := project.folder / "labels.csv")
    assert campaign.teach(path).added == 0
    assert Campaign.create(project.folder / "new", project.pool, labels=path).status().labeled == 60
    assert doubts_of(campaign) == {"disputed": [0]}
    project.pool.unlink()
    with pytest.warns(UserWarning, match="only ids and labels"):
        assert marks(campaign) == {0: "disputed"}


def test_a_review_waits_for_a_second_opinion_that_is_out(tmp_path):
    campaign = Campaign.create(tmp_path, X, overlap=1.0)
    first = campaign.next(12, labeller="Ann").rows
    answer(campaign, first, "Ann")
    with_bob = campaign.next(5, labeller="Bob").rows
    assert set(campaign.review(7).rows) == set(first) - set(with_bob)


@pytest.mark.parametrize(
    ("words", "unclear"),
    [
        (["ham", "ham", "ham"], []),
        (["no", "exclude", "0"], []),
        (["no", "off topic", "include"], [2, 3]),
        (["ham", "ham", "eggs"], [3]),
        (["include", "include", "include"], [1, 2, 3]),
    ],
)
def test_answers_in_other_words_that_an_earlier_release_took(tmp_path, words, unclear):
    campaign = start(tmp_path, find="spam", classes=[])
    with transaction(campaign.folder, write=True) as store:
        store.add_answers([Answer(r, word, "", 1.0, False, "") for r, word in enumerate(words, 1)])
    assert doubts_of(campaign).get("answered in other words", []) == unclear
    if unclear:
        assert list(marks(campaign)) == campaign.next(5, doubts=True).rows == unclear
        campaign.rename(words[-1], "spam")
        campaign.classes(["off topic"])
        assert doubts_of(campaign) == {}


def papers(abstract_of):
    rng = np.random.default_rng(0)
    common = [f"w{i}x" for i in range(60)]

    def words(n, row):
        return " ".join([*rng.choice(common, n), *["aspirin", "stroke"] * int(IS_RELEVANT[row])])

    return pd.DataFrame(
        {
            "title": [" ".join(rng.choice(common, 6)) for _ in range(SIZE)],
            "abstract": [abstract_of.get(row, words(60, row)) for row in range(SIZE)],
        }
    )


def test_records_without_an_abstract_are_read_last_and_before_a_stop(tmp_path):
    bare = {6: "", 12: "[No abstract available]", 18: "N/A", 7: "", 8: "Abstract not available."}
    campaign = start(tmp_path, papers(bare))
    answer(campaign, [1])
    scores = 0.5 + 0.4 * IS_RELEVANT
    scores[list(bare)] = 0
    answer(campaign, campaign.next(90, probs=np.c_[1 - scores, scores]).rows)
    assert doubts_of(campaign) == {"no abstract": sorted(bare)}
    rows = campaign.next(7).rows
    assert rows[:5] == sorted(bare)
    answer(campaign, rows)
    status = campaign.status()
    assert (status.may_stop, status.search.found) == (True, IS_RELEVANT.sum())


def test_what_counts_as_no_abstract(tmp_path):
    notice = "Für diesen Beitrag liegt leider keine Zusammenfassung vor."
    frame = papers(
        {
            1: "This article does not have an abstract.",
            2: "-",
            3: "Sin resumen",
            **dict.fromkeys([4, 5, 6], notice),
            8: "We found no abstract reasoning in " + "small children and " * 8,
            9: "Aspirin was given to 40 patients, and halved the rate of strokes.",
        }
    )
    frame.loc[7, ["title", "abstract"]] = "A long title that the database repeats as its abstract"
    frame.to_csv(path := tmp_path / "papers.csv", index=False)
    assert rows_without_abstract(read_table(path)) == [1, 2, 3, 4, 5, 6, 7]
    frame.assign(abstract="[No abstract available]").to_csv(path, index=False)
    assert rows_without_abstract(read_table(path)) == []


def test_a_disputed_reference_gets_no_label_in_ris(tmp_path):
    records = (
        f"TY  - JOUR\nTI  - {title}\nAB  - {abstract}\nER  - \n"
        for title, abstract in papers({}).values[:30]
    )
    (pool := tmp_path / "papers.ris").write_text("\n".join(records))
    campaign = start(tmp_path, pool)
    answer(campaign, range(1, 30), "Ann")
    answer(campaign, range(1, 30), "Bob", {6: "no"})
    campaign.export(path := tmp_path / "screened.ris")
    assert "N1  - gbald unsettled: disputed" in path.read_text().split("ER  -")[6]
    assert read_table(path).find("label").text()[5:8] == ["no", "", "no"]


def test_find_in_a_campaign_takes_words_and_is_evidence_only_for_its_own_class(tmp_path):
    plain = Campaign.create(tmp_path / "plain", papers({}), classes=["a", "b"], closed=True)
    assert IS_RELEVANT[plain.next(5, strategy=Find("a", query="Aspirin")).rows].all()
    with pytest.raises(ValueError, match="no word of the query"):
        plain.next(5, strategy=Find("a", query="zebra"))
    with pytest.raises(ValueError, match="no row can be labelled 'c'"):
        plain.next(5, strategy=Find("c"))

    search = start(tmp_path)
    answer(search, [1])
    answer(search, search.next(95, strategy=Find("no")).rows)
    assert search.status().search.p_value > 0.5


def test_a_declared_class_is_sought_among_numbered_ones(tmp_path):
    campaign = start(tmp_path, find="other", classes=["other", "1", "2"], examples=[])
    campaign.teach({1: "1", 2: "2"})
    assert len(campaign.next(3).rows) == 3
