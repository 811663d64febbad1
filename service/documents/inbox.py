"""The inbox's list of outdated lines, over all repositories. It never waits long for a check."""

from __future__ import annotations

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
from ..requests import Request, Where, text_field
from .checking import Checked
from .lines import by_line, with_text
from .lookups import Lookup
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
    resolved = _commits(context, request)
    commits = {found.repository.name: Checked(context.home, found.repository, found.head) for found in resolved}
    answer = DriftList(lines=[], total=0, wrong=0, checking=[], failed=[], notices=[])
    found: list[tuple[str, list[Drift]]] = []
    for name, check in {name: _start_check(checked) for name, checked in commits.items()}.items():
        if report := check.result_within(limits.INBOX_WAIT_SECONDS):
            found += [(name, group) for group in by_line(report.findings)]
            answer.notices += [f"{name}: {notice}" for notice in report.notices]
        else:
            (answer.failed if check.is_failure_known else answer.checking).append(name)
    found.sort(key=lambda item: not item[1][0].is_wrong)
    answer.total, answer.wrong = len(found), sum(group[0].is_wrong for _, group in found)
    for name, items in groupby(found[request.offset :][: request.limit or None], itemgetter(0)):
        for line in with_text(commits[name], [group for _, group in items]):
            answer.lines.append(OutdatedLineView(name, line.path, line.line, *line.excerpts(), line.findings))
    return answer


def _commits(context: RequestContext, request: DriftListRequest) -> list[ResolvedCommit]:
    """Return the commit of each repository that was asked about, and that the caller may read."""
    if request.repo:
        return [context.resolve(Where(repo=request.repo, branch=request.branch, at=request.at))]
    if request.branch or request.at:
        raise InvalidInput("A branch or a revision needs `repo`.")
    commits = []
    for repository in repositories.every(context.database):
        with suppress(NotFound):  # It has no indexed branch.
            commits.append(resolve_name(context.home, repository.name))
    return commits


def _start_check(checked: Checked) -> Lookup[Report]:
    home, repository = checked.home, checked.repository
    # First runs take turns, since one look at the inbox can ask for every repository's.
    is_first, key = not has_report(home, repository), (checked.commit, checked.shallow_ends)
    return home.documents.inbox.start(repository.id, key, lambda: report_on(checked), in_turn=is_first)
