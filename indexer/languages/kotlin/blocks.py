"""Kotlin's lambdas, blocks and local variables."""

from __future__ import annotations

from msgspec import field
from tree_sitter import Node

from ...extraction.expressions import UNKNOWN, Builtin, Either, Expression, Special, Typed
from ...extraction.extractor import ExtractorPart, children, first_child, last_child
from ...extraction.facts import RETURNED, Parameter, ScopeKind
from . import forms
from .nodes import after, child, parts
from .operators import Operators
from .smart_casts import SmartCasts
from .written_types import Written, array_of

_PASSING_ON = frozenset({"parenthesized_expression", "annotated_lambda", "prefix_expression", "elvis_expression"})
_BUILDERS = ("buildList", "buildSet", "sequence", "flow")
_ADDING = frozenset({"add", "yield", "emit"})


class Blocks(ExtractorPart):
    reader: Written
    casts: SmartCasts
    operators: Operators
    _expected: dict[int, tuple[Expression, str]] = field(default_factory=dict)
    """The function type that each lambda's place asks for, and the lambda's label."""
    _labels: dict[str, tuple[int, int]] = field(default_factory=dict)
    """The scope and the end of the last lambda with each label."""

    def expect(self, node: Node | None, expected: Expression, label: str = "") -> None:
        """Record the type that is expected of an expression, if that is a lambda."""
        while node is not None and node.type in _PASSING_ON:
            label = self.text(child(node, "label")).rstrip("@") or label
            node = last_child(node)
        if node is not None and node.type == "lambda_literal":
            self._expected[node.id] = expected, label

    def give(self, value: Node | None, declared: Expression | None, scope: int | None = None) -> None:
        """Record the value of a function or a property, which is needed only if no type is declared."""
        if declared is not None:
            self.expect(value, Typed(declared))
        elif value is not None:
            self.bind(RETURNED, self.expression(value), value.start_byte + 1, scope=scope)

    def value_of(self, node: Node) -> Expression:
        """Return the value of an `if`, a `when` or a `try`, or of a branch. It is read when its scope is open."""
        if node.type == "if_expression":
            branches = (part for part in children(node) if part.type == "control_structure_body")
            return Either(tuple(map(self.expression, branches)))
        if node.type == "control_structure_body" and _is_else_if(node):
            return self.expression(first_child(node))
        return Special(forms.BLOCK, (self.extractor.lambda_of(node),))

    def declare(self, name: Node | None, value: Expression, start: int) -> None:
        if name is not None:
            self.claimed.add(name.id)
            self.bind(self.reader.name(name), value, start, sure_until=len(self.extractor.source) + 1)
            self.casts.forget(self.text(name), start or name.start_byte, self.extractor.scope_end)

    def bind_parameters(self, written: Node | None) -> tuple[Parameter, ...]:
        """Bind a function's parameters, and return them. A modifier and a default are siblings of their parameter."""
        found: list[Parameter] = []
        is_variadic = False
        for part in children(written):
            if part.type == "parameter_modifiers":
                is_variadic = "vararg" in self.text(part).split()
            elif part.type == "parameter" and (name := child(part, "simple_identifier")):
                declared = self.reader.declared_type(part) or UNKNOWN
                found.append(Parameter(self.reader.name(name), declared, variadic=is_variadic))
                self.declare(name, Typed(array_of(declared) if is_variadic else declared), 0)
                is_variadic = False
            elif found:
                found[-1] = Parameter(found[-1].name, found[-1].type, True, found[-1].variadic)
                self.expect(part, Typed(found[-1].type or UNKNOWN))
        return tuple(found)

    def declare_local(self, node: Node) -> None:
        written, value = parts(node), after(node, "=")
        pattern = written.get("variable_declaration") or written.get("multi_variable_declaration")
        declared = self.reader.declared_type(pattern)
        if declared:
            self.expect(value, Typed(declared))
        if delegate := written.get("property_delegate"):
            held = self.operators.delegated(delegate, self.text(written.get("binding_pattern_kind")) == "var")
        else:
            held = UNKNOWN if declared else self.expression(value)
        self._declare_pattern(pattern, held, (value or node).end_byte)

    def note_built(self, name: str, item: Node) -> None:
        """Record an item that is added in a builder such as `buildList`, whose type comes from its items."""
        for builder in _BUILDERS if name.removesuffix("All") in _ADDING else ():
            scope, end = self._labels.get(builder, (0, 0))
            if item.start_byte < end:
                added = self.expression(item)
                items = added if name.endswith("All") else Builtin("Items", (added,))
                self.bind(forms.BUILT, items, item.start_byte + 1, scope=scope)

    def on_lambda(self, node: Node) -> None:
        scope = self.extractor.open_scope(ScopeKind.FUNCTION, node)
        expected, label = self._expected.pop(node.id, (UNKNOWN, ""))
        written, start = parts(node), node.start_byte
        self._labels[label] = scope, node.end_byte
        if expected is not UNKNOWN:
            self.bind(forms.THIS, Special(forms.LAMBDA_RECEIVER, (expected,), label), start)
        if "->" in written:
            patterns = children(written.get("lambda_parameters"))
            self.bind(forms.ARITY, Builtin(str(len(patterns))))
            for position, pattern in enumerate(patterns):
                self._declare_pattern(pattern, Special(forms.LAMBDA_PARAMETER, (expected,), str(position)), start)
        elif expected is not UNKNOWN:
            self.bind("it", Special(forms.IMPLICIT_IT, (expected,)), start)
            if label not in ("run", "apply", "with"):
                self.casts.forget("it", start, node.end_byte)
        self._give_last(written.get("statements"))

    def on_anonymous_function(self, node: Node) -> None:
        extractor, written = self.extractor, parts(node)
        extractor.open_scope(ScopeKind.FUNCTION, node)
        parameters = self.bind_parameters(written.get("function_value_parameters"))
        self.bind(forms.ARITY, Builtin(str(len(parameters))))
        if receiver := self.reader.type(written.get("type_identifier")):
            self.bind(forms.THIS, Typed(receiver))
        if returned := self.reader.declared_type(node):
            self.bind(RETURNED, Typed(returned))
        self.give(after(written.get("function_body"), "="), returned)

    def on_block(self, node: Node) -> None:
        if _is_else_if(node):  # A long chain of them would nest too deeply.
            return
        has_value = self.extractor.is_reserved(node)
        self.extractor.open_scope(ScopeKind.BLOCK, node)
        if has_value:
            is_braced = child(node, "{") is not None
            self._give_last(child(node, "statements") if is_braced else node)

    def on_catch(self, node: Node) -> None:
        self.extractor.open_scope(ScopeKind.BLOCK, node)
        self.declare(child(node, "simple_identifier"), Typed(self.reader.declared_type(node) or UNKNOWN), 0)

    def on_for(self, node: Node) -> None:
        written, items = parts(node), after(node, "in")
        self.extractor.open_scope(ScopeKind.BLOCK, node)
        if items is not None:
            iterator = self.operators.add(node, written["in"], self.expression(items), "iterator")
            pattern = written.get("variable_declaration") or written.get("multi_variable_declaration")
            self._declare_pattern(pattern, Special(forms.NEXT, (iterator,)), items.end_byte)

    def on_when(self, node: Node) -> None:
        has_value = self.extractor.is_reserved(node)
        self.extractor.open_scope(ScopeKind.BLOCK, node)
        subject = child(node, "when_subject")
        subjects = children(subject)[-1:]
        if subject and (name := child(child(subject, "variable_declaration"), "simple_identifier")):
            self.declare_local(subject)
            subjects.append(name)
        self.casts.narrow_entries(node, subjects)
        if has_value:
            bodies = [*filter(None, (child(entry, "control_structure_body") for entry in children(node)))]
            self.bind(RETURNED, Either(tuple(map(self.expression, bodies))), node.end_byte)

    def on_jump(self, node: Node) -> None:
        """Record what `return@label` gives its lambda, and the type of a lambda that a function returns."""
        extractor, value, label = self.extractor, last_child(node), child(node, "label")
        if value is None or value == label:
            return
        if label is not None:
            scope, end = self._labels.get(self.text(label), (0, 0))
            if node.start_byte < end:
                self.bind(RETURNED, self.expression(value), value.start_byte + 1, scope=scope)
        elif (function := extractor.opener(extractor.enclosing(ScopeKind.FUNCTION))) and function.type:
            self.expect(value, Typed(function.type))

    def _give_last(self, statements: Node | None) -> None:
        if last := last_child(statements):
            self.give(last, None)

    def _declare_pattern(self, pattern: Node | None, value: Expression, start: int) -> None:
        """Declare one variable, or several that each take a component of the value."""
        if pattern is None:
            return
        if pattern.type == "variable_declaration":
            declared = self.reader.declared_type(pattern)
            self.declare(child(pattern, "simple_identifier"), Typed(declared) if declared else value, start)
            return
        for position, part in enumerate(children(pattern), 1):
            if part.type == "variable_declaration" and self.text(part) != "_":
                component = self.operators.add(part, part, value, f"component{position}")
                self._declare_pattern(part, component, start)


def _is_else_if(node: Node) -> bool:
    first = node.child(0)
    return first is not None and first.type == "if_expression"
