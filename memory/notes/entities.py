"""Entities and relations: finding by rule the names in a note and what it says of them, and storing those."""

from __future__ import annotations

import re
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from difflib import get_close_matches
from typing import NamedTuple

from msgspec import Struct

from ...core import limits
from ...core.errors import NotFound
from ...core.patterns import lazy_regex
from ...search.words import STOP_WORDS
from ..db.database import Database
from ..masking.masking import MASK
from . import notes

ENDED = "no longer "
"""The prefix of the predicate of a relation that a note says is over."""

_SENTENCE_END = lazy_regex(r"(?<=[.!?;])\s+|\n+| [|>] ")
_WORD = lazy_regex(r"`([^`\n]{1,100})`|(?<![\w`])([^\W\d]\w*(?:(?:[./-]|::)\w+)*)(\(\))?")
_CODE = lazy_regex(r"\w_\w|\w\w(?:\.|::)[^\W\d]|/.*[/.]|[a-z][A-Z]")
_MONTHS: Sequence[str] = "january february march april may june july august september october november december".split()
_COMMON = STOP_WORDS | set(
    """after all also always any avoid before both don each every hello here hey hi just let never no not note now oh ok
    once only please prefer run see she he his her since some sure thanks today until use wow yeah yes yesterday am pm
    monday tuesday wednesday thursday friday saturday sunday because without except instead again too""".split()
    + list(_MONTHS)
)
# Each predicate, then other ways to say it. After `<` the two names change places.
_PREDICATES = """owns, own, owned, is the owner of, <owned by, <belongs to
maintains, maintain, maintained, <maintained by
leads, led, manages, managed, <led by, <managed by, <reports to
wrote, created, built, <written by, <created by, <built by
calls, call, called, invokes, <called by, <called from
uses, use, used, <used by
depends on, depend on, depended on, requires, needs, relies on, <required by
replaces, replaced, supersedes, <replaced by, <superseded by, <renamed to
implements, <implemented by
extends, inherits from, subclasses
part of, <contains, <includes
reads from, reads, <read by
writes to, writes, stores data in
talks to, connects to, sends to, publishes to
runs on, ran on, deployed on, deployed to, hosted on
works on, work on, worked on
works at, works for, worked at, worked for, joined
lives in, lived in, moved to, based in
prefers, likes, loves"""
_SAID = {
    phrase.removeprefix("<").removeprefix("is the "): (line.split(", ")[0], phrase[0] == "<")
    for line in _PREDICATES.splitlines()
    for phrase in line.split(", ")
}
_VERB = lazy_regex(
    r"\s+(?:(?:is|are|was|were|has|have|had|been|now|also|still|currently|(no longer)|the)\s+){0,4}"
    rf"({'|'.join(sorted(_SAID, key=len, reverse=True))})\s+(?:(?:the|a|an|our)\s+)?"
)
_AND = lazy_regex(r",? and |, ")
_DATE = rf"(?:(?:(\d\d?) )?({'|'.join(_MONTHS)}) (?:(\d\d?),? )?)?((?:19|20)\d\d)(?:-(\d\d)(?:-(\d\d))?)?\b"
_SINCE = lazy_regex(rf"\b(?:since|from|as of) {_DATE}", re.IGNORECASE)
_UNTIL = lazy_regex(rf"(?:\buntil|\btill|\d to) {_DATE}", re.IGNORECASE)
_PHRASE_WORDS = 3
_SUGGESTED_FROM = 5_000


class Relation(NamedTuple):
    subject: str
    predicate: str
    object: str
    since: float | None
    until: float | None


class _Word(NamedTuple):
    text: str
    start: int
    end: int
    is_name: bool


class Entity(Struct):
    name: str
    notes: int


class HeldRelation(Struct):
    subject: str
    predicate: str
    object: str
    since: float
    until: float | None
    note: str


def names_in(text: str) -> list[str]:
    return read_names(text)[0]


def read_names(text: str) -> tuple[list[str], list[Relation]]:
    """Return the names in a text, each once as it is first spelt, and the relations between them."""
    names: dict[str, str] = {}
    relations: list[Relation] = []
    for sentence in _SENTENCE_END.split(MASK.sub("…", text)):
        words = _words(sentence)
        said = [] if sentence.endswith("?") else list(_relations(sentence, words))
        related = [name for relation in said for name in (relation.subject, relation.object)]
        for name in [word.text for word in words if word.is_name] + related:
            names.setdefault(name.casefold(), name)
        relations += said
    return list(names.values())[: limits.NOTE_ENTITIES], list(dict.fromkeys(relations))[: limits.NOTE_ENTITIES]


def store_from_text(connection: sqlite3.Connection, note: int, text: str, at: float) -> None:
    """Store the names and relations in `text`, the note's text from `at` on. Relations that it lacks end then."""
    names, relations = read_names(text)
    connection.execute("DELETE FROM note_entities WHERE note = ?", (note,))
    rows = [(name.casefold(), note, name) for name in names]
    connection.executemany("INSERT INTO note_entities VALUES (?, ?, ?)", rows)
    said = {(stated.subject.casefold(), stated.predicate, stated.object.casefold()): stated for stated in relations}
    query = "SELECT id, subject, predicate, object FROM relations WHERE note = ? AND (until IS NULL OR until > ?)"
    for relation, *triple in connection.execute(query, (note, at)).fetchall():
        again = said.pop(tuple(triple), None)
        query = "UPDATE relations SET since = coalesce(?, since), until = ? WHERE id = ?"
        connection.execute(query, (again.since, again.until, relation) if again else (None, at, relation))
    for triple, stated in said.items():
        since = min(at, stated.until or at) if stated.since is None else stated.since
        connection.execute(
            "INSERT INTO relations (note, subject, predicate, object, since, until) SELECT ?1, ?2, ?3, ?4, ?5, ?6"
            " WHERE NOT EXISTS (SELECT 1 FROM relations WHERE note = ?1 AND (subject, predicate, object, since, until)"
            " = (?2, ?3, ?4, ?5, ?6))",
            (note, *triple, since, stated.until),
        )


def rebuild(connection: sqlite3.Connection, note: int) -> None:
    """Derive a note's names and relations from all its versions, after it was imported or redacted."""
    connection.execute("DELETE FROM relations WHERE note = ?", (note,))
    versions = connection.execute("SELECT text, at FROM note_versions WHERE note = ? ORDER BY version", (note,))
    for text, at in versions.fetchall():
        store_from_text(connection, note, text, at)


def most_named(database: Database, namespace: str, containing: str, limit: int) -> list[Entity]:
    """Return the entities that most notes name. A document counts once, or its headings would crowd out the rest."""
    query = (
        "SELECT min(spelling), count(DISTINCT iif(kind = 'document', coalesce(session, note), note))"
        " FROM note_entities JOIN notes ON notes.id = note WHERE instr(entity, ?)"
        f" AND {notes.holding('notes')} AND {_visible(database)} GROUP BY entity ORDER BY 2 DESC, entity LIMIT ?"
    )
    return [Entity(*row) for row in database.rows(query, containing.casefold(), namespace, limit)]


def named(database: Database, name: str, namespace: str) -> tuple[str, list[int]]:
    """Return an entity's spelling, and the notes that name it and hold, newest first."""
    query = (
        f"SELECT spelling, note, {notes.holding('notes')} FROM note_entities JOIN notes ON notes.id = note"
        f" WHERE entity = ?1 AND {_visible(database)} ORDER BY note DESC"
    )
    rows = database.rows(query, name.casefold(), namespace)
    if not rows and not relations_of(database, name, namespace):
        known = [entity.name for entity in most_named(database, namespace, "", _SUGGESTED_FROM)]
        near = get_close_matches(name, known)
        raise NotFound(f"No note names {name!r}.", "`anchorline entity list` shows what they name.", near)
    return rows[0][0] if rows else name, [note for _, note, holds in rows if holds]


def relations_of(database: Database, name: str, namespace: str) -> list[HeldRelation]:
    """Return an entity's present and past relations, oldest first. A "no longer" ends what earlier notes said."""
    spelt = "coalesce((SELECT spelling FROM note_entities WHERE entity = {0} AND note = notes.id), {0})".format
    query = (
        f"SELECT {spelt('subject')}, predicate, {spelt('object')}, since, public_id,"
        " until, superseded_at, retired_at, expires_at FROM relations JOIN notes ON notes.id = note"
        f" WHERE (subject = ?1 OR object = ?1) AND {_visible(database)} ORDER BY since, relations.id"
    )
    found: list[HeldRelation] = []
    unended: dict[tuple[str, str, str], list[HeldRelation]] = {}
    for subject, predicate, other, since, note, *ends in database.rows(query, name.casefold(), namespace):
        until = min((end for end in ends if end is not None), default=None)
        triple = (subject.casefold(), predicate.removeprefix(ENDED), other.casefold())
        if not predicate.startswith(ENDED):
            found.append(HeldRelation(subject, predicate, other, since, until, note))
            unended.setdefault(triple, []).append(found[-1])
        elif until is None or until > time.time():
            for earlier in unended.pop(triple, ()):
                earlier.until = min(since, earlier.until or since)
    return found


def _words(sentence: str) -> list[_Word]:
    """Split a sentence into words. Capitalised words that stand together count as one."""
    words: list[_Word] = []
    joinable = False
    for match in _WORD.finditer(sentence):
        text, (start, end) = (match[1] or match[2]).strip().removesuffix("()"), match.span()
        capital = not match[1] and text[0].isupper() and text.casefold() not in _COMMON
        if capital and joinable and start - words[-1].end == 1 and sentence[start - 1] == " ":
            first = words.pop()
            text, start = sentence[first.start : end][: limits.NAME_CHARS], first.start
            words.append(_Word(text, start, end, True))
            continue
        code = bool(match[1] or match[3] or _CODE.search(text))
        # The capital that starts a sentence says nothing, unless the word owns something or speaks.
        marked = bool(words) or text[1:] != text[1:].lower() or sentence.startswith(("'s", "’s"), end)
        is_name = code or (capital and (marked or bool(_VERB.match(sentence, end))))
        words.append(_Word(text, start, end, is_name and 1 < len(text) <= limits.NAME_CHARS))
        joinable = capital and not code
    return words


def _relations(sentence: str, words: list[_Word]) -> Iterator[Relation]:
    starts = {word.start: at for at, word in enumerate(words)}
    period = None
    for at, subject in enumerate(words):
        if not (subject.is_name and (verb := _VERB.match(sentence, subject.end)) and verb.end() in starts):
            continue
        if at and words[at - 1].text.lower() in ("if", "whether", "unless", "no", "of", "in", "when"):
            continue
        predicate, swapped = _SAID[verb[2]]
        period = period or (_date(_SINCE.search(sentence)), _date(_UNTIL.search(sentence)))
        for other in _objects(sentence, words, starts[verb.end()]):
            first, second = (other, subject.text) if swapped else (subject.text, other)
            yield Relation(first, (ENDED if verb[1] else "") + predicate, second, *period)


def _objects(sentence: str, words: list[_Word], at: int) -> list[str]:
    """Return the objects that start at word `at`: a list of names, or one short phrase such as "billing service"."""
    found = [words[at]]
    for word in words[at + 1 : at + limits.NOTE_ENTITIES]:
        gap = sentence[found[-1].end : word.start]
        if found[0].is_name and word.text == "and":
            continue
        if found[0].is_name:
            if not (word.is_name and _AND.fullmatch(gap)) or _VERB.match(sentence, word.end):
                break
        elif gap != " " or word.text.casefold() in _COMMON:
            break
        found.append(word)
    if found[0].is_name:
        return [word.text for word in found]
    phrase = " ".join(word.text for word in found)
    plain = found[0].text.casefold() not in _COMMON and len(found) <= _PHRASE_WORDS and len(phrase) <= limits.NAME_CHARS
    return [phrase] if plain else []


def _date(match: re.Match[str] | None) -> float | None:
    if match:
        day, month_name, later_day, year, month, last_day = match.groups()
        month = _MONTHS.index(month_name.lower()) + 1 if month_name else int(month or 1)
        with suppress(ValueError):
            return datetime(int(year), month, int(day or later_day or last_day or 1), tzinfo=UTC).timestamp()
    return None


def _visible(database: Database) -> str:
    """Return an SQL condition: the note is readable, and in the namespace `?2` unless that is empty."""
    wanted = "(?2 = '' OR notes.namespace = (SELECT id FROM namespaces WHERE name = ?2))"
    return f"{wanted} AND {database.caller.readable('notes.namespace')}"
