"""Campaigns that search for one class."""

import numpy as np
import pytest

import gbald
from gbald.campaign import Campaign, findings

SIZE = 400
IS_RELEVANT = np.arange(SIZE) % 16 == 0
X = np.random.default_rng(0).normal(size=(SIZE, 4)) + 4 * IS_RELEVANT[:, None]


def label(campaign, rows):
    campaign.teach({row: "yes" if IS_RELEVANT[row] else "no" for row in sorted(rows)})


@pytest.fixture
def campaign(tmp_path):
    return Campaign.create(tmp_path / "run", X, find="yes", examples=[0], recall=0.8)


def test_a_search_stops_when_the_test_passes_on_the_order_of_picking(campaign, tmp_path):
    order = [0]
    while not (status := campaign.status()).may_stop:
        assert "Keep reading" in status.hint
        rows = campaign.next(min(max(status.search.misses_to_stop, 1), 60)).rows
        label(campaign, rows)
        order += rows
    search, relevant = status.search, IS_RELEVANT[order]
    assert search.p_value == gbald.recall_test(relevant, SIZE, recall=0.8) < 0.05
    assert (search.found, search.read, search.caveats) == (25, len(order), [])
    assert search.curve == (np.flatnonzero(relevant) + 1).tolist()
    assert search.curve[-1] < 40
    assert "80% recall has been reached with 95% confidence" in status.hint
    assert "gbald export" in findings(status)["Next step"]
    assert not campaign.status(recall=0.95).may_stop
    assert not campaign.status(tmp_path / "page.html", confidence=0.999).may_stop
    assert "Recall curve" in (tmp_path / "page.html").read_text(encoding="utf-8")


def test_only_a_fair_and_unbroken_reading_is_evidence(campaign):
    first, second = campaign.next(40), campaign.next(200)
    label(campaign, first.rows[:-1] + second.rows)
    status = campaign.status()
    assert not status.may_stop
    assert "still out, so the test leaves out" in status.hint
    label(campaign, first.rows)
    assert campaign.status().may_stop

    np.save(campaign.folder / "pool.npy", np.vstack([X, X[1:16] + 0.1]))
    status = campaign.status()
    assert not status.may_stop
    assert "before the pool grew" in status.hint


def test_rows_that_nobody_picked_are_no_evidence(campaign):
    label(campaign, [row for row in range(330) if row < 100 or not IS_RELEVANT[row]])
    assert campaign.status().search.p_value == 1


def test_a_ranking_that_is_worse_than_random_is_pointed_out(campaign):
    for rows, answer in ((100, "no"), (20, "yes")):
        campaign.teach(dict.fromkeys(campaign.next(rows).ids, answer))
    status = campaign.status()
    assert "the test does not hold" in status.hint
    assert findings(status)["Recall curve"].endswith("found 1, 0, 0, 0, 0, 0, 0, 0, 8, 12.")


def test_labellers_are_told_what_counts_as_found(campaign):
    batch = campaign.next(2)
    assert batch.notes[0].startswith("label each row 'yes' or ")
    with pytest.raises(ValueError, match="only 'yes' counts as found"):
        campaign.teach({batch.ids[0]: "y"})


def test_a_search_in_ris_starts_from_words_and_ends_in_ris(tmp_path):
    topics = ["zinc in liver disease", "bridges of steel", "birds of the coast", "old coins"]
    records = (
        f"TY  - JOUR\nTI  - Study {i} of {topics[i % 4]}\nAB  - We looked at {topics[i % 4]} for "
        f"{i} long years and report here what we saw.\nDO  - 10.1/{i}\nER  - \n"
        for i in range(40)
    )
    (pool := tmp_path / "papers.ris").write_text("\n".join(records))
    with pytest.raises(ValueError, match="reword it"):
        Campaign.create(tmp_path / "run", pool, find="include", query="zzzz")
    campaign = Campaign.create(tmp_path / "run", pool, find="include", query="liver and zinc")
    batch = campaign.next(2)
    assert [row % 4 for row in batch.rows] == [0, 0]
    campaign.teach(dict.fromkeys(batch.ids, "include"))
    campaign.status(tmp_path / "page.html")
    campaign.export(tmp_path / "screened.ris")
    written = (tmp_path / "screened.ris").read_text(encoding="utf-8").split("ER  -")[:-1]
    assert [row for row, text in enumerate(written) if "include" in text] == sorted(batch.rows)
    assert all(f"DO  - 10.1/{row}" in text for row, text in enumerate(written))
    with pytest.raises(ValueError, match="only people's decisions"):
        campaign.export(tmp_path / "all.ris", predictions=True)
