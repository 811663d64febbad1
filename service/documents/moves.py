"""Following a file or a folder from its last commit to today."""

from __future__ import annotations

import re
from posixpath import basename, commonprefix, dirname, splitext
from typing import NamedTuple

from ...anchors.model import Shape, Target, Trail
from ...anchors.parts.folders import advance_folder, folder_version
from ..staleness.ancestry import FileChange
from .codebase import Codebase

# A commit that adds more files than this beside a deleted one has split it, or has nothing to do with it.
_SIBLINGS_COMPARED = 5
_SHORTEST_TELLING_LINE = 12


class Fate(NamedTuple):
    commit: str
    """The last commit that moved or deleted it, if one did."""
    path: str
    """Where it is today, or empty if it is gone."""


def fate_of(codebase: Codebase, path: str) -> Fate | None:
    """Follow a file, or a folder with its final slash. Return None if no commit accounts for its absence."""
    history = codebase.history
    commit, age = "", len(history.ages)
    while path and path not in codebase.paths:
        is_folder = path.endswith("/")
        files = [file for file in history.by_path if file.startswith(path)] if is_folder else [path]
        loss = min(filter(None, map(history.loss, files)), default=None)
        if loss is None or loss.age >= age:
            return None
        commit, age = loss.commit, loss.age
        path = (_moved_folder if is_folder else _moved_file)(codebase, path, commit)
    return Fate(commit, path)


def is_distinctive(path: str) -> bool:
    """Return whether a file's name has several words, unlike `app.py` and `config.json`, which any project may have."""
    return bool(re.search(r"[^\W_][-_][^\W_]|[a-z][A-Z]", _stem(path)))


def _moved_file(codebase: Codebase, path: str, commit: str) -> str:
    changes = codebase.hop(commit).changes
    own = next((change for change in changes if change.old_path == path), None)
    if own is None:
        return ""
    if own.new_path:
        # Git pairs files with equal content at random, so their names must decide.
        twins = [c.new_path for c in changes if c.new_blob == own.new_blob and c.new_path != c.old_path]
        if len(twins) == 1 and codebase.objects.blob(own.new_blob) != b"":
            return own.new_path
        shared = {twin: len(commonprefix([twin.split("/")[::-1], path.split("/")[::-1]])) for twin in twins}
        most = max(shared.values(), default=0)
        if len(nearest := [twin for twin in twins if shared[twin] == most]) == 1 and most:
            return nearest[0]
    # It also misses a file that was much edited as it moved.
    added = [change for change in changes if not change.old_path]
    siblings = [change for change in added if dirname(change.new_path) == dirname(path)]
    like = [change for change in siblings if _stem(change.new_path) == _stem(path)]
    if not like and is_distinctive(path):
        like = [change for change in added if basename(change.new_path) == basename(path)]
    if not like and len(siblings) <= _SIBLINGS_COMPARED:
        like = [change for change in siblings if _is_taken_from(codebase, change, own)]
    return like[0].new_path if len(like) == 1 else ""


def _is_taken_from(codebase: Codebase, added: FileChange, deleted: FileChange) -> bool:
    """Return whether half the lines of a new file are those of a deleted one, and a fair part of that."""
    new, old = (
        {line for line in map(str.strip, codebase.text(blob).split("\n")) if len(line) >= _SHORTEST_TELLING_LINE}
        for blob in (added.new_blob, deleted.old_blob)
    )
    return bool(new) and len(new & old) >= max(len(new) / 2, len(old) / 4)


def _moved_folder(codebase: Codebase, path: str, commit: str) -> str:
    hop = codebase.hop(commit)
    inside = {old[len(path) :]: blob for old, blob, _, _ in hop.changes if old.startswith(path)}
    start = Trail(folder_version(Target(Shape.FOLDER, path), inside))
    place = advance_folder(start, hop.commit, hop.changes).trail.place
    return place.path if place else ""


def _stem(path: str) -> str:
    return splitext(basename(path))[0]
