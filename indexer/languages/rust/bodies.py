"""What stands inside Rust's functions: blocks, patterns, closures, calls and references."""

from __future__ import annotations

from tree_sitter import Node

from ....core import limits
from ....core.code import EdgeKind
from ...extraction.expressions import UNKNOWN, Applied, Element, Expression, Member, Name, Special, Typed
from ...extraction.extractor import parts
from ...extraction.facts import RETURNED, ScopeKind
from ...languages.spec import Language
from .reading import INFERRED, PART, PATH, ExpressionReader, last_name

USE = "use"
"""The form of `Special` that a `use` or a `mod` binds. Its text is `PUBLIC` or empty."""
MACRO = "macro"
"""The form of `Special` that names a macro."""

_SAME_VALUE = frozenset({"ref_pattern", "mut_pattern", "reference_pattern", "captured_pattern", "or_pattern"})
_RESTS = ("remaining_field_pattern", "..")


class BodyExtractor(ExpressionReader):
    def __init__(self, language: Language, source: bytes) -> None:
        super().__init__(language, source)
        self.read_until = 0
        """Paths before this byte are part of a `use` or an attribute, and no references."""
        self._matched: dict[int, Expression] = {}
        """The value that each arm of a `match` takes apart."""
        self._guarded_until: dict[int, int] = {}
        """Where the variables of each `if let` and `while let` end."""

    def on_block(self, node: Node) -> None:
        self._open_with_value(ScopeKind.BLOCK, node, next(reversed(parts(node)), None))

    def on_closure(self, node: Node) -> None:
        written, returned = node.child_by_field_name("parameters"), node.child_by_field_name("return_type")
        self._open_with_value(ScopeKind.FUNCTION, node, None if returned else node.child_by_field_name("body"))
        if returned is not None:
            self.bind(RETURNED, Typed(self.type(returned)), node.end_byte)
        for position, parameter in enumerate(_patterns(written)):
            declared = parameter.child_by_field_name("type") if parameter.type == "parameter" else None
            pattern = parameter.child_by_field_name("pattern") if declared else parameter
            self.bind_pattern(
                pattern, self._declared(declared, self.lambda_parameter(node, position)), parameter.end_byte
            )

    def on_let(self, node: Node) -> None:
        field = node.child_by_field_name
        value = self._declared(field("type"), self.expression(field("value")))
        self.bind_pattern(field("pattern"), value, node.end_byte)

    def on_conditional(self, node: Node) -> None:
        condition = node.child_by_field_name("condition")
        body = node.child_by_field_name("consequence") or node.child_by_field_name("body")
        if condition is not None and body is not None and condition.type.startswith("let_"):
            self._guarded_until |= {one.id: body.end_byte for one in (condition, *parts(condition))}

    def on_let_condition(self, node: Node) -> None:
        value, until = self.expression(node.child_by_field_name("value")), self._guarded_until.get(node.id)
        self.bind_pattern(node.child_by_field_name("pattern"), value, node.end_byte, until)

    def on_for(self, node: Node) -> None:
        if value := node.child_by_field_name("value"):
            item = Element(self.expression(value))
            self.bind_pattern(node.child_by_field_name("pattern"), item, value.end_byte, node.end_byte)

    def on_match(self, node: Node) -> None:
        value = self.expression(node.child_by_field_name("value"))
        self._matched |= {arm.id: value for arm in parts(node.child_by_field_name("body"))}

    def on_match_arm(self, node: Node) -> None:
        self._open_with_value(ScopeKind.BLOCK, node, node.child_by_field_name("value"))
        for pattern in _patterns(node.child_by_field_name("pattern"))[:1]:
            self.bind_pattern(pattern, self._matched.pop(node.id, UNKNOWN), pattern.end_byte)

    def on_call(self, node: Node) -> None:
        called = node.child_by_field_name("function")
        if called is None:
            return
        arguments = [one for one in parts(node.child_by_field_name("arguments")) if one.type != "attribute_item"]
        name, target = last_name(called), self.expression(called)
        self.claimed.add(name.id)
        passed = map(self.expression, arguments)
        site = self.add_site(EdgeKind.CALLS, node, name, target, passed, (), self.type_arguments(called))
        for position, argument in enumerate(arguments):
            if argument.type == "closure_expression":
                self.pass_lambda(argument, site, position)

    def on_macro_call(self, node: Node) -> None:
        if called := node.child_by_field_name("macro"):
            name = last_name(called)
            self.claimed.add(name.id)
            self.add_site(EdgeKind.CALLS, node, name, Special(MACRO, (self.type(called),), self.text(name)))

    def on_macro_body(self, tokens: Node) -> None:
        tree = self.macro_arguments.get(tokens.id)
        for last in parts(tree.root_node if tree else None)[-1:]:
            self.bind(RETURNED, self.expression(last), tokens.end_byte)

    def on_struct_literal(self, node: Node) -> None:
        written = node.child_by_field_name("name")
        if written is None:
            return
        self.claimed.add(last_name(written).id)
        built, names, values = self.type(written), [], []
        for initializer in parts(node.child_by_field_name("body")):
            is_short = initializer.type == "shorthand_field_initializer"
            if name := parts(initializer)[-1] if is_short else initializer.child_by_field_name("field"):
                names.append(self.text(name))
                values.append(self.expression(name if is_short else initializer.child_by_field_name("value")))
                self.add_reference(name, Member(Typed(built), names[-1]))
        target, arguments = (built.base, built.arguments) if isinstance(built, Applied) else (built, ())
        self.add_site(EdgeKind.CONSTRUCTS, node, last_name(written), target, values, names, arguments)

    def on_field_access(self, node: Node) -> None:
        name = last_name(node)
        if name.id not in self.claimed and name.type == "field_identifier":
            self.add_reference(name, self.expression(node))

    def on_path(self, node: Node) -> None:
        if node.start_byte < self.read_until:
            return
        name, owner = last_name(node), node.child_by_field_name("path")
        if node.type == "scoped_type_identifier":
            self._refer_to_type(name, node)
        elif name.id not in self.claimed:
            self.add_reference(name, self.type(node))
        self.claimed.add(name.id)
        if owner is not None and owner.type in ("identifier", "scoped_identifier"):
            if self.text(last_name(owner))[:1].isupper():
                self._refer_to_type(last_name(owner), owner)
            self.claimed.add(last_name(owner).id)

    def on_identifier(self, node: Node) -> None:
        if node.id not in self.claimed and node.start_byte >= self.read_until:
            self.add_reference(node, Name(self.text(node)))

    def on_type_name(self, node: Node) -> None:
        self._refer_to_type(node, node)

    def may_name_symbol(self, value: Expression) -> bool:
        return super().may_name_symbol(value) or (isinstance(value, Special) and value.form == USE)

    def bind_pattern(self, pattern: Node | None, value: Expression, start: int, until: int | None = None) -> None:
        pending = [(pattern, value, 0)] if pattern else []
        while pending:
            node, value, depth = pending.pop()
            if node.type in ("identifier", "shorthand_field_identifier", "self"):
                name = self.text(node)
                if name[:1].isupper():  # A constant or a variant.
                    self.add_reference(node, Name(name))
                else:
                    self.bind(name, value, start, sure_until=until or len(self.source) + 1, temporary=True)
            elif depth < limits.EXPRESSION_DEPTH:
                pending += ((inner, part, depth + 1) for inner, part in self._take_apart(node, value))

    def _take_apart(self, pattern: Node, value: Expression) -> list[tuple[Node, Expression]]:
        written, inner = pattern.child_by_field_name("type"), _patterns(pattern)
        if pattern.type in _SAME_VALUE:
            return [(one, value) for one in inner]
        if pattern.type == "slice_pattern":
            return [(one, value if self.text(one).endswith("..") else Element(value)) for one in inner]
        if pattern.type == "tuple_pattern":
            if len(inner) == 1 and pattern.child_count == 3:
                return [(inner[0], value)]
            return [(one, Element(value, position)) for position, one in _numbered(inner)]
        if written is None:
            return []
        shape = self.type(written)
        if pattern.type == "tuple_struct_pattern":
            if written.type == "identifier" and self.text(written) not in ("Some", "Ok", "Err"):
                self.add_reference(written, shape)
            return [(one, Special(PART, (value, shape), str(position))) for position, one in _numbered(inner[1:])]
        found: list[tuple[Node, Expression]] = []
        for field in inner[1:]:
            if name := field.child_by_field_name("name"):
                self.add_reference(name, Member(Typed(shape), self.text(name)))
                found.append(
                    (field.child_by_field_name("pattern") or name, Special(PART, (value, shape), self.text(name)))
                )
        return found

    def _declared(self, written: Node | None, value: Expression) -> Expression:
        if written is None:
            return value
        declared = self.type(written)
        return Special(INFERRED, (declared, value)) if "_" in self.text(written) else Typed(declared)

    def _open_with_value(self, kind: ScopeKind, node: Node, last: Node | None) -> None:
        """The value is kept only if some expression has asked for it."""
        is_wanted = node.id in self._reserved_scopes
        self.open_scope(kind, node)
        if is_wanted and last is not None and not self.source.endswith(b";", 0, last.end_byte):
            self.bind(RETURNED, self.expression(last), last.end_byte)

    def _refer_to_type(self, name: Node, path: Node) -> None:
        if name.id not in self.claimed and self.text(name) not in ("Self", "_"):
            self.add_site(EdgeKind.REFERENCES, name, name, Special(PATH, (self.type(path),)))


def _patterns(node: Node | None) -> list[Node]:
    """Its parts, with `_`, which the grammar leaves unnamed."""
    children = node.children if node else ()
    return [child for child in children if child.type == "_" or (child.is_named and not child.is_extra)]


def _numbered(patterns: list[Node]) -> list[tuple[int, Node]]:
    """Those after `..` count from the end, and the last is -2, since -1 means any item."""
    rest = next((position for position, one in enumerate(patterns) if one.type in _RESTS), len(patterns))
    return [(at if at < rest else at - len(patterns) - 1, one) for at, one in enumerate(patterns)]
