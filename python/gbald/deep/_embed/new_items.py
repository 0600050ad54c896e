"""Embedding further texts or images in the way that a stored file's were embedded."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gbald.deep._embed.encoder import METHOD_KEYS, Encoder
from gbald.deep._embed.images import ImageEncoder
from gbald.deep._embed.loading import has_two_towers
from gbald.deep._embed.texts import TextEncoder, row_text
from gbald.deep._state import Device
from gbald.io import decode_image


def embed_like(
    settings: Mapping[str, Any],
    items: Sequence[Any],
    *,
    known: Mapping[str, Any] | None = None,
    queries: bool = False,
    device: Device = None,
    progress: bool = False,
) -> NDArray[np.float32]:
    """Embed new items as those of a file were.

    Args:
        settings: The file's record of its encoder.
        items: Texts, rows of cells from the embedded columns, or the paths of images.
        known: A ``"vector"`` that the encoder must give again. It is that of the encoder's fixed
            item if ``"is_probe"`` is true, and otherwise that of the row with these ``"cells"``.
        queries: The items are texts to search the file's rows with.
        device, progress: As in ``embed_texts``.
    """
    if not len(items):
        raise ValueError("there is nothing to embed: pass at least one item.")
    model, is_text_file = settings["model"], settings["kind"] == "text"
    are_images = not is_text_file and isinstance(items[0], Path)
    if not (is_text_file or are_images or has_two_towers(model)):
        raise ValueError(f"{model!r} embeds images only; CLIP and SigLIP read texts too.")

    encoder: Encoder
    if is_text_file:
        encoder = TextEncoder(model, device=device)
    else:
        encoder = ImageEncoder(model, device=device, image_size=settings.get("image_size"))
    # A file from an earlier release may have been made without the model's prompt or pooling.
    own_method = encoder.method
    encoder.method = {key: settings[key] for key in METHOD_KEYS if key in settings}
    if known:
        fresh = encoder.probe() if known.get("is_probe") else encoder([row_text(known["cells"])])
        encoder.check_same(fresh, [known["vector"]], "Embed the pool again.")

    if are_images:
        return encoder(_Pictures(items), progress)
    if isinstance(encoder, TextEncoder):
        # The prompt for queries only suits documents that had the prompt for documents.
        encoder.reads_queries = queries and encoder.method == own_method
    else:
        encoder = TextEncoder(model, device=device)
    return encoder(list(map(row_text, items)), progress)


@dataclass(frozen=True)
class _Pictures:
    """Image files, decoded when they are asked for."""

    paths: Sequence[Path]

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, row: int) -> Any:
        try:
            return decode_image(self.paths[row].read_bytes())
        except OSError as error:
            raise OSError(f"cannot read {self.paths[row]}: {error.strerror or error}") from None
