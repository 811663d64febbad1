"""Kotlin's extractor, which records declarations itself, and has parts for blocks, uses and smart casts."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import Any

from tree_sitter import Node, Tree

from ....core.code import EdgeKind, SymbolKind
from ...extraction.expressions import (
    UNKNOWN,
    Applied,
    Defined,
    Either,
    Expression,
    Imported,
    Name,
    Special,
    Typed,
    TypeParameter,
    last_name,
)
from ...extraction.extractor import Extractor, children, last_child
from ...extraction.facts import ENTRY_POINT, FILE_SCOPE, RETURNED, UNLISTED, WILDCARD, Definition, Parameter, ScopeKind
from ...extraction.parsing import parse
from ...languages.spec import Language
from ..java.extract import ABSTRACT, PACKAGE, PRIVATE, STATIC
from . import forms, repairs
from .blocks import Blocks
from .nodes import after, child, parts
from .operators import Operators
from .smart_casts import SmartCasts
from .uses import Uses
from .written_types import Written, array_of, not_null, without

_KINDS = {"interface": SymbolKind.INTERFACE, "enum": SymbolKind.ENUM}
_TRAITS = frozenset(
    {
        PRIVATE,
        forms.ACTUAL,
        forms.DATA,
        forms.EXPECT,
        forms.INNER,
        forms.OPEN,
        forms.OVERRIDE,
        forms.SUSPEND,
        forms.VARIABLE,
    }
)
_JVM_NAME = re.compile(r'JvmName\(\s*(?:name\s*=\s*)?"([^"]+)"')
_CONTEXT_RECEIVERS = re.compile(rb"\n[ \t]*+context\([A-Z][^:()\n]*+\)")
_LONG_ANNOTATION = re.compile(rb"@[\w.]++\([^\n]*+(?<!\))\n")
_ANNOTATED_CONSTRUCTOR = re.compile(rb"[^({]*?@(?!JvmOverloads|PublishedApi|Deprecated|Suppress)")
_MOST_CORRECTIONS = 3
_ACCESSORS = ("getter", "setter")


class KotlinExtractor(Extractor):
    """The members of a companion object count as those of its class, and a class stands for its primary constructor."""

    def __init__(self, language: Language, source: bytes) -> None:
        super().__init__(language, source)
        self.reader = Written(source)
        casts, self.operators = SmartCasts(self, self.reader), Operators(self)
        self.blocks = Blocks(self, self.reader, casts, self.operators)
        self.uses = Uses(self, self.reader, casts, self.operators, self.blocks)
        self.handlers = casts, self.operators, self.blocks, self.uses
        self._companions: set[int] = set()
        self._package, self._top_level = "", FILE_SCOPE
        self._exports_to_javascript = b"JsExport" in source

    def parse(self) -> Tree:
        readable, self.reader.blanked = repairs.simplified(repairs.respelled(self.source))
        tree = parse(self.language.grammar, readable)
        for _ in range(_MOST_CORRECTIONS):  # One correction may bring the next fault to light.
            if (correct := repairs.corrected(readable, tree)) == readable:
                break
            readable, tree = correct, parse(self.language.grammar, correct)
        return tree

    def read_expression(self, node: Node) -> Expression:
        return self.uses.read(node)

    def finish(self) -> None:
        """List the declarations under the keys by which other files find them."""
        if _CONTEXT_RECEIVERS.search(self.source):  # They are not read, so any call may have an unknown receiver.
            self.bind(forms.THIS, Special(forms.LAMBDA_RECEIVER, (UNKNOWN,)), 1, scope=FILE_SCOPE)
        for index, definition in enumerate(self.definitions):
            for key in self._keys(definition):
                self.bind(key, Defined(index), scope=FILE_SCOPE)

    def _keys(self, definition: Definition) -> Iterator[str]:
        name, kind = definition.name, definition.kind
        if kind is SymbolKind.FIELD or kind is SymbolKind.CONSTANT:
            yield forms.PROPERTY + name
        if kind is SymbolKind.TYPE_ALIAS and definition.type:
            yield forms.ALIAS_OF + self._own_name(not_null(definition.type))
        if definition.outer_scope != self._top_level or kind is SymbolKind.NAMESPACE:
            return
        if PRIVATE in definition.traits:
            yield forms.IN_FILE + name
            return
        extended = self._own_name(definition.bases[0]) if forms.EXTENSION in definition.traits else ""
        if forms.EXTENSION in definition.traits and extended in ("", "Companion", *definition.type_parameters):
            extended = "Any"
        yield (key := f"{forms.IN_PACKAGE}{self._package}.{name}")
        yield key + forms.ON + extended
        if kind is SymbolKind.FUNCTION or kind is SymbolKind.CONSTANT:
            yield forms.IN_FACADE + name

    def _own_name(self, written: Expression) -> str:
        """Return the last name of a type, before any import has renamed it."""
        name = last_name(written)
        imports = (binding.value for binding in self.scopes[FILE_SCOPE].names.get(name, ()))
        return next((imported.name for imported in imports if type(imported) is Imported), name)

    def on_file_annotation(self, node: Node) -> None:
        if found := _JVM_NAME.search(self.text(node)):
            self.bind(forms.FACADE, Imported(found[1]), scope=FILE_SCOPE)

    def on_package(self, node: Node) -> None:
        path = child(node, "identifier")
        if path is None or node.parent is None or not (names := self._path(path)):
            return
        self._package = ".".join(names)
        self.bind(PACKAGE, Imported(self._package), scope=FILE_SCOPE)
        qualifier = ".".join(names[:-1])
        kind, traits = SymbolKind.NAMESPACE, (UNLISTED,)
        index = self.define(kind, node, path, name=names[-1], qualifier=qualifier, bind=False, traits=traits)
        _extend(self.definitions[index], node.parent.children[-1])
        self._top_level = self.open_scope(ScopeKind.NAMESPACE, node, index, self.definitions[index].end)

    def on_import(self, node: Node) -> None:
        written = parts(node)
        if (path := written.get("identifier")) is None or not (names := self._path(path)):
            return
        if "wildcard_import" in written:
            self.bind(WILDCARD, Imported(".".join(names)), scope=FILE_SCOPE)
            return
        imported = Imported(".".join(names[:-1]), names[-1])
        self.bind(self.reader.name(last_child(written.get("import_alias"))) or names[-1], imported, scope=FILE_SCOPE)
        self.add_site(EdgeKind.IMPORTS, node, path, imported)

    def on_class(self, node: Node) -> None:
        written = parts(node)
        is_literal = node.type == "object_literal"
        name = written.get("object" if is_literal else "type_identifier")
        if name is None:
            return
        kind = next((kind for word, kind in _KINDS.items() if word in written), SymbolKind.CLASS)
        words = {forms.OBJECT: "object", forms.FUNCTIONAL: "fun", forms.PRIMARY: "primary_constructor"}
        traits = [trait for trait, word in words.items() if word in written]
        if forms.PRIMARY in traits and _ANNOTATED_CONSTRUCTOR.match(self.source, name.end_byte):
            traits.append(ENTRY_POINT)
        bases = self._bases(node)
        if kind is SymbolKind.ENUM:
            bases = (Applied(Name("Enum"), (Name(self.reader.name(name)),)), *bases)
        body = written.get("class_body") or written.get("enum_class_body")
        own_name = "<object>" if is_literal else ""
        index = self._declare(kind, node, name, traits, name=own_name, body=body, bases=bases, bind=not is_literal)
        self.open_scope(ScopeKind.CLASS, node, index)
        self._bind_type_parameters(self.definitions[index], written)

    def on_companion(self, node: Node) -> None:
        """Open a scope that has no definition, so that the code inside is known to have no instance of the class."""
        if self.current.kind is ScopeKind.CLASS:
            self.bind(self.reader.name(child(node, "type_identifier")) or "Companion", Special(forms.COMPANION))
            for base in self._bases(node):
                self.bind(forms.COMPANION_BASES, Typed(base))
            self._companions.add(self.open_scope(ScopeKind.NAMESPACE, node))

    def on_class_parameter(self, node: Node) -> None:
        written, cls = parts(node), self.opener(self.scope)
        if cls is None or (name := written.get("simple_identifier")) is None:
            return
        declared, default = self.reader.declared_type(node) or UNKNOWN, after(node, "=")
        is_variadic = "vararg" in self.text(written.get("modifiers")).split()
        cls.parameters += (Parameter(self.reader.name(name), declared, default is not None, is_variadic),)
        traits = [] if "binding_pattern_kind" in written else [forms.PARAMETER]
        self._declare(SymbolKind.FIELD, node, name, traits, type=array_of(declared) if is_variadic else declared)
        self.blocks.expect(default, Typed(declared))

    def on_enum_entry(self, node: Node) -> None:
        written, cls = parts(node), self.opener(self.scope)
        if cls is None or (name := written.get("simple_identifier")) is None:
            return
        enum, arguments = Name(cls.name), written.get("value_arguments")
        self.uses.add_constructor_call(node, name, Typed(enum), arguments)
        if body := written.get("class_body"):
            index = self._declare(SymbolKind.CLASS, node, name, [forms.OBJECT], body=body, bases=(enum,))
        else:
            index = self._declare(SymbolKind.CONSTANT, node, name, [], body=arguments, type=enum, value=None)
        self.open_scope(ScopeKind.CLASS if body else ScopeKind.BLOCK, node, index)

    def on_alias(self, node: Node) -> None:
        written = parts(node)
        if name := written.get("type_identifier"):
            index = self._declare(SymbolKind.TYPE_ALIAS, node, name, [], type=self.reader.type(after(node, "=")))
            self.open_scope(ScopeKind.BLOCK, node, index)
            self._bind_type_parameters(self.definitions[index], written)

    def on_function(self, node: Node) -> None:
        written = parts(node)
        if node.type == "secondary_constructor":
            kind, name, body = SymbolKind.CONSTRUCTOR, written.get("constructor"), written.get("{")
        else:
            is_member = self.current.kind is ScopeKind.CLASS or self.scope in self._companions
            kind = SymbolKind.METHOD if is_member else SymbolKind.FUNCTION
            name, body = written.get("simple_identifier"), written.get("function_body")
        if name is None:
            return
        returned = (
            None if kind is SymbolKind.CONSTRUCTOR else self.reader.declared_type(node) or self._implied_type(body)
        )
        index = self._declare(kind, node, name, [] if body else [ABSTRACT], body=body, type=returned)
        self.open_scope(ScopeKind.FUNCTION, node, index)
        definition = self.definitions[index]
        self._bind_type_parameters(definition, written)
        self._bind_receiver(definition, written)
        definition.parameters = self.blocks.bind_parameters(written.get("function_value_parameters"))
        self.blocks.give(after(body, "="), returned)

    def on_property(self, node: Node) -> None:
        if self.current.kind >= ScopeKind.FUNCTION:
            self.blocks.declare_local(node)
            return
        written = parts(node)
        variable = written.get("variable_declaration")
        if (name := child(variable, "simple_identifier")) is None:
            return
        is_field = self.current.kind is ScopeKind.CLASS or self.scope in self._companions
        kind = SymbolKind.FIELD if is_field else SymbolKind.CONSTANT
        declared, value = self.reader.declared_type(variable), after(node, "=")
        index = self._declare(kind, node, name, [], body=value, type=declared, value=None)
        definition = self.definitions[index]
        _extend(definition, _last_accessor(node))
        self.open_scope(ScopeKind.BLOCK, node, index, definition.end)
        self._bind_type_parameters(definition, written)
        self._bind_receiver(definition, written)
        self.blocks.give(value, declared)
        if delegate := written.get("property_delegate"):
            self.bind(
                RETURNED, self.operators.delegated(delegate, forms.VARIABLE in definition.traits), delegate.end_byte
            )

    def on_accessor(self, node: Node) -> None:
        holder, declaration = self.scope, self.opener(self.scope)
        if declaration is None:
            return
        self._bind_jvm_name(self.current.owner, self.text(child(node, "modifiers")), node.type)
        self.open_scope(ScopeKind.FUNCTION, node)
        held = Typed(declaration.type) if declaration.type else Defined(self.current.owner)
        self.bind("field", Either((held,)))
        if name := child(child(node, "parameter_with_optional_type"), "simple_identifier"):
            self.blocks.declare(name, Either((held,)), 0)
        elif value := after(child(node, "function_body"), "="):
            declaration.type = declaration.type or self.reader.declared_type(node)
            self.blocks.give(value, declaration.type, holder)

    def on_initializer(self, node: Node) -> None:
        self.open_scope(ScopeKind.FUNCTION, node)

    def _declare(self, kind: SymbolKind, node: Node, named: Node, traits: Iterable[str], **details: Any) -> int:
        annotations = [part for part in children(child(node, "modifiers")) if part.type == "annotation"]
        header, annotated = self.source[node.start_byte : named.start_byte].decode("utf-8", "replace"), ""
        for annotation in map(self.text, annotations):
            header, annotated = header.replace(annotation, " ", 1), annotated + annotation
        every = {*traits, *_TRAITS.intersection(header.split())}
        if forms.JVM_OVERLOADS in annotated:
            every.add(forms.JVM_OVERLOADS)
        if "Deprecated" in annotated and re.search(r"\bHIDDEN\b", annotated):
            every.add(forms.HIDDEN)
        if (self._exports_to_javascript and PRIVATE not in every) or self._has_lost_annotations(node):
            every.add(ENTRY_POINT)
        if self.scope in self._companions:
            every.add(STATIC)
            details["scope"] = self.current.parent
            if forms.OVERRIDE in every:  # The companion's bases may be from outside, and are not those of its class.
                every.add(ENTRY_POINT)
        details["name"] = details.get("name") or self.reader.name(named)
        index = self.define(kind, node, named, traits=tuple(sorted(every)), **details)
        self._bind_jvm_name(index, annotated, "")
        return index

    def _has_lost_annotations(self, node: Node) -> bool:
        """Tell whether a top-level declaration follows annotations that were blanked, or read as an expression."""
        if self.scope != self._top_level:
            return False
        before = node.prev_named_sibling
        start = 0 if before is None else before.start_byte if before.type == "prefix_expression" else before.end_byte
        return bool(_LONG_ANNOTATION.search(self.source, start, node.start_byte))

    def _bind_jvm_name(self, index: int, annotations: str, accessor: str) -> None:
        for found in _JVM_NAME.finditer(annotations):
            is_setter = accessor == "setter" or annotations.endswith("set:", 0, found.start())
            definition = self.definitions[index]
            definition.traits += (f"{forms.JVM_NAME}{'=' if is_setter else ''}{found[1]}",)
            self.bind(forms.RENAMED + found[1], Defined(index), scope=FILE_SCOPE)
            if definition.outer_scope == self._top_level:
                self.bind(forms.IN_FACADE + found[1], Defined(index), scope=FILE_SCOPE)
            else:
                self.bind(forms.JVM_NAME + found[1], Defined(index), scope=definition.outer_scope)

    def _bind_receiver(self, definition: Definition, written: dict[str, Node]) -> None:
        if extended := self.reader.type(written.get("receiver_type")):
            definition.traits += (forms.EXTENSION,)
            definition.bases = (not_null(extended),)
            self.bind(forms.THIS, Typed(extended))

    def _bind_type_parameters(self, definition: Definition, written: dict[str, Node]) -> None:
        bounds: dict[str, list[Expression]] = {}
        for clause in (*children(written.get("type_parameters")), *children(written.get("type_constraints"))):
            limits = bounds.setdefault(self.reader.name(child(clause, "type_identifier")), [])
            if bound := self.reader.declared_type(clause):
                limits.append(not_null(bound))
        definition.type_parameters = tuple(bounds)
        # The bound of a class's parameter is read at the class's start, where nothing is inherited yet.
        start = definition.start + 1 if self.current.kind is ScopeKind.CLASS else 0
        # A bound may name the parameters before it, and those whose own bounds have no arguments.
        waiting = [
            name
            for name, limits in bounds.items()
            if any(type(bound) is not Name or bound.name in bounds for bound in limits)
        ]
        for name, limits in bounds.items():
            acyclic = tuple(without(bound, tuple(waiting)) for bound in limits)
            waiting = [other for other in waiting if other != name]
            self.bind(name, TypeParameter(name, Either(acyclic) if limits else None), start)

    def _bases(self, node: Node) -> tuple[Expression, ...]:
        specifiers = (part for part in node.named_children if part.type == "delegation_specifier")
        inside = (
            part.named_children[0] for part in specifiers if part.named_children and not self.reader.is_delegate(part)
        )
        wrapped = ("constructor_invocation", "explicit_delegation")
        return tuple(self.reader.type(base.child(0) if base.type in wrapped else base) or UNKNOWN for base in inside)

    def _implied_type(self, body: Node | None) -> Expression | None:
        return None if after(body, "=") else forms.UNIT

    def _path(self, node: Node) -> list[str]:
        self.claimed.update(part.id for part in node.named_children)
        return [self.reader.name(part) for part in children(node)]


def _last_accessor(node: Node) -> Node:
    """Return a property's last accessor. The grammar leaves those on lines of their own outside the property."""
    following = node.next_named_sibling
    while following is not None and (following.is_extra or following.type in _ACCESSORS):
        node = node if following.is_extra else following
        following = following.next_named_sibling
    return node


def _extend(definition: Definition, last: Node) -> None:
    row, column = last.end_point
    definition.end = max(definition.end, last.end_byte)
    definition.end_line = max(definition.end_line, row + bool(column))


EXTRACTOR = KotlinExtractor
