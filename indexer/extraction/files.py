"""The entry point of extraction, which gives the facts of any file, however broken it is."""

from __future__ import annotations

import re
from contextlib import closing
from typing import NamedTuple

from tree_sitter import Tree

from ...core.code import SkipReason
from ..languages import language_of, suffix_of
from ..languages.spec import Language
from ..text import clean_source, is_lfs_pointer
from .extractor import Extractor
from .facts import Facts
from .parsing import Unparsable

_GENERATED = re.compile(
    rb"^[ \t]*(?:#|//|/?\*|--|<!--)[^\n]*?"
    rb"(?:@generated|do not edit|(?:auto-?|automatically |code |file (?:is|was) )generated)",
    re.IGNORECASE | re.MULTILINE,
)
_HEADER_BYTES = 1_000


class ReadFile(NamedTuple):
    facts: Facts
    source: bytes = b""
    """The cleaned source, to which the offsets in `facts` and `tree` refer. `Node.text` may differ from it."""
    language: Language | None = None
    tree: Tree | None = None
    outline: Tree | None = None
    """The tree that the facts were read from, which may leave some code out."""


def read_file(path: str, content: bytes | None, with_tree: bool = True, chosen: str = "") -> ReadFile:
    """Extract a file's facts. `content` is None for a blob that was too large to load.

    If `with_tree` is false, the syntax tree is included only when that needs no second parse. `chosen` is as in
    `language_of`.
    """
    if content is None:
        return ReadFile(Facts(skipped=SkipReason.TOO_LARGE))
    if is_lfs_pointer(content):
        return ReadFile(Facts(skipped=SkipReason.LFS_POINTER))
    source = clean_source(content)
    if source is None:
        return ReadFile(Facts(skipped=SkipReason.BINARY))
    language = language_of(path, source, chosen)
    read = read_code(language, source, suffix_of(path), with_tree) if language else ReadFile(Facts(), source)
    if language and language.component_name and read.facts.definitions:
        component = read.facts.definitions[0]
        component.name = component.qualified = language.component_name(path)
        component.signature = f"<{component.name}>"
    read.facts.lines = source.count(b"\n") + (not source.endswith(b"\n"))
    read.facts.generated |= _says_generated(source[:_HEADER_BYTES].lower())
    return read


def read_code(language: Language, source: bytes, suffix: str = "", with_tree: bool = True) -> ReadFile:
    """Extract the facts of cleaned source code in a known language."""
    make: type[Extractor] = language.module("extract").EXTRACTOR
    extractor = make(language, source)
    extractor.suffix = suffix
    try:
        tree = outline = extractor.outline()
        facts = extractor.extract(outline)
        if extractor.is_partial:
            tree = _parse_whole(language, source) if with_tree else None
        return ReadFile(facts, source, extractor.language, tree, outline)
    except Unparsable as refusal:
        return ReadFile(Facts(language.name, skipped=refusal.reason), source, language)
    except RecursionError:
        return ReadFile(Facts(language.name, skipped=SkipReason.TOO_DEEP), source, language)
    finally:
        extractor.close()


def _parse_whole(language: Language, source: bytes) -> Tree:
    """Parse `source` as its language's extractor does, without extracting facts."""
    with closing(language.module("extract").EXTRACTOR(language, source)) as extractor:
        return extractor.parse()


def _says_generated(header: bytes) -> bool:
    return (b"generated" in header or b"do not edit" in header) and bool(_GENERATED.search(header))
