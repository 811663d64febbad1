"""The facts of a C or C++ file: how it is parsed, its scopes, and what its directives add."""

from __future__ import annotations

import re
from bisect import bisect_right
from operator import itemgetter

from tree_sitter import Node, Tree

from ....core.code import EdgeKind, SymbolKind
from ...extraction.expressions import (
    UNKNOWN,
    Defined,
    Element,
    Imported,
    Name,
    Typed,
)
from ...extraction.extractor import parts
from ...extraction.facts import (
    FILE_SCOPE,
    NONE,
    RETURNED,
    WILDCARD,
    ScopeKind,
)
from ...extraction.parsing import parse
from . import CPP, conditions, forms
from .compact import Compact
from .directives import blank
from .disguises import disguise_macros
from .forms import AUTO, OTHER_PLATFORM, UNLIKELY
from .items import ItemReader
from .outline import Outline, survey
from .platforms import base_name
from .recovery import runaway_bodies

# A `.h` file may be either language. Each of these is an error in C.
_ONLY_CPP = re.compile(
    rb"\n[ \t]*+(?:(?:class|namespace) +\w[\w: ]*+\s*[{;]|namespace\s*\{|template ?<|using +\w+[ :]|virtual +[\w~]"
    rb"|(?:public|private|protected):|enum class |constexpr |explicit +\w+\()"
)
_QUALIFIED = re.compile(rb"::(?<=\w::)[A-Za-z_~]")
_ONLY_CPP_INSIDE = re.compile(_QUALIFIED.pattern + rb"|\) const\s*[{;]|const \w+ ?& ?\w*[,)]")
_PERHAPS_CPP = re.compile(rb"struct \w+\s*(?::|\{[^{}]*\)\s*\{)|&(?<=\w&) \w+[,()]")
_MOST_REPAIRS = 2


class CExtractor(ItemReader):
    def parse(self) -> Tree:
        code = self.file.code
        if self.language is CPP or _ONLY_CPP.search(b"\n" + code) or _ONLY_CPP_INSIDE.search(code):
            self.language, self.is_cpp = CPP, True
        self.disguises = disguise_macros(self.file, self.is_cpp)
        tree = parse(self.language.grammar, bytes(code))
        if not self.is_cpp and tree.root_node.has_error and _PERHAPS_CPP.search(code):
            other = parse(CPP.grammar, bytes(code))
            if not other.root_node.has_error:
                self.language, self.is_cpp = CPP, True
                return other
        return self._repaired(tree)

    def outline(self) -> Tree:
        file = self.file
        if self.language is CPP or (b"::" in file.code and _QUALIFIED.search(file.code)):
            return self.parse()
        self.whole, set_aside = bytes(file.code), len(file.set_aside)
        self.surveyed = survey(self.whole, file.set_aside)
        for start, end in self.surveyed.spans():
            blank(file.code, start, end)
        compact = Compact(file.code)
        if not (_ONLY_CPP.search(b"\n" + compact.code) or _ONLY_CPP_INSIDE.search(compact.code)):
            self.disguises = compact.disguise(file)
            tree = parse(self.language.grammar, bytes(file.code), compact.ranges(self.line_starts))
            has_error = tree.root_node.has_error
            if not (has_error and _PERHAPS_CPP.search(self.whole)):
                self.is_partial = True
                return self._repaired(tree)
        file.code[:], self.surveyed = self.whole, Outline()
        del file.set_aside[set_aside:]
        return self.parse()

    def _repaired(self, tree: Tree) -> Tree:
        code = self.file.code
        hollowed = {opening + 1 for opening, _, _ in self.surveyed.hollows}
        for _ in range(_MOST_REPAIRS):
            bodies = runaway_bodies(tree.root_node, code) if tree.root_node.has_error else ()
            if not (bodies := [body for body in bodies if body[0] not in hollowed]):
                break
            self.file.set_aside += bodies
            for body in bodies:
                blank(code, *body)
            tree = parse(self.language.grammar, bytes(code))
        return tree

    def open_scope(self, kind: ScopeKind, node: Node, definition: int = NONE, end: int | None = None) -> int:
        index = super().open_scope(kind, node, definition, end)
        self.scope_starts.append((node.start_byte, index))
        self.scope_ends[index] = node.end_byte
        return index

    def on_namespace(self, node: Node) -> None:
        name, body = node.child_by_field_name("name"), node.child_by_field_name("body")
        if name is None:
            self.internal_until = max(self.internal_until, node.end_byte)
        elif node.children[0].type != "inline":
            *outer, own = re.findall(r"\w+", self.text(name)) or [""]
            index = self.add(SymbolKind.NAMESPACE, node, name, name=own, qualifier="::".join(outer), body=body, key="")
            self.open_scope(ScopeKind.NAMESPACE, node, index)

    def on_namespace_alias(self, node: Node) -> None:
        name, *_, target = parts(node)
        self.bind(f"{self.text(name)}::", Imported("".join(self.text(target).split())), scope=FILE_SCOPE)

    def on_using(self, node: Node) -> None:
        for written in parts(node)[-1:]:
            name = self.spelling(self.final_name(written))
            if node.children[1].type == "namespace":
                self.bind(WILDCARD, Imported("".join(self.text(written).split())), scope=FILE_SCOPE)
            elif written.type == "qualified_identifier":
                in_class = self.scopes[self.scope].kind is ScopeKind.CLASS
                self.bind(f"using {name}", self.path(written), scope=self.scope if in_class else FILE_SCOPE)

    def on_template(self, node: Node) -> None:
        whole, outer = self.templates.get(node.id, (node, []))
        written = node.child_by_field_name("parameters")
        self.templates[parts(node)[-1].id] = whole, parts(written) + outer
        if written is not None:
            self.misread(written)

    def on_friend(self, node: Node) -> None:
        self.friends_until = node.end_byte

    def on_block(self, node: Node) -> None:
        """A block that declares nothing needs no scope."""
        if self.is_partial and not node.named_child_count:
            declares = False
        elif node.type == "for_statement":
            declares = (first := node.child_by_field_name("initializer")) is not None and first.type == "declaration"
        else:
            declares = self.is_cpp or any(child.type == "declaration" for child in node.named_children)
        if declares or self.scopes[self.scope].kind < ScopeKind.FUNCTION:
            self.open_scope(ScopeKind.BLOCK, node)

    def on_lambda(self, node: Node) -> None:
        self.open_scope(ScopeKind.FUNCTION, node)
        for capture in parts(node.child_by_field_name("captures")):
            if value := capture.child_by_field_name("right"):
                self.bind_local(capture.child_by_field_name("left"), self.expression(value), capture.end_byte)
        if declarator := node.child_by_field_name("declarator"):
            self.parameters(declarator.child_by_field_name("parameters"), bind=True)

    def on_range_loop(self, node: Node) -> None:
        self.open_scope(ScopeKind.BLOCK, node)
        name, written, _, _ = self.declarator(node.child_by_field_name("declarator"), self.specified_type(node))
        if items := node.child_by_field_name("right"):
            self.bind_local(
                name, Element(self.expression(items)) if written is AUTO else Typed(written), items.end_byte
            )

    def on_catch(self, node: Node) -> None:
        self.open_scope(ScopeKind.BLOCK, node)
        self.parameters(node.child_by_field_name("parameters"), bind=True)

    def on_return(self, node: Node) -> None:
        """Kept for lambdas, and for functions that return `auto`."""
        function = self.enclosing(ScopeKind.FUNCTION)
        owner = self.scopes[function].owner
        if owner != NONE and self.definitions[owner].scope == function and self.definitions[owner].type is not None:
            return
        for value in parts(node) if function != FILE_SCOPE else ():
            self.bind(RETURNED, self.expression(value), value.start_byte + 1, scope=function)

    def finish(self) -> None:
        file = self.file
        for opening, closing, is_body in self.surveyed.hollows:
            self.read_hollow(opening, closing, is_body, self._scope_at(opening))
        for start, end in self.surveyed.calls:
            self.read_hollow(start, end, False, FILE_SCOPE)
        for start, included in file.includes:
            self.bind(forms.INCLUDES, Imported(included), scope=FILE_SCOPE)
            if not self.is_c_source:
                narrow = forms.QUOTED_INCLUDES if included[0] == '"' else forms.INCLUDES + base_name(included[1:-1])
                self.bind(narrow, Imported(included), scope=FILE_SCOPE)
            self.site_at(EdgeKind.IMPORTS, Imported(included), FILE_SCOPE, start)
        heads = ((start, name_end) for start, (name_end, _) in self.disguises.functions.items())
        for start, end in (*heads, *self.disguises.loops):
            self.site_at(EdgeKind.CALLS, Name(self.source[start:end].decode()), self._scope_at(start), start)
        for start, end in _merged(file.set_aside):
            if (scope := self._scope_at(start)) == FILE_SCOPE or self.scopes[scope].kind >= ScopeKind.FUNCTION:
                self._scan_set_aside(start, end, scope)
        self.define_macros(file.macros)
        self._mark_doubtful()
        self._mark_undefined()
        if self.disguises.opens_namespace:
            for definition in self.definitions:
                definition.traits += (forms.VEILED,)

    def _scan_set_aside(self, start: int, end: int, scope: int) -> None:
        """Outside functions, a name before a parenthesis is more often declared than called."""
        if scope != FILE_SCOPE or self.plain[start : start + 1].isalpha():
            self.scan(start, end, scope)

    def _scope_at(self, offset: int) -> int:
        scope = self.scope_starts[bisect_right(self.scope_starts, offset, key=itemgetter(0)) - 1][1]
        while scope != FILE_SCOPE and self.scope_ends[scope] <= offset:
            scope = self.scopes[scope].parent
        return scope

    def _mark_undefined(self) -> None:
        for name, offset in self.file.undefined.items():
            for binding in self.scopes[FILE_SCOPE].names.get(name, ()):
                definition = self.definitions[binding.value.definition] if type(binding.value) is Defined else None
                if definition and definition.kind is SymbolKind.MACRO and definition.start < offset:
                    definition.traits += (forms.UNDEFINED,)

    def _mark_doubtful(self) -> None:
        for trait, at_most in ((UNLIKELY, conditions.UNLIKELY), (OTHER_PLATFORM, conditions.OTHER_PLATFORM)):
            spans = _merged([(start, end) for start, end, likelihood in self.file.doubtful if likelihood <= at_most])
            for start, end in spans:
                self.bind(f"<{trait}>", UNKNOWN, start, scope=FILE_SCOPE, sure_until=end)
            for definition in self.definitions if spans else ():
                position = bisect_right(spans, definition.name_start, key=itemgetter(0))
                if position and definition.name_start < spans[position - 1][1]:
                    definition.traits += (trait,)


def _merged(spans: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """In order, without those that lie inside another."""
    kept: list[tuple[int, int]] = []
    for start, end in sorted(spans):
        if not kept or start >= kept[-1][1]:
            kept.append((start, end))
    return kept


EXTRACTOR = CExtractor
