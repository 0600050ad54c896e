"""A small library of made-up amides, with a potency that follows from their three parts."""

import csv
import itertools

import numpy as np

_ACIDS = ["C", "CC(C)", "C1CC1", "c1ccccc1", "c1ccncc1", "Fc1ccccc1", "c1ccsc1", "COC"]
_LINKS = ["C", "CC", "C(C)", "CCO", "CC(F)"]
_TAILS = ["C", "C(F)(F)F", "c2ccccc2", "c2ccc(Cl)cc2", "C2CCOCC2", "C#N", "c2cnccn2", "C(=O)O"]


def library():
    """Return the potency of each of 320 SMILES."""
    rng = np.random.default_rng(0)
    parts = [
        zip(some, rng.normal(size=len(some)), strict=True) for some in (_ACIDS, _LINKS, _TAILS)
    ]
    found = [
        (f"{acid}C(=O)N{link}{tail}", round(float(6 + a + b + c), 2))
        for (acid, a), (link, b), (tail, c) in itertools.product(*parts)
    ]
    return dict(found[place] for place in rng.permutation(len(found)))


def write_library(path):
    write_rows(path, [("name", "smiles"), *((f"M{i}", s) for i, s in enumerate(library()))])


def write_rows(path, rows):
    with open(path, "w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)


def read_rows(path):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def measure(sheet, failures=1):
    """Fill in a sheet as a laboratory would. Its first rows fail."""
    rows, potency = read_rows(sheet), library()
    for place, row in enumerate(rows):
        row["label"] = "failed" if place < failures else potency[row["smiles"]]
    write_rows(sheet, [list(rows[0]), *(row.values() for row in rows)])
