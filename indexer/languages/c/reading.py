"""The expressions, written types and declarators of C and C++, translated from syntax nodes."""

from __future__ import annotations

import re
from typing import NamedTuple

from tree_sitter import Node

from ...extraction.expressions import (
    RECEIVER,
    UNKNOWN,
    Applied,
    Builtin,
    Either,
    Expression,
    FunctionType,
    Member,
    Name,
    Special,
    Typed,
)
from ...extraction.extractor import Extractor, ExtractorPart, children, first_child
from . import C, forms
from .forms import AUTO, BOOL, CONST, POINTER, pointer_to, scoped

CASTS = frozenset({"static_cast", "dynamic_cast", "reinterpret_cast", "const_cast"})
TAGGED = frozenset({"struct_specifier", "class_specifier", "union_specifier", "enum_specifier"})

_FIXED: dict[str, Expression] = {
    "this": Builtin(POINTER, (RECEIVER,)),
    "string_literal": forms.STRING,
    "concatenated_string": forms.STRING,
    "char_literal": forms.CHAR,
    "null": forms.NULL,
    "true": BOOL,
    "false": BOOL,
    "sizeof_expression": Builtin("unsigned long"),
    "initializer_list": Builtin("{}"),
}
_TESTS = frozenset({"==", "!=", "<", ">", "<=", ">=", "&&", "||", "!"})
_TEMPLATED = frozenset({"template_type", "template_function", "template_method"})
_POINTING = frozenset({"pointer_declarator", "array_declarator"})
_WRAPPING = frozenset({"parenthesized_declarator", "attributed_declarator", "variadic_declarator"})
_SPECIFIERS = frozenset({"storage_class_specifier", "virtual", "explicit_function_specifier"})
_BASIC = {
    **dict.fromkeys(("size_t", "uint64_t", "uintptr_t", "long unsigned", "unsigned long int"), "unsigned long"),
    **dict.fromkeys(("ssize_t", "int64_t", "intptr_t", "ptrdiff_t", "long int"), "long"),
    **dict.fromkeys(("unsigned", "uint32_t"), "unsigned int"),
    "int32_t": "int",
    "int16_t": "short",
    "uint16_t": "unsigned short",
    "int8_t": "signed char",
    "uint8_t": "unsigned char",
}
_NEEDLESS_SPACE = re.compile(r"\s+(?=\W)|(?<=\W)\s+")
_PRIMITIVE = re.compile(r"bool|char|int|float|double|void|(?:s?size|ptrdiff|u?intptr|u?int(?:8|16|32|64))_t|va_list")
_SIZES = ("signed", "unsigned", "long", "short")


def basic_type(words: list[str]) -> Expression:
    """Return the type that the grammar would read from these plain words."""
    name = " ".join(words)
    return Builtin(_BASIC.get(name, name)) if words[0] in _SIZES or _PRIMITIVE.fullmatch(name) else Name(name)


def is_c_source(extractor: Extractor) -> bool:
    """Tell whether the file lists only what it offers the linker. Its other names are found by including it."""
    return extractor.suffix == ".c" and extractor.language is C


class Declarator(NamedTuple):
    name: Node | None
    type: Expression
    """For a function, what it returns."""
    function: Node | None
    value: Node | None


class ExpressionReader(ExtractorPart):
    """The translator of nodes into the shared forms of `Expression`. It records no definitions and no sites."""

    is_cpp: bool
    anonymous: dict[int, tuple[Node, str]] = {}
    """For a struct, union or enum with no name: the declarator that it is named after, and that name."""

    def read_expression(self, node: Node) -> Expression:
        kind = node.type
        if kind == "identifier":
            return Name(self.text(node))
        if fixed := _FIXED.get(kind):
            return fixed
        field = node.child_by_field_name
        match kind:
            case "field_expression":
                owner, name = self.expression(field("argument")), field("field")
                if self.extractor.source[(field("operator") or node).start_byte] == ord("-"):
                    owner = Special(forms.ARROW, (owner,))
                if name is not None and name.type == "qualified_identifier":
                    return self.path(name)
                return Member(owner, self.spelling(self.final_name(name)))
            case "call_expression":
                return self._call_result(node)
            case "qualified_identifier" | "template_function":
                written = self.path(node)
                return written.base if type(written) is Applied else written
            case "number_literal":
                return forms.number(self.text(node))
            case "parenthesized_expression" | "update_expression" | "assignment_expression":
                return self.expression(node.named_child(0) if node.named_child_count else None)
            case "pointer_expression":
                operand = self.expression(field("argument"))
                is_address = self.extractor.source[node.start_byte] == ord("&")
                return Builtin(POINTER, (operand,)) if is_address else Special(forms.DEREFERENCE, (operand,))
            case "subscript_expression":
                return Special(forms.OPERATOR, (self.expression(field("argument")),), "[]")
            case "cast_expression" | "compound_literal_expression":
                return Typed(self.type(field("type")))
            case "new_expression":
                return Typed(pointer_to(self.type(field("type"))))
            case "conditional_expression":
                return Either((self.expression(field("consequence")), self.expression(field("alternative"))))
            case "binary_expression" | "unary_expression":
                operator = (field("operator") or node).type
                if operator in _TESTS:
                    return BOOL
                operands = (field("left"), field("right")) if field("left") else (field("argument"),)
                return Special(forms.OPERATOR, tuple(map(self.expression, operands[: 1 + self.is_cpp])), operator)
            case "comma_expression":
                return self.expression(field("right"))
            case "lambda_expression":
                return self.extractor.lambda_of(node)
        return UNKNOWN

    def type(self, node: Node | None) -> Expression:
        return self.extractor.nested(self._read_type, node)

    def specified_type(self, declaration: Node) -> Expression:
        """Return the type that stands before the declarators. Only C++ keeps its `const`."""
        node = declaration.child_by_field_name("type")
        written = self.type(node)
        if self.is_cpp and node is not None and written is not AUTO and self.has_qualifier(declaration, CONST):
            return Special(CONST, (written,))
        return written

    def specifiers(self, declaration: Node) -> list[str]:
        return [self.text(child) for child in declaration.children if child.type in _SPECIFIERS]

    def declared(self, node: Node) -> Declarator:
        """Read a node that has a type and one declarator."""
        return self.declarator(node.child_by_field_name("declarator"), self.specified_type(node))

    def declarator(self, node: Node | None, written: Expression) -> Declarator:
        function = value = None
        returned = written
        while node is not None:
            kind = node.type.removeprefix("abstract_")
            inner = node.child_by_field_name("declarator")
            if kind in _POINTING:
                written, function = pointer_to(written), None
            elif kind == "init_declarator":
                value = node.child_by_field_name("value")
            elif kind == "function_declarator":
                function, returned, written = node, written, FunctionType((), written)
            elif kind == "reference_declarator":
                if self.extractor.source.startswith(b"&&", node.start_byte) and written is not AUTO:
                    written = Special(forms.RVALUE, (written,))
                inner, function = first_child(node), None
            elif kind in _WRAPPING:
                inner = next((part for part in children(node) if part.type != "ms_call_modifier"), None)
            else:
                break
            node = inner
        if node is not None and node.is_missing:
            node = None
        return Declarator(node, returned if function else written, function, value)

    def path(self, node: Node | None, until: Node | None = None) -> Expression:
        """Return a name with its qualifiers and template arguments, up to the piece `until` if that is given."""
        written: Expression | None = None
        is_qualified = False
        for piece in self._pieces(node):
            if piece is not None and piece.type == "decltype":
                written = self.type(piece)
            elif piece is not None:
                name = self.spelling(self.final_name(piece))
                written = scoped(written, name) if is_qualified else Name(name)
                if piece.type in _TEMPLATED:
                    written = Applied(written, self.type_arguments(piece))
            if until is not None and piece == until:
                break
            is_qualified = True
        return written or UNKNOWN

    def final_name(self, node: Node | None) -> Node | None:
        """Return the plain name that a qualified or templated one ends with."""
        if node is not None and node.type in ("qualified_identifier", "dependent_name"):
            node = self._pieces(node)[-1]
        return node.child_by_field_name("name") if node is not None and node.type in _TEMPLATED else node

    def spelling(self, name: Node | None) -> str:
        """Return the text of a name, with an operator's spaces normalized."""
        text = self.text(name)
        if text.isidentifier() or name is None:
            return text
        words = (text.partition("(")[0] if name.type == "operator_cast" else text).split()
        return _NEEDLESS_SPACE.sub("", " ".join(words))

    def type_arguments(self, node: Node | None) -> tuple[Expression, ...]:
        last = self._pieces(node)[-1]
        if last is None or last.type not in _TEMPLATED:
            return ()
        return tuple(map(self.type, children(last.child_by_field_name("arguments"))))

    def qualifier(self, name: Node | None) -> tuple[str, tuple[Expression, ...]]:
        """Return what an out-of-line definition writes before its name, as text and as an expression."""
        if name is None or name.type != "qualified_identifier":
            return "", ()
        names = [self.text(self.final_name(piece)) for piece in self._pieces(name)[:-1] if piece is not None]
        written: Expression | None = None
        for part in names:
            written = scoped(written, part) if written else Name(part)
        return "::".join(names), (written,) if written else ()

    def name_anonymous(self, node: Node, declarators: list[Node], pattern: str) -> None:
        """Name the anonymous type of a declaration, if it has one, by `pattern` and its first declarator."""
        tag = node.child_by_field_name("type")
        is_anonymous = tag is not None and tag.type in TAGGED and tag.child_by_field_name("name") is None
        if tag and is_anonymous and declarators and (name := self.declarator(declarators[0], UNKNOWN).name):
            self.anonymous[tag.id] = name, pattern.format(self.text(name))

    def has_qualifier(self, node: Node, word: str) -> bool:
        return any(child.type == "type_qualifier" and self.text(child) == word for child in node.children)

    def _pieces(self, node: Node | None) -> list[Node | None]:
        """Return the nodes between the `::`. The first is None in `::name`."""
        found = []
        while node is not None and node.type == "qualified_identifier" and len(found) < 16:
            self.claimed.add(node.id)
            found.append(node.child_by_field_name("scope"))
            node = node.child_by_field_name("name")
        return [children(piece)[0] if piece and piece.type == "dependent_name" else piece for piece in (*found, node)]

    def _call_result(self, node: Node) -> Expression:
        callee = node.child_by_field_name("function")
        if callee is not None and callee.type == "primitive_type":
            return self.type(callee)
        if callee is not None and callee.type == "template_function" and self.text(self.final_name(callee)) in CASTS:
            return Typed(next(iter(self.type_arguments(callee)), UNKNOWN))
        return self.extractor.result_of(node)

    def _read_type(self, node: Node) -> Expression:
        kind = node.type
        if kind in ("type_identifier", "identifier"):
            name = self.text(node)
            return Builtin(name) if name == "va_list" else Name(name)
        if kind in TAGGED:
            name = node.child_by_field_name("name")
            return self.path(name) if name is not None else Name(self.anonymous.get(node.id, (None, ""))[1])
        match kind:
            case "primitive_type" | "sized_type_specifier":
                name = " ".join(self.text(node).split())
                return Builtin(_BASIC.get(name, name))
            case "type_descriptor":
                declared = self.declared(node)
                return FunctionType((), declared.type) if declared.function else declared.type
            case "qualified_identifier" | "template_type":
                return self.path(node)
            case "number_literal" | "true" | "false":  # As a template's argument.
                return Builtin(self.text(node))
            case "placeholder_type_specifier":
                return AUTO
            case "dependent_type":
                return self.type(children(node)[0])
            case "decltype":
                return Special(forms.DECLTYPE, tuple(map(self.expression, children(node))))
        return UNKNOWN
