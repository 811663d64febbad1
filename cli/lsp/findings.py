"""A document's findings as an editor shows them: diagnostics, and the edits that fix or silence them."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from lsprotocol import types

from ...anchors.documents.model import Drift, DriftKind, Passage
from ...anchors.documents.reading import markup_of, read_document
from ...anchors.documents.renames import apply_renames
from ..output import escape_controls
from ..output.notes import shorten
from .positions import Buffer
from .refreshing import Snapshot

_COMMENTS = {"md": "<!-- {} -->", "mdx": "{{/* {} */}}", "rst": ".. {}"}
_SILENCER = "anchorline: ignore"


@dataclass(frozen=True)
class PlacedFinding:
    """A finding whose text is still in the buffer."""

    finding: Drift
    range: types.Range
    edits: list[types.TextEdit]
    """Those that `drift --fix` would make."""

    def diagnostic(self) -> types.Diagnostic:
        finding = self.finding
        if finding.kind is DriftKind.RENAMED:
            what = f"{finding.names} is now {finding.now}"
        else:
            what = ": ".join(filter(None, [f"{finding.names} is {finding.kind}", finding.reason]))
        cause = f"{finding.commit[:8]} {shorten(finding.subject)}" if finding.commit else "uncommitted edits"
        severity = types.DiagnosticSeverity.Warning if finding.is_wrong else types.DiagnosticSeverity.Hint
        message = escape_controls(f"{what} ({cause.strip()})")
        return types.Diagnostic(self.range, message, severity, finding.kind.value, source="anchorline")


def place_findings(snapshot: Snapshot, buffer: Buffer) -> Iterator[PlacedFinding]:
    by_line: dict[int, dict[Drift, types.Range]] = {}
    for finding in snapshot.findings:
        if place := buffer.find(finding.line - 1, finding.column, finding.names):
            by_line.setdefault(finding.line - 1, {})[finding] = place
    for line, places in by_line.items():
        fixable = set(apply_renames(snapshot.lines[line], places)[1])
        for finding, place in places.items():
            uses = filter(None, (buffer.find(use.line - 1, use.column, finding.names) for use in finding.uses))
            edits = [types.TextEdit(old, finding.now) for old in (place, *uses) if finding.now and finding in fixable]
            yield PlacedFinding(finding, place, edits)


def finding_actions(
    path: str,
    buffer: Buffer,
    findings: Sequence[PlacedFinding],
    lines: range,
    edit_of: Callable[[list[types.TextEdit]], types.WorkspaceEdit],
) -> Iterator[types.CodeAction]:
    """Yield the actions for the findings on `lines`: each rename, all the file's renames, and silencing the first."""

    def action(title: str, mended: Sequence[PlacedFinding], edits: list[types.TextEdit]) -> types.CodeAction:
        diagnostics = [placed.diagnostic() for placed in mended]
        return types.CodeAction(escape_controls(title), types.CodeActionKind.QuickFix, diagnostics, edit=edit_of(edits))

    near = [placed for placed in findings if placed.range.start.line in lines]
    renames, near_renames = ([placed for placed in among if placed.edits] for among in (findings, near))
    for placed in near_renames:
        yield action(f"Change {placed.finding.names} to {placed.finding.now}", [placed], placed.edits)
    if near_renames and renames[1:]:
        # An example may import a name twice, and edits must not overlap.
        edits = {str(edit.range): edit for placed in renames for edit in placed.edits}
        yield action(f"Fix all {len(renames)} renames in this file", renames, list(edits.values()))
    if near and (silencing := silence(path, buffer, near[0].range.start.line, near[0].finding.names)):
        yield action(silencing[0], near[:1], [silencing[1]])


def silence(path: str, buffer: Buffer, line: int, names: str) -> tuple[str, types.TextEdit] | None:
    """Return the title and the edit of a comment that silences a mention, and leaves the document's structure alone."""
    markup, lines = markup_of(path) or "md", buffer.lines
    before = read_document(path, "\n".join(lines)).passages
    index = next((index for index, passage in enumerate(before) if passage.line <= line + 1 <= passage.end_line), None)
    if index is None or not any(mention.written == names for mention in before[index].mentions):
        return None

    def read_with(row: int, column: int, text: str) -> Sequence[Passage]:
        edited = lines[row][:column] + text + lines[row][column:]
        return read_document(path, "\n".join([*lines[:row], edited, *lines[row + 1 :]])).passages

    for title, row, column, template, words in _comment_places(markup, lines, line, before[index], names):
        # A harmless comment shows whether one can stand here: it might end a list, or spoil a link's definition.
        if _outline(read_with(row, column, template.format(_COMMENTS[markup].format("comment")))) != _outline(before):
            continue
        text = template.format(_COMMENTS[markup].format(words))
        after = read_with(row, column, text)
        if len(after) <= len(before) and not any(m.written == names for p in after[index:][:1] for m in p.mentions):
            position = buffer.position(row, column)
            return title, types.TextEdit(types.Range(position, position), text.replace("\n", buffer.line_end))
    return None


def _comment_places(
    markup: str, lines: list[str], line: int, passage: Passage, names: str
) -> Iterator[tuple[str, int, int, str, str]]:
    """Yield where a comment may go, the best first: a title, a line, a column, the text around it, and its words."""
    title, text = "Silence this passage", lines[line]
    # A comment in a heading would become part of its fragment on some sites.
    if markup != "rst" and not passage.is_example and not text.lstrip().startswith("#"):
        # It stays inside a table's last cell, and before a hard line break.
        yield title, line, len(text.rstrip().removesuffix("\\").removesuffix("|").rstrip()), " {}", _SILENCER
    indent = re.findall(r"^[\s>]*" if markup != "rst" else r"^\s*", lines[passage.line - 1])[0]
    yield title, passage.line - 1, 0, indent + ("{}\n\n" if markup == "rst" else "{}\n"), _SILENCER
    at_end = "\n\n{}" if lines[-1] else "\n{}\n"
    yield f"Silence {names} in this file", len(lines) - 1, len(lines[-1]), at_end, f"{_SILENCER} {names}"


def _outline(passages: Sequence[Passage]) -> list[object]:
    return [
        (passage.is_example, len(passage.headings), [mention.written for mention in passage.mentions])
        for passage in passages
    ]
