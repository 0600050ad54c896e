"""Embedding images."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from gbald._extras import require
from gbald._wording import name_some
from gbald.deep._embed.encoder import Encoder, by_position
from gbald.deep._embed.loading import NO_REMOTE_CODE, loading
from gbald.deep._state import Device, is_out_of_memory
from gbald.io import as_seen

IMAGE_MODEL = "facebook/dinov2-small"
# What transformers' models call the weights of their class token.
_CLASS_TOKENS = ("cls_token", "class_token", "class_embedding")
# A classifier's checkpoint often lacks these, and an embedding does not need them.
_OPTIONAL_WEIGHTS = ("pooler", "mask_token")


def embed_images(
    images: Any,
    model: str = IMAGE_MODEL,
    *,
    device: Device = None,
    image_size: int | None = None,
    progress: bool = False,
) -> NDArray[np.float32]:
    """Embed N images with a Hugging Face model, as an (N, D) float32 array of unit rows.

    Args:
        images: A uint8 array of shape (N, H, W, 3) or (N, H, W), or a list of such images or of
            PIL images. Transparent parts become white, and 16-bit grey is stretched to 8 bits.
        model, device, progress: As in ``embed_texts``. The default is ``facebook/dinov2-small``.
        image_size: Resize to a square of this many pixels a side instead of the model's own size.
            Smaller is faster but worse. For models that take any size, such as DINOv2 and ResNets.

    Example:
        >>> embed_images(np.zeros((2, 32, 32, 3), np.uint8)).shape  # doctest: +SKIP
        (2, 384)
    """
    return ImageEncoder(model, device=device, image_size=image_size)(images, progress)


class ImageEncoder(Encoder):
    """Embeds images, resized as the model asks or, given ``image_size``, to that square.

    An image's vector is the model's pooled output. Without one it is the class token, and without
    that the mean of the patches.
    """

    def __init__(
        self,
        model: str = IMAGE_MODEL,
        *,
        device: Device = None,
        batch_size: int = 16,
        image_size: int | None = None,
    ) -> None:
        super().__init__(model, device, batch_size)
        if image_size is not None and image_size < 1:
            raise ValueError(f"image_size must be at least 1 pixel, not {image_size}.")
        self._image = require("PIL.Image", "embed")
        self._image_size = image_size
        with loading(model, "an image") as transformers:
            load = transformers.AutoImageProcessor.from_pretrained
            self._processor = load(model, **NO_REMOTE_CODE)
            network, report = transformers.AutoModel.from_pretrained(
                model, dtype=torch.float32, output_loading_info=True, **NO_REMOTE_CODE
            )
        _check_weights(model, network, report["missing_keys"])
        if network.config.model_type == "vit_mae":  # It would hide most patches, at random.
            network.config.mask_ratio = 0.0
        self._network = network.to(self._device).eval()
        self._has_pooler = not any("pooler" in key for key in report["missing_keys"])
        names = [name for name, _ in network.named_parameters()]
        has_class_token = any(token in name for name in names for token in _CLASS_TOKENS)
        if not has_class_token and self._gives_only_tokens():
            self.method = {"pooling": "mean"}

    def __call__(self, items: Any, progress: bool = False) -> NDArray[np.float32]:
        """Return an (N, D) array for a uint8 (N, H, W, 3) array or a list of N images."""
        if isinstance(items, (str, Path)):
            raise TypeError("images must be pictures, not a path; for a folder, run gbald embed.")
        images = by_position(items, "images")
        return self._encode(images, range(len(images)), progress)

    def probe(self) -> NDArray[np.float32]:
        return self([_probe_picture()])

    def prepare(self, image: Any) -> Any:
        """Return the network's input for one image, which is small whatever the image's size."""
        picture, options = as_picture(image), {}
        if self._image_size:
            square = (self._image_size, self._image_size)
            picture = picture.resize(square, self._image.Resampling.BICUBIC)
            steps = ("do_resize", "do_center_crop")
            options = {step: False for step in steps if getattr(self._processor, step, None)}
        return self._processor(picture, return_tensors="pt", **options)["pixel_values"][0]

    def _gives_only_tokens(self) -> bool:
        """Tell whether the network leaves it to its caller to pool a sequence of tokens."""
        with torch.inference_mode():
            return bool(self._outputs([_probe_picture()]).ndim == 3)

    def _forward(self, batch: list[Any]) -> Any:
        outputs = self._outputs(batch)
        if outputs.ndim == 3:
            return outputs.mean(1) if self.method.get("pooling") == "mean" else outputs[:, 0]
        return outputs

    def _outputs(self, batch: list[Any]) -> Any:
        """Return (N, D) vectors, or (N, tokens, D) where the network does not pool them."""
        inputs = [item if _is_prepared(item) else self.prepare(item) for item in batch]
        pixels = torch.stack(inputs).to(self._device)
        try:
            if hasattr(self._network, "get_image_features"):  # A model of two towers, such as CLIP.
                features = self._network.get_image_features(pixel_values=pixels)
                return getattr(features, "pooler_output", features)
            output = self._network(pixel_values=pixels)
        except (RuntimeError, ValueError) as error:
            if not self._image_size or is_out_of_memory(error):
                raise
            raise ValueError(
                f"{self.model!r} cannot take an image_size of {self._image_size} ({error}); leave "
                "it out to use the model's own size."
            ) from error
        if self._has_pooler and getattr(output, "pooler_output", None) is not None:
            return output.pooler_output.flatten(1)
        hidden = output.last_hidden_state
        return hidden if hidden.ndim == 3 else hidden.mean((2, 3))


def as_picture(image: Any) -> Any:
    """Return a PIL image or an array of pixels as the RGB picture that a person would see."""
    pillow = require("PIL.Image", "embed")
    if isinstance(image, pillow.Image):
        return as_seen(image)
    pixels = np.asarray(image)
    if pixels.ndim == 3 and pixels.shape[2] == 1:
        pixels = pixels[:, :, 0]
    is_grey = pixels.ndim == 2 and pixels.dtype.name in ("uint8", "uint16")
    is_colour = pixels.shape[2:] in ((3,), (4,)) and pixels.dtype == np.uint8
    if not (is_grey or is_colour):
        raise ValueError(
            f"an image has shape {pixels.shape} and type {pixels.dtype}; pass PIL images or "
            "uint8 arrays of shape (H, W) or (H, W, 3)."
        )
    return as_seen(pillow.fromarray(pixels))


def _check_weights(model: str, network: torch.nn.Module, missing: list[str]) -> None:
    """Refuse a checkpoint that would leave layers at random weights. A norm's are not random."""
    matrices = {name for name, weight in network.named_parameters() if weight.ndim > 1}
    lacking = [
        name
        for name in sorted(matrices.intersection(missing))
        if not any(part in name for part in _OPTIONAL_WEIGHTS)
    ]
    if lacking:
        raise ValueError(
            f"{model!r} lacks the weights {name_some(lacking, 3)}, so its vectors would be random; "
            f"try {IMAGE_MODEL!r}."
        )


def _probe_picture() -> NDArray[np.uint8]:
    """Return a picture of colour gradients. Stored files hold its vector, so it must not change."""
    down, across = np.indices((256, 256))
    return np.stack([down, across, (down + across) % 256], axis=-1).astype(np.uint8)


def _is_prepared(item: Any) -> bool:
    return isinstance(item, torch.Tensor) and bool(item.is_floating_point())
