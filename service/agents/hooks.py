"""What the hooks of coding agents call. The caller remembers the conversation, and the server does not."""

from __future__ import annotations

from typing import Annotated, Literal

from msgspec import Meta, Struct

from ...core import limits
from ...core.limits import PATH_CHARS
from ...memory.masking import masking
from ...memory.notes import rules
from ..context import RequestContext
from ..notes.note_context import NoteContext, NoteId, NoteWrite
from ..requests import Request, Where, text_field
from .briefings import Briefer
from .corrections import correction_in
from .page import Page

NoteIds = Annotated[tuple[NoteId, ...], Meta(max_length=limits.NOTES_AT_ONCE)]
Prompt = Annotated[str, Meta(description="What the user typed.", max_length=limits.NOTE_CHARS)]


class Baseline(Request):
    """What was stale at one moment."""

    repo: Annotated[str, text_field("The repository.")]
    stale: NoteIds


class BriefingRequest(Where, kw_only=True):
    moment: Literal["start", "prompt", "tool", "stop"]
    shown: Annotated[NoteIds, Meta(description="Notes to leave out. At `stop`, those to take rules from.")] = ()
    prompt: Prompt = ""
    paths: Annotated[
        tuple[Annotated[str, text_field("From the folder of `checkout`.", PATH_CHARS)], ...],
        Meta(description="The files of the tool. At `stop`, those that were edited.", max_length=limits.HOOK_PATHS),
    ] = ()
    lines: Annotated[tuple[int, int] | None, Meta(description="The first and last that are read.")] = None
    command: Annotated[str, Meta(description="The command line that is run.", max_length=limits.NOTE_CHARS)] = ""
    baseline: Annotated[Baseline | None, Meta(description="At `stop`: that of the turn's prompt.")] = None


class Briefing(Struct):
    text: Annotated[str, Meta(description="For the agent. Empty when there is nothing to say.")]
    shown: Annotated[list[str], Meta(description="The notes in it.")]
    baseline: Annotated[Baseline | None, Meta(description="After a prompt.")] = None
    corrects: Annotated[bool, Meta(description="Whether `draft_rule` would find a rule in the prompt.")] = False


class DraftRuleRequest(NoteWrite, kw_only=True):
    prompt: Prompt
    source: Annotated[str, text_field("The conversation.")] = ""


class DraftedRule(Struct):
    id: Annotated[str | None, Meta(description="Null if the prompt corrects nothing, or a note says so already.")]


def briefing(context: RequestContext, request: BriefingRequest) -> Briefing:
    """The notes that an agent should see at one moment of its work, as quoted text within a budget."""
    briefer = Briefer(context, request, request.shown)
    place = briefer.note_context.resolved
    match request.moment:
        case "start":
            return _of(briefer.start())
        case "tool":
            return _of(briefer.tool(request.paths, request.lines, request.command))
        case "prompt":
            page, baseline = briefer.prompt(request.prompt), None
            if place:
                baseline = Baseline(place.repository.name, tuple(briefer.stale_ids()))
            return Briefing(page.text(), page.shown, baseline, bool(correction_in(request.prompt)))
        case "stop":
            before = request.baseline
            stale = set(before.stale) if before and place and before.repo == place.repository.name else None
            return _of(briefer.stop(stale, request.paths, request.shown))


def draft_rule(context: RequestContext, request: DraftRuleRequest) -> DraftedRule:
    """Saves a user's correction in their private namespace, as a rule with the tag `draft`.

    Hooks show it only once it is voted up, and others see it only once it is promoted.
    """
    note_context, database = NoteContext(context, request), context.database
    if not (text := correction_in(masking.clean(database, request.prompt, "the prompt", unattended=True).text)):
        return DraftedRule(None)
    repository, actor = (
        note_context.resolved and note_context.resolved.repository.id,
        note_context.actor(request.author, request.source),
    )
    note = rules.save_draft(database, text, note_context.namespace(""), repository, actor)
    return DraftedRule(note and note.public_id)


def _of(page: Page) -> Briefing:
    return Briefing(page.text(), page.shown)
