"""The names that PHP code puts together as it runs, of methods, functions and classes."""

from __future__ import annotations

import re
from collections import defaultdict

from tree_sitter import Node

from ....core.code import ComputedCall
from ...extraction.expressions import Expression, Special
from ...extraction.extractor import ExtractorPart, children, first_child, last_child
from ...extraction.facts import REFERENCES, ScopeKind, Site
from ...extraction.strings import JOINED_TO_SIGN
from . import forms
from .reading import STRINGS, ExpressionReader

_PIECE = re.compile(r"(?<![%\\])[A-Za-z]")
# A namespace, less what may be joined to it: `App\Mail` in `App\Mail`, `App\Mail\`, `App\Mail\%s` or `App\Mail\$name`.
_NAMESPACE = re.compile(rb"""["']\\*(?:\w+\\+)*([A-Za-z]\w*)\\+(?:["'$%{]|([A-Z]\w*)["'])""")
_OWN_NAMESPACE = re.compile(rb"""__NAMESPACE__(?!\s*\.\s*["']\\+\w)""")
_FUNCTIONS = ("function_definition", "method_declaration", "anonymous_function")
_LEAVES_VARIABLE = r"\s*(?:->|[=!]=|instanceof\b|=\s*null\s*;)"
_LONGEST_FUNCTION = 20_000
_LONGEST_STRING = 200
_MOST_ASSIGNMENTS = 8
_DEEPEST_NAME = 5


class ComputedNames(ExtractorPart):
    """The recorder of what a name may be where it is not written out."""

    reader: ExpressionReader

    def __post_init__(self) -> None:
        super().__post_init__()
        self._assigned: defaultdict[tuple[int, str], list[Node]] = defaultdict(list)
        """What has been assigned so far to each variable of each scope."""

    def on_variable_value(self, assignment: Node) -> None:
        if value := assignment.child_by_field_name("right"):
            self._assigned[self.extractor.scope, self.text(first_child(assignment))].append(value)

    def add_method(self, name: Node, receiver: Expression, owner: Node | None, call: Node | None = None) -> None:
        """Record a method such as `$this->$action`, unless strings or the callers of `__call` give its name away."""
        function = self.extractor.opener(self.extractor.enclosing(ScopeKind.FUNCTION))
        if not (function and function.name in ("__call", "__callStatic")) and not self._is_spelled(name):
            known = ComputedCall(arguments=self._count(call), constructor_arguments=self._constructor_arguments(owner))
            self._add(name, Special(forms.COMPUTED, (receiver,), known.pattern()))

    def _constructor_arguments(self, owner: Node | None) -> int | None:
        """Return with how many arguments an object was made, if it is a variable that only one `new` sets."""
        function = self._function_around(owner) if owner and owner.type == "variable_name" else None
        variable = self.text(owner)
        values = self._assigned.get((self.extractor.scope, variable), ()) if function else ()
        made = [value for value in values if value.type == "object_creation_expression"]
        # Any other mention may change the variable: an assignment, a parameter, a reference, or a `foreach`.
        mentions = re.findall(rf"{re.escape(variable)}\b(?!{_LEAVES_VARIABLE})|\bextract\(", self.text(function))
        is_item = owner is not None and owner.parent is not None and owner.parent.type == "array_element_initializer"
        return self._count(made[0]) if len(made) == 1 and len(mentions) == 1 + is_item else None

    def _function_around(self, node: Node | None) -> Node | None:
        while node is not None and node.type not in _FUNCTIONS:
            node = node.parent
        return node if node is not None and node.end_byte - node.start_byte <= _LONGEST_FUNCTION else None

    def _count(self, call: Node | None) -> int | None:
        """Return the number of arguments in a call, if that is known."""
        if call is None:
            return None
        passed = self.reader.arguments(call)
        return None if any(self.text(argument).startswith("...") for argument in passed) else len(passed)

    def add_class(self, name: Node, constructed: Expression) -> None:
        if not self._is_spelled(name):
            self._add(name, Special(forms.COMPUTED_CLASS, (constructed,)))

    def add_callable(self, called: Node) -> None:
        """Record the method in a callable array, or in one that a variable has been given."""
        for value in self._values_of(self.text(called)) if called.type == "variable_name" else (called,):
            if value.type == "array_creation_expression":
                self.add_method_in(value)

    def add_method_in(self, pair: Node | None) -> None:
        """Record the method that an object or a class and a name stand for, as two items or two arguments."""
        if len(parts := children(pair)) == 2 and (name := last_child(parts[1])):
            owner = last_child(parts[0])
            self.add_method(name, Special(forms.DYNAMIC_CLASS, (self.expression(owner),)), owner)

    def _is_spelled(self, name: Node | None, depth: int = 0) -> bool:
        """Tell whether a string literal gives a name, or a piece of it, whichever way the code runs."""
        if name is None or depth > _DEEPEST_NAME:
            return False
        field, depth = name.child_by_field_name, depth + 1
        if name.type in STRINGS:
            return any(part.type == "string_content" and _PIECE.search(self.text(part)) for part in children(name))
        match name.type:
            case "variable_name":
                values = self._values_of(self.text(name))
                return bool(values) and all(self._is_spelled(value, depth) for value in values)
            case "binary_expression" if self.text(field("operator")) == ".":
                return self._is_spelled(field("left"), depth) or self._is_spelled(field("right"), depth)
            case "conditional_expression":
                return self._is_spelled(field("body"), depth) and self._is_spelled(field("alternative"), depth)
            case "function_call_expression" if self.text(field("function")).lstrip("\\") == "sprintf":
                return self._is_spelled(last_child(first_child(field("arguments"))), depth)
        return name.type == "parenthesized_expression" and self._is_spelled(first_child(name), depth)

    def _values_of(self, variable: str) -> list[Node]:
        """Return all that a variable has been given, or nothing if it is a parameter or has had many values."""
        values = self._assigned.get((self.extractor.scope, variable), [])
        bindings = self.extractor.current.names.get(variable)
        return values if bindings and bindings[0].start and len(values) <= _MOST_ASSIGNMENTS else []

    def on_prefix(self, string: Node) -> None:
        if not JOINED_TO_SIGN.match(self.extractor.source, string.end_byte):
            self._add_piece(string, "{}*")

    def on_suffix(self, string: Node) -> None:
        self._add_piece(string, "*{}")

    def _add_piece(self, string: Node, template: str) -> None:
        """Record a string that is joined to something, and so may be a piece of a name."""
        if (piece := self.reader.plain_string(string)).isidentifier() and piece.strip("_"):
            self._add_pattern(string, template.format(piece))

    def on_string(self, string: Node) -> None:
        """Record a string that may be a namespace, to which the name of any class in it may be joined."""
        start, end = string.byte_range
        if end - start <= _LONGEST_STRING and (found := _NAMESPACE.match(self.extractor.source, start, end)):
            self._add_pattern(string, f"{(found[2] or found[1]).decode()}::*")

    def add_own_namespace(self, node: Node) -> None:
        """Record a `__NAMESPACE__` that is not followed by a written name."""
        if _OWN_NAMESPACE.match(self.extractor.source, node.start_byte) and (prefix := self.reader.namespace.prefix):
            self._add_pattern(node, prefix.split("\\")[-2] + "::*")

    def _add_pattern(self, node: Node, pattern: str) -> None:
        self._add(node, Special(forms.PATTERN, (), pattern))

    def _add(self, node: Node, target: Special) -> None:
        """Add a site without `add_site`, which would let it stand for the node's own call."""
        row, column = node.start_point
        self.extractor.sites.append(Site(REFERENCES, target, self.extractor.scope, row + 1, column, node.start_byte))
