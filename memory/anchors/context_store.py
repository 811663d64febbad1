"""What each branch has done to the anchors' dependencies, and the index from a name to the anchors that lean on it."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from ...anchors.model import Concern, ContextChange, Grade, State, Verdict
from ..db.database import EACH, Database, encoded, listed
from .anchor_store import MATCHING, Position

_GRAVEST_FIRST = list(Concern).index


class ContextReview(Struct, frozen=True):
    """The commit and the recheck up to which dependencies have been compared. The commit is empty if none was."""

    commit: str = ""
    recheck: int = 0


class ContextVerdict(Struct, frozen=True, omit_defaults=True):
    """How an anchor's dependencies differ from those of one vouch. The default stands for no difference."""

    against: int = 0
    changes: tuple[ContextChange, ...] = ()
    """The changes, the gravest first."""
    pending: bool = False
    """Whether they differ only because what was vouched for has not reached this branch."""
    grade: Grade = Grade.CONTEXT
    """Another grade if the anchored code itself contradicts the note, which only an older vouch shows."""

    @property
    def raising(self) -> list[ContextChange]:
        """The changes that bear on the note."""
        return [] if self.pending else [change for change in self.changes if change.concern is not Concern.UNRELATED]

    def applied_to(self, position: Position) -> Position:
        """Return the position with one verdict on both its own code and its context."""
        if not (position.place and self.against):
            return position
        own, position = position.verdict, replace(position, against=self.against)
        if self.pending and own.state in MATCHING:
            return replace(position, verdict=Verdict(State.PENDING), blob="")
        if not (raising := self.raising):
            return position
        found = (contradiction for change in raising for contradiction in change.contradictions)
        verdict = replace(own, state=State.CHANGED, contradictions=tuple(dict.fromkeys((*own.contradictions, *found))))
        if position.concern is None or _GRAVEST_FIRST(raising[0].concern) < _GRAVEST_FIRST(position.concern):
            verdict = replace(verdict, concern=raising[0].concern, why=raising[0].summary)
        return replace(position, verdict=replace(verdict, grade=own.grade or self.grade))


_VERDICT = msgspec.json.Decoder(ContextVerdict)


def newest_recheck(database: Database) -> int:
    return database.value("SELECT max(id) FROM rechecks") or 0


def rechecked_since(database: Database, repository: int, recheck: int) -> set[int]:
    """Return the anchors whose vouches or note changed after `recheck`. With 0, that is all of the repository's."""
    query = (
        "SELECT anchor FROM rechecks CROSS JOIN anchors ON anchors.id = anchor"
        " WHERE rechecks.id > ? AND repository = ? AND detached_at IS NULL"
    )
    return set(database.column(query, recheck, repository))


def mark_own_vouch(database: Database, anchor: int, vouch: int) -> None:
    database.execute("UPDATE rechecks SET own_vouch = ? WHERE anchor = ?", vouch, anchor)


def own_vouches(database: Database, anchors: Iterable[int]) -> set[int]:
    """Return the vouches that were given on this server, and are the last thing that happened to their anchors."""
    return set(database.column(f"SELECT own_vouch FROM rechecks WHERE anchor IN {EACH}", listed(anchors)))


def any_without_baseline(database: Database, repository: int, recheck: int) -> bool:
    """Return whether an anchor that changed after `recheck` has no vouch whose dependencies were taken."""
    query = (
        "SELECT 1 FROM rechecks CROSS JOIN anchors ON anchors.id = rechecks.anchor"
        " WHERE rechecks.id > ? AND repository = ? AND detached_at IS NULL"
        " AND (SELECT baseline FROM vouches WHERE vouches.anchor = anchors.id ORDER BY id DESC) IS NULL"
    )
    return database.exists(query, recheck, repository)


def watch(database: Database, names: Mapping[int, Iterable[tuple[str, str]]]) -> None:
    """Record that each anchor depends on these names, each with its path."""
    rows = [(name, path, anchor) for anchor in names for name, path in names[anchor]]
    # An anchor may have been erased since its names were worked out.
    query = "INSERT OR IGNORE INTO dependency_names SELECT ?, ?, id FROM anchors WHERE id = ?"
    database.execute_many(query, rows)


def dependents(
    database: Database, repository: int, pairs: Iterable[tuple[str, str]], rivals: Iterable[tuple[str, str]]
) -> set[int]:
    """Return the anchors that depend on one of the `pairs` of a name and a path, or on a namesake of a rival."""
    named = "SELECT anchor FROM json_each(?) CROSS JOIN dependency_names ON name = json_extract(value, '$[0]')"
    query = f"""
        SELECT anchor FROM (
            {named} AND dependency_names.path = json_extract(value, '$[1]')
            UNION {named} AND dependency_names.path != json_extract(value, '$[1]')
        ) CROSS JOIN anchors ON anchors.id = anchor WHERE repository = ? AND detached_at IS NULL
    """
    return set(database.column(query, encoded(list(pairs)), encoded(list(rivals)), repository))


def has_dependents(database: Database, repository: int, name: str) -> bool:
    query = "SELECT 1 FROM dependency_names CROSS JOIN anchors ON anchors.id = anchor WHERE name = ? AND repository = ?"
    return database.exists(query, name, repository)


def load_review(database: Database, repository: int, branch: str) -> ContextReview:
    query = "SELECT commit_id, recheck FROM context_reviews WHERE repository = ? AND branch = ?"
    return ContextReview(*(database.row(query, repository, branch) or ()))


def load_verdicts(
    database: Database, repository: int, branch: str, anchors: Collection[int]
) -> dict[int, ContextVerdict]:
    """Return the verdicts of those `anchors` whose context differs on the branch."""
    query = f"SELECT anchor, verdict FROM context_verdicts WHERE repository = ? AND branch = ? AND anchor IN {EACH}"
    rows = database.rows(query, repository, branch, listed(anchors))
    return {anchor: _VERDICT.decode(verdict) for anchor, verdict in rows}


def raised(database: Database, repository: int, branch: str) -> set[int]:
    """Return the anchors whose context has changed on the branch in a way that bears on their notes."""
    query = "SELECT anchor FROM context_verdicts WHERE repository = ? AND branch = ? AND raised"
    return set(database.column(query, repository, branch))


def copy_review(database: Database, repository: int, source: str, branch: str) -> None:
    """Start a branch from the context review of `source`."""
    columns = {"context_reviews": "commit_id, recheck", "context_verdicts": "anchor, raised, verdict"}
    for table, names in columns.items():
        copies = f"SELECT repository, ?, {names} FROM {table} WHERE repository = ? AND branch = ?"
        database.execute(f"REPLACE INTO {table} {copies}", branch, repository, source)


def save_review(
    database: Database, repository: int, branch: str, review: ContextReview, verdicts: Mapping[int, ContextVerdict]
) -> None:
    rows = [
        (repository, branch, bool(verdict.raising), encoded(verdict), anchor, review.recheck)
        for anchor, verdict in verdicts.items()
        if verdict.against
    ]
    with database.write() as connection:
        connection.execute(
            "INSERT INTO context_reviews VALUES (?, ?, ?, ?)"
            " ON CONFLICT DO UPDATE SET commit_id = excluded.commit_id, recheck = excluded.recheck",
            (repository, branch, review.commit, review.recheck),
        )
        query = f"DELETE FROM context_verdicts WHERE repository = ? AND branch = ? AND anchor IN {EACH}"
        connection.execute(query, (repository, branch, listed(verdicts)))
        # A note that was erased or redacted meanwhile must not come back in a verdict.
        query = "INSERT INTO context_verdicts SELECT ?, ?, anchor, ?, ? FROM rechecks WHERE anchor = ? AND id <= ?"
        connection.executemany(query, rows)
