"""Getting the trees and blobs that a mirror lacks because it was copied from a partial clone.

Git's own lazy fetching is off everywhere: it starts a process for each object, writes to the user's repository, runs
the programs that its settings name, and reports a remote that is away as a file that does not exist.
"""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from msgspec import DecodeError, Struct, json

from ...core import limits
from ...core.errors import GitError, InvalidInput, Unavailable
from .command import as_lines, borrowing_from, run_git
from .logins import Setting, login_config, read_settings, refused_keys
from .object_files import is_partial_clone, link_objects
from .remotes import Remote
from .urls import RemoteUrl, parse_url, rewritten

PROMISOR_CONFIG = {"remote.promisor.promisor": "true", "remote.promisor.partialclonefilter": "blob:none"}
"""Settings under which git accepts that the objects of a promisor pack name missing ones."""

_FILE = "partial"
_SUBMODULES_FILE = "partial-submodules"
_HINT = (
    "Check that `git fetch` works in the checkout without asking for anything, and run the command there again."
    " `git fetch --refetch --no-filter` gets all that it lacks."
)
_REFUSED_HINT = "Move it to your global git settings, or get all with `git fetch --refetch --no-filter`."

_Config = list[tuple[str, str]]


class ObjectsUnavailable(Unavailable):
    """The error for objects that a partial clone lacks. It is no `GitError`, which can mean that a thing is gone."""


class ObjectsLost(ObjectsUnavailable):
    """The error for objects that the remote says it does not have either."""


class _Source(Struct, frozen=True):
    """A checkout that an admin has named, as it was then."""

    git_folder: str
    stamp: str
    urls: tuple[str, ...]
    """The only addresses that are contacted for it, without their credentials."""


@dataclass(frozen=True)
class Promisors:
    """The checkouts and remotes that can supply a mirror's missing objects. Any process may fetch from them."""

    folder: Path

    def are_needed(self) -> bool:
        """Return whether the mirror may lack objects."""
        return os.access(f"{self.folder}/{_FILE}", os.F_OK)

    def require(self) -> None:
        """Record that the mirror may lack objects."""
        (self.folder / _FILE).touch()

    def knows(self, root: Path, stamp: str, *, of_submodules: bool = False) -> bool:
        source = self._sources(_SUBMODULES_FILE if of_submodules else _FILE).get(str(root))
        return source is not None and source.stamp == stamp

    def add(self, root: Path, git_folder: Path, stamp: str) -> None:
        """Allow a checkout and its present remotes as sources. The caller holds the repository's lock."""
        self._save(_FILE, {str(root): _source(root, git_folder, stamp)})

    def add_submodules(self, modules: Path, stamp: str) -> None:
        """Allow the remotes of the partial clones in a checkout's `modules` folder, each for its own files only."""
        found = {
            str(folder): _source(folder, folder, "") for folder in _git_folders(modules) if is_partial_clone(folder)
        }
        self._save(_SUBMODULES_FILE, found | {str(modules): _Source(str(modules), stamp, ())})

    def missing(self, objects: Collection[str]) -> list[str]:
        """Return the `objects` that the mirror lacks."""
        arguments = ["cat-file", "--batch-check=%(objecttype)", "--buffer"]
        rows = run_git(self.folder, arguments, stdin=as_lines(set(objects))).decode().splitlines() if objects else ()
        return [row.split()[0] for row in rows if row.endswith(" missing")]

    def fetch(self, objects: Collection[str]) -> None:
        """Get those of `objects` that are missing, with one request. A tree comes with its subtrees and no blob."""
        if not (missing := self.missing(objects)):
            return
        sources = self._sources()
        for source in sources.values():
            link_objects(Path(source.git_folder), self.folder)
        self._fetch_from(sources, self.missing(missing))

    def fetch_submodule(self, git_folder: Path, commit: str) -> None:
        """Get what a submodule's clone lacks of a commit's files. Its history stays out of the mirror."""
        if source := self._sources(_SUBMODULES_FILE).get(str(git_folder)):
            for _ in ("trees", "their blobs"):
                self._fetch_from(
                    {str(git_folder): source},
                    missing_objects(self.folder, [commit], "--no-walk", environment=borrowing_from(git_folder)),
                )

    def fetch_trees(self, commits: Collection[str]) -> None:
        """Get the missing trees of some commits."""
        if commits:
            self.fetch(missing_objects(self.folder, commits, "--no-walk", "--filter=blob:none"))

    def fetch_history(self, revisions: Collection[str]) -> None:
        """Get all that a pack of `revisions` would hold. The trees of their commits must be here."""
        self.fetch(missing_objects(self.folder, revisions))

    def probe(self, root: Path, git_folder: Path, missing: str) -> None:
        """Fetch one object that a checkout lacks from its remote, without waiting long."""
        self._fetch_from({str(root): _source(root, git_folder, "")}, [missing], limits.REMOTE_SECONDS)

    def complete(self, url: RemoteUrl) -> None:
        """Get all that is missing from `url`, which would otherwise send changes to files that are not here."""
        with suppress(GitError):  # It may be a fork's, and is then fetched when it is needed.
            for _ in ("trees", "their blobs"):
                if missing := missing_objects(self.folder, [], "--all"):
                    self._request(url, [], missing, limits.FETCH_SECONDS)
            (self.folder / _FILE).unlink(missing_ok=True)

    def _fetch_from(
        self, sources: Mapping[str, _Source], missing: list[str], seconds: float = limits.FETCH_SECONDS
    ) -> None:
        if not missing:
            return
        failures: dict[str, str] = {}
        refused: list[str] = []
        for root, source in sources.items():
            settings = read_settings(Path(root)) if os.path.isdir(source.git_folder) and os.path.isdir(root) else []
            refused += refused_keys(settings)
            for url, config in self._remotes(Path(root), source, settings):
                try:
                    self._request(url, config, missing, seconds)
                except GitError as error:
                    # The last try at a URL counts, since an earlier one's message may repeat a token.
                    failures[url.shown] = error.message
                if not (missing := self.missing(missing)):
                    return
        raise _unavailable(list(failures.values()), refused)

    def _remotes(self, root: Path, source: _Source, settings: list[Setting]) -> Iterator[tuple[RemoteUrl, _Config]]:
        """Yield each allowed remote of a source, once for each way to log in there."""
        with_logins = {url.shown: url for url in _promisor_urls(root, settings)}
        config = login_config(settings, set(read_settings(self.folder)))
        for shown in source.urls:
            yield from _logins(with_logins.get(shown) or parse_url(shown), config)

    def _request(self, url: RemoteUrl, config: _Config, objects: list[str], seconds: float) -> None:
        # We claim to have no commit, since the remote would leave out that commit's files.
        own = PROMISOR_CONFIG | {"remote.promisor.url": url.shown, "fetch.negotiationAlgorithm": "noop"}
        Remote.at(url, self.folder, config=[*config, *own.items()]).fetch_objects(objects, seconds)

    def _save(self, name: str, sources: Mapping[str, _Source]) -> None:
        kept = {root: source for root, source in self._sources(name).items() if os.path.isdir(root)}
        (written := self.folder / f"{name}.new").write_bytes(json.encode({**kept, **sources}))
        written.replace(self.folder / name)

    def _sources(self, name: str = _FILE) -> dict[str, _Source]:
        with suppress(OSError, DecodeError):
            return json.decode((self.folder / name).read_bytes(), type=dict[str, _Source])
        return {}


def missing_objects(
    folder: Path, revisions: Collection[str], *options: str, environment: Mapping[str, str] | None = None
) -> list[str]:
    """Return the missing objects that a walk from `revisions` meets. Nothing is fetched."""
    arguments = ["rev-list", "--objects", "--quiet", "--missing=print", *options, "--stdin"]
    listing = run_git(folder, arguments, stdin=as_lines(revisions), environment=environment)
    return listing.decode().replace("?", "").split()


def _source(root: Path, git_folder: Path, stamp: str) -> _Source:
    return _Source(str(git_folder), stamp, tuple(url.shown for url in _promisor_urls(root, read_settings(root))))


def _git_folders(modules: Path) -> Iterator[Path]:
    """Yield the repositories that git keeps for submodules, nested ones included."""
    for folder, inner, files in os.walk(modules):
        if "HEAD" in files and "objects" in inner:
            inner[:] = [name for name in inner if name == "modules"]
            yield Path(folder)


def _logins(url: RemoteUrl, config: _Config) -> Iterator[tuple[RemoteUrl, _Config]]:
    """Yield the ways to log in. A lone user name in the URL may be one to ask a credential helper about, or a token."""
    if url.lone_user:
        yield replace(url, authorization=""), [*config, ("credential.username", url.lone_user)]
    yield url, config


def _promisor_urls(root: Path, settings: list[Setting]) -> Iterator[RemoteUrl]:
    """Yield the URLs of a checkout's promisor remotes, or else that of `origin`, unless we do not fetch their kind."""
    values = {key: value for key, value, _ in reversed(settings)}
    marks = (key.rpartition(".") for key in values if key.startswith("remote."))
    remotes = {remote for remote, _, name in marks if name in ("promisor", "partialclonefilter")}
    rewrites = {
        value: key.removeprefix("url.").removesuffix(".insteadof")
        for key, value, is_own in settings
        if is_own and key.startswith("url.") and key.endswith(".insteadof")
    }
    for remote in sorted(remotes) or [f"remote.{values.get('extensions.partialclone', 'origin')}"]:
        if text := rewritten(values.get(f"{remote}.url", ""), rewrites):
            with suppress(InvalidInput):
                yield parse_url(text if ":" in text else os.path.join(root, text))


def _unavailable(reasons: list[str], refused: list[str]) -> ObjectsUnavailable:
    """Return the error for fetches that failed for `reasons`, without the `refused` settings of a checkout."""
    start = "This needs files that the partial clone lacks"
    if not reasons:
        return ObjectsUnavailable(f"{start}, and no remote is known to have them.", _HINT)
    message = f"{start}, and its remote did not send them ({reasons[0].rstrip('.')})."
    if all("not our ref" in reason for reason in reasons):
        return ObjectsLost(message, _HINT)
    if refused:
        names = " and ".join(dict.fromkeys(refused))
        return ObjectsUnavailable(message, f"The checkout's own {names} was not used. {_REFUSED_HINT}")
    return ObjectsUnavailable(message, _HINT)
