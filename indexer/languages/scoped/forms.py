"""Reads a query whose patterns say both what a node is and where its parts are.

    (method_declaration name: (_) @name body: (_) @body) @function

A capture named in `PARTS` is a part; the pattern's other capture is the node's role. Patterns that give one node the
same role add up, so an optional part can have a pattern of its own. `(#set! name "…")` names a definition that has no
name in the source, and `(#set! trait "…")` gives it a trait.
"""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache

from tree_sitter import Node, Query, QueryCursor, Tree

from ...extraction.parsing import grammar
from ..spec import Language

PARTS = frozenset("name type value body whole base modifier label default rest owner callee arguments trailing".split())


class Form:
    __slots__ = ("name", "node", "parts", "rank", "role", "traits")

    def __init__(self, node: Node, role: str, rank: int) -> None:
        self.node = node
        self.role = role
        self.rank = rank
        """Orders the roles of one node as the query first names them."""
        self.parts: dict[str, dict[int, Node]] = {}
        self.name = ""
        self.traits: set[str] = set()

    def __getitem__(self, part: str) -> Node | None:
        found = self.all(part)
        return found[0] if found else None

    def add(self, part: str, nodes: Iterable[Node]) -> None:
        self.parts.setdefault(part, {}).update((node.id, node) for node in nodes)

    def all(self, part: str) -> list[Node]:
        found = self.parts.get(part)
        return sorted(found.values(), key=lambda node: node.start_byte) if found else []


def read_forms(language: Language, tree: Tree) -> Iterable[Form]:
    query, ranks, settings = _query(language)
    forms: dict[tuple[int, str], Form] = {}
    for pattern, captured in QueryCursor(query).matches(tree.root_node):
        for role in captured.keys() & ranks.keys():
            node = captured[role][0]
            form = forms.get((node.id, role)) or forms.setdefault((node.id, role), Form(node, role, ranks[role]))
            for part in captured.keys() & PARTS:
                form.add(part, captured[part])
            if given := settings[pattern]:
                form.name = given.get("name") or form.name
                form.traits.update((given.get("trait") or "").split())
    return forms.values()


@cache
def _query(language: Language) -> tuple[Query, dict[str, int], list[dict[str, str | None]]]:
    query = Query(grammar(language.grammar), language.query_text())
    names = map(query.capture_name, range(query.capture_count))
    ranks = {name: rank for rank, name in enumerate(names) if name not in PARTS and not name.startswith("_")}
    return query, ranks, [query.pattern_settings(pattern) for pattern in range(query.pattern_count)]
