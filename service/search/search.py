"""Finds code by what it is about."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

from msgspec import Meta, Struct

from ...core import limits
from ...core.errors import InvalidInput
from ..code.views import CodeAnswer, Limit, Paged, PathPatterns, chosen_files
from ..context import RequestContext, basis_of
from .page import FoundCode, fill_page

if TYPE_CHECKING:
    from .index import Found


class SearchRequest(Paged, kw_only=True):
    query: Annotated[str, Meta(description="Plain words or a name.", min_length=1, max_length=limits.QUERY_CHARS)]
    paths: PathPatterns = ()
    limit: Limit = 10
    tokens: Annotated[int, Meta(description="The answer's budget.", ge=200, le=limits.SEARCH_TOKENS)] = 3_000
    wait: Annotated[bool, Meta(description="First finish embedding.")] = False


class SearchCoverage(Struct):
    files: Annotated[int, Meta(description="How many files hold text.")]
    read: Annotated[int, Meta(description="How many of them were searched by their words.")]
    embedded: Annotated[int, Meta(description="How many of them are fully embedded.")]
    detail: Annotated[str, Meta(description="What the search had to do without. Empty when it lacked nothing.")]
    summarized: Annotated[int, Meta(description="How many of them have at least a summary embedded.")] = 0


class SearchResults(CodeAnswer, kw_only=True):
    results: list[FoundCode]
    coverage: SearchCoverage

    def as_text(self) -> str:
        closing = "\n".join(filter(None, [*self.closing_lines(), self.coverage.detail]))
        return "\n\n".join(filter(None, [*([one.as_text() for one in self.results] or ["Nothing found."]), closing]))


def search(context: RequestContext, request: SearchRequest) -> SearchResults:
    """Finds code by meaning, words or name, best first, with its notes."""
    from ...search.query import Query

    query = Query(request.query)
    if not query.words:
        raise InvalidInput("The query holds no word.", "Use `grep` to look for punctuation.")
    revision = context.revision(request)
    paths = {file.path for file in chosen_files(revision, request.paths)} if request.paths else None
    found = context.home.search_indexes.using(
        context.home.search_store(revision.repository),
        lambda index: index.search(revision, query, paths, request.wait, context.progress),
    )
    page = list(fill_page(context, revision, request.page(found.hits), query.words, request.tokens))
    following = request.offset + len(page)
    return SearchResults(
        results=[result for result, _ in page],
        coverage=SearchCoverage(found.files, found.read, found.embedded, _shortfall(found), found.summarized),
        total=len(found.hits),
        next_offset=following if following < len(found.hits) else None,
        notes=[note for _, notes in page for note in notes],
        basis=basis_of(revision),
    )


def _shortfall(found: Found) -> str:
    if found.read < found.files:
        return f"Only {found.read:,} of {found.files:,} files have been read so far; the rest follow in the background."
    if found.problem or found.embedded == found.files:
        return found.problem
    partly = f", and {found.summarized - found.embedded:,} more in summary" * (found.summarized > found.embedded)
    return f"{found.embedded:,} of {found.files:,} files are embedded so far{partly}; results improve meanwhile."
