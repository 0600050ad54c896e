"""What ``gbald embed`` writes for molecules: fingerprints that later commands stream from disk."""

from pathlib import Path

import numpy as np

from gbald._files import replacing
from gbald._wording import count
from gbald.io._embeddings import EmbeddedRows, read_rows, rows_path, sample_digest, write_rows
from gbald.io._pools.molecules import add_molecules, molecule_roles
from gbald.io._pools.opening import add_ids
from gbald.io._pools.pool import MOLECULE, OpenedPool, PoolOptions
from gbald.io._tables import Column, Table, check_folder


def embed_molecules(table: Table, smiles: Column, output: Path, id_column: str | None) -> list[str]:
    """Write the fingerprints and their rows file, and return notes for the user."""
    if output.suffix.lower() != ".npy":
        raise ValueError(f"fingerprints are written as .npy, so {output} needs that extension.")
    check_folder(output)
    earlier = read_rows(rows_path(output))
    if output.exists() and not (earlier and earlier.encoder.get("kind") == MOLECULE):
        raise FileExistsError(f"{output} holds something else. Delete it, or pass another -o.")
    pool, options = OpenedPool(table.path, None, table), PoolOptions(id_column=id_column)
    molecule_roles(pool, smiles, options, None)
    add_ids(pool)
    pool.notes = list(table.notes)
    add_molecules(pool, smiles, options)

    readable = [c for c in table.columns if not c.is_vector and not table.garbled(c)]
    rows = EmbeddedRows(
        {"kind": MOLECULE},
        columns={column.name: column.text() for column in [*readable, smiles]},
        keys=[""] * len(pool),
        shown=smiles.name,
        id_column=pool.id_name,
        unreadable=dict.fromkeys(map(str, pool.unreadable), "the SMILES cannot be parsed"),
        digest=sample_digest(pool.X),
    )
    with replacing(output) as temporary:
        with temporary.open("wb") as file:
            np.save(file, pool.X)
        write_rows(rows_path(output), rows)
    size = f"{count(len(pool), 'row')} of {pool.X.shape[1]:,} counts"
    return [*pool.notes, f"wrote {size} to {output}, and {rows_path(output)}"]
