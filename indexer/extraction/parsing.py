"""Parsing with tree-sitter, within the limits. Use it in a child process, because a grammar can crash."""

from __future__ import annotations

import re
import time
from functools import cache
from typing import Any

import tree_sitter
from tree_sitter import Node, Parser, Range, Tree

from ...core import limits
from ...core.code import SkipReason

_CHUNK_BYTES = 64 * limits.KIB
_DEEP_INDENT = re.compile(rb"^[ \t]{%d,}" % limits.INDENT_LEVELS, re.MULTILINE)
_MOST_ERRORS = 1_000


class Unparsable(Exception):
    def __init__(self, reason: SkipReason) -> None:
        super().__init__(reason)
        self.reason = reason


@cache
def grammar(name: Any) -> tree_sitter.Language:
    from tree_sitter_language_pack import get_language  # Slow to load, and only child processes parse.

    return get_language(name)


def parse(grammar_name: str, source: bytes | bytearray, only: list[Range] | None = None) -> Tree:
    """Parse `source`, or `only` those ranges of it. Raise `Unparsable` past the limit on time or depth."""
    deadline = time.process_time() + limits.PARSE_SECONDS
    # CPU time costs a system call, so it is not asked for until the clock says that it may be up.
    soonest = time.monotonic() + limits.PARSE_SECONDS
    parser = Parser(grammar(grammar_name), included_ranges=only)
    try:
        # Only a parse through a read callback can be halted.
        tree = parser.parse(
            lambda offset, _point: source[offset : offset + _CHUNK_BYTES],
            progress_callback=lambda _offset, _has_error: time.monotonic() > soonest and time.process_time() > deadline,
        )
    except ValueError:
        raise Unparsable(SkipReason.TIMED_OUT) from None
    if _deeper_than(tree.root_node, limits.SYNTAX_DEPTH):
        raise Unparsable(SkipReason.TOO_DEEP)
    return tree


def refuse_deep_indentation(source: bytes) -> None:
    """Raise `Unparsable` if the indentation would overflow a grammar's stack of indents, at about 500 levels."""
    if b" " * limits.INDENT_LEVELS not in source.replace(b"\t", b" "):
        return
    if len({len(indent) for indent in _DEEP_INDENT.findall(source)}) > limits.INDENT_LEVELS:
        raise Unparsable(SkipReason.TOO_DEEP)


def error_lines(root: Node) -> list[tuple[int, int]]:
    found: list[tuple[int, int]] = []
    pending = [root] if root.has_error else []
    while pending and len(found) < _MOST_ERRORS:
        node = pending.pop()
        broken = [] if node.is_error else [child for child in node.children if child.has_error]
        if broken:
            pending += broken
        else:
            found.append((node.start_point[0] + 1, node.end_point[0] + 1))
    return sorted(found)


def _deeper_than(root: Node, limit: int) -> bool:
    """Tell whether the tree is deeper than `limit`. Only subtrees that are large enough for that are visited."""
    pending = [(root, 0)]
    while pending:
        node, depth = pending.pop()
        if depth > limit:
            return True
        # The deepest path runs through only one child, so the other children do not count.
        if depth + node.descendant_count - node.child_count >= limit:
            pending += [(child, depth + 1) for child in node.children if depth + child.descendant_count >= limit]
    return False
