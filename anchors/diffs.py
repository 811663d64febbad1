"""Showing a change: the whole diff, and the few lines of it that matter to a note."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from difflib import unified_diff
from itertools import groupby, islice, zip_longest
from operator import attrgetter
from typing import NamedTuple

from rapidfuzz.distance import Prefix

from ..core import limits
from .model import Version

_HUNK = re.compile(r"@@ -(\d+)(,\d+)? \+(\d+)(,\d+)? @@")
_EXCERPT_LINES = 8
_EXCERPT_WIDTH = 160
_MOST_TRIED = 30


class _Row(NamedTuple):
    """A line of a diff, with its place in both files."""

    position: int
    sign: str
    text: str
    old: int
    new: int
    block: int
    """A number that is shared by changed lines with no unchanged line between them."""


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
    """Return a few lines of `diff`: the given lines of the two files, the first ones first, or else its first changes.

    Each hunk has its header, and a last line counts the changed lines that were left out.
    """
    rows = _rows(diff)
    changed = [row for row in rows if row.sign != " "]
    if not changed:
        return "" if rows else diff
    removed = {row.old: row for row in changed if row.sign == "-"}
    added = {row.new: row for row in changed if row.sign == "+"}
    wanted = _alternate(list(map(removed.get, old_lines)), list(map(added.get, new_lines)))
    if not wanted:
        blocks = [list(block) for _, block in groupby(changed, attrgetter("block"))]
        wanted = [row for block in blocks for row in _alternate(*([r for r in block if r.sign == s] for s in "-+"))]
    shown: list[_Row] = []

    def show(candidates: Iterable[_Row], most: int) -> None:
        for row in islice(candidates, _MOST_TRIED):
            grown = sorted({*shown, row})
            if len(grown) + len(_hunks(grown)) <= most:
                shown[:] = grown

    show(wanted, _EXCERPT_LINES)
    touched = {row.block for row in shown}
    show((row for row in changed if row.block in touched and row.text.strip()), _EXCERPT_LINES)
    above = [rows[hunk[0].position - 1] for hunk in _hunks(shown) if hunk[0].position]
    show((row for row in above if row.sign == " " and row.text.strip()), _EXCERPT_LINES - 2)
    lines = [line for hunk in _hunks(shown) for line in _hunk_lines(hunk)]
    if left := len({*changed}.difference(shown)):
        lines.append(f"… {left:,} more changed line{'s' * (left > 1)}")
    return "".join(f"{line}\n" for line in lines)


def _rows(diff: str) -> list[_Row]:
    rows: list[_Row] = []
    old = new = block = 0
    for line in diff.split("\n"):
        if header := _HUNK.match(line):
            # An empty side is numbered by the line before it.
            old, new = int(header[1]) + (header[2] == ",0"), int(header[3]) + (header[4] == ",0")
            block += 1
        elif block and line[:1] in (" ", "-", "+"):
            block += line[0] == " "
            rows.append(_Row(len(rows), line[0], line[1:], old, new, block))
            old, new = old + (line[0] != "+"), new + (line[0] != "-")
    return rows


def _alternate(first: Sequence[_Row | None], second: Sequence[_Row | None]) -> list[_Row]:
    return [row for pair in zip_longest(filter(None, first), filter(None, second)) for row in pair if row]


def _hunks(rows: list[_Row]) -> list[list[_Row]]:
    """Group the rows so that within a group no line of either file is skipped."""
    hunks: list[list[_Row]] = []
    for row in rows:
        hunk = hunks[-1] if hunks else []
        grown = [*hunk, row]
        sides = [r.old for r in grown if r.sign != "+"], [r.new for r in grown if r.sign != "-"]
        is_near = hunk and (hunk[-1].block == row.block or hunk[-1].position + 1 == row.position)
        if is_near and all(lines[-1] - lines[0] == len(lines) - 1 for lines in sides if lines):
            hunk.append(row)
        else:
            hunks.append([row])
    return hunks


def _hunk_lines(hunk: list[_Row]) -> list[str]:
    old, new = [row.old for row in hunk if row.sign != "+"], [row.new for row in hunk if row.sign != "-"]
    header = f"@@ -{old[0] if old else hunk[0].old - 1},{len(old)} +{new[0] if new else hunk[0].new - 1},{len(new)} @@"
    # Long lines are shown from a little before the place where they differ.
    long = [row.text for row in hunk if len(row.text) > _EXCERPT_WIDTH and row.sign != " "]
    shared = Prefix.similarity(min(long), max(long)) if len(long) > 1 else 0
    skipped = shared - _EXCERPT_WIDTH // 4 if shared > _EXCERPT_WIDTH // 2 else 0
    texts = ("…" + row.text[skipped:] if skipped and row.text in long else row.text for row in hunk)
    cut = (text[: _EXCERPT_WIDTH - 1] + "…" if len(text) > _EXCERPT_WIDTH else text for text in texts)
    return [header, *(row.sign + text for row, text in zip(hunk, cut, strict=True))]


def _shown_lines(version: Version) -> list[str]:
    if not version.source:
        return []
    indent = version.before.rpartition("\n")[2]
    return (("" if indent.strip() else indent) + version.source).removesuffix("\n").split("\n")
