"""The extractor of components. It reads their scripts as TypeScript's does, and then their templates."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cached_property, partial, reduce
from operator import itemgetter
from zlib import crc32

from msgspec.structs import replace
from tree_sitter import Node, Tree

from ....core.code import EdgeKind, SymbolKind
from ....core.patterns import regex
from ...extraction.expressions import UNKNOWN, Defined, Element, Expression, Member, Name, Result, Special, Typed
from ...extraction.extractor import Capture, children, first_child, signature_of
from ...extraction.facts import CALLS, FILE_SCOPE, NONE, REFERENCES, Binding, Definition, Facts, Scope, ScopeKind, Site
from ...extraction.parsing import error_lines
from .. import all_languages
from ..spec import Language
from ..typescript.extract import TypeScriptExtractor
from ..typescript.vocabulary import EXPORT, THIS, Form, Marker, Modifier
from . import pascal_case
from .markup import CODE_ROLES, Block, Markup, Piece, PieceParser, Role, Script, Use
from .scanners import scan
from .scanning import ITSELF

_COMPONENT = 0
"""The index of the component's own definition. It gets its name from the file's path, after extraction."""
_NAMING = ("identifier", "member_expression")
_PROSE = regex(rb"[^ (=\n]* [^(=\n]*")
_NAME_OPTION = regex(rb"""(?:export default|define(?:Options|Component)\()\s*+\{\s*+name:\s*+["']([\w-]++)""")
_DEFAULT = EXPORT + "default"
# The calls whose argument or result says what else a template can name.
_DECLARING = (Name("defineProps"), Name("defineExpose"))


class ComponentExtractor(TypeScriptExtractor):
    """The extractor of Vue, Svelte and Astro. A component is a function, which its tag calls."""

    may_be_minified = False

    def __init__(self, language: Language, source: bytes) -> None:
        super().__init__(language, source)
        self._framework = language
        self._trees: dict[int, Tree] = {}
        self._template_names: set[str] = set()
        self._browser_scopes: list[Scope] = []

    @cached_property
    def markup(self) -> Markup:
        return scan(self._framework, self.source)

    @cached_property
    def _pieces(self) -> PieceParser:
        return PieceParser(self.source, self.language.grammar)

    @cached_property
    def _name_option(self) -> str:
        """The name that a Vue component gives itself, by which its template can use it."""
        found = _NAME_OPTION.search(self.source)
        return pascal_case(found[1].decode()) if found else ""

    def parse(self) -> Tree:
        """Parse the scripts. From here on, `language` is theirs."""
        self.language = all_languages()[self.markup.script_language]
        return self.parse_script(self.markup.scripts_only(self.source))

    def outline(self) -> Tree:
        return self.parse()

    def extract(self, tree: Tree) -> Facts:
        start = len(self.source) - len(self.source.lstrip())
        span = range(start, max(len(self.source.rstrip()), start))
        self._define(span, range(start, start), start, FILE_SCOPE).traits = (Modifier.COMPONENT,)
        self.bind(Marker.IS_MODULE, UNKNOWN)
        facts = super().extract(tree)
        facts.error_lines += [lines for piece in self._trees.values() for lines in error_lines(piece.root_node)]
        facts.error_lines += [(self._line(rest.start), self._line(rest.stop)) for rest in self.markup.unclosed]
        facts.error_lines.sort()
        facts.inert = [(piece.start, piece.end) for piece in self.markup.pieces if self._is_inert(piece)]
        self.language = self._framework
        facts.language = self.language.name
        return facts

    def captures(self, tree: Tree) -> list[Capture]:
        """Return the captures of the scripts, and then those of the template, which sees all that they declare."""
        root = tree.root_node

        def at(start: int, end: int, handle: Callable[[Node], None]) -> Capture:
            return start, -end, -1, root, handle

        apart = (script for script in self.markup.scripts if script.is_apart)
        scripts = [at(script.whole.start, script.whole.stop, partial(self._open_script, script)) for script in apart]
        scripts += super().captures(tree)
        template = [at(block.start, block.end, partial(self._open_block, block)) for block in self.markup.blocks]
        template += [at(use.start, use.start, partial(self._add_use, use)) for use in self.markup.uses]
        for piece in self.markup.pieces:
            if piece.role in CODE_ROLES and piece.role is not Role.SCRIPT:
                template += self._captures_in(piece)
        order = itemgetter(0, 1, 2)
        opening = at(len(self.source), len(self.source), self._open_template)
        return [*sorted(scripts, key=order), opening, *sorted(template, key=order)]

    def finish(self) -> None:
        if self._framework.name == "vue":
            self._bind_instance()
        elif self._framework.name == "svelte":
            self._read_stores()
        self.scopes[FILE_SCOPE].names[_DEFAULT] = [Binding(Defined(_COMPONENT), FILE_SCOPE)]
        self._hide_from_browser()
        self._own_top_level_code()
        super().finish()

    def _is_inert(self, piece: Piece) -> bool:
        """Tell whether a piece can name no code. An attribute's value and a block in another language may."""
        if piece.role is Role.STYLE:
            return self.source.find(b"v-bind(", piece.start, piece.end) < 0
        if piece.role is Role.VALUE:
            return _PROSE.fullmatch(self.source, piece.start, piece.end) is not None
        return piece.role not in CODE_ROLES

    def _tree_of(self, piece: Piece) -> Tree:
        if piece.start not in self._trees:
            self._trees[piece.start] = self._pieces.parse(piece)
        return self._trees[piece.start]

    def _captures_in(self, piece: Piece) -> Iterator[Capture]:
        tree = self._tree_of(piece)
        if piece.role is Role.HANDLER and (named := self._expression_of(piece)) and named.type in _NAMING:
            yield named.start_byte, -named.end_byte, -1, named, self.site_handlers.on_bare_call
        for capture in super().captures(tree):
            node = capture[3]
            if node.start_byte >= piece.start:  # What starts earlier was put around it, to make it parse.
                if node.type in ("identifier", "shorthand_property_identifier"):
                    self._template_names.add(self.text(node))
                yield capture

    def _expression_of(self, piece: Piece) -> Node | None:
        """Return the node that was put around a piece's patterns, or else its one expression."""
        around = first_child(first_child(self._tree_of(piece).root_node))
        if around is None or around.start_byte >= piece.start:
            return None
        return first_child(around)

    def _open_script(self, script: Script, root: Node) -> None:
        self.open_scope(ScopeKind.NAMESPACE, root, end=script.whole.stop)
        self._browser_scopes.append(self.current)

    def _hide_from_browser(self) -> None:
        """Keep the scripts that run as modules of their own from seeing the component's names."""
        declared = list(self.scopes[FILE_SCOPE].names)
        for scope in self._browser_scopes:
            for name in filter(str.isidentifier, declared):
                scope.names.setdefault(name, [Binding(UNKNOWN, FILE_SCOPE)])

    def _open_template(self, root: Node) -> None:
        self.open_scope(ScopeKind.BLOCK, root, _COMPONENT, len(self.source) + 1)
        self.current.checksum = crc32(self.source)

    def _open_block(self, block: Block, root: Node) -> None:
        value = self.expression(self._expression_of(block.subject)) if block.subject else UNKNOWN
        value = Element(value) if block.is_loop else Special(Form.AWAITED, (value,))
        definition = self._define_snippet(block, block.name) if block.name else NONE
        self.open_scope(ScopeKind.BLOCK, root, definition, block.end)
        for parameter in children(self._expression_of(block.patterns)) if block.patterns else ():
            written = self.type_reader.optional(parameter.child_by_field_name("type"))
            pattern = parameter.child_by_field_name("pattern")
            self.expression_reader.bind_pattern(pattern, Typed(written) if written else value)
            value = UNKNOWN

    def _define_snippet(self, block: Block, name: range) -> int:
        is_top_level = self.scope == self.definitions[_COMPONENT].scope
        scope = FILE_SCOPE if is_top_level and not block.is_passed else self.scope  # A script can use or export it.
        header_end = block.patterns.end + 1 if block.patterns else name.stop
        snippet = self._define(range(block.start, block.end), name, header_end, scope)
        snippet.signature = signature_of(self.source, block.start + 1, header_end)
        index = len(self.definitions) - 1
        self.bind(snippet.name, Defined(index), scope=scope)
        if block.is_passed:
            self.sites.append(self._site_at(name.start, Defined(index), is_call=False))
        return index

    def _define(self, span: range, name: range, body_start: int, scope: int) -> Definition:
        """Define a function that no node of a tree stands for."""
        written = self.source[name.start : name.stop].decode(errors="replace")
        definition = Definition(
            name=written,
            qualified=written,
            kind=SymbolKind.FUNCTION,
            line=self._line(name.start),
            start_line=self._line(span.start),
            end_line=self._line(span.stop),
            start=span.start,
            end=span.stop,
            name_start=name.start,
            body_start=body_start,
            signature="",
            outer_scope=scope,
        )
        self.definitions.append(definition)
        return definition

    def _add_use(self, use: Use, root: Node) -> None:
        first, *members = use.name.split(".")
        camel_case = first[:1].lower() + first[1:]
        declared = self.scopes[FILE_SCOPE].names
        if self._framework.name == "vue" and first not in declared and self._is_import(camel_case):
            first = camel_case
        elif first not in declared and first == self._name_option:
            first = ITSELF
        self._template_names.add(first)
        target = Defined(_COMPONENT) if first == ITSELF else reduce(Member, members, Name(first))
        start = use.start + len(use.name.encode()) - len(members[-1].encode()) if members else use.start
        self.sites.append(self._site_at(start, target, is_call=use.is_tag))

    def _is_import(self, name: str) -> bool:
        bindings = self.scopes[FILE_SCOPE].names.get(name, ())
        return any(type(binding.value) is not Defined for binding in bindings)

    def _site_at(self, start: int, target: Expression, is_call: bool) -> Site:
        row, column = self._pieces.point(start)
        return Site(CALLS if is_call else REFERENCES, target, self.scope, row + 1, column, start)

    def _line(self, byte: int) -> int:
        return self._pieces.point(byte)[0] + 1

    def _bind_instance(self) -> None:
        """Bind the names in a Vue template that its scripts do not declare for it to the component's instance."""
        declared = self.scopes[FILE_SCOPE].names
        sources = [self._options(binding.value) for binding in declared.get(_DEFAULT, ())]
        for index, site in enumerate(self.sites):
            if site.kind is CALLS and site.target in _DECLARING:
                self.bind(Marker.INSTANCE, site.arguments[0] if site.arguments else Result(index), scope=FILE_SCOPE)
        for options in sources:
            self.bind(Marker.INSTANCE, Special(Form.VUE_INSTANCE, (options,)), scope=FILE_SCOPE)
        tags = (self.source[script.whole.start : script.code.start] for script in self.markup.scripts)
        has_setup = any(b"setup" in tag for tag in tags)
        instance = Special(Form.VUE_INSTANCE, (Defined(_COMPONENT),))
        template = self.definitions[_COMPONENT].scope
        self.bind(THIS, instance, scope=template)
        for name in sorted(self._template_names):
            if not (has_setup and name in declared):
                self.bind(name, Special(Form.TEMPLATE_NAME, (instance,), name), scope=template)

    def _options(self, exported: Expression) -> Expression:
        """Return what a default export passes to `defineComponent`, `Vue.extend` or any such function."""
        while type(exported) is Result and (passed := self.sites[exported.site].arguments):
            exported = passed[-1]
        return exported

    def _read_stores(self) -> None:
        """Make each `$count` in Svelte a use of the store `count`, whose value is not known."""
        declared = self.scopes[FILE_SCOPE].names
        for index, site in enumerate(self.sites):
            name = site.target.name if type(site.target) is Name else ""
            if name.startswith("$") and name[1:] in declared and not self._is_rune(name, site):
                self.sites[index] = replace(site, target=Name(name[1:]))
                declared.setdefault(name, [Binding(UNKNOWN, FILE_SCOPE)])

    def _is_rune(self, name: str, site: Site) -> bool:
        """Tell `let props = $props()` from a use of a store."""
        return site.kind is CALLS and name in ("$props", "$state", "$derived", "$effect")

    def _own_top_level_code(self) -> None:
        """Give the component the code that no definition holds, and hooks such as `mounted`. They run when it does."""
        inside: dict[int, int] = {}
        for index, scope in enumerate(list(self.scopes)):
            if scope.local_root == NONE and scope.owner == NONE:
                inside[index] = len(self.scopes)
                self.scopes.append(Scope(ScopeKind.BLOCK, index, _COMPONENT, len(self.scopes)))
            elif scope.owner == NONE:
                scope.owner = _COMPONENT
        for index, site in enumerate(self.sites):
            if site.scope in inside and site.kind is not EdgeKind.IMPORTS:
                self.sites[index] = replace(site, scope=inside[site.scope])
        for index, definition in enumerate(self.definitions):
            is_hook = definition.kind is SymbolKind.METHOD and Modifier.VUE_MEMBER not in definition.traits
            if is_hook and self.scopes[definition.outer_scope].owner == _COMPONENT:
                hook = self._site_at(definition.name_start, Defined(index), is_call=False)
                self.sites.append(replace(hook, scope=inside[FILE_SCOPE]))


EXTRACTOR = ComponentExtractor
