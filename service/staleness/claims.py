"""Checking what a note says of callers and implementations against the graph."""

from __future__ import annotations

from typing import NamedTuple

from ...anchors.model import Contradiction
from ...core.code import Symbol
from ...graph.store.view import GraphView


class Breach(NamedTuple):
    """A call or an implementation that a note's words rule out, or one that they require and the code lacks."""

    name: str
    """What tells it from the note's other breaches. It holds no line number, and none of the note's words."""
    path: str
    line: int
    contradiction: Contradiction
    certain: bool


def claimed_names(graph: GraphView, symbol: Symbol, text: str) -> set[str]:
    """Return the own names of the symbols whose definitions and uses decide the claims in a note on `symbol`."""
    return set()


def breaches(graph: GraphView, symbol: Symbol, text: str) -> list[Breach]:
    """Return what the graph holds against the claims in a note on `symbol`."""
    return []
