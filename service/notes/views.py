"""Notes and their anchors as answers show them."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from datetime import UTC, datetime
from typing import Annotated, Any, TypeVar

from msgspec import UNSET, Meta, Struct

from ...anchors.model import Concern, Grade, Place, Shape, State
from ...core.code import Symbol, SymbolKind
from ...memory.anchors import anchor_store
from ...memory.anchors.anchor_store import MATCHING, STALE, URGENCY, Position, urgency
from ...memory.masking.masking import Notices
from ...memory.notes import conflicts, notes
from ...memory.notes.notes import Note
from ...memory.repositories import repositories
from ...memory.transfer import removals
from ..code.resolving import Revision
from ..context import RequestContext
from ..quoting import quoted
from ..staleness.evidence import causes, diffs
from ..staleness.review import states_of
from ..staleness.states import AnchorStates
from ..staleness.verdicts import changed_uses

View = TypeVar("View", bound=Struct)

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
    commits: Annotated[list[CommitView], Meta(description="What made it stale. Given where `diff` is.")] = []
    concern: Annotated[Concern | None, Meta(description="How much the change concerns the note, if `changed`.")] = None
    why: Annotated[str, Meta(description="The reason for `concern`, in a few words.")] = ""
    excerpt: Annotated[str, Meta(description="The few lines of `diff` that matter most to the note.")] = ""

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


def notes_on(context: RequestContext, revision: Revision, symbols: Sequence[Symbol]) -> dict[str, list[NoteBrief]]:
    """Return the notes on each symbol, by its id, the most urgent first."""
    if not repositories.has_anchors(context.database, revision.repository.id):
        return {}
    states = states_of(context.home, revision)
    found = states.in_files({symbol.path for symbol in symbols})
    by_id = {symbol.id: symbol for symbol in symbols}
    under = {anchor: _symbols_under(position.place, by_id) for anchor, position in found.items() if position.place}
    result: dict[str, list[NoteBrief]] = {}
    for anchor, brief in _briefs(context, states, {anchor: found[anchor] for anchor in under if under[anchor]}).items():
        for symbol in under[anchor]:
            result.setdefault(symbol, []).append(brief)
    return result


def notes_in(context: RequestContext, revision: Revision, paths: Collection[str]) -> list[NoteBrief]:
    """Return every note on anything in these files, or on what was deleted from them, the most urgent first."""
    if not repositories.has_anchors(context.database, revision.repository.id):
        return []
    states = states_of(context.home, revision)
    return list(_briefs(context, states, states.in_files(set(paths))).values())


def is_on(place: Place, symbol: Symbol) -> bool:
    """Return whether `place` is the symbol, or a range of lines that overlaps it. A file is a symbol too."""
    is_range_in_file = place.shape is Shape.LINES and place.path == symbol.path
    return place.symbol_id == symbol.id or (is_range_in_file and overlaps(place, symbol.start_line, symbol.end_line))


def overlaps(place: Place, first_line: int, last_line: int) -> bool:
    return place.start_line <= last_line and first_line <= place.end_line


def anchor_views(context: RequestContext, states: AnchorStates, found: Mapping[int, Position]) -> dict[int, AnchorView]:
    """Return the view of each anchor, with hints about changed dependencies and later edits of the note."""
    database = context.database
    views = {anchor: _anchor_view(position) for anchor, position in found.items()}
    for anchor, used in changed_uses(context.home, states, found).items():
        views[anchor].hints += [f"it uses {place.qualified}, which has changed ({place.path})" for place in used]
    note_of = anchor_store.notes_of(database, found)
    current = notes.get(database, note_of.values())
    vouched_text = anchor_store.note_versions(database, (position.against for position in found.values()))
    for anchor, note in note_of.items():
        if found[anchor].state in MATCHING and vouched_text[found[anchor].against] < current[note].version:
            views[anchor].hints.append("the note was edited after this form of the code was vouched for")
    return views


def add_evidence(states: AnchorStates, found: Mapping[int, Position], views: Mapping[int, AnchorView]) -> None:
    """Add to the view of each stale anchor its diff, and the commits that made it stale."""
    for anchor, diff in diffs(states, found).items():
        views[anchor].diff, views[anchor].excerpt = diff
    for anchor, commits in causes(states, found).items():
        views[anchor].commits = [view_of(CommitView, commit) for commit in commits]


def note_views(
    context: RequestContext, shown: Sequence[Note], anchors: Mapping[int, Sequence[AnchorView]]
) -> list[NoteView]:
    """Return the views of notes, given the views of their anchors by note."""
    names = {repository.id: repository.name for repository in repositories.every(context.database)}
    rivals = conflicts.rivals(context.database, (note.id for note in shown))
    successors = notes.get(context.database, (note.superseded_by for note in shown if note.superseded_by))
    retired = [note.id for note in shown if note.retired_at]
    requests = removals.awaiting_approval(context.database, retired) if retired else {}

    def view(note: Note) -> NoteView:
        own = list(anchors.get(note.id, ()))
        worst = min(own, key=lambda anchor: URGENCY.index((anchor.state, anchor.grade)), default=None)
        successor = successors.get(note.superseded_by or 0)
        return view_of(
            NoteView,
            note,
            id=note.public_id,
            repo=names.get(note.repository or 0),
            retired=bool(note.retired_at),
            state=worst and worst.state,
            anchors=own,
            tags=list(note.tags),
            superseded_by=successor.public_id if successor and successor.namespace in context.caller.reads else None,
            conflicts=[view_of(RivalView, rival, id=rival.public_id) for rival in rivals[note.id]],
            awaits_approval=requests.get(note.id),
        )

    return [view(note) for note in shown]


def view_of(view: type[View], source: object, **given: Any) -> View:
    """Build a view from `given`, and from the fields of `source` that have the view's names. Times become text."""
    for name in view.__struct_fields__:
        if name not in given and hasattr(source, name):
            value = getattr(source, name)
            is_time = name in ("at", "since", "until") or name.endswith("_at")
            given[name] = timestamp(value) if is_time and isinstance(value, float | int) else value
    return view(**given)


def timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="seconds")


def in_utc(written: str) -> str:
    """Convert a commit's date to UTC. A date that git accepts and Python does not stays as it is."""
    try:
        return timestamp(datetime.fromisoformat(written).timestamp())
    except (ValueError, OverflowError):
        return written


def _symbols_under(place: Place, symbols: Mapping[str, Symbol]) -> list[str]:
    if place.shape is not Shape.LINES:
        return [place.symbol_id] if place.symbol_id in symbols else []
    return [symbol.id for symbol in symbols.values() if is_on(place, symbol)]


def _briefs(context: RequestContext, states: AnchorStates, found: Mapping[int, Position]) -> dict[int, NoteBrief]:
    if not found:
        return {}
    note_of = anchor_store.notes_of(context.database, found)
    by_id = notes.get(context.database, note_of.values())
    active = {anchor: found[anchor] for anchor, note in note_of.items() if by_id[note].holds}
    rivals = conflicts.rivals(context.database, by_id)
    views = anchor_views(context, states, active)
    briefs = {}
    for anchor in sorted(active, key=lambda anchor: (urgency(active[anchor]), -anchor)):
        note, view = by_id[note_of[anchor]], views[anchor]
        warnings = view.contradictions + view.hints
        warnings += [f"conflicts with note {rival.public_id}: {rival.reason}" for rival in rivals[note.id]]
        briefs[anchor] = view_of(
            NoteBrief, note, id=note.public_id, state=view.state, grade=view.grade, on=view.on, warnings=warnings
        )
    return briefs


def _anchor_view(position: Position) -> AnchorView:
    trail = position.trail
    return AnchorView(
        state=position.state,
        symbol=position.place and view_of(AnchoredCode, position.place),
        on=str(position.last_place),
        grade=position.verdict.grade,
        concern=position.concern,
        why=position.verdict.why,
        contradictions=[str(contradiction) for contradiction in position.verdict.contradictions],
        reason=trail.reason if trail.lost else "",
        candidates=[f"{place.path}:{place.line}" for place in trail.candidates] if position.state in STALE else [],
    )
