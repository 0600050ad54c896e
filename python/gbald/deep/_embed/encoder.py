"""What the encoders of texts and of images share."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from gbald._checks import as_count
from gbald._progress import progress_bar
from gbald.deep._batches import MemoryLimit
from gbald.deep._state import Device, best_device, check_device, full_precision, seeded

#: The settings that say how a model is run. Each is absent where the plain way is right: "prompt"
#: is put before each text, and "pooling" is "mean" for an image model without a class token.
METHOD_KEYS = ("prompt", "pooling")
# How far rounding may move a unit vector, from one device or batch to another.
_ROUNDING = 5e-3


class Encoder(ABC):
    """A frozen network on a device, applied batch by batch."""

    def __init__(self, model: str, device: Device, batch_size: int) -> None:
        self.model = model
        self.batch_size = as_count(batch_size, "batch_size", 1)
        #: How the model is run, under the ``METHOD_KEYS``. A file records it in its settings.
        self.method: dict[str, str] = {}
        self._device = check_device(device or best_device())
        self._memory = MemoryLimit()

    @abstractmethod
    def __call__(self, items: Any, progress: bool = False) -> NDArray[np.float32]:
        """Return an (N, D) array for N items."""

    @abstractmethod
    def probe(self) -> NDArray[np.float32]:
        """Return the (1, D) vector of one fixed item, by which the encoder is recognised later."""

    @abstractmethod
    def _forward(self, batch: list[Any]) -> Any:
        """Return the network's vector for each item, as a tensor."""

    def check_same(self, fresh: NDArray[np.float32], stored: Any, remedy: str) -> None:
        """Refuse unless the (N, D) vectors that were just made equal those that were stored."""
        is_same_size = fresh.shape == np.shape(stored)
        if not (is_same_size and np.linalg.norm(fresh - stored, axis=1).max() < _ROUNDING):
            raise ValueError(
                f"{self.model!r} no longer gives the stored vectors: either the model has changed, "
                f"or how gbald runs it. {remedy}"
            )

    def _encode(self, items: Any, order: Sequence[int], progress: bool) -> NDArray[np.float32]:
        """Embed the items in this order, and return their vectors in the items' own order."""
        if not len(order):
            raise ValueError("there is nothing to embed: pass at least one item.")
        vectors = None
        with (
            torch.inference_mode(),
            full_precision(self._device),
            progress_bar("Embedding", len(order), progress) as advance,
        ):
            for start in range(0, len(order), self.batch_size):
                rows = list(order[start : start + self.batch_size])
                batch = [items[row] for row in rows]
                block = np.concatenate(self._memory.run(self._unit_vectors, batch))
                if vectors is None:
                    vectors = np.empty((len(order), block.shape[1]), np.float32)
                vectors[rows] = block
                advance(start + len(rows))
        assert vectors is not None
        return vectors

    def _unit_vectors(self, batch: list[Any]) -> NDArray[np.float32]:
        with seeded(0, self._device):  # ViT-MAE shuffles its patches.
            vectors = self._forward(batch).float().flatten(1)
        block = torch.nn.functional.normalize(vectors, dim=1).cpu().numpy()
        if not np.isfinite(block).all():
            raise ValueError(
                f"{self.model!r} gave values that are not finite; try another model or device."
            )
        return block


def by_position(items: Any, name: str) -> Any:
    """Return the items in a form that row numbers index, which a Series or a frame is not."""
    if isinstance(items, (str, Path, Mapping)):
        raise TypeError(f"{name} must be a list, not one {type(items).__name__}.")
    if hasattr(items, "schema") or hasattr(items, "columns"):
        if items.shape[1] != 1:
            raise ValueError(f"{name} is a table of {items.shape[1]} columns; pass one of them.")
        return np.asarray(items)[:, 0]
    if hasattr(items, "to_pylist"):
        return items.to_pylist()
    return items if hasattr(items, "__getitem__") and not hasattr(items, "iloc") else list(items)
