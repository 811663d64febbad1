"""Anchors, and every version of their code that someone vouched for."""

from __future__ import annotations

import sqlite3
import time
import zlib
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from hashlib import blake2b
from typing import NamedTuple

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from ...anchors.model import Grade, Place, State, Step, Trail, Verdict, Version
from ...core.errors import Conflict
from ..db.database import EACH, Database, encoded, listed
from ..notes.notes import Note
from ..repositories.repositories import Repository

_PLACE = msgspec.json.Decoder(Place)


class VouchOrigin(Struct, frozen=True):
    """Where someone saw the code that they vouched for."""

    branch: str
    commit: str
    draft: str = ""
    """If the file had uncommitted edits, the mirror's short-lived commit of them."""


class Vouch(Struct, frozen=True):
    id: int
    note_version: int
    version: Version
    origin: VouchOrigin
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


def add_vouch(
    database: Database, anchor: int, note: Note, version: Version, uses: Sequence[Use], origin: VouchOrigin, author: str
) -> int:
    with database.write() as connection:
        code = save_text(connection, version)
        return insert_vouch(connection, anchor, note.version, version.place, code, uses, origin, author, time.time())


def insert_vouch(
    connection: sqlite3.Connection,
    anchor: int,
    note_version: int,
    place: Place,
    code: int,
    uses: Sequence[Use],
    origin: VouchOrigin,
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


def vouches_of(database: Database, anchors: Iterable[int]) -> dict[int, list[Vouch]]:
    """Newest first."""
    found: dict[int, list[Vouch]] = defaultdict(list)
    with database.read() as connection:
        query = f"SELECT * FROM vouches WHERE anchor IN {EACH} ORDER BY id DESC"
        rows = connection.execute(query, (listed(anchors),)).fetchall()
        texts = load_texts(connection, {row["code"] for row in rows})
    for row in rows:
        version = texts[row["code"]].at(_PLACE.decode(row["place"]))
        origin = VouchOrigin(row["branch"], row["commit_id"], row["draft"])
        found[row["anchor"]].append(Vouch(row["id"], row["note_version"], version, origin, row["author"], row["at"]))
    return found


def note_versions(database: Database, vouches: Iterable[int]) -> dict[int, int]:
    """Which version of its note each vouch was for."""
    with database.read() as connection:
        query = f"SELECT id, note_version FROM vouches WHERE id IN {EACH}"
        return dict(map(tuple, connection.execute(query, (listed(vouches),))))


def uses_of(database: Database, anchors: Iterable[int]) -> dict[int, list[tuple[int, Use]]]:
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


def newest_vouch(database: Database) -> int:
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


def anchored_repositories(database: Database) -> list[int]:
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


STALE = frozenset({State.CHANGED, State.GONE, State.UNSURE})
"""The states that ask for a review."""
MATCHING = frozenset({State.FRESH, State.MOVED})
ABSENT = frozenset({State.GONE, State.UNSURE, State.PENDING})
URGENCY = (
    (State.GONE, None),
    (State.CHANGED, Grade.REWRITE),
    (State.CHANGED, Grade.SIGNATURE),
    (State.CHANGED, Grade.BODY),
    (State.CHANGED, None),
    (State.UNSURE, None),
    (State.PENDING, None),
    (State.MOVED, None),
    (State.FRESH, None),
)

Blobs = Callable[[Collection[str]], Mapping[str, str]]
"""Gives the blob that one commit has at each of these paths, leaving out those that it lacks."""


class Position(Struct, frozen=True, omit_defaults=True):
    """An anchor at one commit. It is stored, so fields may be added but never renamed."""

    trail: Trail
    verdict: Verdict
    """Without its diff."""
    vouch: int
    """The newest vouch in the history that led here."""
    against: int
    """The vouch that the verdict compares with."""
    commit: str
    draft: str = ""
    """Set when it was seen among uncommitted edits on top of `commit`."""
    blob: str = ""
    """Empty when the anchor is absent."""
    code: int = 0
    """Set while the trail lacks its text, which `with_text` loads."""

    @property
    def state(self) -> State:
        return self.verdict.state

    @property
    def last_place(self) -> Place:
        return self.trail.version.place

    @property
    def place(self) -> Place | None:
        return None if self.state in ABSENT else self.last_place


_POSITION = msgspec.json.Decoder(Position)


def urgency(position: Position) -> tuple[bool, int]:
    """Sorts the review queue: a note that the code contradicts comes first, then the graver change."""
    return not position.verdict.contradictions, URGENCY.index((position.state, position.verdict.grade))


def anchors_at(database: Database, repository: int, paths: Iterable[str]) -> set[int]:
    """Those that were ever sighted at these paths."""
    query = f"SELECT anchor FROM anchor_paths WHERE repository = ? AND path IN {EACH}"
    with database.read() as connection:
        return {anchor for (anchor,) in connection.execute(query, (repository, listed(paths)))}


def sighted(database: Database, anchors: Iterable[int], blobs: Blobs) -> dict[int, Position]:
    """The sighting of each anchor that one commit has the file for. Of several, the most recently vouched for."""
    with database.read() as connection:
        query = f"SELECT anchor, path FROM anchor_paths WHERE anchor IN {EACH}"
        pairs = connection.execute(query, (listed(anchors),)).fetchall()
        present = blobs({path for _, path in pairs})
        keys = [(anchor, path, present[path]) for anchor, path in pairs if path in present]
        rows = connection.execute(
            "SELECT anchor, position FROM json_each(?) CROSS JOIN sightings ON anchor = json_extract(value, '$[0]')"
            " AND sightings.path = json_extract(value, '$[1]') AND blob = json_extract(value, '$[2]')"
            " ORDER BY vouch, sightings.id",
            (encoded(keys),),
        )
        return _decoded(rows)


def sighted_as_changed(database: Database, repository: int, blobs: Blobs) -> set[int]:
    query = (
        "SELECT anchor, path, blob FROM sightings CROSS JOIN anchors ON anchors.id = anchor"
        " WHERE state = 'changed' AND repository = ?"
    )
    with database.read() as connection:
        rows = connection.execute(query, (repository,)).fetchall()
    present = blobs({path for _, path, _ in rows})
    return {anchor for anchor, path, blob in rows if present.get(path) == blob}


def every_sighting(database: Database, anchors: Iterable[int]) -> dict[int, list[Position]]:
    """The most recently vouched for first, and among those the most recently seen."""
    found: dict[int, list[Position]] = defaultdict(list)
    query = f"SELECT anchor, position FROM sightings WHERE anchor IN {EACH} ORDER BY vouch DESC, id DESC"
    with database.read() as connection:
        for anchor, position in connection.execute(query, (listed(anchors),)):
            found[anchor].append(_POSITION.decode(position))
    return found


def save_sightings(database: Database, repository: int, sightings: Iterable[tuple[int, Position]]) -> None:
    with database.write() as connection:
        for anchor, position in sightings:
            stored, path = _without_text(connection, position), position.last_place.path
            connection.execute("INSERT OR IGNORE INTO anchor_paths VALUES (?, ?, ?)", (repository, path, anchor))
            connection.execute(
                "INSERT INTO sightings (anchor, path, blob, state, vouch, code, position) VALUES (?, ?, ?, ?, ?, ?, ?)"
                " ON CONFLICT (anchor, path, blob) DO UPDATE SET state = excluded.state,"
                " vouch = excluded.vouch, code = excluded.code, position = excluded.position",
                (anchor, path, stored.blob, stored.state, stored.vouch, stored.code, encoded(stored)),
            )


def absent(database: Database, repository: int, branch: str, anchors: Iterable[int]) -> dict[int, Position]:
    query = f"SELECT anchor, position FROM absences WHERE repository = ? AND branch = ? AND anchor IN {EACH}"
    with database.read() as connection:
        return _decoded(connection.execute(query, (repository, branch, listed(anchors))))


def lost(database: Database, repository: int, branch: str) -> dict[int, str]:
    """The anchors that are gone or unsure, each with the commit that it was last looked for at."""
    query = "SELECT anchor, commit_id FROM absences WHERE repository = ? AND branch = ? AND state IN ('gone', 'unsure')"
    with database.read() as connection:
        return dict(map(tuple, connection.execute(query, (repository, branch))))


def any_absent(database: Database, repository: int, branch: str) -> bool:
    query = "SELECT 1 FROM absences WHERE repository = ? AND branch = ?"
    with database.read() as connection:
        return bool(connection.execute(query, (repository, branch)).fetchone())


def absent_but_due(
    database: Database, repository: int, branch: str, commits: Iterable[str], names: Iterable[str]
) -> set[int]:
    """The absent anchors that were last seen at one of the commits, or under one of the names."""
    absences = "SELECT anchor FROM absences WHERE repository = ? AND branch = ?"
    query = f"{absences} AND commit_id IN {EACH} UNION {absences} AND name IN {EACH}"
    with database.read() as connection:
        rows = connection.execute(query, (repository, branch, listed(commits), repository, branch, listed(names)))
        return {anchor for (anchor,) in rows}


def copy_absences(database: Database, repository: int, source: str, branch: str) -> None:
    with database.write() as connection:
        connection.execute(
            "REPLACE INTO absences SELECT repository, ?, anchor, state, name, commit_id, code, position"
            " FROM absences WHERE repository = ? AND branch = ?",
            (branch, repository, source),
        )


def save_positions(database: Database, repository: int, branch: str, positions: Mapping[int, Position]) -> None:
    present = {anchor: position for anchor, position in positions.items() if position.place}
    with database.write() as connection:
        save_sightings(database, repository, present.items())
        query = f"DELETE FROM absences WHERE repository = ? AND branch = ? AND anchor IN {EACH}"
        connection.execute(query, (repository, branch, listed(present)))
        for anchor in positions.keys() - present.keys():
            stored = _without_text(connection, positions[anchor])
            row = (anchor, stored.state, stored.last_place.name, stored.commit, stored.code, encoded(stored))
            connection.execute("REPLACE INTO absences VALUES (?, ?, ?, ?, ?, ?, ?, ?)", (repository, branch, *row))
            # A lost trail is taken up again when its last file is touched, which may be one it was never sighted in.
            path = stored.last_place.path
            connection.execute("INSERT OR IGNORE INTO anchor_paths VALUES (?, ?, ?)", (repository, path, anchor))


def with_text(database: Database, positions: Iterable[Position]) -> list[Position]:
    positions = list(positions)
    with database.read() as connection:
        texts = load_texts(connection, {position.code for position in positions})
    return [
        replace(position, trail=replace(position.trail, version=texts[position.code].at(position.last_place)), code=0)
        if position.code
        else position
        for position in positions
    ]


def _without_text(connection: sqlite3.Connection, position: Position) -> Position:
    if position.code:
        return position
    trail = replace(position.trail, version=Version(position.last_place, ""))
    return replace(position, trail=trail, code=save_text(connection, position.trail.version))


def _decoded(rows: Iterable[sqlite3.Row]) -> dict[int, Position]:
    return {anchor: _POSITION.decode(position) for anchor, position in rows}


class Review(Struct, frozen=True):
    branch: str
    commit: str
    vouch: int
    """The newest vouch that it took into account."""


def nearest_review(database: Database, repository: Repository, branch: str) -> Review | None:
    """The branch's own, else the best one to start it from."""
    query = (
        "SELECT branch, commit_id, vouch FROM reviews WHERE repository = ?"
        " ORDER BY branch = ? DESC, branch = ? DESC, vouch DESC LIMIT 1"
    )
    with database.read() as connection:
        row = connection.execute(query, (repository.id, branch, repository.default_branch)).fetchone()
    return Review(*row) if row else None


def save_review(database: Database, repository: int, review: Review, steps: Mapping[int, Sequence[Step]]) -> None:
    rows = [(anchor, step.commit.id, encoded(step)) for anchor, taken in steps.items() for step in taken]
    with database.write() as connection:
        connection.executemany("INSERT OR IGNORE INTO steps (anchor, commit_id, step) VALUES (?, ?, ?)", rows)
        row = (repository, review.branch, review.commit, review.vouch)
        connection.execute("REPLACE INTO reviews VALUES (?, ?, ?, ?)", row)


def load_steps(database: Database, anchors: Iterable[int]) -> dict[int, list[Step]]:
    """Those of every branch, in the order in which they were found."""
    found: dict[int, list[Step]] = defaultdict(list)
    with database.read() as connection:
        query = f"SELECT anchor, step FROM steps WHERE anchor IN {EACH} ORDER BY id"
        for anchor, step in connection.execute(query, (listed(anchors),)):
            found[anchor].append(msgspec.json.decode(step, type=Step))
    return found


_OF_NOTE = "anchor IN (SELECT id FROM anchors WHERE note = ?)"
_POSITION_COLUMNS = {
    "anchor_paths": "repository, path, anchor",
    "sightings": "anchor, path, blob, state, vouch, code, position",
    "absences": "repository, branch, anchor, state, name, commit_id, code, position",
}


class AnchorsCopy(NamedTuple):
    note: Note
    detached_at: dict[int, float | None]
    newest_vouch: int
    positions: dict[str, list[tuple[object, ...]]]
    reviews: dict[tuple[str, str], int]
    """By branch and commit, the newest vouch that was taken into account."""


def copy_anchors(database: Database, note: Note) -> AnchorsCopy:
    with database.read() as connection:

        def rows(query: str) -> list[tuple]:
            return list(map(tuple, connection.execute(query, (note.id,))))

        return AnchorsCopy(
            note,
            dict(rows("SELECT id, detached_at FROM anchors WHERE note = ?")),
            rows(f"SELECT max(id) FROM vouches WHERE {_OF_NOTE}")[0][0] or 0,
            {
                table: rows(f"SELECT {names} FROM {table} WHERE {_OF_NOTE}")
                for table, names in _POSITION_COLUMNS.items()
            },
            _reviews(connection, note),
        )


def restore_anchors(database: Database, copy: AnchorsCopy) -> None:
    """The caller holds the repository's lock, and knows that the note has had only one change since."""
    note = copy.note
    with database.write() as connection:
        if _reviews(connection, note).keys() != copy.reviews.keys():
            raise Conflict("New commits have been indexed since, so this can no longer be undone.")
        connection.execute(f"DELETE FROM vouches WHERE {_OF_NOTE} AND id > ?", (note.id, copy.newest_vouch))
        connection.execute("DELETE FROM anchors WHERE note = ? AND id > ?", (note.id, max(copy.detached_at, default=0)))
        for anchor, detached_at in copy.detached_at.items():
            connection.execute("UPDATE anchors SET detached_at = ? WHERE id = ?", (detached_at, anchor))
        for table, names in _POSITION_COLUMNS.items():
            connection.execute(f"DELETE FROM {table} WHERE {_OF_NOTE}", (note.id,))
            marks = ", ".join("?" * len(names.split()))
            connection.executemany(f"INSERT INTO {table} ({names}) VALUES ({marks})", copy.positions[table])
        # A branch that has since caught up with an older vouch of the note must do so again.
        for (branch, _), vouch in copy.reviews.items():
            query = "UPDATE reviews SET vouch = min(vouch, ?) WHERE repository = ? AND branch = ?"
            connection.execute(query, (vouch, note.repository, branch))
        connection.execute("UPDATE notes SET repository = ? WHERE id = ?", (note.repository, note.id))


def _reviews(connection: sqlite3.Connection, note: Note) -> dict[tuple[str, str], int]:
    rows = connection.execute("SELECT branch, commit_id, vouch FROM reviews WHERE repository = ?", (note.repository,))
    return {(branch, commit): vouch for branch, commit, vouch in rows}
