"""Removes notes, and what was made from them, so that no byte of them stays in the database's files."""

from __future__ import annotations

import json
import time
from collections.abc import Iterable
from typing import Annotated, NamedTuple

from msgspec import Meta, Struct

from ...core import limits
from ...core.errors import Forbidden
from .. import transcripts
from ..access.accounts import personal_namespaces
from ..access.caller import OWNER, Role
from ..db.database import EACH, Database, listed
from ..recall import runs
from . import copies, namespaces, notes, redaction
from .notes import Action, Actor, Note, PublicId
from .times import exact

_CODE_IN_USE = " UNION ".join(f"SELECT code FROM {t}" for t in ("vouches", "vouch_uses", "sightings", "absences"))
_IN_NAMESPACE = "namespace = (SELECT id FROM namespaces WHERE name = ?)"
_ERASED = "[masked erased]"

Short = Annotated[str, Meta(max_length=limits.NAME_CHARS)]


class Erasure(Struct, frozen=True):
    """That a note was erased, as one server tells another."""

    id: PublicId
    author: Short
    at: Short
    versions: Annotated[tuple[Short, ...], Meta(description="The times of its edits.", max_length=limits.ERASED_EDITS)]


class Result(NamedTuple):
    erased: list[Note]
    remaining: list[Note]
    """Those that share text with an erased one, but are not the caller's to erase or hold other work too."""


def may_erase(database: Database, note: Note) -> bool:
    """A maintainer may. So may its author, for whom their tokens count, and a user in their personal namespaces."""
    caller = database.caller
    if note.namespace not in caller.writes or namespaces.refusal(database, note.namespace):
        return False
    return (
        caller.is_at_least(Role.MAINTAINER)
        or f"{note.author}/".startswith(f"{caller.name}/")
        or (not caller.is_token and note.namespace in personal_namespaces(caller.name))
    )


def require_erasable(database: Database, note: Note, verb: str = "erase") -> None:
    namespaces.require_changeable(database, note.namespace)
    if not may_erase(database, note):
        message = f"Only its author, {note.author}, or a maintainer may {verb} note {note.public_id}."
        raise Forbidden(message, "Retiring it takes it out of every answer." if note.holds else "")


def erase(database: Database, wanted: Iterable[Note], actor: Actor, *, with_history: bool = True) -> Result:
    """Erase the notes and their copies. `with_history`, a key's current value takes the earlier ones along.

    Every table that refers to a note cascades. Call `Database.scrub` afterwards.
    """
    with database.write() as connection:
        named = notes.get(database, (note.id for note in wanted))
        for note in named.values():
            require_erasable(database, note)
        doomed, remaining = _with_copies(database, named, with_history)
        # The rights have been checked. Whoever shared a turn need not be able to change the copy.
        unchecked = database.seen_by(OWNER)
        turns = [note for note in doomed.values() if transcripts.role_of(note) and note.session]
        redaction.requote(unchecked, turns, lambda _: _ERASED, actor)
        for turn in turns:
            runs.forget_task(database, (turn.session or "").partition(":")[2], turn.text)
        now = exact(time.time())
        for note in doomed.values():
            erasure = Erasure(note.public_id, actor.author, now, tuple(notes.edit_times(database, note.id)))
            remember(database, note.namespace, erasure, renew=True)
        anchored = connection.execute(f"SELECT 1 FROM anchors WHERE note IN {EACH}", (listed(doomed),)).fetchone()
        with unchecked.write():
            connection.execute(f"DELETE FROM notes WHERE id IN {EACH}", (listed(doomed),))
        if anchored:
            connection.execute(f"DELETE FROM code_texts WHERE id NOT IN ({_CODE_IN_USE})")
        for conversation in {transcripts.Conversation(turn.session or "", turn.namespace) for turn in turns}:
            if notes.with_key(database, conversation.namespace, conversation.name):
                transcripts.summarise(unchecked, conversation)
        # For `notes.last_act`, by which caches know that they are out of date.
        connection.execute("UPDATE sqlite_sequence SET seq = seq + 1 WHERE name = 'note_actions'")
    return Result(list(doomed.values()), remaining)


def was_erased(database: Database, namespace: str, public_id: str) -> bool:
    with database.read() as connection:
        query = f"SELECT 1 FROM erased_notes WHERE {_IN_NAMESPACE} AND public_id = ?"
        return bool(connection.execute(query, (namespace, public_id)).fetchone())


def remember(database: Database, namespace: str, erasure: Erasure, *, renew: bool = False) -> None:
    """Keep `sync` from bringing the note here, and have it pass the erasure on. `renew` replaces an earlier one."""
    with database.write() as connection:
        row = (namespaces.ensure(database, namespace), erasure.id)
        connection.execute("INSERT OR IGNORE INTO erased_notes VALUES (?, ?)", row)
        query = f"INSERT OR {'REPLACE' if renew else 'IGNORE'} INTO erasures VALUES (?, ?, ?, ?, ?)"
        connection.execute(query, (*row, erasure.author, erasure.at, listed(erasure.versions[: limits.ERASED_EDITS])))


def bring_back(database: Database, note: int, actor: Actor) -> None:
    """Withdraw the erasure of a note that is here again, so that another server's copy of it does not erase it anew."""
    query = "DELETE FROM erasures WHERE (namespace, public_id) = (SELECT namespace, public_id FROM notes WHERE id = ?)"
    with database.write() as connection:
        for (at,) in connection.execute(f"{query} RETURNING at", (note,)).fetchall():
            decline(database, note, actor, at)


def decline(database: Database, note: int, actor: Actor, at: str, what: str = "to keep it erased") -> None:
    """Have every server that gets the note ignore the erasure or redaction of that time."""
    if not is_declined(database, note, at):
        notes.record(database, note, Action.DECLINED, actor, what, covers=[at])


def is_declined(database: Database, note: int, at: str) -> bool:
    return any(act.action == Action.DECLINED and at in act.covers for act in notes.acts(database, note))


def erased_in(database: Database, namespace: str) -> dict[str, Erasure | None]:
    """Return the ids of its erased notes, each with the erasure if that is to be passed on."""
    query = (
        "SELECT public_id, author, at, versions FROM erased_notes LEFT JOIN erasures USING (namespace, public_id)"
        f" WHERE {_IN_NAMESPACE} AND {database.caller.readable('namespace')}"
        " AND public_id NOT IN (SELECT public_id FROM notes WHERE namespace = erased_notes.namespace)"
    )
    with database.read() as connection:
        return {
            note: at and Erasure(note, author, at, tuple(json.loads(versions)))
            for note, author, at, versions in connection.execute(query, (namespace,))
        }


def _with_copies(database: Database, named: dict[int, Note], with_history: bool) -> tuple[dict[int, Note], list[Note]]:
    doomed, remaining, unexplored = dict(named), dict[int, Note](), list(named.values())
    while unexplored:
        note = unexplored.pop()
        related = copies.of(database, note)
        if with_history and note.key is not None and note.superseded_at is None:
            related += notes.earlier_values(database, note)
        erasable = [one for one in related if may_erase(database, one) and not copies.has_own_text(database, one, note)]
        for copy in (*erasable, *transcripts.shared_copies(database, note)):
            if copy.id not in doomed:
                doomed[copy.id] = copy
                unexplored.append(copy)
        remaining |= {one.id: one for one in (*related, *copies.forks(database, note))}
    return doomed, [note for note in remaining.values() if note.id not in doomed]
