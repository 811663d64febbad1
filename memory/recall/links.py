"""The entity channel: notes that name what a question names, or something that is said to be related to it."""

from __future__ import annotations

import math
import re
import sqlite3

from ..db.database import EACH, Database, listed
from ..notes import notes
from ..notes.entities import ENDED, names_in
from .scope import Scope

# A name that more notes than this share tells none of them apart.
_MOST_NOTES = 30
_MOST_NAMES = 10
_MOST_WORDS = 60
_RELATED = 0.6


def by_entity(database: Database, question: str, scope: Scope) -> dict[int, float]:
    """A score from 0 to 1 for each note."""
    words = re.findall(r"\w+(?:[./-]\w+)*", question.casefold())[:_MOST_WORDS]
    phrases = [" ".join(words[start : start + size]) for size in (1, 2, 3) for start in range(len(words))]
    spellings = dict.fromkeys([*(name.casefold() for name in names_in(question)), *phrases])
    visible = f"{notes.holding('notes', scope.at)} AND {scope.condition()}"
    scores: dict[int, float] = {}
    with database.read() as connection:
        query = "SELECT value FROM json_each(?) WHERE EXISTS (SELECT 1 FROM note_entities WHERE entity = value)"
        known = (name for (name,) in connection.execute(query, [listed(spellings)]).fetchall())
        named = [(name, found) for name in known if (found := _naming(connection, name, visible))][:_MOST_NAMES]
        for _, found in named:
            for note in found:
                scores[note] = scores.get(note, 0) + _rarity(found) / len(named)
        # Through the notes just found, so that a name which is everywhere costs nothing.
        query = f"SELECT subject, object FROM relations WHERE note IN {EACH} AND instr(predicate, ?) != 1 ORDER BY id"
        pairs = connection.execute(query, (listed(scores), ENDED)).fetchall()
        asked = {name for name, _ in named}
        related = dict.fromkeys(name for pair in pairs if asked.intersection(pair) for name in pair)
        for name in [name for name in related if name not in asked][:_MOST_NAMES]:
            found = _naming(connection, name, visible)
            for note in found:
                scores[note] = max(scores.get(note, 0), _RELATED * _rarity(found))
    return scores


def _naming(connection: sqlite3.Connection, name: str, visible: str) -> list[int]:
    query = f"SELECT note FROM note_entities CROSS JOIN notes ON notes.id = note WHERE entity = ? AND {visible} LIMIT ?"
    found = [note for (note,) in connection.execute(query, (name, _MOST_NOTES + 1))]
    return found if len(found) <= _MOST_NOTES else []


def _rarity(found: list[int]) -> float:
    return 1 - math.log(len(found)) / math.log(2 * _MOST_NOTES)
