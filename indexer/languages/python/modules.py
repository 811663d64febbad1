"""Finds the file or folder that a Python import names, in a repository with any number of source roots."""

from __future__ import annotations

import sys

from ...linking.layout import folders_above, join, shared_folders
from ...linking.memo import remembered
from ...linking.project import Project

_MODULE_ENDINGS = ("/__init__.py", ".py", "/__init__.pyi", ".pyi")
_USUAL_ROOTS = ("", "src", "lib", "python")


class ModuleFinder:
    """A module is the path of its file, or of its folder when it is a namespace package."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self.memo = project.memo

    @remembered
    def find(self, dotted: str, importer: str) -> str | None:
        """`importer` is the folder of the importing file."""
        name = dotted.lstrip(".")
        if dots := len(dotted) - len(name):
            base = join(importer, "../" * (dots - 1) + name.replace(".", "/"))
            return None if base is None else self._at(base)
        relative = name.replace(".", "/")
        own_root = self._root_of(importer)
        if name.partition(".")[0] in sys.stdlib_module_names:
            return self._file_at(join(own_root, relative) or "")
        near = [own_root, *(join(up, usual) or "" for up in folders_above(f"{own_root}/") for usual in _USUAL_ROOTS)]
        bases = [join(root, relative) or "" for root in near if root == own_root or not self._is_package(root)]
        return (
            next(filter(None, map(self._file_at, bases)), None)
            or self._anywhere(relative, importer)
            or next((base for base in bases if self._is_namespace(base)), None)
        )

    def submodule(self, module: str, name: str) -> str | None:
        folder, _, basename = module.rpartition("/")
        if basename.startswith("__init__.py"):
            return self._at(join(folder, name) or "")
        return None if self.project.has_file(module) else self._at(join(module, name) or "")

    def _anywhere(self, relative: str, importer: str) -> str | None:
        """In another source root of a monorepo. The nearest wins, and a tie is no answer."""
        found = [
            path
            for ending in _MODULE_ENDINGS[:2]
            for path in self.project.paths_called(f"{relative}{ending}".rpartition("/")[2])
            if path.endswith(f"/{relative}{ending}") and self._is_root(path.removesuffix(f"/{relative}{ending}"), path)
        ]
        nearness = [shared_folders(path, f"{importer}/") for path in found]
        nearest = [path for path, near in zip(found, nearness, strict=True) if near == max(nearness)]
        return nearest[0] if len(nearest) == 1 else None

    def _is_root(self, folder: str, module: str) -> bool:
        """A lone file in some far folder is more likely a script that shares a library's name."""
        if any(self._is_package(above) for above in folders_above(f"{folder}/") if above):
            return False
        is_lone_file = module.rpartition("/")[0] == folder
        manifests = (f"{folder}/{name}" for name in ("pyproject.toml", "setup.py"))
        return (
            not is_lone_file or folder.rpartition("/")[2] in _USUAL_ROOTS or any(map(self.project.has_file, manifests))
        )

    def _root_of(self, folder: str) -> str:
        while folder and self._is_package(folder):
            folder = folder.rpartition("/")[0]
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
