from __future__ import annotations

import re

from tree_sitter import Node

from ..java.surroundings import JavaSurroundings
from ..surroundings_reader import ANY_NAME, span_of


class ScalaSurroundings(JavaSurroundings):
    blocks = "package_clause package_object object_definition class_definition trait_definition template_body"

    def on_import_declaration(self, node: Node) -> None:
        paths = re.sub(r"\b_\b", ANY_NAME, self.text(node).removeprefix("import")).replace("=>", " as ")
        self.bind_paths(paths, ".", node, span_of(node.parent or node))


READER = ScalaSurroundings
