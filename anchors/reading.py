"""Reading a stretch of a syntax tree as `Code`. Whatever the language's rules do not call formatting is kept."""

from __future__ import annotations

import re
import sys
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import fields
from functools import cache
from types import SimpleNamespace
from typing import NamedTuple

from tree_sitter import Node

from ..core import limits
from ..indexer.languages.token_rules import TokenRules, listed
from .code import HINT, NAME, STRING, Code
from .literals import number_value, quoting_of, string_type, string_value
from .local_names import Extent, LocalNames, LocalScope

_FRAMES_PER_LEVEL = 3
_STRING_LIKE = re.compile(r"string|heredoc|regex|char(?:acter)?_|encapsed|nowdoc")
_LONE_PARAMETER = re.compile(rb"\(\s*([\w$]+)\s*,?\s*\)\s*[=-]>")
_KEY_END = re.compile(rb"\s*(?::|=(?!=))")
_KEY = re.compile(rb"([^\s=(){},]+)\s*=(?![=>])")
_C_LEXEME = re.compile(
    rb"""(?P<comment>/\*.*?\*/|//(?:\\\n|[^\n])*|\\\n)|(?P<newline>\n)|(?P<number>\.?\d(?:[eEpP][+-]|[\w.'])*)"""
    rb"""|R"(?P<fence>[^(\s]*)\(.*?\)(?P=fence)"|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|[\w\x80-\xff]+"""
    rb"""|<<=|>>=|\.\.\.|->|\+\+|--|<<|&&|\|\||::|\#\#|[-+*/%&|^<>=!]=|\S""",
    re.DOTALL,
)
_ANY_LEXEME = re.compile(rb"(?P<comment>\\\n)|\S+")
_WORD_OR_SIGN = re.compile(rb"[\w\x80-\xff]+|\S")
_OPENERS = frozenset(("(", "[", "{", "<", ","))
_CLOSERS = frozenset((")", "]", "}", ">"))
_BRACKETS = frozenset("()[]{}")
_SQUARE = {"(": "[", ")": "]"}
_WRAPPERS = frozenset("(){}|&")
_SLOT_FIELDS = (
    "needed_groups own_parentheses optional_braces raw_in block_locals function_locals maybe_locals patterns members "
    "pinned"
)


class _Binder(NamedTuple):
    """The construct that declares the variables being visited, with the bytes of the value that it gives them."""

    value: range
    whole_function: bool = False


def read_code(node: Node, source: bytes, rules: TokenRules, span: range, name_start: int, body_start: int) -> Code:
    """Read the part of `node` that lies in `span`."""
    sys.setrecursionlimit(max(sys.getrecursionlimit(), (_FRAMES_PER_LEVEL + 1) * limits.SYNTAX_DEPTH))
    reader = _Reader(source, rules, span, _has_error(node, span))
    reader.visit(node, "", None)
    reader.skip_to(span.stop)
    code = reader.code
    index = bisect_left(reader.starts, name_start)
    code.name_index = index if reader.starts[index : index + 1] == [name_start] else -1
    code.body_index = bisect_left(reader.starts, body_start)
    return code


def _has_error(node: Node, span: range) -> bool:
    if not node.has_error or node.end_byte < span.start or node.start_byte > span.stop:
        return False
    if node.start_byte >= span.start and node.end_byte <= span.stop:
        return True
    inside = [child for child in node.children if child.end_byte > span.start and child.start_byte < span.stop]
    return (node.is_error and len(inside) > 1) or any(_has_error(child, span) for child in inside)


@cache
def _is_string_like(kind: str) -> bool:
    return bool(_STRING_LIKE.search(kind))


class _Reader:
    """One walk over a syntax tree, which collects its `Code`."""

    def __init__(self, source: bytes, rules: TokenRules, span: range, broken: bool) -> None:
        self.code = Code(broken=broken)
        self.starts = self.code.starts
        self._kind = ""
        self._source = source
        self._rules = rules
        self._lists = _word_lists(rules)
        self._span = span
        self._position = span.start
        self._locals = LocalNames(self.code.words, self._lists.reflection)

    def visit(self, node: Node, slot: str, binder: _Binder | None) -> None:
        start, end = node.byte_range
        if end <= self._span.start or start >= self._span.stop or start == end:
            return
        kind, lists = node.type, self._lists
        self._kind = kind if node.is_named else ""
        whole = start >= self._span.start and end <= self._span.stop
        if kind in lists.pinned or (slot in lists.pinned and "." in slot):
            self._locals.pin(NAME.findall(self._text(start, end)))
        elif kind in lists.initializers:
            for item in node.named_children:
                if key := _KEY.match(self._source, item.start_byte):
                    self._locals.pin([key[1].decode(errors="replace")])
        if not node.is_named:
            if not (text := self._text(start, end)).isspace():
                self._add(start, end, self._token(text, slot), text)
        elif kind in lists.caseless:
            self._add(start, end, self._text(start, end).lower())
        elif "comment" in kind:
            text = self._text(start, end)
            is_directive = self._rules.directives and re.match(self._rules.directives, text)
            self._add(start, end, " ".join(text.split()) if is_directive else None)
            self.code.comments.append(text)
        elif kind in lists.shorthands and not self.code.broken:
            self._add(start, end, self._text(start, end))
            self._add(end, end, ":")
            self._add(start, end, self._text(start, end))
            self._locals.use(start)
            self.code.shape.append((lists.shorthands[kind], len(self.starts) - 3, len(self.starts)))
        elif kind in lists.variables:
            self._add_variable(node, slot, binder)
        elif kind in lists.numbers:
            self._add(start, end, number_value(self._text(start, end), self._rules))
        elif whole and (kind in lists.strings or kind in lists.characters):
            self._add_string(node, slot)
        elif kind in lists.verbatim or (_is_string_like(kind) and kind not in lists.adjacent_strings):
            self._add_verbatim(start, end)
        elif kind in lists.prose:
            trimmed = re.sub(r"^\s*\n\s*|\s*\n\s*$", "", self._text(start, end))
            self._add(start, end, re.sub(r"\s+", " ", trimmed) or None)
        elif kind in lists.lone_parameters and (lone := _LONE_PARAMETER.match(self._source, start)):
            self._add(start, lone.start(1), None)
            self.visit(node.descendant_for_byte_range(*lone.span(1)) or node.children[1], slot, binder)
            self._position = end
        elif node.child_count == 0:
            self._add(start, end, self._text(start, end))
        else:
            first = len(self.starts)
            self._add_branch(node, slot, binder, whole)
            if kind in lists.type_hints or (kind in lists.attributes and self._is_idle(start, end)):
                self._mark_hint(first)

    def skip_to(self, byte: int) -> None:
        """Add the text up to `byte` that no leaf covers, such as a hidden token or a macro that was blanked out."""
        start, self._position = self._position, max(self._position, min(byte, self._span.stop))
        gap = self._source[start : self._position]
        if self.code.broken and not self._rules.free_form and b"\n" in gap:
            self._append(start, "\n" + gap.rpartition(b"\n")[2].decode(errors="replace"), "\n")
        if gap and not gap.isspace():
            for offset, word, written in _lex(gap, self._rules):
                if word in self._lists.ignored and not self.code.broken:  # Some grammars hide an optional `;`.
                    continue
                self._append(start + offset, word, written)
                self._locals.pin(NAME.findall(written))

    def _add_branch(self, node: Node, slot: str, binder: _Binder | None, whole: bool) -> None:
        kind, lists, code = node.type, self._lists, self.code
        first = len(code.words)
        children = node.children
        scoped = whole and not code.broken and kind in lists.scopes and self._open_scope(node)
        grouping = not code.broken and _is_redundant_group(node, slot, self._source, lists)
        dropped = _formatting_among(kind, children, self._rules, grouping, code.broken)
        slotted = kind in lists.slotted
        for index, child in enumerate(children):
            if index in dropped:
                self._add(*child.byte_range, None)
                if child.is_named:
                    self.code.comments.append(self._text(*child.byte_range))
            elif slotted:
                name = node.field_name_for_child(index)
                inner = f"{kind}.{name}" if name else kind
                self.visit(child, inner, binder if inner in lists.patterns and binder else self._binder(node, inner))
            else:
                self.visit(child, kind, None)
        if scoped:
            self._locals.close()
        if kind in lists.wrongly_continued and _holds_two_statements(node, self._source, self._rules):
            self._append(node.end_byte, "\n", "\n")
        last = len(code.words)
        if last == first or code.broken or grouping or kind in lists.adjacent_strings:
            return
        if kind in lists.sums and self._join_sum(kind, first):
            return
        if kind not in lists.tuples or last - first > 1:
            code.shape.append(("tuple" if kind in lists.tuples else kind, first, last))

    def _token(self, text: str, slot: str) -> str | None:
        """Return the word for a keyword or a sign, or None if it is only formatting."""
        if slot in self._lists.spelled_out_brackets:
            return None if text.isalpha() else _SQUARE.get(text, text)
        return " ".join((text.lower() if self._rules.caseless else text).split())

    def _is_idle(self, start: int, end: int) -> bool:
        return bool(re.match(self._rules.idle_attributes, self._text(start, end)))

    def _mark_hint(self, first: int) -> None:
        """Mark the words from `first` on as a hint, with the sign that introduces them."""
        first -= self.code.words[first - 1 : first] in ([":"], ["->"])
        self.code.kinds[first:] = [HINT] * (len(self.starts) - first)

    def _open_scope(self, node: Node) -> bool:
        kind, lists, outer = node.type, self._lists, self._locals.scope
        if outer is None and kind in lists.classes:
            return False
        body = node.child_by_field_name("body") or node
        traits = kind in lists.functions, kind in lists.classes, kind in lists.comprehensions
        self._locals.open(LocalScope(outer, body.start_byte, *traits))
        return True

    def _binder(self, node: Node, slot: str) -> _Binder | None:
        lists, scope = self._lists, self._locals.scope
        if slot in lists.function_locals:
            return _Binder(range(0), True)
        declared = slot in lists.maybe_locals and any(child.type in lists.declarers for child in node.children)
        # The parameters of the outermost function are its signature.
        if (declared or slot in lists.block_locals) and scope and (scope.parent or node.type not in lists.functions):
            declaration = node if node.type in lists.declarations else lists.declarations and node.parent
            if declaration and declaration.type in lists.declarations:
                equals = self._source.find(b"=", *declaration.byte_range)
                return _Binder(range(equals, declaration.end_byte) if equals >= 0 else range(0))
            value = node.child_by_field_name("right") or node.child_by_field_name("value")
            return _Binder(range(*value.byte_range) if value and node.type != "match_arm" else range(0))
        return None

    def _add_variable(self, node: Node, slot: str, binder: _Binder | None) -> None:
        start, end = node.byte_range
        name, words = self._text(start, end), self.code.words
        self._add(start, end, name, name)
        if slot in self._lists.members or (len(words) > 1 and words[-2] in self._lists.member_signs):
            return
        self._locals.use(start)
        if slot in self._lists.token_soup:
            parent = node.parent or node
            if _KEY_END.match(self._source, end) or self._source.startswith(b"{", parent.start_byte):
                self._locals.pin([name])
        if binder is not None and re.match(self._rules.bindable, name):
            if binder.whole_function:
                self._locals.bind_in_function(name)
            else:
                self._locals.bind_in_block(name, Extent(start, binder.value))

    def _add_string(self, node: Node, slot: str) -> None:
        start, end = node.byte_range
        rules, written = self._rules, self._text(start, end)
        quoting = quoting_of(written, rules)
        holes = [child for child in node.children if child.type in self._lists.holes]
        # A hole such as `{x=}` prints its own text.
        if quoting is None or node.has_error or any(part.type == "=" for hole in holes for part in hole.children):
            self._add_verbatim(start, end)
            return
        if slot in self._lists.raw_in:
            quoting = quoting._replace(raw=True)
        if rules.named_in_strings:
            self._locals.pin(re.findall(rules.named_in_strings, written))
        mark = ("'" if node.type in self._lists.characters else STRING) + string_type(quoting, rules) + STRING
        position = start + quoting.opening
        continued = slot in self._lists.adjacent_strings and node.prev_named_sibling is not None
        for hole in [*holes, None]:
            stop = hole.start_byte if hole else end
            value = string_value(self._text(position, stop if hole else end - quoting.closing), quoting, rules)
            if continued and self.code.words and _joinable(self.code.words[-1], mark):
                self._add(start, stop, None)
                self.code.words[-1] += value
            else:
                self._add(start, stop, mark + value)
            if hole:
                self.visit(hole, "", None)
                start = position = hole.end_byte

    def _join_sum(self, kind: str, first: int) -> bool:
        """Fold `"a" + "b"` into `"ab"`, also after `x +`, and return whether the node was such a sum."""
        words, shape = self.code.words, self.code.shape
        left_end = len(words) - 2
        if left_end <= first or words[-2] != "+" or not _joinable(words[-3], words[-1]):
            return False
        ending_there = [entry for entry in shape[-2:] if entry[2] >= left_end]
        if ending_there != ([] if left_end - first == 1 else [(kind, first, left_end)]):
            return False
        if ending_there and words[-4] != "+":
            return False
        words[-3] += words[-1].split(STRING, 2)[2]
        del words[-2:], self.code.written[-2:], self.code.kinds[-2:], self.starts[-2:]
        return True

    def _add_verbatim(self, start: int, end: int) -> None:
        text = self._text(start, end)
        self._add(start, end, text)
        self._locals.pin(NAME.findall(text))

    def _add(self, start: int, end: int, word: str | None, text: str = "") -> None:
        """Add `word` for the bytes from `start` to `end`, or skip them if it is None. `text` saves decoding them."""
        if start > self._position and self._source[self._position : start] != b" ":
            self.skip_to(start)
        if end > self._position:
            self._position = end
        if word is not None:
            self._append(start, word, text or self._text(start, end) or word, self._kind)

    def _append(self, start: int, word: str, written: str, kind: str = "text") -> None:
        self.code.words.append(word)
        self.code.written.append(written)
        self.code.kinds.append(kind)
        self.starts.append(start)

    def _text(self, start: int, end: int) -> str:
        first, stop = self._span.start, self._span.stop
        return self._source[start if start > first else first : end if end < stop else stop].decode("utf-8", "replace")


def _joinable(left: str, right: str) -> bool:
    return left.startswith(STRING) and left.split(STRING, 2)[:2] == right.split(STRING, 2)[:2]


def _lex(text: bytes, rules: TokenRules) -> Iterator[tuple[int, str, str]]:
    """Yield the offset, normal form and spelling of each token in text that the tree does not cover."""
    directive: list[str] = []
    lexeme = _C_LEXEME if rules.free_form else _WORD_OR_SIGN if rules.blanked_code else _ANY_LEXEME
    for found in lexeme.finditer(text):
        written = found[0].decode(errors="replace")
        if found.lastgroup == "newline":
            if directive:
                yield found.start(), written, written
            directive = []
        elif found.lastgroup != "comment":
            yield found.start(), number_value(written, rules) if found.lastgroup == "number" else written, written
            if directive or written == "#":
                directive.append(written)
            # `#define F(x)` takes an argument, and `#define F (x)` does not.
            if len(directive) == 3 and directive[1] == "define" and not text.startswith(b"(", found.end()):
                yield found.end(), " ", " "


@cache
def _word_lists(rules: TokenRules) -> SimpleNamespace:
    """Return the rules' lists of words as sets, plus `scopes`, and `slotted` for the types whose fields matter."""
    written = {field.name: getattr(rules, field.name) for field in fields(rules)}
    lists = SimpleNamespace(**{name: listed(words) for name, words in written.items() if isinstance(words, str)})
    lists.shorthands = dict(pair.split("=") for pair in lists.shorthands)
    lists.scopes = lists.functions | lists.blocks | lists.comprehensions | lists.classes
    lists.slotted = {slot.partition(".")[0] for name in _SLOT_FIELDS.split() for slot in getattr(lists, name)}
    return lists


def _is_redundant_group(node: Node, slot: str, source: bytes, lists: SimpleNamespace) -> bool:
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


def _formatting_among(kind: str, children: list[Node], rules: TokenRules, grouping: bool, broken: bool) -> set[int]:
    """Return the positions of the `children` that are only formatting."""
    lists = _word_lists(rules)
    types = [child.type for child in children]
    dropped = set()
    if not (broken or kind in lists.never_ignored_in or lists.ignored.isdisjoint(types)):
        dropped.update(index for index, name in enumerate(types) if name in lists.ignored)
    if kind in lists.optional_arguments:
        dropped.update(index for index, name in enumerate(types) if name == "arguments" and _is_empty(children[index]))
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


def _holds_two_statements(node: Node, source: bytes, rules: TokenRules) -> bool:
    """Return whether a line break ends a statement after the node's first part. None does inside `()` or `[]`."""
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


def _is_empty(node: Node) -> bool:
    return not node.named_child_count


def _is_docstring(node: Node, lists: SimpleNamespace) -> bool:
    if node.type in lists.adjacent_strings or node.type in lists.groups:
        return all(_is_docstring(part, lists) for part in node.named_children if not part.is_extra)
    return node.type in lists.strings and not any(part.type in lists.holes for part in node.children)
