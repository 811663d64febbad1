"""Recovery from syntax errors, so that one unreadable word does not cost a whole class or the code below it."""

from __future__ import annotations

from collections.abc import Iterator

from tree_sitter import Node, Tree

from ....core.patterns import regex
from ...extraction.parsing import parse
from . import CPP
from .macro_uses import MACRO_USE
from .preprocessor import Preprocessed, Span, blank
from .statements import PARENTHESES, closing_brace

_ENDS_FUNCTION_HEAD = regex(rb"\)\s*(?:(?:const|override|noexcept|final)\s*)*\Z")
_CONTAINERS = frozenset(
    "translation_unit namespace_definition linkage_specification declaration_list template_declaration class_specifier "
    "struct_specifier field_declaration_list ERROR".split()
)
_MOST_BODIES = 100
_MOST_REPAIRS = 2
_LOOKED_BACK = 1_000
_CLASS_HEAD = regex(rb"(?:class|struct)\s++\w[\w:]*+\s*+(?:<[^;{}()]*>\s*+)?(?:final\s*+)?(?::[^;{}]*+)?\{")
_MEMBER_HEAD = regex(rb"(?:[^;{}(]++|%b|\()*+" % PARENTHESES)
_GOES_ON = regex(rb"\s*+[,{]")
_MOST_DECLARATIONS = 2_000
_MOST_MACROS_TRIED = 4
_MOST_ERRORS = 100


def repaired_declarations(tree: Tree, file: Preprocessed) -> Tree:
    """Parse C++ again without what breaks its declarations: stray macros, and members that end their class early."""
    root, code = tree.root_node, bytearray(file.code)
    suspects = [*_declarations_with_errors(root, code), *_members_of_misparsed_classes(root, code)]
    hidden: list[Span] = []
    for span, must_go in dict(suspects).items():
        if culprit := _culprit(code, span, must_go):
            hidden.append(culprit)
            blank(code, *culprit)
    if not hidden:
        return tree
    file.code[:] = code
    file.unparsed += hidden
    return parse(CPP.grammar, bytes(code))


def _declarations_with_errors(root: Node, code: bytearray) -> Iterator[tuple[Span, bool]]:
    for error in _errors_outside_bodies(root):
        if not any(child.has_error for child in error.children):
            floor = max(error.start_byte - _LOOKED_BACK, 0)
            start = max(code.rfind(sign, floor, error.start_byte) for sign in (b";", b"{", b"}")) + 1
            if start or not floor:
                yield (start, _head_end(code, start) + 1), False


def _members_of_misparsed_classes(root: Node, code: bytearray) -> Iterator[tuple[Span, bool]]:
    """Yield the members of each class that the grammar did not end where its braces end."""
    budget = iter(range(_MOST_DECLARATIONS))
    for head in _CLASS_HEAD.finditer(code):
        brace = root.descendant_for_byte_range(head.end() - 1, head.end())
        body, at = brace and brace.parent, head.end()
        if body is None or not body.has_error or next(budget, None) is None:
            continue
        closing = closing_brace(code, at)
        if closing is None or (body.type == "field_declaration_list" and body.end_byte == closing + 1):
            continue
        while (sign := _head_end(code, at)) < closing and next(budget, None) is not None:
            end = sign + 1
            while code[sign] == ord("{"):
                end = (closing_brace(code, sign + 1) or closing) + 1
                sign = _head_end(code, end) if _GOES_ON.match(code, end) else end - 1  # `: size{0}, next{} {`
            if not _CLASS_HEAD.search(code, at, end):
                yield (at, end), True
            at = end


def _culprit(code: bytearray, span: Span, must_go: bool) -> Span | None:
    """Return the macro without which a declaration parses. Failing that, return all of it if it `must_go`."""
    start, end = span
    sign = _head_end(code, start)
    macros = [found.span() for found in MACRO_USE.finditer(code, start, sign)][:_MOST_MACROS_TRIED]
    text = code[start:end] + (b"}" if code[end - 1 : end] == b"{" else b"")
    if not (macros or must_go) or _parses(text):
        return None
    for macro_start, macro_end in macros:
        if _parses(text[: macro_start - start] + text[macro_end - start :]):
            return macro_start, macro_end
    return span if must_go else None


def _parses(declaration: bytearray) -> bool:
    return not _errors_outside_bodies(parse(CPP.grammar, b"struct S {%b;};" % declaration).root_node)


def _head_end(code: bytearray, start: int) -> int:
    """Return the offset of the semicolon or brace that follows the head of a declaration."""
    return found.end() if (found := _MEMBER_HEAD.match(code, start)) else start


def _errors_outside_bodies(root: Node) -> list[Node]:
    found, pending = [], [root]
    while pending and len(found) < _MOST_ERRORS:
        node = pending.pop()
        if node.is_error or node.is_missing:
            found.append(node)
        pending += (child for child in node.children if child.has_error and child.type != "compound_statement")
    return found


def repaired_bodies(tree: Tree, grammar: str, file: Preprocessed, skipped: set[int]) -> Tree:
    """Parse again without the bodies whose errors spill over. Those that start at `skipped` are blank already."""
    for _ in range(_MOST_REPAIRS):
        bodies = _misparsed_bodies(tree.root_node, file.code) if tree.root_node.has_error else ()
        if not (bodies := [body for body in bodies if body[0] not in skipped]):
            break
        file.unparsed += bodies
        for body in bodies:
            blank(file.code, *body)
        tree = parse(grammar, bytes(file.code))
    return tree


def _misparsed_bodies(root: Node, code: bytearray) -> list[Span]:
    """Return the insides of the functions that the grammar did not end where their braces end."""
    found: list[Span] = []
    pending = [root]
    while pending and len(found) < _MOST_BODIES:
        node = pending.pop()
        opening = None
        if node.type == "function_definition":
            body = node.child_by_field_name("body")
            opening = body.start_byte if body is not None else None
        elif node.type in _CONTAINERS:
            children = node.children
            pending += (child for child in children if child.has_error)
            braces = (child.start_byte for child in children if child.type == "{") if node.is_error else ()
            opening = next((at for at in braces if _ENDS_FUNCTION_HEAD.search(code, max(at - 80, 0), at)), None)
        if opening is None or not (closing := closing_brace(code, opening + 1)):
            continue
        if node.is_error or closing + 1 != node.end_byte:
            found.append((opening + 1, closing))
    return found
