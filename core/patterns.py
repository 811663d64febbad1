"""Regular expressions with possessive groups, which Python matches wrongly before 3.11.5, as on Debian 12."""

from __future__ import annotations

import re
import sys
from typing import AnyStr

# Matches the `)` of a group with a possessive quantifier. Escapes and sets are matched only to skip them.
_PART = re.compile(r"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|(\))(?=(?:[*+?]|\{[\d,]+\})\+)", re.DOTALL)


def regex(pattern: AnyStr, flags: int = 0) -> re.Pattern[AnyStr]:
    """Compile a pattern as `re.compile` does. Use this throughout any file that has a possessive group."""
    if sys.version_info >= (3, 11, 5):
        return re.compile(pattern, flags)
    if isinstance(pattern, bytes):
        return re.compile(_repaired(pattern.decode("latin-1")).encode("latin-1"), flags)
    return re.compile(_repaired(pattern), flags)


def _repaired(pattern: str) -> str:
    """Add a failing branch to each possessive group, which makes it give back what a failed round consumed."""
    return _PART.sub(lambda found: "|(?!))" if found[1] else found[0], pattern)
