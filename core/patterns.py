"""Regular expressions that are compiled on first use, or that have possessive groups."""

from __future__ import annotations

import re
import sys
from typing import Any, AnyStr, cast

# Matches the `)` of a group with a possessive quantifier. Escapes and sets are matched only to skip them.
_PART = re.compile(r"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|(\))(?=(?:[*+?]|\{[\d,]+\})\+)", re.DOTALL)


def regex(pattern: AnyStr, flags: int = 0) -> re.Pattern[AnyStr]:
    """Compile a pattern as `re.compile` does. Use this throughout any file that has a possessive group.

    Python matches those wrongly before 3.11.5, as on Debian 12.
    """
    if sys.version_info >= (3, 11, 5):
        return re.compile(pattern, flags)
    if isinstance(pattern, bytes):
        return re.compile(_repaired(pattern.decode("latin-1")).encode("latin-1"), flags)
    return re.compile(_repaired(pattern), flags)


def lazy_regex(pattern: AnyStr, flags: int = 0) -> re.Pattern[AnyStr]:
    """Do what `regex` does, but on first use, so that a process starts sooner. The functions of `re` do not take it."""
    return cast("re.Pattern[AnyStr]", _LazyPattern(pattern, flags))


class _LazyPattern:
    """A proxy that compiles its pattern when an attribute is first asked for, and then keeps that attribute."""

    def __init__(self, pattern: str | bytes, flags: int) -> None:
        self._arguments: tuple[Any, int] = (pattern, flags)

    def __getattr__(self, name: str) -> Any:
        value = vars(self)[name] = getattr(regex(*self._arguments), name)
        return value


def _repaired(pattern: str) -> str:
    """Add a failing branch to each possessive group, which makes it give back what a failed round consumed."""
    return _PART.sub(lambda found: "|(?!))" if found[1] else found[0], pattern)
