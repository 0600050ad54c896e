"""What labellers said, and which rows they meant.

``answers`` joins these steps:

1. ``sources`` and ``labelstudio`` make one table of labels in any form.
2. ``tools`` empties the cells that the tool which wrote them does not mean as answers.
3. ``meaning`` turns cells into labels.
4. ``matching`` finds each line's row of the pool, with ``ids`` and ``rewriting``.
5. ``votes`` reduces the answers about a row to its label.

``initial`` uses them for the labels that a pool comes with.
"""

from gbald.io._labels import labelstudio
from gbald.io._labels.answers import Answers, check_numbers_before_gap, read_answers
from gbald.io._labels.columns import (
    CAMPAIGN_COLUMN,
    CHANGED_POOL_COLUMN,
    ID_KEY,
    IDS_STILL_HOLD,
    ONLY_POSITIONS,
    ROW_KEY,
    campaign_name,
)
from gbald.io._labels.guesses import guessed_classes, guessed_probs, read_guess
from gbald.io._labels.ids import IdIndex, RowNumbers, read_ids
from gbald.io._labels.initial import pool_labels
from gbald.io._labels.matching import Target
from gbald.io._labels.meaning import (
    BLANK,
    admit,
    classes_in,
    label_text,
    read_labels,
    with_names,
)
from gbald.io._labels.overwriting import keep_beside, keep_untaught
from gbald.io._labels.rewriting import COMPARED_CHARACTERS
from gbald.io._labels.sources import as_text, is_mapping
from gbald.io._labels.votes import Outcome, Vote, settle

__all__ = [
    "BLANK",
    "CAMPAIGN_COLUMN",
    "CHANGED_POOL_COLUMN",
    "COMPARED_CHARACTERS",
    "IDS_STILL_HOLD",
    "ID_KEY",
    "ONLY_POSITIONS",
    "ROW_KEY",
    "Answers",
    "IdIndex",
    "Outcome",
    "RowNumbers",
    "Target",
    "Vote",
    "admit",
    "as_text",
    "campaign_name",
    "check_numbers_before_gap",
    "classes_in",
    "guessed_classes",
    "guessed_probs",
    "is_mapping",
    "keep_beside",
    "keep_untaught",
    "label_text",
    "labelstudio",
    "pool_labels",
    "read_answers",
    "read_guess",
    "read_ids",
    "read_labels",
    "settle",
    "with_names",
]
