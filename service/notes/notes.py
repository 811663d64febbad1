"""Adding, listing and showing notes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Annotated

from msgspec import UNSET, Meta, Struct, UnsetType
from msgspec.structs import asdict, replace

from ...anchors.model import Concern, Shape, State, Step, Target
from ...anchors.parts.folders import covers
from ...anchors.parts.versions import PART_SHAPES
from ...core import ids, limits
from ...core.errors import NotFound
from ...memory.anchors import anchor_store
from ...memory.anchors.anchor_store import STALE, Position, urgency
from ...memory.masking import masking
from ...memory.notes import conflicts, notes, writing
from ...memory.notes.notes import Actor, Kind, Note, Origin, TaskState
from ...memory.notes.times import parse_expiry
from ...memory.notes.writing import Draft, Outcome, PendingAnchor, Saved
from ...memory.repositories import repositories
from ...memory.transfer import removals
from ..code.resolving import Revision
from ..context import RequestContext
from ..requests import Where, text_field
from ..staleness import vouching
from ..staleness.targets import Mentioned, mentioned_targets, names_anything
from .confirming import confirm, override_or_warn
from .note_context import Name, NoteContext, NoteId, NoteWrite, Override, Tags, fields_of
from .overrides import contradictions_at, contradictions_of_repeat, record_override, refusal
from .views import AnchorSource, CommitView, NoteView, VersionView, in_utc, is_on, overlaps, timestamp, view_of

_SIMILAR = 3
_SIMILAR_CHARS = 300


class NoteAddRequest(NoteWrite, kw_only=True):
    text: str
    on: Annotated[
        tuple[str, ...],
        Meta(
            description="Class.method, path, path:name, path:10-20, cfg.yaml:a.key, doc.md#section, folder/ or a glob;"
            " after REPO// in another repository. By default, the code that the text names.",
            max_length=limits.NOTE_ANCHORS,
        ),
    ] = ()
    kind: Kind = Kind.FACT
    namespace: Annotated[str, text_field("By default, the repository's name.", limits.NAME_CHARS)] = ""
    source: Annotated[str, text_field("Where this was learned.")] = ""
    auto_anchor: bool = True
    key: Annotated[str, text_field("A new value for a key supersedes the old.", limits.KEY_CHARS)] = ""
    based_on: Annotated[int, Meta(ge=0, description="Refuse unless the key is still at this version.")] = 0
    tags: Tags = ()
    pinned: bool = False
    expires: Annotated[str, text_field("A time, or a span such as 12h.", limits.NAME_CHARS)] = ""
    confidence: Annotated[float, Meta(ge=0, le=1)] = 1.0
    session: Annotated[str, Meta(max_length=limits.KEY_CHARS)] = ""
    task_state: TaskState | None = None
    owner: Name = ""
    override: Override = False


class SimilarNote(Struct):
    id: str
    text: str


class UnknownName(Struct):
    name: str
    near: Annotated[list[str], Meta(description="Similar names that exist.")]


class AddedNote(NoteView, kw_only=True):
    """The new note, or the one that already said it. A rejected one has an empty id."""

    outcome: Outcome
    reason: str
    supersedes: list[str]
    similar: Annotated[list[SimilarNote], Meta(description="Close in meaning, so worth a look. Nothing was done.")]
    masked: Annotated[list[str], Meta(description="The kinds of secret that were taken out.")]
    unclear: Annotated[list[str], Meta(description="Names in the text that could mean several symbols.")]
    unknown: Annotated[list[UnknownName], Meta(description="Names in the text that the repository lacks.")]

    def as_text(self) -> str:
        if self.outcome in (Outcome.REJECTED, Outcome.DUPLICATE, Outcome.MERGED):
            return f"{self.outcome.title()}: {self.reason}."
        where = "; ".join(anchor.on for anchor in self.anchors)
        said = [f"Saved note {self.id}, {f'anchored to {where}' if where else 'with no anchor'}."]
        said += [f"It supersedes {note}." for note in self.supersedes]
        said += [f"Conflict: [{rival.id}] says: {' '.join(rival.text.split())}" for rival in self.conflicts]
        said += [f"Similar, so check that it still holds: [{other.id}]." for other in self.similar]
        if self.unclear:
            said.append(f"Ambiguous, so not anchored: {', '.join(self.unclear)}.")
        for unknown in self.unknown:
            near = f" (near: {', '.join(unknown.near)})" if unknown.near else ""
            said.append(f"Unknown, so not anchored: {unknown.name}{near}.")
        return " ".join(said)


class NoteListRequest(Where, kw_only=True):
    stale: Annotated[bool, Meta(description="Only those that need review, most urgent first.")] = False
    concern: Annotated[Concern | None, Meta(description="Only those whose gravest change has this concern.")] = None
    on: Annotated[str, text_field("Only those on this symbol, file, key, section or folder.")] = ""
    containing: Annotated[str, text_field("Only those with this text.")] = ""
    state: State | None = None
    kind: Kind | None = None
    namespace: Name = ""
    author: Name = ""
    key: Annotated[str, Meta(max_length=limits.KEY_CHARS)] = ""
    session: Annotated[str, Meta(max_length=limits.KEY_CHARS)] = ""
    tag: Name = ""
    task_state: TaskState | None = None
    owner: Name = ""
    pinned: bool = False
    conflicts: Annotated[bool, Meta(description="Only those that another note contradicts.")] = False
    awaiting_approval: Annotated[bool, Meta(description="Only those that `sync` asks to erase or redact.")] = False
    retired: Annotated[bool, Meta(description="Only retired, superseded or expired notes.")] = False
    limit: Annotated[int, Meta(ge=0, description="0 gives all.")] = 50
    offset: Annotated[int, Meta(ge=0)] = 0


class NoteListAnswer(Struct):
    notes: list[NoteView]
    total: int
    next_offset: Annotated[int | None, Meta(description="Null on the last page.")]

    def as_text(self) -> str:
        more = [f"{self.total} in all; the next page is at offset {self.next_offset}."] if self.next_offset else []
        return "\n".join([note.as_text() for note in self.notes] + more) or "No notes."


class NoteShowRequest(Where, kw_only=True):
    id: NoteId
    sources: Annotated[bool, Meta(description="Also give the start of each anchor's code.")] = False


class StoryEntry(Struct):
    at: str
    author: str
    what: Annotated[str, Meta(description="What someone did to the note, or a commit to its code.")]
    detail: str
    commit: str | None = None
    subject: str = ""
    evidence: Annotated[str, Meta(description="Why the code is taken to have gone where it did.")] = ""
    by_agent: Annotated[bool, Meta(description="Whether it was done over MCP or with a token.")] = False


class NoteDetail(NoteView, kw_only=True):
    versions: list[VersionView]
    story: Annotated[list[StoryEntry], Meta(description="Oldest first, with the commits of this branch.")]
    sources: Annotated[list[AnchorSource] | UnsetType, Meta(description="If asked for, one for each anchor.")] = UNSET


def note_add(context: RequestContext, request: NoteAddRequest) -> AddedNote:
    """Save something learned. A note on code follows renames and moves, and is flagged when that code changes."""
    note_context, text = NoteContext(context, request), notes.checked_text(request.text)
    targets: dict[int, list[Target]] = {}
    for revision, target in map(note_context.target, request.on):
        targets.setdefault(revision.repository.id, []).append(target)
    mentioned = Mentioned([], [], {})
    # What a private section names must not show in an anchor.
    if not targets and request.auto_anchor and note_context.resolved:
        if names_anything(public := masking.mask(context.database, masking.without_private(text))):
            mentioned = mentioned_targets(context.home.pool, note_context.revision, public)
        targets = {note_context.resolved.repository.id: mentioned.targets} if mentioned.targets else {}
    is_here = not targets or any(map(note_context.is_here, targets))
    code = note_context.resolved if is_here else note_context.revision_in(next(iter(targets)))
    copied = ("kind", "key", "based_on", "pinned", "confidence", "session", "task_state", "owner")
    draft = Draft(
        text=text,
        namespace=request.namespace or notes.default_namespace(context.database, code and code.repository),
        tags=request.tags,
        origin=Origin.AGENT if context.client == "mcp" or context.caller.is_token else Origin.PERSON,
        expires_at=parse_expiry(request.expires) if request.expires else None,
        repository=code.repository.id if code else None,
        **fields_of(request, copied),
    )
    actor = note_context.actor(request.source)
    saved = _save(note_context, draft, actor, targets, request.override)
    if saved.note:
        view = override_or_warn(note_context, saved.note, actor, request.override)
    else:
        view = _rejected_view(draft, actor)
    return AddedNote(
        **asdict(view),
        outcome=saved.outcome,
        reason=saved.reason,
        supersedes=[other.public_id for other in saved.others if saved.outcome is Outcome.STORED],
        similar=_similar(context, saved),
        masked=list(saved.masked),
        unclear=mentioned.unclear,
        unknown=_unknown_names(note_context, mentioned) if saved.note else [],
    )


def note_list(context: RequestContext, request: NoteListRequest) -> NoteListAnswer:
    """List notes, newest first, with the state of the code that each is on."""
    note_context, database = NoteContext(context, request), context.database
    if request.namespace:
        notes.require_namespace(database, request.namespace)
    repository = note_context.repository_id  # Also refuses a wrong checkout.
    copied = ("namespace", "author", "containing", "key", "session", "tag", "owner", "pinned")
    asks_for_chunks = request.kind or request.session or request.containing or request.tag or request.on
    wanted = notes.Filter(
        repository=None if request.namespace or request.awaiting_approval or request.on else repository,
        kind=request.kind or "",
        task_state=request.task_state or "",
        without_chunks=not (asks_for_chunks or request.awaiting_approval),
        retired=request.retired or request.awaiting_approval,
        **fields_of(request, copied),
    )
    among = conflicts.in_conflict(database) if request.conflicts else None
    if request.awaiting_approval:
        among = list(removals.awaiting_approval(database))
    if request.stale or request.concern or request.state or request.on:
        found = _matching_anchors(note_context, request, wanted)
        note_of = anchor_store.notes_of(database, found)
        # A note's most urgent anchor comes last, so it is the one that stays.
        worst = {note_of[a]: found[a] for a in sorted(note_of, key=lambda a: urgency(found[a]), reverse=True)}
        matching = {note for note, position in worst.items() if request.concern in (None, position.concern)}
        selected = notes.select(database, wanted, matching if among is None else matching.intersection(among))
        if request.stale or request.concern or request.state in STALE:
            selected.sort(key=lambda note: urgency(worst[note]))
        shown, total = selected[request.offset :][: request.limit or None], len(selected)
    else:
        shown, total = notes.page(database, wanted, request.offset, request.limit, among)
    end = request.offset + len(shown)
    return NoteListAnswer(note_context.views(shown, evidence=request.stale), total, end if end < total else None)


def note_show(context: RequestContext, request: NoteShowRequest) -> NoteDetail:
    """Return one note with its versions, its story, and what has changed in its code since it was vouched for."""
    note_context, database = NoteContext(context, request), context.database
    note = notes.named(database, request.id)
    view = note_context.view(note, evidence=True)
    names = (repositories.get(database, repository).name for repository in anchor_store.repositories_of(database, note))
    withheld = () if all(name in context.caller.repositories for name in names) else notes.ACTIONS_ON_CODE
    story = [_act_entry(act, "" if act.action in withheld else act.detail) for act in notes.acts(database, note.id)]
    if anchors := anchor_store.anchors_of(database, [note.id])[note.id]:
        steps = note_context.steps(anchors)
        told = {step.commit.id for step in steps}
        causes = {commit.id: commit for anchor in view.anchors for commit in anchor.commits if commit.id not in told}
        entries = [*map(_story_entry, steps), *map(_context_entry, causes.values())]
        story[1:] = sorted([*entries, *story[1:]], key=lambda entry: entry.at)
    versions = [view_of(VersionView, version) for version in notes.versions(database, note.id)]
    sources = note_context.sources(note, view) if request.sources else UNSET
    return NoteDetail(**asdict(view), versions=versions, story=story, sources=sources)


def _unknown_names(note_context: NoteContext, mentioned: Mentioned) -> list[UnknownName]:
    """Return the names that the repository lacks, each with what it means in a dependency, or else with near names."""
    return [UnknownName(name, note_context.in_libraries(name) or near) for name, near in mentioned.unknown.items()]


def _save(
    note_context: NoteContext, draft: Draft, actor: Actor, targets: Mapping[int, Sequence[Target]], override: bool
) -> Saved:
    """Put a draft through the write gate, with an anchor on each target. The targets are given by repository."""
    home, database = note_context.context.home, note_context.database

    # No review knows of a new anchor yet, so this needs no lock.
    def attach(revision: Revision, code: vouching.Captured, contradictions: str, note: Note) -> None:
        if contradictions and not override:
            raise refusal(note_context, "", contradictions)
        record_override(note_context, note, contradictions, actor)
        anchor = anchor_store.add_anchor(database, note.id, revision.repository.id)
        vouching.vouch(database, revision, anchor, note, code, actor.author)

    pending, changed = [], dict[int, tuple[Position, vouching.Captured]]()
    for repository, own in targets.items():
        revision, states = note_context.revision_in(repository), note_context.states(repository)
        captured = vouching.capture(home.pool, revision, own, home.facts_cache(revision.repository))
        near = states.in_files({target.path for target in own})
        for code in {code.version.place: code for code in captured}.values():  # Two spellings may mean one key.
            place = code.version.place
            beside = {anchor for anchor, position in near.items() if position.place == place}
            changed |= {anchor: (near[anchor], code) for anchor in beside if near[anchor].state is State.CHANGED}
            contradictions = contradictions_of_repeat(database, states, draft.text, place, near)
            attaching = partial(attach, revision, code, contradictions)
            pending.append(PendingAnchor(repository, place, vouching.blob_of(revision, place), beside, attaching))
    saved = writing.save(database, draft, actor, pending)
    if changed and saved.note and saved.outcome in (Outcome.DUPLICATE, Outcome.MERGED):
        anchors = anchor_store.anchors_of(database, [saved.note.id])[saved.note.id]
        found = {anchor: changed[anchor][0] for anchor in anchors if anchor in changed}
        # Saying it again on changed code vouches for it, as a new note would.
        if found and not contradictions_at(found):
            with note_context.lock([saved.note]):
                confirm(note_context, saved.note, found, {a: changed[a][1] for a in found}, actor, "said again")
                note_context.judge_again(saved.note)
            return replace(saved, reason=f"{saved.reason}, and is now confirmed against today's code")
    return saved


def _rejected_view(draft: Draft, actor: Actor) -> NoteView:
    """Return the view that stands for a draft that was not saved. It repeats none of the draft's text."""
    blank = dict.fromkeys(("id", "text", "created_at", "updated_at"), "") | dict.fromkeys(("key", "repo", "state"))
    return view_of(
        NoteView, actor, kind=draft.kind, namespace=draft.namespace, version=0, retired=False, anchors=[], **blank
    )


def _similar(context: RequestContext, saved: Saved) -> list[SimilarNote]:
    """Return the notes closest in meaning, for the writer to judge. The write gate compares only words."""
    note = saved.note
    if saved.outcome is not Outcome.STORED or not note or note.session or note.kind not in notes.ORDINARY_KINDS:
        return []
    if not context.home.has_recall_index:  # A save does not load a model for this.
        return []
    near = context.home.recall_index.nearest(context.database, note.text, note.namespace, _SIMILAR + 1)
    by_id = notes.get(context.database, near)
    others = [by_id[other] for other in near if other in by_id and other != note.id]
    return [SimilarNote(other.public_id, other.text[:_SIMILAR_CHARS]) for other in others[:_SIMILAR]]


def _matching_anchors(note_context: NoteContext, request: NoteListRequest, wanted: notes.Filter) -> dict[int, Position]:
    """Return the positions of the anchors that pass the request's `on`, `state` and `stale`."""
    database, found = note_context.database, {}
    if request.on:
        found = _anchors_on(note_context, *note_context.target(request.on))
    else:
        for repository in [wanted.repository] if wanted.repository else anchor_store.anchored_repositories(database):
            try:
                states = note_context.states(repository)
            except NotFound:  # A repository that was removed keeps its notes, and has no code to judge them by.
                if note_context.is_here(repository):
                    raise
                continue
            if request.stale or request.concern or request.state in STALE:
                found |= note_context.stale(repository)
            else:
                found |= states.positions(anchor_store.anchors_since(database, repository, 0))
                found |= note_context.positions_of(anchor_store.anchors_elsewhere(database, repository))
    return {
        anchor: position
        for anchor, position in found.items()
        if request.state in (None, position.state) and (position.state in STALE or not request.stale)
    }


def _anchors_on(note_context: NoteContext, revision: Revision, target: Target) -> dict[int, Position]:
    states = note_context.states(revision.repository.id)
    if target.shape is Shape.FOLDER:
        return states.in_files({target.path, *(path for path in revision.graph.files if covers(target, path))})
    found = states.in_files({target.path})
    if target.shape is Shape.FILE:
        return found
    places = {anchor: position.place for anchor, position in found.items() if position.place}
    places = {anchor: place for anchor, place in places.items() if place.path == target.path}
    if target.shape in PART_SHAPES:
        (code,) = vouching.capture(note_context.context.home.pool, revision, [target])
        target = replace(Target.of(code.version.place), shape=Shape.LINES)
    if target.shape is Shape.LINES:
        return {anchor: found[anchor] for anchor in places if overlaps(places[anchor], target.line, target.end_line)}
    symbol = revision.graph.symbol(ids.symbol_id(target.path, target.qualified, target.repeat))
    return {anchor: found[anchor] for anchor, place in places.items() if symbol and is_on(place, symbol)}


def _act_entry(act: notes.Act, detail: str) -> StoryEntry:
    if act.is_by_agent:
        doer = f"by an agent, {'over MCP' if act.client.startswith('mcp') else 'with a token'}"
        detail = f"{detail} ({doer})" if detail else doer
    return StoryEntry(timestamp(act.at), act.author, act.action, detail, by_agent=act.is_by_agent)


def _context_entry(commit: CommitView) -> StoryEntry:
    return StoryEntry(in_utc(commit.at), commit.author, "context changed", "", commit.id or None, commit.subject)


def _story_entry(step: Step) -> StoryEntry:
    return StoryEntry(
        at=in_utc(step.commit.at),
        author=step.commit.author,
        what=", ".join(step.events),
        detail=" -> ".join(dict.fromkeys(str(place) for place in (step.before, step.after) if place)),
        commit=step.commit.id or None,
        subject=step.commit.subject,
        evidence=step.evidence,
    )
