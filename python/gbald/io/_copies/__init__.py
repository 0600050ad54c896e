"""Which rows of a file are copies of earlier rows, or of the rows of another file.

A model's features leave out rare words, rare levels and whole columns, so two rows with the same
features need not be the same row. Copies are therefore found from the cells themselves.

``columns`` decides which columns are a row's content (its texts, its vector or its molecule), which
must be equal, and which do not count, such as its id. ``texts`` and ``vectors`` say when two
contents are near, and ``passages`` finds a text of one file inside a text of another. ``finding``
goes through the rows in order, and keeps each unless it is a copy of a kept row. Both files of a
comparison are always measured on one scale.
"""

from gbald.io._copies.columns import ignored_columns, text_columns_of
from gbald.io._copies.finding import Copies, CopyRule, find_copies

__all__ = ["Copies", "CopyRule", "find_copies", "ignored_columns", "text_columns_of"]
