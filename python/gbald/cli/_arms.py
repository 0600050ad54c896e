"""``--strategy`` for studies: a name, or ``module:object`` for the user's own."""

from __future__ import annotations

import importlib
import os
import sys
from typing import Any


def parse_arm(text: str) -> tuple[str, Any]:
    """Return the name to report, and the strategy."""
    module, colon, name = text.partition(":")
    if not colon:
        return text, text
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
    found = getattr(importlib.import_module(module), name, None)
    if found is None:
        raise ValueError(f"--strategy {text}: the module {module} has no {name!r}")
    return name, found() if isinstance(found, type) else found
