"""Where notes go in a folder: a new one to the repository of the code that it names, and a decision to its note's."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from msgspec.structs import replace

from ...anchors.mentions import find_folders, find_mentions
from ...anchors.model import Place, Shape, Target
from ...core import ids, limits
from ...core.errors import AnchorlineError, Unavailable
from ...graph.queries.symbols import spell
from ...memory.anchors import anchor_store
from ...memory.masking import masking
from ...memory.notes import notes
from ..code.resolving import Revision
from ..notes.notes import UnknownName
from ..staleness.targets import find_target, mentioned_targets, names_anything, qualified
from .asking import Asker, as_path
from .members import Member
from .merging import merged

if TYPE_CHECKING:
    from ..notes.confirming import ConfirmedNotes, NoteConfirmRequest
    from ..notes.note_context import NoteDecision
    from ..notes.notes import AddedNote, NoteAddRequest, NoteListRequest
    from ..notes.review import NoteMoveRequest, NoteReviewRequest


class _Names(NamedTuple):
    """The words of a note's text that look like code."""

    named: dict[Member, list[str]]
    """Those that just one repository has, by its checkout."""
    unclear: list[str]
    unknown: list[str]


def note_add(asker: Asker, request: NoteAddRequest) -> AddedNote:
    if request.on:
        return _add_on(asker, [asker.locate(spelling, _target_in) for spelling in request.on])
    text = masking.mask(asker.context.database, masking.without_private(notes.checked_text(request.text)))
    named, unclear, unknown = _names_by_checkout(asker, text)
    is_plain = len(named) == 1 and not any(map(asker.folder.split, *named.values()))
    if not named:
        added = asker.outside()
    elif is_plain or not request.auto_anchor:
        return asker.one(next(iter(named)))
    else:
        found = _mentioned(asker, text, named, unclear)
        anchors = [(member, spelling) for member, (spellings, _) in found.items() for spelling in spellings]
        unclear += [name for _, names in found.values() for name in names]
        first = next(iter(named))
        added = _add_on(asker, anchors[: limits.NOTE_ANCHORS]) if anchors else asker.one(first, auto_anchor=False)
    if not (request.auto_anchor and added.id):
        return added
    return replace(added, unclear=unclear, unknown=[UnknownName(name, []) for name in unknown])


def note_list(asker: Asker, request: NoteListRequest) -> Any:
    if not request.on:
        return asker.outside()
    member, on = asker.locate(request.on, _target_in)
    return asker.about(member, on=on)


def by_note(asker: Asker, request: Any) -> Any:
    """Act in the checkout of the request's notes, if there is just one. The action works without any."""
    members = {member for given in getattr(request, "ids", None) or [request.id] for member in _checkouts(asker, given)}
    if len(members) != 1:
        return asker.outside()
    (member,) = members
    return asker.one(member, **_seen_from(asker, member, request))


def note_confirm(asker: Asker, request: NoteConfirmRequest) -> ConfirmedNotes:
    groups: dict[Member, list[str]] = {}
    for given in request.ids:
        if (member := _only_checkout(asker, given)) is None:
            return asker.outside()
        groups.setdefault(member, []).append(given)
    changes = {member: {"ids": own, **_seen_from(asker, member, request)} for member, own in groups.items()}
    if request.commit or request.concern:
        changes = changes or {member: {} for member in _each_repository_once(asker)}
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
        is_own = len(own) == 1 and not asker.split(spelling) and own[0] in asker.holders(spelling, _target_in)[0]
        target, spelling = (own[0], spelling) if is_own else asker.locate(spelling, _target_in)
    is_anchored = bool(anchor_store.anchors_of(database, [note.id]).get(note.id))
    member = target if target and (target in own or not is_anchored) else _only_checkout(asker, request.id)
    if member is None:
        return asker.outside()
    if target:
        changes[field] = _spelled_in(asker, member, target, spelling)
    anchor = _respelled(asker, member, request.anchor)
    return asker.about(member, anchor=anchor, **changes, **_seen_from(asker, member, request))


def _add_on(asker: Asker, anchors: Sequence[tuple[Member, str]]) -> AddedNote:
    """Save the note in the repository of its first anchor."""
    first = anchors[0][0]
    return asker.about(first, on=tuple(_spelled_in(asker, first, *anchor) for anchor in anchors))


def _names_by_checkout(asker: Asker, text: str) -> _Names:
    """Sort the names in a text by the repositories that have them."""
    names = _Names({}, [], [])
    if not names_anything(text):
        return names
    for mention in dict.fromkeys([*find_mentions(text), *find_folders(text)][: limits.NOTE_ANCHORS]):
        found = asker.folder.split(mention.spelling)
        holders = _holders(asker, as_path(found[1]), [found[0]]) if found else _holders(asker, mention.spelling)
        if _count_repositories(holders) > 1:
            names.unclear.append(mention.written)
        elif holders:
            names.named.setdefault(holders[0], []).append(mention.written)
        elif found or f"`{mention.written}`" in text:
            names.unknown.append(mention.written)
    if not (names.named or names.unclear):
        # A key, or a file that is named by the end of its path, is found only from the whole text.
        holders = [member for member in asker.folder.usable if _targets(asker, member, text)[0]]
        if _count_repositories(holders) == 1:
            names.named[holders[0]] = []
    return names


def _count_repositories(members: Sequence[Member]) -> int:
    return len({member.repository and member.repository.id for member in members})


def _holders(asker: Asker, spelling: str, among: Sequence[Member] = ()) -> list[Member]:
    """Return the checkouts that have a name. A note is saved even if none of them can be read."""
    try:
        return list(asker.holders(spelling, _target_in, among)[0])
    except Unavailable:
        raise
    except AnchorlineError:
        return []


def _mentioned(
    asker: Asker, text: str, named: Mapping[Member, list[str]], unclear: Sequence[str]
) -> dict[Member, tuple[list[str], list[str]]]:
    """Return the `_targets` of each checkout in the text, once that is rid of the others' names and of its path."""
    targets = {}
    for member, own in named.items():
        others = [*unclear, *(word for other in named if other is not member for word in named[other])]
        within = dict.fromkeys(others, " ") | {word: found[1] for word in own if (found := asker.folder.split(word))}
        targets[member] = _targets(asker, member, _replaced(text, within))
    return targets


def _replaced(text: str, words: Mapping[str, str]) -> str:
    choices = "|".join(map(re.escape, sorted(words, key=len, reverse=True)))
    return re.sub(rf"(?<![\w/.])(?:{choices})(?!\w)", lambda word: words[word[0]], text) if words else text


def _targets(asker: Asker, member: Member, text: str) -> tuple[list[str], list[str]]:
    """Return the spellings of what a text names in one checkout, and the names that fit several things there."""
    revision = asker.revision(member)
    found = mentioned_targets(asker.context.home.pool, revision, text)
    return [_spelling(revision, target) for target in found.targets], found.unclear


def _target_in(revision: Revision, spelling: str) -> str:
    return _spelling(revision, find_target(revision, spelling)).removeprefix("./")


def _spelling(revision: Revision, target: Target) -> str:
    shape, path, line = target.shape, target.path, target.line
    if shape is Shape.SYMBOL and (
        symbol := revision.graph.symbol(ids.symbol_id(path, target.qualified, target.repeat))
    ):
        return spell(revision.graph, symbol)
    if shape is Shape.KEY and not target.qualified:
        return f"{path}:{line}"
    place = Place(shape, path, "", line, line, target.end_line, qualified=target.qualified, repeat=target.repeat)
    return as_path(str(place))


def _checkouts(asker: Asker, note: str) -> list[Member]:
    """Return the checkouts of the first of a note's repositories that the folder has."""
    database = asker.context.database
    named = notes.named(database, note)
    anchors = anchor_store.anchors_of(database, [named.id])[named.id]
    own = anchor_store.by_repository(database, anchors) or filter(None, [named.repository])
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


def _spelled_in(asker: Asker, home: Member, member: Member, spelling: str) -> str:
    """Return a spelling in `member` as a request to `home` takes it."""
    if member.where == home.where:
        return spelling
    own, other = (asker.revision(each).repository for each in (home, member))
    if own.id == other.id:
        raise asker.folder.needs_one("A note's anchors cannot be in two checkouts of one repository.", [home, member])
    return qualified(other.name, spelling)


def _respelled(asker: Asker, home: Member, shown: str) -> str:
    """Return an anchor that an answer showed from the folder as `home` shows it."""
    if (found := asker.folder.split(shown)) is None:
        return shown
    return _spelled_in(asker, home, found[0], "./" if found[1] == "." else found[1])


def _seen_from(asker: Asker, member: Member, request: NoteDecision) -> dict[str, Any]:
    seen = getattr(request, "seen", None)
    if not (seen and seen.anchors):
        return {}
    return {"seen": replace(seen, anchors=tuple(_respelled(asker, member, shown) for shown in seen.anchors))}
