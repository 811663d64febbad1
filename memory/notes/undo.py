"""Undoing decisions on notes: storing what each replaced, and going back to that.

An undo is made of ordinary changes, such as a new version or a restore, so the story keeps both and `sync` passes it
on. It is refused once anything else has been done to one of the decision's notes.
"""

from __future__ import annotations

import secrets
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from enum import StrEnum
from typing import NamedTuple

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from ...core import limits
from ..access.caller import OWNER, Role
from ..anchors import withdrawing
from ..anchors.withdrawing import AnchorState
from ..db.database import EACH, Database, encoded, grouped, listed
from . import conflicts, erasing, notes, proposals, writing
from .conflicts import ConflictState
from .notes import Action, Actor, Note


class Decided(StrEnum):
    """What a decision did."""

    CONFIRMED = "confirmed"
    EDITED = "edited"
    MOVED = "moved"
    REVERTED = "reverted"
    RETIRED = "retired"
    RESTORED = "restored"
    PINNED = "pinned"
    UNPINNED = "unpinned"
    RESOLVED = "resolved"
    PROMOTED = "promoted"
    APPROVED = "approved"
    DECLINED = "declined"
    ACCEPTED = "accepted"
    REJECTED = "rejected"


class NoteState(Struct, frozen=True, omit_defaults=True):
    """A note at one moment, with a version in place of its text. It is stored, so fields may never be renamed."""

    last_act: int
    version: int
    repository: int | None
    key: str | None
    confidence: float
    expires_at: float | None
    pinned: bool
    is_retired: bool
    is_superseded: bool
    superseded_by: int | None
    anchors: dict[int, AnchorState] = {}
    conflicts: dict[int, tuple[ConflictState, str]] = {}
    """The state and the reason of its open conflict with each other note of the decision."""
    promotion: tuple[int, str, float] | None = None
    """The namespace, the author and the time of the request to promote it."""


class Decision(NamedTuple):
    """One request that can be undone, in whole or in part."""

    public_id: str
    action: Decided
    client: str
    at: float
    parts: list[int]
    """Its rows that can still be undone: one, or one for each note of a request on several."""


_LAST_ACT = "(SELECT coalesce(max(id), 0) FROM note_actions WHERE note = {})".format
_PARTS_AT_ONCE = 100
_PAUSE_SECONDS = 0.005
_STATE = msgspec.json.Decoder(NoteState)
_REVIEWS_OF_PROMOTIONS = f"('{Decided.APPROVED}', '{Decided.DECLINED}')"


@contextmanager
def recording(
    database: Database,
    action: Decided,
    actor: Actor,
    affected: Sequence[int],
    *,
    namespace: str = "",
    proposal: int | None = None,
) -> Iterator[None]:
    """Store the block's changes to these notes, and to those that it makes, as one decision.

    The caller is in a transaction, or else holds the locks of the notes' repositories and makes no note. `namespace` is
    that of the proposal or the promotion which is decided.
    """
    with database.read() as connection:
        is_alone = connection.in_transaction
    first_act, newest_note = notes.last_act(database), database.value("SELECT max(id) FROM notes") or 0
    before: dict[int, NoteState | None] = {**_states(database, affected)}
    yield
    with database.write():
        acts = database.rows("SELECT note, author FROM note_actions WHERE id > ?", first_act)
        if is_alone:
            before |= {note: None for note, _ in acts if note > newest_note}
            is_known = all(note in before for note, _ in acts)
        else:
            acts = [(note, author) for note, author in acts if note in before]
            is_known = all(author == actor.author for _, author in acts)
        if is_known and (acts or proposal):
            _store(database, action, actor, [before], namespace, proposal)


@contextmanager
def recording_each(database: Database, action: Decided, actor: Actor, affected: Sequence[int]) -> Iterator[None]:
    """Store the block's changes as one decision, of which the part on each note can be undone without the others.

    The caller is in a transaction, or else holds the locks of the notes' repositories.
    """
    first_act, before = notes.last_act(database), _states(database, affected)
    yield
    with database.write():
        authors = grouped(database.rows("SELECT note, author FROM note_actions WHERE id > ?", first_act))
        changed = [note for note in before if set(authors[note]) == {actor.author}]
        _store(database, action, actor, [{note: replace(before[note], conflicts={})} for note in changed])


def latest(database: Database, limit: int, *, note: int | None = None, public_id: str | None = None) -> list[Decision]:
    """Return the caller's decisions that can be undone, the latest first: all, those on a note, or one by its id."""
    caller = database.caller.name
    chosen = "(:note IS NULL OR id IN (SELECT decision FROM decision_notes WHERE note = :note))"
    chosen += "" if public_id is None else " AND public_id = :id"
    query = f"SELECT public_id FROM decisions WHERE {chosen} AND {_undoable(database)} ORDER BY id DESC"
    found: dict[str, None] = {}
    with database.read() as connection:
        for (decision,) in connection.execute(query, {"note": note, "id": public_id, "caller": caller}):
            found[decision] = None
            if len(found) == limit:
                break
    query = f"SELECT id, action, client, at FROM decisions WHERE public_id = :id AND {_undoable(database)} ORDER BY id"
    return [
        Decision(decision, Decided(rows[0]["action"]), rows[0]["client"], rows[0]["at"], [row["id"] for row in rows])
        for decision in found
        if (rows := database.rows(query, id=decision, caller=caller))
    ]


def size(database: Database, public_id: str) -> int:
    """Return how many parts a decision has, with those that can no longer be undone."""
    return database.value("SELECT count(*) FROM decisions WHERE public_id = ?", public_id)


def notes_of(database: Database, parts: Collection[int]) -> dict[int, list[int]]:
    """Return the notes of each part, whether or not the caller may read them."""
    query = f"SELECT decision, note FROM decision_notes WHERE decision IN {EACH} ORDER BY id"
    return grouped(database.rows(query, listed(parts)))


def proposal_of(database: Database, part: int) -> proposals.Proposal | None:
    found = database.column("SELECT proposal FROM decisions WHERE id = ? AND proposal IS NOT NULL", part)
    return next(iter(proposals.get(database, found)), None)


def take_back(database: Database, parts: Sequence[int], actor: Actor) -> list[int]:
    """Undo those of the parts that the caller still can, and return them. The caller holds their notes' locks."""
    chosen = "id IN (SELECT value FROM json_each(:parts))"
    query = f"SELECT id, action, proposal FROM decisions WHERE {chosen} AND {_undoable(database)} ORDER BY id"
    undone = []
    for start in range(0, len(parts), _PARTS_AT_ONCE):
        if start:
            time.sleep(_PAUSE_SECONDS)  # The write lock is not fair, so a writer that waits gets it only in a pause.
        with database.write():
            batch = listed(parts[start : start + _PARTS_AT_ONCE])
            for part, action, proposal in database.rows(query, parts=batch, caller=database.caller.name):
                # The rights have been checked. The reviewer of a promotion has none where the note came from.
                if _take_back_part(database.seen_by(OWNER), part, Decided(action), proposal, actor):
                    undone.append(part)
    return undone


def _take_back_part(database: Database, part: int, action: Decided, proposal: int | None, actor: Actor) -> bool:
    """Undo one part and return True, unless another note has taken a key that it would give back."""
    rows = database.rows("SELECT note, before FROM decision_notes WHERE decision = ? ORDER BY id", part)
    before = {note: _STATE.decode(state) for note, state in rows if state}
    if any(_is_key_taken(database, note, state.key) for note, state in before.items() if state.key):
        return False
    database.execute("DELETE FROM decisions WHERE id = ?", part)
    _go_back(database, action, before, [note for note, state in rows if not state], actor)
    if proposal:
        proposals.reopen(database, proposal, {note: state.version for note, state in before.items()})
    return True


def _undoable(database: Database) -> str:
    """Return an SQL condition on `decisions`: it is by `:caller`, who has the rights, and its notes are unchanged.

    A note that it made also counts as changed once it has superseded a note that is no part of the decision.
    """
    caller = database.caller
    is_open = "1" if caller.is_at_least(Role.MAINTAINER) else f"(mode = 'open' OR action = '{Decided.CONFIRMED}')"
    changeable = f"(SELECT id FROM namespaces WHERE {caller.writable('id')} AND {is_open})"
    return f"""
        caller = :caller AND account IS {caller.account or "NULL"} AND (namespace IS NULL OR namespace IN {changeable})
        AND NOT EXISTS (SELECT 1 FROM json_each(repositories) WHERE NOT {caller.readable_repository("value")})
        AND NOT EXISTS (
            SELECT 1 FROM decision_notes AS kept JOIN notes ON notes.id = kept.note WHERE decision = decisions.id AND (
                last_act != {_LAST_ACT("kept.note")}
                OR (decisions.action NOT IN {_REVIEWS_OF_PROMOTIONS} AND notes.namespace NOT IN {changeable})
                OR (kept.before IS NULL AND EXISTS (
                    SELECT 1 FROM notes AS replaced WHERE replaced.superseded_by = kept.note
                    AND replaced.id NOT IN (SELECT note FROM decision_notes WHERE decision = decisions.id)
                ))
            )
        )
    """


def _states(database: Database, wanted: Sequence[int]) -> dict[int, NoteState]:
    ids, anchors = listed(wanted), withdrawing.states_of(database, wanted)
    last_acts = database.mapping(f"SELECT value, {_LAST_ACT('value')} FROM json_each(?)", ids)
    query = f"SELECT earlier, later, state, reason FROM conflicts WHERE earlier IN {EACH} AND +later IN {EACH}"
    rivals = grouped(
        (note, (other, (ConflictState(state), reason)))
        for note, other, state, reason in database.rows(f"{query} AND state != 'settled'", ids, ids)
    )
    query = "SELECT note, promotions.namespace, promotions.author, at FROM promotions JOIN notes ON id = note"
    rows = database.rows(f"{query} WHERE note IN {EACH} AND promotions.version = notes.version", ids)
    requests = {note: (namespace, author, at) for note, namespace, author, at in rows}
    return {
        note.id: NoteState(
            last_act=last_acts[note.id],
            version=note.version,
            repository=note.repository,
            key=note.key,
            confidence=note.confidence,
            expires_at=note.expires_at,
            pinned=note.pinned,
            is_retired=note.retired_at is not None,
            is_superseded=note.superseded_at is not None,
            superseded_by=note.superseded_by,
            anchors=anchors.get(note.id, {}),
            conflicts=dict(rivals[note.id]),
            promotion=requests.get(note.id),
        )
        for note in notes.in_order(database, wanted)
    }


def _store(
    database: Database,
    action: Decided,
    actor: Actor,
    parts: Sequence[Mapping[int, NoteState | None]],
    namespace: str = "",
    proposal: int | None = None,
) -> None:
    """Store a decision, and drop the caller's oldest beyond the limit."""
    public_id, caller = notes.id_from(secrets.token_bytes()), database.caller
    target = database.value("SELECT id FROM namespaces WHERE name = ?", namespace)
    about = (public_id, caller.name, caller.account, actor.client, action, time.time(), proposal, target)
    after = _states(database, [note for part in parts for note in part])
    now = {anchor: state for note in after.values() for anchor, state in note.anchors.items()}
    with database.write() as connection:
        for part in parts:
            # A note may have been erased or redacted meanwhile, and its state must not outlive that.
            if not after.keys() >= part.keys() or any(_is_redacted(database, *entry) for entry in part.items()):
                continue
            then = {anchor: state for note in part.values() if note for anchor, state in note.anchors.items()}
            then = {anchor: state.replaced_by(now.get(anchor, state)) for anchor, state in then.items()}
            own = (anchor for note in part for anchor in after[note].anchors)
            touched = {now[a].repository for a in own if a not in then or then[a].differs_from(now[a])}
            query = "INSERT INTO decisions VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
            decision = connection.execute(query, (*about, listed(touched))).lastrowid
            for note, state in part.items():
                kept = state and encoded(replace(state, anchors={anchor: then[anchor] for anchor in state.anchors}))
                row = (decision, note, after[note].last_act, kept)
                connection.execute("INSERT INTO decision_notes VALUES (NULL, ?, ?, ?, ?)", row)
            codes = {(decision, code) for state in then.values() for code in state.codes}
            connection.executemany("INSERT INTO decision_codes VALUES (?, ?)", codes)
        beyond = "SELECT public_id FROM decisions WHERE caller = ?1 ORDER BY id DESC LIMIT -1 OFFSET ?2"
        query = f"DELETE FROM decisions WHERE public_id IN ({beyond}) AND public_id != ?3"
        connection.execute(query, (caller.name, limits.UNDOABLE_REVIEWS, public_id))


def _is_redacted(database: Database, note: int, since: NoteState | None) -> bool:
    query = "SELECT 1 FROM note_actions WHERE note = ? AND id > ? AND action = ?"
    return since is not None and database.exists(query, note, since.last_act, Action.REDACTED)


def _is_key_taken(database: Database, note: int, key: str) -> bool:
    """Return whether the decision gave up a key, and another note has it by now."""
    now = notes.load(database, note)
    return key != now.key and bool(notes.with_key(database, now.namespace, key))


def _go_back(
    database: Database, action: Decided, before: Mapping[int, NoteState], made: Sequence[int], actor: Actor
) -> None:
    """Take a decision's notes back to `before`, and take away those that it made."""
    for note, state in before.items():
        withdrawing.hand_back(database, note, state.anchors)
        for other, conflict in state.conflicts.items():
            conflicts.reopen(database, note, other, *conflict)
    for note in made:
        notes.retire(database, note, actor, "the decision that made it was undone")
    for note, state in before.items():
        if database.value(f"SELECT {_LAST_ACT('?')}", note) != state.last_act:
            _restore_note(database, notes.load(database, note), state, actor)
            withdrawn = withdrawing.restore(database, note, state.anchors)
            query = "UPDATE notes SET repository = (SELECT id FROM repositories WHERE id = ?) WHERE id = ?"
            database.execute(query, state.repository, note)
            notes.record(database, note, Action.UNDONE, actor, action, covers=withdrawn)
            # The decision before this one can be undone again.
            query = f"UPDATE decision_notes SET last_act = {_LAST_ACT('?1')} WHERE note = ?1 AND last_act = ?2"
            database.execute(query, note, state.last_act)
    if action in (Decided.PROMOTED, Decided.APPROVED):
        # A retired copy would still be shared, and the original has all that it says.
        erasing.erase(database, notes.in_order(database, made), actor, is_undo=True)


def _restore_note(database: Database, note: Note, before: NoteState, actor: Actor) -> None:
    """Give a note the content, the settings and the standing that it had."""
    if (note.retired_at and not before.is_retired) or (note.superseded_at is not None and not before.is_superseded):
        notes.restore(database, note.id, actor)
        conflicts.detect_restored(database, notes.load(database, note.id), None)
    if note.version != before.version and not (before.is_retired or before.is_superseded):
        writing.revert(database, note.id, before.version, actor)
    note = notes.load(database, note.id)
    if note.pinned != before.pinned:
        notes.pin(database, note.id, actor, before.pinned)
    if note.key != before.key:
        notes.set_key(database, note.id, before.key, actor)
    if (note.expires_at, note.confidence) != (before.expires_at, before.confidence):
        notes.adjust(database, note.id, actor, before.expires_at, before.confidence)
    successor = notes.get(database, [before.superseded_by]).get(before.superseded_by) if before.superseded_by else None
    if successor and note.superseded_at is None:
        notes.supersede(database, note, successor, actor, time.time())
    if before.is_retired or (before.is_superseded and not successor and note.superseded_at is None):
        notes.retire(database, note.id, actor)
    database.execute("DELETE FROM promotions WHERE note = ?", note.id)
    if before.promotion:
        namespace, author, at = before.promotion  # The namespace may have been removed.
        query = "INSERT INTO promotions SELECT ?, ?, id, ?, ? FROM namespaces WHERE id = ?"
        database.execute(query, note.id, note.version, author, at, namespace)
