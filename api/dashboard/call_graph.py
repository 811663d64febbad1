"""Which of a symbol's calls are drawn, and which are left out."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Iterable
from typing import Any, NamedTuple

from .drawing import Drawing, Link, Node, draw

_LINKS_ON_A_SIDE = 40


class CallGraph(NamedTuple):
    drawing: Drawing
    left_out: Counter[str]
    """The number of calls by the reason: `tests`, `guesses` or `room`."""


def call_graph(
    centre: Any, callers: Any, callees: Any, node: Callable[..., Node], hidden: Collection[str]
) -> CallGraph:
    """Draw the answers of `callers` and `callees`, without the `hidden` kinds of call and all that only those lead to.

    `node` makes the node of a symbol in a repository.
    """
    left_out = Counter[str]()

    def side(sites: Iterable[Any], hidden: Collection[str]) -> list[Link]:
        """Return the links that lead away from the centre."""
        links: dict[tuple[Node, Node], Link] = {}
        reached: dict[tuple[int, str], Node] = {}
        reasons: dict[tuple[int, str], str] = {}
        for site in sorted(sites, key=lambda site: (site.depth, site.test, not site.certain)):
            if site.symbol is None:
                continue
            before, own = (site.depth - 1, site.previous), (site.depth, site.symbol.qualified)
            nearer = node(centre) if site.depth <= 1 else reached.get(before)
            farther = node(site.symbol, getattr(site, "repo", ""))
            if site.test and "tests" in hidden:
                reason = "tests"
            elif not site.certain and "guesses" in hidden:
                reason = "guesses"
            elif nearer and ((nearer, farther) in links or len(links) < _LINKS_ON_A_SIDE):
                reached.setdefault(own, farther)
                links.setdefault((nearer, farther), Link(nearer, farther, site.source if site.certain else "guess"))
                continue
            else:
                reason = "room" if nearer else reasons.get(before, "room")
            reasons.setdefault(own, reason)
            left_out[reason] += 1
        return list(links.values())

    inwards = side([*callers.callers, *callers.elsewhere], hidden)
    # Only a test calls test code for certain, and then that is what there is to see.
    outwards = side([*callees.callees, *callees.elsewhere], set(hidden) - {"tests"})
    for answer, listed in ((callers, callers.callers), (callees, callees.callees)):
        left_out["room"] += answer.total + answer.total_elsewhere - len(listed) - len(answer.elsewhere)
    links = [*(Link(link.end, link.start, link.style) for link in inwards), *outwards]
    return CallGraph(draw(node(centre), links), left_out)
