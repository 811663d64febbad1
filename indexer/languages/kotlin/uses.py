"""Kotlin's calls, assignments and references, and the values of its expressions."""

from __future__ import annotations

import re
from collections.abc import Sequence

from tree_sitter import Node

from ....core.code import EdgeKind
from ...extraction.expressions import (
    RECEIVER,
    SUPER,
    UNKNOWN,
    Builtin,
    Either,
    Expression,
    LambdaParameter,
    Member,
    Name,
    Special,
    Typed,
)
from ...extraction.extractor import ExtractorPart, children, first_child, last_child
from ...extraction.facts import REFERENCES, Site
from . import forms
from .blocks import Blocks
from .nodes import after, child, last_operand, parts
from .operators import BINARY, UNARY, Operators
from .smart_casts import SmartCasts
from .written_types import Written

_FIXED: dict[str, Expression] = {
    "string_literal": Builtin("String"),
    "character_literal": Builtin("Char"),
    "long_literal": Builtin("Long"),
    "unsigned_literal": UNKNOWN,
    "null_literal": forms.NULL,
    "jump_expression": forms.NULL,
    "assignment": forms.UNIT,
    **dict.fromkeys(("integer_literal", "hex_literal", "bin_literal"), forms.INTEGER),
    **dict.fromkeys(
        "boolean_literal check_expression comparison_expression equality_expression conjunction_expression "
        "disjunction_expression".split(),
        forms.BOOLEAN,
    ),
}
_CALLS = frozenset(
    "call_expression infix_expression indexing_expression additive_expression multiplicative_expression "
    "range_expression".split()
)
_BRANCHING = frozenset({"if_expression", "when_expression", "try_expression", "control_structure_body"})
_TYPE_PATH = re.compile(rb"\b[A-Z]\w*")


class Uses(ExtractorPart):
    reader: Written
    casts: SmartCasts
    operators: Operators
    blocks: Blocks

    def read(self, node: Node) -> Expression:
        extractor, kind = self.extractor, node.type
        if kind == "simple_identifier":
            return self.casts.narrowed(node, Name(self.reader.name(node)))
        if kind == "additive_expression" and self._is_quoted(node):
            return _FIXED["string_literal"]  # Sums of strings can be too long to follow.
        if kind in _CALLS:
            return extractor.result_of(_first_call(node))
        if kind in _FIXED:
            return _FIXED[kind]
        if kind in _BRANCHING:
            return self.blocks.value_of(node)
        match kind:
            case "navigation_expression" | "callable_reference":
                return self.casts.narrowed(node, self._navigation(node)[0])
            case "lambda_literal" | "anonymous_function":
                return extractor.lambda_of(node)
            case "object_literal":
                return Special(forms.OBJECT_LITERAL, (extractor.lambda_of(node),))
            case "parenthesized_expression" | "annotated_lambda" | "spread_expression":
                return self.expression(last_child(node))
            case "postfix_expression":
                return self.expression(first_child(node))
            case "prefix_expression":
                return self._prefixed(node)
            case "elvis_expression":
                return Either(tuple(map(self.expression, children(node))))
            case "as_expression":
                return Typed(self.reader.type(last_child(node)) or UNKNOWN)
            case "this_expression":
                label = self.text(last_child(node))
                return self.casts.narrowed(node, Special(forms.LABELLED_THIS, (), label)) if label else RECEIVER
            case "super_expression":
                base = self.reader.type(child(node, "user_type"))
                return Special(forms.QUALIFIED_SUPER, (Typed(base),)) if base else SUPER
            case "real_literal":
                return Builtin("Float" if self.text(node)[-1:] in "fF" else "Double")
            case "type_identifier":
                return Name(self.reader.name(node))
        return UNKNOWN

    def on_call(self, node: Node) -> None:
        if node.id in self.claimed:
            return
        first = _first_call(node)
        self.claimed.add(first.id)
        callee, suffix = last_operand(first_child(first)), last_child(first)
        if callee is None or suffix is None:
            return
        written = parts(suffix)
        if callee.type == "simple_identifier":
            target, name = Name(self.reader.name(callee)), callee
        else:
            target, name = self._navigation(callee) if callee.type == "navigation_expression" else (UNKNOWN, None)
        if name is None or type(target) is Special:
            target, name = Member(self.expression(callee), "invoke"), suffix
        else:
            self.claimed.update((callee.id, name.id))
        types = self.reader.type_arguments(name) or self._written_arguments(written.get("type_arguments"))
        self._refer_to_blanked(name)
        trailing = child(last_child(node), "annotated_lambda")
        self._add_call(first, name, target, written.get("value_arguments"), trailing, types)

    def on_infix(self, node: Node) -> None:
        if len(written := children(node)) == 3:
            left, name, right = written
            self.claimed.add(name.id)
            site = self.operators.add(node, name, self.expression(left), self.reader.name(name), [right]).site
            self.blocks.expect(right, LambdaParameter(site, 0, 0), self.text(name))

    def on_supertype(self, node: Node) -> None:
        invocation = child(node, "constructor_invocation")
        path, arguments = child(invocation, "user_type"), child(invocation, "value_arguments")
        if path is None or (written := self.reader.type(path)) is None:
            return
        if not self.reader.is_delegate(node):
            self.add_constructor_call(node, arguments or path, Typed(written), arguments)
        elif name := last_child(path):
            self.claimed.add(path.id)
            self._add_call(node, name, getattr(written, "base", written), arguments)

    def on_constructor_call(self, node: Node) -> None:
        if keyword := node.child(0):
            owner = RECEIVER if keyword.type == "this" else SUPER
            self.add_constructor_call(node, keyword, owner, child(node, "value_arguments"))

    def on_assignment(self, node: Node) -> None:
        place, value = first_child(node), last_child(node)
        operator = next((part for part in node.children if not part.is_named), None)
        if place is None or value is None or operator is None or not (written := children(place)):
            return
        first, *suffixes = written
        target, name = self.expression(first), first
        if not suffixes and first.type == "simple_identifier":
            target = Name(self.reader.name(first))
            self.casts.forget(target.name, node.end_byte, len(self.extractor.source))
        for suffix in suffixes:
            is_last = suffix == suffixes[-1]
            if suffix.type == "indexing_suffix" and is_last and operator.type == "=":
                site = self.operators.add(suffix, suffix, target, "set", [*children(suffix), value]).site
                self.blocks.expect(value, LambdaParameter(site, len(children(suffix)), 0))
                return
            target, name = self._suffixed(target, suffix, is_read=not is_last)
        if name.type == "simple_identifier":
            self._add_assigned(name, target, is_read=operator.type != "=")
        if operator.type == "=":
            self.blocks.expect(value, target)
        elif binary := BINARY.get(operator.type[:1]):
            self.operators.add(node, operator, target, f"{binary}Assign", [value])

    def on_increment(self, node: Node) -> None:
        """Record the write in `a.b++`. The read is recorded like any other."""
        place = last_operand(last_child(node))
        if place is not None and place.type == "navigation_expression":
            target, name = self._navigation(place)
        else:
            target, name = Name(self.reader.name(place)), place
        if name is None or name.type != "simple_identifier":
            return
        if type(target) is Member or (type(target) is Name and not self.extractor.is_local_variable(target.name)):
            self.extractor.add_site(REFERENCES, name, name, target, keywords=[forms.ASSIGNED])

    def on_navigation(self, node: Node) -> None:
        if node.id in self.claimed:
            return
        target, name = self._navigation(node)
        if owner := child(node, "type_identifier"):
            self.extractor.add_reference(owner, self.expression(owner))
        if name is not None:
            self.claimed.add(name.id)
            self._refer_to_blanked(name)
            if type(target) is Special:
                self.extractor.add_site(REFERENCES, name, name, target.operands[0], keywords=[forms.REFERENCE])
            else:
                self.extractor.add_reference(name, target)

    def on_user_type(self, node: Node) -> None:
        if node.id in self.claimed:
            return
        path: Expression | None = None
        for name in node.named_children:
            if name.type == "type_identifier":
                path = Member(path, self.reader.name(name)) if path else Name(self.reader.name(name))
                is_value = self.reader.is_delegate(node)
                self.extractor.add_site(REFERENCES, name, name, path if is_value else Typed(path))
                self._refer_to_blanked(name)

    def on_argument(self, node: Node) -> None:
        if node.child_count > 2 and (label := _label(node)):
            self.claimed.add(label.id)

    def on_parameter(self, node: Node) -> None:
        self.claimed.update(name.id for name in node.named_children[:1] if name.type == "simple_identifier")

    def on_identifier(self, node: Node) -> None:
        if node.id not in self.claimed:
            self.extractor.add_reference(node, Name(self.reader.name(node)))
            self._refer_to_blanked(node)

    def add_constructor_call(self, node: Node, name: Node, owner: Expression, arguments: Node | None) -> None:
        self._add_call(node, name, Special(forms.CONSTRUCTORS, (owner,)), arguments)

    def _add_call(
        self,
        node: Node,
        name: Node,
        target: Expression,
        arguments: Node | None,
        trailing: Node | None = None,
        types: Sequence[Expression] = (),
    ) -> None:
        """Record a call. If any argument is not simply passed by position, all of them get a keyword."""
        values, keywords = [], []
        for argument in children(arguments):
            if value := last_child(argument):
                label = _label(argument) if argument.child_count > 2 else None
                values.append(value)
                is_spread = self.extractor.source.startswith(b"*", value.start_byte)
                keywords.append(self.reader.name(label) or (forms.SPREAD if is_spread else forms.BY_POSITION))
        if trailing is not None:
            values.append(trailing)
            keywords.append(forms.TRAILING)
        passed, keywords = map(self.expression, values), keywords if any(keywords) else []
        site = self.extractor.add_site(EdgeKind.CALLS, node, name, target, passed, keywords, types)
        if type(target) is Name and values:
            self.blocks.note_built(target.name, values[-1])
        for position, value in enumerate(values):
            self.blocks.expect(value, LambdaParameter(site, position, 0), getattr(target, "name", ""))

    def _add_assigned(self, name: Node, target: Expression, is_read: bool) -> None:
        self.claimed.add(name.id)
        if type(target) is Name and self.extractor.is_local_variable(target.name):
            return
        self.extractor.add_site(REFERENCES, name, name, target, keywords=[forms.ASSIGNED])
        if is_read:
            self.extractor.add_reference(name, target)

    def _suffixed(self, owner: Expression, suffix: Node, is_read: bool) -> tuple[Expression, Node]:
        """Return the value and the name of one step in the place that an assignment writes."""
        if suffix.type == "indexing_suffix":
            return self.operators.add(suffix, suffix, owner, "get", children(suffix)), suffix
        if suffix.type != "navigation_suffix" or (name := child(suffix, "simple_identifier")) is None:
            return owner, suffix
        member = Member(owner, self.reader.name(name))
        if is_read:
            self.claimed.add(name.id)
            self.extractor.add_reference(name, member)
        return member, name

    def _navigation(self, node: Node) -> tuple[Expression, Node | None]:
        """Return what `a.b`, `a::b` or `::b` stands for, and the node of its name."""
        is_reference = node.type == "callable_reference"
        owner = child(node, "type_identifier") if is_reference else last_operand(first_child(node))
        suffix = node if is_reference else last_child(node)
        if suffix is None or not suffix.child_count:
            return UNKNOWN, None
        name = suffix.children[-1]
        if name.type == "class" or (is_reference and self.text(name) == "class"):
            return Builtin("KClass", (Typed(self.expression(owner)),)), None
        if name.type != "simple_identifier":
            return UNKNOWN, None
        text = self.reader.name(name)
        target = Member(self.expression(owner), text) if owner else Name(text)
        if is_reference or suffix.children[0].type == "::":
            return Special(forms.REFERENCE, (target,), text), name
        return target, name

    def _is_quoted(self, node: Node) -> bool:
        source = self.extractor.source
        return source.startswith(b'"', node.start_byte) and source.endswith(b'"', 0, node.end_byte)

    def _prefixed(self, node: Node) -> Expression:
        operator, operand = node.children[0].type, last_child(node)
        if operator == "!":
            return forms.BOOLEAN
        if operator not in UNARY or operand is None or operand.type.endswith("_literal"):
            return self.expression(operand)
        return self.extractor.result_of(node)

    def _written_arguments(self, node: Node | None) -> list[Expression]:
        return [self.reader.type(argument) or UNKNOWN for argument in children(node)]

    def _refer_to_blanked(self, name: Node) -> None:
        """Record the references in the type arguments that follow a name, if the tree lacks them."""
        extractor, start = self.extractor, name.end_byte
        if (end := self.reader.blanked.get(start)) is None:
            return
        (row, column), source = name.end_point, extractor.source
        path: Expression = UNKNOWN
        for found in _TYPE_PATH.finditer(source, start, end):
            at, text = found.start(), found[0].decode("utf-8", "replace")
            breaks = source.count(b"\n", start, at)
            row, column = row + breaks, at - source.rfind(b"\n", start, at) - 1 if breaks else column + at - start
            path = Member(path, text) if source.endswith(b".", 0, at) else Name(text)
            extractor.sites.append(Site(REFERENCES, Typed(path), extractor.scope, row + 1, column, at))
            start = at


def _first_call(node: Node) -> Node:
    """Return the call that a trailing lambda belongs to: the grammar may read `f(a) { }` as a call of a call."""
    if node.type == "call_expression" and (suffix := last_child(node)) and not child(suffix, "value_arguments"):
        callee = last_operand(first_child(node))
        if callee and callee.type == "call_expression" and not child(last_child(callee), "annotated_lambda"):
            return callee
    return node


def _label(argument: Node) -> Node | None:
    return child(argument, "simple_identifier") if after(argument, "=") else None
