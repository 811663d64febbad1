"""What the use cases on notes share: the base requests, and the code against which a request judges notes."""

from __future__ import annotations

import dataclasses
import getpass
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from itertools import chain
from typing import Annotated, Any

from msgspec import Meta, field
from msgspec.structs import replace

from ...anchors.model import State, Step, Target, Trail, Verdict
from ...core import limits
from ...core.caching import cached_property
from ...core.errors import Ambiguous, AnchorlineError, Conflict, InvalidInput, NotFound
from ...graph.queries.symbols import spell
from ...memory.access.accounts import UNKNOWN_AUTHOR
from ...memory.anchors import anchor_store
from ...memory.anchors.anchor_store import STALE, Position
from ...memory.notes import conflicts, notes
from ...memory.notes.notes import Actor, Note
from ...memory.notes.writing import Saved, cleaned_actor
from ...memory.repositories import repositories
from ...memory.transfer import removals
from ..code.resolving import ResolvedCommit, Revision, known_checkout
from ..context import RequestContext
from ..requests import CommitId, Request, Where, text_field
from ..staleness import vouching
from ..staleness.review import states_of
from ..staleness.states import AnchorStates
from ..staleness.targets import find_target, qualified, split_qualified
from ..staleness.verdicts import judge_sightings
from .elsewhere import revision_elsewhere
from .views import AnchorSource, AnchorView, NoteView, add_evidence, anchor_source, anchor_views, note_views

Name = Annotated[str, Meta(max_length=limits.NAME_CHARS)]
Tags = Annotated[tuple[Name, ...], Meta(max_length=limits.NOTE_TAGS)]
Spellings = Annotated[
    tuple[Annotated[str, Meta(max_length=limits.PATH_CHARS)], ...], Meta(max_length=limits.NOTE_ANCHORS)
]
NoteId = Annotated[str, text_field("A note's id.", limits.NAME_CHARS)]
NoteIds = Annotated[tuple[NoteId, ...], Meta(max_length=limits.NOTES_AT_ONCE)]
Author = Annotated[str, text_field("For the home's owner only. By default, git's user.name.", limits.NAME_CHARS)]
Override = Annotated[bool, Meta(description="Vouch for the note although the code contradicts it.")]


class NoteWrite(Where, kw_only=True):
    """The base of every request that changes a note."""

    author: Author = ""


class Seen(Request):
    """What a person was looking at when they decided. The request is refused if that is no longer so."""

    versions: Annotated[
        dict[NoteId, int], Meta(description="Of the note, and of each rival shown.", max_length=limits.NOTES_AT_ONCE)
    ]
    anchors: Annotated[Spellings | None, Meta(description="The `on` of each of the note's anchors.")] = None
    commit: Annotated[CommitId | None, Meta(description="The commit at which the code was shown.")] = None
    awaits_approval: Annotated[Name | None, Meta(description="`erase`, `redact` or empty, as was shown.")] = None
    diffs: Annotated[
        dict[NoteId, Name],
        Meta(
            description="For code with uncommitted edits: the SHA-256 of each note's anchors' `diff`, joined.",
            max_length=limits.NOTES_AT_ONCE,
        ),
    ] = field(default_factory=dict)


class NoteDecision(NoteWrite, kw_only=True):
    """The base of every request that acts on a note which someone has read."""

    seen: Seen | None = None


class NoteContext:
    """The code against which one request judges notes. Nothing is indexed until an anchor needs it.

    For anchors in the caller's repository, that is the caller's own code. For any other, it is the default branch.
    """

    def __init__(self, context: RequestContext, where: Where) -> None:
        self.context = context
        self.database = context.database
        self._where = where
        self._elsewhere: dict[int, Revision] = {}
        self.seen = where.seen if isinstance(where, NoteDecision) else None

    @cached_property
    def resolved(self) -> ResolvedCommit | None:
        return self.context.resolve_for_notes(self._where)

    @cached_property
    def revision(self) -> Revision:
        """The caller's own code. Outside a repository, reading it raises."""
        return self.context.revision(self._where)

    @property
    def repository_id(self) -> int | None:
        return self.resolved and self.resolved.repository.id

    def as_seen(self) -> NoteContext:
        """Return the context at the commit that the caller was shown, or this one if the branch has not moved."""
        commit = self.seen and self.seen.commit
        if not commit or self.resolved is None or self.resolved.head == commit:
            return self
        return NoteContext(self.context, replace(self._where, branch="", at=commit))

    def require_seen_anchors(self, note: Note) -> None:
        """Refuse if the note was anchored to other code after the caller saw it."""
        if self.seen and self.seen.anchors is not None and self.is_about(note):
            shown = self.spellings(self.as_seen().positions(note))
            if self.seen.anchors != tuple(shown.values()):
                raise changed_since_seen(f"The anchors of note {note.public_id} have")

    @contextmanager
    def deciding(self, *, among_rivals_of: Note | None = None) -> Iterator[None]:
        """Begin a transaction, unless a note has changed since the caller saw it, or has gained a rival."""
        database, versions = self.database, self.seen.versions if self.seen else {}
        with database.write():
            seen = {given: notes.named(database, given) for given in versions}
            for given, note in seen.items():
                if note.version != versions[given]:
                    raise changed_since_seen(f"Note {note.public_id} has")
            if self.seen and self.seen.awaits_approval is not None:
                waiting = removals.awaiting_approval(database, (note.id for note in seen.values()))
                if (set(waiting.values()) or {""}) != {self.seen.awaits_approval}:
                    raise changed_since_seen("What another server asks for has")
            if self.seen and (note := among_rivals_of):
                rivals = {rival.note for rival in conflicts.rivals(database, [note.id])[note.id]}
                if not rivals <= {shown.id for shown in seen.values()}:
                    message = f"Note {note.public_id} is also in conflict with a note that you have not seen."
                    raise Conflict(message, "Open it, and decide there.")
            yield

    def namespace(self, given: str) -> str:
        """Return `given`, or else the default namespace of the caller's repository."""
        return given or notes.default_namespace(self.database, self.resolved and self.resolved.repository)

    def foreign_namespaces(self) -> set[str]:
        """Return the namespaces that are named after a repository other than the caller's."""
        if self.resolved is None:
            return set()
        return repositories.names_of_others(self.database, self.resolved.repository) - {self.namespace("")}

    def is_here(self, repository: int | None) -> bool:
        """Return whether `repository` is the one that the request is about."""
        return self.resolved is not None and self.resolved.repository.id == repository

    def is_about(self, note: Note) -> bool:
        """Return whether the request is about the note's repository, or another in which it has an anchor."""
        return any(map(self.is_here, [note.repository, *anchor_store.anchored_in(self.database, note)]))

    def require_resolvable(self) -> None:
        """Refuse a wrong checkout, branch or revision now, so that a change is not stored and then reported failed."""
        _ = self.resolved

    def note_to_change(self, public_id: str) -> Note:
        """Return the note with this id. If it is about code, first make sure that the answer can show that code."""
        note = notes.named(self.database, public_id)
        if note.repository:
            self.require_resolvable()
        return note

    def revision_in(self, repository: int) -> Revision:
        """Return the code by which the anchors in a repository are judged."""
        if self.is_here(repository):
            return self.revision
        if repository not in self._elsewhere:
            is_local = bool(self.resolved and self.resolved.checkout)
            self._elsewhere[repository] = revision_elsewhere(self.context, repository, catch_up=is_local)
        return self._elsewhere[repository]

    def states(self, repository: int) -> AnchorStates:
        return states_of(self.context.home, self.revision_in(repository))

    def target(self, spelling: str) -> tuple[Revision, Target]:
        """Return what a spelling means in the caller's code, or in another repository if it starts with `NAME//`."""
        name, rest = split_qualified(spelling)
        if name and (repository := repositories.with_name(self.database, name)):
            revision = self.revision_in(repository.id)
            try:
                return revision, find_target(dataclasses.replace(revision, folder=""), rest)
            except (NotFound, Ambiguous) as error:
                candidates = [qualified(repository.name, candidate) for candidate in error.candidates]
                raise type(error)(f"In {repository.name}: {error.message}", error.hint, candidates) from None
        revision = self.revision
        try:
            return revision, find_target(revision, spelling)
        except NotFound as error:
            if in_libraries := self.in_libraries(spelling):
                raise NotFound(error.message, "A dependency has it.", [*in_libraries, *error.candidates]) from None
            if name:
                raise NotFound(error.message, f"No repository is called {name!r}.", error.candidates) from None
            raise

    def in_libraries(self, name: str) -> list[str]:
        """Return the symbols that a name means in the repositories that the caller's depends on, as `on` takes them."""
        from ..code.elsewhere.libraries import Libraries  # Slow to load.

        try:
            found = Libraries(self.context, self._where, self.revision).find(name.strip())
        except Ambiguous as error:
            return error.candidates
        except AnchorlineError:
            return []
        return [qualified(found.revision.repository.name, spell(found.graph, found.symbol))] if found else []

    def spellings(self, found: Mapping[int, Position]) -> dict[int, str]:
        """Return where each anchor is or was, as `target` takes it."""
        spelled = {anchor: str(position.last_place) for anchor, position in found.items()}
        for repository, anchors in anchor_store.by_repository(self.database, found).items():
            spelled |= {anchor: self.spelling(repository, spelled[anchor]) for anchor in anchors}
        return spelled

    def spelling(self, repository: int, place: object) -> str:
        is_here = self.is_here(repository)
        return str(place) if is_here else qualified(repositories.get(self.database, repository).name, str(place))

    def judged(self, anchors: Iterable[int]) -> Iterator[tuple[AnchorStates, list[int]]]:
        """Yield the anchors of each repository with its states, but for another repository whose code cannot be had."""
        for repository, own in anchor_store.by_repository(self.database, anchors).items():
            try:
                states = self.states(repository)
            except AnchorlineError:  # `views` gives the reason.
                if self.is_here(repository):
                    raise
            else:
                yield states, own

    def positions(self, note: Note) -> dict[int, Position]:
        """Return the position of each of the note's anchors, in their order."""
        return self.positions_of(anchor_store.anchors_of(self.database, [note.id])[note.id])

    def positions_of(self, anchors: Sequence[int]) -> dict[int, Position]:
        """Return the anchors' positions, in their order. Code that cannot be had is pending."""
        found, unjudged = dict[int, Position](), set(anchors)
        for states, own in self.judged(anchors):
            found |= states.positions(own)
            unjudged -= set(own)
        for anchor, (last, *_) in anchor_store.vouches_of(self.database, unjudged).items() if unjudged else ():
            found[anchor] = Position(Trail(last.version), Verdict(State.PENDING), last.id, last.id, last.origin.commit)
        return {anchor: found[anchor] for anchor in anchors if anchor in found}

    def stale(self, repository: int) -> dict[int, Position]:
        """Return the stale anchors of the notes that are anchored in a repository, wherever those anchors are."""
        elsewhere = self.positions_of(anchor_store.anchors_elsewhere(self.database, repository))
        return self.states(repository).stale() | {a: there for a, there in elsewhere.items() if there.state in STALE}

    def steps(self, anchors: Collection[int]) -> list[Step]:
        """Return what commits did to these anchors."""
        return [step for states, own in self.judged(anchors) for step in chain(*states.steps(own).values())]

    def view(self, note: Note, *, evidence: bool = False) -> NoteView:
        return self.views([note.id], evidence=evidence)[0]

    def views(self, ids: Sequence[int], *, evidence: bool = False) -> list[NoteView]:
        """Return the notes as stored now, with their anchors' states. `evidence` adds diffs and commits.

        A note on several repositories is shown from the caller's, or else from one in their folder, or else the first.
        """
        by_id, anchors = notes.get(self.database, ids), anchor_store.anchors_of(self.database, ids)
        by_repository = anchor_store.by_repository(self.database, chain(*anchors.values()))
        repository_of = {anchor: repository for repository, own in by_repository.items() for anchor in own}
        seen_from = {note: self._nearest([repository_of[anchor] for anchor in own]) for note, own in anchors.items()}
        outside = {
            anchor for note, own in anchors.items() for anchor in own if repository_of[anchor] != seen_from[note]
        }
        views: dict[int, AnchorView] = {}
        for repository, own in by_repository.items():
            views |= self._anchor_views(repository, own, outside, evidence)
        for anchor in outside:
            views[anchor] = views[anchor].seen_from_outside(repositories.get(self.database, repository_of[anchor]).name)
        by_note = {note: [views[anchor] for anchor in anchors[note]] for note in anchors}
        return note_views(self.context, [by_id[note] for note in ids if note in by_id], by_note, seen_from)

    def sources(self, note: Note, view: NoteView) -> list[AnchorSource]:
        """Return the code of each anchor in the note's view."""
        found = anchor_store.with_text(self.database, self.positions(note).values())
        # An anchor that was added meanwhile is in only one of the two.
        return list(map(anchor_source, found, view.anchors)) if len(found) == len(view.anchors) else []

    @contextmanager
    def lock(self, affected: Iterable[Note], *also: int) -> Iterator[None]:
        """Hold the locks of these notes' repositories and of `also`, so that no review of a branch runs meanwhile."""
        locked = set(chain(also, *(anchor_store.repositories_of(self.database, note) for note in affected)))
        with ExitStack() as locks:
            for repository in sorted(locked):
                locks.enter_context(self.context.home.lock(repositories.get(self.database, repository)))
            yield

    def vouch(self, note: Note, code: Mapping[int, vouching.Captured], actor: Actor) -> None:
        """Record that the note holds for the captured code of each anchor."""
        with self.database.write():
            for repository, anchors in anchor_store.by_repository(self.database, code).items():
                revision = self.revision_in(repository)
                for anchor in anchors:
                    vouching.vouch(self.database, revision, anchor, note, code[anchor], actor.author)

    def judge_again(self, *changed: Note) -> None:
        """Judge the notes' anchors again, because a text decides which members count and what contradicts it."""
        home = self.context.home
        anchors = chain(*anchor_store.anchors_of(home.database, (note.id for note in changed)).values())
        for repository, own in anchor_store.by_repository(home.database, anchors).items():
            objects = home.mirror(repositories.get(home.database, repository)).objects
            judge_sightings(self.database, home.pool, repository, own, objects)

    def actor(self, source: str = "") -> Actor:
        """Return who makes the change: the caller, else the request's author, git's user or the system's."""
        author = self.context.caller.name or (self._where.author if isinstance(self._where, NoteWrite) else "")
        if not author.strip() and self.resolved and self.resolved.checkout:
            author = known_checkout(self.context.home, self.resolved.checkout).user_name.get()
        fallback = UNKNOWN_AUTHOR if self._where.sent else _login()
        actor = Actor(author.strip() or fallback, self.context.client, source, self.context.caller.is_token)
        return cleaned_actor(self.database, actor)

    def _nearest(self, among: Sequence[int]) -> int:
        folder = self.context.folder
        return next(chain(filter(self.is_here, among), filter(folder.checkout_of, among) if folder else (), among))

    def _anchor_views(
        self, repository: int, anchors: list[int], outside: set[int], evidence: bool
    ) -> dict[int, AnchorView]:
        try:
            states = self.states(repository)
        except AnchorlineError as error:
            if self.is_here(repository):
                raise
            # A note that can be judged by its other anchors does not ask for a review that nobody here can give.
            waiting = self._unjudged(list(outside.intersection(anchors)), State.PENDING, error.message)
            return self._unjudged(anchors, State.UNSURE, error.message) | waiting
        found = states.positions(anchors)
        views = anchor_views(self.context, states, found)
        if evidence:
            add_evidence(states, found, views)
        # Someone may have added an anchor, on other code, since the states were read.
        return views | self._unjudged([anchor for anchor in anchors if anchor not in found], State.PENDING)

    def _unjudged(self, anchors: list[int], state: State, reason: str = "") -> dict[int, AnchorView]:
        return {
            anchor: AnchorView(state, None, str(vouches[0].version.place), reason=reason)
            for anchor, vouches in anchor_store.vouches_of(self.database, anchors).items()
        }


def changed_since_seen(what: str) -> Conflict:
    return Conflict(f"{what} changed since you last looked.", "Reload it, and look again.")


def saved_note(saved: Saved) -> Note:
    """Return the note that a write left, or refuse if the write was rejected."""
    if saved.note is None:
        raise InvalidInput(f"The note was rejected: {saved.reason}.")
    return saved.note


def fields_of(value: object, names: Iterable[str]) -> dict[str, Any]:
    """Return the named fields of `value`, to pass on as keyword arguments."""
    return {name: getattr(value, name) for name in names}


def _login() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container may run as a user that has no name.
        return UNKNOWN_AUTHOR
