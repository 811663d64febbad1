"""Acts on a recognition: stores the addresses, adds a repository that is new, or refuses one that is in doubt."""

from __future__ import annotations

import os
from urllib.parse import quote

from ...indexer.git.checkout import checkout_at
from ...indexer.git.history import History
from ...indexer.git.urls import RemoteUrl
from ...memory.db.database import Database
from ...memory.notes import notes
from ...memory.repositories import addresses, histories, repositories, watches
from ...memory.repositories.addresses import ObservedRepository
from ...memory.repositories.histories import Undecided
from ...memory.repositories.repositories import Repository
from ..home import Home
from .recognition import Match, Recognition
from .sampling import record_sample


def require_decided(database: Database, recognition: Recognition, spelling: str) -> None:
    """Refuse an unknown checkout or URL that may be a repository with notes. `spelling` names it to `repo join`.

    While a relative has no notes there is nothing to miss. If it gets some, the guards in `twins` refuse then.
    Two folders that have no remote are two repositories, as when a script makes the same commits in each.
    """
    if recognition.match is None:
        for relative in recognition.relatives:
            are_local = (
                recognition.seen.folder and not recognition.seen.url and addresses.has_no_remote(database, relative.id)
            )
            if notes.any_in_repository(database, relative.id) and not are_local:
                raise in_doubt(database, recognition, spelling, relative)


def in_doubt(database: Database, recognition: Recognition, spelling: str, relative: Repository) -> Undecided:
    head = recognition.evidence.head
    if head.is_shallow:
        reason = f"is a shallow clone that resembles the repository {relative.name}"
    else:
        reason = f"shares history with the repository {relative.name}, but is not known by its remote"
    return histories.undecided(database, f"{spelling} {reason}.", spelling, relative.name)


def admit(home: Home, recognition: Recognition) -> Match:
    """Store what was recognised, or add a new repository. All git runs before the transaction begins."""
    database, seen, match = home.database, recognition.seen, recognition.match
    history = recognition.evidence.head if match is None or match.is_new else History()
    relatives = [] if match else recognition.relatives
    with database.write():
        now = addresses.find(database, seen.url or seen.folder)
        if now and now.repository != recognition.owner_at_first:
            # Another request has decided while git ran.
            match = Match(repositories.get(database, now.repository), now.fork)
        elif match is None:
            match = Match(repositories.add(database, seen.name, seen.source), is_new=True)
            addresses.save_upstreams(database, seen.upstreams, match.repository.id)
            # They are twins, even where a shallow clone shows no commit in common.
            histories.record(database, match.repository.id, [one.witness for one in relatives], "")
        remember(database, seen, match)
        record_sample(home, match.repository, history)
    return match


def remember(database: Database, seen: ObservedRepository, match: Match) -> None:
    """Give the sighting's addresses to the repository. An alias that another repository has stays with that one."""
    repository = match.repository
    with database.write():
        addresses.save_checkout(database, seen, repository.id, fork=match.fork)
        for url in () if match.ignores_remote else seen.urls:
            known = addresses.find(database, url)
            if url == seen.url or known is None:
                checkout = checkout_at(url) if os.path.isabs(url) else None
                mark = checkout.mark() if checkout else ""
                addresses.save(database, url, repository.id, fork=match.fork, mark=mark)
        if not (match.fork or watches.find(database, repository)) and (
            not seen.folder or _is_lost(database, repository)
        ):
            repositories.set_source(database, repository, seen.source)


def spelling_of(url: RemoteUrl) -> str:
    """How `repo join` is told of a remote. A plain path would stand for a checkout, along with its own remote."""
    return f"file://{quote(url.normal)}" if url.is_folder else url.shown


def _is_lost(database: Database, repository: Repository) -> bool:
    """Whether the folder that the repository is fetched from has gone, or holds something else by now."""
    if not os.path.isabs(repository.source):
        return False
    known = addresses.find(database, os.path.realpath(repository.source))
    return not os.path.exists(repository.source) or bool(known and (known.fork or known.repository != repository.id))
