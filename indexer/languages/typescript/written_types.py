"""Translates written types. What cannot be followed exactly is widened to the types that it may come to."""

from __future__ import annotations

from tree_sitter import Node

from ...extraction.expressions import (
    UNKNOWN,
    Applied,
    Builtin,
    Either,
    Element,
    Expression,
    FunctionType,
    Member,
    Name,
    Special,
    Typed,
    TypeParameter,
)
from ...extraction.extractor import parts
from ...extraction.facts import NONE
from ..spec import Language
from .narrowing import NarrowingExtractor
from .vocabulary import PRIMITIVES, STRING, Form

_WRAPPERS = frozenset(
    {
        *("type_annotation", "parenthesized_type", "readonly_type", "optional_type", "constraint", "default_type"),
        *("type_predicate_annotation", "asserts_annotation", "asserts", "opting_type_annotation"),
        *("omitting_type_annotation", "adding_type_annotation", "flow_maybe_type"),
    }
)
_MOST_OPTIONS = 64


class TypeReader(NarrowingExtractor):
    def __init__(self, language: Language, source: bytes) -> None:
        super().__init__(language, source)
        self._inline_parameters: dict[str, Expression] = {}
        """The type parameters of the function type being read, which has no scope."""

    def written_type(self, node: Node | None) -> Expression | None:
        return None if node is None else self.type(node)

    def type(self, node: Node | None) -> Expression:
        return self.nested(self._read_type, node)

    def type_arguments(self, node: Node) -> tuple[Expression, ...]:
        return tuple(map(self.type, parts(node.child_by_field_name("type_arguments"))))

    def type_parameters(self, node: Node) -> dict[str, Expression]:
        found: dict[str, Expression] = {}
        for parameter in parts(node.child_by_field_name("type_parameters")):
            field = parameter.child_by_field_name
            name = self.text(field("name"))
            found[name] = TypeParameter(name, self.written_type(field("constraint") or field("value")))
        return found

    def function_type(self, node: Node) -> Expression:
        field = node.child_by_field_name
        outer = self._inline_parameters
        self._inline_parameters = outer | self.type_parameters(node)
        parameters = []
        for parameter in parts(field("parameters")):
            pattern, written = parameter.child_by_field_name("pattern"), parameter.child_by_field_name("type")
            if pattern is not None and pattern.type != "this":
                self.claimed.add(pattern.id)
                declared = self.type(written)
                parameters.append(Element(Typed(declared)) if pattern.type == "rest_pattern" else declared)
        returns = self.type(field("return_type") or field("type"))
        self._inline_parameters = outer
        return FunctionType(tuple(parameters), returns)

    def object_of(self, node: Node) -> Expression:
        """An object literal or an object type. It takes along the type parameters that its members may mention."""
        names: list[str] = []
        scope = self.scopes[self.scope]
        while scope.owner != NONE:
            names += self.definitions[scope.owner].type_parameters
            scope = self.scopes[self.definitions[scope.owner].outer_scope]
        return Special(Form.OBJECT, (self.lambda_of(node), *map(Name, dict.fromkeys(names))))

    def _read_type(self, node: Node) -> Expression:
        kind, field = node.type, node.child_by_field_name
        if kind in _WRAPPERS:
            return self.type(next(iter(parts(node)), None))
        match kind:
            case "type_identifier" | "identifier":
                name = self.text(node)
                return self._inline_parameters.get(name) or Name(name)
            case "predefined_type":
                return PRIMITIVES.get(self.text(node), UNKNOWN)
            case "generic_type":
                return self._applied(self.type(field("name")), self.type_arguments(node))
            case "nested_type_identifier":
                return Member(self.type(field("module")), self.text(field("name")))
            case "nested_identifier" | "member_expression":
                return Member(self.type(field("object")), self.text(field("property")))
            case "array_type":
                return Builtin("Array", (Typed(self.type(node.named_child(0))),))
            case "union_type" | "intersection_type":
                return self._options(node)
            case "conditional_type":
                return Either((self.type(field("consequence")), self.type(field("alternative"))))
            case "function_type" | "constructor_type":
                return self.function_type(node)
            case "object_type":
                return self.object_of(node)
            case "tuple_type":
                items = (self.type(item.child_by_field_name("type") or item) for item in parts(node))
                return Special(Form.TUPLE, tuple(map(Typed, items)))
            case "rest_type":
                return Element(Typed(self.type(node.named_child(0))))
            case "lookup_type":
                return Special(Form.LOOKED_UP, tuple(map(self.type, parts(node))))
            case "this_type" | "this":
                return Special(Form.SELF)
            case "type_query" | "literal_type":
                return Special(Form.VALUE, (self.expression(node.named_child(0)),))
            case "call_expression":
                return self.expression(node)
            case "type_predicate":
                return Special(Form.PREDICATE, (self.type(field("type")),), self.text(field("name")))
            case "template_literal_type":
                return STRING
        return UNKNOWN

    def _applied(self, base: Expression, arguments: tuple[Expression, ...]) -> Expression:
        match base, arguments:
            case Name("ReturnType" | "InstanceType"), [function]:
                return Special(Form.RETURNED, (Typed(function),))
            case Name("Awaited"), [promise]:
                return Special(Form.AWAITED, (Typed(promise),))
            case Name("Extract"), [whole, wanted]:
                return Special(Form.IS, (Typed(whole), Typed(wanted)))
            case Name("Exclude"), [whole, unwanted]:
                return Special(Form.IS_NOT, (Typed(whole), Typed(unwanted)))
        return Applied(base, arguments)

    def _options(self, node: Node) -> Expression:
        """A long union leans left, so it is read in a loop."""
        options: list[Node] = []
        kind = node.type
        while node.type == kind and len(options) < _MOST_OPTIONS and (inside := parts(node)):
            node = inside[0]
            options += inside[1:]
        return Either(tuple(self.type(option) for option in (node, *reversed(options))))
