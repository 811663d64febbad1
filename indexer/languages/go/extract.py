"""The facts in a Go syntax tree: definitions, variables, calls and references, with their expressions and types."""

from __future__ import annotations

import re

from tree_sitter import Node

from ....core import limits
from ....core.code import EdgeKind, SymbolKind
from ...extraction.expressions import (
    UNKNOWN,
    Applied,
    Defined,
    Either,
    Element,
    Expression,
    FunctionType,
    Imported,
    Member,
    Name,
    Special,
    Typed,
    TypeParameter,
)
from ...extraction.extractor import Extractor, ExtractorPart, children, first_child
from ...extraction.facts import FILE_SCOPE, WILDCARD, Parameter, ScopeKind, Site
from ..spec import Language

# Reserved names in a scope.
PACKAGE = "<package>"
CONSTRAINT = "<constraint>"
UNNAMED_IMPORTS = "<imports>"
"""Imports with no alias. Only the imported package knows the name that they bind."""
EMBEDDED = "<embedded>"
FIELD_PREFIX = "."
"""Put before the field names of an unnamed struct, so that they hide no type or package of the same name."""

# Forms of `Special` that are types.
SLICE = "[]"
MAP = "map"
CHANNEL = "chan"
TUPLE = "()"
PLAIN = "plain"
"""A number, a string or an unnamed interface: nothing of the project's is reached through it."""
STRUCT = "struct"
RECEIVER_PARAMETER = "receiver parameter"

# Forms of `Special` that are values.
RESULT = "result"
RANGE = "range"
KEY = "key"
ARITHMETIC = "arithmetic"
STORED = "stored"
"""Its second operand, which is put in a place that is part of its first one, or has the type of that."""

LITERAL = Special(PLAIN)
_SEQUENCES = ("slice_type", "array_type", "implicit_length_array_type")
_WRAPPERS = ("pointer_type", "parenthesized_type", "negated_type", "parenthesized_expression", "unary_expression")
_COMPARISONS = frozenset({"==", "!=", "<", "<=", ">", ">=", "&&", "||"})
_BUILD_LINE = re.compile(rb"^//go:build (.*)", re.MULTILINE)
_MAY_BE_OBJECT = frozenset(
    "identifier selector_expression call_expression composite_literal unary_expression index_expression "
    "parenthesized_expression type_assertion_expression type_conversion_expression".split()
)
_NAMED_TYPES = ("type_identifier", "qualified_type", "generic_type")


class GoExtractor(Extractor):
    def __init__(self, language: Language, source: bytes) -> None:
        super().__init__(language, source)
        self._reader = ExpressionReader(self)
        self.read_expression = self._reader.read_expression
        self._literals: dict[int, Expression] = {}
        """The value that each pair of braces builds."""
        self._switched: dict[int, str] = {}
        """The variable of each type switch, by its scope."""
        self._results: dict[int, Expression] = {}
        """The type that each function returns, by its scope."""
        self._last_constant: tuple[Node | None, list[Node]] = None, []

    def on_package(self, node: Node) -> None:
        self.bind(PACKAGE, Imported(self.text(first_child(node))))
        if found := _BUILD_LINE.search(self.source, 0, node.start_byte):
            self.bind(CONSTRAINT, Imported(found[1].decode(errors="replace").strip()))

    def on_import(self, node: Node) -> None:
        if path := node.child_by_field_name("path"):
            imported, alias = Imported(self.text(path)[1:-1]), self.text(node.child_by_field_name("name"))
            if alias != "_":
                self.bind({"": UNNAMED_IMPORTS, ".": WILDCARD}.get(alias, alias), imported)
            self.add_site(EdgeKind.IMPORTS, node, path, imported)

    def on_type(self, node: Node) -> None:
        name, written = node.child_by_field_name("name"), node.child_by_field_name("type")
        if name is None or written is None:
            return
        kind = SymbolKind.INTERFACE if written.type == "interface_type" else SymbolKind.CLASS
        has_members = written.type in ("struct_type", "interface_type")
        if node.type == "type_alias" and not has_members:
            kind = SymbolKind.TYPE_ALIAS
        body = next((child for child in written.children if child.type in ("{", "field_declaration_list")), None)
        index = self.define(kind, self._with_keyword(node), name, body=body if has_members else None)
        self.open_scope(ScopeKind.CLASS, node, index)
        definition = self.definitions[index]
        definition.type_parameters = self._bind_type_parameters(node)
        if not has_members:
            definition.type = self._reader.type(written)
            return
        self.claimed.add(written.id)
        members = children(written if kind is SymbolKind.INTERFACE else body)
        definition.bases = tuple(filter(None, map(self._define_member, members)))

    def _define_member(self, member: Node) -> Expression | None:
        """Record a member of a struct or an interface. Return its type if it is embedded."""
        if member.type == "type_elem":
            options = children(member)
            return self._reader.type(member) if len(options) == 1 and options[0].type in _NAMED_TYPES else None
        names, written = _name_nodes(member), member.child_by_field_name("type")
        if member.type == "method_elem" and names:
            parameters = self._reader.parameters(member.child_by_field_name("parameters"))
            returned = self._reader.result_type(member)
            self.define(SymbolKind.METHOD, member, names[0], type=returned, parameters=parameters)
            return None
        declared = self._reader.type(written)
        for name in names:
            self.define(SymbolKind.FIELD, member, name, type=declared)
        return None if names or written is None else declared

    def on_struct(self, node: Node) -> None:
        if node.id not in self.claimed:
            self.open_scope(ScopeKind.BLOCK, node)
            for member in (member for body in children(node) for member in children(body)):
                if written := member.child_by_field_name("type"):
                    value, names = Typed(self._reader.type(written)), self._reader.names(member)
                    if not names:
                        self.bind(EMBEDDED, value, node.start_byte)
                    for name in names or [self.text(_last_name(written))]:
                        self.bind(FIELD_PREFIX + name, value, node.start_byte)

    def on_function(self, node: Node) -> None:
        field = node.child_by_field_name
        name = field("name")
        if name is None:
            return
        receiver = next((part.child_by_field_name("type") for part in children(field("receiver"))), None)
        index = self.define(
            SymbolKind.FUNCTION if receiver is None else SymbolKind.METHOD,
            node,
            name,
            body=field("body"),
            qualifier="" if receiver is None else self.text(_last_name(receiver)),
            bind=False,
            type=self._reader.result_type(node),
            parameters=self._reader.parameters(field("parameters")),
        )
        definition = self.definitions[index]
        self.bind(definition.qualified, Defined(index))
        self.open_scope(ScopeKind.FUNCTION, node, index)
        definition.type_parameters = self._bind_receiver_types(receiver) + self._bind_type_parameters(node)
        self._bind_parameters(node)

    def on_function_literal(self, node: Node) -> None:
        self.open_scope(ScopeKind.FUNCTION, node)
        self._bind_parameters(node)

    def on_declaration(self, node: Node) -> None:
        names, body = _name_nodes(node), node.child_by_field_name("value")
        written, values = node.child_by_field_name("type"), children(body)
        if node.type == "const_spec":  # With no value, it repeats the line before it.
            written, values = self._last_constant = (written, values) if values else self._last_constant
        declared = None if written is None else self._reader.type(written)
        for stored in values if declared else ():
            self._store(Typed(declared or UNKNOWN), stored)
        for name, value in zip(names, self._assigned(len(names), values), strict=True):
            if self.scope != FILE_SCOPE:
                self._declare(self.text(name), value if declared is None else Typed(declared), node.end_byte)
            elif self.text(name) != "_":
                whole = self._with_keyword(node)
                index = self.define(SymbolKind.CONSTANT, whole, name, body=body, type=declared, value=value)
                if len(names) == 1 and body is not None:
                    self.open_scope(ScopeKind.BLOCK, node, index)

    def on_block(self, node: Node) -> None:
        self.open_scope(ScopeKind.BLOCK, node)

    def on_type_switch(self, node: Node) -> None:
        self.open_scope(ScopeKind.BLOCK, node)
        alias, value = node.child_by_field_name("alias"), node.child_by_field_name("value")
        if alias is not None and value is not None:
            self.claimed.update(name.id for name in children(alias))
            self._switched[self.scope] = self.text(alias)
            self._declare(self.text(alias), self.expression(value), value.end_byte)

    def on_type_case(self, node: Node) -> None:
        name = self._switched.get(self.scope)
        self.open_scope(ScopeKind.BLOCK, node)
        types = [child for child in node.children_by_field_name("type") if child.is_named]
        if name and len(types) == 1 and self.text(types[0]) != "nil":
            self._declare(name, Typed(self._reader.type(types[0])), types[0].end_byte)

    def on_variables(self, node: Node) -> None:
        names, right = children(node.child_by_field_name("left")), node.child_by_field_name("right")
        if right is None or not any(child.type == ":=" for child in node.children):
            return
        if node.type == "range_clause":
            values = [Special(RANGE, (self.expression(right),), str(position)) for position in range(len(names))]
        else:
            values = self._assigned(len(names), children(right) if right.type == "expression_list" else [right])
        for name, value in zip(names, values, strict=True):
            self.claimed.add(name.id)
            if self.text(name) not in self.current.names:  # Otherwise it is assigned, and keeps its type.
                self._declare(self.text(name), value, node.end_byte)

    def on_assignment(self, node: Node) -> None:
        places, values = children(node.child_by_field_name("left")), children(node.child_by_field_name("right"))
        for written, value in zip(places, values if len(values) > 1 else values * len(places), strict=False):
            self._store(self.expression(written), value)

    def on_send(self, node: Node) -> None:
        self._store(self.expression(node.child_by_field_name("channel")), node.child_by_field_name("value"))

    def on_return(self, node: Node) -> None:
        result, values = self._results.get(self.enclosing(ScopeKind.FUNCTION), UNKNOWN), children(first_child(node))
        types = result.operands if type(result) is Special and result.form == TUPLE and values[1:] else (result,)
        for written, value in zip(types, values, strict=False):
            self._store(Typed(written), value)

    def _store(self, place: Expression, node: Node | None) -> None:
        """Record that a value is put in a place, if it may be an object."""
        if node is not None and node.type in _MAY_BE_OBJECT and (value := self.expression(node)) != LITERAL:
            row, column = node.start_point
            stored = Special(STORED, (place, value))
            self.sites.append(Site(EdgeKind.REFERENCES, stored, self.scope, row + 1, column, node.start_byte))

    def on_call(self, node: Node) -> None:
        if not self._reader.allocates(node) and (callee := self._reader.callee(node)):
            called, indexes = callee
            self.claimed.add(called.id)
            operand = node.child_by_field_name("operand")
            arguments = map(self.expression, [operand] if operand else children(node.child_by_field_name("arguments")))
            target, types = self.expression(called), map(self._reader.type, indexes)
            self.add_site(EdgeKind.CALLS, node, _last_name(called), target, arguments, type_arguments=types)

    def on_literal(self, node: Node) -> None:
        written, body = node.child_by_field_name("type"), node.child_by_field_name("body")
        if written is None or body is None:
            return
        built = self._reader.type(written)
        self._literals[body.id] = Typed(built)
        if written.type in _NAMED_TYPES:
            self.claimed.update((written.id, _last_name(written).id))
            target = built.base if isinstance(built, Applied) else built
            self.add_site(EdgeKind.CONSTRUCTS, node, _last_name(written), target)

    def on_literal_value(self, node: Node) -> None:
        built = self._literals.pop(node.id, UNKNOWN)
        for element in children(node):
            key, value = element.child_by_field_name("key"), element.child_by_field_name("value") or element
            place = built
            for name in children(key)[:1]:
                if name.type == "identifier":
                    self.claimed.add(name.id)
                    self.add_site(EdgeKind.REFERENCES, name, name, Special(KEY, (built,), self.text(name)))
                    place = Either((built, Member(built, self.text(name))))
            for inner in children(value)[:1]:
                self._store(place, inner)
                if inner.type == "literal_value":
                    self._literals[inner.id] = _item_of(built)

    def on_selector(self, node: Node) -> None:
        name = _last_name(node)
        if node.id not in self.claimed and name.id not in self.claimed:
            self.add_reference(name, self.expression(node))
        self.claimed.add(name.id)

    def on_identifier(self, node: Node) -> None:
        if node.id not in self.claimed and (name := self.text(node)) != "_":
            self.add_reference(node, Name(name))

    def _with_keyword(self, spec: Node) -> Node:
        """Return a declaration with its `type`, `var` or `const`, unless it shares that with a group."""
        parent = spec.parent
        return parent if parent is not None and parent.child_count == 2 else spec

    def _assigned(self, count: int, values: list[Node]) -> list[Expression]:
        """Return the value of each of `count` names on the left of an assignment."""
        if len(values) == count:
            return [self.expression(value) for value in values]
        whole = self.expression(values[0]) if values else UNKNOWN
        return [Special(RESULT, (whole,), str(position)) for position in range(count)]

    def _declare(self, name: str, value: Expression, start: int) -> None:
        if name not in ("", "_"):
            self.bind(name, value, start, sure_until=len(self.source) + 1, temporary=True)

    def _bind_parameters(self, function: Node) -> None:
        """Declare the parameters from the body on: in `func(url url.URL)`, the second `url` is still the package."""
        body = function.child_by_field_name("body")
        self._results[self.scope] = self._reader.result_type(function)
        for written in children(function):
            for parameter in self._reader.parameters(written) if written.type == "parameter_list" else ():
                declared = parameter.type or UNKNOWN
                value = Typed(Special(SLICE, (declared,)) if parameter.variadic else declared)
                self._declare(parameter.name, value, body.start_byte if body else function.end_byte)

    def _bind_type_parameters(self, node: Node) -> tuple[str, ...]:
        declared = self._reader.parameters(node.child_by_field_name("type_parameters"))
        for parameter in declared:
            self.bind(parameter.name, TypeParameter(parameter.name, parameter.type), node.start_byte)
        return tuple(parameter.name for parameter in declared)

    def _bind_receiver_types(self, receiver: Node | None) -> tuple[str, ...]:
        """Declare and return a method's own names for the type parameters of its receiver."""
        written = self._reader.type(receiver)
        if receiver is None or not isinstance(written, Applied):
            return ()
        names = tuple(argument.name if isinstance(argument, Name) else "_" for argument in written.arguments)
        for position, name in enumerate(names):
            self.bind(name, Special(RECEIVER_PARAMETER, (written.base,), str(position)))
        return names


class ExpressionReader(ExtractorPart):
    """The translator of nodes into the shared forms of `Expression`. It records no definitions and no sites."""

    def read_expression(self, node: Node) -> Expression:
        field = node.child_by_field_name
        match node.type:
            case "identifier" | "type_identifier":
                return Name(self.text(node))
            case "selector_expression":
                return Member(self.expression(field("operand")), self.text(field("field")))
            case "qualified_type":
                return self.type(node)
            case "call_expression":
                arguments = children(field("arguments"))
                if arguments and self.allocates(node):
                    return Typed(self.type(arguments[0]))
                return self.extractor.result_of(node)
            case "type_conversion_expression":
                return self.extractor.result_of(node) if self.callee(node) else Typed(self.type(field("type")))
            case "composite_literal" | "type_assertion_expression":
                return Typed(self.type(field("type")))
            case "func_literal":
                return Typed(self._function_type(node))
            case "unary_expression":
                operand = self.expression(field("operand"))
                return Element(operand) if self.text(field("operator")) == "<-" else operand
            case "index_expression":
                return Applied(self.expression(field("operand")), ())
            case "slice_expression":
                return self.expression(field("operand"))
            case "type_instantiation_expression":
                return Applied(self.expression(field("type")), ())
            case "parenthesized_expression" | "variadic_argument":
                return self.expression(first_child(node))
            case "binary_expression" if self.text(field("operator")) not in _COMPARISONS:
                return Special(ARITHMETIC, (self.expression(field("left")), self.expression(field("right"))))
        return LITERAL

    def allocates(self, call: Node) -> bool:
        return self.text(call.child_by_field_name("function")) in ("make", "new")

    def callee(self, call: Node) -> tuple[Node, list[Node]] | None:
        """Return the callee and what follows it in brackets. The grammar takes `F[T](x)` for a conversion."""
        if call.type == "type_conversion_expression":
            generic = call.child_by_field_name("type")
            if generic is None or generic.type != "generic_type":
                return None
            called = generic.child_by_field_name("type")
            indexes = children(generic.child_by_field_name("type_arguments"))
        else:
            called, indexes = call.child_by_field_name("function"), children(call.child_by_field_name("type_arguments"))
            if called is not None and called.type == "index_expression":
                called, indexes = called.child_by_field_name("operand"), children(called)[1:]
        return None if called is None else (called, indexes)

    def type(self, node: Node | None) -> Expression:
        return self.extractor.nested(self._read_type, node)

    def _read_type(self, node: Node) -> Expression:
        """Read a type, also where the grammar took it for an expression."""
        field = node.child_by_field_name
        match node.type:
            case "type_identifier" | "identifier" | "selector_expression":
                return self.read_expression(node)
            case "qualified_type":
                return Member(Name(self.text(field("package"))), self.text(field("name")))
            case "generic_type":
                return Applied(self.type(field("type")), tuple(map(self.type, children(field("type_arguments")))))
            case "map_type":
                return Special(MAP, (self.type(field("key")), self.type(field("value"))))
            case "channel_type":
                return Special(CHANNEL, (self.type(field("value")),))
            case "function_type":
                return self._function_type(node)
            case "struct_type":
                return Special(STRUCT, (self.extractor.lambda_of(node),))
            case "interface_type":
                return LITERAL
            case "type_elem" | "type_constraint":
                options = tuple(map(self.type, children(node)))
                return options[0] if len(options) == 1 else Either(options)
            case kind if kind in _SEQUENCES:
                return Special(SLICE, (self.type(field("element")),))
            case kind if kind in _WRAPPERS:
                return self.type(first_child(node))
        return UNKNOWN

    def _function_type(self, node: Node) -> FunctionType:
        parameters = self.parameters(node.child_by_field_name("parameters"))
        return FunctionType(tuple(parameter.type or UNKNOWN for parameter in parameters), self.result_type(node))

    def result_type(self, function: Node) -> Expression:
        result = function.child_by_field_name("result")
        if result is not None and result.type != "parameter_list":
            return self.type(result)
        types = tuple(parameter.type or UNKNOWN for parameter in self.parameters(result))
        return types[0] if len(types) == 1 else Special(TUPLE, types)

    def parameters(self, node: Node | None) -> tuple[Parameter, ...]:
        found: list[Parameter] = []
        for declaration in children(node):
            written = self.type(declaration.child_by_field_name("type"))
            variadic = declaration.type == "variadic_parameter_declaration"
            found += (Parameter(name, written, variadic=variadic) for name in self.names(declaration) or [""])
        return tuple(found)

    def names(self, declaration: Node) -> list[str]:
        return [self.text(name) for name in _name_nodes(declaration)]


def _name_nodes(declaration: Node) -> list[Node]:
    return [name for name in declaration.children_by_field_name("name") if name.is_named]


def _last_name(node: Node) -> Node:
    """Return the node that holds `T` in `*pkg.T[U]`, or `f` in `x.f`."""
    while True:
        field = node.child_by_field_name
        if node.type in ("qualified_type", "selector_expression"):
            return field("name") or field("field") or node
        is_wrapped = node.type in ("pointer_type", "parenthesized_type", "generic_type")
        if not is_wrapped or not (inner := children(node)):
            return node
        node = inner[0]


def _item_of(literal: Expression) -> Expression:
    """Return an element of a literal, or `UNKNOWN` for braces nested past the limit."""
    inner, depth = literal, 0
    while isinstance(inner, Element):
        inner, depth = inner.of, depth + 1
    return Element(literal) if depth < limits.EXPRESSION_DEPTH else UNKNOWN


EXTRACTOR = GoExtractor
