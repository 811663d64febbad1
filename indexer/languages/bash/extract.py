"""Bash's functions, top-level variables and sourced files."""

from __future__ import annotations

import re

from tree_sitter import Node

from ....core.code import EdgeKind, SymbolKind
from ...extraction.expressions import Imported
from ...extraction.facts import FILE_SCOPE, WILDCARD, ScopeKind
from ..scoped.extract import QueryMatch, ScopedExtractor

_PLAIN_FOLDER_OR_FILE = re.compile(r"[\w.+-]+")


class BashExtractor(ScopedExtractor):
    def name(self, node: Node | None) -> str:
        return self.text(node)

    def on_function(self, matched: QueryMatch, node: Node) -> None:
        """Define a function. It is global, wherever it is written."""
        self.open_scope(ScopeKind.FUNCTION, node, self.declare(SymbolKind.FUNCTION, matched, scope=FILE_SCOPE))

    def on_setting(self, matched: QueryMatch, node: Node) -> None:
        """Define a variable at its first assignment at the top of a file."""
        if matched["name"] and self.name(matched["name"]) not in self.scopes[FILE_SCOPE].names:
            self.declare(SymbolKind.CONSTANT, matched, value=None)

    def on_source(self, matched: QueryMatch, node: Node) -> None:
        """Record a sourced file by the end of its path, after any variable or command."""
        tail: list[str] = []
        for segment in reversed(self.text(node).replace('"', "").replace("'", "").split("/")):
            if not _PLAIN_FOLDER_OR_FILE.fullmatch(segment):
                break
            tail.append(segment)
        if tail:
            imported = Imported("/".join(reversed(tail)))
            self.bind(WILDCARD, imported, scope=FILE_SCOPE)
            self.add_site(EdgeKind.IMPORTS, node, node, imported)


EXTRACTOR = BashExtractor
