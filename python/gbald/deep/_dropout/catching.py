"""Intercepting the dropout that a forward hook cannot reach.

``FunctionCatcher`` sees calls from Python: dropout functions, attention and recurrent layers.
``BernoulliCatcher`` sees torch's operators, and so the masks of TorchScript and of hand-written
dropout. Both pass the work to a ``drop`` function, which applies gbald's masks.
"""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable, Sequence
from types import FunctionType
from typing import Any, NamedTuple

import torch
from torch import nn
from torch.nn import functional
from torch.nn.utils.rnn import PackedSequence, pack_padded_sequence, pad_packed_sequence
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode


class Kind(NamedTuple):
    """A kind of dropout."""

    #: How many trailing axes are dropped together, as a channel's pixels are. -1 means all.
    spatial: int = 0
    #: Whether it is the alpha dropout of SELU networks.
    alpha: bool = False


#: Each kind's module and function.
KINDS = {
    Kind(): (nn.Dropout, functional.dropout),
    Kind(1): (nn.Dropout1d, functional.dropout1d),
    Kind(2): (nn.Dropout2d, functional.dropout2d),
    Kind(3): (nn.Dropout3d, functional.dropout3d),
    Kind(0, alpha=True): (nn.AlphaDropout, functional.alpha_dropout),
    Kind(-1, alpha=True): (nn.FeatureAlphaDropout, functional.feature_alpha_dropout),
}
_FUNCTIONS: dict[Any, Kind] = {function: kind for kind, (_, function) in KINDS.items()}
_FUNCTIONS[torch.dropout] = Kind()
_RECURRENT = (torch.lstm, torch.gru, torch.rnn_tanh, torch.rnn_relu)

#: Applies dropout at a rate. It returns the input itself when no mask is to be applied.
Drop = Callable[[torch.Tensor, float, Kind], torch.Tensor]


class FunctionCatcher(TorchFunctionMode):
    """Passes every function's dropout to ``drop``, even if it is called with training=False."""

    def __init__(self, drop: Drop) -> None:
        super().__init__()
        self._drop = drop
        #: How many times it has called ``drop``.
        self.count = 0
        #: Set while a dropout module runs, since that gets its mask from a hook.
        self.paused = False

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if func in _FUNCTIONS and not self.paused:
            return self._dropout(_FUNCTIONS[func], *args, **kwargs)
        if func is functional.scaled_dot_product_attention:
            return self._attention(*args, **kwargs)
        if func is functional.multi_head_attention_forward:
            return self._multi_head_attention(n_heads=args[4])(*args, **kwargs)
        if func in _RECURRENT and not kwargs:
            return self._recurrent(func, args)
        return func(*args, **kwargs)

    def _dropout(
        self, kind: Kind, input: torch.Tensor, p: float, *_: bool, **options: bool
    ) -> torch.Tensor:
        if not p:
            return input
        self.count += 1
        output = self._drop(input, p, kind)
        return input.copy_(output) if options.get("inplace") else output

    def _attention(
        self,
        query: torch.Tensor,
        key: torch.Tensor,
        value: torch.Tensor,
        attn_mask: torch.Tensor | None = None,
        dropout_p: float = 0.0,
        is_causal: bool = False,
        **options: Any,
    ) -> torch.Tensor:
        """Compute attention step by step, since torch's fused version hides the weights."""
        if not dropout_p:
            attend = functional.scaled_dot_product_attention
            return attend(query, key, value, attn_mask, 0.0, is_causal, **options)
        if options.get("enable_gqa"):
            key = key.repeat_interleave(query.size(-3) // key.size(-3), -3)
            value = value.repeat_interleave(query.size(-3) // value.size(-3), -3)
        scores = query @ key.mT * (options.get("scale") or query.size(-1) ** -0.5)
        if is_causal:
            attn_mask = torch.ones(scores.shape[-2:], dtype=torch.bool, device=key.device).tril()
        if attn_mask is not None and attn_mask.dtype == torch.bool:
            scores = torch.where(attn_mask, scores, -math.inf)
        elif attn_mask is not None:
            scores = scores + attn_mask
        # A query that may see no key attends to nothing.
        weights = scores.softmax(-1).masked_fill(scores.isneginf().all(-1, keepdim=True), 0)
        return self._dropout(Kind(), weights.to(value.dtype), dropout_p) @ value

    def _multi_head_attention(self, n_heads: int) -> Callable[..., Any]:
        """Return a copy of torch's multi-head attention that calls this object's dropout.

        A copy is needed because the calls that an intercepted function makes are not intercepted.
        """

        def dropout(weights: torch.Tensor, p: float) -> torch.Tensor:
            return self._dropout(Kind(), weights.unflatten(0, (-1, n_heads)), p).flatten(0, 1)

        original = functional.multi_head_attention_forward
        replaced = {"dropout": dropout, "scaled_dot_product_attention": self._attention}
        names = original.__globals__ | replaced
        return FunctionType(original.__code__, names, None, original.__defaults__)

    def _recurrent(self, func: Any, args: Sequence[Any]) -> tuple[torch.Tensor, ...]:
        """Run an LSTM, GRU or RNN one layer at a time, with dropout between the layers."""
        is_packed = not isinstance(args[3], bool)
        if is_packed:
            x, batch_sizes, state, weights, has_bias, n_layers, p, _, bidirectional = args
        else:
            x, state, weights, has_bias, n_layers, p, _, bidirectional, batch_first = args
        if not p or n_layers == 1:
            return tuple(func(*args))

        def of_layer(values: Any, layer: int) -> Any:
            size = len(values) // n_layers
            return values[layer * size : (layer + 1) * size]

        final_states = []
        for layer in range(n_layers):
            if layer > 0 and is_packed:
                x = self._dropout_of_packed(x, batch_sizes, p)
            elif layer > 0:
                x = self._dropout(Kind(), x, p)
            if func is torch.lstm:
                start = [of_layer(part, layer) for part in state]
            else:
                start = of_layer(state, layer)
            one_layer = (start, of_layer(weights, layer), has_bias, 1, 0.0, False, bidirectional)
            with warnings.catch_warnings():
                # cuDNN copies one layer's weights, and says so.
                warnings.filterwarnings("ignore", "RNN module weights are not part")
                if is_packed:
                    x, *final = func(x, batch_sizes, *one_layer)
                else:
                    x, *final = func(x, *one_layer, batch_first)
            final_states.append(final)
        return (x, *(torch.cat(parts) for parts in zip(*final_states, strict=True)))

    def _dropout_of_packed(
        self, data: torch.Tensor, batch_sizes: torch.Tensor, p: float
    ) -> torch.Tensor:
        """Pad the sequences first, so that the rows have an axis of their own."""
        padded, lengths = pad_packed_sequence(PackedSequence(data, batch_sizes))
        return pack_padded_sequence(self._dropout(Kind(), padded, p), lengths).data


class BernoulliCatcher(TorchDispatchMode):
    """Replaces every mask that torch would draw at one rate by a mask from ``drop``."""

    def __init__(self, drop: Drop) -> None:
        super().__init__()
        self._drop = drop
        #: How many times it has called ``drop``.
        self.count = 0

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        operators = torch.ops.aten
        if func is operators.bernoulli_.float:
            return args[0].copy_(self._mask(*args))
        if func is operators.bernoulli.p:
            return self._mask(*args).to(args[0].dtype)
        if func is operators.native_dropout.default and args[2] and args[1] < 1:  # on a GPU
            x, share_kept = args[0], 1 - args[1]
            mask = self._mask(x, share_kept)
            return x * (mask / share_kept).to(x.dtype), mask != 0
        return func(*args, **(kwargs or {}))

    def _mask(self, like: torch.Tensor, share_kept: float = 0.5) -> torch.Tensor:
        """Return ones and zeros, or their expected value when no mask is to be applied."""
        ones = torch.ones_like(like, dtype=torch.float32)
        if share_kept == 1:
            return ones
        self.count += 1
        dropped = self._drop(ones, 1 - share_kept, Kind())
        return ones * share_kept if dropped is ones else (dropped != 0).float()
