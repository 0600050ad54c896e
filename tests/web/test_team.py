"""Two people on the page at once, each in a real browser."""

import pytest

from served import Server, until

pytest.importorskip("uvicorn")
pytest.importorskip("starlette")
SIDES = ["left", "right"]


def teach_some(campaign, rows, **options):
    campaign.teach({f"r{row}": SIDES[row % 2] for row in range(rows)}, **options)


def test_looking_back_changes_nothing_and_keys_stay(tab, other, make_campaign, labels_of):
    campaign, keys = make_campaign(classes=SIDES), tab.keys
    teach_some(campaign, 12)
    with Server("label", campaign.folder) as server:
        tab.open(server.link, "ann"), other.open(server.link, "bo")
        other.answer("aardvark")
        other.type(keys.ENTER, holding=keys.SHIFT)
        tab.shows("#tally", "aardvark")
        tab.shows("#people", "Here now: ann, bo")
        rows = [tab.answer("1") for _ in range(4)]
        tab.saved()
        assert [labels_of(campaign)[row] for row in rows] == ["left"] * 4
        answers, following = campaign.export(answers=True), tab.row()

        tab.type(*[keys.ARROW_LEFT] * 6)
        assert (tab.mode(), tab.row()) == ("past", rows[0])
        tab.shows("#context", "1 of 4. You answered “left”")
        tab.type(keys.ARROW_RIGHT, keys.ENTER, "1", keys.ARROW_RIGHT)
        assert (tab.mode(), tab.row(), tab.text("#saving")) == ("new", following, "Saved")
        assert campaign.export(answers=True) == answers

        tab.type(keys.ARROW_LEFT, keys.ARROW_LEFT, "3")
        tab.shows("#last", f"r{rows[2]}: changed from “left” to “aardvark”.")
        assert (labels_of(campaign)[rows[2]], tab.row()) == ("aardvark", rows[3])
        tab.type("z", holding=keys.CONTROL)
        tab.saved()
        assert (labels_of(campaign)[rows[2]], tab.row()) == ("left", rows[2])

        other.close()
        tab.close()
        until(lambda: campaign.status().pending == 0)


def test_the_lead_filters_the_labels_and_corrects_one(tab, other, make_campaign, labels_of):
    campaign, keys = make_campaign(classes=SIDES), tab.keys
    teach_some(campaign, 6, labeller="cy")
    campaign.teach({"r4": "right"}, labeller="di")
    with Server("label", campaign.folder) as server:
        tab.open(server.link, "lead"), other.open(server.link, "bo")
        other.row()
        other.type("n", holding=keys.ALT)
        row = other.answer("Not sure", keys.ENTER, "1")
        other.saved()

        tab.type("4", holding=keys.ALT)
        assert tab.listed() == [row, 4, 5, 3, 2, 1, 0]
        tab.choose("#by-class", "right")
        assert tab.listed() == [4, 5, 3, 1]
        tab.choose("#by-state", "disputed")
        assert tab.listed() == [4]
        assert tab.texts("#labels .answers li") == ["cy: left", "di: right"]
        tab.choose("#by-class", ""), tab.choose("#by-state", "labeled")
        tab.choose("#by-person", "bo")
        assert tab.listed() == [row]

        tab.click("#labels .rows button")
        tab.shows("#history", "bo: left")
        assert tab.text("#notes") == "Note by bo: Not sure"
        tab.type("2")
        tab.shows("#last", f"r{row}: changed from “left” to “right”.")
        tab.shows("#labels .answers", "lead: right")

        # Bo has not seen that, and changes his own answer.
        other.type(keys.ARROW_LEFT, "middle")
        other.type(keys.ENTER, holding=keys.SHIFT)
        other.shows("#refusal", "the label stays “right”")
        assert tab.answer_in_list(keys.ARROW_RIGHT) == row

        (link,) = tab.each("#download a[href$=csv]", "node.pathname")
        lines = server.request(link).data.decode("utf-8-sig").splitlines()
        (line,) = [line for line in lines if f",r{row}," in line]
        assert ("right" in line, "Not sure" in line) == (True, True)
    assert labels_of(campaign)[row] == "right"


def test_a_blind_second_opinion_and_a_third_person(tab, other, make_campaign, labels_of):
    campaign, keys = make_campaign(rows=12, classes=SIDES, overlap=1), tab.keys
    batch = campaign.next(12, labeller="ann")
    campaign.teach({name: SIDES[int(name[1:]) % 2] for name in batch.ids}, labeller="ann")
    with Server("label", campaign.folder) as server:
        for row in range(12):
            server.call("note", name="ann", key=str(row), row=row, text="It is obvious")
        tab.open(server.link, "bo")
        row = tab.answer(keys.ENTER)
        assert tab.texts(".chance, [aria-selected=true], .answers li, #notes li") == []
        assert tab.answer(SIDES[1 - row % 2], keys.ENTER) == row
        tab.shows("#last", "differs from another person's answer")
        tab.shows("#agreement", "0% on the 1 row")

        campaign.teach({f"r{(row + 1) % 12}": SIDES[(row + 1) % 2]}, labeller="cy")
        tab.type("2", holding=keys.ALT)
        until(lambda: tab.mode() in ("new", "finished"))
        assert tab.each("#item", "node.dataset.row") != [str(row)]

        other.open(server.link, "cy")
        other.type("2", holding=keys.ALT)
        assert other.answer(keys.ENTER) == row
        said = [f"ann: {SIDES[row % 2]}", f"bo: {SIDES[1 - row % 2]}"]
        assert other.texts("#item .answers li") == said
        assert other.answer(SIDES[row % 2], keys.ENTER) == row
        other.saved()
    assert (labels_of(campaign)[row], campaign.status().disputed) == (SIDES[row % 2], 0)


def test_guidelines_reach_everyone_and_are_not_overwritten_unseen(tab, other, make_campaign):
    with Server("label", make_campaign(classes=SIDES).folder) as server:
        for person, name in [(tab, "ann"), (other, "bo")]:
            person.open(server.link, name)
            person.type("?")
            person.click("#edit-guidelines")
            person.type(f"Ask {name}.")
        tab.click("#save-guidelines")
        tab.shows("#guidelines", "Ask ann.")
        other.click("#save-guidelines")
        other.shows("#guide-refusal", "someone else has changed the guidelines")
        assert other.text("#guidelines") == server.call("overview")["guidelines"] == "Ask ann."
        other.click("#save-guidelines")
        tab.shows("#guidelines", "Ask bo.")
