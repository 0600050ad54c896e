"""Folders of images."""

import io
import os
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from gbald._extras import require

_SUFFIXES = (
    *(".jpg", ".jpeg", ".jfif", ".png", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".avif"),
    *(".heic", ".heif", ".ppm", ".pgm", ".pbm", ".jp2"),
)


def list_images(folder: Path) -> tuple[list[str], list[str]]:
    """Return the relative paths of the images below a folder, sorted, and those of other files."""
    images: list[str] = []
    others: list[str] = []
    visited = set()
    for root, folders, files in os.walk(folder, followlinks=True, onerror=_raise):
        real = os.path.realpath(root)
        if real in visited:  # It is a link back to a folder that is already listed.
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(f for f in folders if not f.startswith(".") and f != "__MACOSX")
        for name in files:
            if not name.startswith("."):
                relative = (Path(root) / name).relative_to(folder).as_posix()
                if Path(name).suffix.lower() in _SUFFIXES:
                    images.append(relative)
                else:
                    others.append(relative)
    return sorted(images), sorted(others)


def _raise(error: OSError) -> None:
    raise error


def decode_image(data: bytes) -> Any:
    """Return an upright RGB picture as a viewer would show it. Raises OSError if it is damaged."""
    image, operations = require("PIL.Image", "embed"), require("PIL.ImageOps", "embed")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about metadata, which does not change the pixels
            picture = operations.exif_transpose(image.open(io.BytesIO(data)))
            picture.load()
    except image.UnidentifiedImageError:
        raise OSError("not an image that Pillow can read" if data else "empty file") from None
    except (ValueError, SyntaxError, EOFError, image.DecompressionBombError) as error:
        raise OSError(str(error)) from None
    return as_seen(picture)


def as_seen(picture: Any) -> Any:
    """Return a picture of any mode as RGB, on a white ground."""
    image = require("PIL.Image", "embed")
    if picture.mode[0] in "IF":  # Pillow would clip 16-bit and float pixels to white
        pixels = np.nan_to_num(np.asarray(picture, dtype=np.float64), posinf=0, neginf=0)
        pixels = (pixels - pixels.min()) * (255 / (np.ptp(pixels) or 1))
        picture = image.fromarray(pixels.round().astype(np.uint8))
    if picture.has_transparency_data:
        white = image.new("RGBA", picture.size, "white")
        picture = image.alpha_composite(white, picture.convert("RGBA"))
    return picture.convert("RGB")
