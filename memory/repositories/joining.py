"""Moving notes, addresses and watches from one repository to another. Nothing that a user wrote is changed."""

from __future__ import annotations

import sqlite3
from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

from ..anchors import anchor_store
from ..db.database import EACH, Database, listed
from . import histories, repositories, watches
from .repositories import Repository

_NOTES_ABOUT = "SELECT id FROM notes WHERE repository = ?1 UNION SELECT note FROM anchors WHERE repository = ?1"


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
        moved = database.column(_NOTES_ABOUT, other.id)
        connection.execute("INSERT INTO former_repositories VALUES (:name, :source, :into)", values)
        connection.executemany("INSERT OR IGNORE INTO former_notes VALUES (?, ?)", ((n, other.name) for n in moved))
        if not fork and not watches.find(database, into):
            _take_branches(connection, values)
            _take_watch(database, other, into)
        move_notes(database, moved, other, into)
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
        query = f"SELECT note FROM former_notes WHERE name = ?2 AND note IN ({_NOTES_ABOUT})"
        owned = database.column(query, gone.repository, gone.name)
        connection.execute("DELETE FROM former_repositories WHERE name = ?", (gone.name,))
        revived = repositories.add(database, gone.name, gone.source)
        query = "UPDATE repository_addresses SET repository = ?, fork = 0, base = '', former_name = ''"
        connection.execute(f"{query} WHERE former_name = ?", (revived.id, gone.name))
    return revived, owned


def move_notes(
    database: Database, moved: Collection[int], source: Repository, to: Repository, staying: Collection[int] = ()
) -> None:
    """Give the notes' anchors in `source`, but for `staying`, to another repository, which places them afresh."""
    notes = listed(moved)
    with database.write() as connection:
        query = f"UPDATE notes SET repository = ? WHERE repository = ? AND id IN {EACH}"
        connection.execute(query, (to.id, source.id, notes))
        query = f"SELECT id FROM anchors WHERE repository = ? AND note IN {EACH} AND id NOT IN {EACH}"
        anchors = listed(database.column(query, source.id, notes, listed(staying)))
        connection.execute(f"UPDATE anchors SET repository = ? WHERE id IN {EACH}", (to.id, anchors))
        for anchor in staying:
            anchor_store.settle_repository(connection, anchor)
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


def first_commits(database: Database, repository: Repository) -> dict[int, dict[int, str]]:
    """Return, for each anchored note, the commit at which each of its anchors in the repository was made."""
    query = "SELECT note, anchor, commit_id, min(vouches.id) FROM anchors JOIN vouches ON anchor = anchors.id"
    found: dict[int, dict[int, str]] = defaultdict(dict)
    for note, anchor, commit, _ in database.rows(f"{query} WHERE repository = ? GROUP BY anchor", repository.id):
        found[note][anchor] = commit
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
