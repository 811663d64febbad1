"""ES imports and exports."""

from __future__ import annotations

from collections.abc import Iterator

from tree_sitter import Node

from ....core.code import EdgeKind, SymbolKind
from ...extraction.expressions import UNKNOWN, Imported, Name, Special
from ...extraction.extractor import parts
from ...extraction.facts import FILE_SCOPE, UNLISTED, WILDCARD
from .variables import VariableExtractor
from .vocabulary import EXPORT, IS_MODULE, MODULE_VALUE, REQUIRED, Form


class ImportExtractor(VariableExtractor):
    def finish(self) -> None:
        """Only the top level of a script can be found by name alone."""
        super().finish()
        is_module = IS_MODULE in self.scopes[FILE_SCOPE].names
        for definition in self.definitions:
            if is_module or definition.outer_scope != FILE_SCOPE:
                definition.traits += (UNLISTED,)

    def on_import(self, node: Node) -> None:
        self.mark_module()
        clause = next(iter(parts(node)), node)
        source = node.child_by_field_name("source") or clause.child_by_field_name("source")
        if source is None:
            return
        module = self.unquoted(source)
        self.add_site(EdgeKind.IMPORTS, node, source, Imported(module))
        for part in parts(clause):
            if part.type == "identifier":
                name = REQUIRED if clause.type == "import_require_clause" else "default"
                self._import(part, part, Imported(module, name))
            elif part.type == "namespace_import":
                for alias in parts(part):
                    self.claimed.add(alias.id)
                    self.bind(self.text(alias), Imported(module))
            elif part.type == "named_imports":
                for original, alias in self._specifiers(part):
                    self._import(original, alias, Imported(module, self.unquoted(original)))

    def on_import_alias(self, node: Node) -> None:
        if len(inside := parts(node)) == 2:
            self.claimed.add(inside[0].id)
            self.bind(self.text(inside[0]), Special(Form.ALIAS, (self.expression(inside[1]),)))

    def on_ambient(self, node: Node) -> None:
        for inner in parts(node):
            self.wrappers[inner.id] = self.wrappers.get(node.id, node)

    def on_export(self, node: Node) -> None:
        field = node.child_by_field_name
        if self.scope == FILE_SCOPE:
            self.mark_module()
        keywords = {child.type: child for child in node.children}
        if declaration := field("declaration"):
            self.wrappers[declaration.id] = node
            for name in self._declared_names(declaration):
                self.bind(EXPORT + ("default" if "default" in keywords else name), Name(name))
        elif source := field("source"):
            self._export_from(node, source, keywords)
        elif clause := keywords.get("export_clause"):
            for original, alias in self._specifiers(clause):
                self.bind(EXPORT + self.unquoted(alias), Name(self.text(original)))
        elif keyword := keywords.get("default") or keywords.get("="):
            key = EXPORT + "default" if keyword.type == "default" else MODULE_VALUE
            for value in parts(node)[-1:]:
                if not self.name_value(value, SymbolKind.FUNCTION, node, keyword, key=key, name="default"):
                    self.bind(key, self.expression(value))

    def _export_from(self, node: Node, source: Node, keywords: dict[str, Node]) -> None:
        module = self.unquoted(source)
        self.add_site(EdgeKind.IMPORTS, node, source, Imported(module))
        if "*" in keywords:
            self.bind(WILDCARD, Imported(module))
        for alias in (keywords["namespace_export"].children if "namespace_export" in keywords else [])[-1:]:
            self.claimed.add(alias.id)
            self.bind(EXPORT + self.unquoted(alias), Imported(module))
        for original, alias in self._specifiers(keywords.get("export_clause")):
            self._import(original, alias, Imported(module, self.unquoted(original)), EXPORT)

    def _import(self, original: Node, alias: Node, imported: Imported, prefix: str = "") -> None:
        self.claimed.update((original.id, alias.id))
        self.bind(prefix + self.unquoted(alias), imported)
        self.add_site(EdgeKind.IMPORTS, original, original, imported)

    def _specifiers(self, clause: Node | None) -> Iterator[tuple[Node, Node]]:
        for specifier in parts(clause):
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
            for part in parts(declaration):
                if part.type == "variable_declarator":
                    names = self.destructure(part.child_by_field_name("name"), UNKNOWN)
                    yield from (self.text(name) for name, _ in names)
                elif declaration.type == "ambient_declaration":
                    yield from self._declared_names(part)
