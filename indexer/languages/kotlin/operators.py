"""The calls that Kotlin's operators and delegated properties stand for."""

from __future__ import annotations

from collections.abc import Iterable

from tree_sitter import Node

from ...extraction.expressions import UNKNOWN, Expression, Member, Result, Special
from ...extraction.extractor import ExtractorPart, children, first_child, last_child
from ...extraction.facts import CALLS
from . import forms
from .nodes import last_operand

BINARY = {"+": "plus", "-": "minus", "*": "times", "/": "div", "%": "rem", "..": "rangeTo"} | dict.fromkeys(
    ("<", ">", "<=", ">="), "compareTo"
)
UNARY = {"-": "unaryMinus", "+": "unaryPlus", "!": "not", "++": "inc", "--": "dec"}


class Operators(ExtractorPart):
    def add(self, node: Node, sign: Node, owner: Expression, name: str, passed: Iterable[Node] = ()) -> Result:
        """Record the call of `owner.name` that an operator, a loop or a destructuring stands for."""
        return Result(self.extractor.add_site(CALLS, node, sign, Member(owner, name), map(self.expression, passed)))

    def delegated(self, delegate: Node, is_variable: bool) -> Expression:
        """Record the calls behind `by`, and return the value of the property."""
        holder, keyword = self.expression(last_child(delegate)), delegate.children[0]
        if is_variable:
            self.extractor.add_site(CALLS, keyword, keyword, Member(holder, "setValue"), [UNKNOWN] * 3)
        provided = self.extractor.add_site(CALLS, keyword, keyword, Member(holder, "provideDelegate"), [UNKNOWN] * 2)
        holder = Special(forms.DELEGATED, (Result(provided), holder))
        return Result(self.extractor.add_site(CALLS, delegate, keyword, Member(holder, "getValue"), [UNKNOWN] * 2))

    def on_binary(self, node: Node) -> None:
        written = children(node)
        operator = next((part for part in node.children if not part.is_named), None)
        if operator is None or len(written) != 2:
            return
        left, right = written
        if operator.type in ("in", "!in"):
            self.add(operator, operator, self.expression(right), "contains", [last_operand(left) or left])
        elif name := BINARY.get(operator.type):
            name = "rangeUntil" if self.extractor.source.startswith(b"..<", operator.start_byte) else name
            self.add(node, operator, self.expression(left), name, [right])

    def on_range_test(self, node: Node) -> None:
        """Record the call behind `in` in a branch of a `when`."""
        self.extractor.add_site(
            CALLS, node, node.children[0], Member(self.expression(last_child(node)), "contains"), [UNKNOWN]
        )

    def on_unary(self, node: Node) -> None:
        operator, operand = node.child(0), last_child(node)
        if node.type == "postfix_expression":
            operator, operand = node.children[-1], first_child(node)
        if operator and operand and operator.type in UNARY and not operand.type.endswith("_literal"):
            self.add(node, operator, self.expression(operand), UNARY[operator.type])

    def on_indexing(self, node: Node) -> None:
        if suffix := last_child(node):
            self.add(node, suffix, self.expression(last_operand(first_child(node))), "get", children(suffix))
