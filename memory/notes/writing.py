"""A note that is yet to be saved, and the checks and masking that come before the write gate."""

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


class Draft(Struct, frozen=True, kw_only=True):
    text: str
    namespace: str
    kind: str = Kind.FACT
    key: str | None = None
    session: str | None = None
    at: float | None = None
    """When it was learned, if not now."""
    updated_at: float | None = None
    """For a note from elsewhere that was edited there after `at`."""
    tags: tuple[str, ...] = ()
    confidence: float = 1.0
    origin: str = Origin.PERSON
    pinned: bool = False
    expires_at: float | None = None
    task_state: str | None = None
    owner: str | None = None
    repository: int | None = None
    file: str | None = None
    """A hash of where the file lay that it was read from."""
    based_on: int = 0
    """With a key: the version that must still be its newest."""
    is_excerpt: bool = False
    """Whether it is taken from text that has lost its private sections. Out of context, a tag may read otherwise."""


def cleaned(database: Database, draft: Draft) -> tuple[Draft, list[str]]:
    """With defaults filled in and secrets masked, and the names of what was masked. Its text may come out empty."""
    text, masked = _cleaned_text(database, draft.text, draft.is_excerpt)
    if draft.kind not in notes.KINDS:
        raise InvalidInput(f"{draft.kind[:50]!r} is not a kind of note.", f"The kinds are {', '.join(Kind)}.")
    if not 0 <= draft.confidence <= 1:
        raise InvalidInput("Confidence is a number from 0 to 1.")
    if draft.kind != Kind.TASK and (draft.task_state or draft.owner):
        raise InvalidInput("Only a task has a state and an owner.")
    if draft.based_on and not draft.key:
        raise InvalidInput("A new note is based on a version only if it has a key.")
    lasts = (time.time() if draft.at is None else draft.at) + SCRATCH_SECONDS if draft.kind == Kind.SCRATCH else None
    return replace(
        draft,
        text=text,
        namespace=notes.checked_namespace(draft.namespace),
        key=label(database, draft.key, "A key", limits.KEY_CHARS),
        session=label(database, draft.session, "A session's name", limits.KEY_CHARS),
        tags=_cleaned_tags(database, draft.tags),
        expires_at=lasts if draft.expires_at is None else draft.expires_at,
        task_state=(draft.task_state or TaskState.OPEN) if draft.kind == Kind.TASK else None,
        owner=label(database, draft.owner, "An owner's name"),
    ), masked


def _cleaned_text(database: Database, text: str, is_excerpt: bool) -> masking.Masked:
    text = notes.checked_text(text)
    if is_excerpt:
        masked = masking.mask_with(masking.own_patterns(database), text)
    else:
        masked = masking.clean(database, text, "the text")
    return masked._replace(text=masked.text.strip())


def cleaned_actor(database: Database, actor: Actor) -> Actor:
    author = label(database, actor.author, "An author's name") or "unknown"
    source = actor.source and masking.clean(database, actor.source, "the source").text[: limits.KEY_CHARS]
    return Actor(author, actor.client, source)


def _cleaned_tags(database: Database, tags: Iterable[str]) -> tuple[str, ...]:
    distinct = tuple(filter(None, dict.fromkeys(label(database, tag, "A tag") for tag in tags)))
    if len(distinct) > limits.NOTE_TAGS:
        raise LimitExceeded(f"A note may have at most {limits.NOTE_TAGS} tags.")
    return distinct


def label(database: Database, given: str | None, what: str, longest: int = limits.NAME_CHARS) -> str | None:
    """None if it is blank. Labels that differ only in a secret stay different."""
    if not (given := (given or "").strip()):
        return None
    if len(given) > longest:
        raise LimitExceeded(f"{what} may have at most {longest:,} characters.")
    if (masked := masking.clean(database, given, what.lower()).text) == given:
        return given
    return f"{masked[: longest - 5]}~{blake2b(given.encode(errors='replace'), digest_size=2).hexdigest()}"


def _emptiness(text: str, masked: list[str]) -> str:
    """Why a masked text is not worth keeping, or empty."""
    if masked and not any(map(str.isalnum, masking.MASK.sub("", text))):
        return "all of it is private" if masked == [masking.PRIVATE] else "it holds nothing but a secret"
    return ""


_DUPLICATES_TRIED = 20


class Outcome(StrEnum):
    STORED = "stored"
    DUPLICATE = "duplicate"
    MERGED = "merged"
    CONFLICT = "conflict"
    REJECTED = "rejected"


class PendingAnchor(NamedTuple):
    """Code that a draft is to be anchored to."""

    place: Place
    blob: str
    beside: Collection[int]
    """Anchors that are known to be on that code already."""
    attach: Callable[[Note], None]


def bypasses_gate(kind: str, session: str | None) -> bool:
    """What happened, and what a document says, may well repeat or contradict something else."""
    return kind in (Kind.EPISODE, Kind.DOCUMENT) or session is not None


def _key_holders(database: Database, draft: Draft) -> list[Note]:
    """The notes that have the draft's key and are not superseded. There are two only in a conflict."""
    found = notes.with_key(database, draft.namespace, draft.key) if draft.key else []
    newest = max((note.version for note in found), default=0)
    if draft.based_on not in (0, newest):
        state = f"is now at version {newest}, not {draft.based_on}" if newest else "has no value"
        raise Conflict(f"The key {draft.key!r} {state}.", "Read it again, then repeat the write.")
    return found


def find_duplicate(
    database: Database, draft: Draft, holding_key: Sequence[Note], code: Sequence[PendingAnchor]
) -> Note | None:
    """A note that holds and says the same word for word, and that can take the draft's anchors and tags."""
    wording = conflicts.wording_hash(draft.text)
    if draft.key:
        same = [note for note in holding_key if note.holds and conflicts.wording_hash(note.text) == wording]
    elif bypasses_gate(draft.kind, draft.session):
        return None
    else:
        # Without the `+`, the index of rules would make SQLite compile this again for every value of `kind`.
        query = (
            "SELECT id FROM notes WHERE wording = ? AND namespace = (SELECT id FROM namespaces WHERE name = ?)"
            f" AND +kind = ? AND {notes.holding('notes')} ORDER BY id DESC LIMIT {_DUPLICATES_TRIED}"
        )
        with database.read() as connection:
            found = [note for (note,) in connection.execute(query, (wording, draft.namespace, draft.kind))]
        same = list(notes.get(database, found).values()) if found else []
    return next((note for note in same if _can_take(database, note, draft, code)), None)


def _missing_anchors(database: Database, note: Note, code: Sequence[PendingAnchor]) -> list[PendingAnchor]:
    """Those that the note lacks."""
    if not code:
        return []
    anchors = anchor_store.anchors_of(database, [note.id])[note.id]
    blobs = {tie.place.path: tie.blob for tie in code}
    # Someone may have tied it since `beside` was found.
    seen = {position.last_place for position in anchor_store.sighted(database, anchors, lambda _: blobs).values()}
    return [tie for tie in code if tie.place not in seen and not any(anchor in tie.beside for anchor in anchors)]


def _can_take(database: Database, note: Note, draft: Draft, code: Sequence[PendingAnchor]) -> bool:
    if any(getattr(note, field) != getattr(draft, field) for field in ("kind", "expires_at", "task_state", "owner")):
        return False
    if note.repository and draft.repository and note.repository != draft.repository:
        return False
    if len({*note.tags, *draft.tags}) > limits.NOTE_TAGS:
        return False
    anchors = len(anchor_store.anchors_of(database, [note.id])[note.id]) if code else 0
    return anchors + len(_missing_anchors(database, note, code)) <= limits.NOTE_ANCHORS


class Saved(Struct, frozen=True):
    outcome: Outcome
    reason: str
    note: Note | None
    """The new note, or the one that already said it. None if it was rejected."""
    others: Sequence[Note] = ()
    """Those that it superseded, or is in conflict with."""
    masked: Sequence[str] = ()


def save(database: Database, draft: Draft, actor: Actor, code: Sequence[PendingAnchor] = ()) -> Saved:
    """Looking at the neighbours and writing are one transaction, so writers cannot pass each other."""
    draft, masked = cleaned(database, draft)
    actor = cleaned_actor(database, actor)
    with database.write():
        if refusal := notes.write_refusal(database, draft.namespace) or _emptiness(draft.text, masked):
            return Saved(Outcome.REJECTED, refusal, None, masked=masked)
        holders = _key_holders(database, draft)
        outdated = draft.at is not None and any(draft.at < note.created_at for note in holders)
        if not outdated and (twin := find_duplicate(database, draft, holders, code)):
            return replace(_merge_into(database, twin, draft, actor, code), masked=masked)
        note = _insert(database, draft, actor)
        for tie in code:
            tie.attach(note)
        if outdated:
            return replace(_file_as_earlier(database, note, actor), masked=masked)
        return replace(_supersede_and_compare(database, note, holders, actor, note.created_at, code), masked=masked)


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
        connection.execute(
            "UPDATE notes SET text = ?, kind = ?, wording = ?, topic = ?, tags = ?, task_state = ?, owner = ?,"
            " expires_at = ?, version = ?, updated_at = ? WHERE id = ?",
            (
                *(new.text, new.kind, *hashes(new.text, new.kind, new.session), listed(new.tags)),
                *(new.task_state, new.owner, new.expires_at, version, now, note),
            ),
        )
        actor = cleaned_actor(database, actor)
        _keep_version(database, note, actor)
        notes.record(database, note, Action.EDITED, actor, f"version {version}{remark and ', '}{remark}")
        new = replace(new, version=version, updated_at=now)
        if (new.text, new.kind) != (old.text, old.kind):
            entities.store_from_text(connection, note, new.text, now)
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


def restore(database: Database, old: Note, actor: Actor) -> None:
    with database.write():
        winner = conflicts.winner_over(database, old)
        if old.key and old.superseded_at and not winner and notes.with_key(database, old.namespace, old.key):
            hint = f"`anchorline note revert {old.public_id} {old.version}` makes this its value again."
            raise Conflict(f"The key {old.key!r} has a newer value.", hint)
        if not old.holds:
            notes.restore(database, old.id, actor)
            conflicts.detect_restored(database, notes.get(database, [old.id])[old.id], winner)


def version_of(database: Database, note: Note, version: int) -> notes.NoteVersion:
    known = {one.version: one for one in (*notes.history(database, note), *notes.versions(database, note.id))}
    if version not in known:
        hint = f"`anchorline note history {note.public_id}` lists its versions."
        raise NotFound(f"Note {note.public_id} has no version {version}.", hint)
    return known[version]


def hashes(text: str, kind: str, session: str | None) -> tuple[int | None, int | None]:
    """For the columns `wording` and `topic`."""
    return None if bypasses_gate(kind, session) else conflicts.wording_hash(text), conflicts.topic_of(
        text, kind, session
    )


def _merge_into(
    database: Database, twin: Note, draft: Draft, actor: Actor, code: Sequence[PendingAnchor] = ()
) -> Saved:
    """Gives a note the anchors and tags of a draft that says the same."""
    ties, tags = _missing_anchors(database, twin, code), [tag for tag in draft.tags if tag not in twin.tags]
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


def _supersede_and_compare(
    database: Database, note: Note, holders: Sequence[Note], actor: Actor, at: float, code: Sequence[PendingAnchor] = ()
) -> Saved:
    """Lets a note that is new in its namespace supersede the other values of its key, and finds its conflicts."""
    superseded = [old for old in holders if not (old.pinned and old.holds)]
    for old in superseded:
        notes.supersede(database, old, note, actor, at)
    gated, beside = holders or not bypasses_gate(note.kind, note.session), {a for tie in code for a in tie.beside}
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
        entities.store_from_text(connection, note, draft.text, at)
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
