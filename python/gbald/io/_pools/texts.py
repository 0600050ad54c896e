"""Tables of texts: which columns hold them, and which records are there twice."""

import re
from collections.abc import Collection, Mapping, Sequence

from gbald._wording import count, name_some, quote
from gbald.io._pools.words import name_as_words
from gbald.io._tables import Column, Table, fold, kind_of, readings

_SAMPLE_ROWS = 1000
_TITLES = ("title", "article title", "primary title", "document title", "ti")
_ABSTRACTS = ("abstract", "abstract note", "ab")
#: The columns of a reference that have many words, but do not say what it is about.
_CREDITS = re.compile(
    r"(first )?authors?|citation|affiliations?|(source|publication) title|journal(/book)?"
)
#: The names of columns that say how sure a model was of its guess.
_CONFIDENCE = re.compile(r"\b(conf(idence)?|certainty|log ?probs?)\b")
#: These names mean that only if the numbers lie between 0 and 1.
_PROBABILITY = re.compile(r"\b(prob(a|s|ability)?|score|p)\b")
#: In a table of texts, the sentences are this many times as long as the other features.
_TEXT_RATIO = 4
#: Texts with this many words on average are more than remarks on what was measured.
_LONG_TEXT_WORDS = 15
#: A number with a fraction, other than a rating in half stars.
_MEASURED = re.compile(r"(?![0-4][.,]50*$)[^.,]*[.,]\d*[1-9].*")
#: Two rows with the same title of this many letters are taken for the same record.
_TITLE_LETTERS = 30
_PAIRS_IN_A_NOTE = 3


def _sample(column: Column) -> list[str]:
    """Return cells from all over a column, without fetching how their numbers were typed."""
    values = column.values[:: len(column.values) // _SAMPLE_ROWS + 1].to_pylist()
    return ["" if value is None else str(value) for value in values]


def has_fractions(vectors: Column) -> bool:
    """Tell an embedding from lists of whole numbers, which may be token ids."""
    if vectors.is_vector:
        return bool((vectors.values[:100] % 1).any())
    return "." in vectors.take([0])[0]


def _mean_words(column: Column) -> float:
    """Return the words in a filled cell. Two Chinese or Japanese letters count as one."""
    cells = [cell for cell in _sample(column) if cell] if column.is_text else []
    words = sum(len(cell.split()) + len(re.findall("[\u3040-\u9fff]", cell)) / 2 for cell in cells)
    return words / max(len(cells), 1)


def has_sentences(column: Column) -> bool:
    """Say whether a column's cells have several words each."""
    return _mean_words(column) >= 3


def _named(columns: Collection[Column], names: Collection[str]) -> list[Column]:
    """Return the first column of text that has one of these names, if there is one."""
    return [column for column in columns if column.is_text and fold(column.name) in names][:1]


def title_and_abstract(columns: Collection[Column]) -> list[Column]:
    """Return the columns of titles and of abstracts, or none unless there are both."""
    found = [[c for c in columns if fold(c.name) in names][:1] for names in (_TITLES, _ABSTRACTS)]
    return [*found[0], *found[1]] if all(found) else []


def default_texts(table: Table, others: Collection[Column | None] = ()) -> list[Column]:
    """Return ``text``, or title and abstract, or the columns of sentences; none of ``others``."""
    free = [column for column in table.columns if column not in others and column.is_text]
    wordy = [column for column in free if kind_of(column) in ("text", "category")]
    sentences = [c for c in wordy if has_sentences(c) and not _CREDITS.fullmatch(fold(c.name))]
    found = _named(free, ["text"]) or title_and_abstract(free)
    found = found or [column for column in sentences if kind_of(column) == "text"]
    if found or len(sentences or wordy) == 1:
        return found or sentences or wordy
    raise ValueError(
        f"{table.path}: pass `text_columns=` to say which column holds the text. Its columns are "
        f"{name_some((column.name for column in table.columns), 20)}."
    )


def features_of_texts(
    table: Table, free: Sequence[Column], features: Mapping[Column, str]
) -> dict[Column, str] | None:
    """Return the features of a table that is about its texts, or None if it is not.

    ``free`` are the columns that may be used, and ``features`` those of them that are not texts.
    The words replace short details, such as a year, a source or a model's confidence. Where
    something was measured, they count only if they fill most of the table and are long or called
    text. Then both are used.
    """
    kinds = {column: kind for column, kind in features.items() if kind != "date"}
    vectors = [column for column, kind in kinds.items() if kind == "vector"]
    references = _texts_of_references(table, free)
    if references:
        # In a reference, a list of whole numbers is a date.
        has_embedding = any(column.is_vector or has_fractions(column) for column in vectors)
        return None if has_embedding else dict.fromkeys(references, "words")
    if vectors:
        return None

    sentences = [column for column in free if column not in features and has_sentences(column)]
    if sentences:
        kinds = {column: kind for column, kind in kinds.items() if not _is_confidence(column)}
    numbers = [column for column, kind in kinds.items() if kind == "number"]
    is_measured = any(_MEASURED.fullmatch(cell) for column in numbers for cell in _sample(column))
    called_text = _named(free, ["text"])
    letters = sum(len("".join(_sample(column))) for column in sentences)
    other_letters = sum(len("".join(_sample(column))) for column in kinds)
    are_texts_most = bool(sentences) and letters >= _TEXT_RATIO * other_letters
    has_one_category = bool(sentences) and list(kinds.values()) == ["category"]

    if (called_text and not numbers) or (not is_measured and (are_texts_most or has_one_category)):
        beside = {}
    elif are_texts_most and (called_text or _has_long_text(sentences)):
        beside = {c: kind for c, kind in features.items() if c in kinds or kind == "date"}
    else:
        return None
    texts = {*default_texts(table, set(table.columns).difference(free))}
    texts.update(title for title in _named(free, _TITLES) if title not in features)
    return {column: "words" for column in free if column in texts} | beside


def _texts_of_references(table: Table, free: Sequence[Column]) -> list[Column]:
    """Return the title and the abstract of a list of references, which may lack one of them."""
    both = title_and_abstract(free)
    names = {fold(column.name) for column in table.columns}
    is_bibliography = table.records or not names.isdisjoint(("journal", "doi", "source title"))
    if both or not is_bibliography:
        return both
    return _named(free, _TITLES) or _named(free, _ABSTRACTS)


def _has_long_text(columns: Collection[Column]) -> bool:
    return any(_mean_words(column) >= _LONG_TEXT_WORDS for column in columns)


def _is_confidence(column: Column) -> bool:
    """Say whether a column of numbers is named like a model's confidence in its guess."""
    name = fold(name_as_words(column.name).replace(".", " "))
    if kind_of(column) != "number":
        return False
    if _PROBABILITY.search(name):
        return all(0 <= min(readings(cell), default=0) <= 1 for cell in _sample(column))
    return bool(_CONFIDENCE.search(name))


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
    if not pairs:
        return []
    more = ", ..." if len(pairs) > _PAIRS_IN_A_NOTE else ""
    size = count(len(pairs), "row looks like a duplicate", "rows look like duplicates")
    return [f"{size}, and stayed in: {', '.join(pairs[:_PAIRS_IN_A_NOTE])}{more}"]
