"""The extractor of TypeScript and JavaScript, with its handlers for imports, exports, calls and references."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

from tree_sitter import Node, Tree

from ....core.code import EdgeKind, SymbolKind
from ....core.patterns import regex
from ...extraction.expressions import SUPER, UNKNOWN, Expression, Imported, Member, Name, Special, Typed
from ...extraction.extractor import Extractor, children
from ...extraction.facts import FILE_SCOPE, UNLISTED, WILDCARD, Facts
from ...extraction.parsing import error_lines, parse
from ..spec import Language
from .comments import declared_types
from .definitions import Declarer, FunctionHandlers, MemberHandlers, TypeHandlers
from .narrowing import Narrowing
from .syntax import ContextualTypes, ExpressionReader, TypeReader, loaded_module, unquoted, unwrapped
from .variables import AssignmentHandlers, VariableHandlers, mark_module
from .vocabulary import EXPORT, IS_MODULE, MODULE_VALUE, REQUIRED, Form

_OBJECT_CALLS = frozenset({"inherits", "setPrototypeOf", "assign"})
_ASSERTION = regex(r"assert|invariant|ok$")
_WRAPPED = regex(rb"(?:\s|/\*.*?\*/|//[^\n]*\n)*+[!(]function\(", re.DOTALL)
_MINIFIED_BYTES = 20_000
_MINIFIED_LINE_BYTES = 500
_OUTLINE_DEPTH = 2

_BLANKED = re.compile(
    rb"(?<=export )type(?= \*)"  # export type * from "x"
    rb"|(?:(?<=[<\t])|(?<=[, ] ))(?:in out|in|out)(?= [A-Z_]\w* ?[,>=e\n])"  # <in out T>
)
# Without semicolons, a signature that starts with `<` is taken for the type arguments of the line before.
_UNSEPARATED = re.compile(rb"(?<=[\w>\])}/.`\"']\n)([ \t]*)[ \t](?=<(?:const )?[A-Z_\n])")


class TypeScriptExtractor(Extractor):
    def __init__(self, language: Language, source: bytes) -> None:
        super().__init__(language, source)
        types, narrowing, contextual, declarer = TypeReader(self), Narrowing(self), ContextualTypes(), Declarer(self)
        expressions = ExpressionReader(self, types, narrowing)
        functions = FunctionHandlers(self, types, expressions, contextual, declarer)
        self._assignments = assignments = AssignmentHandlers(self, types, narrowing, contextual, declarer)
        self.read_expression = expressions.read
        self.handlers = (
            narrowing,
            functions,
            assignments,
            TypeHandlers(self, types, declarer),
            MemberHandlers(self, types, contextual, declarer, functions),
            VariableHandlers(self, types, expressions, contextual, declarer, assignments),
            ModuleHandlers(self, expressions, declarer),
            SiteHandlers(self, types, narrowing, contextual, assignments),
        )

    def parse(self) -> Tree:
        """Parse the source, or its repaired form if that has fewer lines in error."""
        tree = super().parse()
        if not tree.root_node.has_error or (respelled := _repaired(self.source, self.language.grammar)) == self.source:
            return tree
        return min(parse(self.language.grammar, respelled), tree, key=_lines_in_error)

    def outline(self) -> Tree:
        """Parse the source, unless it is a minified bundle inside one wrapping function, which has no top level."""
        self.is_partial = bool(_WRAPPED.match(self.source)) and _is_minified(self.source)
        return parse(self.language.grammar, b"") if self.is_partial else self.parse()

    def extract(self, tree: Tree) -> Facts:
        """Return the file's facts. Of a minified file, only the top level is read."""
        is_minified = _is_minified(self.source)
        if is_minified:
            self.capture_depth = _OUTLINE_DEPTH
        elif self.language.name == "javascript":
            self._bind_comment_types()
        facts = super().extract(tree)
        facts.generated = is_minified
        return facts

    def finish(self) -> None:
        """Define the remaining fields, and unlist every definition but those at the top level of a script."""
        self._assignments.declare_constructor_fields()
        is_module = IS_MODULE in self.scopes[FILE_SCOPE].names
        for definition in self.definitions:
            if is_module or definition.outer_scope != FILE_SCOPE:
                definition.traits += (UNLISTED,)

    def _bind_comment_types(self) -> None:
        for name, written in declared_types(self.source):
            self.bind(name, Special(Form.ALIAS, (written,)), scope=FILE_SCOPE)
            self.bind(EXPORT + name, Special(Form.ALIAS, (written,)), scope=FILE_SCOPE)


@dataclass
class ModuleHandlers:
    """Extracts ES imports and exports."""

    unit: Extractor
    expressions: ExpressionReader
    declarer: Declarer

    def on_import(self, node: Node) -> None:
        mark_module(self.unit)
        clause = next(iter(children(node)), node)
        source = node.child_by_field_name("source") or clause.child_by_field_name("source")
        if source is None:
            return
        module = unquoted(self.unit.text(source))
        self.unit.add_site(EdgeKind.IMPORTS, node, source, Imported(module))
        for part in children(clause):
            if part.type == "identifier":
                name = REQUIRED if clause.type == "import_require_clause" else "default"
                self._import(part, part, Imported(module, name))
            elif part.type == "namespace_import":
                for alias in children(part):
                    self.unit.claimed.add(alias.id)
                    self.unit.bind(self.unit.text(alias), Imported(module))
            elif part.type == "named_imports":
                for original, alias in self._specifiers(part):
                    self._import(original, alias, Imported(module, unquoted(self.unit.text(original))))

    def on_import_alias(self, node: Node) -> None:
        if len(inside := children(node)) == 2:
            self.unit.claimed.add(inside[0].id)
            self.unit.bind(self.unit.text(inside[0]), Special(Form.ALIAS, (self.unit.expression(inside[1]),)))

    def on_ambient(self, node: Node) -> None:
        for inner in children(node):
            self.declarer.statements[inner.id] = self.declarer.statements.get(node.id, node)

    def on_export(self, node: Node) -> None:
        field = node.child_by_field_name
        if self.unit.scope == FILE_SCOPE:
            mark_module(self.unit)
        keywords = {child.type: child for child in node.children}
        if declaration := field("declaration"):
            self.declarer.statements[declaration.id] = node
            for name in self._declared_names(declaration):
                self.unit.bind(EXPORT + ("default" if "default" in keywords else name), Name(name))
        elif source := field("source"):
            self._export_from(node, source, keywords)
        elif clause := keywords.get("export_clause"):
            for original, alias in self._specifiers(clause):
                self.unit.bind(EXPORT + unquoted(self.unit.text(alias)), Name(self.unit.text(original)))
        elif keyword := keywords.get("default") or keywords.get("="):
            key = EXPORT + "default" if keyword.type == "default" else MODULE_VALUE
            for value in children(node)[-1:]:
                if not self.declarer.name_value(value, SymbolKind.FUNCTION, node, keyword, key=key, name="default"):
                    self.unit.bind(key, self.unit.expression(value))

    def _export_from(self, node: Node, source: Node, keywords: dict[str, Node]) -> None:
        module = unquoted(self.unit.text(source))
        self.unit.add_site(EdgeKind.IMPORTS, node, source, Imported(module))
        if "*" in keywords:
            self.unit.bind(WILDCARD, Imported(module))
        for alias in (keywords["namespace_export"].children if "namespace_export" in keywords else [])[-1:]:
            self.unit.claimed.add(alias.id)
            self.unit.bind(EXPORT + unquoted(self.unit.text(alias)), Imported(module))
        for original, alias in self._specifiers(keywords.get("export_clause")):
            self._import(original, alias, Imported(module, unquoted(self.unit.text(original))), EXPORT)

    def _import(self, original: Node, alias: Node, imported: Imported, prefix: str = "") -> None:
        self.unit.claimed.update((original.id, alias.id))
        self.unit.bind(prefix + unquoted(self.unit.text(alias)), imported)
        self.unit.add_site(EdgeKind.IMPORTS, original, original, imported)

    def _specifiers(self, clause: Node | None) -> Iterator[tuple[Node, Node]]:
        for specifier in children(clause):
            if original := specifier.child_by_field_name("name"):
                alias = specifier.child_by_field_name("alias") or original
                self.unit.claimed.update((original.id, alias.id))
                yield original, alias

    def _declared_names(self, declaration: Node) -> Iterator[str]:
        if name := declaration.child_by_field_name("name"):
            yield self.unit.text(name).partition(".")[0]
        elif declaration.type == "import_alias":
            yield self.unit.text(declaration.named_child(0))
        else:
            for part in children(declaration):
                if part.type == "variable_declarator":
                    names = self.expressions.destructure(part.child_by_field_name("name"), UNKNOWN)
                    yield from (self.unit.text(name) for name, _ in names)
                elif declaration.type == "ambient_declaration":
                    yield from self._declared_names(part)


@dataclass
class SiteHandlers:
    """Extracts calls, JSX elements and references."""

    unit: Extractor
    types: TypeReader
    narrowing: Narrowing
    contextual: ContextualTypes
    assignments: AssignmentHandlers

    def on_call(self, node: Node) -> None:
        callee, arguments = node.child_by_field_name("function"), node.child_by_field_name("arguments")
        if loaded := loaded_module(self.unit, node):
            mark_module(self.unit)
            self.unit.add_site(EdgeKind.IMPORTS, node, arguments or node, Imported(loaded.module))
            return
        while callee is not None and callee.type in ("await_expression", "unary_expression"):
            callee = callee.named_child(0)  # The grammar binds these too tightly before type arguments.
        passed = children(arguments) if arguments is not None and arguments.type == "arguments" else []
        name = self._add_call(EdgeKind.CALLS, node, callee, passed)
        if passed and name in _OBJECT_CALLS:
            self.assignments.note_object_call(name, passed)
        elif passed and _ASSERTION.match(name):
            self.narrowing.assume_asserted(node, passed[0])

    def on_new(self, node: Node) -> None:
        field = node.child_by_field_name
        self._add_call(EdgeKind.CONSTRUCTS, node, field("constructor"), children(field("arguments")))

    def on_bare_decorator(self, node: Node) -> None:
        self._add_call(EdgeKind.CALLS, node, node, [])

    def on_element(self, node: Node) -> None:
        """Record `<Button>` as a call of `Button`. A lower-case name is an HTML tag."""
        tag = node.child_by_field_name("name")
        if tag is None:
            return
        if tag.type != "member_expression" and not self.unit.text(tag)[:1].isupper():
            self.unit.claimed.add(tag.id)
            return
        self._add_call(EdgeKind.CALLS, node, tag, [])
        properties = Special(Form.ARGUMENT, (self.unit.result_of(node),), "0")
        for attribute in node.children_by_field_name("attribute"):
            if attribute.type == "jsx_attribute" and len(inside := children(attribute)) == 2:
                self.contextual.expect(inside[1], Member(properties, self.unit.text(inside[0])))

    def on_closing_element(self, node: Node) -> None:
        tag = node.child_by_field_name("name")
        while tag is not None:
            self.unit.claimed.add(tag.id)
            tag = tag.child_by_field_name("object")

    def on_member(self, node: Node) -> None:
        is_type = node.type == "nested_type_identifier"
        name = node.child_by_field_name("name" if is_type else "property")
        if name is None:
            return
        if node.id not in self.unit.claimed and name.id not in self.unit.claimed:
            self._add_use(name, self.types.read(node) if is_type else self._target(node), is_type)
        self.unit.claimed.add(name.id)

    def on_identifier(self, node: Node) -> None:
        if node.id not in self.unit.claimed and not self.unit.is_local_variable(name := self.unit.text(node)):
            self._add_use(node, Name(name), node.type == "type_identifier")

    def _add_use(self, name: Node, target: Expression, is_type: bool) -> None:
        if is_type:
            if type(target) is not Name or not self.unit.is_local_variable(target.name):
                self.unit.add_site(EdgeKind.REFERENCES, name, name, Typed(target))
        elif type(target) is Imported:
            self.unit.add_site(EdgeKind.IMPORTS, name, name, target)
        else:
            self.unit.add_reference(name, target)

    def _add_call(self, kind: EdgeKind, node: Node, callee: Node | None, passed: list[Node]) -> str:
        """Record a call or a construction, and return the called name."""
        inner = unwrapped(callee)
        if inner is None:
            return ""
        self.unit.claimed.add(inner.id)
        name = inner.child_by_field_name("property") or inner
        is_super = inner.type == "super"
        target = Member(SUPER, "constructor") if is_super else self._target(callee or inner)
        self.unit.add_site(kind, node, name, target, map(self.unit.expression, passed), (), self.types.arguments(node))
        for position, argument in enumerate(passed):
            self.contextual.expect(argument, Special(Form.ARGUMENT, (self.unit.result_of(node),), str(position)))
        return "" if name.named_child_count else self.unit.text(name)

    def _target(self, node: Node) -> Expression:
        """Read the name that `node` spells, without the narrowing of its value."""
        target = self.unit.expression(node)
        while node.type in ("identifier", "member_expression") and isinstance(target, Special):
            target = target.operands[0] if target.operands else UNKNOWN
        return target


def _lines_in_error(tree: Tree) -> int:
    return sum(last - first + 1 for first, last in error_lines(tree.root_node))


def _is_minified(source: bytes) -> bool:
    """Return whether most of the source is in very long lines of code. One long string or table does not count."""
    if len(source) < _MINIFIED_BYTES:
        return False
    long_lines = [line for line in source.split(b"\n") if len(line) > _MINIFIED_LINE_BYTES]
    return sum(len(line) for line in long_lines if line.count(b"(") > len(line) // 200) > len(source) // 2


def _repaired(source: bytes, grammar: str) -> bytes:
    """Respell, at the same byte offsets, the valid code that the grammar cannot read."""
    source = _BLANKED.sub(lambda found: b" " * len(found[0]), source)
    return source if grammar == "tsx" else _UNSEPARATED.sub(_separated, source)


def _separated(found: re.Match[bytes]) -> bytes:
    """Insert a semicolon, unless the code before it, comments aside, ends in an arrow, a bracket or a separator."""
    source, end = found.string, found.start()
    near = max(end - 4_000, 0)
    if source.endswith(b"*/\n", 0, end):
        end = max(source.rfind(b"/*", near, end), near)
    before = source[max(end - 200, 0) : end].rstrip()
    if (line := before.rpartition(b"\n"))[2].lstrip().startswith(b"//"):
        before = line[0].rstrip()
    return found[0] if before.endswith((b"=>", b"{", b";", b",", b"(", b":", b"=")) else found[1] + b";"


EXTRACTOR = TypeScriptExtractor
