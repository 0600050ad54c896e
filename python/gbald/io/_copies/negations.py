"""Whether one text is another with a negation put in, which hardly moves its words or vector."""

import itertools

#: The words of negation in some widely used languages. Apostrophes have been removed from texts.
_WORDS = {
    "English": "not no never none nothing neither nor without cannot cant wont dont doesnt didnt "
    "isnt arent wasnt werent hasnt havent hadnt couldnt wouldnt shouldnt mustnt",
    "German and Dutch": "nicht nie kein keine keinen keinem keiner ohne niet geen nooit",
    "French, Italian, Spanish and Portuguese": "ne pas jamais sans non nunca não",
    "Russian": "\u043d\u0435 нет без",
    "Chinese": "不 没 沒",
}
_NEGATIONS = frozenset(" ".join(_WORDS.values()).split())
#: Negating a verb changes at most this many words, as "does not work" does for "works".
_LONGEST_CHANGE = 3


def count_negations(text: str) -> int:
    """Return how many words of a text negate. It is in lower case, with spaces between words."""
    return sum(word in _NEGATIONS for word in text.split())


def differ_in_one_place(text: str, other: str) -> bool:
    """Say whether two texts are the same, apart from as few words in a row as a negation takes."""
    a, b = text.split(), other.split()
    same_at_start = _same_at_start(a, b)
    a, b = a[same_at_start:], b[same_at_start:]
    same_at_end = _same_at_start(a[::-1], b[::-1])
    return max(len(a), len(b)) - same_at_end <= _LONGEST_CHANGE


def _same_at_start(a: list[str], b: list[str]) -> int:
    return len(list(itertools.takewhile(bool, map(str.__eq__, a, b))))
