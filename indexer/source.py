"""A repository to index, and the files that one of its commits offers."""

from __future__ import annotations

import sqlite3
from collections import deque
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

from ..core.code import SkipReason
from ..core.errors import GitError, InvalidInput
from .cache import FactsCache, delete_database, is_damage
from .git.gitmodules import GITMODULES
from .git.objects import GitObjects, TreeEntry
from .git.submodules import listed_in
from .linking.layout import Layout
from .selection import SETTINGS_FILE, Selection
from .text import clean_text
from .version import indexer_version

# Facts are collected when the cache holds this many times what the newest commit needs.
_FACTS_GROWTH = 3
_RECENT_COMMITS = 4


@dataclass(frozen=True)
class IndexSource:
    """A repository's git objects, cache of facts and patterns, in a form that can be sent to a child process."""

    objects: GitObjects
    cache: Path
    """The file that holds this repository's facts."""
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()

    def text(self, blob: str) -> str:
        return clean_text(self.objects.blob(blob))


@dataclass(frozen=True)
class CommitFiles:
    """The tracked files of a commit, and which of them are indexed."""

    entries: dict[str, TreeEntry]
    selection: Selection
    refused: dict[str, SkipReason]
    layout: Layout
    """The entries that were not refused."""
    settings_problem: str


# The last few results of `commit_files`. A new one is worked out from the nearest.
_recent: deque[tuple[IndexSource, str, CommitFiles]] = deque(maxlen=_RECENT_COMMITS)


def collect_facts(source: IndexSource, commits: Sequence[str]) -> None:
    """Drop the facts that none of the commits needs, if the cache has grown. The newest commit comes first."""
    if not commits:
        return
    try:
        with closing(FactsCache.prepare(source.cache, indexer_version())) as cache:
            if cache.count() > _FACTS_GROWTH * len(commit_files(source, commits[0]).entries):
                cache.keep_only({blob for _, blob in source.objects.files_of(commits)})
    except sqlite3.DatabaseError as error:
        if not is_damage(error):
            raise
        delete_database(source.cache)


@lru_cache(maxsize=_RECENT_COMMITS)
def own_selection(objects: GitObjects, commit: str) -> Selection:
    """Return what a commit's settings file says, without listing its files. A faulty one says nothing."""
    with suppress(GitError, InvalidInput):
        [(kind, blob)] = objects.look_up([f"{commit}:{SETTINGS_FILE}"])
        if kind == "blob":
            return Selection.read(clean_text(objects.blob(blob)), (), ())
    return Selection()


def commit_files(source: IndexSource, commit: str) -> CommitFiles:
    """Return a commit's files, with those of its submodules."""
    return own_files(source, source.objects.expanded(commit))


def own_files(source: IndexSource, commit: str) -> CommitFiles:
    """Return the files in a commit's own tree, from its difference to one that this process has seen, if any."""
    known = {other: files for owner, other, files in _recent.copy() if owner == source}
    if files := known.get(commit):
        return files
    if known:
        near, before = known.popitem()
        with suppress(GitError):  # The mirror may have dropped it.
            if SETTINGS_FILE not in (changes := _changed_entries(source.objects, near, commit)):
                files = _changed(before, changes)
    files = _with_third_parties(source, commit, files or _listed(source, commit))
    _recent.append((source, commit, files))
    return files


def changed_entries(objects: GitObjects, before: str, after: str) -> Mapping[str, TreeEntry | None]:
    """Map each path that differs between two commits to its new entry, or to None if it is gone."""
    return _changed_entries(objects, objects.expanded(before), objects.expanded(after))


def _with_third_parties(source: IndexSource, commit: str, files: CommitFiles) -> CommitFiles:
    # A worker is sent only the expansion, so the list is read from that.
    submodules = listed_in(source.objects.own, commit) if GITMODULES in files.entries else ()
    folders = tuple(f"{submodule.folder}/" for submodule in submodules if submodule.third_party)
    if folders == files.selection.third_parties:
        return files
    return replace(files, selection=replace(files.selection, third_parties=folders))


@lru_cache(maxsize=1)
def _changed_entries(objects: GitObjects, before: str, after: str) -> Mapping[str, TreeEntry | None]:
    listing = objects.run("diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", before, after, "--")
    rows = listing.decode(errors="surrogateescape").split("\0")[:-1]
    changes = {}
    for about, path in zip(rows[::2], rows[1::2], strict=True):
        _, mode, _, blob, status = about.split(" ")
        changes[path] = None if status == "D" else TreeEntry(mode, blob)
    return changes


def _changed(before: CommitFiles, changes: Mapping[str, TreeEntry | None]) -> CommitFiles:
    entries, refused = before.entries.copy(), before.refused.copy()
    blobs: dict[str, str | None] = dict.fromkeys(changes)
    for path, entry in changes.items():
        refused.pop(path, None)
        if entry is None:
            del entries[path]
            continue
        entries[path] = entry
        if reason := before.selection.refusal(path, entry):
            refused[path] = reason
        else:
            blobs[path] = entry.blob
    return CommitFiles(entries, before.selection, refused, before.layout.changed(blobs), before.settings_problem)


def _listed(source: IndexSource, commit: str) -> CommitFiles:
    entries = source.objects.own.tree(commit)
    settings = entries.get(SETTINGS_FILE)
    problem = ""
    try:
        text = source.text(settings.blob) if settings and settings.is_file else ""
        selection = Selection.read(text, source.include, source.exclude)
    except InvalidInput as error:
        # No bad file fails an index, not even the settings file.
        selection, problem = Selection.read("", source.include, source.exclude), f"Not used. {error}"
    refused = {path: reason for path, entry in entries.items() if (reason := selection.refusal(path, entry))}
    layout = Layout({path: entry.blob for path, entry in entries.items() if path not in refused})
    return CommitFiles(entries, selection, refused, layout, problem)
