"""Findings grouped by their line, with its text and its fix, as the bot and the inbox show them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from ...anchors.documents.model import Drift, DriftKind
from ...anchors.documents.renames import apply_renames
from ...core import limits
from ...indexer.text import clean_text
from ...memory.masking import masking
from ..staleness.ancestry import Tree
from .checking import Checked

_GRAVITY = list(DriftKind)


@dataclass(frozen=True)
class OutdatedLine:
    """A line of a document, and all that was found in it."""

    path: str
    line: int
    text: str
    findings: list[Drift]
    """The gravest first."""
    secret_patterns: Mapping[str, str] = field(default_factory=dict)
    """The team's own patterns, to mask with."""

    @property
    def is_wrong(self) -> bool:
        return self.findings[0].is_wrong

    @property
    def fixed(self) -> str:
        """The text with every rename applied, or "" if there is none."""
        fixed, applied = apply_renames(self.text, self.findings)
        return fixed if applied else ""

    def masked(self, text: str) -> str:
        return masking.mask_with(self.secret_patterns, text).text

    def excerpts(self) -> tuple[str, str]:
        """Return `text` and `fixed` with secrets masked. A long line is cut to the part around its first finding."""
        most = limits.DOCUMENT_LINE_CHARS
        first = min(finding.column for finding in self.findings)
        shown = self.masked(self.text)
        start = max(len(self.masked(self.text[:first])) - most // 4, 0) if len(shown) > most else 0

        def cut(text: str) -> str:
            return ("…" if start and text else "") + text[start : start + most] + ("…" if text[start + most :] else "")

        return cut(shown), cut(self.masked(self.fixed))


def by_line(findings: Iterable[Drift]) -> list[list[Drift]]:
    """Group the findings by line. Wrong lines come before advice, and each in the order of their documents."""
    groups: dict[tuple[str, int], list[Drift]] = {}
    for finding in sorted(findings, key=lambda finding: (_GRAVITY.index(finding.kind), finding.column)):
        groups.setdefault((finding.path, finding.line), []).append(finding)
    return sorted(groups.values(), key=lambda group: (not group[0].is_wrong, group[0].path, group[0].line))


def with_text(checked: Checked, groups: list[list[Drift]]) -> list[OutdatedLine]:
    """Return the lines that the groups of `by_line` are about, as the commit has them."""
    objects, patterns = checked.objects, masking.own_patterns(checked.home.database)
    blobs = Tree(objects, checked.commit).blobs({group[0].path for group in groups})
    texts = {blob: clean_text(content).split("\n") for blob, content in objects.blobs(set(blobs.values()))}
    lines = []
    for group in groups:
        path, line = group[0].path, group[0].line
        document = texts[blobs[path]] if path in blobs else []
        lines.append(OutdatedLine(path, line, "".join(document[line - 1 : line]), group, patterns))
    return lines
