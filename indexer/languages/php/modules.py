"""Where PHP's classes, functions, constants and included files are defined."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ...extraction.expressions import Imported
from ...extraction.facts import FILE_SCOPE
from ...linking.files import File
from ...linking.interfaces import AS_VALUE
from ...linking.layout import folder_of, join
from ...linking.memo import memoized
from ...linking.mentions import MentionKind
from ...linking.names import BaseModules
from ...linking.values import External, Module, Values, union
from ...selection import is_test
from .values import unsure

_SEPARATOR = "\\"
_MOST_DEFINING_FILES = 8


class PhpModules(BaseModules):
    """One table of global names for the whole repository, as an autoloader gives it."""

    def imported(self, module: str, name: str, file: File) -> Values:
        """Find an included file: beside the script or, unless it is written relative to that, on any include path."""
        path = join(folder_of(file.path), module)
        if path and self.project.has_file(path):
            return (Module(path),)
        paths = () if module.startswith((".", "/")) else self.project.paths_ending("/" + module)
        return (Module(paths[0]),) if len(paths) == 1 else ()

    @memoized
    def global_named(self, keys: Imported, name: str, file: File) -> Values:
        """Return what a full name, or else its fallback, denotes. `name` is its last segment, as it is written."""
        for key in filter(None, (keys.module, keys.name)):
            if found := self._defined(key, file):
                return found
        key = (keys.name or keys.module).removeprefix(MentionKind.GLOBAL)
        if key.endswith("()"):
            return (External(key),)
        # A doc comment may name a class that does not exist.
        return () if keys.name else (External(f"{key.rpartition(_SEPARATOR)[0]}{_SEPARATOR}{name}"),)

    def _defined(self, key: str, file: File) -> Values:
        """Return the definitions of a key. They are unsure if other files have more, which were passed over."""
        if not file.path:
            return self.names.in_scope(file, FILE_SCOPE, key, AS_VALUE) or ()
        every = paths = self.project.paths_mentioning(key)
        if len(every) > 1:
            is_own = self.project.bindings(file, FILE_SCOPE, key)
            paths = (file.path,) if is_own else self._nearest(key, file)
        files = [*filter(None, map(self.project.file, paths))] or [self.library]
        found = union([self.names.in_scope(other, FILE_SCOPE, key, AS_VALUE) or () for other in files])
        return found if len(paths) == len(every) else unsure(found)

    def _nearest(self, key: str, file: File) -> Sequence[str]:
        """Choose among the files that define one name, such as those of two programs, or a test's stand-in."""
        under = self._by_folder(key, is_test(file.path))
        return next(under[folder] for folder in _folders_above(file.path) if folder in under)

    @memoized
    def _by_folder(self, key: str, with_tests: bool) -> dict[str, list[str]]:
        """Return the first few files that define a key under each folder."""
        paths = self.project.paths_mentioning(key)
        under: dict[str, list[str]] = {}
        for path in [path for path in paths if with_tests or not is_test(path)] or paths:
            for folder in _folders_above(path):
                if len(found := under.setdefault(folder, [])) < _MOST_DEFINING_FILES:
                    found.append(path)
        return under


def _folders_above(path: str) -> Iterator[str]:
    while path:
        path = folder_of(path)
        yield path
