"""Stands in for the labellers of the tutorials: fills a sheet with a data set's published labels.

    python examples/tutorial_labeller.py SHEET TRUTH

TRUTH is a CSV file with a header and one line for each row of the pool, its label last.
"""

import csv
import sys


def read(path: str) -> list[list[str]]:
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def published_labels(path: str) -> list[str]:
    return [line[-1] for line in read(path)[1:]]


def main(sheet: str, truth: str) -> None:
    labels = published_labels(truth)
    header, *lines = read(sheet)
    for line in lines:
        line[header.index("label")] = labels[int(line[header.index("row")])]
    with open(sheet, "w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file).writerows([header, *lines])


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
