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
        """Return where the `wanted` addresses may be found on this machine. `checkouts` are the host's roots."""
        roots = sorted(root for root in {self._host.source, *checkouts} if os.path.isabs(root) and os.path.isdir(root))
        withheld = frozenset(filter(self.is_withheld, wanted))
        mirrors = {address: tuple(self._mirrors(address)) for address in wanted if address not in withheld}
        return Sources(self._origin, tuple(roots), mirrors, withheld)

    def is_withheld(self, address: str) -> bool:
        """Return whether the address is that of a known repository which one of the host's readers may not read."""
        known = self._known(address)
        if known is None or self._is_listed(address):
            return False
        return any(known.name not in reader.repositories for reader in self._readers)

    def copies(self, address: str) -> tuple[Mirror, Mirror]:
        """Return the host's copies of a submodule's repository: one fetched with credentials, and one without."""
        name = blake2b(os.fsencode(address), digest_size=8).hexdigest()
        folder = self._home.folder(self._host) / "submodules"
        return Mirror(folder / f"{name}.git"), Mirror(folder / f"{name}.public.git")

    def copy_to_fetch(self, address: str) -> Mirror:
        """Return the copy that the URL from `opened` is fetched into."""
        private, public = self.copies(address)
        return private if self._may_use_credentials(address) else public

    @contextmanager
    def opened(self, url: RemoteUrl) -> Iterator[RemoteUrl | None]:
        """Yield the URL from which a submodule may be fetched, if any. Only the host's own server gets credentials."""
        own = parse_url(self._origin)
        if url.is_folder or self.is_withheld(url.normal):
            yield None
        elif own.is_folder or not _is_same_server(own, url):
            yield url if self._is_listed(url.normal) else None
        else:
            # It is reached as the host is, so the declared scheme, user and port decide nothing.
            beside = parse_url(with_path(own, url.parts.path))
            if self.is_withheld(beside.normal):
                yield None
            elif not self._may_use_credentials(url.normal):
                yield _anonymous(beside)
            elif watch := watches.find(self._home.database, self._host):
                with opened_remote(self._home, watch) as login:
                    yield RemoteUrl(beside.shown, beside.normal, login.authorization, login.ssh_command)
            else:
                yield beside

    @cached_property
    def _readers(self) -> list[Caller]:
        database = self._home.database
        callers = _every_caller(database, accounts.rights_stamp(database))
        return [caller for caller in callers if self._host.name in caller.repositories]

    @property
    def _has_only_admins(self) -> bool:
        return all(reader.is_admin for reader in self._readers)

    @cached_property
    def _origin(self) -> str:
        """The host's URL. For a checkout, it is the one that it was cloned from."""
        source = self._host.source
        if not (os.path.isabs(source) and (checkout := checkout_at(source))):
            return source
        if repositories.is_watched(self._home.database, self._host):
            return source
        return _first_remote(checkout, file_stamp(checkout.common_folder / "config")) or source

    def _known(self, address: str) -> Repository | None:
        return addresses.repository_at(self._home.database, address)

    def _is_listed(self, address: str) -> bool:
        """Return whether the server's settings open the address to every host."""
        starts = (start.rstrip("/") for start in self._home.settings.submodule_sources)
        return any(f"{address}/".startswith(f"{start if os.path.isabs(start) else start.lower()}/") for start in starts)

    def _may_use_credentials(self, address: str) -> bool:
        """Return whether the server's tokens and keys may be used for an address that is not withheld.

        Nothing says who may read an unknown repository, and anyone who can push can pin one. So only admins may.
        """
        return self._is_listed(address) or bool(self._known(address)) or self._has_only_admins

    def _mirrors(self, address: str) -> Iterator[str]:
        """Yield the git folders from which the address's commits may be taken."""
        is_listed = self._is_listed(address)
        if (known := self._known(address)) and (is_listed or self._is_open_to_bot(known)):
            yield str(self._home.mirror(known).folder)
        private, public = self.copies(address)
        copies = (private, public) if self._may_use_credentials(address) else (public,)
        yield from (str(copy.folder) for copy in copies if copy.exists())
        if os.path.isabs(address) and (is_listed or (self._has_only_admins and self._is_beside_host(address))):
            yield from (address, f"{address}/.git")

    def _is_open_to_bot(self, known: Repository) -> bool:
        """Return whether the host's bot may quote a repository. Anyone can pin one in a pull request."""
        bot = bots.of(self._home.database, self._host)
        return not bot.namespaces or known.name in (self._host.name, *bot.users)

    def _is_beside_host(self, folder: str) -> bool:
        return os.path.dirname(folder) in map(os.path.dirname, (self._host.source, self._origin))


@lru_cache(maxsize=1)
def _every_caller(database: Database, stamp: object) -> list[Caller]:
    """Return the rights of every user and token. `stamp` only keys the cache."""
    everyone = (account for kind in accounts.AccountKind for account in accounts.every(database, kind))
    return list(filter(None, (accounts.caller_of(database, account.id) for account in everyone)))


@lru_cache(maxsize=32)
def _first_remote(checkout: Checkout, stamp: object) -> str:
    """Return the URL that a checkout was cloned from. `stamp` only keys the cache."""
    return next((remote.url.shown for remote in read_remotes(checkout)), "")


def _anonymous(url: RemoteUrl) -> RemoteUrl:
    """Return the URL at which anyone could fetch the repository, if it is public."""
    if url.parts.scheme == "ssh":
        host = url.parts.hostname or ""
        url = parse_url(f"https://{f'[{host}]' if ':' in host else host}/{url.parts.path.lstrip('/')}")
    return RemoteUrl(url.shown, url.normal, is_anonymous=True)


def _is_same_server(own: RemoteUrl, other: RemoteUrl) -> bool:
    """Return whether two URLs have one host and port. Ports of different protocols cannot be compared."""
    if own.is_http != other.is_http:
        return own.parts.hostname == other.parts.hostname
    return own.normal.partition("/")[0] == other.normal.partition("/")[0]
