"""Which of the project's files a module's name stands for, and how it is spelled after they move."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from ....indexer.languages import all_languages, language_of
from ..codebase import Codebase
from ..moves import fate_of
from ..referents import is_aside

# The manifests that name a package whose folders do not, each with the pattern of that name.
_PACKAGE_NAMES = {
    "package.json": re.compile(r'^(?:\{|\t| {1,4})\s?"name"\s*:\s*"([^"]+)"', re.MULTILINE),
    "Cargo.toml": re.compile(r'^\[package][^\[]*?^name\s*=\s*"([^"]+)"', re.MULTILINE),
    "go.mod": re.compile(r"^module\s+(\S+)", re.MULTILINE),
}
_FILES_FOLLOWED = 20
_ENTRY_STEMS = ("__init__", "index", "mod", "lib", "init")
_SOURCE_FOLDERS = ("src", "lib", "source", "Sources", "include")
_SEPARATOR = re.compile(r"::|[./\\]")
_DECLARATION = re.compile(r"^[ \t\ufeff]*(?:<\?php )?(?:package|namespace) +([\w.:\\]+)\s*(?:[;{]|$)", re.MULTILINE)
_JOINT = r"(?:::|[./\\#:]|->)"
_SUFFIX = re.compile(r"\.(?:[cm]?[jt]sx?|h(?:pp|h)?|rb)$")


class Module(NamedTuple):
    """A module's name, split up."""

    package: str
    """The start of the name that a manifest declares, if any."""
    parts: tuple[str, ...]
    """The rest."""


class Modules:
    """The modules that some of the project's paths make up, of today or of the past."""

    def __init__(self, codebase: Codebase, paths: Iterable[str]) -> None:
        self._codebase = codebase
        self._paths = sorted(path for path in paths if language_of(path) and not is_aside(path))
        self._files: dict[Module, list[str]] = {}

    @cached_property
    def packages(self) -> dict[str, str]:
        """The manifest of each package, by the names that code has for it."""
        found = {}
        for path, blob in sorted(self._codebase.code.items(), key=lambda file: (-file[0].count("/"), file)):
            pattern = _PACKAGE_NAMES.get(posixpath.basename(path))
            if pattern and not is_aside(path) and (name := pattern.search(self._codebase.text(blob))):
                own = re.sub(r"/v\d+$", "", name[1]).rpartition("/")[2] if path.endswith(".mod") else name[1]
                found |= dict.fromkeys([name[1], own.replace("-", "_")], path)
        return found

    def split(self, name: str) -> Module:
        is_path = "/" in name
        name = _SUFFIX.sub("", name) if is_path else name
        ends = [found.start() for found in _SEPARATOR.finditer(name)]
        package = next((name[:end] for end in [len(name), *reversed(ends)] if name[:end] in self.packages), "")
        parts = name[len(package) :].split("/") if is_path else _SEPARATOR.split(name[len(package) :])
        parts = [part for part in parts if part.strip(".")]
        return Module(package, tuple(parts[:-1] if is_path and parts[-1:] == ["index"] else parts))

    def files(self, module: Module) -> list[str]:
        """Return the paths of a module: its own file, and the files directly in its folder."""
        if module not in self._files:
            homes = self._homes(module)
            self._files[module] = [path for index in self._by_home for home in homes for path in index.get(home, ())]
        return self._files[module]

    def entries(self, module: Module) -> list[str]:
        """Return those of `files` that are a module by themselves, and no mere part of a folder."""
        return [path for home in self._homes(module) for path in self._by_home[0].get(home, ())]

    def contains(self, module: Module, path: str) -> bool:
        """Return whether a file is a module, or is anywhere below it."""
        return any(_home(path)[: len(home)] == home for home in self._homes(module))

    def exists(self, module: Module) -> bool:
        """Return whether a module is there today, if only as a folder above others or as its manifest's export."""
        manifest = self._codebase.text(self._codebase.code[self.packages[module.package]]) if module.package else ""
        if not module.parts or f'"./{"/".join(module.parts)}' in manifest:
            return True
        return any(home in self._homes_today for home in self._homes(module))

    def moved(self, module: Module) -> tuple[str, str, str] | None:
        """Return the commit that took a module away, with one of its files and where that is today, if anywhere."""
        losses = sorted(filter(None, map(self._codebase.history.loss, self.files(module))))
        last = [loss.path for loss in losses if loss.commit == losses[0].commit][:_FILES_FOLLOWED]
        fates = [(fate.commit, path, fate.path) for path in last if (fate := fate_of(self._codebase, path))]
        if not fates:
            return None
        spelled = [respelled(module.parts, old, new) if new else None for _, old, new in fates]
        most = max(spelled, key=spelled.count)
        commit, old, new = fates[spelled.index(most)]
        return commit, old, new if spelled.count(most) * 2 > len(spelled) else ""

    def _homes(self, module: Module) -> list[tuple[str, ...]]:
        """Return the paths, split and without a suffix, at which a module may stand."""
        homes = [(*root, *module.parts) for root in self._roots] if module.parts else []
        if not module.package:
            return homes
        folder = tuple(self.packages[module.package].split("/")[:-1])
        homes = [(*folder, *source, *module.parts) for source in ((), ("src",), ("lib",))]
        return homes + [(*root, module.package, *module.parts) for root in self._roots]

    @cached_property
    def _roots(self) -> list[tuple[str, ...]]:
        """The folders from which the names of modules start."""
        roots: set[tuple[str, ...]] = {()}
        packages = {tuple(path.split("/")[:-1]) for path in self._paths if path.endswith("/__init__.py")}
        sources = {*_SOURCE_FOLDERS, *all_languages()}
        for folder in {tuple(path.split("/")[:-1]) for path in self._paths}:
            roots.update(folder[: depth + 1] for depth, name in enumerate(folder) if name in sources)
        roots.update(package[:-1] for package in packages)
        # A folder inside a package is no root, even if it lacks an __init__.py itself.
        return sorted(root for root in roots if not any(root[: depth + 1] in packages for depth in range(len(root))))

    @cached_property
    def _by_home(self) -> tuple[dict[tuple[str, ...], list[str]], ...]:
        """The paths by the module that each is, and by the folder that each is another part of."""
        entries: dict[tuple[str, ...], list[str]] = {}
        others: dict[tuple[str, ...], list[str]] = {}
        for path in self._paths:
            entries.setdefault(_home(path), []).append(path)
            if _home(path) != _folder(path):
                others.setdefault(_folder(path), []).append(path)
        return entries, others

    @cached_property
    def _homes_today(self) -> set[tuple[str, ...]]:
        homes = {_home(path) for path in self._codebase.files}
        return {home[: depth + 1] for home in homes for depth in range(len(home))}


def declared_in(text: str) -> set[tuple[str, ...]]:
    """Return the packages and namespaces that a source file declares, each split into its parts."""
    return {tuple(_SEPARATOR.split(name)) for name in _DECLARATION.findall(text)}


def respelled(parts: Sequence[str], old: str, new: str) -> tuple[str, ...] | None:
    """Return what the last parts of a module's name become when its code goes from one file to another."""
    for before, after in ((_home(old), _home(new)), (_folder(old), _folder(new))):
        root = len(before) - len(parts)
        if parts and root >= 0 and before[root:] == tuple(parts):
            if before[:root] == after[:root]:
                return after[root:] or None
            # In another source folder, the name starts where it did before.
            return after[after.index(parts[0]) :] if parts[0] in after else None
    return None


def with_parts(written: str, old: Sequence[str], new: Sequence[str]) -> str | None:
    """Return a name with other parts in place of its last ones, or None if those are not written out."""
    found = list(re.finditer(_JOINT.join(rf"(?<!\w){re.escape(part)}(?!\w)" for part in old), written))
    if not found:
        return None
    separators = re.findall(_JOINT, found[-1][0]) if "/" not in written else ["/"]
    filler = (separators or re.findall(r"::|[.\\]", written) or ["."])[0]
    separators = ["", *([filler] * len(new) + separators)[::-1][: len(new) - 1][::-1]]
    spelled = "".join(separator + part for separator, part in zip(separators, new, strict=True))
    return written[: found[-1].start()] + spelled + written[found[-1].end() :]


def _folder(path: str) -> tuple[str, ...]:
    return tuple(path.split("/")[:-1])


def _home(path: str) -> tuple[str, ...]:
    stem = posixpath.basename(path).partition(".")[0]
    return _folder(path) if stem in _ENTRY_STEMS else (*_folder(path), stem)
