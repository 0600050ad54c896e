"""The names of the columns that gbald writes in sheets and exports, and looks for in labels."""

from gbald.io._tables import Table

#: The column that says which campaign a sheet or a task is from.
CAMPAIGN_COLUMN = "gbald_campaign"
#: Label Studio gives each task a new "id", so a row's id and number go into the task's data.
ID_KEY, ROW_KEY = "gbald_id", "gbald_row"
#: The column of an export that was made after the pool had changed, and its two values.
CHANGED_POOL_COLUMN = "pool_changed"
IDS_STILL_HOLD, ONLY_POSITIONS = "match by id", "no ids"

#: These are gbald's own. A column of the pool with such a name is written with ``(pool)`` after it.
OWN_NAMES = (
    *("row", "id", "score", "labeller", "current", "suggestion", "why", "unsettled"),
    *("prediction", "confidence", "std", "label source", "label note"),
    *(CAMPAIGN_COLUMN, CHANGED_POOL_COLUMN),
)
#: The columns that say who gave an answer, and when.
LABELLER_NAMES = ("labeller", "labeler", "annotator", "_annotator_id", "workerid")
TIME_NAMES = ("updated_at", "labelled_at", "labeled_at", "_timestamp")
#: The columns that `gbald export --answers` adds to the ids and labels.
RECORD_NAMES = ("time", "labeller", "decision", "source")


def is_record_of_answers(table: Table) -> bool:
    """Say whether a table is from `gbald export --answers`."""
    return all(table.get(name) for name in RECORD_NAMES)


def campaign_name(identity: str, revision: int) -> str:
    """Return what a sheet has in ``CAMPAIGN_COLUMN``, for this revision of the campaign's pool."""
    return f"{identity}-{revision}" if revision else identity


def identity_in(name: str) -> str:
    """Return the campaign's identity from what ``campaign_name`` gave."""
    return name.partition("-")[0]
