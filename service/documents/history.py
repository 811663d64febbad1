"""What a commit's ancestors did to each file, and from that, which commit wrote or removed something."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Iterator
from pathlib import Path
from posixpath import commonprefix
from typing import NamedTuple

from ...anchors.documents.reading import is_document
from ...core import limits
from ...indexer.git.command import as_lines
from ...indexer.git.objects import GitObjects
from ...indexer.selection import printable
from .store import Table

_Row = tuple[str, tuple[str, ...], str]

_SCANNED = 16


class Revision(NamedTuple):
    """One commit's change to one file. An empty blob stands for no file."""

    age: int
    """The commit's position in the history. An ancestor's is higher."""
    commit: str
    path: str
    before: tuple[str, ...]
    """The blob in each parent. A merge counts only if it differs from them all."""
    after: str


class Origin(NamedTuple):
    """Where some text of a document was written."""

    commit: str
    path: str
    """The document that held it then."""


class History:
    """The newest ancestors of a commit, on all sides of merges. Only commits that the cache lacks are read from git."""

    def __init__(self, objects: GitObjects, commit: str, cache: Path) -> None:
        options = ("--date-order", "--parents", f"--max-count={limits.DRIFT_COMMITS}")
        # A line has the parents too, because deepening a shallow clone gives a commit other changes.
        lines = objects.run("rev-list", *options, commit, "--").decode().splitlines()
        table = Table[list[_Row]](cache, "changes", list[_Row])
        rows = table.get(lines)
        table.put(read := _read_changes(objects, [line for line in lines if line not in rows]))
        rows |= read
        self.parents: dict[str, list[str]] = {}
        self.ages: dict[str, int] = {}
        self.by_commit: dict[str, list[Revision]] = {}
        self.by_path: dict[str, list[Revision]] = {}
        """The revisions of every path that the history touches, newest first."""
        for age, line in enumerate(lines):
            commit, *parents = line.split()
            self.parents[commit], self.ages[commit] = parents, age
            self.by_commit[commit] = [Revision(age, commit, *row) for row in rows[line]]
            for revision in self.by_commit[commit]:
                self.by_path.setdefault(revision.path, []).append(revision)
        self.oldest = commit

    def origin(self, path: str, blob: str, holds: Callable[[str], bool]) -> Origin:
        """Return the commit since which a document has held some text, following it from one document to another.

        `holds` says whether a blob has the text. Text that is older than the history counts as of its oldest commit.
        """
        revisions = iter(self.by_path.get(path, ()))
        while revision := next((found for found in revisions if found.after == blob), None):
            earlier = next((side for side in self._sources(revision, holds) if holds(side[1])), None)
            if earlier is None:
                return Origin(revision.commit, path)
            if earlier[0] != path:
                revisions = iter([other for other in self.by_path[earlier[0]] if other.age > revision.age])
            path, blob = earlier
        return Origin(self.oldest, path)

    def loss(self, path: str, holds: Callable[[str], bool] = bool, skipped: int = 0) -> Revision | None:
        """Return the last revision that took something out of a file, or by default that deleted the file.

        `holds` says whether a blob has the thing. A merge is blamed only if each of its parents had it. The newest
        `skipped` revisions are passed over.
        """
        for revision in self.by_path.get(path, [])[skipped:]:
            if all(blob and holds(blob) for blob in revision.before) and not (revision.after and holds(revision.after)):
                return revision
        return None

    def costly_loss(self, path: str, holds: Callable[[str], bool]) -> Revision | None:
        """Return what `loss` does, but bisect a long history. Of several losses, that may find an earlier one."""
        revisions, older = self.by_path.get(path, []), _SCANNED

        def had_it(revision: Revision) -> bool:
            return bool(revision.after) and holds(revision.after)

        while older < len(revisions) and not had_it(revisions[older]):
            older *= 2
        if older == _SCANNED or older // 2 >= len(revisions):
            return self.loss(path, holds)
        last = bisect_left(revisions, True, older // 2, min(older, len(revisions)), key=had_it)
        return self.loss(path, holds, last - _SCANNED) or self.loss(path, holds)

    def _sources(self, revision: Revision, holds: Callable[[str], bool]) -> Iterator[tuple[str, str]]:
        """Yield the path and blob of each document from which a revision may have taken text, its own first."""
        yield from ((revision.path, blob) for blob in revision.before if blob)
        others = [other for other in self.by_commit[revision.commit] if any(other.before) and is_document(other.path)]

        def distance(other: Revision) -> tuple[bool, int]:
            return revision.after not in other.before, -len(commonprefix([revision.path[::-1], other.path[::-1]]))

        for other in sorted(others, key=distance):
            if other is not revision and not (other.after and holds(other.after)):
                yield from ((other.path, blob) for blob in other.before if blob)


def _read_changes(objects: GitObjects, lines: list[str]) -> dict[str, list[_Row]]:
    """Return the files that each commit changed, by its line of `rev-list --parents`."""
    if not lines:
        return {}
    options = ("--stdin", "--always", "--root", "-r", "-c", "--raw", "-z", "--no-renames", "--no-abbrev")
    output = objects.run("diff-tree", *options, stdin=as_lines(line.split()[0] for line in lines))
    fields, remaining = iter(output.decode(errors="surrogateescape").split("\0")[:-1]), iter(lines)
    changes: dict[str, list[_Row]] = {}
    rows: list[_Row] = []
    for field in fields:
        if field.startswith(":"):
            about = field.split()
            *before, after = (blob if blob.strip("0") else "" for blob in about[len(about) // 2 : -1])
            rows.append((printable(next(fields)), tuple(before), after))
        else:
            rows = changes[next(remaining)] = []
    return changes
