"""A table of texts with copies, sources and a leaked test set, and a way to run commands on it."""

import csv
import io
import shlex
from pathlib import Path

import numpy as np
from typer.testing import CliRunner

from gbald.cli import build_app

APP = build_app()
SOURCES = ("web", "forum", "mail")
TOPICS = [
    ["card", "lost", "stolen", "pin", "blocked", "chip", "wallet", "replace"],
    ["transfer", "late", "abroad", "euro", "pending", "account", "send", "money"],
    ["refund", "shop", "order", "return", "charged", "twice", "receipt", "cancel"],
]
#: The first rows are distinct. Row 90 + i repeats row i, and the test set has rows 20 to 24.
DISTINCT, COPIES, LEAKED = 90, 10, range(20, 25)


def texts(size, seed, topics=(0, 1, 2)):
    rng = np.random.default_rng(seed)
    lengths = rng.integers(5, 12, size)
    words = (rng.choice(TOPICS[topics[i % len(topics)]], n) for i, n in enumerate(lengths))
    return [" ".join(some) for some in words]


def corpus():
    cells = texts(DISTINCT, 0)
    cells += [f"{text.upper()}!" for text in cells[:COPIES]]
    rows = ([f"t{i}", text, SOURCES[i // 7 % 3], len(text.split())] for i, text in enumerate(cells))
    return [["id", "text", "source", "tokens"], *rows]


def held_out():
    leaked = [f"{corpus()[row + 1][1].capitalize()}." for row in LEAKED]
    return [["text", "label"], *([text, "yes"] for text in [*texts(10, 1), *leaked])]


def wanted():
    return [["text"], *([text] for text in texts(12, 2, topics=[2]))]


def save(path, rows):
    with Path(path).open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(rows)


def save_all():
    save("texts.csv", corpus())
    save("test.csv", held_out())
    save("wanted.csv", wanted())


def invoke(line):
    return CliRunner().invoke(APP, shlex.split(line), catch_exceptions=False)


def run(line):
    """Return the table that a command prints, and its notes."""
    result = invoke(line)
    assert result.exit_code == 0, result.stderr
    return list(csv.DictReader(io.StringIO(result.stdout))), result.stderr


def refusal(line):
    result = invoke(line)
    assert result.exit_code == 1, result.stderr
    return result.stderr.splitlines()[-1]
