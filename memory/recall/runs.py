"""Agents' runs and votes: what each run loaded, what it cost and how it ended, and what that says of each note."""

from __future__ import annotations

import time
from collections.abc import Collection, Iterable, Mapping
from typing import Annotated

from msgspec import Meta, Struct

from ...core.errors import NotFound
from ..db.database import EACH, Database, listed
from ..notes import notes
from .question import RecallScope

# Only so many of a note's latest runs count, so that what it once did fades.
_RUNS_COUNTED = 50
_SHARE_OF_SUCCESS = 0.25

_NOTES_LISTED = 10
_GIST_CHARS = 200
_SUMS = (
    "count(*), count(*) FILTER (WHERE outcome = 'success'), count(*) FILTER (WHERE outcome = 'failure'),"
    " total(recalls), total(unanswered), total(input_tokens), total(output_tokens), total(cost)"
)


class Run(Struct, frozen=True):
    id: int
    owner: str
    name: str
    agent: str
    task: str
    model: str
    outcome: str
    """The way it ended: success, failure or abandoned. It is empty until then."""
    input_tokens: int
    output_tokens: int
    cost: float
    recalls: int
    unanswered: int
    started_at: float
    updated_at: float
    ended_at: float | None


_SELECT = f"SELECT {', '.join(Run.__struct_fields__)} FROM runs"


class Usefulness(Struct):
    """The evidence of runs and votes on a note. It moves the note in a near tie, and never removes it."""

    votes: int = 0
    """The votes for the note, less those against."""
    helped: float = 0
    """The runs that said it helped, plus a share of those that loaded it and succeeded without saying what helped."""
    unhelpful: int = 0
    """The other runs that loaded it and have ended."""
    last_helped: float = 0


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


def record(
    database: Database,
    name: str,
    facts: Mapping[str, str | float],
    loaded: Collection[int] = (),
    helped: Collection[int] = (),
) -> Run:
    """Begin the caller's run of that name, or add to it. `facts` are new values for fields of `Run`."""
    now = time.time()
    with database.write() as connection:
        ((run,),) = connection.execute(
            "INSERT INTO runs (owner, name, started_at, updated_at) VALUES (?1, ?2, ?3, ?3)"
            " ON CONFLICT (owner, name) DO UPDATE SET updated_at = ?3 RETURNING id",
            (database.caller.name, name, now),
        )
        changes = {field: facts[field] for field in Run.__struct_fields__ if field in facts}
        changes |= {"ended_at": now} if "outcome" in facts else {}
        assignments = ", ".join(["has_credited = has_credited OR ?", *(f"{field} = ?" for field in changes)])
        connection.execute(f"UPDATE runs SET {assignments} WHERE id = ?", (bool(helped), *changes.values(), run))
        connection.execute(
            f"INSERT INTO run_notes (run, note, helped, at) SELECT ?, id, id IN {EACH}, ? FROM notes WHERE id IN {EACH}"
            " ON CONFLICT (run, note) DO UPDATE SET helped = max(helped, excluded.helped)",
            (run, listed(helped), now, listed([*loaded, *helped])),
        )
        return Run(*connection.execute(f"{_SELECT} WHERE id = ?", (run,)).fetchone())


def record_recall(database: Database, name: str, loaded: Collection[int], answerable: bool) -> Run:
    with database.write() as connection:
        run = record(database, name, {}, loaded)
        query = "UPDATE runs SET recalls = recalls + 1, unanswered = unanswered + ? WHERE id = ?"
        connection.execute(query, (not answerable, run.id))
        return run


def forget_task(database: Database, name: str, prompt: str) -> None:
    """Clear the task of a run that has the start of this prompt as its task."""
    starts_prompt = "instr(?, trim(task, ' ' || char(9, 10, 13))) = 1"
    database.execute(f"UPDATE runs SET task = '' WHERE name = ? AND task != '' AND {starts_prompt}", name, prompt)


def named(database: Database, name: str) -> Run:
    """Return the caller's run of that name. An admin who has none gets anyone's latest."""
    query = f"{_SELECT} WHERE name = :name AND {_visible(database)} ORDER BY owner = :caller DESC, updated_at DESC"
    row = database.row(query, name=name, caller=database.caller.name)
    if row is None:
        raise NotFound(f"There is no run {name!r}.", "`anchorline run list` shows them.")
    return Run(*row)


def latest(database: Database, limit: int, offset: int) -> list[Run]:
    query = f"{_SELECT} WHERE {_visible(database)} ORDER BY updated_at DESC LIMIT :limit OFFSET :offset"
    return [Run(*row) for row in database.rows(query, caller=database.caller.name, limit=limit, offset=offset)]


def notes_of(database: Database, run: Run) -> dict[str, bool]:
    """Return the ids of the readable notes that the run loaded, each with whether it helped."""
    query = (
        "SELECT public_id, helped FROM run_notes JOIN notes ON notes.id = note"
        f" WHERE run = ? AND {database.caller.readable('notes.namespace')} ORDER BY run_notes.id"
    )
    return {note: bool(helped) for note, helped in database.rows(query, run.id)}


def vote(database: Database, note: int, voter: str, value: int) -> None:
    """Set a voter's one vote on a note. A `value` of 0 takes it back."""
    with database.write() as connection:
        connection.execute("DELETE FROM note_votes WHERE note = ? AND voter = ?", (note, voter))
        if value:
            query = "INSERT INTO note_votes SELECT id, ?, ?, ? FROM notes WHERE id = ?"
            connection.execute(query, (voter, value, time.time(), note))


def tally(database: Database, note: int) -> tuple[int, int]:
    """Return how many votes are for the note, and how many against."""
    query = "SELECT count(*) FILTER (WHERE vote > 0), count(*) FILTER (WHERE vote < 0) FROM note_votes WHERE note = ?"
    return tuple(database.row(query, note))


def usefulness_of(database: Database, notes: Iterable[int]) -> dict[int, Usefulness]:
    found = {note: Usefulness() for note in notes}
    votes = f"SELECT note, sum(vote), max(at * (vote > 0)) FROM note_votes WHERE note IN {EACH} GROUP BY note"
    loads = (
        "SELECT note, helped, at, outcome, has_credited FROM json_each(?) AS wanted CROSS JOIN run_notes"
        " ON run_notes.id IN (SELECT id FROM run_notes WHERE note = wanted.value ORDER BY at DESC LIMIT ?)"
        " CROSS JOIN runs ON runs.id = run"
    )
    for note, net, last in database.rows(votes, listed(found)):
        found[note].votes, found[note].last_helped = net, last
    for note, helped, at, outcome, has_credited in database.rows(loads, listed(found), _RUNS_COUNTED):
        use = found[note]
        if credit := helped or _SHARE_OF_SUCCESS * (outcome == "success" and not has_credited):
            use.helped, use.last_helped = use.helped + credit, max(use.last_helped, at)
        else:
            use.unhelpful += bool(outcome)
    return found


def usage_report(database: Database, since: float, scope: RecallScope) -> Usage:
    """Sum up the runs that the caller may see, and how the notes in `scope` fared in them."""
    values = {"caller": database.caller.name, "since": since}
    recent = f"runs.updated_at >= :since AND {_visible(database)}"
    held = f"{scope.condition()} AND {notes.holding('notes')}"
    used = f"""
        SELECT public_id, substr(text, 1, {_GIST_CHARS}), sum(loaded), sum(helped), sum(vote) FROM (
            SELECT note, 1 AS loaded, helped, 0 AS vote FROM runs JOIN run_notes ON run = runs.id WHERE {recent}
            UNION ALL SELECT note, 0, 0, vote FROM note_votes
        ) CROSS JOIN notes ON notes.id = note WHERE {held} GROUP BY note ORDER BY note"""

    def totals(name: str, rest: str = "") -> list[RunTotals]:
        rows = database.rows(f"SELECT {name}, {_SUMS} FROM runs WHERE {recent} {rest}", **values)
        return [RunTotals(row[0], *map(int, row[1:-1]), cost=round(row[-1], 6)) for row in rows]

    sums = totals("''")[0], totals("agent", "GROUP BY 1"), totals("date(updated_at, 'unixepoch')", "GROUP BY 1")
    count = database.value(f"SELECT count(*) FROM notes WHERE {held}")
    fared = [NoteUsage(*row) for row in database.rows(used, **values)]
    fared.sort(key=lambda note: (-note.votes, -note.helped, note.loaded))
    best = [note for note in fared if (note.votes, note.helped) > (0, 0)]
    worst = [note for note in reversed(fared) if note.votes < 0 or (note.loaded > 1 and not note.helped + note.votes)]
    unused = count - sum(note.loaded > 0 for note in fared)
    return Usage(*sums, count, unused, best[:_NOTES_LISTED], worst[:_NOTES_LISTED])


def _visible(database: Database) -> str:
    """Return an SQL condition with the parameter `:caller`. Only admins see others' runs, which show their work."""
    return f"(runs.owner = :caller OR {database.caller.is_admin:d})"
