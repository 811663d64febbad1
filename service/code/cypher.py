"""An admin's own Cypher query about the code graph."""

from __future__ import annotations

from typing import Annotated, Any

from msgspec import Meta, Struct

from ...core import limits
from ...graph.cypher.databases import database_of
from ...graph.cypher.runner import GraphGone, run_query
from ..context import RequestContext, basis_of
from ..requests import Basis, Where, text_field


class CypherRequest(Where, kw_only=True):
    query: Annotated[str, text_field("One Cypher query that only reads.", limits.CYPHER_CHARS)]


class CypherAnswer(Struct):
    columns: list[str]
    rows: Annotated[list[list[Any]], Meta(description="Every row, each with a value for each column.")]
    basis: Basis


def cypher(context: RequestContext, request: CypherRequest) -> CypherAnswer:
    """Run a read-only Cypher query on the files, symbols and edges of the code. An answer past a limit is refused."""
    try:
        return _answer(context, request)
    except GraphGone:  # Other questions hold their graph open, but a query's process opens it by name.
        return _answer(context, request)


def _answer(context: RequestContext, request: CypherRequest) -> CypherAnswer:
    revision = context.revision(request)
    with context.home.cypher_lock:
        folder = database_of(context.home.graphs(revision.repository), revision.graph, context.progress)
        columns, rows = run_query(folder, request.query)
    return CypherAnswer(columns, rows, basis_of(revision))
