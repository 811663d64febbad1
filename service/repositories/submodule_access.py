"""Which submodules a repository may read, and from where. `.gitmodules` is untrusted, so it decides none of this."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import lru_cache
from hashlib import blake2b

from ...core.caching import cached_property
from ...indexer.git.checkout import Checkout, checkout_at, file_stamp
from ...indexer.git.checkout_remotes import read_remotes
from ...indexer.git.gitmodules import with_path
from ...indexer.git.mirror import Mirror
from ...indexer.git.submodules import Sources
from ...indexer.git.urls import RemoteUrl, parse_url
from ...memory.access import accounts
from ...memory.access.caller import Caller
from ...memory.db.database import Database
from ...memory.repositories import addresses, bots, repositories, watches
from ...memory.repositories.repositories import Repository
from ..home import Home
from .credentials import opened_remote


class SubmoduleAccess:
    """The rules for one host. Whoever reads the host reads its submodules, so they go by all of its readers."""

    def __init__(self, home: Home, host: Repository) -> None:
        self._home, self._host = home, host

    def sources(self, wanted: Collection[str], checkouts: Collection[str]) -> Sources:
        """Return where the `wanted` addresses may be found on this machine. `checkouts` adds to those on record."""
        recorded = (known.address for known in addresses.of(self._home.database, self._host.id))
        roots = sorted(root for root in {*recorded, *checkouts} if os.path.isabs(root) and os.path.isdir(root))
        withheld = frozenset(filter(self.is_withheld, wanted))
        mirrors = {address: tuple(self._mirrors(address)) for address in wanted if address not in withheld}
        return Sources(self._origin(), tuple(roots), mirrors, withheld)

    def is_withheld(self, address: str) -> bool:
        """Return whether the address is that of a known repository which one of the host's readers may not read."""
        known = self._known(address)
        if known is None or self._is_opened(address):
            return False
        return any(known.name not in reader.repositories for reader in self._readers)

    def fetched_copy(self, address: str) -> Mirror:
        """Return the host's own copy of a submodule's repository."""
        name = blake2b(os.fsencode(address), digest_size=8).hexdigest()
        return Mirror(self._home.folder(self._host) / "submodules" / f"{name}.git")

    @contextmanager
    def opened(self, url: RemoteUrl) -> Iterator[RemoteUrl | None]:
        """Yield the URL from which a submodule may be fetched, with credentials if it is on the host's own server."""
        own = parse_url(self._host.source)
        if url.is_folder or self.is_withheld(url.normal):
            yield None
        elif not own.is_folder and _is_same_server(own, url):
            # It is reached as the host is, so the declared scheme, user and port decide nothing.
            beside = parse_url(with_path(own, url.parts.path))
            if beside.normal != url.normal and self.is_withheld(beside.normal):
                yield None
            elif watch := watches.find(self._home.database, self._host):
                with opened_remote(self._home, watch) as login:
                    yield RemoteUrl(beside.shown, beside.normal, login.authorization, login.ssh_command)
            else:
                yield beside
        else:
            yield url if self._is_opened(url.normal) else None

    @cached_property
    def _readers(self) -> list[Caller]:
        database = self._home.database
        callers = _every_caller(database, accounts.rights_stamp(database))
        return [caller for caller in callers if self._host.name in caller.repositories]

    def _known(self, address: str) -> Repository | None:
        return addresses.repository_at(self._home.database, address)

    def _is_opened(self, address: str) -> bool:
        """Return whether the server's settings open the address to every host."""
        starts = (start.rstrip("/") for start in self._home.settings.submodule_sources)
        return any(f"{address}/".startswith(f"{start if os.path.isabs(start) else start.lower()}/") for start in starts)

    def _mirrors(self, address: str) -> Iterator[str]:
        if (known := self._known(address)) and (self._is_opened(address) or self._is_open_to_bot(known)):
            yield str(self._home.mirror(known).folder)
        if not os.path.isabs(address):
            yield str(self.fetched_copy(address).folder)
        elif (self._is_opened(address) or self._is_beside_host(address)) and (checkout := checkout_at(address)):
            yield str(checkout.common_folder)

    def _is_open_to_bot(self, known: Repository) -> bool:
        """Return whether the host's bot may quote a repository. Anyone can pin one in a pull request."""
        bot = bots.of(self._home.database, self._host)
        return not bot.namespaces or known.name in (self._host.name, *bot.users)

    def _is_beside_host(self, folder: str) -> bool:
        """Return whether a folder is next to a bare host that only admins read, who may name any path themselves."""
        if os.path.dirname(folder) != os.path.dirname(self._host.source):
            return False
        host = checkout_at(self._host.source)
        is_served = bool(host and host.bare) or repositories.is_watched(self._home.database, self._host)
        return is_served and all(reader.is_admin for reader in self._readers)

    def _origin(self) -> str:
        source = self._host.source
        if not (os.path.isabs(source) and (checkout := checkout_at(source))):
            return source
        if repositories.is_watched(self._home.database, self._host):
            return source
        return _first_remote(checkout, file_stamp(checkout.common_folder / "config")) or source


@lru_cache(maxsize=1)
def _every_caller(database: Database, stamp: object) -> list[Caller]:
    """Return the rights of every user and token. `stamp` only keys the cache."""
    everyone = (account for kind in accounts.AccountKind for account in accounts.every(database, kind))
    return list(filter(None, (accounts.caller_of(database, account.id) for account in everyone)))


@lru_cache(maxsize=32)
def _first_remote(checkout: Checkout, stamp: object) -> str:
    """Return the URL that a checkout was cloned from. `stamp` only keys the cache."""
    return next((remote.url.shown for remote in read_remotes(checkout)), "")


def _is_same_server(own: RemoteUrl, other: RemoteUrl) -> bool:
    """Return whether two URLs have one host and port. Ports of different protocols cannot be compared."""
    if own.is_http != other.is_http:
        return own.parts.hostname == other.parts.hostname
    return own.normal.partition("/")[0] == other.normal.partition("/")[0]
