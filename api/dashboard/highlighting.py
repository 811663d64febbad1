"""Source code and diffs as highlighted lines."""

# ruff: noqa: RUF071 (commonprefix is used on text, not on paths)
from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import groupby
from os.path import basename, commonprefix
from typing import NamedTuple

from markupsafe import Markup, escape
from pygments.lexer import Lexer
from pygments.lexers import TextLexer, find_lexer_class_for_filename
from pygments.token import Comment, Keyword, Name, Number, Operator, String

from ...core import limits

_CLASSES = (
    (Comment, "c"),
    (String, "s"),
    (Number, "m"),
    (Keyword, "k"),
    (Operator.Word, "k"),
    (Name.Function, "f"),
    (Name.Class, "f"),
    (Name.Decorator, "f"),
    (Name.Builtin, "m"),
)
_HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)(?:,\d+)? @@")
_FILE_HEADER = re.compile(r"^--- .*\n\+\+\+ (?:b/)?(.*)\n(?=@@ )", re.MULTILINE)
# These characters would end a line, or show code in another order than the compiler reads it.
_VISIBLE = {code: f"\\u{code:04x}" for code in (0, 13, 0xFEFF, *range(0x202A, 0x202F), *range(0x2066, 0x206A))}
_KINDS = {"+": "added", "-": "removed", " ": "kept"}

Tokens = list[tuple[str, str]]


class DiffLine(NamedTuple):
    kind: str
    """`added`, `removed`, `kept`, or `gap` between hunks."""
    old: int | None
    new: int | None
    html: Markup


def source_lines(source: str, path: str) -> list[Markup]:
    return [_html(line) for line in _tokens(source.split("\n"), path)]


def diff_files(diff: str, path: str) -> list[tuple[str, list[DiffLine]]]:
    """Return each file's path with its lines. Hunks before the first header are of `path`."""
    parts = [path, *_FILE_HEADER.split(diff)]
    files = zip(parts[::2], parts[1::2], strict=True)
    return [(name, lines) for name, text in files if (lines := diff_lines(text, name))]


def diff_lines(diff: str, path: str) -> list[DiffLine]:
    hunks: list[tuple[int, int, list[str]]] = []
    for line in diff.split("\n"):
        if found := _HUNK.match(line):
            hunks.append((int(found[1]), int(found[2]), []))
        elif hunks and line[:1] in _KINDS:
            hunks[-1][2].append(line)
    gap = DiffLine("gap", None, None, Markup())
    return [line for hunk in hunks for line in (gap, *_hunk_lines(*hunk, path))][1:]


def _hunk_lines(old: int, new: int, lines: list[str], path: str) -> Iterator[DiffLine]:
    # Code that is deeply nested would otherwise start beyond the edge of a phone.
    indent = len(commonprefix([line[1 : -len(line[1:].lstrip())] for line in lines if line[1:].strip()]))
    lines = [line[0] + line[1 + indent :] for line in lines]
    # Each side is read as a whole, so that a string of several lines keeps its colour.
    before, after = (iter(_tokens([line[1:] for line in lines if line[0] != other], path)) for other in "+-")
    for line, marked in zip(lines, _changed_spans(lines), strict=True):
        sign = line[0]
        tokens = [next(side) for side, other in ((before, "+"), (after, "-")) if sign != other][-1]
        yield DiffLine(_KINDS[sign], None if sign == "+" else old, None if sign == "-" else new, _html(tokens, marked))
        old, new = old + (sign != "+"), new + (sign != "-")


def _changed_spans(lines: list[str]) -> Iterator[range]:
    """Yield the span in which each line differs from its counterpart, where as many were added as removed."""
    for _, group in groupby(lines, lambda line: line[0] == " "):
        block = list(group)
        removed, added = ([_shown(line[1:]) for line in block if line[0] == sign] for sign in "-+")
        if not removed or len(removed) != len(added):
            yield from [range(0)] * len(block)
            continue
        for line, other in zip(removed + added, added + removed, strict=True):
            start = len(commonprefix([line, other]))
            end = len(line) - len(commonprefix([line[start:][::-1], other[start:][::-1]]))
            yield range(start, end) if 2 * (end - start) < len(line.strip()) else range(0)


def _shown(line: str) -> str:
    return line.removesuffix("\r").translate(_VISIBLE)


def _tokens(lines: Sequence[str], path: str) -> list[Tokens]:
    """Return the (CSS class, text) tokens of each line."""
    lines = [_shown(line) for line in lines]
    text = "\n".join(lines)
    result: list[Tokens] = [[]]
    plain = len(text) > limits.HIGHLIGHTED_CHARS or max(map(len, lines), default=0) > limits.HIGHLIGHTED_LINE_CHARS
    for kind, value in _lexer("" if plain else basename(path)).get_tokens(f"{text}\n"):
        style = next((name for family, name in _CLASSES if kind in family), "")
        first, *rest = value.split("\n")
        result[-1].append((style, first))
        result += [[(style, part)] for part in rest]
    # Some lexers drop or add text. The code matters more than its colours.
    if ["".join(value for _, value in line) for line in result[: len(lines)]] != lines:
        return [[("", line)] for line in lines]
    return result[: len(lines)]


@lru_cache(256)
def _lexer(name: str) -> Lexer:
    return (find_lexer_class_for_filename(name) or TextLexer)(stripnl=False, startinline=True)


def _html(tokens: Tokens, marked: range = range(0)) -> Markup:
    parts, column = [], 0
    for style, text in tokens:
        start, end = max(marked.start - column, 0), max(marked.stop - column, 0)
        html = str(escape(text))
        if text[start:end]:
            html = f"{escape(text[:start])}<mark>{escape(text[start:end])}</mark>{escape(text[end:])}"
        parts.append(f'<span class="{style}">{html}</span>' if style and text else html)
        column += len(text)
    return Markup("".join(parts))
