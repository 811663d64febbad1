"""Listing and settling notes in a folder: a decision is made in the checkout of its note's repository."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from ...memory.anchors import anchor_store
from ...memory.notes import notes
from ..requests import Where
from .asking import Asker
from .members import Member
from .merging import merged
from .spellings import spelled_in, target_in

if TYPE_CHECKING:
    from ..notes.confirming import ConfirmedNotes, NoteConfirmRequest
    from ..notes.note_context import NoteDecision
    from ..notes.notes import NoteListRequest
    from ..notes.review import NoteMoveRequest, NoteReviewRequest


def note_list(asker: Asker, request: NoteListRequest) -> Any:
    if not request.on:
        return asker.outside()
    member, on = asker.locate(request.on, target_in)
    return asker.about(member, on=on)


def by_note(asker: Asker, request: Any) -> Any:
    """Act in the checkout of the request's notes, if there is just one. The action works without any."""
    members = {member for given in getattr(request, "ids", None) or [request.id] for member in _checkouts(asker, given)}
    if len(members) != 1:
        return asker.outside()
    (member,) = members
    return asker.one(member, **_seen_from(asker, member, request))


def note_confirm(asker: Asker, request: NoteConfirmRequest) -> ConfirmedNotes:
    groups, outside = dict[Member, list[str]](), Member("", Where())
    for given in request.ids:
        groups.setdefault(_only_checkout(asker, given) or outside, []).append(given)
    changes = {member: {"ids": own, **_seen_from(asker, member, request)} for member, own in groups.items()}
    if request.commit or request.concern:
        changes = changes or {member: {} for member in _each_repository_once(asker)}
        if changes.keys() == {outside}:
            return asker.outside()
        changes.pop(outside, None)  # A note that no checkout has is not among those of a change here.
        whole = merged(list(asker.each(changes, may_lack=bool(request.commit)).values()))
        # A note with anchors in several checkouts is in the answer of each.
        confirmed = {note.id: note for note in whole.notes}
        left = {note.id: note for note in whole.left if note.id not in confirmed}
        return replace(whole, notes=list(confirmed.values()), left=list(left.values()))
    # All are confirmed or none is.
    for member in changes if len(changes) > 1 else ():
        asker.one(member, **changes[member], dry_run=True)
    return merged([asker.one(member, **changes[member]) for member in changes] or [asker.outside()])


def note_move(asker: Asker, request: NoteMoveRequest) -> Any:
    return _move(asker, request, "to")


def note_review(asker: Asker, request: NoteReviewRequest) -> Any:
    if request.action == "move":
        return _move(asker, request, "text")
    if request.action == "confirm":
        _only_checkout(asker, request.id)
    return by_note(asker, request)


def _move(asker: Asker, request: NoteMoveRequest | NoteReviewRequest, field: str) -> Any:
    """Move an anchor to the spelling in `field`. A bare name is looked for in the note's own checkout first."""
    database, spelling = asker.context.database, getattr(request, field)
    note, own = notes.named(database, request.id), _checkouts(asker, request.id)
    target, changes = None, {}
    if spelling:
        is_own = len(own) == 1 and not asker.split(spelling) and own[0] in asker.holders(spelling, target_in)[0]
        target, spelling = (own[0], spelling) if is_own else asker.locate(spelling, target_in)
    is_anchored = bool(anchor_store.anchors_of(database, [note.id]).get(note.id))
    member = target if target and (target in own or not is_anchored) else _only_checkout(asker, request.id)
    if member is None:
        return asker.outside()
    if target:
        changes[field] = spelled_in(asker, member, target, spelling)
    anchor = _respelled(asker, member, request.anchor)
    return asker.about(member, anchor=anchor, **changes, **_seen_from(asker, member, request))


def _checkouts(asker: Asker, note: str) -> list[Member]:
    """Return the checkouts of the first of a note's repositories that the folder has."""
    database = asker.context.database
    named = notes.named(database, note)
    own = anchor_store.anchored_in(database, named) or filter(None, [named.repository])
    return next(filter(None, map(asker.folder.checkouts_of, own)), [])


def _only_checkout(asker: Asker, note: str) -> Member | None:
    """Return the checkout whose code a note is to be vouched for against, or refuse if there are several."""
    found = _checkouts(asker, note)
    if len(found) > 1:
        raise asker.folder.needs_one(f"Several checkouts here have the code of note {note}.", found)
    return found[0] if found else None


def _each_repository_once(asker: Asker) -> list[Member]:
    """Return the checkouts that have anchors, or refuse if two are of one repository."""
    members = []
    for repository in anchor_store.anchored_repositories(asker.context.database):
        if len(found := asker.folder.checkouts_of(repository)) > 1:
            raise asker.folder.needs_one("Several checkouts here are of one repository.", found)
        members += found
    return members or asker.folder.usable


def _respelled(asker: Asker, home: Member, shown: str) -> str:
    """Return an anchor that an answer showed from the folder as `home` shows it."""
    if (found := asker.folder.split(shown)) is None:
        return shown
    return spelled_in(asker, home, found[0], "./" if found[1] == "." else found[1])


def _seen_from(asker: Asker, member: Member, request: NoteDecision) -> dict[str, Any]:
    seen = getattr(request, "seen", None)
    if not (seen and seen.anchors):
        return {}
    return {"seen": replace(seen, anchors=tuple(_respelled(asker, member, shown) for shown in seen.anchors))}
