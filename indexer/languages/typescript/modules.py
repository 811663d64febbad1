"""Resolves a module specifier to a file as TypeScript, Node and bundlers do, by package.json and tsconfig.json."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from fnmatch import fnmatchcase
from typing import Any

from ....core.patterns import regex
from ...linking.layout import folders_above, join, shared_folders
from ...linking.memo import remembered
from ...linking.project import Project

# Code comes before its declarations, because calls should lead to bodies.
_SUFFIXES = (".ts", ".tsx", ".js", ".jsx", ".mts", ".mjs", ".cts", ".cjs", ".d.ts")
_SOURCES_OF = {
    ".d.ts": (".ts", ".tsx", ".js", ".d.ts"),
    ".d.mts": (".mts", ".ts", ".tsx", ".mjs", ".d.mts"),
    ".d.cts": (".cts", ".ts", ".tsx", ".cjs", ".d.cts"),
    ".js": (".ts", ".tsx", ".js", ".jsx", ".d.ts"),
    ".jsx": (".tsx", ".jsx"),
    ".mjs": (".mts", ".mjs", ".ts", ".tsx", ".d.mts"),
    ".cjs": (".cts", ".cjs", ".ts", ".tsx", ".d.cts"),
}
_ENTRY_FIELDS = ("source", "module", "main", "types", "typings")
_DEPENDENCY_FIELDS = ("dependencies", "devDependencies", "peerDependencies")
_BUILD_FOLDERS = frozenset({"dist", "build", "lib", "out", "esm", "es", "cjs", "types", "modern", "legacy"})
_PACKAGE = "package.json"

_STRING = r'"(?:[^"\\\n]|\\.)*+"?'
_COMMENT = regex(rf"({_STRING})|//[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_TRAILING_COMMA = regex(rf"({_STRING})|,(?=\s*+[\]}}])")
_LISTED_FOLDER = regex(r"""^[ \t]*-[ \t]*["']?([^"'#\s]+)|["']([^"'\s]+)["'][ \t]*[,\]]""", re.MULTILINE)
_DEEPEST_CONDITION = 8


class ModuleFinder:
    def __init__(self, project: Project) -> None:
        self.project = project
        self.memo = project.memo

    @remembered
    def find(self, specifier: str, folder: str) -> str | None:
        """Return the file that `specifier` names in `folder`, or None if it is not in the repository."""
        specifier = specifier.partition("?")[0]
        if specifier.startswith(("./", "../")) or specifier in (".", ".."):
            path = join(folder, specifier)
            if path is None:
                return None
            return self._in_folder(path) if specifier.endswith(("/", ".")) else self._at(path)
        if ":" in specifier:
            return None
        above = list(folders_above(f"{folder}/" if folder else "/"))
        for configured in above:
            for config in self._configs_in(configured):
                if found := self._through_config(specifier, config):
                    return found
        return self._own_import(specifier, above) if specifier.startswith("#") else self._in_package(specifier, above)

    def _at(self, path: str) -> str | None:
        return self._file(path) or self._in_folder(path)

    def _file(self, path: str) -> str | None:
        for suffix, sources in _SOURCES_OF.items():
            if path.endswith(suffix):
                return self._existing(path.removesuffix(suffix) + source for source in sources)
        exact = path if path.endswith(_SUFFIXES) else ""
        return self._existing(filter(None, (exact, *(path + suffix for suffix in _SUFFIXES), path)))

    def _existing(self, paths: Iterable[str]) -> str | None:
        return next(filter(self.project.has_file, paths), None)

    def _in_folder(self, folder: str) -> str | None:
        if not self.project.has_folder(folder):
            return None
        manifest = self._manifest(_inside(folder, _PACKAGE))
        entries = (entry for name in _ENTRY_FIELDS for entry in strings(manifest.get(name)))
        return self._source_of(folder, entries) or self._file(_inside(folder, "index"))

    def _source_of(self, package: str, targets: Iterable[str]) -> str | None:
        """Return the source of the first of `targets` that has one. Manifests name built files, seldom tracked."""
        for target in targets:
            for relative in self._before_building(package, join("", target) or ""):
                path = _inside(package, relative)
                if found := self._file(path) or self._file(f"{path}/index"):
                    return found
        return None

    def _before_building(self, package: str, built: str) -> Iterator[str]:
        output, _ = self._option(_inside(package, "tsconfig.json"), "outDir") or ("", "")
        if isinstance(output, str) and (output := join("", output)) and built.startswith(f"{output}/"):
            root, _ = self._option(_inside(package, "tsconfig.json"), "rootDir") or ("src", "")
            yield join("", f"{root}/{built.removeprefix(output)}") or built
        rest = built.split("/")
        while len(rest) > 1 and rest[0] in _BUILD_FOLDERS:
            del rest[0]
            yield "/".join(("src", *rest))
        yield built
        yield "/".join(rest)

    @remembered
    def _manifest(self, path: str) -> dict[str, Any]:
        return read_object(self.project.text(path))

    @remembered
    def _configs_in(self, folder: str) -> tuple[str, ...]:
        """Return the folder's config and those that it refers to: a `tsconfig.app.json` often holds the paths."""
        config = self._existing(_inside(folder, name) for name in ("tsconfig.json", "jsconfig.json"))
        if config is None:
            return ()
        referred = (join(folder, path) for path in strings(self._manifest(config).get("references")))
        return config, *(path for path in referred if path and path.endswith(".json"))

    @remembered
    def _option(self, config: str, name: str) -> tuple[Any, str] | None:
        """Return a compiler option, with the folder of the file that sets it."""
        manifest, folder = self._manifest(config), config.rpartition("/")[0]
        if name in (options := table(manifest.get("compilerOptions"))):
            return options[name], folder
        for extended in reversed(list(strings(manifest.get("extends")))):
            if (base := self._extended(extended, folder)) and (found := self._option(base, name)):
                return found
        return None

    def _extended(self, written: str, folder: str) -> str | None:
        if not written.startswith("."):
            name, written = _split_package(written)
            package = self._package(name, list(folders_above(f"{folder}/")))
            if package is None:
                return None
            folder = package
        path = join(folder, written)
        return None if path is None else self._existing((path, f"{path}.json", _inside(path, "tsconfig.json")))

    def _through_config(self, specifier: str, config: str) -> str | None:
        paths, folder = self._option(config, "paths") or ({}, "")
        base, base_folder = self._option(config, "baseUrl") or (None, "")
        targets = mapped(table(paths), specifier)
        if isinstance(base, str):
            folder = base_folder
            targets = [target if target.startswith("${") else f"{base}/{target}" for target in (*targets, specifier)]
        for target in targets:
            from_config = target.removeprefix("${configDir}")
            path = join(folder if from_config == target else config.rpartition("/")[0], from_config)
            if path is not None and (found := self._at(path)):
                return found
        return None

    def _own_import(self, specifier: str, above: list[str]) -> str | None:
        for folder in above:
            if imports := table(self._manifest(_inside(folder, _PACKAGE)).get("imports")):
                return self._source_of(folder, mapped(imports, specifier))
        return None

    def _in_package(self, specifier: str, above: list[str]) -> str | None:
        name, subpath = _split_package(specifier)
        package = self._package(name, above)
        if package is None:
            return None
        exports = self._manifest(_inside(package, _PACKAGE)).get("exports")
        by_subpath = table(exports) if any(key.startswith(".") for key in table(exports)) else {".": exports}
        found = self._source_of(package, mapped(by_subpath, f"./{subpath}" if subpath else "."))
        plain = _inside(package, subpath) if subpath else package
        return found or self._at(plain) or self._source_of(package, (subpath, f"src/{subpath or 'index'}"))

    def _package(self, name: str, above: list[str]) -> str | None:
        """Find the folder of a package: the importer's own, one that it links to, or another in its workspace."""
        for folder in above:
            manifest = self._manifest(_inside(folder, _PACKAGE))
            if manifest.get("name") == name:
                return folder
            for field in _DEPENDENCY_FIELDS:
                protocol, _, linked = str(table(manifest.get(field)).get(name)).partition(":")
                if protocol in ("file", "link", "portal"):
                    return join(folder, linked)
            if namesakes := self._workspace(folder).get(name):
                return max(namesakes, key=lambda package: shared_folders(f"{package}/", f"{above[0]}/"))
        return None

    @remembered
    def _workspace(self, root: str) -> dict[str, list[str]]:
        """Return the folders of the packages in the workspace at `root`, by name."""
        patterns = [
            *strings(self._manifest(_inside(root, _PACKAGE)).get("workspaces")),
            *strings(self._manifest(_inside(root, "lerna.json")).get("packages")),
            *listed_folders(self.project.text(_inside(root, "pnpm-workspace.yaml"))),
            *(["**"] if self.project.has_file(_inside(root, "rush.json")) else []),
        ]
        wanted = [join(root, pattern) or "" for pattern in patterns if not pattern.startswith("!")]
        unwanted = [join(root, pattern[1:]) or "" for pattern in patterns if pattern.startswith("!")]
        packages: dict[str, list[str]] = {}
        for path in sorted(self.project.paths_called(_PACKAGE)) if wanted else ():
            folder = path.rpartition("/")[0]
            is_member = _matches(folder, wanted) and not _matches(folder, unwanted) and "node_modules/" not in path
            if is_member and isinstance(name := self._manifest(path).get("name"), str):
                packages.setdefault(name, []).append(folder)
        return packages


def declarations_of(path: str) -> str | None:
    """Return the path at which the type declarations of a JavaScript file may stand."""
    stem, _, suffix = path.rpartition(".")
    return f"{stem}.d.{suffix.replace('js', 'ts')}" if suffix in ("js", "mjs", "cjs") else None


def _matches(folder: str, patterns: list[str]) -> bool:
    """Return whether a folder matches one of the globs. A single `*` does not cross a slash."""
    fitting = (pattern for pattern in patterns if "**" in pattern or pattern.count("/") == folder.count("/"))
    return any(fnmatchcase(folder, pattern.replace("**/", "*")) for pattern in fitting)


def _split_package(specifier: str) -> tuple[str, str]:
    names = specifier.split("/")
    length = 2 if specifier.startswith("@") else 1
    return "/".join(names[:length]), "/".join(names[length:])


def _inside(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder else name


def read_object(text: str | None) -> dict[str, Any]:
    """Parse a JSON object that may have comments and trailing commas. Return `{}` for anything else."""
    plain = _TRAILING_COMMA.sub(r"\1", _COMMENT.sub(r"\1", text or ""))
    try:
        return table(json.loads(plain, strict=False))
    except (ValueError, RecursionError):
        return {}


def table(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def strings(value: Any, depth: int = _DEEPEST_CONDITION) -> Iterator[str]:
    """Yield every string in a JSON value, in order. Any branch of a conditional export may lead to the source."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list) and depth:
        for inner in value.values() if isinstance(value, dict) else value:
            yield from strings(inner, depth - 1)


def listed_folders(workspace_yaml: str | None) -> list[str]:
    """Return the folder patterns in a pnpm-workspace.yaml."""
    return [block or inline for block, inline in _LISTED_FOLDER.findall(workspace_yaml or "")]


def mapped(patterns: Mapping[str, Any], specifier: str) -> list[str]:
    """Map a specifier through `paths`, `exports` or `imports`. An exact key wins, then the longest prefix of a `*`."""
    if specifier in patterns:
        return list(strings(patterns[specifier]))
    for pattern in sorted(patterns, key=lambda pattern: -pattern.find("*")):
        before, star, after = pattern.partition("*")
        rest = specifier.removeprefix(before)
        if star and specifier.startswith(before) and rest.endswith(after):
            return [target.replace("*", rest.removesuffix(after)) for target in strings(patterns[pattern])]
    return []
