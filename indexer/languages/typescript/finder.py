"""The search for the file that a specifier names."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from typing import Any

from ....core.patterns import regex
from ...linking.interfaces import Part
from ...linking.layout import folder_of, folders_above, join, shared_folders
from ...linking.memo import memoized
from .bundlers import Bundlers
from .manifests import PACKAGE, for_platform, inside, mapped, platforms_in, read_object, strings, table

# Code comes before its declarations, because calls should lead to bodies.
_SUFFIXES = (".ts", ".tsx", ".js", ".jsx", ".mts", ".mjs", ".cts", ".cjs", ".d.ts", ".vue", ".svelte", ".astro")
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
_SOURCE_FOLDERS = ("src", "source", "lib")
_USUAL_ENTRIES = ("src/index", "src/main", "src/public-api", "src/public_api", "source/index", "lib/index", "lib/main")
_BUILD_SCRIPTS = ("build", "prepare", "prepack", "prepublishOnly")
_BUILD_CONFIGS = ("vite.config", "rollup.config", "tsup.config", "tsdown.config", "webpack.config")

_SOURCE_FILE = regex(r"\b(?:src|source|lib)/[\w./-]{1,200}\.[cm]?[jt]sx?\b")
_LISTED_FOLDER = regex(r"""^[ \t]*-[ \t]*["']?([^"'#\s]+)|["']([^"'\s]+)["'][ \t]*[,\]]""", re.MULTILINE)


class ModuleFinder(Part):
    """The search for a specifier's file, as TypeScript, Node and bundlers do it by package.json and tsconfig.json."""

    bundlers: Bundlers

    @memoized
    def find(self, specifier: str, folder: str) -> str | None:
        """Return the file that `specifier` names in `folder`, or None if it is not in the repository."""
        specifier = specifier.rpartition("!")[2].partition("?")[0]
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
        if found := next(filter(None, map(self._at, self.bundlers.aliased(specifier, folder))), None):
            return found
        found = self._in_imports(specifier, above) if specifier.startswith("#") else self._in_package(specifier, above)
        return found or next(filter(None, map(self._at, self.bundlers.by_convention(specifier, folder))), None)

    @memoized
    def variants(self, specifier: str, folder: str) -> tuple[str, ...]:
        """Return the file that `specifier` names, and then those that its package exports for other platforms."""
        if (found := self.find(specifier, folder)) is None:
            return ()
        name, subpath = _split_package(specifier)
        above = list(folders_above(f"{folder}/" if folder else "/"))
        if specifier.startswith(".") or (package := self._package(name, above)) is None:
            return (found,)
        others = (self._exported(package, exports, subpath) for exports in self._platform_exports(package))
        return tuple(dict.fromkeys((found, *(path for path in others if path and not _is_bundle(package, path)))))

    @memoized
    def _platform_exports(self, package: str) -> list[Any]:
        """Return a package's exports for each platform that they name, and for any other."""
        exports = self._manifest(inside(package, PACKAGE)).get("exports")
        named = sorted(platforms_in(exports))
        return [for_platform(exports, platform) for platform in (*named, "")] if named else []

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
        manifest = self._manifest(inside(folder, PACKAGE))
        entries = (entry for name in _ENTRY_FIELDS for entry in strings(manifest.get(name)))
        return self._source_of(folder, entries) or self._file(inside(folder, "index"))

    def _source_of(self, package: str, targets: Iterable[str]) -> str | None:
        """Return the source of the first of `targets` that has one. Manifests name built files, seldom tracked."""
        for target in targets:
            for relative in self._source_candidates(package, join("", target) or ""):
                path = inside(package, relative)
                if found := self._file(path) or self._file(f"{path}/index"):
                    return found
        return None

    def _source_candidates(self, package: str, built: str) -> Iterator[str]:
        """Yield the paths that the file `built` may have been compiled from, the likeliest first."""
        output, _ = self._option(inside(package, "tsconfig.json"), "outDir") or ("", "")
        if isinstance(output, str) and (output := join("", output)) and built.startswith(f"{output}/"):
            configured = self._option(inside(package, "tsconfig.json"), "rootDir")
            for root in configured[:1] if configured else _SOURCE_FOLDERS:
                yield join("", f"{root}/{built.removeprefix(output)}") or built
        rest = built.split("/")
        while len(rest) > 1 and rest[0] in _BUILD_FOLDERS:
            del rest[0]
            yield "/".join(("src", *rest))
        yield built
        yield "/".join(rest)
        yield from ("/".join((root, *rest)) for root in _SOURCE_FOLDERS[1:] if "/".join(rest) != built)

    @memoized
    def _manifest(self, path: str) -> dict[str, Any]:
        return read_object(self.project.text(path))

    @memoized
    def _configs_in(self, folder: str) -> tuple[str, ...]:
        """Return the folder's config and those that it refers to: a `tsconfig.app.json` often holds the paths."""
        config = self._existing(inside(folder, name) for name in ("tsconfig.json", "jsconfig.json"))
        if config is None:
            return ()
        referred = (join(folder, path) for path in strings(self._manifest(config).get("references")))
        return config, *(path for path in referred if path and path.endswith(".json"))

    @memoized
    def _option(self, config: str, name: str) -> tuple[Any, str] | None:
        """Return a compiler option, with the folder of the file that sets it."""
        manifest, folder = self._manifest(config), folder_of(config)
        if name in (options := table(manifest.get("compilerOptions"))):
            return options[name], folder
        for extended in reversed(list(strings(manifest.get("extends")))):
            if (base := self._base_config(extended, folder)) and (found := self._option(base, name)):
                return found
        return None

    def _base_config(self, written: str, folder: str) -> str | None:
        if not written.startswith("."):
            name, written = _split_package(written)
            package = self._package(name, list(folders_above(f"{folder}/")))
            if package is None:
                return None
            folder = package
        path = join(folder, written)
        return None if path is None else self._existing((path, f"{path}.json", inside(path, "tsconfig.json")))

    def _through_config(self, specifier: str, config: str) -> str | None:
        paths, folder = self._option(config, "paths") or ({}, "")
        base, base_folder = self._option(config, "baseUrl") or (None, "")
        targets = mapped(table(paths), specifier)
        if isinstance(base, str):
            folder = base_folder
            targets = [target if target.startswith("${") else f"{base}/{target}" for target in (*targets, specifier)]
        for target in targets:
            from_config = target.removeprefix("${configDir}")
            path = join(folder if from_config == target else folder_of(config), from_config)
            if path is not None and (found := self._at(path)):
                return found
        return None

    def _in_imports(self, specifier: str, above: list[str]) -> str | None:
        for folder in above:
            if imports := table(self._manifest(inside(folder, PACKAGE)).get("imports")):
                return self._source_of(folder, mapped(imports, specifier))
        return None

    def _in_package(self, specifier: str, above: list[str]) -> str | None:
        name, subpath = _split_package(specifier)
        package = self._package(name, above)
        if package is None:
            return None
        found = self._exported(package, self._manifest(inside(package, PACKAGE)).get("exports"), subpath)
        plain = inside(package, subpath) if subpath else package
        found = found or self._at(plain)
        if subpath:
            return found or self._source_of(package, (subpath, f"src/{subpath}"))
        return found if found and not _is_bundle(package, found) else self._bundled_source(package) or found

    def _exported(self, package: str, exports: Any, subpath: str) -> str | None:
        by_subpath = table(exports) if any(key.startswith(".") for key in table(exports)) else {".": exports}
        return self._source_of(package, mapped(by_subpath, f"./{subpath}" if subpath else "."))

    def _bundled_source(self, package: str) -> str | None:
        """Return the file that a package's bundle is built from: a usual one, or the first that its build names."""
        scripts = table(self._manifest(inside(package, PACKAGE)).get("scripts"))
        configs = filter(None, (self._file(inside(package, name)) for name in _BUILD_CONFIGS))
        texts = (*strings([scripts.get(name) for name in _BUILD_SCRIPTS]), *map(self.project.text, configs))
        named = (path for text in texts for path in _SOURCE_FILE.findall(text or ""))
        entries = (_USUAL_ENTRIES[0], *named, *_USUAL_ENTRIES[1:])
        return next(filter(None, (self._file(inside(package, entry)) for entry in entries)), None)

    def _package(self, name: str, above: list[str]) -> str | None:
        """Find a package's folder: the importer's own, a linked one, one of its workspace, or another repository's."""
        elsewhere = self.project.dependencies("npm").get(name)
        for folder in above:
            manifest = self._manifest(inside(folder, PACKAGE))
            if manifest.get("name") == name:
                return folder
            for field in _DEPENDENCY_FIELDS:
                protocol, _, linked = str(table(manifest.get(field)).get(name)).partition(":")
                if protocol in ("file", "link", "portal"):
                    return elsewhere or join(folder, linked)
            if namesakes := self._workspace(folder).get(name):
                return max(namesakes, key=lambda package: shared_folders(f"{package}/", f"{above[0]}/"))
        return elsewhere

    @memoized
    def _workspace(self, root: str) -> dict[str, list[str]]:
        """Return the folders of the packages in the workspace at `root`, by name."""
        patterns = [
            *strings(self._manifest(inside(root, PACKAGE)).get("workspaces")),
            *strings(self._manifest(inside(root, "lerna.json")).get("packages")),
            *_listed_folders(self.project.text(inside(root, "pnpm-workspace.yaml"))),
            *(["**"] if self.project.has_file(inside(root, "rush.json")) else []),
        ]
        wanted = [join(root, pattern) or "" for pattern in patterns if not pattern.startswith("!")]
        unwanted = [join(root, pattern[1:]) or "" for pattern in patterns if pattern.startswith("!")]
        packages: dict[str, list[str]] = {}
        for path in sorted(self.project.paths_called(PACKAGE)) if wanted else ():
            folder = folder_of(path)
            is_member = _matches(folder, wanted) and not _matches(folder, unwanted) and "node_modules/" not in path
            if is_member and isinstance(name := self._manifest(path).get("name"), str):
                packages.setdefault(name, []).append(folder)
        return packages


def declarations_of(path: str) -> str:
    """Return the path at which the type declarations of a JavaScript file may stand, or else `path` itself."""
    stem, _, suffix = path.rpartition(".")
    return f"{stem}.d.{suffix.replace('js', 'ts')}" if suffix in ("js", "mjs", "cjs") else path


def _is_bundle(package: str, path: str) -> bool:
    return path.startswith((inside(package, "dist/"), inside(package, "build/")))


def _matches(folder: str, patterns: list[str]) -> bool:
    """Tell whether a folder matches one of the globs. A single `*` does not cross a slash."""
    fitting = (pattern for pattern in patterns if "**" in pattern or pattern.count("/") == folder.count("/"))
    return any(fnmatchcase(folder, pattern.replace("**/", "*")) for pattern in fitting)


def _split_package(specifier: str) -> tuple[str, str]:
    names = specifier.split("/")
    length = 2 if specifier.startswith("@") else 1
    return "/".join(names[:length]), "/".join(names[length:])


def _listed_folders(workspace_yaml: str | None) -> list[str]:
    """Return the folder patterns in a pnpm-workspace.yaml."""
    return [block or inline for block, inline in _LISTED_FOLDER.findall(workspace_yaml or "")]
