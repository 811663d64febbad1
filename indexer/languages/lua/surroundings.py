from __future__ import annotations

import re

from tree_sitter import Node

from ..surroundings_reader import SurroundingsReader

_REQUIRE = re.compile(r"""require[\s(]*["']([^"']+)["'][\s)]*((?:\.\w+)*)""")


class LuaSurroundings(SurroundingsReader):
    blocks = "block elseif_statement else_statement do_statement variable_declaration"
    branches = "if_statement"
    redefinitions = "function_declaration"
    on_function_call = SurroundingsReader.on_call

    def rebind(self, name: str, node: Node) -> None:
        super().rebind(name.replace(":", "."), node)

    def on_assignment_statement(self, node: Node) -> None:
        targets, values = node.named_children[0], node.named_children[-1]
        for target, value in zip(targets.named_children, values.named_children, strict=False):
            if found := _REQUIRE.fullmatch(self.text(value)):
                self.bind(self.text(target), found[1] + found[2], node)
            self.rebind(self.text(target), node)


READER = LuaSurroundings
