"""The types that C and C++ define: classes, enums and aliases."""

from __future__ import annotations

from typing import Any

from tree_sitter import Node

from ....core.code import SymbolKind
from ...extraction.expressions import (
    Applied,
    Expression,
    FunctionType,
    Name,
)
from ...extraction.extractor import parts
from ...extraction.facts import NONE, UNLISTED, ScopeKind
from . import forms
from .declarations import DeclarationReader


class TypeReader(DeclarationReader):
    def on_typedef(self, node: Node) -> None:
        declarators = node.children_by_field_name("declarator")
        is_plain = bool(declarators) and declarators[0].type == "type_identifier"
        self.name_nameless(node, declarators, "{}" if is_plain else "<{}>")
        specified = self.specified_type(node)
        for declarator in declarators:
            name, written, function, _ = self.declarator(declarator, specified)
            if name is not None and written != Name(self.text(name)):
                self.add(SymbolKind.TYPE_ALIAS, node, name, type=FunctionType((), written) if function else written)
            elif name is not None:
                self.claimed.add(name.id)

    def on_alias(self, node: Node) -> None:
        if name := node.child_by_field_name("name"):
            index = self.add(SymbolKind.TYPE_ALIAS, node, name, type=self.type(node.child_by_field_name("type")))
            if node.id in self.templates:
                self.open_definition(ScopeKind.BLOCK, node, index)

    def on_class(self, node: Node) -> None:
        if (body := node.child_by_field_name("body")) is None:
            if node.id in self.templates:
                self.declare_nested_class(node)
            return
        clause = next((part for part in node.named_children if part.type == "base_class_clause"), None)
        bases = tuple(self.type(base) for base in parts(clause) if base.type != "access_specifier")
        if (index := self._define_tag(SymbolKind.CLASS, node, body, bases=bases)) != NONE:
            self.open_definition(ScopeKind.CLASS, node, index)

    def on_enum(self, node: Node) -> None:
        body = node.child_by_field_name("body")
        index = self._define_tag(SymbolKind.ENUM, node, body)
        if index != NONE and node.children[1].type in ("class", "struct"):
            self.open_scope(ScopeKind.CLASS, node, index)
        self.define_enumerators(body, forms.INT if index == NONE else Name(self.definitions[index].name))

    def define_enumerators(self, body: Node | None, written: Expression) -> None:
        traits = (UNLISTED,) if self.is_c_source else ()
        for member in parts(body):
            if name := member.child_by_field_name("name"):
                value = member.child_by_field_name("value")
                self.add(SymbolKind.CONSTANT, member, name, traits, body=value, type=written, value=None)

    def _define_tag(self, kind: SymbolKind, node: Node, body: Node | None, **details: Any) -> int:
        written = node.child_by_field_name("name")
        if (name_node := self.final_name(written) or self.given_names.get(node.id)) is None:
            return NONE
        name = self.text(name_node) if written else self.own_names[node.id]
        traits = () if name.isidentifier() else (UNLISTED,)
        if given := self.type_arguments(written):
            traits, details["value"] = (forms.SPECIALIZED,), Applied(Name(name), given)
        qualifier, holder = self.qualifier(written)
        details |= {"name": name, "qualifier": qualifier, "type": holder[0] if holder else None}
        return self.add(kind, node, name_node, traits, body=body, **details)
