"""The vectors that an embedding run already has: those of its last output and of its work file.

The work file (format version 1) is one line of JSON settings, then fixed-size records of a 16-byte
key and a float32 vector. Records are only appended, so a kill loses at most the last one.
"""

import json
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gbald.io._embeddings.embedded import EmbeddedRows, sample_digest
from gbald.io._tables import read_array

_FORMAT, _VERSION = "gbald-embedding-work", 1
KEY_BYTES = 16
_BLOCK_ROWS = 4096


class VectorCache:
    """Finished vectors by the key of their input. None of them is held in memory."""

    def __init__(self, output: Path, encoder: dict[str, Any], earlier: EmbeddedRows | None) -> None:
        self.path = output.with_name(output.name + ".partial")
        self._encoder = encoder
        self._earlier: NDArray[Any] | None = None
        self._in_output: dict[str, int] = {}
        self._in_work: dict[str, int] = {}
        self._start = self._width = self._records = 0
        if earlier and earlier.encoder == encoder and output.is_file():
            array = read_array(output)[0]
            if sample_digest(array) == earlier.digest:
                self._earlier, self._width = array, array.shape[1]
                self._in_output = {key: row for row, key in enumerate(earlier.keys)}
        if self.path.exists():
            self._resume()

    def __contains__(self, key: str) -> bool:
        return key in self._in_work or key in self._in_output

    @property
    def width(self) -> int:
        """The length of a vector."""
        return self._width

    def _record_type(self) -> np.dtype[Any]:
        return np.dtype([("key", "u1", KEY_BYTES), ("vector", "<f4", (self._width,))])

    def _work_records(self) -> NDArray[Any]:
        if not self._records:
            return np.empty(0, self._record_type())
        return np.memmap(self.path, self._record_type(), "r", self._start, self._records)

    def _resume(self) -> None:
        with self.path.open("rb") as file:
            line = file.readline(1 << 16)
        try:
            settings = json.loads(line) if line.endswith(b"\n") else {}
        except ValueError:
            settings = {}
        if not isinstance(settings, dict) or settings.get("format") != _FORMAT:
            return  # killed while it wrote the first line; `add` starts the file again
        encoder, width = settings.get("encoder"), settings.get("width")
        if settings.get("version") != _VERSION or encoder != self._encoder:
            raise ValueError(
                f"{self.path} holds unfinished work with other settings ({encoder}) or from a "
                "newer gbald. Repeat that command to finish it, or delete the file."
            )
        if not isinstance(width, int) or not 0 < 4 * width < self.path.stat().st_size:
            return  # not one vector is whole
        self._start, self._width = len(line), width
        self._records = (self.path.stat().st_size - self._start) // self._record_type().itemsize
        records = self._work_records()
        for first in range(0, self._records, _BLOCK_ROWS):
            block = records[first : first + _BLOCK_ROWS]
            # After a power cut a file can end in zeros; a whole vector has length 1.
            is_whole = np.isclose(np.square(block["vector"], dtype=float).sum(1), 1, atol=1e-4)
            for place in np.flatnonzero(is_whole).tolist():
                self._in_work[block["key"][place].tobytes().hex()] = first + place

    def add(self, keys: Sequence[str], vectors: NDArray[np.float32]) -> None:
        """Append finished vectors to the work file."""
        if not self._start:
            self._width = vectors.shape[1]
            settings = {"format": _FORMAT, "version": _VERSION, "encoder": self._encoder}
            line = (json.dumps({**settings, "width": self._width}) + "\n").encode()
            self._start = self.path.write_bytes(line)
        records = np.empty(len(keys), self._record_type())
        records["key"] = np.frombuffer(bytes.fromhex("".join(keys)), "u1").reshape(-1, KEY_BYTES)
        records["vector"] = vectors
        with self.path.open("r+b") as file:
            file.seek(self._start + self._records * records.itemsize)
            file.write(records.tobytes())
            file.flush()
            os.fsync(file.fileno())
        self._in_work.update((key, self._records + place) for place, key in enumerate(keys))
        self._records += len(keys)

    def get(self, keys: Sequence[str]) -> Iterator[NDArray[np.float32]]:
        """Yield the vectors of these keys."""
        work = self._work_records()["vector"]
        for key in keys:
            if key in self._in_work or self._earlier is None:
                yield work[self._in_work[key]]
            else:
                yield self._earlier[self._in_output[key]]

    def write_array(self, path: Path, keys: Sequence[str]) -> None:
        """Write the vectors of these keys as an npy file, and let go of the earlier output."""
        header = {"descr": "<f4", "fortran_order": False, "shape": (len(keys), self._width)}
        with path.open("wb") as file:
            np.lib.format.write_array_header_1_0(file, header)
            file.writelines(vector.tobytes() for vector in self.get(keys))
        self._earlier = None  # Windows cannot replace a file that is mapped
