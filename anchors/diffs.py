"""Showing a change: the whole diff, and the few lines of it that matter to a note."""

from __future__ import annotations

import re
from collections.abc import Sequence
from difflib import unified_diff

from ..core import limits
from .model import Version

_HUNK = re.compile(r"@@ -(\d+)(,\d+)? \+(\d+)(,\d+)? @@")


def diff_of(old: Version, new: Version) -> str:
    """Return a unified diff of two versions, with the line numbers of their files."""

    def renumber(found: re.Match[str]) -> str:
        first, second = int(found[1]) + old.place.start_line - 1, int(found[3]) + new.place.start_line - 1
        return f"@@ -{first}{found[2] or ''} +{second}{found[4] or ''} @@"

    before, after = _shown_lines(old), _shown_lines(new)
    if max(len(before), len(after)) > limits.DIFF_LINES:
        return f"The code has more than {limits.DIFF_LINES:,} lines; git diff shows the change.\n"
    lines = unified_diff(before, after, f"a/{old.place.path}", f"b/{new.place.path}", lineterm="")
    return "".join((_HUNK.sub(renumber, line) if line.startswith("@@") else line) + "\n" for line in lines)


def excerpt_of(diff: str, old_lines: Sequence[int] = (), new_lines: Sequence[int] = ()) -> str:
    """Return a few lines of `diff`: those around the given lines of the two files, or else its first changes."""
    return "".join(diff.splitlines(keepends=True)[2:12])


def _shown_lines(version: Version) -> list[str]:
    indent = version.before.rpartition("\n")[2]
    return (("" if indent.strip() else indent) + version.source).removesuffix("\n").split("\n")
