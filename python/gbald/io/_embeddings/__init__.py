"""The rows file that ``gbald embed`` writes, and the folders of images that it reads."""

from gbald.io._embeddings.embedded import (
    IMAGE_COLUMN,
    EmbeddedRows,
    read_rows,
    relative_to,
    rows_path,
    sample_digest,
    write_rows,
)
from gbald.io._embeddings.images import as_seen, decode_image, list_images

__all__ = [
    "IMAGE_COLUMN",
    "EmbeddedRows",
    "as_seen",
    "decode_image",
    "list_images",
    "read_rows",
    "relative_to",
    "rows_path",
    "sample_digest",
    "write_rows",
]
