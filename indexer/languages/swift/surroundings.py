from __future__ import annotations

from tree_sitter import Node

from ..surroundings_reader import ANY_NAME, SurroundingsReader


class SwiftSurroundings(SurroundingsReader):
    same_library = ("Foundation FoundationEssentials",)

    def read(self) -> None:
        super().read()
        self.read_directives(self.source)

    def on_import_declaration(self, node: Node) -> None:
        *_, before, path = ["", *self.text(node).split()]
        self.bind_paths(f"{path}.{ANY_NAME}" if before == "import" else path, ".", node)


READER = SwiftSurroundings
