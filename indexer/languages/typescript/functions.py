"""Functions in all their forms, with their parameters and what they return."""

from __future__ import annotations

from typing import Any

from tree_sitter import Node

from ....core.code import SymbolKind
from ...extraction.expressions import UNKNOWN, Builtin, Defined, Element, Expression, Special, Typed
from ...extraction.extractor import parts
from ...extraction.facts import DECLARATION, NONE, RETURNED, Parameter, ScopeKind
from ..spec import Language
from .comments import NO_TYPES, CommentTypes
from .reading import FUNCTIONS, ExpressionReader, unwrapped
from .vocabulary import (
    ASYNC,
    GENERATOR,
    GETTER,
    IS_ASYNC,
    KEPT_UNDER,
    MEMBER,
    PROTOTYPE,
    SETTER,
    STATIC,
    THIS,
    YIELDED,
    Form,
)

Holder = tuple[int, str]
"""Where the properties of an object are kept: a scope, and the prefix of their names there."""

_MODIFIERS = frozenset({STATIC, ASYNC, GENERATOR, GETTER, SETTER})


class FunctionExtractor(ExpressionReader):
    def __init__(self, language: Language, source: bytes) -> None:
        super().__init__(language, source)
        self.wrappers: dict[int, Node] = {}
        """The `export`, `declare` or `const` statement at which a definition starts."""
        self.named_values: dict[int, int] = {}
        """The definition made for a function or class expression, from the name that it is given to."""
        self.receivers: dict[int, tuple[Expression, Holder | None]] = {}
        """What `this` is in a function expression, going by where it is put."""
        self.holders: dict[int, Holder | None] = {}
        """For each scope that binds `this`, where `this.x = y` is kept."""
        self._returns_wanted: dict[int, Expression] = {}

    def declare(self, kind: SymbolKind, node: Node, name_node: Node, key: str = "", **details: Any) -> int:
        """Defines a symbol from the start of its statement. It is bound under `key`, or else under its name."""
        index = self.define(kind, self.wrappers.get(node.id, node), name_node, bind=not key, **details)
        if key:
            self.definitions[index].traits += (KEPT_UNDER + key,)
            self.bind(key, Defined(index), scope=details.get("scope"))
        return index

    def name_value(self, value: Node | None, kind: SymbolKind, node: Node, name_node: Node, **details: Any) -> bool:
        """If `value` is a function or a class, defines it under the name that `node` gives it."""
        value = unwrapped(value)
        if value is None or (value.type not in FUNCTIONS and value.type != "class"):
            return False
        kind = SymbolKind.CLASS if value.type == "class" else kind
        body = value.child_by_field_name("body")
        self.named_values[value.id] = self.declare(kind, node, name_node, body=body, **details)
        return True

    def on_function(self, node: Node) -> None:
        name, body = node.child_by_field_name("name"), node.child_by_field_name("body")
        if name is not None:
            index = self.declare(SymbolKind.FUNCTION, node, name, body=body, traits=() if body else (DECLARATION,))
            self.open_function(node, index, self._own_receiver(index))

    def on_function_value(self, node: Node) -> None:
        index, name = self.named_values.pop(node.id, NONE), node.child_by_field_name("name")
        if name is not None and index == NONE:
            index = self.define(SymbolKind.FUNCTION, node, name, body=node.child_by_field_name("body"), bind=False)
        receiver = self.receivers.pop(node.id, None) or self._own_receiver(index)
        self.open_function(node, index, None if node.type == "arrow_function" else receiver)
        if name is not None and self.text(name) not in self.scopes[self.scope].names:
            self.claimed.add(name.id)
            self.bind(self.text(name), Defined(index))

    def open_function(self, node: Node, index: int, receiver: tuple[Expression, Holder | None] | None) -> None:
        """With no `receiver`, `this` keeps the meaning that it has outside."""
        field = node.child_by_field_name
        outer, expected = self.scope, self.expected.pop(node.id, None)
        definition = None if index == NONE else self.definitions[index]
        documented = self.comment_types(definition.start if definition else node.start_byte)
        expected = Typed(documented.type) if documented.type else expected
        self.open_scope(ScopeKind.FUNCTION, node, index)
        type_parameters = self.bind_type_parameters(node, documented)
        if definition is not None:
            definition.type_parameters = type_parameters
        parameters = self._bind_parameters(node, expected, documented, outer)
        returns = self.written_type(field("return_type")) or documented.returns
        if documented.receiver is not None:
            self.bind(THIS, Typed(documented.receiver))
        if receiver is not None:
            self.holders[self.scope] = receiver[1]
            if THIS not in self.scopes[self.scope].names:
                self.bind(THIS, receiver[0])
        traits = modifiers(node)
        if definition is not None:
            definition.parameters, definition.type = parameters, returns
            definition.traits = tuple(dict.fromkeys((*definition.traits, *traits)))
            definition.bases = (expected,) if expected else ()
        elif ASYNC in traits:
            self.bind(IS_ASYNC, UNKNOWN)
        if wanted := Typed(returns) if returns else expected and Special(Form.RETURNED, (expected,)):
            self._returns_wanted[self.scope] = Special(Form.AWAITED, (wanted,))
        if definition is None and returns:
            self.bind(RETURNED, Typed(returns))
        if (body := field("body")) is not None and body.type == "statement_block":
            self.claimed.add(body.id)
        else:
            self._return(body, self.scope)

    def bind_type_parameters(self, node: Node, documented: CommentTypes = NO_TYPES) -> tuple[str, ...]:
        parameters = self.type_parameters(node) or documented.type_parameters
        for name, parameter in parameters.items():
            self.bind(name, parameter)
        return tuple(parameters)

    def on_return(self, node: Node) -> None:
        self._return(next(iter(parts(node)), None), self.enclosing(ScopeKind.FUNCTION))

    def on_yield(self, node: Node) -> None:
        for value in parts(node):
            yielded = self.expression(value)
            yielded = Element(yielded) if GENERATOR in modifiers(node) else yielded
            self.bind(YIELDED, yielded, scope=self.enclosing(ScopeKind.FUNCTION))

    def _return(self, value: Node | None, function: int) -> None:
        if value is None:
            return
        if wanted := self._returns_wanted.get(function):
            self.expect(value, wanted)
        owner = self.scopes[function].owner
        is_named = owner != NONE and self.definitions[owner].scope == function
        if is_named and self.definitions[owner].type is not None:
            return
        in_class = self.scopes[self.scopes[function].parent].kind is ScopeKind.CLASS
        is_self = value.type == "this" and in_class and function not in self.holders
        self.bind(RETURNED, Special(Form.SELF) if is_self else self.expression(value), scope=function)

    def _own_receiver(self, index: int) -> tuple[Expression, Holder | None]:
        """A function with a capitalised name is taken for a constructor."""
        if index == NONE or not (definition := self.definitions[index]).name[:1].isupper():
            return UNKNOWN, None
        holder = definition.outer_scope, f"{definition.name}.{PROTOTYPE}."
        return Special(Form.INSTANCE, (Defined(index),)), holder

    def _bind_parameters(
        self, function: Node, expected: Expression | None, documented: CommentTypes, outer: int
    ) -> tuple[Parameter, ...]:
        only = function.child_by_field_name("parameter")
        parameters: list[Parameter] = []
        for node in [only] if only else parts(function.child_by_field_name("parameters")):
            field = node.child_by_field_name
            pattern, default = only or field("pattern"), field("value")
            if pattern is None:
                continue
            is_rest = pattern.type == "rest_pattern"
            name = self.text(pattern).removeprefix("...") if is_rest or pattern.type == "identifier" else ""
            written = self.written_type(field("type")) or documented.parameter(name, len(parameters))
            if pattern.type == "this":
                self.bind(THIS, Typed(written or UNKNOWN))
                continue
            value: Expression = UNKNOWN
            if written is not None:
                value = Typed(written)
                self.expect(default, value)
            elif expected is not None:
                value = Special(Form.PARAMETER, (expected,), str(len(parameters)))
                value = Builtin("Array", (value,)) if is_rest else value
            elif default is not None and default.type not in FUNCTIONS:
                value = self.expression(default)
            elif is_rest:
                value = Builtin("Array")
            for bound, part in self.destructure(pattern, value):
                self.bind(self.text(bound), part)
            if name and self.scopes[outer].kind is ScopeKind.CLASS and _declares_property(node):
                held = None if written or default is None else value
                details = {"body": default, "scope": outer, "type": written, "value": held}
                self.declare(SymbolKind.FIELD, node, pattern, MEMBER + name, **details)
            optional = default is not None or node.type == "optional_parameter"
            parameters.append(Parameter(name, Element(value) if is_rest and written else written, optional, is_rest))
        return tuple(parameters)


def modifiers(node: Node) -> tuple[str, ...]:
    return tuple(child.type for child in node.children if not child.is_named and child.type in _MODIFIERS)


def _declares_property(parameter: Node) -> bool:
    return any(
        child.type in ("accessibility_modifier", "readonly", "override_modifier") for child in parameter.children
    )
