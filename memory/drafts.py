"""A note that is yet to be saved, and the checks and masking that come before the write gate."""

from __future__ import annotations

import time
from collections.abc import Iterable
from hashlib import blake2b

from msgspec import Struct
from msgspec.structs import replace

from ..core import limits
from ..core.errors import InvalidInput, LimitExceeded
from . import masking, namespaces, notes
from .database import Database
from .notes import Actor, Kind, Origin, TaskState

SCRATCH_SECONDS = 24 * 3_600


class Draft(Struct, frozen=True, kw_only=True):
    text: str
    namespace: str
    kind: str = Kind.FACT
    key: str | None = None
    session: str | None = None
    at: float | None = None
    """When it was learned, if not now."""
    updated_at: float | None = None
    """For a note from elsewhere that was edited there after `at`."""
    tags: tuple[str, ...] = ()
    confidence: float = 1.0
    origin: str = Origin.PERSON
    pinned: bool = False
    expires_at: float | None = None
    task_state: str | None = None
    owner: str | None = None
    repository: int | None = None
    file: str | None = None
    """A hash of where the file lay that it was read from."""
    based_on: int = 0
    """With a key: the version that must still be its newest."""
    is_excerpt: bool = False
    """Whether it is taken from text that has lost its private sections. Out of context, a tag may read otherwise."""


def cleaned(database: Database, draft: Draft) -> tuple[Draft, list[str]]:
    """With defaults filled in and secrets masked, and the names of what was masked. Its text may come out empty."""
    text, masked = cleaned_text(database, draft.text, draft.is_excerpt)
    if draft.kind not in notes.KINDS:
        raise InvalidInput(f"{draft.kind[:50]!r} is not a kind of note.", f"The kinds are {', '.join(Kind)}.")
    if not 0 <= draft.confidence <= 1:
        raise InvalidInput("Confidence is a number from 0 to 1.")
    if draft.kind != Kind.TASK and (draft.task_state or draft.owner):
        raise InvalidInput("Only a task has a state and an owner.")
    if draft.based_on and not draft.key:
        raise InvalidInput("A new note is based on a version only if it has a key.")
    lasts = (time.time() if draft.at is None else draft.at) + SCRATCH_SECONDS if draft.kind == Kind.SCRATCH else None
    return replace(
        draft,
        text=text,
        namespace=namespaces.checked_name(draft.namespace),
        key=label(database, draft.key, "A key", limits.KEY_CHARS),
        session=label(database, draft.session, "A session's name", limits.KEY_CHARS),
        tags=cleaned_tags(database, draft.tags),
        expires_at=lasts if draft.expires_at is None else draft.expires_at,
        task_state=(draft.task_state or TaskState.OPEN) if draft.kind == Kind.TASK else None,
        owner=label(database, draft.owner, "An owner's name"),
    ), masked


def cleaned_text(database: Database, text: str, is_excerpt: bool) -> masking.Masked:
    text = notes.checked_text(text)
    if is_excerpt:
        masked = masking.mask_with(masking.own_patterns(database), text)
    else:
        masked = masking.clean(database, text, "the text")
    return masked._replace(text=masked.text.strip())


def cleaned_actor(database: Database, actor: Actor) -> Actor:
    author = label(database, actor.author, "An author's name") or "unknown"
    source = actor.source and masking.clean(database, actor.source, "the source").text[: limits.KEY_CHARS]
    return Actor(author, actor.client, source)


def cleaned_tags(database: Database, tags: Iterable[str]) -> tuple[str, ...]:
    distinct = tuple(filter(None, dict.fromkeys(label(database, tag, "A tag") for tag in tags)))
    if len(distinct) > limits.NOTE_TAGS:
        raise LimitExceeded(f"A note may have at most {limits.NOTE_TAGS} tags.")
    return distinct


def label(database: Database, given: str | None, what: str, longest: int = limits.NAME_CHARS) -> str | None:
    """None if it is blank. Labels that differ only in a secret stay different."""
    if not (given := (given or "").strip()):
        return None
    if len(given) > longest:
        raise LimitExceeded(f"{what} may have at most {longest:,} characters.")
    if (masked := masking.clean(database, given, what.lower()).text) == given:
        return given
    return f"{masked[: longest - 5]}~{blake2b(given.encode(errors='replace'), digest_size=2).hexdigest()}"


def says_nothing(text: str, masked: list[str]) -> str:
    """Why a masked text is not worth keeping, or empty."""
    if masked and not any(map(str.isalnum, masking.MASK.sub("", text))):
        return "all of it is private" if masked == [masking.PRIVATE] else "it holds nothing but a secret"
    return ""
