"""What the index knows of a file: its symbols, and the edges that start in it."""

from __future__ import annotations

from enum import StrEnum

from msgspec import Struct


class SymbolKind(StrEnum):
    FILE = "file"
    NAMESPACE = "namespace"
    CLASS = "class"
    INTERFACE = "interface"
    ENUM = "enum"
    TYPE_ALIAS = "type_alias"
    FUNCTION = "function"
    METHOD = "method"
    CONSTRUCTOR = "constructor"
    MACRO = "macro"
    CONSTANT = "constant"
    """Any variable outside functions and classes, and a member of an enum."""
    FIELD = "field"


TYPE_KINDS = frozenset({SymbolKind.CLASS, SymbolKind.INTERFACE, SymbolKind.ENUM})
CALLABLE_KINDS = frozenset({SymbolKind.FUNCTION, SymbolKind.METHOD, SymbolKind.CONSTRUCTOR, SymbolKind.MACRO})


class EdgeKind(StrEnum):
    CALLS = "calls"
    CONSTRUCTS = "constructs"
    """To the class. Its constructor, when it declares one, gets a `calls` edge from the same site."""
    REFERENCES = "references"
    IMPORTS = "imports"
    INHERITS = "inherits"
    OVERRIDES = "overrides"
    DEFINES = "defines"
    """From a definition to a separate declaration of it."""


class Pass(StrEnum):
    FAST = "fast"
    PRECISE = "precise"


class FileRole(StrEnum):
    SOURCE = "source"
    TEST = "test"
    VENDORED = "vendored"
    GENERATED = "generated"


class SkipReason(StrEnum):
    BINARY = "binary"
    TOO_LARGE = "too_large"
    TOO_DEEP = "too_deep"
    TIMED_OUT = "timed_out"
    CRASHED = "crashed"
    SYMLINK = "symlink"
    SUBMODULE = "submodule"
    EXCLUDED = "excluded"
    UNREADABLE_PATH = "unreadable_path"


class Symbol(Struct, frozen=True, array_like=True, gc=False):
    id: str
    name: str
    qualified: str
    """With its classes and namespaces, joined as its language joins them."""
    kind: SymbolKind
    path: str
    line: int
    """The line that holds the name."""
    start_line: int
    end_line: int
    signature: str = ""
    parent: str = ""
    """The id of the definition around it, if there is one."""
    declaration: bool = False
    """A prototype or an overload signature, whose body stands elsewhere."""


class Edge(Struct, frozen=True, array_like=True, gc=False):
    origin: str
    """A symbol of the file that holds the edge; the file's own symbol for code outside any definition."""
    target: str
    """A symbol's id, or `ids.open_call(name)` when only the called name is known."""
    kind: EdgeKind
    line: int
    column: int
    """Of the name, in UTF-8 bytes from 0."""
    certain: bool = True
    source: Pass = Pass.FAST
    pinned: bool = False
    """A call such as `super.run()` or `Base::run()`, which no override can take over."""


class FileGraph(Struct, array_like=True):
    """Every tracked path has one. A text file in no known language has no symbol but its own."""

    path: str
    blob: str
    language: str = ""
    role: FileRole = FileRole.SOURCE
    skipped: SkipReason | None = None
    problem: str = ""
    """Why it was skipped, or where its first syntax error is, in words."""
    symbols: list[Symbol] = []
    edges: list[Edge] = []
    reads: bytes = b""
    """What linking it looked up in other files, as an `array("I")` of hashed keys."""
    precise: str = ""
    """The digest of the precise calls merged into `edges`, if any were."""


class GraphUpdate(Struct):
    """What turns the graph of one commit into that of another, or an empty graph into a whole one."""

    files: list[FileGraph]
    removed: list[str] = []
    parsed: int = 0
    """How many blobs had no cached facts."""
