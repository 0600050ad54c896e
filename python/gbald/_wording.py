"""Small pieces of text that many messages share."""

from collections.abc import Iterable


def quote(text: str, limit: int = 40) -> str:
    """Return a text as it is shown in a message."""
    return repr(str(text) if len(text) <= limit else text[: limit - 3] + "...")


def name_some(texts: Iterable[str], limit: int = 8) -> str:
    """Return the first few texts, quoted, and how many more there are."""
    items = list(texts)
    more = f" and {len(items) - limit:,} more" if len(items) > limit else ""
    return ", ".join(map(quote, items[:limit])) + more


def count(number: int, noun: str, plural: str | None = None) -> str:
    """Return ``1 row`` or ``1,200 rows``."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"
