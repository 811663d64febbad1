"""The edit that mends a renamed mention, as `drift --fix`, an editor and a pull request's suggestion make it."""

from __future__ import annotations

import re
from collections.abc import Iterable

from msgspec.structs import replace

from .model import DocumentMention, Drift, DriftKind, MentionKind, NameUse, Passage

_INSIDE_WORD = re.compile(r"(?<=\w)(?=\w)", re.ASCII)
_DOTTED_NAME = re.compile(r"\w+(?:\.\w+)*")
_STRING_OR_COMMENT = r""""[^"]*"|(?<![&<])'[^']*'|(?:#\s|//).*"""
# Neither a member of something else, nor the name of an argument or of a key.
_USE = r"(?<![\w.$])(?<!::)(?<!->)({})(?![\w$]|=(?![=>])|: *[^\s:#])"


def with_uses(finding: Drift, passage: Passage, mention: DocumentMention) -> Drift:
    """Add to a renamed import the places where its example uses it. A fix that left those would break the example."""
    is_import = mention.kind is MentionKind.IMPORT and finding.names == mention.written
    if not (is_import and finding.kind is DriftKind.RENAMED and finding.now):
        return finding
    lines = dict(enumerate(passage.text.split("\n"), passage.line))
    is_aliased = lines[finding.line].startswith(" as ", finding.column + len(finding.names))
    is_name = str.isidentifier if mention.target else _DOTTED_NAME.fullmatch
    if is_aliased or not (is_name(finding.names) and is_name(finding.now)):
        return finding
    imports = {other.line for other in passage.mentions if other.kind is MentionKind.IMPORT}
    pattern = re.compile(f"{_STRING_OR_COMMENT}|{_USE.format(re.escape(finding.names))}")
    later = (
        (number, line)
        for number, line in lines.items()
        if number > finding.line and number not in imports and finding.names in line
    )
    uses = (NameUse(number, found.start()) for number, line in later for found in pattern.finditer(line) if found[1])
    return replace(finding, uses=tuple(uses))


def at_each_place(finding: Drift) -> list[Drift]:
    """Return a finding, and a copy of it at each of its uses."""
    return [finding, *(replace(finding, line=use.line, column=use.column, uses=()) for use in finding.uses)]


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
