from __future__ import annotations

import re

from tree_sitter import Node

from ..surroundings_reader import ANY_NAME, OWN_FILE, Effect, SurroundingsReader, span_of
from ..token_rules import listed
from .preprocessor import preprocess

# The system's own headers come and go without changing what a name means.
_LIBRARY_HEADER = re.compile(r"<(?!(?:sys|net|netinet|arpa|linux|asm|bits)/)([\w-]+/[\w/-]+)")
_QUALIFIED_TYPE = re.compile(r"\w+(?:::\w+)+")


class CSurroundings(SurroundingsReader):
    blocks = (
        "namespace_definition linkage_specification declaration_list template_declaration declaration type_definition "
        "class_specifier struct_specifier union_specifier field_declaration_list field_declaration"
    )
    wildcard_names = ""
    builtins = "assert calloc exit free malloc memcpy printf rand realloc strcpy time"

    def read(self) -> None:
        self._packing: list[tuple[str, range]] = []
        super().read()
        self.read_directives(preprocess(self.source).plain.replace(b"\v", b" "))
        while self._packing:
            self._end_packing(len(self.source))

    def read_directive(self, word: str, rest: str, shown: range) -> None:
        if word in ("undef", "define") and (name := re.match(r"\w+", rest)):
            self.rebindings.append(Effect(name[0], "", shown, range(shown.start)))
            hidden = "assert" if name[0] == "NDEBUG" else name[0]
            if word == "define" and hidden in listed(self.builtins):
                self.imports.append(Effect(hidden, OWN_FILE, shown, self.everywhere[shown.start :]))
        elif word == "include" and (header := _LIBRARY_HEADER.match(rest)):
            self.imports.append(Effect(ANY_NAME, f"{header[1]}.{ANY_NAME}", shown, self.everywhere))
        elif word == "pragma" and re.match(r"pack\b", rest):
            if re.search(r"\d", rest):
                self._packing.append((rest, shown))
            elif self._packing and "push" not in rest:
                self._end_packing(shown.start)

    def _end_packing(self, stop: int) -> None:
        said, shown = self._packing.pop()
        self.attributes.append(Effect("#pragma pack", f"#pragma {said}", shown, range(shown.start, stop)))

    def on_using_declaration(self, node: Node) -> None:
        path, whole = re.subn(r"^using\s+(?:namespace|enum)\b", "", self.text(node).rstrip("; "))
        path = f"{path}::{ANY_NAME}" if whole else path.removeprefix("using")
        self.bind_paths(path, "::", node, span_of(node.parent or node))

    def on_alias_declaration(self, node: Node) -> None:
        self._bind_type(self.field(node, "name"), node)

    def on_type_definition(self, node: Node) -> None:
        self._bind_type(self.field(node, "declarator"), node)

    def _bind_type(self, alias: str, node: Node) -> None:
        """Record an alias of a type in another namespace, which does what an import does elsewhere."""
        outer = node.parent or node
        outer = (outer.parent or outer) if outer.type == "template_declaration" else outer
        if origin := _QUALIFIED_TYPE.match(self.field(node, "type")):
            self.bind(alias, origin[0], node, span_of(outer))

    def on_namespace_alias_definition(self, node: Node) -> None:
        self.bind(self.field(node, "name"), self.text(node).partition("=")[2].rstrip(";"), node)

    def on_namespace_definition(self, node: Node) -> None:
        if node.child_by_field_name("name") is None:
            self.access.append(Effect("", "internal to its file", span_of(node)[:1], span_of(node)))

    def on_linkage_specification(self, node: Node) -> None:
        said = f"extern {self.field(node, 'value')}"
        self.attributes.append(Effect("extern", said, span_of(node)[:1], span_of(node)))

    def on_field_declaration_list(self, node: Node) -> None:
        owner = node.parent or node
        labels = [(self.text(child), span_of(child)) for child in node.children if child.type == "access_specifier"]
        labels.insert(0, ("private" if owner.type == "class_specifier" else "public", span_of(node)[:1]))
        stops = [*(shown.start for _, shown in labels[1:]), node.end_byte]
        for (label, shown), stop in zip(labels, stops, strict=True):
            if label != "public":
                self.access.append(Effect("", label, shown, range(shown.start, stop)))


READER = CSurroundings
