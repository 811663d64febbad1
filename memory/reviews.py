"""How far each branch's anchors have been brought, and the steps that their code took on the way."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

import msgspec
from msgspec import Struct

from ..anchors.model import Step
from .database import Database
from .repositories import Repository
from .rows import EACH, encoded, listed


class Review(Struct, frozen=True):
    branch: str
    commit: str
    vouch: int
    """The newest vouch that it took into account."""


def nearest(database: Database, repository: Repository, branch: str) -> Review | None:
    """The branch's own, else the best one to start it from."""
    query = (
        "SELECT branch, commit_id, vouch FROM reviews WHERE repository = ?"
        " ORDER BY branch = ? DESC, branch = ? DESC, vouch DESC LIMIT 1"
    )
    with database.read() as connection:
        row = connection.execute(query, (repository.id, branch, repository.default_branch)).fetchone()
    return Review(*row) if row else None


def save(database: Database, repository: int, review: Review, steps: Mapping[int, Sequence[Step]]) -> None:
    rows = [(anchor, step.commit.id, encoded(step)) for anchor, taken in steps.items() for step in taken]
    with database.write() as connection:
        connection.executemany("INSERT OR IGNORE INTO steps (anchor, commit_id, step) VALUES (?, ?, ?)", rows)
        row = (repository, review.branch, review.commit, review.vouch)
        connection.execute("REPLACE INTO reviews VALUES (?, ?, ?, ?)", row)


def steps(database: Database, anchors: Iterable[int]) -> dict[int, list[Step]]:
    """Those of every branch, in the order in which they were found."""
    found: dict[int, list[Step]] = defaultdict(list)
    with database.read() as connection:
        query = f"SELECT anchor, step FROM steps WHERE anchor IN {EACH} ORDER BY id"
        for anchor, step in connection.execute(query, (listed(anchors),)):
            found[anchor].append(msgspec.json.decode(step, type=Step))
    return found
