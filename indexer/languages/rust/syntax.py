"""The translation of Rust's macro arguments, paths, types and expressions into the shared expression forms."""

from __future__ import annotations

import re
from collections.abc import Iterator

from tree_sitter import Node, Range, Tree

from ...extraction.expressions import (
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
from ...extraction.extractor import ExtractorPart, children, last_child
from ...extraction.parsing import parse
from .vocabulary import EXTERN_PREFIX, SLICE, TUPLE, Form

# Macros whose arguments are text, or code for another place.
_QUOTING = frozenset({"cfg", "parse_quote", "parse_quote_spanned", "quote", "quote_spanned", "stringify"})
_MATCHING = frozenset({"assert_matches", "debug_assert_matches", "matches"})
_STARTS_AN_ITEM = re.compile(rb"\s*(?:#\[|///|(?:pub|fn|static|struct|enum|impl|trait|mod|use|type|let)\b)")
_ARM_END = b"=>0}"

_NAMES = frozenset({"identifier", "type_identifier", "primitive_type", "self", "super", "crate"})
_LITERALS = {
    "string_literal": "str",
    "raw_string_literal": "str",
    "char_literal": "char",
    "boolean_literal": "bool",
    "integer_literal": "{integer}",
    "float_literal": "{float}",
    "unit_expression": "()",
}
_SEQUENCES = {"array_expression": SLICE, "range_expression": "Range"}
_TRANSPARENT = frozenset(
    {"parenthesized_expression", "reference_expression", "unary_expression", "unsafe_block", "async_block"}
    | {"const_block", "else_clause", "expression_statement"}
)
_OPERATOR_TRAITS = {"+": "Add", "-": "Sub", "*": "Mul", "/": "Div", "|": "BitOr", "&": "BitAnd"}
_COMPARISONS = frozenset({"==", "!=", "<", "<=", ">", ">=", "&&", "||"})
_INNER_FIELDS = {
    "scoped_identifier": "name",
    "scoped_type_identifier": "name",
    "field_expression": "field",
    "generic_function": "function",
    "generic_type": "type",
    "generic_type_with_turbofish": "type",
}


class MacroParser(ExtractorPart):
    """A second parser for macro arguments, which the grammar takes for mere tokens. It reads them in place, as code."""

    _trees: dict[int, Tree] = {}
    """The tree for each token tree's id. Keeping it alive also stops the ids of its nodes from being reused."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self._scratch = bytearray(self.extractor.source + b" " * len(_ARM_END))

    def name(self, invocation: Node) -> str:
        return self.text(invocation.child_by_field_name("macro")).rpartition("::")[2]

    def statements(self, tokens: Node) -> list[Node]:
        """Return the statements that `parse` found in a token tree."""
        tree = self._trees.get(tokens.id)
        return children(tree.root_node if tree else None)

    def parse(self, node: Node) -> Iterator[Tree]:
        """Yield a tree for each stretch of code in a macro invocation or in the body of a macro rule."""
        if node.type == "token_tree":
            yield self._parse_inside(node)
            return
        name, tokens = self.name(node), node.children[-1]
        if name in _QUOTING or tokens.type != "token_tree" or tokens.has_error:
            return
        if all(child.type.endswith("literal") for child in tokens.named_children):
            return
        if name == "cfg_if":
            yield from (self._parse_inside(branch) for branch in tokens.named_children if self._is_braced(branch))
        elif name in _MATCHING and (commas := [child for child in tokens.children if child.type == ","]):
            yield self._parse_as_match(node, tokens, commas)
        elif self._is_braced(tokens) or _STARTS_AN_ITEM.match(self.extractor.source, tokens.start_byte + 1):
            yield self._parse_inside(tokens)
        else:
            yield self._parse(tokens, tokens, {tokens.end_byte: b";"})

    def _is_braced(self, tokens: Node) -> bool:
        return self.extractor.source.startswith(b"{", tokens.start_byte)

    def _parse_inside(self, tokens: Node) -> Tree:
        return self._parse(tokens, tokens, {tokens.start_byte: b" ", tokens.end_byte - 1: b";"})

    def _parse_as_match(self, invocation: Node, tokens: Node, commas: list[Node]) -> Tree:
        """Parse `matches!(value, pattern)` as `match    value{ pattern=>0}`."""
        head = b"match".ljust(tokens.start_byte + 1 - invocation.start_byte)
        arm_end = commas[1].start_byte if len(commas) > 1 else tokens.end_byte - 1
        edits = {invocation.start_byte: head, commas[0].start_byte: b"{", arm_end: _ARM_END}
        return self._parse(invocation, tokens, edits)

    def _parse(self, first: Node, tokens: Node, edits: dict[int, bytes]) -> Tree:
        """Parse from the start of `first` to the end of the last edit, with `edits` written over the source."""
        start, end = first.start_byte, max(at + len(text) for at, text in edits.items())
        for at, text in edits.items():
            self._scratch[at : at + len(text)] = text
        row, column = tokens.end_point
        only = Range(first.start_point, (row, column + len(_ARM_END)), start, end)
        self._trees[tokens.id] = tree = parse(self.extractor.language.grammar, self._scratch, [only])
        self._scratch[start:end] = self.extractor.source[start:end].ljust(end - start)
        return tree


class TypeReader(ExtractorPart):
    """The reader of types and paths. A reference type is read as the type that it refers to."""

    def read(self, node: Node | None) -> Expression:
        return self.extractor.nested(self._read_type, node)

    def arguments(self, node: Node) -> tuple[Expression, ...]:
        arguments = children(node.child_by_field_name("type_arguments"))
        return tuple(self.read(argument) for argument in arguments if argument.type != "lifetime")

    def _read_type(self, node: Node) -> Expression:
        field = node.child_by_field_name
        match node.type:
            case kind if kind in _NAMES:
                return UNKNOWN if (name := self.text(node)) == "_" else Name(name)
            case "metavariable" if self.text(node) == "$crate":
                return Name("crate")
            case "scoped_identifier" | "scoped_type_identifier":
                owner, name = field("path"), self.text(field("name"))
                return Name(EXTERN_PREFIX + name) if owner is None else path_to(self.read(owner), name)
            case "generic_type" | "generic_type_with_turbofish":
                return Applied(self.read(field("type")), self.arguments(node))
            case "type_binding":
                return Special(Form.BINDING, (self.read(field("type")),), self.text(field("name")))
            case "reference_type" | "pointer_type" | "higher_ranked_trait_bound":
                return self.read(field("type"))
            case "abstract_type" | "dynamic_type":
                return self.read(field("trait"))
            case "bracketed_type":
                return self.read(children(node)[0])
            case "qualified_type":
                return Special(Form.QUALIFIED, (self.read(field("type")), self.read(field("alias"))))
            case "bounded_type" | "trait_bounds":
                return Either(tuple(part for part in map(self.read, children(node)) if part != UNKNOWN))
            case "array_type":
                return Applied(Name(SLICE), (self.read(field("element")),))
            case "tuple_type":
                types = tuple(map(self.read, children(node)))
                return types[0] if len(types) == 1 else Applied(Name(TUPLE), types)
            case "unit_type":
                return Builtin("()")
            case "function_type":
                listed = children(field("parameters"))
                written = (part.child_by_field_name("type") if part.type == "parameter" else part for part in listed)
                return FunctionType(tuple(map(self.read, written)), self.read(field("return_type")))
        return UNKNOWN


class ExpressionReader(ExtractorPart):
    """The reader of expressions."""

    types: TypeReader
    macros: MacroParser

    def read(self, node: Node) -> Expression:
        """Translate one node. Callers go through `Extractor.expression`, which limits the depth."""
        field = node.child_by_field_name
        match node.type:
            case "identifier" | "self" | "scoped_identifier":
                return self.types.read(node)
            case "field_expression":
                return Member(self.expression(field("value")), self.text(field("field")))
            case "call_expression" | "struct_expression":
                return self.extractor.result_of(node)
            case "generic_function":
                return self.expression(field("function"))
            case "try_expression" | "await_expression":
                form = Form.TRY if node.type == "try_expression" else Form.AWAIT
                return Special(form, (self.expression(children(node)[0]),))
            case "closure_expression":
                return self.extractor.lambda_of(node)
            case "block" | "match_arm":
                return Special(Form.BLOCK, (self.extractor.lambda_of(node),))
            case "if_expression":
                return Either((self.expression(field("consequence")), self.expression(field("alternative"))))
            case "match_expression":
                arms = (arm for arm in children(field("body")) if arm.type == "match_arm")
                return Either(tuple(map(self.expression, arms)))
            case "tuple_expression":
                return Builtin(TUPLE, tuple(map(self.expression, children(node))))
            case kind if kind in _SEQUENCES:
                return Builtin(_SEQUENCES[kind], tuple(map(self.expression, children(node)[:1])))
            case "index_expression":
                return Special(Form.INDEX, tuple(map(self.expression, children(node))))
            case "type_cast_expression":
                return Typed(self.types.read(field("type")))
            case "binary_expression":
                operator = self.text(field("operator"))
                if operator in _COMPARISONS:
                    return Builtin("bool")
                left = self.expression(field("left"))
                return Special(Form.OPERATOR, (left,), _OPERATOR_TRAITS.get(operator, ""))
            case "macro_invocation":
                return self._macro_value(node)
            case kind if kind in _TRANSPARENT:
                return self.expression(last_child(node))
            case kind if kind in _LITERALS:
                return Builtin(_LITERALS[kind])
        return UNKNOWN

    def _macro_value(self, invocation: Node) -> Expression:
        name, statements = self.macros.name(invocation), self.macros.statements(invocation.children[-1])
        groups = children(statements[0]) if statements else []
        arguments = children(groups[0]) if groups else []
        first = self.expression(arguments[0]) if arguments and name in ("vec", "ready", "dbg", "pin") else UNKNOWN
        match name:
            case "vec":
                return Builtin("Vec", (first,))
            case "format":
                return Builtin("String")
            case "ready":
                return Special(Form.TRY, (first,), "Poll")
        return self.extractor.result_of(invocation) if first == UNKNOWN else first


def path_to(owner: Expression, name: str) -> Member:
    """Return the path `owner::name`."""
    return Member(Special(Form.PATH, (owner,)), name)


def last_name(node: Node) -> Node:
    """Return the node that holds `f` in `a::f::<T>` or `a.f`."""
    while node.type in _INNER_FIELDS and (inner := node.child_by_field_name(_INNER_FIELDS[node.type])):
        node = inner
    return node
