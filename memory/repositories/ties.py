"""What ties between repositories are worked out from: default branches, addresses and stored manifests."""

from __future__ import annotations

from ..db.database import Database, grouped
from ..notes.notes import ANCHORS_OF_SPANNING
from . import repositories
from .repositories import Repository


def are_several(database: Database) -> bool:
    return database.exists("SELECT 1 FROM repositories LIMIT 1 OFFSET 1")


def default_commits(database: Database) -> list[tuple[Repository, str]]:
    """Return each indexed repository that the caller may use, with the commit of its default branch."""
    query = "SELECT id, commit_id FROM repositories JOIN branches ON repository = id AND branches.name = default_branch"
    commits = database.mapping(query)
    return [(known, commits[known.id]) for known in repositories.every(database) if known.id in commits]


def addresses(database: Database) -> dict[str, int]:
    """Return the repository of each normal URL and folder, for those that the caller may use."""
    readable = database.caller.readable_repository("repository")
    return database.mapping(f"SELECT address, repository FROM repository_addresses WHERE kind != 'mark' AND {readable}")


def upstreams(database: Database) -> dict[int, list[str]]:
    """Return the addresses that each repository was forked from."""
    return grouped(database.rows("SELECT repository, address FROM repository_upstreams"))


def spanning_notes(database: Database, repository: Repository) -> dict[int, str]:
    """Return the namespace of each readable note that has anchors both in the repository and in another."""
    query = (
        "SELECT notes.id, namespaces.name FROM notes JOIN namespaces ON namespaces.id = namespace"
        f" WHERE notes.id IN (SELECT note FROM ({ANCHORS_OF_SPANNING}) WHERE repository = ?)"
        f" AND {database.caller.readable('namespace')}"
    )
    return database.mapping(query, repository.id)


def has_readable_anchors(database: Database, repository: Repository) -> bool:
    query = "SELECT 1 FROM anchor_paths JOIN anchors ON anchors.id = anchor JOIN notes ON notes.id = note"
    readable = database.caller.readable("namespace")
    return database.exists(f"{query} WHERE anchor_paths.repository = ? AND {readable}", repository.id)


def stored_manifests(database: Database, repository: Repository) -> tuple[str, str, bytes] | None:
    """Return the commit whose manifests are stored, the version of their reader, and their record."""
    row = database.row("SELECT commit_id, version, record FROM manifests WHERE repository = ?", repository.id)
    return tuple(row) if row else None


def store_manifests(database: Database, repository: Repository, commit: str, version: str, record: bytes) -> None:
    """Store a commit's manifests, unless the repository has been joined into another meanwhile."""
    query = "REPLACE INTO manifests SELECT id, ?, ?, ? FROM repositories WHERE id = ?"
    database.execute(query, commit, version, record, repository.id)
