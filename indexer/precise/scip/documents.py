"""Lays one SCIP document over its file. SCIP knows what each name means; our own parse knows which names are called."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from ....core.code import CALLABLE_KINDS, TYPE_KINDS, EdgeKind
from ...extraction.facts import DECLARATION, Definition, Facts
from ...extraction.files import read_file
from ...text import clean_source
from .symbols import Named, is_local, named
from .wire import Document, Occurrence

Symbol = tuple[str, str]
"""The path of its document if it is local to one, and its spelling."""

_WITHIN_WORD = re.compile(rb"[\w$\x80-\xff]{2}")
# Indexers give generated members the range of whatever generated them, so a few may not fit even the right text.
_MISFITS_ALLOWED = 0.1
_CHARACTER_STARTS = re.compile(rb"[^\x80-\xbf]")
_UNIT_STARTS = re.compile(rb"[^\x80-\xbf]|(?<=[\xf0-\xf7]).", re.DOTALL)


class Target(NamedTuple):
    name: str
    path: str
    line: int


class Use(NamedTuple):
    line: int
    column: int
    symbol: Symbol
    named: Named | None


class Reading(NamedTuple):
    language: str
    defined: dict[Symbol, set[Target]]
    """Every symbol that the file defines, with what a call of it reaches: nothing, for a variable."""
    calls: list[Use]
    mentioned: set[Symbol]


class _Mark(NamedTuple):
    use: Use
    defines: bool
    text: str | None
    """None when its range begins or ends within a word, or lies outside the file."""


def read_against(path: str, content: bytes | None, document: Document, encoding: str) -> Reading | None:
    """None when the document was made from another version of the file."""
    read = read_file(path, content, with_tree=False)
    lines = read.source.split(b"\n")
    marks = [_mark(path, lines, one, document.encoding or encoding) for one in document.occurrences]
    if clean_source(document.text) != read.source if document.text else not _fit(marks):
        return None
    defined: dict[Symbol, set[Target]] = defaultdict(set)
    written = _definitions_by_place(read.facts, read.source)
    for mark in marks:
        if mark.defines:
            targets = defined[mark.use.symbol]
            if not _is_misfit(mark):
                targets.update(Target(one.name, path, one.line) for one in written.get(mark.use[:2], ()))
    mentioned = {mark.use.symbol for mark in marks if not mark.use.symbol[0]}
    return Reading(read.facts.language, dict(defined), list(_calls(read.facts, marks)), mentioned)


def _mark(path: str, lines: list[bytes], occurrence: Occurrence, encoding: str) -> _Mark:
    line = lines[occurrence.line] if occurrence.line < len(lines) else b""
    start, end = _in_bytes(line, occurrence.start, encoding), _in_bytes(line, occurrence.end, encoding)
    splits_word = (start and _WITHIN_WORD.match(line, start - 1)) or (end and _WITHIN_WORD.match(line, end - 1))
    text = None if splits_word or end > len(line) else line[start:end].decode(errors="replace")
    symbol = (path if is_local(occurrence.symbol) else "", occurrence.symbol)
    return _Mark(Use(occurrence.line + 1, start, symbol, named(occurrence.symbol)), occurrence.defines, text)


def _in_bytes(line: bytes, column: int, encoding: str) -> int:
    if (offsets := _byte_offsets(line, encoding)) is None:
        return column
    return offsets[column] if column < len(offsets) else len(line) + 1


@lru_cache(maxsize=16)
def _byte_offsets(line: bytes, encoding: str) -> list[int] | None:
    """Where each code unit starts, and the last ends. Kept, because one line can hold a whole minified file."""
    if encoding == "utf-8" or line.isascii():
        return None
    # In UTF-16 a character of four bytes takes two units, and the second begins nowhere in particular.
    starts = _UNIT_STARTS if encoding == "utf-16-le" else _CHARACTER_STARTS
    return [*(found.start() for found in starts.finditer(line)), len(line)]


def _fit(marks: list[_Mark]) -> bool:
    checked = [mark for mark in marks if mark.use.named]
    return sum(map(_is_misfit, checked)) <= _MISFITS_ALLOWED * len(checked)


def _is_misfit(mark: _Mark) -> bool:
    name = mark.use.named.name if mark.use.named else ""
    if mark.text is None or (name and not mark.text.strip()):
        return True
    return mark.defines and name.isidentifier() and mark.text.isidentifier() and name != mark.text


def _calls(facts: Facts, marks: list[_Mark]) -> Iterator[Use]:
    sites = {(site.line, site.column) for site in facts.sites if site.kind in (EdgeKind.CALLS, EdgeKind.CONSTRUCTS)}
    # A call may spell its callee otherwise only if the file gives it that name, as an import does.
    aliases = {(mark.use.symbol, mark.text) for mark in marks if mark.use[:2] not in sites}
    for use, defines, text in marks:
        if text and not defines and use[:2] in sites:
            is_renamed = use.named and use.named.name.isidentifier() and use.named.name != text
            if not is_renamed or (use.symbol, text) in aliases:
                yield use


def _definitions_by_place(facts: Facts, source: bytes) -> dict[tuple[int, int], list[Definition]]:
    """An overload signature stands for the function that has the body."""
    called = [one for one in facts.definitions if one.kind in CALLABLE_KINDS | TYPE_KINDS]
    called = [one for one in called if "property" not in one.traits]  # Calling one calls what it returns.
    bodies: dict[tuple[int, str], list[Definition]] = defaultdict(list)
    for one in called:
        if DECLARATION not in one.traits:
            bodies[one.outer_scope, one.name].append(one)
    places = {}
    for one in called:
        column = one.name_start - source.rfind(b"\n", 0, one.name_start) - 1
        places[one.line, column] = (DECLARATION in one.traits and bodies[one.outer_scope, one.name]) or [one]
    return places
