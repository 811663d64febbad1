"""Rust's extractor, with its handlers for modules, items, blocks, patterns, calls and references."""

from __future__ import annotations

from operator import itemgetter
from typing import Any

from tree_sitter import Node, Tree

from ....core import limits
from ....core.code import EdgeKind, SymbolKind
from ....core.patterns import regex
from ...extraction.expressions import (
    RECEIVER,
    UNKNOWN,
    Applied,
    Builtin,
    Defined,
    Either,
    Element,
    Expression,
    Member,
    Name,
    Special,
    Typed,
    TypeParameter,
)
from ...extraction.extractor import Capture, Extractor, ExtractorPart, children, first_child, last_child
from ...extraction.facts import FILE_SCOPE, NONE, RETURNED, WILDCARD, Parameter, ScopeKind
from ..spec import Language
from .syntax import ExpressionReader, MacroParser, TypeReader, last_name, path_to
from .vocabulary import BLANKET, EXTERN_PREFIX, HAS_GLOBS, Form, Modifier, generic_key, impl_name, module_key

_KINDS = {"enum_item": SymbolKind.ENUM, "trait_item": SymbolKind.INTERFACE}
_PATH_ATTRIBUTE = regex(r'\bpath\s*=\s*"([^"]+)"')
_ONLY_COMMENTS = regex(rb"(?:\s|//[^\n]*)*+")
_SAME_VALUE = frozenset({"ref_pattern", "mut_pattern", "reference_pattern", "captured_pattern", "or_pattern"})
_RESTS = ("remaining_field_pattern", "..")


class RustExtractor(Extractor):
    """The extractor of Rust, which also reads the code inside macros."""

    def __init__(self, language: Language, source: bytes) -> None:
        super().__init__(language, source)
        self._macros = macros = MacroParser(self)
        types = TypeReader(self)
        patterns, sites = PatternBinder(self, types), SiteHandlers(self, types)
        attributes = Attributes(self, sites)
        items = ItemHandlers(self, types, patterns, attributes)
        modules = ModuleHandlers(self, types, sites, attributes, items)
        self.read_expression = ExpressionReader(self, types, macros).read
        self.handlers = sites, attributes, items, modules, BlockHandlers(self, types, macros, patterns)

    def captures(self, tree: Tree) -> list[Capture]:
        """Return the captures of the file and, level by level, of the code inside its macros."""
        found: list[Capture] = []
        trees = [tree]
        for _ in range(limits.EXPRESSION_DEPTH):
            level = [capture for parsed in trees for capture in Extractor.captures(self, parsed)]
            found += level
            macros = (capture[3] for capture in level if capture[3].type in ("macro_invocation", "token_tree"))
            trees = [inner for node in macros for inner in self._macros.parse(node)]
        found.sort(key=itemgetter(0, 1, 2))
        return found

    def finish(self) -> None:
        """Rename each impl block. It was defined under its type's name, so that its methods are `Type::method`."""
        for definition in self.definitions:
            if Modifier.IMPL in definition.traits:
                definition.qualified = definition.qualified.removesuffix(definition.name) + impl_name(definition.name)
                definition.name = impl_name(definition.name)

    def may_name_symbol(self, value: Expression) -> bool:
        return super().may_name_symbol(value) or (isinstance(value, Special) and value.form == Form.USE)


class Attributes(ExtractorPart):
    """The latest run of `#[...]` attributes, kept for the item that follows it."""

    sites: SiteHandlers
    _run: list[Node] = []

    def on_attribute(self, node: Node) -> None:
        self._run = self.of(node)
        self._run.append(node)
        self.sites.skip_until = node.end_byte

    def of(self, node: Node) -> list[Node]:
        """Return the attributes directly before `node`."""
        last = self._run[-1].end_byte if self._run else None
        is_next = last is not None and _ONLY_COMMENTS.fullmatch(self.extractor.source, last, node.start_byte)
        return self._run if is_next else []

    def conditions(self, node: Node) -> tuple[str, ...]:
        """Return the `#[cfg(...)]` attributes directly before `node`, without whitespace."""
        written = ("".join(self.text(attribute).split()) for attribute in self.of(node))
        return tuple(text for text in written if text.startswith(Modifier.CFG))


class ModuleHandlers(ExtractorPart):
    """The handlers for `mod`, `use` and `extern crate`."""

    types: TypeReader
    sites: SiteHandlers
    attributes: Attributes
    items: ItemHandlers

    def on_use(self, node: Node) -> None:
        self.sites.skip_until = node.end_byte
        pending: list[tuple[Node | None, Expression | None, int]] = [(node.child_by_field_name("argument"), None, 0)]
        while pending:
            tree, prefix, depth = pending.pop()
            if tree is None or depth > limits.EXPRESSION_DEPTH:
                continue
            field = tree.child_by_field_name
            if tree.type == "scoped_use_list":
                pending.append((field("list"), self._path_after(prefix, field("path")), depth + 1))
            elif tree.type == "use_list":
                pending += ((branch, prefix, depth) for branch in children(tree))
            elif tree.type == "use_wildcard":
                self._use(node, tree, WILDCARD, self._path_after(prefix, first_child(tree)))
                self.bind(HAS_GLOBS, UNKNOWN, scope=FILE_SCOPE)
            elif isinstance(path := self._path_after(prefix, field("path") if field("alias") else tree), Name | Member):
                self._use(node, tree, self.text(field("alias")) or path.name.removeprefix(EXTERN_PREFIX), path)

    def on_extern_crate(self, node: Node) -> None:
        name = self.text(node.child_by_field_name("name"))
        crate = Name("crate" if name == "self" else EXTERN_PREFIX + name)
        self._use(node, node, self.text(node.child_by_field_name("alias")) or name, crate)

    def on_module(self, node: Node) -> None:
        name, body = self.text(node.child_by_field_name("name")), node.child_by_field_name("body")
        if body is not None:
            self.items.define(SymbolKind.NAMESPACE, node, ScopeKind.NAMESPACE)
            return
        attributes = map(self.text, self.attributes.of(node))
        written = [path for attribute in attributes for path in _PATH_ATTRIBUTE.findall(attribute)]
        for path in written or [name.removeprefix("r#")]:
            declared = Special(Form.MODULE_FILE, (), path)
            self._use(node, node, name, declared)
            self.bind(module_key(path), declared, scope=FILE_SCOPE)

    def _path_after(self, prefix: Expression | None, path: Node | None) -> Expression | None:
        if path is None or prefix is None:
            return prefix or (self.types.read(path) if path else None)
        for step in self.text(path).split("::")[: limits.EXPRESSION_DEPTH]:
            prefix = prefix if step.strip() == "self" else path_to(prefix, step.strip())
        return prefix

    def _use(self, declaration: Node, tree: Node, name: str, path: Expression | None) -> None:
        if path is not None:
            self.bind(name, Special(Form.USE, (path,), Modifier.PUBLIC if _is_public(declaration) else ""))
            self.extractor.add_site(EdgeKind.IMPORTS, tree, last_name(tree), path)


class ItemHandlers(ExtractorPart):
    """The handlers for types, traits, impl blocks, functions, constants and macros."""

    types: TypeReader
    patterns: PatternBinder
    attributes: Attributes

    def on_type(self, node: Node) -> None:
        body, bounds = node.child_by_field_name("body"), node.child_by_field_name("bounds")
        bases = tuple(part for part in map(self.types.read, children(bounds)) if part != UNKNOWN)
        index = self.define(_KINDS.get(node.type, SymbolKind.CLASS), node, ScopeKind.CLASS, bases=bases)
        self.bind(generic_key("Self"), TypeParameter("Self", RECEIVER) if node.type == "trait_item" else RECEIVER)
        if index == NONE or body is None:
            return
        definition = self.extractor.definitions[index]
        if body.type == "ordered_field_declaration_list":
            definition.parameters = self._fields(body)
        elif body.type == "field_declaration_list":
            for field in children(body):
                if name := field.child_by_field_name("name"):
                    declared = self.types.read(field.child_by_field_name("type"))
                    self.extractor.define(SymbolKind.FIELD, field, name, type=declared)
        # To the resolver, an associated type is one more parameter of its trait.
        associated = (part.child_by_field_name("name") for part in children(body) if part.type == "associated_type")
        definition.type_parameters += tuple(map(self.text, associated))

    def on_variant(self, node: Node) -> None:
        fields = self._fields(node.child_by_field_name("body"))
        self.define(SymbolKind.CONSTANT, node, None, (Modifier.VARIANT, Modifier.PUBLIC), parameters=fields)

    def on_impl(self, node: Node) -> None:
        written, trait = node.child_by_field_name("type"), node.child_by_field_name("trait")
        if written is None:
            return
        target = self.types.read(written)
        head = target.options[0] if isinstance(target, Either) and target.options else target
        head = head.base if isinstance(head, Applied) else head
        name = head.name if isinstance(head, Name | Member) else head.type if isinstance(head, Builtin) else "_"
        is_blanket = isinstance(head, Name) and name in self._generics(node)
        traits = (Modifier.IMPL, Modifier.FOR_REFERENCE) if written.type == "reference_type" else (Modifier.IMPL,)
        index = self.extractor.define(
            SymbolKind.NAMESPACE,
            node,
            node,
            body=node.child_by_field_name("body"),
            name="pointer" if written.type == "pointer_type" else BLANKET if is_blanket else name,
            bind=False,
            type=target,
            bases=() if trait is None else (self.types.read(trait),),
            traits=traits + self.attributes.conditions(node),
        )
        self.extractor.open_scope(ScopeKind.CLASS, node, index)
        self.extractor.definitions[index].type_parameters = self._bind_generics(node)
        self.bind(generic_key("Self"), Typed(target))

    def on_alias(self, node: Node) -> None:
        written, bounds = node.child_by_field_name("type"), node.child_by_field_name("bounds")
        name = self.text(node.child_by_field_name("name"))
        meaning = self.types.read(written) if node.type == "type_item" else TypeParameter(name, self.types.read(bounds))
        self.define(SymbolKind.TYPE_ALIAS, node, ScopeKind.CLASS, type=meaning)

    def on_function(self, node: Node) -> None:
        field = node.child_by_field_name
        declared = [part for part in children(field("parameters")) if part.type.endswith("parameter")]
        patterns = [part.child_by_field_name("pattern") or part.children[-1] for part in declared]
        written = [part.child_by_field_name("type") for part in declared]
        types = [Name("Self") if part is None else self.types.read(part) for part in written]
        takes_self = bool(patterns) and patterns[0].type == "self"
        parameters = tuple(Parameter(self.text(part), type) for part, type in zip(patterns, types, strict=True))
        kind = SymbolKind.METHOD if self.extractor.current.kind is ScopeKind.CLASS else SymbolKind.FUNCTION
        returns = self.types.read(returned) if (returned := field("return_type")) else None
        traits, parameters = ((Modifier.TAKES_SELF,), parameters[1:]) if takes_self else ((), parameters)
        self.define(kind, node, ScopeKind.FUNCTION, traits, type=returns, parameters=parameters)
        for parameter, pattern, declared_type in zip(declared, patterns, types, strict=True):
            self.patterns.bind_pattern(pattern, Typed(declared_type), parameter.end_byte)

    def on_constant(self, node: Node) -> None:
        written = self.types.read(node.child_by_field_name("type"))
        self.define(SymbolKind.CONSTANT, node, ScopeKind.BLOCK, type=written, value=None)

    def on_macro(self, node: Node) -> None:
        is_exported = any(Modifier.EXPORTED in self.text(attribute) for attribute in self.attributes.of(node))
        traits = (Modifier.EXPORTED,) if is_exported else ()
        index = self.define(SymbolKind.MACRO, node, ScopeKind.FUNCTION, traits, bind=False)
        if index != NONE:
            definition = self.extractor.definitions[index]
            self.bind(f"{definition.name}!", Defined(index), scope=definition.outer_scope)

    def define(
        self, kind: SymbolKind, node: Node, opens: ScopeKind | None, traits: tuple[str, ...] = (), **details: Any
    ) -> int:
        """Define an item and open its scope. Return its index, or `NONE` if it has no name, as in a macro."""
        field = node.child_by_field_name
        name, index = field("name"), NONE
        if name is not None and self.text(name)[:1] not in ("", "$") and self.text(name) != "_":
            body = field("body") or field("value") or (name.next_sibling if kind is SymbolKind.MACRO else None)
            traits += ((Modifier.PUBLIC,) if _is_public(node) else ()) + self.attributes.conditions(node)
            index = self.extractor.define(kind, node, name, body=body, traits=traits, **details)
            if attributes := self.attributes.of(node):
                self.extractor.definitions[index].start = attributes[0].start_byte
                self.extractor.definitions[index].start_line = attributes[0].start_point[0] + 1
        if opens is not None:
            self.extractor.open_scope(ScopeKind.BLOCK if index == NONE else opens, node, index)
            generics = self._bind_generics(node)
            if index != NONE:
                self.extractor.definitions[index].type_parameters = generics
        return index

    def _fields(self, body: Node | None) -> tuple[Parameter, ...]:
        """Return the fields of a struct or a variant. Those of a tuple are named by their positions."""
        if body is not None and body.type == "ordered_field_declaration_list":
            types = enumerate(body.children_by_field_name("type"))
            return tuple(Parameter(str(position), self.types.read(part)) for position, part in types)
        fields = (part.child_by_field_name for part in children(body) if part.type == "field_declaration")
        return tuple(Parameter(self.text(field("name")), self.types.read(field("type"))) for field in fields)

    def _generics(self, item: Node) -> dict[str, list[Expression]]:
        """Return each type parameter with its bounds, including an outer one to which a `where` clause adds some."""
        bounds: dict[str, list[Expression]] = {}
        for parameter in children(item.child_by_field_name("type_parameters")):
            name = parameter.child_by_field_name("name")
            if name and parameter.type in ("type_parameter", "const_parameter"):
                self.claimed.add(name.id)
                bounds[self.text(name)] = [self.types.read(parameter.child_by_field_name("bounds"))]
        outer = self.extractor.scopes[self.extractor.current.parent].names
        clauses = (clause for clause in item.children if clause.type == "where_clause")
        for predicate in (part for clause in clauses for part in children(clause)):
            name = self.text(predicate.child_by_field_name("left"))
            for binding in () if name in bounds or name == "Self" else outer.get(generic_key(name), ()):
                if isinstance(binding.value, TypeParameter) and binding.value.bound:
                    bounds[name] = [binding.value.bound]
            bounds.get(name, []).append(self.types.read(predicate.child_by_field_name("bounds")))
        return bounds

    def _bind_generics(self, item: Node) -> tuple[str, ...]:
        generics = self._generics(item)
        for name, bounds in generics.items():
            self.bind(generic_key(name), TypeParameter(name, Either(tuple(bounds))))
        return tuple(generics)


class PatternBinder(ExtractorPart):
    """The binder of a pattern's variables to the parts of a value."""

    types: TypeReader

    def bind_pattern(self, pattern: Node | None, value: Expression, start: int, until: int | None = None) -> None:
        """Bind each variable in `pattern` from the byte `start` to the byte `until`, or to the end of its scope."""
        pending = [(pattern, value, 0)] if pattern else []
        while pending:
            node, value, depth = pending.pop()
            if node.type in ("identifier", "shorthand_field_identifier", "self"):
                name = self.text(node)
                if name[:1].isupper():  # A constant or a variant.
                    self.extractor.add_reference(node, Name(name))
                else:
                    self.bind(name, value, start, sure_until=until or len(self.extractor.source) + 1, temporary=True)
            elif depth < limits.EXPRESSION_DEPTH:
                pending += ((inner, part, depth + 1) for inner, part in self._subpatterns(node, value))

    def _subpatterns(self, pattern: Node, value: Expression) -> list[tuple[Node, Expression]]:
        """Return each pattern directly inside `pattern`, with the part of `value` that it matches."""
        written, inner = pattern.child_by_field_name("type"), _patterns(pattern)
        if pattern.type in _SAME_VALUE:
            return [(part, value) for part in inner]
        if pattern.type == "slice_pattern":
            return [(part, value if self.text(part).endswith("..") else Element(value)) for part in inner]
        if pattern.type == "tuple_pattern":
            if len(inner) == 1 and pattern.child_count == 3:
                return [(inner[0], value)]
            return [(part, Element(value, position)) for position, part in _numbered(inner)]
        if written is None:
            return []
        struct = self.types.read(written)
        if pattern.type == "tuple_struct_pattern":
            if written.type == "identifier" and self.text(written) not in ("Some", "Ok", "Err"):
                self.extractor.add_reference(written, struct)
            return [(part, Special(Form.FIELD, (value, struct), str(at))) for at, part in _numbered(inner[1:])]
        found: list[tuple[Node, Expression]] = []
        for field in inner[1:]:
            if name := field.child_by_field_name("name"):
                self.extractor.add_reference(name, Member(Typed(struct), self.text(name)))
                taken = Special(Form.FIELD, (value, struct), self.text(name))
                found.append((field.child_by_field_name("pattern") or name, taken))
        return found


class BlockHandlers(ExtractorPart):
    """The handlers for blocks, closures and the statements that bind local variables."""

    types: TypeReader
    macros: MacroParser
    patterns: PatternBinder
    _matched: dict[int, Expression] = {}
    """The value that each arm of a `match` is matched against."""
    _guarded_until: dict[int, int] = {}
    """Where the variables of each `if let` and `while let` end."""

    def on_block(self, node: Node) -> None:
        self._open_with_value(ScopeKind.BLOCK, node, last_child(node))

    def on_closure(self, node: Node) -> None:
        written, returned = node.child_by_field_name("parameters"), node.child_by_field_name("return_type")
        self._open_with_value(ScopeKind.FUNCTION, node, None if returned else node.child_by_field_name("body"))
        if returned is not None:
            self.bind(RETURNED, Typed(self.types.read(returned)), node.end_byte)
        for position, parameter in enumerate(_patterns(written)):
            declared = parameter.child_by_field_name("type") if parameter.type == "parameter" else None
            pattern = parameter.child_by_field_name("pattern") if declared else parameter
            value = self._declared(declared, self.extractor.lambda_parameter(node, position))
            self.patterns.bind_pattern(pattern, value, parameter.end_byte)

    def on_let(self, node: Node) -> None:
        field = node.child_by_field_name
        value = self._declared(field("type"), self.expression(field("value")))
        self.patterns.bind_pattern(field("pattern"), value, node.end_byte)

    def on_conditional(self, node: Node) -> None:
        condition = node.child_by_field_name("condition")
        body = node.child_by_field_name("consequence") or node.child_by_field_name("body")
        if condition is not None and body is not None and condition.type.startswith("let_"):
            self._guarded_until |= {test.id: body.end_byte for test in (condition, *children(condition))}

    def on_let_condition(self, node: Node) -> None:
        value, until = self.expression(node.child_by_field_name("value")), self._guarded_until.get(node.id)
        self.patterns.bind_pattern(node.child_by_field_name("pattern"), value, node.end_byte, until)

    def on_for(self, node: Node) -> None:
        if value := node.child_by_field_name("value"):
            item = Element(self.expression(value))
            self.patterns.bind_pattern(node.child_by_field_name("pattern"), item, value.end_byte, node.end_byte)

    def on_match(self, node: Node) -> None:
        value = self.expression(node.child_by_field_name("value"))
        self._matched |= {arm.id: value for arm in children(node.child_by_field_name("body"))}

    def on_match_arm(self, node: Node) -> None:
        self._open_with_value(ScopeKind.BLOCK, node, node.child_by_field_name("value"))
        if patterns := _patterns(node.child_by_field_name("pattern")):
            self.patterns.bind_pattern(patterns[0], self._matched.pop(node.id, UNKNOWN), patterns[0].end_byte)

    def on_macro_body(self, tokens: Node) -> None:
        if statements := self.macros.statements(tokens):
            self.bind(RETURNED, self.expression(statements[-1]), tokens.end_byte)

    def _declared(self, written: Node | None, value: Expression) -> Expression:
        if written is None:
            return value
        declared = self.types.read(written)
        return Special(Form.INFERRED, (declared, value)) if "_" in self.text(written) else Typed(declared)

    def _open_with_value(self, kind: ScopeKind, node: Node, last: Node | None) -> None:
        """Open a scope whose value is that of `last`, and bind the value if some expression has asked for it."""
        is_wanted = self.extractor.is_reserved(node)
        self.extractor.open_scope(kind, node)
        if is_wanted and last is not None and not self.extractor.source.endswith(b";", 0, last.end_byte):
            self.bind(RETURNED, self.expression(last), last.end_byte)


class SiteHandlers(ExtractorPart):
    """The handlers for calls, struct literals and references."""

    types: TypeReader
    skip_until: int = 0
    """Paths before this byte are part of a `use` or an attribute, and so are not references."""

    def on_call(self, node: Node) -> None:
        called = node.child_by_field_name("function")
        if called is None:
            return
        arguments = [part for part in children(node.child_by_field_name("arguments")) if part.type != "attribute_item"]
        name, target = last_name(called), self.expression(called)
        self.claimed.add(name.id)
        passed = map(self.expression, arguments)
        site = self.extractor.add_site(EdgeKind.CALLS, node, name, target, passed, (), self.types.arguments(called))
        for position, argument in enumerate(arguments):
            if argument.type == "closure_expression":
                self.extractor.pass_lambda(argument, site, position)

    def on_macro_call(self, node: Node) -> None:
        if called := node.child_by_field_name("macro"):
            name = last_name(called)
            self.claimed.add(name.id)
            target = Special(Form.MACRO, (self.types.read(called),), self.text(name))
            self.extractor.add_site(EdgeKind.CALLS, node, name, target)

    def on_struct_literal(self, node: Node) -> None:
        written = node.child_by_field_name("name")
        if written is None:
            return
        self.claimed.add(last_name(written).id)
        built, names, values = self.types.read(written), [], []
        for initializer in children(node.child_by_field_name("body")):
            is_short = initializer.type == "shorthand_field_initializer"
            if name := children(initializer)[-1] if is_short else initializer.child_by_field_name("field"):
                names.append(self.text(name))
                values.append(self.expression(name if is_short else initializer.child_by_field_name("value")))
                self.extractor.add_reference(name, Member(Typed(built), names[-1]))
        target, arguments = (built.base, built.arguments) if isinstance(built, Applied) else (built, ())
        self.extractor.add_site(EdgeKind.CONSTRUCTS, node, last_name(written), target, values, names, arguments)

    def on_field_access(self, node: Node) -> None:
        name = last_name(node)
        if name.id not in self.claimed and name.type == "field_identifier":
            self.extractor.add_reference(name, self.expression(node))

    def on_path(self, node: Node) -> None:
        if node.start_byte < self.skip_until:
            return
        name, owner = last_name(node), node.child_by_field_name("path")
        if node.type == "scoped_type_identifier":
            self.on_type_name(node)
        elif name.id not in self.claimed:
            self.extractor.add_reference(name, self.types.read(node))
        self.claimed.add(name.id)
        if owner is not None and owner.type in ("identifier", "scoped_identifier"):
            if self.text(last_name(owner))[:1].isupper():
                self.on_type_name(owner)
            self.claimed.add(last_name(owner).id)

    def on_identifier(self, node: Node) -> None:
        if node.id not in self.claimed and node.start_byte >= self.skip_until:
            self.extractor.add_reference(node, Name(self.text(node)))

    def on_type_name(self, path: Node) -> None:
        name = last_name(path)
        if name.id not in self.claimed and self.text(name) not in ("Self", "_"):
            self.extractor.add_site(EdgeKind.REFERENCES, name, name, Special(Form.PATH, (self.types.read(path),)))


def _patterns(node: Node | None) -> list[Node]:
    """Return the patterns directly inside a node, including `_`, which the grammar leaves unnamed."""
    inside = node.children if node else ()
    return [child for child in inside if child.type == "_" or (child.is_named and not child.is_extra)]


def _numbered(patterns: list[Node]) -> list[tuple[int, Node]]:
    """Pair patterns with their positions. Those after `..` count from the end: the last is -2, as -1 means any item."""
    rest = next((position for position, pattern in enumerate(patterns) if pattern.type in _RESTS), len(patterns))
    return [(at if at < rest else at - len(patterns) - 1, pattern) for at, pattern in enumerate(patterns)]


def _is_public(item: Node) -> bool:
    return item.children[0].type == "visibility_modifier"


EXTRACTOR = RustExtractor
