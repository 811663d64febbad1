"""The parts of checking documents that run in child processes."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing
from functools import lru_cache
from typing import TypeVar

from ...anchors.documents.excuses import is_excused
from ...anchors.documents.model import Document, DocumentMention, Drift, MentionKind, Passage
from ...anchors.documents.reading import read_document
from ...anchors.documents.renames import with_uses
from ...core import limits
from ...indexer.languages import language_of
from ...indexer.text import clean_source
from .codebase import Codebase, File, Job, Occurrence
from .names.checker import check_names
from .paths import check_paths
from .referents import is_aside
from .scripts import check_scripts
from .store import connected
from .values.checker import check_values

T = TypeVar("T")
Passages = Mapping[str, Sequence[Passage]]
"""Passages by the path of their document."""
Checker = Callable[[Codebase, Sequence[Occurrence]], Iterable[Drift]]

CHECKERS: tuple[tuple[Checker, ...], ...] = ((check_names,), (check_paths, check_scripts, check_values))
"""The checkers, in groups that each get a process."""


def run(task: Callable[..., T], job: Job, *arguments: object) -> T:
    with connected(job.cache), closing(_codebase(job)) as codebase:
        return task(codebase, *arguments)


def check(codebase: Codebase, checkers: Sequence[Checker], passages: Passages) -> list[Drift]:
    """Return what the checkers find in the passages, unless the words around a mention excuse it."""
    occurrences = _occurrences(passages)
    at = {(found.path, found.mention.line, found.mention.column): found[1:] for found in occurrences}

    def subject(finding: Drift) -> tuple[Passage, DocumentMention]:
        # The module of an import is no mention itself, so a name that it imports stands for it.
        imports = (found for found in occurrences if found.mention.within == finding.names)
        key = finding.path, finding.line, finding.column
        own = (found for found in imports if found.path == finding.path)
        return at.get(key) or next(found[1:] for found in own if finding.line <= found.passage.end_line)

    findings = (finding for checker in checkers for finding in checker(codebase, occurrences))
    return [with_uses(found, *subject(found)) for found in findings if not is_excused(*subject(found))]


def read_documents(codebase: Codebase, files: Sequence[File], remotes: Sequence[str]) -> list[tuple[str, Document]]:
    def read(path: str, content: bytes | None) -> Document:
        if content is None or len(content) > limits.DRIFT_DOCUMENT_BYTES:
            return Document(problem=f"it is larger than {limits.DRIFT_DOCUMENT_BYTES // limits.MIB} MiB.")
        if (source := clean_source(content)) is None:
            return Document(problem="it is not text.")
        return read_document(path, source.decode(), remotes)

    return [(path, read(path, codebase.objects.blob(blob))) for path, blob in files]


def read_history(codebase: Codebase) -> None:
    _ = codebase.history


def unread_blobs(codebase: Codebase) -> list[str]:
    return codebase.without_words(codebase.code.values())


def read_words(codebase: Codebase, blobs: Sequence[str]) -> list[None]:
    codebase.words(blobs)
    return []


def unparsed_files(codebase: Codebase, passages: Passages) -> list[File]:
    """Return the product's source files that hold a mentioned name, and whose definitions are not cached."""
    mentions = (found.mention for found in _occurrences(passages))
    names = {
        found.target.rpartition(".")[2] for found in mentions if found.kind in (MentionKind.NAME, MentionKind.IMPORT)
    }
    files = {file for holders in codebase.holders(names).values() for file in holders}
    own = (file for file in sorted(files) if language_of(file[0]) and not is_aside(file[0]))
    return codebase.without_definitions(own)


def read_definitions(codebase: Codebase, files: Sequence[File]) -> list[None]:
    codebase.definitions(files)
    return []


@lru_cache(maxsize=1)
def _codebase(job: Job) -> Codebase:
    """Open a codebase. The last is kept, since one check is several tasks."""
    return Codebase(job)


def _occurrences(passages: Passages) -> list[Occurrence]:
    return [
        Occurrence(path, passage, mention)
        for path, found in passages.items()
        for passage in found
        for mention in passage.mentions
    ]
