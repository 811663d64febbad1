"""The passages of files in the form in which ranking reads them, kept in memory for the files that rank well."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ..core import limits
from ..core.caching import LruCache
from .entries import FileEntry, file_name
from .store import FileKey, SearchStore
from .vectors import as_rows, row_similarities
from .words import split_words, stem

_CACHED_BYTES = 48 * limits.MIB
# What Python takes for the objects of one file and of one passage, besides the arrays' content.
_BYTES_PER_FILE, _BYTES_PER_PASSAGE = 1_500, 250


class FilePassages:
    """One version of a file: its passages, their terms, and the vectors of the first of them."""

    def __init__(self, path: str, entry: FileEntry, vectors: Sequence[bytes]) -> None:
        """Take a vector for each of the first passages, or empty bytes for one that has none."""
        self.passages, self.length = entry.parts.passages, entry.file.length
        self.lengths = np.array(entry.parts.lengths, np.float32)
        self.postings = entry.postings()
        self.is_embedded = np.zeros(len(self.passages), bool)
        self.is_embedded[: len(vectors)] = list(map(bool, vectors))
        self.vectors = b"".join(vectors)
        words = split_words(file_name(path))
        self.name_stems, self.whole_name_stem = frozenset(map(stem, words)), stem("".join(words))

    def size(self) -> int:
        """Return about how many bytes of memory it takes."""
        return _BYTES_PER_FILE + _BYTES_PER_PASSAGE * len(self.passages) + self.postings.nbytes + len(self.vectors)


class PassageCache:
    """The `FilePassages` that were used most recently, from any store. Safe to share between threads."""

    def __init__(self) -> None:
        self._files: LruCache[tuple[Path, FileKey, int], FilePassages] = LruCache(_CACHED_BYTES, FilePassages.size)
        self._is_used = False

    def get(self, path: Path, keys: Sequence[FileKey], depths: Sequence[int]) -> list[FilePassages]:
        """Return the files of the store at `path`. One that has since been embedded more deeply is read again."""
        self._is_used = True
        found = {
            key: file for key, depth in zip(keys, depths, strict=True) if (file := self._files.use((path, key, depth)))
        }
        if len(found) < len(keys):
            with SearchStore(path) as store:
                for key, depth in zip(keys, depths, strict=True):
                    if key not in found:
                        found[key] = _read(store, key)
                        self._files.put((path, key, depth), found[key])
        return [found[key] for key in keys]

    def release_idle(self) -> None:
        """Forget everything, if nothing was asked for since the last call."""
        if not self._is_used:
            self.clear()
        self._is_used = False

    def clear(self) -> None:
        self._files.clear()


def passage_counts(files: Sequence[FilePassages], terms: np.ndarray) -> np.ndarray:
    """Return a table of counts, with a row for each term and a column for each passage of each file."""
    distinct, rows = np.unique(terms, return_inverse=True)
    lowest = distinct.astype(np.uint64) << 32
    bounds = np.stack([lowest, lowest | 0xFFFF_FFFF], axis=1).ravel()
    runs, firsts, total = [np.empty(0, np.uint64)], [0], 0
    for file in files:
        places = iter(file.postings.searchsorted(bounds).tolist())
        runs += [file.postings[start:end] for start, end in zip(places, places, strict=True) if start < end]
        firsts += [total] * (len(runs) - len(firsts))
        total += len(file.passages)
    postings = np.concatenate(runs)
    columns = np.repeat(firsts, list(map(len, runs))) + (postings >> 8 & 0xFF_FFFF).astype(np.int64)
    table = np.zeros((len(distinct), total), np.float32)
    table[distinct.searchsorted(postings >> 32), columns] = postings & 0xFF
    return table[rows]


def passage_similarities(files: Sequence[FilePassages], vector: np.ndarray | None) -> np.ndarray:
    """Return the similarity of `vector` to each passage of each file, or NaN for one that is not embedded."""
    is_embedded = np.concatenate([file.is_embedded for file in files])
    if vector is None:
        return np.full(len(is_embedded), np.nan)
    result = np.full(len(is_embedded), np.nan, np.float32)
    result[is_embedded] = row_similarities(as_rows([file.vectors for file in files], len(vector)), vector)
    return result


def _read(store: SearchStore, key: FileKey) -> FilePassages:
    texts = store.texts(key)[1:]
    vectors = store.vectors(set(texts))
    return FilePassages(key[0], store.entry(key), [vectors.get(text, b"") for text in texts])
