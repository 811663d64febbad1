"""What the index knows of a file: its symbols, and the edges that start in it."""

from __future__ import annotations

from enum import StrEnum

from msgspec import Struct, json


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
    TEST = "test"
    """A test case that is no function of its own, such as `it("adds", …)`."""
    SUITE = "suite"
    """A titled group of test cases, such as `describe("Cart", …)`."""


TYPE_KINDS = frozenset({SymbolKind.CLASS, SymbolKind.INTERFACE, SymbolKind.ENUM})
CALLABLE_KINDS = frozenset({SymbolKind.FUNCTION, SymbolKind.METHOD, SymbolKind.CONSTRUCTOR, SymbolKind.MACRO})
TITLED_KINDS = frozenset({SymbolKind.TEST, SymbolKind.SUITE})
"""The kinds whose names are free text, which no code can refer to."""


class EdgeKind(StrEnum):
    CALLS = "calls"
    CONSTRUCTS = "constructs"
    """An edge to the class. Its constructor, when it declares one, gets a `calls` edge from the same site."""
    REFERENCES = "references"
    IMPORTS = "imports"
    INHERITS = "inherits"
    OVERRIDES = "overrides"
    DEFINES = "defines"
    """An edge from a definition to a separate declaration of it."""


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
    LFS_POINTER = "lfs_pointer"


class Part(StrEnum):
    """The part that a definition plays in a test run."""

    CASE = "case"
    GROUP = "group"
    """A class or a suite whose cases the runner collects, inherited ones included."""
    SETUP = "setup"
    """Code that runs before or after every case of its class, or else of its file."""
    FIXTURE = "fixture"
    """Code that runs for the cases that ask for it by name."""


class Harness(Struct, frozen=True, array_like=True, omit_defaults=True, gc=False):
    """What a test runner makes of a definition."""

    part: Part
    name: str = ""
    """The runner's name for it, if that is not its own."""
    needs: tuple[str, ...] = ()
    """The names of the fixtures that it asks for."""


class Doubt(StrEnum):
    """The reason why a place may use a symbol although no edge says so."""

    UNRESOLVED = "unresolved"
    """A name that linking could not follow to a definition."""
    IMPORT = "import"
    """A name from a module that is neither found in the repository nor part of the language."""
    MEMBER = "member"
    """A member of a receiver whose type is not known."""
    PATH = "path"
    """The end of a path such as `a::b`, which linking could not follow."""
    RECEIVER = "receiver"
    """A member of a receiver whose type is known, in a language that lets an object of another type stand in."""
    LIMIT = "limit"
    """A name that linking gave up on, at a limit on depth, time or candidates."""
    UNREAD = "unread"
    """A word in code of which extraction made nothing, as in an attribute, a macro or a syntax error."""
    KEY = "key"
    """The name of an argument, the key of a literal, a label or the target of an assignment."""
    LISTED = "listed"
    """A name in a list of imports or exports. It is a use, but leads to no call by itself."""
    STRING = "string"
    BUILT = "built"
    """A name that is put together at run time. It is stored as a pattern, such as `visit_*`."""
    TEXT = "text"
    """A word in a file that is neither parsed nor prose, such as a template or a manifest."""
    PASSED = "passed"
    """An object or a module that is handed to code which may call its members. It is stored by its class or path."""

    # These are stored at the line of a definition, and concern that definition alone.
    DECORATED = "decorated"
    ENTRY_POINT = "entry_point"
    """A definition that the language, a runner or a library calls by convention."""
    FOREIGN_BASE = "foreign_base"
    """A type with a base outside the repository, whose code may call the type's methods."""
    REPLACEABLE = "replaceable"
    """A definition that a build may swap with a namesake in another file. An answer shows the namesake's uses."""

    # These are not stored, since the edges show them.
    VALUE = "value"
    """A function that is passed or kept as a value."""
    TYPE_USE = "type_use"
    """A class that is named without being constructed, as a value, a type or a base."""
    OVERLOAD = "overload"
    """A call that is linked to another overload, which takes as many arguments."""
    STRUCTURAL = "structural"
    """An interface that an object can implement without naming it."""
    MACRO = "macro"
    """A use of a macro that calls the symbol, where linking did not follow the expansion that far."""


OWN_DOUBTS = frozenset({Doubt.DECORATED, Doubt.ENTRY_POINT, Doubt.FOREIGN_BASE})

ANY_IN_FILE, ANY_METHOD = "*", ".*"
"""The patterns under `Doubt.BUILT` for a wholly computed name: a function of its file, or a method of `self`."""
ANY_RECEIVER = "*.*"
"""The pattern under `Doubt.BUILT` that marks a file with a `ComputedCall`, whose own pattern starts with it."""
ANY_TYPE = "*::*"
"""The pattern under `Doubt.BUILT` for a class that is constructed by a wholly computed name."""
CAP_PREFIX = "<"
"""The start of a name under `Doubt.LIMIT` that says which cap its lines met."""
WORDS_ARE_KNOWN = ""
"""The name that a skipped source file has under `Doubt.TEXT`, beside its words, if those could be read."""
MAY_BE_SEARCHED = "?"
"""The only name, under `Doubt.TEXT`, of a source file that the repository excludes and the server does not."""

Unexplained = dict[Doubt, dict[str, list[int]]]
"""The lines of one file at which each name is in doubt. `Doubt.TEXT` stores no lines, since a search finds them."""


class ComputedCall(Struct, frozen=True, array_like=True):
    """What is known of a call whose method's name is wholly computed. None stands for a number that is not known."""

    receiver: str = ""
    """The id of the receiver's class, table or module, or "" for any object. A global table's id has no path."""
    sees_hidden: bool = False
    """Whether it reaches private and protected methods from outside their class."""
    arguments: int | None = None
    constructor_arguments: int | None = None
    """The number of arguments with which the receiver was made, from a computed class."""

    def pattern(self) -> str:
        return ANY_RECEIVER + json.encode(self).decode()

    @classmethod
    def parse(cls, pattern: str) -> ComputedCall | None:
        """Return the call that a pattern under `Doubt.BUILT` stands for, if it stands for one."""
        is_call = pattern.startswith(ANY_RECEIVER + "[")
        return json.decode(pattern.removeprefix(ANY_RECEIVER), type=cls) if is_call else None


class Symbol(Struct, frozen=True, array_like=True, gc=False):
    """One definition in a file, or the file itself."""

    id: str
    name: str
    qualified: str
    """The name with its classes and namespaces, joined as its language joins them."""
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
    """Whether this is a prototype or an overload signature, whose body is elsewhere."""
    harness: Harness | None = None


class Edge(Struct, frozen=True, array_like=True, gc=False):
    """One use of a symbol by another, such as a call or an import."""

    origin: str
    """A symbol of the file that holds the edge; the file's own symbol for code outside any definition."""
    target: str
    """A symbol's id, or `ids.open_call(name)` when only the called name is known."""
    kind: EdgeKind
    line: int
    column: int
    """The column of the name, in UTF-8 bytes from 0."""
    certain: bool = True
    source: Pass = Pass.FAST
    pinned: bool = False
    """Whether this is a call such as `super.run()` or `Base::run()`, which no override can take over."""


class FileGraph(Struct, array_like=True):
    """The symbols and edges of one tracked path. A text file in no known language has only its own symbol."""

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
    """The keys that linking this file looked up in other files, hashed into an `array("I")`."""
    precise: str = ""
    """The digest of the precise calls merged into `edges`, if any were."""
    unexplained: Unexplained = {}


class GraphUpdate(Struct):
    """The changes that turn one commit's graph into another's, or an empty graph into a whole one."""

    files: list[FileGraph]
    removed: list[str] = []
    parsed: int = 0
    """How many blobs had no cached facts."""
