"""Swift's extensions, initialisers and subscripts, and repairs for its grammar."""

from __future__ import annotations

import re

from tree_sitter import Node, Tree

from ....core.code import EdgeKind, SymbolKind
from ...extraction.expressions import RECEIVER, SUPER, Expression, Member, Name
from ...extraction.parsing import parse
from ..scoped.extract import CONSTRUCTOR, EXTENSION, PRIVATE, QueryMatch, ScopedExtractor

_UNREADABLE = re.compile(
    rb"^[ \t]*#(?:if|elseif|else|endif|error|warning)\b[^\n/]*|\b(?:sending|consume) (?=[@\w])", re.MULTILINE
)
_EMPTY_TUPLE = re.compile(rb"(?<=[(])\(\)(?=\))|(?<=: )\(\)(?=[,)])")


class SwiftExtractor(ScopedExtractor):
    names = frozenset({"simple_identifier"})
    wrappers = frozenset({"value_argument", "try_expression", "await_expression"})
    loose_operators = frozenset(
        "prefix_expression additive_expression multiplicative_expression comparison_expression equality_expression "
        "conjunction_expression disjunction_expression nil_coalescing_expression ternary_expression range_expression "
        "try_expression await_expression".split()
    )
    literals = {"line_string_literal": "String", "array_literal": "Array", "dictionary_literal": "Dictionary"}
    keywords = {"self_expression": RECEIVER, "Self": RECEIVER, "super_expression": SUPER}
    modifiers = {**ScopedExtractor.modifiers, "fileprivate": PRIVATE}

    def parse(self) -> Tree:
        """Parse without what trips the grammar: `#if` among members, and `()` as a value."""
        readable = _UNREADABLE.sub(lambda found: b" " * len(found[0]), self.source)
        return parse(self.language.grammar, _EMPTY_TUPLE.sub(b"__", readable))

    def on_class(self, matched: QueryMatch, node: Node, kind: SymbolKind = SymbolKind.CLASS) -> None:
        if EXTENSION in matched.traits:
            matched.name = self.text(matched["name"]).partition("<")[0]
        is_enum = self.text(node.child_by_field_name("declaration_kind")) == "enum"
        super().on_class(matched, node, SymbolKind.ENUM if is_enum else kind)

    def add_call(self, kind: EdgeKind, matched: QueryMatch, name: Node, target: Expression) -> None:
        arguments = matched["arguments"]
        if arguments is not None and self.source.startswith(b"[", arguments.start_byte):
            self.add_reference(name, target)  # The grammar reads a subscript as a call.
        elif isinstance(target, Member) and target.name == "init" and target.owner in (RECEIVER, SUPER):
            super().add_call(kind, matched, name, Member(target.owner, CONSTRUCTOR))
        elif isinstance(target, Member) and target.name == "init" and isinstance(target.owner, Name):
            super().add_call(EdgeKind.CONSTRUCTS, matched, name, target.owner)
        else:
            super().add_call(EdgeKind.CONSTRUCTS if target == RECEIVER else kind, matched, name, target)


EXTRACTOR = SwiftExtractor
