"""Monte Carlo dropout (Gal and Ghahramani, 2016) for any module.

The model stays in eval mode, and gbald applies dropout masks of its own, so that draw k is the
same network for every row. ``catching`` intercepts the dropout that is not a module of torch's,
``switching`` finds the modules that only drop in training mode, ``masks`` holds the masks, and
``sampler`` runs the passes.
"""

from gbald.deep._dropout.sampler import mc_dropout

__all__ = ["mc_dropout"]
