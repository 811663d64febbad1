"""Rust's items: modules, `use` trees, types, impl blocks, functions and macros."""

from __future__ import annotations

from typing import Any

from tree_sitter import Node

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
    Expression,
    Member,
    Name,
    Special,
    Typed,
    TypeParameter,
)
from ...extraction.extractor import parts
from ...extraction.facts import FILE_SCOPE, NONE, WILDCARD, Parameter, ScopeKind
from ...languages.spec import Language
from .bodies import USE, BodyExtractor
from .reading import EXTERN_PREFIX, below, last_name

MODULE_FILE = "module file"
"""The form of `Special` for `mod name;`. Its text is the file's path, without `.rs` unless `#[path]` gave it."""

# Traits of a definition.
PUBLIC = "pub"
IMPL = "impl"
VARIANT = "variant"
TAKES_SELF = "self"
FOR_REFERENCE = "for reference"
EXPORTED = "macro_export"
CONDITION = "#[cfg("
"""Starts a trait that is a whole attribute."""

BLANKET = "T"
"""The name of an impl block for any type, whatever it calls that type."""

_KINDS = {"enum_item": SymbolKind.ENUM, "trait_item": SymbolKind.INTERFACE}
_PATH_ATTRIBUTE = regex(r'\bpath\s*=\s*"([^"]+)"')
_ONLY_COMMENTS = regex(rb"(?:\s|//[^\n]*)*+")


def impl_name(type_name: str) -> str:
    return f"impl {type_name}"


def generic_key(name: str) -> str:
    """What a scope keeps a type parameter under, apart from its members and variables."""
    return f"<type {name}>"


def module_key(path: str) -> str:
    """What a file keeps its `mod` declarations under, by the name of the file that each leads to."""
    return f"<mod {path.removesuffix('.rs').removesuffix('/mod').rpartition('/')[2]}>"


class RustExtractor(BodyExtractor):
    def __init__(self, language: Language, source: bytes) -> None:
        super().__init__(language, source)
        self._attributes: list[Node] = []

    def finish(self) -> None:
        """Until now an impl block has had its type's qualified name, so that its methods are `Type::method`."""
        for definition in self.definitions:
            if IMPL in definition.traits:
                definition.qualified = definition.qualified.removesuffix(definition.name) + impl_name(definition.name)
                definition.name = impl_name(definition.name)

    def on_attribute(self, node: Node) -> None:
        self._attributes = self._attributes_of(node)
        self._attributes.append(node)
        self.read_until = node.end_byte

    def on_use(self, node: Node) -> None:
        self.read_until = node.end_byte
        pending: list[tuple[Node | None, Expression | None, int]] = [(node.child_by_field_name("argument"), None, 0)]
        while pending:
            tree, prefix, depth = pending.pop()
            if tree is None or depth > limits.EXPRESSION_DEPTH:
                continue
            field = tree.child_by_field_name
            if tree.type == "scoped_use_list":
                pending.append((field("list"), self._path_after(prefix, field("path")), depth + 1))
            elif tree.type == "use_list":
                pending += ((one, prefix, depth) for one in parts(tree))
            elif tree.type == "use_wildcard":
                self._use(node, tree, WILDCARD, self._path_after(prefix, next(iter(parts(tree)), None)))
            elif isinstance(path := self._path_after(prefix, field("path") if field("alias") else tree), Name | Member):
                self._use(node, tree, self.text(field("alias")) or path.name.removeprefix(EXTERN_PREFIX), path)

    def on_extern_crate(self, node: Node) -> None:
        name = self.text(node.child_by_field_name("name"))
        crate = Name("crate" if name == "self" else EXTERN_PREFIX + name)
        self._use(node, node, self.text(node.child_by_field_name("alias")) or name, crate)

    def on_module(self, node: Node) -> None:
        name, body = self.text(node.child_by_field_name("name")), node.child_by_field_name("body")
        if body is not None:
            self._define_item(SymbolKind.NAMESPACE, node, ScopeKind.NAMESPACE)
            return
        written = [path for one in self._attributes_of(node) for path in _PATH_ATTRIBUTE.findall(self.text(one))]
        for path in written or [name.removeprefix("r#")]:
            declared = Special(MODULE_FILE, (), path)
            self._use(node, node, name, declared)
            self.bind(module_key(path), declared, scope=FILE_SCOPE)

    def on_type(self, node: Node) -> None:
        body, bounds = node.child_by_field_name("body"), node.child_by_field_name("bounds")
        bases = tuple(one for one in map(self.type, parts(bounds)) if one != UNKNOWN)
        index = self._define_item(_KINDS.get(node.type, SymbolKind.CLASS), node, ScopeKind.CLASS, bases=bases)
        self.bind(generic_key("Self"), TypeParameter("Self", RECEIVER) if node.type == "trait_item" else RECEIVER)
        if index == NONE or body is None:
            return
        definition = self.definitions[index]
        if body.type == "ordered_field_declaration_list":
            definition.parameters = self._fields(body)
        elif body.type == "field_declaration_list":
            for field in parts(body):
                if name := field.child_by_field_name("name"):
                    self.define(SymbolKind.FIELD, field, name, type=self.type(field.child_by_field_name("type")))
        # To the resolver, an associated type is one more parameter of its trait.
        associated = (one.child_by_field_name("name") for one in parts(body) if one.type == "associated_type")
        definition.type_parameters += tuple(map(self.text, associated))

    def on_variant(self, node: Node) -> None:
        fields = self._fields(node.child_by_field_name("body"))
        self._define_item(SymbolKind.CONSTANT, node, None, (VARIANT, PUBLIC), parameters=fields)

    def on_impl(self, node: Node) -> None:
        written, trait = node.child_by_field_name("type"), node.child_by_field_name("trait")
        if written is None:
            return
        target = self.type(written)
        head = target.options[0] if isinstance(target, Either) and target.options else target
        head = head.base if isinstance(head, Applied) else head
        name = head.name if isinstance(head, Name | Member) else head.type if isinstance(head, Builtin) else "_"
        is_blanket = isinstance(head, Name) and name in self._generics(node)
        index = self.define(
            SymbolKind.NAMESPACE,
            node,
            node,
            body=node.child_by_field_name("body"),
            name="pointer" if written.type == "pointer_type" else BLANKET if is_blanket else name,
            bind=False,
            type=target,
            bases=() if trait is None else (self.type(trait),),
            traits=(IMPL, *[FOR_REFERENCE] * (written.type == "reference_type"), *self._conditions(node)),
        )
        self.open_scope(ScopeKind.CLASS, node, index)
        self.definitions[index].type_parameters = self._bind_generics(node)
        self.bind(generic_key("Self"), Typed(target))

    def on_alias(self, node: Node) -> None:
        written, bounds = node.child_by_field_name("type"), node.child_by_field_name("bounds")
        name = self.text(node.child_by_field_name("name"))
        meaning = self.type(written) if node.type == "type_item" else TypeParameter(name, self.type(bounds))
        self._define_item(SymbolKind.TYPE_ALIAS, node, ScopeKind.CLASS, type=meaning)

    def on_function(self, node: Node) -> None:
        declared = [one for one in parts(node.child_by_field_name("parameters")) if one.type.endswith("parameter")]
        patterns = [one.child_by_field_name("pattern") or one.children[-1] for one in declared]
        written = [one.child_by_field_name("type") for one in declared]
        types = [Name("Self") if one is None else self.type(one) for one in written]
        takes_self = bool(patterns) and patterns[0].type == "self"
        parameters = tuple(Parameter(self.text(one), type) for one, type in zip(patterns, types, strict=True))
        returned = node.child_by_field_name("return_type")
        self._define_item(
            SymbolKind.METHOD if self.scopes[self.scope].kind is ScopeKind.CLASS else SymbolKind.FUNCTION,
            node,
            ScopeKind.FUNCTION,
            (TAKES_SELF,) if takes_self else (),
            type=None if returned is None else self.type(returned),
            parameters=parameters[takes_self:],
        )
        for parameter, pattern, declared_type in zip(declared, patterns, types, strict=True):
            self.bind_pattern(pattern, Typed(declared_type), parameter.end_byte)

    def on_constant(self, node: Node) -> None:
        written = self.type(node.child_by_field_name("type"))
        self._define_item(SymbolKind.CONSTANT, node, ScopeKind.BLOCK, type=written, value=None)

    def on_macro(self, node: Node) -> None:
        is_exported = any(EXPORTED in self.text(one) for one in self._attributes_of(node))
        index = self._define_item(SymbolKind.MACRO, node, ScopeKind.FUNCTION, (EXPORTED,) * is_exported, bind=False)
        if index != NONE:
            definition = self.definitions[index]
            self.bind(f"{definition.name}!", Defined(index), scope=definition.outer_scope)

    def _define_item(
        self, kind: SymbolKind, node: Node, opens: ScopeKind | None, traits: tuple[str, ...] = (), **details: Any
    ) -> int:
        """`NONE` for an item with no name of its own, as in a macro. Its scope is opened all the same."""
        field = node.child_by_field_name
        name, index = field("name"), NONE
        if name is not None and self.text(name)[:1] not in ("", "$") and self.text(name) != "_":
            body = field("body") or field("value") or (name.next_sibling if kind is SymbolKind.MACRO else None)
            traits += (PUBLIC,) * _is_public(node) + self._conditions(node)
            index = self.define(kind, node, name, body=body, traits=traits, **details)
            for first in self._attributes_of(node)[:1]:
                self.definitions[index].start = first.start_byte
                self.definitions[index].start_line = first.start_point[0] + 1
        if opens is not None:
            self.open_scope(ScopeKind.BLOCK if index == NONE else opens, node, index)
            generics = self._bind_generics(node)
            if index != NONE:
                self.definitions[index].type_parameters = generics
        return index

    def _conditions(self, node: Node) -> tuple[str, ...]:
        written = ("".join(self.text(attribute).split()) for attribute in self._attributes_of(node))
        return tuple(one for one in written if one.startswith(CONDITION))

    def _attributes_of(self, node: Node) -> list[Node]:
        last = self._attributes[-1].end_byte if self._attributes else None
        is_next = last is not None and _ONLY_COMMENTS.fullmatch(self.source, last, node.start_byte)
        return self._attributes if is_next else []

    def _fields(self, body: Node | None) -> tuple[Parameter, ...]:
        """Those of a tuple are named by their positions."""
        if body is not None and body.type == "ordered_field_declaration_list":
            types = enumerate(body.children_by_field_name("type"))
            return tuple(Parameter(str(position), self.type(one)) for position, one in types)
        fields = (one.child_by_field_name for one in parts(body) if one.type == "field_declaration")
        return tuple(Parameter(self.text(field("name")), self.type(field("type"))) for field in fields)

    def _generics(self, item: Node) -> dict[str, list[Expression]]:
        """Each type parameter with its bounds, including an outer one to which a `where` clause adds some."""
        bounds: dict[str, list[Expression]] = {}
        for parameter in parts(item.child_by_field_name("type_parameters")):
            if parameter.type in ("type_parameter", "const_parameter") and (
                name := parameter.child_by_field_name("name")
            ):
                self.claimed.add(name.id)
                bounds[self.text(name)] = [self.type(parameter.child_by_field_name("bounds"))]
        outer = self.scopes[self.scopes[self.scope].parent].names
        for predicate in (one for clause in item.children if clause.type == "where_clause" for one in parts(clause)):
            name = self.text(predicate.child_by_field_name("left"))
            for binding in () if name in bounds or name == "Self" else outer.get(generic_key(name), ()):
                if isinstance(binding.value, TypeParameter) and binding.value.bound:
                    bounds[name] = [binding.value.bound]
            bounds.get(name, []).append(self.type(predicate.child_by_field_name("bounds")))
        return bounds

    def _bind_generics(self, item: Node) -> tuple[str, ...]:
        generics = self._generics(item)
        for name, bounds in generics.items():
            self.bind(generic_key(name), TypeParameter(name, Either(tuple(bounds))))
        return tuple(generics)

    def _path_after(self, prefix: Expression | None, path: Node | None) -> Expression | None:
        if path is None or prefix is None:
            return prefix or (self.type(path) if path else None)
        for step in self.text(path).split("::")[: limits.EXPRESSION_DEPTH]:
            prefix = prefix if step.strip() == "self" else below(prefix, step.strip())
        return prefix

    def _use(self, declaration: Node, tree: Node, name: str, path: Expression | None) -> None:
        if path is not None:
            self.bind(name, Special(USE, (path,), PUBLIC if _is_public(declaration) else ""))
            self.add_site(EdgeKind.IMPORTS, tree, last_name(tree), path)


def _is_public(item: Node) -> bool:
    return item.children[0].type == "visibility_modifier"


EXTRACTOR = RustExtractor
