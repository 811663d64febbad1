"""Notes as an editor shows them: diagnostics, hovers, lenses, and the action that confirms one."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

from lsprotocol import types

from ..output import Json, escape_controls
from ..output.notes import as_seen, commit_lines, concern_lines, is_raised, shorten
from .positions import Buffer
from .refreshing import Snapshot, deciding_anchor, is_in

CONFIRM = "anchorline.confirm"
SHOW = "anchorline.show"


@dataclass(frozen=True)
class PlacedNote:
    """One anchor of a note, at its place in a buffer. What is gone, or is on the whole file, is on the first line."""

    note: Json
    anchor: Json
    range: types.Range
    """The line that names the code."""
    lines: range
    """All the lines of the code."""

    @property
    def judged(self) -> Json:
        """The anchor whose state is shown here."""
        return deciding_anchor(self.note, self.anchor)

    @property
    def state(self) -> str:
        return self.judged["concern"] or self.judged["state"]

    def is_hovered(self, line: int) -> bool:
        symbol = self.anchor["symbol"]
        return line in self.lines if symbol and symbol["shape"] == "lines" else line == self.range.start.line

    def diagnostic(self) -> types.Diagnostic:
        reasons = "; ".join(_reasons(self.judged))
        message = f"Note {self.note['id']} on {self.judged['on']} ({reasons}): {shorten(self.note['text'], 300)}"
        severity = types.DiagnosticSeverity.Warning
        return types.Diagnostic(self.range, escape_controls(message), severity, self.state, source="anchorline")

    def lens(self, uri: str) -> types.CodeLens:
        state = "changed, unrelated" if self.state == "unrelated" else self.state
        title = escape_controls(f"Note ({state}): {shorten(self.note['text'])}")
        return types.CodeLens(self.range, types.Command(title, SHOW, arguments=[uri, self.note["id"]]))

    def description(self, *, markdown: bool) -> str:
        """Return the note, and the evidence at each of its raised anchors. In Markdown, all such text is fenced."""
        note, fence = self.note, _fenced if markdown else lambda text, _: escape_controls(text)
        parts = [f"Note {note['id']}: {self.judged['state']}", fence(f"{note['text']}\n({note['author']})", "text")]
        parts += [fence(f"Conflicts with {rival['id']}: {rival['text']}", "text") for rival in note["conflicts"]]
        for anchor in note["anchors"]:
            if is_raised(anchor) or (anchor is self.anchor and (anchor["concern"] or anchor["hints"])):
                remarks = [anchor["on"], *_reasons(anchor), *anchor["hints"], *commit_lines(anchor)]
                parts.append(fence("\n".join(remarks), "text"))
                parts += [fence(anchor["excerpt"], "diff")] if anchor["excerpt"] else []
        return "\n\n".join(parts)

    def confirmation(self, uri: str) -> types.CodeAction | None:
        """Return the action that confirms the note as it is shown, unless it needs none or has lost its code."""
        note = self.note
        if not is_raised(self.anchor) or any(anchor["state"] in ("gone", "unsure") for anchor in note["anchors"]):
            return None
        name, override = f"note {note['id']}", note["concern"] == "contradicted"
        verb = f"Override: {name} is true although the code contradicts it" if override else f"Confirm {name}"
        title = escape_controls(f"{verb}: {shorten(note['text'], 60)}")
        seen = as_seen([note]) | {"anchors": [anchor["on"] for anchor in note["anchors"]]}
        command = types.Command(title, CONFIRM, arguments=[uri, note["id"], seen, override])
        # An editor may run a sole quick fix without showing its title.
        return types.CodeAction(title, None if override else types.CodeActionKind.QuickFix, command=command)


def place_notes(snapshot: Snapshot, buffer: Buffer) -> Iterator[PlacedNote]:
    for note in snapshot.notes:
        for anchor in note["anchors"]:
            if is_in(anchor, snapshot.path):
                symbol = anchor["symbol"] or {}
                line, start, end = (buffer.line(symbol.get(key, 1) - 1) for key in ("line", "start_line", "end_line"))
                yield PlacedNote(note, anchor, buffer.whole_line(line), range(min(start, line), max(end, line) + 1))


def _reasons(anchor: Json) -> list[str]:
    lost = [": ".join(filter(None, [anchor["state"], anchor["reason"]]))]
    return [*(concern_lines(anchor) or lost), *(f"see {name}" for name in anchor["candidates"])]


def _fenced(text: str, language: str) -> str:
    """Return a block of code that nothing in `text` can end."""
    fence = "`" * (max(map(len, re.findall("`+", text + " ``"))) + 1)
    return f"{fence}{language}\n{escape_controls(text).rstrip()}\n{fence}"
