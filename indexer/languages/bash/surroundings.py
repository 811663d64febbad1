from __future__ import annotations

import re

from tree_sitter import Node

from ..surroundings_reader import Effect, SurroundingsReader, span_of

_OPTIONS = {"e": "errexit", "u": "nounset", "f": "noglob", "C": "noclobber"}


class BashSurroundings(SurroundingsReader):
    blocks = "elif_clause else_clause declaration_command list"
    branches = "if_statement"
    redefinitions = "function_definition variable_assignment"

    def on_command(self, node: Node) -> None:
        if self.field(node, "name") != "set":
            return
        said = self.text(node)
        letters = "".join(re.findall(r"\s-(\w+)", said))
        options = [*(_OPTIONS[letter] for letter in letters if letter in _OPTIONS), *re.findall(r"-\w*o\s+(\w+)", said)]
        self.attributes += (Effect(name, f"set -o {name}", span_of(node), self.everywhere) for name in options)

    def on_unset_command(self, node: Node) -> None:
        for child in node.named_children:
            self.rebind(self.text(child), node)

    def on_declaration_command(self, node: Node) -> None:
        for child in node.named_children if node.children[0].type == "export" else ():
            if child.type == "variable_name":
                self.export(self.text(child), "exported", node)


READER = BashSurroundings
