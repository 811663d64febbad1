from __future__ import annotations

import re

from tree_sitter import Node

from ..surroundings_reader import SurroundingsReader

_REQUIRE = re.compile(r"""(?:await\s+|\w+\()?(?:require|import)\s*\(\s*["'`]([^"'`]+)["'`]\s*,?\s*\)\)?([\w$.\s]*)""")
_EXPORTS = re.compile(r"(?:module\s*\.\s*)?exports\b\.?")
_NAME = re.compile(r"[\w$]+")


class ScriptSurroundings(SurroundingsReader):
    blocks = (
        "statement_block else_clause catch_clause export_statement expression_statement assignment_expression "
        "lexical_declaration variable_declaration class_body"
    )
    classes = "class_declaration abstract_class_declaration internal_module"
    branches = "if_statement try_statement"
    redefinitions = "function_declaration generator_function_declaration"
    library = r"(?:@[\w.-]+/)?[\w-]*"
    builtins = (
        "Array Blob Buffer Date Error Event File FormData Headers JSON Map Math Number Object Promise Request Response "
        "Set String URL URLSearchParams WebSocket atob btoa console crypto fetch isNaN parseFloat parseInt performance "
        "process setInterval setTimeout structuredClone"
    )
    builtin_origins = r"(?:buffer|console|perf_hooks|process|timers|url)(?:\.|$)"
    on_call_expression = SurroundingsReader.on_call

    def read(self) -> None:
        self._shared: set[str] = set()
        super().read()

    def on_import_statement(self, node: Node) -> None:
        module, pending = self.field(node, "source")[1:-1], list(node.named_children)
        while pending:
            part = pending.pop()
            if part.type == "import_specifier":
                name = self.field(part, "name")
                self._bind(self.field(part, "alias") or name, module, name, node)
            elif part.type == "import_require_clause":
                self._bind(self.text(part.named_children[0]), self.field(part, "source")[1:-1], "", node)
            elif part.type == "identifier":
                self._bind(self.text(part), module, "", node)
            else:
                pending += part.named_children

    def on_variable_declarator(self, node: Node) -> None:
        name, value = node.child_by_field_name("name"), node.child_by_field_name("value")
        if name and value and not self._read_require(name, value, node) and _is_file_wide(node):
            self.rebind(self.text(name), node)

    def on_assignment_expression(self, node: Node) -> None:
        left, right = node.child_by_field_name("left"), node.child_by_field_name("right")
        if left is None or right is None:
            return
        self._read_require(left, right, node)
        target = self.text(left)
        exported = _EXPORTS.match(target)
        name = target[exported.end() :] if exported else target.replace(".prototype.", ".")
        if exported and right.type == "identifier":
            self._export(self.text(right), name or "default", node)
        elif exported and not name and right.type == "object":
            for item in right.named_children:
                value = item.child_by_field_name("value") or item
                if "identifier" in value.type:
                    self._export(self.text(value), self.field(item, "key") or self.text(value), item)
        else:
            self.rebind(name, node)

    def on_augmented_assignment_expression(self, node: Node) -> None:
        self.rebind(self.field(node, "left"), node)

    def on_unary_expression(self, node: Node) -> None:
        if self.field(node, "operator") == "delete":
            self.rebind(self.field(node, "argument").replace(".prototype.", "."), node)

    def on_method_definition(self, node: Node) -> None:
        # An accessor or a static method may share its name with another member.
        name = self.field(node, "name")
        if any(child.type in ("get", "set", "static") for child in node.children):
            self._shared.add(self.owner + name)
        elif self.owner + name not in self._shared:
            self.rebind(name, node)

    def on_export_statement(self, node: Node) -> None:
        for child in () if node.child_by_field_name("source") else node.named_children:
            if child.type == "identifier":
                self._export(self.text(child), "default", node)
            for item in child.named_children if child.type == "export_clause" else ():
                name = self.field(item, "name")
                self._export(name, self.field(item, "alias") or name, item)

    def on_string(self, node: Node) -> None:
        said = self.text(node)[1:-1]
        if said.startswith("use ") and node.parent and node.parent.type == "expression_statement":
            self.add_attribute(said, node)

    def _read_require(self, pattern: Node, value: Node, node: Node) -> bool:
        """Record the names that `pattern` takes from a `require`, and return whether `value` is one."""
        found = value.type != "arrow_function" and _REQUIRE.fullmatch(self.text(value))
        if not found:
            return False
        member = found[2].strip(". \n")
        if pattern.type == "identifier":
            self._bind(self.text(pattern), found[1], member, node)
        for item in pattern.named_children if pattern.type == "object_pattern" else ():
            if names := _NAME.findall(self.text(item).partition("=")[0]):
                self._bind(names[-1], found[1], f"{member}.{names[0]}".lstrip("."), node)
        return True

    def _bind(self, name: str, module: str, member: str, node: Node) -> None:
        module = module.removeprefix("node:")
        self.bind(name, module if member in ("", "default") else f"{module}.{member}", node)

    def _export(self, name: str, alias: str, node: Node) -> None:
        self.export(name, "exported" if alias == name else f"exported as {alias}", node)


def _is_file_wide(declarator: Node) -> bool:
    """Return whether it is a `var`, which replaces an earlier one of its name even from inside a block."""
    return declarator.parent is not None and declarator.parent.type == "variable_declaration"


READER = ScriptSurroundings
