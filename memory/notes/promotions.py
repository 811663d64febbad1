"""Promoting a note into a shared namespace, through a review where that namespace asks for one.

The note arrives as a new one, through the write gate, with its anchors. Its earlier versions stay behind, because
nobody agreed to share those.
"""

from __future__ import annotations

import time
from contextlib import AbstractContextManager
from functools import partial

from msgspec import Struct

from ...core.errors import Conflict, Forbidden, InvalidInput, NotFound
from ..access.caller import OWNER, Role
from ..anchors import anchor_store
from ..db.database import Database
from . import notes, undo, writing
from .notes import Action, Actor, Kind, NamespaceMode, Note
from .rules import DRAFT_TAG
from .undo import Decided
from .writing import Draft, Saved


class Promotion(Struct, frozen=True):
    note: int
    public_id: str
    version: int
    text: str
    kind: str
    namespace: str
    author: str
    at: float


def promote(database: Database, note: int, namespace: str, actor: Actor) -> Saved | None:
    """Promote a note, or request that and return None if the namespace takes notes by approval."""
    with database.write() as connection, _recording(database, Decided.PROMOTED, actor, note, namespace):
        old = notes.changeable(database, note)
        if old.namespace == namespace:
            raise InvalidInput(f"Note {old.public_id} is already in {namespace}.")
        mode = notes.namespace_mode(database, notes.checked_namespace(namespace))
        if mode is NamespaceMode.APPROVAL and not _may_review(database, namespace):
            row = (note, old.version, notes.ensure_namespace(database, namespace), actor.author, time.time())
            connection.execute("REPLACE INTO promotions VALUES (?, ?, ?, ?, ?)", row)
            notes.record(database, note, Action.PROPOSED, actor, f"for {namespace}")
            return None
        if refusal := notes.write_refusal(database, namespace):
            raise Forbidden(f"Note {old.public_id} cannot be promoted: {refusal}.")
        return _move(database, old, namespace, actor)


def pending(database: Database) -> list[Promotion]:
    """Return the requests that the caller may decide, and those for notes that the caller may read, oldest first."""
    caller = database.caller
    decides = caller.writable("promotions.namespace") if caller.is_at_least(Role.MAINTAINER) else "0"
    readable = f"{caller.readable('notes.namespace')} AND {caller.readable('promotions.namespace')}"
    query = (
        "SELECT notes.id, public_id, notes.version, text, kind, name, promotions.author, at FROM promotions"
        " JOIN notes ON notes.id = note JOIN namespaces ON namespaces.id = promotions.namespace"
        f" WHERE ({decides} OR {readable}) AND promotions.version = notes.version AND {notes.holding('notes')}"
        " ORDER BY at"
    )
    return [Promotion(*row) for row in database.rows(query)]


def approve(database: Database, public_id: str, version: int, namespace: str, actor: Actor) -> Saved:
    with database.write():
        request = _to_decide(database, public_id, version, namespace)
        with _recording(database, Decided.APPROVED, actor, request.note, request.namespace):
            return _move(database, notes.load(database, request.note), request.namespace, actor)


def decline(database: Database, public_id: str, version: int, namespace: str, actor: Actor, reason: str) -> Promotion:
    with database.write() as connection:
        request = _to_decide(database, public_id, version, namespace)
        with undo.recording(database, Decided.DECLINED, actor, [request.note], namespace=request.namespace):
            connection.execute("DELETE FROM promotions WHERE note = ?", (request.note,))
            detail = f"for {request.namespace}{reason and ': '}{reason}"
            notes.record(database.seen_by(OWNER), request.note, Action.DECLINED, actor, detail)
        return request


def _recording(
    database: Database, action: Decided, actor: Actor, note: int, namespace: str
) -> AbstractContextManager[None]:
    """Record a promotion as a decision on the note, and on those that it may change where it arrives."""
    is_moved = namespace in database.caller.writes and not notes.write_refusal(database, namespace)
    alike = writing.alike_in(database, namespace, notes.changeable(database.seen_by(OWNER), note)) if is_moved else []
    affected = [note, *(other.id for other in alike)]
    return undo.recording(database, action, actor, affected, namespace=namespace if is_moved else "")


def _may_review(database: Database, namespace: str) -> bool:
    return database.caller.is_at_least(Role.MAINTAINER) and namespace in database.caller.writes


def _to_decide(database: Database, public_id: str, version: int, namespace: str) -> Promotion:
    wanted = public_id.strip().lower()
    found = [request for request in pending(database) if wanted and request.public_id.startswith(wanted)]
    if len(found) != 1:
        hint = "`anchorline promotion list` shows those that wait. Editing a note withdraws its request."
        raise NotFound(f"No one promotion has the id {public_id!r}.", hint, [request.public_id for request in found])
    database.caller.require_write(found[0].namespace)
    if version not in (0, found[0].version):
        raise Conflict(f"The request is now for version {found[0].version}, not {version}.", "Read it again.")
    if namespace not in ("", found[0].namespace):
        raise Conflict(f"The request is now for {found[0].namespace}, not {namespace}.", "Read it again.")
    return found[0]


def _move(database: Database, old: Note, namespace: str, actor: Actor) -> Saved:
    """Save the note in the namespace. The caller has checked the rights: a reviewer has none where it comes from."""
    database = database.seen_by(OWNER)
    with database.write() as connection:
        anchors = anchor_store.anchors_of(database, [old.id])[old.id]
        seen = anchor_store.every_sighting(database, anchors)
        pending = [
            writing.PendingAnchor(
                repository, last.last_place, last.blob, (), partial(_hand_over, database, anchor, old)
            )
            for repository, own in anchor_store.by_repository(database, anchors).items()
            for anchor in own
            for last in seen[anchor][:1]
        ]
        given = {name: getattr(old, name) for name in notes.GIVEN_COLUMNS}
        if old.kind == Kind.RULE:
            # Its votes stay behind, so it would be a draft again although sharing it endorses it.
            given["tags"] = tuple(tag for tag in old.tags if tag != DRAFT_TAG)
        draft = Draft(namespace=namespace, is_excerpt=True, **given)
        source = notes.versions(database, old.id)[-1].source
        saved = writing.save(database, draft, Actor(old.author, actor.client, source), pending)
        connection.execute("DELETE FROM promotions WHERE note = ?", (old.id,))
        if saved.note:
            notes.record(database, saved.note.id, Action.PROMOTED, actor)
            notes.supersede(database, old, saved.note, actor, time.time())
        return saved


def _hand_over(database: Database, anchor: int, old: Note, new: Note) -> None:
    with database.write() as connection:
        anchor_store.hand_over(database, anchor, new.id)
        query = "UPDATE vouches SET note_version = iif(note_version = ?, ?, 0) WHERE anchor = ?"
        connection.execute(query, (old.version, new.version, anchor))
