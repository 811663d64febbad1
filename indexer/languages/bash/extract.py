"""What Bash's query cannot say."""

from __future__ import annotations

import re

from tree_sitter import Node

from ....core.code import EdgeKind, SymbolKind
from ...extraction.expressions import Imported
from ...extraction.facts import FILE_SCOPE, WILDCARD, ScopeKind
from ..scoped.extract import ScopedExtractor
from ..scoped.forms import Form

_PLAIN_FOLDER_OR_FILE = re.compile(r"[\w.+-]+")


class BashExtractor(ScopedExtractor):
    def name(self, node: Node | None) -> str:
        return self.text(node)

    def on_function(self, form: Form, node: Node) -> None:
        """Every function is global, wherever it is written."""
        self.open_scope(ScopeKind.FUNCTION, node, self.declare(SymbolKind.FUNCTION, form, scope=FILE_SCOPE))

    def on_setting(self, form: Form, node: Node) -> None:
        """The first assignment at the top of a file defines the variable."""
        if form["name"] and self.name(form["name"]) not in self.scopes[FILE_SCOPE].names:
            self.declare(SymbolKind.CONSTANT, form, value=None)

    def on_source(self, form: Form, node: Node) -> None:
        """Keeps the end of the path, after any variable or command."""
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
