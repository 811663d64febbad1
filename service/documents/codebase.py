"""A commit's files and their past, as the checkers see them. This parses, so it belongs in a child process."""

from __future__ import annotations

import re
from array import array
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple
from zlib import crc32

from msgspec.structs import replace

from ...anchors.documents.model import DocumentMention, Drift, DriftKind, Passage
from ...anchors.documents.reading import is_document
from ...anchors.model import Place
from ...anchors.parts.folders import with_folders
from ...anchors.parts.formats import reader_of
from ...anchors.parts.versions import parts_of, place_of
from ...anchors.source_files import SourceFile
from ...core.caching import LruCache
from ...core.code import TITLED_KINDS, FileRole
from ...core.limits import MIB
from ...indexer.git.blob_stream import BlobStream
from ...indexer.git.command import as_lines
from ...indexer.selection import printable
from ...indexer.source import IndexSource, own_files
from ...indexer.text import clean_source, clean_text
from ..staleness.ancestry import Hop, hop_between
from ..staleness.following_tasks import Files
from .history import History, Origin
from .read_ahead import ReadAhead
from .store import Table

File = tuple[str, str]
"""A path and a blob."""

_SPACES = bytes(code if code > 127 or chr(code).isalnum() or chr(code) == "_" else 32 for code in range(256))
# Minified code is slow to parse, and often still holds names that its source has lost.
_MINIFIED_BYTES = 20_000
_LONG_LINE = re.compile(rb"\n.{500,}")
# A larger file of keys is data or a lock file, and holds no settings.
_SETTINGS_CHARS = 60_000
# Each passage walks all versions of its document, so they must fit together.
_WORDING_BYTES = 256 * MIB
_TEXT_CHARS = 64 * MIB


@dataclass(frozen=True)
class Job:
    """What a child process needs to open a `Codebase`."""

    source: IndexSource
    cache: Path
    commit: str
    has_facts: bool
    """Whether the facts that indexing keeps are of this version."""
    shallow_ends: frozenset[str]
    """The commits whose parents are missing."""


class Occurrence(NamedTuple):
    """A mention, with where it stands."""

    path: str
    passage: Passage
    mention: DocumentMention

    def drift(self, kind: DriftKind, commit: str, reason: str, now: str | None = None) -> Drift:
        """Return a finding on this mention."""
        mention = self.mention
        place = {"path": self.path, "line": mention.line, "column": mention.column}
        return Drift(**place, names=mention.written, kind=kind, now=now, commit=commit, reason=reason)

    def spelled(self, written: str) -> Occurrence:
        """Return this with more or less of the line for its text, from the same column."""
        return self._replace(mention=replace(self.mention, written=written))


def words_of(text: str) -> list[bytes]:
    """Return the runs of letters, digits and underscores in `text`."""
    return text.encode(errors="replace").translate(_SPACES).split()


def hashes_of(text: str) -> frozenset[int]:
    """Return the hashes of the words of `text`, as `Codebase.words` has them."""
    return frozenset(map(crc32, words_of(text)))


class Codebase:
    """The files of a commit and of its ancestors, read on demand. What is slow to work out is cached by blob."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.commit = job.commit
        self.objects = BlobStream(job.source.objects.folder, ReadAhead(job.source.objects.folder, lambda: self.history))
        self.sources = Files(self.objects, job.source.cache if job.has_facts else None)
        self._listing = own_files(job.source, job.commit)
        self._words = Table[bytes](job.cache, "words", bytes)
        self._definitions = Table[list[Place]](job.cache, "definitions", list[Place])
        self._known_words: dict[str, array[int]] = {}
        self._known_definitions: dict[str, list[Place]] = {}
        self._hops: dict[str, Hop] = {}
        self._wordings: LruCache[str, bytes] = LruCache(_WORDING_BYTES)
        self._texts: LruCache[str, str] = LruCache(_TEXT_CHARS)

    def close(self) -> None:
        """Close what is open. It opens again on the next use."""
        self.sources.close()
        self.objects.close()
        self._wordings.clear()
        self._texts.clear()

    @cached_property
    def files(self) -> dict[str, str]:
        """The blob of every tracked path today, links and submodules included."""
        return {printable(path): entry.blob for path, entry in self._listing.entries.items()}

    @cached_property
    def paths(self) -> set[str]:
        """Today's files and folders. A folder ends with a slash."""
        return with_folders(self.files)

    @cached_property
    def code(self) -> dict[str, str]:
        """The files of today that `is_code`."""
        refused = self._listing.refused
        return {path: blob for path, blob in self.files.items() if path not in refused and self.is_code(path)}

    @cached_property
    def history(self) -> History:
        return History(self.job.source.objects, self.commit, self.job.cache)

    def is_code(self, path: str) -> bool:
        """Return whether a path is of a file that is the project's own, and no document."""
        return not is_document(path) and not self.is_vendored(path)

    def is_vendored(self, path: str) -> bool:
        return self._listing.selection.role(path, False) is FileRole.VENDORED

    def text(self, blob: str) -> str:
        """Return a blob's text, or an empty string if it is binary or too large."""
        return self._texts.get(blob, lambda blob: clean_text(self.objects.blob(blob)))

    def source(self, path: str, blob: str) -> SourceFile:
        return self.sources.read([(path, blob)])[path, blob]

    def words(self, blobs: Iterable[str]) -> dict[str, array[int]]:
        """Return the hashes of the words in each blob. Asking for many at once is far quicker."""
        blobs = set(blobs)
        if unknown := blobs.difference(self._known_words):
            stored = self._words.get(unknown)
            made = {blob: _hashed_words(content) for blob, content in self.objects.blobs(unknown.difference(stored))}
            self._words.put(made)
            self._known_words |= {blob: array("I", packed) for blob, packed in (stored | made).items()}
        return {blob: self._known_words[blob] for blob in blobs}

    def definitions(self, files: Iterable[File]) -> dict[File, list[Place]]:
        """Return each file's keys, or what it defines outside its functions. Ask for many at once."""
        keys = {file: " ".join(file) for file in files}
        known = self._known_definitions
        if unknown := {key: file for file, key in keys.items() if key not in known}:
            known |= self._definitions.get(unknown)
            made = {key: _places(self.source(*file)) for key, file in unknown.items() if key not in known}
            self._definitions.put(made)
            known |= made
        return {file: known[key] for file, key in keys.items()}

    def without_words(self, blobs: Iterable[str]) -> list[str]:
        """Return the blobs whose words are not cached."""
        return self._words.missing(set(blobs))

    def without_definitions(self, files: Iterable[File]) -> list[File]:
        """Return the files whose definitions are not cached."""
        by_key = {" ".join(file): file for file in files}
        return [by_key[key] for key in self._definitions.missing(by_key)]

    def holders(self, names: Collection[str]) -> dict[str, list[File]]:
        """Return the files of today's code that hold all the words of each name, in comments and strings too."""
        found = self.holders_at({self.commit: names})
        return {name: found[self.commit, name] for name in names}

    def holders_of(self, word: str) -> list[File]:
        """Return the files of today's code that may hold one word. This is for words that turn up one by one."""
        packed = array("I", hashes_of(word)).tobytes()
        return [file for file, words in self._packed_words if packed in words]

    @cached_property
    def _packed_words(self) -> list[tuple[File, bytes]]:
        words = self.words(self.code.values())
        return [((path, blob), words[blob].tobytes()) for path, blob in sorted(self.code.items())]

    def holders_at(
        self, names: Mapping[str, Collection[str]], keeps: Callable[[str], bool] = bool
    ) -> dict[tuple[str, str], list[File]]:
        """Return what `holders` would at some commits, by commit and name. Only the paths that it `keeps` are read."""
        hashes = {name: hashes_of(name) for asked in names.values() for name in asked}
        wanted = frozenset[int]().union(*hashes.values())
        steps = [(self.commit, self.code), *self._steps(names)]
        kept = {path for path in set[str]().union(*(step for _, step in steps)) if keeps(path) and self.is_code(path)}
        steps = [(at, {path: blob for path, blob in step.items() if path in kept}) for at, step in steps]
        words = self.words(blob for _, step in steps for blob in step.values() if blob)
        held = {blob: wanted.intersection(found) for blob, found in words.items()}
        files: dict[str, str] = {}
        paths: dict[int, set[str]] = {word: set() for word in wanted}
        result = {}
        for commit, step in steps:
            for path, blob in step.items():
                for word in held.get(files.get(path, ""), ()):
                    paths[word].discard(path)
                for word in held.get(blob, ()):
                    paths[word].add(path)
            files |= step
            for name in names.get(commit, ()):
                holding = set.intersection(*(paths[word] for word in hashes[name])) if hashes[name] else ()
                result[commit, name] = [(path, files[path]) for path in sorted(holding)]
        return result

    def snapshots(self, commits: Iterable[str]) -> Iterator[tuple[str, Mapping[str, str]]]:
        """Yield each of some ancestors with the blob of every path there. The mapping changes at the next step."""
        files, commits = dict(self.files), set(commits)
        if self.commit in commits:
            yield self.commit, files
        for commit, step in self._steps(commits):
            files |= step
            for path in [path for path, blob in step.items() if not blob]:
                del files[path]
            yield commit, files

    def origin(self, path: str, text: str) -> Origin:
        """Return where some text of one of today's documents was written. Wrapping, markup and moves do not count."""
        wording = b" %s " % b" ".join(words_of(text))
        return self.history.origin(path, self.files[path], lambda blob: wording in self.wording(blob))

    def wording(self, blob: str) -> bytes:
        """Return a blob's words, each with one space on either side."""
        return self._wordings.get(blob, self._read)

    def hop(self, commit: str) -> Hop:
        """Return what an ancestor changed from its first parent, with git's renames."""
        if commit not in self._hops:
            self._hops[commit] = hop_between(self.objects, self.history.parents[commit][0], commit)
        return self._hops[commit]

    def _read(self, blob: str) -> bytes:
        return b" %s " % b" ".join(words_of(self.text(blob)))

    def _steps(self, commits: Iterable[str]) -> list[tuple[str, dict[str, str]]]:
        """Return some ancestors, newest first, each with the blobs in which it differs from the one before."""
        if not (earlier := {*commits} - {self.commit}):
            return []
        ages = self.history.ages
        line = sorted(earlier, key=lambda commit: ages.get(commit, len(ages)))
        pairs = as_lines(f"{commit} {newer}" for commit, newer in zip(line, [self.commit, *line], strict=False))
        output = self.objects.run("diff-tree", "--stdin", "--always", "-r", "-z", "--no-renames", stdin=pairs)
        fields = iter(output.decode(errors="surrogateescape").split("\0")[:-1])
        steps: list[tuple[str, dict[str, str]]] = []
        for field in fields:
            if field.startswith(":"):
                blob = field.split()[3]
                steps[-1][1][printable(next(fields))] = blob if blob.strip("0") else ""
            else:
                steps.append((line[len(steps)], {}))
        return steps


def _places(file: SourceFile) -> list[Place]:
    if not reader_of(file.path):
        return [unit.place for unit in file.units if not unit.is_local and unit.kind not in TITLED_KINDS]
    try:
        keys = parts_of(file) if len(file.text) <= _SETTINGS_CHARS else []
    except ValueError:
        return []
    return [place_of(file, key) for key in keys if not key.qualified.endswith("]")]


def _hashed_words(content: bytes | None) -> bytes:
    source = clean_source(content or b"") or b""
    if len(source) > _MINIFIED_BYTES and sum(map(len, _LONG_LINE.findall(b"\n" + source))) > len(source) / 2:
        return b""
    return array("I", map(crc32, set(source.translate(_SPACES).split()))).tobytes()
