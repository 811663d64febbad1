"""The versions of derived data. Each is a digest of the code that makes the data, so nobody can forget to raise it."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterable
from functools import cache
from hashlib import blake2b
from importlib.metadata import version
from pathlib import Path

from ..core import limits

# What decides facts and edges. tests/indexer/test_version.py checks that these cover all that the code imports.
INDEXER_SOURCES = (
    *("core/code.py", "core/ids.py", "core/patterns.py"),
    *("indexer/extraction/*", "indexer/linking/*", "indexer/languages/*", "indexer/languages/*/*"),
    *("indexer/cache.py", "indexer/linker.py", "indexer/pipeline.py", "indexer/precise/records.py"),
    *("indexer/notebooks.py", "indexer/selection.py", "indexer/source.py", "indexer/tasks.py", "indexer/text.py"),
)
INDEXER_LIMITS = (
    *("FILE_BYTES", "WORDS_FILE_BYTES", "PARSE_SECONDS", "LINK_SECONDS", "MACRO_CALLS", "MACRO_DEPTH"),
    *("INDENT_LEVELS", "SYNTAX_DEPTH", "SCOPE_DEPTH", "EXPRESSION_DEPTH", "INFERENCE_DEPTH"),
)
INDEXER_LIBRARIES = ("charset-normalizer", "pathspec", "tree-sitter", "tree-sitter-language-pack")
PRECISE_SOURCES = ("indexer/precise/**/*",)
# What decides how a graph is stored.
STORE_SOURCES = ("graph/store/*", "graph/cypher/databases.py", "indexer/crossing.py")
STORE_LIBRARY = "ladybug" if sys.platform == "darwin" and sys.version_info >= (3, 14) else "kuzu"
"""Kùzu, or where that has no wheel its fork, which has the same interface and another file format."""
# What decides the entries of the search index, besides the symbols.
SEARCH_SOURCES = tuple(f"search/{name}.py" for name in ("entries", "passages", "store", "tasks", "vectors", "words"))
# What decides the findings in documents.
DOCUMENT_SOURCES = ("anchors/**/*", "service/documents/**/*", "core/limits.py")

_ROOT = Path(__file__).parents[1]
_SUFFIXES = (".py", ".scm", ".stub", ".h")
_ONLY_FOR_ANCHORS = ("tokens.py", "token_rules.py", "surroundings.py", "surroundings_reader.py")
# A line that is blank, a comment or a docstring; or else any other triple-quoted string, which is captured to be kept.
# Each branch starts with a plain character, which makes the search several times quicker.
_PROSE = re.compile(rb'\n(?:(?<![(\[,]\n) *+"""[^"]*(?:"(?!"")[^"]*)*"""| *+(?:#.*+)?)(?=\n)|"(?<=("))(""(?s:.*?)""")')


@cache
def indexer_version() -> str:
    """Return the version of facts and of the fast pass's edges."""
    values = [getattr(limits, name) for name in INDEXER_LIMITS]
    return _digest(INDEXER_SOURCES, values, *map(version, INDEXER_LIBRARIES))


@cache
def precise_version() -> str:
    """Return the version of what the precise passes make."""
    return _digest(PRECISE_SOURCES, indexer_version())


@cache
def stored_graph_version() -> str:
    """Return the version of a stored graph, which may hold precise edges. A new one is linked from the cached facts."""
    return _digest(STORE_SOURCES, precise_version(), STORE_LIBRARY)


@cache
def search_version() -> str:
    """Return the version of the entries of the search index."""
    return _digest(SEARCH_SOURCES, indexer_version(), version("pystemmer"))


@cache
def documents_version() -> str:
    """Return the version of what is cached while checking documents."""
    return _digest(DOCUMENT_SOURCES, indexer_version(), version("markdown-it-py"))


@cache
def manifests_version() -> str:
    """Return the version of what is read from a commit's manifests."""
    return _digest(("indexer/manifests/*", "indexer/git/gitmodules.py", "indexer/git/urls.py", "indexer/selection.py"))


def source_files(patterns: Iterable[str]) -> list[Path]:
    found = (path for pattern in patterns for path in _ROOT.glob(pattern))
    return sorted(path for path in found if path.suffix in _SUFFIXES and path.name not in _ONLY_FOR_ANCHORS)


def without_prose(source: bytes) -> bytes:
    """Remove the docstrings and comment lines of Python source. Parsing it instead would slow every start."""
    return b"".join(filter(None, _PROSE.split(b"\n" + source)))


def _digest(patterns: Iterable[str], *others: object) -> str:
    digest = blake2b(repr(others).encode(), digest_size=8)
    for path in source_files(patterns):
        content = path.read_bytes()
        digest.update(f"\0{path.parent.name}/{path.name}\0".encode())
        digest.update(without_prose(content) if path.suffix == ".py" else content)
    return digest.hexdigest()
