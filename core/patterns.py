"""Regular expressions with possessive groups, which Python matches wrongly before 3.11.5, as on Debian 12."""

from __future__ import annotations

import re
import sys
from typing import AnyStr

# An escape or a set, which are passed over, or the end of a group that has a possessive quantifier.
_PART = re.compile(r"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|(\))(?=(?:[*+?]|\{[\d,]+\})\+)", re.DOTALL)


def regex(pattern: AnyStr, flags: int = 0) -> re.Pattern[AnyStr]:
    """Use it in place of `re.compile` throughout a file that has such a group."""
    if sys.version_info >= (3, 11, 5):
        return re.compile(pattern, flags)
    if isinstance(pattern, bytes):
        return re.compile(_repaired(pattern.decode("latin-1")).encode("latin-1"), flags)
    return re.compile(_repaired(pattern), flags)


def _repaired(pattern: str) -> str:
    """Those versions keep what a failed round of the group consumed. Trying one more branch gives it back."""
    return _PART.sub(lambda found: "|(?!))" if found[1] else found[0], pattern)
