"""Moving notes, addresses and watches from one repository to another. Nothing that a user wrote is changed."""

from __future__ import annotations

import sqlite3
from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

from ..db.database import EACH, Database, listed
from . import histories, repositories, watches
from .repositories import Repository


class FormerRepository(NamedTuple):
    """A repository that was joined into another."""

    name: str
    source: str
    repository: int


def former(database: Database, name: str) -> FormerRepository | None:
    row = database.row("SELECT name, source, repository FROM former_repositories WHERE name = ?", name)
    return FormerRepository(*row) if row else None


def absorb(database: Database, other: Repository, into: Repository, *, fork: bool) -> int:
    """Join `other` into `into`, and return how many notes it had. A fork's branches and watch are dropped."""
    values = {"other": other.id, "into": into.id, "name": other.name, "source": other.source, "fork": fork}
    values["base"] = repositories.branch_commit(database, into, into.default_branch) or ""
    with database.write() as connection:
        moved = database.column("SELECT id FROM notes WHERE repository = ?", other.id)
        connection.execute("INSERT INTO former_repositories VALUES (:name, :source, :into)", values)
        query = "INSERT OR IGNORE INTO former_notes SELECT id, :name FROM notes WHERE repository = :other"
        connection.execute(query, values)
        if not fork and not watches.find(database, into):
            _take_branches(connection, values)
            _take_watch(database, other, into)
        anchored = database.column("SELECT note FROM anchors WHERE repository = ?", other.id)
        move_notes(database, {*moved, *anchored}, other, into)
        connection.execute(
            "UPDATE repository_addresses SET repository = :into, fork = fork OR :fork,"
            " former_name = iif(former_name = '', :name, former_name), base = :base WHERE repository = :other",
            values,
        )
        for table in ("former_repositories", "landmarks", "repository_upstreams", "proposals"):
            connection.execute(f"UPDATE OR IGNORE {table} SET repository = :into WHERE repository = :other", values)
        histories.declare_apart(database, into.id, histories.apart_from(database, other.id))
        histories.record(database, into.id, (), other.witness)
        connection.execute("DELETE FROM bot_news WHERE repository = :other", values)
        connection.execute("DELETE FROM repositories WHERE id = :other", values)
    return len(moved)


def revive(database: Database, gone: FormerRepository) -> tuple[Repository, list[int]]:
    """Add a former repository again, with its name and addresses. Also return the notes that it had."""
    with database.write() as connection:
        query = "SELECT note FROM former_notes JOIN notes ON id = note WHERE name = ? AND repository = ?"
        owned = database.column(query, gone.name, gone.repository)
        connection.execute("DELETE FROM former_repositories WHERE name = ?", (gone.name,))
        revived = repositories.add(database, gone.name, gone.source)
        query = "UPDATE repository_addresses SET repository = ?, fork = 0, base = '', former_name = ''"
        connection.execute(f"{query} WHERE former_name = ?", (revived.id, gone.name))
    return revived, owned


def move_notes(database: Database, moved: Collection[int], source: Repository, to: Repository) -> None:
    """Give what the notes have in `source` to another repository, whose branches then place those anchors afresh."""
    notes = listed(moved)
    with database.write() as connection:
        query = f"UPDATE notes SET repository = ? WHERE repository = ? AND id IN {EACH}"
        connection.execute(query, (to.id, source.id, notes))
        query = f"UPDATE anchors SET repository = ? WHERE repository = ? AND note IN {EACH} RETURNING id"
        anchors = listed(anchor for (anchor,) in connection.execute(query, (to.id, source.id, notes)))
        connection.execute(f"UPDATE anchor_paths SET repository = ? WHERE anchor IN {EACH}", (to.id, anchors))
        for table in ("absences", "sent_flags"):
            connection.execute(f"DELETE FROM {table} WHERE repository != ? AND anchor IN {EACH}", (to.id, anchors))
        if first := database.value(f"SELECT min(id) FROM vouches WHERE anchor IN {EACH}", anchors):
            connection.execute("UPDATE reviews SET vouch = min(vouch, ?) WHERE repository = ?", (first - 1, to.id))
        connection.execute(
            "INSERT OR IGNORE INTO bot_news SELECT repository, path FROM anchor_paths JOIN bots USING (repository)"
            f" WHERE anchor IN {EACH}",
            (anchors,),
        )


def first_commits(database: Database, repository: Repository) -> dict[int, set[str]]:
    """Return, for each anchored note, the commits at which its anchors were made."""
    query = "SELECT note, commit_id, min(vouches.id) FROM anchors JOIN vouches ON anchor = anchors.id"
    found: dict[int, set[str]] = defaultdict(set)
    for note, commit, _ in database.rows(f"{query} WHERE repository = ? GROUP BY anchor", repository.id):
        found[note].add(commit)
    return found


def namespaces_showing_code(database: Database, repository: Repository) -> list[str]:
    """Return the namespaces whose anchors or proposals quote the repository's code."""
    query = """
        SELECT name FROM namespaces WHERE id IN (
            SELECT namespace FROM notes JOIN anchors ON note = notes.id WHERE anchors.repository = :id
            UNION SELECT namespace FROM proposals WHERE repository = :id
        )
    """
    return database.column(query, id=repository.id)


def forget_commits(database: Database, repository: Repository, commits: Collection[str]) -> None:
    """Drop the branches, reviews and landmarks that stand at commits which turned out to be another project's."""
    values = (repository.id, listed(commits))
    with database.write() as connection:
        reviewed = f"SELECT repository, branch FROM reviews WHERE repository = ? AND commit_id IN {EACH}"
        connection.execute(f"DELETE FROM absences WHERE (repository, branch) IN ({reviewed})", values)
        for table in ("reviews", "branches", "landmarks"):
            connection.execute(f"DELETE FROM {table} WHERE repository = ? AND commit_id IN {EACH}", values)


def _take_branches(connection: sqlite3.Connection, values: dict[str, object]) -> None:
    """Keep each branch at whichever commit was indexed last."""
    connection.execute(
        "INSERT INTO branches SELECT :into, name, commit_id, indexed_at FROM branches WHERE repository = :other"
        " ON CONFLICT DO UPDATE SET commit_id = excluded.commit_id, indexed_at = excluded.indexed_at"
        " WHERE excluded.indexed_at > indexed_at",
        values,
    )
    query = "INSERT OR IGNORE INTO reviews SELECT :into, branch, commit_id, 0 FROM reviews WHERE repository = :other"
    connection.execute(query, values)
    connection.execute(
        "UPDATE repositories SET source = :source, default_branch = coalesce("
        "(SELECT nullif(default_branch, '') FROM repositories WHERE id = :other), default_branch) WHERE id = :into",
        values,
    )


def _take_watch(database: Database, other: Repository, into: Repository) -> None:
    if (watch := watches.find(database, other)) is None:
        return
    watches.save(database, replace(watch, repository=into))
    with database.write() as connection:
        # The bot's rows refer to each other, and are whole again before the transaction ends.
        connection.execute("PRAGMA defer_foreign_keys = ON")
        for table in ("bots", "pull_requests", "sent_flags"):
            connection.execute(f"UPDATE {table} SET repository = ? WHERE repository = ?", (into.id, other.id))
