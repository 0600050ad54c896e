"""The tables of a campaign file.

The first column of each table is its key. ``create_tables`` adds a last column with the record's
checksum. A new table needs only an entry at the end of ``TABLES``: new files and the migration both
create whatever is missing. A column called ``row`` follows its row when the pool changes.
"""

import sqlite3

VERSION = 3
APPLICATION_ID = int.from_bytes(b"GBLD", "big")

# Floats are in columns without a type, which SQLite gives back exactly as they were written.
TABLES = {
    "settings": "name TEXT PRIMARY KEY, json TEXT NOT NULL",
    # Empty when the ids are the row numbers.
    "ids": "row INTEGER PRIMARY KEY, id TEXT NOT NULL",
    # The start of the cells that a sheet showed, to check the sheet against when it comes back.
    "shown": "row INTEGER PRIMARY KEY, json TEXT NOT NULL",
    # The label that follows from each row's answers. Rows without answers are not here.
    "rows": "row INTEGER PRIMARY KEY, label TEXT, is_disputed INTEGER, is_decided INTEGER",
    "batches": """batch INTEGER PRIMARY KEY, time TEXT NOT NULL, kind TEXT NOT NULL,
        strategy TEXT NOT NULL, file TEXT, staged TEXT, labeller TEXT NOT NULL, lease_until,
        details TEXT NOT NULL, step INTEGER NOT NULL""",
    "picks": """pick INTEGER PRIMARY KEY, row INTEGER NOT NULL, score, guess TEXT, confidence,
        probability, is_second INTEGER NOT NULL, batch INTEGER NOT NULL, state TEXT NOT NULL""",
    # Answers are never deleted, so that an old one is recognised when it is taught again.
    "answers": """answer INTEGER PRIMARY KEY, row INTEGER NOT NULL, label TEXT,
        labeller TEXT NOT NULL, seconds NOT NULL, is_decision INTEGER NOT NULL,
        source TEXT NOT NULL, batch INTEGER, written TEXT, is_dated INTEGER NOT NULL, place TEXT,
        digest TEXT, key TEXT, is_withdrawn INTEGER NOT NULL""",
    # Events are only ever appended. The events of one command have the same step.
    "history": """event INTEGER PRIMARY KEY, step INTEGER NOT NULL, time TEXT NOT NULL,
        row INTEGER, state TEXT NOT NULL, label TEXT, source TEXT NOT NULL,
        labeller TEXT NOT NULL""",
    # Notes are only ever appended. A person's last note on a row stands, unless it is empty.
    "notes": """note INTEGER PRIMARY KEY, row INTEGER NOT NULL, labeller TEXT NOT NULL,
        text TEXT NOT NULL, seconds NOT NULL, key TEXT NOT NULL""",
    # The guesses that a check of a model's labels has fixed, in order. They are only ever appended.
    "checks": """place INTEGER PRIMARY KEY, row INTEGER NOT NULL, guess TEXT NOT NULL,
        is_test INTEGER NOT NULL""",
    # Rows whose values changed after they had gone out: when, and the number of the next batch.
    "edits": "row INTEGER PRIMARY KEY, seconds NOT NULL, batch INTEGER NOT NULL",
    # Arrays with a 64-bit integer for each row, such as a hash of its values.
    "arrays": "name TEXT PRIMARY KEY, base64 TEXT NOT NULL",
}
_INDEXES = {
    "ids": ["id"],
    "rows": ["label"],
    "picks": ["row", "batch", "state"],
    "answers": ["row", "key"],
    "notes": ["row", "key"],
}


def create_tables(connection: sqlite3.Connection) -> None:
    """Create the tables that the file lacks, and mark it as being of the current version."""
    connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    connection.execute(f"PRAGMA user_version = {VERSION}")
    present = {name for (name,) in connection.execute("SELECT name FROM sqlite_master")}
    if "totals" not in present:
        columns = "name TEXT PRIMARY KEY, size INTEGER, checksum INTEGER"
        connection.execute(f"CREATE TABLE totals ({columns}) WITHOUT ROWID")
    for table, columns in TABLES.items():
        if table in present:
            continue
        connection.execute(f"CREATE TABLE {table} ({columns}, checksum INTEGER NOT NULL)")
        connection.execute("INSERT INTO totals VALUES (?, 0, 0)", [table])
        for column in _INDEXES.get(table, ()):
            connection.execute(f"CREATE INDEX {table}_by_{column} ON {table} ({column})")
