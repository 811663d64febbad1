"""Extracts what stands inside Rust's functions: blocks, patterns, closures, calls and references."""

from __future__ import annotations

from dataclasses import dataclass

from tree_sitter import Node

from ....core import limits
from ....core.code import EdgeKind
from ...extraction.expressions import UNKNOWN, Applied, Element, Expression, Member, Name, Special, Typed
from ...extraction.extractor import Extractor, children
from ...extraction.facts import RETURNED, ScopeKind
from .syntax import MacroParser, TypeReader, last_name
from .vocabulary import Form

_SAME_VALUE = frozenset({"ref_pattern", "mut_pattern", "reference_pattern", "captured_pattern", "or_pattern"})
_RESTS = ("remaining_field_pattern", "..")


@dataclass
class PatternBinder:
    """Binds the variables of a pattern to the parts of a value."""

    unit: Extractor
    types: TypeReader

    def bind(self, pattern: Node | None, value: Expression, start: int, until: int | None = None) -> None:
        """Bind each variable in `pattern` from the byte `start` to the byte `until`, or to the end of its scope."""
        pending = [(pattern, value, 0)] if pattern else []
        while pending:
            node, value, depth = pending.pop()
            if node.type in ("identifier", "shorthand_field_identifier", "self"):
                name = self.unit.text(node)
                if name[:1].isupper():  # A constant or a variant.
                    self.unit.add_reference(node, Name(name))
                else:
                    self.unit.bind(name, value, start, sure_until=until or len(self.unit.source) + 1, temporary=True)
            elif depth < limits.EXPRESSION_DEPTH:
                pending += ((inner, part, depth + 1) for inner, part in self._take_apart(node, value))

    def _take_apart(self, pattern: Node, value: Expression) -> list[tuple[Node, Expression]]:
        """Return each pattern directly inside `pattern`, with the part of `value` that it matches."""
        written, inner = pattern.child_by_field_name("type"), _patterns(pattern)
        if pattern.type in _SAME_VALUE:
            return [(part, value) for part in inner]
        if pattern.type == "slice_pattern":
            return [(part, value if self.unit.text(part).endswith("..") else Element(value)) for part in inner]
        if pattern.type == "tuple_pattern":
            if len(inner) == 1 and pattern.child_count == 3:
                return [(inner[0], value)]
            return [(part, Element(value, position)) for position, part in _numbered(inner)]
        if written is None:
            return []
        shape = self.types.read(written)
        if pattern.type == "tuple_struct_pattern":
            if written.type == "identifier" and self.unit.text(written) not in ("Some", "Ok", "Err"):
                self.unit.add_reference(written, shape)
            return [(part, Special(Form.FIELD, (value, shape), str(at))) for at, part in _numbered(inner[1:])]
        found: list[tuple[Node, Expression]] = []
        for field in inner[1:]:
            if name := field.child_by_field_name("name"):
                self.unit.add_reference(name, Member(Typed(shape), self.unit.text(name)))
                taken = Special(Form.FIELD, (value, shape), self.unit.text(name))
                found.append((field.child_by_field_name("pattern") or name, taken))
        return found


@dataclass
class BlockHandlers:
    """Extracts blocks, closures and the statements that bind local variables."""

    unit: Extractor
    types: TypeReader
    macros: MacroParser
    patterns: PatternBinder

    def __post_init__(self) -> None:
        self._matched: dict[int, Expression] = {}
        """The value that each arm of a `match` takes apart."""
        self._guarded_until: dict[int, int] = {}
        """Where the variables of each `if let` and `while let` end."""

    def on_block(self, node: Node) -> None:
        self._open_with_value(ScopeKind.BLOCK, node, next(reversed(children(node)), None))

    def on_closure(self, node: Node) -> None:
        written, returned = node.child_by_field_name("parameters"), node.child_by_field_name("return_type")
        self._open_with_value(ScopeKind.FUNCTION, node, None if returned else node.child_by_field_name("body"))
        if returned is not None:
            self.unit.bind(RETURNED, Typed(self.types.read(returned)), node.end_byte)
        for position, parameter in enumerate(_patterns(written)):
            declared = parameter.child_by_field_name("type") if parameter.type == "parameter" else None
            pattern = parameter.child_by_field_name("pattern") if declared else parameter
            value = self._declared(declared, self.unit.lambda_parameter(node, position))
            self.patterns.bind(pattern, value, parameter.end_byte)

    def on_let(self, node: Node) -> None:
        field = node.child_by_field_name
        value = self._declared(field("type"), self.unit.expression(field("value")))
        self.patterns.bind(field("pattern"), value, node.end_byte)

    def on_conditional(self, node: Node) -> None:
        condition = node.child_by_field_name("condition")
        body = node.child_by_field_name("consequence") or node.child_by_field_name("body")
        if condition is not None and body is not None and condition.type.startswith("let_"):
            self._guarded_until |= {test.id: body.end_byte for test in (condition, *children(condition))}

    def on_let_condition(self, node: Node) -> None:
        value, until = self.unit.expression(node.child_by_field_name("value")), self._guarded_until.get(node.id)
        self.patterns.bind(node.child_by_field_name("pattern"), value, node.end_byte, until)

    def on_for(self, node: Node) -> None:
        if value := node.child_by_field_name("value"):
            item = Element(self.unit.expression(value))
            self.patterns.bind(node.child_by_field_name("pattern"), item, value.end_byte, node.end_byte)

    def on_match(self, node: Node) -> None:
        value = self.unit.expression(node.child_by_field_name("value"))
        self._matched |= {arm.id: value for arm in children(node.child_by_field_name("body"))}

    def on_match_arm(self, node: Node) -> None:
        self._open_with_value(ScopeKind.BLOCK, node, node.child_by_field_name("value"))
        for pattern in _patterns(node.child_by_field_name("pattern"))[:1]:
            self.patterns.bind(pattern, self._matched.pop(node.id, UNKNOWN), pattern.end_byte)

    def on_macro_body(self, tokens: Node) -> None:
        for last in self.macros.statements(tokens)[-1:]:
            self.unit.bind(RETURNED, self.unit.expression(last), tokens.end_byte)

    def _declared(self, written: Node | None, value: Expression) -> Expression:
        if written is None:
            return value
        declared = self.types.read(written)
        return Special(Form.INFERRED, (declared, value)) if "_" in self.unit.text(written) else Typed(declared)

    def _open_with_value(self, kind: ScopeKind, node: Node, last: Node | None) -> None:
        """Open a scope whose value is that of `last`, and bind the value if some expression has asked for it."""
        is_wanted = self.unit.is_reserved(node)
        self.unit.open_scope(kind, node)
        if is_wanted and last is not None and not self.unit.source.endswith(b";", 0, last.end_byte):
            self.unit.bind(RETURNED, self.unit.expression(last), last.end_byte)


@dataclass
class SiteHandlers:
    """Extracts calls, struct literals and references."""

    unit: Extractor
    types: TypeReader
    skip_until: int = 0
    """Paths before this byte are part of a `use` or an attribute, and so are not references."""

    def on_call(self, node: Node) -> None:
        called = node.child_by_field_name("function")
        if called is None:
            return
        arguments = [part for part in children(node.child_by_field_name("arguments")) if part.type != "attribute_item"]
        name, target = last_name(called), self.unit.expression(called)
        self.unit.claimed.add(name.id)
        passed = map(self.unit.expression, arguments)
        site = self.unit.add_site(EdgeKind.CALLS, node, name, target, passed, (), self.types.arguments(called))
        for position, argument in enumerate(arguments):
            if argument.type == "closure_expression":
                self.unit.pass_lambda(argument, site, position)

    def on_macro_call(self, node: Node) -> None:
        if called := node.child_by_field_name("macro"):
            name = last_name(called)
            self.unit.claimed.add(name.id)
            target = Special(Form.MACRO, (self.types.read(called),), self.unit.text(name))
            self.unit.add_site(EdgeKind.CALLS, node, name, target)

    def on_struct_literal(self, node: Node) -> None:
        written = node.child_by_field_name("name")
        if written is None:
            return
        self.unit.claimed.add(last_name(written).id)
        built, names, values = self.types.read(written), [], []
        for initializer in children(node.child_by_field_name("body")):
            is_short = initializer.type == "shorthand_field_initializer"
            if name := children(initializer)[-1] if is_short else initializer.child_by_field_name("field"):
                names.append(self.unit.text(name))
                values.append(self.unit.expression(name if is_short else initializer.child_by_field_name("value")))
                self.unit.add_reference(name, Member(Typed(built), names[-1]))
        target, arguments = (built.base, built.arguments) if isinstance(built, Applied) else (built, ())
        self.unit.add_site(EdgeKind.CONSTRUCTS, node, last_name(written), target, values, names, arguments)

    def on_field_access(self, node: Node) -> None:
        name = last_name(node)
        if name.id not in self.unit.claimed and name.type == "field_identifier":
            self.unit.add_reference(name, self.unit.expression(node))

    def on_path(self, node: Node) -> None:
        if node.start_byte < self.skip_until:
            return
        name, owner = last_name(node), node.child_by_field_name("path")
        if node.type == "scoped_type_identifier":
            self._refer_to_type(name, node)
        elif name.id not in self.unit.claimed:
            self.unit.add_reference(name, self.types.read(node))
        self.unit.claimed.add(name.id)
        if owner is not None and owner.type in ("identifier", "scoped_identifier"):
            if self.unit.text(last_name(owner))[:1].isupper():
                self._refer_to_type(last_name(owner), owner)
            self.unit.claimed.add(last_name(owner).id)

    def on_identifier(self, node: Node) -> None:
        if node.id not in self.unit.claimed and node.start_byte >= self.skip_until:
            self.unit.add_reference(node, Name(self.unit.text(node)))

    def on_type_name(self, node: Node) -> None:
        self._refer_to_type(node, node)

    def _refer_to_type(self, name: Node, path: Node) -> None:
        if name.id not in self.unit.claimed and self.unit.text(name) not in ("Self", "_"):
            self.unit.add_site(EdgeKind.REFERENCES, name, name, Special(Form.PATH, (self.types.read(path),)))


def _patterns(node: Node | None) -> list[Node]:
    """Return the patterns directly inside a node, including `_`, which the grammar leaves unnamed."""
    children = node.children if node else ()
    return [child for child in children if child.type == "_" or (child.is_named and not child.is_extra)]


def _numbered(patterns: list[Node]) -> list[tuple[int, Node]]:
    """Pair patterns with their positions. Those after `..` count from the end: the last is -2, as -1 means any item."""
    rest = next((position for position, pattern in enumerate(patterns) if pattern.type in _RESTS), len(patterns))
    return [(at if at < rest else at - len(patterns) - 1, pattern) for at, pattern in enumerate(patterns)]
