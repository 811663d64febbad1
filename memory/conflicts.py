"""Notes that cannot both hold. Both stay, and both are shown, until someone settles it."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Iterable
from enum import StrEnum
from typing import NamedTuple

from msgspec import Struct

from ..core import limits
from ..core.errors import Conflict
from . import namespaces, notes, statements
from .database import Database
from .notes import Action, Actor, Kind, Note
from .rows import EACH, listed
from .times import exact

_STATING = (Kind.FACT, Kind.PREFERENCE, Kind.PROCEDURE, Kind.RULE, Kind.PROFILE)
_PLACE = "json_extract({}.position, '$.trail.version.place')".format
# The notes with an anchor that was seen on the very code on which one of this note's was.
_ON_SAME_CODE = f"""
    SELECT other.note FROM anchors AS own CROSS JOIN sightings AS seen ON seen.anchor = own.id
    CROSS JOIN anchor_paths AS paths ON (paths.repository, paths.path) = (own.repository, seen.path)
    CROSS JOIN anchors AS other ON other.id = paths.anchor CROSS JOIN notes AS alike ON alike.id = other.note
    CROSS JOIN sightings AS beside ON (beside.anchor, beside.path, beside.blob) = (other.id, seen.path, seen.blob)
    WHERE own.note = :note AND alike.topic = :topic AND {_PLACE("seen")} = {_PLACE("beside")}
    UNION SELECT note FROM anchors WHERE id IN (SELECT value FROM json_each(:beside))"""
_ANCHORED = "EXISTS (SELECT 1 FROM anchors WHERE note = {} AND detached_at IS NULL)".format


class State(StrEnum):
    FOUND = "found"
    """By their words or their key, so an edit can end it."""
    FORKED = "forked"
    """Two servers went different ways, and only a person can end it."""
    SETTLED = "settled"


class Row(NamedTuple):
    at: float
    state: State
    reason: str


class Rival(Struct, frozen=True):
    note: int
    public_id: str
    text: str
    reason: str
    version: int
    task_state: str | None
    owner: str | None


def topic_of(text: str, kind: str, session: str | None) -> int | None:
    """None for a note that states nothing which another could contradict."""
    return statements.topic(text) if kind in _STATING and session is None else None


def contradicting(database: Database, note: Note, beside: Iterable[int] = ()) -> dict[int, str]:
    """Return the notes that hold and contradict it, with why. `beside` are anchors known to be on the same code."""
    with database.read() as connection:
        query = f"SELECT topic, namespace, {_ANCHORED('notes.id')} FROM notes WHERE id = ?"
        topic, namespace, anchored = connection.execute(query, (note.id,)).fetchone()
        if topic is None:
            return {}
        values = {"namespace": namespace, "note": note.id, "topic": topic, "key": note.key, "beside": listed(beside)}
        values |= {"repository": note.repository, "most": limits.NOTE_CONFLICTS}
        about = f"id IN ({_ON_SAME_CODE})" if anchored else f"NOT {_ANCHORED('notes.id')}"
        query = (
            f"SELECT id, text, created_at FROM notes WHERE namespace = :namespace AND id != :note"
            f" AND {notes.holding('notes')} AND {'+' if anchored else ''}topic = :topic AND {about}"
            " AND (key IS NULL OR :key IS NULL) AND coalesce(repository = :repository, 1) ORDER BY id DESC LIMIT :most"
        )
        found = {
            other: statements.contradiction(*((text, note.text) if at <= note.created_at else (note.text, text)))
            for other, text, at in connection.execute(query, values).fetchall()
        }
    return {other: reason for other, reason in found.items() if reason}


def detect(database: Database, note: Note, beside: Iterable[int] = ()) -> bool:
    """Renew the conflicts of a note that is new or was edited, and return whether its words or its key have any."""
    with database.write():
        found = _opponents(database, note, beside) if note.holds else {}
        rows = _rows(database, note.id)
        for other, row in rows.items():
            if row.state is State.FOUND and other not in found:
                _put(database, note.id, other, Row(_after(row), State.SETTLED, ""))
        for other, reason in found.items():
            if (row := rows.get(other)) is None or row.state is not State.FORKED:
                _put(database, note.id, other, Row(_after(row), State.FOUND, reason))
        return bool(found)


def detect_restored(database: Database, note: Note, winner: int | None) -> None:
    """Give a restored note the conflict that it lost, and those that arose while it was away."""
    with database.write():
        found, rows = _opponents(database, note, ()), _rows(database, note.id)
        shares_key = {other.id for other in notes.other_values(database, note)}
        for other, reason in found.items():
            if other not in rows or other == winner or other in shares_key:
                _put(database, note.id, other, Row(_after(rows.get(other)), State.FOUND, reason))
        if winner and winner not in found:
            _put(
                database, note.id, winner, Row(_after(rows.get(winner)), State.FORKED, "one was restored after it lost")
            )


def winner_over(database: Database, note: Note) -> int | None:
    """Return the note that superseded this one by winning a conflict with it."""
    acts = notes.acts(database, note.superseded_by) if note.superseded_by else []
    has_lost = any(
        act.action == Action.RESOLVED and act.detail.startswith("over ") and note.public_id in act.detail
        for act in acts
    )
    return note.superseded_by if has_lost else None


def take(database: Database, one: int, other: int, row: Row) -> bool:
    """Store what another server says of two notes, unless this one has said something later. Return whether it did."""
    with database.write():
        known = _rows(database, one).get(other)
        if is_news := known is None or (exact(row.at), row.state) > (exact(known.at), known.state):
            _put(database, one, other, row)
        return is_news


def reopen(database: Database, one: int, other: int, state: State, reason: str) -> None:
    """Put two notes in conflict, with a time that is the same on every server that comes to do so."""
    with database.write():
        if (known := _rows(database, one).get(other)) is None or known.state is State.SETTLED:
            _put(database, one, other, Row(known.at + notes.MOMENT if known else 0, state, reason))


def forget_reasons(database: Database, note: int) -> None:
    """They quote the note."""
    with database.write() as connection:
        connection.execute(
            "UPDATE conflicts SET reason = 'they differ' WHERE state = 'found' AND (earlier = ?1 OR later = ?1)",
            (note,),
        )


def rivals(database: Database, of: Iterable[int]) -> dict[int, list[Rival]]:
    """For notes that hold, those that hold too and contradict them. A conflict never crosses namespaces."""
    side = (
        "SELECT own.id, other.id, other.public_id, other.text, reason, other.version, other.task_state, other.owner"
        " FROM conflicts"
        " CROSS JOIN notes AS own ON own.id = {0} CROSS JOIN notes AS other ON other.id = {1}"
        f" WHERE {{0}} IN {EACH} AND own.namespace = other.namespace AND {notes.holding('own')}"
        f" AND {notes.holding('other')} AND state != 'settled'"
    ).format
    found: dict[int, list[Rival]] = defaultdict(list)
    with database.read() as connection:
        query = f"{side('earlier', 'later')} UNION ALL {side('later', 'earlier')} ORDER BY 2"
        for note, *rival in connection.execute(query, [listed(of)] * 2):
            found[note].append(Rival(*rival))
    return found


def in_conflict(database: Database) -> list[int]:
    """Of every namespace, so `notes.select` must filter them."""
    with database.read() as connection:
        pairs = connection.execute("SELECT earlier, later FROM conflicts WHERE state != 'settled'").fetchall()
    return list(rivals(database, {note for pair in pairs for note in pair}))


def resolve(database: Database, winner: int, actor: Actor) -> list[int]:
    """The winner supersedes its rivals, pinned or not, and they are returned."""
    with database.write():
        note, losers = _disputed(database, winner)
        for loser in losers:
            notes.supersede(database, loser, note, actor, time.time())
        _settle(database, note, losers, actor, f"over {', '.join(loser.public_id for loser in losers)}")
        return [loser.id for loser in losers]


def dismiss(database: Database, disputed: int, actor: Actor) -> list[int]:
    """Records that the note and its rivals, which are returned, all hold."""
    with database.write():
        note, others = _disputed(database, disputed)
        if note.key is not None and any(other.key == note.key for other in others):
            raise Conflict(f"The key {note.key!r} can have only one value.", "Keep one of the notes.")
        _settle(database, note, others, actor, f"it holds beside {', '.join(other.public_id for other in others)}")
        return [other.id for other in others]


def _disputed(database: Database, disputed: int) -> tuple[Note, list[Note]]:
    note = notes.get(database, [disputed])[disputed]
    namespaces.require_changeable(database, note.namespace)
    if not (found := rivals(database, [disputed])[disputed]):
        hint = "`anchorline note list --conflicts` shows those that are."
        raise Conflict(f"Note {note.public_id} is not in conflict with any other.", hint)
    return note, list(notes.get(database, (rival.note for rival in found)).values())


def _settle(database: Database, note: Note, rivals: list[Note], actor: Actor, detail: str) -> None:
    with database.write():
        rows = _rows(database, note.id)
        for rival in rivals:
            _put(database, note.id, rival.id, Row(_after(rows[rival.id]), State.SETTLED, ""))
        notes.record(database, note.id, Action.RESOLVED, actor, detail)


def _opponents(database: Database, note: Note, beside: Iterable[int]) -> dict[int, str]:
    same_key = notes.other_values(database, note)
    reason = "they have the same key"
    if any(one.pinned for one in (note, *same_key)):
        reason += ", and a pinned note is never superseded"
    return contradicting(database, note, beside) | {other.id: reason for other in same_key}


def _rows(database: Database, note: int) -> dict[int, Row]:
    query = (
        "SELECT iif(earlier = ?1, later, earlier), at, state, reason FROM conflicts WHERE earlier = ?1 OR later = ?1"
    )
    with database.read() as connection:
        return {other: Row(at, State(state), reason) for other, at, state, reason in connection.execute(query, (note,))}


def _put(database: Database, one: int, other: int, row: Row) -> None:
    query = "REPLACE INTO conflicts (earlier, later, at, state, reason) VALUES (?, ?, ?, ?, ?)"
    with database.write() as connection:
        connection.execute(query, (*sorted((one, other)), *row))


def _after(row: Row | None) -> float:
    """The row may come from a server whose clock is ahead."""
    return max(time.time(), row.at + notes.MOMENT) if row else time.time()
