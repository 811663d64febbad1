"""To the grammar, a macro's arguments are only tokens. They are parsed again, in place, as the code they resemble."""

from __future__ import annotations

import re
from collections.abc import Iterator
from operator import itemgetter

from tree_sitter import Node, Range, Tree

from ....core import limits
from ...extraction.extractor import Capture, Extractor
from ...extraction.parsing import parse
from ...languages.spec import Language

# Their arguments are text, or code for another place.
_QUOTING = frozenset({"cfg", "parse_quote", "parse_quote_spanned", "quote", "quote_spanned", "stringify"})
_MATCHING = frozenset({"assert_matches", "debug_assert_matches", "matches"})
_STARTS_AN_ITEM = re.compile(rb"\s*(?:#\[|///|(?:pub|fn|static|struct|enum|impl|trait|mod|use|type|let)\b)")
_ARM_END = b"=>0}"


class MacroReader(Extractor):
    def __init__(self, language: Language, source: bytes) -> None:
        super().__init__(language, source)
        self.macro_arguments: dict[int, Tree] = {}
        """By the id of the tokens. Keeping the trees also keeps the ids of their nodes from being used again."""
        self._scratch = bytearray(source + b" " * len(_ARM_END))

    def captures(self, tree: Tree) -> list[Capture]:
        found: list[Capture] = []
        trees = [tree]
        for _ in range(limits.EXPRESSION_DEPTH):
            level = [capture for one in trees for capture in Extractor.captures(self, one)]
            found += level
            macros = (capture[3] for capture in level if capture[3].type in ("macro_invocation", "token_tree"))
            trees = [inner for node in macros for inner in self._code_in(node)]
        found.sort(key=itemgetter(0, 1, 2))
        return found

    def macro_name(self, invocation: Node) -> str:
        return self.text(invocation.child_by_field_name("macro")).rpartition("::")[2]

    def _code_in(self, node: Node) -> Iterator[Tree]:
        if node.type == "token_tree":
            yield self._parse_inside(node)
            return
        name, tokens = self.macro_name(node), node.children[-1]
        if name in _QUOTING or tokens.type != "token_tree" or tokens.has_error:
            return
        if all(child.type.endswith("literal") for child in tokens.named_children):
            return
        if name == "cfg_if":
            yield from (self._parse_inside(branch) for branch in tokens.named_children if self._is_braced(branch))
        elif name in _MATCHING and (commas := [child for child in tokens.children if child.type == ","]):
            yield self._parse_as_match(node, tokens, commas)
        elif self._is_braced(tokens) or _STARTS_AN_ITEM.match(self.source, tokens.start_byte + 1):
            yield self._parse_inside(tokens)
        else:
            yield self._parse(tokens, tokens, {tokens.end_byte: b";"})

    def _is_braced(self, tokens: Node) -> bool:
        return self.source.startswith(b"{", tokens.start_byte)

    def _parse_inside(self, tokens: Node) -> Tree:
        return self._parse(tokens, tokens, {tokens.start_byte: b" ", tokens.end_byte - 1: b";"})

    def _parse_as_match(self, invocation: Node, tokens: Node, commas: list[Node]) -> Tree:
        """`matches!(value, pattern)` becomes `match    value{ pattern=>0}`."""
        head = b"match".ljust(tokens.start_byte + 1 - invocation.start_byte)
        arm_end = commas[1].start_byte if len(commas) > 1 else tokens.end_byte - 1
        edits = {invocation.start_byte: head, commas[0].start_byte: b"{", arm_end: _ARM_END}
        return self._parse(invocation, tokens, edits)

    def _parse(self, first: Node, tokens: Node, edits: dict[int, bytes]) -> Tree:
        """From the start of `first` to the end of the last edit."""
        start, end = first.start_byte, max(at + len(text) for at, text in edits.items())
        for at, text in edits.items():
            self._scratch[at : at + len(text)] = text
        row, column = tokens.end_point
        only = Range(first.start_point, (row, column + len(_ARM_END)), start, end)
        self.macro_arguments[tokens.id] = tree = parse(self.language.grammar, self._scratch, only)
        self._scratch[start:end] = self.source[start:end].ljust(end - start)
        return tree
