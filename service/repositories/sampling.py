"""Keeps each repository's landmarks, the sample of commits by which its history is recognised."""

from __future__ import annotations

import math
import time
from contextlib import suppress

from ...core.errors import GitError
from ...indexer.git.history import History, read_history
from ...memory.repositories import histories, repositories
from ...memory.repositories.repositories import Repository
from ..home import Home
from .evidence import resembling

# Between two samples, the tips of the indexed branches stand for the newer history.
_REFRESH_SECONDS = 3_600


class Sampler:
    """Get it with `home.shared(Sampler)`."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._sampled_at: dict[int, float] = {}

    def record(self, repository: Repository, history: History) -> None:
        """Runs no git, so it may be called inside a transaction."""
        if history.commits:
            database = self._home.database
            shared = histories.landmarks_of_others(database, repository.id, history.commits)
            histories.record(database, repository.id, [*history.landmarks(), *shared], history.witness)
            self._sampled_at[repository.id] = time.monotonic()

    def refresh(self, repository: Repository, commit: str) -> None:
        """Sample the history of a commit in the mirror, unless the repository was sampled lately."""
        if time.monotonic() - self._sampled_at.get(repository.id, -math.inf) > _REFRESH_SECONDS:
            self.record(repository, read_history(self._home.mirror(repository).objects, commit))

    def ensure(self, repository: Repository) -> None:
        """Sample the default branch once in the server's life, if the mirror has it."""
        if repository.id in self._sampled_at or not self._home.mirror(repository).exists():
            return
        if commit := repositories.branch_commit(self._home.database, repository, repository.default_branch):
            self._sampled_at[repository.id] = -math.inf
            with suppress(GitError):  # Damage to one mirror must not fail a request about another.
                objects, database = self._home.mirror(repository).objects, self._home.database
                self.record(repository, history := read_history(objects, commit))
                # They are twins, although a shallow clone shows no commit in common.
                for other in resembling(self._home, objects, commit) if history.is_shallow else ():
                    histories.record(database, repository.id, [repositories.get(database, other).witness], "")

    def ensure_all(self) -> None:
        self.ensure_others()
        for repository in repositories.every(self._home.database):
            self.ensure(repository)

    def expire(self) -> None:
        """Have each sampled anew when it is next needed. An import knows a new repository by one commit alone."""
        self._sampled_at.clear()

    def ensure_others(self) -> None:
        """Sample the repositories with notes whose history is wholly unknown."""
        for repository in histories.never_sampled(self._home.database):
            self.ensure(repository)
