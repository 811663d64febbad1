"""Notes that cannot both hold. Both stay, and both are shown, until someone settles it."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Iterable

from msgspec import Struct

from ..core import limits
from ..core.errors import Conflict
from . import namespaces, notes, statements
from .database import Database
from .notes import Action, Actor, Kind, Note
from .rows import EACH, listed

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


class Rival(Struct, frozen=True):
    note: int
    public_id: str
    text: str
    reason: str


def topic_of(text: str, kind: str, session: str | None) -> int | None:
    """None for a note that states nothing which another could contradict."""
    return statements.topic(text) if kind in _STATING and session is None else None


def detect(database: Database, note: Note, beside: Iterable[int] = ()) -> bool:
    """Renews the note's conflicts, and says if it has any. `beside` are anchors known to be on the same code."""
    with database.write() as connection:
        connection.execute("DELETE FROM conflicts WHERE earlier = ?1 OR later = ?1", (note.id,))
        query = f"SELECT topic, namespace, {_ANCHORED('notes.id')} FROM notes WHERE id = ? AND {notes.holding('notes')}"
        if not (row := connection.execute(query, (note.id,)).fetchone()):
            return False
        topic, namespace, anchored = row
        others = f"SELECT id, text FROM notes WHERE namespace = :namespace AND id != :note AND {notes.holding('notes')}"
        values = {"namespace": namespace, "note": note.id, "topic": topic, "key": note.key, "beside": listed(beside)}
        values |= {"repository": note.repository, "most": limits.NOTE_CONFLICTS}
        found = {}
        if topic is not None:
            about = f"id IN ({_ON_SAME_CODE})" if anchored else f"NOT {_ANCHORED('notes.id')}"
            query = (
                f"{others} AND {'+' if anchored else ''}topic = :topic AND {about} AND (key IS NULL OR :key IS NULL)"
                " AND coalesce(repository = :repository, 1) ORDER BY id DESC LIMIT :most"
            )
            for other, text in connection.execute(query, values).fetchall():
                texts = (text, note.text) if other < note.id else (note.text, text)
                found[other] = statements.contradiction(*texts)
        if note.key is not None:
            same_key = [other for other, _ in connection.execute(f"{others} AND key = :key", values)]
            pinned = note.pinned or any(other.pinned for other in notes.get(database, same_key).values())
            reason = "they have the same key" + ", and a pinned note is never superseded" * pinned
            found |= dict.fromkeys(same_key, reason)
        rows = [(min(other, note.id), max(other, note.id), reason) for other, reason in found.items() if reason]
        connection.executemany("INSERT INTO conflicts VALUES (?, ?, ?)", rows)
        return bool(rows)


def keep(database: Database, one: int, other: int, reason: str) -> None:
    """For a conflict that was found by other means than comparing words."""
    with database.write() as connection:
        connection.execute("INSERT OR IGNORE INTO conflicts VALUES (?, ?, ?)", (*sorted((one, other)), reason))


def forget_reasons(database: Database, note: int) -> None:
    """They quote the note."""
    with database.write() as connection:
        connection.execute("UPDATE conflicts SET reason = 'they differ' WHERE earlier = ?1 OR later = ?1", (note,))


def rivals(database: Database, of: Iterable[int]) -> dict[int, list[Rival]]:
    """For notes that hold, those that hold too and contradict them. A conflict never crosses namespaces."""
    side = (
        "SELECT own.id, other.id, other.public_id, other.text, reason FROM conflicts"
        " CROSS JOIN notes AS own ON own.id = {0} CROSS JOIN notes AS other ON other.id = {1}"
        f" WHERE {{0}} IN {EACH} AND own.namespace = other.namespace AND {notes.holding('own')}"
        f" AND {notes.holding('other')}"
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
        involved = connection.execute("SELECT earlier FROM conflicts UNION SELECT later FROM conflicts").fetchall()
    return list(rivals(database, (note for (note,) in involved)))


def resolve(database: Database, winner: int, actor: Actor) -> list[int]:
    """The winner supersedes its rivals, pinned or not, and they are returned."""
    with database.write():
        note, losers = _disputed(database, winner)
        for loser in losers:
            notes.supersede(database, loser, note, actor, time.time())
        _settle(database, note, actor, f"over {', '.join(loser.public_id for loser in losers)}")
        return [loser.id for loser in losers]


def dismiss(database: Database, disputed: int, actor: Actor) -> list[int]:
    """Records that the note and its rivals, which are returned, all hold."""
    with database.write():
        note, others = _disputed(database, disputed)
        if note.key is not None and any(other.key == note.key for other in others):
            raise Conflict(f"The key {note.key!r} can have only one value.", "Keep one of the notes.")
        _settle(database, note, actor, f"it holds beside {', '.join(other.public_id for other in others)}")
        return [other.id for other in others]


def _disputed(database: Database, disputed: int) -> tuple[Note, list[Note]]:
    note = notes.get(database, [disputed])[disputed]
    namespaces.require_changeable(database, note.namespace)
    if not (found := rivals(database, [disputed])[disputed]):
        hint = "`anchorline note list --conflicts` shows those that are."
        raise Conflict(f"Note {note.public_id} is not in conflict with any other.", hint)
    return note, list(notes.get(database, (rival.note for rival in found)).values())


def _settle(database: Database, note: Note, actor: Actor, detail: str) -> None:
    with database.write() as connection:
        connection.execute("DELETE FROM conflicts WHERE earlier = ?1 OR later = ?1", (note.id,))
        notes.record(database, note.id, Action.RESOLVED, actor, detail)
