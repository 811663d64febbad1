"""Indexing conversations with coding agents, and reading them."""

from __future__ import annotations

from typing import Annotated

from msgspec import UNSET, Meta, Struct

from ...core import limits
from ...core.errors import NotFound
from ...memory import transcripts
from ...memory.masking.masking import Notices
from ...memory.notes import notes
from ...memory.notes.notes import Note
from ...memory.transcripts import Conversation, Turn
from ..context import RequestContext
from ..notes.note_context import Name, NoteContext, NoteWrite, fields_of
from ..notes.notes import NoteDetail, NoteShowRequest, note_show
from ..notes.views import timestamp, view_of
from ..quoting import count, quoted
from ..requests import Request, Where, text_field

Agent = Annotated[str, Meta(description="Such as claude, codex, pi or hermes.", pattern=r"^[a-z][a-z0-9-]{0,39}\Z")]
Source = Annotated[str, text_field("The client's name for one transcript.", limits.NAME_CHARS)]
ConversationName = Annotated[str, text_field("As `conversation_list` gives it.", limits.KEY_CHARS)]
_TITLE_CHARS = 100


class TranscriptCursorRequest(Request):
    source: Source


class TranscriptCursor(Struct):
    cursor: Annotated[str, Meta(description="As `transcript_append` last got it, or empty.")]


class TranscriptAppendRequest(NoteWrite, kw_only=True):
    agent: Agent
    turns: Annotated[list[Turn], Meta(max_length=limits.TURNS_AT_ONCE)]
    source: Source = ""
    cursor: Annotated[str, text_field("How far `source` has now been read.", limits.NAME_CHARS)] = ""
    finished: Annotated[
        tuple[Name, ...], Meta(description="Conversations to summarise.", max_length=limits.TURNS_AT_ONCE)
    ] = ()


class TurnsAdded(Struct):
    namespace: str
    added: Annotated[int, Meta(description="Turns that were not there before.")]
    notices: Notices = UNSET


class ConversationListRequest(Request):
    namespace: Name = ""
    limit: Annotated[int, Meta(ge=1, le=limits.NOTES_AT_ONCE)] = 50
    offset: Annotated[int, Meta(ge=0)] = 0


class ConversationView(Struct):
    name: str
    namespace: str
    agent: str
    title: str
    turns: int
    started_at: str
    ended_at: str


class ConversationList(Struct):
    conversations: list[ConversationView]
    total: int


class ConversationShareRequest(NoteWrite, kw_only=True):
    name: ConversationName
    to: Annotated[str, text_field("A namespace. By default, the repository's.", limits.NAME_CHARS)] = ""
    through: Annotated[Name, Meta(description="The id of the last turn that was seen. Later ones stay private.")] = ""


class GetRequest(Where, kw_only=True):
    id: Annotated[str, text_field("A note's or a turn's id, or a conversation's name.", limits.KEY_CHARS)]
    around: Annotated[int, Meta(description="Turns on either side.", ge=0, le=limits.TURNS_AT_ONCE)] = 5
    offset: Annotated[int, Meta(description="The first turn to give, from 0.", ge=0)] | None = None
    namespace: Annotated[Name, Meta(description="Of a conversation that several hold.")] = ""


class TurnView(Struct):
    id: str
    position: int
    role: str
    author: str
    at: str
    text: str
    failed: bool


class Opened(Struct):
    note: NoteDetail | None
    conversation: str | None
    namespace: str
    turns: list[TurnView]
    total: Annotated[int, Meta(description="How many turns the conversation has.")]
    next_offset: int | None
    last_turn: Annotated[str | None, Meta(description="The id of the conversation's last turn.")] = None

    def as_text(self) -> str:
        is_turn = self.note and any(turn.id == self.note.id for turn in self.turns)
        lines = [self.note.as_full_text()] if self.note and not is_turn else []
        if self.conversation:
            more = f" More follow at offset {self.next_offset}." if self.next_offset else ""
            lines.append(f"Conversation {quoted(self.conversation)}, {count(self.total, 'turn')}.{more}")
        for turn in self.turns:
            about = f"{turn.role}{' (failed)' if turn.failed else ''} {quoted(turn.author)}, {turn.at}".strip()
            lines.append(f"[{turn.id}] {about}: {quoted(turn.text)}")
        return "\n".join(lines)


def transcript_cursor(context: RequestContext, request: TranscriptCursorRequest) -> TranscriptCursor:
    """Return how far the caller has sent one transcript."""
    database = context.database
    return TranscriptCursor(transcripts.cursor(database, transcripts.private_namespace(database), request.source))


def transcript_append(context: RequestContext, request: TranscriptAppendRequest) -> TurnsAdded:
    """Add turns to the caller's private transcripts, with secrets masked. One that came before is skipped."""
    database, actor = context.database, NoteContext(context, request).actor()
    namespace = transcripts.private_namespace(database)
    with database.write():
        added = transcripts.append(database, namespace, request.agent, request.turns, actor)
        if request.source:
            transcripts.save_cursor(database, namespace, request.source, request.cursor)
    for name in request.finished:
        transcripts.summarise(database, Conversation(f"{request.agent}:{name}", namespace))
    return TurnsAdded(namespace, added)


def conversation_list(context: RequestContext, request: ConversationListRequest) -> ConversationList:
    """List the conversations that the caller may read, latest first."""
    spans = transcripts.spans(context.database, request.namespace)
    page = spans[request.offset :][: request.limit]
    by_id, views = notes.get(context.database, (first for first, *_ in page)), []
    for first, turns, started, ended in page:
        if (turn := by_id.get(first)) and turn.session:
            agent = transcripts.agent_of(turn.session) if transcripts.role_of(turn) else ""
            view = ConversationView(
                name=turn.session,
                namespace=turn.namespace,
                agent=agent,
                title=transcripts.gist(turn.text, _TITLE_CHARS),
                turns=turns,
                started_at=timestamp(started),
                ended_at=timestamp(ended),
            )
            views.append(view)
    return ConversationList(views, len(spans))


def conversation_share(context: RequestContext, request: ConversationShareRequest) -> TurnsAdded:
    """Copy one of the caller's own conversations, as it is now, into a namespace that others read."""
    note_context, database = NoteContext(context, request), context.database
    conversation = transcripts.named(database, request.name, transcripts.private_namespace(database))
    target = note_context.namespace(request.to)
    actor = note_context.actor()
    return TurnsAdded(target, transcripts.share(database, conversation, target, actor, request.through))


def get(context: RequestContext, request: GetRequest) -> Opened:
    """Return a note in full, a turn among those around it, or a page of a conversation."""
    database, note, detail = context.database, None, None
    try:
        conversation = transcripts.named(database, request.id, request.namespace)
    except NotFound:
        if ":" in request.id:
            raise
        note = notes.named(database, request.id)
        where = fields_of(request, Where.__struct_fields__)
        detail = note_show(context, NoteShowRequest(id=note.public_id, **where))
        if (conversation := transcripts.conversation_of(note)) is None:
            return Opened(detail, conversation=None, namespace=note.namespace, turns=[], total=0, next_offset=None)
    ids = transcripts.turn_ids(database, conversation)
    start, end = request.offset or 0, (request.offset or 0) + 2 * request.around + 1
    if request.offset is None and note and note.id in ids:
        start, end = max(ids.index(note.id) - request.around, 0), ids.index(note.id) + request.around + 1
    turns = [_turn_view(turn) for turn in notes.in_order(database, ids[start:end])]
    last = next((turn.public_id for turn in notes.in_order(database, ids[-1:])), None)
    next_offset = end if end < len(ids) else None
    return Opened(detail, conversation.name, conversation.namespace, turns, len(ids), next_offset, last)


def _turn_view(turn: Note) -> TurnView:
    role, at, failed = transcripts.role_of(turn), timestamp(turn.created_at), transcripts.FAILED in turn.tags
    return view_of(TurnView, turn, id=turn.public_id, position=turn.position or 0, role=role, at=at, failed=failed)
