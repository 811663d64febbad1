"""Taking back vouches and changes to anchors, however many commits have been indexed since.

The positions that rest on a withdrawn vouch are dropped, and each branch's next review follows the anchor again from
those that remain.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from ..db.database import EACH, Database, grouped, listed
from ..notes.times import iso_time
from . import anchor_store
from .anchor_store import Position

_POSITION = msgspec.json.Decoder(Position)


class Absence(Struct, frozen=True):
    branch: str
    reviewed: str
    """The commit of the branch's review, at which alone the position is known to hold."""
    position: Position


class AnchorState(Struct, frozen=True, omit_defaults=True):
    """An anchor at one moment. It is stored, so fields may be added but never renamed."""

    repository: int
    detached_at: float | None
    vouches: dict[int, int]
    """The version of the note that each vouch was for."""
    last_step: int
    sightings: tuple[Position, ...] = ()
    absences: tuple[Absence, ...] = ()

    def differs_from(self, other: AnchorState) -> bool:
        """Return whether someone has vouched for the anchor, or untied it, between the two moments."""
        return (self.detached_at, self.vouches.keys()) != (other.detached_at, other.vouches.keys())

    def replaced_by(self, later: AnchorState) -> AnchorState:
        """Return the state with only the positions that it takes to come back from `later`."""
        if not self.differs_from(later):
            return replace(self, sightings=(), absences=())
        kept = set(later.sightings)
        return replace(self, sightings=tuple(seen for seen in self.sightings if seen not in kept))

    @property
    def codes(self) -> set[int]:
        return {seen.code for seen in self.sightings} | {absence.position.code for absence in self.absences}


def states_of(database: Database, notes: Iterable[int]) -> dict[int, dict[int, AnchorState]]:
    """Return the states of each note's anchors, with the detached ones."""
    last_step = "(SELECT coalesce(max(id), 0) FROM steps WHERE anchor = anchors.id)"
    query = f"SELECT id, note, repository, detached_at, {last_step} FROM anchors WHERE note IN {EACH} ORDER BY id"
    rows = database.rows(query, listed(notes))
    anchors = listed(row["id"] for row in rows)
    query = f"SELECT anchor, id, note_version FROM vouches WHERE anchor IN {EACH}"
    vouches = grouped((anchor, pair) for anchor, *pair in database.rows(query, anchors))
    query = f"SELECT anchor, position FROM sightings WHERE anchor IN {EACH} ORDER BY id"
    sightings = grouped((anchor, _POSITION.decode(seen)) for anchor, seen in database.rows(query, anchors))
    query = (
        "SELECT anchor, branch, reviews.commit_id, position FROM absences JOIN reviews USING (repository, branch)"
        f" WHERE anchor IN {EACH}"
    )
    absences = grouped(
        (anchor, Absence(branch, commit, _POSITION.decode(position)))
        for anchor, branch, commit, position in database.rows(query, anchors)
    )
    states: dict[int, dict[int, AnchorState]] = {}
    for anchor, note, repository, detached_at, step in rows:
        positions = (tuple(sightings[anchor]), tuple(absences[anchor]))
        states.setdefault(note, {})[anchor] = AnchorState(
            repository, detached_at, dict(vouches[anchor]), step, *positions
        )
    return states


def hand_back(database: Database, note: int, before: Mapping[int, AnchorState]) -> None:
    """Give a note the anchors that its promotion took along."""
    query = f"SELECT id FROM anchors WHERE id IN {EACH} AND note != ?"
    for anchor in database.column(query, listed(before), note):
        anchor_store.hand_over(database, anchor, note)
        versions = [(version, vouch) for vouch, version in before[anchor].vouches.items()]
        database.execute_many("UPDATE vouches SET note_version = ? WHERE id = ?", versions)


def restore(database: Database, note: int, before: Mapping[int, AnchorState]) -> list[str]:
    """Take a note's anchors back to `before`. Return the times of the vouches and detachments that this withdrew.

    The caller holds the locks of the note's repositories.
    """
    withdrawn: list[float] = []
    with database.write():
        for anchor, now in states_of(database, [note]).get(note, {}).items():
            then = before.get(anchor)
            if then and not then.differs_from(now):
                continue
            vouches = now.vouches.keys() - (then.vouches if then else ())
            withdrawn += database.column(f"SELECT at FROM vouches WHERE id IN {EACH}", listed(vouches))
            if then is None:
                _delete(database, anchor, note)
                continue
            if now.detached_at and not then.detached_at:
                withdrawn.append(now.detached_at)
            anchor_store.save_sightings(database, then.repository, [(anchor, seen) for seen in then.sightings])
            _withdraw(database, anchor, vouches, then.detached_at)
            _restore_absences(database, anchor, then)
        # After a promotion, `sync` brings the original a twin of each anchor, whose vouches have the same times.
        query = "SELECT at FROM anchors JOIN vouches ON anchor = anchors.id WHERE note = ?"
        kept = set(map(iso_time, database.column(query, note))) if withdrawn else ()
    return [at for at in map(iso_time, withdrawn) if at not in kept]


def withdraw_by_time(database: Database, anchor: int, times: Collection[str]) -> None:
    """Withdraw the anchor's vouches and its detachment, if they have one of these times. The caller adds sightings."""
    given = database.mapping("SELECT id, at FROM vouches WHERE anchor = ?", anchor)
    vouches = [vouch for vouch, at in given.items() if iso_time(at) in times]
    detached_at = database.value("SELECT detached_at FROM anchors WHERE id = ?", anchor)
    is_attached_again = detached_at and iso_time(detached_at) in times
    if vouches or is_attached_again:
        _withdraw(database, anchor, vouches, None if is_attached_again else detached_at)


def delete_unvouched(database: Database, note: int, times: Collection[str]) -> None:
    """Delete the note's anchors whose every vouch has one of these times."""
    query = "SELECT anchor, at FROM anchors JOIN vouches ON anchor = anchors.id WHERE note = ?"
    for anchor, given in grouped(database.rows(query, note)).items():
        if all(iso_time(at) in times for at in given):
            _delete(database, anchor, note)


def _withdraw(database: Database, anchor: int, vouches: Collection[int], detached_at: float | None) -> None:
    """Delete vouches and the positions that rest on them, and have every branch place the anchor again."""
    doomed = listed(vouches)
    with database.write() as connection:
        connection.execute(f"DELETE FROM vouches WHERE id IN {EACH}", (doomed,))
        rests_on = f"vouch IN {EACH} OR json_extract(position, '$.against') IN {EACH}"
        connection.execute(f"DELETE FROM sightings WHERE anchor = ? AND ({rests_on})", (anchor, doomed, doomed))
        connection.execute("DELETE FROM absences WHERE anchor = ?", (anchor,))
        connection.execute("UPDATE sqlite_sequence SET seq = seq + 1 WHERE name = 'vouches'")
        query = "UPDATE anchors SET detached_at = ?, reset_at_vouch = ? WHERE id = ?"
        connection.execute(query, (detached_at, anchor_store.newest_vouch(database), anchor))
        anchor_store.settle_repository(connection, anchor)


def _restore_absences(database: Database, anchor: int, then: AnchorState) -> None:
    """Put the anchor's absences back on the branches that have not moved since."""
    reviewed = database.mapping("SELECT branch, commit_id FROM reviews WHERE repository = ?", then.repository)
    for absence in then.absences:
        if reviewed.get(absence.branch) == absence.reviewed:
            anchor_store.save_positions(database, then.repository, absence.branch, {anchor: absence.position})
    if any(absence.position.trail.lost for absence in then.absences):
        # The later steps are those of the code that took the lost code's place.
        database.execute("DELETE FROM steps WHERE anchor = ? AND id > ?", anchor, then.last_step)


def _delete(database: Database, anchor: int, note: int) -> None:
    with database.write() as connection:
        connection.execute("DELETE FROM anchors WHERE id = ?", (anchor,))
        if remaining := database.value("SELECT id FROM anchors WHERE note = ?", note):
            anchor_store.settle_repository(connection, remaining)
