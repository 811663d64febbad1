"""C#'s namespaces, usings, types and members."""

from __future__ import annotations

import re
from bisect import bisect_right
from typing import Any

from tree_sitter import Node, Tree

from ....core.code import EdgeKind, SymbolKind
from ...extraction.expressions import (
    SUPER,
    UNKNOWN,
    Builtin,
    Defined,
    Either,
    Expression,
    Name,
    Special,
    Typed,
    TypeParameter,
)
from ...extraction.extractor import Extractor
from ...extraction.facts import CALLS, DECLARATION, FILE_SCOPE, NONE, UNLISTED, Definition, Facts, Parameter, ScopeKind
from ..spec import Language
from . import forms
from .bodies import LocalsReader, SiteReader, is_inferred
from .context import ContextReader
from .conventions import CONVENTIONS
from .expressions import ExpressionReader
from .forms import EXPLICIT, EXTENSION, PARTIAL, PRIVATE, PROTECTED, STATIC, STRUCT
from .parsing import Branches, legacy_bounds, parse_csharp
from .syntax import children, first_child, last_operand

_KINDS = {"interface_declaration": SymbolKind.INTERFACE, "enum_declaration": SymbolKind.ENUM}
_TRAITS = {word: word for word in (STATIC, PARTIAL, forms.OVERRIDE, forms.SEALED, forms.FILE_LOCAL)}
_TRAITS |= {"const": STATIC}
_BODIES = ("block", "arrow_expression_clause", "declaration_list", "accessor_list", "enum_member_declaration_list")
# The names of the functions that have none in the source, and the token that stands in its place.
_UNNAMED = {
    "destructor_declaration": ("~Finalize", "identifier"),
    "operator_declaration": ("operator", "operator"),
    "conversion_operator_declaration": ("operator", "operator"),
    "indexer_declaration": (forms.INDEXER, "this"),
}
_CONSTRAINTS = {STRUCT: Builtin("ValueType"), "unmanaged": Builtin("ValueType"), "class": Builtin("Object")}

_SCANNING = re.compile(
    rb"\.(?:Get(?:Exported)?Types\(|(?:Defined|Exported)Types\b|AddClasses\(|RegisterAssembly|\w{0,30}From\w{0,9}Assembl)"
)
_PRIORITY = re.compile(rb"OverloadResolutionPriority\((-?\d{1,9})\)")
# The attributes of a type by which no framework finds its methods.
_DESCRIPTIVE = re.compile(
    CONVENTIONS.inert_decorators
    + r"|Serializable|StructLayout|AttributeUsage|CLSCompliant|GeneratedCode|CompilerGenerated|PublicAPI|Requires\w+|"
    r"\w*SuppressMessage|(?:Data|Proto)Contract|Json\w+|Xml\w+|TypeConverter|Table|Test\w+|Collection|Trait|Category"
)

Parts = dict[str, Node]
"""A declaration's children, by type."""


class CSharpExtractor(Extractor):
    def __init__(self, language: Language, source: bytes) -> None:
        super().__init__(language, source)
        self._reader = ExpressionReader(self)
        self._context = ContextReader(self, self._reader)
        self._branches = Branches(source)
        self._locals = LocalsReader(self, self._reader, self._context, self._branches)
        self._sites = SiteReader(self, self._reader, self._context)
        self.handlers = self._locals, self._sites
        self._inert: list[tuple[int, int]] = []
        self._extension: Node | None = None
        """The latest `extension(…) { … }` block."""

    def parse(self) -> Tree:
        return parse_csharp(self.source)

    def extract(self, tree: Tree) -> Facts:
        if _SCANNING.search(self.source):
            self.bind(forms.SCANS_ASSEMBLIES, UNKNOWN)
        facts = super().extract(tree)
        facts.inert = self._inert
        if bounds := legacy_bounds(self.source):
            for definition in self.definitions:
                if bisect_right(bounds, definition.name_start) % 2 and bisect_right(bounds, definition.end - 1) % 2:
                    definition.traits += (forms.LEGACY,)
        return facts

    def on_directive(self, node: Node) -> None:
        """Pass over a directive, whose words name no definition."""
        self._inert.append(node.byte_range)
        pending = [node]
        while pending:
            self.claimed.add(pending[-1].id)
            pending += pending.pop().named_children

    def read_expression(self, node: Node) -> Expression:
        return self._reader.read(node)

    def on_namespace(self, node: Node) -> None:
        name, body = node.child_by_field_name("name"), node.child_by_field_name("body")
        if name is None:
            return
        self._claim_path(name)
        self._inert.append(name.byte_range)
        outer, _, last = "".join(self.text(name).split()).rpartition(".")
        details: dict[str, Any] = {"name": last, "qualifier": outer, "bind": False, "traits": (UNLISTED,)}
        index = self.define(SymbolKind.NAMESPACE, node, name, body=body, **details)
        definition = self.definitions[index]
        if body is None and node.parent is not None:
            final = node.parent.children[-1]
            definition.end = final.end_byte
            definition.end_line = max(definition.end_line, final.end_point[0] + bool(final.end_point[1]))
        self.open_scope(ScopeKind.NAMESPACE, node, index, definition.end)

    def on_using(self, node: Node) -> None:
        alias, path = node.child_by_field_name("name"), last_operand(node)
        if path is None:
            return
        words = {child.type for child in node.children}
        form = forms.USING_ALIAS if alias else forms.USING_STATIC if STATIC in words else forms.USING
        self._claim_path(path)
        using = Special(form, (self._reader.type(path),), self._reader.name(alias))
        if alias is not None:
            self.claimed.add(alias.id)
        if form == forms.USING:
            self._inert.append(path.byte_range)
        else:
            self.add_site(EdgeKind.IMPORTS, node, path.child_by_field_name("name") or path, using.operands[0])
        if "global" in words:
            name = forms.GLOBAL_ALIAS if alias else forms.GLOBAL_USING
            self.define(SymbolKind.NAMESPACE, node, path, name=name, bind=False, value=using)
        else:
            self.bind(forms.USINGS, using)

    def _claim_path(self, path: Node | None) -> None:
        while path is not None:
            self.claimed.update(part.id for part in (path, *path.named_children))
            path = path.child_by_field_name("qualifier")

    def on_class(self, node: Node) -> None:
        name, parts = node.child_by_field_name("name"), _parts(node)
        if name is None:
            return
        kind = _KINDS.get(node.type, SymbolKind.CLASS)
        is_struct = kind is SymbolKind.ENUM or STRUCT in parts
        definition = self._open_type(kind, node, name, parts, *[STRUCT] if is_struct else [])
        bases = [Builtin("Enum")] if kind is SymbolKind.ENUM else self._read_bases(parts.get("base_list"))
        definition.bases = tuple(bases)
        if listed := parts.get("parameter_list"):
            definition.traits += (forms.PRIMARY,)
            definition.parameters = self._parameters(listed)
            traits = (UNLISTED,) if node.type == "record_declaration" else (UNLISTED, PRIVATE)
            traits = traits[1:] if PARTIAL in definition.traits else traits
            for (whole, parameter_name, _), parameter in zip(_listed(listed), definition.parameters, strict=True):
                self._define_variable(SymbolKind.FIELD, whole, parameter_name, None, parameter.type, traits)

    def on_delegate(self, node: Node) -> None:
        if name := node.child_by_field_name("name"):
            definition = self._open_type(SymbolKind.TYPE_ALIAS, node, name, _parts(node))
            definition.type = self._reader.type(node.child_by_field_name("type"))
            definition.parameters = self._parameters(node.child_by_field_name("parameters"))

    def _open_type(self, kind: SymbolKind, node: Node, name: Node, parts: Parts, *traits: str) -> Definition:
        outer = self.scope
        words = self._reader.modifiers(node)
        written = tuple(_TRAITS[word] for word in words if word in _TRAITS)
        written += () if "public" in words else (forms.INTERNAL,)
        if "attribute_list" in parts and not all(map(_DESCRIPTIVE.fullmatch, self._attribute_names(node))):
            written += (forms.REGISTERED,)
        own_name = self._reader.name(name)
        index = self.define(kind, node, name, body=_body(parts), bind=False, traits=written + traits)
        self.open_scope(ScopeKind.BLOCK if kind is SymbolKind.TYPE_ALIAS else ScopeKind.CLASS, node, index)
        definition = self.definitions[index]
        definition.type_parameters = self._bind_type_parameters(node, parts)
        for parameter in children(parts.get("type_parameter_list")):
            if variance := next((child.type for child in parameter.children if child.type in ("in", "out")), None):
                definition.traits += (f"{variance} {self._reader.name(parameter.child_by_field_name('name'))}",)
        if self.scopes[outer].kind is ScopeKind.CLASS:
            self.bind(forms.generic_name(own_name, len(definition.type_parameters)), Defined(index), scope=outer)
        return definition

    def _attribute_names(self, node: Node) -> list[str]:
        attributes = (inner for child in children(node) if child.type == "attribute_list" for inner in children(child))
        names = filter(None, (attribute.child_by_field_name("name") for attribute in attributes))
        return [self.text(name).rpartition(".")[2].removesuffix("Attribute") for name in names]

    def _read_bases(self, listed: Node | None) -> list[Expression]:
        """Return a class's bases, and record the call that its primary constructor makes."""
        bases: list[Node] = []
        for child in children(listed):
            for part in children(child) if child.type == "primary_constructor_base_type" else [child]:
                if part.type != "argument_list":
                    bases.append(part)
                elif bases:
                    self._sites.add_call(CALLS, part, bases[0], Special(forms.CONSTRUCTORS, (SUPER,)), part)
        return [self._reader.type(base) for base in bases]

    def on_extension(self, node: Node) -> None:
        self._extension = node

    def on_function(self, node: Node) -> None:
        field, parts = node.child_by_field_name, _parts(node)
        name, token = _UNNAMED.get(node.type, ("", ""))
        name_node = parts.get(token) or field("name")
        if name_node is None:
            return
        outer, is_member = self.scope, self.current.kind is ScopeKind.CLASS
        kind = SymbolKind.METHOD if is_member else SymbolKind.FUNCTION
        kind = SymbolKind.CONSTRUCTOR if node.type == "constructor_declaration" else kind
        index = self.define(kind, node, name_node, name=name, body=_body(parts), bind=False)
        definition = self.definitions[index]
        definition.traits = self._member_traits(node, parts) if is_member else (UNLISTED,)
        if branch := self._branches.at(name_node.start_byte):
            definition.traits += (f"{forms.BRANCH}{branch}",)
        if "attribute_list" in parts and (
            found := _PRIORITY.search(self.source, node.start_byte, name_node.start_byte)
        ):
            definition.traits += (forms.PRIORITY + found[1].decode(),)
        scope = self.open_scope(ScopeKind.FUNCTION, node, index)
        definition.type_parameters = self._bind_type_parameters(node, parts)
        listed = field("parameters")
        definition.parameters = self._parameters(listed)
        if (first := first_child(listed)) and "this" in self._reader.modifiers(first):
            _mark_as_extension(definition)
        if written := field("returns") or field("type"):
            definition.type = self._reader.type(written)
            self._context.return_types[scope] = self._locals.returned(node, Typed(definition.type))
        self._complete_member(definition, node, parts)
        if EXPLICIT not in definition.traits:
            self.bind(self._bound_name(definition, node, parts), Defined(index), scope=outer)

    def _bound_name(self, function: Definition, node: Node, parts: Parts) -> str:
        if function.kind is SymbolKind.CONSTRUCTOR:
            return forms.STATIC_CONSTRUCTOR if STATIC in function.traits else forms.CONSTRUCTOR
        if node.type == "conversion_operator_declaration":
            return forms.CONVERSION if "implicit" in parts else function.name
        if node.type == "operator_declaration":
            return function.name + self.text(node.child_by_field_name("operator"))
        return function.name.lstrip("@")

    def on_property(self, node: Node) -> None:
        field, parts = node.child_by_field_name, _parts(node)
        if name := field("name"):
            body = _body(parts) if node.type == "property_declaration" else None
            traits = self._member_traits(node, parts)
            index = self._define_variable(SymbolKind.FIELD, node, name, body, None, traits)
            definition = self.definitions[index]
            scope = self.open_scope(ScopeKind.BLOCK, node, index)
            definition.type = self._reader.type(field("type"))
            self._context.return_types[scope] = Typed(definition.type)
            self._complete_member(definition, node, parts)

    def _complete_member(self, definition: Definition, node: Node, parts: Parts) -> None:
        """Add a member's explicit interface and the receiver of its `extension` block, and bind its parameters."""
        self.current.checksum = 0  # Its type is written, so no other file depends on its body.
        if interface := parts.get("explicit_interface_specifier"):
            definition.bases = (self._reader.type(first_child(interface)),)
        block = self._extension
        if block is not None and node.start_byte < block.end_byte and definition.kind is not SymbolKind.FUNCTION:
            shared = self._bind_type_parameters(block, _parts(block))
            definition.type_parameters = shared + definition.type_parameters
            definition.parameters = self._parameters(block) + definition.parameters
            definition.traits += (forms.STATIC_EXTENSION,) if STATIC in definition.traits else (STATIC,)
            _mark_as_extension(definition)
        for parameter in definition.parameters:
            if parameter.type is not None:
                self.bind(parameter.name, Typed(parameter.type))
        if definition.type is not None and (accessors := parts.get("accessor_list")):
            for accessor in children(accessors):
                if accessor.child_by_field_name("body") and self.text(accessor.child_by_field_name("name")) != "get":
                    start, end = accessor.byte_range
                    self.bind("value", Typed(definition.type), start, sure_until=end, temporary=True)
                if b"field" in self.source[accessor.start_byte : accessor.end_byte]:
                    start, end = accessor.byte_range
                    self.bind("field", Typed(definition.type), start, sure_until=end, temporary=True)

    def on_enum_member(self, node: Node) -> None:
        if (name := node.child_by_field_name("name")) and (enum := self.opener(self.scope)):
            index = self._define_variable(SymbolKind.CONSTANT, node, name, None, Name(enum.name), (STATIC, UNLISTED))
            self.open_scope(ScopeKind.BLOCK, node, index)

    def on_variable(self, node: Node) -> None:
        name, declaration = node.child(0), node.parent
        if name is None or declaration is None:
            return
        written = declaration.child_by_field_name("type")
        value = last_operand(node) if any(child.type == "=" for child in node.children) else None
        if self.current.kind >= ScopeKind.FUNCTION or name.type != "identifier":
            held = self.expression(value) if is_inferred(written) else Typed(self._reader.type(written))
            self._locals.designate(name, held, node.end_byte)
            return
        declared = None if is_inferred(written) else self._reader.type(written)
        statement = declaration.parent or declaration
        whole = statement if statement.type == "field_declaration" else node
        if self.current.kind is ScopeKind.CLASS:
            index = self._define_variable(
                SymbolKind.FIELD, whole, name, value, declared, self._member_traits(statement, {})
            )
        else:
            index = self._define_variable(SymbolKind.CONSTANT, whole, name, value, declared, (UNLISTED,))
            self.definitions[index].value = None if declared else self.expression(value)
        self.open_scope(ScopeKind.BLOCK, node, index)

    def _define_variable(
        self,
        kind: SymbolKind,
        whole: Node,
        name: Node,
        body: Node | None,
        written: Expression | None,
        traits: tuple[str, ...],
    ) -> int:
        index = self.define(kind, whole, name, body=body, bind=False, type=written, value=None, traits=traits)
        if EXPLICIT not in traits:
            self.bind(self._reader.name(name), Defined(index))
        return index

    def _member_traits(self, node: Node, parts: Parts) -> tuple[str, ...]:
        """Return a member's modifiers. Only the members of a partial type are ever looked for by name alone."""
        words = self._reader.modifiers(node)
        traits = [_TRAITS[word] for word in words if word in _TRAITS]
        owner = self.opener(self.scope) if self.scope != FILE_SCOPE else None
        if "explicit_interface_specifier" in parts:
            traits.append(EXPLICIT)
        elif "public" not in words and "internal" not in words:
            if PROTECTED in words:
                traits.append(PROTECTED)
            elif PRIVATE in words or not (owner and owner.kind is SymbolKind.INTERFACE):
                traits.append(PRIVATE)
        if PARTIAL in words and not _body(parts):
            traits.append(DECLARATION)
        return (*traits,) if owner and PARTIAL in owner.traits else (*traits, UNLISTED)

    def _parameters(self, listed: Node | None) -> tuple[Parameter, ...]:
        parameters = []
        for whole, name, written in _listed(listed):
            self.claimed.add(name.id)
            declared = self._reader.type(written)
            modifiers = self._reader.modifiers(whole)
            if "this" not in modifiers and "readonly" not in modifiers and ("ref" in modifiers or "out" in modifiers):
                declared = Special(forms.BY_REFERENCE, (Typed(declared),), "out" if "out" in modifiers else "ref")
            is_optional = whole.end_byte > name.end_byte
            parameters.append(Parameter(self._reader.name(name), declared, is_optional, variadic=whole is name))
        return tuple(parameters)

    def _bind_type_parameters(self, node: Node, parts: Parts) -> tuple[str, ...]:
        listed = [parameter.child_by_field_name("name") for parameter in children(parts.get("type_parameter_list"))]
        if not listed:
            return ()
        self.claimed.update(name.id for name in listed if name)
        names = tuple(map(self._reader.name, listed))
        bounds: dict[str, Expression] = {}
        clauses = (
            children(child) for child in node.named_children if child.type == "type_parameter_constraints_clause"
        )
        written = {self._reader.name(clause[0]): clause for clause in clauses if clause}
        # Only a parameter whose constraints name others can be part of a cycle.
        dependent = tuple(
            name
            for name, clause in written.items()
            if any(word in names for constraint in clause[1:] for word in re.findall(r"\w+", self.text(constraint)))
        )
        for name, (subject, *constraints) in written.items():
            self.claimed.add(subject.id)
            bounds[name] = Either(tuple(filter(None, (self._constraint(each, dependent) for each in constraints))))
        owner = self.current.owner
        is_override = owner != NONE and not {forms.OVERRIDE, EXPLICIT}.isdisjoint(self.definitions[owner].traits)
        for position, name in enumerate(names):
            inherited = Special(forms.INHERITED_BOUND, (Defined(owner),), str(position)) if is_override else None
            self.bind(name, TypeParameter(name, inherited or bounds.get(name)), node.start_byte + 1)
        return names

    def _constraint(self, constraint: Node, names: tuple[str, ...]) -> Expression | None:
        written = constraint.child_by_field_name("type")
        if written is None:
            return _CONSTRAINTS.get(self.text(constraint).rstrip("?"))
        self._reader.constrained = () if written.type == "identifier" else names
        bound = self._reader.type(written)
        self._reader.constrained = ()
        return bound


def _parts(node: Node) -> Parts:
    return {child.type: child for child in reversed(node.children)}


def _body(parts: Parts) -> Node | None:
    return next((parts[kind] for kind in _BODIES if kind in parts), None)


def _listed(listed: Node | None) -> list[tuple[Node, Node, Node | None]]:
    """Return each parameter's node, name and type. A `params` parameter has no node of its own, so that is its name."""
    found = []
    for child in children(listed):
        if child.type in ("parameter", "receiver_parameter"):
            field = child.child_by_field_name
            found.append((child, field("name") or child.children[-1], field("type")))
    if listed is not None and (rest := listed.child_by_field_name("name")):
        found.append((rest, rest, listed.child_by_field_name("type")))
    return found


def _mark_as_extension(member: Definition) -> None:
    member.traits = (*(trait for trait in member.traits if trait != UNLISTED), EXTENSION)


EXTRACTOR = CSharpExtractor
