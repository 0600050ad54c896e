"""A file or a data frame as a pool.

``open_pool`` reads it with ``sources``. ``roles`` decides what each column is for, and ``features``
turns the chosen columns into a matrix, with the help of ``steps`` and ``words``. What was fitted on
the way is the pool's recipe. ``new_rows`` follows a recipe to make the same features of other rows,
and ``likeness`` checks that those rows are like the pool's. A table with a column of SMILES goes
to ``molecules`` in place of ``roles`` and ``features``.
"""

from gbald.io._pools.abstracts import rows_without_abstract
from gbald.io._pools.cluster import on_cluster
from gbald.io._pools.fingerprints import draw_molecule
from gbald.io._pools.frames import frame_features, is_table
from gbald.io._pools.molecule_arrays import embed_molecules
from gbald.io._pools.molecules import choose_smiles, is_for_molecules, own_metric, unreadable_rows
from gbald.io._pools.new_rows import check_features, open_rows_like, text_rows_like
from gbald.io._pools.opening import open_pool
from gbald.io._pools.pool import Names, OpenedPool, PoolOptions, Recipe, Schema, StrPath
from gbald.io._pools.pool_file import PoolFile, read_pool
from gbald.io._pools.probs import read_probs
from gbald.io._pools.rare_terms import without_rare_terms
from gbald.io._pools.roles import find_id
from gbald.io._pools.steps import Values
from gbald.io._pools.texts import default_texts
from gbald.io._pools.words import name_as_words

__all__ = [
    "Names",
    "OpenedPool",
    "PoolFile",
    "PoolOptions",
    "Recipe",
    "Schema",
    "StrPath",
    "Values",
    "check_features",
    "choose_smiles",
    "default_texts",
    "draw_molecule",
    "embed_molecules",
    "find_id",
    "frame_features",
    "is_for_molecules",
    "is_table",
    "name_as_words",
    "on_cluster",
    "open_pool",
    "open_rows_like",
    "own_metric",
    "read_pool",
    "read_probs",
    "rows_without_abstract",
    "text_rows_like",
    "unreadable_rows",
    "without_rare_terms",
]
