"""Sums over the runs that the caller may see, and how the notes that the caller may read fared in them."""

from __future__ import annotations

from typing import Annotated

from msgspec import Meta, Struct

from ..db.database import Database
from ..notes import notes
from . import runs
from .scope import Scope

_NOTES_LISTED = 10
_GIST_CHARS = 200
_SUMS = (
    "count(*), count(*) FILTER (WHERE outcome = 'success'), count(*) FILTER (WHERE outcome = 'failure'),"
    " total(recalls), total(unanswered), total(input_tokens), total(output_tokens), total(cost)"
)


class RunTotals(Struct):
    name: Annotated[str, Meta(description="Of the agent or the day.")]
    runs: int
    succeeded: int
    failed: int
    recalls: int
    unanswered: int
    input_tokens: int
    output_tokens: int
    cost: float


class NoteUsage(Struct):
    id: str
    text: Annotated[str, Meta(description="Its start.")]
    loaded: int
    helped: int
    votes: Annotated[int, Meta(description="Those for it, less those against.")]


class Usage(Struct):
    total: RunTotals
    agents: list[RunTotals]
    days: list[RunTotals]
    notes: Annotated[int, Meta(description="How many ordinary recall can find.")]
    unused: Annotated[int, Meta(description="How many of them no run loaded.")]
    most_useful: list[NoteUsage]
    least_useful: Annotated[list[NoteUsage], Meta(description="Voted down, or often loaded and never of help.")]


def report(database: Database, since: float, scope: Scope) -> Usage:
    values = {"caller": database.caller.name, "since": since}
    recent = f"runs.updated_at >= :since AND {runs.visible(database)}"
    held = f"{scope.condition()} AND {notes.holding('notes')}"
    used = f"""
        SELECT public_id, substr(text, 1, {_GIST_CHARS}), sum(loaded), sum(helped), sum(vote) FROM (
            SELECT note, 1 AS loaded, helped, 0 AS vote FROM runs JOIN run_notes ON run = runs.id WHERE {recent}
            UNION ALL SELECT note, 0, 0, vote FROM note_votes
        ) CROSS JOIN notes ON notes.id = note WHERE {held} GROUP BY note ORDER BY note"""
    with database.read() as connection:

        def totals(name: str, rest: str = "") -> list[RunTotals]:
            rows = connection.execute(f"SELECT {name}, {_SUMS} FROM runs WHERE {recent} {rest}", values)
            return [RunTotals(row[0], *map(int, row[1:-1]), cost=round(row[-1], 6)) for row in rows]

        sums = totals("''")[0], totals("agent", "GROUP BY 1"), totals("date(updated_at, 'unixepoch')", "GROUP BY 1")
        (count,) = connection.execute(f"SELECT count(*) FROM notes WHERE {held}").fetchone()
        fared = [NoteUsage(*row) for row in connection.execute(used, values)]
    fared.sort(key=lambda note: (-note.votes, -note.helped, note.loaded))
    best = [note for note in fared if (note.votes, note.helped) > (0, 0)]
    worst = [note for note in reversed(fared) if note.votes < 0 or (note.loaded > 1 and not note.helped + note.votes)]
    unused = count - sum(note.loaded > 0 for note in fared)
    return Usage(*sums, count, unused, best[:_NOTES_LISTED], worst[:_NOTES_LISTED])
