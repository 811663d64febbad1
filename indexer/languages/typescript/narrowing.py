"""Remembers what tests have shown of a variable or a path, and for which stretch of the source."""

from __future__ import annotations

from typing import NamedTuple

from tree_sitter import Node

from ...extraction.expressions import Expression, Special
from ...extraction.extractor import Extractor, parts
from ..spec import Language
from .vocabulary import PRIMITIVES, Form

_PATHS = frozenset({"identifier", "member_expression", "this"})
_EXITS = frozenset({"return_statement", "throw_statement", "continue_statement", "break_statement"})
_TAGS = frozenset({"string", "member_expression"})
_LONGEST_PATH = 80
_MOST_TESTS = 8


class _Finding(NamedTuple):
    start: int
    end: int
    form: Form
    operands: tuple[Expression, ...]
    text: str = ""


class NarrowingExtractor(Extractor):
    def __init__(self, language: Language, source: bytes) -> None:
        super().__init__(language, source)
        self._findings: dict[bytes, list[_Finding]] = {}
        self._branches_read: set[int] = set()

    def narrowed(self, node: Node, value: Expression) -> Expression:
        start, end = node.byte_range
        for finding in self._findings.get(self.source[start:end], ()) if end - start <= _LONGEST_PATH else ():
            if finding.start <= start < finding.end:
                value = Special(finding.form, (value, *finding.operands), finding.text)
        return value

    def forget(self, path: str, at: int) -> None:
        """An assignment ends what was known."""
        if findings := self._findings.get(path.encode()):
            findings[:] = [one._replace(end=min(one.end, at)) if one.start < at else one for one in findings]

    def on_branch(self, node: Node) -> None:
        if node.id in self._branches_read:
            return
        self._branches_read.add(node.id)
        field = node.child_by_field_name
        condition, taken, other = field("condition"), field("consequence") or field("body"), field("alternative")
        if taken is None:
            return
        self.assume(condition, True, *taken.byte_range)
        last = parts(taken)[-1:] if taken.type == "statement_block" else [taken]
        if last and last[0].type in _EXITS:
            self.assume(condition, False, taken.end_byte, max(self.block_end(), node.end_byte))
        elif other is not None:
            self.assume(condition, False, *other.byte_range)

    def on_logical(self, node: Node) -> None:
        field = node.child_by_field_name
        if right := field("right"):
            self.assume(field("left"), self.text(field("operator")) == "&&", *right.byte_range)

    def on_switch(self, node: Node) -> None:
        for subject in parts(node.child_by_field_name("value")):
            tags: list[Node] = []
            for case in parts(node.child_by_field_name("body")):
                tag = case.child_by_field_name("value")
                if tag is not None and subject.type == "true":
                    self.assume(tag, True, tag.end_byte, case.end_byte)
                tags = [*tags, tag] if tag else []
                if case.child_by_field_name("body"):
                    self._note_tags(Form.TAGGED, subject, tags, *case.byte_range)
                    tags = []

    def block_end(self) -> int:
        return self._open_scopes[-1][1]

    def assume(self, test: Node | None, holds: bool, start: int, end: int, depth: int = _MOST_TESTS) -> None:
        if test is None or not depth:
            return
        field = test.child_by_field_name
        match test.type, self.text(field("operator")):
            case "parenthesized_expression", _:
                self.assume(test.named_child(0), holds, start, end, depth - 1)
            case "unary_expression", "!":
                self.assume(field("argument"), not holds, start, end, depth - 1)
            case "binary_expression", ("&&" | "||") as operator if holds == (operator == "&&"):
                self.assume(field("left"), holds, start, end, depth - 1)
                self.assume(field("right"), holds, start, end, depth - 1)
            case "binary_expression", "||":
                self._note_alternatives(test, start, end)
            case "binary_expression", "instanceof":
                tested = Special(Form.INSTANCE, (self.expression(field("right")),))
                self._note(field("left"), _Finding(start, end, Form.IS if holds else Form.IS_NOT, (tested,)))
            case "binary_expression", ("===" | "==" | "!==" | "!=") as operator:
                if (subject := field("left")) and (tag := field("right")):
                    self._note_comparison(subject, tag, holds == (operator[0] == "="), start, end)
            case "call_expression", _:
                self.note_guard(test, holds, start, end)

    def note_guard(self, call: Node, holds: bool, start: int, end: int) -> None:
        passed, callee = parts(call.child_by_field_name("arguments")), call.child_by_field_name("function")
        subject = passed[0] if passed else callee and callee.child_by_field_name("object")
        form = Form.PASSED if holds else Form.FAILED
        self._note(subject, _Finding(start, end, form, (self.result_of(call),), "0" if passed else "this"))

    def _note_alternatives(self, test: Node, start: int, end: int) -> None:
        """`x instanceof A || x instanceof B`."""
        options: list[Node] = []
        while self.text(test.child_by_field_name("operator")) == "||" and len(both := parts(test)) == 2:
            if len(options) == _MOST_TESTS:
                return
            test = both[0]
            options.append(both[1])
        options.append(test)
        subject = test.child_by_field_name("left")
        if all(self.text(option).startswith(f"{self.text(subject)} instanceof ") for option in options):
            classes = (self.expression(option.child_by_field_name("right")) for option in options)
            self._note(subject, _Finding(start, end, Form.IS, tuple(Special(Form.INSTANCE, (one,)) for one in classes)))

    def _note_comparison(self, subject: Node, tag: Node, is_equal: bool, start: int, end: int) -> None:
        if subject.type == "unary_expression" and (primitive := PRIMITIVES.get(self.text(tag)[1:-1])):
            finding = _Finding(start, end, Form.IS if is_equal else Form.IS_NOT, (primitive,))
            self._note(subject.child_by_field_name("argument"), finding)
        else:
            self._note_tags(Form.TAGGED if is_equal else Form.NOT_TAGGED, subject, [tag], start, end)

    def _note_tags(self, form: Form, subject: Node, tags: list[Node], start: int, end: int) -> None:
        if subject.type == "member_expression" and tags and all(tag.type in _TAGS for tag in tags):
            name = self.text(subject.child_by_field_name("property"))
            finding = _Finding(start, end, form, tuple(map(self.expression, tags)), name)
            self._note(subject.child_by_field_name("object"), finding)

    def _note(self, subject: Node | None, finding: _Finding) -> None:
        if subject is not None and subject.type in _PATHS and subject.end_byte - subject.start_byte <= _LONGEST_PATH:
            path = self.source[subject.start_byte : subject.end_byte]
            holding = [one for one in self._findings.get(path, ()) if one.end > subject.start_byte]
            self._findings[path] = [*holding[-_MOST_TESTS:], finding]
