"""What is kept of one version of a file: its passages, and which terms each of them holds."""

from __future__ import annotations

import posixpath
from bisect import bisect_left
from collections.abc import Sequence
from enum import StrEnum
from functools import lru_cache, partial
from itertools import chain
from typing import Any
from zlib import crc32

import numpy as np
from msgspec import Struct

from ..core.code import CALLABLE_KINDS, TITLED_KINDS, TYPE_KINDS, Symbol, SymbolKind
from .passages import OutlineItem, Passage, cut_passages, outline_of
from .words import SEARCHED_IDENTIFIER, terms_of

_TITLE_CHARS = 200
# Such a file stands for its folder.
_FOLDER_FILES = frozenset({"__init__", "index", "init", "lib", "main", "mod"})
_MOST_COUNTED = 255
_MOST_CACHED = 50_000

STRONGEST_NAME = 10


class Field(StrEnum):
    """The part of a file in which a word stands. It is hashed with the word, so one list serves all fields."""

    TEXT = ""
    TITLE = "#"
    FOLDER = "/"
    FILE_NAME = "."
    DEFINED = "="
    """A whole name, as written. Its count says how strong a definition it is, up to `STRONGEST_NAME`."""
    DEFINED_LOOSELY = "~"
    """A whole name in lower case, without underscores."""

    def term(self, word: str) -> int:
        return crc32((self + word).encode(errors="replace"))


class FileTerms(Struct, array_like=True, gc=False):
    """The terms of a whole file."""

    terms: bytes
    """uint32, sorted."""
    counts: bytes
    """uint8, one for each term."""
    length: int


class PassageTerms(Struct, array_like=True):
    """The terms of each passage of a file, in the order of `FileTerms.terms`."""

    passages: list[Passage]
    lengths: list[int]
    passage_counts: bytes
    """The number of passages that hold each term."""
    holders: bytes
    """The passages that hold each term, term after term."""
    counts: bytes
    """uint8, one for each of `holders`."""


class FileEntry(Struct):
    file: FileTerms
    parts: PassageTerms

    def postings(self) -> np.ndarray:
        """Return a number for each term of each passage, sorted: 32 bits of term, 24 of passage and 8 of count."""
        terms, width = np.frombuffer(self.file.terms, np.uint32), _width(len(self.parts.passages))
        repeated = np.repeat(terms.astype(np.uint64) << 32, np.frombuffer(self.parts.passage_counts, width))
        holders = np.frombuffer(self.parts.holders, width).astype(np.uint32)
        return repeated | holders << 8 | np.frombuffer(self.parts.counts, np.uint8)


def make_entry(path: str, lines: Sequence[str], symbols: Sequence[Symbol]) -> FileEntry:
    """Cut a file into passages, and count the terms of its text, titles, definitions and path."""
    outline = outline_of(path, lines, symbols)
    passages = cut_passages(lines, outline)
    bags = [_terms(passage.text(lines), Field.TEXT) for passage in passages]
    lengths = [len(bag) for bag in bags]
    if not passages:
        return FileEntry(FileTerms(b"", b"", 0), PassageTerms([], [], passage_counts=b"", holders=b"", counts=b""))
    for passage, bag in zip(passages, bags, strict=True):
        passage.title = passage.title[:_TITLE_CHARS]
        bag += set(_terms(passage.title, Field.TITLE))
    strongest: dict[int, tuple[int, int]] = {}
    for item in outline:
        strength = _strength(item)
        for term in Field.DEFINED.term(item.name), Field.DEFINED_LOOSELY.term(loose_name(item.name)):
            if strength > strongest.get(term, (0, 0))[0]:
                strongest[term] = strength, item.line
    ends = [passage.end_line for passage in passages[:-1]]
    for term, (strength, line) in strongest.items():
        bags[bisect_left(ends, line)] += [term] * strength
    bags[0] += {*_terms(posixpath.dirname(path), Field.FOLDER), *_terms(file_name(path), Field.FILE_NAME)}
    return _tabulate(passages, lengths, bags)


def file_name(path: str) -> str:
    """Return the file's name without its suffix, or its folder's name for a file such as `__init__.py`."""
    folder, name = posixpath.split(posixpath.splitext(path)[0])
    return posixpath.basename(folder) if folder and name in _FOLDER_FILES else name


def loose_name(name: str) -> str:
    return name.replace("_", "").casefold()


def positions_in(held: np.ndarray, terms: np.ndarray) -> tuple[list[int], list[int]]:
    """Return the indexes of the `terms` that occur in the sorted array `held`, and their positions there."""
    if not len(held):
        return [], []
    positions = np.minimum(held.searchsorted(terms), len(held) - 1)
    found = np.flatnonzero(held[positions] == terms)
    return found.tolist(), positions[found].tolist()


def _tabulate(passages: list[Passage], lengths: list[int], bags: Sequence[list[int]]) -> FileEntry:
    holders = np.repeat(np.arange(len(bags), dtype=np.uint64), [len(bag) for bag in bags])
    pairs, counts = np.unique(np.fromiter(chain.from_iterable(bags), np.uint64) << 32 | holders, return_counts=True)
    terms, starts, passage_counts = np.unique(pairs >> 32, return_index=True, return_counts=True)
    totals = np.add.reduceat(counts, starts) if len(starts) else counts
    width = _width(len(passages))
    file = FileTerms(terms.astype(np.uint32).tobytes(), _as_counts(totals), sum(lengths))
    columns = passage_counts.astype(width).tobytes(), pairs.astype(width).tobytes(), _as_counts(counts)
    return FileEntry(file, PassageTerms(passages, lengths, *columns))


def _as_counts(counts: np.ndarray) -> bytes:
    return np.minimum(counts, _MOST_COUNTED).astype(np.uint8).tobytes()


def _width(passages: int) -> np.dtype[Any]:
    return np.min_scalar_type(passages)


def _strength(definition: OutlineItem) -> int:
    if definition.kind in TYPE_KINDS:
        strength = STRONGEST_NAME
    elif definition.kind in TITLED_KINDS:
        strength = 2
    elif definition.kind in (SymbolKind.FIELD, SymbolKind.NAMESPACE):
        strength = 4
    elif definition.kind in CALLABLE_KINDS and definition.kind is not SymbolKind.FUNCTION:
        strength = 6
    else:
        strength = 8
    return strength // 2 if definition.declaration else strength


def _terms(text: str, field: Field) -> list[int]:
    return list(chain.from_iterable(map(_CACHED_TERMS[field], SEARCHED_IDENTIFIER.findall(text))))


def _identifier_terms(field: Field, identifier: str) -> tuple[int, ...]:
    return tuple(map(field.term, terms_of(identifier)))


# Most of a file's words have been seen before, and cost only a look-up here.
_CACHED_TERMS = {field: lru_cache(_MOST_CACHED)(partial(_identifier_terms, field)) for field in Field}
