"""What is kept of one version of a file: its passages, and which terms each of them holds."""

from __future__ import annotations

import posixpath
from bisect import bisect_left
from collections.abc import Sequence
from enum import StrEnum
from itertools import chain
from typing import Any
from zlib import crc32

import numpy as np
from msgspec import Struct

from ..core.code import CALLABLE_KINDS, TYPE_KINDS, Symbol, SymbolKind
from .passages import Definition, Passage, cut_passages, outline_of
from .words import IDENTIFIER, terms_of

_TITLE_CHARS = 200
# Such a file stands for its folder.
_FOLDER_FILES = frozenset({"__init__", "index", "init", "lib", "main", "mod"})
_MOST_COUNTED = 255
_MOST_KNOWN = 50_000

STRONGEST_NAME = 10


class Field(StrEnum):
    """Where a word stands. It is hashed with the word, so one list of terms serves them all."""

    TEXT = ""
    TITLE = "#"
    FOLDER = "/"
    FILE_NAME = "."
    DEFINED = "="
    """A whole name, as written. Its count says how strong a definition it is, up to `STRONGEST_NAME`."""
    DEFINED_LOOSELY = "~"
    """The same in small letters, without underscores."""

    def term(self, word: str) -> int:
        return crc32((self + word).encode(errors="replace"))


class FileTerms(Struct, array_like=True, gc=False):
    terms: bytes
    """uint32, sorted."""
    counts: bytes
    """uint8, one for each term."""
    length: int


class PassageTerms(Struct, array_like=True):
    passages: list[Passage]
    lengths: list[int]
    spreads: bytes
    """For each term, how many passages hold it."""
    holders: bytes
    """Those passages, term after term."""
    counts: bytes
    """uint8, one for each of `holders`."""


class Entry(Struct):
    file: FileTerms
    parts: PassageTerms

    def counts_of(self, terms: np.ndarray) -> np.ndarray:
        """A row for each term and a column for each passage."""
        held, width = np.frombuffer(self.file.terms, np.uint32), _width(len(self.parts.passages))
        spreads, holders = np.frombuffer(self.parts.spreads, width), np.frombuffer(self.parts.holders, width)
        counts, ends = np.frombuffer(self.parts.counts, np.uint8), spreads.cumsum(dtype=np.int64)
        table = np.zeros((len(terms), len(self.parts.passages)), np.float32)
        for row, place in zip(*positions_in(held, terms), strict=True):
            span = slice(ends[place] - int(spreads[place]), ends[place])
            table[row, holders[span]] = counts[span]
        return table


def make_entry(path: str, lines: Sequence[str], symbols: Sequence[Symbol]) -> Entry:
    outline = outline_of(path, lines, symbols)
    passages = cut_passages(lines, outline)
    bags = [_terms("\n".join(lines[one.start_line - 1 : one.end_line]), Field.TEXT) for one in passages]
    lengths = [len(bag) for bag in bags]
    if not passages:
        return Entry(FileTerms(b"", b"", 0), PassageTerms([], [], b"", b"", b""))
    for passage, bag in zip(passages, bags, strict=True):
        passage.title = passage.title[:_TITLE_CHARS]
        bag += set(_terms(passage.title, Field.TITLE))
    strongest: dict[int, tuple[int, int]] = {}
    for one in outline:
        strength = _strength(one)
        for term in Field.DEFINED.term(one.name), Field.DEFINED_LOOSELY.term(loosely(one.name)):
            if strength > strongest.get(term, (0, 0))[0]:
                strongest[term] = strength, one.line
    ends = [passage.end_line for passage in passages[:-1]]
    for term, (strength, line) in strongest.items():
        bags[bisect_left(ends, line)] += [term] * strength
    bags[0] += {*_terms(posixpath.dirname(path), Field.FOLDER), *_terms(file_name(path), Field.FILE_NAME)}
    return _tabulate(passages, lengths, bags)


def file_name(path: str) -> str:
    """Without its suffix."""
    folder, name = posixpath.split(posixpath.splitext(path)[0])
    return posixpath.basename(folder) if folder and name in _FOLDER_FILES else name


def loosely(name: str) -> str:
    return name.replace("_", "").casefold()


def positions_in(held: np.ndarray, terms: np.ndarray) -> tuple[list[int], list[int]]:
    """Which of `terms` are among the sorted ones that are `held`, and where."""
    if not len(held):
        return [], []
    places = np.minimum(held.searchsorted(terms), len(held) - 1)
    found = np.flatnonzero(held[places] == terms)
    return found.tolist(), places[found].tolist()


def _tabulate(passages: list[Passage], lengths: list[int], bags: Sequence[list[int]]) -> Entry:
    holders = np.repeat(np.arange(len(bags), dtype=np.uint64), [len(bag) for bag in bags])
    pairs, counts = np.unique(np.fromiter(chain.from_iterable(bags), np.uint64) << 32 | holders, return_counts=True)
    terms, starts, spreads = np.unique(pairs >> 32, return_index=True, return_counts=True)
    totals = np.add.reduceat(counts, starts) if len(starts) else counts
    width = _width(len(passages))
    file = FileTerms(terms.astype(np.uint32).tobytes(), _as_counts(totals), sum(lengths))
    columns = spreads.astype(width).tobytes(), pairs.astype(width).tobytes(), _as_counts(counts)
    return Entry(file, PassageTerms(passages, lengths, *columns))


def _as_counts(counts: np.ndarray) -> bytes:
    return np.minimum(counts, _MOST_COUNTED).astype(np.uint8).tobytes()


def _width(passages: int) -> np.dtype[Any]:
    return np.min_scalar_type(passages)


def _strength(definition: Definition) -> int:
    if definition.kind in TYPE_KINDS:
        strength = STRONGEST_NAME
    elif definition.kind in (SymbolKind.FIELD, SymbolKind.NAMESPACE):
        strength = 4
    elif definition.kind in CALLABLE_KINDS and definition.kind is not SymbolKind.FUNCTION:
        strength = 6
    else:
        strength = 8
    return strength // 2 if definition.declaration else strength


def _terms(text: str, field: Field) -> list[int]:
    return list(chain.from_iterable(map(_KNOWN[field].__getitem__, IDENTIFIER.findall(text))))


class _Known(dict[str, tuple[int, ...]]):
    """The terms of identifiers that were seen lately. Most of a file's words are looked up here and no more."""

    def __init__(self, field: Field) -> None:
        self._field = field

    def __missing__(self, identifier: str) -> tuple[int, ...]:
        if len(self) > _MOST_KNOWN:
            self.clear()
        if terms := tuple(map(self._field.term, terms_of(identifier))):
            self[identifier] = terms
        return terms


_KNOWN = {field: _Known(field) for field in Field}
