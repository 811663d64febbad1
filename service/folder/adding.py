"""Saving a note in a folder: it goes to the repository of the code that it names."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from ...anchors.mentions import find_folders, find_mentions
from ...core import limits
from ...core.errors import AnchorlineError, Unavailable
from ...memory.masking import masking
from ...memory.notes import notes
from ..notes.notes import UnknownName
from ..staleness.targets import mentioned_targets, names_anything
from .asking import Asker, as_path
from .members import Member
from .spellings import spelled_in, spelling_of, target_in

if TYPE_CHECKING:
    from ..notes.notes import AddedNote, NoteAddRequest


class _Names(NamedTuple):
    """The words of a note's text that look like code."""

    named: dict[Member, list[str]]
    """Those that belong to one repository, by its checkout."""
    unclear: list[str]
    unknown: list[str]


def note_add(asker: Asker, request: NoteAddRequest) -> AddedNote:
    if request.on:
        return _add_on(asker, [asker.locate(spelling, target_in) for spelling in request.on])
    text = masking.mask(asker.context.database, masking.without_private(notes.checked_text(request.text)))
    named, unclear, unknown = _names_by_checkout(asker, text)
    first = next(iter(named), None)
    if not request.auto_anchor:
        return asker.one(first) if first else asker.outside()
    if first is None:
        added = asker.outside()
    elif len(named) == 1 and not any(map(asker.folder.split, named[first])):
        # The checkout can read the text as it is, and suggests near names for those that it lacks.
        added = asker.one(first)
        lacking = [name for name in added.unknown if name.name not in unclear]
        return replace(added, unclear=[*added.unclear, *unclear], unknown=lacking)
    else:
        found = _mentioned(asker, text, named, unclear)
        anchors = [(member, spelling) for member, (spellings, _) in found.items() for spelling in spellings]
        unclear += [name for _, names in found.values() for name in names]
        added = _add_on(asker, anchors[: limits.NOTE_ANCHORS]) if anchors else asker.one(first, auto_anchor=False)
    return replace(added, unclear=unclear, unknown=[UnknownName(name, []) for name in unknown]) if added.id else added


def _add_on(asker: Asker, anchors: Sequence[tuple[Member, str]]) -> AddedNote:
    """Save the note in the repository of its first anchor."""
    first = anchors[0][0]
    return asker.about(first, on=tuple(spelled_in(asker, first, *anchor) for anchor in anchors))


def _names_by_checkout(asker: Asker, text: str) -> _Names:
    """Sort the names in a text by the repositories that have them."""
    names, shared = _Names({}, [], []), dict[str, list[Member]]()
    if not names_anything(text):
        return names
    for mention in dict.fromkeys([*find_mentions(text), *find_folders(text)][: limits.NOTE_ANCHORS]):
        found = asker.folder.split(mention.spelling)
        holders = _holders(asker, as_path(found[1]), [found[0]]) if found else _holders(asker, mention.spelling)
        if _count_repositories(holders) > 1:
            shared[mention.written] = holders
        elif holders:
            names.named.setdefault(holders[0], []).append(mention.written)
        elif found or f"`{mention.written}`" in text:
            names.unknown.append(mention.written)
    # A name that several have is meant in the one checkout that the text's other names are in, or else that it names.
    meant = list(names.named) or [member for member in asker.folder.usable if _is_named_in(text, member)]
    for written, holders in shared.items():
        if _count_repositories(meant) == 1 and meant[0] in holders:
            names.named.setdefault(meant[0], []).append(written)
        else:
            names.unclear.append(written)
    if not (names.named or names.unclear):
        # A key, or a file that is named by the end of its path, is found only from the whole text.
        holders = [member for member in asker.folder.usable if _targets(asker, member, text)[0]]
        if _count_repositories(holders) == 1:
            names.named[holders[0]] = []
    return names


def _is_named_in(text: str, member: Member) -> bool:
    """Return whether a text places something in a checkout, as in "in flask" or "flask's"."""
    # The bare name would not do: repositories are called `api`, `web` and `core`.
    name = re.escape(posixpath.basename(member.path))
    return bool(re.search(rf"\bin `?{name}`?(?![\w/-]|\.\w)|(?<![\w./-]){name}['\u2019]s\b", text, re.IGNORECASE))


def _count_repositories(members: Sequence[Member]) -> int:
    return len({member.repository and member.repository.id for member in members})


def _holders(asker: Asker, spelling: str, among: Sequence[Member] = ()) -> list[Member]:
    """Return the checkouts that have a name. A note is saved even if none of them can be read."""
    try:
        return list(asker.holders(spelling, target_in, among)[0])
    except Unavailable:
        raise
    except AnchorlineError:
        return []


def _mentioned(
    asker: Asker, text: str, named: Mapping[Member, list[str]], unclear: Sequence[str]
) -> dict[Member, tuple[list[str], list[str]]]:
    """Return what the text names in each checkout, leaving out `unclear` and the names of the other checkouts."""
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
    return [spelling_of(revision, target) for target in found.targets], found.unclear
