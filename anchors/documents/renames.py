"""The edit that mends a renamed mention, as `drift --fix`, an editor and a pull request's suggestion make it."""

from __future__ import annotations

import re
from collections.abc import Iterable

from .model import Drift, DriftKind

_INSIDE_WORD = re.compile(r"(?<=\w)(?=\w)", re.ASCII)


def apply_renames(line: str, findings: Iterable[Drift]) -> tuple[str, list[Drift]]:
    """Return a line with the renames among its findings applied, and those renames from left to right.

    A rename is left out if its old name no longer stands at its column, or if it overlaps an earlier one.
    """
    pieces, applied, done = [], [], 0
    for finding in sorted(findings, key=lambda finding: (finding.column, -len(finding.names))):
        start, end = finding.column, finding.column + len(finding.names)
        if finding.kind is not DriftKind.RENAMED or not finding.now or not finding.now.isprintable():
            continue
        is_whole = not (_INSIDE_WORD.match(line, start) or _INSIDE_WORD.match(line, end))
        if done <= start < end and line[start:end] == finding.names and is_whole:
            pieces += [line[done:start], finding.now]
            applied.append(finding)
            done = end
    return "".join([*pieces, line[done:]]), applied
