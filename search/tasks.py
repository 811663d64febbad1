"""The steps that fill a search store. All but the smallest run in child processes."""

from __future__ import annotations

import posixpath
import time
from collections.abc import Iterator, Sequence
from functools import cache
from hashlib import blake2b
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from msgspec import msgpack

from ..core.code import Symbol
from ..indexer.git.objects import GitObjects
from ..indexer.text import clean_text
from .entries import make_entry
from .passages import Passage
from .store import Depth, FileEmbedding, FileKey, SearchStore
from .vectors import quantize, unpack
from .words import split_words

if TYPE_CHECKING:
    from .models import Embedder

_TOKENS = 128
_TEXT_CHARS = 2_000
EMBEDDED_PASSAGES = 400
_EMBEDDING_SECONDS = 2
# These words say nothing of what code is for, and would use up the model's few tokens.
_KEYWORDS = frozenset(
    """bool cls const def do else end err false final fn func function impl int let mut nil none null param private pub
    public return self static str string this true var void""".split()
)


def read_files(objects: GitObjects, store_path: Path, keys: Sequence[FileKey], symbols: bytes) -> None:
    """Make and store the entries of `keys`. `symbols` is a list of symbols for each file, in msgpack."""
    files = zip(keys, _lines(objects, keys), msgpack.decode(symbols, type=list[list[Symbol]]), strict=True)
    with SearchStore(store_path) as store:
        store.put_entries((key, make_entry(key[0], lines, own)) for key, lines, own in files)


def embed_files(
    objects: GitObjects, store_path: Path, model: str, keys: Sequence[FileKey], depth: Depth
) -> list[FileEmbedding]:
    """Embed as many of the first files as a few seconds allow, so that more urgent ones can come between."""
    embeddings: list[FileEmbedding] = []
    deadline = time.monotonic() + _EMBEDDING_SECONDS
    with SearchStore(store_path) as store:
        for key, lines in zip(keys, _lines(objects, keys), strict=True):
            passages = store.entry(key).parts.passages[:EMBEDDED_PASSAGES]
            texts = [_summary(key[0], lines, passages)]
            if depth is Depth.PASSAGES:
                texts += [_text(lines, passage) for passage in passages]
            digests = [_digest(text) for text in texts]
            vectors = store.vectors(digests)
            for digest, text in zip(digests, texts, strict=True):
                if digest not in vectors:
                    vectors[digest] = quantize(_embedder(model).embed(text, _TOKENS))
            summary, *parts = unpack([vectors[digest] for digest in digests])
            embeddings.append(FileEmbedding(depth, quantize(summary + np.mean(parts, axis=0) if parts else summary)))
            store.put_embedding(key, embeddings[-1], digests, vectors)
            if time.monotonic() > deadline:
                break
    return embeddings


@cache
def _embedder(model: str) -> Embedder:
    from .models import Embedder

    return Embedder(model)


def _lines(objects: GitObjects, keys: Sequence[FileKey]) -> Iterator[list[str]]:
    for _, content in objects.blobs(blob for _, blob in keys):
        yield clean_text(content).split("\n")


def _summary(path: str, lines: Sequence[str], passages: Sequence[Passage]) -> str:
    location = " ".join(split_words(" ".join(posixpath.splitext(path)[0].split("/")[-2:])))
    names = dict.fromkeys(word for passage in passages for word in split_words(passage.title))
    about = " ".join(names) or " ".join(_text(lines, passage) for passage in passages[:2])
    return f"{location}: {about}"


def _text(lines: Sequence[str], passage: Passage) -> str:
    """Return the text to embed for a passage. It lacks the path, so that a moved file keeps its vectors."""
    body = passage.text(lines)[:_TEXT_CHARS]
    words = " ".join(word for word in split_words(body) if word not in _KEYWORDS)
    return f"{' '.join(split_words(passage.title))}: {words}" if passage.title else words


def _digest(text: str) -> int:
    return int.from_bytes(blake2b(text.encode(errors="replace"), digest_size=8).digest(), signed=True)
