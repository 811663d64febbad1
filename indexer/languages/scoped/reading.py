"""Expressions, written types and calls, read from their forms."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import partial
from operator import itemgetter

from tree_sitter import Node, Tree

from ....core.code import EdgeKind
from ...extraction.expressions import RECEIVER, SUPER, UNKNOWN, Builtin, Expression, Member, Name, Special, Typed
from ...extraction.extractor import Capture, Extractor, parts
from ..spec import Language
from .forms import Form, read_forms
from .words import CONSTRUCTOR, TRAILING

ROOT = Special("root")
"""The outermost namespace, as in `::Name`."""

_EXPRESSIONS = frozenset({"call", "new", "member", "cast", "same"})
_INNERMOST_ARGUMENTS = re.compile(r"(?<=\w)(?:<[^<>]*>|\[[^\[\],][^\[\]]*\])")
_AROUND_A_TYPE = re.compile(r"^(?:(?:any|some|inout|ref|scoped) |\?|null\|)+|(?:[?!*]|\|null)$")
_PATH = re.compile(r"(?:\\|::)?\w+(?:(?:\.|\\|::)\w+)*")
_SEPARATOR = re.compile(r"\.|\\|::")
_LONGEST_TYPE = 400
_MOST_SEGMENTS = 16


class FormReader(Extractor):
    """Roles of expressions: `call` and `new`, `member`, `cast`, `same` (worth its `value`), `labelled` (an argument
    with a `name`), `identifier`. Any role is handed to the method `on_ROLE`, if there is one."""

    names: frozenset[str] = frozenset({"identifier"})
    """Node types that are a name, or a path of names."""
    wrappers: frozenset[str] = frozenset()
    """Node types that are worth their last child."""
    loose_operators: frozenset[str] = frozenset()
    """Node types that the grammar binds too tightly, reading `a + b.c()` as `(a + b).c()`."""
    literals: Mapping[str, str] = {}
    """The language's own type for each type of node."""
    keywords: Mapping[str, Expression] = {"this": RECEIVER, "super": SUPER}

    def __init__(self, language: Language, source: bytes) -> None:
        super().__init__(language, source)
        self._expressions: dict[int, Form] = {}
        self._labelled: dict[int, Form] = {}
        self._types: set[int] = set()

    def captures(self, tree: Tree) -> list[Capture]:
        found: list[Capture] = []
        for form in read_forms(self.language, tree):
            node = form.node
            if form.role in _EXPRESSIONS:
                if form.role != "call" or node.id not in self._expressions:
                    self._expressions[node.id] = form
            elif form.role == "labelled":
                self._labelled[node.id] = form
            self.claimed.update(form.parts.get("name", ()), form.parts.get("label", ()))
            self._types.update(form.parts.get("type", ()), form.parts.get("base", ()))
            if handle := getattr(self, f"on_{form.role}", None):
                found.append((node.start_byte, -node.end_byte, form.rank, node, partial(handle, form)))
        found.sort(key=itemgetter(0, 1, 2))
        return found

    def read_expression(self, node: Node) -> Expression:
        if form := self._expressions.get(node.id):
            match form.role:
                case "member":
                    return Member(self.owner(form), self.name(form["name"]))
                case "cast":
                    return Typed(self.type(form["type"]) or UNKNOWN)
                case "same":
                    return self.expression(form["value"])
            return self.result_of(node)
        if node.type in self.literals:
            return Builtin(self.literals[node.type])
        if node.type in self.wrappers:
            return self.expression(last_part(node))
        if node.type in self.names or node.type in self.keywords:
            return self.keywords.get(node.type) or self.path(self.text(node))
        return UNKNOWN

    def name(self, node: Node | None) -> str:
        return self.text(node).strip("`")

    def owner(self, form: Form) -> Expression:
        return self.expression(self._last_operand(form["owner"]))

    def path(self, written: str) -> Expression:
        if keyword := self.keywords.get(written):
            return keyword
        first, *rest = segments(written)
        found: Expression = Name(first) if first else ROOT
        for name in rest:
            found = Member(found, name)
        return found if len(rest) < _MOST_SEGMENTS else UNKNOWN

    def type(self, node: Node | None) -> Expression | None:
        """Read from its text, which varies less between languages than their trees do. None if it is not written."""
        if node is None or node.type == "implicit_type":
            return None
        written, dropped = " ".join(self.text(node)[:_LONGEST_TYPE].split()), 1
        while dropped:
            written, dropped = _INNERMOST_ARGUMENTS.subn("", written)
        written = _AROUND_A_TYPE.sub("", written)
        if _PATH.fullmatch(written):
            return self.path(written)
        if written.endswith("]") and "->" not in written:
            return Builtin("Dictionary" if ":" in written else "Array")
        return UNKNOWN

    def on_call(self, form: Form, node: Node) -> None:
        """Has a `name` and perhaps an `owner`, or else a `callee`."""
        named = form
        if callee := self._last_operand(form["callee"]):
            while (inner := self._expressions.get(callee.id)) and inner.role == "same" and (value := inner["value"]):
                callee = value
            self.claimed.add(callee.id)
            if inner is None or inner.role != "member":
                if callee.type in self.names:
                    self.add_call(EdgeKind.CALLS, form, callee, self.expression(callee))
                return
            named = inner
        if name := named["name"]:
            is_bare = named is form and "owner" not in form.parts
            target = Name(self.name(name)) if is_bare else Member(self.owner(named), self.name(name))
            self.add_call(EdgeKind.CALLS, form, name, target)

    def on_new(self, form: Form, node: Node) -> None:
        if written := form["type"]:
            self.claimed.add(written.id)
            self.add_call(EdgeKind.CONSTRUCTS, form, written, self.type(written) or UNKNOWN)

    def on_delegation(self, form: Form, node: Node) -> None:
        """One constructor calls another, of its `owner`."""
        if owner := form["owner"]:
            self.add_call(EdgeKind.CALLS, form, owner, Member(self.path(self.text(owner)), CONSTRUCTOR))

    def on_member(self, form: Form, node: Node) -> None:
        if node.id not in self.claimed and (name := form["name"]):
            self.add_reference(name, self.expression(node))

    def on_identifier(self, form: Form, node: Node) -> None:
        if node.id in self.claimed or self.source.endswith((b".", b"\\", b"::"), 0, node.start_byte):
            return
        name = Name(self.name(node))
        if node.id in self._types or node.type == "type_identifier":
            self.add_site(EdgeKind.REFERENCES, node, node, Typed(name))
        else:
            self.add_reference(node, name)

    def add_call(self, kind: EdgeKind, form: Form, name: Node, target: Expression) -> None:
        """Every argument has a keyword, which is empty for one passed by position."""
        values, labels = [], []
        for argument in parts(form["arguments"]):
            labelled = self._labelled.get(argument.id)
            values.append(self.expression(last_part(argument) if labelled else argument))
            labels.append(self.name(labelled["name"]) if labelled else "")
        trailing = len(form.all("trailing"))
        self.add_site(kind, form.node, name, target, values + [UNKNOWN] * trailing, labels + [TRAILING] * trailing)

    def _last_operand(self, node: Node | None) -> Node | None:
        while node is not None and node.type in self.loose_operators and node.id not in self._expressions:
            node = last_part(node)
        return node


def segments(path: str) -> list[str]:
    return [segment.strip("`") for segment in _SEPARATOR.split("".join(path.split()))]


def last_part(node: Node) -> Node | None:
    inside = parts(node)
    return inside[-1] if inside else None
