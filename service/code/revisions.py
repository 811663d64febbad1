"""A commit of a known repository that is safely in its mirror, whether or not it has a graph yet."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from ...core.errors import NotFound
from ...indexer.git.checkout import Checkout
from ...indexer.git.objects import GitObjects, require_code
from ...memory.repositories import repositories
from ...memory.repositories.repositories import Repository
from ..home import Home

_NAME_AND_STEPS = re.compile(r"([^~^]*)(.*)", re.DOTALL)


class Uncommitted(Protocol):
    """Each gives a commit that only the mirror has, or `head` when there are no edits."""

    def working(self, head: str) -> str: ...

    def staged(self, head: str) -> str: ...


@dataclass(frozen=True)
class ResolvedCommit:
    home: Home
    repository: Repository
    branch: str
    """Empty for a detached HEAD, and for a commit that was asked for by itself."""
    head: str
    checkout: Checkout | None = None
    """None when the repository was named, or the checkout is on another machine."""
    folder: str = ""
    """Where in the checkout the user stands, relative to its root."""
    private: bool = False
    """Whether `head` is one caller's view, which must not become the branch's commit for everybody."""
    edits: Uncommitted | None = None
    shares_commits: bool = False
    """Whether what is taken from the checkout is open to all who may use the repository."""

    @property
    def objects(self) -> GitObjects:
        return self.home.mirror(self.repository).objects

    def commit(self, revision: str) -> str:
        """What the user means by a git revision. Afterwards `objects` holds it."""
        if self.checkout:
            commit = require_code(self.checkout.objects, self.checkout.objects.commit(revision))
            return mirrored(self.home, self.repository, self.checkout, commit, private=not self.shares_commits)
        name, steps = _NAME_AND_STEPS.findall(revision)[0]
        branches = repositories.branches(self.home.database, self.repository)
        start = self.head if name in ("HEAD", "@") else name and branches.get(name.removeprefix("origin/"))
        spellings = [start + steps] if start else [revision, revision.removeprefix("origin/")]
        found = next(filter(None, map(self.objects.find_commit, spellings)), None)
        # The mirror also holds what other people have not pushed.
        if found and self.home.mirror(self.repository).is_shared(found, self.head):
            return require_code(self.objects, found)
        raise NotFound(
            f"The server knows no commit, branch or tag called {revision!r} in {self.repository.name}.",
            f"`anchorline index --repo {self.repository.name}` fetches what is new.",
        )

    def working(self) -> str:
        return self.edits.working(self.head) if self.edits else self.head

    def staged(self) -> str:
        return self.edits.staged(self.head) if self.edits else self.head


def mirrored(home: Home, repository: Repository, checkout: Checkout, commit: str, *, private: bool) -> str:
    """Returns `commit`, once the mirror holds it."""
    mirror = home.mirror(repository)
    if not mirror.holds(commit):
        with home.lock(repository):
            if not mirror.holds(commit):
                mirror.take(checkout, commit, private=private)
    return commit


if TYPE_CHECKING:
    from ...graph.store.view import GraphView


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
