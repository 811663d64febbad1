"""Turns notes and the positions of their anchors into what answers show."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from datetime import UTC, datetime
from typing import Annotated

from msgspec import UNSET, Meta, Struct
from msgspec.structs import asdict, astuple

from ...anchors.model import Event, Grade, Place, Shape, State
from ...core.code import Symbol, SymbolKind
from ...memory.anchors import anchor_store
from ...memory.anchors.anchor_store import MATCHING, STALE, URGENCY, Position, urgency
from ...memory.masking.masking import Notices
from ...memory.notes import conflicts, notes
from ...memory.notes.notes import Note, NoteVersion
from ...memory.repositories import repositories
from ...memory.transfer import removals
from ..code.revisions import Revision
from ..context import RequestContext
from ..quoting import quoted
from ..staleness.ancestry import in_history
from ..staleness.review import states_of
from ..staleness.states import AnchorStates
from ..staleness.verdicts import changed_uses, diffs

_STALING = frozenset({Event.CHANGED, Event.DELETED, Event.UNSURE})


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


def notes_on(context: RequestContext, revision: Revision, symbols: Sequence[Symbol]) -> dict[str, list[NoteBrief]]:
    """By symbol id, the most urgent first. A range of lines counts for its file and each symbol that it overlaps."""
    states, found = _in_files(context, revision, {symbol.path for symbol in symbols})
    by_id = {symbol.id: symbol for symbol in symbols}
    owners = {anchor: ids for anchor, one in found.items() if one.place and (ids := _owners(one.place, by_id))}
    result: dict[str, list[NoteBrief]] = {}
    for anchor, brief in _briefs(context, states, {anchor: found[anchor] for anchor in owners}).items():
        for symbol in owners[anchor]:
            result.setdefault(symbol, []).append(brief)
    return result


def notes_in(context: RequestContext, revision: Revision, paths: Collection[str]) -> list[NoteBrief]:
    """Every note on anything in these files, or on what was deleted from them, the most urgent first."""
    return list(_briefs(context, *_in_files(context, revision, set(paths))).values())


def is_on(place: Place, symbol: Symbol) -> bool:
    if place.symbol_id == symbol.id:
        return True
    overlaps = place.start_line <= symbol.end_line and symbol.start_line <= place.end_line
    return place.shape is Shape.LINES and place.path == symbol.path and overlaps


def anchor_views(context: RequestContext, states: AnchorStates, found: Mapping[int, Position]) -> dict[int, AnchorView]:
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
    """Gives the stale ones their diffs and commits."""
    branch = states.branch
    stale = {anchor: position for anchor, position in found.items() if position.state in STALE}
    changed = {anchor: position for anchor, position in stale.items() if position.state is State.CHANGED}
    for anchor, diff in diffs(branch.database, branch.pool, changed).items():
        views[anchor].diff = diff
    vouched = anchor_store.vouches_of(branch.database, stale)
    seen_at = {a: next(v.origin.commit for v in vouched[a] if v.id == one.against) for a, one in stale.items()}
    steps = {a: [s for s in taken if _STALING.intersection(s.events)] for a, taken in states.steps(stale).items()}
    by_origin: dict[str, set[str]] = {}
    for anchor, origin in seen_at.items():
        by_origin.setdefault(origin, set()).update(step.commit.id for step in steps[anchor])
    earlier = {origin: in_history(branch.objects, commits, origin) for origin, commits in by_origin.items()}
    for anchor, origin in seen_at.items():
        commits = [step.commit for step in steps[anchor] if step.commit.id not in earlier[origin]]
        views[anchor].commits = [CommitView(one.id, one.author, one.at, one.subject) for one in commits]


def note_views(
    context: RequestContext, shown: Sequence[Note], anchors: Mapping[int, Sequence[AnchorView]]
) -> list[NoteView]:
    names = {repository.id: repository.name for repository in repositories.every(context.database)}
    rivals = conflicts.rivals(context.database, (note.id for note in shown))
    successors = notes.get(context.database, (note.superseded_by for note in shown if note.superseded_by))
    retired = [note.id for note in shown if note.retired_at]
    requests = removals.awaiting_approval(context.database, retired) if retired else {}

    def view(note: Note) -> NoteView:
        tied = list(anchors.get(note.id, ()))
        worst = min(tied, key=lambda anchor: URGENCY.index((anchor.state, anchor.grade)), default=None)
        about = (note.public_id, note.text, note.kind, note.namespace, note.key, names.get(note.repository or 0))
        times = (timestamp(note.created_at), timestamp(note.updated_at))
        successor = successors.get(note.superseded_by or 0)
        return NoteView(
            *about,
            note.version,
            note.author,
            *times,
            bool(note.retired_at),
            worst and worst.state,
            tied,
            tags=list(note.tags),
            pinned=note.pinned,
            session=note.session,
            confidence=note.confidence,
            origin=note.origin,
            task_state=note.task_state,
            owner=note.owner,
            expires_at=None if note.expires_at is None else timestamp(note.expires_at),
            superseded_at=None if note.superseded_at is None else timestamp(note.superseded_at),
            superseded_by=successor.public_id if successor and successor.namespace in context.caller.reads else None,
            conflicts=[RivalView(*astuple(rival)[1:]) for rival in rivals[note.id]],
            awaits_approval=requests.get(note.id),
        )

    return [view(note) for note in shown]


def version_view(version: NoteVersion) -> VersionView:
    return VersionView(**{**asdict(version), "at": timestamp(version.at)})


def timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="seconds")


def in_utc(written: str) -> str:
    """Git accepts dates that Python does not, which stay as they are."""
    try:
        return timestamp(datetime.fromisoformat(written).timestamp())
    except (ValueError, OverflowError):
        return written


def _in_files(
    context: RequestContext, revision: Revision, paths: set[str]
) -> tuple[AnchorStates | None, dict[int, Position]]:
    if not repositories.has_anchors(context.database, revision.repository.id):
        return None, {}
    states = states_of(context.home, revision)
    return states, states.in_files(paths)


def _owners(place: Place, symbols: Mapping[str, Symbol]) -> list[str]:
    if place.shape is not Shape.LINES:
        return [place.symbol_id] if place.symbol_id in symbols else []
    return [symbol.id for symbol in symbols.values() if is_on(place, symbol)]


def _briefs(
    context: RequestContext, states: AnchorStates | None, found: Mapping[int, Position]
) -> dict[int, NoteBrief]:
    if not (states and found):
        return {}
    note_of = anchor_store.notes_of(context.database, found)
    held = notes.get(context.database, note_of.values())
    active = {anchor: found[anchor] for anchor, note in note_of.items() if held[note].holds}
    rivals = conflicts.rivals(context.database, held)
    views = anchor_views(context, states, active)
    briefs = {}
    for anchor in sorted(active, key=lambda anchor: (urgency(active[anchor]), -anchor)):
        note, view = held[note_of[anchor]], views[anchor]
        warnings = view.contradictions + view.hints
        warnings += [f"conflicts with note {rival.public_id}: {rival.reason}" for rival in rivals[note.id]]
        about = (note.public_id, note.text, note.kind)
        briefs[anchor] = NoteBrief(*about, view.state, view.grade, view.on, warnings, note.author)
    return briefs


def _anchor_view(position: Position) -> AnchorView:
    place, verdict, trail = position.place, position.verdict, position.trail
    return AnchorView(
        position.state,
        place and _anchored_code(place),
        str(position.last_place),
        verdict.grade,
        [str(contradiction) for contradiction in verdict.contradictions],
        reason=trail.reason if trail.lost else "",
        candidates=[f"{one.path}:{one.line}" for one in trail.candidates] if position.state in STALE else [],
    )


def _anchored_code(place: Place) -> AnchoredCode:
    lines = (place.start_line, place.end_line)
    return AnchoredCode(place.name, place.path, place.line, place.qualified, place.kind, place.shape, *lines)
