"""A Griffe extension for the ways in which our docstrings depart from Google's style."""

import re
from typing import Any

import griffe

_SHARED_ENTRY = re.compile(r"^ {4}\w+(?:, \w+)+:", re.MULTILINE)
_BARE_DOCTEST = re.compile(r"^>>> .*(?:\n.+)*", re.MULTILINE)


class HouseStyle(griffe.Extension):
    """Marks up doctests, and reads ``a, b: text`` as one entry for several names."""

    def on_instance(self, *, obj: griffe.Object, **_: Any) -> None:
        if obj.docstring:
            text = re.sub("^Example:$", "Examples:", obj.docstring.value, flags=re.MULTILINE)
            text = _BARE_DOCTEST.sub(r"```pycon\n\g<0>\n```", text)
            # What follows a plain space would be taken for a type.
            obj.docstring.value = _SHARED_ENTRY.sub(
                lambda entry: entry[0].replace(", ", ",\N{NO-BREAK SPACE}"), text
            )
