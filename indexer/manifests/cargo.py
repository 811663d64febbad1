"""Cargo's crates: Cargo.toml and Cargo.lock."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from . import versions
from .files import ManifestFiles, address, path_outside, string, table
from .records import CARGO, Dependency, Package

FILES = ("Cargo.toml", "Cargo.lock")

_SECTIONS = ("dependencies", "dev-dependencies", "dev_dependencies", "build-dependencies", "build_dependencies")


def read(files: ManifestFiles) -> Iterator[Package | Dependency]:
    for path in files.called("Cargo.toml"):
        manifest = files.toml(path)
        root = next((found for found in files.above(path, "Cargo.toml") if "workspace" in files.toml(found)), path)
        shared = table(files.toml(root), "workspace", "package")
        package = {
            key: shared.get(key) if table(value).get("workspace") else value
            for key, value in table(manifest, "package").items()
        }
        if name := string(package, "name"):
            home = address(string(package, "repository"))
            private = package.get("publish") in (False, [])
            folder = posixpath.dirname(path)
            yield Package(CARGO, name, folder, string(package, "version"), private, (home,) if home else ())
        for holder in (manifest, *table(manifest, "target").values()):
            for section in _SECTIONS:
                for key, entry in table(holder, section).items():
                    if dependency := _dependency(files, path, root, key, entry):
                        yield _with_lock(files, dependency)


def _dependency(files: ManifestFiles, path: str, root: str, key: str, entry: Any) -> Dependency | None:
    """Return the dependency of one entry, or None if it lies in the repository. `root` is the workspace's manifest."""
    written_in = path
    if table(entry).get("workspace"):
        written_in, entry = root, table(files.toml(root), "workspace", "dependencies").get(key)
    name = string(entry, "package") or key
    required = entry if isinstance(entry, str) else string(entry, "version")
    dependency = Dependency(CARGO, name, path, posixpath.dirname(path), required, alias=key if key != name else "")
    if not string(entry, "path"):
        patches = (table(source, name) for source in table(files.toml(root), "patch").values())
        if patch := next(filter(None, patches), None):
            written_in, entry = root, patch
    if folder := string(entry, "path"):
        outside = path_outside(posixpath.dirname(written_in), folder)
        return replace(dependency, source=outside) if outside else None
    if url := string(entry, "git"):
        return replace(dependency, source=address(url), required=string(entry, "rev", "tag", "branch") or required)
    return dependency


def _with_lock(files: ManifestFiles, dependency: Dependency) -> Dependency:
    lock = next(files.above(dependency.manifest, "Cargo.lock"), "")
    for version, url, commit in reversed(files.toml_lock(lock).get(dependency.name, ()) if lock else ()):
        if url == dependency.source and (url or versions.admits(CARGO, dependency.required, version)):
            return replace(dependency, locked=commit or version)
    return dependency
