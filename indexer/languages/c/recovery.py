"""Keeps a function that the grammar cannot read from taking those after it down too."""

from __future__ import annotations

import re

from tree_sitter import Node

from .directives import Span
from .outline import closing_brace

_ENDS_FUNCTION_HEAD = re.compile(rb"\)\s*(?:(?:const|override|noexcept|final)\s*)*\Z")
_HOLDING = frozenset(
    "translation_unit namespace_definition linkage_specification declaration_list template_declaration class_specifier "
    "struct_specifier field_declaration_list ERROR".split()
)
_MOST_BODIES = 100


def runaway_bodies(root: Node, code: bytearray) -> list[Span]:
    """The insides of the functions that the grammar did not end where their braces end."""
    found: list[Span] = []
    pending = [root]
    while pending and len(found) < _MOST_BODIES:
        node = pending.pop()
        opening = None
        if node.type == "function_definition":
            body = node.child_by_field_name("body")
            opening = body.start_byte if body is not None else None
        elif node.type in _HOLDING:
            children = node.children
            pending += (child for child in children if child.has_error)
            braces = (child.start_byte for child in children if child.type == "{") if node.is_error else ()
            opening = next((at for at in braces if _ENDS_FUNCTION_HEAD.search(code, max(at - 80, 0), at)), None)
        if (
            opening is not None
            and (closing := closing_brace(code, opening + 1))
            and (node.is_error or closing + 1 != node.end_byte)
        ):
            found.append((opening + 1, closing))
    return found
