"""Conflicts between notes: telling by rule whether two texts contradict each other, and storing the result.

A statement is a topic, the values that it gives for that topic, and a sign. "The timeout defaults to 30 s" and "The
default timeout is 1 minute" have one topic and different values. Any other word that only one of them has, such as "in
staging", makes another topic: a missed conflict costs less than a false one.
"""

from __future__ import annotations

import re
import time
import unicodedata
from collections.abc import Iterable
from enum import StrEnum
from hashlib import blake2b
from typing import NamedTuple

from msgspec import Struct

from ...core import limits
from ...core.errors import Conflict
from ...search.words import STOP_WORDS, stem
from ..db.database import EACH, Database, grouped, listed
from . import notes
from .notes import Action, Actor, Kind, Note
from .times import iso_time

_LONGEST_STATEMENT = 2_000
_TOKEN = re.compile(r"`[^`\n]+`|\"[^\"\n]+\"|(?<!\w)-?\d[\d,]*\d(?![\w.,:/-])|(?:(?<!\w)-)?\w+(?:['.:/-]\w+)*|[=:%<>]")
_NUMBER = re.compile(r"v?(-?\d+(?:,\d{3})*(?:\.\d+)?)([a-z]{0,3})|v?\d+(?:[.:/-]\d+)+")
_SPELT = {word: str(n) for n, word in enumerate("zero one two three four five six seven eight nine ten".split())}
_UNITS = {
    unit: (dimension, scale)
    for dimension, scale, units in (
        ("s", 0.001, "ms millisecond milliseconds"),
        ("s", 1, "s sec secs second seconds"),
        ("s", 60, "min mins minute minutes"),
        ("s", 3_600, "h hour hours"),
        ("s", 86_400, "d day days"),
        ("s", 604_800, "week weeks"),
        ("B", 1, "byte bytes"),
        ("B", 2**10, "kb kib"),
        ("B", 2**20, "mb mib"),
        ("B", 2**30, "gb gib"),
        ("%", 1, "% percent"),
        ("x", 1, "x times"),
    )
    for unit in units.split()
}
_NEGATIONS = frozenset("not no never cannot".split())
_OPPOSITES = {
    pair.partition(":")[0]: pair.partition(":")[2]
    for pair in """disabled:enabled disable:enable disables:enables false:true forbidden:allowed disallowed:allowed
    optional:required unsafe:safe immutable:mutable asynchronous:synchronous async:sync descending:ascending
    unsupported:supported excluded:included excludes:includes avoid:use dislikes:likes off:enabled""".split()
}
_CHOICES = frozenset("tabs spaces monday tuesday wednesday thursday friday saturday sunday".split())
# Tense, direction and condition change what is said.
_FILLERS = STOP_WORDS - set("was were had did will from if when i we you my our your their".split()) | set(
    "always now currently actually longer anymore must set = :".split()
)
_COPULAS = frozenset("is are be was were = :".split())
_LEADS = _COPULAS | set("to at of on by for in after than about every within most least under over only < >".split())
_ATTRIBUTES = frozenset(
    """default port version timeout limit size branch format encoding mode owner maintainer language database engine
    backend region host name level license licence algorithm editor timezone manager framework favorite
    favourite preferred""".split()
)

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


class StatedValue(NamedTuple):
    written: str
    meant: str
    bare: str = ""
    """A quantity's number, without its unit."""


class Statement(NamedTuple):
    words: tuple[str, ...]
    names: tuple[str, ...]
    values: tuple[StatedValue, ...]
    negated: bool


class ConflictState(StrEnum):
    FOUND = "found"
    """Found by the notes' words or their key, so an edit can end it."""
    FORKED = "forked"
    """Two servers went different ways, and only a person can end it."""
    SETTLED = "settled"


class ConflictRow(NamedTuple):
    at: float
    state: ConflictState
    reason: str


class Rival(Struct, frozen=True):
    """A note that is in conflict with another."""

    note: int
    public_id: str
    text: str
    reason: str
    version: int
    task_state: str | None
    owner: str | None
    key: str | None


def wording_hash(text: str) -> int:
    """Return a hash that ignores a final full stop, and spacing that cannot be part of code."""
    text = unicodedata.normalize("NFC", text)
    if not any(sign in text for sign in ("`", '"', "'", "\n ", "\n\t")):
        text = " ".join(text.split())
    return _hashed(text.removesuffix(".") if text[-2:-1].isalnum() else text)


def topic_hash(text: str) -> int | None:
    """Return a hash that is equal for any two texts between which `contradiction` finds one."""
    if len(text) > _LONGEST_STATEMENT:
        return None
    read = _statement(text)
    return _hashed(repr((sorted(set(read.words)), read.names))) if read.words or read.names else None


def contradiction(earlier: str, later: str) -> str:
    """Return in words how two texts contradict each other, or an empty string if both can hold."""
    old, new = _statement(earlier), _statement(later)
    if (set(old.words), old.names, len(old.values)) != (set(new.words), new.names, len(new.values)):
        return ""
    in_order = old.words == new.words
    values = [side.values if in_order else sorted(side.values, key=lambda value: value.meant) for side in (old, new)]
    differing = [(a, b) for a, b in zip(*values, strict=True) if a.meant not in (b.meant, b.bare) and b.meant != a.bare]
    if old.negated != new.negated:
        return "one denies what the other says" if in_order and not differing else ""
    if differing and not old.negated:
        return f"one says {differing[0][0].written} and the other {differing[0][1].written}"
    return ""


def topic_of(text: str, kind: str, session: str | None) -> int | None:
    """Return a note's topic hash, or None if it states nothing that another note could contradict."""
    return topic_hash(text) if kind in _STATING and session is None else None


def contradicting(database: Database, note: Note, beside: Iterable[int] = ()) -> dict[int, str]:
    """Return the notes that hold and contradict this one, with why. `beside` are anchors on the same code."""
    query = f"SELECT topic, namespace, {_ANCHORED('notes.id')} FROM notes WHERE id = ?"
    topic, namespace, anchored = database.row(query, note.id)
    if topic is None:
        return {}
    values = {"namespace": namespace, "note": note.id, "topic": topic, "key": note.key, "beside": listed(beside)}
    values |= {"repository": note.repository, "most": limits.NOTE_CONFLICTS}
    unanchored = f"NOT {_ANCHORED('notes.id')} AND coalesce(repository = :repository, 1)"
    about = f"id IN ({_ON_SAME_CODE})" if anchored else unanchored
    query = (
        f"SELECT id, text, created_at FROM notes WHERE namespace = :namespace AND id != :note"
        f" AND {notes.holding('notes')} AND {'+' if anchored else ''}topic = :topic AND {about}"
        " AND (key IS NULL OR :key IS NULL) ORDER BY id DESC LIMIT :most"
    )
    found = {
        other: contradiction(*((text, note.text) if at <= note.created_at else (note.text, text)))
        for other, text, at in database.rows(query, **values)
    }
    return {other: reason for other, reason in found.items() if reason}


def detect(database: Database, note: Note, beside: Iterable[int] = ()) -> bool:
    """Renew the conflicts of a note that is new or was edited, and return whether its words or its key have any."""
    with database.write():
        found = _current_conflicts(database, note, beside) if note.holds else {}
        rows = _rows(database, note.id)
        for other, row in rows.items():
            if row.state is ConflictState.FOUND and other not in found:
                _put(database, note.id, other, ConflictRow(_after(row), ConflictState.SETTLED, ""))
        for other, reason in found.items():
            if (row := rows.get(other)) is None or row.state is not ConflictState.FORKED:
                _put(database, note.id, other, ConflictRow(_after(row), ConflictState.FOUND, reason))
        return bool(found)


def detect_restored(database: Database, note: Note, winner: int | None) -> None:
    """Give a restored note the conflict that it lost, and those that arose while it was away."""
    with database.write():
        found, rows = _current_conflicts(database, note, ()), _rows(database, note.id)
        shares_key = {other.id for other in notes.other_values(database, note)}
        for other, reason in found.items():
            if other not in rows or other == winner or other in shares_key:
                _put(database, note.id, other, ConflictRow(_after(rows.get(other)), ConflictState.FOUND, reason))
        if winner and winner not in found:
            row = ConflictRow(_after(rows.get(winner)), ConflictState.FORKED, "one was restored after it lost")
            _put(database, note.id, winner, row)


def winner_over(database: Database, note: Note) -> int | None:
    """Return the note that superseded this one by winning a conflict with it."""
    acts = notes.acts(database, note.superseded_by) if note.superseded_by else []
    wins = (act.detail for act in acts if act.action == Action.RESOLVED and act.detail.startswith("over "))
    return note.superseded_by if any(note.public_id in detail for detail in wins) else None


def store_if_newer(database: Database, note: int, other: int, row: ConflictRow) -> bool:
    """Store what another server says of two notes, unless this one has said something later. Return whether it did."""
    with database.write():
        known = _rows(database, note).get(other)
        if is_news := known is None or (iso_time(row.at), row.state) > (iso_time(known.at), known.state):
            _put(database, note, other, row)
        return is_news


def reopen(database: Database, note: int, other: int, state: ConflictState, reason: str) -> None:
    """Put two notes in conflict, with a time that is the same on every server that comes to do so."""
    with database.write():
        if (known := _rows(database, note).get(other)) is None or known.state is ConflictState.SETTLED:
            _put(database, note, other, ConflictRow(known.at + notes.MOMENT if known else 0, state, reason))


def forget_reasons(database: Database, note: int) -> None:
    """Replace the reasons of the note's conflicts, because they quote its text."""
    query = "UPDATE conflicts SET reason = 'they differ' WHERE state = 'found' AND (earlier = ?1 OR later = ?1)"
    database.execute(query, note)


def rivals(database: Database, of: Iterable[int]) -> dict[int, list[Rival]]:
    """Return, for each note that holds, the notes of its namespace that hold and are in conflict with it."""
    side = (
        "SELECT own.id, other.id, other.public_id, other.text, reason, other.version, other.task_state, other.owner,"
        " other.key FROM conflicts CROSS JOIN notes AS own ON own.id = {0} CROSS JOIN notes AS other ON other.id = {1}"
        f" WHERE {{0}} IN {EACH} AND own.namespace = other.namespace AND {notes.holding('own')}"
        f" AND {notes.holding('other')} AND state != 'settled'"
    ).format
    query = f"{side('earlier', 'later')} UNION ALL {side('later', 'earlier')} ORDER BY 2"
    ids = listed(of)
    return grouped((note, Rival(*rival)) for note, *rival in database.rows(query, ids, ids))


def in_conflict(database: Database) -> list[int]:
    """Return the notes that are in conflict, in every namespace. `notes.select` must filter them for the caller."""
    pairs = database.rows("SELECT earlier, later FROM conflicts WHERE state != 'settled'")
    return list(rivals(database, {note for pair in pairs for note in pair}))


def resolve(database: Database, winner: int, actor: Actor) -> list[int]:
    """Supersede the winner's rivals, pinned or not, and return them."""
    with database.write():
        note, losers = _disputed(database, winner)
        for loser in losers:
            notes.supersede(database, loser, note, actor, time.time())
        _settle(database, note, losers, actor, f"over {', '.join(loser.public_id for loser in losers)}")
        return [loser.id for loser in losers]


def dismiss(database: Database, disputed: int, actor: Actor) -> list[int]:
    """Record that a note and its rivals all hold, and return the rivals."""
    with database.write():
        note, others = _disputed(database, disputed)
        if note.key is not None and any(other.key == note.key for other in others):
            raise Conflict(f"The key {note.key!r} can have only one value.", "Keep one of the notes.")
        _settle(database, note, others, actor, f"it holds beside {', '.join(other.public_id for other in others)}")
        return [other.id for other in others]


def _statement(text: str) -> Statement:
    tokens = _TOKEN.findall(unicodedata.normalize("NFC", text).replace("’", "'"))
    folded = [token.casefold() for token in tokens]
    last_copula = max((at for at, word in enumerate(folded) if word in _COPULAS), default=-1)
    words: list[str] = []
    names: list[str] = []
    values: list[StatedValue] = []
    negations, unit_at = 0, -1
    for at, (token, word) in enumerate(zip(tokens, folded, strict=True)):
        before, after = folded[at - 1] if at else "", folded[at + 1] if at + 1 < len(folded) else ""
        before, named = folded[at - 2] if before == "now" and at > 1 else before, _is_name(token, at)
        if at == unit_at:
            continue
        if word in _NEGATIONS or word.endswith("n't"):
            negations += 1
        elif word in _OPPOSITES:
            negations += 1
            words.append(stem(_OPPOSITES[word]))
        elif word == "on" and before in _COPULAS and after in ("", "by"):
            words.append(stem("enabled"))
        elif number := _NUMBER.fullmatch(_SPELT.get(word, word)):
            unit = number[2] or (after if number[1] and after in _UNITS else "")
            counts = len(words) + len(names) > 1 and after.endswith("s") and after not in _COPULAS
            measures = at > last_copula and (before in _ATTRIBUTES or "." in word)
            if unit in _UNITS or before in _LEADS or counts or measures:
                unit_at = at + 1 if unit and not number[2] else -1
                values.append(_quantity(f"{token} {tokens[unit_at]}" if unit_at > 0 else token, number, unit))
            else:
                names.append(word)  # As in "step 2" and "ticket 4711".
        elif word in _CHOICES or _is_chosen(folded, at, named):
            values.append(StatedValue(token, word.strip('`"')))
        elif named:
            names.append(token.strip('`"'))
        elif word not in _FILLERS:
            words.append(stem(word))
    return Statement(tuple(words), tuple(names), tuple(values), negations % 2 == 1)


def _is_name(token: str, at: int) -> bool:
    """Return whether the token at index `at` is a name. The capital that starts a text does not count."""
    capitals = token[0 if at else 1 :]
    return token[0] in '`"' or "_" in token or (capitals != capitals.lower() and token != "I")


def _is_chosen(folded: list[str], at: int, named: bool) -> bool:
    """Return whether the word is the one answer to a question, as in "the default branch is main" or "use X for Y"."""
    before = folded[at - 2 : at] if at > 1 else ["", folded[0] if at else ""]
    if at == len(folded) - 1 and folded[at] not in _OPPOSITES.values():
        answers = before[1] in _COPULAS or before in (["defaults", "to"], ["set", "to"], ["is", "now"])
        attribute = before[0] == "defaults" or not _ATTRIBUTES.isdisjoint(folded[:at])
        return answers and (named or (attribute and not folded[at].endswith(("ed", "ing", "able", "ive"))))
    return named and before[1] in ("use", "uses") and folded[at + 1 : at + 2] in (["for"], ["as"])


def _quantity(written: str, number: re.Match[str], unit: str) -> StatedValue:
    if not number[1] or not unit:
        return StatedValue(written, number[0].removeprefix("v").replace(",", "").removesuffix(".0"))
    amount = number[1].replace(",", "")
    dimension, scale = _UNITS.get(unit, (unit, 1))
    return StatedValue(written, f"{float(amount) * scale:.12g} {dimension}", amount)


def _hashed(text: str) -> int:
    return int.from_bytes(blake2b(text.encode(errors="replace"), digest_size=8).digest(), signed=True)


def _disputed(database: Database, disputed: int) -> tuple[Note, list[Note]]:
    note = notes.load(database, disputed)
    notes.require_changeable(database, note.namespace)
    if not (found := rivals(database, [disputed])[disputed]):
        hint = "`anchorline note list --conflicts` shows those that are."
        raise Conflict(f"Note {note.public_id} is not in conflict with any other.", hint)
    return note, list(notes.get(database, (rival.note for rival in found)).values())


def _settle(database: Database, note: Note, rivals: list[Note], actor: Actor, detail: str) -> None:
    with database.write():
        rows = _rows(database, note.id)
        for rival in rivals:
            _put(database, note.id, rival.id, ConflictRow(_after(rows[rival.id]), ConflictState.SETTLED, ""))
        notes.record(database, note.id, Action.RESOLVED, actor, detail)


def _current_conflicts(database: Database, note: Note, beside: Iterable[int]) -> dict[int, str]:
    same_key = notes.other_values(database, note)
    reason = "they have the same key"
    if any(holder.pinned for holder in (note, *same_key)):
        reason += ", and a pinned note is never superseded"
    return contradicting(database, note, beside) | {other.id: reason for other in same_key}


def _rows(database: Database, note: int) -> dict[int, ConflictRow]:
    query = "SELECT iif(earlier = ?1, later, earlier), at, state, reason FROM conflicts"
    rows = database.rows(f"{query} WHERE earlier = ?1 OR later = ?1", note)
    return {other: ConflictRow(at, ConflictState(state), reason) for other, at, state, reason in rows}


def _put(database: Database, note: int, other: int, row: ConflictRow) -> None:
    query = "REPLACE INTO conflicts (earlier, later, at, state, reason) VALUES (?, ?, ?, ?, ?)"
    database.execute(query, *sorted((note, other)), *row)


def _after(row: ConflictRow | None) -> float:
    """Return the current time, or a later one if the row came from a server whose clock is ahead."""
    return max(time.time(), row.at + notes.MOMENT) if row else time.time()
