"""The Python and the commands of the README, the docs and the docstrings run."""

import csv
import doctest
import importlib
import re
import shlex
import shutil
import tempfile
from pathlib import Path
from string import Template

import pytest
import typer
from typer.testing import CliRunner

import gbald
from deep.tiny_models import write_image_model, write_text_model
from gbald.cli import build_app
from molecules import measure
from published_files import write_all
from stand_ins import WRITERS, run_example, write_cifar_subset

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SHELL = "sh|bash|shell|console"
EXTRAS = {"dask": "dask", "gbald.deep": "torch", "skactiveml": "skactiveml"}
APP = build_app()
COMMANDS = typer.main.get_command(APP).commands


def code(page, languages):
    pattern = rf"^```(?:{languages})\n(.*?)^```"
    return "".join(re.findall(pattern, page.read_text("utf-8"), re.DOTALL | re.MULTILINE))


def each_page(languages=None):
    pages = [page for page in PAGES if languages is None or code(page, languages)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


def skip_without_extras(text):
    for word, module in EXTRAS.items():
        if word in text:
            pytest.importorskip(module)


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = write_all(tmp_path_factory.mktemp("data"))
    write_cifar_subset(folder)
    for name in ("g2-2-30", "d31"):
        shutil.copy(folder / "flame.txt", folder / f"{name}.txt")
    return folder


@each_page("python")
def test_python_runs(page):
    source = code(page, "python")
    skip_without_extras(source)
    exec(compile(source, page.name, "exec"), {"__name__": __name__})


@each_page(SHELL)
def test_commands_run(page, data, tmp_path, monkeypatch):
    """Run the page's lines that start with ``gbald`` or ``python examples/``, in their order."""
    script = code(page, SHELL)
    if "library.csv" in script:
        pytest.importorskip("rdkit")
    monkeypatch.setenv("GBALD_DATA", str(data))
    monkeypatch.syspath_prepend(ROOT)
    if "gbald embed" in script:
        models = write_text_model(tmp_path / "text"), write_image_model(tmp_path / "image")
        for name, model in zip(("TEXT_MODEL", "IMAGE_MODEL"), models, strict=True):
            monkeypatch.setattr(f"gbald.deep._embed.files.{name}", model)
    variables = {}
    for line in unrolled(script):
        name, command = re.fullmatch(r"(?:(\w+)=\$\()?(.*?)(?(1)\))", line.strip()).groups()
        words = shlex.split(Template(command).safe_substitute(variables), comments=True)
        if len(words) == 1 and (assignment := re.fullmatch(r"(\w+)=(.*)", words[0])):
            variables[assignment[1]] = assignment[2]
        elif words[:1] == ["gbald"]:
            variables[name] = run_gbald(words[1:], data).strip()
        elif command.startswith("python examples/tutorial_"):  # The others have tests of their own.
            run_example(Path(words[1]).name, *words[2:])


def unrolled(script):
    """Return a script's lines, with continuations joined and ``for`` loops written out."""
    loop = re.compile(r"^for \w+ in (.*?); do\n(.*?)^done\n", re.DOTALL | re.MULTILINE)
    script = loop.sub(lambda found: found[2] * len(found[1].split()), script.replace("\\\n", " "))
    return script.splitlines()


def run_gbald(words, data):
    """Run a command, cut short if it is a study, and return its standard output."""
    name, *arguments = words
    COMMANDS[name].make_context(name, list(arguments))
    if name in ("demo", "label") or (name == "league" and "DIR" in arguments):
        return ""
    if name == "experiment":
        pytest.importorskip("torch")
        words = [*words, f"--data={data}", "--device=cpu", "--show-settings"]
    elif name == "league":
        words = [*words, "--seeds=1", "--rounds=2"]
    elif name == "teach" and "smiles" in Path(arguments[-1]).read_text("utf-8"):
        measure(arguments[-1])
    elif name == "teach":
        classes = list(gbald.Campaign(arguments[0]).classes())
        if "relevant" in classes:
            classes = ["relevant", "not relevant"]
        fill_in(Path(arguments[-1]), classes if len(classes) == 2 else "ab")
    for before, word in zip(words, arguments, strict=False):
        if word in WRITERS and before != "-o" and not Path(word).exists():
            WRITERS[word](Path(word))
    result = CliRunner().invoke(APP, words, catch_exceptions=False)
    assert result.exit_code == 0, f"gbald {shlex.join(words)}\n{result.output}"
    return result.stdout


def fill_in(sheet, labels):
    """Do what the reader is asked to: give the sheet's rows a label, where they have none."""
    with sheet.open(encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file)
    rows = [[*row[:-1], row[-1] or labels[number % 2]] for number, row in enumerate(rows)]
    with sheet.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header, *rows])


@each_page()
def test_commands_and_options_named_in_the_text_exist(page):
    text = page.read_text("utf-8")
    for name, rest in re.findall(r"(?:`|# \w+\.py: )gbald ([a-z]+)([^`\n]*)", text):
        known = {"--help", *(o for p in COMMANDS[name].params for o in p.opts + p.secondary_opts)}
        assert set(re.findall(r"(?<=\s)--?[a-z][\w-]*", rest)) <= known, f"gbald {name}{rest}"


@each_page()
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#\s]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def modules_with_examples():
    package = Path(gbald.__file__).parent
    paths = (path for path in package.rglob("*.py") if ">>> " in path.read_text("utf-8"))
    names = (".".join(path.relative_to(package.parent).with_suffix("").parts) for path in paths)
    return sorted(name.removesuffix(".__init__") for name in names)


@pytest.mark.parametrize("name", modules_with_examples())
def test_docstring_examples(name):
    skip_without_extras(name)
    WRITERS["customers.csv"](Path("customers.csv"))
    examples = doctest.DocTestFinder().find(importlib.import_module(name))
    assert any(test.examples for test in examples)
    runner = doctest.DocTestRunner()
    assert sum(runner.run(test).failed for test in examples) == 0


def test_the_citation_has_the_packages_version():
    assert f"\nversion: {gbald.__version__}\n" in (ROOT / "CITATION.cff").read_text("utf-8")
