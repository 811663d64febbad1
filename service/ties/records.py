"""A tie between two repositories, and the commits at its ends."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Protocol

from ...indexer.manifests.versions import commit_in
from ...memory.repositories.repositories import Repository

_SHORT_COMMIT = 10


class AnyRevision(Protocol):
    """A `Revision` or a `Tip`."""

    @property
    def repository(self) -> Repository: ...

    @property
    def branch(self) -> str: ...

    @property
    def commit(self) -> str: ...

    @property
    def head(self) -> str: ...


@dataclass(frozen=True)
class Tip:
    """A commit in a repository's mirror, whose graph need not be open."""

    repository: Repository
    branch: str
    commit: str
    parent: str = ""
    """The real commit, if `commit` is one made of uncommitted edits."""

    @classmethod
    def of(cls, revision: AnyRevision) -> Tip:
        parent = revision.head if revision.head != revision.commit else ""
        return cls(revision.repository, revision.branch, revision.commit, parent)

    @property
    def head(self) -> str:
        return self.parent or self.commit


@dataclass(frozen=True)
class Tie:
    """One folder's use of one package of another repository."""

    user: Tip
    library: Tip
    ecosystem: str
    """Empty for a tie that a setting adds to a library without manifests."""
    package: str
    """The name under which the library publishes it."""
    imported_as: str
    """What the user calls it: an npm alias, a Cargo rename, a Go path before `replace`, or else `package`."""
    folder: str
    """The package's folder in the library."""
    user_folder: str
    """The folder whose manifest asks for it. For a submodule, its path."""
    manifest: str
    required: str
    locked: str
    """The version in a lock file, or the commit of a git dependency or a submodule."""
    version: str
    """The package's version at the library's commit, or empty if that cannot be told."""
    admits: bool | None
    """Whether the lock, or else the requirement, admits the library's commit. None if that cannot be told."""
    certain: bool
    """False if the manifest is broken, or if the library may not be the publisher that it means."""
    reason: str

    @property
    def mismatch(self) -> str:
        """A sentence that says which other version the user has, or an empty string."""
        if self.admits is not False:
            return ""
        pin = self.locked or self.required
        wanted, actual = pin, self.version or self.library.head[:_SHORT_COMMIT]
        if commit := commit_in(pin):
            wanted, actual = f"at {commit[:_SHORT_COMMIT]}", self.library.head[:_SHORT_COMMIT]
        name = self.package or self.library.repository.name
        return f"{self.user.repository.name} pins {name} {wanted}, and this is {actual}."
