"""What runs and votes say of a note. It moves the note in a near tie, and never removes it."""

from __future__ import annotations

import time
from collections.abc import Iterable

from msgspec import Struct

from ..db.database import EACH, Database, listed

# Only so many of a note's latest runs count, so that what it once did fades.
_RUNS_COUNTED = 50
_SHARE_OF_SUCCESS = 0.25


class Usefulness(Struct):
    votes: int = 0
    """Those for it, less those against."""
    helped: float = 0
    """The runs that said so, and a share of those that loaded it and succeeded without saying what helped."""
    unhelpful: int = 0
    """The other runs that loaded it and have ended."""
    last_helped: float = 0


def vote(database: Database, note: int, voter: str, value: int) -> None:
    """Each voter has one vote on a note. 0 takes it back."""
    with database.write() as connection:
        connection.execute("DELETE FROM note_votes WHERE note = ? AND voter = ?", (note, voter))
        if value:
            query = "INSERT INTO note_votes SELECT id, ?, ?, ? FROM notes WHERE id = ?"
            connection.execute(query, (voter, value, time.time(), note))


def tally(database: Database, note: int) -> tuple[int, int]:
    """The votes for it, and those against."""
    query = "SELECT count(*) FILTER (WHERE vote > 0), count(*) FILTER (WHERE vote < 0) FROM note_votes WHERE note = ?"
    with database.read() as connection:
        return tuple(connection.execute(query, (note,)).fetchone())


def of_notes(database: Database, notes: Iterable[int]) -> dict[int, Usefulness]:
    found = {note: Usefulness() for note in notes}
    votes = f"SELECT note, sum(vote), max(at * (vote > 0)) FROM note_votes WHERE note IN {EACH} GROUP BY note"
    loads = (
        "SELECT note, helped, at, outcome, has_credited FROM json_each(?) AS wanted CROSS JOIN run_notes"
        " ON run_notes.id IN (SELECT id FROM run_notes WHERE note = wanted.value ORDER BY at DESC LIMIT ?)"
        " CROSS JOIN runs ON runs.id = run"
    )
    with database.read() as connection:
        for note, net, last in connection.execute(votes, [listed(found)]):
            found[note].votes, found[note].last_helped = net, last
        for note, helped, at, outcome, has_credited in connection.execute(loads, (listed(found), _RUNS_COUNTED)):
            use = found[note]
            if credit := helped or _SHARE_OF_SUCCESS * (outcome == "success" and not has_credited):
                use.helped, use.last_helped = use.helped + credit, max(use.last_helped, at)
            else:
                use.unhelpful += bool(outcome)
    return found
