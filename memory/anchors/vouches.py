"""Anchors, and every version of their code that someone vouched for."""

from __future__ import annotations

import sqlite3
import time
import zlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from hashlib import blake2b

import msgspec
from msgspec import Struct

from ...anchors.model import Place, Version
from ..db.database import EACH, Database, encoded, listed
from ..notes.notes import Note

_PLACE = msgspec.json.Decoder(Place)


class Origin(Struct, frozen=True):
    """Where someone saw the code that they vouched for."""

    branch: str
    commit: str
    draft: str = ""
    """If the file had uncommitted edits, the mirror's short-lived commit of them."""


class Vouch(Struct, frozen=True):
    id: int
    note_version: int
    version: Version
    origin: Origin
    author: str
    at: float


class Use(Struct, frozen=True):
    """A callee or a constant of some vouched-for code, as it was then."""

    blob: str
    version: Version


def add_anchor(database: Database, note: int, repository: int) -> int:
    with database.write() as connection:
        connection.execute("UPDATE notes SET repository = ? WHERE id = ?", (repository, note))
        query = "INSERT INTO anchors (note, repository) VALUES (?, ?) RETURNING id"
        return connection.execute(query, (note, repository)).fetchall()[0][0]


def detach(database: Database, anchor: int, at: float | None = None) -> None:
    with database.write() as connection:
        connection.execute("UPDATE anchors SET detached_at = ? WHERE id = ?", (at or time.time(), anchor))
        for table in ("anchor_paths", "sightings", "absences"):
            connection.execute(f"DELETE FROM {table} WHERE anchor = ?", (anchor,))


def add(
    database: Database, anchor: int, note: Note, version: Version, uses: Sequence[Use], origin: Origin, author: str
) -> int:
    with database.write() as connection:
        code = save_text(connection, version)
        return insert(connection, anchor, note.version, version.place, code, uses, origin, author, time.time())


def insert(
    connection: sqlite3.Connection,
    anchor: int,
    note_version: int,
    place: Place,
    code: int,
    uses: Sequence[Use],
    origin: Origin,
    author: str,
    at: float,
) -> int:
    ((vouch,),) = connection.execute(
        "INSERT INTO vouches (anchor, note_version, place, code, branch, commit_id, draft, author, at)"
        " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING id",
        (anchor, note_version, encoded(place), code, origin.branch, origin.commit, origin.draft, author, at),
    )
    rows = [(vouch, use.blob, encoded(use.version.place), save_text(connection, use.version)) for use in uses]
    connection.executemany("INSERT INTO vouch_uses VALUES (?, ?, ?, ?)", rows)
    return vouch


def of_anchors(database: Database, anchors: Iterable[int]) -> dict[int, list[Vouch]]:
    """Newest first."""
    found: dict[int, list[Vouch]] = defaultdict(list)
    with database.read() as connection:
        query = f"SELECT * FROM vouches WHERE anchor IN {EACH} ORDER BY id DESC"
        rows = connection.execute(query, (listed(anchors),)).fetchall()
        texts = load_texts(connection, {row["code"] for row in rows})
    for row in rows:
        version = texts[row["code"]].at(_PLACE.decode(row["place"]))
        origin = Origin(row["branch"], row["commit_id"], row["draft"])
        found[row["anchor"]].append(Vouch(row["id"], row["note_version"], version, origin, row["author"], row["at"]))
    return found


def note_versions(database: Database, vouches: Iterable[int]) -> dict[int, int]:
    """Which version of its note each vouch was for."""
    with database.read() as connection:
        query = f"SELECT id, note_version FROM vouches WHERE id IN {EACH}"
        return dict(map(tuple, connection.execute(query, (listed(vouches),))))


def uses(database: Database, anchors: Iterable[int]) -> dict[int, list[tuple[int, Use]]]:
    """For each anchor, the uses of all its vouches, each with its vouch. Newest first."""
    found: dict[int, list[tuple[int, Use]]] = defaultdict(list)
    with database.read() as connection:
        rows = connection.execute(
            "SELECT anchor, vouch, blob, used.place, used.code FROM vouches JOIN vouch_uses AS used ON vouch = id"
            f" WHERE anchor IN {EACH} ORDER BY vouch DESC",
            (listed(anchors),),
        ).fetchall()
        texts = load_texts(connection, {row["code"] for row in rows})
    for anchor, vouch, blob, place, code in rows:
        found[anchor].append((vouch, Use(blob, texts[code].at(_PLACE.decode(place)))))
    return found


def newest(database: Database) -> int:
    with database.read() as connection:
        return connection.execute("SELECT max(id) FROM vouches").fetchone()[0] or 0


def anchors_since(database: Database, repository: int, vouch: int) -> set[int]:
    """Those with a later vouch. With 0, every anchor of the repository."""
    query = (
        "SELECT anchor FROM vouches CROSS JOIN anchors ON anchors.id = anchor"
        " WHERE vouches.id > ? AND repository = ? AND detached_at IS NULL"
    )
    with database.read() as connection:
        return {anchor for (anchor,) in connection.execute(query, (vouch, repository))}


def anchors_of(database: Database, notes: Iterable[int]) -> dict[int, list[int]]:
    """In the order in which they were added."""
    found: dict[int, list[int]] = defaultdict(list)
    readable = database.caller.readable_repository("repository")
    query = f"SELECT note, id FROM anchors WHERE note IN {EACH} AND detached_at IS NULL AND {readable} ORDER BY id"
    with database.read() as connection:
        for note, anchor in connection.execute(query, (listed(notes),)):
            found[note].append(anchor)
    return found


def notes_of(database: Database, anchors: Iterable[int]) -> dict[int, int]:
    """Leaves out those that the caller may not read."""
    with database.read() as connection:
        query = (
            f"SELECT anchors.id, note FROM anchors CROSS JOIN notes ON notes.id = note WHERE anchors.id IN {EACH}"
            f" AND detached_at IS NULL AND {database.caller.readable('namespace')}"
        )
        return dict(map(tuple, connection.execute(query, (listed(anchors),))))


def note_texts(database: Database, anchors: Iterable[int]) -> dict[int, str]:
    query = f"SELECT anchors.id, text FROM anchors JOIN notes ON notes.id = note WHERE anchors.id IN {EACH}"
    with database.read() as connection:
        return dict(map(tuple, connection.execute(query, (listed(anchors),))))


def any_in(database: Database, repository: int) -> bool:
    with database.read() as connection:
        return bool(connection.execute("SELECT 1 FROM anchor_paths WHERE repository = ?", (repository,)).fetchone())


def repositories(database: Database) -> list[int]:
    """Those that have anchors."""
    query = (
        f"SELECT id FROM repositories WHERE {database.caller.readable_repository('id')}"
        " AND EXISTS (SELECT 1 FROM anchor_paths WHERE repository = repositories.id)"
    )
    with database.read() as connection:
        return [repository for (repository,) in connection.execute(query)]


class CodeText(Struct):
    """Every field of a `Version` but its place, which changes far more often."""

    fields: dict[str, object]

    def at(self, place: Place) -> Version:
        return msgspec.convert(self.fields | {"place": place}, Version)


def save_text(connection: sqlite3.Connection, version: Version) -> int:
    fields = msgspec.to_builtins(version)
    del fields["place"]
    content = msgspec.json.encode(fields)
    digest = blake2b(content, digest_size=16).digest()
    if row := connection.execute("SELECT id FROM code_texts WHERE digest = ?", (digest,)).fetchone():
        return row[0]
    query = "INSERT INTO code_texts (digest, content) VALUES (?, ?) RETURNING id"
    return connection.execute(query, (digest, zlib.compress(content, 1))).fetchall()[0][0]


def load_texts(connection: sqlite3.Connection, codes: Iterable[int]) -> dict[int, CodeText]:
    rows = connection.execute(f"SELECT id, content FROM code_texts WHERE id IN {EACH}", (listed(codes),))
    return {code: CodeText(msgspec.json.decode(zlib.decompress(content))) for code, content in rows}
