"""Ranking in two steps: all files by their words and their meaning, then the passages of the best ones."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from ..core import limits
from .corpus import SOURCE, TEST, Corpus
from .entries import STRONGEST_NAME, Field
from .file_passages import FilePassages, passage_counts, passage_similarities
from .passages import Passage
from .query import Query
from .store import FileKey

# BM25's constants, and how many words of text one word of a title, a folder or a file's name is worth.
_K1, _B = 1.5, 0.6
_TITLE_WORTH, _FOLDER_WORTH, _FILE_NAME_WORTH = 2.0, 1.0, 3.0
_USUAL_PASSAGE_LENGTH = 120

# What each signal adds to a score at its best.
_FILE_WORDS = 1.1
_FILE_MEANING = 0.6
_FILE_NAME = 0.5
_FILE_SIZE = 0.3
_PASSAGE_WORDS = 0.7
_PASSAGE_MEANING = 0.6
_DEFINITION = 2.0

# Texts less alike than this have nothing to do with each other.
_UNRELATED = 0.15
# What a text needs to be found by its meaning alone.
_RELATED = 0.3
# Each further passage of a file keeps this share of its score, so that a page shows several files.
_REPEAT = 0.6
# A match below this share of the best one is not put before a good one in a test or in vendored code.
_WEAK = 0.4

ReadPassages = Callable[[Sequence[FileKey], Sequence[int]], list[FilePassages]]
"""Given files and how deeply each is embedded, it returns their passages."""


class PassageHit(NamedTuple):
    file: int
    """The file's position in the corpus."""
    path: str
    passage: Passage
    score: float


class _Files(NamedTuple):
    """Some files of a corpus, and what each of them scored as a whole."""

    positions: np.ndarray
    words: np.ndarray
    similarity: np.ndarray
    named: np.ndarray


def rank(
    corpus: Corpus, read: ReadPassages, query: Query, vector: np.ndarray | None, allowed: np.ndarray
) -> list[PassageHit]:
    """Return the matching passages of the `allowed` files, best first. Ties go by path and line."""
    tiers = np.where(corpus.tiers == TEST, SOURCE, corpus.tiers) if query.is_about_tests else corpus.tiers
    files, idf = _score_files(corpus, query, vector)
    files = _best_files(corpus, tiers, files, allowed)
    if not len(files.positions):
        return []
    keys = [corpus.keys[position] for position in files.positions.tolist()]
    held = read(keys, corpus.file_index.depths[corpus.rows[files.positions]].tolist())
    owners = np.repeat(np.arange(len(keys)), [len(file.passages) for file in held])

    words, named = _score_passages(held, query, idf)
    similarity = passage_similarities(held, vector)
    similarity = np.where(np.isnan(similarity), files.similarity[owners], similarity)
    asked = dict(zip(query.words, idf.tolist(), strict=True))
    names = np.array([_name_match(file, asked) for file in held])
    lengths = np.log1p([file.length for file in held])
    own = _PASSAGE_WORDS * words + _PASSAGE_MEANING * _semantic_scores(similarity, words) + _DEFINITION * named
    shared = _file_scores(files) + _FILE_NAME * names + _FILE_SIZE * _scaled(lengths)
    scores = (own + shared[owners]) * corpus.weights[files.positions][owners]

    chosen, scores = _best_passages(owners, scores, (words > 0) | (named > 0) | (similarity >= _RELATED))
    positions = files.positions[owners[chosen]]
    order = np.lexsort((positions, -scores, tiers[positions], scores < _WEAK * scores.max()))
    passages = list(chain.from_iterable(file.passages for file in held))
    rows = zip(positions[order].tolist(), chosen[order].tolist(), scores[order].tolist(), strict=True)
    return [PassageHit(file, corpus.keys[file][0], passages[number], score) for file, number, score in rows]


def _best_passages(owners: np.ndarray, scores: np.ndarray, matches: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the best matching passages of each file, and their scores with those of repeats lowered."""
    order = np.lexsort((-scores, ~matches, owners))
    repeats = np.arange(len(owners)) - owners.searchsorted(owners)
    # A file may match by its path alone, so its first passage is always kept.
    kept = (repeats == 0) | (matches[order] & (repeats < limits.SEARCH_PASSAGES))
    shares = np.array([_REPEAT**repeat for repeat in range(limits.SEARCH_PASSAGES)])
    return order[kept], scores[order[kept]] * shares[repeats[kept]]


def _score_files(corpus: Corpus, query: Query, vector: np.ndarray | None) -> tuple[_Files, np.ndarray]:
    """Return the scores of the files, and each query word's inverse document frequency in this commit."""
    positions = np.flatnonzero(corpus.rows >= 0)
    file_index, rows = corpus.file_index, corpus.rows[positions]
    table = file_index.counts_of(query.terms, rows)
    lengths = file_index.lengths[rows]
    counts = _discounted(query.field(table, Field.TEXT), lengths, max(lengths.sum() / max(len(rows), 1), 1))
    counts += _TITLE_WORTH * np.sqrt(query.field(table, Field.TITLE))
    counts += _FOLDER_WORTH * query.field(table, Field.FOLDER) + _FILE_NAME_WORTH * query.field(table, Field.FILE_NAME)
    holders = np.count_nonzero(counts, axis=1)
    idf = query.weights * np.log1p((len(rows) + 1) / (holders + 0.5)).astype(np.float32) * (holders > 0)
    similarity = np.full(len(rows), np.nan) if vector is None else file_index.similarities(vector, rows)
    files = _Files(positions, _bm25(counts, idf), similarity, query.named(table) / STRONGEST_NAME)
    return _chosen(files, lengths > 0), idf


def _best_files(corpus: Corpus, tiers: np.ndarray, files: _Files, allowed: np.ndarray) -> _Files:
    """Return the best allowed files. Each tier has a quota of its own, so that none crowds another out."""
    files = _chosen(files, allowed[files.positions] & ((files.words > 0) | (files.similarity >= _RELATED)))
    scores = (_file_scores(files) + _DEFINITION * files.named) * corpus.weights[files.positions]
    order = np.argsort(-scores, kind="stable")
    ordered_tiers = tiers[files.positions[order]]
    kept = np.zeros(len(order), bool)
    for tier in np.unique(ordered_tiers):
        kept[order[ordered_tiers == tier][: limits.SEARCH_FILES if tier == SOURCE else limits.SEARCH_FILES // 4]] = True
    return _chosen(files, kept)


def _file_scores(files: _Files) -> np.ndarray:
    words = _scaled(files.words)
    return _FILE_WORDS * words + _FILE_MEANING * _semantic_scores(files.similarity, words)


def _score_passages(files: Sequence[FilePassages], query: Query, idf: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    table = passage_counts(files, query.terms)
    lengths = np.concatenate([file.lengths for file in files])
    counts = _discounted(query.field(table, Field.TEXT), lengths, _USUAL_PASSAGE_LENGTH)
    counts += _TITLE_WORTH * query.field(table, Field.TITLE)
    return _scaled(_bm25(counts, idf)), query.named(table) / STRONGEST_NAME


def _name_match(file: FilePassages, asked: Mapping[str, float]) -> float:
    """Score how much of the file's name the question holds, and how much of the question that is."""
    if file.whole_name_stem in asked:
        share, stems = 1.0, file.name_stems | {file.whole_name_stem}
    elif file.name_stems.isdisjoint(asked):
        return 0.0
    else:
        share, stems = len(file.name_stems & asked.keys()) / len(file.name_stems), file.name_stems
    return share * (sum(asked.get(word, 0) for word in sorted(stems)) / (sum(asked.values()) or 1)) ** 0.5


def _semantic_scores(similarity: np.ndarray, words: np.ndarray) -> np.ndarray:
    """Scale similarities from 0 to 1. Word scores stand in for what is not embedded yet, to be fair to it."""
    known = ~np.isnan(similarity)
    related = np.maximum(np.where(known, similarity, 0) - _UNRELATED, 0)
    return np.where(known, related / max(related.max(initial=0), _RELATED), words)


def _discounted(counts: np.ndarray, lengths: np.ndarray, usual: float) -> np.ndarray:
    return counts / (1 - _B + _B * lengths / usual)


def _bm25(counts: np.ndarray, idf: np.ndarray) -> np.ndarray:
    return (counts / (counts + _K1) * idf[:, None]).sum(axis=0)


def _scaled(scores: np.ndarray) -> np.ndarray:
    return scores / (scores.max(initial=0) or 1)


def _chosen(files: _Files, kept: np.ndarray) -> _Files:
    return _Files(*(column[kept] for column in files))
