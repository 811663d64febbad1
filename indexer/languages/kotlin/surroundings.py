from __future__ import annotations

import re

from tree_sitter import Node

from ..java.surroundings import JavaSurroundings


class KotlinSurroundings(JavaSurroundings):
    blocks = "import_list"
    classes = ""
    idle_origins = (
        r"kotlin(?:\.(?:annotation|collections|comparisons|io|jvm|ranges|sequences|text))?\.\w+|"
        r"java\.util\.(?:ArrayList|(?:Linked)?Hash(?:Map|Set))|java\.lang\.(?:StringBuilder|\w*Exception)"
    )
    on_import_header = JavaSurroundings.on_import_declaration

    def on_file_annotation(self, node: Node) -> None:
        name = re.search(r":\W*(\w+)", self.text(node))
        if name and not re.fullmatch(self.idle_attributes, name[1]):
            self.add_attribute(name[1], node)


READER = KotlinSurroundings
