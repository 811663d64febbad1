"""A file as one commit holds it, and the definitions in it. This parses, so it belongs in a child process."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable
from functools import cached_property

from tree_sitter import Node, Tree

from ..core.code import CALLABLE_KINDS, TITLED_KINDS, TYPE_KINDS, SymbolKind
from ..indexer.extraction.facts import DECLARATION, NONE, Definition, Facts
from ..indexer.extraction.files import read_file
from ..indexer.languages import language_of
from ..indexer.languages.spec import Language
from ..indexer.languages.token_rules import NO_RULES, TokenRules, token_rules
from ..indexer.notebooks import is_notebook
from ..indexer.text import clean_source, is_lfs_pointer
from .code import NAME, Code, plain_text
from .components import ComponentFile
from .model import Place, Shape
from .reading import read_code
from .similarity import Profile

CONTAINER_KINDS = TYPE_KINDS | {SymbolKind.NAMESPACE, SymbolKind.SUITE}

_LEADING_MACROS = re.compile(rb"[ \t]*((?:(?:[A-Z_]\w*(?:\([^;{}]*?\))?|\[\[[^]]*]])[ \t]+){1,5})")


def embeds_code(path: str) -> bool:
    """Tell whether a path is that of a component or a notebook."""
    language = language_of(path)
    return is_notebook(path) or bool(language and language.component_name)


class SourceFile:
    """One version of a file, parsed on first use.

    `content` is None for a file that cannot be read. `known` returns the facts that indexing has extracted, if any.
    `chosen` is the language that the repository's settings choose for it.
    """

    def __init__(
        self,
        path: str,
        content: bytes | None,
        blob: str = "",
        known: Callable[[], Facts | None] = lambda: None,
        chosen: str = "",
    ) -> None:
        self.path = path
        self.blob = blob
        self.chosen = chosen
        self._content = content
        self._known = known

    @cached_property
    def source(self) -> bytes | None:
        return None if self._content is None else clean_source(self._content)

    @cached_property
    def text(self) -> str:
        return (self.source or b"").decode()

    @cached_property
    def language(self) -> Language | None:
        return language_of(self.path, self.source or b"", self.chosen)

    @cached_property
    def facts(self) -> Facts:
        if self.source is not None and (known := self._known()):
            return known
        read = read_file(self.path, self.source, chosen=self.chosen)
        self.tree = read.tree
        return read.facts

    @cached_property
    def tree(self) -> Tree | None:
        language = None if self.facts.skipped else self.language
        if "tree" in vars(self) or language is None:
            return vars(self).get("tree")
        return language.module("extract").EXTRACTOR(language, self.source).parse()

    @cached_property
    def component(self) -> ComponentFile | None:
        """Its markup, if it has any. `tree` then holds only its scripts."""
        if self.language and self.language.component_name and self.tree:
            return ComponentFile(self.language, self.source or b"", self.tree)
        return None

    @property
    def stored_language(self) -> str:
        """The `language` of its versions."""
        return self.language.name if self.language and embeds_code(self.path) else self.chosen

    @cached_property
    def rules(self) -> TokenRules:
        return token_rules(self.language) if self.language else NO_RULES

    @property
    def is_in_lfs(self) -> bool:
        """Whether it is only a pointer to its content."""
        return is_lfs_pointer(self.source or b"")

    @property
    def is_damaged(self) -> bool:
        return bool(self.facts.skipped or self.facts.error_lines)

    @cached_property
    def line_starts(self) -> list[int]:
        """The byte at which each line starts, followed by the file's length."""
        source = self.source or b""
        starts = [0, *(found.end() for found in re.finditer(b"\n", source))]
        return starts if starts[-1] == len(source) else [*starts, len(source)]

    @cached_property
    def units(self) -> list[Unit]:
        facts = self.facts
        seen: Counter[str] = Counter()
        units = []
        for definition in facts.definitions:
            units.append(Unit(self, definition, seen[definition.qualified]))
            seen[definition.qualified] += 1
        for unit in units:
            if (owner := facts.scopes[unit.definition.outer_scope].owner) != NONE:
                unit.parent = units[owner]
                unit.parent.members.append(unit)
        return units

    @cached_property
    def by_qualified(self) -> dict[str, list[Unit]]:
        found: dict[str, list[Unit]] = {}
        for unit in self.units:
            found.setdefault(unit.qualified, []).append(unit)
        return found

    def unit_at(self, line: int) -> Unit | None:
        """Return the innermost definition at `line`. A field that a method sets does not hide the method."""
        around = [unit for unit in self.units if unit.place.start_line <= line <= unit.place.end_line]
        functions = [unit for unit in around if unit.kind in CALLABLE_KINDS]
        around = [
            unit
            for unit in around
            if unit.kind is not SymbolKind.FIELD
            or not any(other.parent is unit.parent and unit.span.start in other.span for other in functions)
        ]
        named_here = [unit for unit in around if unit.place.line == line and not unit.name.startswith("<")]
        # On `record Point(int x)` the line is the record's, and on `class A { void f() {} }` the method's.
        named_here = [
            unit
            for unit in named_here
            if not (unit.parent in named_here and unit.parent and unit.span.start < unit.parent.definition.body_start)
        ]
        return min(named_here or around, key=lambda unit: len(unit.span), default=None)

    def code(self, span: range, name_start: int = -1, body_start: int = 0) -> Code:
        """Read the definition at `span`, independently of what surrounds it."""
        tree = self.tree
        node = tree and tree.root_node.descendant_for_byte_range(span.start, span.stop)
        return self._code(node, span, name_start, body_start)

    def code_in_context(self, span: range) -> Code:
        """Read any stretch of text, whose meaning depends on the blocks around it."""
        tree = self.tree
        code = self._code(tree and tree.root_node, span, -1, 0)
        return code if code.words else self._code(None, span, -1, 0)

    def _code(self, node: Node | None, span: range, name_start: int, body_start: int) -> Code:
        source = self.source or b""
        if node is None:
            return plain_text(source[span.start : span.stop].decode(errors="replace"))
        if self.component and not self.component.script_around(span):
            return self.component.code(span, name_start, body_start)
        return read_code(node, source, self.rules, span, name_start, body_start)


class Unit:
    """A definition in a `SourceFile`, which is what following pairs up. Units compare by identity."""

    def __init__(self, file: SourceFile, definition: Definition, repeat: int) -> None:
        self.file = file
        self.definition = definition
        self.repeat = repeat
        self.name = definition.name
        self.qualified = definition.qualified
        self.kind = definition.kind
        self.parent: Unit | None = None
        self.members: list[Unit] = []

    @cached_property
    def span(self) -> range:
        """The bytes of the definition, with the macros in front of it and the directives in the comments above it."""
        source, pattern = self.file.source or b"", self.file.rules.directives
        start = self.definition.start
        line = self.definition.start_line - 1
        if macros := _LEADING_MACROS.fullmatch(source, self.file.line_starts[line], start):
            start = macros.start(1)
        while pattern and line > 0:
            line -= 1
            above = source[self.file.line_starts[line] : self.file.line_starts[line + 1]]
            if not above.lstrip().startswith(b"//"):
                break
            if re.match(pattern, above.decode().lstrip()):
                start = self.file.line_starts[line] + len(above) - len(above.lstrip())
        return range(start, self.definition.end)

    @cached_property
    def text(self) -> bytes:
        return (self.file.source or b"")[self.span.start : self.span.stop]

    def names(self) -> list[str]:
        """Return the identifiers in its text, in order."""
        return NAME.findall(self.text.decode(errors="replace"))

    @cached_property
    def place(self) -> Place:
        found = self.definition
        first = found.start_line - self.text.count(b"\n", 0, found.start - self.span.start)
        lines = found.line, first, found.end_line
        return Place(Shape.SYMBOL, self.file.path, self.name, *lines, self.kind, self.qualified, self.repeat)

    @cached_property
    def code(self) -> Code:
        code = self.file.code(self.span, self.definition.name_start, self.definition.body_start)
        if code.name_index >= 0 and code.words[code.name_index] != self.name:
            code.name_index = -1
        return code

    @cached_property
    def declaration(self) -> Code:
        """The code up to the body."""
        body_start = self.definition.body_start
        return self.file.code(range(self.span.start, body_start), self.definition.name_start, body_start)

    @cached_property
    def has_methods(self) -> bool:
        """Whether it is a class or a namespace that is more than a record of fields."""
        return self.kind in CONTAINER_KINDS and any(member.family[0] != "value" for member in self.members)

    @cached_property
    def members_by_name(self) -> dict[str, list[Unit]]:
        found: dict[str, list[Unit]] = {}
        for member in self.members:
            found.setdefault(member.name_in_parent, []).append(member)
        return found

    @property
    def name_in_parent(self) -> str:
        """The name relative to the parent, which keeps the class that an out-of-line definition names."""
        outer = self.parent.qualified if self.parent else ""
        return self.qualified.removeprefix(outer).lstrip(".:") if self.qualified.startswith(outer) else self.name

    @cached_property
    def profile(self) -> Profile:
        return Profile(self.code, {parameter.name for parameter in self.definition.parameters})

    @cached_property
    def family(self) -> tuple[str, bool]:
        """The broad kind, and whether it is only a declaration. A definition's successor is of the same family."""
        if self.kind in TITLED_KINDS:
            return self.kind, False
        group = "container" if self.kind in CONTAINER_KINDS else "callable" if self.kind in CALLABLE_KINDS else "value"
        return group, DECLARATION in self.definition.traits

    @cached_property
    def is_local(self) -> bool:
        """Whether it stands inside a function or a value."""
        return self.parent is not None and (self.parent.kind not in CONTAINER_KINDS or self.parent.is_local)

    @property
    def owner_names(self) -> set[str]:
        """The names that may qualify it: its class, or else its module or package."""
        if outer := NAME.findall(self.qualified.removesuffix(self.name))[-1:]:
            return set(outer)
        *folders, name = self.file.path.split("/")
        return {name.partition(".")[0], *folders[-1:]}
