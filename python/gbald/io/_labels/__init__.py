"""What labellers said, and which rows they meant.

Labels in any form become one table (``sources``, ``labelstudio``). Its cells become labels
(``meaning``) and its lines rows of the pool (``matching``, ``ids``); ``answers`` joins these steps.
``votes`` reduces the answers about a row to its label.
"""

from gbald.io._labels import labelstudio
from gbald.io._labels.answers import Answers, pool_labels, read_answers
from gbald.io._labels.ids import IdIndex, RowNumbers, read_ids
from gbald.io._labels.matching import COMPARED_CHARACTERS, Target
from gbald.io._labels.meaning import (
    BLANK,
    SPELLING_RULES,
    Rules,
    admit,
    classes_in,
    label_text,
    read_labels,
    with_names,
)
from gbald.io._labels.overwriting import keep_beside, keep_untaught
from gbald.io._labels.sources import as_text, is_mapping
from gbald.io._labels.votes import Outcome, Vote, settle

__all__ = [
    "BLANK",
    "COMPARED_CHARACTERS",
    "SPELLING_RULES",
    "Answers",
    "IdIndex",
    "Outcome",
    "RowNumbers",
    "Rules",
    "Target",
    "Vote",
    "admit",
    "as_text",
    "classes_in",
    "is_mapping",
    "keep_beside",
    "keep_untaught",
    "label_text",
    "labelstudio",
    "pool_labels",
    "read_answers",
    "read_ids",
    "read_labels",
    "settle",
    "with_names",
]
