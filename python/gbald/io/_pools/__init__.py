"""A file or a data frame as a pool.

``open_pool`` reads it with ``sources``. ``roles`` decides what each column is for, and ``features``
turns the chosen columns into a matrix, with the help of ``steps`` and ``words``. What was fitted on
the way is the pool's recipe. ``new_rows`` follows a recipe to make the same features of other rows,
and ``likeness`` checks that those rows are like the pool's. A table with a column of SMILES goes
to ``molecules`` in place of ``roles`` and ``features``.

``other_files`` reads a target or a test set as the pool was read, and ``subsets`` writes some of a
pool's rows to a new file.
"""

from gbald.io._pools.abstracts import rows_without_abstract
from gbald.io._pools.cluster import on_cluster
from gbald.io._pools.features import texts_of
from gbald.io._pools.fingerprints import canonical_smiles
from gbald.io._pools.frames import frame_features, is_table
from gbald.io._pools.limits import OTHER_GROUPS, Limits, Quota, RowLimits
from gbald.io._pools.molecule_arrays import embed_molecules
from gbald.io._pools.molecules import choose_smiles, is_for_molecules, own_metric, unreadable_rows
from gbald.io._pools.new_rows import Embed, check_features, open_rows_like, text_rows_like
from gbald.io._pools.opening import open_columns, open_pool
from gbald.io._pools.other_files import (
    as_rows_like,
    columns_in_other,
    read_other,
    read_target,
    vectors_in_other,
    vectors_of,
)
from gbald.io._pools.pool import Names, OpenedPool, PoolOptions, Recipe, Schema, StrPath
from gbald.io._pools.pool_file import PoolFile, read_pool
from gbald.io._pools.probs import read_probs
from gbald.io._pools.rare_terms import without_rare_terms
from gbald.io._pools.roles import find_id, has_id_name, is_unique
from gbald.io._pools.steps import Values, level_of, meaning_of
from gbald.io._pools.subsets import subset_files, write_subset
from gbald.io._pools.texts import default_texts, has_sentences
from gbald.io._pools.words import UNSPACED, combining_marks, name_as_words, rows_of_all_terms

__all__ = [
    "OTHER_GROUPS",
    "UNSPACED",
    "Embed",
    "Limits",
    "Names",
    "OpenedPool",
    "PoolFile",
    "PoolOptions",
    "Quota",
    "Recipe",
    "RowLimits",
    "Schema",
    "StrPath",
    "Values",
    "as_rows_like",
    "canonical_smiles",
    "check_features",
    "choose_smiles",
    "columns_in_other",
    "combining_marks",
    "default_texts",
    "embed_molecules",
    "find_id",
    "frame_features",
    "has_id_name",
    "has_sentences",
    "is_for_molecules",
    "is_table",
    "is_unique",
    "level_of",
    "meaning_of",
    "name_as_words",
    "on_cluster",
    "open_columns",
    "open_pool",
    "open_rows_like",
    "own_metric",
    "read_other",
    "read_pool",
    "read_probs",
    "read_target",
    "rows_of_all_terms",
    "rows_without_abstract",
    "subset_files",
    "text_rows_like",
    "texts_of",
    "unreadable_rows",
    "vectors_in_other",
    "vectors_of",
    "without_rare_terms",
    "write_subset",
]
