"""Giving answers on the page, from the keyboard in a real browser."""

import csv
import signal

import pytest

from gbald.campaign import Campaign
from molecules import library, write_library
from served import Server, until

pytest.importorskip("uvicorn")
pytest.importorskip("starlette")
SIDES = ["left", "right"]


def test_classes_by_name_suggestion_skip_and_undo(tab, make_campaign, labels_of):
    many = [f"card_{what}_{n}" for what in ("lost", "stolen") for n in range(150)]
    campaign, keys = make_campaign(classes=[*SIDES, *many]), tab.keys
    campaign.teach({f"r{row}": SIDES[row % 2] for row in range(12)})
    with Server("label", campaign.folder) as server:
        tab.open(server.link)
        first = tab.row()
        assert tab.texts("#item dt") == ["x", "y"]
        assert tab.texts("#options .name")[:2] == [SIDES[first % 2], SIDES[1 - first % 2]]
        tab.type(keys.ENTER)
        second = tab.answer("sto 149", keys.ENTER)
        tab.answer(keys.ARROW_RIGHT)
        fourth = tab.answer("2")
        tab.type("z", holding=keys.CONTROL)
        tab.shows("#last", f"r{fourth}: your answer was taken back.")
        assert fourth not in labels_of(campaign)
        assert tab.answer("lfet", keys.ENTER, keys.ESCAPE) == fourth

        assert tab.answer("n/a") == fourth
        tab.type(keys.ENTER, holding=keys.SHIFT)
        tab.shows("#refusal", "Not saved: ")
        assert tab.text("#saving") == ""

        assert tab.answer("middle") == fourth
        tab.type(keys.ENTER, holding=keys.SHIFT)
        tab.shows("#last", "labelled “middle”")
        given = {row: label for row, label in labels_of(campaign).items() if row >= 12}
        assert given == {first: SIDES[first % 2], second: "card_stolen_149", fourth: "middle"}
        tab.shows("aside", "15 of 60 rows labelled, 1 skipped")


def test_tags(tab, make_campaign, labels_of):
    campaign, enter = make_campaign(task="multilabel", classes=["a", "b", "c"]), tab.keys.ENTER
    with Server("label", campaign.folder) as server:
        tab.open(server.link)
        first = tab.answer("1", "2", "2", "c", enter, enter)
        second = tab.answer(enter)
        tab.saved()
    assert labels_of(campaign) == {first: ("a", "c"), second: ()}


def test_a_search_for_the_best_molecule(tab, tmp_path, labels_of):
    pytest.importorskip("rdkit")
    write_library(tmp_path / "library.csv")
    campaign = Campaign.create(tmp_path / "run", tmp_path / "library.csv", strategy="maximize")
    known = dict(zip(range(60), library().values(), strict=False))
    campaign.teach({f"M{row}": value for row, value in known.items()})
    with Server("label", campaign.folder) as server:
        tab.open(server.link)
        until(lambda: tab.each("#item img", "node.naturalWidth") == [900])
        assert tab.text("#skip span") == "Failed"
        failed = tab.answer(tab.keys.ARROW_RIGHT)
        best = tab.answer("42", tab.keys.ENTER)
        tab.shows("#estimate", f"42 for id M{best}")
        tab.shows("aside", "61 of 320 rows measured, 1 failed")
        assert len(tab.texts("#best li")) == 5
    assert labels_of(campaign) == known | {best: 42, failed: "failed"}
    assert {batch.strategy for batch in campaign.status().batches} == {"maximize"}  # no audit


def test_numbers_up_to_the_last_screen(tab, make_campaign, labels_of):
    campaign, keys = make_campaign(rows=3, task="regression"), tab.keys
    with Server("label", campaign.folder) as server:
        tab.open(server.link)
        first = tab.answer("1,234", keys.ENTER)
        assert tab.answer(*[keys.BACKSPACE] * 5, "-1.234", keys.ENTER) == first
        second = tab.answer("+0", keys.ENTER)
        third = tab.answer(keys.ARROW_RIGHT)
        tab.shows(".ending", "No more rows for youLabelled: 2 of 3 rows. Skipped: 1.")

        tab.click(".ending [data-state=skipped]")
        assert tab.listed() == [third]
        assert tab.answer_in_list("7", keys.ENTER) == third
        tab.type("1", holding=keys.ALT)
        tab.shows(".ending", "FinishedAll 3 rows are labelled.")
    assert labels_of(campaign) == {first: -1.234, second: 0, third: 7}


def test_a_search_from_a_long_abstract_to_the_advice_to_stop(tab, tmp_path, labels_of):
    body = "The patients were given the drug or a placebo and were followed for a year. " * 60
    topics = ["aspirin heart" if row < 6 else f"soil {'abcdefg'[row % 7]}x" for row in range(60)]
    records = [f"TY  - JOUR\nTI  - On {topic}\nAB  - {topic}. {body}\nER  - \n" for topic in topics]
    (tmp_path / "refs.ris").write_text("\n".join(records))
    campaign = Campaign.create(tmp_path / "run", tmp_path / "refs.ris", find="relevant", recall=0.8)
    with Server("label", campaign.folder) as server:
        tab.open(server.link)
        assert tab.text("#item .heading") == f"On {topics[tab.row()]}"
        tops = [0]
        for key in (tab.keys.ARROW_DOWN, tab.keys.SPACE, tab.keys.PAGE_UP, tab.keys.PAGE_DOWN):
            tab.type(key)
            tops += tab.each("#item", "node.scrollTop")
        assert tops[0] < tops[1] < tops[2] > tops[3] < tops[4]

        first = tab.answer("y" if tab.row() < 6 else "n")
        tab.saved()
        assert labels_of(campaign) == {first: "relevant" if first < 6 else "not relevant"}
        tab.close()
        until(lambda: campaign.status().pending == 0)
        while not campaign.status().may_stop:
            batch = campaign.next(10)
            names = ["relevant" if row < 6 else "not relevant" for row in batch.rows]
            campaign.teach(dict(zip(batch.ids, names, strict=True)))
        tab.open(server.link)
        tab.shows("#hint", "You can stop")
        tab.shows("#curve", "6 found")
        if tab.mode() == "new":  # The advice does not take a row from under its reader.
            tab.type("n")
        tab.shows(".ending", "You can stop")
        assert "gbald" not in tab.text("main")
        tab.click(".ending button")
        assert tab.mode() != "stop"


def test_images_zoom_and_two_people_confirm_grids(tab, other, tmp_path, labels_of):
    from sklearn.datasets import load_digits

    names = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
    digits, keys = load_digits().target, tab.keys
    with Server("demo", "--label", cwd=tmp_path) as server:
        campaign = Campaign(tmp_path / "gbald-demo")
        campaign.teach({f"{row:04}.png": names[digits[row]] for row in range(20)})
        tab.open(server.link), other.open(server.link, "bo")
        until(lambda: tab.each("#item img", "node.naturalWidth") == [8])
        tab.type("+")
        (fitted,) = tab.each("#zoom img", "node.width")
        tab.type("+")
        assert tab.each("#zoom img", "node.width")[0] > 1.9 * fitted
        tab.type(keys.ESCAPE)

        grids = []
        for person in (tab, other):
            person.type("5", holding=keys.ALT)
            person.choose("#grid-class", "zero")
            grids.append(until(lambda: person.each("#tiles button", "Number(node.dataset.row)")))  # noqa: B023
        assert len({*grids[0], *grids[1]}) == 48
        assert (digits[grids[0]] == 0).all()
        tab.type(keys.ARROW_RIGHT, keys.SPACE, keys.ENTER)
        other.type(keys.ENTER)
        other.type("z", holding=keys.CONTROL)
        assert other.each("#tiles button", "Number(node.dataset.row)") == grids[1]
        tab.saved(), other.saved()
        given = {row: label for row, label in labels_of(campaign).items() if row >= 20}
        assert given == dict.fromkeys([grids[0][0], *grids[0][2:]], "zero")
        fetched = tab.run("return performance.getEntriesByType('resource').map(e => e.name)")
        assert all(address.startswith(server.link) for address in fetched)


def test_the_message_comes_first_and_markup_stays_text(tab, tmp_path, labels_of):
    markup = "<img src=x onerror='document.title=1'><b>bold</b> &amp;"
    words, keys = ["late", "lost", "card", "cash", "fee", "rate"], tab.keys
    texts = [f"{markup} my {a} and the {b} thing, number {a}{b}" for a in words for b in words]
    with (tmp_path / "texts.csv").open("w", newline="") as file:
        rows = ((f"<i>{n}</i>", "2025-03-01", "1.50", text) for n, text in enumerate(texts))
        csv.writer(file).writerows([("id", "created", "paid", "message"), *rows])
    (tmp_path / "classes.csv").write_text("name,description\n<u>a</u>,<b>about</b>\nb,\n")
    (tmp_path / "guide.txt").write_text(markup)
    options = ["--classes", tmp_path / "classes.csv", "--guidelines", tmp_path / "guide.txt"]
    with Server("label", tmp_path / "texts.csv", *options) as server:
        tab.open(server.link, "<s>ann</s>")
        row = tab.row()
        assert tab.texts("#item :is(p, dd)") == [f"<i>{row}</i>", texts[row], "2025-03-01", "1.50"]
        sizes = tab.each("#item :is(.text, dd)", "parseFloat(getComputedStyle(node).fontSize)")
        assert sizes[0] > max(sizes[1:])
        assert tab.text("#options .description") == "<b>about</b>"

        tab.type("n", holding=keys.ALT)
        tab.type(markup, keys.ENTER, "?")
        assert (tab.text("#guidelines"), tab.text("#notes")) == (
            markup,
            f"Note by <s>ann</s>: {markup}",
        )
        assert tab.texts("body :is(img, b, i, u, s)") == []
        tab.type(keys.ESCAPE, "<u>", keys.ENTER, "/", "FEERATE number")
        assert tab.listed("#search") == [29]
        assert tab.text("#results .brief") == texts[29]
        tab.type(keys.ENTER, keys.ENTER)
        assert tab.answer("b", keys.ENTER) == 29
        tab.saved()
        tab.type("4", holding=keys.ALT)
        tab.shows("#labels", f"Note: {markup}")
        assert tab.texts("body :is(img, b, i, u, s)") == []
    assert labels_of(Campaign(tmp_path / "texts.csv")) == {row: "<u>a</u>", 29: "b"}


def test_unsent_answers_follow_a_changed_pool(tab, make_campaign):
    campaign = make_campaign(classes=SIDES)
    pool = campaign.folder.with_name("pool.csv")
    with Server("label", campaign.folder) as server:
        tab.open(server.link)
        server.stop(signal.SIGKILL)
        kept, removed = tab.answer("1"), tab.answer("2")
        header, *lines = pool.read_text().splitlines(keepends=True)
        del lines[removed]
        pool.write_text("".join([header, *reversed(lines)]))
        tab.run("window.isOldPage = true")
        server.start()
        until(lambda: tab.run("return !window.isOldPage"))
        tab.shows("#refusal", "The pool has changed")
        tab.row()
        following = tab.text("#item .id")
        tab.type("2")
        tab.saved()
    table = campaign.export(answers=True)
    assert dict(zip(table["id"], table["label"], strict=True)) == {
        f"r{kept}": "left",
        f"r{removed}": "right",
        following: "right",
    }


def test_a_killed_server_loses_no_answer_or_note(tab, make_campaign, labels_of):
    campaign, given = make_campaign(classes=SIDES), {}

    def label():
        row = tab.row()
        given[row] = SIDES[row % 2]
        tab.type(given[row], tab.keys.ENTER)

    with Server("label", campaign.folder) as server:
        tab.open(server.link)
        label()
        tab.saved()
        server.stop(signal.SIGKILL)
        assert labels_of(campaign) == given
        label()
        tab.type("n", holding=tab.keys.ALT)
        tab.type("written offline", tab.keys.ENTER)
        label()
        tab.shows("#trouble", "keeps 3 answers")
        assert tab.text("#saving") == "3 not saved yet"

        tab.driver.get("about:blank")
        server.start()
        tab.open(server.link)
        tab.saved()
        assert labels_of(campaign) == given
        label()
        tab.saved()
        assert tab.text("#trouble") == ""
    assert len(campaign.export(answers=True)["row"]) == len(given) == 4
    assert list(filter(None, campaign.export()["label_note"])) == ["written offline"]
