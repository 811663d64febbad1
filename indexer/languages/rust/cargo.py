"""What Cargo.toml says: which files are the roots of crates, and which crates a package can name."""

from __future__ import annotations

import tomllib
from typing import Any

from ...linking.layout import folders_above, join
from ...linking.memo import remembered
from ...linking.project import Project

_DEPENDENCY_TABLES = ("dependencies", "dev-dependencies", "build-dependencies")
_TARGET_TABLES = ("bin", "test", "example", "bench")

Table = dict[str, Any]


class Cargo:
    """A package is known by its folder."""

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
        """The root file of each crate that the package's code can name; empty for one from outside the repository."""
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
        """Its name and its root file."""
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
    """Empty for whatever is missing or is no table."""
    for key in keys:
        value = _table(value).get(key)
    return value if isinstance(value, dict) else {}


def _text(table: Any, key: str) -> str:
    value = _table(table).get(key)
    return value if isinstance(value, str) else ""
