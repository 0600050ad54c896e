"""Reading users' files: arrays, and tables as people really save them.

``PoolFile`` and ``read_pool`` are public. The other names are for the rest of gbald, which imports
from here and never from the private packages ``_tables``, ``_pools``, ``_labels`` and
``_embeddings``.
"""

from gbald.io._embeddings import IMAGE_COLUMN as IMAGE_COLUMN
from gbald.io._embeddings import EmbeddedRows as EmbeddedRows
from gbald.io._embeddings import as_seen as as_seen
from gbald.io._embeddings import decode_image as decode_image
from gbald.io._embeddings import list_images as list_images
from gbald.io._embeddings import read_rows as read_rows
from gbald.io._embeddings import relative_to as relative_to
from gbald.io._embeddings import rows_path as rows_path
from gbald.io._embeddings import sample_digest as sample_digest
from gbald.io._embeddings import write_rows as write_rows
from gbald.io._labels import BLANK as BLANK
from gbald.io._labels import CAMPAIGN_COLUMN as CAMPAIGN_COLUMN
from gbald.io._labels import CHANGED_POOL_COLUMN as CHANGED_POOL_COLUMN
from gbald.io._labels import COMPARED_CHARACTERS as COMPARED_CHARACTERS
from gbald.io._labels import ID_KEY as ID_KEY
from gbald.io._labels import IDS_STILL_HOLD as IDS_STILL_HOLD
from gbald.io._labels import ONLY_POSITIONS as ONLY_POSITIONS
from gbald.io._labels import ROW_KEY as ROW_KEY
from gbald.io._labels import Answers as Answers
from gbald.io._labels import IdIndex as IdIndex
from gbald.io._labels import Outcome as Outcome
from gbald.io._labels import RowNumbers as RowNumbers
from gbald.io._labels import Target as Target
from gbald.io._labels import Vote as Vote
from gbald.io._labels import admit as admit
from gbald.io._labels import as_text as as_text
from gbald.io._labels import campaign_name as campaign_name
from gbald.io._labels import check_numbers_before_gap as check_numbers_before_gap
from gbald.io._labels import classes_in as classes_in
from gbald.io._labels import guessed_classes as guessed_classes
from gbald.io._labels import guessed_probs as guessed_probs
from gbald.io._labels import is_mapping as is_mapping
from gbald.io._labels import keep_beside as keep_beside
from gbald.io._labels import keep_untaught as keep_untaught
from gbald.io._labels import label_text as label_text
from gbald.io._labels import labelstudio as labelstudio
from gbald.io._labels import read_answers as read_answers
from gbald.io._labels import read_guess as read_guess
from gbald.io._labels import read_ids as read_ids
from gbald.io._labels import read_labels as read_labels
from gbald.io._labels import settle as settle
from gbald.io._labels import with_names as with_names
from gbald.io._pools import Names as Names
from gbald.io._pools import OpenedPool as OpenedPool
from gbald.io._pools import PoolFile, read_pool
from gbald.io._pools import PoolOptions as PoolOptions
from gbald.io._pools import Recipe as Recipe
from gbald.io._pools import Schema as Schema
from gbald.io._pools import StrPath as StrPath
from gbald.io._pools import Values as Values
from gbald.io._pools import check_features as check_features
from gbald.io._pools import choose_smiles as choose_smiles
from gbald.io._pools import default_texts as default_texts
from gbald.io._pools import draw_molecule as draw_molecule
from gbald.io._pools import embed_molecules as embed_molecules
from gbald.io._pools import find_id as find_id
from gbald.io._pools import frame_features as frame_features
from gbald.io._pools import is_for_molecules as is_for_molecules
from gbald.io._pools import is_table as is_table
from gbald.io._pools import name_as_words as name_as_words
from gbald.io._pools import on_cluster as on_cluster
from gbald.io._pools import open_pool as open_pool
from gbald.io._pools import open_rows_like as open_rows_like
from gbald.io._pools import own_metric as own_metric
from gbald.io._pools import read_probs as read_probs
from gbald.io._pools import rows_without_abstract as rows_without_abstract
from gbald.io._pools import text_rows_like as text_rows_like
from gbald.io._pools import unreadable_rows as unreadable_rows
from gbald.io._pools import without_rare_terms as without_rare_terms
from gbald.io._tables import DELIMITERS as DELIMITERS
from gbald.io._tables import JSON_SUFFIXES as JSON_SUFFIXES
from gbald.io._tables import LABEL_NAMES as LABEL_NAMES
from gbald.io._tables import MISSING as MISSING
from gbald.io._tables import Choices as Choices
from gbald.io._tables import Column as Column
from gbald.io._tables import Columns as Columns
from gbald.io._tables import Layout as Layout
from gbald.io._tables import Table as Table
from gbald.io._tables import TableOptions as TableOptions
from gbald.io._tables import as_cell as as_cell
from gbald.io._tables import beside as beside
from gbald.io._tables import check_folder as check_folder
from gbald.io._tables import check_not_among as check_not_among
from gbald.io._tables import check_table_path as check_table_path
from gbald.io._tables import column_name as column_name
from gbald.io._tables import fold as fold
from gbald.io._tables import guard as guard
from gbald.io._tables import parse_json as parse_json
from gbald.io._tables import read_array as read_array
from gbald.io._tables import read_npz as read_npz
from gbald.io._tables import read_table as read_table
from gbald.io._tables import read_text as read_text
from gbald.io._tables import ris_bytes as ris_bytes
from gbald.io._tables import suffix_of as suffix_of
from gbald.io._tables import table_bytes as table_bytes
from gbald.io._tables import tidy as tidy
from gbald.io._tables import to_arrow as to_arrow
from gbald.io._tables import write_csv as write_csv
from gbald.io._tables import write_table as write_table

__all__ = ["PoolFile", "read_pool"]
