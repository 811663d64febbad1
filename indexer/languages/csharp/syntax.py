"""Access to the children of C#'s nodes. A directive can stand between any two, and the grammar does not mark it."""

from __future__ import annotations

from tree_sitter import Node


def children(node: Node | None) -> list[Node]:
    """Return a node's named children, without comments and directives."""
    return [] if node is None else [child for child in node.named_children if _is_code(child)]


def first_child(node: Node | None) -> Node | None:
    return next(iter(children(node)), None)


def operands(node: Node) -> list[Node]:
    """Return a node's named children, and `this`, which has no name in the grammar."""
    return [child for child in node.children if is_operand(child)]


def last_operand(node: Node) -> Node | None:
    return next(filter(is_operand, reversed(node.children)), None)


def is_operand(node: Node) -> bool:
    return _is_code(node) if node.is_named else node.type == "this"


def anonymous_members(node: Node) -> list[tuple[Node | None, Node | None]]:
    """Return the label, if there is one, and the value of each member of `new { A = 1, b.C }`."""
    members: list[tuple[Node | None, Node | None]] = []
    is_value = False
    for child in node.children:
        if child.type == "=":
            is_value = bool(members)
        elif is_operand(child):
            members.append((members.pop()[1] if is_value else None, child))
            is_value = False
    return members


def _is_code(node: Node) -> bool:
    return not (node.is_extra or node.type.startswith("preproc_"))
