"""The graph of one commit, with what tells where it came from."""

from __future__ import annotations

from dataclasses import dataclass

from ...graph.store.view import GraphView
from ...indexer.git.objects import GitObjects
from ...memory.repositories.repositories import Repository


@dataclass(frozen=True)
class Revision:
    repository: Repository
    branch: str
    """Empty for a detached HEAD, and for a commit that was asked for by itself."""
    commit: str
    """What `graph` describes. With uncommitted edits, it is a commit made of them that only the mirror has."""
    head: str
    """The real commit: the parent of `commit` when there are uncommitted edits, else the same."""
    objects: GitObjects
    graph: GraphView
    uncommitted: tuple[str, ...] = ()
    """The paths that differ between `head` and `commit`."""
    folder: str = ""
    """Where in the checkout the user stands, relative to its root."""
