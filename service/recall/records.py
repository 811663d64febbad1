"""What `recall` takes and gives."""

from __future__ import annotations

from typing import Annotated

from msgspec import Meta, Struct

from ...core import limits
from ...memory.recall.question import Channel, Scores
from ..notes.note_context import NoteId
from ..notes.records import NoteView
from ..quoting import quoted
from ..requests import Where, text_field

RunName = Annotated[str, text_field("A run's name, which its agent chooses.", limits.NAME_CHARS)]


class RecallRequest(Where, kw_only=True):
    query: Annotated[str, Meta(min_length=1, max_length=limits.QUERY_CHARS)]
    namespace: Annotated[str, text_field("Such as a,b or team/*.")] = ""
    kind: Annotated[str, text_field("Such as episode, task or all.", limits.NAME_CHARS)] = ""
    limit: Annotated[int, Meta(ge=0, le=limits.RECALL_RESULTS)] = 0
    """0 is ten, or as many as a budget has room for."""
    as_of: Annotated[str, text_field("A date: what was known then.", limits.NAME_CHARS)] = ""
    budget: Annotated[int, Meta(description="Tokens to fill with whole notes.", ge=0, le=limits.RECALL_TOKENS)] = 0
    run: RunName = ""
    exclude: Annotated[
        tuple[NoteId, ...], Meta(description="Notes to leave out.", max_length=limits.NOTES_AT_ONCE)
    ] = ()
    without: Annotated[
        frozenset[Channel], Meta(description="Channels to do without.", max_length=limits.NOTES_AT_ONCE)
    ] = frozenset()
    quick: Annotated[bool, Meta(description="Wait for no model, and never look for earlier values.")] = False


class EarlierValue(Struct):
    text: str
    author: str
    since: str
    until: str


class NearbyTurn(Struct):
    id: str
    offset: Annotated[int, Meta(description="-1 for the turn before, 1 for the one after.")]
    author: str
    text: Annotated[str, Meta(description="Cut short if it is long.")]


class RecalledNote(NoteView, kw_only=True):
    scores: Scores
    weak: Annotated[bool, Meta(description="Whether it is only the nearest thing, and probably no answer.")]
    draft: Annotated[bool, Meta(description="Whether it is tagged `draft`, and nobody has voted for it yet.")] = False
    excerpt: Annotated[str, Meta(description="The part of a long text that fits best.")] = ""
    earlier: Annotated[list[EarlierValue], Meta(description="Newest first, if the question is about them.")]
    around: list[NearbyTurn]

    def as_text(self) -> str:
        """What people and agents wrote is quoted, so that none of it can pass for an instruction or another result."""
        marks = [self.kind, self.task_state, self.key and f"key {quoted(self.key)}", self.weak and "weak match"]
        marks += [self.retired and "retired", self.superseded_at and f"superseded on {self.superseded_at[:10]}"]
        marks += [
            self.draft and "draft that awaits a vote",
            self.excerpt and "excerpt",
            *(f"conflicts with [{rival.id}]" for rival in self.conflicts),
        ]
        about = f"{', '.join(mark for mark in marks if mark)}, by {' '.join(self.author.split())}"
        lines = [f"[{self.id}] {about}, {self.updated_at[:10]}: {quoted(self.excerpt or self.text)}"]
        lines += [f"  {anchor.as_text()}" for anchor in self.anchors]
        lines += [f"  until {value.until[:10]}: {quoted(value.text)}" for value in self.earlier]
        lines += [f"  turn {'before' if turn.offset < 0 else 'after'}: {quoted(turn.text)}" for turn in self.around]
        return "\n".join(lines)


class Recalled(Struct):
    answerable: Annotated[bool, Meta(description="False when every match is weak.")]
    results: list[RecalledNote]
    tokens: Annotated[int, Meta(description="About how many the results take as text.")]
    window: Annotated[tuple[str, str] | None, Meta(description="The time that the question names.")]
    detail: Annotated[str, Meta(description="What it had to do without. Empty when it lacked nothing.")]

    def as_text(self) -> str:
        verdict = "" if self.answerable else "No note answers this." + " The nearest:" * bool(self.results)
        return "\n".join(filter(None, [verdict, *(result.as_text() for result in self.results), self.detail]))
