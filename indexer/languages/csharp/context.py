"""What the code around a node says of its type, for lambdas, `new()`, `out var`, initializers and patterns."""

from __future__ import annotations

from tree_sitter import Node

from ...extraction.expressions import UNKNOWN, Element, Expression, Member, Special, Typed
from ...extraction.extractor import ExtractorPart
from ...extraction.facts import NONE
from . import forms
from .expressions import ExpressionReader
from .syntax import children, first_child, last_operand

_TRANSPARENT = frozenset(
    "parenthesized_expression conditional_expression switch_expression_arm switch_expression "
    "postfix_unary_expression".split()
)
_SAME_SUBJECT = frozenset("and_pattern or_pattern negated_pattern parenthesized_pattern constant_pattern".split())


class ContextReader(ExtractorPart):
    """The finder of target types. Each is given as an expression that has that type."""

    reader: ExpressionReader
    parameters: dict[int, Expression] = {}
    """The parameter that receives each argument, by the id of the argument's node."""
    return_types: dict[int, Expression] = {}
    """What each scope of a function, a lambda or a property must return."""

    def expected(self, node: Node | None) -> Expression:
        """Return the type to which the value of `node` is converted."""
        return self.extractor.nested(self._expected, node)

    def _expected(self, node: Node) -> Expression:
        if passed := self.parameters.get(node.id):
            return passed
        around = node.parent
        if around is None:
            return UNKNOWN
        field = around.child_by_field_name
        match around.type:
            case "variable_declarator":
                declaration = around.parent
                return Typed(self.reader.type(declaration and declaration.child_by_field_name("type")))
            case "cast_expression" | "property_declaration" | "parameter":
                return Typed(self.reader.type(field("type")))
            case "assignment_expression":
                return self.assigned(around) if node != field("left") else self.expression(field("right"))
            case "return_statement" | "arrow_expression_clause" | "lambda_expression":
                return self.return_types.get(self.returning_scope(), UNKNOWN)
            case "yield_statement":
                return Element(self.return_types.get(self.returning_scope(), UNKNOWN))
            case "binary_expression":
                return self.expression(field("left")) if node != field("left") else self.expected(around)
            case "expression_element":
                return Element(self.expected(around.parent and around.parent.parent))
            case "initializer_expression":
                return Element(self.initialized(around))
            case "argument" if (items := around.parent) and items.type == "tuple_expression":
                return Element(self.expected(items), children(items).index(around))
            case "foreach_statement":
                return Element(self.expression(field("right")))
            case "is_pattern_expression" | "switch_section" | "subpattern":
                return self.subject(node)
            case "constant_pattern":
                return self.subject(around)
        return self.expected(around) if around.type in _TRANSPARENT else UNKNOWN

    def returning_scope(self) -> int:
        scope = self.extractor.scope
        while scope != NONE and scope not in self.return_types:
            scope = self.extractor.scopes[scope].parent
        return scope

    def assigned(self, assignment: Node) -> Expression:
        """Return the left side of an assignment, which in an initializer is a member of the new object."""
        left, around = assignment.child_by_field_name("left"), assignment.parent
        if left and left.type == "identifier" and around and around.type == "initializer_expression":
            return Member(self.initialized(around), self.reader.name(left))
        return self.expression(left)

    def initialized(self, initializer: Node) -> Expression:
        """Return the object or the collection that an initializer fills."""
        around = initializer.parent
        if around is not None and around.type == "implicit_object_creation_expression":
            return Special(forms.NOT_NULL, (self.expected(around),))
        if around is not None and around.type in ("object_creation_expression", "array_creation_expression"):
            return self.expression(around)
        return self.expected(initializer)

    def subject(self, pattern: Node | None) -> Expression:
        """Return the value that a pattern is matched with."""
        return self.extractor.nested(self._subject, pattern)

    def _subject(self, pattern: Node) -> Expression:
        around = pattern.parent
        if around is None or (outer := around.parent) is None:
            return UNKNOWN
        match around.type:
            case "is_pattern_expression":
                return self.expression(around.child(0))
            case "switch_expression_arm":
                return self.expression(outer.child(0))
            case "switch_section":
                return self.expression(outer.parent and outer.parent.child_by_field_name("value"))
            case "list_pattern":
                return Element(self.subject(around))
            case "slice_pattern":
                return self.subject(outer)
            case "subpattern" if outer.type == "positional_pattern_clause":
                return Element(self.matched(outer.parent), children(outer).index(around))
            case "subpattern":
                return self.property_path(first_child(around), self.matched(outer.parent))
        return self.subject(around) if around.type in _SAME_SUBJECT else UNKNOWN

    def matched(self, pattern: Node | None) -> Expression:
        """Return the value that a recursive pattern takes apart."""
        if written := pattern and pattern.child_by_field_name("type"):
            return Typed(self.reader.type(written))
        return Special(forms.NOT_NULL, (self.subject(pattern),))

    def property_path(self, path: Node | None, owner: Expression) -> Expression:
        """Return the member that a subpattern names, as `A.B` does in `{ A.B: 1 }`."""

        def read(node: Node) -> Expression:
            if node.type != "member_access_expression":
                return Member(owner, self.reader.name(node))
            return Member(self.property_path(node.child(0), owner), self.reader.name(last_operand(node)))

        return self.extractor.nested(read, path)
