"""Joins a repository, a checkout or a URL to a repository, on an admin's word."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field

from ...core.errors import Conflict, GitError
from ...indexer.git.checkout import checkout_at
from ...indexer.git.history import History
from ...memory.db.database import Database
from ...memory.repositories import addresses, joining, repositories, watches
from ...memory.repositories.repositories import Repository
from ..home import Home
from ..jobs import enqueue
from .admission import remember
from .recognition import Match, Recognition, users_of
from .sampling import record_sample


@dataclass
class Joined:
    fork: bool
    notes: int = 0
    ended_watches: list[str] = field(default_factory=list)
    locked_out: list[str] = field(default_factory=list)
    """The users and tokens whose grants cover only the repository that is gone."""


def join_repository(home: Home, other: Repository, into: Repository, fork: bool | None) -> Joined:
    """Without `fork`, `other` counts as a fork unless that is sure to show nobody more code."""
    database = home.database
    with locked(home, other, into):
        gaining = [user for user in users_of(database, into.name) if other.name not in user.repositories]
        showing = joining.namespaces_showing_code(database, other)
        for user in gaining:
            if any(namespace in user.reads for namespace in showing):
                raise Conflict(
                    f"{user.name} may not use {other.name}, and would see its code in the notes that it brings along.",
                    f"Run `anchorline grant {user.name} --repo {other.name}` first, or take away their other grants.",
                )
        is_watched = repositories.is_watched(database, into)
        joined = Joined(bool(gaining or is_watched) if fork is None else fork)
        if (joined.fork or is_watched) and watches.find(database, other):
            joined.ended_watches.append(other.name)
        joined.locked_out = [user.name for user in users_of(database, other.name) if into.name not in user.repositories]
        _copy_commits(home, other, into, private=joined.fork or is_watched)
        with database.write():
            joined.notes = joining.absorb(database, other, into, fork=joined.fork)
            enqueue(home, "fetch", repositories.advance_epoch(database, into))
        home.graphs(other).collect(())
        shutil.rmtree(home.folder(other), ignore_errors=True)
    return joined


def join_sighting(home: Home, recognition: Recognition, into: Repository, fork: bool | None) -> Joined:
    """Join a checkout or a URL. If it belongs to another repository, all of that is joined."""
    database, match = home.database, recognition.match
    if (owner := owner_of(database, recognition, into)) and owner.id != into.id:
        joined = join_repository(home, owner, into, fork)
    elif fork is not None:
        joined = Joined(fork)
    elif match and match.repository.id == into.id:
        joined = Joined(match.fork)
    else:
        joined = Joined(repositories.is_watched(database, into) or any(users_of(database, into.name)))
    history = recognition.evidence.head if recognition.seen.folder else History()
    with database.write():
        remember(database, recognition.seen, Match(into := repositories.get(database, into.id), joined.fork))
        changes_nothing = owner and owner.id == into.id and fork is None
        if not (joined.fork or watches.find(database, into) or changes_nothing):
            repositories.set_source(database, into, recognition.seen.source)
        record_sample(home, into, history)
        repositories.advance_epoch(database, into)
    return joined


def owner_of(database: Database, recognition: Recognition, named: Repository) -> Repository | None:
    """Return the repository that has the checkout or URL on record. Of two, the one that is not `named`."""
    match, url = recognition.match, recognition.seen.url
    owners = [match.repository.id] if match and not match.is_new else []
    if (known := addresses.find(database, url)) and (owners or not os.path.isabs(url)):
        owners.append(known.repository)
    return repositories.get(database, min(owners, key=lambda owner: owner == named.id)) if owners else None


@contextmanager
def locked(home: Home, *both: Repository) -> Iterator[None]:
    with ExitStack() as held:
        for repository in sorted(both, key=lambda one: one.id):
            held.enter_context(home.lock(repository))
            repositories.get(home.database, repository.id)  # Refuses one that was joined while we waited.
        yield


def _copy_commits(home: Home, other: Repository, into: Repository, *, private: bool) -> None:
    """Bring along the history that the other's anchors were followed through."""
    source, target = checkout_at(os.path.realpath(home.mirror(other).folder)), home.mirror(into)
    for commit in set(repositories.branches(home.database, other).values()):
        # A mirror that has to be fetched again is best left missing. One may also lack the commit, or use another hash.
        if source and (target.exists() or not private):
            with suppress(GitError):
                target.take(source, commit, private=private)
