"""The facts of a C or C++ file: its namespaces, macros, includes, calls and references."""

from __future__ import annotations

import re
from bisect import bisect_right
from operator import itemgetter
from zlib import crc32

from tree_sitter import Node, Tree

from ....core.code import EdgeKind, SymbolKind
from ...extraction.expressions import (
    UNKNOWN,
    Applied,
    Defined,
    Element,
    Expression,
    Imported,
    Name,
    Result,
    Special,
    Typed,
)
from ...extraction.extractor import parts
from ...extraction.facts import (
    FILE_SCOPE,
    NONE,
    RETURNED,
    WILDCARD,
    Binding,
    Definition,
    Parameter,
    Scope,
    ScopeKind,
    Site,
)
from ...extraction.parsing import parse
from ...languages.spec import Language
from . import CPP, conditions, forms
from .classes import TypeReader
from .directives import Macro, blank, preprocess
from .disguises import disguise_macros
from .forms import AUTO, OTHER_PLATFORM, UNLIKELY
from .reading import CASTS
from .recovery import runaway_bodies

# A `.h` file may be either language. Each of these is an error in C.
_ONLY_CPP = re.compile(
    rb"\n[ \t]*+(?:(?:class|namespace) +\w[\w: ]*+\s*[{;]|namespace\s*\{|template ?<|using +\w+[ :]|virtual +[\w~]"
    rb"|(?:public|private|protected):|enum class |constexpr |explicit +\w+\()"
)
_ONLY_CPP_INSIDE = re.compile(rb"::(?<=\w::)[A-Za-z_~]|\) const\s*[{;]|const \w+ ?& ?\w*[,)]")
_PERHAPS_CPP = re.compile(rb"struct \w+\s*(?::|\{[^{}]*\)\s*\{)|&(?<=\w&) \w+[,()]")
_HAS_NAME = re.compile(rb"(?<!\w)[A-Za-z_]")
_SIGNATURE_BYTES = 200
_MOST_REPAIRS = 2
_LONGEST_CHAIN = 120


class CExtractor(TypeReader):
    def __init__(self, language: Language, source: bytes) -> None:
        super().__init__(language, source)
        self._file = preprocess(source)
        self._starts = [(0, FILE_SCOPE)]
        self._chains: dict[bytes, Expression] = {}
        self._ends: dict[int, int] = {}
        self.plain = self._file.plain

    def parse(self) -> Tree:
        code = self._file.code
        if self.language is CPP or _ONLY_CPP.search(b"\n" + code) or _ONLY_CPP_INSIDE.search(code):
            self.language, self.is_cpp = CPP, True
        self.disguises = disguise_macros(self._file, self.is_cpp)
        tree = parse(self.language.grammar, bytes(code))
        if not self.is_cpp and tree.root_node.has_error and _PERHAPS_CPP.search(code):
            other = parse(CPP.grammar, bytes(code))
            if not other.root_node.has_error:
                self.language, self.is_cpp = CPP, True
                return other
        for _ in range(_MOST_REPAIRS):
            if not (bodies := runaway_bodies(tree.root_node, code) if tree.root_node.has_error else ()):
                break
            self._file.set_aside += bodies
            for body in bodies:
                blank(code, *body)
            tree = parse(self.language.grammar, bytes(code))
        return tree

    def open_scope(self, kind: ScopeKind, node: Node, definition: int = NONE, end: int | None = None) -> int:
        index = super().open_scope(kind, node, definition, end)
        self._starts.append((node.start_byte, index))
        self._ends[index] = node.end_byte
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
        if node.type == "for_statement":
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

    def on_call(self, node: Node) -> None:
        callee = node.child_by_field_name("function")
        while callee is not None and callee.type == "parenthesized_expression" and callee.named_child_count:
            callee = callee.named_child(0)
        if callee is None or node.id in self.claimed:
            return
        if not self.is_cpp and callee.type == "identifier":
            self._add_plain_call(node, callee)
            return
        named = callee.child_by_field_name("field") if callee.type == "field_expression" else callee
        name = self.final_name(named) or callee
        self.claimed.update((callee.id, name.id))
        if callee.type == "primitive_type" or (callee.type == "template_function" and self.text(name) in CASTS):
            return
        arguments = map(self.expression, parts(node.child_by_field_name("arguments"))) if self.is_cpp else ()
        self.add_site(EdgeKind.CALLS, node, name, self.expression(callee), arguments, (), self.type_arguments(named))

    def on_creation(self, node: Node) -> None:
        field = node.child_by_field_name
        self.construct(
            node, field("type"), [self.expression(one) for one in parts(field("arguments") or field("value"))]
        )

    def on_initializer(self, node: Node) -> None:
        named, *_, passed = parts(node)
        if name := self.final_name(named):
            written = self.path(named)
            target = Special(forms.INITIALIZED, (written.base if type(written) is Applied else written,))
            self.add_site(EdgeKind.CONSTRUCTS, node, name, target, map(self.expression, parts(passed)))

    def on_member(self, node: Node) -> None:
        if node.id not in self.claimed and (name := node.child_by_field_name("field")):
            spelled = self.source[node.start_byte : min(node.end_byte, node.start_byte + _LONGEST_CHAIN)]
            if (written := self._chains.get(spelled)) is None:
                written = self.expression(node)
                if b"(" not in spelled and len(spelled) < _LONGEST_CHAIN:
                    self._chains[spelled] = written
            self._add_use(name, written)

    def on_qualified(self, node: Node) -> None:
        if node.id not in self.claimed and (name := self.final_name(node)) and name.id not in self.claimed:
            self.claimed.add(name.id)
            self.add_reference(name, self.expression(node))

    def on_identifier(self, node: Node) -> None:
        spelled = self.source[node.start_byte : node.end_byte]
        if spelled not in self.variables and node.id not in self.claimed:
            self._add_use(node, Name(spelled.decode(errors="replace")))

    def on_type_name(self, node: Node) -> None:
        if node.start_byte >= self.skipped_until and node.id not in self.claimed:
            self._add_use(node, Typed(Name(self.text(node))))

    def _add_use(self, name: Node, written: Expression) -> None:
        row, column = name.start_point
        self.sites.append(Site(EdgeKind.REFERENCES, written, self.scope, row + 1, column, name.start_byte))

    def _add_plain_call(self, node: Node, name: Node) -> None:
        """With no overloads, an argument matters only as a function that a macro may call."""
        self.claimed.add(name.id)
        passed = []
        for argument in (node.child_by_field_name("arguments") or name).named_children:
            spelled = self.source[argument.start_byte : argument.end_byte] if argument.type == "identifier" else b""
            is_named = spelled and not spelled.isupper() and spelled not in self.variables
            passed.append(Name(spelled.decode(errors="replace")) if is_named else UNKNOWN)
        while passed and passed[-1] is UNKNOWN:
            passed.pop()
        self.add_site(EdgeKind.CALLS, node, name, Name(self.text(name)), passed)

    def finish(self) -> None:
        file = self._file
        for start, included in file.includes:
            self.bind(forms.INCLUDES, Imported(included), scope=FILE_SCOPE)
            self.site_at(EdgeKind.IMPORTS, Imported(included), FILE_SCOPE, start)
        heads = ((start, name_end) for start, (name_end, _) in self.disguises.functions.items())
        for start, end in (*heads, *self.disguises.loops):
            self.site_at(EdgeKind.CALLS, Name(self.source[start:end].decode()), self._scope_at(start), start)
        for start, end in _merged(file.set_aside):
            if (scope := self._scope_at(start)) == FILE_SCOPE or self.scopes[scope].kind >= ScopeKind.FUNCTION:
                self._scan_set_aside(start, end, scope)
        for macro in file.macros:
            self._define_macro(macro)
        self._mark_doubtful()
        if self.disguises.opens_namespace:
            for definition in self.definitions:
                definition.traits += (forms.VEILED,)

    def _scan_set_aside(self, start: int, end: int, scope: int) -> None:
        """Outside functions, a name before a parenthesis is more often declared than called."""
        if scope != FILE_SCOPE or self.plain[start : start + 1].isalpha():
            self.scan(start, end, scope)

    def _scope_at(self, offset: int) -> int:
        scope = self._starts[bisect_right(self._starts, offset, key=itemgetter(0)) - 1][1]
        while scope != FILE_SCOPE and self._ends[scope] <= offset:
            scope = self.scopes[scope].parent
        return scope

    def _define_macro(self, macro: Macro) -> None:
        name, written, start, name_start, body_start, end = macro
        index, line = len(self.definitions), self.line_at(name_start)
        shown = self.source[start : min(end if written is None else body_start, start + _SIGNATURE_BYTES)]
        signature = " ".join(shown.decode(errors="ignore").replace("\\\n", " ").split())
        lines, offsets = (line, self.line_at(start), self.line_at(end - 1)), (start, end, name_start, body_start)
        definition = Definition(name, name, SymbolKind.MACRO, *lines, *offsets, signature, FILE_SCOPE)
        self.definitions.append(definition)
        self.bind(name, Defined(index), scope=FILE_SCOPE)
        if written is not None:
            definition.traits = (forms.TAKES_ARGUMENTS,)
            definition.parameters = tuple(Parameter(one.rstrip("."), variadic=one.endswith(".")) for one in written)
        if not _HAS_NAME.search(self.plain, body_start, end):
            definition.value = forms.STRING if self.plain[body_start : body_start + 1] == b'"' else forms.INT
            return
        scope = definition.scope = len(self.scopes)
        names = {one.name: [Binding(UNKNOWN, scope)] for one in definition.parameters}
        self.scopes.append(Scope(ScopeKind.FUNCTION, FILE_SCOPE, index, scope, crc32(self.source[start:end]), names))
        first = len(self.sites)
        values: list[Expression] = self.scan(body_start, end, scope, names)
        definition.value = values[0] if len(values) == 1 else None
        calls = (site for site in range(first, len(self.sites)) if self.sites[site].kind is EdgeKind.CALLS)
        names[forms.EXPANSION] = [Binding(Result(site), scope) for site in calls]

    def _mark_doubtful(self) -> None:
        for trait, at_most in ((UNLIKELY, conditions.UNLIKELY), (OTHER_PLATFORM, conditions.OTHER_PLATFORM)):
            spans = _merged([(start, end) for start, end, likelihood in self._file.doubtful if likelihood <= at_most])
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
