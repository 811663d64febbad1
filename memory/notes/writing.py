"""Saving and editing notes. Each new one is checked and masked, then compared with the others by the write gate."""

from __future__ import annotations

import time
from collections.abc import Callable, Collection, Iterable, Sequence
from enum import StrEnum
from hashlib import blake2b
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from ...anchors.model import Place
from ...core import limits
from ...core.errors import Conflict, InvalidInput, LimitExceeded, NotFound
from ..anchors import anchor_store
from ..db.database import Database, listed
from ..masking import masking
from . import conflicts, entities, notes
from .notes import Action, Actor, Kind, Note, Origin, TaskState

SCRATCH_SECONDS = 24 * 3_600

_DUPLICATES_TRIED = 20
_EDITED_COLUMNS = ("text", "kind", "task_state", "owner", "expires_at", "version", "updated_at")


class Draft(Struct, frozen=True, kw_only=True):
    """A note that is yet to be saved."""

    text: str
    namespace: str
    kind: str = Kind.FACT
    key: str | None = None
    session: str | None = None
    at: float | None = None
    """The time at which it was learned, if not now."""
    updated_at: float | None = None
    """The time of its last edit, for a note that was edited elsewhere after `at`."""
    tags: tuple[str, ...] = ()
    confidence: float = 1.0
    origin: str = Origin.PERSON
    pinned: bool = False
    expires_at: float | None = None
    task_state: str | None = None
    owner: str | None = None
    repository: int | None = None
    file: str | None = None
    """A hash of the location of the file that it was read from."""
    based_on: int = 0
    """The version that must still be the newest of its key, or 0."""
    is_excerpt: bool = False
    """Whether it is taken from text that has lost its private sections. Out of context, a tag may read otherwise."""


class Outcome(StrEnum):
    STORED = "stored"
    DUPLICATE = "duplicate"
    MERGED = "merged"
    CONFLICT = "conflict"
    REJECTED = "rejected"


class PendingAnchor(NamedTuple):
    """The code that a draft is to be anchored to."""

    repository: int
    place: Place
    blob: str
    beside: Collection[int]
    """The anchors that are known to be on that code already."""
    attach: Callable[[Note], None]


class Saved(Struct, frozen=True):
    outcome: Outcome
    reason: str
    note: Note | None
    """The new note, or the one that already said it. None if it was rejected."""
    others: Sequence[Note] = ()
    """The notes that it superseded, or is in conflict with."""
    masked: Sequence[str] = ()


def cleaned(database: Database, draft: Draft) -> tuple[Draft, list[str]]:
    """Return the draft checked, masked and with its defaults, and the kinds of secret masked. Its text may be empty."""
    text, masked = _cleaned_text(database, draft.text, draft.is_excerpt)
    if draft.kind not in notes.KINDS:
        raise InvalidInput(f"{draft.kind[:50]!r} is not a kind of note.", f"The kinds are {', '.join(Kind)}.")
    if not 0 <= draft.confidence <= 1:
        raise InvalidInput("Confidence is a number from 0 to 1.")
    if draft.kind != Kind.TASK and (draft.task_state or draft.owner):
        raise InvalidInput("Only a task has a state and an owner.")
    if draft.based_on and not draft.key:
        raise InvalidInput("A new note is based on a version only if it has a key.")
    expiry = (time.time() if draft.at is None else draft.at) + SCRATCH_SECONDS if draft.kind == Kind.SCRATCH else None
    return replace(
        draft,
        text=text,
        namespace=notes.checked_namespace(draft.namespace),
        key=label(database, draft.key, "A key", limits.KEY_CHARS),
        session=label(database, draft.session, "A session's name", limits.KEY_CHARS),
        tags=_cleaned_tags(database, draft.tags),
        expires_at=expiry if draft.expires_at is None else draft.expires_at,
        task_state=(draft.task_state or TaskState.OPEN) if draft.kind == Kind.TASK else None,
        owner=label(database, draft.owner, "An owner's name"),
    ), masked


def cleaned_actor(database: Database, actor: Actor) -> Actor:
    author = label(database, actor.author, "An author's name") or "unknown"
    source = actor.source and masking.clean(database, actor.source, "the source").text[: limits.KEY_CHARS]
    return replace(actor, author=author, source=source)


def label(database: Database, given: str | None, what: str, longest: int = limits.NAME_CHARS) -> str | None:
    """Return a name checked and masked, or None if it is blank. Names that differ only in a secret stay distinct."""
    if not (given := (given or "").strip()):
        return None
    if len(given) > longest:
        raise LimitExceeded(f"{what} may have at most {longest:,} characters.")
    if (masked := masking.clean(database, given, what.lower()).text) == given:
        return given
    return f"{masked[: longest - 5]}~{blake2b(given.encode(errors='replace'), digest_size=2).hexdigest()}"


def bypasses_gate(kind: str, session: str | None) -> bool:
    """Return whether a note skips the write gate. Episodes and documents may well repeat or contradict others."""
    return kind in (Kind.EPISODE, Kind.DOCUMENT) or session is not None


def find_duplicate(
    database: Database, draft: Draft, holding_key: Sequence[Note], code: Sequence[PendingAnchor]
) -> Note | None:
    """Return a note that holds, says the same word for word, and can take the draft's anchors and tags."""
    wording = conflicts.wording_hash(draft.text)
    if draft.key:
        same = [note for note in holding_key if note.holds and conflicts.wording_hash(note.text) == wording]
    elif bypasses_gate(draft.kind, draft.session):
        return None
    else:
        # Without the `+`, the index of rules would make SQLite compile this again for every value of `kind`.
        query = (
            f"SELECT id FROM notes WHERE wording = ? AND {notes.IN_NAMESPACE} AND +kind = ?"
            f" AND {notes.holding('notes')} ORDER BY id DESC LIMIT {_DUPLICATES_TRIED}"
        )
        same = notes.from_query(database, query, wording, draft.namespace, draft.kind)
    return next((note for note in same if _can_take(database, note, draft, code)), None)


def save(database: Database, draft: Draft, actor: Actor, code: Sequence[PendingAnchor] = ()) -> Saved:
    """Pass a draft through the write gate. Comparing and writing are one transaction, so writers cannot race."""
    draft, masked = cleaned(database, draft)
    actor = cleaned_actor(database, actor)
    with database.write():
        if refusal := notes.write_refusal(database, draft.namespace) or _emptiness(draft.text, masked):
            return Saved(Outcome.REJECTED, refusal, None, masked=masked)
        holders = _key_holders(database, draft)
        outdated = draft.at is not None and any(draft.at < note.created_at for note in holders)
        if not outdated and (same := find_duplicate(database, draft, holders, code)):
            return replace(_merge_into(database, same, draft, actor, code), masked=masked)
        note = _insert(database, draft, actor)
        for pending in code:
            pending.attach(note)
        if outdated:
            return replace(_file_as_earlier(database, note, actor), masked=masked)
        return replace(_supersede_and_compare(database, note, holders, actor, code), masked=masked)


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
    """Save a new version of a note. A field that is None stays. `based_on`, if given, must be the newest version."""
    if text is not None:
        text, masked = _cleaned_text(database, text, is_excerpt)
        if refusal := _emptiness(text, masked):
            raise InvalidInput(f"The new text was rejected: {refusal}.")
    with database.write() as connection:
        old = notes.changeable(database, note)
        if based_on not in (0, old.version):
            message = f"Note {old.public_id} is now at version {old.version}, not {based_on}."
            raise Conflict(message, "Read it again, then repeat the edit.")
        is_task = (kind or old.kind) == Kind.TASK
        if not is_task and (task_state or owner):
            raise InvalidInput(f"Note {old.public_id} is not a task, so it has no state and no owner.")
        owner = old.owner if owner is None else label(database, owner, "An owner's name")
        new = replace(
            old,
            text=text or old.text,
            kind=kind or old.kind,
            tags=old.tags if tags is None else _cleaned_tags(database, tags),
            task_state=(task_state or old.task_state or TaskState.OPEN) if is_task else None,
            owner=owner if is_task else None,
        )
        if new == old:
            return old
        now = time.time()
        if (new.kind == Kind.SCRATCH) != (old.kind == Kind.SCRATCH):
            new = replace(new, expires_at=now + SCRATCH_SECONDS if new.kind == Kind.SCRATCH else None)
        version = max(old.version, notes.newest_version(database, old.namespace, old.key)) + 1
        new = replace(new, version=version, updated_at=now)
        columns = {name: getattr(new, name) for name in _EDITED_COLUMNS} | hashes(new.text, new.kind, new.session)
        notes.update(database, note, columns | {"tags": listed(new.tags)})
        actor = cleaned_actor(database, actor)
        _keep_version(database, note, actor)
        notes.record(database, note, Action.EDITED, actor, f"version {version}{remark and ', '}{remark}")
        if (new.text, new.kind) != (old.text, old.kind):
            entities.store_from_text(connection, note, new.text, now)
            conflicts.detect(database, new)
        return new


def change_key(database: Database, note: int, key: str, actor: Actor) -> None:
    """Give a note a key that no other has had, or none if `key` is blank."""
    new = label(database, key, "A key", limits.KEY_CHARS)
    with database.write():
        old = notes.changeable(database, note)
        if new == old.key:
            return
        if old.session or old.file:
            raise InvalidInput(f"Note {old.public_id} is part of a document or a conversation, which sets its key.")
        if notes.newest_version(database, old.namespace, new):
            raise Conflict(f"Another note in {old.namespace} has the key {new!r}.", "Edit that one, or choose another.")
        notes.set_key(database, note, new, actor)
        conflicts.detect(database, notes.load(database, note))


def revert(database: Database, note: int, version: int, actor: Actor, based_on: int = 0) -> Note:
    """Save an earlier version as the newest. It may be a version of an earlier value of the note's key."""
    with database.write():
        then = version_of(database, notes.load(database, note), version)
        content = {"text": then.text, "kind": then.kind, "tags": then.tags, "task_state": then.task_state}
        remark = f"back to version {version}"
        content |= {"owner": then.owner or "", "is_excerpt": True}
        return edit(database, note, actor, **content, based_on=based_on, remark=remark)


def restore(database: Database, old: Note, actor: Actor) -> None:
    """Bring back a note that is retired, expired or superseded, with the conflicts that it then has."""
    with database.write():
        winner = conflicts.winner_over(database, old)
        if old.key and old.superseded_at and not winner and notes.with_key(database, old.namespace, old.key):
            hint = f"`anchorline note revert {old.public_id} {old.version}` makes this its value again."
            raise Conflict(f"The key {old.key!r} has a newer value.", hint)
        if not old.holds:
            notes.restore(database, old.id, actor)
            conflicts.detect_restored(database, notes.load(database, old.id), winner)


def version_of(database: Database, note: Note, version: int) -> notes.NoteVersion:
    """Return a version of the note, or of another value of its key."""
    known = {kept.version: kept for kept in (*notes.history(database, note), *notes.versions(database, note.id))}
    if version not in known:
        hint = f"`anchorline note history {note.public_id}` lists its versions."
        raise NotFound(f"Note {note.public_id} has no version {version}.", hint)
    return known[version]


def hashes(text: str, kind: str, session: str | None) -> dict[str, int | None]:
    """Return the columns `wording` and `topic`, by which duplicates and conflicts are found."""
    wording = None if bypasses_gate(kind, session) else conflicts.wording_hash(text)
    return {"wording": wording, "topic": conflicts.topic_of(text, kind, session)}


def alike_in(database: Database, namespace: str, note: Note) -> list[Note]:
    """Return the notes of a namespace that saving a copy of `note` there may supersede, or be merged into."""
    if note.key:
        return notes.with_key(database, namespace, note.key)
    query = f"SELECT id FROM notes WHERE wording = ? AND {notes.IN_NAMESPACE} AND {notes.holding('notes')}"
    return notes.from_query(database, query, conflicts.wording_hash(note.text), namespace)


def _cleaned_text(database: Database, text: str, is_excerpt: bool) -> masking.Masked:
    text = notes.checked_text(text)
    if is_excerpt:
        masked = masking.mask_with(masking.own_patterns(database), text)
    else:
        masked = masking.clean(database, text, "the text")
    return masked._replace(text=masked.text.strip())


def _cleaned_tags(database: Database, tags: Iterable[str]) -> tuple[str, ...]:
    distinct = tuple(filter(None, dict.fromkeys(label(database, tag, "A tag") for tag in tags)))
    if len(distinct) > limits.NOTE_TAGS:
        raise LimitExceeded(f"A note may have at most {limits.NOTE_TAGS} tags.")
    return distinct


def _emptiness(text: str, masked: list[str]) -> str:
    """Return why a masked text is not worth keeping, or an empty string."""
    if masked and not masking.has_words(text):
        return "all of it is private" if masked == [masking.PRIVATE] else "it holds nothing but a secret"
    return ""


def _key_holders(database: Database, draft: Draft) -> list[Note]:
    """Return the notes that have the draft's key and are not superseded. Raise if it is based on an old version."""
    found = notes.with_key(database, draft.namespace, draft.key) if draft.key else []
    newest = max((note.version for note in found), default=0)
    if draft.based_on not in (0, newest):
        state = f"is now at version {newest}, not {draft.based_on}" if newest else "has no value"
        raise Conflict(f"The key {draft.key!r} {state}.", "Read it again, then repeat the write.")
    return found


def _missing_anchors(database: Database, note: Note, code: Sequence[PendingAnchor]) -> list[PendingAnchor]:
    """Return the pending anchors that the note lacks."""
    if not code:
        return []
    anchors = anchor_store.anchors_of(database, [note.id])[note.id]
    # Someone may have anchored the note there since `beside` was found.
    seen: set[tuple[int, Place]] = set()
    for repository, own in anchor_store.by_repository(database, anchors).items():
        blobs = {pending.place.path: pending.blob for pending in code if pending.repository == repository}
        sighted = anchor_store.sighted(database, own, lambda _, blobs=blobs: blobs)
        seen |= {(repository, position.last_place) for position in sighted.values()}
    return [new for new in code if (new.repository, new.place) not in seen and set(anchors).isdisjoint(new.beside)]


def _anchors_beside(code: Sequence[PendingAnchor]) -> set[int]:
    return {anchor for pending in code for anchor in pending.beside}


def _can_take(database: Database, note: Note, draft: Draft, code: Sequence[PendingAnchor]) -> bool:
    if any(getattr(note, field) != getattr(draft, field) for field in ("kind", "expires_at", "task_state", "owner")):
        return False
    if note.repository and draft.repository and draft.repository not in anchor_store.repositories_of(database, note):
        return False
    if len({*note.tags, *draft.tags}) > limits.NOTE_TAGS:
        return False
    anchors = len(anchor_store.anchors_of(database, [note.id])[note.id]) if code else 0
    return anchors + len(_missing_anchors(database, note, code)) <= limits.NOTE_ANCHORS


def _merge_into(database: Database, note: Note, draft: Draft, actor: Actor, code: Sequence[PendingAnchor]) -> Saved:
    """Give a note the anchors and tags of a draft that says the same."""
    missing, tags = _missing_anchors(database, note, code), [tag for tag in draft.tags if tag not in note.tags]
    if tags:
        note = edit(database, note.id, actor, tags=(*note.tags, *tags))
    for pending in missing:
        pending.attach(note)
    if draft.pinned:
        notes.pin(database, note.id, actor, True)
    note = notes.load(database, note.id)
    if missing:
        conflicts.detect(database, note, _anchors_beside(code))
    if not (added := [f"the anchor {pending.place}" for pending in missing] + [f"the tag {tag}" for tag in tags]):
        is_undoable = database.exists("SELECT 1 FROM decision_notes WHERE note = ? AND before IS NULL", note.id)
        if is_undoable and actor.author != note.author:
            # Undoing the decision that made the note would now take away what this author has said too.
            notes.record(database, note.id, Action.MERGED, actor, "said again")
        return Saved(Outcome.DUPLICATE, f"note {note.public_id} says the same", note)
    notes.record(database, note.id, Action.MERGED, actor, "said again")
    return Saved(Outcome.MERGED, f"note {note.public_id} says the same, and now has {', '.join(added)}", note)


def _supersede_and_compare(
    database: Database, note: Note, holders: Sequence[Note], actor: Actor, code: Sequence[PendingAnchor]
) -> Saved:
    """Supersede the other values of a new note's key, and find the note's conflicts."""
    superseded = [old for old in holders if not (old.pinned and old.holds)]
    for old in superseded:
        notes.supersede(database, old, note, actor, note.created_at)
    is_compared = holders or not bypasses_gate(note.kind, note.session)
    has_conflict = is_compared and conflicts.detect(database, note, _anchors_beside(code))
    if has_conflict and (rivals := conflicts.rivals(database, [note.id])[note.id]):
        reason = f"it conflicts with note {rivals[-1].public_id}: {rivals[-1].reason}"
        return Saved(Outcome.CONFLICT, reason, note, notes.in_order(database, [rival.note for rival in rivals]))
    reason = f"it supersedes note {superseded[-1].public_id}" if superseded else "it is new"
    return Saved(Outcome.STORED, reason, note, superseded)


def _insert(database: Database, draft: Draft, actor: Actor) -> Note:
    at = time.time() if draft.at is None else draft.at
    row = {name: getattr(draft, name) for name in notes.GIVEN_COLUMNS}
    # The values of a key are numbered as one history, so a write can be based on any of them.
    row |= {"version": notes.newest_version(database, draft.namespace, draft.key) + 1, "author": actor.author}
    row |= hashes(draft.text, draft.kind, draft.session)
    row |= {"created_at": at, "updated_at": max(at, draft.updated_at or at)}
    with database.write() as connection:
        note = notes.insert(database, draft.namespace, row)
        _keep_version(database, note, actor)
        notes.record(database, note, Action.ADDED, actor, at=at)
        entities.store_from_text(connection, note, draft.text, at)
        return notes.load(database, note)


def _file_as_earlier(database: Database, note: Note, actor: Actor) -> Saved:
    """Put a value that is older than its key's current one into the key's history, superseded by the next."""
    same_key = "key = ?1 AND namespace = (SELECT namespace FROM notes WHERE id = ?2) AND id != ?2"
    values = (note.key, note.id, note.created_at)
    with database.write() as connection:
        query = f"SELECT id FROM notes WHERE {same_key} AND created_at > ?3 ORDER BY created_at LIMIT 1"
        (following,) = notes.from_query(database, query, *values)
        connection.execute(
            f"UPDATE notes SET superseded_at = ?3, superseded_by = ?2 WHERE {same_key}"
            " AND created_at <= ?3 AND superseded_at > ?3",
            values,
        )
        notes.supersede(database, note, following, actor, following.created_at)
        reason = f"it is older than note {following.public_id}, which supersedes it"
        return Saved(Outcome.STORED, reason, notes.load(database, note.id))


def _keep_version(database: Database, note: int, actor: Actor) -> None:
    row = "id, version, kind, text, ?, ?, ?, updated_at, tags, task_state, owner, NULL, 0"
    statement = f"INSERT INTO note_versions SELECT {row} FROM notes WHERE id = ?"
    database.execute(statement, actor.author, actor.client, actor.source, note)
