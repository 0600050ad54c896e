"""Pretrained Hugging Face models as encoders of texts and images, and ``gbald embed``'s work.

Every encoder returns float32 rows of unit length, so Euclidean distance ranks them as cosine does.
``files`` embeds a table or a folder into a file, and resumes from what ``cache`` has kept.
``new_items`` embeds further items in the way that such a file records.

A file never holds vectors of two kinds. Its settings name all that decides a vector, and the
encoder must give some of the stored vectors again before it adds any.
"""

from gbald.deep._embed.encoder import by_position
from gbald.deep._embed.files import embed_folder, embed_table
from gbald.deep._embed.images import as_picture, embed_images
from gbald.deep._embed.new_items import embed_like
from gbald.deep._embed.texts import embed_texts

__all__ = [
    "as_picture",
    "by_position",
    "embed_folder",
    "embed_images",
    "embed_like",
    "embed_table",
    "embed_texts",
]
