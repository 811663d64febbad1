"""The changes to a manifest that may stop others from importing some of a package, although its code stays."""

from __future__ import annotations

import posixpath
from typing import Any

from ..languages.python.manifests import read_manifest, setting
from ..languages.typescript.manifests import PACKAGE, read_object

_SETUPTOOLS = "packages package_dir py_modules"
# By a manifest's name, the settings that decide what can be imported.
SETTINGS = {
    PACKAGE: "exports main module browser types typings typesVersions type files private publishConfig",
    "pyproject.toml": """
        build-system.build-backend tool.setuptools.packages tool.setuptools.package-dir tool.setuptools.py-modules
        tool.poetry.packages tool.poetry.exclude tool.hatch.build tool.flit.module tool.pdm.build tool.uv.build-backend
        tool.maturin
        """,
    "setup.cfg": f"{_SETUPTOOLS} find",
    "setup.py": _SETUPTOOLS,
    "Cargo.toml": "lib features package.include package.exclude",
}
# To add to one of these takes nothing away, unless the entry is null or starts with `!`.
_OFFERS = frozenset({"exports", "files", "features", "packages", "py_modules", "tool.setuptools.py-modules"})


def narrowed_settings(path: str, before: str, after: str) -> list[str]:
    """Return the settings of a manifest whose change may break an import."""
    name = posixpath.basename(path)
    old, new = (read_object(text) if name == PACKAGE else read_manifest(name, text) for text in (before, after))
    values = ((key, setting(old, key), setting(new, key)) for key in SETTINGS[name].split())
    return [key for key, was, now in values if was != now and not (key in _OFFERS and _only_adds(was, now))]


def _only_adds(old: Any, new: Any) -> bool:
    if isinstance(old, dict) and isinstance(new, dict):
        return all(key in new and new[key] == old[key] for key in old) and None not in map(new.get, new.keys() - old)
    if isinstance(old, list) and isinstance(new, list):
        kept, now = set(map(str, old)), set(map(str, new))
        return kept <= now and not any(entry.startswith("!") for entry in now - kept)
    return False
