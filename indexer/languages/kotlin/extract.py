"""What Kotlin's query cannot say."""

from __future__ import annotations

import re
from types import MappingProxyType

from tree_sitter import Node, Tree

from ....core.code import SymbolKind
from ...extraction.expressions import UNKNOWN, Expression
from ...extraction.parsing import parse
from ..scoped.extract import ScopedExtractor
from ..scoped.forms import Form

_KINDS = {"interface": SymbolKind.INTERFACE, "enum": SymbolKind.ENUM}
_LAST_COMMA = re.compile(rb",(?=\s*(?:;|->))")
_USE_SITE = re.compile(rb"@(get|set|field|param|property):")
_CONSTRUCTOR_BELOW = re.compile(rb"(\bclass [\w<>, :]+)\n((?:[ \t]*[/*@][^\n]*\n){0,20}[\w @]*constructor)\(")


class KotlinExtractor(ScopedExtractor):
    """A companion object is no definition: its members count as those of its class."""

    names = frozenset({"simple_identifier"})
    wrappers = frozenset({"value_argument", "parenthesized_expression", "postfix_expression"})
    loose_operators = frozenset(
        {
            "prefix_expression",
            "additive_expression",
            "multiplicative_expression",
            "comparison_expression",
            "elvis_expression",
        }
    )
    literals = MappingProxyType(
        {
            "string_literal": "String",
            "integer_literal": "Int",
            "long_literal": "Long",
            "boolean_literal": "Boolean",
            "character_literal": "Char",
        }
    )

    def parse(self) -> Tree:
        """The grammar trips over some trailing commas, `@get:`, and a primary constructor on a line of its own."""
        readable = _CONSTRUCTOR_BELOW.sub(_join_constructor, _LAST_COMMA.sub(b" ", self.source))
        return parse(self.language.grammar, _USE_SITE.sub(rb"@\1_", readable))

    def read_expression(self, node: Node) -> Expression:
        if node.type in ("this_expression", "super_expression"):
            return self.keywords.get(self.text(node), UNKNOWN)  # With a label, it is another receiver.
        return super().read_expression(node)

    def on_class(self, form: Form, node: Node, kind: SymbolKind = SymbolKind.CLASS) -> None:
        super().on_class(form, node, next((_KINDS[one.type] for one in node.children if one.type in _KINDS), kind))

    def on_lambda(self, form: Form, node: Node) -> None:
        super().on_lambda(form, node)
        self.bind("it", UNKNOWN)

    def last_of_variable(self, node: Node) -> Node:
        """The grammar leaves accessors on lines of their own outside their property."""
        following = node.next_named_sibling
        while following is not None and (following.is_extra or following.type in ("getter", "setter")):
            node = node if following.is_extra else following
            following = following.next_named_sibling
        return node


def _join_constructor(found: re.Match[bytes]) -> bytes:
    """The parenthesis and the line break change places, so that offsets and the lines after them hold."""
    return found[1] + b"(" + re.sub(rb"[^\n]", b" ", found[2]) + b"\n"


EXTRACTOR = KotlinExtractor
