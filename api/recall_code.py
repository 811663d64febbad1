"""The code channel of recall: notes anchored on or near a symbol that the question names."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress

from ..anchors.mentions import find_mentions
from ..core.code import EdgeKind, Symbol
from ..core.errors import AnchorlineError
from ..graph.view import GraphView
from ..memory import vouches
from ..worker.revision import Revision
from .note_outlook import Outlook
from .note_targets import mentioned_spelling
from .note_views import is_on

_ON, _INSIDE, _NEAR = 1.0, 0.6, 0.45
# A plain word, such as "send", may name a function by chance, and "Flask" may mean the project and not its class.
_PLAIN_WORD, _PROPER_NAME = 0.35, 0.6
_MOST_NAMES = 20
_MOST_NAMESAKES = 5
_MOST_NEIGHBOURS = 50


def by_code(outlook: Outlook, question: str) -> dict[int, float]:
    """A score from 0 to 1 for each note, whoever may read it. A repository without anchors is never indexed for it."""
    database = outlook.service.database
    if not (outlook.place and vouches.any_in(database, outlook.place.repository.id)):
        return {}
    graph, mentions = outlook.revision.graph, find_mentions(question)[:_MOST_NAMES]
    named = [(one, _ON) for mention in mentions for one in _meant(outlook.revision, mentioned_spelling(mention))]
    words = list(dict.fromkeys(re.findall(r"\w{3,}", question)))[:_MOST_NAMES]
    named += [
        (one, _PROPER_NAME if one.name[0].isupper() else _PLAIN_WORD) for word in words for one in _named(graph, word)
    ]
    near = [(other, _NEAR * weight) for one, weight in named if weight == _ON for other in _neighbours(graph, one)]
    found = outlook.standing(outlook.place.repository.id).in_files({symbol.path for symbol, _ in named + near})
    scores: dict[int, float] = {}
    for anchor, note in vouches.notes_of(database, found).items():
        place = found[anchor].last_place
        weights = [weight for symbol, weight in named + near if is_on(place, symbol)]
        weights += [
            _INSIDE * weight
            for symbol, weight in named
            if symbol.path == place.path
            and _nested((symbol.start_line, symbol.end_line), (place.start_line, place.end_line))
        ]
        if weights:
            scores[note] = max(scores.get(note, 0), *weights)
    return scores


def _meant(revision: Revision, spelling: str) -> list[Symbol]:
    with suppress(AnchorlineError):
        return [revision.graph.find(spelling, revision.folder)]
    return _named(revision.graph, spelling)


def _named(graph: GraphView, name: str) -> list[Symbol]:
    namesakes = graph.named(name)
    return namesakes if len(namesakes) <= _MOST_NAMESAKES else []


def _neighbours(graph: GraphView, symbol: Symbol) -> Iterator[Symbol]:
    """What it calls or derives from, and what does that to it."""
    edges = [edge for edge in graph.edges_from(symbol) if edge.kind is not EdgeKind.IMPORTS]
    yield from filter(None, map(graph.symbol, list(dict.fromkeys(edge.target for edge in edges))[:_MOST_NEIGHBOURS]))
    if len(links := graph.links_to([symbol.id])) <= _MOST_NEIGHBOURS:
        yield from (origin for origin in map(graph.origin, links) if origin.id != origin.path)


def _nested(one: tuple[int, int], other: tuple[int, int]) -> bool:
    return (one[0] - other[0]) * (one[1] - other[1]) <= 0
