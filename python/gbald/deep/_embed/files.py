"""Embedding a table's texts or a folder's images into a file, and resuming after a stop."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from gbald._files import replacing
from gbald._progress import progress_bar
from gbald._wording import count, name_some, quote
from gbald.deep._embed.cache import KEY_BYTES, VectorCache, read_work_header, work_path
from gbald.deep._embed.encoder import METHOD_KEYS, Encoder
from gbald.deep._embed.images import IMAGE_MODEL, ImageEncoder
from gbald.deep._embed.texts import TEXT_MODEL, TextEncoder, row_text
from gbald.io import (
    IMAGE_COLUMN,
    EmbeddedRows,
    Table,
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
    write_rows,
)

# How many items are embedded between two saves, and so how much work a kill can lose.
_TEXT_CHUNK, _IMAGE_CHUNK = 512, 64
# How many of the first and of the last stored vectors are made again, as a check.
_N_CHECKED = 4


def embed_table(
    table: Table,
    output: Path,
    *,
    text_columns: Sequence[str] = (),
    id_column: str | None = None,
    model: str | None = None,
    progress: bool = False,
    **encoder_options: Any,
) -> list[str]:
    """Embed text columns, a row of ``output`` for each data row, and return notes for the user."""
    model = model or TEXT_MODEL
    ids = table.find(id_column) if id_column else find_id(table)
    chosen = [table.find(name) for name in text_columns] or default_texts(table, [ids])
    names = [column.name for column in chosen]
    named = f"{'column' if len(names) == 1 else 'columns'} {', '.join(map(quote, names))}"
    texts = [row_text(cells) for cells in zip(*map(table.words, chosen), strict=True)]
    if not any(texts):
        raise ValueError(f"{table.path}: there is no text in {named}; name another.")
    if ids:
        read_ids(table, ids)  # It refuses ids that are missing or repeated.
    readable = [c for c in table.columns if not c.is_vector and not table.garbled(c)]
    columns = {column.name: column.text() for column in [*readable, *chosen, ids] if column}

    settings: dict[str, Any] = {"kind": "text", "model": model}
    if len(names) > 1:
        settings["columns"] = names
    file = _OutputFile(output, settings)
    file.use(TextEncoder(model, **encoder_options))
    keys = [_key(text.encode()) for text in texts]
    by_length = dict(sorted(zip(keys, texts, strict=True), key=lambda item: len(item[1])))
    file.fill(by_length, dict, _TEXT_CHUNK, progress)

    identified = f"ids are {quote(ids.name) if ids else 'the row numbers'}"
    notes = [*table.notes, f"embedded {named} with {model}; {identified}"]
    if "" in texts:
        first_empty = table.where(texts.index(""))
        notes.append(f"no text in {count(texts.count(''), 'row')}, first at {first_empty}")
    rows = EmbeddedRows(file.settings, columns, keys, names[0], ids.name if ids else None)
    return [*notes, file.finish(rows)]


def embed_folder(
    folder: Path,
    output: Path,
    *,
    model: str | None = None,
    image_size: int | None = None,
    progress: bool = False,
    **encoder_options: Any,
) -> list[str]:
    """Embed the images below a folder and return notes for the user, one for each unreadable file.

    Images that ``output`` has already keep their rows, and new ones follow them.
    """
    model = model or IMAGE_MODEL
    names, other_files = list_images(folder)
    if not names:
        raise ValueError(f"{folder} holds no images (.jpg, .png, .webp, .tif and the like).")
    file = _OutputFile(output, {"kind": "image", "model": model, "image_size": image_size})
    encoder = ImageEncoder(model, image_size=image_size, **encoder_options)
    file.use(encoder)
    if file.earlier:
        places = {name: row for row, name in enumerate(file.earlier.columns.get(IMAGE_COLUMN, ()))}
        names.sort(key=lambda name: places.get(name, len(places)))

    keys, unreadable = _file_keys(folder, names, progress)
    damaged: dict[str, str] = {}

    def read_images(paths: Mapping[str, Path]) -> dict[str, Any]:
        inputs = {}
        for key, path in paths.items():
            try:
                inputs[key] = encoder.prepare(decode_image(path.read_bytes()))
            except OSError as error:
                damaged[key] = error.strerror or str(error)
        return inputs

    paths = {key: folder / name for name, key in keys.items()}
    file.fill(paths, read_images, _IMAGE_CHUNK, progress)
    unreadable |= {name: damaged[key] for name, key in keys.items() if key in damaged}
    keys = {name: key for name, key in keys.items() if key not in damaged}
    if not keys:
        name, reason = next(iter(unreadable.items()))
        raise ValueError(f"no image in {folder} could be read; {name}: {reason}.")

    notes = [f"embedded the images in {folder} with {model}; ids are their paths in that folder"]
    if other_files:
        notes.append(
            f"passed over {count(len(other_files), 'other file')}: {name_some(other_files)}"
        )
    notes += [f"unreadable, so left out: {name} ({reason})" for name, reason in unreadable.items()]
    rows = EmbeddedRows(
        file.settings,
        columns={IMAGE_COLUMN: list(keys)},
        keys=list(keys.values()),
        shown=IMAGE_COLUMN,
        id_column=IMAGE_COLUMN,
        image_folder=folder,
        unreadable=unreadable,
    )
    return [*notes, file.finish(rows)]


class _OutputFile:
    """An output and the work that exists for it. Call ``use``, ``fill`` and ``finish`` in turn."""

    def __init__(self, path: Path, settings: dict[str, Any]) -> None:
        """Refuse to overwrite what was made from other settings, before a model is loaded."""
        if path.suffix.lower() != ".npy":
            raise ValueError(f"embeddings are written as .npy, so {path} needs that extension.")
        check_folder(path)
        self.path, self.settings = path, settings
        self.earlier = read_rows(rows_path(path))
        self._n_made = 0
        # The settings of each file that already holds vectors.
        self._existing: dict[Path, dict[str, Any]] = {}
        if path.exists():
            if self.earlier is None:
                raise FileExistsError(
                    f"{path} exists and was not made by gbald. Delete it, or pass another -o."
                )
            self._existing[path] = self.earlier.encoder
        header = read_work_header(path)
        if header is not None:
            self._existing[work_path(path)] = header["encoder"]
        for existing, made_with in self._existing.items():
            if {k: v for k, v in made_with.items() if k not in METHOD_KEYS} != settings:
                raise FileExistsError(
                    f"{existing} exists and was made with other settings ({made_with}). Repeat "
                    "those settings, delete the file, or pass another -o."
                )

    def use(self, encoder: Encoder) -> None:
        """Take the encoder, unless it runs its model in another way than the stored work did."""
        self.settings = self.settings | encoder.method
        for existing, made_with in self._existing.items():
            if made_with != self.settings:
                raise FileExistsError(
                    f"{existing} was made with another prompt or pooling than {encoder.model!r} "
                    "needs, so new vectors would not match it. Delete the file to embed everything "
                    "again, or pass another -o."
                )
        self._encoder = encoder
        self._cache = VectorCache(self.path, self.settings, self.earlier)

    def fill(
        self,
        items: Mapping[str, Any],
        read: Callable[[dict[str, Any]], dict[str, Any]],
        chunk: int,
        progress: bool,
    ) -> None:
        """Store a vector for each item whose key has none.

        ``read`` turns some items into the encoder's inputs, by key. It may leave some out.
        """
        old = [key for key in items if key in self._cache]
        new = [key for key in items if key not in self._cache]
        # Texts come by length, so a new length limit shows in the last ones.
        checked = read({key: items[key] for key in old[:_N_CHECKED] + old[-_N_CHECKED:]})
        if checked:
            stored = " and ".join(map(str, self._existing))
            self._encoder.check_same(
                self._encoder(list(checked.values())),
                list(self._cache.get(list(checked))),
                f"Pass another -o, or start again by deleting {stored}.",
            )
        with progress_bar("Embedding", len(new), progress and bool(new)) as show:
            for first in range(0, len(new), chunk):
                inputs = read({key: items[key] for key in new[first : first + chunk]})
                if inputs:
                    self._cache.add(list(inputs), self._encoder(list(inputs.values())))
                    self._n_made += len(inputs)
                show(first + chunk)

    def finish(self, rows: EmbeddedRows) -> str:
        """Write the array and its rows file, and return a note that says so."""
        rows.probe = self._encoder.probe()[0].tolist()
        with replacing(self.path) as temporary:
            self._cache.write_array(temporary, rows.keys)
            rows.digest = sample_digest(read_array(temporary)[0])
            write_rows(rows_path(self.path), rows)
        self._cache.path.unlink(missing_ok=True)
        size = f"{count(len(rows.keys), 'row')} of {self._cache.width} numbers"
        made = f"{self._n_made:,} embedded now"
        return f"wrote {size} to {self.path} ({made}), and {rows_path(self.path)}"


def _key(content: bytes) -> str:
    return hashlib.sha256(content).digest()[:KEY_BYTES].hex()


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
