"""The interface of a strategy."""

from typing import Literal, Protocol, runtime_checkable

from gbald._selection import Selection
from gbald.strategies._pool import Pool

#: What a strategy wants from a model: nothing, (N, C) predictions or (N, K, C) draws.
Needs = Literal["nothing", "predictions", "draws"]


@runtime_checkable
class Strategy(Protocol):
    """Any object with this one method can be passed as ``strategy=``.

    It may also have a ``needs`` attribute of ``"nothing"``, ``"predictions"`` or ``"draws"``,
    which tells a loop what to compute from its model.
    """

    def select(self, pool: Pool, n: int) -> Selection:
        """Pick ``n`` distinct rows among ``pool.candidates``; 1 ≤ n ≤ their number."""
        ...
