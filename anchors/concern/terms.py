"""The terms in which a note and code are compared: whole names, the stems of their parts, and values."""

from __future__ import annotations

import re
import threading
from functools import lru_cache

from Stemmer import Stemmer

WHOLE = "="
"""The marker that starts the term of a whole name, as it is spelled."""
VALUE = "#"
"""The marker that starts the term of a number."""

# `HTTPServer` is HTTP and Server, but `URLs` keeps its small letter.
_PART = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+")
_NUMBER = re.compile(r"0[xX][\da-fA-F]{1,32}|0[oO][0-7]{1,32}|0[bB][01]{1,64}|(\d{0,40}\.?\d{1,40}(?:[eE][+-]?\d\d?)?)")

_stemmer = Stemmer("english", 0)
_stemming = threading.Lock()


@lru_cache(maxsize=20_000)
def stems_of(text: str) -> tuple[str, ...]:
    """Return the stems of the words in `text`: `maxRetries` gives max and retri."""
    with _stemming:
        return tuple(_stemmer.stemWords([part.lower() for part in _PART.findall(text) if len(part) > 1]))


def value_of(written: str) -> float | None:
    """Return the value of the number that starts `written`, in the spelling of any language."""
    found = _NUMBER.match(re.sub("[_,']", "", written))
    if found is None:
        return None
    return float(found[1] or int(found[0], 0))


def number_in(word: str) -> float | None:
    """Return the magnitude of a word of code that is a number. Some grammars count the sign as part of it."""
    digits = word.removeprefix("-")
    return value_of(digits) if digits[:1].isdigit() else None


def value_term(value: float) -> str:
    return f"{VALUE}{value:.15g}"
