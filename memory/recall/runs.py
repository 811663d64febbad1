"""Runs: what an agent loaded for one piece of work, what that cost, and how it ended."""

from __future__ import annotations

import time
from collections.abc import Collection, Mapping

from msgspec import Struct

from ...core.errors import NotFound
from ..db.database import EACH, Database, listed


class Run(Struct, frozen=True):
    id: int
    owner: str
    name: str
    agent: str
    task: str
    model: str
    outcome: str
    """Empty, success, failure or abandoned."""
    input_tokens: int
    output_tokens: int
    cost: float
    recalls: int
    unanswered: int
    started_at: float
    updated_at: float
    ended_at: float | None


_SELECT = f"SELECT {', '.join(Run.__struct_fields__)} FROM runs"


def record(
    database: Database,
    name: str,
    facts: Mapping[str, str | float],
    loaded: Collection[int] = (),
    helped: Collection[int] = (),
) -> Run:
    """Begins the caller's run of that name, or adds to it. `facts` are new values for fields of `Run`."""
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
    query = (
        "UPDATE runs SET task = '' WHERE name = ? AND task != '' AND instr(?, trim(task, ' ' || char(9, 10, 13))) = 1"
    )
    with database.write() as connection:
        connection.execute(query, (name, prompt))


def named(database: Database, name: str) -> Run:
    """The caller's own. For an admin who has none of that name, anyone's latest."""
    query = f"{_SELECT} WHERE name = :name AND {visible(database)} ORDER BY owner = :caller DESC, updated_at DESC"
    with database.read() as connection:
        row = connection.execute(query, {"name": name, "caller": database.caller.name}).fetchone()
    if row is None:
        raise NotFound(f"There is no run {name!r}.", "`anchorline run list` shows them.")
    return Run(*row)


def latest(database: Database, limit: int, offset: int) -> list[Run]:
    query = f"{_SELECT} WHERE {visible(database)} ORDER BY updated_at DESC LIMIT :limit OFFSET :offset"
    with database.read() as connection:
        values = {"caller": database.caller.name, "limit": limit, "offset": offset}
        return [Run(*row) for row in connection.execute(query, values)]


def notes_of(database: Database, run: Run) -> dict[str, bool]:
    """The ids of those that it loaded and the caller may read, each with whether it helped."""
    query = (
        "SELECT public_id, helped FROM run_notes JOIN notes ON notes.id = note"
        f" WHERE run = ? AND {database.caller.readable('notes.namespace')} ORDER BY run_notes.id"
    )
    with database.read() as connection:
        return {note: bool(helped) for note, helped in connection.execute(query, (run.id,))}


def visible(database: Database) -> str:
    """An SQL condition with the parameter `:caller`. A run tells what its owner works on, so only admins see all."""
    return f"(runs.owner = :caller OR {database.caller.is_admin:d})"
