"""What a repository's first index says of its documents. The checkers are loaded only if it has any."""

from __future__ import annotations

import logging
from typing import Annotated

from msgspec import Meta, Struct

from ...anchors.documents.model import Drift
from ...anchors.documents.reading import is_document
from ...core import limits
from ...core.progress import Progress
from ...indexer.source import own_files
from ..code.resolving import ResolvedCommit

_log = logging.getLogger(__name__)


class DocumentSummary(Struct):
    count: Annotated[int, Meta(description="How many documents there are.")]
    findings: Annotated[
        list[Drift] | None, Meta(description="As `drift` gives them, or null if that takes too long to wait for.")
    ] = None
    notices: Annotated[list[str], Meta(description="What could not be checked, as in a shallow clone.")] = []


def has_documents(resolved: ResolvedCommit, commit: str) -> bool:
    """Return whether any of a commit's files is in the format of a document."""
    return any(map(is_document, own_files(resolved.home.source(resolved.repository), commit).entries))


def first_summary(resolved: ResolvedCommit, progress: Progress) -> DocumentSummary | None:
    """Check the documents at a repository's first `index`. Return None later, if there are none, or if it fails."""
    # A question or a hook may have built the index already, so that is no sign.
    marker = resolved.home.folder(resolved.repository) / "summarized"
    if resolved.private or marker.exists():
        return None
    try:
        marker.touch()
        return _summary(resolved, progress) if has_documents(resolved, resolved.head) else None
    except Exception:
        _log.exception("The documents of %s could not be checked", resolved.repository.name)
        return None


def _summary(resolved: ResolvedCommit, progress: Progress) -> DocumentSummary | None:
    from .checking import Checked, document_paths  # Slow to load, like the next.
    from .reports import report_on

    checked = Checked(resolved.home, resolved.repository, resolved.head)
    if not (count := len(document_paths(checked))):
        return None
    # Its work would hold up the first questions, which need the same processes.
    if len(checked.files.entries) > limits.SUMMARY_FILES:
        return DocumentSummary(count)
    progress("Checking documents", 0, 0)
    task = resolved.home.background.submit(("documents", resolved.repository.id), report_on, checked, urgent=True)
    try:
        report = task.result(limits.SUMMARY_SECONDS)
    except TimeoutError:
        return DocumentSummary(count)
    return DocumentSummary(report.documents, report.findings, report.notices) if report.documents else None
