"""Notes as answers show them."""

from __future__ import annotations

from typing import Annotated

from msgspec import UNSET, Meta, Struct

from ...anchors.model import Grade, Shape, State
from ...core.code import SymbolKind
from ...memory.masking.masking import Notices
from ..quoting import quoted

_BRIEF_BYTES = 400


class AnchoredCode(Struct):
    name: str
    path: str
    line: int
    qualified: str
    kind: SymbolKind
    shape: Shape
    start_line: int
    end_line: int


class CommitView(Struct):
    id: Annotated[str, Meta(description="Empty for uncommitted edits.")]
    author: str
    at: str
    subject: str


class AnchorView(Struct):
    state: State
    symbol: Annotated[AnchoredCode | None, Meta(description="Where it is now. Null when gone, unsure or pending.")]
    on: Annotated[str, Meta(description="Where it is, or was last seen, as `--on` spells it.")]
    grade: Grade | None = None
    contradictions: Annotated[list[str], Meta(description="What the note names and the change removed.")] = []
    hints: Annotated[list[str], Meta(description="Softer reasons to look, which leave the state alone.")] = []
    reason: Annotated[str, Meta(description="Why it is gone or unsure.")] = ""
    candidates: Annotated[list[str], Meta(description="Where the code may have gone.")] = []
    diff: Annotated[str, Meta(description="From the vouched-for code. In the stale queue, `show` and `check`.")] = ""
    commits: Annotated[list[CommitView], Meta(description="Those that made it stale. Given where `diff` is.")] = []

    def as_text(self) -> str:
        grade = f" ({self.grade})" if self.grade else ""
        candidates = [f"see {', '.join(self.candidates)}"] if self.candidates else []
        commits = [f"{commit.id[:8]} {commit.subject}".strip() for commit in self.commits]
        said = [f"{self.state}{grade} on {self.on}", self.reason, *candidates, *self.contradictions, *self.hints]
        return "; ".join(filter(None, said + commits)) + (f"\n{self.diff.rstrip()}" if self.diff else "")


class VersionView(Struct):
    version: int
    kind: str
    text: str
    author: str
    client: str
    source: str
    at: str
    task_state: str | None
    owner: str | None
    note: str
    tags: tuple[str, ...]


class RivalView(Struct):
    id: str
    text: str
    reason: str
    version: int
    task_state: str | None
    owner: str | None


class NoteView(Struct):
    id: str
    text: str
    kind: str
    namespace: str
    key: str | None
    repo: str | None
    version: int
    author: str
    created_at: str
    updated_at: str
    retired: bool
    state: Annotated[State | None, Meta(description="The most urgent of its anchors' states.")]
    anchors: list[AnchorView]
    tags: list[str] = []
    pinned: bool = False
    session: str | None = None
    confidence: float = 1.0
    origin: str = "person"
    task_state: str | None = None
    owner: Annotated[str | None, Meta(description="Of a task.")] = None
    expires_at: str | None = None
    superseded_at: str | None = None
    superseded_by: str | None = None
    conflicts: Annotated[list[RivalView], Meta(description="Notes that contradict it, until that is resolved.")] = []
    awaits_approval: Annotated[
        str | None, Meta(description="`erase` or `redact`, if `sync` brought such a request.")
    ] = None
    notices: Notices = UNSET

    def as_text(self) -> str:
        marks = [self.kind, self.task_state, self.owner and f"owner {self.owner}", self.key and f"key {self.key}"]
        marks += [self.pinned and "pinned", self.retired and "retired", self.superseded_at and "superseded"]
        head = f"[{self.id}] {', '.join(mark for mark in marks if mark)}, by {quoted(self.author)}: {quoted(self.text)}"
        rivals = [f"  conflicts with [{rival.id}]: {quoted(rival.text, _BRIEF_BYTES)}" for rival in self.conflicts]
        return "\n".join([head, *(f"  {anchor.as_text()}" for anchor in self.anchors), *rivals])


class NoteBrief(Struct):
    """A note beside the code that it is on."""

    id: str
    text: str
    kind: str
    state: State
    grade: Grade | None
    on: str
    warnings: Annotated[list[str], Meta(description="Contradictions and hints.")]
    author: str

    def as_text(self) -> str:
        warnings = "".join(f" ({warning})" for warning in self.warnings)
        return f"[{self.id}] {self.state}, by {quoted(self.author)}: {quoted(self.text, _BRIEF_BYTES)}{warnings}"
