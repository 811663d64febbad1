"""PHP's expressions and written types."""

from __future__ import annotations

import re
from bisect import bisect_right, insort

from tree_sitter import Node

from ....core.code import EdgeKind
from ...extraction.expressions import (
    RECEIVER,
    SUPER,
    UNKNOWN,
    Builtin,
    Element,
    Expression,
    Member,
    Name,
    Result,
    Special,
    Typed,
    TypeParameter,
)
from ...extraction.extractor import ExtractorPart, children, first_child, last_child
from ...extraction.facts import NONE, Site
from . import forms
from .forms import CLASS_STRING, KEY_SEPARATOR, PARENT_TYPE, SCALAR, STATIC_TYPE, array_of, either
from .namespaces import Namespace, global_class, reference
from .phpdoc import NO_DOC, DocComment, read_doc

CLASS_NAMES = frozenset({"name", "qualified_name", "relative_name", "relative_scope", "named_type"})
CLOSURES = frozenset({"anonymous_function", "arrow_function"})
STRINGS = frozenset({"string", "encapsed_string"})
PROPERTIES = frozenset(
    {"member_access_expression", "nullsafe_member_access_expression", "scoped_property_access_expression"}
)

_SCALARS = frozenset("integer float boolean null heredoc nowdoc unary_op_expression update_expression".split())
_CALLS = frozenset(
    "function_call_expression member_call_expression nullsafe_member_call_expression scoped_call_expression".split()
)
_WRAPPERS = frozenset(
    "parenthesized_expression clone_expression error_suppression_expression by_ref argument "
    "assignment_expression reference_assignment_expression".split()
)
_DOC_COMMENT = re.compile(rb"/\*\*(?=[\s@])(.*?)(?:\*/|\Z)(?:\s|//[^\n]*)*", re.DOTALL)
_PLAIN_STRING = re.compile(rb"""(["'])([\w\\:\x80-\xff-]{1,200})\1""")
_CLASS_IN_STRING = re.compile(r"\\?[A-Z][A-Za-z\d]*(?:[\\_]\w+)*")
_BARE_CLASS = re.compile(r"[A-Z][A-Za-z\d]*")
# A longer array literal is known only by its first items.
_MOST_ITEMS = 24
_MOST_NARROWINGS = 16
_LONGEST_SUBJECT = 200


class ExpressionReader(ExtractorPart):
    """The translator of expressions, types and doc comments."""

    narrowings: dict[str, list[tuple[range, str, Expression]]] = {}
    """What tests say of the properties, items and calls in the current function, by their text."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.namespace = Namespace()
        self._source = self.extractor.source
        self._docs = {found.end(): found[1] for found in _DOC_COMMENT.finditer(self._source) if b"@" in found[1]}

    def doc_before(self, node: Node) -> DocComment:
        """Read the doc comment that stands directly before a node, or after its attributes."""
        comment = self._docs.get(node.start_byte)
        if comment is None and self._source.startswith(b"#[", node.start_byte):
            comment = next(filter(None, (self._docs.get(child.start_byte) for child in node.children)), None)
        return self.doc(comment.decode(errors="replace")) if comment else NO_DOC

    def doc(self, comment: str) -> DocComment:
        return read_doc(comment, self._documented_class)

    def _documented_class(self, name: str) -> Expression:
        scopes, index = self.extractor.scopes, self.extractor.scope
        while index != NONE:
            if (bindings := scopes[index].names.get(name)) and type(bindings[0].value) is TypeParameter:
                return Name(name)
            index = scopes[index].parent
        return self.namespace.documented_class(name)

    def type(self, node: Node | None, documented: Expression | None = None) -> Expression | None:
        """Return the type that the code and its doc comment give together, or None if neither gives one."""
        declared = node and self.extractor.nested(self._read_type, node)
        if documented is None or documented is UNKNOWN or documented == declared:
            return declared or documented
        return (
            documented if documented is SCALAR and not declared else forms.documented(documented, declared or UNKNOWN)
        )

    def _read_type(self, node: Node) -> Expression:
        if node.type in CLASS_NAMES or node.type == "primitive_type":
            written = self.text(node)
            folded = written.lower()
            if folded in ("array", "iterable"):
                return array_of(UNKNOWN)
            if folded in ("mixed", "object", "callable", "closure", "\\closure"):
                return UNKNOWN
            return SCALAR if node.type == "primitive_type" else self.namespace.class_named(written)
        options = [self.extractor.nested(self._read_type, child) for child in children(node)]
        return either(options) if options else SCALAR

    def read(self, node: Node) -> Expression:
        kind = node.type
        if kind == "variable_name":
            name = self.text(node)
            value = RECEIVER if name == "$this" else Name(name)
            return self._narrowed(node, value) if value is RECEIVER and self.narrowings else value
        if kind in _CALLS or kind in PROPERTIES or kind == "subscript_expression":
            value = self.extractor.result_of(node) if kind in _CALLS else self._access(node)
            return self._narrowed(node, value) if self.narrowings else value
        if kind in _SCALARS:
            return SCALAR
        if kind in STRINGS:
            return self._string(node)
        if kind in _WRAPPERS:
            return self.expression(last_child(node))
        if kind in CLOSURES:
            return self.extractor.lambda_of(node)
        return self._compound(node)

    def _compound(self, node: Node) -> Expression:
        field = node.child_by_field_name
        match node.type:
            case "object_creation_expression":
                first = first_child(node)
                return self.extractor.result_of(first if first and first.type == "anonymous_class" else node)
            case "array_creation_expression":
                return self._array(node)
            case "class_constant_access_expression":
                owner, name = self.scope_of(first_child(node)), self.text(last_child(node))
                return Builtin(CLASS_STRING, (owner,)) if name.lower() == "class" else Member(owner, name)
            case "conditional_expression":
                first = field("body") or field("condition")
                return either([self.expression(first), self.expression(field("alternative"))])
            case "binary_expression" | "augmented_assignment_expression":
                operator = self.text(field("operator")).removesuffix("=")
                if operator not in ("??", "+"):
                    return SCALAR
                return either([self.expression(field("left")), self.expression(field("right"))])
            case "match_expression":
                arms = children(field("body"))[:_MOST_ITEMS]
                return either([self.expression(arm.child_by_field_name("return_expression")) for arm in arms])
            case "cast_expression":
                cast = self.text(field("type")).lower()
                return self.expression(field("value")) if cast in ("array", "object") else SCALAR
            case "throw_expression":
                return SCALAR
            case "name" | "qualified_name" | "relative_name":
                name = self.text(node)
                return (
                    Builtin(CLASS_STRING, (Typed(forms.SELF_TYPE),))
                    if name == "__CLASS__"
                    else self.namespace.constant_named(name)
                )
        return UNKNOWN

    def _access(self, node: Node) -> Expression:
        if node.type != "subscript_expression":
            return self.property(node) or UNKNOWN
        owner, *index = children(node)
        key = self.literal_key(index[0]) if index else ""
        return Special(forms.ITEM, (self.expression(owner),), key) if key else Element(self.expression(owner))

    def property(self, node: Node) -> Member | None:
        """Read `$a->b` or `A::$b`. Return None if the name is computed."""
        name = self.property_name(node)
        return name and Member(self.receiver(node), self.text(name))

    def property_name(self, node: Node) -> Node | None:
        name = node.child_by_field_name("name")
        if name is not None and node.type == "scoped_property_access_expression":
            name = first_child(name)
        return name if name is not None and name.type == "name" else None

    def receiver(self, node: Node) -> Expression:
        """Read what stands before the `->` or `::` of a member."""
        owner = node.child_by_field_name("object")
        return self.expression(owner) if owner else self.scope_of(node.child_by_field_name("scope"))

    def scope_of(self, node: Node | None) -> Expression:
        """Read what stands before `::`, or after `new`, as an instance of that class."""
        if node is None or node.type not in CLASS_NAMES:
            return Special(forms.DYNAMIC_CLASS, (self.expression(node),))
        named = self.namespace.class_named(self.text(node))
        return RECEIVER if named is STATIC_TYPE else SUPER if named is PARENT_TYPE else Special(forms.CLASS, (named,))

    def narrow(self, subject: str, span: range, form: str, tested: Expression) -> None:
        insort(self.narrowings.setdefault(subject, []), (span, form, tested), key=_start_of)

    def _narrowed(self, node: Node, value: Expression) -> Expression:
        start, end = node.byte_range
        facts = self.narrowings.get(self.text(node), ()) if end - start <= _LONGEST_SUBJECT else ()
        last = bisect_right(facts, start, key=_start_of)
        for span, form, tested in facts[max(last - _MOST_NARROWINGS, 0) : last]:
            if start in span:
                value = Special(form, (value, tested))
        return value

    def plain_string(self, node: Node) -> str:
        """Return the content of a string literal that could be a name or a key, or else an empty string."""
        found = _PLAIN_STRING.fullmatch(self._source, *node.byte_range)
        return found[2].decode(errors="replace").replace("\\\\", "\\") if found else ""

    def literal_key(self, node: Node) -> str:
        return self.text(node) if node.type == "integer" else self.plain_string(node)

    def _string(self, node: Node) -> Expression:
        """Read a string, which is a class's name if it is spelled like one with a namespace or a prefix."""
        content = self.plain_string(node)
        if ("\\" in content or ("_" in content and not content.isupper())) and _CLASS_IN_STRING.fullmatch(content):
            return Builtin(CLASS_STRING, (Typed(class_in_string(content)),))
        return SCALAR

    def _array(self, node: Node) -> Expression:
        elements = children(node)
        items: dict[str, Expression] = {}
        others: list[Expression] = []
        for position, element in enumerate(elements[:_MOST_ITEMS]):
            *key, value = children(element) or [element]
            if value.type == "variadic_unpacking":
                others.append(Element(self.expression(first_child(value))))
            elif name := self.literal_key(key[0]) if key else str(position):
                items[name] = self.expression(value)
            else:
                others.append(self.expression(value))
        if others or len(elements) > _MOST_ITEMS:
            return array_of(either([*items.values(), *others, *[UNKNOWN][: len(elements) > _MOST_ITEMS]]))
        if all(value is SCALAR for value in items.values()) and not (len(elements) == 2 and self.method_in(node)):
            return array_of(SCALAR)
        shape = Special(forms.SHAPE, tuple(items.values()), KEY_SEPARATOR.join(items))
        found = self.method_in(node)
        return Special(forms.CALLABLE_ARRAY, (shape, found[1])) if found else shape

    def method_in(self, array: Node) -> tuple[Node, Special] | None:
        """Read `[$object, 'name']` as a method. Return the node of its name too."""
        if array.named_child_count != 2:
            return None
        first, second = (element.named_children for element in array.named_children)
        if len(first) != 1 or len(second) != 1 or not (name := self.plain_string(second[0])).isidentifier():
            return None
        if first[0].type in STRINGS:
            cls = self.plain_string(first[0])
            if cls in ("self", "static", "parent"):
                owner = SUPER if cls == "parent" else RECEIVER
            elif _CLASS_IN_STRING.fullmatch(cls):
                owner = Typed(class_in_string(cls))
            else:
                return None
        elif first[0].type in _SCALARS or first[0].type == "array_creation_expression":
            return None
        else:
            owner = Special(forms.DYNAMIC_CLASS, (self.expression(first[0]),))
        return first_child(second[0]) or second[0], Special(forms.METHOD, (owner,), name)

    def last_segment(self, name: Node) -> Node:
        while name.type != "name" and (inner := last_child(name)):
            name = inner
        return name

    def add_type_reference(self, name: Node) -> None:
        if name.type in CLASS_NAMES:
            self.claimed.add(name.id)
            if type(named := self.namespace.class_named(self.text(name))) is Member:
                self.extractor.add_reference(self.last_segment(name), named)

    def add_method_reference(self, name: Node, method: Special) -> None:
        self.extractor.add_site(EdgeKind.REFERENCES, name, name, Member(method, method.text))

    def add_call(self, kind: EdgeKind, node: Node, name: Node, target: Expression) -> None:
        passed = self.arguments(node)
        labels = [self.text(argument.child_by_field_name("name")) for argument in passed]
        keywords = ["$" + label for label in labels if label]
        site = self.extractor.add_site(kind, node, name, target, map(self.expression, passed), keywords)
        for position, argument in enumerate(passed):
            if (value := last_child(argument)) and value.type in CLOSURES:
                self.extractor.pass_lambda(value, site, position)
            elif value:
                for string in self._bare_names(value):
                    named = Special(forms.BARE_NAME, (Result(site),), self.plain_string(string))
                    row, column = string.start_point
                    scope = self.extractor.scope
                    self.extractor.sites.append(
                        Site(EdgeKind.REFERENCES, named, scope, row + 1, column, string.start_byte)
                    )

    def _bare_names(self, value: Node) -> list[Node]:
        """Return the strings that are spelled like a class without its namespace: a value, or items of an array."""
        items = map(last_child, children(value)) if value.type == "array_creation_expression" else (value,)
        strings = (item for item in items if item and item.type in STRINGS)
        return [string for string in strings if _BARE_CLASS.fullmatch(self.plain_string(string))]

    def arguments(self, call: Node) -> list[Node]:
        written = call.child_by_field_name("arguments")
        return children(written or next((child for child in call.named_children if child.type == "arguments"), None))


def _start_of(narrowing: tuple[range, str, Expression]) -> int:
    return narrowing[0].start


def class_in_string(content: str) -> Member:
    return reference(global_class, content.removeprefix("\\"))
