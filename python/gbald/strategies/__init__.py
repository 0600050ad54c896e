"""The strategies of ``gbald.select``, as objects that take settings.

>>> import gbald
>>> from gbald.strategies import GBALD
>>> len(gbald.select([[0.0], [1.0], [2.0]], 2, strategy=GBALD(shortlist=300, eta=0.9)))
2

Each method has a file, and reaches the data through a ``Pool`` alone, as a user's strategy does.
It declares what it needs, takes and serves (see ``Strategy``), and nothing knows it by its class.
``_auto`` holds the parts of the default, and ``_shared`` what several methods use. Pickles name
these modules and saved runs these classes, so neither is ever renamed.
"""

from gbald.strategies._arguments import make_pool as make_pool
from gbald.strategies._arguments import with_items as with_items
from gbald.strategies._arguments import within_budget as within_budget
from gbald.strategies._auto import Auto
from gbald.strategies._badge import BADGE
from gbald.strategies._base import Strategy
from gbald.strategies._base import declared as declared
from gbald.strategies._batch_bald import BatchBALD
from gbald.strategies._best import Maximize, Minimize
from gbald.strategies._find import Find
from gbald.strategies._find import may_mean as may_mean
from gbald.strategies._find import means_other_than as means_other_than
from gbald.strategies._frank_wolfe import FrankWolfe
from gbald.strategies._gal import GAL
from gbald.strategies._gbald import GBALD
from gbald.strategies._hierarchical import Hierarchical
from gbald.strategies._items import as_item_ids as as_item_ids
from gbald.strategies._k_centers import KCenters
from gbald.strategies._k_medoids import KMedoids
from gbald.strategies._lcmd import LCMD
from gbald.strategies._max_herding import MaxHerding
from gbald.strategies._pool import Pool
from gbald.strategies._power_bald import PowerBALD
from gbald.strategies._prob_cover import ProbCover
from gbald.strategies._random import Random
from gbald.strategies._reactive import Reactive
from gbald.strategies._registry import name_of as name_of
from gbald.strategies._registry import resolve as resolve
from gbald.strategies._registry import strategy_names as strategy_names
from gbald.strategies._rules import check_declared as check_declared
from gbald.strategies._rules import check_metric as check_metric
from gbald.strategies._rules import checked_picks as checked_picks
from gbald.strategies._svm_margin import SVMMargin
from gbald.strategies._ted import TED
from gbald.strategies._typiclust import TypiClust
from gbald.strategies._uherding import UHerding
from gbald.strategies._uncertainty import BALD, Entropy, Margin, VariationRatio

__all__ = [
    "BADGE",
    "BALD",
    "GAL",
    "GBALD",
    "LCMD",
    "TED",
    "Auto",
    "BatchBALD",
    "Entropy",
    "Find",
    "FrankWolfe",
    "Hierarchical",
    "KCenters",
    "KMedoids",
    "Margin",
    "MaxHerding",
    "Maximize",
    "Minimize",
    "Pool",
    "PowerBALD",
    "ProbCover",
    "Random",
    "Reactive",
    "SVMMargin",
    "Strategy",
    "TypiClust",
    "UHerding",
    "VariationRatio",
]
