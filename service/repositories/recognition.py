"""Recognising which known repository a checkout or a URL is, and then storing its addresses or adding it.

A known remote decides alone. An unknown one needs shared history and a second sign.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import quote

from ...core.caching import cached_property
from ...core.errors import GitError
from ...indexer.git.checkout import Checkout, checkout_at
from ...indexer.git.checkout_remotes import read_remotes
from ...indexer.git.history import CommitSample
from ...indexer.git.urls import RemoteUrl
from ...memory.access import accounts
from ...memory.access.caller import OWNER, Caller
from ...memory.db.database import Database
from ...memory.notes import notes
from ...memory.repositories import addresses, histories, repositories, watches
from ...memory.repositories.addresses import Address, ObservedRepository
from ...memory.repositories.histories import Undecided
from ...memory.repositories.repositories import Repository
from ..home import Home
from .evidence import HistoryEvidence, evidence_in, observe_checkout
from .twins import ensure_sampled, record_sample, resembling


@dataclass(frozen=True)
class Match:
    """The repository that a checkout or a URL belongs to, and how."""

    repository: Repository
    fork: bool = False
    is_new: bool = False
    """Whether the repository has yet to be given this address."""
    ignores_remote: bool = False
    """Whether the checkout stays with its repository although its remote says otherwise."""


class Recognition:
    """The decision on which repository a checkout or a URL is. It stores no address, and adds no repository.

    `read_evidence` runs git, so it is called at most once, and only if the addresses leave a doubt.
    """

    def __init__(
        self, home: Home, caller: Caller, seen: ObservedRepository, read_evidence: Callable[[], HistoryEvidence]
    ) -> None:
        self.seen = seen
        self._home = home
        self._database = home.database
        self._caller = caller
        self._read_evidence = read_evidence
        known = addresses.find(self._database, seen.url or seen.folder)
        self.owner_at_first = known.repository if known else None
        """The repository that had its address before any git ran."""
        self._sharing: dict[str, list[int]] = {}

    @cached_property
    def evidence(self) -> HistoryEvidence:
        return self._read_evidence()

    @cached_property
    def match(self) -> Match | None:
        """The repository that was recognised, if the caller may use it."""
        own = self._own
        if own and not self.seen.url:
            found = self._match(own)
        elif own and self._stays(own):
            found = Match(self._get(own.repository), own.fork, ignores_remote=True)
        elif remote := self._remote:
            found = self._match(remote)
        else:
            found = next(filter(self._is_usable, self._signs()), None)
        return found if found and self._is_usable(found) else None

    @cached_property
    def relatives(self) -> list[Repository]:
        """The repositories that an unmatched checkout or URL may be and the caller may use, likeliest first."""
        head, trunk = self.evidence.head, self.evidence.trunk
        if self._remote:
            return []  # The caller may not use the repository that it is.
        hinted = [address.repository for address in (*self._same_project, *self._upstreams)]
        hinted += repositories.namesakes(self._database, self.seen.name)
        found = [other for other in hinted if head.is_shallow or self._shares(other, head)]
        found += self._sharing_with(head)
        # A checkout that was given another project may well keep its old branches.
        found += [other for other in self._sharing_with(trunk) if not (self._own and other == self._own.repository)]
        found = found or self._resembled
        relatives = map(self._get, dict.fromkeys(found))
        return [relative for relative in relatives if relative.name in self._caller.repositories]

    def shares_history(self, repository: Repository) -> bool:
        return self._shares(repository.id, self.evidence.head)

    @cached_property
    def _own(self) -> Address | None:
        """The stored address of the checkout's folder."""
        return addresses.find_checkout(self._database, self.seen)

    @cached_property
    def _remote(self) -> Address | None:
        """The stored address of its remote."""
        found = filter(None, (addresses.find(self._database, url) for url in self.seen.urls))
        return next((known for known in found if not os.path.isabs(known.address) or self._is_same_folder(known)), None)

    @cached_property
    def _resembled(self) -> list[int]:
        head, objects = self.evidence.head, self.evidence.objects
        return resembling(self._home, objects, head.commits[0]) if head.is_shallow and objects else []

    @cached_property
    def _same_project(self) -> list[Address]:
        return [address for url in self.seen.urls for address in addresses.of_project(self._database, url)]

    @cached_property
    def _upstreams(self) -> list[Address]:
        exact = [address for url in self.seen.upstreams if (address := addresses.find(self._database, url))]
        return exact or [known for url in self.seen.upstreams for known in addresses.of_project(self._database, url)]

    def _stays(self, own: Address) -> bool:
        """Return whether a known checkout keeps its repository whatever its remote, so as not to lose its notes."""
        remote, database = self._remote, self._database
        if remote and (remote.repository in {own.repository, *histories.apart_from(database, own.repository)}):
            return False
        # A bare repository is a remote itself, and its own remote only says where it was once copied from.
        if not (remote or self.seen.is_bare) or not self._shares(own.repository, self.evidence.head):
            return False
        if remote is None or self.seen.is_bare or notes.any_in_repository(database, own.repository):
            return True
        return not self._shares(remote.repository, self.evidence.head)

    def _signs(self) -> Iterator[Match]:
        """Yield the repositories with which it shares history and a second sign, the strongest sign first."""
        head, trunk, seen = self.evidence.head, self.evidence.trunk, self.seen
        hosts = set(map(_host, seen.urls))
        for address in self._same_project:
            repository, is_same_host = self._get(address.repository), _host(address.address) in hosts
            is_related = any(self._shares(repository.id, history) for history in (head, trunk))
            if is_related or (is_same_host and self._may_be_cut_from(repository)):
                # The copy on another host may have code that the repository's users were never given.
                fork = address.fork or (not is_same_host and self._must_stay_private(repository))
                yield Match(repository, fork, is_new=True)
        for address in self._upstreams:
            if self._shares(address.repository, head):
                yield Match(self._get(address.repository), fork=True, is_new=True)
        for url in seen.urls:
            for repository in map(self._get, addresses.forks_of(self._database, url)):
                if self._shares(repository.id, head):
                    yield Match(repository, self._must_stay_private(repository), is_new=True)
        if seen.folder:
            yield from self._matches_by_folder()

    def _matches_by_folder(self) -> Iterator[Match]:
        """Recognise a checkout that got its first remote, was put back from a copy, or moved to another disk."""
        seen, head = self.seen, self.evidence.head
        here = addresses.find(self._database, seen.folder)
        has_one_remote_at_most = here and (not seen.url or addresses.has_no_remote(self._database, here.repository))
        if here and has_one_remote_at_most and self._shares(here.repository, head):
            yield Match(self._get(here.repository), here.fork, is_new=True)
        for repository in self._sharing_with(head):
            known = [stored.address for stored in addresses.of(self._database, repository)]
            has_vanished = all(os.path.isabs(address) and not os.path.exists(address) for address in known)
            if has_vanished and (len(known) <= 1 or not seen.url):
                yield Match(self._get(repository), is_new=True)

    def _is_same_folder(self, remote: Address) -> bool:
        """Return whether a remote that is a folder still holds the same project. A folder can be reused."""
        checkout = checkout_at(remote.address)
        if checkout is None or (checkout.mark() == remote.mark if remote.mark else checkout.bare):
            return True
        return (
            (self._own is not None and self._own.repository == remote.repository)
            or watches.find(self._database, self._get(remote.repository)) is not None
            or not (self._get(remote.repository).witness and self.evidence.head.commits)
            or self.evidence.head.is_shallow
            or self._shares(remote.repository, self.evidence.head)
        )

    def _shares(self, repository: int, history: CommitSample) -> bool:
        """Return whether the repository has a commit of `history`. Landmarks go first, since they start no git."""
        if repository in self._sharing_with(history):
            return True
        mirror = self._home.mirror(self._get(repository))
        with suppress(GitError):
            return bool(history.commits and mirror.exists() and mirror.objects.present(history.landmarks()))
        return False

    def _sharing_with(self, history: CommitSample) -> list[int]:
        if (tip := next(iter(history.commits), "")) not in self._sharing:
            ensure_sampled(self._home)
            self._sharing[tip] = histories.sharing(self._database, history.commits)
        return self._sharing[tip]

    def _may_be_cut_from(self, repository: Repository) -> bool:
        """Return whether this is a shallow clone with the repository's files, or one on another machine."""
        return self.evidence.head.is_shallow and (self.evidence.is_elsewhere or repository.id in self._resembled)

    def _must_stay_private(self, repository: Repository) -> bool:
        return self.evidence.is_elsewhere or any(users_of(self._database, repository.name))

    def _is_usable(self, match: Match) -> bool:
        return match.repository.name in self._caller.repositories

    def _match(self, address: Address) -> Match:
        return Match(self._get(address.repository), address.fork)

    def _get(self, repository: int) -> Repository:
        return repositories.get(self._database, repository)


def recognise_checkout(home: Home, checkout: Checkout) -> Recognition:
    seen = observe_checkout(checkout, read_remotes(checkout))
    return Recognition(home, OWNER, seen, lambda: evidence_in(checkout))


def users_of(database: Database, name: str) -> Iterator[Caller]:
    """Yield the users and tokens, other than admins, that may use the repository called `name`."""
    for kind in accounts.AccountKind:
        for account in accounts.every(database, kind):
            caller = accounts.caller_of(database, account.id)
            if caller and not caller.is_admin and name in caller.repositories:
                yield caller


def require_decided(database: Database, recognition: Recognition, spelling: str) -> None:
    """Refuse an unknown checkout or URL that may be a repository with notes. `spelling` names it to `repo join`.

    While a relative has no notes there is nothing to miss. If it gets some, the guards in `twins` refuse then.
    Two folders that have no remote are two repositories, as when a script makes the same commits in each.
    """
    is_local = recognition.seen.folder and not recognition.seen.url
    if recognition.match is None:
        for relative in recognition.relatives:
            are_local = is_local and addresses.has_no_remote(database, relative.id)
            if notes.any_in_repository(database, relative.id) and not are_local:
                raise in_doubt(database, recognition, spelling, relative)


def in_doubt(database: Database, recognition: Recognition, spelling: str, relative: Repository) -> Undecided:
    """Return the refusal for a checkout or URL that may or may not be `relative`."""
    head = recognition.evidence.head
    if head.is_shallow:
        reason = f"is a shallow clone that resembles the repository {relative.name}"
    else:
        reason = f"shares history with the repository {relative.name}, but is not known by its remote"
    return histories.undecided(database, f"{spelling} {reason}.", spelling, relative.name)


def admit(home: Home, recognition: Recognition) -> Match:
    """Store what was recognised, or add a new repository. All git runs before the transaction begins."""
    database, seen, match = home.database, recognition.seen, recognition.match
    history = recognition.evidence.head if match is None or match.is_new else CommitSample()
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
            histories.record(database, match.repository.id, [relative.witness for relative in relatives], "")
        save_addresses(database, seen, match)
        record_sample(home, match.repository, history)
    return match


def save_addresses(database: Database, seen: ObservedRepository, match: Match) -> None:
    """Give the observed addresses to the repository. An alias that another repository has stays with that one."""
    repository = match.repository
    with database.write():
        addresses.save_checkout(database, seen, repository.id, fork=match.fork)
        for url in () if match.ignores_remote else seen.urls:
            known = addresses.find(database, url)
            if url == seen.url or known is None:
                checkout = checkout_at(url) if os.path.isabs(url) else None
                mark = checkout.mark() if checkout else ""
                addresses.save(database, url, repository.id, fork=match.fork, mark=mark)
        keeps_source = match.fork or watches.find(database, repository)
        if not keeps_source and (not seen.folder or _is_lost(database, repository)):
            repositories.set_source(database, repository, seen.source)


def spelling_of(url: RemoteUrl) -> str:
    """Return how to name a remote to `repo join`, where a plain path would mean a checkout and its own remote."""
    return f"file://{quote(url.normal)}" if url.is_folder else url.shown


def _host(url: str) -> str:
    name, _, port = url.partition("/")[0].rpartition(":")
    return name if name and port.isdigit() else url.partition("/")[0]


def _is_lost(database: Database, repository: Repository) -> bool:
    """Return whether the folder that the repository is fetched from is gone, or holds something else."""
    if not os.path.isabs(repository.source):
        return False
    known = addresses.find(database, os.path.realpath(repository.source))
    return not os.path.exists(repository.source) or bool(known and (known.fork or known.repository != repository.id))
