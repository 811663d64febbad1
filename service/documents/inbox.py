"""The inbox's list of outdated lines, over all repositories. It never waits long for a check."""

from __future__ import annotations

from concurrent.futures import Future, wait
from contextlib import suppress
from itertools import groupby
from operator import itemgetter
from typing import Annotated

from msgspec import Meta, Struct

from ...anchors.documents.model import Drift
from ...core import limits
from ...core.errors import InvalidInput, NotFound
from ...memory.repositories import repositories
from ..code.resolving import ResolvedCommit, resolve_name
from ..context import RequestContext
from ..home import Home
from ..requests import Request, Where, text_field
from .checking import Checked
from .lines import by_line, with_text
from .reports import Report, has_report, report_on


class DriftListRequest(Request, kw_only=True):
    repo: Annotated[str, text_field("A repository's name. Without it, the default branch of each.")] = ""
    branch: Annotated[str, text_field("A branch of `repo`, in place of the default one.")] = ""
    at: Annotated[str, text_field("A commit, tag or other git revision of `repo`.")] = ""
    limit: Annotated[int, Meta(ge=0, description="0 gives all.")] = 50
    offset: Annotated[int, Meta(ge=0)] = 0


class OutdatedLineView(Struct):
    repo: str
    path: str
    line: int
    text: Annotated[str, Meta(description="The line. A long one is cut around its first finding.")]
    fixed: Annotated[str, Meta(description="The same with its renames applied. Empty if it has none.")]
    findings: Annotated[list[Drift], Meta(description="The gravest first.")]


class DriftList(Struct):
    lines: Annotated[list[OutdatedLineView], Meta(description="The wrong ones come before the advice.")]
    total: int
    wrong: Annotated[int, Meta(description="How many of `total` are more than advice.")]
    checking: Annotated[list[str], Meta(description="The repositories that are left out until their check ends.")]
    failed: Annotated[list[str], Meta(description="Those whose check failed. `drift` says why.")]
    notices: list[str]


def drift_list(context: RequestContext, request: DriftListRequest) -> DriftList:
    """List the documents' outdated lines, with their text and fixes. A slow check goes on in the background."""
    home, commits = context.home, _commits(context, request)
    answer = DriftList(lines=[], total=0, wrong=0, checking=[], failed=[], notices=[])
    found: list[tuple[str, list[Drift]]] = []
    for name, check in _checks(home, commits).items():
        if not check.done():
            answer.checking.append(name)
            continue
        home.state(commits[name].repository).document_checks.discard(commits[name].head)
        if check.cancelled() or check.exception():
            answer.failed.append(name)
        else:
            found += [(name, group) for group in by_line(check.result().findings)]
            answer.notices += [f"{name}: {notice}" for notice in check.result().notices]
    found.sort(key=lambda item: not item[1][0].is_wrong)
    answer.total, answer.wrong = len(found), sum(group[0].is_wrong for _, group in found)
    for name, items in groupby(found[request.offset :][: request.limit or None], itemgetter(0)):
        for line in with_text(commits[name].objects, commits[name].head, [group for _, group in items]):
            answer.lines.append(OutdatedLineView(name, line.path, line.line, *line.excerpts(), line.findings))
    return answer


def _commits(context: RequestContext, request: DriftListRequest) -> dict[str, ResolvedCommit]:
    """Return the commit of each repository that was asked about, and that the caller may read."""
    if request.repo:
        resolved = context.resolve(Where(repo=request.repo, branch=request.branch, at=request.at))
        return {resolved.repository.name: resolved}
    if request.branch or request.at:
        raise InvalidInput("A branch or a revision needs `repo`.")
    commits = {}
    for repository in repositories.every(context.database):
        with suppress(NotFound):  # It has no indexed branch.
            commits[repository.name] = resolve_name(context.home, repository.name)
    return commits


def _checks(home: Home, commits: dict[str, ResolvedCommit]) -> dict[str, Future[Report]]:
    """Return each commit's check. Start those that are not under way, and give them a moment to end."""
    checks, started = {}, []
    for name, resolved in commits.items():
        repository, under_way = resolved.repository, home.state(resolved.repository).document_checks
        if not (check := under_way.find(resolved.head)):
            # First runs take turns, since one look at the inbox can ask for every repository's.
            lane = repository.id if has_report(home, repository) else None
            key = ("documents", lane, repository.id, resolved.head)
            started.append(check := home.background.submit(key, report_on, Checked(home, repository, resolved.head)))
            under_way.put(resolved.head, check)
        checks[name] = check
    wait(started, limits.INBOX_WAIT_SECONDS)
    return checks
