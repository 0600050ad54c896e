"""Small versions of the files that the docs and examples ask their reader for."""

import runpy
import string
import sys
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

from curating import corpus, held_out, save, wanted
from molecules import library, write_library
from published_files import images

EXAMPLES = Path(__file__).parents[1] / "examples"
ROWS = 300


def run_example(script, *arguments):
    """Run a script of examples/ as ``python`` would, but in this process."""
    with mock.patch.multiple(
        sys, argv=[script, *map(str, arguments)], path=[str(EXAMPLES), *sys.path]
    ):
        runpy.run_path(str(EXAMPLES / script), run_name="__main__")


def questions(n_rows):
    """Texts, and their classes; each of the three has letters of its own."""
    rng = np.random.default_rng(n_rows)
    letters = np.reshape(list(string.ascii_lowercase[:24]), (3, 8))
    return [(" ".join(rng.choice(letters[i % 3], 5)), f"topic {i % 3}") for i in range(n_rows)]


def write_questions(path, n_rows):
    _write_csv(path, "text,category", questions(n_rows))


def write_cifar_subset(folder):
    data = images((32, 32, 3), 160, 10)
    arrays = {"x_train": data.x, "y_train": data.y, "x_test": data.x_test, "y_test": data.y_test}
    np.savez(folder / "cifar10_12k.npz", **arrays)


def _write_csv(path, header, rows):
    path.write_text("\n".join([header, *(",".join(map(str, row)) for row in rows)]) + "\n")


def _numbers(columns):
    return np.random.default_rng(0).normal(size=(ROWS, columns))


def _customers(path):
    rows = [
        (f"Customer {i}", f"Called about order {i}", a, b, ("no", "yes")[int(a > b)] * (i % 3 == 0))
        for i, (a, b) in enumerate(_numbers(2).round(3))
    ]
    _write_csv(path, "name,notes,age,spend,churned", rows)


def _tickets(path):
    book = pytest.importorskip("openpyxl").Workbook()
    for row in [("message", "team"), *questions(10)]:
        book.active.append(row)
    book.save(path)


def _messages(path, n_rows):
    words = ["card", "refund", "late", "lost", "fee", "transfer", "blocked", "rate", "cash", "app"]
    texts = (" ".join(five) for five in np.random.default_rng(n_rows).choice(words, (n_rows, 5)))
    _write_csv(path, "id,message", ((f"t{i}", f"My {text}") for i, text in enumerate(texts)))


def _guessed(path):
    rng = np.random.default_rng(0)
    words = ["study", "finds", "new", "cure", "for", "climate", "report", "says", "no", "risk"]
    texts = [" ".join(five) for five in rng.choice(words, (ROWS, 5))]
    cells = zip(texts, rng.choice(["real", "misinfo"], ROWS), rng.random(ROWS), strict=True)
    _write_csv(path, "text,llm_label,llm_confidence", cells)


def _references(path):
    words = ["aspirin", "stroke", "trial", "mice", "diet", "cohort", "dose", "pain", "risk", "age"]
    texts = (" ".join(some) for some in np.random.default_rng(0).choice(words, (ROWS, 12)))
    path.write_text("".join(f"TY  - JOUR\nTI  - {t[:40]}\nAB  - {t}\nER  - \n\n" for t in texts))


def _photos(path):
    path.mkdir()
    for number, pixels in enumerate(images((8, 8, 3), 4).x):
        pytest.importorskip("PIL.Image").fromarray(pixels).save(path / f"{number}.png")


#: The writer of each file, by the name that it has in the docs.
WRITERS = {
    "banking77_test.csv": lambda path: write_questions(path, 30),
    "banking77_train.csv": lambda path: write_questions(path, 520),
    "corpus.csv": lambda path: save(path, corpus()),
    "customers.csv": _customers,
    "embeddings.npy": lambda path: np.save(path, _numbers(8)),
    "headlines.csv": _guessed,
    "labels.csv": lambda path: _write_csv(path, "row,label", enumerate("abab")),
    "library.csv": write_library,
    "measured.csv": lambda path: _write_csv(path, "smiles,pki", [*library().items()][:30]),
    "new-tickets.csv": lambda path: _messages(path, 20),
    "photos/": _photos,
    "points.txt": lambda path: np.savetxt(path, _numbers(3)),
    "pool.csv": _customers,
    "probs.npy": lambda path: np.save(path, np.random.default_rng(0).dirichlet([1, 1], ROWS)),
    "references.ris": _references,
    "test.csv": lambda path: save(path, held_out()),
    "tickets.csv": lambda path: _messages(path, ROWS),
    "tickets.npy": lambda path: np.save(path, _numbers(8)),
    "tickets.xlsx": _tickets,
    "wanted.csv": lambda path: save(path, wanted()),
}
