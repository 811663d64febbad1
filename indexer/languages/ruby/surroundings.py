from __future__ import annotations

import re

from tree_sitter import Node

from ..surroundings_reader import ANY_NAME, Effect, SurroundingsReader, span_of

_SECTIONS = ("public", "private", "protected", "module_function")
_BY_NAME = {"private_class_method": "private", "public_class_method": "public", "private_constant": "private"}
_REPLACING = ("alias_method", "define_method", "remove_method", "undef_method", "remove_const")


class RubySurroundings(SurroundingsReader):
    blocks = "body_statement then else elsif begin argument_list call"
    classes = "class module singleton_class"
    branches = "if unless"

    def read(self) -> None:
        self._given: dict[str, tuple[str, Node]] = {}
        self._defined: dict[str, list[Node]] = {}
        self._sections: dict[str, tuple[str, Node]] = {}
        super().read()
        for name, (level, shown) in self._given.items():
            for node in self._defined.get(name, ()) if level != "public" else ():
                self.access.append(Effect("", level, span_of(shown), span_of(node)))

    def on_comment(self, node: Node) -> None:
        if re.match(rb"#\s*frozen_string_literal:\s*true", node.text or b""):
            self.attributes.append(Effect("frozen", "frozen_string_literal", span_of(node), self.everywhere))

    def on_body_statement(self, _node: Node) -> None:
        self._sections.pop(self.owner, None)

    def on_identifier(self, node: Node) -> None:
        if self.text(node) in _SECTIONS:
            self._sections[self.owner] = self.text(node), node

    def on_method(self, node: Node) -> None:
        name = self.field(node, "name")
        self._define(name, node)
        if section := self._sections.get(self.owner):
            self._given.setdefault(self.owner + name, section)

    def on_singleton_method(self, node: Node) -> None:
        # The owner inside `class << self` has a second dot too.
        self._define("." + self.field(node, "name"), node)

    def on_assignment(self, node: Node) -> None:
        self._define(self.field(node, "left"), node)

    def on_alias(self, node: Node) -> None:
        self.rebind(self.field(node, "name").lstrip(":"), node)

    def on_undef(self, node: Node) -> None:
        for child in node.named_children:
            self.rebind(self.text(child).lstrip(":"), node)

    def on_call(self, node: Node) -> None:
        super().on_call(node)
        method, arguments = self.field(node, "method"), node.child_by_field_name("arguments")
        if arguments is None or node.child_by_field_name("receiver"):
            return
        names = [(self.field(child, "name") or self.text(child)).strip(":'\"") for child in arguments.named_children]
        if method in _SECTIONS or method in _BY_NAME:
            owner = self.owner + ("." if method.endswith("class_method") else "")
            self._given |= {owner + name: (_BY_NAME.get(method, method), node) for name in names}
        elif method in _REPLACING and names:
            self.rebind(names[0], node)
        elif method == "require" and names:
            self.bind(ANY_NAME, f"{names[0]}.{ANY_NAME}", node)
        elif re.fullmatch(r"include|prepend|extend|using|\w*(?:before|around|after)_action", method) and names:
            self.add_attribute(f"{method} {names[0]}", node, span_of(node.parent or node))

    def _define(self, name: str, node: Node) -> None:
        self._defined.setdefault(self.owner + name, []).append(node)
        self.rebind(name, node)

    def dotted_name(self, qualified: str, traits: tuple[str, ...]) -> str:
        owner, _, name = qualified.replace("::", ".").rpartition(".")
        return f"{owner}..{name}" if "static" in traits else qualified.replace("::", ".")

    def rebind(self, name: str, node: Node) -> None:
        super().rebind(name.replace("::", "."), node)


READER = RubySurroundings
