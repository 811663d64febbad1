"""Drafting a rule from the sentences of a prompt that correct an agent and may hold next time. English only."""

from __future__ import annotations

import re
from typing import Annotated

from msgspec import Meta, Struct

from ...client.prompts import typed_part
from ...core import limits
from ...memory.masking import masking
from ...memory.notes import rules
from ..context import RequestContext
from ..notes.note_context import NoteContext, NoteWrite
from ..requests import text_field

_LONGEST_SENTENCE = 300
_FEWEST_WORDS = 3
_MOST_SENTENCES = 3
# A long prompt is a task, or something pasted, and its commands are about that task.
_LONGEST_PROMPT = 1_000

_PASTED = re.compile(r"```.*?(?:```|\Z)|^\s*>[^\n]*", re.DOTALL | re.MULTILINE)
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n+")
_OBJECTION = re.compile(
    r"(?:(?:no+|nope|wrong|stop|again|ugh|(?:that's|that is|this is) (?:wrong|not right|incorrect)"
    r"|i (?:already )?(?:told you|said)(?: before| already)?)\s*(?:[,.:;!—–-]+\s*|$)"
    r"|i (?:already )?told you (?:to )?)+",
    re.IGNORECASE,
)
_LASTING = re.compile(
    r"(?:(?:and|but|also|please|you should|you must|we|remember:?),? )*"
    r"(?:always|never(?! mind)|(?:don't|do not) ever) \w"
    r"|.*\b(?:from now on|going forward|in (?:the )?future|next time)\b"
    r"|(?:please )?stop \w+ing\b|we (?:don't|do not) (?:use|do|allow)\b",
    re.IGNORECASE,
)
_DIRECTIVE = re.compile(
    r"(?:please |you should |you must |we )?"
    r"(?:(?:don't|do not|not to)(?! worry| bother| know| mind)|avoid|use|prefer)\b"
    r"|.*\b(?:instead of|rather than|must)\b",
    re.IGNORECASE,
)
_TEMPORARY = re.compile(r"\b(?:for now|this time|yet|just now|right now)\b|\?$", re.IGNORECASE)

Prompt = Annotated[str, Meta(description="What the user typed.", max_length=limits.NOTE_CHARS)]


class DraftRuleRequest(NoteWrite, kw_only=True):
    prompt: Prompt
    source: Annotated[str, text_field("The conversation.")] = ""


class DraftedRule(Struct):
    id: Annotated[str | None, Meta(description="Null if the prompt corrects nothing, or a note says so already.")]


def draft_rule(context: RequestContext, request: DraftRuleRequest) -> DraftedRule:
    """Save a user's correction in their private namespace, as a rule with the tag `draft`.

    Hooks show it only once it is voted up, and others see it only once it is promoted.
    """
    note_context, database = NoteContext(context, request), context.database
    if not (text := correction_in(masking.clean(database, request.prompt, "the prompt", unattended=True).text)):
        return DraftedRule(None)
    repository, actor = note_context.repository_id, note_context.actor(request.source)
    note = rules.save_draft(database, text, note_context.namespace(""), repository, actor)
    return DraftedRule(note and note.public_id)


def correction_in(prompt: str) -> str:
    """Return the corrections in a prompt, if any.

    "No, use tabs" is one, and so is "Never push to main". "Use tabs" alone is a task.
    """
    typed = _PASTED.sub("", typed_part(prompt)).replace("’", "'").strip()
    if len(typed) > _LONGEST_PROMPT:
        return ""
    found, objected = [], False
    for sentence in _SENTENCE_END.split(typed):
        if objection := _OBJECTION.match(sentence):
            sentence, objected = sentence[objection.end() :].strip(), True
        if len(sentence.split()) < _FEWEST_WORDS or len(sentence) > _LONGEST_SENTENCE or _TEMPORARY.search(sentence):
            continue
        if _LASTING.match(sentence) or (objected and _DIRECTIVE.match(sentence)):
            sentence = re.sub("^not to", "do not", sentence)
            found.append(sentence[0].upper() + sentence[1:])
    return " ".join(found[:_MOST_SENTENCES])
