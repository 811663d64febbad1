"""The base of a language's surroundings.py, which tells anchors what a file does to its definitions from outside."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from functools import cache
from importlib.util import find_spec
from typing import NamedTuple

from tree_sitter import Node

from ...core import limits
from .spec import Language
from .token_rules import listed

ANY_NAME = "*"
OWN_FILE = "its own file"
"""The origin of a builtin name that the file defines anew."""

_COMMENT_START = re.compile(rb"#|//|/\*|--")
_DIRECTIVE = re.compile(rb"^[ \t]*#[ \t]*(\w+)((?:[^\n\\]|\\\n?)*)", re.MULTILINE)
_TRAILING_COMMENT = re.compile(rb"//.*|/\*.*?(?:\*/|$)|\\\n")
_FILLING = re.compile(
    r"(?:Object\.assign|table\.insert)\(\s*([\w$.]+)"
    r"|([\w$.]+)\.(?:add|append|clear|extend|insert|merge!|pop|push|put|remove|set|setdefault|update)\("
)
_TESTS = {b"def": "defined({})", b"ndef": "!defined({})"}


class Effect(NamedTuple):
    """Something that a statement does to the definitions that start in `scope`."""

    name: str
    value: str
    shown: range
    """The bytes that show it."""
    scope: range


class SurroundingsReader:
    """One walk over the statements outside a file's functions. It calls `on_TYPE` for each node of that type.

    The tables hold node types, separated by spaces.
    """

    blocks = ""
    """Types whose children are statements too."""
    classes = ""
    """Blocks whose `name` qualifies what is defined in them."""
    branches = ""
    """Blocks that are an `if` or a `try`."""
    redefinitions = ""
    """Types of definitions that replace an earlier one of their `name`."""
    wildcard_names = r"[A-Z]"
    """A pattern for the start of the names that a wildcard import may bind."""
    builtins = ""
    """The names that need no import, and that an import or a definition may hide."""
    builtin_origins = r"(?!)"
    """A pattern for the start of the origins of `builtins`. Importing one from there changes nothing."""
    idle_origins = r"(?!)"
    """A pattern for the origins that a name has anyway, so that adding or removing their import changes nothing."""
    library = r"[\w-]*"
    """A pattern for the part of an import's origin that names its library."""
    same_library: tuple[str, ...] = ()
    """Groups of libraries that offer the same things under the same names."""
    idle_attributes = r"(?!)"
    """A pattern for the attributes in a class's header that are not recorded."""
    bases_in_parentheses = False

    def __init__(self, path: str, source: bytes, root: Node) -> None:
        self.path, self.source, self.root = path, source, root
        self.everywhere = range(len(source))
        self.owner = ""
        """The dotted name of the class being walked, with a dot at its end."""
        self.imports: list[Effect] = []
        self.conditions: list[Effect] = []
        self.access: list[Effect] = []
        self.attributes: list[Effect] = []
        self.exports: list[Effect] = []
        """Access that is given to a definition by its dotted name."""
        self.rebindings: list[Effect] = []
        """What replaces an earlier definition, by the dotted name of that."""

    def read(self) -> None:
        self.walk(self.root)

    def walk(self, block: Node, depth: int = 0) -> None:
        outer = self.owner
        if block.type in listed(self.classes):
            self.owner += self.field(block, "name") + "."
        for node in block.named_children if depth < limits.SCOPE_DEPTH else ():
            kind = node.type
            if kind in listed(self.redefinitions):
                self.rebind(self.field(node, "name"), node)
            if handler := getattr(self, f"on_{kind}", None):
                handler(node)
            if kind in listed(self.branches):
                self.add_branches(self.branches_of(node))
            if kind in _descended(type(self)):
                self.walk(node, depth + 1)
        self.owner = outer

    def dotted_name(self, qualified: str, traits: tuple[str, ...]) -> str:
        """Return the name under which a definition's exports and rebindings are recorded."""
        return qualified.replace("::", ".")

    def text(self, span: Node | range | None) -> str:
        """Return the source of `span` without its comments."""
        if span is None:
            return ""
        span = span if isinstance(span, range) else span_of(span)
        pieces, position = [], span.start
        for found in _COMMENT_START.finditer(self.source, span.start, span.stop):
            node = self.root.descendant_for_byte_range(*found.span()) if found.start() >= position else None
            if node and not node.is_named:
                node = node.parent
            if node and "comment" in node.type:
                pieces.append(self.source[position : found.start()])
                position = node.end_byte
        return b" ".join([*pieces, self.source[position : span.stop]]).decode(errors="replace").strip()

    def field(self, node: Node, name: str) -> str:
        return self.text(node.child_by_field_name(name))

    def bind(self, name: str, origin: str, node: Node, scope: range | None = None) -> None:
        """Record that `node` imports `origin` as `name`. With `ANY_NAME`, it imports all that `origin` holds."""
        if not (name in listed(self.builtins) and re.match(self.builtin_origins, origin)):
            self.imports.append(Effect(name, "".join(origin.split()), span_of(node), scope or self.everywhere))

    def bind_paths(self, text: str, separator: str, node: Node, scope: range | None = None) -> None:
        """Record the imports in a list such as `a.b, c.{d as e, *}`."""
        prefixes = [""]
        for item, mark in re.findall(r"([^{},;]*)([{},;]|$)", text):
            path, _, alias = " ".join(item.split()).partition(" as ")
            path = prefixes[-1] + path.replace(" ", "")
            if mark == "{" and len(prefixes) < limits.SCOPE_DEPTH:
                prefixes.append(path)
            elif item.strip():
                path = path.removesuffix(f"{separator}self").removeprefix(separator)
                self.bind(alias or path.rpartition(separator)[2], path, node, scope)
            if mark == "}" and len(prefixes) > 1:
                prefixes.pop()

    def rebind(self, name: str, node: Node) -> None:
        """Record that `node` replaces the earlier definition of `name`, or with `name[key]` sets a part of it."""
        name = name.partition("[")[0] or name
        self.rebindings.append(Effect(self.owner + name, "", span_of(node), range(node.start_byte)))

    def on_call(self, node: Node) -> None:
        """Record a statement that adds to a value, such as `LIMITS.update(…)`."""
        if found := _FILLING.match(self.text(node)):
            self.rebind(found[1] or found[2], node)

    def export(self, name: str, value: str, node: Node) -> None:
        self.exports.append(Effect(self.owner + name, value, span_of(node), self.everywhere))

    def add_attribute(self, name: str, node: Node, scope: range | None = None) -> None:
        self.attributes.append(Effect(name, self.text(node), span_of(node), scope or self.everywhere))

    def add_branches(self, branches: Iterable[tuple[str, range, range]]) -> None:
        """Record the branches of one choice, given each one's test, the bytes that show that, and its own bytes."""
        branches = list(branches)[: limits.SCOPE_DEPTH]
        for test, shown, scope in branches:
            if test:
                self.conditions.append(Effect("", test, shown, scope))
                if rest := range(scope.stop, branches[-1][2].stop):
                    self.conditions.append(Effect("", f"!({test})", shown, rest))

    def branches_of(self, node: Node) -> Iterator[tuple[str, range, range]]:
        """Yield the branches of an `if` or a `try`, in the form that `add_branches` takes."""
        later = [child for child in node.named_children if re.match("els|elif|except|catch", child.type)]
        later = later or node.children_by_field_name("alternative")
        stops = [*(child.start_byte for child in later), node.end_byte]
        for part, stop in zip([node, *later], stops, strict=True):
            test = part.child_by_field_name("condition")
            if test is None:
                caught = self.text(part.child_by_field_name("value")).partition(" as ")[0]
                said = "try" if "try" in part.type else caught and f"except {caught}"
                yield said, range(part.start_byte, part.start_byte + 1), range(part.start_byte, stop)
            else:
                said = f"!({self.text(test)})" if part.type.startswith("unless") else self.text(test)
                yield said, span_of(test), range(part.start_byte, stop)

    def read_directives(self, source: bytes) -> None:
        """Record the `#if` groups of `source`. An `#ifndef X` that goes on to define X is a guard, and no condition."""
        groups: list[list[tuple[str, range]]] = []
        guard = None
        for found in _DIRECTIVE.finditer(source):
            word, shown = found[1], range(found.start(1), found.end())
            rest = _TRAILING_COMMENT.sub(b" ", found[2]).decode(errors="replace").strip()
            if word == b"define" and guard and rest.split() in ([guard], [guard, "1"]):
                if rest == guard or re.search(r"_H(?:PP|XX|H)?(?:_|$)|INCLUDED", guard):
                    groups[-1][-1] = ("", shown)
            elif word.startswith(b"if"):
                groups.append([(_TESTS.get(word[2:], "{}").format(rest), shown)])
            elif word.startswith(b"el") and groups:
                groups[-1].append((_TESTS.get(word[4:], "{}").format(rest), shown))
            elif word == b"endif" and groups:
                group = groups.pop()
                stops = [*(line.start for _, line in group[1:]), found.start()]
                if len(groups) < limits.SCOPE_DEPTH:
                    paired = zip(group, stops, strict=True)
                    self.add_branches((test, line, range(line.start, stop)) for (test, line), stop in paired)
            else:
                self.read_directive(word.decode(), rest, shown)
            opened = word.startswith(b"if") and re.fullmatch(r"!\s*defined[\s(]*(\w+)[\s)]*", groups[-1][-1][0])
            guard = opened[1] if opened else None

    def read_directive(self, word: str, rest: str, shown: range) -> None:
        """Record a directive that is no part of an `#if` group."""


def span_of(node: Node) -> range:
    return range(node.start_byte, node.end_byte)


@cache
def surroundings_reader(language: Language | None) -> type[SurroundingsReader]:
    if language and find_spec(f"{language.package}.surroundings"):
        return language.module("surroundings").READER
    return SurroundingsReader


@cache
def _descended(reader: type[SurroundingsReader]) -> frozenset[str]:
    return listed(f"ERROR {reader.blocks} {reader.classes} {reader.branches}")
