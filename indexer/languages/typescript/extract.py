"""The extractor of TypeScript and JavaScript, with its handlers for imports, variables, assignments and calls."""

from __future__ import annotations

import re
from collections.abc import Iterator

from tree_sitter import Node, Tree

from ....core.code import EdgeKind, SymbolKind
from ....core.patterns import regex
from ...extraction.expressions import (
    SUPER,
    UNKNOWN,
    Builtin,
    Defined,
    Either,
    Element,
    Expression,
    Imported,
    Member,
    Name,
    Special,
    Typed,
)
from ...extraction.extractor import Extractor, ExtractorPart, children
from ...extraction.facts import ENTRY_POINT, FILE_SCOPE, NONE, UNLISTED, WILDCARD, Definition, Facts, ScopeKind
from ...extraction.parsing import error_lines, parse
from ..spec import Language
from .comments import declared_types
from .definitions import Definer, FunctionHandlers, MemberHandlers, TypeHandlers, holds_code, is_table
from .narrowing import Narrowing
from .syntax import ExpressionReader, TypeReader, loaded_module, unquoted, unwrapped
from .vocabulary import EXPORT, MEMBER, PROTOTYPE, THIS, Form, Marker, Modifier

_PATH = regex(r"[#\w$]+(?:\.[#\w$]+){0,4}")
_EXPORTS = regex(r"(?:module\.)?exports(?:\.|$)")
_EMPTY = frozenset({"null", "undefined"})
_OBJECT_CALLS = frozenset({"inherits", "setPrototypeOf", "assign"})
_GLOB_CALLS = frozenset({"glob", "globEager", "context", "import", "require"})
_PATH_START = regex(r"""["'`]((?:[.@~/]|\$(?!\{))(?:[^"'`*{$]|\$(?!\{))*)""")
_PATH_END = regex(r"""(\.\w+)["'`]$""")
_ASSERTION = regex(r"assert|invariant|ok$")
_WRAPPED = regex(rb"(?:\s|/\*.*?\*/|//[^\n]*\n)*+[!(]function\(", re.DOTALL)
_MINIFIED_BYTES = 20_000
_MINIFIED_LINE_BYTES = 500
_OUTLINE_DEPTH = 2

_BLANKED = regex(
    rb"(?<=export )type(?= \*)"  # export type * from "x"
    rb"|(?:(?<=[<\t])|(?<=[, ] ))(?:in out|in|out)(?= [A-Z_]\w* ?[,>=e\n])"  # <in out T>
)
# Without semicolons, a signature that starts with `<` is taken for the type arguments of the line before.
_UNSEPARATED = regex(rb"(?<=[\w>\])}/.`\"']\n)([ \t]*)[ \t](?=<(?:const )?[A-Z_\n])")


class TypeScriptExtractor(Extractor):
    """The extractor of TypeScript, TSX and JavaScript."""

    may_be_minified = True

    def __init__(self, language: Language, source: bytes) -> None:
        super().__init__(language, source)
        types, narrowing, definer = TypeReader(self), Narrowing(self), Definer(self)
        expressions = ExpressionReader(self, types, narrowing)
        self._functions = functions = FunctionHandlers(self, types, expressions, definer)
        self._assignments = assignments = AssignmentHandlers(self, types, narrowing, definer)
        self.read_expression = expressions.read
        self.type_reader, self.expression_reader = types, expressions
        self.site_handlers = SiteHandlers(self, types, narrowing, definer, assignments)
        self._members = MemberHandlers(self, types, definer, functions)
        self.handlers = (
            narrowing,
            definer,
            functions,
            assignments,
            TypeHandlers(self, types, definer),
            self._members,
            VariableHandlers(self, types, expressions, definer, assignments),
            ModuleHandlers(self, expressions, definer),
            self.site_handlers,
        )

    def parse(self) -> Tree:
        return self.parse_script(self.source)

    def parse_script(self, script: bytes) -> Tree:
        """Parse `script`, or its respelled form if that has fewer lines in error."""
        tree = parse(self.language.grammar, script)
        if not tree.root_node.has_error or (respelled := _respelled(script, self.language.grammar)) == script:
            return tree
        return min(parse(self.language.grammar, respelled), tree, key=_lines_in_error)

    def outline(self) -> Tree:
        """Parse the source, unless it is a minified bundle inside one wrapping function, which has no top level."""
        self.is_partial = bool(_WRAPPED.match(self.source)) and _is_minified(self.source)
        return parse(self.language.grammar, b"") if self.is_partial else self.parse()

    def extract(self, tree: Tree) -> Facts:
        """Return the file's facts. Of a minified file, only the top level is read."""
        is_minified = self.may_be_minified and _is_minified(self.source)
        if is_minified:
            self.capture_depth = _OUTLINE_DEPTH
        elif self.language.name == "javascript":
            for name, written in declared_types(self.source):
                self.bind(name, Special(Form.ALIAS, (written,)))
                self.bind(EXPORT + name, Special(Form.ALIAS, (written,)))
        facts = super().extract(tree)
        facts.generated = is_minified
        return facts

    def finish(self) -> None:
        """Define the remaining fields, and unlist the definitions that no other file finds by their name alone."""
        self._assignments.define_constructor_fields()
        self._assignments.mark_patches()
        self._functions.hoist_from_blocks()
        self._members.note_stored_functions()
        for definition in self.definitions:
            if not self._is_listed(definition):
                definition.traits += (UNLISTED,)

    def _is_listed(self, definition: Definition) -> bool:
        """Tell whether it is a global of a script, or something that a framework may import without being asked."""
        names = self.scopes[FILE_SCOPE].names
        if definition.outer_scope != FILE_SCOPE:
            return False
        is_exported = EXPORT + definition.name in names or Modifier.COMPONENT in definition.traits
        return is_exported or Marker.IS_MODULE not in names


class ModuleHandlers(ExtractorPart):
    """The handlers for ES imports and exports."""

    expressions: ExpressionReader
    definer: Definer

    def on_import(self, node: Node) -> None:
        _mark_module(self.extractor)
        clause = next(iter(children(node)), node)
        source = node.child_by_field_name("source") or clause.child_by_field_name("source")
        if source is None:
            return
        module = unquoted(self.text(source))
        self.extractor.add_site(EdgeKind.IMPORTS, node, source, Imported(module))
        for part in children(clause):
            if part.type == "identifier":
                name = Marker.REQUIRED if clause.type == "import_require_clause" else "default"
                self._import(part, part, Imported(module, name))
            elif part.type == "namespace_import":
                for alias in children(part):
                    self.claimed.add(alias.id)
                    self.bind(self.text(alias), Imported(module))
            elif part.type == "named_imports":
                for original, alias in self._specifiers(part):
                    self._import(original, alias, Imported(module, unquoted(self.text(original))))

    def on_import_alias(self, node: Node) -> None:
        if len(inside := children(node)) == 2:
            self.claimed.add(inside[0].id)
            self.bind(self.text(inside[0]), Special(Form.ALIAS, (self.expression(inside[1]),)))

    def on_ambient(self, node: Node) -> None:
        for inner in children(node):
            self.definer.statements[inner.id] = self.definer.statements.get(node.id, node)

    def on_export(self, node: Node) -> None:
        field = node.child_by_field_name
        if self.extractor.scope == FILE_SCOPE:
            _mark_module(self.extractor)
        keywords = {child.type: child for child in node.children}
        if declaration := field("declaration"):
            self.definer.statements[declaration.id] = node
            for name in self._declared_names(declaration):
                self.bind(EXPORT + ("default" if "default" in keywords else name), Name(name))
        elif source := field("source"):
            self._export_from(node, source, keywords)
        elif clause := keywords.get("export_clause"):
            for original, alias in self._specifiers(clause):
                self.bind(EXPORT + unquoted(self.text(alias)), Name(self.text(original)))
        elif keyword := keywords.get("default") or keywords.get("="):
            key = EXPORT + "default" if keyword.type == "default" else Marker.MODULE_VALUE
            for value in children(node)[-1:]:
                if not self.definer.name_value(value, SymbolKind.FUNCTION, node, keyword, key=key, name="default"):
                    self.bind(key, self.expression(value))

    def _export_from(self, node: Node, source: Node, keywords: dict[str, Node]) -> None:
        module = unquoted(self.text(source))
        self.extractor.add_site(EdgeKind.IMPORTS, node, source, Imported(module))
        if "*" in keywords:
            self.bind(WILDCARD, Imported(module))
            self.bind(Marker.IS_BARREL, UNKNOWN)
        for alias in (keywords["namespace_export"].children if "namespace_export" in keywords else [])[-1:]:
            self.claimed.add(alias.id)
            self.bind(EXPORT + unquoted(self.text(alias)), Imported(module))
        for original, alias in self._specifiers(keywords.get("export_clause")):
            self._import(original, alias, Imported(module, unquoted(self.text(original))), EXPORT)

    def _import(self, original: Node, alias: Node, imported: Imported, prefix: str = "") -> None:
        self.claimed.update((original.id, alias.id))
        self.bind(prefix + unquoted(self.text(alias)), imported)
        self.extractor.add_site(EdgeKind.IMPORTS, original, original, imported)

    def _specifiers(self, clause: Node | None) -> Iterator[tuple[Node, Node]]:
        for specifier in children(clause):
            if original := specifier.child_by_field_name("name"):
                alias = specifier.child_by_field_name("alias") or original
                self.claimed.update((original.id, alias.id))
                yield original, alias

    def _declared_names(self, declaration: Node) -> Iterator[str]:
        if name := declaration.child_by_field_name("name"):
            yield self.text(name).partition(".")[0]
        elif declaration.type == "import_alias":
            yield self.text(declaration.named_child(0))
        else:
            for part in children(declaration):
                if part.type == "variable_declarator":
                    names = self.expressions.destructure(part.child_by_field_name("name"), UNKNOWN)
                    yield from (self.text(name) for name, _ in names)
                elif declaration.type == "ambient_declaration":
                    yield from self._declared_names(part)


class VariableHandlers(ExtractorPart):
    """The handlers for block scopes and the variables that are declared in them."""

    types: TypeReader
    expressions: ExpressionReader
    definer: Definer
    assignments: AssignmentHandlers
    _hoisted: set[int] = set()
    _constants: set[int] = set()

    def on_block(self, node: Node) -> None:
        if node.id not in self.claimed:
            self.extractor.open_scope(ScopeKind.BLOCK, node)

    def on_loop(self, node: Node) -> None:
        field = node.child_by_field_name
        self.extractor.open_scope(ScopeKind.BLOCK, node)
        item = Element(self.expression(field("right")))
        if any(child.type == "await" for child in node.children):
            item = Special(Form.AWAITED, (item,))
        item = item if self.text(field("operator")) == "of" else Builtin("String")
        self.expressions.bind_pattern(field("left"), item)

    def on_catch(self, node: Node) -> None:
        self.extractor.open_scope(ScopeKind.BLOCK, node)
        self.expressions.bind_pattern(node.child_by_field_name("parameter"), UNKNOWN)

    def on_cast(self, node: Node) -> None:
        if len(inside := children(node)) == 2:
            self.definer.expect(unwrapped(inside[0]), Typed(self.types.read(inside[1])))

    def on_declaration(self, node: Node) -> None:
        declarators = children(node)
        if len(declarators) == 1:
            self.definer.statements[declarators[0].id] = self.definer.statements.get(node.id, node)
        if node.type == "variable_declaration":
            self._hoisted.update(declarator.id for declarator in declarators)
        elif self.extractor.source.startswith(b"const", node.start_byte):
            self._constants.update(declarator.id for declarator in declarators)

    def on_variable(self, node: Node) -> None:
        field = node.child_by_field_name
        pattern, value = field("name"), field("value")
        if pattern is None:
            return
        scope = self.extractor.scope
        if node.id in self._hoisted:
            scope = self.extractor.enclosing(ScopeKind.FUNCTION, ScopeKind.NAMESPACE)
        start = self.definer.statements.get(node.id, node).start_byte
        declared = self.types.optional(field("type")) or self.types.documented(start).type
        if declared is not None:
            self.definer.expect(value, Typed(declared))
        is_plain = pattern.type == "identifier"
        if is_plain and self.definer.name_value(value, SymbolKind.FUNCTION, node, pattern, scope=scope):
            return
        if is_plain:
            self.assignments.note_variable(scope, self.text(pattern), value, declared)
        is_local = self.extractor.scopes[scope].local_root != NONE
        held = Typed(declared) if declared not in (None, UNKNOWN) else self.expression(value)
        if type(held) is Typed and declared is not None and is_table(value) and node.id in self._constants:
            held = Either((held, self.expression(value)))
        for name, part in self.expressions.destructure(pattern, held):
            if is_local or isinstance(part, Imported):
                self.bind(self.text(name), part, scope=scope)
                if isinstance(part, Imported) and not is_plain:
                    self.extractor.add_site(EdgeKind.IMPORTS, name, name, part)
                continue
            spanned = node if is_plain else name
            index = self.definer.define(SymbolKind.CONSTANT, spanned, name, scope=scope, value=part)
            if is_plain and value is not None:
                self.extractor.definitions[index].body_start = value.start_byte
            if is_plain and holds_code(value):
                self.extractor.open_scope(ScopeKind.BLOCK, node, index)


class AssignmentHandlers(ExtractorPart):
    """The handlers for assignments: to variables, `this`, prototypes, other objects and `module.exports`."""

    types: TypeReader
    narrowing: Narrowing
    definer: Definer
    _unset: set[tuple[int, str]] = set()
    """Variables declared with neither a type nor a value. Only these take their type from assignments."""
    _expandos: set[tuple[int, str]] = set()
    _attached: list[tuple[int, int, str]] = []
    """The functions that are assigned to a property, each with the scope and the name at the root of its path."""
    _prototype_aliases: dict[tuple[int, str], str] = {}
    _constructor_fields: dict[tuple[int, str], tuple[Node, Node]] = {}

    def on_assignment(self, node: Node) -> None:
        left, value = node.child_by_field_name("left"), node.child_by_field_name("right")
        if left is None or value is None or not self.text(node.child(1)).startswith(("=", "?", "||")):
            return
        path = self.text(left)
        self.narrowing.forget(path, node.end_byte)
        if left.type in ("identifier", "member_expression"):
            self.definer.expect(value, self.expression(left))
        if not _PATH.fullmatch(path):
            return
        if exports := _EXPORTS.match(path):
            self._assign_export(node, left, value, path[exports.end() :])
        elif left.type == "identifier":
            if ((scope := self.extractor.declaring_scope(path)), path) in self._unset:
                self.bind(path, self.expression(value), scope=scope)
        elif path.startswith(f"{THIS}."):
            self._assign_to_receiver(node, left, value, path.removeprefix(f"{THIS}."))
        else:
            self._assign_property(node, left, value, path)

    def note_variable(self, scope: int, name: str, value: Node | None, declared: Expression | None) -> None:
        """Note how a variable is declared, which decides what later assignments to it and its properties mean."""
        if declared in (None, UNKNOWN) and (value is None or value.type in _EMPTY):
            self._unset.add((scope, name))
        while (value := unwrapped(value)) is not None and value.type == "assignment_expression":
            left, value = self.text(value.child_by_field_name("left")), value.child_by_field_name("right")
            if left == "module.exports":
                self.bind(Marker.MODULE_VALUE, Name(name), scope=FILE_SCOPE)
        path = self.text(value) if value is not None and value.type == "member_expression" else ""
        if path.endswith(f".{PROTOTYPE}") and _PATH.fullmatch(path):
            self._prototype_aliases[scope, name] = path
        elif path == "module.exports":
            self.bind(Marker.MODULE_VALUE, Name(name), scope=FILE_SCOPE)

    def note_object_call(self, callee: str, passed: list[Node]) -> None:
        """Record a library call that gives an object a base, or copies properties into it."""
        path = self.text(passed[0])
        if len(passed) < 2 or not _PATH.fullmatch(path):
            return
        scope, owner = self.extractor.declaring_scope(path.partition(".")[0]), path.removesuffix(f".{PROTOTYPE}")
        if callee == "inherits":
            base = Special(Form.INSTANCE, (self.expression(passed[1]),))
            self.bind(f"{path}.{Marker.BASE}", base, scope=scope)
        elif callee == "setPrototypeOf" and owner != path:
            self.bind(f"{owner}.{Marker.BASE}", self.expression(passed[1]), scope=scope)
        elif callee == "assign" and _EXPORTS.fullmatch(path):
            for source in passed[1:]:
                self.bind(Marker.MODULE_VALUE, self.expression(source), scope=FILE_SCOPE)
        elif callee == "assign" and path != THIS:
            for source in passed[1:]:
                self._assign_object(scope, path, source)

    def define_constructor_fields(self) -> None:
        """Define a field for each property that a constructor assigns to `this` and its class does not declare."""
        for (scope, key), (node, name) in self._constructor_fields.items():
            if not any(isinstance(binding.value, Defined) for binding in self.extractor.scopes[scope].names[key]):
                value = node.child_by_field_name("right")
                self.definer.define(SymbolKind.FIELD, node, name, key, body=value, scope=scope, value=None)

    def mark_patches(self) -> None:
        """Mark as called from outside each function that is put on a foreign object, as in `window.onload = …`."""
        for index, scope, root in self._attached:
            bindings = self.extractor.scopes[scope].names.get(root, ())
            if not any(self._is_made_here(binding.value) for binding in bindings):
                self.extractor.definitions[index].traits += (ENTRY_POINT,)

    def _is_made_here(self, value: Expression | None) -> bool:
        if type(value) is Defined:
            definition = self.extractor.definitions[value.definition]
            return definition.kind is not SymbolKind.CONSTANT or self._is_made_here(definition.value)
        if type(value) is Either:
            return any(map(self._is_made_here, value.options))
        return type(value) is Special and value.form == Form.OBJECT

    def _assign_export(self, node: Node, left: Node, value: Node, name: str) -> None:
        if "." in name:
            return
        _mark_module(self.extractor)
        key, inner = EXPORT + name if name else Marker.MODULE_VALUE, unwrapped(value) or value
        own = None if name else inner.child_by_field_name("name")
        written = own or left.child_by_field_name("property") or left
        if not self.definer.name_value(value, SymbolKind.FUNCTION, node, written, key=key, scope=FILE_SCOPE):
            if name and inner.type not in ("identifier", "member_expression", "assignment_expression"):
                details = {"body": value, "scope": FILE_SCOPE, "value": None}
                self.definer.define(SymbolKind.CONSTANT, node, written, key, **details)
            self.bind(key, self.expression(value), scope=FILE_SCOPE)
        elif name and inner.type != "class":
            self.definer.receivers[inner.id] = Name("exports"), None

    def _assign_to_receiver(self, node: Node, left: Node, value: Node, name: str) -> None:
        holder = self.definer.property_tables.get(self.extractor.declaring_scope(THIS))
        written = left.child_by_field_name("property")
        if holder is None or written is None or "." in name or self.text(value).startswith(f"{THIS}.{name}.bind("):
            return
        scope, key = holder[0], holder[1] + name
        in_class = self.extractor.scopes[scope].kind is ScopeKind.CLASS
        if self.extractor.language.name != "javascript":
            if in_class and key in self.extractor.scopes[scope].names:
                self.bind(key, self.expression(value), scope=scope)
            return
        owner = self.extractor.current.owner
        in_constructor = owner != NONE and self.extractor.definitions[owner].kind is SymbolKind.CONSTRUCTOR
        qualifier = "" if in_class else holder[1].partition(".")[0]
        details = {"key": key, "scope": scope, "qualifier": qualifier}
        may_define = in_constructor or qualifier
        if may_define and (function := self.definer.name_value(value, SymbolKind.METHOD, node, written, **details)):
            this = self.extractor.scopes[self.extractor.declaring_scope(THIS)].names[THIS][0].value
            self.definer.receivers[function.id] = this, holder
            return
        declared = self.types.documented(node.start_byte).type
        self.bind(key, Typed(declared) if declared else self.expression(value), scope=scope)
        if in_class and in_constructor and holder[1] == MEMBER:
            self._constructor_fields.setdefault((scope, key), (node, written))

    def _assign_property(self, node: Node, left: Node, value: Node, path: str) -> None:
        root, _, rest = path.partition(".")
        scope = self.extractor.declaring_scope(root)
        if alias := self._prototype_aliases.get((scope, root)):
            root = alias.partition(".")[0]
            path, scope = f"{alias}.{rest}", self.extractor.declaring_scope(root)
        owner, _, name = path.rpartition(".")
        if name == PROTOTYPE:
            self._assign_object(scope, path, value)
            return
        written = left.child_by_field_name("property") or left
        qualifier = owner.removesuffix(f".{PROTOTYPE}")
        is_method = qualifier != owner
        if not is_method and not self._takes_properties(scope, root):
            return
        kind = SymbolKind.METHOD if is_method else SymbolKind.FUNCTION
        if function := self.definer.name_value(value, kind, node, written, key=path, scope=scope, qualifier=qualifier):
            self.definer.receivers[function.id] = self.expression(left.child(0)), (scope, f"{owner}.")
            self._attached.append((self.definer.named_values[function.id], scope, root))
        else:
            self.bind(path, self.expression(value), scope=scope)
        self._mark_expando(scope, root)

    def _takes_properties(self, scope: int, name: str) -> bool:
        """Tell whether assigning to a property of `name` declares it. In TypeScript only functions allow that."""
        bindings = self.extractor.scopes[scope].names.get(name)
        if self.extractor.language.name == "javascript":
            return True
        first = bindings[0].value if bindings else None
        return isinstance(first, Defined) and self.extractor.definitions[first.definition].kind is SymbolKind.FUNCTION

    def _assign_object(self, scope: int, path: str, value: Node) -> None:
        """Record that the object at `path` gets all the properties of `value`, or has it as its base."""
        owner = path.removesuffix(f".{PROTOTYPE}")
        self.definer.qualifiers[value.id] = owner
        is_derived = owner != path and value.type in ("call_expression", "new_expression")
        key = f"{owner}.{Marker.BASE}" if is_derived else f"{path}.{Marker.SPREAD}"
        self.bind(key, self.expression(value), scope=scope)
        if owner != path and owner.isidentifier():
            self.definer.receivers[value.id] = Special(Form.INSTANCE, (Name(owner),)), None
        elif "." not in path:
            self._mark_expando(scope, path)

    def _mark_expando(self, scope: int, name: str) -> None:
        if (scope, name) not in self._expandos and name in self.extractor.scopes[scope].names:
            self._expandos.add((scope, name))
            self.bind(name, Special(Form.EXPANDO, (), name), scope=scope)


class SiteHandlers(ExtractorPart):
    """The handlers for calls, JSX elements and references."""

    types: TypeReader
    narrowing: Narrowing
    definer: Definer
    assignments: AssignmentHandlers

    def on_call(self, node: Node) -> None:
        callee, arguments = node.child_by_field_name("function"), node.child_by_field_name("arguments")
        if loaded := loaded_module(self.extractor, node):
            _mark_module(self.extractor)
            self.extractor.add_site(EdgeKind.IMPORTS, node, arguments or node, Imported(loaded.module))
            if not loaded.name and arguments is not None:
                self.extractor.add_site(EdgeKind.REFERENCES, arguments, arguments, Special(Form.LOADED, (loaded,)))
            return
        while callee is not None and callee.type in ("await_expression", "unary_expression"):
            callee = callee.named_child(0)  # The grammar binds these too tightly before type arguments.
        passed = children(arguments) if arguments is not None and arguments.type == "arguments" else []
        name = self._add_call(EdgeKind.CALLS, node, callee, passed)
        if passed and name in _GLOB_CALLS:
            self._note_globs(self.text(callee), passed[0])
        elif passed and name in _OBJECT_CALLS:
            self.assignments.note_object_call(name, passed)
        elif passed and _ASSERTION.match(name):
            self.narrowing.assume_asserted(node, passed[0])

    def on_new(self, node: Node) -> None:
        field = node.child_by_field_name
        self._add_call(EdgeKind.CONSTRUCTS, node, field("constructor"), children(field("arguments")))

    def on_bare_call(self, node: Node) -> None:
        """Record a call that is written as a bare name, such as a decorator."""
        self._add_call(EdgeKind.CALLS, node, node, [])

    def on_element(self, node: Node) -> None:
        """Record `<Button>` as a call of `Button`. A lower-case name is an HTML tag."""
        tag = node.child_by_field_name("name")
        if tag is None:
            return
        if tag.type != "member_expression" and not self.text(tag)[:1].isupper():
            self.claimed.add(tag.id)
            return
        self._add_call(EdgeKind.CALLS, node, tag, [])
        properties = Special(Form.ARGUMENT, (self.extractor.result_of(node),), "0")
        for attribute in node.children_by_field_name("attribute"):
            if attribute.type == "jsx_attribute" and len(inside := children(attribute)) == 2:
                self.definer.expect(inside[1], Member(properties, self.text(inside[0])))

    def on_closing_element(self, node: Node) -> None:
        tag = node.child_by_field_name("name")
        while tag is not None:
            self.claimed.add(tag.id)
            tag = tag.child_by_field_name("object")

    def on_member(self, node: Node) -> None:
        is_type = node.type == "nested_type_identifier"
        name = node.child_by_field_name("name" if is_type else "property")
        if name is None:
            return
        if node.id not in self.claimed and name.id not in self.claimed:
            self._add_use(name, self.types.read(node) if is_type else self._target(node), is_type)
        self.claimed.add(name.id)

    def on_identifier(self, node: Node) -> None:
        if node.id not in self.claimed and not self.extractor.is_local_variable(name := self.text(node)):
            self._add_use(node, Name(name), node.type == "type_identifier")

    def _note_globs(self, callee: str, argument: Node) -> None:
        """Record the modules that `import.meta.glob`, `require.context` or an `import()` of a built path may load."""
        if not callee.startswith(("import", "require", "Astro.")):
            return
        for written in children(argument) if argument.type == "array" else [argument]:
            if found := _PATH_START.match(self.text(written)):
                is_folder = callee.endswith("context")
                ending = _PATH_END.search(self.text(written)) if not is_folder else None
                pattern = found[1] + ("/*" if is_folder else "*") + (ending[1] if ending else "")
                self.bind(Marker.GLOB, Imported(pattern), scope=FILE_SCOPE)

    def _add_use(self, name: Node, target: Expression, is_type: bool) -> None:
        if is_type:
            if type(target) is not Name or not self.extractor.is_local_variable(target.name):
                self.extractor.add_site(EdgeKind.REFERENCES, name, name, Typed(target))
        elif type(target) is Imported:
            self.extractor.add_site(EdgeKind.IMPORTS, name, name, target)
        else:
            self.extractor.add_reference(name, target)

    def _add_call(self, kind: EdgeKind, node: Node, callee: Node | None, passed: list[Node]) -> str:
        """Record a call or a construction, and return the called name."""
        inner = unwrapped(callee)
        if inner is None:
            return ""
        self.claimed.add(inner.id)
        name = inner.child_by_field_name("property") or inner
        is_super = inner.type == "super"
        target = Member(SUPER, "constructor") if is_super else self._target(callee or inner)
        self.extractor.add_site(kind, node, name, target, map(self.expression, passed), (), self.types.arguments(node))
        for position, argument in enumerate(passed):
            self.definer.expect(argument, Special(Form.ARGUMENT, (self.extractor.result_of(node),), str(position)))
        return "" if name.named_child_count else self.text(name)

    def _target(self, node: Node) -> Expression:
        """Read the name that `node` spells, without the narrowing of its value."""
        target = self.expression(node)
        while node.type in ("identifier", "member_expression") and isinstance(target, Special):
            target = target.operands[0] if target.operands else UNKNOWN
        return target


def _mark_module(extractor: Extractor) -> None:
    """Record that the file is a module, whose top-level names are not global."""
    if Marker.IS_MODULE not in extractor.scopes[FILE_SCOPE].names:
        extractor.bind(Marker.IS_MODULE, UNKNOWN, scope=FILE_SCOPE)


def _lines_in_error(tree: Tree) -> int:
    return sum(last - first + 1 for first, last in error_lines(tree.root_node))


def _is_minified(source: bytes) -> bool:
    """Tell whether most of the source is in very long lines of code. One long string or table does not count."""
    if len(source) < _MINIFIED_BYTES:
        return False
    long_lines = [line for line in source.split(b"\n") if len(line) > _MINIFIED_LINE_BYTES]
    return sum(len(line) for line in long_lines if line.count(b"(") > len(line) // 200) > len(source) // 2


def _respelled(source: bytes, grammar: str) -> bytes:
    """Respell, at the same byte offsets, the valid code that the grammar cannot read."""
    source = _BLANKED.sub(lambda found: b" " * len(found[0]), source)
    return source if grammar == "tsx" else _UNSEPARATED.sub(_add_semicolon, source)


def _add_semicolon(found: re.Match[bytes]) -> bytes:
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
