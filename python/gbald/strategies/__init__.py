"""The strategies of ``gbald.select``, as objects that take settings.

>>> import gbald
>>> from gbald.strategies import GBALD
>>> len(gbald.select([[0.0], [1.0], [2.0]], 2, strategy=GBALD(shortlist=300, eta=0.9)))
2
"""

from gbald.strategies._auto import Auto
from gbald.strategies._base import Strategy
from gbald.strategies._batch_bald import BatchBALD
from gbald.strategies._gal import GAL
from gbald.strategies._gbald import GBALD
from gbald.strategies._k_centers import KCenters
from gbald.strategies._max_herding import MaxHerding
from gbald.strategies._pool import Pool
from gbald.strategies._random import Random
from gbald.strategies._uncertainty import BALD, Entropy, Margin, VariationRatio

__all__ = [
    "BALD",
    "GAL",
    "GBALD",
    "Auto",
    "BatchBALD",
    "Entropy",
    "KCenters",
    "Margin",
    "MaxHerding",
    "Pool",
    "Random",
    "Strategy",
    "VariationRatio",
]
