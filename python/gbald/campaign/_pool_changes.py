"""Follow a pool whose rows were edited, removed, inserted or reordered.

A campaign's records name rows by their position in the pool. When rows move, one transaction gives
every record the new position of its row, and raises the pool's ``revision``. Anything that still
holds the old positions, such as a sheet or a running page, is recognised by its older revision.

Rows are matched by their ids. A table without ids is matched by the content of its rows, but only
where that leaves no doubt. A row that has left the pool keeps its records under a number from
``FIRST_REMOVED`` on, and gets them back if its id returns.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gbald._typing import Array, Indices
from gbald._wording import count, name_some, quote
from gbald.campaign._fingerprint import row_hashes
from gbald.campaign._store import FIRST_REMOVED, Store, transaction
from gbald.campaign._stored_pool import HASHES, PoolChanged, StoredPool
from gbald.io import OpenedPool, tidy

#: The names of stored arrays: the hashes of the removed rows, and the rows in order of joining.
_REMOVED_HASHES, _JOIN_ORDER = "removed hashes", "join order"
#: The new position of a row that is not in the pool any more.
_GONE = -1
#: If this many edited rows now hold what other rows held, the ids were given out anew.
_MANY_SHIFTED_ROWS = 5


class CurrentPool(NamedTuple):
    """A campaign's pool as it is now."""

    source: OpenedPool
    #: How often its rows have changed, other than by appending.
    revision: int
    #: Its rows, in the order in which they joined the campaign.
    join_order: Indices
    notes: list[str]


class _KnownRows(NamedTuple):
    """The rows that the campaign knew: first those of the pool, then the removed ones."""

    numbers: Indices
    ids: list[str]
    hashes: Array


def open_current_pool(folder: Path) -> CurrentPool:
    """Read the pool. If its rows have changed, bring the campaign's records up to date first."""
    with transaction(folder) as store:
        stored = StoredPool.load(store)
        ids, join_order = stored.ids(store), store.array(_JOIN_ORDER)
    try:
        source = stored.open(folder, ids)
    except PoolChanged as change:
        with transaction(folder, write=True) as store:
            if StoredPool.load(store) == stored:
                notes = _follow(store, stored, change)
                order = _all_rows_by_joining(store.array(_JOIN_ORDER), len(change.source))
                return CurrentPool(change.source, stored.revision + 1, order, notes)
        return open_current_pool(folder)  # Another command was first.
    stored.save_migration(folder, source)
    order = _all_rows_by_joining(join_order, len(source))
    return CurrentPool(source, stored.revision, order, stored.growth(source))


def take_in_changes(store: Store, folder: Path) -> list[str]:
    """Store what has changed in the pool, and return notes on it. Returns none if nothing has."""
    stored = StoredPool.load(store)
    if stored.is_untouched(folder):
        return []
    try:
        try:
            source = stored.open(folder, stored.ids_at_hand(store))
        except PoolChanged as change:
            return _follow(store, stored, change)
    except (ValueError, OSError, ImportError):  # The caller has a better error to report.
        return []
    stored.save(store, source)
    return stored.growth(source)


def _all_rows_by_joining(stored_order: Indices | None, size: int) -> Indices:
    """Complete the stored order with the rows that were appended since."""
    if stored_order is None:
        return np.arange(size)
    return np.concatenate([stored_order, np.arange(len(stored_order), size)])


def _follow(store: Store, stored: StoredPool, change: PoolChanged) -> list[str]:
    """Give the records their rows' new positions, and return a note. A refusal changes nothing."""
    source, known = change.source, _known_rows(store, stored, change)
    hashes = row_hashes(source)
    if source.id_column:
        positions = _match_by_id(known, source.ids, hashes, change)
    else:
        positions = _match_by_content(store, known, hashes, change)
    is_found = positions != _GONE
    is_edited = is_found & (hashes[positions] != known.hashes)
    has_records = np.isin(known.numbers, list(store.rows_on_record()))
    was_in_pool = known.numbers < FIRST_REMOVED

    is_kept_aside = has_records & ~is_found
    numbers = positions.copy()
    numbers[is_kept_aside] = FIRST_REMOVED + np.arange(is_kept_aside.sum())
    gone = set(known.numbers[~is_found].tolist())
    store.release([pick for pick in store.out() if pick.row in gone], ())

    # Audits and searches hold only for the rows that had joined when their batches were picked.
    # An edited row that nobody has seen is as new to the campaign as an inserted one.
    old_order = _all_rows_by_joining(store.array(_JOIN_ORDER), stored.size)
    stays = (is_found & (has_records | ~is_edited))[old_order]
    staying = positions[old_order[stays]]
    joining = np.setdiff1d(np.arange(len(source)), staying)
    store.renumber(
        dict(zip(known.numbers[has_records].tolist(), numbers[has_records].tolist(), strict=True)),
        pool_sizes=np.concatenate([[0], np.cumsum(stays)]),
    )
    store.mark_edited(positions[is_edited & has_records].tolist())
    store.set_array(_JOIN_ORDER, np.concatenate([staying, joining]))
    store.set_array(_REMOVED_HASHES, known.hashes[is_kept_aside])
    if source.id_column:
        removed_ids = (known.ids[place] for place in np.flatnonzero(is_kept_aside))
        store.replace_ids([*enumerate(source.ids), *enumerate(removed_ids, FIRST_REMOVED)])
    stored.save_revision(store, source, hashes)

    kept_positions = positions[is_found & was_in_pool]
    counts = {
        "edited": int(is_edited.sum()),
        "removed": int((was_in_pool & ~is_found).sum()),
        "added": len(source) - len(kept_positions),
    }
    changes = [f"{count(rows, 'row')} {what}" for what, rows in counts.items() if rows]
    if (np.diff(kept_positions) < 0).any():
        changes.append("rows reordered")
    return [f"the pool has changed ({', '.join(changes)}); each label stays with its row"]


def _known_rows(store: Store, stored: StoredPool, change: PoolChanged) -> _KnownRows:
    if store.fixed_guesses():
        raise change.refusal("The bound of this check holds only for the pool that it began with.")
    if stored.needs_migration:
        raise change.refusal("It was changed before this release of gbald had read it once.")
    hashes = store.array(HASHES)
    if hashes is None:
        raise change.refusal("An array without a table of its rows has nothing to match them by.")
    removed = store.array(_REMOVED_HASHES)
    removed = hashes[:0] if removed is None else removed
    numbers = np.concatenate([np.arange(stored.size), FIRST_REMOVED + np.arange(len(removed))])
    ids = list(store.ids().by_row().values())
    return _KnownRows(numbers, ids, np.concatenate([hashes, removed]))


def _match_by_id(
    known: _KnownRows, ids: Sequence[str], hashes: Array, change: PoolChanged
) -> Indices:
    """Return each known row's new position. Refuses ids that seem to name other rows now."""
    position_of = {name: row for row, name in enumerate(ids)}
    for row, name in enumerate(ids):
        position_of.setdefault(tidy(name), row)
    found = [position_of.get(name, position_of.get(tidy(name), _GONE)) for name in known.ids]
    positions = np.array(found, np.int64)
    is_found = positions != _GONE
    if len(np.unique(positions[is_found])) < is_found.sum():
        raise change.refusal("Two of its ids differed only in their spaces, and now are one.")
    is_same = is_found & (hashes[positions] == known.hashes)
    edited = np.flatnonzero(is_found & ~is_same)
    if len(edited) >= is_same.sum():
        raise change.refusal("Few of its ids still have their values, so it may be another pool.")

    # Numbering the rows anew moves the content of a row to another id. One such move is proof if no
    # other row had that content. Among rows with copies, an edit can do the same by chance.
    values, copies = np.unique(known.hashes, return_counts=True)
    shifted = edited[np.isin(hashes[positions[edited]], known.hashes[~is_same])]
    is_certain = np.isin(hashes[positions[shifted]], values[copies == 1]).any()
    if is_certain or len(shifted) >= _MANY_SHIFTED_ROWS:
        raise change.refusal(
            f"The id {quote(known.ids[shifted[0]])} now has the values that another id had, so the "
            "rows may have been numbered anew."
        )
    return positions


def _match_by_content(
    store: Store, known: _KnownRows, hashes: Array, change: PoolChanged
) -> Indices:
    """Return each known row's new position. Every row that people have worked on must be found."""
    if pending := len(store.out()):
        raise change.refusal(
            f"It has no ids, and answers for {count(pending, 'pending row')} would name the old "
            "positions. Teach or release those rows, and try again."
        )
    old_places, new_rows = defaultdict(list), defaultdict(list)
    for place in np.flatnonzero(known.numbers < FIRST_REMOVED).tolist():
        old_places[int(known.hashes[place])].append(place)
    for row, value in enumerate(hashes.tolist()):
        new_rows[value].append(row)

    worked_on = store.outcomes().keys() | store.notes().keys()
    positions = np.full(len(known.numbers), _GONE)
    in_doubt: list[int] = []
    for value, places in old_places.items():
        rows = new_rows.get(value, [])
        positions[places[: len(rows)]] = rows[: len(places)]
        # Copies of one row can be told apart only if none of them has moved.
        if not (len(places) == len(rows) == 1 or places == rows):
            in_doubt += worked_on.intersection(places)
    if in_doubt:
        raise change.refusal(
            "It has no ids, and rows with answers were edited, removed or have copies: "
            f"{name_some(map(str, sorted(in_doubt)))}."
        )
    if (positions == _GONE).all():
        raise change.refusal("It has no ids, and none of the rows that it had.")
    return positions
