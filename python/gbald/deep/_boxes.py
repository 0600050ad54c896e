"""Features and probabilities for each box that a transformers detector finds."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import groupby, islice
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import nn

from gbald._checks import as_count, as_number
from gbald._progress import progress_bar
from gbald._typing import Floats, Indices
from gbald.deep._batches import MemoryLimit
from gbald.deep._embed import as_picture, by_position
from gbald.deep._inputs import Batch, Feeder, unwrapped
from gbald.deep._state import Device, evaluating, observable

_NOT_A_DETECTOR = (
    "model must be a detector of transformers, as from AutoModelForObjectDetection. For another "
    "detector, pass its boxes' features and probabilities to select yourself, with items="
)


class Boxes(NamedTuple):
    """The result of ``predict_boxes``. Its rows are in the order of the images.

    Attributes:
        features: (B, D) float32, to pass to ``select`` as ``X``.
        probs: (B, C + 1) float32 probabilities of the model's labels, and last of "no object".
        items: (B,) the number of the image that each box belongs to.
        corners: (B, 4) the left, top, right and bottom of each box, in pixels of its image.
    """

    features: Floats
    probs: Floats
    items: Indices
    corners: Floats


def predict_boxes(
    model: nn.Module,
    processor: Any,
    images: Any,
    *,
    threshold: float = 0.1,
    batch_size: int = 8,
    device: Device = None,
    progress: bool = False,
) -> Boxes:
    """Return features and probabilities for each box, ready for ``select(..., items=...)``.

    A box's features are the last hidden state of its query. Some detectors, such as RT-DETR, give
    each class a sigmoid of its own. Their probabilities are a softmax over those logits and a 0
    for "no object". The model is left as it was found.

    Args:
        model: A transformers detector, as from ``AutoModelForObjectDetection``.
        processor: Its image processor.
        images: As for ``embed_images``. They are read a batch at a time, and may differ in size.
        threshold: A box is kept if some label has at least this probability. It is lower than is
            usual for showing boxes, since doubtful boxes are the ones worth labelling. An image's
            likeliest box is always kept, so that every image can be picked.
        batch_size: The most images in a batch. Only images of one size share a batch, since
            padding would change their boxes.
        device, progress: As for ``mc_dropout``.

    Example:
        >>> boxes = predict_boxes(model, processor, images)  # doctest: +SKIP
        >>> select(boxes.features, 20, items=boxes.items, probs=boxes.probs)  # doctest: +SKIP
    """
    threshold = as_number(threshold, "threshold", 0, 1)
    batch_size = as_count(batch_size, "batch_size", 1)
    images = by_position(images, "images")
    if not len(images):
        raise ValueError("images is empty: pass at least one image")
    found: list[Boxes] = []
    with (
        evaluating(model, device),
        observable(model),
        progress_bar("Running the model", len(images), progress) as advance,
    ):
        if not hasattr(unwrapped(model), "config"):
            raise TypeError(_NOT_A_DETECTOR)
        feeder, memory = Feeder(model), MemoryLimit()

        def detect(some: list[_Image]) -> list[Boxes]:
            keys = some[0].inputs
            inputs = {key: torch.cat([image.inputs[key] for image in some]) for key in keys}
            outputs = _outputs(model, Batch(dict(inputs.items())).map(feeder.send))
            return [_kept(threshold, *each) for each in zip(some, *outputs, strict=True)]

        for batch in _batches_without_padding(processor, images, batch_size):
            for boxes in memory.run(detect, batch):
                found += boxes
            advance(len(found))
    return Boxes(*(np.concatenate(column) for column in zip(*found, strict=True)))


class _Image(NamedTuple):
    number: int
    #: The width and height before the processor resized it.
    size: tuple[int, int]
    inputs: dict[str, torch.Tensor]


def _batches_without_padding(processor: Any, images: Any, size: int) -> Iterator[list[_Image]]:
    def prepare(number: int) -> _Image:
        picture = as_picture(images[number])
        return _Image(number, picture.size, dict(processor(images=picture, return_tensors="pt")))

    prepared = map(prepare, range(len(images)))
    for _, alike in groupby(prepared, key=lambda image: image.inputs["pixel_values"].shape):
        while batch := list(islice(alike, size)):
            yield batch


def _outputs(model: nn.Module, batch: Batch) -> list[torch.Tensor]:
    """Return the features, probabilities and boxes, each as (images, queries, columns)."""
    output = model(**{str(key): value for key, value in batch.inputs.items()}, return_dict=True)
    if not all(name in output for name in ("last_hidden_state", "logits", "pred_boxes")):
        raise TypeError(_NOT_A_DETECTOR)
    logits = output["logits"].float()
    config: Any = unwrapped(model).config
    if logits.shape[2] == config.num_labels:  # It has no column for "no object".
        logits = nn.functional.pad(logits, (0, 1))
    # In YOLOS the queries follow the patches of the image. In the others there is nothing else.
    features = output["last_hidden_state"][:, -logits.shape[1] :]
    return [part.float().cpu() for part in (features, logits.softmax(dim=2), output["pred_boxes"])]


def _kept(
    threshold: float,
    image: _Image,
    features: torch.Tensor,
    probs: torch.Tensor,
    boxes: torch.Tensor,
) -> Boxes:
    """Return one image's likely boxes. The model gives centres and sizes, as shares of it."""
    if not probs.isfinite().all():
        raise ValueError(
            f"the model's output for image {image.number} is not finite; check that training did "
            "not diverge"
        )
    confidence = probs[:, :-1].amax(dim=1)
    keep = confidence >= threshold
    keep[confidence.argmax()] = True
    centres, sizes = boxes[keep].split(2, dim=1)
    corners = torch.cat([centres - sizes / 2, centres + sizes / 2], dim=1)
    corners *= torch.tensor(image.size * 2)
    items = np.full(len(corners), image.number, np.int64)
    return Boxes(features[keep].numpy(), probs[keep].numpy(), items, corners.numpy())
