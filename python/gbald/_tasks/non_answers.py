"""The words that people and programs write where there is no answer.

The patterns for words are matched against ``plain_words``, so they are in lower case and have no
accents.
"""

import re

from gbald._tasks.rules import plain_words

_PLACEHOLDERS = re.compile(
    r"[-\u2013\u2014\u2026_./ \"]+|to ?do|tb[acd]|fixme|wip|n\.a|skip|idk|unsure|not sure|no idea"
    r"|(?:don'?t|do not|can'?t|cannot) (?:know|tell)|no (?:label|answer|annotation)|ditto"
    r"|(?:un|not |not yet |to be )(?:label|annotat|review|screen|see)(?:l?ed|n)"
    r"|(?:to|needs?) (?:label|annotat|review|check)(?:e|l?ing)?"
    r"|-+ ?(?:select|choose).*|please (?:select|choose)|choose an item"
)
_PLACEHOLDERS_IN_OTHER_LANGUAGES = {
    "German": "k.A., keine Angabe, weiß nicht, unsicher, noch offen, nicht gelabelt",
    "French": "à faire, à vérifier, à revoir, ne sait pas, je ne sais pas, non étiqueté, s/o",
    "Spanish": "por hacer, por revisar, no sé, sin etiqueta, sin etiquetar, n/d, s/d",
    "Portuguese": "a fazer, não sei, sem rótulo",
    "Italian": "da fare, da verificare, non so, n.d.",
    "Dutch": "weet niet, nog doen, n.v.t.",
    "Polish": "nie wiem, do zrobienia, brak danych",
    "Russian": "не знаю, не размечено, нет данных, н/д",
    "Chinese": "未标注, 待标注, 待定, 不确定",
    "Japanese": "未定, 未入力, わからない",
}
_OTHER_PLACEHOLDERS = {
    plain_words(words)
    for listed in _PLACEHOLDERS_IN_OTHER_LANGUAGES.values()
    for words in listed.split(", ")
}
# A spreadsheet writes its errors in its user's language: #WERT!, #¡VALOR!, #NV, #N/D, Err:502.
_SPREADSHEET_ERROR = re.compile(r"#[^\sa-z]{2,12}[!?]|#\w/\w|#NV|#YOK|#{4,}|Err:\d{3}")
# These are often real classes.
_VAGUE_WORDS = (
    *("pending", "unknown", "unclear", "undecided", "unassigned", "undefined", "missing", "empty"),
    *("blank", "none", "nil", "maybe", "later", "check", "x", "xx", "xxx"),
    *("offen", "unbekannt", "leer", "inconnu", "en attente", "vide", "pendiente", "desconocido"),
    *("pendente", "desconhecido", "sconosciuto", "onbekend", "неизвестно", "未知", "不明"),
)


def is_placeholder(name: str) -> bool:
    """Say whether a name, such as ``todo`` or ``(blank)``, is seldom meant as a class."""
    words = plain_words(name)
    if name.startswith(("(", "<", "[")) and is_vague(name):
        return True
    is_listed = words in _OTHER_PLACEHOLDERS or _PLACEHOLDERS.fullmatch(words)
    return bool(is_listed or _SPREADSHEET_ERROR.fullmatch(name))


def is_vague(name: str) -> bool:
    """Say whether a name, such as ``unknown``, is as often a class as it is no answer."""
    return plain_words(name) in _VAGUE_WORDS
