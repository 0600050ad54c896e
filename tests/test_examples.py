"""The scripts of examples/ run, on small stand-ins for their data."""

import re
import runpy
from pathlib import Path

import numpy as np
import pytest

from deep.tiny_models import write_text_model
from gbald import datasets
from published_files import images, write_mnist
from stand_ins import EXAMPLES, run_example, write_cifar_subset, write_questions


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_every_script_is_run_by_a_test():
    tests = "".join(path.read_text("utf-8") for path in Path(__file__).parent.rglob("test_*.py"))
    assert [path.name for path in EXAMPLES.glob("*.py") if f'"{path.name}"' not in tests] == []


def test_ones_own_training_loop(capsys):
    pytest.importorskip("torch")
    run_example("torch_training_loop.py")
    last = capsys.readouterr().out.splitlines()[-1]
    assert last.startswith("100 labels") and float(last.split()[-1][:-1]) > 80


def test_mnist(tmp_path, capsys):
    pytest.importorskip("torch")
    write_mnist(tmp_path, images((16, 16), 320))
    run_example("mnist_gbald.py", tmp_path, "--seeds=1", "--steps=1", "--candidates=30")
    assert [line.count("±") for line in capsys.readouterr().out.splitlines()] == [0, 4, 4]
    assert Path("mnist_gbald.png").exists()


def test_the_papers_network_in_mixed_precision():
    torch = pytest.importorskip("torch")
    from gbald.deep import paper_cnn

    network = runpy.run_path(str(EXAMPLES / "bfloat16_cnn.py"))["network"]((1, 8, 8), 3).eval()
    exact, x = paper_cnn((1, 8, 8), 3).eval(), torch.ones(2, 1, 8, 8)
    exact.load_state_dict(network.state_dict())
    assert 0 < (network(x) - exact(x)).abs().max() < 0.01


def test_a_hugging_face_classifier(tmp_path, capsys):
    model = write_text_model(tmp_path / "model")
    write_questions(Path("pool.csv"), 60)
    write_questions(Path("test.csv"), 30)
    options = ["--model", model, "--batch=6", "--candidates=20", "--steps=5"]
    run_example("huggingface_text.py", "pool.csv", "test.csv", *options)
    counts = re.findall(r"(\d+) labels: \d+\.\d%", capsys.readouterr().out)
    assert counts == ["6", "12", "18"]


def test_gals_boundaries(tmp_path):
    rows = np.c_[np.random.default_rng(0).normal(size=(200, 2)), np.ones(200)]
    for name in ("Aggregation.txt", "flame.txt"):
        np.savetxt(name, rows, "%g", "\t")
    run_example("gal_boundaries.py", tmp_path, "shapes.png")
    assert Path("shapes.png").read_bytes().startswith(b"\x89PNG")


def test_the_picture_of_the_kernels_picks():
    run_example("kernel_picks.py", "picks.png")
    assert Path("picks.png").read_bytes().startswith(b"\x89PNG")


def test_cifar_as_folders(tmp_path, monkeypatch):
    image = pytest.importorskip("PIL.Image")
    monkeypatch.setenv("GBALD_DATA", str(tmp_path))
    write_cifar_subset(tmp_path)
    run_example("tutorial_cifar_folders.py")
    assert Path("test-photos.csv").read_text().splitlines()[:3:2] == [
        "id,label",
        "0001.png,automobile",
    ]
    with image.open("photos/0007.png") as photo:
        np.testing.assert_array_equal(photo, datasets.load("cifar10_12k").x[7])
