"""Live labelling without a browser: leases, repeats, audits and reviews."""

import itertools

import pytest

from gbald._web import seats, supplier
from gbald._web.desk import Desk
from served import until

SIDES = ["left", "right"]
KEYS = map(str, itertools.count())


def hand(desk, name="ann", review=False):
    def items():
        assert desk.overview()["problem"] == ""
        return desk.hand(name, name, review)["items"]

    return until(items)


def answer(desk, row, label, name="ann", review=False, key=None, added=()):
    return desk.answer(name, name, review, key or next(KEYS), row, label, list(added))


def label_next(desk, count, name="ann"):
    items = []
    for _ in range(count):
        items.append(item := hand(desk, name)[0])
        answer(desk, item["row"], SIDES[item["row"] % 2], name)
    return items


def test_a_repeated_answer_counts_once_even_after_its_undo(make_campaign, labels_of):
    campaign = make_campaign(classes=SIDES)
    with Desk(campaign.folder) as desk:
        row = hand(desk)[0]["row"]
        for _ in range(2):
            assert row not in [item["row"] for item in answer(desk, row, "left", key="k")["items"]]
        assert campaign.export(answers=True)["labeller"] == ["ann"]
        assert desk.undo("ann", False, "k")["items"][0]["row"] == row
        answer(desk, row, "left", key="k")
        assert labels_of(campaign) == {}
        assert hand(desk)[0]["row"] == row


def test_a_class_is_made_only_on_purpose(make_campaign, labels_of):
    campaign = make_campaign(classes=SIDES)
    with Desk(campaign.folder) as desk:
        with pytest.raises(ValueError, match="lfet"):
            answer(desk, 0, "lfet")
        answer(desk, 0, "middle", added=["middle"])
        assert desk.overview()["classes"] == [*SIDES, "middle"]
    assert labels_of(campaign) == {0: "middle"}


def test_tabs_and_sheets_never_share_a_row(make_campaign):
    campaign = make_campaign(classes=SIDES)
    with Desk(campaign.folder) as desk:
        hand(desk, "ann"), hand(desk, "bo")
        sheet = campaign.next(10).rows
        rows = [
            item["row"] for _ in range(10) for n in ("ann", "bo") for item in label_next(desk, 1, n)
        ]
    assert len({*rows, *sheet}) == 30
    status = campaign.status()
    assert (status.labeled, status.pending) == (20, 10)


def test_a_row_that_a_sheet_answers_leaves_the_queue(make_campaign):
    campaign = make_campaign(classes=SIDES)
    with Desk(campaign.folder) as desk:
        first = hand(desk)[0]
        campaign.teach({first["id"]: "left"})
        until(lambda: first["row"] not in [item["row"] for item in hand(desk)])


def test_rows_return_when_a_tab_leaves_or_falls_silent(make_campaign, monkeypatch):
    campaign = make_campaign(classes=SIDES)
    with Desk(campaign.folder) as desk:
        hand(desk, "ann"), hand(desk, "bo")
        assert campaign.status().pending == 2 * supplier.LEAST_ROWS
        desk.leave("ann")
        assert campaign.status().pending == supplier.LEAST_ROWS
        monkeypatch.setattr(seats, "SILENCE_SECONDS", 0)
        desk._seats.renew()
        assert campaign.status().pending == 0


def test_the_whole_pool_can_be_labelled(make_campaign, labels_of):
    campaign = make_campaign(rows=23, classes=SIDES)
    with Desk(campaign.folder) as desk:
        label_next(desk, 23)
        until(lambda: desk.hand("ann", "ann", False)["finished"])
        assert desk.overview()["problem"] == ""
    assert labels_of(campaign) == {row: SIDES[row % 2] for row in range(23)}


def test_audit_rows_come_without_suggestions_and_outlast_a_restart(make_campaign):
    campaign = make_campaign(rows=400, classes=SIDES)
    campaign.teach({f"r{row}": SIDES[row % 2] for row in range(supplier.FIRST_AUDIT)})
    items = []
    for count in (20, supplier.AUDIT_EVERY * supplier.LEAST_AUDIT):
        with Desk(campaign.folder) as desk:
            items += label_next(desk, count)
            if count > 20:
                estimate = until(lambda: (desk.overview()["estimate"] or {}).get("figure"))
    suggested = [item for item in items if item["suggestions"]]
    assert all(item["suggestions"][0]["label"] == SIDES[item["row"] % 2] for item in suggested)
    assert sum(not item["suggestions"] for item in items[:20]) in (4, 5)
    assert sum(not item["suggestions"] for item in items) >= supplier.LEAST_AUDIT
    audit = campaign.status().audit
    assert (estimate, audit.correct, audit.rows) == ("100%", 30, 30)


def test_a_review_shows_the_votes_and_decides(make_campaign, labels_of):
    campaign = make_campaign(classes=SIDES)
    campaign.teach({f"r{row}": SIDES[row % 2] for row in range(12)}, labeller="ann")
    campaign.teach({"r4": "right"}, labeller="bo")
    with Desk(campaign.folder) as desk:
        first = hand(desk, "cy", review=True)[0]
        assert (first["row"], first["answers"]) == (
            4,
            [{"by": "ann", "label": "left"}, {"by": "bo", "label": "right"}],
        )
        answer(desk, 4, "left", "cy", review=True)
        for _ in range(11):
            answer(desk, hand(desk, "cy", review=True)[0]["row"], None, "cy", review=True)
        assert until(lambda: (h := desk.hand("cy", "cy", True))["finished"] and h)["items"] == []
    assert campaign.status().disputed == 0
    assert labels_of(campaign) == {row: SIDES[row % 2] for row in range(12)}


def test_second_opinions_are_blind(make_campaign):
    campaign = make_campaign(classes=SIDES, overlap=0.5)
    with Desk(campaign.folder) as desk:
        anns = {item["row"] for item in label_next(desk, 10, "ann")}
        again = [item for item in label_next(desk, 20, "bo") if item["row"] in anns]
    assert again
    assert all(item["answers"] == [] and item["label"] is None for item in again)


def test_a_damaged_file_is_not_the_answers_fault(make_campaign):
    campaign = make_campaign(classes=SIDES)
    path = campaign.folder / "campaign.sqlite"
    with Desk(campaign.folder) as desk:
        whole = path.read_bytes()
        path.write_bytes(b"x" * len(whole))
        with pytest.raises(OSError, match="damaged"):
            answer(desk, 0, "left")
        path.write_bytes(whole)
