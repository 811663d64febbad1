"""What notes ask of git: which commit comes from which, and which blob is at a path. A dropped commit is no error."""

from __future__ import annotations

from collections.abc import Collection, Iterable

from ...graph.store.view import GraphView
from ...indexer.git.command import run_git
from ...indexer.git.objects import GitObjects

# Looking up a path costs git about as much as listing fifty.
_PATHS_LOOKED_UP = 500


class Tree:
    """The files of one commit. With its graph at hand, git is not asked."""

    def __init__(self, objects: GitObjects, commit: str, graph: GraphView | None = None) -> None:
        self.objects = objects
        self.commit = commit
        self.graph = graph
        self._known: dict[str, str] = {}

    def blobs(self, paths: Collection[str]) -> dict[str, str]:
        if self.graph:
            return {path: file.blob for path in paths if (file := self.graph.file(path))}
        unknown = [path for path in paths if path not in self._known]
        if len(unknown) > _PATHS_LOOKED_UP and self.objects.find_commit(self.commit):
            entries = self.objects.tree(self.commit)
            self._known |= {path: entries[path].blob if path in entries else "" for path in unknown}
        elif unknown:
            self._known |= zip(unknown, _ids(self.objects, [f"{self.commit}:{path}" for path in unknown]), strict=True)
        return {path: blob for path in paths if (blob := self._known[path])}


def merge_base(objects: GitObjects, one: str, other: str) -> str | None:
    if one == other:
        return one
    return run_git(objects.folder, ["merge-base", one, other], accept=(0, 1, 128)).decode().strip() or None


def in_history(objects: GitObjects, commits: Iterable[str], head: str) -> set[str]:
    """Those of `commits` that are `head` or lead to it."""
    wanted = set(commits)
    others = list(wanted - {head})
    head_id, *found = _ids(objects, [head, *others]) if others else [head]
    held = set(filter(None, found)) if head_id else set()
    if held:
        held -= set(objects.run("rev-list", "--stdin", stdin=_lines([*held, f"^{head}"])).decode().split())
    return held | (wanted & {head})


def commits_between(objects: GitObjects, start: str, end: str) -> list[str]:
    """Those that `end` has and `start` lacks, on whatever side of a merge."""
    return objects.run("rev-list", end, f"^{start}", "--").decode().split()


def is_shallow(objects: GitObjects) -> bool:
    return objects.run("rev-parse", "--is-shallow-repository").startswith(b"true")


def _ids(objects: GitObjects, names: list[str]) -> list[str]:
    """Empty for each object that the repository lacks."""
    rows = objects.run("cat-file", "--batch-check=%(objectname)", "--buffer", stdin=_lines(names)) if names else b""
    return [row.decode() if row.isalnum() else "" for row in rows.splitlines()]


def _lines(names: list[str]) -> bytes:
    return "".join(f"{name}\n" for name in names).encode()
