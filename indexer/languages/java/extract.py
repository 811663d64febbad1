"""Java's definitions, variables, calls, expressions and written types."""

from __future__ import annotations

from tree_sitter import Node

from ....core.code import EdgeKind, SymbolKind
from ...extraction.expressions import (
    RECEIVER,
    SUPER,
    UNKNOWN,
    Applied,
    Builtin,
    Either,
    Element,
    Expression,
    Imported,
    Member,
    Name,
    Special,
    Typed,
    TypeParameter,
)
from ...extraction.extractor import Extractor, children, first_child
from ...extraction.facts import ENTRY_POINT, NONE, RETURNED, WILDCARD, Parameter, ScopeKind
from ...languages.spec import Language

PACKAGE = "<package>"
STATIC = "static"
PRIVATE = "private"
ABSTRACT = "abstract"
ARRAY = "[]"

_KINDS = {
    "interface_declaration": SymbolKind.INTERFACE,
    "annotation_type_declaration": SymbolKind.INTERFACE,
    "enum_declaration": SymbolKind.ENUM,
}
_INFERRED = Name("var")

_BOOLEAN = Builtin("boolean")
_FIXED: dict[str, Expression] = {
    "this": RECEIVER,
    "super": SUPER,
    "string_literal": Builtin("String"),
    "character_literal": Builtin("char"),
    "null_literal": Builtin("null"),
    "true": _BOOLEAN,
    "false": _BOOLEAN,
    "instanceof_expression": _BOOLEAN,
}
_PRIMITIVES = frozenset({"integral_type", "floating_point_type", "boolean_type", "void_type"})
_TESTS = frozenset({"==", "!=", "<", ">", "<=", ">=", "&&", "||", "!"})
_MOST_OPERANDS = 16


class JavaExtractor(Extractor):
    def __init__(self, language: Language, source: bytes) -> None:
        super().__init__(language, source)
        self._created: dict[int, Node] = {}
        """The type that each anonymous class's body extends."""
        self._lambda_types: dict[int, Expression] = {}
        self._components: set[tuple[int, str]] = set()
        """The name of each component of a record, after the record's scope."""

    def on_package(self, node: Node) -> None:
        for name in children(node)[-1:]:
            self.bind(PACKAGE, Imported(self._dotted(name)))

    def on_import(self, node: Node) -> None:
        written = children(node)
        if not written:
            return
        dotted = self._dotted(written[0])
        owner, _, name = dotted.rpartition(".")
        if written[-1].type == "asterisk":
            self.bind(WILDCARD, Imported(dotted))
            return
        imported = Imported(owner, name) if any(child.type == STATIC for child in node.children) else Imported(dotted)
        self.bind(name, imported)
        self.add_site(EdgeKind.IMPORTS, node, written[0], imported)

    def on_class(self, node: Node) -> None:
        name, body = node.child_by_field_name("name"), node.child_by_field_name("body")
        if name is None:
            return
        kind = _KINDS.get(node.type, SymbolKind.CLASS)
        bases = [Applied(Name("Enum"), (Name(self.text(name)),))] if kind is SymbolKind.ENUM else []
        for clause in children(node):
            if clause.type in ("superclass", "super_interfaces", "extends_interfaces"):
                written = children(clause) if clause.type == "superclass" else children(clause.named_child(0))
                self.claimed.update(base.id for base in written)
                bases = [*bases, *map(self.type, written)]
        index = self.define(kind, node, name, body=body, bases=tuple(bases))
        self.open_scope(ScopeKind.CLASS, node, index)
        self.definitions[index].type_parameters = self._bind_type_parameters(node, node.start_byte + 1)
        for component in children(node.child_by_field_name("parameters")):
            if component_name := component.child_by_field_name("name"):
                written_type = self.type(component.child_by_field_name("type"))
                self.define(SymbolKind.METHOD, component, component_name, type=written_type, traits=(ENTRY_POINT,))
                self.bind(self.text(component_name), Typed(written_type))
                self._components.add((self.scope, self.text(component_name)))

    def on_anonymous_class(self, body: Node) -> None:
        if base := self._created.pop(body.id, None):
            name = f"<{self.text(base).partition('<')[0].rpartition('.')[2]}>"
            bases = (self.type(base),)
            index = self.define(SymbolKind.CLASS, body, body, body=body, name=name, bind=False, bases=bases)
            self.open_scope(ScopeKind.CLASS, body, index)

    def on_enum_constant(self, node: Node) -> None:
        name, body = node.child_by_field_name("name"), node.child_by_field_name("body")
        owner = self.current.owner
        if name is None or owner == NONE:
            return
        enum = Name(self.definitions[owner].name)
        value = node.child_by_field_name("arguments") or body
        index = self.define(SymbolKind.CONSTANT, node, name, body=value, type=enum, bases=(enum,) if body else ())
        self._add_call(EdgeKind.CONSTRUCTS, node, name, enum)
        if body is not None:
            self.open_scope(ScopeKind.CLASS, node, index)

    def on_method(self, node: Node) -> None:
        field = node.child_by_field_name
        name, body, returned = field("name"), field("body"), field("type")
        if name is None:
            return
        kind = SymbolKind.METHOD if returned else SymbolKind.CONSTRUCTOR
        traits = self._modifiers(node) + (() if body else (ABSTRACT,))
        written = self.type(returned, field("dimensions")) if returned else None
        index = self.define(kind, node, name, body=body, type=written, traits=traits)
        self.open_scope(ScopeKind.FUNCTION, node, index)
        definition = self.definitions[index]
        definition.type_parameters = self._bind_type_parameters(node, -1)  # Parameters are read before byte 0.
        definition.parameters = self._bind_parameters(field("parameters"))
        if not definition.parameters and (definition.outer_scope, definition.name) in self._components:
            definition.traits += (ENTRY_POINT,)  # Record patterns and serialization call an accessor.

    def on_field(self, node: Node) -> None:
        declarators = node.children_by_field_name("declarator")
        traits = self._modifiers(node)
        for declarator in declarators:
            if name := declarator.child_by_field_name("name"):
                written = self._declared_type(node, declarator)
                whole = node if declarator == declarators[0] else declarator
                value = declarator.child_by_field_name("value")
                self.define(SymbolKind.FIELD, whole, name, body=value, type=written, traits=traits, value=None)

    def on_lambda(self, node: Node) -> None:
        self.open_scope(ScopeKind.FUNCTION, node)
        written, body = node.child_by_field_name("parameters"), node.child_by_field_name("body")
        if written is not None and written.type == "formal_parameters":
            self._bind_parameters(written)
        elif written is not None:
            declared = self._lambda_types.get(node.id)
            for position, name in enumerate([written] if written.type == "identifier" else children(written)):
                value = Special("parameter", (declared,), str(position)) if declared else None
                self.bind(self.text(name), value or self.lambda_parameter(node, position))
        if body is not None and body.type != "block":
            self.bind(RETURNED, self.expression(body), body.start_byte + 1)

    def on_block(self, node: Node) -> None:
        self.open_scope(ScopeKind.BLOCK, node)

    def on_variable(self, node: Node) -> None:
        for declarator in node.children_by_field_name("declarator"):
            written, value = self._declared_type(node, declarator), declarator.child_by_field_name("value")
            held = self.expression(value) if written == _INFERRED else Typed(written)
            self._bind_local(declarator.child_by_field_name("name"), held, declarator.end_byte)

    def on_named_value(self, node: Node) -> None:
        field = node.child_by_field_name
        name, value = field("name"), field("value")
        if name is not None:
            written = self.type(field("type") or field("right"), field("dimensions"))
            held = self.expression(value) if written == _INFERRED else Typed(written)
            if written == _INFERRED and node.type == "enhanced_for_statement":
                held = Element(held)
            self._bind_local(name, held, (value or name).end_byte)

    def on_pattern(self, node: Node) -> None:
        if len(written := children(node)) >= 2:
            self._bind_local(written[-1], Typed(self.type(written[-2])), node.end_byte)

    def on_return(self, node: Node) -> None:
        """Record what a lambda returns. A method needs no record, because its return type is written."""
        function = self.enclosing(ScopeKind.FUNCTION)
        method = self.opener(function)
        for value in children(node):
            if method is None:
                self.bind(RETURNED, self.expression(value), value.start_byte + 1, scope=function)
            elif method.type is not None and value.type == "lambda_expression":
                self._lambda_types[value.id] = method.type

    def on_call(self, node: Node) -> None:
        name, owner = node.child_by_field_name("name"), node.child_by_field_name("object")
        if name is None:
            return
        target: Expression = Name(self.text(name))
        if owner is not None:
            names_interface = owner.type != "super" and any(part.type == "super" for part in node.named_children)
            receiver = Typed(self.type(owner)) if names_interface else self.expression(owner)
            target = Member(receiver, self.text(name))
        self._add_call(EdgeKind.CALLS, node, name, target, node.child_by_field_name("type_arguments"))

    def on_creation(self, node: Node) -> None:
        written = node.child_by_field_name("type")
        if written is None:
            return
        if (last := node.named_children[-1]).type == "class_body":
            self._created[last.id] = written
        base, arguments = written.named_children[:2] if written.type == "generic_type" else (written, None)
        self.claimed.add(base.id)
        self._add_call(EdgeKind.CONSTRUCTS, node, base, self.type(base), arguments)

    def on_constructor_call(self, node: Node) -> None:
        if keyword := node.child_by_field_name("constructor"):
            of = RECEIVER if keyword.type == "this" else SUPER
            self._add_call(EdgeKind.CALLS, node, keyword, Special("constructors", (of,)))

    def on_method_reference(self, node: Node) -> None:
        self.add_site(EdgeKind.REFERENCES, node, node.children[-1], self.expression(node))

    def on_field_access(self, node: Node) -> None:
        if name := node.child_by_field_name("field"):
            self.add_reference(name, self.expression(node))

    def on_identifier(self, node: Node) -> None:
        if node.id not in self.claimed:
            self.add_reference(node, Name(self.text(node)))

    def _add_call(self, kind: EdgeKind, node: Node, name: Node, target: Expression, types: Node | None = None) -> None:
        passed = children(node.child_by_field_name("arguments"))
        type_arguments = map(self.type, children(types))
        site = self.add_site(kind, node, name, target, map(self.expression, passed), type_arguments=type_arguments)
        for position, argument in enumerate(passed):
            if argument.type == "lambda_expression":
                self.pass_lambda(argument, site, position)

    def _declared_type(self, declaration: Node, declarator: Node) -> Expression:
        written = self.type(declaration.child_by_field_name("type"), declarator.child_by_field_name("dimensions"))
        if (value := declarator.child_by_field_name("value")) and value.type == "lambda_expression":
            self._lambda_types[value.id] = written
        return written

    def _bind_local(self, name: Node | None, value: Expression, start: int) -> None:
        self.bind(self.text(name), value, start, sure_until=len(self.source))

    def _bind_parameters(self, written: Node | None) -> tuple[Parameter, ...]:
        parameters = []
        for parameter in children(written):
            field = parameter.child_by_field_name
            inside = [part for part in children(parameter) if part.type != "modifiers"]
            if parameter.type == "formal_parameter":
                name, declared = self.text(field("name")), self.type(field("type"), field("dimensions"))
                parameters.append(Parameter(name, declared))
                self.bind(name, Typed(declared))
            elif parameter.type == "spread_parameter" and inside:
                name, declared = self.text(inside[-1]), self.type(inside[0])
                parameters.append(Parameter(name, declared, variadic=True))
                self.bind(name, array_of(declared))
        return tuple(parameters)

    def _bind_type_parameters(self, node: Node, start: int) -> tuple[str, ...]:
        names = []
        for parameter in children(node.child_by_field_name("type_parameters")):
            inside = {part.type: part for part in children(parameter)}
            names.append(self.text(inside.get("type_identifier")))
            bound = self.type(inside["type_bound"]) if "type_bound" in inside else Builtin("Object")
            self.bind(names[-1], TypeParameter(names[-1], bound), start)
        return tuple(names)

    def _modifiers(self, node: Node) -> tuple[str, ...]:
        first = node.child(0)
        written = first.children if first is not None and first.type == "modifiers" else ()
        return tuple(modifier.type for modifier in written if modifier.type in (STATIC, PRIVATE))

    def _dotted(self, node: Node) -> str:
        return "".join(self.text(node).split())

    def read_expression(self, node: Node) -> Expression:
        kind = node.type
        field = node.child_by_field_name
        if fixed := _FIXED.get(kind):
            return fixed
        match kind:
            case "identifier":
                return Name(self.text(node))
            case "method_invocation" | "object_creation_expression":
                return self.result_of(node)
            case "field_access":
                owner, name = field("object"), self.text(field("field"))
                return Typed(self.type(owner)) if name == "this" else Member(self.expression(owner), name)
            case "parenthesized_expression" | "update_expression":
                return self.expression(first_child(node))
            case "cast_expression":
                return Typed(self.type(field("type")))
            case "array_access":
                return Element(self.expression(field("array")))
            case "array_creation_expression":
                depth = sum(
                    self.text(part).count("[") if part.type == "dimensions" else 1
                    for part in node.children_by_field_name("dimensions")
                )
                return array_of(self.type(field("type")), depth)
            case "ternary_expression":
                return Either((self.expression(field("consequence")), self.expression(field("alternative"))))
            case "assignment_expression":
                return self.expression(field("left"))
            case "unary_expression" | "binary_expression":
                return _BOOLEAN if self.text(field("operator")) in _TESTS else self._arithmetic(node)
            case "lambda_expression":
                return self.lambda_of(node)
            case "method_reference":
                return Special("method", (self.expression(node.child(0)),), self.text(node.children[-1]))
            case "class_literal":
                return Builtin("Class", (Typed(self.type(node.child(0))),))
            case "generic_type" | "type_identifier" | "scoped_type_identifier":
                return Typed(self.type(node))
        return self._number(node) if kind.endswith("_literal") else UNKNOWN

    def type(self, node: Node | None, dimensions: Node | None = None) -> Expression:
        return array_of(self.nested(self._read_type, node), self.text(dimensions).count("["))

    def _read_type(self, node: Node) -> Expression:
        kind = node.type
        if kind in ("type_identifier", "identifier"):
            return Name(self.text(node))
        if kind in _PRIMITIVES:
            return Builtin(self.text(node))
        inside = [part for part in children(node) if not part.type.endswith("annotation")]
        match kind, inside:
            case (("scoped_type_identifier" | "field_access"), [owner, name]):
                return Member(self.type(owner), self.text(name))
            case "generic_type", [base, arguments]:
                return Applied(self.type(base), tuple(self.type(argument) for argument in children(arguments)))
            case "array_type", [element, dimensions]:
                return self.type(element, dimensions)
            case (("wildcard" | "annotated_type"), [*_, bound]):
                return self.type(bound)
            case (("catch_type" | "type_bound"), _):
                return Either(tuple(self.type(option) for option in inside))
        return UNKNOWN

    def _arithmetic(self, node: Node) -> Expression:
        """Read a sum from its last operands, which are enough to tell a string from a number."""
        operands: list[Node] = []
        while node.type == "binary_expression" and len(operands) < _MOST_OPERANDS and len(both := children(node)) == 2:
            node = both[0]
            operands.append(both[1])
        operands += children(node) if node.type == "unary_expression" else [node]
        if any(operand.type == "string_literal" for operand in operands):
            return _FIXED["string_literal"]
        return Special("arithmetic", tuple(self.expression(operand) for operand in operands))

    def _number(self, node: Node) -> Expression:
        last = self.text(node)[-1:].lower()
        if node.type.endswith("integer_literal"):
            return Builtin("long" if last == "l" else "int")
        return Builtin("float" if last == "f" else "double")


def array_of(element: Expression, depth: int = 1) -> Expression:
    for _ in range(min(depth, 4)):
        element = Builtin(ARRAY, (Typed(element),))
    return element


EXTRACTOR = JavaExtractor
