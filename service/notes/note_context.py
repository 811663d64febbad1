"""Which code a request judges notes against: the caller's own, and for any other repository its default branch."""

from __future__ import annotations

import getpass
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Annotated

from msgspec import Meta
from msgspec.structs import replace

from ...anchors.model import State, Step
from ...core import limits
from ...core.caching import cached_property
from ...core.errors import AnchorlineError, Conflict
from ...memory.access.accounts import UNKNOWN_AUTHOR
from ...memory.anchors import anchor_store
from ...memory.anchors.anchor_store import Position
from ...memory.notes import conflicts, notes
from ...memory.notes.notes import Actor, Note
from ...memory.notes.writing import cleaned_actor
from ...memory.repositories import repositories
from ...memory.transfer import removals
from ..code.resolving import ResolvedCommit, known_checkout
from ..code.revisions import Revision
from ..context import RequestContext
from ..requests import CommitId, Request, Where, text_field
from ..staleness.review import states_of
from ..staleness.states import AnchorStates
from ..staleness.verdicts import judge_sightings
from .views import AnchorView, NoteView, add_evidence, anchor_views, note_views

Name = Annotated[str, Meta(max_length=limits.NAME_CHARS)]
Tags = Annotated[tuple[Name, ...], Meta(max_length=limits.NOTE_TAGS)]
Spellings = Annotated[
    tuple[Annotated[str, Meta(max_length=limits.PATH_CHARS)], ...], Meta(max_length=limits.NOTE_ANCHORS)
]
NoteId = Annotated[str, text_field("A note's id.", limits.NAME_CHARS)]


class NoteWrite(Where, kw_only=True):
    """The base of every request that changes a note."""

    author: Annotated[str, text_field("For the home's owner only. By default, git's user.name.", limits.NAME_CHARS)] = (
        ""
    )


class Seen(Request):
    """What a person was looking at when they decided. The request is refused if that is no longer so."""

    versions: Annotated[
        dict[NoteId, int], Meta(description="Of the note, and of each rival shown.", max_length=limits.NOTES_AT_ONCE)
    ]
    anchors: Annotated[Spellings | None, Meta(description="The `on` of each of the note's anchors.")] = None
    commit: Annotated[CommitId | None, Meta(description="The commit at which the code was shown.")] = None
    awaits_approval: Annotated[Name | None, Meta(description="`erase`, `redact` or empty, as was shown.")] = None


class NoteDecision(NoteWrite, kw_only=True):
    """The base of every request that acts on a note which someone has read."""

    seen: Seen | None = None


class NoteContext:
    """Indexes nothing until an anchor needs it."""

    def __init__(self, context: RequestContext, where: Where) -> None:
        self.context = context
        self._where = where
        self._seen = where.seen if isinstance(where, NoteDecision) else None

    @cached_property
    def resolved(self) -> ResolvedCommit | None:
        return self.context.resolve_for_notes(self._where)

    @cached_property
    def revision(self) -> Revision:
        """The caller's own code. Raises outside a repository."""
        return self.context.revision(self._where)

    def as_seen(self) -> NoteContext:
        """Return the outlook at the commit that the caller was shown, if the branch has moved on since."""
        commit = self._seen and self._seen.commit
        if not commit or self.resolved is None or self.resolved.head == commit:
            return self
        return NoteContext(self.context, replace(self._where, branch="", at=commit))

    def require_seen_anchors(self, note: Note) -> None:
        """Refuse if the note was tied to other code after the caller saw it."""
        if self._seen and self._seen.anchors is not None and self.is_here(note.repository):
            shown = self.as_seen().positions(note).values()
            if self._seen.anchors != tuple(str(position.last_place) for position in shown):
                raise unseen(f"The anchors of note {note.public_id} have")

    @contextmanager
    def deciding(self, *, among_rivals_of: Note | None = None) -> Iterator[None]:
        """Begin a transaction, unless a note has changed since the caller saw it, or has gained a rival."""
        database, versions = self.context.database, self._seen.versions if self._seen else {}
        with database.write():
            seen = {given: notes.named(database, given) for given in versions}
            for given, note in seen.items():
                if note.version != versions[given]:
                    raise unseen(f"Note {note.public_id} has")
            if self._seen and self._seen.awaits_approval is not None:
                waiting = removals.awaiting_approval(database, (note.id for note in seen.values()))
                if (set(waiting.values()) or {""}) != {self._seen.awaits_approval}:
                    raise unseen("What another server asks for has")
            if self._seen and (note := among_rivals_of):
                rivals = {rival.note for rival in conflicts.rivals(database, [note.id])[note.id]}
                if not rivals <= {one.id for one in seen.values()}:
                    message = f"Note {note.public_id} is also in conflict with a note that you have not seen."
                    raise Conflict(message, "Open it, and decide there.")
            yield

    def namespace(self, given: str) -> str:
        """Where a write goes."""
        return given or notes.default_namespace(self.context.database, self.resolved and self.resolved.repository)

    def foreign_namespaces(self) -> set[str]:
        """Those that are named after another repository than the caller's."""
        if self.resolved is None:
            return set()
        return repositories.names_of_others(self.context.database, self.resolved.repository) - {self.namespace("")}

    def is_here(self, repository: int | None) -> bool:
        return self.resolved is not None and self.resolved.repository.id == repository

    def checked(self, note: Note) -> Note:
        """Before a change whose answer shows the note: a wrong branch must be refused while nothing is stored."""
        if note.repository:
            self.is_here(note.repository)
        return note

    def states(self, repository: int) -> AnchorStates:
        if self.is_here(repository):
            return states_of(self.context.home, self.revision)
        name = repositories.get(self.context.database, repository).name
        return states_of(self.context.home, self.context.revision(Where(repo=name)))

    def positions(self, note: Note) -> dict[int, Position]:
        """In the order of the note's anchors."""
        anchors = anchor_store.anchors_of(self.context.database, [note.id])[note.id]
        found = self.states(note.repository).positions(anchors) if anchors and note.repository else {}
        return {anchor: found[anchor] for anchor in anchors if anchor in found}

    def steps(self, repository: int, anchors: Sequence[int]) -> list[Step]:
        try:
            return [step for steps in self.states(repository).steps(anchors).values() for step in steps]
        except AnchorlineError:  # `views` gives the reason.
            return []

    def views(self, shown: Sequence[int], *, evidence: bool = False) -> list[NoteView]:
        database = self.context.database
        held, anchors = notes.get(database, shown), anchor_store.anchors_of(database, shown)
        by_repository: dict[int, list[int]] = defaultdict(list)
        for note, tied in anchors.items():
            by_repository[held[note].repository or 0] += tied
        views: dict[int, AnchorView] = {}
        for repository, tied in by_repository.items():
            views |= self._anchor_views(repository, tied, evidence)
        by_note = {note: [views[anchor] for anchor in tied] for note, tied in anchors.items()}
        return note_views(self.context, [held[note] for note in shown if note in held], by_note)

    @contextmanager
    def lock(self, about: Iterable[Note]) -> Iterator[None]:
        """Keeps reviews of these notes' repositories waiting."""
        with ExitStack() as held:
            for repository in sorted({note.repository for note in about if note.repository}):
                held.enter_context(self.context.home.lock(repositories.get(self.context.database, repository)))
            yield

    def judge_again(self, note: Note) -> None:
        """After its text changed, which decides the members that count in a class and what contradicts it."""
        if note.repository:
            home = self.context.home
            anchors = anchor_store.anchors_of(home.database, [note.id])[note.id]
            judge_sightings(self.context.database, home.pool, note.repository, anchors)

    def actor(self, author: str, source: str = "") -> Actor:
        author = self.context.caller.name or author
        if not author.strip() and self.resolved and self.resolved.checkout:
            author = known_checkout(self.context.home, self.resolved.checkout).user_name.get()
        fallback = UNKNOWN_AUTHOR if self._where.sent else _login()
        return cleaned_actor(self.context.database, Actor(author.strip() or fallback, self.context.client, source))

    def _anchor_views(self, repository: int, anchors: list[int], evidence: bool) -> dict[int, AnchorView]:
        try:
            states = self.states(repository)
        except AnchorlineError as error:
            if self.is_here(repository):
                raise
            return self._unjudged(anchors, State.UNSURE, error.message)
        found = states.positions(anchors)
        views = anchor_views(self.context, states, found)
        if evidence:
            add_evidence(states, found, views)
        # Someone may have added an anchor, on other code, since the standing was taken.
        return views | self._unjudged([anchor for anchor in anchors if anchor not in found], State.PENDING)

    def _unjudged(self, anchors: list[int], state: State, reason: str = "") -> dict[int, AnchorView]:
        return {
            anchor: AnchorView(state, None, str(given[0].version.place), reason=reason)
            for anchor, given in anchor_store.vouches_of(self.context.database, anchors).items()
        }


def unseen(what: str) -> Conflict:
    return Conflict(f"{what} changed since this page was loaded.", "Reload it, and look again.")


def _login() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container may run as a user that has no name.
        return UNKNOWN_AUTHOR
