"""The record that describes a language to the engine."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from types import ModuleType


@dataclass(frozen=True, eq=False)
class Language:
    """A language's names and rules. Its folder's `__init__.py` lists it in `LANGUAGES`.

    The folder's other files are loaded when first needed:

    queries.scm   the nodes that matter
    extract.py    `EXTRACTOR`, which turns those nodes into facts
    resolve.py    `PARTS`, the parts of the resolver that turns facts into edges
    library.stub  optional: the outline of its standard library, in the language itself
    tokens.py     `TOKENS`, which tells code from formatting, for anchors
    surroundings.py  optional: `READER`, which finds the imports, conditions and access around a definition, for anchors
    """

    name: str
    package: str
    grammar: str
    suffixes: tuple[str, ...]
    interpreters: tuple[str, ...] = ()
    """Programs named after `#!` in a script with no suffix."""
    queries: tuple[str, ...] = ("queries.scm",)
    separator: str = "."
    global_names: bool = False
    """Whether a definition can be used without naming its file, so that linking must find it by its name."""
    infers_from_uses: bool = False
    """Whether linking works back from a definition to its callers and subclasses, through `Project.mentions`."""
    scoped_calls: bool = False
    """Whether it follows only scopes and plainly typed receivers, so that its answers are always a lower bound."""
    family: str = ""
    """The name that it shares with the languages that it can call directly. Empty if that is its own name."""
    receiver_means_method: bool = False
    """Whether a call on a receiver of unknown type can reach only a method, and never a free function."""
    overloading: bool = False
    """Whether functions of one name are different functions, told apart by their arguments."""
    types_apart: bool = True
    """Whether a type can share its name with a variable or a function."""
    methods_apart: bool = False
    """Whether a method can share its name with a variable."""
    implicit_receiver: bool = True
    """Whether a bare name inside a class finds its members, inherited ones included."""
    infers_returns: bool = False
    """Whether the result of a function with no written return type is inferred from its body."""
    constructor_name: str = ""
    """The name of every constructor. It is empty if a constructor is named after its class."""
    component_name: Callable[[str], str] | None = None
    """For files that are components, in markup: the name that a path gives to the first definition, the component."""

    def qualify(self, *names: str) -> str:
        """Join the names that are not empty into a qualified name."""
        return self.separator.join(filter(None, names))

    def module(self, name: str) -> ModuleType:
        return import_module(f"{self.package}.{name}")

    def query_text(self) -> str:
        return "\n".join((self._folder() / name).read_text(encoding="utf-8") for name in self.queries)

    def library_source(self) -> bytes:
        stub = self._folder() / "library.stub"
        return stub.read_bytes() if stub.exists() else b""

    def _folder(self) -> Path:
        return Path(import_module(self.package).__path__[0])
