"""Finding the symbol that a question is about, which may lie in another repository."""

from __future__ import annotations

from typing import NamedTuple

from ....core.errors import NotFound
from ....graph.queries.symbols import canonical, find_symbol
from ....memory.repositories import repositories
from ...context import RequestContext
from ...requests import Where
from ...staleness.targets import split_qualified
from ..resolving import Revision
from ..views import SymbolQuestion
from .answers import SHORT_COMMIT
from .libraries import Libraries


class Located(NamedTuple):
    question: SymbolQuestion
    notices: list[str]
    """Which repository holds the symbol, if that is another one."""
    asked_in: Revision


def locate(context: RequestContext, where: Where, spelling: str) -> Located:
    """Find a symbol as `locate_form` does, and take its definition in place of a declaration."""
    (revision, graph, symbol), notices, asked_in = locate_form(context, where, spelling)
    return Located(SymbolQuestion(revision, graph, canonical(graph, symbol)), notices, asked_in)


def locate_form(context: RequestContext, where: Where, spelling: str) -> Located:
    """Find a symbol in the code that a request is about, or else in its libraries. `REPO//` names any repository."""
    here = context.revision(where)
    name, rest = split_qualified(spelling)
    other = repositories.with_name(context.database, name) if name else None
    if other is None or other.id == here.repository.id:
        try:
            return Located(_ask(here, rest if other else spelling), [], here)
        except NotFound:
            libraries = Libraries(context, where, here)
            if other or not (question := libraries.find(spelling)):
                raise
        return Located(question, libraries.notices(question.revision), here)
    libraries = Libraries(context, where, here)
    if question := libraries.find(rest, only=other.name):
        return Located(question, libraries.notices(question.revision), here)
    there = context.revision(context.where_of(other))
    return Located(_ask(there, rest), [f"It is in {other.name} at {there.head[:SHORT_COMMIT]}."], here)


def _ask(revision: Revision, spelling: str) -> SymbolQuestion:
    return SymbolQuestion(revision, revision.graph, find_symbol(revision.graph, spelling, revision.folder))
