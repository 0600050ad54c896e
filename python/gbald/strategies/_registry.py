"""The one table of strategy names."""

import difflib
from typing import Any

from gbald.strategies._auto import Auto
from gbald.strategies._badge import BADGE
from gbald.strategies._base import Strategy
from gbald.strategies._batch_bald import BatchBALD
from gbald.strategies._best import Maximize, Minimize
from gbald.strategies._find import Find
from gbald.strategies._frank_wolfe import FrankWolfe
from gbald.strategies._gal import GAL
from gbald.strategies._gbald import GBALD
from gbald.strategies._hierarchical import Hierarchical
from gbald.strategies._k_centers import KCenters
from gbald.strategies._k_medoids import KMedoids
from gbald.strategies._lcmd import LCMD
from gbald.strategies._max_herding import MaxHerding
from gbald.strategies._power_bald import PowerBALD
from gbald.strategies._prob_cover import ProbCover
from gbald.strategies._random import Random
from gbald.strategies._reactive import Reactive
from gbald.strategies._svm_margin import SVMMargin
from gbald.strategies._ted import TED
from gbald.strategies._typiclust import TypiClust
from gbald.strategies._uherding import UHerding
from gbald.strategies._uncertainty import BALD, Entropy, Margin, VariationRatio

REGISTRY: dict[str, type[Any]] = {
    "auto": Auto,
    "gbald": GBALD,
    "gal": GAL,
    "bald": BALD,
    "batch_bald": BatchBALD,
    "entropy": Entropy,
    "variation_ratio": VariationRatio,
    "margin": Margin,
    "k_centers": KCenters,
    "max_herding": MaxHerding,
    "power_bald": PowerBALD,
    "badge": BADGE,
    "uherding": UHerding,
    "prob_cover": ProbCover,
    "typiclust": TypiClust,
    "lcmd": LCMD,
    "k_medoids": KMedoids,
    "frank_wolfe": FrankWolfe,
    "svm_margin": SVMMargin,
    "ted": TED,
    "hierarchical": Hierarchical,
    "reactive": Reactive,
    "random": Random,
    "find": Find,
    "maximize": Maximize,
    "minimize": Minimize,
}


def strategy_names() -> list[str]:
    """Every name that ``strategy=`` accepts.

    Example:
        >>> "gbald" in strategy_names()
        True
    """
    return list(REGISTRY)


def resolve(strategy: str | Strategy) -> Strategy:
    """The strategy of that name at its default settings, or the object itself."""
    if isinstance(strategy, str):
        if strategy in REGISTRY:
            return REGISTRY[strategy]()
        close = difflib.get_close_matches(strategy.lower(), REGISTRY, 1)
        hint = f"did you mean {close[0]!r}? " if close else ""
        raise ValueError(f"unknown strategy {strategy!r}; {hint}choose from {', '.join(REGISTRY)}")
    if isinstance(strategy, type):
        raise TypeError(f"strategy must be an object, not a class: pass {strategy.__name__}()")
    if not isinstance(strategy, Strategy):
        raise TypeError(
            f"strategy must be a name or an object with select(pool, n), not {strategy!r}"
        )
    return strategy


def name_of(strategy: Strategy) -> str:
    """The name that ``strategy=`` accepts for it, or else the name of its class."""
    kind = type(strategy)
    return next((name for name, known in REGISTRY.items() if known is kind), kind.__name__)
