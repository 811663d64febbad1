"""Notes and their anchors as answers show them."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from typing import Annotated, Any, TypeVar

from msgspec import UNSET, Meta, Struct
from msgspec.structs import replace

from ...anchors.model import Concern, Grade, Place, Shape, State
from ...core.code import Symbol, SymbolKind
from ...core.errors import AnchorlineError
from ...memory.anchors import anchor_store
from ...memory.anchors.anchor_store import MATCHING, STALE, URGENCY, Position
from ...memory.masking.masking import Notices
from ...memory.notes import conflicts, notes
from ...memory.notes.notes import Note
from ...memory.repositories import repositories
from ...memory.transfer import removals
from ..code.resolving import Revision
from ..context import RequestContext
from ..quoting import count, quoted, size_of
from ..staleness.evidence import causes, diffs
from ..staleness.review import states_of
from ..staleness.states import AnchorStates
from ..staleness.targets import qualified
from .elsewhere import revision_elsewhere

View = TypeVar("View", bound=Struct)

_BRIEF_BYTES = 400
# How much of one note a list shows as text.
_LISTED_BYTES = 1_000
_LISTED_ANCHORS = 3
_LISTED_COMMITS = 2
_LISTED_REMARKS = 2
_SUBJECT_BYTES = 160
_SOURCE_LINES = 40
_SOURCE_CHARS = 8_000
_CHANGED_LINE = re.compile(r"^(?!--- a/|\+\+\+ b/)[-+]", re.MULTILINE)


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


class Candidate(Struct):
    on: str
    name: str


class AnchorSource(Struct):
    """The code of an anchor as it is, or as it was last seen."""

    on: str
    state: State
    path: str
    line: int
    code: str
    more_lines: Annotated[int, Meta(description="How many lines after `code` are left out.")]
    candidates: Annotated[list[Candidate], Meta(description="Where the code may have gone.")]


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
    omitted_lines: Annotated[int, Meta(description="How many changed lines of `diff` are not in `excerpt`.")] = 0
    repo: Annotated[str, Meta(description="Its repository, if that is not the note's `repo`.")] = ""

    def seen_from_outside(self, repo: str) -> AnchorView:
        """Return the view with its places spelled for another repository than its own, `repo`."""
        candidates = [qualified(repo, candidate) for candidate in self.candidates]
        return replace(self, repo=repo, on=qualified(repo, self.on), candidates=candidates)

    def urgency(self) -> tuple[bool, bool, int]:
        """Return the key that sorts views as `anchor_store.urgency` sorts positions."""
        is_raised = self.state in STALE and self.concern is not Concern.UNRELATED
        return self.concern is not Concern.CONTRADICTED, not is_raised, URGENCY.index((self.state, self.grade))

    def concern_text(self, most: int | None = _LISTED_REMARKS) -> str:
        """Return the concern with its first contradictions and its reason."""
        return _concern_text(self.concern, [*self.contradictions[:most], self.why])

    def summary(self, most: int | None = _LISTED_REMARKS) -> str:
        """Return the state and its reasons on one line, with at most `most` remarks of each kind."""
        grade = f" ({self.grade})" if self.grade else ""
        concern = self.concern_text(most)
        candidates = f"see {', '.join(self.candidates[:most])}" if self.candidates else ""
        said = [f"{self.state}{grade} on {self.on}", concern, self.reason, candidates, *_some(self.hints, most)]
        return "; ".join(filter(None, said))

    def lines(self, *, in_full: bool = False) -> list[str]:
        """Return the summary, the commits and the excerpt. Unless `in_full`, only what a list has room for."""
        commits = self.commits if in_full else self.commits[-_LISTED_COMMITS:]
        lines = [f"{commit.id[:8]} {quoted(commit.subject, _SUBJECT_BYTES)}".strip() for commit in commits]
        if in_full or self.concern is not Concern.UNRELATED:
            lines += self.excerpt.splitlines()
        return [f"  {self.summary(None) if in_full else self.summary()}", *(f"    {line}" for line in lines)]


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
    key: str | None = None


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
    state: Annotated[State | None, Meta(description="That of its most urgent anchor.")]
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
    concern: Annotated[Concern | None, Meta(description="That of its most urgent anchor.")] = None
    expired: bool = False
    notices: Notices = UNSET

    def as_text(self) -> str:
        """Render the note for a list, where it must leave room for the others."""
        return "\n".join([self._heading(_LISTED_BYTES), *self.anchor_lines(), *self._rival_lines()])

    def as_full_text(self) -> str:
        """Render everything. Whole diffs come last, so that they are what a budget cuts."""
        anchors = sorted(self.anchors, key=AnchorView.urgency)
        lines = [self._heading(), *self._rival_lines()]
        lines += [line for anchor in anchors for line in anchor.lines(in_full=True)]
        for anchor in anchors:
            if anchor.omitted_lines or "…" in anchor.excerpt or (anchor.diff and not anchor.excerpt):
                lines += [f"  The whole diff of {anchor.on}:", *(f"    {line}" for line in anchor.diff.splitlines())]
        return "\n".join(lines)

    def anchor_lines(self) -> list[str]:
        """Return the most urgent anchor's lines, the summaries of the next, and a count of what that leaves out."""
        if not self.anchors:
            return []
        first, *others = sorted(self.anchors, key=AnchorView.urgency)
        shown = others[: _LISTED_ANCHORS - 1]
        left_out = {
            "more anchor": len(others) - len(shown),
            "earlier commit": len(first.commits[:-_LISTED_COMMITS]),
            "whole diff": bool(first.omitted_lines) + sum(bool(anchor.diff) for anchor in shown),
        }
        rest = ", ".join(count(number, noun) for noun, number in left_out.items() if number)
        lines = [*first.lines(), *(f"  {anchor.summary()}" for anchor in shown)]
        return [*lines, f"  Left out: {rest}. Use `get`."] if rest else lines

    def _heading(self, longest: int = 0) -> str:
        marks = [self.kind, self.task_state, self.owner and f"owner {self.owner}", self.key and f"key {self.key}"]
        marks += [self.pinned and "pinned", self.retired and "retired", self.superseded_at and "superseded"]
        marks += [self.expired and "expired", 0 < longest < size_of(self.text) and "cut (`get` has it all)"]
        about = f"{', '.join(mark for mark in marks if mark)}, by {quoted(self.author)}"
        return f"[{self.id}] {about}: {quoted(self.text, longest)}"

    def _rival_lines(self) -> list[str]:
        return [f"  conflicts with [{rival.id}]: {quoted(rival.text, _BRIEF_BYTES)}" for rival in self.conflicts]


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
    concern: Annotated[Concern | None, Meta(description="How much the change concerns the note, if `changed`.")] = None
    why: Annotated[str, Meta(description="The reason for `concern`, in a few words.")] = ""
    line: Annotated[int, Meta(description="The first line of what it is on. 0 if that is lost.")] = 0

    def as_text(self) -> str:
        remarks = filter(None, [_concern_text(self.concern, [self.why]), *self.warnings])
        warnings = "".join(f" ({remark})" for remark in remarks)
        return f"[{self.id}] {self.state}, by {quoted(self.author)}: {quoted(self.text, _BRIEF_BYTES)}{warnings}"


def notes_on(context: RequestContext, revision: Revision, symbols: Sequence[Symbol]) -> dict[str, list[NoteBrief]]:
    """Return the notes on each symbol, by its id, the most urgent first."""
    if not repositories.has_anchors(context.database, revision.repository.id):
        return {}
    states = states_of(context.home, revision)
    found = states.in_files({symbol.path for symbol in symbols})
    by_id = {symbol.id: symbol for symbol in symbols}
    under = {anchor: _symbols_under(place, by_id) for anchor, position in found.items() if (place := position.place)}
    result: dict[str, list[NoteBrief]] = {}
    for anchor, brief in note_briefs(
        context, states, {anchor: found[anchor] for anchor in under if under[anchor]}
    ).items():
        for symbol in under[anchor]:
            result.setdefault(symbol, []).append(brief)
    return result


def notes_in(context: RequestContext, revision: Revision, paths: Collection[str]) -> list[NoteBrief]:
    """Return every note on anything in these files, or on what was deleted from them, the most urgent first."""
    if not repositories.has_anchors(context.database, revision.repository.id):
        return []
    states = states_of(context.home, revision)
    return list(note_briefs(context, states, states.in_files(set(paths))).values())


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
    for anchor, hints in states.hints(found).items():
        views[anchor].hints += hints
    note_of = anchor_store.notes_of(database, found)
    current = notes.get(database, note_of.values())
    vouched_version = anchor_store.note_versions(database, (position.against for position in found.values()))
    matching = {anchor: current[note] for anchor, note in note_of.items() if found[anchor].state in MATCHING}
    edited = {a: note for a, note in matching.items() if vouched_version[found[a].against] < note.version}
    vouched_text = notes.vouched_texts(database, (found[anchor].against for anchor in edited)) if edited else {}
    for anchor, note in edited.items():
        if vouched_text.get(found[anchor].against) != note.text:
            views[anchor].hints.append("the note was edited after this form of the code was vouched for")
    return views


def with_graver_elsewhere(
    context: RequestContext, repository: int, views: Mapping[int, AnchorView]
) -> dict[int, AnchorView]:
    """Return the views of anchors in `repository`, each replaced by its note's raised anchor in another, if graver."""
    database, gravest = context.database, dict[int, AnchorView]()
    note_of = anchor_store.notes_of(database, views)
    anchors = anchor_store.anchors_elsewhere(database, repository, note_of.values())
    for other, there in anchor_store.by_repository(database, anchors).items() if anchors else ():
        with suppress(AnchorlineError):  # Its code is not on this server, as the note's own view says.
            states = states_of(context.home, revision_elsewhere(context, other))
            raised = {anchor: position for anchor, position in states.positions(there).items() if position.is_raised}
            for anchor, note in anchor_store.notes_of(database, raised).items():
                view = _anchor_view(raised[anchor]).seen_from_outside(states.branch.repository.name)
                gravest[note] = min(gravest.get(note, view), view, key=AnchorView.urgency)
    return {
        anchor: min(view, gravest.get(note_of.get(anchor, 0), view), key=AnchorView.urgency)
        for anchor, view in views.items()
    }


def add_evidence(states: AnchorStates, found: Mapping[int, Position], views: Mapping[int, AnchorView]) -> None:
    """Add to the view of each stale anchor its diff, and the commits that made it stale."""
    for anchor, diff in diffs(states, found).items():
        view = views[anchor]
        view.diff, view.excerpt = diff
        view.omitted_lines = max(len(_CHANGED_LINE.findall(diff.whole)) - len(_CHANGED_LINE.findall(diff.excerpt)), 0)
    for anchor, commits in causes(states, found).items():
        views[anchor].commits = [view_of(CommitView, commit) for commit in commits]


def anchor_source(position: Position, view: AnchorView) -> AnchorSource:
    """Return the start of an anchor's code. The position has its text."""
    source, place = position.trail.version.source, position.last_place
    shown = source[:_SOURCE_CHARS].splitlines()[:_SOURCE_LINES]
    named = zip(view.candidates, position.trail.candidates, strict=False)
    return AnchorSource(
        on=view.on,
        state=view.state,
        path=place.path,
        line=place.start_line,
        code="\n".join(shown),
        more_lines=len(source.splitlines()) - len(shown),
        candidates=[Candidate(on, candidate.qualified or candidate.name) for on, candidate in named],
    )


def note_views(
    context: RequestContext,
    shown: Sequence[Note],
    anchors: Mapping[int, Sequence[AnchorView]],
    seen_from: Mapping[int, int] | None = None,
) -> list[NoteView]:
    """Return the views of notes, given by note the views of their anchors and the repository they are spelled for."""
    names = {repository.id: repository.name for repository in repositories.every(context.database)}
    rivals = conflicts.rivals(context.database, (note.id for note in shown))
    successors = notes.get(context.database, (note.superseded_by for note in shown if note.superseded_by))
    retired = [note.id for note in shown if note.retired_at]
    requests = removals.awaiting_approval(context.database, retired) if retired else {}

    def view(note: Note) -> NoteView:
        own = list(anchors.get(note.id, ()))
        worst = min(own, key=AnchorView.urgency, default=None)
        successor = successors.get(note.superseded_by or 0)
        return view_of(
            NoteView,
            note,
            id=note.public_id,
            repo=names.get((seen_from or {}).get(note.id, note.repository) or 0),
            retired=bool(note.retired_at),
            expired=note.is_expired,
            state=worst and worst.state,
            concern=worst and worst.concern,
            anchors=own,
            tags=list(note.tags),
            superseded_by=successor.public_id if successor and successor.namespace in context.caller.reads else None,
            conflicts=[view_of(RivalView, rival, id=rival.public_id) for rival in rivals[note.id]],
            awaits_approval=requests.get(note.id),
        )

    return [view(note) for note in shown]


def view_of(view: type[View], source: object, **given: Any) -> View:
    """Build a view from `given`, and from the fields of `source` that have the view's names. Times become text."""
    for name, is_time in _fields_of(view):
        if name not in given and (value := getattr(source, name, UNSET)) is not UNSET:
            given[name] = timestamp(value) if is_time and isinstance(value, (float, int)) else value
    return view(**given)


@cache
def _fields_of(view: type[Struct]) -> list[tuple[str, bool]]:
    """Return the name of each field, and whether it is a time."""
    return [(name, name in ("at", "since", "until") or name.endswith("_at")) for name in view.__struct_fields__]


def timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="seconds")


def in_utc(written: str) -> str:
    """Convert a commit's date to UTC. A date that git accepts and Python does not stays as it is."""
    try:
        return timestamp(datetime.fromisoformat(written).timestamp())
    except (ValueError, OverflowError):
        return written


def _concern_text(concern: Concern | None, reasons: Iterable[str]) -> str:
    """Return a clause such as `unrelated: only logging`, or nothing without a concern."""
    return ": ".join(filter(None, [concern, "; ".join(filter(None, reasons))]))


def _some(hints: list[str], most: int | None) -> list[str]:
    """Return the first hints, and a count of the rest."""
    shown = hints[:most]
    return [*shown, count(rest, "more hint")] if (rest := len(hints) - len(shown)) else shown


def _spelling(place: Place) -> str:
    """Return what `--on` takes for a candidate. A line tells overloads apart, but would not mean a key or a section."""
    return str(place) if place.shape in (Shape.KEY, Shape.SECTION) else f"{place.path}:{place.line}"


def _symbols_under(place: Place, symbols: Mapping[str, Symbol]) -> list[str]:
    if place.shape is not Shape.LINES:
        return [own] if (own := place.symbol_id) in symbols else []
    return [symbol.id for symbol in symbols.values() if is_on(place, symbol)]


def note_briefs(context: RequestContext, states: AnchorStates, found: Mapping[int, Position]) -> dict[int, NoteBrief]:
    """Return the note of each anchor that the caller may read and that still holds, the most urgent first."""
    if not found:
        return {}
    note_of = anchor_store.notes_of(context.database, found)
    by_id = notes.get(context.database, note_of.values())
    active = {anchor: found[anchor] for anchor, note in note_of.items() if by_id[note].holds}
    rivals = conflicts.rivals(context.database, by_id)
    views = anchor_views(context, states, active)
    gravest, briefs = with_graver_elsewhere(context, states.branch.repository.id, views), {}
    for anchor in sorted(active, key=lambda anchor: (gravest[anchor].urgency(), -anchor)):
        note, view = by_id[note_of[anchor]], gravest[anchor]
        warnings = [f"the change is to {view.on}"] if view.repo else []
        warnings += view.contradictions + _some(view.hints, _LISTED_REMARKS + 1)
        warnings += [f"conflicts with note {rival.public_id}: {rival.reason}" for rival in rivals[note.id]]
        written = {"id": note.public_id, "text": note.text, "kind": note.kind, "author": note.author}
        line = place.start_line if (place := found[anchor].place) else 0
        briefs[anchor] = view_of(NoteBrief, view, on=views[anchor].on, line=line, warnings=warnings, **written)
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
        candidates=[_spelling(place) for place in trail.candidates] if position.state in STALE else [],
    )
