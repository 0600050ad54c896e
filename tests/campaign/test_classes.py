"""A campaign's list of classes, and the settings that it starts with."""

import pytest
from typer.testing import CliRunner

from gbald.campaign import Campaign
from gbald.campaign._store import transaction
from gbald.cli import build_app


def start(project, **options):
    return Campaign.create(project.folder / "other", project.pool, **options)


def settings_of(campaign):
    with transaction(campaign.folder) as store:
        return store.settings()


def gbald(*words):
    result = CliRunner().invoke(build_app(), list(map(str, words)), catch_exceptions=False)
    return result.stderr if result.exit_code else result.stdout


@pytest.mark.parametrize(
    ("name", "text", "is_described"),
    [
        ("classes.txt", "\ufeffcat\r\n\r\nlost, stolen\r\n", False),
        ("classes.txt", "cat\tPurrs\nlost, stolen\n", True),
        ("classes.csv", 'cat\n"lost, stolen"\n', False),
        ("classes.csv", 'n,Label,description\n1,cat,Purrs\n2,"lost, stolen",\n', True),
        ("classes.csv", "cat;Purrs\nlost, stolen;\n", True),
        ("classes.json", '["cat", "lost, stolen"]', False),
        ("classes.json", '{"0": "cat", "1": "lost, stolen"}', False),
        ("classes.json", '{"cat": "Purrs", "lost, stolen": null}', True),
        (
            "classes.jsonl",
            '{"name": "cat", "description": "Purrs"}\n{"name": "lost, stolen"}',
            True,
        ),
    ],
)
def test_classes_from_a_file(project, name, text, is_described):
    (path := project.folder / name).write_bytes(text.encode())
    settings = settings_of(start(project, classes=path))
    assert settings.classes == ["cat", "lost, stolen"]
    assert settings.descriptions == ({"cat": "Purrs"} if is_described else {})


def test_only_a_pool_of_texts_starts_from_the_names_of_its_classes(project):
    folder, classes = project.folder / "other", {"cat": "Purrs", "dog": "Barks"}
    X = [[0.0], [1.0], [2.0]]
    with pytest.raises(ValueError, match="features made from texts"):
        Campaign.create(folder, X, classes=classes, prior_from_names=True)
    campaign = Campaign.create(folder, X, classes=classes)
    campaign.teach({0: "cat", 2: "dog"})
    assert campaign.status().labeled == 2


def test_classes_from_the_command_line(project):
    folder, names = project.folder / "other", project.folder / "classes.txt"
    assert "No such file" in gbald("init", folder, project.pool, "--classes", names)
    names.write_text("cat\ndog\n")
    gbald("init", folder, project.pool, "--classes", names, "--closed")
    sheet = project.sheet([["id", "label"], ["005", "yak"]])
    assert "closed list" in gbald("teach", folder, sheet)
    assert (
        gbald("classes", folder, "--add", "yak", "--rename", "dog", "hound") == "cat\nhound\nyak\n"
    )
    assert gbald("teach", folder, sheet, "--labeller", "Ann", "--decide").startswith("1 new label")
    gbald("classes", folder, "--open")
    assert Campaign(folder).teach({"006": "émeu"}).added == 1


def test_a_closed_list_names_the_class_that_a_typo_is_close_to(project):
    long = "balance_not_updated_after_cheque_or_cash_deposit"
    campaign = start(project, classes=[long], closed=True)
    with pytest.raises(ValueError, match=f"desposit' is close to '{long}'"):
        campaign.teach({"005": long.replace("deposit", "desposit")}, spelling="keep")
    assert campaign.teach({"005": long.upper()}, spelling="merge").added == 1


def test_renaming_and_merging(project):
    campaign = project.campaign
    old, late = (project.filled(campaign.next(n)) for n in (9, 6))
    campaign.teach(project.sheet(old))
    cats = list(project.labels().values()).count("cat")
    assert campaign.rename("cat", "pet") == cats
    campaign.rename("dog", "pet")
    campaign.rename("pet", "NA")
    assert campaign.teach(project.sheet(old, "again.csv")).unchanged == 9
    assert campaign.teach(project.sheet(late)).new_classes == []
    assert campaign.classes() == ["NA", "émeu"]
    assert project.labels() == {
        r[1]: r[-1] if r[-1] == "émeu" else "NA" for r in old[1:] + late[1:]
    }
    history = campaign.export(history=True)
    events = zip(history["state"], history["source"], history["label"], strict=True)
    assert ("renamed", "rename of dog", "pet") in events
    assert "cat" in history["label"]
    with transaction(campaign.folder) as store:
        assert {label for _, _, label in store.label_events()} == {"NA", "émeu"}
    with pytest.raises(ValueError, match="no class 'cat'"):
        campaign.rename("cat", "x")


def test_a_merge_ends_the_disputes_between_its_classes(project):
    for name, label in (("Ann", "cat"), ("Bob", "kitten")):
        project.campaign.teach({"005": label}, labeller=name)
    project.campaign.rename("kitten", "cat")
    assert project.stored_labels(project.campaign) == {0: "cat"}


@pytest.mark.parametrize("closed", [False, True])
def test_a_workbook_offers_the_classes_and_comes_back_as_typed(project, closed):
    openpyxl = pytest.importorskip("openpyxl")
    classes = ["=A1", "a_x0035_b", *(f"class number {i}" for i in range(40))]
    campaign = start(project, classes=classes, closed=closed)
    path = campaign.next(3, format="xlsx").path
    book = openpyxl.load_workbook(path)
    (rule,) = book.active.data_validations.dataValidation
    assert (str(rule.sqref), rule.formula1) == ("G2:G4", "choices!$A$1:$A$43")
    assert bool(rule.showErrorMessage) == closed
    offered = [cell.value for cell in book["choices"]["A"]]
    assert offered[2:] == [*classes[2:], "skip"]
    for place in range(2):
        cell = book.active.cell(place + 2, 7, offered[place])
        cell.data_type = "s"
    book.save(path)
    campaign.teach(path)
    assert sorted(campaign.export()["label"]) == classes[:2]


def test_a_config_that_is_in_the_way_is_kept(project):
    (project.folder / "tasks.config.xml").write_text("<View>mine</View>")
    project.campaign.next(1, project.folder / "tasks.json")
    assert (project.folder / "tasks.config.kept-1.xml").read_text() == "<View>mine</View>"


def test_a_class_to_find_gets_its_opposite_and_its_examples(project):
    campaign = start(project, find="cat", examples=["005", 8])
    settings = settings_of(campaign)
    assert (settings.strategy, settings.classes) == ("find", ["cat", "not cat"])
    assert project.stored_labels(campaign) == {0: "cat", 3: "cat"}


def test_another_models_guesses_are_neither_features_nor_shown(project):
    rows = [[*row, project.truth(i) if i else "llm"] for i, row in enumerate(project.rows)]
    campaign = Campaign.create(project.folder / "other", project.save_pool(rows), guesses="llm")
    assert "2 features" in campaign.notes[0]
    assert "llm" not in project.read(campaign.next(2).path)[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"task": "tags"}, "task"),
        ({"closed": True}, "need the names"),
        ({"task": "regression", "classes": ["a"]}, "no classes"),
        ({"task": "multilabel", "find": "a"}, "looks for a class"),
        ({"find": "c", "classes": ["a", "b"]}, "not among"),
        ({"find": "a", "examples": ["nobody"]}, "not in the pool"),
        ({"query": "words"}, "find"),
        ({"classes": ["a"], "closed": True, "labels": {"005": "b"}}, "closed list"),
        ({"overlap": 20}, "share"),
        ({"guesses": "absent"}, "no column 'absent'"),
    ],
)
def test_settings_that_do_not_fit_leave_nothing(project, options, message):
    with pytest.raises(ValueError, match=message):
        start(project, **options)
    assert not (project.folder / "other").exists()


def test_a_rare_name_one_letter_from_a_common_one_is_refused(project):
    def teach(*labels, **options):
        answers = {f"{row + 5:03}": label for row, label in enumerate(labels)}
        return project.campaign.teach(answers, dry_run=True, **options)

    with pytest.raises(ValueError, match="'biling' is close to 'billing'"):
        teach("biling", "billing", "billing")
    assert teach("biling", "billing", "billing", spelling="keep").added == 3
    assert teach(*["alkane", "alkene"] * 3).added == 6
    assert teach("grade A", "grade A", "grade B", "horse", "horse", "house").added == 6


@pytest.mark.parametrize(
    ("lessons", "is_refused"),
    [
        ([["irrelevant"], ["relevant", "irrelevant"]], False),
        ([["relevant", "not relevant"], ["irrelevant"]], True),
        ([["wanted", "unwanted"]], True),
        ([["Include"]], True),
        ([["0"], ["0", "1"]], True),
    ],
)
def test_a_search_takes_one_word_for_the_other_rows(project, lessons, is_refused):
    campaign = start(project, find="relevant")
    *earlier, last = (dict(zip(campaign.next(2).ids, words, strict=False)) for words in lessons)
    for answers in earlier:
        campaign.teach(answers)
    if is_refused:
        with pytest.raises(ValueError, match="only 'relevant' counts as found"):
            campaign.teach(last)
        campaign.classes(last.values())
    assert campaign.teach(last).added == len(last)


def test_a_search_starts_from_labels_only_if_they_use_its_word(project):
    with pytest.raises(ValueError, match="only 'relevant' counts as found"):
        start(project, find="relevant", labels={"005": 1, "006": 0})
    campaign = start(project, find="cat", labels={"005": "cat", "006": "dog", "007": "yak"})
    assert campaign.classes() == ["cat", "dog", "yak"]
