"""PHP's namespaces, promoted parameters and includes."""

from __future__ import annotations

import re

from tree_sitter import Node

from ....core.code import EdgeKind, SymbolKind
from ...extraction.expressions import RECEIVER, SUPER, Imported
from ...extraction.facts import ScopeKind
from ..scoped.extract import QueryMatch, ScopedExtractor

_INCLUDED = re.compile(r"""\w+[\s(]*(?:__DIR__\s*\.\s*)?["']/?([^"'$]+)["'][\s)]*""")


class PhpExtractor(ScopedExtractor):
    names = frozenset({"name", "qualified_name", "variable_name", "relative_scope"})
    wrappers = frozenset({"parenthesized_expression", "clone_expression"})
    literals = {"array_creation_expression": "array", "string": "string", "null": "null"}
    keywords = {"$this": RECEIVER, "self": RECEIVER, "static": RECEIVER, "parent": SUPER}

    def last_in_namespace(self, node: Node) -> Node:
        while (following := node.next_sibling) and following.type != "namespace_definition":
            node = following
        return node

    def on_promoted(self, matched: QueryMatch, node: Node) -> None:
        self.declare(SymbolKind.FIELD, matched, scope=self.enclosing(ScopeKind.CLASS), type=self.type(matched["type"]))

    def on_include(self, matched: QueryMatch, node: Node) -> None:
        if found := _INCLUDED.fullmatch(self.text(node)):
            self.add_site(EdgeKind.IMPORTS, node, node, Imported(found[1]))


EXTRACTOR = PhpExtractor
