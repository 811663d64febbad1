"""Whether an answer about code is exact, and if not, why, with the places that may hide a result."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import islice
from typing import Annotated, TypedDict

from msgspec import Meta, Struct

from ...core import limits
from ...core.code import Doubt, Symbol
from ...graph.queries import caveats
from ...graph.queries.gaps import Asked, Gap, gaps_of
from ...graph.queries.text import excerpt
from ...graph.queries.unread import unread_files
from ...graph.store.view import GraphView
from .resolving import Revision


class UnexplainedPlace(Struct, gc=False):
    """A place that may use the symbol, or let something outside use it, although no edge says so."""

    path: str
    line: int
    reason: Doubt
    text: str
    symbol: Annotated[str, Meta(description="The symbol that it may use: the question's, or one on the way.")]
    repo: Annotated[str, Meta(description="The repository that holds it, if that is another one.")] = ""


class Exactness(TypedDict):
    """The fields of a `GraphAnswer` that say how far it can be trusted."""

    exact: bool
    caveats: list[str]
    unexplained: list[UnexplainedPlace]
    more_unexplained: int


def exactness(
    revision: Revision,
    reasons: Sequence[str],
    symbols: Collection[Symbol] = (),
    asked: Asked = Asked.USES,
    on_the_way: Iterable[Symbol] = (),
    everything: bool = False,
) -> Exactness:
    """Judge an answer that lists what is `asked` about `symbols`, and about those that a walk went on from.

    `reasons` are the caveats that the walk itself gave. With `everything`, all places are shown that are counted.
    """
    graph, searched = revision.graph, dict.fromkeys((*symbols, *on_the_way))
    reasons = [*reasons, *caveats.not_read(unread_files(graph, revision.objects, searched if symbols else ()))]
    reasons += caveats.missing_submodules(graph)
    most = limits.UNEXPLAINED_COUNTED if everything else limits.UNEXPLAINED_SHOWN
    reasons, gaps = search_gaps(graph, reasons, set(symbols), searched, asked, most)
    places = places_of(revision, gaps[:most])
    more = max(len(places) - most, 0) + max(len(gaps) - most, 0)
    return Exactness(exact=not reasons, caveats=reasons, unexplained=places[:most], more_unexplained=more)


def search_gaps(
    graph: GraphView,
    reasons: Sequence[str],
    asked_about: Collection[Symbol],
    searched: Iterable[Symbol],
    asked: Asked,
    most: int,
    counts: Callable[[Gap], bool] | None = None,
) -> tuple[list[str], list[Gap]]:
    """Return `reasons` with those that the gaps of the `searched` symbols give, and those gaps. `counts` picks some."""
    reasons = list(reasons)
    gaps: list[Gap] = []
    for number, symbol in enumerate(searched):
        # A long walk is not searched to its end once its answer is known to be a lower bound.
        if len(gaps) > most or (number >= limits.UNEXPLAINED_SHOWN and (reasons or gaps)):
            break
        gaps += filter(counts, gaps_of(graph, symbol, asked))
        gaps += filter(counts, caveats.guesses_not_followed(graph, symbol)) if symbol not in asked_about else ()
    reasons += caveats.unexplained({gap.doubt for gap in gaps if gap.symbol in asked_about})
    if further := [gap for gap in gaps if gap.symbol not in asked_about]:
        reasons.append(f"{further[0].symbol.qualified} is on the way, and may have callers that are not known.")
    return reasons + caveats.limits_met(graph, gaps), gaps


def place_lines(places: Sequence[UnexplainedPlace], more: int) -> list[str]:
    """Return the places as the text form of an answer shows them."""
    lines = [f"{at.repo and at.repo + '//'}{at.path}:{at.line} ({at.reason}) {at.text}" for at in places]
    return [*lines, f"At least {more:,} more: limit=0."] if more else lines


def places_of(revision: Revision, gaps: Sequence[Gap]) -> list[UnexplainedPlace]:
    """Return the places of the gaps, with their text."""
    if not gaps:
        return []
    graph = revision.graph

    def read(key: object) -> list[UnexplainedPlace]:
        lines = revision.lines(gap.path for gap in gaps)
        return [place for gap in gaps for place in _with_text(gap, lines.get(gap.path, []))]

    return graph.answers.get(("places", *gaps), read)


def _with_text(gap: Gap, lines: Sequence[str]) -> Iterator[UnexplainedPlace]:
    word = re.compile(rf"(?:(?<!\w)|(?<=\\[nrt])){re.escape(gap.name)}(?!\w)", re.ASCII)
    following = enumerate(islice(lines, max(gap.line - 1, 0), None), max(gap.line, 1))
    holding = (number for number, line in following if gap.name in line and word.search(line))
    if gap.doubt is Doubt.TEXT:
        numbers = list(islice(holding, limits.UNEXPLAINED_COUNTED))
    else:  # A name in a string is stored at the string's first line.
        numbers = list(islice(holding, 1)) if gap.doubt in (Doubt.STRING, Doubt.LISTED) else []
    for number in numbers or [max(gap.line, 1)]:
        line = "".join(lines[number - 1 : number]).strip().encode()
        text = excerpt(line, max(line.find(gap.name.strip("*").encode()), 0))
        yield UnexplainedPlace(gap.path, number, gap.doubt, text, gap.symbol.qualified)
