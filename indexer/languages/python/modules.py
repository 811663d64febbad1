"""Python's imports, in a repository with any number of source roots."""

from __future__ import annotations

import sys
from collections.abc import Iterable

from ....core import ids
from ...extraction.facts import FILE_SCOPE
from ...linking.files import File
from ...linking.interfaces import AS_VALUE, NameRole, Part
from ...linking.layout import folder_of, folders_above, join, shared_folders
from ...linking.memo import memoized
from ...linking.names import BaseModules
from ...linking.values import External, Module, Values, best, union_of
from .manifests import MANIFESTS, package_folders, read_manifest
from .wildcards import Wildcards

_MODULE_ENDINGS = ("/__init__.py", ".py", "/__init__.pyi", ".pyi")
_USUAL_ROOTS = ("", "src", "lib", "python")
_MODELLED_MODULES = frozenset(
    """
    asyncio builtins collections contextlib contextvars copy dataclasses functools itertools queue typing
    typing_extensions weakref
    """.split()
)


class PythonModules(BaseModules):
    """Imports and submodules."""

    finder: ModuleFinder
    wildcards: Wildcards

    def imported(self, module: str, name: str, file: File) -> Values:
        path = self.finder.find(module, folder_of(file.path))
        if path is None:
            return self.external(f"{module}.{name}") if name else (External(module),)
        if name and path == file.path:  # A package's `from . import module`.
            return self._submodule(path, name) or ()
        return (self.in_module(Module(path), name, AS_VALUE) or ()) if name else (Module(path),)

    def in_module(self, module: Module, name: str, role: NameRole) -> Values | None:
        file = self.project.file(module.path)
        found = file and (self.names.in_scope(file, FILE_SCOPE, name, role) or self.wildcards.find(file, name))
        return found or self._submodule(module.path, name)

    def unbound(self, name: str, file: File, role: NameRole) -> Values:
        return self.wildcards.find(file, name) or self.external(name)

    def external(self, dotted: str, role: NameRole = AS_VALUE) -> Values:
        if "." in dotted and dotted.partition(".")[0] not in _MODELLED_MODULES:
            return (External(dotted),)
        return union_of(self.evaluator.held, super().external(dotted, role))

    def external_member(self, owner: str, name: str, role: NameRole) -> Values:
        return self.external(f"{owner}.{name}") if owner else ()

    def _submodule(self, module: str, name: str) -> Values | None:
        path = self.finder.submodule(module, name)
        return None if path is None else (Module(path),)


class ModuleFinder(Part):
    """The search for a module. It answers with the path of a file, or of the folder of a namespace package."""

    @memoized
    def find(self, dotted: str, importer: str) -> str | None:
        """Return the path of the module `dotted`, as imported by a file in the folder `importer`."""
        name = dotted.lstrip(".")
        if dots := len(dotted) - len(name):
            base = join(importer, "../" * (dots - 1) + name.replace(".", "/"))
            return None if base is None else self._at(base)
        relative = name.replace(".", "/")
        own_root = self._root_of(importer)
        if name.partition(".")[0] in sys.stdlib_module_names:
            return self._file_at(join(own_root, relative) or "")
        # A file that is named after the library which it wraps often lies in a folder without `__init__.py`.
        if (library := self._in_namesake(relative)) and not self._is_root(own_root, f"{own_root}/{relative}.py"):
            return library
        near = [own_root, *(join(up, usual) or "" for up in folders_above(f"{own_root}/") for usual in _USUAL_ROOTS)]
        bases = [join(root, relative) or "" for root in near if root == own_root or not self._is_package(root)]
        return (
            next(filter(None, map(self._file_at, bases)), None)
            or library
            or self._anywhere(relative, importer)
            or self._in_dependencies(relative)
            or next(filter(self._is_namespace, (*bases, *self._dependency_bases(relative))), None)
        )

    def submodule(self, module: str, name: str) -> str | None:
        folder, _, basename = module.rpartition("/")
        if basename.startswith("__init__.py"):
            return self._at(join(folder, name) or "")
        if self.project.has_file(module):
            return None
        # Other repositories may hold more of a namespace package, whose own name is some end of its path.
        steps = [*module.split("/"), name]
        portions = (self._in_dependencies("/".join(steps[start:])) for start in range(len(steps) - 1))
        return self._at(join(module, name) or "") or next(filter(None, portions), None)

    def _in_namesake(self, relative: str) -> str | None:
        """Find a module in the other repository's distribution that is named like it, under any source root."""
        folder = self.project.dependencies("python").get(relative.partition("/")[0].lower().replace("_", "-"))
        if folder is None:
            return None
        return next(filter(None, map(self._file_at, self._bases([folder], relative))), None) or self._anywhere(
            relative, folder
        )

    def _in_dependencies(self, relative: str) -> str | None:
        return next(filter(None, map(self._file_at, self._dependency_bases(relative))), None)

    def _dependency_bases(self, relative: str) -> list[str]:
        return self._bases(self.project.dependencies("python").values(), relative)

    def _bases(self, distributions: Iterable[str], relative: str) -> list[str]:
        """Return the paths, less their endings, that a module may have in the folders of some distributions."""
        return [
            join(distribution, f"{folder}/{relative.removeprefix(package)}") or ""
            for distribution in distributions
            for package, folder in self._package_folders(distribution)
            if not package or f"{relative}/".startswith(f"{package}/")
        ]

    @memoized
    def _package_folders(self, distribution: str) -> list[tuple[str, str]]:
        """Return where a distribution's manifests place its packages, and then the usual source roots."""
        manifests = (read_manifest(name, self.project.text(join(distribution, name) or name)) for name in MANIFESTS)
        placed = (found for manifest in manifests for found in package_folders(manifest))
        return list(dict.fromkeys((*placed, *(("", usual) for usual in _USUAL_ROOTS))))

    def _anywhere(self, relative: str, importer: str) -> str | None:
        """Find a module in another source root of a monorepo. The nearest wins, and a tie gives None."""
        found = [
            path
            for ending in _MODULE_ENDINGS[:2]
            for path in self.project.paths_called(f"{relative}{ending}".rpartition("/")[2])
            if path.endswith(f"/{relative}{ending}") and self._is_root(path.removesuffix(f"/{relative}{ending}"), path)
        ]
        found = [path for path in found if ids.unmounted(path)[0] == ids.unmounted(importer)[0]]
        nearest = best(found, lambda path: shared_folders(path, f"{importer}/"))
        return nearest[0] if len(nearest) == 1 else None

    def _is_root(self, folder: str, module: str) -> bool:
        """Tell whether `folder` is a source root. A lone file in a far folder is more likely a script than a module."""
        if any(self._is_package(above) for above in folders_above(f"{folder}/") if above):
            return False
        is_lone_file = folder_of(module) == folder
        manifests = (f"{folder}/{name}" for name in ("pyproject.toml", "setup.py"))
        is_usual = folder.rpartition("/")[2] in _USUAL_ROOTS
        return not is_lone_file or is_usual or any(map(self.project.has_file, manifests))

    @memoized
    def package_of(self, folder: str) -> str:
        """Return the outermost package around a folder or, if there is none, its top folder."""
        if self.project.has_file("__init__.py"):
            return ""
        return next(filter(self._is_package, reversed([*folders_above(f"{folder}/")])), folder.partition("/")[0])

    def _root_of(self, folder: str) -> str:
        while folder and self._is_package(folder):
            folder = folder_of(folder)
        return folder

    def _is_package(self, folder: str) -> bool:
        return bool(folder) and self.project.has_file(f"{folder}/__init__.py")

    def _is_namespace(self, folder: str) -> bool:
        return bool(folder) and self.project.has_folder(folder)

    def _at(self, base: str) -> str | None:
        return self._file_at(base) or (base if self.project.has_folder(base) else None)

    def _file_at(self, base: str) -> str | None:
        paths = (f"{base}{ending}".lstrip("/") for ending in _MODULE_ENDINGS)
        return next((path for path in paths if self.project.has_file(path)), None)
