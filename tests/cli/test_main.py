"""The command as a process."""

import importlib.metadata
import os
import subprocess
import sys

import numpy as np

import gbald

HEAVY = ("torch", "transformers", "pandas", "openpyxl", "PIL.Image")
HIDE = """
import sys
class Hider:
    def find_spec(name, *_):
        if name in {modules!r}:
            raise ModuleNotFoundError(f"No module named {{name!r}}", name=name)
sys.meta_path.insert(0, Hider)
"""


def without(modules, *arguments, **options):
    """Run the command as if these modules were not installed."""
    code = HIDE.format(modules=modules) + "import gbald.__main__ as m"
    command = [sys.executable, "-c", f"{code}; m.main()", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, check=False, **options)


def test_help_needs_nothing_heavy():
    result = without((*HEAVY, "pyarrow", "sklearn", "matplotlib", "scipy"), "--help")
    assert result.returncode == 0, result.stderr
    assert all(name in result.stdout for name in (b"select", b"teach", b"export"))


def test_version():
    result = subprocess.run([sys.executable, "-m", "gbald", "--version"], capture_output=True)
    assert result.stdout.decode().strip() == f"gbald {gbald.__version__}"


def test_csv_is_read_on_the_base_install_and_printed_as_utf8(tmp_path):
    (tmp_path / "pool.csv").write_text("id,x\n猫,1.5\né,2\n", encoding="utf-8")
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    result = without(HEAVY, "select", tmp_path / "pool.csv", "-n", 2, env=ascii_only)
    assert {line.split(",")[1] for line in result.stdout.decode().split()} == {"id", "猫", "é"}


def test_texts_go_to_saved_predictions_on_the_base_install(tmp_path):
    texts = [f"my {thing} is late, week {i}" for i in range(10) for thing in ("card", "parcel")]
    (tmp_path / "pool.csv").write_text("text\n" + "".join(f'"{text}"\n' for text in texts))
    (tmp_path / "labels.csv").write_text("id,label\n0,bank\n1,post\n2,bank\n3,post\n")
    (tmp_path / "new.txt").write_text("where is the parcel\nwhere is the card\n")
    commands = ["select pool.csv -n 2", "init run pool.csv", "teach run labels.csv"]
    commands += ["export run --model m.gbald", "predict m.gbald new.txt -o out.csv"]
    code = HIDE.format(modules=HEAVY) + (
        "from gbald.cli import build_app"
        f"\nfor line in {commands!r}: assert not build_app()(line.split(), standalone_mode=False)"
    )
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
    lines = (tmp_path / "out.csv").read_text().splitlines()
    assert [line.split(",")[-2] for line in lines] == ["prediction", "post", "bank"]


def test_a_missing_extra_gives_its_install_command(tmp_path):
    (tmp_path / "pool.xlsx").touch()
    (tmp_path / "texts.csv").write_text("text\nMy card is late\nMy card is lost\n")
    for command, name, extra in (
        (["select", "-n", 1], "pool.xlsx", "tables"),
        (["embed"], "texts.csv", "embed"),
    ):
        result = without(HEAVY, *command, tmp_path / name)
        (error,) = result.stderr.decode().splitlines()
        assert result.returncode == 1
        assert f'pip install ".[{extra}]"' in error


def test_a_reader_that_leaves_early_causes_no_traceback(tmp_path):
    np.save(tmp_path / "pool.npy", np.random.default_rng(0).normal(size=(20_000, 1)))
    command = [sys.executable, "-m", "gbald", "boundary", tmp_path / "pool.npy"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline().strip() == b"row,id,kind,score"
        process.stdout.close()
        assert all(line.startswith(b"note: ") for line in process.stderr)


def test_the_version_is_the_installed_one():
    assert gbald.__version__ == importlib.metadata.version("gbald")
