"""Completing a symbol's spelling as it is typed."""

from __future__ import annotations

from typing import Annotated

from msgspec import Meta, Struct

from ...core import limits
from ...graph.queries.completion import completions
from ...memory.repositories import repositories
from ..context import RequestContext
from ..requests import Where


class CompletionRequest(Where, kw_only=True):
    typed: Annotated[
        str, Meta(description="The start of a name, `Class.method` or `path:name`.", max_length=limits.SPELLING_CHARS)
    ] = ""


class Completions(Struct):
    spellings: list[str]


def complete_symbol(context: RequestContext, request: CompletionRequest) -> Completions:
    """List the spellings of symbols that start with what was typed, as of the last index. It indexes nothing."""
    repository = (
        repositories.named(context.database, request.repo) if request.repo else context.known_repository(request)
    )
    if repository is None:
        return Completions([])
    # Resolving a checkout on another machine would have it send its commits.
    here = request.sent or context.resolve(request)
    commits = [] if request.sent else [here.head]
    commits += [
        repositories.branch_commit(context.database, repository, branch)
        for branch in (here.branch, repository.default_branch)
    ]
    graphs = (context.home.use_graph(repository, commit) for commit in commits if commit)
    graph = next(filter(None, graphs), None)
    return Completions(completions(graph, request.typed, here.folder) if graph else [])
