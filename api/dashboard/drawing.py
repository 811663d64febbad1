"""The layout of a small directed graph, from left to right."""

from __future__ import annotations

from collections.abc import Iterable
from types import SimpleNamespace
from typing import Any, NamedTuple

from grandalf import graphs, layouts

WIDTH, HEIGHT = 208, 44
_MARGIN = 12


class Node(NamedTuple):
    label: str
    detail: str
    href: str


class Link(NamedTuple):
    start: Node
    end: Node
    style: str
    label: str = ""


class Drawing(NamedTuple):
    width: int
    height: int
    centre: Node | None
    nodes: dict[Node, tuple[int, int]]
    """The top left corner of each node."""
    links: list[tuple[Link, str, tuple[int, int]]]
    """Each link, with its SVG path and its midpoint."""
    node_size: tuple[int, int] = (WIDTH, HEIGHT)


def draw(centre: Node | None, links: Iterable[Link], gap: int = 64) -> Drawing:
    """Lay out `links`, or else `centre` alone. Of several between two nodes, the first stays."""
    distinct: dict[tuple[Node, Node], Link] = {}
    for link in links:
        if link.start != link.end:
            distinct.setdefault((link.start, link.end), link)
    positions = _positions(centre, list(distinct), gap)
    left, top = (min(position[axis] for position in positions.values()) - _MARGIN for axis in (0, 1))
    nodes = {node: (round(x - left), round(y - top)) for node, (x, y) in positions.items()}
    curves = [(link, *_curve(nodes[link.start], nodes[link.end])) for link in distinct.values()]
    right, bottom = (max(position[axis] for position in nodes.values()) + _MARGIN for axis in (0, 1))
    return Drawing(right + WIDTH, bottom + HEIGHT, centre, nodes, curves)


def _positions(centre: Node | None, pairs: list[tuple[Node, Node]], gap: int) -> dict[Node, tuple[float, float]]:
    if centre and not pairs:
        return {centre: (0, 0)}
    vertices: dict[Node, Any] = {node: graphs.Vertex(node) for pair in pairs for node in pair}
    for vertex in vertices.values():
        # Grandalf puts layers below each other, so its axes are swapped.
        vertex.view = SimpleNamespace(w=HEIGHT, h=WIDTH)
    graph = graphs.Graph(list(vertices.values()), [graphs.Edge(vertices[a], vertices[b]) for a, b in pairs])
    positions, bottom = {}, 0.0
    for part in graph.C:
        layout = layouts.SugiyamaLayout(part)
        layout.xspace, layout.yspace = 10, gap
        layout.init_all(optimize=True)
        layout.draw()
        # Parts that are not connected go below each other.
        shift = bottom - min(vertex.view.xy[0] for vertex in part.sV)
        positions |= {vertex.data: (vertex.view.xy[1], vertex.view.xy[0] + shift) for vertex in part.sV}
        bottom = max(y for _, y in positions.values()) + HEIGHT + 2 * _MARGIN
    return positions


def _curve(start: tuple[int, int], end: tuple[int, int]) -> tuple[str, tuple[int, int]]:
    forward = start[0] < end[0]
    x1, y1 = start[0] + WIDTH * forward, start[1] + HEIGHT // 2
    x2, y2 = end[0] + WIDTH * (not forward), end[1] + HEIGHT // 2
    middle = (x1 + x2) // 2
    return f"M{x1} {y1}C{middle} {y1} {middle} {y2} {x2} {y2}", (middle, (y1 + y2) // 2)
