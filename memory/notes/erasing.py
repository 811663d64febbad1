"""Erasing notes and redacting secrets, so that no byte of the text stays in the database's files.

Both also reach the copies that were made from a note. Redaction is the only thing that rewrites a stored version.
"""

from __future__ import annotations

import json
import re
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Annotated, NamedTuple

from msgspec import Meta, Struct

from ...core import limits
from ...core.errors import Forbidden
from .. import transcripts
from ..access.accounts import personal_namespaces
from ..access.caller import OWNER, Role
from ..db.database import EACH, Database, listed
from ..db.pruning import CODE_IN_USE
from ..masking import masking
from ..recall import runs
from . import conflicts, entities, notes, writing
from .notes import Action, Actor, Note, Origin, PublicId
from .times import iso_time

Rewrite = Callable[[str], str]

_ERASED = "[masked erased]"
_Name = Annotated[str, Meta(max_length=limits.NAME_CHARS)]

_OTHER_TEXTS = [
    ("runs", "task"),
    ("proposals", "title"),
    ("proposals", "reason"),
    ("proposal_texts", "text"),
    ("dream_settings", "guidance"),
]
"""Tables and columns, apart from those of notes, that hold what users or agents wrote."""

_ROWS_AT_ONCE = 2_000
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|[\n`]+")
_FEWEST_WORDS = 3


class Erasure(Struct, frozen=True):
    """The record of a note's erasure, as one server passes it to another."""

    id: PublicId
    author: _Name
    at: _Name
    versions: Annotated[tuple[_Name, ...], Meta(description="The times of its edits.", max_length=limits.ERASED_EDITS)]
    is_undo: Annotated[bool, Meta(description="It undoes a promotion, so the note's original stays.")] = False


class EraseResult(NamedTuple):
    erased: list[Note]
    remaining: list[Note]
    """The notes that share text with an erased one, but are not the caller's to erase or hold other work too."""


class _Column(NamedTuple):
    table: str
    name: str
    note: str
    """The column that says which note a row belongs to, or NULL."""
    rewrite: Rewrite


def may_erase(database: Database, note: Note) -> bool:
    """Return whether the caller is a maintainer, the note's author or its maker, or the owner of its namespace."""
    caller = database.caller
    if note.namespace not in caller.writes or notes.write_refusal(database, note.namespace):
        return False
    return (
        caller.is_at_least(Role.MAINTAINER)
        or f"{note.author}/".startswith(f"{caller.name}/")
        or (not caller.is_token and note.namespace in personal_namespaces(caller.name))
    )


def require_erasable(database: Database, note: Note, verb: str = "erase") -> None:
    notes.require_changeable(database, note.namespace)
    if not may_erase(database, note):
        message = f"Only its author, {note.author}, or a maintainer may {verb} note {note.public_id}."
        raise Forbidden(message, "Retiring it takes it out of every answer." if note.holds else "")


def erase(
    database: Database, wanted: Iterable[Note], actor: Actor, *, with_history: bool = True, is_undo: bool = False
) -> EraseResult:
    """Erase the notes and their copies. With `with_history`, a key's current value takes the earlier ones along.

    With `is_undo`, only the notes themselves are erased, here and on the servers that `sync` tells.
    Every table that refers to a note cascades. Call `Database.scrub` afterwards.
    """
    with database.write() as connection:
        named = notes.get(database, (note.id for note in wanted))
        for note in named.values():
            require_erasable(database, note)
        doomed, remaining = (named, []) if is_undo else _with_copies(database, named, with_history)
        # The rights have been checked. Whoever shared a turn need not be able to change the copy.
        unchecked = database.seen_by(OWNER)
        turns = [note for note in doomed.values() if transcripts.role_of(note) and note.session]
        _requote(unchecked, turns, lambda _: _ERASED, actor)
        for turn in turns:
            runs.forget_task(database, (turn.session or "").partition(":")[2], turn.text)
        now = iso_time(time.time())
        for note in doomed.values():
            erasure = Erasure(note.public_id, actor.author, now, tuple(notes.edit_times(database, note.id)), is_undo)
            record_erasure(database, note.namespace, erasure, renew=True)
        anchored = database.exists(f"SELECT 1 FROM anchors WHERE note IN {EACH}", listed(doomed))
        unchecked.execute(f"DELETE FROM notes WHERE id IN {EACH}", listed(doomed))
        if anchored:
            connection.execute(f"DELETE FROM code_texts WHERE id NOT IN ({CODE_IN_USE})")
        for conversation in {transcripts.Conversation(turn.session or "", turn.namespace) for turn in turns}:
            if notes.with_key(database, conversation.namespace, conversation.name):
                transcripts.summarise(unchecked, conversation)
        # This advances `notes.last_act`, by which caches know that they are out of date.
        connection.execute("UPDATE sqlite_sequence SET seq = seq + 1 WHERE name = 'note_actions'")
    return EraseResult(list(doomed.values()), remaining)


def was_erased(database: Database, namespace: str, public_id: str) -> bool:
    query = f"SELECT 1 FROM erased_notes WHERE {notes.IN_NAMESPACE} AND public_id = ?"
    return database.exists(query, namespace, public_id)


def record_erasure(database: Database, namespace: str, erasure: Erasure, *, renew: bool = False) -> None:
    """Store an erasure, which `sync` passes on and which keeps the note away. `renew` replaces an earlier one."""
    with database.write() as connection:
        row = (notes.ensure_namespace(database, namespace), erasure.id)
        connection.execute("INSERT OR IGNORE INTO erased_notes VALUES (?, ?)", row)
        query = f"INSERT OR {'REPLACE' if renew else 'IGNORE'} INTO erasures VALUES (?, ?, ?, ?, ?, ?)"
        versions = listed(erasure.versions[: limits.ERASED_EDITS])
        connection.execute(query, (*row, erasure.author, erasure.at, versions, erasure.is_undo))


def withdraw_erasure(database: Database, note: int, actor: Actor) -> None:
    """Withdraw the erasure of a note that is here again, so that another server's copy of it does not erase it anew."""
    query = "DELETE FROM erasures WHERE (namespace, public_id) = (SELECT namespace, public_id FROM notes WHERE id = ?)"
    with database.write() as connection:
        for (at,) in connection.execute(f"{query} RETURNING at", (note,)).fetchall():
            decline(database, note, actor, at)


def decline(database: Database, note: int, actor: Actor, at: str, what: str = "to keep it erased") -> None:
    """Record a refusal, so that every server that gets the note ignores the erasure or redaction dated `at`."""
    if not is_declined(database, note, at):
        notes.record(database, note, Action.DECLINED, actor, what, covers=[at])


def is_declined(database: Database, note: int, at: str) -> bool:
    return any(act.action == Action.DECLINED and at in act.covers for act in notes.acts(database, note))


def erased_in(database: Database, namespace: str) -> dict[str, Erasure | None]:
    """Return the ids of a namespace's erased notes, each with the erasure if that is to be passed on."""
    query = (
        "SELECT public_id, author, at, versions, is_undo"
        " FROM erased_notes LEFT JOIN erasures USING (namespace, public_id)"
        f" WHERE {notes.IN_NAMESPACE} AND {database.caller.readable('namespace')}"
        " AND public_id NOT IN (SELECT public_id FROM notes WHERE namespace = erased_notes.namespace)"
    )
    return {
        note: at and Erasure(note, author, at, tuple(json.loads(versions)), bool(is_undo))
        for note, author, at, versions, is_undo in database.rows(query, namespace)
    }


def redact_all(database: Database, actor: Actor) -> tuple[list[int], int]:
    """Mask secrets in all that is stored. Return the notes that changed, and how many other texts did.

    Call `Database.scrub` afterwards.
    """
    mask = partial(masking.mask, database)
    for rows in _affected(database, _Column("notes", "text", "id", mask), "kind = 'episode'"):
        _requote(database, notes.get(database, (row for row, *_ in rows)).values(), mask, actor)
    return _rewrite(database, _columns(mask, partial(_label, database)), actor)


def redact_note(database: Database, note: Note, rewrite: Rewrite, actor: Actor) -> None:
    """Rewrite every text of one note and of its copies. The caller has the right to erase the note."""
    made = [copy for copy in _copies_of(database, note) if copy.namespace in database.caller.writes]
    reached = [note, *made, *transcripts.shared_copies(database, note)]
    database = database.seen_by(OWNER)
    _requote(database, reached, rewrite, actor)
    columns = [column for column in _columns(rewrite, rewrite) if column.note != "NULL"]
    _rewrite(database, columns, actor, [copy.id for copy in reached])


def preview_redaction(database: Database, name: str, pattern: str) -> tuple[list[int], int]:
    """Return what `redact_all` would, with `pattern` beside the stored patterns unless it is empty."""
    own = masking.own_patterns(database) | ({name: masking.checked_pattern(name, pattern)} if pattern else {})

    def mask(text: str) -> str:
        return masking.mask_with(own, text).text

    batches = (rows for column in _columns(mask, mask) for rows in _affected(database, column))
    owners = [owner for rows in batches for _, owner, _, _ in rows]
    return sorted(set(filter(None, owners))), owners.count(None)


def _with_copies(database: Database, named: dict[int, Note], with_history: bool) -> tuple[dict[int, Note], list[Note]]:
    doomed, remaining, unexplored = dict(named), dict[int, Note](), list(named.values())
    while unexplored:
        note = unexplored.pop()
        related = _copies_of(database, note)
        if with_history and note.key is not None and note.superseded_at is None:
            related += notes.earlier_values(database, note)
        allowed = (other for other in related if may_erase(database, other))
        erasable = [other for other in allowed if not _has_own_text(database, other, note)]
        for copy in (*erasable, *transcripts.shared_copies(database, note)):
            if copy.id not in doomed:
                doomed[copy.id] = copy
                unexplored.append(copy)
        remaining |= {other.id: other for other in (*related, *_forks_of(database, note))}
    return doomed, [note for note in remaining.values() if note.id not in doomed]


def _requote(database: Database, turns: Iterable[Note], rewrite: Rewrite, actor: Actor) -> None:
    """Rewrite the quotations of these turns in summaries. A quotation may end in the middle of a secret."""
    quotes: dict[transcripts.Conversation, dict[str, str]] = defaultdict(dict)
    for turn in turns:
        if turn.session and transcripts.role_of(turn):
            for version in notes.versions(database, turn.id):
                old, new = (transcripts.quotation(turn, text) for text in (version.text, rewrite(version.text)))
                if old and old != new:
                    conversation = transcripts.Conversation(turn.session, turn.namespace)
                    quotes[conversation] |= dict.fromkeys((old, masking.mask(database, old)), new or rewrite(old))
    for conversation, replacements in quotes.items():
        replace = partial(transcripts.with_quotations, replacements)
        columns = [_Column("note_versions", "text", "note", replace), _Column("notes", "text", "id", replace)]
        _rewrite(database, columns, actor, transcripts.summaries(database, conversation))


def _columns(text: Rewrite, label: Rewrite) -> list[_Column]:
    def tags(stored: str) -> str:
        return listed(map(label, json.loads(stored)))

    return [
        *(_Column("note_versions", name, "note", text) for name in ("text", "source")),
        _Column("note_versions", "tags", "note", tags),
        _Column("note_versions", "owner", "note", label),
        _Column("note_actions", "detail", "note", text),
        _Column("notes", "text", "id", text),
        _Column("notes", "tags", "id", tags),
        *(_Column("notes", name, "id", label) for name in ("key", "session", "owner")),
        *(_Column(table, name, "NULL", text) for table, name in _OTHER_TEXTS),
    ]


def _rewrite(
    database: Database, columns: list[_Column], actor: Actor, only: list[int] | None = None
) -> tuple[list[int], int]:
    """Rewrite the columns, and what is derived from them. Return the changed notes, and the number of other texts."""
    changed: set[int] = set()
    others = 0
    for column in columns:
        condition = "1" if only is None else f"{column.note} IN ({', '.join(map(str, only))})"
        # If a row was edited meanwhile, today's patterns have been applied to it already.
        query = f"UPDATE {column.table} SET {column.name} = ? WHERE rowid = ? AND {column.name} = ?"
        for rows in _affected(database, column, condition):
            owners = [owner for _, owner, _, _ in rows if owner]
            with database.write() as connection:
                connection.executemany(query, [(new, row, old) for row, _, old, new in rows])
                for note in notes.get(database, owners).values():
                    notes.update(database, note.id, writing.hashes(note.text, note.kind, note.session))
                    entities.rebuild(connection, note.id)
                    conflicts.forget_reasons(database, note.id)
                    if note.id not in changed:
                        edits = notes.edit_times(database, note.id)
                        notes.record(database, note.id, Action.REDACTED, actor, covers=edits)
            changed.update(owners)
            others += len(rows) - len(owners)
    return sorted(changed), others


def _affected(
    database: Database, column: _Column, condition: str = "1"
) -> Iterator[list[tuple[int, int | None, str, str]]]:
    """Yield the row, note, text and new text wherever the two differ, in batches so that writers get their turn."""
    query = (
        f"SELECT rowid, {column.note}, {column.name} FROM {column.table} WHERE rowid > ? AND {condition}"
        f" AND {column.name} NOT IN ('', '[]') ORDER BY rowid LIMIT {_ROWS_AT_ONCE}"
    )
    last = 0
    while rows := database.rows(query, last):
        last = rows[-1][0]
        if found := [(row, owner, old, new) for row, owner, old in rows if (new := column.rewrite(old)) != old]:
            yield found


def _label(database: Database, text: str) -> str:
    return writing.label(database, text, "A name", sys.maxsize) or text


def _copies_of(database: Database, note: Note) -> list[Note]:
    """Return the notes, in any namespace, that share the note's words because one was made from the other."""
    texts = {version.text for version in notes.versions(database, note.id)}
    found = _promoted(database, note, texts)
    lessons = _lessons(database, note) if transcripts.role_of(note) else []
    return found + [lesson for lesson in lessons if any(_quotes(database, lesson, text) for text in texts)]


def _forks_of(database: Database, note: Note) -> list[Note]:
    """Return the notes that share an edit with this one, because two servers changed one note at once."""
    query = (
        "SELECT other.note FROM note_versions AS own JOIN note_versions AS other USING (at, text)"
        " WHERE own.note = ?1 AND other.note IN"
        " (SELECT later FROM conflicts WHERE earlier = ?1 UNION SELECT earlier FROM conflicts WHERE later = ?1)"
    )
    return notes.from_query(database, query, note.id)


def _has_own_text(database: Database, copy: Note, original: Note) -> bool:
    """Return whether a note that was promoted or drafted from the original has been reworded since."""
    is_made_from_it = original.superseded_by == copy.id or bool(transcripts.role_of(original))
    first, *later = (version.text for version in notes.versions(database, copy.id))
    given = {first, *(version.text for version in notes.versions(database, original.id))}
    return is_made_from_it and not given.issuperset(later)


def _promoted(database: Database, note: Note, texts: set[str]) -> list[Note]:
    """Return the note's originals and successors by promotion, the only way to be superseded across namespaces."""
    earlier = notes.from_query(database, "SELECT id FROM notes WHERE superseded_by = ?", note.id)
    originals = [other for other in earlier if other.text in texts]
    successors = notes.get(database, filter(None, [note.superseded_by])).values()
    return [
        *(other for other in originals if _is_promoted_from(database, note, other)),
        *(other for other in successors if _is_promoted_from(database, other, note)),
    ]


def _is_promoted_from(database: Database, successor: Note, original: Note) -> bool:
    """Return whether a promotion made the successor. A note that already said the same is no copy."""
    first_acts = [act.action for act in notes.acts(database, successor.id)[:2]]
    is_moved = successor.namespace != original.namespace and successor.author == original.author
    return is_moved and first_acts == [Action.ADDED, Action.PROMOTED]


def _lessons(database: Database, turn: Note) -> list[Note]:
    """Return the notes from proposals that cite the turn and, for a user's, the rules drafted in its conversation."""
    cited = "SELECT public_id FROM proposals JOIN proposal_evidence ON proposal = proposals.id WHERE note = ?"
    query = (
        f"SELECT DISTINCT id FROM notes JOIN note_versions ON note = id WHERE origin = '{Origin.DERIVED}'"
        f" AND session IS NULL AND source IN {EACH}"
    )
    sources = [f"proposal {proposal}" for proposal in database.column(cited, turn.id)]
    if transcripts.role_of(turn) == "user":
        sources.append((turn.session or "").partition("/")[0].replace(":", " ", 1))
    return notes.from_query(database, query, listed(sources))


def _quotes(database: Database, lesson: Note, text: str) -> bool:
    """Return whether the lesson quotes the text, allowing for capitals, apostrophes, and "do not" for "not to"."""
    said = _plain(text)
    for version in notes.versions(database, lesson.id):
        for sentence in _SENTENCE_END.split(version.text):
            if len(sentence.split()) >= _FEWEST_WORDS and _plain(sentence).removeprefix("do not ") in said:
                return True
    return False


def _plain(text: str) -> str:
    return " ".join(text.replace("’", "'").casefold().split())
