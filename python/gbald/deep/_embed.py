"""Pretrained Hugging Face models as text and image encoders.

Every encoder returns float32 rows of unit length, so Euclidean distance ranks them as cosine does.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from gbald._checks import as_count
from gbald._extras import require
from gbald._progress import progress_bar
from gbald.deep._state import Device, check_device, seeded
from gbald.io import as_seen

TEXT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
IMAGE_MODEL = "facebook/dinov2-small"
# Left open, transformers asks on standard output whether to run a model's own code.
_NO_CODE = {"trust_remote_code": False}


@contextlib.contextmanager
def _loading(model: str, kind: str) -> Iterator[Any]:
    """Yield ``transformers``, silenced, and turn its many ways of failing into one message."""
    transformers = require("transformers", "embed")
    log = transformers.logging
    verbosity, had_bars = log.get_verbosity(), log.is_progress_bar_enabled()
    log.set_verbosity_error()
    if Path(model).is_dir() or _is_cached(model):  # a first download keeps its progress bar
        log.disable_progress_bar()
    try:
        with seeded(0, torch.device("cpu")):  # for the weights that a checkpoint lacks
            yield transformers
    except (OSError, ValueError, KeyError) as error:
        reason = str(error).strip().splitlines()[0] if str(error).strip() else repr(error)
        raise OSError(
            f"cannot load {model!r} as {kind} model ({reason}). Name a model on huggingface.co or "
            "a folder that holds one; its first use needs the network, and its own code is not run."
        ) from error
    finally:
        log.set_verbosity(verbosity)
        if had_bars:
            log.enable_progress_bar()


def _is_cached(model: str) -> bool:
    hub = require("huggingface_hub", "embed")
    try:
        return isinstance(hub.try_to_load_from_cache(model, "config.json"), str)
    except ValueError:  # not a repository name
        return False


def has_two_towers(model: str) -> bool:
    """Tell whether a model embeds texts and images in one space, as CLIP and SigLIP do."""
    with _loading(model, "a text") as transformers:
        config = transformers.PretrainedConfig.get_config_dict(model)[0]
        return {"text_config", "vision_config"} <= config.keys()


def _by_position(items: Any, name: str) -> Any:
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


class _Encoder:
    """A frozen network on a device, applied batch by batch."""

    def __init__(self, model: str, device: Device, batch_size: int) -> None:
        self.model = model
        self.batch_size = as_count(batch_size, "batch_size", 1)
        self._device = check_device(device or ("cuda" if torch.cuda.is_available() else "cpu"))

    def _forward(self, batch: list[Any]) -> Any:
        raise NotImplementedError

    def _encode(self, items: Any, order: Sequence[int], progress: bool) -> NDArray[Any]:
        if not len(order):
            raise ValueError("there is nothing to embed: pass at least one item.")
        out = None
        with torch.inference_mode(), progress_bar("Embedding", len(order), progress) as advance:
            for start in range(0, len(order), self.batch_size):
                rows = list(order[start : start + self.batch_size])
                with seeded(0, self._device):  # ViT-MAE shuffles its patches
                    vectors = self._forward([items[row] for row in rows]).float().flatten(1)
                block = torch.nn.functional.normalize(vectors, dim=1).cpu().numpy()
                if not np.isfinite(block).all():
                    raise ValueError(
                        f"{self.model!r} gave values that are not finite; try another model or "
                        "device."
                    )
                if out is None:
                    out = np.empty((len(order), block.shape[1]), np.float32)
                out[rows] = block
                advance(start + len(rows))
        assert out is not None
        return out


class TextEncoder(_Encoder):
    """Embeds strings, with the model's own pooling, prompt and length limit."""

    def __init__(
        self, model: str = TEXT_MODEL, *, device: Device = None, batch_size: int = 64
    ) -> None:
        super().__init__(model, device, batch_size)
        self._is_tower = has_two_towers(model)
        exact = {"dtype": torch.float32}
        with _loading(model, "a text") as transformers:
            if self._is_tower:
                self._tokenizer = transformers.AutoTokenizer.from_pretrained(model, **_NO_CODE)
                self._network = transformers.AutoModel.from_pretrained(model, **exact, **_NO_CODE)
            else:
                load = require("sentence_transformers", "embed").SentenceTransformer
                self._network = load(model, device="cpu", model_kwargs=exact, **_NO_CODE)
                self._tokenizer = getattr(self._network, "tokenizer", None)
        if self._tokenizer is None:
            raise ValueError(f"{model!r} does not read text; try {TEXT_MODEL!r}.")
        if getattr(self._tokenizer, "pad_token", "") is None:
            self._tokenizer.pad_token = self._tokenizer.eos_token
        self._network.to(self._device).eval()

    def _forward(self, batch: list[str]) -> Any:
        # A tokenizer that adds no special tokens would turn "" into no tokens at all.
        texts = [text or " " for text in batch]
        if not self._is_tower:
            options = {"convert_to_tensor": True, "show_progress_bar": False}
            return self._network.encode(texts, batch_size=len(texts), **options)
        # SigLIP reads the last position, so it needs the full length that it was trained on.
        length = self._network.config.text_config.max_position_embeddings
        tokens = self._tokenizer(
            texts, padding="max_length", truncation=True, max_length=length, return_tensors="pt"
        )
        features = self._network.get_text_features(**tokens.to(self._device))
        return getattr(features, "pooler_output", features)

    def __call__(self, texts: Sequence[str], progress: bool = False) -> NDArray[np.float32]:
        """Return an (N, D) array for N strings."""
        texts = list(_by_position(texts, "texts"))
        for row, text in enumerate(texts):
            if not isinstance(text, str):
                raise TypeError(f"texts[{row}] is {text!r}, not a string; use '' for no text.")
        # Batches of similar length spend little time on padding.
        order = sorted(range(len(texts)), key=lambda row: len(texts[row]))
        return self._encode(texts, order, progress)


class ImageEncoder(_Encoder):
    """Embeds images, resized as the model asks or, given ``image_size``, to that square."""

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
        with _loading(model, "an image") as transformers:
            self._processor = transformers.AutoImageProcessor.from_pretrained(model, **_NO_CODE)
            network, report = transformers.AutoModel.from_pretrained(
                model, dtype=torch.float32, output_loading_info=True, **_NO_CODE
            )
        if network.config.model_type == "vit_mae":  # which hides most patches, at random
            network.config.mask_ratio = 0.0
        self._network = network.to(self._device).eval()
        # A classifier's checkpoint often lacks the pooler, which is then left at random weights.
        self._has_pooler = not any("pooler" in key for key in report["missing_keys"])

    def _as_picture(self, image: Any) -> Any:
        if isinstance(image, self._image.Image):
            return as_seen(image)
        pixels = np.asarray(image)
        if pixels.ndim == 3 and pixels.shape[2] == 1:
            pixels = pixels[:, :, 0]
        channels = {"uint8": ((), (3,), (4,)), "uint16": ((),)}.get(pixels.dtype.name, ())
        if pixels.ndim < 2 or pixels.shape[2:] not in channels:
            raise ValueError(
                f"an image has shape {pixels.shape} and type {pixels.dtype}; pass PIL images or "
                "uint8 arrays of shape (H, W) or (H, W, 3)."
            )
        return as_seen(self._image.fromarray(pixels))

    def prepare(self, image: Any) -> Any:
        """Return the network's input for one image, which is small whatever the image's size."""
        picture, options = self._as_picture(image), {}
        if self._image_size:
            picture = picture.resize((self._image_size,) * 2, self._image.Resampling.BICUBIC)
            steps = ("do_resize", "do_center_crop")
            options = {step: False for step in steps if getattr(self._processor, step, None)}
        return self._processor(picture, return_tensors="pt", **options)["pixel_values"][0]

    def _forward(self, batch: list[Any]) -> Any:
        inputs = [item if _is_prepared(item) else self.prepare(item) for item in batch]
        pixels = torch.stack(inputs).to(self._device)
        try:
            return self._features(pixels)
        except (RuntimeError, ValueError) as error:
            if not self._image_size:
                raise
            raise ValueError(
                f"{self.model!r} cannot take an image_size of {self._image_size} ({error}); leave "
                "it out to use the model's own size."
            ) from error

    def _features(self, pixels: Any) -> Any:
        if hasattr(self._network, "get_image_features"):  # two-tower models such as CLIP
            features = self._network.get_image_features(pixel_values=pixels)
            return getattr(features, "pooler_output", features)
        output = self._network(pixel_values=pixels)
        if self._has_pooler and getattr(output, "pooler_output", None) is not None:
            return output.pooler_output
        hidden = output.last_hidden_state
        return hidden[:, 0] if hidden.ndim == 3 else hidden.mean((2, 3))

    def __call__(self, images: Any, progress: bool = False) -> NDArray[np.float32]:
        """Return an (N, D) array for a uint8 (N, H, W, 3) array or a list of N images."""
        if isinstance(images, (str, Path)):
            raise TypeError("images must be pictures, not a path; for a folder, run gbald embed.")
        images = _by_position(images, "images")
        return self._encode(images, range(len(images)), progress)


def _is_prepared(item: Any) -> bool:
    return isinstance(item, torch.Tensor) and bool(item.is_floating_point())


def embed_texts(
    texts: Sequence[str], model: str = TEXT_MODEL, *, device: Device = None, progress: bool = False
) -> NDArray[np.float32]:
    """Embed N strings with a Hugging Face model, as an (N, D) float32 array of unit rows.

    Args:
        texts: The strings. The model's own pooling, prompt and length limit apply.
        model: A name on huggingface.co, or a folder that holds a model. The default is
            ``sentence-transformers/all-MiniLM-L6-v2``.
        device: A torch device. The default is the GPU when there is one.
        progress: Show a progress bar.

    Example:
        >>> embed_texts(["Where is my card?", "My transfer failed"]).shape  # doctest: +SKIP
        (2, 384)
    """
    return TextEncoder(model, device=device)(texts, progress)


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
