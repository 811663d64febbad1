"""Ways into the nodes of Kotlin's grammar, which names almost no fields."""

from __future__ import annotations

from tree_sitter import Node

from ...extraction.extractor import last_child

_LOOSE = frozenset(
    "prefix_expression additive_expression multiplicative_expression comparison_expression elvis_expression "
    "range_expression infix_expression conjunction_expression disjunction_expression equality_expression "
    "spread_expression".split()
)


def parts(node: Node) -> dict[str, Node]:
    """Return the first child of each type."""
    return {part.type: part for part in reversed(node.children)}


def child(node: Node | None, kind: str) -> Node | None:
    for part in node.children if node else ():
        if part.type == kind:
            return part
    return None


def after(node: Node | None, token: str) -> Node | None:
    """Return the type or the expression that follows a token among a node's children."""
    is_past = False
    for part in node.children if node else ():
        if is_past and not part.is_extra and part.type != "type_modifiers":
            return part
        is_past = is_past or part.type == token
    return None


def last_operand(node: Node | None) -> Node | None:
    """Return what a suffix really applies to: the grammar may read `a + b.c()` as `(a + b).c()`."""
    while node is not None and node.type in _LOOSE:
        node = last_child(node)
    return node
