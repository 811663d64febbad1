"""Calls and references, on top of the layers that read definitions. TypeScript and JavaScript share them all."""

from __future__ import annotations

import re

from tree_sitter import Node, Tree

from ....core.code import EdgeKind
from ....core.patterns import regex
from ...extraction.expressions import UNKNOWN, Expression, Imported, Member, Name, Special, Typed
from ...extraction.extractor import parts
from ...extraction.facts import FILE_SCOPE, Facts
from ...extraction.parsing import error_lines, parse
from .comments import declared_types
from .imports import ImportExtractor
from .reading import unwrapped
from .repairs import repaired
from .vocabulary import EXPORT, Form

_OBJECT_CALLS = frozenset({"inherits", "setPrototypeOf", "assign"})
_ASSERTION = regex(r"assert|invariant|ok$")
_WRAPPED = regex(rb"(?:\s|/\*.*?\*/|//[^\n]*\n)*+[!(]function\(", re.DOTALL)
_MINIFIED_BYTES = 20_000
_MINIFIED_LINE_BYTES = 500
_OUTLINE_DEPTH = 2


class TypeScriptExtractor(ImportExtractor):
    def parse(self) -> Tree:
        tree = super().parse()
        if not tree.root_node.has_error or (respelled := repaired(self.source, self.language.grammar)) == self.source:
            return tree
        return min(parse(self.language.grammar, respelled), tree, key=_lines_in_error)

    def outline(self) -> Tree:
        """A minified bundle that is one wrapping function has no top level to read."""
        self.is_partial = bool(_WRAPPED.match(self.source)) and _is_minified(self.source)
        return parse(self.language.grammar, b"") if self.is_partial else self.parse()

    def extract(self, tree: Tree) -> Facts:
        """Of a minified file, only the top level is read."""
        is_minified = _is_minified(self.source)
        if is_minified:
            self.capture_depth = _OUTLINE_DEPTH
        elif self.language.name == "javascript":
            self._bind_comment_types()
        facts = super().extract(tree)
        facts.generated = is_minified
        return facts

    def on_call(self, node: Node) -> None:
        callee, arguments = node.child_by_field_name("function"), node.child_by_field_name("arguments")
        if loaded := self.loaded_module(node):
            self.mark_module()
            self.add_site(EdgeKind.IMPORTS, node, arguments or node, Imported(loaded.module))
            return
        while callee is not None and callee.type in ("await_expression", "unary_expression"):
            callee = callee.named_child(0)  # The grammar binds these too tightly before type arguments.
        passed = parts(arguments) if arguments is not None and arguments.type == "arguments" else []
        name = self._add_call(EdgeKind.CALLS, node, callee, passed)
        if passed and name in _OBJECT_CALLS:
            self.note_object_call(name, passed)
        elif passed and _ASSERTION.match(name):
            self.assume(passed[0], True, node.end_byte, self.block_end())
            self.note_guard(node, True, node.end_byte, self.block_end())

    def on_new(self, node: Node) -> None:
        field = node.child_by_field_name
        self._add_call(EdgeKind.CONSTRUCTS, node, field("constructor"), parts(field("arguments")))

    def on_bare_decorator(self, node: Node) -> None:
        self._add_call(EdgeKind.CALLS, node, node, [])

    def on_element(self, node: Node) -> None:
        """`<Button>` calls `Button`. A lower-case name is an HTML tag."""
        tag = node.child_by_field_name("name")
        if tag is None:
            return
        if tag.type != "member_expression" and not self.text(tag)[:1].isupper():
            self.claimed.add(tag.id)
            return
        self._add_call(EdgeKind.CALLS, node, tag, [])
        properties = Special(Form.ARGUMENT, (self.result_of(node),), "0")
        for attribute in node.children_by_field_name("attribute"):
            if attribute.type == "jsx_attribute" and len(inside := parts(attribute)) == 2:
                self.expect(inside[1], Member(properties, self.text(inside[0])))

    def on_closing_element(self, node: Node) -> None:
        tag = node.child_by_field_name("name")
        while tag is not None:
            self.claimed.add(tag.id)
            tag = tag.child_by_field_name("object")

    def on_member(self, node: Node) -> None:
        is_type = node.type == "nested_type_identifier"
        name = node.child_by_field_name("name" if is_type else "property")
        if name is None:
            return
        if node.id not in self.claimed and name.id not in self.claimed:
            self._add_use(name, self.type(node) if is_type else self._target(node), is_type)
        self.claimed.add(name.id)

    def on_identifier(self, node: Node) -> None:
        if node.id not in self.claimed and not self._is_local_variable(name := self.text(node)):
            self._add_use(node, Name(name), node.type == "type_identifier")

    def _add_use(self, name: Node, target: Expression, is_type: bool) -> None:
        if is_type:
            if type(target) is not Name or not self._is_local_variable(target.name):
                self.add_site(EdgeKind.REFERENCES, name, name, Typed(target))
        elif type(target) is Imported:
            self.add_site(EdgeKind.IMPORTS, name, name, target)
        else:
            self.add_reference(name, target)

    def _add_call(self, kind: EdgeKind, node: Node, callee: Node | None, passed: list[Node]) -> str:
        """Answers the called name."""
        inner = unwrapped(callee)
        if inner is None:
            return ""
        self.claimed.add(inner.id)
        name = inner.child_by_field_name("property") or inner
        target = (
            self._target(callee or inner) if inner.type != "super" else Member(self.expression(inner), "constructor")
        )
        self.add_site(kind, node, name, target, map(self.expression, passed), (), self.type_arguments(node))
        for position, argument in enumerate(passed):
            self.expect(argument, Special(Form.ARGUMENT, (self.result_of(node),), str(position)))
        return "" if name.named_child_count else self.text(name)

    def _target(self, node: Node) -> Expression:
        """The name itself, whatever a test has shown of its value."""
        target = self.expression(node)
        while node.type in ("identifier", "member_expression") and isinstance(target, Special):
            target = target.operands[0] if target.operands else UNKNOWN
        return target

    def _bind_comment_types(self) -> None:
        for name, written in declared_types(self.source):
            self.bind(name, Special(Form.ALIAS, (written,)), scope=FILE_SCOPE)
            self.bind(EXPORT + name, Special(Form.ALIAS, (written,)), scope=FILE_SCOPE)


def _lines_in_error(tree: Tree) -> int:
    return sum(last - first + 1 for first, last in error_lines(tree.root_node))


def _is_minified(source: bytes) -> bool:
    """Most of it is in very long lines of code. One long string or table does not make it so."""
    if len(source) < _MINIFIED_BYTES:
        return False
    long_lines = [line for line in source.split(b"\n") if len(line) > _MINIFIED_LINE_BYTES]
    return sum(len(line) for line in long_lines if line.count(b"(") > len(line) // 200) > len(source) // 2


EXTRACTOR = TypeScriptExtractor
