"""Saved results, format version 1.

::

    FOLDER/NAME.json        a study: its settings, its views and the key of each run
    FOLDER/runs/KEY.jsonl   a run: a header, one line a round, and a last line once it is finished
    FOLDER/data/KEY.txt     a fingerprint of the rows that a data recipe gave

A run's key is a hash of all that decides it, so studies in one folder share identical runs. Run
files are only appended to, and a reader takes round i from the first whole line numbered i. A
line torn by a kill is therefore skipped, and a round written by two processes counts once.

A key covers an estimator's arguments, but no code. So a league of ``linear`` from before
scikit-learn 1.10, which renamed C, still opens under a later version but does not resume.
"""

from __future__ import annotations

import json
import os
import platform
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gbald._files import create_folder, write_text
from gbald.experiments._curve import LearningCurve, Round, curve_from

FORMAT = "gbald-results"
VERSION = 1
_PACKAGES = ("gbald", "numpy", "scipy", "sklearn", "torch")


@dataclass(frozen=True)
class SavedRun:
    """One arm on one data set under one seed, as far as it got."""

    group: str
    arm: str
    seed: int
    rounds: list[Round]
    finished: bool
    versions: list[dict[str, str]]


@dataclass(frozen=True)
class Results:
    """A study as it is saved.

    Attributes:
        name, title, settings: What was run.
        runs: One entry for each group (a data set or condition), arm (a strategy) and seed, with
            the fields ``group``, ``arm``, ``seed``, ``rounds``, ``finished`` and ``versions``.
        views: The tables and plots that its report shows.
    """

    name: str
    title: str
    settings: dict[str, Any]
    runs: list[SavedRun]
    views: list[dict[str, Any]]

    def finished_runs(self) -> dict[str, dict[str, list[SavedRun]]]:
        """Return the finished runs by group and arm."""
        groups: dict[str, dict[str, list[SavedRun]]] = {}
        for run in self.runs:
            if run.finished:
                groups.setdefault(run.group, {}).setdefault(run.arm, []).append(run)
        return groups

    def curves(self) -> dict[str, dict[str, dict[int, LearningCurve]]]:
        """Return the curves of the finished runs by group, arm and seed."""
        scoring = self.settings.get("scoring", "accuracy")
        return {
            group: {
                arm: {run.seed: curve_from(run.rounds, arm, scoring) for run in runs}
                for arm, runs in arms.items()
            }
            for group, arms in self.finished_runs().items()
        }


def load_results(folder: str | os.PathLike[str], name: str) -> Results:
    """Read the study ``name`` from a results folder, finished or not."""
    path = Path(folder) / f"{name}.json"
    if not path.is_file():
        held = ", ".join(sorted(other.stem for other in Path(folder).glob("*.json"))) or "none"
        raise FileNotFoundError(f"{folder} has no results of {name!r} (it holds: {held})")
    study = _read_study(path)
    runs = [
        SavedRun(run["group"], run["arm"], run["seed"], *RunFile(Path(folder), run["key"]).read())
        for run in study["runs"]
    ]
    return Results(study["name"], study["title"], study["settings"], runs, study["views"])


def declare_study(folder: Path, study: Mapping[str, Any]) -> None:
    """Save what a study is, unless the folder holds its runs under other settings."""
    path = folder / f"{study['name']}.json"
    new = json.loads(json.dumps({"format": FORMAT, "version": VERSION, **study}))
    if path.exists():
        old = _read_study(path)
        if old == new:
            return
        has_run = any(RunFile(folder, run["key"]).read()[0] for run in old["runs"])
        if has_run and (changes := _changes(old, new)):
            raise ValueError(
                f"{folder} holds {study['name']} with other settings ({'; '.join(changes[:4])}). "
                f"Use another folder, or delete {path.name}: runs that still match are kept"
            )
    create_folder(folder)
    create_folder(folder / "runs")  # Other processes write the runs, and know no sources.
    create_folder(folder / "data")
    write_text(path, json.dumps(new, indent=1) + "\n")


def check_fingerprint(folder: Path, key: str, fingerprint: str, group: str) -> None:
    """Refuse rows that differ from those the folder's earlier runs were given."""
    path = folder / "data" / f"{key}.txt"
    if not path.exists():
        path.parent.mkdir(exist_ok=True)
        write_text(path, f"{fingerprint}\n")
    elif path.read_text(encoding="utf-8").strip() != fingerprint:
        raise ValueError(
            f"the data of {group!r} differ from those behind the results in {folder}; "
            "restore them, or use another folder"
        )


class RunFile:
    """The rounds of one run."""

    def __init__(self, folder: Path, key: str) -> None:
        self.path = folder / "runs" / f"{key}.jsonl"

    def read(self) -> tuple[list[Round], bool, list[dict[str, str]]]:
        """Return the rounds so far, whether they are all, and the versions that made them."""
        rounds: list[Round] = []
        versions = []
        finished = False
        for line in self.path.read_bytes().splitlines() if self.path.exists() else ():
            try:
                entry = json.loads(line)
            except ValueError:
                continue
            if not isinstance(entry, dict):
                continue
            if "format" in entry:
                _check_format(entry, self.path)
                versions.append(entry["versions"])
            elif entry.pop("round", None) == len(rounds):
                rounds.append(entry)
            elif entry.get("finished") == len(rounds):
                finished = True
        return rounds, finished, versions

    def begin(self, description: Mapping[str, Any]) -> None:
        """Record what is being run, and by which package versions; again at each resumption."""
        self.path.parent.mkdir(exist_ok=True)
        header = {"format": FORMAT, "version": VERSION, **description, "versions": _versions()}
        self._append(header, lead="\n" if self.path.exists() else "")

    def add(self, number: int, record: Round) -> None:
        """Save one round."""
        self._append({"round": number, **record})

    def finish(self, n_rounds: int) -> None:
        """Mark the run as complete."""
        self._append({"finished": n_rounds})

    def _append(self, entry: Mapping[str, Any], lead: str = "") -> None:
        with self.path.open("ab") as stream:
            stream.write(f"{lead}{json.dumps(entry, separators=(',', ':'))}\n".encode())


def _versions() -> dict[str, str]:
    loaded = {name: str(sys.modules[name].__version__) for name in _PACKAGES if name in sys.modules}
    return {"python": platform.python_version(), **loaded}


def _check_format(entry: Any, path: Path) -> None:
    if not isinstance(entry, dict) or entry.get("format") != FORMAT:
        raise ValueError(f"{path} is not a gbald results file; use another folder")
    if entry.get("version") != VERSION:
        raise ValueError(
            f"{path} has format version {entry.get('version')}, and this gbald reads {VERSION}; "
            "upgrade gbald"
        )


def _read_study(path: Path) -> dict[str, Any]:
    try:
        study: dict[str, Any] = json.loads(path.read_bytes())
    except ValueError as error:
        raise ValueError(
            f"{path} is damaged ({error}); delete it and run the study again, which keeps its runs"
        ) from error
    _check_format(study, path)
    return study


def _changes(old: Mapping[str, Any], new: Mapping[str, Any]) -> list[str]:
    before, after = old["settings"], new["settings"]
    same_runs = old["runs"] == new["runs"]
    # A release may add a setting whose default leaves the runs as they were.
    names = before if same_runs else {**before, **after}
    changes = [
        f"{name} was {before.get(name)}, and is now {after.get(name)}"
        for name in names
        if before.get(name) != after.get(name)
    ]
    if not changes and not same_runs:
        changes.append("its arms or data are not the same")
    return changes
