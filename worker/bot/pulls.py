"""The jobs that keep each pull request's comment and status true. The scheduler runs one at a time for each."""

from __future__ import annotations

import hashlib
import time
from collections.abc import Hashable, Sequence
from dataclasses import replace

from ...anchors.parts.folders import with_folders
from ...core.errors import AnchorlineError, NotFound, Unavailable
from ...indexer.git.objects import MEMORY_BRANCH, changed_paths, is_memory_commit
from ...memory.repositories import bots, repositories, watches
from ...memory.repositories.bots import Bot, PullRequestState
from ...memory.repositories.queued_jobs import QueuedJob
from ...memory.repositories.watches import Forge, Watch
from ...service.home import Home
from ...service.jobs import Postponed, enqueue
from ...service.repositories.fetching import fetch_pull_request
from ...service.staleness.ancestry import merge_base
from ..forges.client import ForgeClient, PullRequest, Status
from ..forges.github import Gitea, GitHub
from ..forges.gitlab import GitLab
from . import comment
from .comment import Report
from .report import Findings, effect_on_documents, find_effects
from .statuses import forget, post_status
from .suggestions import post_suggestions
from .users import effect_on_users

_CLIENTS = {Forge.GITHUB: GitHub, Forge.GITLAB: GitLab, Forge.GITEA: Gitea, Forge.FORGEJO: Gitea}
# Most failures pass within seconds, and a failing status would take the pull request out of a merge queue.
_SILENT_ATTEMPTS = 3
_NOT_CHECKED = "This change could not be checked; `anchorline job list` says why"


def poll_job(home: Home, job: QueuedJob) -> None:
    """Enqueue a job for each pull request that has changed without a webhook saying so."""
    database, repository = home.database, job.repository
    watch, known = watches.find(database, repository), bots.pull_requests(database, repository)
    is_idle = bots.of(database, repository).is_idle
    if not (watch and watch.can_use_api) or (is_idle and not known):
        return
    forge = _client(home, watch)
    listed = {pull.number: pull for pull in forge.open_pull_requests() if pull.head}
    forget(home, repository, known.keys() - listed.keys())
    pulls = [pull for pull in listed.values() if pull.number in known or not is_idle]
    marks, earlier = _marks(home, forge, pulls), home.pull_request_marks.get(repository.id, {})
    for pull in pulls:
        seen, mark = known.get(pull.number, PullRequestState(pull.number)), marks.get(pull.number)
        is_due = seen.due_at is not None and seen.due_at <= time.time()
        is_pushed = (seen.head, seen.base_branch) != (pull.head, pull.base_branch)
        if is_due or is_pushed or (mark and mark != earlier.get(pull.number)):
            # A job that has failed for good starts afresh when any of these changes.
            version = _digest(repr((pull.head, pull.base_branch, mark, bool(watch.failures))))
            enqueue(home, "pull_request", repository, str(pull.number), version)
    home.pull_request_marks[repository.id] = marks


def _marks(home: Home, forge: ForgeClient, pulls: Sequence[PullRequest]) -> dict[int, Hashable]:
    """Return what else each status depends on: pipelines, the merge queue, and a target that no job follows."""
    if not pulls:
        return {}
    repository, marks = forge.watch.repository, {}
    of_forge, indexed = forge.status_marks(pulls), repositories.branches(home.database, repository)
    tips = home.mirror(repository).branch_tips() if any(pull.base_branch not in indexed for pull in pulls) else {}
    for pull in pulls:
        mark = (of_forge.get(pull.number), None if pull.base_branch in indexed else tips.get(pull.base_branch))
        if any(mark):
            marks[pull.number] = mark
    return marks


def pull_request_job(home: Home, job: QueuedJob) -> None:
    """Bring one pull request's comment and status up to date."""
    database, repository, number = home.database, job.repository, int(job.subject)
    watch, seen = watches.find(database, repository), bots.find_pull_request(database, repository, number)
    if not (watch and watch.can_use_api) or (bots.of(database, repository).is_idle and seen is None):
        return
    # Should this job fail for good, a poll brings it back.
    bots.save_pull_request(database, repository, seen := (seen or PullRequestState(number))._replace(due_at=0))
    forge = _client(home, watch)
    if (pull := _open_pull_request(forge, number)) is None:
        forget(home, repository, [number])
        return
    try:
        problem = _update(home, forge, pull, seen)
    except Postponed:
        raise
    except Exception:
        # A required status that never comes would hold up the merge, and say nothing of why.
        if job.attempts >= _SILENT_ATTEMPTS and (seen := bots.find_pull_request(database, repository, number)):
            post_status(bots.of(database, repository), forge, pull, seen, Status(False, _NOT_CHECKED))
        raise
    if problem:
        raise problem


def _update(home: Home, forge: ForgeClient, pull: PullRequest, seen: PullRequestState) -> Exception | None:
    """Check the pull request and post the results. Return a failure that did not keep its status from being posted."""
    database, watch, repository, number = home.database, forge.watch, forge.watch.repository, pull.number
    if fetch_pull_request(home, watch, number) != pull.head:
        raise Unavailable(f"The forge's API and its git do not yet agree on the head of pull request {number}.")
    if pull.base_branch == MEMORY_BRANCH or is_memory_commit(home.mirror(repository).objects, pull.head):
        seen = post_status(bots.of(database, repository), forge, pull, seen, Status(True, "It holds no code to check"))
        # On record as seen, so that no poll asks again.
        state = PullRequestState(number, pull.head, pull.base_branch, status=seen.status)
        bots.save_pull_request(database, repository, state)
        return None
    with home.lock(repository):
        base = _merge_base(home, watch, pull)
        if base == pull.head == seen.head and seen.merge_base != base:
            # The pull request is being merged, and its comment stays as the record of what it did.
            bots.save_pull_request(database, repository, seen._replace(due_at=None))
            return None
    # This can take a while, so it comes first: a namespace that is closed meanwhile must not be posted.
    bot = bots.of(database, repository)
    documents = effect_on_documents(home, bot, forge, pull, base) if bot.checks_documents else None
    users = effect_on_users(home, bot, forge, pull, base) if bot.users else None
    searched = set(bot.users)
    # A note's new verdicts are saved under this lock, after its change has been announced.
    with home.lock(repository):
        bot = bots.of(database, repository)
        findings = _findings(home, bot, forge, pull, base)
    # Closing a repository meanwhile has enqueued this job again, and that one says what is left.
    report = replace(findings.report, documents=documents, users=users if searched <= set(bot.users) else None)
    problem = (documents and documents.failure) or (users and users.failure)
    try:
        seen = _post_comment(home, bot, forge, seen, report)
    except AnchorlineError as error:  # As when the conversation is locked. The status is owed all the same.
        seen, problem = seen._replace(comment=""), error
    is_settled = not (report.needs_action or report.is_incomplete)
    seen = post_status(bot, forge, pull, seen, Status(is_settled, report.status))
    if documents and not documents.failure:
        lines = [line for line, _ in documents.lines]
        try:
            post_suggestions(forge, home.mirror(repository).objects, pull, base, lines)
        except AnchorlineError as error:
            problem = problem or error
    if problem:
        return problem
    if bot.is_idle:
        forget(home, repository, [number])
    else:
        now = {"head": pull.head, "base_branch": pull.base_branch, "merge_base": base, "due_at": findings.expires_at}
        bots.save_pull_request(database, repository, seen._replace(**now))
    return None


def branch_moved_job(home: Home, job: QueuedJob) -> None:
    """Enqueue what depends on a branch: its flags, and pull requests whose merge base moved, which no webhook says."""
    database, repository, branch = home.database, job.repository, job.subject
    if branch == repository.default_branch and bots.of(database, repository).sealed_webhook:
        enqueue(home, "flags", repository)
    mirror = home.mirror(repository)
    into = [seen for seen in bots.pull_requests(database, repository).values() if seen.base_branch == branch]
    if into and (tip := mirror.branch_commit(branch)):
        for seen in into:
            if merge_base(mirror.objects, tip, seen.head) != seen.merge_base:
                enqueue(home, "pull_request", repository, str(seen.number))


def _client(home: Home, watch: Watch) -> ForgeClient:
    if watch.forge not in _CLIENTS:
        raise Unavailable(f"The forge of {watch.repository.name} is not known.", "Give `repo add` its --forge.")
    return _CLIENTS[watch.forge](home, watch)


def _open_pull_request(forge: ForgeClient, number: int) -> PullRequest | None:
    """Return the pull request, or None if it is closed or deleted."""
    try:
        pull = forge.pull_request(number)
    except NotFound:
        # It was deleted, unless this fails too: a project that the token may not read is also "not found".
        next(forge.open_pull_requests(), None)
        return None
    return pull if pull.is_open and pull.head else None


def _merge_base(home: Home, watch: Watch, pull: PullRequest) -> str:
    mirror = home.mirror(watch.repository)
    tip = mirror.branch_commit(pull.base_branch)
    if not (base := tip and merge_base(mirror.objects, tip, pull.head)):
        raise Unavailable(f"Pull request {pull.number} has no history in common with its target branch.")
    return base


def _findings(home: Home, bot: Bot, forge: ForgeClient, pull: PullRequest, base: str) -> Findings:
    database, repository, mirror = home.database, bot.repository, home.mirror(bot.repository)
    paths = with_folders(changed_paths(mirror.objects, base, pull.head))
    # Saved first, so that a note which changes from here on brings this job back.
    bots.set_pull_request_paths(database, repository, pull.number, paths)
    findings = find_effects(home, bot, forge, pull, base)
    if findings.paths - paths:
        bots.set_pull_request_paths(database, repository, pull.number, paths | findings.paths)
    if findings.report.stale:
        mirror.keep(pull.head)  # The comment's commands name it, and a fork's commit is on no branch.
    return findings


def _post_comment(home: Home, bot: Bot, forge: ForgeClient, seen: PullRequestState, report: Report) -> PullRequestState:
    """Add or update the comment. It is looked up each time, so a lost reply or a restored database adds no second."""
    body, number = comment.render(report), seen.number
    if (digest := _digest(body)) == seen.comment:
        return seen
    # A request may take effect although it fails.
    bots.save_pull_request(home.database, bot.repository, seen._replace(comment=""))
    ours = sorted(posted for posted in forge.own_comments(number) if posted.body.startswith(comment.MARKER))
    if not ours and (report.needs_action or report.breaks):
        forge.add_comment(number, body)
    elif ours and ours[0].body != body:
        forge.edit_comment(number, ours[0].id, body)
    for repeat in ours[1:]:
        forge.delete_comment(number, repeat.id)
    bots.save_pull_request(home.database, bot.repository, seen := seen._replace(comment=digest))
    return seen


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
