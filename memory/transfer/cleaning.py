"""Checking and masking an imported note's record, and matching its versions with those of the note that is here."""

from __future__ import annotations

import time
from collections.abc import Sequence
from itertools import takewhile
from operator import eq

from msgspec.structs import replace

from ...core import limits
from ...core.errors import InvalidInput
from ..db.database import Database
from ..masking import masking
from ..notes import writing
from ..notes.notes import Actor, Origin
from ..notes.times import iso_time, parse_time
from ..notes.writing import Draft
from .merging import Content, EditGraph, free_time
from .records import END_FIELDS, NoteRecord, VersionRecord

_EDITED_BY_HAND = "an edit of the exported file"


def signed(database: Database, importer: Actor, author: str | None, source: str = "") -> Actor:
    """Return the actor of an imported write. Only an admin may write as another; otherwise the source names them."""
    if author and author != importer.author and not database.caller.is_admin:
        author, source = None, f"{source}{source and ', '}written by {author}"
    return writing.cleaned_actor(database, Actor(author or importer.author, importer.client, source))


def cleaned_record(database: Database, importer: Actor, record: NoteRecord) -> NoteRecord:
    """Return the record masked and signed, with uniform times. An edit of the exported file becomes a version."""
    if (numbers := [edit.version for edit in record.versions]) != sorted(set(numbers)):
        raise InvalidInput("Its versions are out of order.")
    if all(version.is_merge for version in record.versions):
        raise InvalidInput("It has no version that anyone wrote.")
    ends = {name: _exact(end) if (end := getattr(record, name)) else None for name in END_FIELDS}
    shared = {name: getattr(record, name) for name in ("namespace", "key", "session", "confidence")}
    is_excerpt = record.session is not None or record.origin is Origin.DERIVED

    def clean(given: NoteRecord | VersionRecord) -> Draft:
        content = {name: getattr(given, name) for name in Content._fields}
        is_stored = given is not record or record.text == record.versions[-1].text
        with masking.collecting_notices() as told:
            draft, masked = writing.cleaned(database, Draft(**content, **shared, is_excerpt=is_excerpt and is_stored))
        # Its writer was told of an unclosed tag when it was first saved.
        masking.add_notices(told if masked or draft.tags != given.tags or draft.key != record.key else ())
        return replace(draft, text=draft.text or f"[masked {masking.PRIVATE}]")

    def version(given: VersionRecord, draft: Draft) -> VersionRecord:
        actor = signed(database, importer, given.author, given.source)
        content = {name: getattr(draft, name) for name in Content._fields}
        follows = given.follows and tuple(map(_exact, given.follows))
        return replace(given, author=actor.author, source=actor.source, at=_exact(given.at), follows=follows, **content)

    def author_of(name: str) -> str:
        return signed(database, importer, name).author

    def detail(text: str) -> str:
        return text and masking.mask(database, text[: limits.NOTE_CHARS])

    head, versions = clean(record), [version(given, clean(given)) for given in record.versions]
    if any(getattr(head, name) != getattr(versions[-1], name) for name in Content._fields):
        edit = VersionRecord(versions[-1].version + 1, "", record.kind, importer.author, iso_time(time.time()))
        versions.append(version(replace(edit, client=importer.client, source=_EDITED_BY_HAND), head))
    return replace(
        record,
        key=head.key,
        session=head.session,
        author=author_of(record.author),
        versions=versions,
        actions=tuple(
            replace(act, author=author_of(act.author), at=_exact(act.at), detail=detail(act.detail))
            for act in record.actions
        ),
        anchors=tuple(
            replace(anchor, vouches=[replace(vouch, author=author_of(vouch.author)) for vouch in anchor.vouches])
            for anchor in record.anchors
        ),
        **Content.of(versions[-1])._asdict(),
        **ends,
    )


def aligned_versions(versions: Sequence[VersionRecord], ours: EditGraph) -> list[VersionRecord]:
    """Return their versions with times that are those of our edits exactly where they are the same edits."""
    theirs = EditGraph(versions)
    follows, times = theirs.follows(), dict[str, str]()
    for at, edit in theirs.edits.items():
        if edit.source == _EDITED_BY_HAND and at not in ours.edits:
            # It gets a new time whenever the file is read.
            by_hand = (own for own in ours.edits.values() if own.source == _EDITED_BY_HAND)
            earlier = (own for own in by_hand if own.at not in theirs.edits)
            times[at] = next((own.at for own in earlier if Content.of(own) == Content.of(edit)), at)
            continue
        times[at] = at
        while times[at] in ours.edits and not _is_same_edit(ours.edits[times[at]], edit):
            times[at] = free_time(times[at], {times[at]: None})
    return [
        replace(edit, at=times[at], follows=follows[at] and tuple(times[parent] for parent in follows[at] or ()))
        for at, edit in theirs.edits.items()
    ]


def _is_same_edit(ours: VersionRecord, other: VersionRecord) -> bool:
    """Return whether two edits differ at most in their masks. Any other difference means a file was changed by hand."""
    first, second = ("\n".join(map(str, (*Content.of(edit)[:-1], *edit.tags))) for edit in (ours, other))
    return (
        first == second
        or masking.MASK.findall(first) != masking.MASK.findall(second)
        or masking.masked_parts(first, second) is not None
        or masking.masked_parts(second, first) is not None
        or _is_masked_crosswise(first, second)
        or _is_masked_crosswise(second, first)
    )


def _is_masked_crosswise(first: str, second: str) -> bool:
    """Return whether, of the stretch in which they differ, the first has masked the start and the second the end."""
    start, end = _shared_start(first, second), len(second) - _shared_start(first[::-1], second[::-1])
    starts_masked = any(mask.start() <= start < mask.end() for mask in masking.MASK.finditer(first))
    return starts_masked and any(mask.start() < end <= mask.end() for mask in masking.MASK.finditer(second))


def _shared_start(first: str, second: str) -> int:
    return sum(takewhile(bool, map(eq, first, second)))


def _exact(written: str) -> str:
    return iso_time(parse_time(written))
