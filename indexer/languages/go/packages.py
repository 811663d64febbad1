"""Go's packages: the folder that an import path means, what it defines, and which files are built together."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ...extraction.facts import FILE_SCOPE, WILDCARD
from ...linking.files import Entity, File
from ...linking.interfaces import AS_VALUE, NameRole
from ...linking.layout import folder_of, folders_above, join, shared_folders
from ...linking.memo import memoized
from ...linking.names import BaseModules
from ...linking.values import EXTERNAL, External, LanguageValue, Values, entity_of, union
from .extract import CONSTRAINT, PACKAGE, UNNAMED_IMPORTS

_VERSION = re.compile(r"[./]v\d+$")
_MODULE = re.compile(r'^[ \t]*module[ \t]+"?([^\s"]+)', re.MULTILINE)
_LOCAL_REPLACEMENT = re.compile(
    r'^[ \t]*(?:replace[ \t]+)?"?([^\s"]+)"?(?:[ \t]+v\S+)?[ \t]+=>[ \t]+"?(\.[^\s"]*)', re.MULTILINE
)
_TAG = re.compile(r"(!?)(\w+)")
_UNIX = frozenset(
    {"aix", "android", "darwin", "dragonfly", "freebsd", "illumos", "ios", "linux", "netbsd", "openbsd", "solaris"}
)
_SYSTEMS = _UNIX | {"js", "plan9", "wasip1", "windows", "zos"}


class Package(LanguageValue, frozen=True):
    folder: str
    name: str


class GoModules(BaseModules):
    """Package scope, and imports through go.mod, go.work and vendor."""

    def imported(self, module: str, name: str, file: File) -> Values:
        return self._import(module, folder_of(file.path))

    def unbound(self, name: str, file: File, role: NameRole) -> Values:
        if found := self.in_package(self.package_of(file), name):
            return self.built_with(found, file)
        for package in self._imports(file, UNNAMED_IMPORTS):
            if isinstance(package, Package | External) and package.name == name:
                return (package,)
        dotted = (package for package in self._imports(file, WILDCARD) if isinstance(package, Package))
        return union(self.in_package(package, name) for package in dotted) or self.external(name, role)

    def external(self, dotted: str, role: NameRole = AS_VALUE) -> Values:
        """Look a name up in the library stub, which spells `slices.Clone` as `slices_Clone`."""
        return self.names.in_scope(self.library, FILE_SCOPE, dotted.replace(".", "_"), role) or (External(dotted),)

    def external_member(self, owner: str, name: str, role: NameRole) -> Values:
        return self.external(f"{owner}.{name}", role) if owner else EXTERNAL

    def files_in(self, folder: str) -> Iterator[File]:
        paths = sorted(path for path in self.project.paths_in(folder) if path.endswith(".go"))
        return filter(None, map(self.project.file, paths))

    def package_of(self, file: File) -> Package:
        return Package(folder_of(file.path), self.first_under(file, PACKAGE))

    @memoized
    def in_package(self, package: Package, qualified: str) -> tuple[Entity, ...]:
        """Return the package's definitions of a name. Files for different builds may each have one."""
        named = self.project.named_in(package.folder, qualified.rpartition(".")[2])
        top_level = (entity for entity in named if entity.definition.qualified == qualified and entity.parent is None)
        return tuple(entity for entity in top_level if self.package_of(entity.file) == package)

    def built_with(self, namesakes: Values, file: File) -> Values:
        """Drop the definitions that are never in one build with `file`."""
        if len(namesakes) < 2:
            return namesakes
        files = {value: entity.file for value in namesakes if (entity := entity_of(value))}
        constraint = self.first_under(file, CONSTRAINT)
        own = _systems(file.path, constraint)
        constraints = {value: self.first_under(other, CONSTRAINT) for value, other in files.items()}
        possible = [value for value, other in files.items() if own & _systems(other.path, constraints[value])]
        same_build = [value for value in possible if constraint and constraints[value] == constraint]
        return tuple(same_build or possible or namesakes)

    @memoized
    def _imports(self, file: File, marker: str) -> Values:
        bindings = self.project.bindings(file, FILE_SCOPE, marker)
        return tuple(package for binding in bindings for package in self.names.values_of(file, [binding]))

    @memoized
    def _import(self, import_path: str, importing_folder: str) -> Values:
        for folder in self._candidates(import_path, _join(importing_folder, "_")):
            if any(path.endswith(".go") for path in self.project.paths_in(folder)):
                # Generators that are run by hand lie among a package's files, and call themselves `main`.
                names = (self.package_of(file).name for file in self.files_in(folder))
                importable = (name for name in names if name != "main" and not name.endswith("_test"))
                return (Package(folder, next(importable, "")),)
        return (External(_VERSION.sub("", import_path).rpartition("/")[2].removeprefix("go-")),)

    def _candidates(self, import_path: str, importer: str) -> Iterator[str]:
        """Yield the folders that an import path may mean, the likeliest first."""
        above = list(folders_above(importer))
        possible = (_join(folder, name) for folder in above for name in ("go.work", "go.mod"))
        manifests = [path for path in possible if self.project.has_file(path)]
        if not manifests:  # The repository's own import path is not written anywhere, so any start may be it.
            steps = import_path.split("/")
            yield from ("/".join(steps[start:]) for start in range(1, len(steps)) if "." in steps[0])
        prefixes = [import_path, *folders_above(import_path)]
        for manifest in sorted(manifests, key=lambda path: path.endswith("go.mod")):
            yield from _package_folders(self._provided_by(manifest), prefixes, importer)
        elsewhere = {module: [folder] for module, folder in self.project.dependencies("go").items()}
        yield from _package_folders(elsewhere, prefixes, importer)
        yield from (_join(folder, f"vendor/{import_path}") for folder in above)
        yield from _package_folders(self._every_module(), prefixes[:-1], importer)

    @memoized
    def _provided_by(self, manifest: str) -> dict[str, list[str]]:
        """Return the folder of the manifest's own module, and of each that it replaces with a local one."""
        text, folder = self.project.text(manifest) or "", folder_of(manifest)
        replaced = ((module, join(folder, path)) for module, path in _LOCAL_REPLACEMENT.findall(text))
        own = {"" if module == "std" else module: [folder] for module in _MODULE.findall(text)}
        return {module: [path] for module, path in replaced if path is not None} | own

    @memoized
    def _every_module(self) -> dict[str, list[str]]:
        folders: dict[str, list[str]] = {}
        for manifest in sorted(self.project.paths_called("go.mod")):
            for module in _MODULE.findall(self.project.text(manifest) or ""):
                if "." in module or self.project.paths_called("go.work"):  # A bare name could be the library's.
                    folders.setdefault(module, []).append(folder_of(manifest))
        return folders


def _systems(path: str, constraint: str) -> frozenset[str]:
    """Return the operating systems that a file may be built for, going by its name and its `//go:build` line."""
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


def _package_folders(modules: dict[str, list[str]], prefixes: list[str], importer: str) -> Iterator[str]:
    """Yield the package's folder in each module that starts its path: the longest first, then the nearest."""
    for prefix in prefixes:
        for folder in sorted(modules.get(prefix, ()), key=lambda folder: -shared_folders(f"{folder}/", importer)):
            yield _join(folder, prefixes[0][len(prefix) :])


def _join(folder: str, path: str) -> str:
    return f"{folder}/{path.strip('/')}".strip("/")
