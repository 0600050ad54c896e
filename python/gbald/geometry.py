"""The geometry of the GBALD paper's Appendix B, with its formulas corrected.

These are volumes of parts of balls and ellipsoids. The paper reads them as bounds on a
classifier's error, but they are not: its lower bound often exceeds its upper one.
"""

import math
from collections.abc import Sequence

from gbald._checks import as_count, as_number, as_positive

__all__ = ["ball_shell_share", "cubic_roots", "ellipsoid_shell_share", "slab_height"]


def cubic_roots(radius: float, mu: float) -> tuple[float, ...]:
    """The ascending real roots of πt³ − πR²t + μ = 0 (Eq. 39), where R is ``radius``.

    There are three, a double root counted twice, when |μ| ≤ 2πR³/√27, and otherwise one.

    Example:
        >>> [round(t, 6) for t in cubic_roots(1, 0.5)]
        [-1.071685, 0.163528, 0.908157]
    """
    reach = 2 * as_positive(radius, "radius") / math.sqrt(3)
    # With t = reach · sin θ the equation reads sin 3θ = level.
    level = 4 * as_number(mu, "mu") / math.pi / reach / reach / reach
    if abs(level) > 1:
        return (-math.copysign(reach * math.cosh(math.acosh(abs(level)) / 3), level),)
    return tuple(reach * math.sin((math.asin(level) + 2 * math.pi * i) / 3) for i in (-1, 0, 1))


def slab_height(radius_a: float, radius_b: float, k: float) -> float:
    """The height of the slab on ball A's equator that holds 1/``k`` of both balls (Eq. 34).

    Raises:
        ValueError: If half of A is too small to hold that volume.

    Example:
        >>> round(slab_height(1, 1, 10), 6)
        0.273485
    """
    ratio = as_positive(radius_b, "radius_b") / as_positive(radius_a, "radius_a")
    least = 2 * (1 + ratio * ratio * ratio)
    if as_positive(k, "k") < least:
        raise ValueError(
            f"1/k of both balls is more than half of ball A; k must be at least {least:g}, not {k}"
        )
    return 2 * radius_a * math.sin(math.asin(least / k) / 3)


def ball_shell_share(radius: float, depth: float, dim: int = 3) -> float:
    """The share of a ball's volume that lies within ``depth`` of its surface (Theorem 3).

    Example:
        >>> round(ball_shell_share(1, 0.1), 6)
        0.271
    """
    core = 1 - as_number(depth, "depth", 0) / as_positive(radius, "radius")
    return 1 - max(core, 0.0) ** as_count(dim, "dim", 1)


def ellipsoid_shell_share(semi_axes: Sequence[float], depth: float) -> float:
    """The share of an ellipsoid outside the one whose axes are ``depth`` shorter (Theorem 4).

    Example:
        >>> round(ellipsoid_shell_share([0.9, 0.8, 0.7], 0.1), 6)
        0.333333
    """
    depth = as_number(depth, "depth", 0)
    if not len(semi_axes):
        raise ValueError("semi_axes is empty; give one length for each dimension")
    return 1 - math.prod(max(1 - depth / as_positive(a, "semi_axes"), 0.0) for a in semi_axes)
