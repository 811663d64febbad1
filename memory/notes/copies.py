"""Finds what was made from a note's text, so that erasing or redacting the note can reach it."""

from __future__ import annotations

import re

from .. import transcripts
from ..db.database import EACH, Database, listed
from . import notes
from .notes import Action, Note, Origin

_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|[\n`]+")
_FEWEST_WORDS = 3


def of(database: Database, note: Note) -> list[Note]:
    """Return the notes, in any namespace, that hold its words because they were made from it or it from them."""
    texts = {version.text for version in notes.versions(database, note.id)}
    found = _promoted(database, note, texts)
    if transcripts.role_of(note):
        found += [one for one in _lessons(database, note) if any(_quotes(database, one, text) for text in texts)]
    return found


def forks(database: Database, note: Note) -> list[Note]:
    """Return the notes that share an edit with it, because two servers changed one note at once."""
    query = (
        "SELECT other.note FROM note_versions AS own JOIN note_versions AS other USING (at, text)"
        " WHERE own.note = ?1 AND other.note IN"
        " (SELECT later FROM conflicts WHERE earlier = ?1 UNION SELECT earlier FROM conflicts WHERE later = ?1)"
    )
    with database.read() as connection:
        return list(notes.get(database, [other for (other,) in connection.execute(query, (note.id,))]).values())


def has_own_text(database: Database, copy: Note, original: Note) -> bool:
    """Whether a note that was promoted from the original, or drafted from it, has been reworded since."""
    is_made_from_it = original.superseded_by == copy.id or bool(transcripts.role_of(original))
    first, *later = (version.text for version in notes.versions(database, copy.id))
    given = {first, *(version.text for version in notes.versions(database, original.id))}
    return is_made_from_it and not given.issuperset(later)


def _promoted(database: Database, note: Note, texts: set[str]) -> list[Note]:
    """Only a promotion supersedes a note by one in another namespace."""
    with database.read() as connection:
        earlier = [one for (one,) in connection.execute("SELECT id FROM notes WHERE superseded_by = ?", (note.id,))]
    originals = [one for one in notes.get(database, earlier).values() if one.text in texts]
    successors = notes.get(database, filter(None, [note.superseded_by])).values()
    return [
        *(one for one in originals if _is_promoted_from(database, note, one)),
        *(one for one in successors if _is_promoted_from(database, one, note)),
    ]


def _is_promoted_from(database: Database, successor: Note, original: Note) -> bool:
    """One that said the same already was only merged with, and is no copy."""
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
    with database.read() as connection:
        sources = [f"proposal {proposal}" for (proposal,) in connection.execute(cited, (turn.id,))]
        if transcripts.role_of(turn) == "user":
            sources.append((turn.session or "").partition("/")[0].replace(":", " ", 1))
        return list(notes.get(database, [one for (one,) in connection.execute(query, (listed(sources),))]).values())


def _quotes(database: Database, lesson: Note, text: str) -> bool:
    """A draft may differ from what was typed in its capitals, its apostrophes, and "do not" for "not to"."""
    said = _plain(text)
    for version in notes.versions(database, lesson.id):
        for sentence in _SENTENCE_END.split(version.text):
            if len(sentence.split()) >= _FEWEST_WORDS and _plain(sentence).removeprefix("do not ") in said:
                return True
    return False


def _plain(text: str) -> str:
    return " ".join(text.replace("’", "'").casefold().split())
