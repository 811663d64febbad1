"""Posting the commit status. Pull requests with the same head share one, which passes only if all of them do."""

from __future__ import annotations

import hashlib
import textwrap
from collections.abc import Iterable

from ...memory.repositories import bots
from ...memory.repositories.bots import Bot, CheckResult, PullRequestState, StatusMode
from ...memory.repositories.repositories import Repository
from ...service.home import Home
from ...service.jobs import enqueue
from ..forges.client import ForgeClient, PullRequest, Status
from .comment import STATUS_CHARS


def post_status(
    bot: Bot, forge: ForgeClient, pull: PullRequest, seen: PullRequestState, own: Status
) -> PullRequestState:
    """Post the status as the bot's mode has it, unless it is there already. Save and return the new state."""
    database = forge.home.database
    if bot.status is StatusMode.OFF or bot.is_idle:
        # A status cannot be taken back, so one that was posted is replaced.
        if not (seen.status and seen.head in ("", pull.head)):
            return seen._replace(status="")
        own = Status(True, "Notes are no longer checked")
    commits = forge.status_commits(pull)
    place = f"pipeline {pull.pipeline.id}" if pull.pipeline else pull.head
    with database.write():
        _record(forge.home, bot.repository, CheckResult(pull.number, place if commits else "", *own))
        results = bots.check_results(database, bot.repository, place)
        revision = bots.status_revision(database, bot.repository, pull.number)
    # The first commit is the head, or GitLab's merge of it. Any others are in the merge queue, for this one alone.
    statuses = [_combined(own, results), *(own for _ in commits[1:])]
    if bot.status is not StatusMode.BLOCKING:
        statuses = [status._replace(passes=True) for status in statuses]
    if (digest := hashlib.sha256(repr((commits, place, statuses, revision)).encode()).hexdigest()) != seen.status:
        bots.save_pull_request(database, bot.repository, seen._replace(status="unknown"))
        for commit, status in zip(commits, statuses, strict=False):
            forge.set_status(pull, commit, status)
        bots.save_pull_request(database, bot.repository, seen := seen._replace(status=digest))
    return seen


def forget(home: Home, repository: Repository, numbers: Iterable[int]) -> None:
    """Forget pull requests, and take their results out of the statuses that they share."""
    for number in numbers:
        with home.database.write():
            _record(home, repository, CheckResult(number, place="", passes=True, description=""))
            bots.forget_pull_request(home.database, repository, number)


def _record(home: Home, repository: Repository, result: CheckResult) -> None:
    for number in bots.save_check_result(home.database, repository, result):
        enqueue(home, "pull_request", repository, str(number))


def _combined(own: Status, results: list[CheckResult]) -> Status:
    """Return the worst of the results, which names its pull request unless they all agree."""
    if all((result.passes, result.description) == own for result in results):
        return own
    worst = min(results, key=lambda result: (result.passes, result.number))
    description = f"Pull request {worst.number}: {worst.description}"
    return Status(bool(worst.passes), textwrap.shorten(description, STATUS_CHARS, placeholder="…"))
