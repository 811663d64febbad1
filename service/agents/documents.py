"""The lines of documents that an agent is told of: those of its instructions, and those that its turn made wrong."""

from __future__ import annotations

import posixpath
import re
from typing import TYPE_CHECKING, Annotated, Self
from zlib import crc32

from msgspec import Meta

from ...anchors.documents.model import Document, Drift
from ...indexer.git.objects import SYMLINK
from ..code.resolving import ResolvedCommit
from ..context import RequestContext
from ..documents.lookups import Lookup
from ..documents.summary import has_documents
from ..requests import CommitId, Request, text_field

if TYPE_CHECKING:
    from ..documents.reports import Checked

_IMPORT = re.compile(r"(?<!\S)@((?:\\ |[^\s`])*\w)")
_CODE_SPAN = re.compile(r"`[^`]*`")
# Claude Code follows imports this far.
_IMPORT_STEPS = 5

Arrived = Annotated[CommitId | None, Meta(description="The commit that the turn's last pull or switch brought.")]


class DocumentCheck(Request):
    """A question about documents that a later hook can take up again."""

    repo: Annotated[str, text_field("The repository.")]
    commit: Annotated[CommitId, Meta(description="The checkout, with its uncommitted edits.")]
    head: CommitId
    since: Annotated[CommitId | None, Meta(description="The turn's start, or null for the instructions.")] = None
    arrived: Arrived = None

    @classmethod
    def of(cls, resolved: ResolvedCommit, since: str | None = None, arrived: str | None = None) -> Self:
        return cls(resolved.repository.name, resolved.working(), resolved.head, since, arrived)


def start_check(context: RequestContext, resolved: ResolvedCommit, check: DocumentCheck) -> Lookup[list[Drift]] | None:
    """Start to look for the check's wrong lines. Return None if its commits have expired or are not the caller's."""
    home, repository = context.home, resolved.repository
    key = (check.since, check.arrived, check.commit, check.head)
    if not all(_may_read(context, resolved, commit) for commit in key if commit):
        return None

    def wrong_lines() -> list[Drift]:
        if not _start_processes(resolved, check.commit):
            return []
        from ..documents.checking import Checked

        checked = Checked(home, repository, check.commit, check.head)
        found = _caused_by_turn(checked, check.since, check.arrived) if check.since else _in_instructions(checked)
        wrong = {(finding.path, finding.line, finding.names): finding for finding in found if finding.is_wrong}
        return sorted(wrong.values(), key=lambda finding: (finding.path.count("/"), finding.path, finding.line))

    lookups = home.documents.briefings
    if check.since:
        # Each edit of a turn starts a check, and only the last one counts.
        lookups.drop_waiting(repository.id, lambda other: other[0] == check.since and other != key)
    return lookups.start(repository.id, key, wrong_lines)


def prepare_checks(resolved: ResolvedCommit) -> None:
    """Fill the caches and start the processes that the end of a turn needs, in the background."""

    def prepare() -> None:
        if _start_processes(resolved, resolved.head):
            from ..documents.reports import Checked, report_on

            report_on(Checked(resolved.home, resolved.repository, resolved.head))

    resolved.home.documents.reports.start(resolved.repository.id, ("prepare", resolved.head), prepare)


def key_of(finding: Drift) -> str:
    """Return a short name for a finding, which stays the same when its line moves."""
    return f"{crc32(ascii((finding.path, finding.names, finding.kind.value)).encode()):08x}"


def _may_read(context: RequestContext, resolved: ResolvedCommit, commit: str) -> bool:
    """Tell whether the mirror has a commit that the caller named, and it is not another's unpushed work."""
    mirror, is_admin = context.home.mirror(resolved.repository), context.caller.is_admin
    if mirror.holds(commit) if is_admin else mirror.is_open_to(context.sender, commit):
        return True
    return bool(mirror.objects.present([commit])) and (is_admin or mirror.is_shared(commit, resolved.head))


def _start_processes(resolved: ResolvedCommit, commit: str) -> bool:
    """Tell whether a commit has documents. If so, have the children load the checkers while this process does."""
    if found := has_documents(resolved, commit):
        resolved.home.pool.start("anchorline.service.documents.tasks")
    return found


def _caused_by_turn(checked: Checked, since: str, arrived: str | None) -> list[Drift]:
    """Return the findings that are new since a turn's start, and did not come with the commit that `arrived`."""
    from ..documents.reports import caused_since

    found = caused_since(checked, since)
    own = set(caused_since(checked, arrived) if found and arrived else found)
    return [finding for finding in found if finding in own]


def _in_instructions(checked: Checked) -> list[Drift]:
    """Return the findings in the files that agents load, and in those that these import or are links to."""
    from ...anchors.documents.records import is_instructions
    from ..documents.checking import check_documents, document_paths, documents_in
    from ..documents.reports import has_report, report_on

    paths = set(document_paths(checked))
    entries = checked.files.entries.items()
    links = {path: entry.blob for path, entry in entries if entry.mode == SYMLINK and is_instructions(path)}
    targets = {blob: (target or b"").decode(errors="replace") for blob, target in checked.objects.blobs(links.values())}
    linked = {posixpath.normpath(posixpath.join(posixpath.dirname(path), targets[links[path]])) for path in links}
    documents = added = documents_in(checked, {*filter(is_instructions, paths), *(linked & paths)})
    for _ in range(_IMPORT_STEPS):
        imported = {target for path, document in added.items() for target in _imports_of(path, document)}
        added = documents_in(checked, (imported & paths) - documents.keys())
        documents = documents | added
    if documents and has_report(checked.home, checked.repository):
        return [finding for finding in report_on(checked).findings if finding.path in documents]
    return check_documents(checked, documents)


def _imports_of(path: str, document: Document) -> list[str]:
    """Return the paths that a document imports with `@path`. They start at its folder, or else at the root."""
    prose = (_CODE_SPAN.sub("", passage.text) for passage in document.passages if not passage.is_example)
    written = [target.replace("\\ ", " ") for text in prose for target in _IMPORT.findall(text)]
    folders = (posixpath.dirname(path), "")
    return [posixpath.normpath(posixpath.join(folder, target)) for target in written for folder in folders]
