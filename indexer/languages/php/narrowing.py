"""What PHP's tests say of types where they hold, and where they fail."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from tree_sitter import Node

from ...extraction.expressions import Expression, Name, Special
from ...extraction.extractor import ExtractorPart, first_child, last_child
from . import forms
from .forms import EXCLUDED, NARROWED, either
from .reading import CLASS_NAMES, ExpressionReader

_TYPE_TEST = re.compile(rb"instanceof|is_a\(|is_subclass_of\(", re.IGNORECASE)
_AROUND_SUBJECT = ("parenthesized_expression", "assignment_expression")
_AND, _OR = ("&&", "and"), ("||", "or")
_DEEPEST_TEST = 16
# Each builds on the one before, so a long chain of tests would pass the limit on depth.
_MOST_EXCLUSIONS = 16


class Fact(NamedTuple):
    subject: str
    """The text of the tested expression."""
    form: str
    """`NARROWED` or `EXCLUDED`."""
    type: Expression


class Narrowing(ExtractorPart):
    """The reader of tests, which gives variables narrower types for a stretch of code."""

    reader: ExpressionReader

    def __post_init__(self) -> None:
        super().__post_init__()
        self._exclusions: Counter[tuple[int, str]] = Counter()
        self._type_tests = [found.start() for found in _TYPE_TEST.finditer(self.extractor.source)]

    def tests_a_type(self, node: Node) -> bool:
        tests = self._type_tests
        index = bisect_left(tests, node.start_byte)
        return index < len(tests) and tests[index] < node.end_byte

    def narrow(self, facts: list[Fact], tested_at: int, span: range) -> None:
        for fact in facts:
            if not is_variable(fact.subject):
                self.reader.narrow(fact.subject, span, fact.form, fact.type)
        for name in filter(is_variable, dict.fromkeys(fact.subject for fact in facts)):
            if all(fact.form == EXCLUDED for fact in facts if fact.subject == name):
                self._exclusions[self.extractor.scope, name] += 1
                if self._exclusions[self.extractor.scope, name] > _MOST_EXCLUSIONS:
                    continue
            self.bind(name, value_at(name, tested_at, facts), span.start, sure_until=span.stop, temporary=True)

    def on_logical(self, node: Node) -> None:
        left, right = node.child_by_field_name("left"), node.child_by_field_name("right")
        if left is not None and right is not None and self.tests_a_type(left):
            facts = self.facts(left, self._operator(node) in _AND)
            self.narrow(facts, left.end_byte, range(right.start_byte, right.end_byte))

    def facts(self, test: Node | None, holds: bool, depth: int = 0) -> list[Fact]:
        """Return what is known of types where a test holds, or where it fails."""
        if test is None or depth >= _DEEPEST_TEST or not self.tests_a_type(test):
            return []
        field = test.child_by_field_name
        if test.type == "parenthesized_expression":
            return self.facts(first_child(test), holds, depth + 1)
        if test.type == "unary_op_expression" and self.extractor.source.startswith(b"!", test.start_byte):
            return self.facts(last_child(test), not holds, depth + 1)
        if test.type == "function_call_expression" and len(passed := self.reader.arguments(test)) == 2:
            is_test = self.text(field("function")).lstrip("\\").lower() in ("is_a", "is_subclass_of")
            return self.instance_facts(passed[0], passed[1]) if is_test and holds else []
        left, right, operator = field("left"), field("right"), self._operator(test)
        if left is None or right is None:
            return []
        if operator == "instanceof" and right.type in CLASS_NAMES:
            tested = self.reader.namespace.class_named(self.text(right))
            return [Fact(self._subject(left), NARROWED if holds else EXCLUDED, tested)]
        if operator in ("===", "==") and left.type == "boolean":
            return self.facts(right, holds == (self.text(left).lower() == "true"), depth + 1)
        if operator not in _AND + _OR:
            return []
        sides = [self.facts(left, holds, depth + 1), self.facts(right, holds, depth + 1)]
        return sides[0] + sides[1] if (operator in _AND) == holds else any_of(sides)

    def instance_facts(self, value: Node, cls: Node) -> list[Fact]:
        """Return the fact that one argument is an instance of the class that another names."""
        return [Fact(self._subject(value), NARROWED, Special(forms.DYNAMIC_CLASS, (self.expression(cls),)))]

    def _subject(self, node: Node) -> str:
        while node.type in _AROUND_SUBJECT and (inner := first_child(node)):
            node = inner
        return self.text(node)

    def _operator(self, node: Node) -> str:
        return self.text(node.child_by_field_name("operator")).lower()


def is_variable(text: str) -> bool:
    return text.startswith("$") and text[1:].isidentifier() and text != "$this"


def value_at(name: str, position: int, facts: Iterable[Fact] = ()) -> Expression:
    """Return what a variable holds at a byte, given some facts."""
    value = Special(forms.AT, (Name(name),), str(position))
    for fact in facts:
        if fact.subject == name:
            value = Special(fact.form, (value, fact.type))
    return value


def any_of(alternatives: list[list[Fact]]) -> list[Fact]:
    """Return what holds if one of the alternatives does: a subject that all narrow has one of their types."""
    types = [{fact.subject: fact.type for fact in facts if fact.form == NARROWED} for facts in alternatives]
    shared = [subject for subject in types[0] if all(subject in known for known in types)]
    return [Fact(subject, NARROWED, either([known[subject] for known in types])) for subject in shared]
