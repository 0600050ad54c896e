"""The kinds of label: one class a row, several tags a row, or a number.

Each kind is one ``Task`` object, which holds everything that depends on the kind. Users name a task
in ``task=``, and ``as_task`` turns that name into the object where the call enters the library.
The rest of the code asks the object, and does not compare names.

Every user's label passes the same checks, whether it comes in a file, a frame or an array:
``no_label`` says which values are no label, and ``new_classes`` which names may become classes.
``admit_labels`` applies both to arrays, and ``gbald.io`` applies them to files.
"""

from gbald._tasks.base import Label, Labels, Task, TaskName
from gbald._tasks.checking import admit_labels, admit_measurements, as_labels, labels_by_row
from gbald._tasks.classification import CLASSIFICATION
from gbald._tasks.multilabel import MULTILABEL
from gbald._tasks.names import TASK_NAMES, as_task
from gbald._tasks.new_classes import FRACTION, admit_classes, split_tags
from gbald._tasks.no_label import FAILED, find_non_labels, is_skip, sets_row_aside
from gbald._tasks.regression import REGRESSION
from gbald._tasks.rules import DECLARE, SPELLING_RULES, Rules, as_missing_labels, plain_words

__all__ = [
    "CLASSIFICATION",
    "DECLARE",
    "FAILED",
    "FRACTION",
    "MULTILABEL",
    "REGRESSION",
    "SPELLING_RULES",
    "TASK_NAMES",
    "Label",
    "Labels",
    "Rules",
    "Task",
    "TaskName",
    "admit_classes",
    "admit_labels",
    "admit_measurements",
    "as_labels",
    "as_missing_labels",
    "as_task",
    "find_non_labels",
    "is_skip",
    "labels_by_row",
    "plain_words",
    "sets_row_aside",
    "split_tags",
]
