"""Live labelling without a browser: leases, repeats, audits and reviews."""

import itertools
import threading

import pytest

from gbald._web import figures, queues, refill
from gbald._web.service import LabelService
from gbald.campaign import Campaign
from served import until

SIDES = ["left", "right"]
KEYS = map(str, itertools.count())


def hand(service, name="ann", review=False):
    def items():
        assert service.overview()["problem"] == ""
        return service.hand(name, name, review)["items"]

    return until(items)


def answer(service, row, label, name="ann", review=False, key=None, added=()):
    return service.answer(name, name, review, key or next(KEYS), row, label, list(added))


def label_next(service, count, name="ann"):
    items = []
    for _ in range(count):
        items.append(item := hand(service, name)[0])
        answer(service, item["row"], SIDES[item["row"] % 2], name)
    return items


def test_a_repeated_answer_counts_once_even_after_its_undo(make_campaign, labels_of):
    campaign = make_campaign(classes=SIDES)
    with LabelService(campaign.folder) as service:
        row = hand(service)[0]["row"]
        for _ in range(2):
            assert row not in [
                item["row"] for item in answer(service, row, "left", key="k")["items"]
            ]
        assert campaign.export(answers=True)["labeller"] == ["ann"]
        assert service.undo("ann", False, "k")["items"][0]["row"] == row
        answer(service, row, "left", key="k")
        assert labels_of(campaign) == {}
        assert hand(service)[0]["row"] == row


def test_a_class_is_made_only_on_purpose(make_campaign, labels_of):
    campaign = make_campaign(classes=SIDES)
    with LabelService(campaign.folder) as service:
        with pytest.raises(ValueError, match="lfet"):
            answer(service, 0, "lfet")
        answer(service, 0, "middle", added=["middle"])
        assert service.overview()["classes"] == [*SIDES, "middle"]
    assert labels_of(campaign) == {0: "middle"}


def test_tabs_and_sheets_never_share_a_row(make_campaign):
    campaign = make_campaign(classes=SIDES)
    with LabelService(campaign.folder) as service:
        hand(service, "ann"), hand(service, "bo")
        sheet = campaign.next(10).rows
        rows = [
            item["row"]
            for _ in range(10)
            for n in ("ann", "bo")
            for item in label_next(service, 1, n)
        ]
    assert len({*rows, *sheet}) == 30
    status = campaign.status()
    assert (status.labeled, status.pending) == (20, 10)


def test_a_row_that_a_sheet_answers_leaves_the_queue(make_campaign):
    campaign = make_campaign(classes=SIDES)
    with LabelService(campaign.folder) as service:
        first = hand(service)[0]
        campaign.teach({first["id"]: "left"})
        until(lambda: first["row"] not in [item["row"] for item in hand(service)])


def test_rows_return_when_a_tab_leaves_or_falls_silent(make_campaign, monkeypatch):
    campaign = make_campaign(classes=SIDES)
    with LabelService(campaign.folder) as service:
        hand(service, "ann"), hand(service, "bo")
        assert campaign.status().pending == 2 * refill.LEAST_ROWS
        service.leave("ann")
        assert campaign.status().pending == refill.LEAST_ROWS
        monkeypatch.setattr(queues, "SILENCE_SECONDS", 0)
        service._queues.renew()
        assert campaign.status().pending == 0


def test_the_whole_pool_can_be_labelled(make_campaign, labels_of):
    campaign = make_campaign(rows=23, classes=SIDES)
    with LabelService(campaign.folder) as service:
        label_next(service, 23)
        until(lambda: service.hand("ann", "ann", False)["finished"])
        assert service.overview()["problem"] == ""
    assert labels_of(campaign) == {row: SIDES[row % 2] for row in range(23)}


def test_audit_rows_come_without_suggestions_and_outlast_a_restart(make_campaign, monkeypatch):
    monkeypatch.setattr(refill, "LEAST_AUDIT", 8)
    campaign = make_campaign(rows=200, classes=SIDES)
    campaign.teach({f"r{row}": SIDES[row % 2] for row in range(refill.FIRST_AUDIT)})
    items = []
    for count in (20, 24):
        with LabelService(campaign.folder) as service:
            items += label_next(service, count)
            if count > 20:
                estimate = until(lambda: (service.overview()["estimate"] or {}).get("figure"))
    suggested = [item for item in items if item["suggestions"]]
    assert all(item["suggestions"][0]["label"] == SIDES[item["row"] % 2] for item in suggested)
    assert sum(not item["suggestions"] for item in items[:20]) in (4, 5)
    assert sum(not item["suggestions"] for item in items) >= refill.LEAST_AUDIT
    audit = campaign.status().audit
    assert (estimate, audit.correct, audit.rows) == ("100%", 8, 8)


def test_a_review_shows_the_votes_and_decides(make_campaign, labels_of):
    campaign = make_campaign(classes=SIDES)
    campaign.teach({f"r{row}": SIDES[row % 2] for row in range(12)}, labeller="ann")
    campaign.teach({"r4": "right"}, labeller="bo")
    with LabelService(campaign.folder) as service:
        first = hand(service, "cy", review=True)[0]
        assert (first["row"], first["answers"]) == (
            4,
            [{"by": "ann", "label": "left"}, {"by": "bo", "label": "right"}],
        )
        answer(service, 4, "left", "cy", review=True)
        for _ in range(11):
            answer(service, hand(service, "cy", review=True)[0]["row"], None, "cy", review=True)
        assert until(lambda: (h := service.hand("cy", "cy", True))["finished"] and h)["items"] == []
    assert campaign.status().disputed == 0
    assert labels_of(campaign) == {row: SIDES[row % 2] for row in range(12)}


def test_second_opinions_are_blind_in_every_view(make_campaign):
    campaign = make_campaign(rows=12, classes=SIDES, overlap=1)
    batch = campaign.next(12, labeller="ann")
    campaign.teach({name: SIDES[int(name[1:]) % 2] for name in batch.ids}, labeller="ann")
    with LabelService(campaign.folder) as service:
        item = hand(service, "bo")[0]
        row = item["row"]
        service.note("ann", "k", row, "surely left")
        assert (item["suggestions"], item["answers"], item["label"]) == ([], [], None)
        for name, may_see in [("BO", False), ("cy", True)]:
            found = service.search(item["id"], name)["items"][0]
            listed = [item["row"] for item in service.labels(name)["items"]]
            seen = found["answers"], found["notes"], service.history(row, name)["events"]
            assert [*map(bool, seen), row in listed] == [may_see] * 4


def test_the_review_goes_on_while_a_second_opinion_is_out(make_campaign):
    campaign = make_campaign(classes=SIDES, overlap=0.5)
    batch = campaign.next(12, labeller="ann")
    campaign.teach({name: SIDES[int(name[1:]) % 2] for name in batch.ids}, labeller="ann")
    with_bo = campaign.next(20, labeller="bo").rows
    with LabelService(campaign.folder) as service:
        assert not {item["row"] for item in hand(service, "cy", review=True)} & set(with_bo)


def test_every_answer_says_what_it_did(make_campaign, labels_of):
    campaign = make_campaign(classes=SIDES)
    steps = [
        ("ann", None, False, "skipped", None),
        ("ann", "left", False, "labelled", "left"),
        ("ann", "right", True, "changed", "right"),
        # Her correction was still a vote, so another person's can differ from it.
        ("bo", "left", False, "disputed", None),
        ("cy", "left", True, "labelled", "left"),
        ("ann", "right", False, "overruled", "left"),
        ("di", None, False, "passed", "left"),
        ("cy", "left", True, "confirmed", "left"),
        ("cy", "right", True, "changed", "right"),
    ]
    with LabelService(campaign.folder) as service:
        for name, label, correct, kind, result in steps:
            reply = service.answer(name, name, False, next(KEYS), 7, label, [], correct)
            assert (reply["effect"]["kind"], reply["effect"]["label"]) == (kind, result)
        history = [(event["by"], event["label"]) for event in service.history(7)["events"]]
    assert history == [(name, label) for name, label, *_ in steps]
    assert labels_of(campaign) == {7: "right"}


def test_the_list_of_labels_comes_in_parts(make_campaign):
    campaign = make_campaign(rows=120, task="multilabel")
    campaign.teach({f"r{row}": ["a", "b"][: row % 3] for row in range(120)})
    with LabelService(campaign.folder) as service:
        parts = [service.labels(having="a", start=start) for start in (0, 50)]
    rows = [item["row"] for part in parts for item in part["items"]]
    assert (parts[0]["total"], sorted(rows)) == (80, [row for row in range(120) if row % 3])


def test_keys_stay_with_their_classes(make_campaign):
    campaign = make_campaign()

    def keys():
        return LabelService(campaign.folder).overview()["keys"]

    campaign.teach({"r0": "moth", "r1": "wasp", "r2": "zebra"})
    assert keys() == ["moth", "wasp", "zebra"]
    campaign.teach({"r3": "ant"})
    campaign.rename("wasp", "bee")
    assert keys() == ["moth", "bee", "zebra", "ant"]
    campaign.rename("moth", "zebra")
    campaign.classes(add=list("opqrst"))
    assert keys() == [None, "bee", "zebra", "ant", *"opqrst"]
    campaign.classes(add=["u", "v"])
    assert keys() == ["u", "bee", "zebra", "ant", *"opqrst"]
    campaign.classes(add=["3d"])
    assert keys() == []


def test_notes_are_exported_and_can_be_rewritten(make_campaign, labels_of, tmp_path):
    campaign = make_campaign(classes=SIDES)
    campaign.teach({"r0": "left", "r1": "right", "r2": "left", "r3": "skip"})
    assert "label_note" not in campaign.export()
    notes = [("ann", 0, "first"), ("Ann", 0, "=1+1"), ("ann", 1, "one"), ("bo", 1, "two")]
    notes += [("bo", 2, "wrong row"), ("bo", 2, " "), ("bo", 3, "unreadable")]
    with LabelService(campaign.folder) as service:
        for key, (name, row, text) in enumerate(notes):
            service.note(name, str(key), row, text)
        service.note("ann", "0", 0, "first")  # A repeat that comes late.
        assert {item["row"] for item in service.labels(state="noted")["items"]} == {0, 1, 3}
    assert campaign.export(tmp_path / "out.csv")["label_note"] == [
        "=1+1",
        "ann: one\nbo: two",
        None,
    ]
    assert campaign.export(answers=True)["label_note"][-1] == "unreadable"
    assert ",=1+1" not in (tmp_path / "out.csv").read_text()
    assert campaign.teach(tmp_path / "out.csv").unchanged == 3


def test_the_accuracy_is_that_of_the_present_model(make_campaign):
    campaign = make_campaign(rows=200, classes=SIDES)
    campaign.teach({f"r{row}": SIDES[1 - row % 2] for row in range(4)})
    audit = campaign.audit(30)
    campaign.teach({name: SIDES[int(name[1:]) % 2] for name in audit.ids})
    assert campaign.status().estimates.model.value == 0
    campaign.teach({f"r{row}": SIDES[row % 2] for row in range(40)})
    with LabelService(campaign.folder) as service:
        hand(service)
        estimate = until(lambda: service.overview()["estimate"])
    assert estimate["figure"] == "100%"
    assert f"the model of {campaign.status().labeled - 30} labels" in estimate["detail"]


def test_rows_keep_coming_while_the_figures_are_measured(make_campaign, monkeypatch):
    has_begun, may_end, measure = threading.Event(), threading.Event(), figures.measure

    def slow_measure(now):
        has_begun.set()
        may_end.wait()
        return measure(now)

    monkeypatch.setattr(figures, "measure", slow_measure)
    with LabelService(make_campaign(classes=SIDES).folder) as service:
        try:
            hand(service), until(has_begun.is_set)
            label_next(service, 2 * refill.LEAST_ROWS)
            assert service.overview()["labeled"] == 2 * refill.LEAST_ROWS
        finally:
            may_end.set()


def test_an_excluded_column_reaches_no_view(make_campaign):
    campaign = make_campaign(classes=SIDES, exclude=["y"])
    secret = campaign.folder.with_name("pool.csv").read_text().splitlines()[1].split(",")[2]
    with LabelService(campaign.folder) as service:
        answer(service, 0, "left")
        shown = [*hand(service), *service.search("r0")["items"], *service.labels()["items"]]
        assert {name for item in shown for name, _ in item["fields"]} == {"x"}
        assert service.search(secret)["total"] == 0
        assert secret.encode() not in service.download(".csv")


def test_a_check_of_guesses_shows_none_and_draws_no_audit(tmp_path):
    lines = [f"r{row},{row % 2 + row / 1000},{SIDES[row % 2]},0.9\n" for row in range(200)]
    (tmp_path / "pool.csv").write_text("".join(["id,x,guess,sure\n", *lines]))
    options = {"guesses": "guess", "confidence": "sure", "max_error": 0.05}
    campaign = Campaign.create(tmp_path / "run", tmp_path / "pool.csv", **options)
    campaign.teach({f"r{row}": SIDES[row % 2] for row in range(refill.FIRST_AUDIT)})
    with LabelService(campaign.folder) as service:
        item = hand(service)[0]
        assert (item["suggestions"], [name for name, _ in item["fields"]]) == ([], ["x"])
        until(lambda: service.hand("bo", "bo", False, "left")["finished"])
        assert service.hand("bo", "bo", False, "left")["items"] == []
        assert until(lambda: service.overview()["estimate"])["title"] == "Rows to check"
    assert campaign.status().unfinished == []


def test_a_note_reaches_a_ris_export_once(tmp_path):
    topics = ["aspirin and the heart", "soil and the rain"]
    records = [f"TY  - JOUR\nTI  - On {topics[row % 2]}, {row}\nER  - \n" for row in range(20)]
    (tmp_path / "0.ris").write_text("\n".join(records))
    for number in range(2):  # The second campaign is on the first one's export.
        pool = tmp_path / f"{number}.ris"
        campaign = Campaign.create(tmp_path / f"run{number}", pool, find="relevant")
        service = LabelService(campaign.folder)
        answer(service, 0, "relevant")
        service.note("ann", "k", 0, f"Round {number}\nER  - ")
        campaign.export(tmp_path / f"{number + 1}.ris")
    lines = (tmp_path / "2.ris").read_text().splitlines()
    assert [line for line in lines if "Round" in line] == ["N1  - gbald note: Round 1 ER -"]


def test_answers_and_notes_follow_their_rows_when_the_pool_changes(make_campaign):
    campaign = make_campaign(classes=SIDES)
    pool = campaign.folder.parent / "pool.csv"
    with LabelService(campaign.folder) as service:
        first, second = hand(service)[:2]
        header, *lines = pool.read_text().splitlines(keepends=True)
        pool.write_text("".join([header, "new,0.5,0.5\n", *reversed(lines)]))
        campaign.status()

        def answer_as_shown(item):
            shown = {name: item[name] for name in ("row", "id", "revision")}
            side = SIDES[int(item["id"][1:]) % 2] if item["id"] != "new" else "left"
            service.answer("ann", "ann", False, next(KEYS), label=side, added=[], **shown)
            service.note("ann", next(KEYS), text=item["id"], **shown)
            return item["id"], side, item["id"]

        given = [answer_as_shown(first)]
        third = next(item for item in hand(service) if item["id"] != second["id"])
        assert third["revision"] == service.overview()["revision"] == 1
        given += [answer_as_shown(second), answer_as_shown(third)]
    table = campaign.export()
    assert set(zip(table["id"], table["label"], table["label_note"], strict=True)) == set(given)
