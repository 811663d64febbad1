"""Which parts of a node are only formatting, by a language's rules."""

from __future__ import annotations

import re
from dataclasses import fields
from functools import cache
from types import SimpleNamespace

from tree_sitter import Node

from ..indexer.languages.token_rules import TokenRules, listed

_OPENERS = frozenset(("(", "[", "{", "<", ","))
_CLOSERS = frozenset((")", "]", "}", ">"))
_BRACKETS = frozenset("()[]{}")
_WRAPPERS = frozenset("(){}|&")
_SLOT_FIELDS = (
    "needed_groups own_parentheses optional_braces raw_in block_locals function_locals maybe_locals patterns members "
    "pinned"
)


@cache
def word_lists(rules: TokenRules) -> SimpleNamespace:
    """Return the rules' lists of words as sets, plus `scopes`, and `slotted` for the types whose fields matter."""
    written = {field.name: getattr(rules, field.name) for field in fields(rules)}
    lists = SimpleNamespace(**{name: listed(words) for name, words in written.items() if isinstance(words, str)})
    lists.shorthands = dict(pair.split("=") for pair in lists.shorthands)
    lists.scopes = lists.functions | lists.blocks | lists.comprehensions | lists.classes
    lists.slotted = {slot.partition(".")[0] for name in _SLOT_FIELDS.split() for slot in getattr(lists, name)}
    return lists


def is_redundant_group(node: Node, slot: str, source: bytes, lists: SimpleNamespace) -> bool:
    """Return whether the node only wraps another in brackets that add nothing to the tree."""
    if slot in lists.own_parentheses:
        return node.child_count == 3 and node.children[1].type in lists.own_parentheses
    if slot in lists.optional_braces and node.type in lists.blocks and source.startswith(b"{", node.start_byte):
        inside = [child for child in node.named_children if not child.is_extra]
        return len(inside) == 1 and not source.startswith(b";", inside[0].end_byte - 1)
    if node.type in lists.leading_operators:
        return not node.children[0].is_named
    if node.type not in lists.groups or slot in lists.needed_groups:
        return False
    for inner in node.named_children:
        operators = (part.type for part in inner.children if not part.is_named)
        if not lists.needed_groups.isdisjoint((inner.type, *operators)):
            return False
    # `(a?.b).c` fails where `a?.b.c` does not, and both have one tree.
    start, end = node.byte_range
    return source[end : end + 200].lstrip()[:1] not in (b".", b"[", b"(") or source.find(b"?.", start, end) < 0


def formatting_among(kind: str, children: list[Node], rules: TokenRules, grouping: bool, broken: bool) -> set[int]:
    """Return the positions of the `children` that are only formatting."""
    lists = word_lists(rules)
    types = [child.type for child in children]
    dropped = set()
    if not (broken or kind in lists.never_ignored_in or lists.ignored.isdisjoint(types)):
        dropped.update(index for index, name in enumerate(types) if name in lists.ignored)
    if kind in lists.docstrings_in:
        dropped.update(index for index, child in enumerate(children) if _is_docstring(child, lists))
    if grouping:
        dropped.update(index for index, name in enumerate(types) if name in _WRAPPERS)
    elif kind in lists.optional_parentheses and any(child.is_named and not child.is_extra for child in children):
        dropped.update(index for index, name in enumerate(types) if name in ("(", ")"))
    if rules.trailing_commas and types.count(",") > (kind in lists.one_element_tuples):
        kept = [index for index, child in enumerate(children) if not child.is_extra]
        if types[kept[-1]] in _CLOSERS:
            kept.pop()
        if len(kept) > 1 and types[kept[-1]] == "," and types[kept[-2]] not in _OPENERS:
            dropped.add(kept[-1])
    return dropped


def holds_two_statements(node: Node, source: bytes, rules: TokenRules) -> bool:
    """Return whether a line break ends a statement after the node's first part.

    Inside parentheses and square brackets, none does.
    """
    parts = [child for child in node.children if not child.is_extra]
    if len(parts) < 2 or source.find(b"\n", parts[0].end_byte, parts[1].start_byte) < 0:
        return False
    if not re.compile(rules.statement_starts.encode()).match(source, parts[1].start_byte):
        return False
    while parent := node.parent:
        before = [child.type for child in parent.children if child.end_byte <= node.start_byte]
        if (bracket := "".join(kind for kind in before if kind in _BRACKETS)[-1:]) in ("(", "[", "{"):
            return bracket == "{"
        node = parent
    return True


def _is_docstring(node: Node, lists: SimpleNamespace) -> bool:
    if node.type in lists.adjacent_strings or node.type in lists.groups:
        return all(_is_docstring(part, lists) for part in node.named_children if not part.is_extra)
    return node.type in lists.strings and not any(part.type in lists.holes for part in node.children)
