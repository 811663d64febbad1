"""The one way by which text gets into a note: masked, checked against its namespace, gated and versioned."""

from __future__ import annotations

import time
from collections.abc import Iterable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from ..core.errors import Conflict, InvalidInput, NotFound
from . import conflicts, drafts, entities, gate, namespaces, notes, statements
from .database import Database
from .drafts import Draft
from .gate import Outcome, Tie
from .notes import Action, Actor, Kind, Note, TaskState
from .rows import listed

__all__ = ["Draft", "Outcome", "Saved", "edit", "revert", "save"]


class Saved(Struct, frozen=True):
    outcome: Outcome
    reason: str
    note: Note | None
    """The new note, or the one that already said it. None if it was rejected."""
    others: Sequence[Note] = ()
    """Those that it superseded, or is in conflict with."""
    masked: Sequence[str] = ()


def save(database: Database, draft: Draft, actor: Actor, code: Sequence[Tie] = ()) -> Saved:
    """Looking at the neighbours and writing are one transaction, so writers cannot pass each other."""
    draft, masked = drafts.cleaned(database, draft)
    actor = drafts.cleaned_actor(database, actor)
    with database.write():
        if refusal := namespaces.refusal(database, draft.namespace) or drafts.says_nothing(draft.text, masked):
            return Saved(Outcome.REJECTED, refusal, None, masked=masked)
        holders = gate.holders(database, draft)
        outdated = draft.at is not None and any(draft.at < note.created_at for note in holders)
        if not outdated and (twin := gate.twin(database, draft, holders, code)):
            return replace(_absorb(database, twin, draft, actor, code), masked=masked)
        note = _insert(database, draft, actor)
        for tie in code:
            tie.attach(note)
        if outdated:
            return replace(_file_as_earlier(database, note, actor), masked=masked)
        return replace(_take_place(database, note, holders, actor, note.created_at, code), masked=masked)


def edit(
    database: Database,
    note: int,
    actor: Actor,
    *,
    text: str | None = None,
    kind: str | None = None,
    tags: Iterable[str] | None = None,
    task_state: str | None = None,
    owner: str | None = None,
    based_on: int = 0,
    remark: str = "",
    is_excerpt: bool = False,
) -> Note:
    """What is None stays as it is. `based_on`, if given, must still be the newest version."""
    if text is not None:
        text, masked = drafts.cleaned_text(database, text, is_excerpt)
        if refusal := drafts.says_nothing(text, masked):
            raise InvalidInput(f"The new text was rejected: {refusal}.")
    with database.write() as connection:
        old = notes.changeable(database, note)
        if based_on not in (0, old.version):
            message = f"Note {old.public_id} is now at version {old.version}, not {based_on}."
            raise Conflict(message, "Read it again, then repeat the edit.")
        is_task = (kind or old.kind) == Kind.TASK
        if not is_task and (task_state or owner):
            raise InvalidInput(f"Note {old.public_id} is not a task, so it has no state and no owner.")
        owner = old.owner if owner is None else drafts.label(database, owner, "An owner's name")
        new = replace(
            old,
            text=text or old.text,
            kind=kind or old.kind,
            tags=old.tags if tags is None else drafts.cleaned_tags(database, tags),
            task_state=(task_state or old.task_state or TaskState.OPEN) if is_task else None,
            owner=owner if is_task else None,
        )
        if new == old:
            return old
        now = time.time()
        if (new.kind == Kind.SCRATCH) != (old.kind == Kind.SCRATCH):
            new = replace(new, expires_at=now + drafts.SCRATCH_SECONDS if new.kind == Kind.SCRATCH else None)
        version = max(old.version, notes.newest_version(database, old.namespace, old.key)) + 1
        connection.execute(
            "UPDATE notes SET text = ?, kind = ?, wording = ?, topic = ?, tags = ?, task_state = ?, owner = ?,"
            " expires_at = ?, version = ?, updated_at = ? WHERE id = ?",
            (
                *(new.text, new.kind, *hashes(new.text, new.kind, new.session), listed(new.tags)),
                *(new.task_state, new.owner, new.expires_at, version, now, note),
            ),
        )
        actor = drafts.cleaned_actor(database, actor)
        _keep_version(database, note, actor)
        notes.record(database, note, Action.EDITED, actor, f"version {version}{remark and ', '}{remark}")
        new = replace(new, version=version, updated_at=now)
        if (new.text, new.kind) != (old.text, old.kind):
            entities.take_from(connection, note, new.text, now)
            conflicts.detect(database, new)
        return new


def revert(database: Database, note: int, version: int, actor: Actor, based_on: int = 0) -> Note:
    """Saves an earlier version as the newest. It may be one of an earlier value of the note's key."""
    with database.write():
        then = version_of(database, notes.get(database, [note])[note], version)
        content = {"text": then.text, "kind": then.kind, "tags": then.tags, "task_state": then.task_state}
        remark = f"back to version {version}"
        content |= {"owner": then.owner or "", "is_excerpt": True}
        return edit(database, note, actor, **content, based_on=based_on, remark=remark)


def version_of(database: Database, note: Note, version: int) -> notes.NoteVersion:
    known = {one.version: one for one in (*notes.history(database, note), *notes.versions(database, note.id))}
    if version not in known:
        hint = f"`anchorline note history {note.public_id}` lists its versions."
        raise NotFound(f"Note {note.public_id} has no version {version}.", hint)
    return known[version]


def hashes(text: str, kind: str, session: str | None) -> tuple[int | None, int | None]:
    """For the columns `wording` and `topic`."""
    return None if gate.bypasses(kind, session) else statements.wording(text), conflicts.topic_of(text, kind, session)


def _absorb(database: Database, twin: Note, draft: Draft, actor: Actor, code: Sequence[Tie] = ()) -> Saved:
    """Gives a note the anchors and tags of a draft that says the same."""
    ties, tags = gate.new_ties(database, twin, code), [tag for tag in draft.tags if tag not in twin.tags]
    if tags:
        twin = edit(database, twin.id, actor, tags=(*twin.tags, *tags))
    for tie in ties:
        tie.attach(twin)
    if draft.pinned:
        notes.pin(database, twin.id, actor, True)
    twin = notes.get(database, [twin.id])[twin.id]
    if ties:
        conflicts.detect(database, twin, {anchor for tie in code for anchor in tie.beside})
    if not (added := [f"the anchor {tie.place}" for tie in ties] + [f"the tag {tag}" for tag in tags]):
        return Saved(Outcome.DUPLICATE, f"note {twin.public_id} says the same", twin)
    notes.record(database, twin.id, Action.MERGED, actor, "said again")
    return Saved(Outcome.MERGED, f"note {twin.public_id} says the same, and now has {', '.join(added)}", twin)


def _take_place(
    database: Database, note: Note, holders: Sequence[Note], actor: Actor, at: float, code: Sequence[Tie] = ()
) -> Saved:
    """Lets a note that is new in its namespace supersede the other values of its key, and finds its conflicts."""
    superseded = [old for old in holders if not (old.pinned and old.holds)]
    for old in superseded:
        notes.supersede(database, old, note, actor, at)
    gated, beside = holders or not gate.bypasses(note.kind, note.session), {a for tie in code for a in tie.beside}
    if (
        gated
        and conflicts.detect(database, note, beside)
        and (rivals := conflicts.rivals(database, [note.id])[note.id])
    ):
        reason = f"it conflicts with note {rivals[-1].public_id}: {rivals[-1].reason}"
        return Saved(Outcome.CONFLICT, reason, note, list(notes.get(database, (r.note for r in rivals)).values()))
    reason = f"it supersedes note {superseded[-1].public_id}" if superseded else "it is new"
    return Saved(Outcome.STORED, reason, note, superseded)


def _insert(database: Database, draft: Draft, actor: Actor) -> Note:
    at = time.time() if draft.at is None else draft.at
    row = {name: getattr(draft, name) for name in notes.GIVEN_COLUMNS}
    # The values of a key are numbered as one history, so a write can be based on any of them.
    row |= {"version": notes.newest_version(database, draft.namespace, draft.key) + 1, "author": actor.author}
    row |= dict(zip(("wording", "topic"), hashes(draft.text, draft.kind, draft.session), strict=True))
    with database.write() as connection:
        note = notes.insert(
            database, draft.namespace, row | {"created_at": at, "updated_at": max(at, draft.updated_at or at)}
        )
        _keep_version(database, note, actor)
        notes.record(database, note, Action.ADDED, actor, at=at)
        entities.take_from(connection, note, draft.text, at)
        return notes.get(database, [note])[note]


def _file_as_earlier(database: Database, note: Note, actor: Actor) -> Saved:
    """A value that is older than its key's current one held only until the next."""
    same_key = "key = ?1 AND namespace = (SELECT namespace FROM notes WHERE id = ?2) AND id != ?2"
    values = (note.key, note.id, note.created_at)
    with database.write() as connection:
        query = f"SELECT id FROM notes WHERE {same_key} AND created_at > ?3 ORDER BY created_at LIMIT 1"
        (following,) = notes.get(database, connection.execute(query, values).fetchone()).values()
        connection.execute(
            f"UPDATE notes SET superseded_at = ?3, superseded_by = ?2 WHERE {same_key}"
            " AND created_at <= ?3 AND superseded_at > ?3",
            values,
        )
        notes.supersede(database, note, following, actor, following.created_at)
        reason = f"it is older than note {following.public_id}, which supersedes it"
        return Saved(Outcome.STORED, reason, notes.get(database, [note.id])[note.id])


def _keep_version(database: Database, note: int, actor: Actor) -> None:
    with database.write() as connection:
        connection.execute(
            "INSERT INTO note_versions SELECT id, version, kind, text, ?, ?, ?, updated_at, tags, task_state, owner,"
            " NULL, 0 FROM notes WHERE id = ?",
            (actor.author, actor.client, actor.source, note),
        )
