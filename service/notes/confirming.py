"""Confirming notes against today's code: by id, or all that a commit or a concern raised."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from hashlib import sha256
from itertools import chain
from typing import Annotated, Literal, NamedTuple

from msgspec import UNSET, Meta, Struct, field
from msgspec.structs import replace

from ...anchors.model import Commit, Concern, State, Target
from ...core import limits
from ...core.errors import Conflict, Forbidden, InvalidInput
from ...memory.anchors import anchor_store
from ...memory.anchors.anchor_store import Position, urgency
from ...memory.masking.masking import Notices
from ...memory.notes import notes, undo
from ...memory.notes.notes import Action, Actor, Note
from ...memory.notes.undo import Decided
from ...memory.repositories import repositories
from ..code.resolving import ResolvedCommit, Revision
from ..context import RequestContext
from ..requests import text_field
from ..staleness import vouching
from ..staleness.ancestry import commits_between, describe
from ..staleness.evidence import causes, diffs
from .note_context import NoteContext, NoteDecision, NoteId, Override, changed_since_seen
from .overrides import contradictions_at, record_override, refusal
from .views import NoteView

Positions = Mapping[int, Position]
Code = Mapping[int, vouching.Captured]
Cause = Literal["contradicted", "gone", "unsure", "concern", "commit", "changed", "forbidden"]


class NoteConfirmRequest(NoteDecision, kw_only=True):
    ids: Annotated[
        list[NoteId],
        Meta(description="With `commit` or `concern`, choose only among these.", max_length=limits.NOTES_AT_ONCE),
        Meta(extra={"positional": True}),
    ] = field(default_factory=list)
    commit: Annotated[str, text_field("The notes that this commit, or the range A..B, made stale.")] = ""
    concern: Annotated[
        Literal["affected", "unrelated"] | None, Meta(description="The notes with a change of this concern.")
    ] = None
    partial: Annotated[bool, Meta(description="Of `ids`, confirm the stale ones that can be, and list the rest.")] = (
        False
    )
    dry_run: Annotated[bool, Meta(description="Only say what would be confirmed.")] = False
    override: Override = False


class LeftNote(Struct):
    id: str
    text: str
    cause: Annotated[
        Cause,
        Meta(description="`concern` and `commit`: it has another than was asked for. `changed`: since it was seen."),
    ]
    reason: str


class ConfirmedNotes(Struct):
    notes: list[NoteView]
    left: Annotated[list[LeftNote], Meta(description="What was chosen, and not confirmed.")] = []
    notices: Notices = UNSET


class _Selection(NamedTuple):
    """The commits and the concern for which notes are to be confirmed. None stands for any."""

    commits: set[str] | None
    concern: Concern | None

    def takes(self, position: Position, caused_by: Sequence[Commit]) -> bool:
        if self.commits is None:
            return self.concern in (None, position.concern)
        return any(commit.id in self.commits for commit in caused_by)

    def objection(self, stale: Positions, caused_by: Mapping[int, Sequence[Commit]]) -> tuple[Cause, str] | None:
        """Return why a note with these stale anchors needs a decision that the selection does not make."""
        worst = min(stale.values(), key=urgency)
        if worst.concern is Concern.CONTRADICTED:
            return "contradicted", f"the code contradicts it: {contradictions_at(stale)}"
        if lost := _lost(stale):
            return "gone" if lost.state is State.GONE else "unsure", f"{lost.last_place} is {lost.state}"
        if self.concern not in (None, worst.concern):
            return "concern", f"the change to {worst.last_place} is {worst.concern}, not {self.concern}"
        for anchor in stale if self.commits is not None else ():
            others = [commit for commit in caused_by[anchor] if commit.id not in (self.commits or ())]
            if others or not caused_by[anchor]:
                other = f"{others[-1].id[:8]} {others[-1].subject}".strip() if others else "another commit"
                return "commit", f"{stale[anchor].last_place} was also changed by {other}"
        return None


def note_confirm(context: RequestContext, request: NoteConfirmRequest) -> ConfirmedNotes:
    """Vouch for notes against today's code. Of `ids`, all are confirmed or none is.

    `commit`, `concern` and `partial` confirm those that they can, and list the rest.
    """
    note_context, database = NoteContext(context, request), context.database
    is_selection = bool(request.commit or request.concern or request.partial)
    if not (request.ids or request.commit or request.concern):
        raise InvalidInput("Say which notes to confirm: by their ids, by a commit or by a concern.")
    if is_selection and request.override:
        raise InvalidInput("A contradiction is overridden only for notes that are named by their ids alone.")
    wanted = {note.id: note for note in (notes.named(database, given) for given in request.ids)}
    left: list[LeftNote] = []
    if is_selection:
        wanted, left = _select(note_context, request, list(wanted) or None)
    found = _positions(note_context, wanted)
    for note in wanted.values():
        _require_confirmable(note_context, note, found.get(note.id), request.override)
    code = capture(note_context, {anchor: own[anchor] for own in found.values() for anchor in own})
    code_of = {note: {anchor: code[anchor] for anchor in own if anchor in code} for note, own in found.items()}
    for note in unseen_code(note_context, [wanted[note] for note in found], code_of):
        if not is_selection:
            raise changed_since_seen(f"The code of note {note.public_id} has")
        left.append(LeftNote(note.public_id, note.text, "changed", "its code has changed since it was shown"))
        del wanted[note.id]
    if wanted and not request.dry_run:
        actor = note_context.actor()
        with note_context.lock(wanted.values()), undo.recording_each(database, Decided.CONFIRMED, actor, list(wanted)):
            with note_context.deciding():
                for note in wanted.values():
                    confirm(note_context, note, found.get(note.id, {}), code_of.get(note.id, {}), actor)
            note_context.judge_again(*wanted.values())
    return ConfirmedNotes(note_context.views(list(wanted)), left)


def confirm(note_context: NoteContext, note: Note, found: Positions, code: Code, actor: Actor, how: str = "") -> None:
    """Vouch for a note whose anchors were at `found`, and put that in its story. The caller holds the lock."""
    database = note_context.database
    with database.write():
        database.caller.require_write(note.namespace)  # That is enough in every mode, since the note stays as it is.
        now = notes.get(database, [note.id]).get(note.id)
        if now is None or notes.in_use(now).text != note.text:
            raise Conflict(f"Note {note.public_id} has just been edited or erased.", "Read it again.")
        note_context.vouch(note, code, actor)
        revisions = list(map(note_context.revision_in, anchor_store.by_repository(database, code)))
        detail = how or "; ".join(_describe(revision, named=len(revisions) > 1) for revision in revisions)
        notes.record(database, note.id, Action.CONFIRMED, actor, detail)
        record_override(note_context, note, contradictions_at(found), actor)


def override_or_warn(note_context: NoteContext, note: Note, actor: Actor, override: bool) -> NoteView:
    """Return the view of a note just written. If the code contradicts it, confirm it anyway or add a warning."""
    view = note_context.view(note)
    if view.concern is not Concern.CONTRADICTED:
        return view
    found = note_context.positions(note)
    if not (override and note_context.is_about(note)):
        error = refusal(note_context, note.public_id, contradictions_at(found), "confirm it")
        return replace(view, notices=[f"{error.message} It stays flagged. {error.hint}"])
    with note_context.lock([note]):
        confirm(note_context, note, found, capture(note_context, found), actor)
        note_context.judge_again(note)
    return note_context.view(note)


def capture(note_context: NoteContext, found: Positions) -> dict[int, vouching.Captured]:
    """Return the caller's code at each anchor that has a place."""
    targets = {anchor: Target.of(position.place) for anchor, position in found.items() if position.place}
    pool, code = note_context.context.home.pool, dict[int, vouching.Captured]()
    for repository, anchors in anchor_store.by_repository(note_context.database, targets).items():
        captured = vouching.capture(pool, note_context.revision_in(repository), [targets[a] for a in anchors])
        code |= zip(anchors, captured, strict=True)
    return {anchor: code[anchor] for anchor in targets}


def unseen_code(note_context: NoteContext, shown: Sequence[Note], code_of: Mapping[int, Code]) -> list[Note]:
    """Return the notes whose code, or what that depends on, is not what the caller was shown."""
    seen, then = note_context.seen, note_context.as_seen()
    if seen is None or not shown:
        return []
    for note in shown:
        note_context.require_seen_anchors(note)
    anchors, unseen = list(chain(*(code_of[note.id] for note in shown))), set()
    if then is not note_context:
        earlier = capture(then, then.positions_of(anchors))
        for note in shown:
            if any(_content(earlier.get(anchor)) != _content(code) for anchor, code in code_of[note.id].items()):
                unseen.add(note.id)
    # A commit stands for the code of one repository, so only a diff shows that a change in another was seen.
    today = {
        anchor: diff.whole
        for states, own in note_context.judged(anchors)
        if seen.diffs or not note_context.is_here(states.branch.repository.id)
        for anchor, diff in diffs(states, states.positions(own)).items()
    }
    for note in shown:
        text = "".join(today.get(anchor, "") for anchor in code_of[note.id])
        digest = sha256(text.encode(errors="replace")).hexdigest()
        if (text or seen.diffs) and seen.diffs.get(note.public_id) != digest:
            unseen.add(note.id)
    return [note for note in shown if note.id in unseen]


def require_here(note_context: NoteContext, note: Note) -> None:
    """Refuse a note that is only about other repositories than the request's."""
    if note.repository and not note_context.is_about(note):
        database = note_context.database
        readable = anchor_store.anchored_in(database, note)
        name = repositories.get(database, next(iter(readable), note.repository)).name
        if name not in note_context.context.caller.repositories:
            raise Forbidden(f"Note {note.public_id} is about a repository that you may not use.")
        hint = f"Run this in a checkout of it, or add `--repo {name}`."
        raise InvalidInput(f"Note {note.public_id} is about the code of {name}.", hint)


def _select(
    note_context: NoteContext, request: NoteConfirmRequest, among: Collection[int] | None
) -> tuple[dict[int, Note], list[LeftNote]]:
    """Return the notes that the request's commit and concern settle, and those that they choose but do not settle."""
    database, repository = note_context.database, note_context.revision.repository.id
    commits = _commits(note_context.context.resolve(request), request.commit) if request.commit else None
    selection = _Selection(commits, Concern(request.concern) if request.concern else None)
    stale = note_context.stale(repository)
    by_note: dict[int, dict[int, Position]] = {}
    for anchor, note in anchor_store.notes_of(database, stale).items():
        by_note.setdefault(note, {})[anchor] = stale[anchor]
    listed = notes.select(database, notes.Filter(), by_note if among is None else by_note.keys() & set(among))
    caused_by: dict[int, list[Commit]] = {}
    for states, own in note_context.judged(chain(*(by_note[note] for note in listed)) if request.commit else ()):
        caused_by |= causes(states, {anchor: stale[anchor] for anchor in own})
    chosen = [n for n in listed if any(selection.takes(stale[a], caused_by.get(a, ())) for a in by_note[n])]
    settled, left = {}, []
    for note in notes.in_order(database, chosen):
        if objection := selection.objection(by_note[note.id], caused_by) or _lack_of_rights(note_context, note):
            left.append(LeftNote(note.public_id, note.text, *objection))
        else:
            settled[note.id] = note
    return settled, left


def _lack_of_rights(note_context: NoteContext, note: Note) -> tuple[Cause, str] | None:
    if note.namespace in note_context.database.caller.writes:
        return None
    return "forbidden", f"you may not write to {note.namespace}"


def _commits(resolved: ResolvedCommit, spelling: str) -> set[str]:
    """Return the commits of a range A..B, or one commit with those that it merges."""
    first, dots, last = spelling.partition("...") if "..." in spelling else spelling.partition("..")
    if dots:
        return set(commits_between(resolved.objects, resolved.commit(first or "HEAD"), resolved.commit(last or "HEAD")))
    commit = resolved.commit(spelling)
    parents = describe(resolved.objects, commit).parents
    return set(commits_between(resolved.objects, parents[0], commit)) if parents[1:] else {commit}


def _positions(note_context: NoteContext, wanted: Mapping[int, Note]) -> dict[int, dict[int, Position]]:
    """Return the positions of each anchored note's anchors, one of which must be in the request's repository."""
    anchors = anchor_store.anchors_of(note_context.database, wanted)
    for note in anchors:
        require_here(note_context, notes.in_use(wanted[note]))
    found = note_context.positions_of(list(chain(*anchors.values())))
    return {note: {anchor: found[anchor] for anchor in own if anchor in found} for note, own in anchors.items()}


def _require_confirmable(note_context: NoteContext, note: Note, found: Positions | None, override: bool) -> None:
    """Refuse a note that has a lost anchor, whose code has not reached this branch, or that the code contradicts."""
    name = notes.in_use(note).public_id
    if found is None:
        return
    how = f" with `anchorline note move {name} SYMBOL`" if note_context.context.client == "cli" else ""
    if lost := _lost(found):
        place = next(spelled for anchor, spelled in note_context.spellings(found).items() if found[anchor] is lost)
        message = f"Note {name} cannot be confirmed: {place} is {lost.state} on this branch."
        raise Conflict(message, f"Move it to other code{how}, or retire it.")
    if all(position.state is State.PENDING for position in found.values()):
        message = f"Note {name} cannot be confirmed: its code has not reached this branch."
        raise Conflict(message, f"If the code is here in another form, move the note there{how}.")
    if (contradictions := contradictions_at(found)) and not override:
        raise refusal(note_context, name, contradictions)


def _lost(found: Positions) -> Position | None:
    return next((position for position in found.values() if position.state in (State.GONE, State.UNSURE)), None)


def _content(code: vouching.Captured | None) -> object:
    """Return what a vouch would be for, without the lines and blobs that other edits shift."""
    if code is None:
        return None
    dependencies = {(used.reliance, used.name, used.value, used.version.source) for used in code.dependencies}
    return code.version.source, code.version.blob, dependencies


def _describe(revision: Revision, *, named: bool) -> str:
    branch = f" on {revision.branch}" if revision.branch else ""
    name = f" of {revision.repository.name}" if named else ""
    return f"at {revision.head[:8]}{branch}{name}{', with uncommitted edits' if revision.uncommitted else ''}"
