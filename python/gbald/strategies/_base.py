"""The interface of a strategy, and what a strategy may declare about itself."""

from typing import Any, ClassVar, Literal, Protocol, runtime_checkable

from gbald._selection import Selection
from gbald._tasks import TASK_NAMES
from gbald.strategies._pool import Pool

#: What a strategy wants from a model: nothing, (N, C) predictions or (N, K, C) draws.
Needs = Literal["nothing", "predictions", "draws"]

_UNDECLARED = {
    "needs": "predictions",
    "tasks": TASK_NAMES,
    "takes": ("uncertainty", "weights"),
    "streams": False,
    "any_metric": False,
    "direction": 0,
}


@runtime_checkable
class Strategy(Protocol):
    """Any object with this one method can be passed as ``strategy=``.

    It may also declare these attributes, which ``select`` and the loops hold it to:

    - ``needs``: ``"nothing"``, ``"predictions"`` (the default) or ``"draws"``: what a loop
      computes from its model.
    - ``tasks``: the tasks that it serves; by default all.
    - ``takes``: which of ``"uncertainty"``, ``"weights"``, ``"budget"``, ``"target"`` and
      ``"items"`` it reads from the pool. The others are refused. A class that defines ``select``
      without declaring this takes the first two. ``pool.best`` keeps a ranking within the budget,
      and adds up the scores of each item's parts.
    - ``streams``: whether it can work on rows that are read in blocks, which it does if it leaves
      ``pool.X`` and ``pool.probs`` alone. False by default.
    - ``any_metric``: whether it serves the metrics other than ``"euclidean"`` and ``"cosine"``,
      which it does if it takes all distances from ``pool.points`` or ``pool.distances``, or needs
      none. False by default.
    - ``direction``: 1 if it searches for the highest measured values, -1 for the lowest, and by
      default 0. A search is told of failed measurements in ``pool.failed``.
    """

    def select(self, pool: Pool, n: int) -> Selection:
        """Pick ``n`` distinct rows among ``pool.candidates``; 1 ≤ n ≤ their number.

        Under a budget with a total, ``n`` is the most that can fit, and there may be fewer picks.
        """
        ...


class Declarations:
    """The types of the declarations, and the values that most built-in strategies give them."""

    needs: ClassVar[Needs] = "nothing"
    tasks: ClassVar[tuple[str, ...]] = ("classification",)
    takes: ClassVar[tuple[str, ...]]
    streams: ClassVar[bool] = False
    any_metric: ClassVar[bool] = False
    direction: ClassVar[int] = 0


def declared(
    strategy: Strategy,
    name: Literal["needs", "tasks", "takes", "streams", "any_metric", "direction"],
) -> Any:
    """What a strategy declares, or the default that ``Strategy`` describes."""
    if name == "takes":  # A new ``select`` may read more than the one that it overrides.
        for owner in (strategy, *type(strategy).__mro__):
            if own := {"takes", "select"} & set(getattr(owner, "__dict__", ())):
                if name not in own:
                    return _UNDECLARED[name]
                break
    return getattr(strategy, name, _UNDECLARED[name])
