"""Classes, interfaces, enums, namespaces and object literals, with their members."""

from __future__ import annotations

from typing import NamedTuple

from tree_sitter import Node

from ....core.code import SymbolKind
from ...extraction.expressions import RECEIVER, UNKNOWN, Defined, Either, Expression, Member, Special, Typed
from ...extraction.extractor import parts
from ...extraction.facts import DECLARATION, NONE, ScopeKind
from ..spec import Language
from .functions import FunctionExtractor, Holder, modifiers
from .reading import FUNCTIONS, unwrapped
from .vocabulary import CALL, INDEX, MEMBER, SIGNATURE, SPREAD, STATIC, STATIC_MEMBER, THIS, Form

_HOLDS_NO_CODE = frozenset({"string", "number", "true", "false", "null", "undefined", "regex"})


class _ObjectLiteral(NamedTuple):
    receiver: Expression
    expected: Expression | None
    qualifier: str


class DefinitionExtractor(FunctionExtractor):
    def __init__(self, language: Language, source: bytes) -> None:
        super().__init__(language, source)
        self._decorators: dict[int, Node] = {}
        """For a class's scope, the first decorator of the method that comes next."""
        self.qualifiers: dict[int, str] = {}
        """What the methods of an object literal are named after, by its node's id: `Till.prototype = {...}`."""
        self._objects: dict[int, _ObjectLiteral] = {}
        """By scope."""

    def on_namespace(self, node: Node) -> None:
        written, body = node.child_by_field_name("name"), node.child_by_field_name("body")
        if written is None or body is None:
            return
        self.claimed.add(body.id)
        for name in [self.unquoted(written)] if written.type == "string" else self.text(written).split("."):
            key = f'"{name}"' if written.type == "string" else ""
            index = self.declare(SymbolKind.NAMESPACE, node, written, key, name=name.strip(), body=body)
            self.open_scope(ScopeKind.NAMESPACE, node, index)

    def on_class(self, node: Node) -> None:
        name, body = node.child_by_field_name("name"), node.child_by_field_name("body")
        index = self.named_values.pop(node.id, NONE)
        if index == NONE:
            kind = SymbolKind.INTERFACE if node.type == "interface_declaration" else SymbolKind.CLASS
            unnamed = "" if name else "<class>"
            key = "<class>" if node.type == "class" else ""
            index = self.declare(kind, node, name or body or node, key, name=unnamed, body=body)
        definition = self.definitions[index]
        documented = self.comment_types(definition.start)
        self.open_scope(ScopeKind.CLASS, node, index)
        definition.type_parameters = self.bind_type_parameters(node, documented)
        definition.bases = (documented.base,) if documented.base else self._bases(node)
        self.bind(THIS, RECEIVER)
        self.holders[self.scope] = self.scope, MEMBER
        if name is not None and node.type == "class":
            self.claimed.add(name.id)
            self.bind(self.text(name), Defined(index))

    def on_enum(self, node: Node) -> None:
        name, body = node.child_by_field_name("name"), node.child_by_field_name("body")
        if name is None:
            return
        self.open_scope(ScopeKind.CLASS, node, self.declare(SymbolKind.ENUM, node, name, body=body))
        for member in parts(body):
            written, value = member.child_by_field_name("name") or member, member.child_by_field_name("value")
            own = self.unquoted(written)
            tag = Special(Form.LITERAL, (), f"{self.text(name)}.{own}")
            self.declare(SymbolKind.CONSTANT, member, written, STATIC_MEMBER + own, name=own, body=value, value=tag)

    def on_alias(self, node: Node) -> None:
        name, value = node.child_by_field_name("name"), node.child_by_field_name("value")
        if name is not None:
            index = self.declare(SymbolKind.TYPE_ALIAS, node, name, body=value, value=None)
            self.open_scope(ScopeKind.BLOCK, node, index)
            self.definitions[index].type_parameters = self.bind_type_parameters(node)
            self.definitions[index].type = self.type(value)

    def on_member_decorator(self, node: Node) -> None:
        self._decorators.setdefault(self.scope, node)

    def on_method(self, node: Node) -> None:
        written, body = node.child_by_field_name("name"), node.child_by_field_name("body")
        if written is None:
            return
        name, is_static = self.member_name(written), STATIC in modifiers(node)
        owner = self._owner_kind()
        kind = SymbolKind.CONSTRUCTOR if name == "constructor" and owner is SymbolKind.CLASS else SymbolKind.METHOD
        key, traits = (STATIC_MEMBER if is_static else MEMBER) + name, ()
        if body is None:
            traits = (DECLARATION if node.type == "method_signature" and owner is SymbolKind.CLASS else SIGNATURE,)
        qualifier = self._objects[self.scope].qualifier if self.scope in self._objects else ""
        index = self.declare(kind, node, written, key, name=name, qualifier=qualifier, body=body, traits=traits)
        if decorator := self._decorators.pop(self.scope, None):
            self.definitions[index].start = decorator.start_byte
            self.definitions[index].start_line = decorator.start_point[0] + 1
        receiver = self._static_receiver() if is_static else None
        if self.scope in self._objects:
            receiver = self._prepare_property(node, name)
        self.open_function(node, index, receiver)

    def on_field(self, node: Node) -> None:
        field = node.child_by_field_name
        written, value = field("name"), field("value")
        if written is None:
            return
        self._decorators.pop(self.scope, None)
        name, is_static = self.member_name(written), STATIC in modifiers(node)
        key = (STATIC_MEMBER if is_static else MEMBER) + name
        declared = self.written_type(field("type")) or self.comment_types(node.start_byte).type
        if self._owner_kind() is None:
            self.bind(key, Typed(declared or UNKNOWN))
            return
        if declared is not None:
            self.expect(value, Typed(declared))
        receiver = self._static_receiver() if is_static else None
        index = NONE
        if not self.name_value(value, SymbolKind.METHOD, node, written, key=key, name=name):
            held = self.expression(value) if value else None
            details = {"name": name, "body": value, "type": declared, "value": held}
            index = self.declare(SymbolKind.FIELD, node, written, key, **details)
        elif (function := unwrapped(value)) and function.type != "arrow_function":
            self.receivers[function.id] = receiver or (RECEIVER, (self.scope, MEMBER))
        if holds_code(value) and (receiver or index != NONE):
            self._open_initializer(node, index, receiver)

    def on_static_block(self, node: Node) -> None:
        self._open_initializer(node, NONE, self._static_receiver())

    def on_call_signature(self, node: Node) -> None:
        self.bind(MEMBER + CALL, Typed(self.function_type(node)))

    def on_index_signature(self, node: Node) -> None:
        written = self.type(node.child_by_field_name("type"))
        clause = next((part for part in parts(node) if part.type == "mapped_type_clause"), None)
        keys = clause and clause.child_by_field_name("type")
        if keys is not None and keys.type == "index_type_query" and _looks_up(written):
            self.bind(SPREAD, Typed(self.type(keys.named_child(0))))  # `{ [K in keyof T]: T[K] }` is much like `T`.
        else:
            self.bind(MEMBER + INDEX, Typed(written))

    def on_object_type(self, node: Node) -> None:
        self.open_scope(ScopeKind.BLOCK, node)

    def on_object(self, node: Node) -> None:
        expected = self.expected.pop(node.id, None)
        if not node.named_child_count:
            return
        itself = self.object_of(node)
        given = self.receivers.pop(node.id, None)
        self.open_scope(ScopeKind.BLOCK, node)
        receiver = given[0] if given else Either((expected or UNKNOWN, itself))
        self._objects[self.scope] = _ObjectLiteral(receiver, expected, self.qualifiers.pop(node.id, ""))
        for member in node.named_children:
            if member.type == "shorthand_property_identifier":
                self.bind(MEMBER + self.text(member), self.expression(member))
            elif member.type == "spread_element":
                self.bind(SPREAD, self.expression(member.named_child(0)))

    def on_pair(self, node: Node) -> None:
        written, value = node.child_by_field_name("key"), node.child_by_field_name("value")
        if written is None or value is None or self.scope not in self._objects:
            return
        name = self.member_name(written)
        receiver = self._prepare_property(value, name)
        details = {"key": MEMBER + name, "name": name, "qualifier": self._objects[self.scope].qualifier}
        if self.name_value(value, SymbolKind.METHOD, node, written, **details):
            self.receivers[(unwrapped(value) or value).id] = receiver
        else:
            self.bind(MEMBER + name, self.expression(value))

    def member_name(self, node: Node) -> str:
        """Ids and terminals take no control characters, which a quoted name may hold."""
        name = self.unquoted(node)
        return name if name.isprintable() and name else ascii(name)

    def _prepare_property(self, value: Node, name: str) -> tuple[Expression, Holder]:
        receiver, expected, _ = self._objects[self.scope]
        if expected is not None and value.type == "method_definition":
            self.expected[value.id] = Member(expected, name)
        elif expected is not None:
            self.expect(value, Member(expected, name))
        return receiver, (self.scope, MEMBER)

    def _owner_kind(self) -> SymbolKind | None:
        """Of the class, interface or alias whose own members stand here."""
        scope = self.scopes[self.scope]
        if scope.owner == NONE:
            return None
        owner = self.definitions[scope.owner]
        in_alias = owner.kind is SymbolKind.TYPE_ALIAS and owner.scope == scope.parent
        return owner.kind if in_alias or scope.kind is ScopeKind.CLASS else None

    def _static_receiver(self) -> tuple[Expression, Holder] | None:
        owner = self.scopes[self.scope].owner
        return None if owner == NONE else (Defined(owner), (self.scope, STATIC_MEMBER))

    def _open_initializer(self, node: Node, index: int, receiver: tuple[Expression, Holder] | None) -> None:
        self.open_scope(ScopeKind.BLOCK, node, index)
        if receiver is not None:
            self.bind(THIS, receiver[0])
            self.holders[self.scope] = receiver[1]

    def _bases(self, node: Node) -> tuple[Expression, ...]:
        bases: list[Expression] = []
        heritage = [part for part in parts(node) if part.type in ("class_heritage", "extends_type_clause")]
        for clause in parts(heritage[0]) if heritage and heritage[0].type == "class_heritage" else heritage:
            self.claimed.update(base.id for base in parts(clause))
            if clause.type != "extends_clause":
                bases += map(self.type, parts(clause))
                continue
            value = clause.child_by_field_name("value")
            bases.append(Special(Form.INSTANCE, (self.expression(value), *self.type_arguments(clause))))
            while value is not None and value.type == "call_expression":  # A mixin extends the class that it is given.
                value = next(iter(parts(value.child_by_field_name("arguments"))), None)
                if value is not None and value.type not in FUNCTIONS:
                    bases.append(Special(Form.INSTANCE, (self.expression(value),)))
        return tuple(bases)


def holds_code(value: Node | None) -> bool:
    return value is not None and value.type not in _HOLDS_NO_CODE


def _looks_up(written: Expression) -> bool:
    options = written.options if isinstance(written, Either) else (written,)
    return any(isinstance(option, Special) and option.form == Form.LOOKED_UP for option in options)
