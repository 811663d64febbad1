"""What PHP's variables hold from place to place: assignments, loops and branches."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Iterable

from tree_sitter import Node

from ....core import limits
from ...extraction.expressions import RECEIVER, UNKNOWN, Element, Expression, Name, Special, Typed
from ...extraction.extractor import ExtractorPart, children, first_child, last_child
from ...extraction.facts import CLASS_SCOPE, FILE_SCOPE, RETURNED
from . import forms
from .forms import NARROWED, SELF_TYPE, YIELDED, array_of, either
from .narrowing import Fact, Narrowing, any_of, value_at
from .reading import PROPERTIES, ExpressionReader

_LEAVING = re.compile(rb"(?:return|throw|exit|die)\b", re.IGNORECASE)
_JUMPING = re.compile(rb"(?:return|throw|exit|die|continue|break|goto)\b", re.IGNORECASE)
_NEXT_CODE = re.compile(rb"\s*")
_BEFORE_ARROW = re.compile(rb"\s*=>")
_BLOCKS = frozenset("compound_statement colon_block else_clause else_if_clause case_statement catch_clause".split())
_OWN_CLASS = (RECEIVER, Special(forms.CLASS, (SELF_TYPE,)))
# How far an assignment may lie into the statement that a `@var` stands before, as in `while (null !== $a = f())`.
_KEYWORD_BYTES = 20
_MOST_DIMENSIONS = 4
_MOST_JOINED = 256

_Clause = tuple[Node | None, Node]


class FlowReader(ExtractorPart):
    """The handlers of the statements that bind variables."""

    reader: ExpressionReader
    narrowing: Narrowing

    def __post_init__(self) -> None:
        super().__post_init__()
        self._source = self.extractor.source
        self._branches: list[tuple[int, Node | None]] = [(len(self._source) + 1, None)]
        """The end and the node of each open branch. A function has no node."""
        self._choices: list[tuple[Node, list[_Clause], int, int]] = []
        """Each `if` that has clauses to join, with its scope and the end of the branch around it."""
        self._loops: list[tuple[Node, int]] = []
        self._assignments: list[tuple[int, int, str]] = []
        """The start, scope and variable of each assignment of something that may be an object."""
        self._documented: dict[str, tuple[int, Expression]] = {}
        """The types in the latest `@var` comments, each with the start of the statement after it."""

    def enter_function(self, node: Node) -> None:
        self._branch_at(node.start_byte)
        if len(self._branches) == 1:
            self.reader.narrowings.clear()
        self._branches.append((node.end_byte, None))

    def on_branch(self, node: Node) -> None:
        self._branch_at(node.start_byte)
        self._branches.append((node.end_byte, node))

    def _branch_at(self, position: int) -> tuple[int, Node | None]:
        while position >= self._branches[-1][0]:
            self._branches.pop()
        return self._branches[-1]

    def on_comment(self, node: Node) -> None:
        start, end = node.byte_range
        if self.extractor.current.kind is CLASS_SCOPE or self._source.find(b"@var", start, end) < 0:
            return
        following = _NEXT_CODE.match(self._source, end)
        for name, documented in self.reader.doc(self.text(node)).variables.items():
            written = forms.documented(documented)
            if name == "$this":
                self.reader.narrow(name, range(end, self.extractor.scope_end), NARROWED, written)
            elif name:
                value = Special(forms.DECLARED, (written, Name(name)))
                self.bind(name, value, end, sure_until=self._branch_at(start)[0])
            self._documented[name] = following.end() if following else end, written

    def on_assignment(self, node: Node) -> None:
        target = node.child_by_field_name("left")
        is_augmented = node.type == "augmented_assignment_expression"
        if target is None or (is_augmented and self.text(node.child_by_field_name("operator")) not in ("??=", "+=")):
            return
        value = self.expression(node.child_by_field_name("right"))
        if node.type == "reference_assignment_expression":  # Either name can now change what the other holds.
            self.add_to(node.child_by_field_name("right"), UNKNOWN, node.end_byte)
        if is_augmented:
            self.add_to(target, value, node.end_byte)
            return
        if (documented := self._documented.get("")) and documented[0] == node.start_byte:
            value = Special(forms.DECLARED, (documented[1], value))
        self._assign(target, value, node, node.end_byte)

    def on_foreach(self, node: Node) -> None:
        if len(parts := children(node)) < 2:
            return
        collection, target = self.expression(parts[0]), parts[1]
        start = target.end_byte
        if target.type == "pair" and len(pair := children(target)) == 2:
            self._assign(pair[0], Special(forms.KEY, (collection,)), node, start)
            target = pair[1]
        self._assign(target, Element(collection), node, start)

    def on_catch(self, node: Node) -> None:
        if name := node.child_by_field_name("name"):
            caught = self.reader.type(node.child_by_field_name("type"))
            self._assign(name, Typed(caught or UNKNOWN), node, name.end_byte)

    def on_lasting_variable(self, node: Node) -> None:
        """Bind a `static` or `global` variable, whose value may come from elsewhere."""
        for name in children(node):
            if name.type == "variable_name":
                self._assign(name, UNKNOWN if node.type == "global_declaration" else forms.SCALAR, node, node.end_byte)

    def on_return(self, node: Node) -> None:
        if value := first_child(node):
            self.bind(RETURNED, self.expression(value), node.end_byte)

    def on_yield(self, node: Node) -> None:
        item = first_child(node)
        is_single = item is not None and item.type == "array_element_initializer"
        value = self.expression(last_child(item)) if is_single else Element(self.expression(item))
        self.bind(YIELDED, value, node.end_byte)

    def _assign(self, target: Node, value: Expression, statement: Node, start: int, depth: int = 0) -> None:
        """Give `value` to a variable, a property, an item, or each of a list of those, from the byte `start` on."""
        if target.type == "variable_name":
            name = self.text(target)
            if (documented := self._documented.get(name)) and documented[0] >= statement.start_byte - _KEYWORD_BYTES:
                value = Special(forms.DECLARED, (documented[1], value))
            end, branch = self._branch_at(statement.start_byte)
            self.bind(name, value, start, sure_until=end, temporary=self._ends_with(branch, _LEAVING))
            if value is not forms.SCALAR:
                self._assignments.append((statement.start_byte, self.extractor.scope, name))
        elif depth >= limits.EXPRESSION_DEPTH:
            return
        elif target.type == "by_ref" and (inner := first_child(target)):
            self._assign(inner, value, statement, start, depth + 1)
        elif target.type == "list_literal":
            position, key = 0, None
            for child in target.children:
                if child.type == ",":
                    position, key = position + 1, None
                elif child.is_named and not child.is_extra and _BEFORE_ARROW.match(self._source, child.end_byte):
                    key = self.reader.literal_key(child)
                elif child.is_named:
                    item = Element(value) if key == "" else Special(forms.ITEM, (value,), key or str(position))
                    self._assign(child, item, statement, start, depth + 1)
        else:
            self.add_to(target, value, start)

    def add_to(self, target: Node | None, value: Expression, start: int) -> None:
        """Add `value` to what a variable, a property of the class itself, or an item of one may hold."""
        for _ in range(_MOST_DIMENSIONS):
            if target is None or target.type != "subscript_expression":
                break
            target, *index = children(target)
            key = self.reader.literal_key(index[0]) if index else ""
            value = Special(forms.SHAPE, (value,), key) if key else array_of(value)
        if target is None:
            return
        if target.type == "variable_name":
            self.bind(self.text(target), value, start)
        elif target.type in PROPERTIES and (member := self.reader.property(target)):
            cls = self.extractor.enclosing(CLASS_SCOPE)
            if member.owner in _OWN_CLASS and cls != FILE_SCOPE:
                self.bind(member.name, value, start, scope=cls)

    def on_if(self, node: Node) -> None:
        if node.id in self.claimed:
            return
        after = self._branch_at(node.start_byte)[0]
        tests_a_type = self.narrowing.tests_a_type(node)
        if not tests_a_type and node.child_by_field_name("alternative") is None:
            return
        clauses, all_jump = self._clauses(node), True
        self._choices.append((node, clauses, self.extractor.scope, after))
        for condition, body in clauses if tests_a_type else ():
            if condition is not None:
                all_jump = all_jump and self._ends_with(body, _JUMPING)
                self._narrow(condition, True, range(body.start_byte, body.end_byte))
                self._narrow(condition, False, range(body.end_byte + 1, after if all_jump else node.end_byte))

    def _clauses(self, node: Node) -> list[_Clause]:
        """Return the condition and the body of each clause of an `if`, reading `else if` as `elseif`."""
        clauses, pending = [], [node, *node.children_by_field_name("alternative")]
        for clause in pending:
            condition, body = clause.child_by_field_name("condition"), clause.child_by_field_name("body")
            if body is not None and condition is None and body.type == "if_statement":
                self.claimed.add(body.id)
                pending += (body, *body.children_by_field_name("alternative"))
            elif body is not None:
                clauses.append((condition, body))
        return clauses

    def on_loop(self, node: Node) -> None:
        self._loops.append((node, self.extractor.scope))

    def on_shared_variable(self, node: Node) -> None:
        """Let a closure that takes a variable by reference give it any value."""
        self.bind(self.text(last_child(node)), UNKNOWN, node.end_byte, scope=self.extractor.current.parent)

    def finish(self) -> None:
        """Join the values that the clauses of each `if` give a variable, and carry a loop's back to its start."""
        self._assignments.sort()
        for node, clauses, scope, after in self._choices:
            self.extractor.scope = scope
            for name in self._assigned_in(node, _MOST_JOINED // max(len(clauses), 1)):
                self._join(name, node, clauses, after)
        for node, scope in self._loops:
            self.extractor.scope = scope
            start, end = node.byte_range
            start = initial.end_byte if (initial := node.child_by_field_name("initialize")) else start
            for name in self._assigned_in(node, _MOST_JOINED):
                if self.extractor.current.names[name][0].start <= start:
                    value = either([value_at(name, start), value_at(name, end - 1)])
                    self.bind(name, value, start + 1, sure_until=end, temporary=True)

    def _assigned_in(self, node: Node, most: int) -> Iterable[str]:
        """Return the variables that are assigned in a statement, or none if it has more than `most` assignments."""
        first, last = (bisect_left(self._assignments, (byte,)) for byte in node.byte_range)
        inside = self._assignments[first:last] if last - first <= most else ()
        return dict.fromkeys(name for _, scope, name in inside if scope == self.extractor.scope)

    def _join(self, name: str, node: Node, clauses: list[_Clause], after: int) -> None:
        outcomes, skipped = [], None  # A clause does not see what those before it assign.
        for condition, body in clauses:
            if not self._ends_with(body, _JUMPING):
                outcomes.append(value_at(name, body.end_byte - 1))
            skipped = condition and value_at(name, condition.end_byte, self.narrowing.facts(condition, False))
            if skipped:
                self.bind(name, skipped, body.end_byte, sure_until=node.end_byte, temporary=True)
        if outcomes := [*outcomes, skipped] if skipped else outcomes:
            self.bind(name, either(outcomes), node.end_byte, sure_until=after, temporary=True)

    def on_choice(self, node: Node) -> None:
        """Narrow in the branches of a `while`, a `?:`, a `switch (true)` or a `match (true)`."""
        if not self.narrowing.tests_a_type(node):
            return
        field = node.child_by_field_name
        if node.type in ("switch_statement", "match_expression"):
            self._narrow_cases(field("body"))
        elif condition := field("condition"):
            for branch, holds in ((field("body"), True), (field("alternative"), False)):
                if branch is not None:
                    self._narrow(condition, holds, range(branch.start_byte, branch.end_byte))

    def _narrow_cases(self, block: Node | None) -> None:
        tests: list[Node] = []  # Several can lead to one arm.
        for arm in children(block):
            if arm.type == "match_conditional_expression":
                tests = children(first_child(arm))
            elif value := arm.child_by_field_name("value"):
                tests.append(value)
            if tests and last_child(arm) != tests[-1]:
                if arm.type != "default_statement":
                    facts, end = any_of([self.narrowing.facts(test, True) for test in tests]), tests[-1].end_byte
                    self.narrowing.narrow(facts, end, range(end + 1, arm.end_byte))
                tests = []

    def _narrow(self, test: Node, holds: bool, span: range) -> None:
        self.narrowing.narrow(self.narrowing.facts(test, holds), test.end_byte, span)

    def assume(self, facts: list[Fact], assertion: Node) -> None:
        end = assertion.end_byte
        self.narrowing.narrow(facts, end - 1, range(end, self._branch_at(assertion.start_byte)[0]))

    def _ends_with(self, block: Node | None, keywords: re.Pattern[bytes]) -> bool:
        """Tell whether the last statement of a branch starts with one of the keywords."""
        while block is not None and block.type in _BLOCKS:
            count = block.named_child_count
            block = block.named_child(count - 1) if count else None
        return block is not None and bool(keywords.match(self._source, block.start_byte))
