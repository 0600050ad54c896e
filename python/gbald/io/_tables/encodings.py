"""Which encoding a file has, and which cells show that the answer may be wrong.

chardet names the encoding. For an 8-bit code page that is a guess, and a table may have very few
letters to go by. Numbers and delimiters are right in any code page, so a doubtful guess is an error
only for a column whose letters matter, such as ids, labels and texts.

Given a whole table, chardet garbles about a third of those with few accented words, Western ones
among them. It therefore gets only those words, and a close result is not trusted.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

_UNICODE = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
_WESTERN = "cp1252"
_CODE_PAGES = [
    *(_WESTERN, "cp1250", "mac-roman", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256"),
    *("cp932", "gb18030", "big5", "cp949"),
]
_SAMPLE_WORDS = 5000
#: With fewer words than this, chardet's first choice needs a clear lead over its second.
_ENOUGH_WORDS = 3
#: A word of three bytes or more, since shorter ones look alike in many code pages. The second byte
#: of a Japanese or Chinese letter can be any of ASCII's signs from @ on.
_WORD = re.compile(rb"[@-~\x80-\xff]{3,}")
#: Windows-1252 is by far the commonest code page. Another is taken if chardet's confidence in it is
#: this many times as high, and is a rival from the lower figure on.
_CLEARLY_LIKELIER, _SOMEWHAT_LIKELIER = 2.0, 1.3
_LEAST_CONFIDENCE = 0.025
#: Names from several Western languages, as in a list of authors, look Central European to chardet.
_CENTRAL, _CLEARLY_CENTRAL = "cp1250", 3.0

#: A byte that the encoding has no letter for, as decoding leaves it.
_STRAY_BYTE = re.compile(r"\\x[89a-f][0-9a-f]|[\x80-\x9f]")
#: What other code pages look like in Windows-1252, whose own words have an accent here and there.
_NOT_WESTERN = re.compile(
    r"(?!(.)\1\1)[^\0-\x7f]{3,}"  # a run of different accented letters
    r"|[ÂÃƒ][^\0-\x7f]"  # UTF-8 or Japanese
    r"|[A-Za-z][¹³¿¾¼¥£Ÿƒ‡ˆ‹§ÕŽ][a-z]|[a-z][ŽŸŠŒ§‡ˆ]"  # a sign or a capital inside a word
)


class Guess(NamedTuple):
    """The encoding of a file that is not valid Unicode."""

    encoding: str
    #: A code page that is about as likely.
    rival: str | None = None
    #: Whether an earlier reading of this file settled on it.
    is_settled: bool = False


def unicode_encoding(data: bytes) -> str | None:
    """Return the encoding of the bytes if it is one of Unicode's."""
    import chardet

    return chardet.detect(
        data,
        include_encodings=_UNICODE,
        max_bytes=len(data) + 1,
        no_match_encoding=None,
        compat_names=False,
    )["encoding"]


def guess_encoding(data: bytes) -> Guess:
    """Return the likeliest encoding of bytes that are not valid Unicode."""
    import chardet

    as_utf8 = data.decode(errors="replace")
    stray_bytes = as_utf8.count("\ufffd")
    valid_letters = len(as_utf8) - len(as_utf8.encode("ascii", errors="ignore")) - stray_bytes
    if valid_letters >= stray_bytes:
        return Guess("utf-8")

    # Digits and plain English would drown the few words that tell the code pages apart.
    words = [word for word in dict.fromkeys(_WORD.findall(data)) if not word.isascii()]
    results = chardet.detect_all(
        b" ".join(words[:_SAMPLE_WORDS]),
        ignore_threshold=True,
        include_encodings=_CODE_PAGES,
        empty_input_encoding=_WESTERN,
        compat_names=False,
    )
    confidences = {result["encoding"]: result["confidence"] for result in results}
    best = results[0]["encoding"]
    western = confidences.get(_WESTERN, 0.0)
    if best is None or confidences[best] < max(_SOMEWHAT_LIKELIER * western, _LEAST_CONFIDENCE):
        return Guess(_WESTERN)
    if confidences[best] < _CLEARLY_LIKELIER * western:
        return Guess(_WESTERN, rival=best)
    if best == _CENTRAL and confidences[best] < _CLEARLY_CENTRAL * western:
        return Guess(best, rival=_WESTERN)
    has_close_second = len(results) > 1 and results[1]["confidence"] > confidences[best] / 2
    if len(words) < _ENOUGH_WORDS and has_close_second:
        return Guess(best, rival=results[1]["encoding"])
    return Guess(best)


def first_garbled(cells: Sequence[str], guess: Guess) -> str | None:
    """Return a cell whose letters may be wrong under this guess, if there is one."""
    for cell in cells:
        if _STRAY_BYTE.search(cell):
            return cell
    accented = [cell for cell in cells if not cell.isascii()]
    if guess.rival:
        for cell in accented:
            if cell.encode(guess.encoding, "replace").decode(guess.rival, "replace") != cell:
                return cell
    if guess.is_settled or guess.encoding != _WESTERN:
        return None
    text = "\n".join(accented)
    odd = [found[0] for found in _NOT_WESTERN.finditer(text)]
    # One odd word is no evidence among many that look Western.
    if 4 * len("".join(odd)) > len(re.findall(r"[^\0-\x7f]", text)):
        return next(cell for cell in accented if odd[0] in cell)
    return None
