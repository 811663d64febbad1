from __future__ import annotations

import builtins
import re

from tree_sitter import Node

from ..surroundings_reader import ANY_NAME, Effect, SurroundingsReader, span_of

# A definition under one of these adds to the earlier one of its name.
_EXTENDING = re.compile(r"@[\w.]*\b(?:setter|getter|deleter|register|overload|expression|(?:multi)?dispatch)\b")
_MODULE_SETTINGS = ("pytestmark", "__metaclass__", "__slots__")


class PythonSurroundings(SurroundingsReader):
    blocks = "block decorated_definition elif_clause else_clause except_clause finally_clause with_statement assignment"
    classes = "class_definition"
    branches = "if_statement try_statement"
    wildcard_names = r"(?!(?:self|cls)$)"
    builtins = " ".join(dir(builtins))
    builtin_origins = r"builtins\."
    same_library = ("typing typing_extensions collections",)
    bases_in_parentheses = True

    def on_import_statement(self, node: Node) -> None:
        for item in node.children_by_field_name("name"):
            alias, package = self.field(item, "alias"), self.text(item).partition(".")[0]
            self.bind(alias or package, self.field(item, "name") if alias else package, node)

    def on_import_from_statement(self, node: Node) -> None:
        module = self.field(node, "module_name")
        prefix = module if module.endswith(".") else f"{module}."
        for item in node.children_by_field_name("name"):
            name = self.field(item, "name") or self.text(item)
            self.bind(self.field(item, "alias") or name, prefix + name, node)
            self.rebind(self.field(item, "alias") or name, node)
        if any(child.type == "wildcard_import" for child in node.children):
            self.bind(ANY_NAME, prefix + ANY_NAME, node)

    def on_future_import_statement(self, node: Node) -> None:
        for name in map(self.text, node.children_by_field_name("name")):
            if name != "annotations":
                self.attributes.append(Effect(name, f"__future__.{name}", span_of(node), self.everywhere))

    def on_function_definition(self, node: Node) -> None:
        whole = node.parent if node.parent and node.parent.type == "decorated_definition" else node
        name = self.field(node, "name")
        if name != "_" and not _EXTENDING.search(self.text(range(whole.start_byte, node.start_byte))):
            self.rebind(name, whole)

    on_class_definition = on_function_definition

    def on_assignment(self, node: Node) -> None:
        left = self.field(node, "left")
        if left == "__all__":
            self._list_exports(node)
        elif left in _MODULE_SETTINGS:
            self.add_attribute(left, node, span_of(node.parent or node))
        elif node.child_by_field_name("right"):
            self._rebind_each(left, node)

    on_augmented_assignment = on_assignment

    def on_delete_statement(self, node: Node) -> None:
        self._rebind_each(self.text(node).removeprefix("del"), node)

    def on_call(self, node: Node) -> None:
        super().on_call(node)
        function = self.field(node, "function")
        if function in ("__all__.extend", "__all__.append"):
            self._list_exports(node)
        elif function in ("setattr", "delattr") and (found := re.match(r"\w+\(\s*([\w.]+),\s*.(\w+)", self.text(node))):
            self.rebind(f"{found[1]}.{found[2]}", node)

    def _list_exports(self, node: Node) -> None:
        for name in re.findall(r"""["'](\w+)["']""", self.text(node)):
            self.export(name, "exported in __all__", node)

    def _rebind_each(self, targets: str, node: Node) -> None:
        for target in targets.split(","):
            self.rebind(target.strip("()* \n"), node)


READER = PythonSurroundings
