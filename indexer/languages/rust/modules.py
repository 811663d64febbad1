"""Rust's crates and module tree: what Cargo.toml declares, and which file each `mod` leads to."""

from __future__ import annotations

import tomllib
from collections.abc import Iterator
from typing import Any

from ...extraction.expressions import Special
from ...extraction.facts import FILE_SCOPE, ScopeKind
from ...linking.files import File
from ...linking.layout import folders_above, join
from ...linking.memo import remembered
from ...linking.project import Project
from ...linking.values import Own
from .vocabulary import module_key

_FOLDER_OWNERS = ("mod.rs", "lib.rs", "main.rs")
# Keeps a folder of thousands of one-file tests linear.
_MOST_NEIGHBOURS = 100

_DEPENDENCY_TABLES = ("dependencies", "dev-dependencies", "build-dependencies")
_TARGET_TABLES = ("bin", "test", "example", "bench")

Table = dict[str, Any]


class Space(Own, frozen=True):
    """A module, or a block that holds items."""

    file: File
    scope: int = FILE_SCOPE


class ModuleTree:
    def __init__(self, project: Project) -> None:
        self.project = project
        self.memo = project.memo
        self.cargo = Cargo(project)

    def child(self, parent: Space, written: str) -> File | None:
        """Return the file of `mod written;`. A crate root of any name keeps its modules beside it, so try there too."""
        folder, _, name = parent.file.path.rpartition("/")
        owner = parent.file.owner(parent.scope)
        inline = owner.definition.qualified.replace("::", "/") if owner and not owner.is_local else ""
        is_explicit = written.endswith(".rs")
        beside_only = name in _FOLDER_OWNERS or (is_explicit and not inline)
        for stem in ("",) if beside_only else (name.removesuffix(".rs"), ""):
            for tail in (written,) if is_explicit else (f"{written}.rs", f"{written}/mod.rs"):
                path = join(folder, f"{stem}/{inline}/{tail}")
                if path and path != parent.file.path and (file := self.project.file(path)):
                    return file
        return None

    @remembered
    def ancestry(self, space: Space) -> tuple[Space, ...]:
        """Return the module that is or holds `space`, then each module above it, up to the crate's root."""
        found = [module_around(space)]
        while (parent := self._parent(found[-1])) and parent not in found:
            found.append(parent)
        return tuple(found)

    def _parent(self, module: Space) -> Space | None:
        if module.scope == FILE_SCOPE:
            return self._declarer(module.file)
        return module_around(Space(module.file, module.file.scopes[module.scope].parent))

    @remembered
    def _declarer(self, file: File) -> Space | None:
        for path in self._possible_declarers(file.path):
            other = self.project.file(path)
            for binding in self.project.bindings(other, FILE_SCOPE, module_key(file.path)) if other else ():
                space = Space(other or file, binding.written_in)
                if isinstance(binding.value, Special) and self.child(space, binding.value.text) is file:
                    return module_around(space)
        return None

    def _possible_declarers(self, path: str) -> Iterator[str]:
        """Yield the files that may declare `path` as a module: the usual places, then the files near it."""
        package = self.cargo.package_of(path) if path else None
        roots = [] if package is None else self.cargo.declared_roots(package)
        if not path or path in roots or path.rpartition("/")[2] in ("lib.rs", "main.rs"):
            return
        above = [folder for folder in folders_above(path) if len(folder) >= len(package or "")]
        for folder in above:
            yield from (f"{folder}.rs", *(f"{folder}/{name}".lstrip("/") for name in _FOLDER_OWNERS))
        yield from roots
        for folder in above[:2]:
            neighbours = self.project.paths_in(folder)
            yield from sorted(neighbours) if len(neighbours) <= _MOST_NEIGHBOURS else ()


def module_around(space: Space) -> Space:
    scopes, index = space.file.scopes, space.scope
    while scopes[index].kind > ScopeKind.NAMESPACE:
        index = scopes[index].parent
    return Space(space.file, index)


class Cargo:
    """Reads Cargo.toml files. A package is identified by its folder."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self.memo = project.memo

    def package_of(self, path: str) -> str | None:
        return next((folder for folder in folders_above(path) if self.project.has_file(_manifest_in(folder))), None)

    def declared_roots(self, package: str) -> list[str]:
        manifest = self._manifest(package)
        lists = (targets for name in _TARGET_TABLES if isinstance(targets := manifest.get(name), list))
        written = (join(package, _text(target, "path")) for targets in lists for target in targets)
        return [path for path in (self._library(package)[1], *written) if path]

    @remembered
    def crates(self, package: str) -> dict[str, str]:
        """Return the root file of each crate that the package can name, or "" for one outside the repository."""
        manifest, workspace = self._manifest(package), self._workspace(package)
        shared = _table(self._manifest(workspace), "workspace", "dependencies")
        sources = _table(self._manifest(workspace), "patch").values()
        patches = {name: patch for source in sources for name, patch in _table(source).items()}
        own_name, own_root = self._library(package)
        found = {own_name: own_root} if self.project.has_file(own_root) else {}
        holders = (manifest, *_table(manifest, "target").values())
        tables = (_table(holder, name) for holder in holders for name in _DEPENDENCY_TABLES)
        for key, written in (pair for table in tables for pair in table.items()):
            base, entry = (workspace, shared.get(key)) if _table(written).get("workspace") else (package, written)
            renamed = _text(entry, "package")
            if not _text(entry, "path"):
                base, entry = workspace, patches.get(renamed or key)
            folder = join(base, _text(entry, "path")) if _text(entry, "path") else None
            name, root = ("", "") if folder is None else self._library(folder)
            found[name if name and not renamed else key.replace("-", "_")] = root
        return found

    def _library(self, package: str) -> tuple[str, str]:
        """Return the name and the root file of the package's library."""
        manifest = self._manifest(package)
        library = _table(manifest, "lib")
        name = _text(library, "name") or _text(_table(manifest, "package"), "name")
        return name.replace("-", "_"), join(package, _text(library, "path") or "src/lib.rs") or ""

    def _workspace(self, package: str) -> str:
        folders = folders_above(_manifest_in(package))
        return next((folder for folder in folders if "workspace" in self._manifest(folder)), package)

    @remembered
    def _manifest(self, package: str) -> Table:
        try:
            return tomllib.loads(self.project.text(_manifest_in(package)) or "")
        except (tomllib.TOMLDecodeError, RecursionError):
            return {}


def _manifest_in(folder: str) -> str:
    return f"{folder}/Cargo.toml".lstrip("/")


def _table(value: Any, *keys: str) -> Table:
    """Return the table under `keys`, or an empty one if it is missing or is not a table."""
    for key in keys:
        value = _table(value).get(key)
    return value if isinstance(value, dict) else {}


def _text(table: Any, key: str) -> str:
    value = _table(table).get(key)
    return value if isinstance(value, str) else ""
