from __future__ import annotations

import re

from tree_sitter import Node

from ..surroundings_reader import SurroundingsReader


class JavaSurroundings(SurroundingsReader):
    blocks = "class_body static_initializer block expression_statement"
    classes = "class_declaration"
    # A package starts with a reversed domain name, unless it is the platform's.
    library = r"(?:com|org|net|io|dev|edu)(?:\.[a-z]\w*){1,2}|\w+(?:\.[a-z]\w*)?"
    idle_attributes = r"Suppress\w*|OptIn|nowarn"
    builtins = "String Object Integer Long Boolean Override Math System Exception Thread Process Record"
    builtin_origins = r"java\.lang\."
    on_method_invocation = SurroundingsReader.on_call

    def on_assignment_expression(self, node: Node) -> None:
        self.rebind(self.field(node, "left").removeprefix("this."), node)

    def on_import_declaration(self, node: Node) -> None:
        self.bind_paths(re.sub(r"^import\s+(?:static\s)?", "", self.text(node)), ".", node)


READER = JavaSurroundings
