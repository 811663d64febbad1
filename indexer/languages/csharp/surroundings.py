from __future__ import annotations

import re

from tree_sitter import Node

from ..surroundings_reader import ANY_NAME, Effect, SurroundingsReader


class CSharpSurroundings(SurroundingsReader):
    blocks = "namespace_declaration file_scoped_namespace_declaration declaration_list preproc_if preproc_else"
    library = r"(?:System|Microsoft)\.\w+|\w*"
    idle_attributes = r"SuppressMessage"

    def read(self) -> None:
        super().read()
        self.read_directives(self.source)

    def read_directive(self, word: str, rest: str, shown: range) -> None:
        if word == "nullable":
            self.attributes.append(Effect(word, f"#nullable {rest}", shown, self.everywhere[shown.start :]))

    def on_using_directive(self, node: Node) -> None:
        path = re.sub(r"^(?:global\s+)?using\s+(?:static\s)?", "", self.text(node)).rstrip(";")
        if alias := self.field(node, "name"):
            self.bind(alias, path.partition("=")[2], node)
        else:
            self.bind(ANY_NAME, f"{path}.{ANY_NAME}", node)


READER = CSharpSurroundings
