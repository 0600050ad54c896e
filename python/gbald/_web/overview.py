"""The counts in the side panel, and what the page needs to know in order to ask for a label."""

from __future__ import annotations

import zlib
from typing import Any

from gbald.campaign import Settings, Store, tally

#: So that they fit into one request, in any script.
MAX_GUIDELINES = 20_000
#: The number keys, 1 to 9 and 0.
_KEYS = 10


def read_overview(store: Store) -> dict[str, Any]:
    """Return all that follows from the campaign's file, without the pool or the model."""
    settings, classes, by_row = store.settings(), store.classes(), store.outcomes_in_pool()
    outcomes = by_row.values()
    counts = tally(outcome.label for outcome in outcomes if outcome.label is not None)
    labelled = sum(outcome.label is not None or outcome.is_disputed for outcome in outcomes)
    screening, guidelines = _screening_classes(settings, classes), guidelines_of(store)
    return {
        "revision": store.revision(),
        "task": settings.task.name,
        "control": "yes or no" if screening else _control(settings),
        "screening": screening,
        "seeks_best": bool(settings.direction),
        "classes": classes,
        "descriptions": settings.descriptions,
        "closed": settings.closed,
        "guidelines": guidelines,
        "guidelines_version": version_of(guidelines),
        "labellers": sorted(store.labellers()),
        "labeled": labelled,
        "skipped": len(outcomes) - labelled,
        "pending": len({pick.row for pick in store.out()} - by_row.keys()),
        "disputed": sum(outcome.is_disputed for outcome in outcomes),
        "counts": sorted(([name, counts[name]] for name in classes), key=lambda pair: -pair[1]),
    }


def guidelines_of(store: Store) -> str:
    """Return the lead's guidelines, or "" if there are none."""
    return str(store.setting("guidelines", ""))


def set_guidelines(store: Store, text: str) -> None:
    """Replace the guidelines."""
    if len(text) > MAX_GUIDELINES:
        raise ValueError(
            f"the guidelines have {len(text):,} characters, but may have {MAX_GUIDELINES:,}."
        )
    store.set(guidelines=text.strip())


def version_of(guidelines: str) -> int:
    """Return a number by which an editor notices that someone else has changed the guidelines."""
    return zlib.crc32(guidelines.encode())


def _control(settings: Settings) -> str:
    if not settings.task.has_classes:
        return "number"
    return "tags" if settings.task.has_tags else "class"


def _screening_classes(settings: Settings, classes: list[str]) -> list[str] | None:
    """Return the classes for "yes" and "no", if this is a search with only those two."""
    others = [name for name in classes if name != settings.find]
    if settings.find and settings.task.one_class_per_row and len(others) == 1:
        return [settings.find, *others]
    return None


def stored_keys(store: Store) -> list[str | None]:
    """Return the class of each number key, as ``assign_keys`` last gave them."""
    return list(store.setting("class_keys", []))


def assign_keys(store: Store) -> list[str | None]:
    """Return the class of each number key, or None where a key is free.

    A class keeps its key when it is renamed, and when others come or go. A class without one takes
    the first key that has never been used, or else the first that is free.
    """
    classes, renamed, stored = store.classes(), store.settings().renamed, stored_keys(store)
    keys: list[str | None] = []
    for old_name in stored:
        name = renamed.get(old_name, old_name) if old_name else None
        # After a merge, the class that was there before keeps its own key.
        is_merged = name != old_name and (name in stored or name in keys)
        keys.append(name if name in classes and not is_merged else None)
    for name in classes:
        if name in keys:
            continue
        if len(keys) < _KEYS:
            keys.append(name)
        elif None in keys:
            keys[keys.index(None)] = name
    return keys
