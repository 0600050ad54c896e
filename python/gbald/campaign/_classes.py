"""A campaign's list of classes: reading it, adding to it and renaming in it."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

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

#: Names; names with descriptions; or a file of either.
Classes = Iterable[Any] | Mapping[Any, str] | str | os.PathLike[str]
_NAME_HEADERS = (*LABEL_NAMES, "classes", "name", "tag", "category")


def as_classes(given: Classes) -> dict[str, str]:
    """Return each class's description, or "", in the order given."""
    if isinstance(given, str) and not os.path.isfile(given):
        raise TypeError("classes must be a list of names or a file of them, not one string.")
    if isinstance(given, (str, os.PathLike)):
        pairs: Iterable[tuple[Any, Any]] = _read_classes(Path(given))
    else:
        pairs = given.items() if isinstance(given, Mapping) else ((name, "") for name in given)
    cleaned = ((tidy(as_text(name)), as_text(description)) for name, description in pairs)
    return {name: description for name, description in cleaned if name}


def _read_classes(path: Path) -> list[tuple[Any, Any]]:
    """Read a name a line, a JSON list or object, or a table of names and descriptions."""
    suffix = suffix_of(path)
    if suffix in ("", ".txt"):
        return [line.partition("\t")[::2] for line in read_text(path, None).text.splitlines()]
    if suffix in JSON_SUFFIXES:
        values = parse_json(path, read_text(path, None).text)[0]
        if not any(isinstance(value, dict) for value in values):
            return [(name, "") for name in values]
        if len(values) == 1 and not any(fold(key) in _NAME_HEADERS for key in values[0]):
            is_numbered = all(key.isdecimal() for key in values[0])  # as a model's id2label is
            return [(v, "") if is_numbered else (k, v) for k, v in values[0].items()]
    table = read_table(path, TableOptions(header=False))
    if not table.has_header and any(fold(c.text()[0]) in _NAME_HEADERS for c in table.columns):
        table = read_table(path, TableOptions(header=True))
    names = table.get(*_NAME_HEADERS) or table.columns[0]
    others = [column for column in table.columns if column is not names]
    described = table.get("description") or (others[0] if others and not table.has_header else None)
    texts = table.words(described) if described else [""] * len(table)
    return list(zip(table.words(names), texts, strict=True))


def _check_has_classes(store: Store) -> None:
    if not store.settings().task.has_classes:
        raise ValueError("the task is regression, so the campaign has no classes.")


def declare(store: Store, added: dict[str, str], closed: bool | None) -> None:
    """Add classes, and open or close the list. Closing it takes in the classes in use."""
    _check_has_classes(store)
    settings = store.settings()
    closed = settings.closed if closed is None else closed
    names = list(dict.fromkeys([*(store.classes() if closed else settings.classes), *added]))
    if closed and not names:
        raise ValueError("a closed list needs classes; name them first.")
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
    voted = {
        name for votes in store.votes().values() for x in votes.values() for name in classes_in(x)
    }
    if old not in classes and old not in voted:
        raise ValueError(f"there is no class {quote(old)}; there are {name_some(classes, 20)}.")
    if new in ("", old):
        raise ValueError(f"give {quote(old)} another name.")
    if new not in classes:  # declared, so that it is a class even if it is called NA
        store.set(classes=list(dict.fromkeys([*store.settings().classes, old])))
    return store.rename(old, new)
