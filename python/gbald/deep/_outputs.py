"""Turning what a model returns into probabilities, without a second softmax or sigmoid.

Outputs outside [0, 1] are logits. Outputs inside it may be either: a rare class has probabilities
near 0, and an untrained network has logits near 0. Then one more pass is traced, to see whether
they come from a linear layer, or from a softmax or a sigmoid. If that does not settle it either,
the call is refused.
"""

from __future__ import annotations

from collections.abc import Callable
from enum import Enum, auto
from typing import Any, Literal, get_args

import torch
from torch import nn
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves
from torch.utils.weak import WeakIdKeyDictionary

from gbald._checks import check_choice
from gbald.deep._inputs import unwrapped
from gbald.deep._state import observable

Output = Literal["logits", "probs"]
# Two of the values that a Hugging Face configuration has for its ``problem_type``.
_PROBLEM_OF_TAGS, _PROBLEM_OF_NUMBERS = "multi_label_classification", "regression"


class OutputKind(Enum):
    """What a model's outputs are."""

    LOGITS = auto()
    #: Probabilities that sum to 1 over the classes.
    CLASS_PROBS = auto()
    #: A probability for each column by itself: of the second of two classes, or of a tag.
    COLUMN_PROBS = auto()
    #: Values within [0, 1] that could be logits or probabilities.
    UNCLEAR = auto()


def score_rows(scores: torch.Tensor, n_rows: int) -> torch.Tensor:
    """Return a model's output as (rows, columns), restoring an axis that it squeezed away."""
    if scores.ndim == 2 and len(scores) == n_rows:
        return scores
    if scores.shape == (n_rows,) or (n_rows == 1 and scores.ndim < 2):
        return scores.reshape(n_rows, -1)
    raise ValueError(
        f"model returned shape {tuple(scores.shape)} for {n_rows} rows; it must return one row "
        "of class scores for each. For scores by token or box, use predict_tokens or predict_boxes"
    )


def output_kind(
    model: nn.Module, scores: torch.Tensor, run_again: Callable[[], torch.Tensor]
) -> OutputKind:
    """Tell what the model's (..., C) ``scores`` are. ``run_again`` makes a pass, if needed."""
    if not is_within_0_and_1(scores):
        return OutputKind.LOGITS
    if not scores.isfinite().all():  # The caller names the row.
        return OutputKind.UNCLEAR
    if scores.shape[-1] > 1 and _sum_to_1(scores, _rounding(scores)).all():
        return OutputKind.CLASS_PROBS
    with observable(model), _KindTracer() as tracer:
        return tracer.kind_of(run_again())


def is_within_0_and_1(scores: torch.Tensor) -> bool:
    """Tell whether no score lies outside [0, 1] by more than rounding."""
    return not bool(((scores < -_rounding(scores)) | (scores > 1 + _rounding(scores))).any())


def _rounding(scores: torch.Tensor) -> float:
    return max(1e-4, 4 * torch.finfo(scores.dtype).eps) if scores.is_floating_point() else 1e-4


def _sum_to_1(scores: torch.Tensor, tolerance: float) -> torch.Tensor:
    return (scores.float().sum(dim=-1) - 1).abs() < tolerance


class Probabilities:
    """Turns a model's (rows, ..., C) scores into checked probabilities, block by block.

    Call ``find_kind`` on each block's scores before ``convert``, and ``check_kind`` at the end.
    """

    def __init__(self, model: nn.Module, output: Output | None) -> None:
        if output is not None:
            check_choice(output, "output", get_args(Output))
        self._model, self._output = model, output
        self._kind: OutputKind | None = None
        # A Hugging Face model says in its configuration what it was trained for.
        problem = getattr(getattr(unwrapped(model), "config", None), "problem_type", None)
        self._has_tags = problem == _PROBLEM_OF_TAGS
        if problem == _PROBLEM_OF_NUMBERS and output is None:
            raise ValueError(
                "the model's configuration says that it is a regression, so it has no class "
                "probabilities; pass output='logits' if its outputs are logits all the same"
            )

    def find_kind(self, scores: torch.Tensor, run_again: Callable[[], torch.Tensor]) -> None:
        """Decide what the scores are, from the first block unless that leaves it unclear."""
        if self._kind is OutputKind.UNCLEAR and not is_within_0_and_1(scores):
            self._kind = OutputKind.LOGITS
        if self._kind is not None:
            return
        if self._output == "logits":
            self._kind = OutputKind.LOGITS
            return
        kind = output_kind(self._model, scores, run_again)
        if self._output == "probs" and kind is not OutputKind.COLUMN_PROBS:
            kind = OutputKind.COLUMN_PROBS if scores.shape[-1] == 1 else OutputKind.CLASS_PROBS
        self._kind = kind

    def convert(self, scores: torch.Tensor, first_row: int) -> torch.Tensor:
        """Return the probabilities of a block whose first row has this number in the data."""
        probs = scores.float()
        is_one_column = scores.shape[-1] == 1
        if self._kind in (OutputKind.LOGITS, OutputKind.UNCLEAR):
            probs = probs.sigmoid() if is_one_column or self._has_tags else probs.softmax(dim=-1)
            self._check_rows(probs.isfinite().all(dim=-1), probs, first_row)
        else:
            tolerance = _rounding(scores)
            is_valid = ((probs >= -tolerance) & (probs <= 1 + tolerance)).all(dim=-1)
            if self._kind is OutputKind.CLASS_PROBS:
                is_valid &= _sum_to_1(probs, 0.02)
            self._check_rows(is_valid, probs, first_row)
            probs = probs.clamp(0, 1)
        if is_one_column:
            probs = torch.cat([1 - probs, probs], dim=-1)
        return probs.contiguous()

    def check_kind(self) -> None:
        """Refuse the results if they could have been logits or probabilities to the last row."""
        if self._kind is OutputKind.UNCLEAR:
            raise ValueError(
                "all of the model's outputs lie between 0 and 1, so they could be logits or "
                "probabilities; say which, with output='logits' or output='probs'"
            )

    def _check_rows(self, is_valid: torch.Tensor, probs: torch.Tensor, first_row: int) -> None:
        if is_valid.all():
            return
        row = int(is_valid.reshape(len(probs), -1).all(dim=1).int().argmin())
        if probs[row].isfinite().all():
            fault = "is not a probability distribution; pass output='logits' if it returns logits"
        else:
            fault = "is not finite; check that row of data, and that training did not diverge"
        raise ValueError(f"the model's output for row {first_row + row} {fault}")


# Torch's operators, by what they return. The names have no leading or trailing underscore.
_KIND_OF_RESULT = {
    **dict.fromkeys(["softmax", "sigmoid", "hardsigmoid"], OutputKind.COLUMN_PROBS),
    **dict.fromkeys(["log", "logit", "log_softmax"], OutputKind.LOGITS),
}
_LINEAR = {"linear", "addmm", "mm", "bmm", "mv", "addmv", "matmul", "convolution", "conv2d"}
_ARITHMETIC = {"add", "sub", "rsub", "neg", "mul", "div", "sum", "mean", "max", "amax"}
_COPYING = {"clone", "to_copy", "unsafe_view", "cat", "stack", "index", "index_select", "gather"}
_POOLING = {"avg_pool2d", "adaptive_avg_pool2d", "max_pool2d_with_indices"}


class _KindTracer(TorchDispatchMode):
    """Follows each tensor of a pass back to the last linear layer, softmax or sigmoid."""

    def __init__(self) -> None:
        super().__init__()
        self._kinds = WeakIdKeyDictionary()

    def kind_of(self, tensor: torch.Tensor) -> OutputKind:
        """Return the kind of a tensor that the pass made."""
        return self._kinds.get(tensor) or OutputKind.UNCLEAR

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        inputs = [v for v in tree_leaves(args) if torch.is_tensor(v) and v.is_floating_point()]
        # Weights and data have the kind None. A single number only scales or shifts.
        kinds = {self._kinds.get(v) for v in inputs if v in self._kinds or v.numel() > 1}
        kind = self._kind_after(func, kinds)
        for tensor in filter(torch.is_tensor, tree_leaves(result)):
            if kind is not None:
                self._kinds[tensor] = kind
        return result

    @staticmethod
    def _kind_after(func: Any, input_kinds: set[OutputKind | None]) -> OutputKind | None:
        name = func.overloadpacket.__name__.strip("_")
        if name in _KIND_OF_RESULT:
            return _KIND_OF_RESULT[name]
        are_probabilities = input_kinds == {OutputKind.COLUMN_PROBS}
        if name in _LINEAR:  # A product of probabilities is a mixture of experts.
            return OutputKind.COLUMN_PROBS if are_probabilities else OutputKind.LOGITS
        if input_kinds <= {None}:
            return None
        keeps_kind = func.is_view or name in _ARITHMETIC | _COPYING | _POOLING
        if are_probabilities and (keeps_kind or name == "clamp"):
            return OutputKind.COLUMN_PROBS
        if keeps_kind and input_kinds <= {OutputKind.LOGITS, None}:
            return OutputKind.LOGITS
        return OutputKind.UNCLEAR
