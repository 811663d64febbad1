"""The records of notes, as they are stored."""

from __future__ import annotations

import time
from enum import StrEnum
from typing import Annotated

from msgspec import Meta, Struct

PublicId = Annotated[str, Meta(pattern=r"^[0-9a-z]{10}\Z")]


class Kind(StrEnum):
    FACT = "fact"
    PREFERENCE = "preference"
    PROCEDURE = "procedure"
    RULE = "rule"
    DOCUMENT = "document"
    REFLECTION = "reflection"
    EPISODE = "episode"
    PROFILE = "profile"
    SCRATCH = "scratch"
    TASK = "task"


KINDS = frozenset(Kind)
ORDINARY_KINDS = (Kind.FACT, Kind.PREFERENCE, Kind.PROCEDURE, Kind.RULE, Kind.DOCUMENT)
"""The others are recalled only on request."""


class Origin(StrEnum):
    PERSON = "person"
    AGENT = "agent"
    IMPORT = "import"
    DERIVED = "derived"


class TaskState(StrEnum):
    OPEN = "open"
    DOING = "doing"
    BLOCKED = "blocked"
    DONE = "done"
    DROPPED = "dropped"


class Action(StrEnum):
    ADDED = "added"
    EDITED = "edited"
    CONFIRMED = "confirmed"
    MOVED = "moved"
    RETIRED = "retired"
    RESTORED = "restored"
    MERGED = "merged"
    SUPERSEDED = "superseded"
    RESOLVED = "resolved"
    PINNED = "pinned"
    UNPINNED = "unpinned"
    PROPOSED = "proposed"
    PROMOTED = "promoted"
    DECLINED = "declined"
    REDACTED = "redacted"
    FORKED = "forked"
    UNDONE = "undone"
    RENAMED = "renamed"
    REORDERED = "reordered"
    REVIVED = "revived"
    WITHHELD = "withheld"


class Actor(Struct, frozen=True):
    author: str
    client: str = ""
    """The program that the author used."""
    source: str = ""
    """Where the knowledge came from, such as a link or a session."""


class Note(Struct, frozen=True):
    id: int
    public_id: str
    namespace: str
    repository: int | None
    key: str | None
    kind: str
    text: str
    version: int
    author: str
    created_at: float
    updated_at: float
    retired_at: float | None
    superseded_at: float | None
    superseded_by: int | None
    expires_at: float | None
    session: str | None
    position: int | None
    confidence: float
    origin: str
    task_state: str | None
    owner: str | None
    file: str | None
    pinned: bool
    tags: tuple[str, ...]

    @property
    def holds(self) -> bool:
        expired = self.expires_at is not None and self.expires_at <= int(time.time())
        return self.retired_at is None and self.superseded_at is None and not expired


class NoteVersion(Struct, frozen=True):
    version: int
    kind: str
    text: str
    author: str
    client: str
    source: str
    at: float
    task_state: str | None
    owner: str | None
    note: str
    """Its note's public id."""
    tags: tuple[str, ...]


class Act(Struct, frozen=True):
    action: str
    detail: str
    author: str
    client: str
    at: float
    covers: tuple[str, ...]
    """For a redaction, the times of the edits that it saw. For a refusal to erase or redact, that of the request."""
