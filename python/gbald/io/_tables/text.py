"""Bytes to text, for files saved by programs that do not say which encoding they used."""

import codecs
import gzip
import io
import re
import zlib
from pathlib import Path
from typing import NamedTuple

from gbald.io._tables.encodings import Guess, guess_encoding, unicode_encoding
from gbald.io._tables.limits import FREE_TEXT_BYTES, check_unpacked

_OTHER_FORMATS = {
    rb"PK\x03\x04": "a zip archive; unpack it, or give an .xlsx or .npz file its extension",
    rb"BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd": "packed by bzip2, xz or zstd; unpack it, or use gzip",
    rb"\xd0\xcf\x11\xe0": "an old or password-protected Excel file; save it as .xlsx or CSV",
    rb"\x93NUMPY": "a NumPy array; give it the extension .npy",
    rb"PAR1": "a Parquet file; give it the extension .parquet",
    rb"ARROW1|\xff{4}": "an Arrow or Feather file; save it as Parquet",
    rb"%PDF": "a PDF document; export the table as CSV",
}
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19]")
_BYTE_ORDER_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)


class Decoded(NamedTuple):
    """A file's text, and the guess at its encoding if it is not valid Unicode."""

    text: str
    guess: Guess | None = None


def read_text(path: Path, encoding: str | None = None, earlier_guess: str | None = None) -> Decoded:
    """Read a text file, gzipped or not. An ``earlier_guess`` stands unless the file is Unicode."""
    data = path.read_bytes()
    if data.startswith(b"\x1f\x8b"):
        data = _unpack(path, data)
    for signature, what in _OTHER_FORMATS.items():
        if re.match(signature, data):
            raise ValueError(f"{path} is not text but {what}.")

    if data.startswith(_BYTE_ORDER_MARKS):  # A mark is surer than the user's word.
        encoding = unicode_encoding(data) or "utf-8"
    encoding = encoding or unicode_encoding(data)
    if encoding:
        text, guess = _decode(path, data, encoding), None
    else:
        guess = Guess(earlier_guess, is_settled=True) if earlier_guess else guess_encoding(data)
        # Escapes such as \xe9 keep different bytes different, and show where the guess fails.
        text = data.decode(guess.encoding, errors="backslashreplace")
        head = text[:65536]
        if len(_CONTROL.findall(head)) > len(head) / 50:
            raise ValueError(f"{path} is not a text file. Use CSV, JSON, Parquet, xlsx or npy.")
    # NULs pad fixed-width exports, Ctrl-Z ends DOS files, and joined files repeat their marks.
    return Decoded(text.replace("\0", "").replace("\ufeff", "").rstrip("\x1a"), guess)


def _decode(path: Path, data: bytes, encoding: str) -> str:
    try:
        return data.decode(encoding)
    except LookupError:
        raise ValueError(
            f"there is no encoding {encoding!r}; examples are utf-8, cp1252, cp1251 and cp932."
        ) from None
    except ValueError:
        raise ValueError(
            f"{path} is not valid text in {encoding}. Save the file again as UTF-8, or name its "
            "encoding in `encoding=`."
        ) from None


def _unpack(path: Path, data: bytes) -> bytes:
    blocks, size = [], 0
    try:
        with gzip.GzipFile(fileobj=io.BytesIO(data)) as file:
            while block := file.read(1 << 20):
                blocks.append(block)
                # Once parsed, a line and a cell cost far more than their few bytes.
                lines = max(block.count(b"\r"), block.count(b"\n"))
                cells = sum(block.count(delimiter) for delimiter in b",;|\t ")
                size += len(block) + 24 * lines + 3 * cells
                check_unpacked(path, size, FREE_TEXT_BYTES, "unpack it first")
    except (OSError, EOFError, zlib.error) as error:
        raise ValueError(f"{path} is a damaged gzip file ({error}); copy it again.") from None
    return b"".join(blocks)
