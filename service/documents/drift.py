"""The operation that checks a repository's documents."""

from __future__ import annotations

import posixpath
from typing import Annotated

from msgspec import Meta, Struct

from ...anchors.documents.model import Drift
from ...anchors.parts.folders import with_folders
from ...core import limits
from ...core.errors import InvalidInput, NotFound
from ...indexer.git.objects import changed_paths
from ..code.resolving import ResolvedCommit
from ..context import RequestContext
from ..quoting import count
from ..requests import Basis, Where, text_field
from .checking import Checked, check_documents, document_paths, documents_in
from .passages import finding_line
from .reports import report_on, summed_up


class DriftRequest(Where, kw_only=True):
    paths: Annotated[
        tuple[Annotated[str, text_field("A file or a folder.", limits.PATH_CHARS)], ...],
        Meta(description="Only these documents or folders.", max_length=limits.DRIFT_PATHS),
    ] = ()
    staged: Annotated[bool, Meta(description="Take what is staged, in place of the working tree.")] = False


class DriftAnswer(Struct):
    findings: list[Drift]
    documents: Annotated[int, Meta(description="How many documents were checked.")]
    mentions: Annotated[int, Meta(description="How many names, paths and commands they hold.")]
    notices: Annotated[list[str], Meta(description="What could not be checked, as in a shallow clone.")]
    basis: Basis

    def as_text(self) -> str:
        wrong_first = sorted(self.findings, key=lambda finding: not finding.is_wrong)
        summary = f"{count(len(self.findings), 'finding')} in {count(self.documents, 'document')} checked."
        return "\n".join([*map(finding_line, wrong_first), summary])


def drift(context: RequestContext, request: DriftRequest) -> DriftAnswer:
    """Find the lines of the repository's documents and agent instructions that its code has left behind."""
    resolved = context.resolve(request)
    resolved.deepen()
    commit = resolved.head if request.committed else resolved.staged() if request.staged else resolved.working()
    checked = Checked(context.home, resolved.repository, commit, resolved.head)
    left_out: list[str] = []
    if prefixes := _prefixes(resolved, checked, request.paths):
        documents = documents_in(checked, (path for path in document_paths(checked) if f"{path}/".startswith(prefixes)))
        report = summed_up(checked, documents, check_documents(checked, documents, context.progress))
        left_out = [prefix[:-1] for prefix in prefixes if not any(f"{path}/".startswith(prefix) for path in documents)]
    else:
        report = report_on(checked, context.progress)
    notices = [f"{path} is not checked: it holds no document, or only ignored ones and records." for path in left_out]
    uncommitted = len(changed_paths(resolved.objects, resolved.head, commit)) if commit != resolved.head else 0
    basis = Basis(resolved.repository.name, resolved.branch, resolved.head, uncommitted)
    return DriftAnswer(report.findings, report.documents, report.mentions, [*report.notices, *notices], basis)


def _prefixes(resolved: ResolvedCommit, checked: Checked, given: tuple[str, ...]) -> tuple[str, ...]:
    """Return each path from the root with a slash after it, or nothing if one is the root."""
    if not given:
        return ()
    tracked = checked.files.entries
    known = {*tracked, *with_folders(tracked), "."}
    prefixes = []
    for spelling in given:
        path = posixpath.normpath(posixpath.join(resolved.folder, spelling))
        if resolved.checkout and posixpath.isabs(path):
            path = posixpath.relpath(path, resolved.checkout.root)
        if path.startswith(("/", "../")) or path == "..":
            raise InvalidInput(f"{spelling} is outside the repository.")
        if path not in known and f"{path}/" not in known:
            raise NotFound(f"The repository has no file or folder {path}.")
        prefixes.append(f"{path}/")
    return () if "./" in prefixes else tuple(prefixes)
