"""Rust's tests, including those that macros make, as `cargo test` runs them."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from tree_sitter import Node

from ....core.code import Harness, Part, SymbolKind
from ..testing import ChosenFile, Recorder, Runner, Testing, Titled, Workspace, folders_with, header_of

_TEST_ATTRIBUTE = r"#\[\s*(?:\w+::)*(?:(?:\w+_)?test|rstest|test_case|test_matrix|quickcheck|proptest)\b"
_IS_TEST = re.compile(_TEST_ATTRIBUTE)
_IS_FIXTURE = re.compile(r"#\[\s*(?:\w+::)*fixture\b")
_MACRO_DEFINITION = re.compile(rb"macro_rules!")
_INVOCATION = re.compile(rb"^[ \t]*(?:\w+::)*(\w+)!", re.MULTILINE)
_NAMED_ITEM = re.compile(r"\b(?:fn|mod)\s+(?:\[<[^$\]]*)?(\$\w+)")
_ITEM_LISTS = ("source_file", "declaration_list")
_SEPARATORS = (",", ";")


class _Shape(NamedTuple):
    """Where the arguments of a macro name the tests that it makes."""

    position: int = 0
    """The number of separators before the name, or before the first repetition."""
    stride: int = 0
    """The number of separators in each repetition. It is 0 if the macro makes one test."""
    keyword: str = ""
    """The word that stands before each name, as `fn` does."""


def mark(extractor: Recorder) -> None:
    for function in extractor.definitions:
        if function.kind is SymbolKind.FUNCTION and extractor.source.startswith(b"#", function.start):
            header, needs = header_of(extractor, function), tuple(p.name for p in function.parameters)
            if _IS_TEST.search(header):
                function.harness = Harness(Part.CASE, needs=needs)
            elif _IS_FIXTURE.search(header):
                function.harness = Harness(Part.FIXTURE, needs=needs)


def titled(extractor: Recorder, root: Node) -> Iterator[Titled]:
    """Yield the tests that macros make. A macro from another file is taken to make one if its name says `test`."""
    if b"test" not in extractor.source:
        return
    shapes = dict(_defined_shapes(extractor, root))
    for found in _INVOCATION.finditer(extractor.source):
        macro = found[1].decode()
        shape = shapes.get(macro, _Shape() if "test" in macro else None)
        if shape is not None and (invocation := _item_invocation(root, found.end())):
            names = _names(extractor, invocation.children[-1].children[1:-1], shape)
            for name, last in names:
                title = extractor.text(name)
                span = (name, last) if shape.stride or shape.keyword else (invocation, None)
                yield Titled(SymbolKind.TEST, span[0], name, title, f"{macro}!({title})", name.next_sibling, span[1])


def _item_invocation(root: Node, bang_end: int) -> Node | None:
    bang = root.descendant_for_byte_range(bang_end - 1, bang_end)
    invocation = bang and bang.parent
    if invocation is None or invocation.type != "macro_invocation" or (outer := invocation.parent) is None:
        return None
    outer = outer.parent if outer.type == "expression_statement" else outer
    return invocation if outer is not None and outer.type in _ITEM_LISTS else None


def _defined_shapes(extractor: Recorder, root: Node) -> Iterator[tuple[str, _Shape | None]]:
    """Yield each macro that the file defines, with its shape if it makes tests that its arguments name."""
    for found in _MACRO_DEFINITION.finditer(extractor.source):
        keyword = root.descendant_for_byte_range(*found.span())
        definition = keyword and keyword.parent
        if definition is not None and definition.type == "macro_definition":
            shapes = (_rule_shape(extractor, rule) for rule in definition.named_children if rule.type == "macro_rule")
            yield (
                extractor.text(definition.child_by_field_name("name")),
                next((s for s in shapes if s is not None), None),
            )


def _rule_shape(extractor: Recorder, rule: Node) -> _Shape | None:
    matcher, body = rule.child_by_field_name("left"), extractor.text(rule.child_by_field_name("right"))
    attribute = _IS_TEST.search(body)
    named = attribute and (_NAMED_ITEM.search(body, attribute.end()) or _NAMED_ITEM.search(body))
    if matcher is None or not named:
        return None
    binding, position = re.compile(rf"\{named[1]}\s*:"), 0
    for before, token in pairwise(matcher.children):
        position += before.type in _SEPARATORS
        text = extractor.text(token)
        if variable := binding.search(text):
            if token.type != "token_repetition_pattern":
                return _Shape(position)
            keyword = re.search(r"(?<![\w:$])(\w+)\s+$", text[: variable.start()])
            separators = sum(part.type in _SEPARATORS for part in token.children if part.end_byte < token.end_byte - 2)
            separators += bool(re.search(r"\)\s*[,;]\s*[*+]$", text))
            return _Shape(position, max(separators, 1), keyword[1] if keyword else "")
    return None


def _names(extractor: Recorder, tokens: Sequence[Node], shape: _Shape) -> list[tuple[Node, Node]]:
    """Return the name and the last token of each test in a macro's arguments."""
    starts, position = [], 0
    for index, token in enumerate(tokens):
        before = tokens[index - 1] if index else None
        if shape.keyword:
            is_name = extractor.text(before) == shape.keyword
        else:
            offset = position - shape.position
            is_first = before is None or before.type in _SEPARATORS or extractor.text(before).startswith("[")
            is_name = is_first and (offset == 0 or (offset > 0 and shape.stride > 0 and offset % shape.stride == 0))
        if is_name and token.type == "identifier" and extractor.text(token.next_sibling) not in ("!", "::"):
            starts.append(index)
        position += token.type in _SEPARATORS
    gap = 2 if shape.keyword else 1
    return [(tokens[start], tokens[max(end - gap, start)]) for start, end in pairwise([*starts, len(tokens) + gap - 1])]


def find_runner(workspace: Workspace, path: str) -> tuple[Runner, str]:
    crates = folders_with(workspace, path, "Cargo.toml")
    roots = [folder for folder in crates if "[workspace" in workspace.text(posixpath.join(folder, "Cargo.toml"))]
    return CARGO, next(iter(roots or crates), "")


def _filters(files: Sequence[ChosenFile]) -> list[str]:
    """Return the tests' names. The runner takes each as a part of a test's full path."""
    names = (case[-1] for file in files for case in file.cases)
    # A macro may put its test in a module, or add to its name.
    return ["--workspace", "--", *dict.fromkeys(n.name if n.kind is SymbolKind.TEST else n.qualified for n in names)]


CARGO = Runner("cargo", "cargo test", _filters, nothing=("--no-run",), everything=("--workspace",))

TESTING = Testing(
    runners=(CARGO,),
    find_runner=find_runner,
    settings=re.compile(r"Cargo\.(?:toml|lock)|rust-toolchain(?:\.toml)?"),
    mark=mark,
    titled=titled,
    separator="::",
)
