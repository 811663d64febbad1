"""Keeping secrets out of findings, which are posted on pull requests and written to the logs of CI."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from ...anchors.documents.model import Document, Drift, DriftKind
from ...memory.db.database import Database
from ...memory.masking import masking


def without_secrets(
    database: Database, documents: Mapping[str, Document], findings: Sequence[Drift]
) -> Iterator[Drift]:
    """Yield the findings. One that quotes values loses them if they, or its line, may hold a secret."""
    quoting = {found for found in findings if found.kind in (DriftKind.CONTRADICTED, DriftKind.AFFECTED)}
    lines = {
        (path, number): line
        for path in {found.path for found in quoting}
        for passage in documents[path].passages
        for number, line in enumerate(passage.text.split("\n"), passage.line)
    }
    patterns = masking.own_patterns(database)
    for found in findings:
        # Many a secret is known only by the name before it.
        texts = (found.reason, f'{found.names} = "{found.now or ""}"', lines.get((found.path, found.line), ""))
        is_secret = found in quoting and any(masking.mask_with(patterns, text).found for text in texts)
        yield replace(found, now=None, reason="the code has changed; the values may be secret") if is_secret else found
