"""A campaign's list of classes: reading it, adding to it and renaming in it."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any

from gbald._tasks import DECLARE
from gbald._wording import name_some, quote
from gbald.campaign._store import Store
from gbald.io import (
    JSON_SUFFIXES,
    LABEL_NAMES,
    TableOptions,
    as_text,
    classes_in,
    fold,
    parse_json,
    read_table,
    read_text,
    suffix_of,
    tidy,
)
from gbald.strategies import may_mean

#: Names; names with descriptions; or a file of either.
Classes = Iterable[Any] | Mapping[Any, str] | str | os.PathLike[str]
_NAME_HEADERS = (*LABEL_NAMES, "classes", "name", "tag", "category")


def as_classes(given: Classes) -> dict[str, str]:
    """Return each class's description, or "", in the order given."""
    if isinstance(given, str) and not os.path.isfile(given):
        raise TypeError("classes must be a list of names or a file of them, not one string.")
    pairs: Iterable[tuple[Any, Any]]
    if isinstance(given, str | os.PathLike):
        pairs = _read_classes(Path(given))
    elif isinstance(given, Mapping):
        pairs = given.items()
    else:
        pairs = ((name, "") for name in given)
    cleaned = ((tidy(as_text(name)), as_text(description)) for name, description in pairs)
    return {name: description for name, description in cleaned if name}


def _read_classes(path: Path) -> list[tuple[Any, Any]]:
    """Read a name a line, a JSON list or object, or a table of names and descriptions."""
    suffix = suffix_of(path)
    if suffix in ("", ".txt"):
        lines = (line.partition("\t") for line in read_text(path, None).text.splitlines())
        return [(name, description) for name, _, description in lines]
    if suffix in JSON_SUFFIXES:
        values = parse_json(path, read_text(path, None).text)[0]
        if not any(isinstance(value, dict) for value in values):
            return [(name, "") for name in values]
        if len(values) == 1 and not any(fold(key) in _NAME_HEADERS for key in values[0]):
            (mapping,) = values
            if all(key.isdecimal() for key in mapping):  # a model's id2label
                return [(name, "") for name in mapping.values()]
            return list(mapping.items())
    return _classes_in_table(path)


def _classes_in_table(path: Path) -> list[tuple[str, str]]:
    table = read_table(path, TableOptions(header=False))
    if not table.has_header and any(fold(c.text()[0]) in _NAME_HEADERS for c in table.columns):
        table = read_table(path, TableOptions(header=True))
    names = table.get(*_NAME_HEADERS) or table.columns[0]
    descriptions = table.get("description")
    if not table.has_header and len(table.columns) > 1:
        descriptions = table.columns[1]
    texts = table.words(descriptions) if descriptions else [""] * len(table)
    return list(zip(table.words(names), texts, strict=True))


def opposite_of(sought: str) -> str:
    """Return the class that a search offers for the other rows, unless the user names one."""
    return f"not {sought}"


def check_classes_of_search(store: Store, names: Collection[str]) -> None:
    """In a search, refuse new classes that may be other words for the class that is sought."""
    sought = store.settings().find
    if sought is None:
        return
    others = set(store.classes()) - {sought}
    new = set(names) - others - {sought}
    if not new:
        return
    opposite = opposite_of(sought)
    if opposite not in names and opposite not in store.state().labels.values():
        others.discard(opposite)  # Nobody has used it, so the labellers' word can take its place.
    check_other_classes(sought, new, others)


def check_other_classes(sought: str, new: Collection[str], others: Collection[str]) -> None:
    """Let a search have one class for the rows that are not sought. More must be declared.

    A row of any other class counts as not found, so ``include`` in place of ``relevant`` would
    make the search miss such rows and stop early.
    """
    may_mean_sought = any(may_mean(name, sought) for name in new)
    if new and (len(new) + len(others) > 1 or may_mean_sought):
        raise ValueError(
            f"only {quote(sought)} counts as found, and the labels have {name_some(sorted(new))}, "
            f"which may include another word for it. No label was taken. Write {quote(sought)} "
            f"where that is meant. If they are all other classes, {DECLARE}."
        )


def _check_has_classes(store: Store) -> None:
    if not store.settings().task.has_classes:
        raise ValueError("the task is regression, so the campaign has no classes.")


def declare(store: Store, added: dict[str, str], closed: bool | None) -> None:
    """Add classes, and open or close the list. Closing it takes in the classes in use."""
    _check_has_classes(store)
    settings = store.settings()
    closed = settings.closed if closed is None else closed
    so_far = store.classes() if closed else settings.classes
    names = list(dict.fromkeys([*so_far, *added]))
    if closed and not names:
        raise ValueError("the list of classes is empty, so it cannot be closed. Add classes first.")
    store.set(
        classes=names,
        closed=closed,
        renamed={old: new for old, new in settings.renamed.items() if old not in added},
        descriptions=settings.descriptions | {name: text for name, text in added.items() if text},
    )


def rename(store: Store, old: Any, new: Any) -> int:
    """Rename a class, or merge it into another. Returns how many rows had it."""
    _check_has_classes(store)
    old, new, classes = tidy(as_text(old)), tidy(as_text(new)), store.classes()
    every_vote = (label for votes in store.votes().values() for label in votes.values())
    voted = {name for label in every_vote for name in classes_in(label)}
    if old not in classes and old not in voted:
        raise ValueError(f"there is no class {quote(old)}; there are {name_some(classes, 20)}.")
    if new in ("", old):
        raise ValueError(f"give {quote(old)} another name.")
    if new not in classes:  # Declare it, so that it is a class even if its new name is NA.
        store.set(classes=list(dict.fromkeys([*store.settings().classes, old])))
    return store.rename(old, new)
