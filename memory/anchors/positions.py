"""Where anchors are. A sighting belongs to a file's content, so branches share it; an absence is one branch's."""

from __future__ import annotations

import sqlite3
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from ...anchors.model import Grade, Place, State, Step, Trail, Verdict, Version
from ..db.database import EACH, Database, encoded, listed
from ..repositories.repositories import Repository
from . import vouches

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


def save(database: Database, repository: int, branch: str, positions: Mapping[int, Position]) -> None:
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
        texts = vouches.load_texts(connection, {position.code for position in positions})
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
    return replace(position, trail=trail, code=vouches.save_text(connection, position.trail.version))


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
