"""Tables of texts: which columns hold them, and which records are there twice."""

import re
from collections.abc import Collection, Mapping, Sequence

from gbald._wording import count, name_some, quote
from gbald.io._tables import Column, Table, fold, kind_of

_SAMPLE_ROWS = 1000
_TITLES = ("title", "article title", "primary title", "document title", "ti")
_ABSTRACTS = ("abstract", "abstract note", "ab")
#: What a reference has besides, in many words that do not say what it is about.
_CREDITS = re.compile(r"(first )?authors?|citation|affiliations?|(source|publication) title")
#: How many times longer than the other features the sentences of a table of texts are.
_TEXT_RATIO = 4
#: A number with a fraction, but for a rating in half stars.
_MEASURED = re.compile(r"(?![0-4][.,]50*$)[^.,]*[.,]\d*[1-9].*")
_TITLE_LETTERS, _PAIRS_IN_A_NOTE = 30, 3


def _sample(column: Column) -> list[str]:
    """Return a spread of the cells, without fetching how their numbers were typed."""
    values = column.values[:: len(column.values) // _SAMPLE_ROWS + 1].to_pylist()
    return ["" if value is None else str(value) for value in values]


def has_fractions(vectors: Column) -> bool:
    """Tell an embedding from lists of whole numbers, which may be token ids."""
    return (
        bool((vectors.values[:100] % 1).any()) if vectors.is_vector else "." in vectors.take([0])[0]
    )


def _has_sentences(column: Column) -> bool:
    cells = list(filter(None, _sample(column))) if column.is_text else []
    return (
        sum(len(cell.split()) + len(re.findall("[\u3040-\u9fff]", cell)) / 2 for cell in cells)
        >= 3 * len(cells)
        > 0
    )


def title_and_abstract(columns: Collection[Column]) -> list[Column]:
    """Return the columns of titles and of abstracts, or none unless there are both."""
    found = [[c for c in columns if fold(c.name) in names][:1] for names in (_TITLES, _ABSTRACTS)]
    return [*found[0], *found[1]] if all(found) else []


def default_texts(table: Table, others: Collection[Column | None] = ()) -> list[Column]:
    """Return ``text``, or title and abstract, or the columns of sentences; none of ``others``."""
    free = [column for column in table.columns if column not in others and column.is_text]
    wordy = [column for column in free if kind_of(column) in ("text", "category")]
    sentences = [c for c in wordy if _has_sentences(c) and not _CREDITS.fullmatch(fold(c.name))]
    found = [column for column in free if fold(column.name) == "text"][:1] or title_and_abstract(
        free
    )
    found = found or [column for column in sentences if kind_of(column) == "text"]
    if found or len(sentences or wordy) == 1:
        return found or sentences or wordy
    raise ValueError(
        f"{table.path}: pass `text_columns=` to say which column holds the text. Its columns are "
        f"{name_some((column.name for column in table.columns), 20)}."
    )


def is_mostly_text(free: Collection[Column], features: Mapping[Column, str]) -> bool:
    """Say whether the sentences in the ``free`` columns are what the table is about.

    They are if nothing was measured, and what else there is, such as a year or a source, is short.
    Dates do not count. A column called text is enough where there are no numbers.
    """
    kinds = {column: kind for column, kind in features.items() if kind != "date"}
    vectors = [column for column, kind in kinds.items() if kind == "vector"]
    if title_and_abstract(free):  # where a list of whole numbers is a date
        return not any(column.is_vector or has_fractions(column) for column in vectors)
    numbers = [_sample(column) for column, kind in kinds.items() if kind == "number"]
    if vectors or any(_MEASURED.fullmatch(cell) for cells in numbers for cell in cells):
        return False
    if not numbers and any(c.is_text and fold(c.name) == "text" for c in free):
        return True
    sentences = [column for column in free if column not in features and _has_sentences(column)]
    words, rest = (sum(len("".join(_sample(c))) for c in part) for part in (sentences, kinds))
    return bool(sentences) and (words >= _TEXT_RATIO * rest or [*kinds.values()] == ["category"])


def duplicate_notes(table: Table, columns: Sequence[Column], ids: Sequence[str]) -> list[str]:
    """Point out rows with the DOI, the long title or the text of an earlier row."""

    def letters(cell: str) -> str:
        return re.sub(r"[\W_]+", "", cell.casefold())

    titles = next(iter(title_and_abstract(columns)), None)
    doi = next((c for c in table.columns if fold(c.name) == "doi" and c.is_text), None)
    named = [column.text() if column else [""] * len(table) for column in (titles, doi)]
    first_rows: dict[str, int] = {}
    pairs = []
    for row, (title, link, *cells) in enumerate(
        zip(*named, *(c.text() for c in columns), strict=True)
    ):
        words = letters(title)
        keys = [words if len(words) >= _TITLE_LETTERS else letters("".join(cells))]
        keys += re.findall(r"10\.\d+/\S+", link.lower())
        first = min((first_rows.setdefault(key, row) for key in keys if key), default=row)
        if first < row:
            pairs.append(f"{quote(ids[row])} repeats {quote(ids[first])}")
    more = ", ..." * (len(pairs) > _PAIRS_IN_A_NOTE)
    size = count(len(pairs), "row looks like a duplicate", "rows look like duplicates")
    return [f"{size}, and stayed in: {', '.join(pairs[:_PAIRS_IN_A_NOTE])}{more}"] * bool(pairs)
