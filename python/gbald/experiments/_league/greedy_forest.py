"""The league's rival in a search for the best values."""

from dataclasses import dataclass
from typing import ClassVar

from gbald._model import Rows, per_row, take
from gbald._selection import Selection
from gbald._typing import Data
from gbald.kernels import Points
from gbald.strategies import Pool, Random


@dataclass(frozen=True)
class GreedyForest:
    """Picks the rows for which scikit-learn's default random forest predicts the best values.

    ``direction`` is 1 for the highest values, and -1 for the lowest.
    """

    needs: ClassVar[str] = "nothing"
    tasks: ClassVar[tuple[str, ...]] = ("regression",)
    takes: ClassVar[tuple[str, ...]] = ()
    any_metric: ClassVar[bool] = True
    direction: int

    def select(self, pool: Pool, n: int) -> Selection:
        from sklearn.ensemble import RandomForestRegressor

        if pool.labels is None or not pool.can_predict:
            return Random().select(pool, n)
        rows, forest = pool.features, RandomForestRegressor(random_state=pool.seed % 2**32)
        is_dense = isinstance(rows, Points)

        def cells(some: Rows) -> Data:
            return some.values() if is_dense else some

        forest.fit(cells(take(rows, pool.labeled)), pool.labels)
        width = rows.columns if is_dense else 1
        values = per_row(take(rows, pool.candidates), lambda x: forest.predict(cells(x)), width)
        return pool.best(self.direction * values, n)
