"""Agents' runs, votes on notes, and the report on both."""

from __future__ import annotations

import time
from collections.abc import Iterable
from contextlib import suppress
from typing import Annotated, Literal

from msgspec import UNSET, Meta, Struct

from ...core import limits
from ...core.errors import NotFound
from ...memory.access.accounts import OWNER_NAME
from ...memory.access.caller import PERSONAL
from ...memory.masking import masking
from ...memory.masking.masking import Notices
from ...memory.notes import notes
from ...memory.recall import runs
from ...memory.recall.question import RecallScope, kinds_named, namespaces_named
from ...memory.recall.runs import Run, Usage, usage_report
from ..context import RequestContext
from ..notes.note_context import NoteContext, NoteDecision, NoteId, NoteIds, fields_of
from ..notes.views import view_of
from ..requests import Request, text_field
from .recall import RunName

_DAY = 86_400
_VOTES = {"up": 1, "down": -1, "none": 0}

Tokens = Annotated[int, Meta(description="In all so far.", ge=0, le=10**15)]


class RecordRunRequest(Request, kw_only=True):
    run: Annotated[RunName, Meta(min_length=1)]
    agent: Annotated[str, text_field("The program, such as claude or codex.", limits.NAME_CHARS)] = ""
    task: Annotated[str, Meta(description="What it was asked to do. Only the start is kept.")] = ""
    model: Annotated[str, text_field("The language model.", limits.NAME_CHARS)] = ""
    loaded: Annotated[NoteIds, Meta(description="Notes that it was shown, other than by `recall`.")] = ()
    helped: Annotated[NoteIds, Meta(description="Notes that were of use.")] = ()
    outcome: Annotated[Literal["", "success", "failure", "abandoned"], Meta(description="Given when it ends.")] = ""
    input_tokens: Tokens = 0
    output_tokens: Tokens = 0
    cost: Annotated[float, Meta(description="In all so far, in US dollars.", ge=0, le=10**9)] = 0


class RunView(Struct):
    name: str
    owner: Annotated[str, Meta(description="The user or token. Empty for the home's owner.")]
    agent: str
    task: str
    model: str
    outcome: Annotated[str, Meta(description="Empty until it has ended.")]
    input_tokens: int
    output_tokens: int
    cost: float
    recalls: int
    unanswered: int
    started_at: str
    updated_at: str
    loaded: list[str]
    helped: list[str]
    notices: Notices = UNSET


class ShowRunRequest(Request, kw_only=True):
    run: RunName


class ListRunsRequest(Request, kw_only=True):
    limit: Annotated[int, Meta(ge=1, le=limits.RECALL_RESULTS)] = 20
    offset: Annotated[int, Meta(ge=0, le=2**53)] = 0


class RunList(Struct):
    runs: list[RunView]
    next_offset: Annotated[int | None, Meta(description="Null on the last page.")]


class VoteRequest(NoteDecision, kw_only=True):
    id: NoteId
    vote: Annotated[Literal["up", "down", "none"], Meta(description="`none` takes the caller's vote back.")]


class Votes(Struct):
    id: str
    up: int
    down: int


class UsageRequest(Request, kw_only=True):
    days: Annotated[int, Meta(description="How far back to look.", ge=1, le=36_500)] = 30
    namespace: Annotated[str, text_field("Only the notes of these, such as a,b or team/*.")] = ""


def record_run(context: RequestContext, request: RecordRunRequest) -> RunView:
    """Begin the caller's run of that name, or add to it. What is left out stays as it was."""
    database = context.database
    given = fields_of(request, ("agent", "model", "outcome", "input_tokens", "output_tokens", "cost"))
    task = masking.clean(database, request.task[: limits.NOTE_CHARS], "the task", unattended=True).text
    facts = {name: value for name, value in (given | {"task": task[: limits.RUN_TASK_CHARS]}).items() if value}
    loaded = _existing_notes(context, request.loaded)
    helped = [notes.named(database, public_id).id for public_id in request.helped]
    with database.write():
        before = runs.record(database, request.run, {})
        after = runs.record(database, request.run, facts, loaded, helped)
    view = _view(context, after)
    context.home.traces.send_run(before, after, bool(request.outcome), view.loaded, view.helped)
    return view


def show_run(context: RequestContext, request: ShowRunRequest) -> RunView:
    """Return one run, with the notes that it loaded."""
    return _view(context, runs.named(context.database, request.run))


def list_runs(context: RequestContext, request: ListRunsRequest) -> RunList:
    """List the caller's runs, latest first. An admin sees everyone's, but another's task only in `show_run`."""
    found = runs.latest(context.database, request.limit + 1, request.offset)
    following = request.offset + request.limit if found[request.limit :] else None
    views = [_view(context, run) for run in found[: request.limit]]
    for view in views:
        # A hook takes the task from what the person typed, so it is as private as their own namespace.
        private = f"{PERSONAL}{view.owner.partition('/')[0] or OWNER_NAME}"
        if view.owner != context.caller.name and private not in context.caller.reads:
            view.task = ""
    return RunList(views, following)


def vote(context: RequestContext, request: VoteRequest) -> Votes:
    """Say whether a note is useful. Each caller has one vote on it, which counts for more than any run."""
    note = notes.named(context.database, request.id)
    note_context = NoteContext(context, request)
    voter = note_context.actor().author
    with note_context.deciding():
        runs.vote(context.database, note.id, voter, _VOTES[request.vote])
    return Votes(note.public_id, *runs.tally(context.database, note.id))


def usage(context: RequestContext, request: UsageRequest) -> Usage:
    """Return what the caller's runs cost and how they ended, and which notes helped. An admin sees everyone's."""
    scope = RecallScope(namespaces_named(context.database, request.namespace), kinds_named(""))
    return usage_report(context.database, time.time() - request.days * _DAY, scope)


def _existing_notes(context: RequestContext, public_ids: Iterable[str]) -> list[int]:
    """Return the ids of the notes that exist. One that was erased during a run is no reason to lose the run."""
    found = []
    for public_id in public_ids:
        with suppress(NotFound):
            found.append(notes.named(context.database, public_id).id)
    return found


def _view(context: RequestContext, run: Run) -> RunView:
    loaded = runs.notes_of(context.database, run)
    return view_of(RunView, run, loaded=list(loaded), helped=[note for note, helped in loaded.items() if helped])
