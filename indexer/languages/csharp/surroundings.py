from __future__ import annotations

import re

from tree_sitter import Node

from ....core import limits
from ..surroundings_reader import ANY_NAME, Effect, SurroundingsReader


class CSharpSurroundings(SurroundingsReader):
    blocks = "namespace_declaration file_scoped_namespace_declaration declaration_list"
    library = r"(?:System|Microsoft)\.\w+|\w*"
    idle_attributes = r"SuppressMessage"

    def read(self) -> None:
        self.read_directives(self.source)
        super().read()

    def read_directive(self, word: str, rest: str, shown: range) -> None:
        if word == "nullable":
            self.attributes.append(Effect(word, f"#nullable {rest}", shown, self.everywhere[shown.start :]))

    def on_using_directive(self, node: Node) -> None:
        path = re.sub(r"^(?:global\s+)?using\s+(?:static\s)?", "", self.text(node)).rstrip(";")
        if not (alias := self.field(node, "name")):
            self.bind(ANY_NAME, f"{path}.{ANY_NAME}", node)
        elif not self._is_in_later_branch(node):
            self.bind(alias, path.partition("=")[2], node)

    def _is_in_later_branch(self, node: Node) -> bool:
        """Tell whether a node follows an `#else` or an `#elif`. Notes record only an alias's first meaning."""
        first = self.conditions[: limits.SCOPE_DEPTH]
        return any(node.start_byte in effect.scope and effect.shown.start not in effect.scope for effect in first)


READER = CSharpSurroundings
