"""L-BFGS in float32. SciPy's works in float64, which for a wide model costs more than the loss."""

from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from gbald._typing import Floats

_MEMORY, _MOST_STEPS, _MOST_HALVINGS = 6, 200, 30


class _Step(NamedTuple):
    """An earlier step, how it changed the gradient, and the dot product of the two."""

    step: Floats
    change: Floats
    curvature: float


def minimise(loss: Callable[[Floats], tuple[float, Floats]], x: Floats, tolerance: float) -> Floats:
    """Descend a convex, positive ``loss``, which also gives its gradient, from ``x``.

    It stops when the next step is expected to lower the loss by less than ``tolerance`` of it.
    """
    value, gradient = loss(x)
    history: deque[_Step] = deque(maxlen=_MEMORY)
    for _ in range(_MOST_STEPS):
        step = _direction(gradient, history)
        expected_fall = -float(np.vdot(step, gradient))
        if expected_fall <= (tolerance * value if len(history) > 1 else 0):
            break
        for _ in range(_MOST_HALVINGS):
            new_value, new_gradient = loss(x + step)
            if new_value < value - 1e-4 * expected_fall:
                break
            step, expected_fall = step / 2, expected_fall / 2
        else:
            break
        change = new_gradient - gradient
        curvature = float(np.vdot(step, change))
        if curvature > 0:
            history.append(_Step(step, change, curvature))
        x, value, gradient = x + step, new_value, new_gradient
    return x


def _direction(gradient: Floats, history: deque[_Step]) -> Floats:
    """Return the next step, by the two-loop recursion (Nocedal and Wright, algorithm 7.4)."""
    direction, shares = -gradient, []
    if not history:
        return direction / max(float(np.linalg.norm(gradient)), 1.0)
    for step, change, curvature in reversed(history):
        shares.append(float(np.vdot(step, direction)) / curvature)
        direction -= shares[-1] * change
    _, change, curvature = history[-1]
    direction *= curvature / float(np.vdot(change, change))
    for step, change, curvature in history:
        direction += (shares.pop() - float(np.vdot(change, direction)) / curvature) * step
    return direction
