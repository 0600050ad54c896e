"""The dropout networks of the GBALD paper and its predecessors.

The papers write a block as convolution, dropout, pooling, ReLU. Dropping whole channels commutes
with pooling and ReLU, so here it comes last: the function is the same, and pooling happens before
the draws part ways.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import torch
from torch import nn


def paper_cnn(
    input_shape: Sequence[int] = (1, 28, 28),
    n_classes: int = 10,
    *,
    filters: Sequence[int] = (32, 64, 128),
    hidden: int = 128,
    dropout: float = 0.5,
    conv_dropout: float | None = None,
) -> nn.Sequential:
    """Build the network of GBALD's section 5.3, or with ``filters=(32,)`` that of section 5.1.

    Each entry of ``filters`` is a block of padded 3 x 3 convolution and 2 x 2 pooling: the paper's
    three 5 x 5 poolings do not fit its images. A dense layer of ``hidden`` units follows.
    ``input_shape`` is (channels, height, width). ``conv_dropout``, the blocks' rate, defaults to
    ``dropout``; at 0 only the head is random, which makes ``mc_dropout`` far cheaper.

    Example:
        >>> from gbald.deep import paper_cnn
        >>> model = paper_cnn((3, 32, 32), 10)
    """
    return _cnn(input_shape, n_classes, filters, hidden, (dropout, conv_dropout), size=3, padding=1)


def mnist_cnn(
    input_shape: Sequence[int] = (1, 28, 28),
    n_classes: int = 10,
    *,
    dropout: float = 0.5,
    conv_dropout: float | None = None,
) -> nn.Sequential:
    """Build the usual MNIST network of the BALD literature.

    It has 32 and 64 filters of 5 x 5, each with 2 x 2 pooling, and a dense layer of 128 units.
    The arguments are those of ``paper_cnn``.
    """
    return _cnn(input_shape, n_classes, (32, 64), 128, (dropout, conv_dropout), size=5, padding=0)


def mlp(
    input_shape: Sequence[int],
    n_classes: int,
    *,
    hidden: Sequence[int] = (128, 128),
    dropout: float = 0.5,
) -> nn.Sequential:
    """Build a perceptron with dropout after each hidden layer; rows are flattened first."""
    return nn.Sequential(*_head(math.prod(input_shape), hidden, n_classes, dropout))


def _cnn(
    input_shape: Sequence[int],
    n_classes: int,
    filters: Sequence[int],
    hidden: int,
    rates: tuple[float, float | None],
    *,
    size: int,
    padding: int,
) -> nn.Sequential:
    if len(input_shape) != 3:
        raise ValueError(
            f"input_shape must be (channels, height, width), not {tuple(input_shape)}; "
            "give grey images a channel axis with X[:, None]"
        )
    channels, height, width = input_shape
    dropout = rates[0]
    conv_dropout = dropout if rates[1] is None else rates[1]
    layers: list[nn.Module] = []
    for count in filters:
        layers += [nn.Conv2d(channels, count, size, padding=padding), nn.MaxPool2d(2), nn.ReLU()]
        if conv_dropout:
            layers.append(nn.Dropout2d(conv_dropout))
        channels = count
        height, width = ((side + 2 * padding - size + 1) // 2 for side in (height, width))
        if min(height, width) < 1:
            raise ValueError(
                f"images of shape {tuple(input_shape)} are too small for {len(filters)} blocks; "
                "the shape must be (channels, height, width)"
            )
    layers += _head(channels * height * width, (hidden,), n_classes, dropout)
    # Convolution and pooling are several times faster in this layout.
    network: nn.Sequential = nn.Sequential(*layers).to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    return network


def _head(width: int, hidden: Sequence[int], n_classes: int, dropout: float) -> list[nn.Module]:
    layers: list[nn.Module] = [nn.Flatten()]
    for units in hidden:
        layers += [nn.Linear(width, units), nn.ReLU(), nn.Dropout(dropout)]
        width = units
    return [*layers, nn.Linear(width, n_classes)]
