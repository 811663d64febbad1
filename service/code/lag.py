"""How far a repository's index is behind the checkouts on this machine, and catching up with them unasked."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from ...core.errors import AnchorlineError, Busy, Conflict, GitError
from ...core.progress import silent
from ...indexer.git.checkout import Checkout, checkout_at
from ...indexer.git.tips import came_from, descends_from, local_tips
from ...indexer.git.urls import parse_url
from ...memory.repositories import addresses, repositories, watches
from ...memory.repositories.repositories import Repository
from ..home import Home
from ..jobs import enqueue
from ..repositories.recognition import recognise_checkout
from . import branches, resolving


class Tip(NamedTuple):
    """The newest commit of a branch, and the checkout that has it."""

    commit: str
    checkout: Checkout


def newer_tips(home: Home, repository: Repository, indexed: Mapping[str, str]) -> dict[str, Tip]:
    """Return the tip of each branch that has moved on from its commit in `indexed`.

    A clone that merely lags behind another does not count, so the index never goes back to it.
    """
    found: dict[str, list[Tip]] = {}
    for checkout in _checkouts(home, repository):
        with suppress(GitError):  # A broken checkout is reported to whoever asks in it.
            for branch, commit in local_tips(checkout, filter(None, indexed)).items():
                found.setdefault(branch, []).append(Tip(commit, checkout))
    newer = {}
    for branch, tips in found.items():
        moved = [tip for tip in tips if tip.commit != indexed[branch]]
        if ahead := [tip for tip in moved if descends_from(tip.checkout, tip.commit, indexed[branch])]:
            newer[branch] = ahead[0]
        elif moved == tips:  # No checkout is left at the indexed commit. One may have amended, rebased or reset it.
            rewritten = [tip for tip in moved if came_from(tip.checkout, branch, tip.commit, indexed[branch])]
            if rewritten:
                newer[branch] = rewritten[0]
    return {branch: tip for branch, tip in newer.items() if _still_belongs(home, repository, tip.checkout)}


def start_catching_up(home: Home, repository: Repository, tips: Mapping[str, Tip]) -> str:
    """Index `tips` in the background. Return why some will stay behind, or an empty string."""
    if not tips:
        return ""
    if watch := watches.find(home.database, repository):
        if not watch.poll_seconds:
            return "Polling is off, so new commits wait for a webhook."
        home.background.submit(("catch up", repository.id), enqueue, home, "fetch", repository)
        return ""
    failures, under_way, problem = home.state(repository).catch_up_failures, home.background.unfinished(), ""
    for branch, tip in tips.items():
        failed_at, reason = failures.get(branch, ("", ""))
        if failed_at == tip.commit:
            problem = f"The newest commit of {branch} could not be indexed. {reason}"
        elif (key := ("catch up", repository.id, branch)) not in under_way:
            home.background.submit(key, _catch_up, home, repository, branch, tip)
    return problem


def _checkouts(home: Home, repository: Repository) -> Iterator[Checkout]:
    """Yield the checkouts whose commits move the repository's branches, its source first."""
    if repositories.is_watched(home.database, repository):
        url = parse_url(repository.source)
        if url.is_folder and (checkout := checkout_at(url.normal)) and not checkout.bare:
            yield checkout
        return
    for known in sorted(addresses.of(home.database, repository.id), key=lambda row: row.address != repository.source):
        checkout = checkout_at(known.address) if known.address.startswith("/") and not known.fork else None
        if checkout and checkout.mark() == known.mark:
            yield checkout


def _still_belongs(home: Home, repository: Repository, checkout: Checkout) -> bool:
    """Return False for a checkout that has since been given the remote of a fork or of another project."""
    if repositories.is_watched(home.database, repository):
        return True
    match = recognise_checkout(home, checkout).match
    return bool(match and match.repository.id == repository.id and not match.fork)


def _catch_up(home: Home, repository: Repository, branch: str, tip: Tip) -> None:
    """Index a branch from a checkout. A failure is remembered, so that the same commit is not tried for ever."""
    failures = home.state(repository).catch_up_failures
    if not repositories.branch_commit(home.database, repository, branch):
        return  # The repository was removed while this waited.
    try:
        resolved = resolving.resolve_folder(home, str(tip.checkout.root), branch)
        if resolved.repository.id != repository.id or resolved.private:
            raise Conflict("Its checkout now holds a fork or another repository.")
        branches.catch_up(resolved, silent)
    except Busy:
        pass
    except AnchorlineError as error:
        failures[branch] = (tip.commit, error.message)
    except Exception:
        failures[branch] = (tip.commit, "The details are in the server's log.")
        raise
