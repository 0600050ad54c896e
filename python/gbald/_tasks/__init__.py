"""The kinds of label: one class a row, several tags a row, or a number.

Each kind is one ``Task`` object, which holds everything that depends on the kind. Users name a task
in ``task=``, and ``as_task`` turns that name into the object where the call enters the library.
The rest of the code asks the object, and does not compare names.

``as_labels`` checks a user's labels and returns them as ``Labels``.
"""

from gbald._tasks.base import Label, Labels, Task, TaskName
from gbald._tasks.checking import as_labels
from gbald._tasks.classification import CLASSIFICATION
from gbald._tasks.multilabel import MULTILABEL
from gbald._tasks.names import TASK_NAMES, as_task
from gbald._tasks.regression import REGRESSION

__all__ = [
    "CLASSIFICATION",
    "MULTILABEL",
    "REGRESSION",
    "TASK_NAMES",
    "Label",
    "Labels",
    "Task",
    "TaskName",
    "as_labels",
    "as_task",
]
