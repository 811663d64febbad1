from __future__ import annotations

import re

from tree_sitter import Node

from ..surroundings_reader import SurroundingsReader, span_of


class PhpSurroundings(SurroundingsReader):
    blocks = (
        "namespace_definition compound_statement colon_block else_clause else_if_clause class_declaration "
        "declaration_list"
    )
    branches = "if_statement"
    # Global functions and constants, which a namespace falls back on.
    idle_origins = r"[a-z_][a-z_\d]*|[A-Z]+_[A-Z_\d]+"

    def on_namespace_use_declaration(self, node: Node) -> None:
        self.bind_paths(re.sub(r"(?<![\w\\])(?:use|function|const)\s", "", self.text(node)), "\\", node)

    def on_declare_statement(self, node: Node) -> None:
        self.add_attribute("declare", node)

    def on_use_declaration(self, node: Node) -> None:
        self.add_attribute("traits", node, span_of(node.parent or node))


READER = PhpSurroundings
