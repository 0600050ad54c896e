"""A model's file as bytes: an uncompressed zip of ``.npy`` arrays, which ``numpy.load`` can read.

The array ``header`` holds JSON. From format 2 on, the file ends with the zip's comment, which is
the SHA-256 of every byte before it, in hexadecimal. Nothing is unpickled or decompressed, so a
file takes no more than a few times its own size in memory.
"""

from __future__ import annotations

import hashlib
import io
import json
import math
import zipfile
from collections.abc import Mapping
from typing import Any

import numpy as np

from gbald._typing import Array

_DIGEST_LENGTH = 64


def pack(header: Mapping[str, Any], arrays: Mapping[str, Array]) -> bytes:
    """Return the bytes of the file. The same content always gives the same bytes."""
    members = {"header": np.frombuffer(json.dumps(header).encode(), np.uint8), **arrays}
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.comment = bytes(_DIGEST_LENGTH)
        for name, array in members.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, (1, 0), allow_pickle=False)
    content = buffer.getvalue()[:-_DIGEST_LENGTH]
    return content + _digest(content)


def unpack(data: bytes) -> tuple[Any, dict[str, Array]]:
    """Return the header and the arrays. Each member is read whole, which checks its CRC."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = archive.infolist()
        if any(member.compress_type != zipfile.ZIP_STORED for member in members):
            raise ValueError("it is compressed")
        if sum(member.compress_size for member in members) > len(data):
            raise ValueError("it claims to hold more than its own size")
        arrays = {
            member.filename.removesuffix(".npy"): _array(archive.read(member)) for member in members
        }
    return json.loads(arrays.pop("header").tobytes()), arrays


def check_digest(data: bytes) -> None:
    if data[-_DIGEST_LENGTH:] != _digest(data[:-_DIGEST_LENGTH]):
        raise ValueError("its checksum is wrong")


def _digest(content: bytes) -> bytes:
    return hashlib.sha256(content).hexdigest().encode()


def _array(member: bytes) -> Array:
    """Read an array, once its shape is seen to match its bytes. NumPy would allocate first."""
    stream = io.BytesIO(member)
    np.lib.format.read_magic(stream)
    shape, _, dtype = np.lib.format.read_array_header_1_0(stream)
    if math.prod(shape) * max(dtype.itemsize, 1) != len(member) - stream.tell():
        raise ValueError("an array does not have the size that it claims")
    stream.seek(0)
    return np.lib.format.read_array(stream, allow_pickle=False)
