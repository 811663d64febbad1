"""The people, systems and code that notes name."""

from __future__ import annotations

from contextlib import suppress
from typing import Annotated

from msgspec import Meta, Struct

from ...core import limits
from ...core.errors import Ambiguous, InvalidInput, NotFound
from ...graph.queries.symbols import find_symbol
from ...memory.notes import entities
from ...memory.notes.entities import Entity
from ..context import RequestContext
from ..requests import Request, Where, text_field
from .note_context import Name, NoteContext
from .views import NoteView, view_of

Limit = Annotated[int, Meta(ge=1, le=limits.NOTES_AT_ONCE)]


class EntityListRequest(Request):
    containing: Name = ""
    namespace: Name = ""
    limit: Limit = 50


class EntityList(Struct):
    entities: Annotated[list[Entity], Meta(description="The most often named come first.")]


class EntityShowRequest(Where, kw_only=True):
    name: Annotated[str, text_field("In any case of letters.", limits.NAME_CHARS)]
    namespace: Name = ""
    limit: Limit = 20


class RelationView(Struct):
    subject: str
    predicate: str
    object: str
    since: str
    until: Annotated[str | None, Meta(description="Null while it holds.")]
    note: str


class LinkedSymbol(Struct):
    name: str
    qualified: str
    path: str
    line: int


class EntityAnswer(Struct):
    name: str
    symbol: Annotated[LinkedSymbol | None, Meta(description="The one symbol of this name in the repository at hand.")]
    relations: list[RelationView]
    notes: Annotated[list[NoteView], Meta(description="The newest that name it.")]
    total: int


def entity_list(context: RequestContext, request: EntityListRequest) -> EntityList:
    """List the people, systems and code that notes name."""
    return EntityList(entities.most_named(context.database, request.namespace, request.containing, request.limit))


def entity_show(context: RequestContext, request: EntityShowRequest) -> EntityAnswer:
    """Return an entity's symbol, its notes, and its relations with the times that they held."""
    note_context, database = NoteContext(context, request), context.database
    name, naming = entities.named(database, request.name.strip(), request.namespace)
    relations = [view_of(RelationView, row) for row in entities.relations_of(database, name, request.namespace)]
    symbol = _symbol(note_context, name)
    return EntityAnswer(name, symbol, relations, note_context.views(naming[: request.limit]), len(naming))


def _symbol(note_context: NoteContext, name: str) -> LinkedSymbol | None:
    """Return the one symbol of this name. It is looked up at each request, so the link is never out of date."""
    if note_context.resolved:
        with suppress(NotFound, Ambiguous, InvalidInput):
            symbol = find_symbol(note_context.revision.graph, name, "")
            return LinkedSymbol(symbol.name, symbol.qualified, symbol.path, symbol.line)
    return None
