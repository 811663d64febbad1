"""Finding the commit that a checkout, a repository's name or a URL stands for, and copying it to the mirror."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from typing import Protocol

from ...client.folder import checkouts_in
from ...core.errors import InvalidInput, LimitExceeded, NotFound
from ...core.progress import Progress
from ...graph.store.view import GraphView
from ...indexer.git.checkout import Checkout, checkout_at, find_checkout
from ...indexer.git.checkout_remotes import read_remotes
from ...indexer.git.objects import GitObjects, require_code, require_code_branch
from ...indexer.git.remotes import list_remote
from ...indexer.git.urls import RemoteUrl, parse_url
from ...memory.access.caller import OWNER
from ...memory.db.database import Database
from ...memory.repositories import addresses, repositories, watches
from ...memory.repositories.repositories import Repository
from ...memory.repositories.watches import Watch
from ..home import Home
from ..repositories.evidence import evidence_in, observe_checkout, observe_url
from ..repositories.fetching import TrialFetch, refresh
from ..repositories.recognition import Recognition, admit, recognise_checkout, require_decided, spelling_of
from .checkouts import Identification, KnownCheckout, LocalEdits, identity_stamp
from .sources import Sources

_NAMES_SHOWN = 5
_NAME_AND_STEPS = re.compile(r"([^~^]*)(.*)", re.DOTALL)


class NoCode(InvalidInput):
    """There is no repository here, or nothing in it."""


class NoBranch(NotFound):
    """The branch that was named does not exist."""


class Uncommitted(Protocol):
    """A checkout's edits. Each method returns a commit that only the mirror has, or `head` if there are no edits."""

    def working(self, head: str) -> str: ...

    def staged(self, head: str) -> str: ...


@dataclass(frozen=True)
class ResolvedCommit:
    """A commit of a known repository that is safely in its mirror, whether or not it has a graph yet."""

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
        """Return the commit that the user means by a git revision. Afterwards `objects` holds it."""
        if self.checkout:
            commit = require_code(self.checkout.objects, self.checkout.objects.commit(revision))
            self.deepen()
            return _mirrored(self.home, self.repository, self.checkout, commit, private=not self.shares_commits)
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

    def deepen(self) -> None:
        """Give a shallow mirror the history that the checkout has fetched since."""
        if self.checkout and (mirror := self.home.mirror(self.repository)).shallow_ends():
            with self.home.lock(self.repository):
                mirror.deepen(self.checkout)

    def indexed_commit(self) -> str | None:
        """Return the commit that the branch is indexed at."""
        return repositories.branch_commit(self.home.database, self.repository, self.branch)

    def indexed_revision(self) -> Revision | None:
        """Return the graph of `head` if the index is up to date. It takes no lock and writes nothing."""
        is_current = self.private or self.indexed_commit() == self.head
        if is_current and (graph := self.home.use_graph(self.repository, self.head)):
            self.home.count_question(self.repository)
            return self.revision_of(graph)
        return None

    def revision_of(self, graph: GraphView) -> Revision:
        commit = graph.commit
        sources = self.home.sources
        return Revision(self.repository, self.branch, commit, commit, self.objects, graph, sources, folder=self.folder)

    def working(self) -> str:
        return self.edits.working(self.head) if self.edits else self.head

    def staged(self) -> str:
        return self.edits.staged(self.head) if self.edits else self.head


@dataclass(frozen=True)
class Revision:
    """The graph of one commit, with the branch and the edits that it stands for."""

    repository: Repository
    branch: str
    """Empty for a detached HEAD, and for a commit that was asked for by itself."""
    commit: str
    """What `graph` describes. With uncommitted edits, it is a commit made of them that only the mirror has."""
    head: str
    """The real commit: the parent of `commit` when there are uncommitted edits, else the same."""
    objects: GitObjects
    graph: GraphView
    sources: Sources
    uncommitted: frozenset[str] = frozenset()
    """The paths that differ between `head` and `commit`."""
    folder: str = ""
    """Where in the checkout the user stands, relative to its root."""

    def lines(self, paths: Iterable[str]) -> dict[str, Sequence[str]]:
        """Return the lines of each of `paths` that is a text file."""
        return self.sources.lines(self.objects, list(filter(None, map(self.graph.file, dict.fromkeys(paths)))))


def known_checkout(home: Home, checkout: Checkout, *, may_refuse: bool = True) -> KnownCheckout:
    """Return what the server knows of a checkout, first recognising its repository if need be.

    Without `may_refuse`, a checkout that is in doubt becomes a twin of the repository that it may be.
    """

    def identify() -> KnownCheckout:
        stamp, head, remotes = identity_stamp(checkout), checkout.head().commit, read_remotes(checkout)
        seen = observe_checkout(checkout, remotes)
        recognition = Recognition(home, OWNER, seen, lambda: evidence_in(checkout))
        if may_refuse:
            require_decided(home.database, recognition, seen.folder)
        match = admit(home, recognition)
        identity = Identification(
            match.repository, match.fork, seen, remotes, stamp, head if match.ignores_remote else None
        )
        return KnownCheckout(
            checkout, identity, home.database, home.mirror(match.repository), home.lock(match.repository)
        )

    return home.checkouts.get(checkout, identify)


def resolve_folder(
    home: Home,
    path: str,
    branch: str = "",
    at: str = "",
    index_file: str = "",
    *,
    may_refuse: bool = True,
    by_admin: bool = False,
) -> ResolvedCommit:
    """Return the commit of the checkout around `path`: its head, or that of `branch`, or the revision `at`.

    Only a request `by_admin` lets the checkout's settings say where the files that a partial clone lacks come from.
    """
    checkout = checkout_around(home, path)
    current, head = checkout.head()
    if at:
        branch, head = "", checkout.objects.commit(at)
    elif branch and not (head := checkout.branch_commit(branch)):
        raise _no_branch(branch, checkout.branches())
    if head is None:
        if others := checkout.branches():
            raise NoCode(f"The branch {current} has no commits yet.", f"Commit, or add `--branch {others[0]}`.")
        raise NoCode(f"The repository in {checkout.root} has no commits yet.", "Commit something first.")
    name = "" if at else branch or current
    require_code_branch(name)
    require_code(checkout.objects, head)
    known = known_checkout(home, checkout, may_refuse=may_refuse)
    repository = known.repository
    if is_watched := repositories.is_watched(home.database, repository):
        # Its branches follow its remote. A checkout that is ahead or behind must not move them.
        is_shared = repositories.branch_commit(home.database, repository, name) == head
    else:
        is_shared = known.may_share(name, head)
    return ResolvedCommit(
        home,
        repository,
        name,
        _mirrored(home, repository, checkout, head, private=not is_shared, by_admin=by_admin),
        checkout,
        os.path.realpath(path)[len(str(checkout.root)) :].lstrip("/"),
        private=bool(at) or not is_shared,
        edits=None if at or branch or checkout.bare else LocalEdits(known, index_file),
        shares_commits=not (is_watched or known.identity.is_fork),
    )


def resolve_name(home: Home, name: str, branch: str = "", at: str = "") -> ResolvedCommit:
    """Return the indexed commit of a named repository's branch, or the revision `at`. It never fetches."""
    require_code_branch(branch)
    repository = repositories.named(home.database, name)
    mirror = home.mirror(repository)
    branch = branch or repository.default_branch
    head = repositories.branch_commit(home.database, repository, branch) or mirror.branch_commit(branch)
    if head and not mirror.holds(head):
        head = _keep(home, repository, head) if mirror.exists() and mirror.objects.present([head]) else None
    if head is None:
        known = filter(None, repositories.branches(home.database, repository))
        option = f" --branch {branch}" if branch else ""
        raise NotFound(
            f"{f'The branch {branch!r} of {name}' if branch else name} is not indexed.",
            f"Run `anchorline index --repo {name}{option}`.",
            [near for near in get_close_matches(branch, list(known)) if near != branch],
        )
    resolved = ResolvedCommit(home, repository, branch, require_code(mirror.objects, head))
    return replace(resolved, branch="", head=resolved.commit(at), private=True) if at else resolved


def fetch_url(home: Home, url: RemoteUrl, branch: str, progress: Progress) -> ResolvedCommit:
    """Fetch a URL, adding its repository if it is new, and return the branch's commit. For admins only."""
    require_code_branch(branch)
    database = home.database
    if address := addresses.find(database, url.normal):
        known = repositories.get(database, address.repository)
        if watches.find(database, known) or (address.fork and not url.is_folder):
            return fetch_repository(home, known.name, branch, progress)
    if url.is_folder:
        return resolve_folder(home, str(_checkout_of(url).root), branch, by_admin=True)
    # Asked first, so that a mistyped URL leaves no repository behind.
    default, heads = _branches_at(home, url, branch, progress)
    with TrialFetch(home, url, heads[default], progress) as trial:
        recognition = Recognition(home, OWNER, observe_url(url), trial.evidence)
        require_decided(database, recognition, spelling_of(url))
        match = admit(home, recognition)
        if match.fork or watches.find(database, match.repository):
            return fetch_repository(home, match.repository.name, branch, progress)
        trial.give_to(match.repository)
    return _fetch_branch(home, repositories.get(database, match.repository.id), url, branch or default, heads, progress)


def fetch_repository(home: Home, name: str, branch: str, progress: Progress) -> ResolvedCommit:
    """Fetch from the repository's own source, and return the branch's commit, never one of another repository."""
    require_code_branch(branch)
    repository = repositories.named(home.database, name)
    if watch := watches.find(home.database, repository):
        return _fetch_watched(home, watch, branch, progress)
    url, branch = parse_url(repository.source), branch or repository.default_branch
    if url.is_folder:
        match = recognise_checkout(home, _checkout_of(url)).match
        if match and match.repository.id == repository.id and not match.fork:
            return resolve_folder(home, url.normal, branch)
    elif (known := addresses.find(home.database, url.normal)) is None or known.repository == repository.id:
        default, heads = _branches_at(home, url, branch, progress)
        return _fetch_branch(home, repository, url, branch or default, heads, progress)
    raise NoCode(
        f"{repository.name} was indexed from {url.shown}, which now holds a fork or another repository.",
        f"Run `anchorline index` in a clone of {repository.name}, or with its URL.",
    )


def restore_mirror(home: Home, repository: Repository, progress: Progress) -> None:
    """Fetch an indexed repository again if its mirror has been deleted."""
    if not home.mirror(repository).exists() and repositories.branches(home.database, repository):
        fetch_repository(home, repository.name, "", progress)


def checkout_around(home: Home, path: str) -> Checkout:
    if path and not os.path.isabs(path):
        raise InvalidInput("The checkout's path must be absolute.")
    if path and not os.path.exists(path):
        raise NoCode(f"There is no folder {path}.")
    if path and (checkout := find_checkout(path)):
        return checkout
    error = no_checkout(home.database, path)
    raise NoCode(" ".join(filter(None, (error.message, _what_it_holds(path)))), error.hint)


def no_checkout(database: Database, path: str) -> NoCode:
    """Return the error for a request that names no code, with the repositories that it could have named."""
    names = [repository.name for repository in repositories.every(database)]
    hint = "Run this in a git checkout, or name one with `anchorline -C DIR`."
    if names:
        hint += f" Or add `--repo NAME`: {', '.join(names[:_NAMES_SHOWN])}{', …' if names[_NAMES_SHOWN:] else ''}."
    if path:
        return NoCode(f"{path} is not inside a git repository.", hint)
    return NoCode("The request names no checkout with commits, and no repository.", hint)


def _what_it_holds(folder: str) -> str:
    """Say why a folder's checkouts, if it has any, are not taken together."""
    try:
        held = checkouts_in(folder) if folder else []
    except LimitExceeded as error:
        return error.message
    if len(held) != 1:
        return ""
    return f"It holds one checkout, which `-C {shlex.quote(os.path.join(folder, held[0]))}` names."


def _fetch_watched(home: Home, watch: Watch, branch: str, progress: Progress) -> ResolvedCommit:
    progress("Fetching", 0, 0)
    refresh(home, watch, progress=progress)
    repository = repositories.get(home.database, watch.repository.id)
    if not (tips := home.mirror(repository).branch_tips()):
        raise NoCode(f"The repository {repository.name} has no commits yet.", "Push something first.")
    if (branch := branch or repository.default_branch) not in tips:
        raise _no_branch(branch, list(tips))
    return ResolvedCommit(home, repository, branch, _keep(home, repository, tips[branch]))


def _checkout_of(url: RemoteUrl) -> Checkout:
    if checkout := checkout_at(url.normal):
        return checkout
    raise NoCode(f"There is no git repository at {url.shown}.", "If it moved, run `anchorline index` in it.")


def _branches_at(home: Home, url: RemoteUrl, branch: str, progress: Progress) -> tuple[str, dict[str, str]]:
    """Return the remote's default branch and the commit of each branch. `branch`, if given, must be one of them."""
    progress("Fetching", 0, 0)
    default, heads = list_remote(url, home.path)
    if not heads:
        raise NoCode(f"The repository at {url.shown} has no commits yet.", "Push something first.")
    if branch and branch not in heads:
        raise _no_branch(branch, list(heads))
    return default, heads


def _fetch_branch(
    home: Home, repository: Repository, url: RemoteUrl, branch: str, heads: dict[str, str], progress: Progress
) -> ResolvedCommit:
    mirror = home.mirror(repository)
    with home.lock(repository):
        mirror.fetch(url, heads[branch], progress)
        head = _keep(home, repository, mirror.objects.commit(f"refs/heads/{branch}"))
    return ResolvedCommit(home, repository, branch, head)


def _mirrored(
    home: Home, repository: Repository, checkout: Checkout, commit: str, *, private: bool, by_admin: bool = False
) -> str:
    """Copy `commit` from the checkout unless the mirror holds it, and return it."""
    mirror = home.mirror(repository)
    if not mirror.holds(commit):
        with home.lock(repository):
            if not mirror.holds(commit):
                mirror.take(checkout, commit, private=private)
    if by_admin and not mirror.may_complete_from(checkout):
        with home.lock(repository):
            mirror.complete_from(checkout)
    return require_code(mirror.objects, commit) if mirror.is_partial() else commit


def _keep(home: Home, repository: Repository, commit: str) -> str:
    with home.lock(repository):
        mirror = home.mirror(repository)
        mirror.keep(require_code(mirror.objects, commit))
    return commit


def _no_branch(branch: str, known: list[str]) -> NoBranch:
    known = [name for name in known if not name.endswith("/HEAD")]
    near = get_close_matches(branch, known) or known[:_NAMES_SHOWN]
    return NoBranch(f"The repository has no branch called {branch!r}.", "", near)
