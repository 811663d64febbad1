"""Smart casts: the stretches of code in which a test or a cast has given a name a narrower type."""

from __future__ import annotations

from collections.abc import Iterator

from msgspec import field
from tree_sitter import Node

from ...extraction.expressions import Expression, Special, Typed
from ...extraction.extractor import ExtractorPart, children, first_child, last_child
from . import forms
from .nodes import child, last_operand
from .written_types import Written

_ASSERTIONS = (b"require(", b"check(", b"assert(", b"assertTrue(")
_NEVER_RETURNING = (b"error(", b"fail(", b"TODO(", b"exitProcess(")
_STABLE = frozenset({"simple_identifier", "navigation_expression"})
_LONGEST_SUBJECT = 120
_MOST_LOOKED_AT = 32
_MOST_CONDITIONS = 32


class SmartCasts(ExtractorPart):
    reader: Written
    _stretches: dict[str, list[tuple[int, int, Expression | None]]] = field(default_factory=dict)
    """By the text of a name or a path: the start, the end and the type. No type means that earlier casts end."""

    def narrowed(self, node: Node, value: Expression) -> Expression:
        """Return the value of a name or a path, with the types that it is known to have at its place."""
        if not self._stretches or node.end_byte - node.start_byte > _LONGEST_SUBJECT:
            return value
        found, at = [], node.start_byte
        for start, end, cast in reversed(self._stretches.get(self._subject(node), [])[-_MOST_LOOKED_AT:]):
            if start <= at < end:
                if cast is None:
                    break
                found.append(cast)
        return Special(forms.NARROWED, (*found, value)) if found else value

    def forget(self, name: str, start: int, end: int) -> None:
        """End the casts of a name where it is assigned to or declared again."""
        if name in self._stretches:
            self._stretches[name].append((start, end, None))

    def on_check(self, node: Node) -> None:
        written = children(node)
        is_negated = child(node, "!is") is not None
        if len(written) == 2 and (is_negated or child(node, "is")):
            for start, end in self._where(node, not is_negated):
                self._add(last_operand(written[0]), written[1], start, end)

    def on_cast(self, node: Node) -> None:
        is_sure = child(node, "as?") is None or (node.parent is not None and _jumps(last_child(node.parent)))
        if is_sure:
            self._add(last_operand(first_child(node)), last_child(node), node.end_byte, self.extractor.scope_end)

    def narrow_entries(self, when: Node, subjects: list[Node]) -> None:
        """Record the casts that the `is` conditions of a `when` give to its subject."""
        for entry in children(when):
            first, *others = [part for part in entry.children if part.type == "when_condition"] or [None]
            test = child(first, "type_test")
            # A guard stands in the tree as a second condition.
            if test is None or (others and not self.extractor.source.startswith(b" if ", test.end_byte)):
                continue
            for subject in subjects:
                if child(test, "is"):
                    self._add(subject, last_child(test), test.end_byte, entry.end_byte)
                else:
                    self._add(subject, last_child(test), entry.end_byte, when.end_byte)

    def _where(self, node: Node, outcome: bool) -> Iterator[tuple[int, int]]:
        """Yield the stretches that run only if the condition `node` has this outcome."""
        for _ in range(_MOST_CONDITIONS):
            if (around := node.parent) is None:
                return
            if around.type == ("conjunction_expression" if outcome else "disjunction_expression"):
                yield node.end_byte, around.end_byte
            elif around.type == "prefix_expression":
                outcome ^= node.type == "parenthesized_expression"
            elif around.type != "parenthesized_expression":
                yield from self._guarded(node, around, outcome)
                return
            node = around

    def _guarded(self, condition: Node, around: Node, outcome: bool) -> Iterator[tuple[int, int]]:
        rest = self.extractor.scope_end
        if around.type == "if_expression":
            branches = around.child_by_field_name("consequence"), around.child_by_field_name("alternative")
            taken, other = branches if outcome else branches[::-1]
            if taken is not None:
                yield taken.byte_range
            if _jumps(other) or self._fails(other):
                yield around.end_byte, rest
        elif around.type == "while_statement" and outcome:
            yield condition.end_byte, around.end_byte
        elif around.type == "when_condition" and (entry := around.parent):
            yield (condition.end_byte, entry.end_byte) if outcome else (entry.end_byte, rest)
        elif around.type == "value_argument" and outcome and (arguments := around.parent):
            is_asserted = self.extractor.source.endswith(_ASSERTIONS, 0, arguments.start_byte + 1)
            if is_asserted:
                yield arguments.end_byte, rest

    def _fails(self, branch: Node | None) -> bool:
        last = _last_statement(branch)
        return last is not None and self.extractor.source.startswith(_NEVER_RETURNING, last.start_byte)

    def _add(self, subject: Node | None, written: Node | None, start: int, end: int) -> None:
        if subject is None or (cast := self.reader.type(written)) is None:
            return
        if self.text(subject) == "this":
            self.bind(forms.NARROWED_THIS, Typed(cast), start, sure_until=end, temporary=True)
        elif subject.type in _STABLE or subject.type == "this_expression":
            self._stretches.setdefault(self._subject(subject), []).append((start, end, Typed(cast)))

    def _subject(self, node: Node) -> str:
        return self.text(node).removeprefix("this.").replace("?.", ".")


def _last_statement(branch: Node | None) -> Node | None:
    while branch is not None and branch.type in ("control_structure_body", "statements"):
        branch = last_child(branch)
    return branch


def _jumps(branch: Node | None) -> bool:
    last = _last_statement(branch)
    return last is not None and last.type == "jump_expression"
