"""The extractor of scoped languages, whose query says both what a node is and where its children are.

    (method_declaration name: (_) @name body: (_) @body) @function

A capture named in `_CHILDREN` marks a child. The pattern's other capture is the node's tag, and the extractor's method
`on_TAG` handles the node. Patterns that give one node the same tag add up, so an optional child can have a pattern of
its own. `(#set! name "…")` names a definition that has no name in the source, and `(#set! trait "…")` gives it a trait.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from functools import cache, partial
from operator import itemgetter
from typing import Any

from tree_sitter import Node, Query, QueryCursor, Tree

from ....core.code import EdgeKind, SymbolKind
from ...extraction.expressions import (
    RECEIVER,
    SUPER,
    UNKNOWN,
    Builtin,
    Expression,
    Imported,
    Member,
    Name,
    Special,
    Typed,
    TypeParameter,
)
from ...extraction.extractor import Capture, Extractor, children, last_child
from ...extraction.facts import DECLARATION, FILE_SCOPE, NONE, UNLISTED, WILDCARD, Definition, Parameter, ScopeKind
from ...extraction.parsing import grammar
from ..spec import Language

STATIC = "static"
PRIVATE = "private"
PARTIAL = "partial"
"""The trait of a type that is written in several pieces."""
EXTENSION = "extension"
"""The trait of a piece that only adds to a type."""
OBJECT = "object"
"""The trait of a singleton class."""
PRIMARY = "primary"
"""The trait of a class whose header is a constructor."""
PROPERTY = "property"
"""The trait of a function that is called without parentheses."""

# Names that no program can bind.
THIS = "<this>"
"""Bound in a lambda whose receiver is not known."""
CONSTRUCTOR = "<constructor>"
TRAILING = "<trailing>"
"""The label of a lambda written after the parentheses."""

_CHILDREN = frozenset(
    "name type value body whole base modifier label default rest owner callee arguments trailing".split()
)

ROOT = Special("root")
"""The outermost namespace, as in `::Name`."""

_EXPRESSIONS = frozenset({"call", "new", "member", "cast", "same"})
_INNERMOST_ARGUMENTS = re.compile(r"(?<=\w)(?:<[^<>]*>|\[[^\[\],][^\[\]]*\])")
_AROUND_A_TYPE = re.compile(r"^(?:(?:any|some|inout|ref|scoped) |\?|null\|)+|(?:[?!*]|\|null)$")
_PATH = re.compile(r"(?:\\|::)?\w+(?:(?:\.|\\|::)\w+)*")
_SEPARATOR = re.compile(r"\.|\\|::")
_LONGEST_TYPE = 400
_MOST_SEGMENTS = 16


class QueryMatch:
    """One node with one tag, and the children and settings that the query's patterns give it."""

    __slots__ = ("children", "name", "node", "rank", "tag", "traits")

    def __init__(self, node: Node, tag: str, rank: int) -> None:
        self.node = node
        self.tag = tag
        self.rank = rank
        """The order in which the tags of one node are handled, which is that of the query."""
        self.children: dict[str, dict[int, Node]] = {}
        self.name = ""
        self.traits: set[str] = set()

    def __getitem__(self, capture: str) -> Node | None:
        found = self.all(capture)
        return found[0] if found else None

    def add(self, capture: str, nodes: Iterable[Node]) -> None:
        self.children.setdefault(capture, {}).update((node.id, node) for node in nodes)

    def all(self, capture: str) -> list[Node]:
        found = self.children.get(capture)
        return sorted(found.values(), key=lambda node: node.start_byte) if found else []


class ScopedExtractor(Extractor):
    """The handlers of the tags that scoped languages share.

    The tags of expressions are `call`, `new`, `member`, `cast`, `same` (which stands for its `value`), `labelled` (an
    argument with a `name`) and `identifier`.
    """

    names: frozenset[str] = frozenset({"identifier"})
    """Node types that are a name, or a path of names."""
    wrappers: frozenset[str] = frozenset()
    """Node types whose value is that of their last child."""
    loose_operators: frozenset[str] = frozenset()
    """Node types that the grammar binds too tightly, reading `a + b.c()` as `(a + b).c()`."""
    literals: Mapping[str, str] = {}
    """The built-in type of each kind of literal, by node type."""
    keywords: Mapping[str, Expression] = {"this": RECEIVER, "super": SUPER}
    modifiers: Mapping[str, str] = {"static": STATIC, "private": PRIVATE}
    """The trait that each modifier gives."""

    def __init__(self, language: Language, source: bytes) -> None:
        super().__init__(language, source)
        self._expressions: dict[int, QueryMatch] = {}
        self._labelled: dict[int, QueryMatch] = {}
        self._types: set[int] = set()

    def captures(self, tree: Tree) -> list[Capture]:
        found: list[Capture] = []
        for matched in _read_matches(self.language, tree):
            node = matched.node
            if matched.tag in _EXPRESSIONS:
                if matched.tag != "call" or node.id not in self._expressions:
                    self._expressions[node.id] = matched
            elif matched.tag == "labelled":
                self._labelled[node.id] = matched
            self.claimed.update(matched.children.get("name", ()), matched.children.get("label", ()))
            self._types.update(matched.children.get("type", ()), matched.children.get("base", ()))
            if handle := getattr(self, f"on_{matched.tag}", None):
                found.append((node.start_byte, -node.end_byte, matched.rank, node, partial(handle, matched)))
        found.sort(key=itemgetter(0, 1, 2))
        return found

    def read_expression(self, node: Node) -> Expression:
        if matched := self._expressions.get(node.id):
            match matched.tag:
                case "member":
                    return Member(self.owner(matched), self.name(matched["name"]))
                case "cast":
                    return Typed(self.type(matched["type"]) or UNKNOWN)
                case "same":
                    return self.expression(matched["value"])
            return self.result_of(node)
        if node.type in self.literals:
            return Builtin(self.literals[node.type])
        if node.type in self.wrappers:
            return self.expression(last_child(node))
        if node.type in self.names or node.type in self.keywords:
            return self.keywords.get(node.type) or self.path(self.text(node))
        return UNKNOWN

    def name(self, node: Node | None) -> str:
        return self.text(node).strip("`")

    def owner(self, matched: QueryMatch) -> Expression:
        return self.expression(self._last_operand(matched["owner"]))

    def path(self, written: str) -> Expression:
        if keyword := self.keywords.get(written):
            return keyword
        first, *rest = segments(written)
        found: Expression = Name(first) if first else ROOT
        for name in rest:
            found = Member(found, name)
        return found if len(rest) < _MOST_SEGMENTS else UNKNOWN

    def type(self, node: Node | None) -> Expression | None:
        """Read a written type, or return None. The text is used, as it varies less between languages than the tree."""
        if node is None:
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

    def on_call(self, matched: QueryMatch, node: Node) -> None:
        """Record a call, which has either a `callee`, or a `name` and perhaps an `owner`."""
        named = matched
        if callee := self._last_operand(matched["callee"]):
            while (inner := self._expressions.get(callee.id)) and inner.tag == "same" and (value := inner["value"]):
                callee = value
            self.claimed.add(callee.id)
            if inner is None or inner.tag != "member":
                if callee.type in self.names:
                    self.add_call(EdgeKind.CALLS, matched, callee, self.expression(callee))
                return
            named = inner
        if name := named["name"]:
            is_bare = named is matched and "owner" not in matched.children
            target = Name(self.name(name)) if is_bare else Member(self.owner(named), self.name(name))
            self.add_call(EdgeKind.CALLS, matched, name, target)

    def on_new(self, matched: QueryMatch, node: Node) -> None:
        if written := matched["type"]:
            self.claimed.add(written.id)
            self.add_call(EdgeKind.CONSTRUCTS, matched, written, self.type(written) or UNKNOWN)

    def on_member(self, matched: QueryMatch, node: Node) -> None:
        if node.id not in self.claimed and (name := matched["name"]):
            self.add_reference(name, self.expression(node))

    def on_identifier(self, matched: QueryMatch, node: Node) -> None:
        if node.id in self.claimed or self.source.endswith((b".", b"\\", b"::"), 0, node.start_byte):
            return
        name = Name(self.name(node))
        if node.id in self._types or node.type == "type_identifier":
            self.add_site(EdgeKind.REFERENCES, node, node, Typed(name))
        else:
            self.add_reference(node, name)

    def add_call(self, kind: EdgeKind, matched: QueryMatch, name: Node, target: Expression) -> None:
        """Record a call site. Every argument gets a keyword, which is empty if it is passed by position."""
        values, labels = [], []
        for argument in children(matched["arguments"]):
            labelled = self._labelled.get(argument.id)
            values.append(self.expression(last_child(argument) if labelled else argument))
            labels.append(self.name(labelled["name"]) if labelled else "")
        trailing = len(matched.all("trailing"))
        self.add_site(kind, matched.node, name, target, values + [UNKNOWN] * trailing, labels + [TRAILING] * trailing)

    def _last_operand(self, node: Node | None) -> Node | None:
        while node is not None and node.type in self.loose_operators and node.id not in self._expressions:
            node = last_child(node)
        return node

    def on_namespace(self, matched: QueryMatch, node: Node) -> None:
        """Open a namespace. One with no `body` lasts until the end of the file or block."""
        *outer, name = segments(self.text(matched["name"]))
        qualifier = self.language.separator.join(outer)
        index = self.declare(SymbolKind.NAMESPACE, matched, UNLISTED, name=name, qualifier=qualifier, bind=False)
        definition = self.definitions[index]
        if matched["body"] is None:
            self.extend_to(definition, node if node.parent is None else node.parent.children[-1])
        self.open_scope(ScopeKind.NAMESPACE, node, index, definition.end)

    def on_class(self, matched: QueryMatch, node: Node, kind: SymbolKind = SymbolKind.CLASS) -> None:
        if matched["name"] is None and not matched.name:
            return
        *outer, name = segments(matched.name or self.text(matched["name"]))
        if EXTENSION in matched.traits:
            matched.traits.add(DECLARATION)  # Queries then treat it as the type that it extends.
        qualifier = self.language.qualify(*outer)
        index = self.declare(kind, matched, name=name, qualifier=qualifier, bind=not outer, bases=self.bases(matched))
        self.open_scope(ScopeKind.CLASS, node, index)

    def on_interface(self, matched: QueryMatch, node: Node) -> None:
        self.on_class(matched, node, SymbolKind.INTERFACE)

    def on_enum(self, matched: QueryMatch, node: Node) -> None:
        self.on_class(matched, node, SymbolKind.ENUM)

    def bases(self, matched: QueryMatch) -> tuple[Expression, ...]:
        """Return a class's bases, in the order in which members are looked for."""
        return tuple(self.type(base) or UNKNOWN for base in matched.all("base"))

    def on_mixin(self, matched: QueryMatch, node: Node) -> None:
        """Add a `base` that is named in the body of its class."""
        if self.current.kind is ScopeKind.CLASS and (cls := self.opener(self.scope)):
            cls.bases = self.bases(matched) + cls.bases

    def on_alias(self, matched: QueryMatch, node: Node) -> None:
        index = self.declare(SymbolKind.TYPE_ALIAS, matched, type=self.type(matched["type"]))
        self.open_scope(ScopeKind.BLOCK, node, index)

    def on_function(self, matched: QueryMatch, node: Node) -> None:
        kind = SymbolKind.METHOD if self.current.kind is ScopeKind.CLASS else SymbolKind.FUNCTION
        kind = SymbolKind.CONSTRUCTOR if "constructor" in matched.traits else kind
        self.open_scope(ScopeKind.FUNCTION, node, self.declare(kind, matched, type=self.type(matched["type"])))

    def on_parameter(self, matched: QueryMatch, node: Node) -> None:
        """Record a parameter. A parameter in a class's header is also a field."""
        name, written = self.name(matched["name"] or node), self.type(matched["type"])
        self.claimed.add(node.id)
        variadic = "rest" in matched.children
        if owner := self.opener(self.scope):
            label = self.name(matched["label"]) or name
            owner.parameters += (Parameter(label, written, "default" in matched.children, variadic),)
        if owner and self.current.kind is ScopeKind.CLASS:
            owner.traits += () if PRIMARY in owner.traits else (PRIMARY,)
            self.declare(SymbolKind.FIELD, matched, type=None if variadic else written)
        else:
            self.bind(name, Typed(written) if written and not variadic else UNKNOWN)

    def on_type_parameter(self, matched: QueryMatch, node: Node) -> None:
        name = self.name(matched["name"])
        if owner := self.opener(self.scope):
            owner.type_parameters += (name,)
            self.bind(name, TypeParameter(name, self.type(matched["type"])))

    def on_variable(self, matched: QueryMatch, node: Node) -> None:
        """Record a local variable, a field or a constant, depending on the scope."""
        around = self.current.kind
        if around >= ScopeKind.FUNCTION:
            self._bind_local(matched)
            return
        is_field = around is ScopeKind.CLASS and "constant" not in matched.traits
        value = self.expression(matched["value"]) if matched["value"] else None
        kind = SymbolKind.FIELD if is_field else SymbolKind.CONSTANT
        index = self.declare(kind, matched, type=self.type(matched["type"]), value=value)
        self.extend_to(self.definitions[index], self.last_of_variable(matched["whole"] or node))
        self.open_scope(ScopeKind.BLOCK, node, index, self.definitions[index].end)

    def last_of_variable(self, node: Node) -> Node:
        return node

    def on_local(self, matched: QueryMatch, node: Node) -> None:
        """Record a name that a pattern binds."""
        if node.id not in self.claimed and self.current.kind >= ScopeKind.FUNCTION:
            self.claimed.add(node.id)
            self._bind_local(matched)

    def on_assignment(self, matched: QueryMatch, node: Node) -> None:
        """Record an assignment, in a language whose variables can change their type."""
        self.claimed.add(node.id)
        name = self.name(matched["name"] or node)
        scope = self.scope_binding(name)
        self.bind(name, self._held(matched), node.end_byte, scope=self.scope if scope == NONE else scope)

    def on_lambda(self, matched: QueryMatch, node: Node) -> None:
        """Open a lambda's scope. With the trait `rebinding`, the lambda runs with an unknown receiver."""
        self.open_scope(ScopeKind.FUNCTION, node)
        if "rebinding" in matched.traits:
            self.bind(THIS, UNKNOWN)

    def on_block(self, matched: QueryMatch, node: Node) -> None:
        self.open_scope(ScopeKind.BLOCK, node)

    def on_import(self, matched: QueryMatch, node: Node) -> None:
        """Import the path `owner` + `name` as `label` or, with the trait `wildcard`, everything in that path."""
        written = *matched.all("owner"), *matched.all("name")
        path = [name for child in written for name in segments(self.text(child)) if name]
        self.claimed.update(matched.children.get("owner", ()))
        if not path:
            return
        if "wildcard" in matched.traits:
            self.bind(WILDCARD, Imported(self.language.separator.join(path)))
            return
        imported = Imported(self.language.separator.join(path[:-1]), path[-1])
        self.bind(self.name(matched["label"]) or path[-1], imported)
        self.add_site(EdgeKind.IMPORTS, node, matched["name"] or node, imported)

    def declare(self, kind: SymbolKind, matched: QueryMatch, *traits: str, name: str = "", **details: Any) -> int:
        """Record a definition, and return its index. It spans the match's `whole`, if there is one."""
        words = (word for modifier in matched.all("modifier") for word in self.text(modifier).split())
        every = {*matched.traits, *traits, *(self.modifiers[word] for word in words if word in self.modifiers)}
        named = matched["name"] or matched.node
        whole, body = matched["whole"] or matched.node, matched["body"] or matched["value"]
        name = name or matched.name or self.name(named)
        return self.define(kind, whole, named, body=body, name=name, traits=tuple(sorted(every)), **details)

    def extend_to(self, definition: Definition, last: Node) -> None:
        row, column = last.end_point
        definition.end = max(definition.end, last.end_byte)
        definition.end_line = max(definition.end_line, row + bool(column))

    def scope_binding(self, name: str) -> int:
        """Return the scope that already binds `name`, or `NONE`. The search ends at the enclosing named function."""
        index = self.scope
        while name not in (scope := self.scopes[index]).names:
            if index == FILE_SCOPE or scope.owner != self.scopes[scope.parent].owner:
                return NONE
            index = scope.parent
        return index

    def _bind_local(self, matched: QueryMatch) -> None:
        named = matched["name"] or matched.node
        start = (matched["value"] or named).end_byte
        self.bind(self.name(named), self._held(matched), start, sure_until=len(self.source) + 1)

    def _held(self, matched: QueryMatch) -> Expression:
        written = self.type(matched["type"])
        return Typed(written) if written else self.expression(matched["value"])


def _read_matches(language: Language, tree: Tree) -> Iterable[QueryMatch]:
    query, ranks, settings = _query(language)
    matches: dict[tuple[int, str], QueryMatch] = {}
    for pattern, captured in QueryCursor(query).matches(tree.root_node):
        for tag in captured.keys() & ranks.keys():
            node = captured[tag][0]
            key = node.id, tag
            matched = matches.get(key) or matches.setdefault(key, QueryMatch(node, tag, ranks[tag]))
            for capture in captured.keys() & _CHILDREN:
                matched.add(capture, captured[capture])
            if given := settings[pattern]:
                matched.name = given.get("name") or matched.name
                matched.traits.update((given.get("trait") or "").split())
    return matches.values()


@cache
def _query(language: Language) -> tuple[Query, dict[str, int], list[dict[str, str | None]]]:
    query = Query(grammar(language.grammar), language.query_text())
    names = map(query.capture_name, range(query.capture_count))
    ranks = {name: rank for rank, name in enumerate(names) if name not in _CHILDREN and not name.startswith("_")}
    return query, ranks, [query.pattern_settings(pattern) for pattern in range(query.pattern_count)]


def segments(path: str) -> list[str]:
    return [segment.strip("`") for segment in _SEPARATOR.split("".join(path.split()))]
