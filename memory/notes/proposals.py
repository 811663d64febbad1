"""The proposals and settings of dreaming. A proposal and all its evidence lie in one namespace."""

from __future__ import annotations

import secrets
import time
from collections.abc import Collection, Mapping, Sequence
from enum import StrEnum

from msgspec import Struct

from ...core.errors import NotFound
from ..db.database import EACH, Database, listed
from ..masking import masking
from . import notes
from .notes import Note

_HOUR = 3_600


class ProposalKind(StrEnum):
    LESSON = "lesson"
    FAILURE = "failure"
    MERGE = "merge"
    SPLIT = "split"
    RESOLVE = "resolve"
    REVISE = "revise"
    RETIRE = "retire"


RECURRING = (ProposalKind.LESSON, ProposalKind.FAILURE)
"""The kinds that add a note. The others keep, split, revise or retire the first note of their evidence."""


class ProposalState(StrEnum):
    OPEN = "open"
    ACCEPTED = "accepted"
    REJECTED = "rejected"


class NewProposal(Struct, frozen=True):
    """A proposal that is yet to be stored."""

    kind: ProposalKind
    title: str
    evidence: Sequence[Note]
    texts: Sequence[str] = ()
    seen: int = 1
    repository: int | None = None
    basis: str = ""
    model: str = ""


class Proposal(Struct, frozen=True):
    id: int
    public_id: str
    namespace: str
    repository: int | None
    kind: str
    title: str
    seen: int
    basis: str
    model: str
    created_at: float
    state: str
    decided_by: str
    reason: str
    texts: list[str]
    evidence: dict[int, int]
    """The version that was read of each note."""


class DreamSettings(Struct, frozen=True):
    guidance: str = ""
    every_hours: int = 0
    last_at: float | None = None
    last_turn: int = 0


def add(database: Database, finding: NewProposal) -> None:
    """Store a finding as a proposal, unless some of its evidence has been erased or moved meanwhile."""
    (namespace,) = {note.namespace for note in finding.evidence}
    with database.write() as connection:
        now = notes.get(database, (note.id for note in finding.evidence))
        if any(note.id not in now or now[note.id].namespace != namespace for note in finding.evidence):
            return
        row = (notes.id_from(secrets.token_bytes()), notes.ensure_namespace(database, namespace), finding.repository)
        row += (finding.kind, masking.mask(database, finding.title), finding.seen, finding.basis, finding.model)
        columns = "public_id, namespace, repository, kind, title, seen, basis, model, created_at"
        query = f"INSERT INTO proposals ({columns}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)"
        proposal = connection.execute(query, (*row, time.time())).lastrowid
        texts = [(proposal, masking.mask(database, text)) for text in finding.texts]
        connection.executemany("INSERT INTO proposal_texts VALUES (NULL, ?, ?)", texts)
        cite(database, proposal or 0, finding)


def cite(database: Database, proposal: int, finding: NewProposal) -> None:
    """Add the finding's evidence that the proposal lacks."""
    query = (
        "INSERT INTO proposal_evidence SELECT NULL, ?1, notes.id, ?3 FROM notes JOIN proposals USING (namespace)"
        " WHERE notes.id = ?2 AND proposals.id = ?1"
        " AND NOT EXISTS (SELECT 1 FROM proposal_evidence WHERE proposal = ?1 AND note = ?2)"
    )
    with database.write() as connection:
        connection.executemany(query, [(proposal, note.id, note.version) for note in finding.evidence])
        connection.execute("UPDATE proposals SET seen = max(seen, ?) WHERE id = ?", (finding.seen, proposal))


def repeated_by(database: Database, finding: NewProposal) -> int | None:
    """Return the proposal, decided or not, that was made from any of the same evidence."""
    query = (
        "SELECT proposal FROM proposal_evidence JOIN proposals ON proposals.id = proposal"
        " WHERE note = ? AND version = ? AND kind = ? AND basis = ?"
    )
    # What is kept may well have other duplicates and rivals later.
    keeps_first = finding.kind in (ProposalKind.MERGE, ProposalKind.RESOLVE)
    for note in finding.evidence[keeps_first:]:
        if row := database.row(query, note.id, note.version, finding.kind, finding.basis):
            return row[0]
    return None


def select(database: Database, namespace: str, state: str, public_id: str = "") -> list[int]:
    """Return the readable proposals in a state, the most often seen first."""
    query = f"SELECT id FROM proposals WHERE state = ? AND (? OR {notes.IN_NAMESPACE}) AND {_visible(database)}"
    query += " AND ? IN ('', public_id) ORDER BY seen DESC, id DESC"
    return database.column(query, state, not namespace, namespace, public_id)


def get(database: Database, wanted: Sequence[int]) -> list[Proposal]:
    columns = ", ".join("name" if name == "namespace" else f"p.{name}" for name in Proposal.__struct_fields__[:-2])
    query = f"SELECT {columns} FROM proposals AS p JOIN namespaces ON namespaces.id = namespace WHERE p.id = ?"
    texts = "SELECT text FROM proposal_texts WHERE proposal = ? ORDER BY id"
    evidence = "SELECT note, version FROM proposal_evidence WHERE proposal = ? ORDER BY id"
    return [
        Proposal(*row, texts=database.column(texts, proposal), evidence=database.mapping(evidence, proposal))
        for proposal in wanted
        if (row := database.row(query, proposal))
    ]


def named(database: Database, public_id: str) -> Proposal:
    query = f"SELECT id FROM proposals WHERE public_id = ? AND {_visible(database)}"
    found = get(database, database.column(query, public_id.strip().lower()))
    if not found:
        raise NotFound(f"There is no proposal {public_id!r}.", "`anchorline proposal list` shows their ids.")
    return found[0]


def decide(database: Database, proposal: int, state: ProposalState, author: str, reason: str = "") -> None:
    with database.write() as connection:
        query = "UPDATE proposals SET state = ?, decided_by = ?, reason = ? WHERE id = ?"
        connection.execute(query, (state, author, masking.clean(database, reason, "the reason").text, proposal))


def reopen(database: Database, proposal: int, versions: Mapping[int, int]) -> None:
    """Open a decided proposal again. Each note of `versions` is back at what that version of it said."""
    with database.write() as connection:
        connection.execute("UPDATE proposals SET state = 'open', decided_by = '', reason = '' WHERE id = ?", [proposal])
        query = (
            "UPDATE proposal_evidence SET version = (SELECT version FROM notes WHERE id = note)"
            " WHERE proposal = ? AND note = ? AND version = ?"
        )
        connection.executemany(query, [(proposal, *entry) for entry in versions.items()])


def withdraw(database: Database, outdated: Collection[int]) -> None:
    database.execute(f"DELETE FROM proposals WHERE state = 'open' AND id IN {EACH}", listed(outdated))


def settings_of(database: Database, namespace: str) -> DreamSettings:
    query = f"SELECT {', '.join(DreamSettings.__struct_fields__)} FROM dream_settings WHERE {notes.IN_NAMESPACE}"
    row = database.row(f"{query} AND {database.caller.readable('namespace')}", namespace)
    return DreamSettings(*row or ())


def configure(database: Database, namespace: str, **changes: object) -> None:
    """Set fields of the namespace's `DreamSettings`. A value of None leaves its field as it is."""
    with database.write() as connection:
        number = notes.ensure_namespace(database, namespace)
        connection.execute("INSERT OR IGNORE INTO dream_settings (namespace) VALUES (?)", (number,))
        for column, value in changes.items():
            query = f"UPDATE dream_settings SET {column} = coalesce(?, {column}) WHERE namespace = ?"
            connection.execute(query, (value, number))


def due(database: Database) -> list[str]:
    """Return the namespaces whose next dream is due."""
    query = (
        "SELECT name FROM dream_settings JOIN namespaces ON id = namespace"
        f" WHERE every_hours AND coalesce(last_at, 0) + every_hours * {_HOUR} <= ?"
    )
    return database.column(query, time.time())


def _visible(database: Database) -> str:
    caller = database.caller
    return f"{caller.readable('namespace')} AND (repository IS NULL OR {caller.readable_repository('repository')})"
