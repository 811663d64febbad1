"""Control-flow narrowing: what conditions prove about a variable or a property path, and over which bytes."""

from __future__ import annotations

from msgspec import Struct
from tree_sitter import Node

from ...extraction.expressions import Expression, Special
from ...extraction.extractor import ExtractorPart, children
from .vocabulary import PRIMITIVES, Form

_PATHS = frozenset({"identifier", "member_expression", "this"})
_EXITS = frozenset({"return_statement", "throw_statement", "continue_statement", "break_statement"})
_TAGS = frozenset({"string", "member_expression"})
_LONGEST_PATH = 80
_MOST_TESTS = 8


class _Refinement(Struct):
    """What a condition proves about a value between the bytes `start` and `end`."""

    start: int
    end: int
    form: str
    operands: tuple[Expression, ...]
    text: str = ""


class Narrowing(ExtractorPart):
    """The refinements that conditions make, recorded so that they apply to later uses of the same path."""

    _refinements: dict[bytes, list[_Refinement]] = {}
    _branches_read: set[int] = set()

    def apply(self, node: Node, value: Expression) -> Expression:
        """Wrap `value`, read from `node`, in each refinement that holds there."""
        start, end = node.byte_range
        known = self._refinements.get(self.extractor.source[start:end], ()) if end - start <= _LONGEST_PATH else ()
        for refinement in known:
            if refinement.start <= start < refinement.end:
                value = Special(refinement.form, (value, *refinement.operands), refinement.text)
        return value

    def forget(self, path: str, at: int) -> None:
        """End the refinements of `path` at the byte `at`, where it is assigned."""
        for known in self._refinements.get(path.encode(), ()):
            if known.start < at:
                known.end = min(known.end, at)

    def assume_asserted(self, call: Node, condition: Node) -> None:
        """Assume, for the rest of the block, that a call such as `assert(condition)` has succeeded."""
        self._assume(condition, True, call.end_byte, self.extractor.scope_end)
        self._note_guard(call, True, call.end_byte, self.extractor.scope_end)

    def on_branch(self, node: Node) -> None:
        if node.id in self._branches_read:
            return
        self._branches_read.add(node.id)
        field = node.child_by_field_name
        condition, taken, other = field("condition"), field("consequence") or field("body"), field("alternative")
        if taken is None:
            return
        self._assume(condition, True, *taken.byte_range)
        last = children(taken)[-1:] if taken.type == "statement_block" else [taken]
        if last and last[0].type in _EXITS:
            self._assume(condition, False, taken.end_byte, max(self.extractor.scope_end, node.end_byte))
        elif other is not None:
            self._assume(condition, False, *other.byte_range)

    def on_logical(self, node: Node) -> None:
        field = node.child_by_field_name
        if right := field("right"):
            self._assume(field("left"), self.text(field("operator")) == "&&", *right.byte_range)

    def on_switch(self, node: Node) -> None:
        for subject in children(node.child_by_field_name("value")):
            tags: list[Node] = []
            for case in children(node.child_by_field_name("body")):
                tag = case.child_by_field_name("value")
                if tag is not None and subject.type == "true":
                    self._assume(tag, True, tag.end_byte, case.end_byte)
                tags = [*tags, tag] if tag else []
                if case.child_by_field_name("body"):
                    self._note_tags(Form.TAGGED, subject, tags, *case.byte_range)
                    tags = []

    def _assume(self, test: Node | None, holds: bool, start: int, end: int, depth: int = _MOST_TESTS) -> None:
        """Record what follows, between `start` and `end`, if `test` is known to be `holds`."""
        if test is None or not depth:
            return
        field = test.child_by_field_name
        match test.type, self.text(field("operator")):
            case "parenthesized_expression", _:
                self._assume(test.named_child(0), holds, start, end, depth - 1)
            case "unary_expression", "!":
                self._assume(field("argument"), not holds, start, end, depth - 1)
            case "binary_expression", ("&&" | "||") as operator if holds == (operator == "&&"):
                self._assume(field("left"), holds, start, end, depth - 1)
                self._assume(field("right"), holds, start, end, depth - 1)
            case "binary_expression", "||":
                self._note_alternatives(test, start, end)
            case "binary_expression", "instanceof":
                tested = Special(Form.INSTANCE, (self.expression(field("right")),))
                self._note(field("left"), _Refinement(start, end, Form.IS if holds else Form.IS_NOT, (tested,)))
            case "binary_expression", ("===" | "==" | "!==" | "!=") as operator:
                if (subject := field("left")) and (tag := field("right")):
                    self._note_comparison(subject, tag, holds == (operator[0] == "="), start, end)
            case "call_expression", _:
                self._note_guard(test, holds, start, end)

    def _note_guard(self, call: Node, holds: bool, start: int, end: int) -> None:
        passed, callee = children(call.child_by_field_name("arguments")), call.child_by_field_name("function")
        subject = passed[0] if passed else callee and callee.child_by_field_name("object")
        form = Form.PASSED if holds else Form.FAILED
        self._note(subject, _Refinement(start, end, form, (self.extractor.result_of(call),), "0" if passed else "this"))

    def _note_alternatives(self, test: Node, start: int, end: int) -> None:
        """Record what `x instanceof A || x instanceof B` proves."""
        options: list[Node] = []
        while self.text(test.child_by_field_name("operator")) == "||" and len(both := children(test)) == 2:
            if len(options) == _MOST_TESTS:
                return
            test = both[0]
            options.append(both[1])
        options.append(test)
        subject = test.child_by_field_name("left")
        if all(self.text(option).startswith(f"{self.text(subject)} instanceof ") for option in options):
            classes = (self.expression(option.child_by_field_name("right")) for option in options)
            instances = tuple(Special(Form.INSTANCE, (cls,)) for cls in classes)
            self._note(subject, _Refinement(start, end, Form.IS, instances))

    def _note_comparison(self, subject: Node, tag: Node, is_equal: bool, start: int, end: int) -> None:
        if subject.type == "unary_expression" and (primitive := PRIMITIVES.get(self.text(tag)[1:-1])):
            refinement = _Refinement(start, end, Form.IS if is_equal else Form.IS_NOT, (primitive,))
            self._note(subject.child_by_field_name("argument"), refinement)
        else:
            self._note_tags(Form.TAGGED if is_equal else Form.NOT_TAGGED, subject, [tag], start, end)

    def _note_tags(self, form: str, subject: Node, tags: list[Node], start: int, end: int) -> None:
        if subject.type == "member_expression" and tags and all(tag.type in _TAGS for tag in tags):
            name = self.text(subject.child_by_field_name("property"))
            refinement = _Refinement(start, end, form, tuple(map(self.expression, tags)), name)
            self._note(subject.child_by_field_name("object"), refinement)

    def _note(self, subject: Node | None, refinement: _Refinement) -> None:
        if subject is not None and subject.type in _PATHS and subject.end_byte - subject.start_byte <= _LONGEST_PATH:
            path = self.extractor.source[subject.start_byte : subject.end_byte]
            holding = [known for known in self._refinements.get(path, ()) if known.end > subject.start_byte]
            self._refinements[path] = [*holding[-_MOST_TESTS:], refinement]
