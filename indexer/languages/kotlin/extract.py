"""Kotlin's classes, accessors and lambdas, and repairs for its grammar."""

from __future__ import annotations

import re

from tree_sitter import Node, Tree

from ....core.code import SymbolKind
from ...extraction.expressions import UNKNOWN, Expression
from ...extraction.parsing import parse
from ..scoped.extract import QueryMatch, ScopedExtractor

EXPECTED = "expect"
"""The trait of the shared declaration of what each platform defines."""
ACTUAL = "actual"

_KINDS = {"interface": SymbolKind.INTERFACE, "enum": SymbolKind.ENUM}
_LAST_COMMA = re.compile(rb",(?=\s*(?:;|->))")
_USE_SITE = re.compile(rb"@(get|set|field|param|property):")
_CONSTRUCTOR_BELOW = re.compile(rb"(\bclass [\w<>, :]+)\n((?:[ \t]*[/*@][^\n]*\n){0,20}[\w @]*constructor)\(")


class KotlinExtractor(ScopedExtractor):
    """Kotlin's extractor. The members of a companion object count as those of its class."""

    names = frozenset({"simple_identifier"})
    wrappers = frozenset({"value_argument", "parenthesized_expression", "postfix_expression"})
    loose_operators = frozenset(
        "prefix_expression additive_expression multiplicative_expression comparison_expression elvis_expression".split()
    )
    literals = {
        "string_literal": "String",
        "integer_literal": "Int",
        "long_literal": "Long",
        "boolean_literal": "Boolean",
        "character_literal": "Char",
    }
    modifiers = {**ScopedExtractor.modifiers, EXPECTED: EXPECTED, ACTUAL: ACTUAL}

    def parse(self) -> Tree:
        """Parse without what trips the grammar: some trailing commas, `@get:`, and a constructor below its class."""
        readable = _CONSTRUCTOR_BELOW.sub(_join_constructor, _LAST_COMMA.sub(b" ", self.source))
        return parse(self.language.grammar, _USE_SITE.sub(rb"@\1_", readable))

    def read_expression(self, node: Node) -> Expression:
        if node.type in ("this_expression", "super_expression"):
            return self.keywords.get(self.text(node), UNKNOWN)  # `this@label` is some other receiver.
        return super().read_expression(node)

    def on_class(self, matched: QueryMatch, node: Node, kind: SymbolKind = SymbolKind.CLASS) -> None:
        kinds = (_KINDS[word.type] for word in node.children if word.type in _KINDS)
        super().on_class(matched, node, next(kinds, kind))

    def on_lambda(self, matched: QueryMatch, node: Node) -> None:
        super().on_lambda(matched, node)
        self.bind("it", UNKNOWN)

    def last_of_variable(self, node: Node) -> Node:
        """Return a property's last accessor. The grammar leaves those on lines of their own outside the property."""
        following = node.next_named_sibling
        while following is not None and (following.is_extra or following.type in ("getter", "setter")):
            node = node if following.is_extra else following
            following = following.next_named_sibling
        return node


def _join_constructor(found: re.Match[bytes]) -> bytes:
    """Swap the parenthesis and the line break, which keeps the offsets and the later line numbers."""
    return found[1] + b"(" + re.sub(rb"[^\n]", b" ", found[2]) + b"\n"


EXTRACTOR = KotlinExtractor
