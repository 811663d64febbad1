"""One indexed state of a repository: what every question about code is asked of."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from ..indexer.git.objects import GitObjects
from ..memory.repositories import Repository

if TYPE_CHECKING:
    from ..graph.store import GraphView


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
