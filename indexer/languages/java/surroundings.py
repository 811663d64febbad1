from __future__ import annotations

import re

from tree_sitter import Node

from ..surroundings_reader import SurroundingsReader


class JavaSurroundings(SurroundingsReader):
    # A package starts with a reversed domain name, unless it is the platform's.
    library = r"(?:com|org|net|io|dev|edu)(?:\.[a-z]\w*){1,2}|\w+(?:\.[a-z]\w*)?"
    idle_attributes = r"Suppress\w*|OptIn|nowarn"
    wildcard_names = r"(?!(?:String|Object|Integer|Long|Boolean|Override|Math|System|Exception)$)[A-Z]"

    def on_import_declaration(self, node: Node) -> None:
        self.bind_paths(re.sub(r"^import\s+(?:static\s)?", "", self.text(node)), ".", node)


READER = JavaSurroundings
