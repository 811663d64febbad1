"""The full names of classes, functions and constants, which PHP works out from the file alone.

A use of one becomes `Member(Imported(key, fallback), name)`, where `fallback` is tried if `key` is not defined.
"""

from __future__ import annotations

from collections.abc import Callable

from ...extraction.expressions import Expression, Imported, Member
from ...linking.mentions import MentionKind
from .forms import PARENT_TYPE, SELF_TYPE, STATIC_TYPE, function_key

_RELATIVE_CLASSES = {"self": SELF_TYPE, "static": STATIC_TYPE, "parent": PARENT_TYPE}


def global_class(full_name: str) -> str:
    return MentionKind.GLOBAL + full_name.lower()


def global_function(full_name: str) -> str:
    return MentionKind.GLOBAL + function_key(full_name)


def global_constant(full_name: str) -> str:
    namespace, _, name = full_name.rpartition("\\")
    return f"{MentionKind.GLOBAL}{namespace.lower()}\\${name}"


KEYS = {"": global_class, "function": global_function, "const": global_constant}
"""The maker of keys for each word that can follow `use`."""


def reference(make_key: Callable[[str], str], full_name: str, fallback: str = "") -> Member:
    return Member(Imported(make_key(full_name), fallback and make_key(fallback)), full_name.rpartition("\\")[2])


class Namespace:
    """One namespace of a file, with what it has imported so far."""

    def __init__(self, name: str = "") -> None:
        self.prefix = name + "\\" if name else ""
        self._imports: dict[str, str] = {}
        self._classes: dict[str, Expression] = {}

    def add_import(self, make_key: Callable[[str], str], alias: str, full_name: str) -> None:
        self._imports[make_key(alias)] = full_name
        self._classes.clear()

    def class_named(self, written: str) -> Expression:
        if written not in self._classes:
            relative = _RELATIVE_CLASSES.get(written.lower())
            self._classes[written] = relative or reference(
                global_class, self._imported(written) or self.prefix + written
            )
        return self._classes[written]

    def documented_class(self, written: str) -> Expression:
        """Read a class's name in a doc comment, where authors often leave out the leading backslash."""
        if not self.prefix or written.lower() in _RELATIVE_CLASSES or self._imported(written):
            return self.class_named(written)
        return reference(global_class, self.prefix + written, written)

    def function_named(self, written: str) -> Member:
        return self._with_fallback(global_function, written)

    def constant_named(self, written: str) -> Member:
        return self._with_fallback(global_constant, written)

    def _with_fallback(self, make_key: Callable[[str], str], written: str) -> Member:
        if "\\" in written:
            return reference(make_key, self._imported(written) or self.prefix + written)
        if imported := self._imports.get(make_key(written)):
            return reference(make_key, imported)
        return reference(make_key, self.prefix + written, written if self.prefix else "")

    def _imported(self, written: str) -> str:
        """Return the full name, or an empty one for a name that simply continues this namespace."""
        first, separator, rest = written.partition("\\")
        if not first:
            return rest
        if separator and first.lower() == "namespace":
            return self.prefix + rest
        imported = self._imports.get(global_class(first))
        return imported + separator + rest if imported else ""
