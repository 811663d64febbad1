"""From an import path to a folder, through go.mod, go.work and vendor; and which files are built together."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ...linking.layout import folders_above, join, shared_folders
from ...linking.memo import remembered
from ...linking.project import Project

_MODULE = re.compile(r'^[ \t]*module[ \t]+"?([^\s"]+)', re.MULTILINE)
_LOCAL_REPLACEMENT = re.compile(
    r'^[ \t]*(?:replace[ \t]+)?"?([^\s"]+)"?(?:[ \t]+v\S+)?[ \t]+=>[ \t]+"?(\.[^\s"]*)', re.MULTILINE
)
_TAG = re.compile(r"(!?)(\w+)")
_UNIX = frozenset(
    {"aix", "android", "darwin", "dragonfly", "freebsd", "illumos", "ios", "linux", "netbsd", "openbsd", "solaris"}
)
_SYSTEMS = _UNIX | {"js", "plan9", "wasip1", "windows", "zos"}


class Modules:
    def __init__(self, project: Project) -> None:
        self.project = project
        self.memo = project.memo

    def folder_of(self, import_path: str, importer: str) -> str | None:
        return next((folder for folder in self._candidates(import_path, importer) if self._has_code(folder)), None)

    def _candidates(self, import_path: str, importer: str) -> Iterator[str]:
        above = list(folders_above(importer))
        manifests = [
            path
            for folder in above
            for name in ("go.work", "go.mod")
            if self.project.has_file(path := _in(folder, name))
        ]
        if not manifests:  # The repository's own import path is not written anywhere, so any start may be it.
            steps = import_path.split("/")
            yield from ("/".join(steps[start:]) for start in range(1, len(steps)) if "." in steps[0])
        prefixes = [import_path, *folders_above(import_path)]
        for manifest in sorted(manifests, key=lambda path: path.endswith("go.mod")):
            yield from _below(self._provided_by(manifest), prefixes, importer)
        yield from (_in(folder, f"vendor/{import_path}") for folder in above)
        yield from _below(self._every_module(), prefixes[:-1], importer)

    @remembered
    def _provided_by(self, manifest: str) -> dict[str, list[str]]:
        """The folder of the manifest's own module, and of each that it replaces with a local one."""
        text, folder = self.project.text(manifest) or "", manifest.rpartition("/")[0]
        replaced = ((module, join(folder, path)) for module, path in _LOCAL_REPLACEMENT.findall(text))
        own = {"" if module == "std" else module: [folder] for module in _MODULE.findall(text)}
        return {module: [path] for module, path in replaced if path is not None} | own

    @remembered
    def _every_module(self) -> dict[str, list[str]]:
        folders: dict[str, list[str]] = {}
        for manifest in sorted(self.project.paths_called("go.mod")):
            for module in _MODULE.findall(self.project.text(manifest) or ""):
                if "." in module or self.project.paths_called("go.work"):  # A bare name could be the library's.
                    folders.setdefault(module, []).append(manifest.rpartition("/")[0])
        return folders

    def _has_code(self, folder: str) -> bool:
        return any(path.endswith(".go") for path in self.project.paths_in(folder))


def systems(path: str, constraint: str) -> frozenset[str]:
    """The operating systems that a file may be built for, going by its name and its `//go:build` line."""
    suffixes = path.rpartition("/")[2].removesuffix(".go").removesuffix("_test").split("_")[1:][-2:]
    if named := _SYSTEMS.intersection(suffixes):
        return named
    if "!(" in constraint:
        return _SYSTEMS
    wanted: set[str] = set()
    refused: set[str] = set()
    for negated, tag in _TAG.findall(constraint):
        (refused if negated else wanted).update(_UNIX if tag == "unix" else _SYSTEMS & {tag})
    return frozenset((wanted or _SYSTEMS) - refused)


def _below(modules: dict[str, list[str]], prefixes: list[str], importer: str) -> Iterator[str]:
    """Where the package would lie in each module that starts its path: the longest first, then the nearest."""
    for prefix in prefixes:
        for folder in sorted(modules.get(prefix, ()), key=lambda folder: -shared_folders(f"{folder}/", importer)):
            yield _in(folder, prefixes[0][len(prefix) :])


def _in(folder: str, path: str) -> str:
    return f"{folder}/{path.strip('/')}".strip("/")
