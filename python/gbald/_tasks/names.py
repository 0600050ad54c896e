"""The names that users give in ``task=``."""

from gbald._checks import check_choice
from gbald._tasks.base import Task
from gbald._tasks.classification import CLASSIFICATION
from gbald._tasks.multilabel import MULTILABEL
from gbald._tasks.regression import REGRESSION

_BY_NAME: dict[str, Task] = {task.name: task for task in (CLASSIFICATION, MULTILABEL, REGRESSION)}
TASK_NAMES = tuple(_BY_NAME)


def as_task(name: str) -> Task:
    """Return the task of this name, or refuse an unknown one."""
    check_choice(name, "task", TASK_NAMES)
    return _BY_NAME[name]
