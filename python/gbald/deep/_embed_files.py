"""Embeds a text column or an image folder into a file: in chunks, and resuming where it stopped."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gbald._files import replacing
from gbald._progress import progress_bar
from gbald._wording import count, name_some, quote
from gbald.deep._embed import IMAGE_MODEL, TEXT_MODEL, ImageEncoder, TextEncoder, has_two_towers
from gbald.deep._state import Device
from gbald.io import (
    IMAGE_COLUMN,
    KEY_BYTES,
    EmbeddedRows,
    Table,
    VectorCache,
    check_folder,
    decode_image,
    default_texts,
    find_id,
    list_images,
    read_array,
    read_ids,
    read_rows,
    rows_path,
    sample_digest,
    tidy,
    write_rows,
)

# How much work a kill can lose.
_TEXT_CHUNK, _IMAGE_CHUNK = 512, 64
# How many stored vectors are made again at each end, and how far rounding may move them.
_CHECKED, _ROUNDING = 4, 5e-3

Row = str | Sequence[str] | Path


def embed_like(
    encoder: Mapping[str, Any],
    items: Sequence[Row],
    *,
    known: tuple[Sequence[Row], Any] | None = None,
    device: Device = None,
    progress: bool = False,
) -> NDArray[np.float32]:
    """Embed new items as those of a file were, given the file's ``encoder`` settings.

    An item is a text, a row's cells in the embedded columns, or the path of an image. ``known``
    is a few of the file's items and their vectors, which today's encoder must give again.
    """
    model = encoder["model"]

    def embed(some: Sequence[Any], progress: bool = False) -> NDArray[np.float32]:
        if encoder["kind"] == "text" or not isinstance(some[0], Path):
            if encoder["kind"] != "text" and not has_two_towers(model):
                raise ValueError(f"{model!r} embeds images only; CLIP and SigLIP read texts too.")
            return TextEncoder(model, device=device)([_text(item) for item in some], progress)
        image_size = encoder.get("image_size")
        return ImageEncoder(model, device=device, image_size=image_size)(_Pictures(some), progress)

    if not len(items):
        raise ValueError("there is nothing to embed: pass at least one item.")
    if known is not None and not _same(embed(known[0]), known[1]):
        raise ValueError(f"{_changed(model)} Embed the pool again.")
    return embed(items, progress)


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


def _text(cells: str | Sequence[str]) -> str:
    return tidy(cells) if isinstance(cells, str) else "\n".join(filter(None, map(tidy, cells)))


def _same(fresh: NDArray[np.float32], stored: Any) -> bool:
    if fresh.shape != np.shape(stored):
        return False
    return bool(np.linalg.norm(fresh - stored, axis=1).max() < _ROUNDING)


def _changed(model: str) -> str:
    return f"{model!r} no longer gives the stored vectors: it has changed, or how gbald runs it."


def _key(content: bytes) -> str:
    return hashlib.sha256(content).digest()[:KEY_BYTES].hex()


def _start(output: Path, encoder: dict[str, Any]) -> tuple[VectorCache, EmbeddedRows | None]:
    """Return the finished vectors and the earlier output's rows, refusing to overwrite others."""
    if output.suffix.lower() != ".npy":
        raise ValueError(f"embeddings are written as .npy, so {output} needs that extension.")
    check_folder(output)
    earlier = read_rows(rows_path(output))
    if output.exists() and (earlier is None or earlier.encoder != encoder):
        origin = f"made with other settings ({earlier.encoder})" if earlier else "not made by gbald"
        raise FileExistsError(f"{output} exists and was {origin}. Delete it, or pass another -o.")
    return VectorCache(output, encoder, earlier), earlier


def _finish(output: Path, cache: VectorCache, rows: EmbeddedRows, made: int) -> list[str]:
    with replacing(output) as temporary:
        cache.write_array(temporary, rows.keys)
        rows.digest = sample_digest(read_array(temporary)[0])
        write_rows(rows_path(output), rows)
    cache.path.unlink(missing_ok=True)
    size = f"{count(len(rows.keys), 'row')} of {cache.width} numbers"
    return [f"wrote {size} to {output} ({made:,} embedded now), and {rows_path(output)}"]


def _fill(
    cache: VectorCache,
    items: Mapping[str, Any],
    load: Callable[[], Callable[[dict[str, Any]], Mapping[str, Any]]],
    chunk: int,
    model: str,
    progress: bool,
) -> int:
    """Store a vector for each key that has none, and return their number.

    ``load`` gives a function from items to vectors, both by key. It must first give some stored
    vectors again, so that one file never holds two kinds.
    """
    new = [key for key in items if key not in cache]
    if not new:
        return 0
    embed, made = load(), 0
    old = [key for key in items if key in cache]
    # Texts come by length, and a new length limit shows in the longest.
    again = embed({key: items[key] for key in old[:_CHECKED] + old[-_CHECKED:]})
    if again and not _same(np.array(list(again.values())), list(cache.get(list(again)))):
        raise ValueError(
            f"{_changed(model)} Pass another output, or start again by deleting "
            f"{cache.path.with_suffix('')} and {cache.path.name}, where they exist."
        )
    with progress_bar("Embedding", len(new), progress) as show:
        for first in range(0, len(new), chunk):
            if vectors := embed({key: items[key] for key in new[first : first + chunk]}):
                cache.add(list(vectors), np.array(list(vectors.values())))
                made += len(vectors)
            show(first + chunk)
    return made


def _by_key(encoder: Callable[[list[Any]], Any], inputs: dict[str, Any]) -> dict[str, Any]:
    return dict(zip(inputs, encoder(list(inputs.values())), strict=True)) if inputs else {}


def embed_table(
    table: Table,
    output: Path,
    *,
    text_columns: Sequence[str] = (),
    id_column: str | None = None,
    model: str | None = None,
    progress: bool = False,
    **running: Any,
) -> list[str]:
    """Embed text columns, a row of ``output`` for each data row, and return notes for the user."""
    model = model or TEXT_MODEL
    ids = table.find(id_column) if id_column else find_id(table)
    chosen = [table.find(name) for name in text_columns] or default_texts(table, [ids])
    names = [column.name for column in chosen]
    named = f"column{'s' * (len(names) > 1)} {', '.join(map(quote, names))}"
    texts = [_text(cells) for cells in zip(*map(table.words, chosen), strict=True)]
    if not any(texts):
        raise ValueError(f"{table.path}: there is no text in {named}; name another.")
    if ids:
        read_ids(table, ids)
    others = [c for c in table.columns if not c.is_vector and not table.garbled(c)]
    columns = {c.name: c.text() for c in [*others, *chosen, ids] if c}
    settings = {"kind": "text", "model": model} | ({"columns": names} if len(names) > 1 else {})
    cache, _ = _start(output, settings)

    keys = [_key(text.encode()) for text in texts]
    by_length = dict(sorted(zip(keys, texts, strict=True), key=lambda item: len(item[1])))
    made = _fill(
        cache,
        by_length,
        lambda: partial(_by_key, TextEncoder(model, **running)),
        _TEXT_CHUNK,
        model,
        progress,
    )
    identified = f"ids are {quote(ids.name) if ids else 'the row numbers'}"
    notes = [*table.notes, f"embedded {named} with {model}; {identified}"]
    if empty := texts.count(""):
        notes.append(f"no text in {count(empty, 'row')}, first at {table.where(texts.index(''))}")
    rows = EmbeddedRows(settings, columns, keys, names[0], ids.name if ids else None)
    return notes + _finish(output, cache, rows, made)


def embed_folder(
    folder: Path,
    output: Path,
    *,
    model: str | None = None,
    image_size: int | None = None,
    progress: bool = False,
    **running: Any,
) -> list[str]:
    """Embed the images below a folder and return notes for the user, one for each unreadable file.

    Images that ``output`` has already keep their rows, and new ones follow them.
    """
    model = model or IMAGE_MODEL
    names, others = list_images(folder)
    if not names:
        raise ValueError(f"{folder} holds no images (.jpg, .png, .webp, .tif and the like).")
    settings = {"kind": "image", "model": model, "image_size": image_size}
    cache, earlier = _start(output, settings)
    if earlier:
        places = {name: row for row, name in enumerate(earlier.columns.get(IMAGE_COLUMN, ()))}
        names.sort(key=lambda name: places.get(name, len(places)))

    keys, unreadable = _file_keys(folder, names, progress)
    damaged: dict[str, str] = {}

    def embed(encoder: ImageEncoder, paths: dict[str, Path]) -> dict[str, Any]:
        inputs = {}
        for key, path in paths.items():
            try:
                inputs[key] = encoder.prepare(decode_image(path.read_bytes()))
            except OSError as error:
                damaged[key] = error.strerror or str(error)
        return _by_key(encoder, inputs)

    made = _fill(
        cache,
        {key: folder / name for name, key in keys.items()},
        lambda: partial(embed, ImageEncoder(model, image_size=image_size, **running)),
        _IMAGE_CHUNK,
        model,
        progress,
    )
    unreadable |= {name: damaged[key] for name, key in keys.items() if key in damaged}
    keys = {name: key for name, key in keys.items() if key not in damaged}
    if not keys:
        name, reason = next(iter(unreadable.items()))
        raise ValueError(f"no image in {folder} could be read; {name}: {reason}.")

    notes = [f"embedded the images in {folder} with {model}; ids are their paths in that folder"]
    if others:
        notes.append(f"passed over {count(len(others), 'other file')}: {name_some(others)}")
    notes += [f"unreadable, so left out: {name} ({reason})" for name, reason in unreadable.items()]
    columns, hashes = {IMAGE_COLUMN: list(keys)}, list(keys.values())
    rows = EmbeddedRows(settings, columns, hashes, IMAGE_COLUMN, IMAGE_COLUMN, folder, unreadable)
    return notes + _finish(output, cache, rows, made)


def _file_keys(
    folder: Path, names: list[str], progress: bool
) -> tuple[dict[str, str], dict[str, str]]:
    """Return the key of each file that can be read, and the reason for each other one."""
    keys, unreadable = {}, {}
    with progress_bar("Reading", len(names), progress) as show:
        for done, name in enumerate(names):
            try:
                name.encode()
                keys[name] = _key((folder / name).read_bytes())
            except UnicodeEncodeError:
                shown = name.encode(errors="replace").decode()
                unreadable[shown] = "its name is not Unicode; rename it"
            except OSError as error:
                unreadable[name] = error.strerror or str(error)
            show(done)
    return keys, unreadable
