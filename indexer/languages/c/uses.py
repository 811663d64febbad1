"""The calls and references in a syntax tree of C or C++."""

from __future__ import annotations

from tree_sitter import Node

from ....core.code import EdgeKind
from ...extraction.expressions import UNKNOWN, Applied, Expression, Name, Special, Typed
from ...extraction.extractor import parts
from ...extraction.facts import Site
from ...languages.spec import Language
from . import forms
from .classes import TypeReader
from .reading import CASTS

_LONGEST_CHAIN = 120


class UseReader(TypeReader):
    def __init__(self, language: Language, source: bytes) -> None:
        super().__init__(language, source)
        self._chains: dict[bytes, Expression] = {}

    def on_call(self, node: Node) -> None:
        callee = node.child_by_field_name("function")
        while callee is not None and callee.type == "parenthesized_expression" and callee.named_child_count:
            callee = callee.named_child(0)
        if callee is None or node.id in self.claimed:
            return
        if not self.is_cpp and callee.type == "identifier":
            self._add_plain_call(node, callee)
            return
        named = callee.child_by_field_name("field") if callee.type == "field_expression" else callee
        name = self.final_name(named) or callee
        self.claimed.update((callee.id, name.id))
        if callee.type == "primitive_type" or (callee.type == "template_function" and self.text(name) in CASTS):
            return
        arguments = map(self.expression, parts(node.child_by_field_name("arguments"))) if self.is_cpp else ()
        self.add_site(EdgeKind.CALLS, node, name, self.expression(callee), arguments, (), self.type_arguments(named))

    def on_creation(self, node: Node) -> None:
        field = node.child_by_field_name
        self.construct(
            node, field("type"), [self.expression(one) for one in parts(field("arguments") or field("value"))]
        )

    def on_initializer(self, node: Node) -> None:
        named, *_, passed = parts(node)
        if name := self.final_name(named):
            written = self.path(named)
            target = Special(forms.INITIALIZED, (written.base if type(written) is Applied else written,))
            self.add_site(EdgeKind.CONSTRUCTS, node, name, target, map(self.expression, parts(passed)))

    def on_member(self, node: Node) -> None:
        if node.id not in self.claimed and (name := node.child_by_field_name("field")):
            spelled = self.source[node.start_byte : min(node.end_byte, node.start_byte + _LONGEST_CHAIN)]
            if (written := self._chains.get(spelled)) is None:
                written = self.expression(node)
                if b"(" not in spelled and len(spelled) < _LONGEST_CHAIN:
                    self._chains[spelled] = written
            self._add_use(name, written)

    def on_qualified(self, node: Node) -> None:
        if node.id not in self.claimed and (name := self.final_name(node)) and name.id not in self.claimed:
            self.claimed.add(name.id)
            self.add_reference(name, self.expression(node))

    def on_identifier(self, node: Node) -> None:
        spelled = self.source[node.start_byte : node.end_byte]
        if spelled not in self.variables and node.id not in self.claimed:
            self._add_use(node, Name(spelled.decode(errors="replace")))

    def on_type_name(self, node: Node) -> None:
        if node.start_byte >= self.skipped_until and node.id not in self.claimed:
            self._add_use(node, Typed(Name(self.text(node))))

    def _add_use(self, name: Node, written: Expression) -> None:
        row, column = name.start_point
        self.sites.append(Site(EdgeKind.REFERENCES, written, self.scope, row + 1, column, name.start_byte))

    def _add_plain_call(self, node: Node, name: Node) -> None:
        """With no overloads, an argument matters only as a function that a macro may call."""
        self.claimed.add(name.id)
        passed = []
        for argument in (node.child_by_field_name("arguments") or name).named_children:
            spelled = self.source[argument.start_byte : argument.end_byte] if argument.type == "identifier" else b""
            is_named = spelled and not spelled.isupper() and spelled not in self.variables
            passed.append(Name(spelled.decode(errors="replace")) if is_named else UNKNOWN)
        while passed and passed[-1] is UNKNOWN:
            passed.pop()
        self.add_site(EdgeKind.CALLS, node, name, Name(self.text(name)), passed)
