"""The translation of TypeScript's types, expressions and patterns into the shared expression forms."""

from __future__ import annotations

from collections.abc import Iterator

from tree_sitter import Node

from ...extraction.expressions import (
    SUPER,
    UNKNOWN,
    Applied,
    Builtin,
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
from ...extraction.facts import NONE
from .comments import NO_TYPES, CommentTypes, types_before
from .narrowing import Narrowing
from .vocabulary import BOOLEAN, NUMBER, PRIMITIVES, STRING, THIS, Form, Marker

FUNCTIONS = frozenset({"arrow_function", "function_expression", "generator_function"})

_WRAPPERS = frozenset(
    "type_annotation parenthesized_type readonly_type optional_type constraint default_type type_predicate_annotation "
    "asserts_annotation asserts opting_type_annotation omitting_type_annotation adding_type_annotation "
    "flow_maybe_type".split()
)
_FIXED: dict[str, Expression] = {
    "template_string": STRING,
    "number": NUMBER,
    "true": BOOLEAN,
    "false": BOOLEAN,
    "regex": Builtin("RegExp"),
    "super": SUPER,
}
_TRANSPARENT = frozenset({"parenthesized_expression", "non_null_expression", "satisfies_expression"})
_CHOICES = frozenset({"||", "??"})
_MOST_OPTIONS = 64
_LONGEST_LITERAL = 40
_MOST_ITEMS = 12


class TypeReader(ExtractorPart):
    """The reader of type annotations. A type that cannot be followed exactly is widened to all that it may be."""

    _inline_parameters: dict[str, Expression] = {}
    """The type parameters of the function type being read, which has no scope."""

    def read(self, node: Node | None) -> Expression:
        return self.extractor.nested(self._read_type, node)

    def optional(self, node: Node | None) -> Expression | None:
        return None if node is None else self.read(node)

    def documented(self, start: int) -> CommentTypes:
        """Return the types in the JSDoc comment before the byte `start`. They count only in JavaScript."""
        return types_before(self.extractor.source, start) if self.extractor.language.name == "javascript" else NO_TYPES

    def arguments(self, node: Node) -> tuple[Expression, ...]:
        return tuple(map(self.read, children(node.child_by_field_name("type_arguments"))))

    def parameters(self, node: Node) -> dict[str, Expression]:
        found: dict[str, Expression] = {}
        for parameter in children(node.child_by_field_name("type_parameters")):
            field = parameter.child_by_field_name
            name = self.text(field("name"))
            found[name] = TypeParameter(name, self.optional(field("constraint") or field("value")))
        return found

    def bind_parameters(self, node: Node, documented: CommentTypes = NO_TYPES) -> tuple[str, ...]:
        """Bind the type parameters of `node` in the current scope, and return their names."""
        parameters = self.parameters(node) or documented.type_parameters
        for name, parameter in parameters.items():
            self.bind(name, parameter)
        return tuple(parameters)

    def function_type(self, node: Node) -> Expression:
        field = node.child_by_field_name
        outer = self._inline_parameters
        self._inline_parameters = outer | self.parameters(node)
        parameters = []
        for parameter in children(field("parameters")):
            pattern, written = parameter.child_by_field_name("pattern"), parameter.child_by_field_name("type")
            if pattern is not None and pattern.type != "this":
                self.claimed.add(pattern.id)
                declared = self.read(written)
                parameters.append(Element(Typed(declared)) if pattern.type == "rest_pattern" else declared)
        returns = self.read(field("return_type") or field("type"))
        self._inline_parameters = outer
        return FunctionType(tuple(parameters), returns)

    def object_type(self, node: Node) -> Expression:
        """Return the type of an object literal or object type, with the type parameters that its members can use."""
        names: list[str] = []
        scope = self.extractor.current
        while scope.owner != NONE:
            names += self.extractor.definitions[scope.owner].type_parameters
            scope = self.extractor.scopes[self.extractor.definitions[scope.owner].outer_scope]
        return Special(Form.OBJECT, (self.extractor.lambda_of(node), *map(Name, dict.fromkeys(names))))

    def _read_type(self, node: Node) -> Expression:
        kind, field = node.type, node.child_by_field_name
        if kind in _WRAPPERS:
            return self.read(first_child(node))
        match kind:
            case "type_identifier" | "identifier":
                name = self.text(node)
                return self._inline_parameters.get(name) or Name(name)
            case "predefined_type":
                return PRIMITIVES.get(self.text(node), UNKNOWN)
            case "generic_type":
                return self._applied(self.read(field("name")), self.arguments(node))
            case "nested_type_identifier":
                return Member(self.read(field("module")), self.text(field("name")))
            case "nested_identifier" | "member_expression":
                return Member(self.read(field("object")), self.text(field("property")))
            case "array_type":
                return Builtin("Array", (Typed(self.read(node.named_child(0))),))
            case "union_type" | "intersection_type":
                return self._options(node)
            case "conditional_type":
                return Either((self.read(field("consequence")), self.read(field("alternative"))))
            case "function_type" | "constructor_type":
                return self.function_type(node)
            case "object_type":
                return self.object_type(node)
            case "tuple_type":
                items = (self.read(item.child_by_field_name("type") or item) for item in children(node))
                return Special(Form.TUPLE, tuple(map(Typed, items)))
            case "rest_type":
                return Element(Typed(self.read(node.named_child(0))))
            case "lookup_type":
                return Special(Form.INDEXED_ACCESS, tuple(map(self.read, children(node))))
            case "this_type" | "this":
                return Special(Form.SELF)
            case "type_query" | "literal_type":
                return Special(Form.VALUE, (self.expression(node.named_child(0)),))
            case "call_expression":
                return self.expression(node)
            case "type_predicate":
                return Special(Form.PREDICATE, (self.read(field("type")),), self.text(field("name")))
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
        """Read a union or an intersection. A long one leans left, so this loops where it could recurse."""
        options: list[Node] = []
        kind = node.type
        while node.type == kind and len(options) < _MOST_OPTIONS and (inside := children(node)):
            node = inside[0]
            options += inside[1:]
        return Either(tuple(self.read(option) for option in (node, *reversed(options))))


class ExpressionReader(ExtractorPart):
    """The reader of expressions and destructuring patterns."""

    types: TypeReader
    narrowing: Narrowing

    def read(self, node: Node) -> Expression:
        """Translate one node. Callers go through `Extractor.expression`, which limits the depth."""
        kind, field = node.type, node.child_by_field_name
        match kind:
            case "identifier" | "shorthand_property_identifier":
                return self.narrowing.apply(node, Name(self.text(node)))
            case "member_expression" | "nested_identifier":
                member = _member_of(self.expression(field("object")), self.text(field("property")))
                return self.narrowing.apply(node, member)
            case "this":
                return self.narrowing.apply(node, Name(THIS))
            case "call_expression":
                return self._call(node)
            case "new_expression":
                return self.extractor.result_of(node)
            case "string":
                short = node.end_byte - node.start_byte <= _LONGEST_LITERAL
                return Special(Form.LITERAL, (), unquoted(self.text(node))) if short else STRING
            case "arrow_function" | "function_expression" | "generator_function" | "class":
                return self.extractor.lambda_of(node)
            case "object":
                return self.types.object_type(node)
            case "array":
                return self._array(node)
            case "await_expression":
                awaited = self.expression(node.named_child(0))
                return awaited if isinstance(awaited, Imported) else Special(Form.AWAITED, (awaited,))
            case "as_expression" | "type_assertion":
                return self._cast(node)
            case "subscript_expression":
                return self._subscript(self.expression(field("object")), field("index"))
            case "ternary_expression":
                self.narrowing.on_branch(node)
                return Either((self.expression(field("consequence")), self.expression(field("alternative"))))
            case "binary_expression":
                return self._binary(node)
            case "assignment_expression":
                return self.expression(field("right"))
            case "augmented_assignment_expression":
                return Either((self.expression(field("left")), self.expression(field("right"))))
            case "spread_element":
                return Special(Form.SPREAD, (self.expression(node.named_child(0)),))
            case "parenthesized_expression":
                if (cast := self.types.documented(node.start_byte).type) and cast != UNKNOWN:
                    return Typed(cast)
            case "sequence_expression":
                return self.expression(children(node)[-1])
        if kind in _TRANSPARENT or kind == "instantiation_expression":
            return self.expression(first_child(node))
        return _FIXED.get(kind, UNKNOWN)

    def bind_pattern(self, pattern: Node | None, value: Expression) -> None:
        for name, part in self.destructure(pattern, value):
            self.bind(self.text(name), part)

    def destructure(self, pattern: Node | None, value: Expression) -> Iterator[tuple[Node, Expression]]:
        """Yield each name in a pattern, with the part of `value` that it gets."""
        if pattern is None:
            return
        field = pattern.child_by_field_name
        match pattern.type:
            case "identifier":
                self.claimed.add(pattern.id)
                yield pattern, value
            case "shorthand_property_identifier_pattern":
                yield pattern, _member_of(value, self.text(pattern))
            case "pair_pattern":
                yield from self.destructure(field("value"), _member_of(value, unquoted(self.text(field("key")))))
            case "assignment_pattern" | "object_assignment_pattern":
                default = field("right")
                for name, part in self.destructure(field("left"), value):
                    is_call = default is not None and default.type in ("new_expression", "call_expression")
                    yield name, Either((part, self.expression(default))) if is_call else part
            case "object_pattern" | "rest_pattern":
                for part in pattern.named_children:
                    yield from self.destructure(part, value)
            case "array_pattern":
                position = 0
                for part in pattern.children:
                    position += 1 if part.type == "," else 0
                    item = value if part.type == "rest_pattern" else Element(value, position)
                    yield from self.destructure(part, item)

    def _call(self, node: Node) -> Expression:
        if loaded := loaded_module(self.extractor, node):
            return loaded
        callee = node.child_by_field_name("function")
        # The grammar reads `await f<T>()` as `(await f)<T>()`.
        awaited = callee is not None and callee.type == "await_expression"
        return Special(Form.AWAITED, (self.extractor.result_of(node),)) if awaited else self.extractor.result_of(node)

    def _cast(self, node: Node) -> Expression:
        inside = children(node)
        if node.type == "type_assertion":
            inside = [*inside[1:], *children(node.named_child(0))]
        written = self.types.read(inside[1]) if len(inside) > 1 else UNKNOWN
        return self.expression(next(iter(inside), None)) if written in (UNKNOWN, Name("const")) else Typed(written)

    def _array(self, node: Node) -> Expression:
        items = [self.expression(item) for item in children(node)[:_MOST_ITEMS]]
        spread = [item.operands[0] for item in items if isinstance(item, Special) and item.form == Form.SPREAD]
        if spread or len(items) == _MOST_ITEMS:
            return Builtin("Array", (Either((*map(Element, spread), *items)),))
        return Special(Form.TUPLE, tuple(items))

    def _subscript(self, owner: Expression, index: Node | None) -> Expression:
        kind, text = index.type if index else "", self.text(index)
        if kind == "string":
            return Member(owner, unquoted(text))
        if kind in ("identifier", "member_expression"):
            return Special(Form.KEYED, (owner,), f"[{text[:_LONGEST_LITERAL]}]")
        is_position = kind == "number" and text.isdecimal() and len(text) < 3
        return Special(Form.INDEXED, (owner,), text if is_position else "")

    def _binary(self, node: Node) -> Expression:
        field = node.child_by_field_name
        operator = self.text(field("operator"))
        if operator in _CHOICES:
            return Either((self.expression(field("left")), self.expression(field("right"))))
        if operator == "&&":
            return self.expression(field("right"))
        return STRING if operator == "+" else NUMBER


def unquoted(text: str) -> str:
    return text[1:-1] if text[:1] in "'\"`" else text


def loaded_module(extractor: Extractor, call: Node) -> Imported | None:
    """Return the module that `call` loads, if it is `require("x")` or `import("x")`."""
    callee = call.child_by_field_name("function")
    if callee is not None and (callee.type == "import" or extractor.source[slice(*callee.byte_range)] == b"require"):
        passed = children(call.child_by_field_name("arguments"))
        if passed and passed[0].type == "string":
            return Imported(unquoted(extractor.text(passed[0])), "" if callee.type == "import" else Marker.REQUIRED)
    return None


def unwrapped(node: Node | None) -> Node | None:
    """Strip the parentheses and casts around a node."""
    while node is not None and (node.type in _TRANSPARENT or node.type == "as_expression"):
        node = first_child(node)
    return node


def _member_of(owner: Expression, name: str) -> Expression:
    """Return `owner.name`. A member of `require("x")` is an import of that name."""
    if name == "exports" and owner == Name("module"):
        return Name(name)
    if isinstance(owner, Imported) and owner.name in ("", Marker.REQUIRED) and name != "then":
        return Imported(owner.module, name)
    return Member(owner, name)
