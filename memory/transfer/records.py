"""A note as it is exported: a row of the import format, with everything else that is known of it.

Exports are kept for years, so fields may be added but never renamed. Times are ISO 8601.
"""

from __future__ import annotations

from typing import Annotated

from msgspec import Meta, Struct

from ...anchors.model import Place, Reliance, Step, Version
from ...core import limits
from ..anchors.anchor_store import ContextOrigin, Position
from ..notes.notes import Kind, Origin, PublicId, TaskState

Name = Annotated[str, Meta(max_length=limits.NAME_CHARS)]
Count = Annotated[int, Meta(ge=0, lt=2**31)]
END_FIELDS = ("expires_at", "retired_at", "superseded_at")


class VersionRecord(Struct, omit_defaults=True):
    version: Annotated[int, Meta(ge=1, lt=2**31)]
    text: str
    kind: Kind
    author: Name
    at: str
    client: Name = ""
    source: str = ""
    tags: tuple[str, ...] = ()
    task_state: TaskState | None = None
    owner: Name | None = None
    follows: Annotated[
        tuple[Name, ...] | None,
        Meta(description="The times of the versions that it was written on top of. By default, of all before it."),
    ] = None
    is_merge: Annotated[bool, Meta(description="It only combines edits from several servers.")] = False


class ActRecord(Struct, omit_defaults=True):
    action: Name
    author: Name
    at: str
    client: Name = ""
    detail: str = ""
    covers: Annotated[
        tuple[Name, ...],
        Meta(description="The times of the versions that a redaction saw, a declined request, or an undone vouch."),
    ] = ()


class UseRecord(Struct, omit_defaults=True):
    """Something that the vouched-for code depends on. Without a name, it has that of its place."""

    blob: str
    version: Version
    reliance: Reliance = Reliance.USE
    name: str = ""
    value: str = ""
    via: str = ""
    in_project: bool = False


class VouchRecord(Struct, omit_defaults=True):
    note_version: Count
    place: Place
    code: Count
    branch: str
    commit: str
    author: Name
    at: str
    draft: str = ""
    uses: tuple[UseRecord, ...] = ()
    baseline: Annotated[ContextOrigin | None, Meta(description="Where `uses` were taken, if they are complete.")] = None


class RepositoryRecord(Struct, frozen=True, omit_defaults=True):
    name: Name
    source: str = ""
    witness: str = ""
    urls: tuple[str, ...] = ()
    folders: tuple[str, ...] = ()


class AnchorRecord(Struct, omit_defaults=True):
    """An exported anchor. `code` indexes `codes`, and a sighting's `vouch` and `against` index `vouches`, from 1."""

    codes: list[Version]
    vouches: Annotated[list[VouchRecord], Meta(min_length=1)]
    sightings: tuple[Position, ...] = ()
    steps: tuple[Step, ...] = ()
    detached_at: str | None = None
    repository: Annotated[RepositoryRecord | None, Meta(description="Given if it is not the note's.")] = None


class ConflictRecord(Struct, omit_defaults=True):
    id: PublicId
    reason: str
    at: str | None = None
    forked: Annotated[bool, Meta(description="It arose between servers, and no edit ends it.")] = False


class NoteRecord(Struct, kw_only=True, omit_defaults=True):
    id: PublicId
    text: str
    kind: Kind
    namespace: str
    author: Name
    at: str
    key: str | None = None
    session: str | None = None
    position: Count | None = None
    tags: tuple[str, ...] = ()
    confidence: float = 1.0
    origin: Origin = Origin.PERSON
    pinned: bool = False
    task_state: TaskState | None = None
    owner: str | None = None
    expires_at: str | None = None
    retired_at: str | None = None
    superseded_at: str | None = None
    superseded_by: PublicId | None = None
    conflicts: tuple[ConflictRecord, ...] = ()
    settled: Annotated[tuple[ConflictRecord, ...], Meta(description="Conflicts that have ended.")] = ()
    file: Annotated[Name | None, Meta(description="A hash of where the file lay that it was read from.")] = None
    repository: RepositoryRecord | None = None
    versions: Annotated[list[VersionRecord], Meta(min_length=1)]
    actions: tuple[ActRecord, ...] = ()
    anchors: tuple[AnchorRecord, ...] = ()
