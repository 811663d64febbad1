"""Finds the place that a checkout, a repository's name or a URL stands for."""

from __future__ import annotations

import os
from dataclasses import replace
from difflib import get_close_matches

from ..core.errors import InvalidInput, NotFound
from ..core.progress import Progress
from ..indexer.git.checkout import Checkout, checkout_at, find_checkout
from ..indexer.git.memory_branch import require_code, require_code_branch
from ..indexer.git.remotes import list_remote
from ..indexer.git.urls import RemoteUrl, parse_url
from ..memory import addresses, repositories, watches
from ..memory.access.caller import OWNER
from ..memory.database import Database
from ..memory.repositories import Repository
from ..memory.watches import Watch
from .checkouts import Checkouts, LocalEdits
from .identity.admission import admit, require_decided, spelling_of
from .identity.evidence import TrialFetch, sighting_of_url
from .identity.recognition import Recognition, recognise_checkout
from .place import Place, mirrored
from .watching.fetching import refresh
from .workspace import Workspace

_NAMES_SHOWN = 5


class NoCode(InvalidInput):
    """There is no repository here, or nothing in it."""


class NoBranch(NotFound):
    """The branch that was named does not exist."""


def place_in_folder(
    workspace: Workspace, path: str, branch: str = "", at: str = "", index_file: str = "", *, may_refuse: bool = True
) -> Place:
    checkout = checkout_around(workspace, path)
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
    known = workspace.shared(Checkouts).get(checkout, may_refuse=may_refuse)
    repository = known.repository
    if is_watched := watches.find(workspace.database, repository) is not None:
        # Its branches follow its remote. A checkout that is ahead or behind must not move them.
        is_shared = repositories.branch_commit(workspace.database, repository, name) == head
    else:
        is_shared = known.may_share(name, head)
    return Place(
        workspace,
        repository,
        name,
        mirrored(workspace, repository, checkout, head, private=not is_shared),
        checkout,
        os.path.realpath(path)[len(str(checkout.root)) :].lstrip("/"),
        private=bool(at) or not is_shared,
        edits=None if at or branch or checkout.bare else LocalEdits(known, index_file),
        shares_commits=not (is_watched or known.is_fork),
    )


def place_by_name(workspace: Workspace, name: str, branch: str = "", at: str = "") -> Place:
    """Never fetches."""
    require_code_branch(branch)
    repository = repositories.named(workspace.database, name)
    mirror = workspace.mirror(repository)
    branch = branch or repository.default_branch
    head = repositories.branch_commit(workspace.database, repository, branch) or mirror.branch_commit(branch)
    if head and not mirror.holds(head):
        head = _kept(workspace, repository, head) if mirror.exists() and mirror.present([head]) else None
    if head is None:
        known = filter(None, repositories.branches(workspace.database, repository))
        option = f" --branch {branch}" if branch else ""
        raise NotFound(
            f"{f'The branch {branch!r} of {name}' if branch else name} is not indexed.",
            f"Run `anchorline index --repo {name}{option}`.",
            [near for near in get_close_matches(branch, list(known)) if near != branch],
        )
    place = Place(workspace, repository, branch, require_code(mirror.objects, head))
    return replace(place, branch="", head=place.commit(at), private=True) if at else place


def place_after_fetch(workspace: Workspace, url: RemoteUrl, branch: str, progress: Progress) -> Place:
    """For an admin, who may name any URL. It adds the repository if it is new."""
    require_code_branch(branch)
    database = workspace.database
    if address := addresses.find(database, url.normal):
        known = repositories.get(database, address.repository)
        if watches.find(database, known) or (address.fork and not url.is_folder):
            return place_after_update(workspace, known.name, branch, progress)
    if url.is_folder:
        return place_in_folder(workspace, str(_checkout_of(url).root), branch)
    # Asked first, so that a mistyped URL leaves no repository behind.
    default, heads = _branches_at(workspace, url, branch, progress)
    with TrialFetch(workspace, url, heads[default]) as trial:
        recognition = Recognition(workspace, OWNER, sighting_of_url(url), trial.evidence)
        require_decided(database, recognition, spelling_of(url))
        match = admit(workspace, recognition)
        if match.fork or watches.find(database, match.repository):
            return place_after_update(workspace, match.repository.name, branch, progress)
        trial.give_to(match.repository)
    return _fetched_place(workspace, repositories.get(database, match.repository.id), url, branch or default, heads)


def place_after_update(workspace: Workspace, name: str, branch: str, progress: Progress) -> Place:
    """Fetches from the repository's own source, and never gives a place in another repository."""
    require_code_branch(branch)
    repository = repositories.named(workspace.database, name)
    if watch := watches.find(workspace.database, repository):
        return _watched_place(workspace, watch, branch, progress)
    url, branch = parse_url(repository.source), branch or repository.default_branch
    if url.is_folder:
        match = recognise_checkout(workspace, _checkout_of(url)).match
        if match and match.repository.id == repository.id and not match.fork:
            return place_in_folder(workspace, url.normal, branch)
    elif (known := addresses.find(workspace.database, url.normal)) is None or known.repository == repository.id:
        default, heads = _branches_at(workspace, url, branch, progress)
        return _fetched_place(workspace, repository, url, branch or default, heads)
    raise NoCode(
        f"{repository.name} was indexed from {url.shown}, which now holds a fork or another repository.",
        f"Run `anchorline index` in a clone of {repository.name}, or with its URL.",
    )


def restore_mirror(workspace: Workspace, repository: Repository, progress: Progress) -> None:
    """Fetches an indexed repository again if its mirror has been deleted."""
    if not workspace.mirror(repository).exists() and repositories.branches(workspace.database, repository):
        place_after_update(workspace, repository.name, "", progress)


def checkout_around(workspace: Workspace, path: str) -> Checkout:
    if path and not os.path.isabs(path):
        raise InvalidInput("The checkout's path must be absolute.")
    if path and not os.path.exists(path):
        raise NoCode(f"There is no folder {path}.")
    if path and (checkout := find_checkout(path)):
        return checkout
    raise no_checkout(workspace.database, path)


def no_checkout(database: Database, path: str) -> NoCode:
    names = [repository.name for repository in repositories.every(database)]
    hint = "Run this in a git checkout, or name one with `anchorline -C DIR`."
    if names:
        hint += f" Or add `--repo NAME`: {', '.join(names[:_NAMES_SHOWN])}{', …' * (len(names) > _NAMES_SHOWN)}."
    return NoCode(
        f"{path} is not inside a git repository."
        if path
        else "The request names no checkout with commits, and no repository.",
        hint,
    )


def _watched_place(workspace: Workspace, watch: Watch, branch: str, progress: Progress) -> Place:
    progress("Fetching", 0, 0)
    refresh(workspace, watch)
    repository = repositories.get(workspace.database, watch.repository.id)
    if not (tips := workspace.mirror(repository).branch_tips()):
        raise NoCode(f"The repository {repository.name} has no commits yet.", "Push something first.")
    if (branch := branch or repository.default_branch) not in tips:
        raise _no_branch(branch, list(tips))
    return Place(workspace, repository, branch, _kept(workspace, repository, tips[branch]))


def _checkout_of(url: RemoteUrl) -> Checkout:
    if checkout := checkout_at(url.normal):
        return checkout
    raise NoCode(f"There is no git repository at {url.shown}.", "If it moved, run `anchorline index` in it.")


def _branches_at(workspace: Workspace, url: RemoteUrl, branch: str, progress: Progress) -> tuple[str, dict[str, str]]:
    """Return the remote's default branch and the commit of each branch. `branch`, if given, must be one of them."""
    progress("Fetching", 0, 0)
    default, heads = list_remote(url, workspace.home)
    if not heads:
        raise NoCode(f"The repository at {url.shown} has no commits yet.", "Push something first.")
    if branch and branch not in heads:
        raise _no_branch(branch, list(heads))
    return default, heads


def _fetched_place(
    workspace: Workspace, repository: Repository, url: RemoteUrl, branch: str, heads: dict[str, str]
) -> Place:
    mirror = workspace.mirror(repository)
    with workspace.lock(repository):
        mirror.fetch(url, heads[branch])
        head = _kept(workspace, repository, mirror.objects.commit(f"refs/heads/{branch}"))
    return Place(workspace, repository, branch, head)


def _kept(workspace: Workspace, repository: Repository, commit: str) -> str:
    with workspace.lock(repository):
        mirror = workspace.mirror(repository)
        mirror.keep(require_code(mirror.objects, commit))
    return commit


def _no_branch(branch: str, known: list[str]) -> NoBranch:
    known = [name for name in known if not name.endswith("/HEAD")]
    near = get_close_matches(branch, known) or known[:_NAMES_SHOWN]
    return NoBranch(f"The repository has no branch called {branch!r}.", "", near)
