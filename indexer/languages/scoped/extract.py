"""Definitions, variables and imports, read from their forms."""

from __future__ import annotations

from typing import Any

from tree_sitter import Node

from ....core.code import EdgeKind, SymbolKind
from ...extraction.expressions import UNKNOWN, Expression, Imported, Typed, TypeParameter
from ...extraction.facts import DECLARATION, FILE_SCOPE, NONE, UNLISTED, WILDCARD, Definition, Parameter, ScopeKind
from .forms import Form
from .reading import FormReader, segments
from .words import ACTUAL, EXPECTED, EXTENSION, OPEN, PRIMARY, PRIVATE, STATIC, THIS

_MODIFIERS = {
    "static": STATIC,
    "private": PRIVATE,
    "fileprivate": PRIVATE,
    "partial": OPEN,
    "expect": EXPECTED,
    "actual": ACTUAL,
}


class ScopedExtractor(FormReader):
    def on_namespace(self, form: Form, node: Node) -> None:
        """With no `body`, it holds for the rest of the file, or up to the next one where namespaces cannot nest."""
        *outer, name = segments(self.text(form["name"]))
        qualifier = self.language.separator.join(outer)
        index = self.declare(SymbolKind.NAMESPACE, form, UNLISTED, name=name, qualifier=qualifier, bind=False)
        definition = self.definitions[index]
        if form["body"] is None:
            self.stretch(definition, self.last_in_namespace(node))
        self.open_scope(ScopeKind.NAMESPACE, node, index, definition.end)

    def last_in_namespace(self, node: Node) -> Node:
        return node if node.parent is None else node.parent.children[-1]

    def on_class(self, form: Form, node: Node, kind: SymbolKind = SymbolKind.CLASS) -> None:
        if form["name"] is None and not form.name:
            return
        *outer, name = segments(form.name or self.text(form["name"]))
        if EXTENSION in form.traits:
            form.traits.add(DECLARATION)  # So that questions take it for the type that it extends.
        qualifier = self.language.separator.join(filter(None, outer))
        index = self.declare(kind, form, name=name, qualifier=qualifier, bind=not outer, bases=self.bases(form))
        self.open_scope(ScopeKind.CLASS, node, index)

    def on_interface(self, form: Form, node: Node) -> None:
        self.on_class(form, node, SymbolKind.INTERFACE)

    def on_enum(self, form: Form, node: Node) -> None:
        self.on_class(form, node, SymbolKind.ENUM)

    def bases(self, form: Form) -> tuple[Expression, ...]:
        """In the order that members are looked for."""
        return tuple(self.type(base) or UNKNOWN for base in form.all("base"))

    def on_mixin(self, form: Form, node: Node) -> None:
        """A `base` that is named in the body of its class."""
        if self.scopes[self.scope].kind is ScopeKind.CLASS and (cls := self.own_definition()):
            cls.bases = self.bases(form) + cls.bases

    def on_alias(self, form: Form, node: Node) -> None:
        index = self.declare(SymbolKind.TYPE_ALIAS, form, type=self.type(form["type"]))
        self.open_scope(ScopeKind.BLOCK, node, index)

    def on_function(self, form: Form, node: Node) -> None:
        """One with an `owner` extends that type."""
        kind = SymbolKind.METHOD if self.scopes[self.scope].kind is ScopeKind.CLASS else SymbolKind.FUNCTION
        kind = SymbolKind.CONSTRUCTOR if "constructor" in form.traits else kind
        extended = self.type(form["owner"])
        traits, bases = ((EXTENSION,), (extended,)) if extended else ((), ())
        index = self.declare(kind, form, *traits, type=self.type(form["type"]), bases=bases)
        self.open_scope(ScopeKind.FUNCTION, node, index)
        if extended:
            self.bind(THIS, Typed(extended))

    def on_parameter(self, form: Form, node: Node) -> None:
        """Those of a class are its fields too."""
        name, written = self.name(form["name"] or node), self.type(form["type"])
        self.claimed.add(node.id)
        variadic = "rest" in form.parts
        if owner := self.own_definition():
            label = self.name(form["label"]) or name
            owner.parameters += (Parameter(label, written, "default" in form.parts, variadic),)
        if owner and self.scopes[self.scope].kind is ScopeKind.CLASS:
            owner.traits += () if PRIMARY in owner.traits else (PRIMARY,)
            self.declare(SymbolKind.FIELD, form, type=None if variadic else written)
        else:
            self.bind(name, Typed(written) if written and not variadic else UNKNOWN)

    def on_type_parameter(self, form: Form, node: Node) -> None:
        name = self.name(form["name"])
        if owner := self.own_definition():
            owner.type_parameters += (name,)
            self.bind(name, TypeParameter(name, self.type(form["type"])))

    def on_variable(self, form: Form, node: Node) -> None:
        """A local, a field or a constant, by where it stands."""
        around = self.scopes[self.scope].kind
        if around >= ScopeKind.FUNCTION:
            self._bind_local(form)
            return
        is_field = around is ScopeKind.CLASS and "constant" not in form.traits
        value = self.expression(form["value"]) if form["value"] else None
        kind = SymbolKind.FIELD if is_field else SymbolKind.CONSTANT
        index = self.declare(kind, form, type=self.type(form["type"]), value=value)
        self.stretch(self.definitions[index], self.last_of_variable(form["whole"] or node))
        self.open_scope(ScopeKind.BLOCK, node, index, self.definitions[index].end)
        if extended := self.type(form["owner"]):
            self.definitions[index].traits += (EXTENSION,)
            self.bind(THIS, Typed(extended))

    def last_of_variable(self, node: Node) -> Node:
        return node

    def on_local(self, form: Form, node: Node) -> None:
        """A name that a pattern binds."""
        if node.id not in self.claimed and self.scopes[self.scope].kind >= ScopeKind.FUNCTION:
            self.claimed.add(node.id)
            self._bind_local(form)

    def on_assignment(self, form: Form, node: Node) -> None:
        """Where variables have no type, every assignment counts."""
        self.claimed.add(node.id)
        name = self.name(form["name"] or node)
        scope = self.scope_binding(name)
        self.bind(name, self._held(form), node.end_byte, scope=self.scope if scope == NONE else scope)

    def on_lambda(self, form: Form, node: Node) -> None:
        """One with the trait `rebinding` runs with a receiver that is not known."""
        self.open_scope(ScopeKind.FUNCTION, node)
        if "rebinding" in form.traits:
            self.bind(THIS, UNKNOWN)

    def on_block(self, form: Form, node: Node) -> None:
        self.open_scope(ScopeKind.BLOCK, node)

    def on_import(self, form: Form, node: Node) -> None:
        """Of the path `owner` + `name`, under its `label`; with the trait `wildcard`, of everything in that path."""
        path = [name for part in (*form.all("owner"), *form.all("name")) for name in segments(self.text(part)) if name]
        self.claimed.update(form.parts.get("owner", ()))
        if not path:
            return
        if "wildcard" in form.traits:
            self.bind(WILDCARD, Imported(self.language.separator.join(path)))
            return
        imported = Imported(self.language.separator.join(path[:-1]), path[-1])
        self.bind(self.name(form["label"]) or path[-1], imported)
        self.add_site(EdgeKind.IMPORTS, node, form["name"] or node, imported)

    def declare(self, kind: SymbolKind, form: Form, *traits: str, name: str = "", **details: Any) -> int:
        """The definition spans the form's `whole`, if it has one."""
        words = (word for modifier in form.all("modifier") for word in self.text(modifier).split())
        every = {*form.traits, *traits, *(_MODIFIERS[word] for word in words if word in _MODIFIERS)}
        named = form["name"] or form.node
        return self.define(
            kind,
            form["whole"] or form.node,
            named,
            body=form["body"] or form["value"],
            name=name or form.name or self.name(named),
            traits=tuple(sorted(every)),
            **details,
        )

    def stretch(self, definition: Definition, last: Node) -> None:
        row, column = last.end_point
        definition.end = max(definition.end, last.end_byte)
        definition.end_line = max(definition.end_line, row + bool(column))

    def own_definition(self) -> Definition | None:
        """The one that opened the current scope."""
        owner = self.scopes[self.scope].owner
        return self.definitions[owner] if owner != NONE and self.definitions[owner].scope == self.scope else None

    def scope_binding(self, name: str) -> int:
        """The scope in which a variable of that name is already known, looking no further than the named function."""
        index = self.scope
        while name not in (scope := self.scopes[index]).names:
            if index == FILE_SCOPE or scope.owner != self.scopes[scope.parent].owner:
                return NONE
            index = scope.parent
        return index

    def _bind_local(self, form: Form) -> None:
        named = form["name"] or form.node
        start = (form["value"] or named).end_byte
        self.bind(self.name(named), self._held(form), start, sure_until=len(self.source) + 1)

    def _held(self, form: Form) -> Expression:
        written = self.type(form["type"])
        return Typed(written) if written else self.expression(form["value"])
