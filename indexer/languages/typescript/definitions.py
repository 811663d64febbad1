"""The handlers for functions, classes, interfaces, enums, namespaces and object literals, with their members."""

from __future__ import annotations

from typing import Any, NamedTuple

from tree_sitter import Node

from ....core.code import SymbolKind
from ...extraction.expressions import (
    RECEIVER,
    UNKNOWN,
    Builtin,
    Defined,
    Either,
    Element,
    Expression,
    FunctionType,
    Lambda,
    Member,
    Special,
    Typed,
)
from ...extraction.extractor import ExtractorPart, children, first_child
from ...extraction.facts import DECLARATION, FILE_SCOPE, NONE, RETURNED, Binding, Parameter, Scope, ScopeKind
from ...linking.mentions import MentionKind
from .comments import CommentTypes
from .syntax import FUNCTIONS, ExpressionReader, TypeReader, unquoted, unwrapped
from .vocabulary import MEMBER, PROTOTYPE, STATIC_MEMBER, THIS, Form, Marker, Modifier

PropertyTable = tuple[int, str]
"""Where the properties of an object are bound: a scope, and the prefix of their names there."""
ThisBinding = tuple[Expression, PropertyTable | None]
"""The value of `this`, and where `this.x = y` is bound."""

_CONTEXT_SENSITIVE = FUNCTIONS | {"object", "method_definition"}
_MODIFIERS = frozenset({Modifier.STATIC, Modifier.ASYNC, Modifier.GENERATOR, Modifier.GETTER, Modifier.SETTER})
_PROPERTY_MODIFIERS = ("accessibility_modifier", "readonly", "override_modifier")
# The options that make an object a Vue component, a mixin or a store, and those that hold its functions.
_VUE_OPTIONS = frozenset({"methods", "computed", "mixins", "extends", "watch", "props", "actions", "getters"})
_VUE_SECTIONS = {
    "methods": (Modifier.VUE_MEMBER,),
    "actions": (),
    "computed": (Modifier.VUE_MEMBER, Modifier.COMPUTED),
    "getters": (Modifier.COMPUTED,),
    "watch": (),
}
_NAMES = frozenset({"identifier", "shorthand_property_identifier", "member_expression"})
_HOLDS_NO_CODE = frozenset({"string", "number", "true", "false", "null", "undefined", "regex"})


class _ObjectLiteral(NamedTuple):
    """An object literal's `this`, its contextual type, and what its methods are named after."""

    receiver: Expression
    expected: Expression | None
    qualifier: str
    traits: tuple[str, ...] = ()
    """The traits of its functions, if it is a section of a Vue component's options."""


class Definer(ExtractorPart):
    """The definer of symbols, which also carries what an outer node has decided to the handler of an inner one."""

    statements: dict[int, Node] = {}
    """By node id: the `export`, `declare` or `const` statement at which a definition starts."""
    named_values: dict[int, int] = {}
    """By node id: the definition made for a function or class expression that is assigned to a name."""
    receivers: dict[int, ThisBinding] = {}
    """By node id: what `this` is in a function expression or an object literal, going by where it is assigned."""
    qualifiers: dict[int, str] = {}
    """By node id: what the methods of an object literal are named after, as in `Till.prototype = {...}`."""
    expected: dict[int, Expression] = {}
    """By node id: the contextual type of a function or an object literal."""
    property_tables: dict[int, PropertyTable | None] = {}
    """For each scope that binds `this`: where `this.x = y` is bound."""

    aliased_types: set[int] = set()
    """The ids of the types that an alias stands for, alone or as part of a union or an intersection."""
    decorators: dict[int, tuple[Node, int]] = {}
    """For each scope: the first decorator of the definition that comes next, and the scope that this opened."""

    def on_decorator(self, node: Node) -> None:
        outer = self.extractor.scope
        self.decorators.setdefault(outer, (node, self.extractor.open_scope(ScopeKind.BLOCK, node)))

    def take_decorators(self, index: int) -> Node | None:
        """Give a definition the code of the decorators that stand before its node, and return the first of them."""
        first, opened = self.decorators.pop(self.extractor.scope, (None, 0))
        scopes = self.extractor.scopes
        for scope in scopes[opened:] if first else ():
            if scope.owner == self.extractor.current.owner and scope.local_root != NONE:
                scope.owner = index
        return first

    def expect(self, node: Node | None, wanted: Expression, depth: int = 6) -> None:
        """Pass the type `wanted` down to the functions and object literals that `node` may evaluate to."""
        if node is None or not depth:
            return
        kind = node.type
        if kind in _CONTEXT_SENSITIVE:
            self.expected[node.id] = wanted
        elif kind in ("parenthesized_expression", "ternary_expression", "binary_expression", "jsx_expression"):
            for part in node.named_children:
                self.expect(part, wanted, depth - 1)
        elif kind == "array":
            for item in node.named_children:
                self.expect(item, Element(wanted), depth - 1)

    def define(self, kind: SymbolKind, node: Node, name_node: Node, key: str = "", **details: Any) -> int:
        """Define a symbol from the start of its statement, and bind it under `key` or else under its name."""
        index = self.extractor.define(kind, self.statements.get(node.id, node), name_node, bind=not key, **details)
        if key:
            self.extractor.definitions[index].traits += (Modifier.BOUND_AS + key,)
            self.bind(key, Defined(index), scope=details.get("scope"))
        return index

    def name_value(
        self, value: Node | None, kind: SymbolKind, node: Node, name_node: Node, **details: Any
    ) -> Node | None:
        """Define `value` under the name that `node` gives it, if it is a function or a class, and return its node."""
        value = unwrapped(value)
        if value is None or (value.type not in FUNCTIONS and value.type != "class"):
            return None
        kind = SymbolKind.CLASS if value.type == "class" else kind
        body = value.child_by_field_name("body")
        self.named_values[value.id] = self.define(kind, node, name_node, body=body, **details)
        return value


class FunctionHandlers(ExtractorPart):
    """The handlers for functions in all their forms, with their parameters and what they return."""

    types: TypeReader
    expressions: ExpressionReader
    definer: Definer
    _returns_wanted: dict[int, Expression] = {}
    _in_blocks: list[tuple[int, int]] = []
    """The functions that are declared in a block, each with the scope of the function or file around that."""

    def on_function(self, node: Node) -> None:
        name, body = node.child_by_field_name("name"), node.child_by_field_name("body")
        if name is not None:
            traits = () if body else (DECLARATION,)
            index = self.definer.define(SymbolKind.FUNCTION, node, name, body=body, traits=traits)
            if self.extractor.current.kind is ScopeKind.BLOCK:
                self._in_blocks.append((index, self.extractor.enclosing(ScopeKind.FUNCTION)))
            self.open(node, index, self._own_receiver(index))

    def hoist_from_blocks(self) -> None:
        """Let a function that is declared in a branch be called after it, unless its name is taken there."""
        scopes, hoisted = self.extractor.scopes, []
        for index, around in self._in_blocks:
            name = self.extractor.definitions[index].name
            if not _bindings_around(scopes, around, name):
                hoisted.append((name, index, around))
        for name, index, around in hoisted:
            self.bind(name, Defined(index), scope=around)

    def on_function_value(self, node: Node) -> None:
        index, name = self.definer.named_values.pop(node.id, NONE), node.child_by_field_name("name")
        if name is not None and index == NONE:
            body = node.child_by_field_name("body")
            index = self.extractor.define(SymbolKind.FUNCTION, node, name, body=body, bind=False)
        receiver = self.definer.receivers.pop(node.id, None) or self._own_receiver(index)
        self.open(node, index, None if node.type == "arrow_function" else receiver)
        if name is not None and self.text(name) not in self.extractor.current.names:
            self.claimed.add(name.id)
            self.bind(self.text(name), Defined(index))

    def on_return(self, node: Node) -> None:
        self._return(first_child(node), self.extractor.enclosing(ScopeKind.FUNCTION))

    def on_yield(self, node: Node) -> None:
        for value in children(node):
            yielded = self.expression(value)
            yielded = Element(yielded) if Modifier.GENERATOR in _modifiers(node) else yielded
            self.bind(Marker.YIELDED, yielded, scope=self.extractor.enclosing(ScopeKind.FUNCTION))

    def open(self, node: Node, index: int, receiver: ThisBinding | None) -> None:
        """Open a function's scope and bind its parameters. With no `receiver`, `this` keeps its outer meaning."""
        field = node.child_by_field_name
        outer, expected = self.extractor.scope, self.definer.expected.pop(node.id, None)
        definition = None if index == NONE else self.extractor.definitions[index]
        documented = self.types.documented(definition.start if definition else node.start_byte)
        expected = Typed(documented.type) if documented.type else expected
        self.extractor.open_scope(ScopeKind.FUNCTION, node, index)
        type_parameters = self.types.bind_parameters(node, documented)
        if definition is not None:
            definition.type_parameters = type_parameters
        parameters = self._bind_parameters(node, expected, documented, outer)
        returns = self.types.optional(field("return_type")) or documented.returns
        if documented.receiver is not None:
            self.bind(THIS, Typed(documented.receiver))
        if receiver is not None:
            self.definer.property_tables[self.extractor.scope] = receiver[1]
            if THIS not in self.extractor.current.names:
                self.bind(THIS, receiver[0])
        traits = _modifiers(node)
        if definition is not None:
            definition.parameters, definition.type = parameters, returns
            definition.traits = tuple(dict.fromkeys((*definition.traits, *traits)))
            definition.bases = (expected,) if expected else ()
        elif Modifier.ASYNC in traits:
            self.bind(Marker.IS_ASYNC, UNKNOWN)
        if wanted := Typed(returns) if returns else expected and Special(Form.RETURNED, (expected,)):
            self._returns_wanted[self.extractor.scope] = Special(Form.AWAITED, (wanted,))
        if definition is None and returns:
            self.bind(RETURNED, Typed(returns))
        if (body := field("body")) is not None and body.type == "statement_block":
            self.claimed.add(body.id)
        else:
            self._return(body, self.extractor.scope)

    def _return(self, value: Node | None, function: int) -> None:
        if value is None:
            return
        if wanted := self._returns_wanted.get(function):
            self.definer.expect(value, wanted)
        if (definition := self.extractor.opener(function)) and definition.type is not None:
            return
        in_class = self.extractor.scopes[self.extractor.scopes[function].parent].kind is ScopeKind.CLASS
        is_self = value.type == "this" and in_class and function not in self.definer.property_tables
        self.bind(RETURNED, Special(Form.SELF) if is_self else self.expression(value), scope=function)

    def _own_receiver(self, index: int) -> ThisBinding:
        """Return what `this` is in a plain function. One with a capitalised name is taken for a constructor."""
        if index == NONE or not (definition := self.extractor.definitions[index]).name[:1].isupper():
            return UNKNOWN, None
        holder = definition.outer_scope, f"{definition.name}.{PROTOTYPE}."
        return Special(Form.INSTANCE, (Defined(index),)), holder

    def _bind_parameters(
        self, function: Node, expected: Expression | None, documented: CommentTypes, outer: int
    ) -> tuple[Parameter, ...]:
        only, in_class = function.child_by_field_name("parameter"), self.extractor.scopes[outer].kind is ScopeKind.CLASS
        parameters: list[Parameter] = []
        for node in [only] if only else children(function.child_by_field_name("parameters")):
            field = node.child_by_field_name
            pattern, default = only or field("pattern"), field("value")
            if pattern is None:
                continue
            is_rest = pattern.type == "rest_pattern"
            name = self.text(pattern).removeprefix("...") if is_rest or pattern.type == "identifier" else ""
            written = self.types.optional(field("type")) or documented.parameter(name, len(parameters))
            if pattern.type == "this":
                self.bind(THIS, Typed(written or UNKNOWN))
                continue
            value: Expression = UNKNOWN
            if written is not None:
                value = Typed(written)
                self.definer.expect(default, value)
            elif expected is not None:
                value = Special(Form.PARAMETER, (expected,), str(len(parameters)))
                value = Builtin("Array", (value,)) if is_rest else value
            elif default is not None and default.type not in FUNCTIONS:
                value = self.expression(default)
            elif is_rest:
                value = Builtin("Array")
            self.expressions.bind_pattern(pattern, value)
            if name and in_class and any(child.type in _PROPERTY_MODIFIERS for child in node.children):
                held = None if written or default is None else value
                details = {"body": default, "scope": outer, "type": written, "value": held}
                self.definer.define(SymbolKind.FIELD, node, pattern, MEMBER + name, **details)
            optional = default is not None or node.type == "optional_parameter"
            parameters.append(Parameter(name, Element(value) if is_rest and written else written, optional, is_rest))
        return tuple(parameters)


class TypeHandlers(ExtractorPart):
    """The handlers for namespaces, classes, interfaces, enums and type aliases."""

    types: TypeReader
    definer: Definer

    def on_namespace(self, node: Node) -> None:
        written, body = node.child_by_field_name("name"), node.child_by_field_name("body")
        if written is None or body is None:
            return
        self.claimed.add(body.id)
        text, is_quoted = self.text(written), written.type == "string"
        for name in [unquoted(text)] if is_quoted else text.split("."):
            key = f'"{name}"' if is_quoted else ""
            index = self.definer.define(SymbolKind.NAMESPACE, node, written, key, name=name.strip(), body=body)
            self.extractor.open_scope(ScopeKind.NAMESPACE, node, index)

    def on_class(self, node: Node) -> None:
        name, body = node.child_by_field_name("name"), node.child_by_field_name("body")
        index = self.definer.named_values.pop(node.id, NONE)
        if index == NONE:
            kind = SymbolKind.INTERFACE if node.type == "interface_declaration" else SymbolKind.CLASS
            unnamed = "" if name else "<class>"
            key = "<class>" if node.type == "class" else ""
            index = self.definer.define(kind, node, name or body or node, key, name=unnamed, body=body)
        definition = self.extractor.definitions[index]
        documented = self.types.documented(definition.start)
        if node.type != "class":
            self.definer.take_decorators(index)
        self.extractor.open_scope(ScopeKind.CLASS, node, index)
        definition.type_parameters = self.types.bind_parameters(node, documented)
        definition.bases = (documented.base,) if documented.base else self._bases(node)
        self.bind(THIS, RECEIVER)
        self.definer.property_tables[self.extractor.scope] = self.extractor.scope, MEMBER
        if name is not None and node.type == "class":
            self.claimed.add(name.id)
            self.bind(self.text(name), Defined(index))

    def on_enum(self, node: Node) -> None:
        name, body = node.child_by_field_name("name"), node.child_by_field_name("body")
        if name is None:
            return
        self.extractor.open_scope(ScopeKind.CLASS, node, self.definer.define(SymbolKind.ENUM, node, name, body=body))
        for member in children(body):
            written, value = member.child_by_field_name("name") or member, member.child_by_field_name("value")
            own = unquoted(self.text(written))
            key, literal = STATIC_MEMBER + own, Special(Form.LITERAL, (), f"{self.text(name)}.{own}")
            self.definer.define(SymbolKind.CONSTANT, member, written, key, name=own, body=value, value=literal)

    def on_alias(self, node: Node) -> None:
        name, value = node.child_by_field_name("name"), node.child_by_field_name("value")
        if name is not None:
            index = self.definer.define(SymbolKind.TYPE_ALIAS, node, name, body=value, value=None)
            self.extractor.open_scope(ScopeKind.BLOCK, node, index)
            self.extractor.definitions[index].type_parameters = self.types.bind_parameters(node)
            self.extractor.definitions[index].type = self.types.read(value)
            parts = [value] if value else []
            for part in parts:
                parts += part.named_children if part.type in ("union_type", "intersection_type") else ()
            self.definer.aliased_types.update(part.id for part in parts)

    def _bases(self, node: Node) -> tuple[Expression, ...]:
        bases: list[Expression] = []
        heritage = [part for part in children(node) if part.type in ("class_heritage", "extends_type_clause")]
        for clause in children(heritage[0]) if heritage and heritage[0].type == "class_heritage" else heritage:
            self.claimed.update(base.id for base in children(clause))
            if clause.type != "extends_clause":
                bases += map(self.types.read, children(clause))
                continue
            value = clause.child_by_field_name("value")
            bases.append(Special(Form.INSTANCE, (self.expression(value), *self.types.arguments(clause))))
            while value is not None and value.type == "call_expression":  # A mixin extends the class that it is given.
                value = first_child(value.child_by_field_name("arguments"))
                if value is not None and value.type not in FUNCTIONS:
                    bases.append(Special(Form.INSTANCE, (self.expression(value),)))
        return tuple(bases)


class MemberHandlers(ExtractorPart):
    """The handlers for the members of classes, interfaces, object types and object literals."""

    types: TypeReader
    definer: Definer
    functions: FunctionHandlers
    _objects: dict[int, _ObjectLiteral] = {}
    """The object literal that each scope stands for."""
    _stored: list[tuple[int, str, str]] = []
    """The names that object literals hold as values, each with the literal's scope and its key there."""
    _aliased: set[int] = set()
    """The scopes of the object types that an alias names."""
    _vue_sections: dict[int, tuple[str, Expression]] = {}
    """By node id: the option, such as `methods`, that an object is written under, and the instance that it serves."""

    def on_method(self, node: Node) -> None:
        written, body = node.child_by_field_name("name"), node.child_by_field_name("body")
        if written is None:
            return
        name, is_static = self._member_name(written), Modifier.STATIC in _modifiers(node)
        owner = self._owner_kind()
        kind = SymbolKind.CONSTRUCTOR if name == "constructor" and owner is SymbolKind.CLASS else SymbolKind.METHOD
        key, traits = (STATIC_MEMBER if is_static else MEMBER) + name, ()
        if body is None:
            is_overload = node.type == "method_signature" and owner is SymbolKind.CLASS
            traits = (DECLARATION if is_overload else Modifier.SIGNATURE,)
        qualifier = self._objects[self.extractor.scope].qualifier if self.extractor.scope in self._objects else ""
        index = self.definer.define(kind, node, written, key, name=name, qualifier=qualifier, body=body, traits=traits)
        self.extractor.definitions[index].traits += _member_traits(node)
        self._publish(index)
        if decorator := self.definer.take_decorators(index):
            self.extractor.definitions[index].start = decorator.start_byte
            self.extractor.definitions[index].start_line = decorator.start_point[0] + 1
        receiver = self._static_receiver() if is_static else None
        if self.extractor.scope in self._objects:
            receiver = self._prepare_property(node, name)
            self._add_section_traits(index)
        self.functions.open(node, index, receiver)

    def on_field(self, node: Node) -> None:
        field = node.child_by_field_name
        written, value = field("name"), field("value")
        if written is None:
            return
        self.definer.decorators.pop(self.extractor.scope, None)
        name, is_static = self._member_name(written), Modifier.STATIC in _modifiers(node)
        key = (STATIC_MEMBER if is_static else MEMBER) + name
        declared = self.types.optional(field("type")) or self.types.documented(node.start_byte).type
        if self._owner_kind() is None:
            self.bind(key, Typed(declared or UNKNOWN))
            return
        if declared is not None:
            self.definer.expect(value, Typed(declared))
        receiver = self._static_receiver() if is_static else None
        index = NONE
        if not (function := self.definer.name_value(value, SymbolKind.METHOD, node, written, key=key, name=name)):
            held = self.expression(value) if value else None
            if declared is not None and held is not None and is_table(value):
                declared = Either((declared, Special(Form.VALUE, (held,))))
            details = {"name": name, "body": value, "type": declared, "value": held}
            index = self.definer.define(SymbolKind.FIELD, node, written, key, **details)
            if type(declared) is FunctionType or (
                type(declared) is Either and FunctionType in map(type, declared.options)
            ):
                self._publish(index)
        elif function.type != "arrow_function":
            self.definer.receivers[function.id] = receiver or (RECEIVER, (self.extractor.scope, MEMBER))
        self.extractor.definitions[-1].traits += _member_traits(node)
        if holds_code(value) and (receiver or index != NONE):
            self._open_initializer(node, index, receiver)

    def on_static_block(self, node: Node) -> None:
        self._open_initializer(node, NONE, self._static_receiver())

    def on_call_signature(self, node: Node) -> None:
        self.bind(MEMBER + Marker.CALL, Typed(self.types.function_type(node)))

    def on_index_signature(self, node: Node) -> None:
        written = self.types.read(node.child_by_field_name("type"))
        clause = next((part for part in children(node) if part.type == "mapped_type_clause"), None)
        keys = clause and clause.child_by_field_name("type")
        value = first_child(node.child_by_field_name("type"))
        tested = value and value.child_by_field_name("left")
        wraps_methods = tested is not None and tested.type == "lookup_type" and "=>" in self.text(value)
        if keys is not None and keys.type == "index_type_query" and (wraps_methods or _is_indexed_access(written)):
            # `{ [K in keyof T]: T[K] }` is much like `T`, and so is one that asks whether `T[K]` is a function.
            self.bind(Marker.SPREAD, Typed(self.types.read(keys.named_child(0))))
        else:
            self.bind(MEMBER + Marker.INDEX, Typed(written))

    def on_object_type(self, node: Node) -> None:
        scope = self.extractor.open_scope(ScopeKind.BLOCK, node)
        if node.id in self.definer.aliased_types:
            self._aliased.add(scope)

    def on_object(self, node: Node) -> None:
        expected = self.definer.expected.pop(node.id, None)
        if not node.named_child_count:
            return
        itself = self.types.object_type(node)
        assigned = self.definer.receivers.pop(node.id, None)
        scope = self.extractor.open_scope(ScopeKind.BLOCK, node)
        section, instance = self._vue_sections.pop(node.id, ("", None))
        for member in node.named_children:
            kind = member.type
            if kind == "shorthand_property_identifier":
                self.bind(MEMBER + self.text(member), self.expression(member))
                self._stored.append((scope, self.text(member), self.text(member)))
            elif kind == "spread_element":
                self.bind(Marker.SPREAD, self.expression(member.named_child(0)))
            elif kind == "pair":
                option = section or self.text(member.child_by_field_name("key"))
                if option in _VUE_OPTIONS:
                    instance = instance or Special(Form.VUE_INSTANCE, (itself,))
                    if option in _VUE_SECTIONS and (value := member.child_by_field_name("value")):
                        self._vue_sections[value.id] = option, instance
            if (
                section == "watch"
                and instance
                and (key := member.child_by_field_name("key") or member.child_by_field_name("name"))
            ):
                self._add_watched(key, instance)
        own = Either((instance, itself)) if section and instance else instance or itself
        receiver = assigned[0] if assigned else Either((expected or UNKNOWN, own))
        qualifier = self.definer.qualifiers.pop(node.id, "")
        self._objects[scope] = _ObjectLiteral(receiver, expected, qualifier, _VUE_SECTIONS.get(section, ()))

    def on_pair(self, node: Node) -> None:
        written, value = node.child_by_field_name("key"), node.child_by_field_name("value")
        if written is None or value is None or self.extractor.scope not in self._objects:
            return
        name = self._member_name(written)
        receiver = self._prepare_property(value, name)
        details = {"key": MEMBER + name, "name": name, "qualifier": self._objects[self.extractor.scope].qualifier}
        if function := self.definer.name_value(value, SymbolKind.METHOD, node, written, **details):
            self.definer.receivers[function.id] = receiver
            self._add_section_traits(self.definer.named_values[function.id])
        else:
            self.bind(MEMBER + name, self.expression(value))
            if value.type == "identifier":
                self._stored.append((self.extractor.scope, name, self.text(value)))

    def note_stored_functions(self) -> None:
        """Tell each function which objects hold it. This waits for the end, since it may be defined below them."""
        stored: dict[int, list[Expression]] = {}
        for literal, key, name in self._stored:
            bindings = _bindings_around(self.extractor.scopes, literal, name)
            expected = self._objects[literal].expected
            contexts = (Member(expected, key),) if expected else ()
            if bindings and type(held := bindings[-1].value) is Defined:
                stored.setdefault(held.definition, []).append(Special(Form.STORED, (Lambda(literal), *contexts), key))
        for index, places in stored.items():
            if (function := self.extractor.definitions[index]).kind is SymbolKind.FUNCTION:
                function.bases += tuple(places)

    def _add_watched(self, key: Node, instance: Expression) -> None:
        if key.type == "property_identifier":
            self.extractor.add_reference(key, Member(instance, self.text(key)))

    def _add_section_traits(self, index: int) -> None:
        definition, traits = self.extractor.definitions[index], self._objects[self.extractor.scope].traits
        if not (Modifier.COMPUTED in traits and definition.name == "set"):  # Vue calls a setter, unseen.
            definition.traits += traits

    def _publish(self, index: int) -> None:
        """Let the classes and objects of other files find a method that a named type asks for."""
        member = self.extractor.definitions[index]
        if self._owner_kind() is SymbolKind.INTERFACE or self.extractor.scope in self._aliased:
            self.bind(MentionKind.GLOBAL + MEMBER + member.name, Defined(index), scope=FILE_SCOPE)

    def _member_name(self, node: Node) -> str:
        """Return a member's name, escaped if it holds control characters, which ids and terminals do not take."""
        name = unquoted(self.text(node))
        return name if name.isprintable() and name else ascii(name)

    def _prepare_property(self, value: Node, name: str) -> ThisBinding:
        """Pass a property of an object literal its contextual type, and return what `this` is inside it."""
        receiver, expected, *_ = self._objects[self.extractor.scope]
        if expected is not None:
            self.definer.expect(value, Member(expected, name))
        return receiver, (self.extractor.scope, MEMBER)

    def _owner_kind(self) -> SymbolKind | None:
        """Return the kind of the class, interface or alias whose own members the current scope holds."""
        scope = self.extractor.current
        if scope.owner == NONE:
            return None
        owner = self.extractor.definitions[scope.owner]
        in_alias = owner.kind is SymbolKind.TYPE_ALIAS and owner.scope == scope.parent
        return owner.kind if in_alias or scope.kind is ScopeKind.CLASS else None

    def _static_receiver(self) -> ThisBinding | None:
        owner = self.extractor.current.owner
        return None if owner == NONE else (Defined(owner), (self.extractor.scope, STATIC_MEMBER))

    def _open_initializer(self, node: Node, index: int, receiver: ThisBinding | None) -> None:
        self.extractor.open_scope(ScopeKind.BLOCK, node, index)
        if receiver is not None:
            self.bind(THIS, receiver[0])
            self.definer.property_tables[self.extractor.scope] = receiver[1]


def holds_code(value: Node | None) -> bool:
    return value is not None and value.type not in _HOLDS_NO_CODE


def is_table(value: Node | None) -> bool:
    """Tell whether a value is an object or an array that may hold functions, which its declared type would hide."""
    value = unwrapped(value)
    members = children(value) if value is not None and value.type in ("object", "array") else []
    kinds = {(member.child_by_field_name("value") or member).type for member in members}
    return bool(kinds) and (kinds <= _NAMES or not kinds.isdisjoint(FUNCTIONS) or "method_definition" in kinds)


def _bindings_around(scopes: list[Scope], scope: int, name: str) -> list[Binding]:
    """Return the bindings of a name in the innermost scope that has any, from `scope` outwards."""
    while scope != NONE and name not in scopes[scope].names:
        scope = scopes[scope].parent
    return [] if scope == NONE else scopes[scope].names[name]


def _member_traits(member: Node) -> tuple[str, ...]:
    traits = []
    for child in member.children:
        if child.type == Modifier.OPTIONAL:
            traits.append(Modifier.OPTIONAL)
        elif child.type == "accessibility_modifier" and child.children[0].type != "public":
            traits.append(Modifier.PRIVATE)
    return tuple(traits)


def _modifiers(node: Node) -> tuple[str, ...]:
    return tuple(child.type for child in node.children if not child.is_named and child.type in _MODIFIERS)


def _is_indexed_access(written: Expression) -> bool:
    options = written.options if isinstance(written, Either) else (written,)
    return any(isinstance(option, Special) and option.form == Form.INDEXED_ACCESS for option in options)
