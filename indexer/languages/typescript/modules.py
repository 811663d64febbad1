"""Name resolution for TypeScript and JavaScript: scopes, imports and exports, and the files that specifiers name."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from typing import Any

from ....core.code import TYPE_KINDS, SymbolKind
from ....core.patterns import regex
from ...extraction.expressions import Defined, Expression, Imported, Member, Name, Special, TypeParameter
from ...extraction.facts import FILE_SCOPE, WILDCARD, Binding
from ...linking.files import Entity, File, Point
from ...linking.interfaces import AS_TYPE, AS_VALUE, NameRole, Part
from ...linking.layout import folder_of, folders_above, join, shared_folders
from ...linking.memo import memoized
from ...linking.names import BaseModules, BaseNames
from ...linking.project import Project
from ...linking.values import External, Module, Values, union
from .. import all_languages
from ..spec import Language
from . import LANGUAGES
from .bundlers import Bundlers
from .frameworks import AutoImports
from .manifests import inside, mapped, read_object, strings, table
from .vocabulary import EXPORT, THIS, Form, Marker, Modifier

_ONLY_TYPES = frozenset({SymbolKind.INTERFACE, SymbolKind.TYPE_ALIAS})
_TYPES = TYPE_KINDS | {SymbolKind.TYPE_ALIAS, SymbolKind.NAMESPACE}
_OUR_LANGUAGES = frozenset(name for name, language in all_languages().items() if language.family == "javascript")
_STUBBED_PACKAGES = {
    **dict.fromkeys(("react", "preact/hooks", "preact/compat"), "React"),
    **dict.fromkeys(("vue", "@vue/composition-api", "vue-demi", "pinia"), "Vue"),
}
# With one of these after its path, a module gives its address, its text or a worker's class, and not its exports.
_AS_ASSET = regex(r"[?&](?:worker|sharedworker|url|raw|inline)\b|(?:worker|raw|file|url)-loader\b.*!")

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
_PACKAGE = "package.json"

_LISTED_FOLDER = regex(r"""^[ \t]*-[ \t]*["']?([^"'#\s]+)|["']([^"'\s]+)["'][ \t]*[,\]]""", re.MULTILINE)


class TypeScriptNames(BaseNames):
    """Scopes in which a name means the same throughout: its declaration gives the type, as for the compiler."""

    most_bindings = 32

    def in_scope(self, file: File, scope: int, name: str, role: NameRole) -> Values | None:
        bindings = self.project.bindings(file, scope, name)
        return self.in_function(file, bindings, 0, role, False) if bindings else None

    def in_function(self, file: File, every: Sequence[Binding], at: int, role: NameRole, nested: bool) -> Values | None:
        bindings = [binding for binding in every[: self.most_bindings] if self.suits(file, binding, role)]
        return self.values_of(file, _declaring(bindings)) if bindings else None

    def in_class(self, cls: Entity, name: str, point: Point, role: NameRole) -> Values | None:
        return self.declared_in(cls, name, role)

    def in_namespace(self, namespace: Entity, name: str, role: NameRole) -> Values | None:
        """Look `name` up in every block that opens the namespace."""
        parent, key = namespace.parent, binding_key(namespace)
        if parent is not None and parent.kind is SymbolKind.NAMESPACE:
            namesakes = self.in_namespace(parent, key, AS_TYPE)
        else:
            namesakes = self.in_scope(namespace.file, namespace.definition.outer_scope, key, AS_TYPE)
        blocks = [block for block in namesakes or () if type(block) is Entity and block.kind is SymbolKind.NAMESPACE]
        found = [held for block in blocks or [namespace] if (held := self.declared_in(block, name, role)) is not None]
        return union(found) if found else None

    def suits(self, file: File, binding: Binding, role: NameRole) -> bool:
        value = binding.value
        if type(value) is Defined:
            return has_role(file.entities[value.definition], role)
        if type(value) is TypeParameter:
            return role is AS_TYPE
        return role is not AS_TYPE or type(value) is Imported or (type(value) is Special and value.form == Form.ALIAS)

    def assignments(self, variable: Entity) -> list[Binding]:
        bindings = self.project.bindings(variable.file, variable.definition.outer_scope, binding_key(variable))
        return [binding for binding in bindings[: self.most_bindings] if type(binding.value) is not Defined]

    def in_any_role(self, written: Expression, point: Point) -> Values:
        """Return both the value and the type that `written` denotes, as an export or an alias needs."""
        if type(written) is Imported:
            return self.modules.import_of(written, point.file)
        if type(written) is Name or type(written) is Member:
            return _prefer_known(union(self.evaluator.denote(written, point, role) for role in (AS_VALUE, AS_TYPE)))
        return self.evaluator.denote(written, point, AS_VALUE)

    def under_key(self, file: File, scope: int, key: str) -> Values | None:
        """Return the member or export bound under `key`. One that only names another symbol stands for that symbol."""
        bindings = _declaring(self.project.bindings(file, scope, key)[: self.most_bindings])
        return union(self.denoted_by(file, binding) for binding in bindings) if bindings else None

    @memoized
    def denoted_by(self, file: File, binding: Binding) -> Values:
        return self.in_any_role(binding.value, Point(file, binding.written_in))


class TypeScriptModules(BaseModules):
    """ES modules, CommonJS, and the global scope that scripts share."""

    names: TypeScriptNames
    finder: ModuleFinder
    auto_imports: AutoImports

    def __init__(self, project: Project, language: Language) -> None:
        super().__init__(project, LANGUAGES[0])  # The library's stub is TypeScript, whichever language reads it.

    def unbound(self, name: str, file: File, role: NameRole) -> Values:
        if name == THIS:
            return ()
        if name == "exports":
            return (Module(file.path),)
        known = self.external(name, role)
        if isinstance(known[0], Entity):
            return known
        # An export is looked up both as a value and as a type, and must not lead back to itself.
        is_own = self.project.bindings(file, FILE_SCOPE, name)
        return (not is_own and self.auto_imports.find(name, file)) or self._global(name, file, role) or known

    def imported(self, module: str, name: str, file: File) -> Values:
        path = self.finder.find(module, folder_of(file.path))
        if module in ("#imports", "#components") and (found := self.auto_imports.find(name, file)):
            return found
        if path is None or (name and _AS_ASSET.search(module)):
            return self._external(module, name)
        if not name:
            return (Module(path),)
        if name == Marker.REQUIRED:
            return union((self._module_value(path), (Module(path),)))
        found = self._exported(path, name)
        return self.imported(module, Marker.REQUIRED, file) if not found and name == "default" else found

    def in_module(self, module: Module, name: str, role: NameRole) -> Values | None:
        return self._exported(module.path, name)

    @memoized
    def _exported(self, path: str, name: str) -> Values:
        """Return what a module exports as `name`. `export *` is followed in a loop, as modules export each other."""
        pending, seen, has_external = [path], {path}, False
        for current in pending:
            file = self._source_file(current)
            if file is None:
                continue
            if (found := self.names.under_key(file, FILE_SCOPE, EXPORT + name)) is not None:
                return found
            if name == "default":
                break
            if found := union(self.members.find(value, name, AS_VALUE) for value in self._module_value(current)):
                return _prefer_known(found)
            for further in (*self._wildcards(file), _declarations_of(current)):
                has_external |= further is None
                if further is not None and further not in seen:
                    seen.add(further)
                    pending.append(further)
        return (External(name),) if has_external else ()

    @memoized
    def _wildcards(self, file: File) -> tuple[str | None, ...]:
        """Return the path that each `export *` leads to, or None for a module outside the repository."""
        return tuple(self.finder.find(module, folder_of(file.path)) for module in self.listed_under(file, WILDCARD))

    @memoized
    def _module_value(self, path: str) -> Values:
        """Return what `module.exports` or `export =` is set to."""
        if (file := self._source_file(path)) is None:
            return ()
        bindings = self.project.bindings(file, FILE_SCOPE, Marker.MODULE_VALUE)[: self.names.most_bindings]
        denoted = (value for binding in bindings for value in self.names.denoted_by(file, binding))
        return union(map(self.evaluator.held, denoted))

    def _source_file(self, path: str) -> File | None:
        file = self.project.file(path)
        return file if file and file.facts.language in _OUR_LANGUAGES else None

    def _external(self, module: str, name: str) -> Values:
        is_whole = name in ("", "default", Marker.REQUIRED)
        if stub := _STUBBED_PACKAGES.get(module):
            written = Name(stub) if is_whole else Member(Name(stub), name)
            return self.names.in_any_role(written, Point(self.library, FILE_SCOPE))
        return (External(module if is_whole else f"{module}.{name}"),)

    def _global(self, name: str, user: File, role: NameRole) -> Values:
        """Look `name` up in the scope that scripts share. A module sees only the types and namespaces of `.d.ts`."""
        is_script = not self._is_module(user)
        paths = (path for path in self.project.paths_defining(name) if is_script or path.endswith(".d.ts"))
        found = [
            entity
            for path in paths
            for entity in self.project.named_at(path, name)
            if entity.file.facts.language in _OUR_LANGUAGES
            and entity.definition.outer_scope == FILE_SCOPE
            and binding_key(entity) == name
            and has_role(entity, role)
            and (is_script or entity.kind in _TYPES)
            and not self._is_module(entity.file)
        ]
        merges = all(entity.kind in (SymbolKind.NAMESPACE, SymbolKind.INTERFACE) for entity in found)
        return tuple(found) if merges or len({entity.file for entity in found}) == 1 else ()

    def _is_module(self, file: File) -> bool:
        return bool(self.project.bindings(file, FILE_SCOPE, Marker.IS_MODULE))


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
        manifest = self._manifest(inside(folder, _PACKAGE))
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
            root, _ = self._option(inside(package, "tsconfig.json"), "rootDir") or ("src", "")
            yield join("", f"{root}/{built.removeprefix(output)}") or built
        rest = built.split("/")
        while len(rest) > 1 and rest[0] in _BUILD_FOLDERS:
            del rest[0]
            yield "/".join(("src", *rest))
        yield built
        yield "/".join(rest)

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
            if imports := table(self._manifest(inside(folder, _PACKAGE)).get("imports")):
                return self._source_of(folder, mapped(imports, specifier))
        return None

    def _in_package(self, specifier: str, above: list[str]) -> str | None:
        name, subpath = _split_package(specifier)
        package = self._package(name, above)
        if package is None:
            return None
        exports = self._manifest(inside(package, _PACKAGE)).get("exports")
        by_subpath = table(exports) if any(key.startswith(".") for key in table(exports)) else {".": exports}
        found = self._source_of(package, mapped(by_subpath, f"./{subpath}" if subpath else "."))
        plain = inside(package, subpath) if subpath else package
        return found or self._at(plain) or self._source_of(package, (subpath, f"src/{subpath or 'index'}"))

    def _package(self, name: str, above: list[str]) -> str | None:
        """Find the folder of a package: the importer's own, one that it links to, or another in its workspace."""
        for folder in above:
            manifest = self._manifest(inside(folder, _PACKAGE))
            if manifest.get("name") == name:
                return folder
            for field in _DEPENDENCY_FIELDS:
                protocol, _, linked = str(table(manifest.get(field)).get(name)).partition(":")
                if protocol in ("file", "link", "portal"):
                    return join(folder, linked)
            if namesakes := self._workspace(folder).get(name):
                return max(namesakes, key=lambda package: shared_folders(f"{package}/", f"{above[0]}/"))
        return None

    @memoized
    def _workspace(self, root: str) -> dict[str, list[str]]:
        """Return the folders of the packages in the workspace at `root`, by name."""
        patterns = [
            *strings(self._manifest(inside(root, _PACKAGE)).get("workspaces")),
            *strings(self._manifest(inside(root, "lerna.json")).get("packages")),
            *_listed_folders(self.project.text(inside(root, "pnpm-workspace.yaml"))),
            *(["**"] if self.project.has_file(inside(root, "rush.json")) else []),
        ]
        wanted = [join(root, pattern) or "" for pattern in patterns if not pattern.startswith("!")]
        unwanted = [join(root, pattern[1:]) or "" for pattern in patterns if pattern.startswith("!")]
        packages: dict[str, list[str]] = {}
        for path in sorted(self.project.paths_called(_PACKAGE)) if wanted else ():
            folder = folder_of(path)
            is_member = _matches(folder, wanted) and not _matches(folder, unwanted) and "node_modules/" not in path
            if is_member and isinstance(name := self._manifest(path).get("name"), str):
                packages.setdefault(name, []).append(folder)
        return packages


def binding_key(entity: Entity) -> str:
    """Return the key under which a definition is bound in its scope."""
    keys = (trait for trait in entity.definition.traits if trait.startswith(Modifier.BOUND_AS))
    return next(keys, entity.name).removeprefix(Modifier.BOUND_AS)


def has_role(entity: Entity, role: NameRole) -> bool:
    """Tell whether a definition can be used as a type or as a value, as `role` asks."""
    if role is not AS_TYPE:
        return entity.kind not in _ONLY_TYPES
    return entity.kind in _TYPES or (is_constructor_function(entity) and entity.file.facts.language == "javascript")


def is_constructor_function(entity: Entity) -> bool:
    return entity.kind is SymbolKind.FUNCTION and entity.name[:1].isupper()


def _prefer_known(values: Values) -> Values:
    return tuple(value for value in values if not isinstance(value, External)) or values


def _declaring(bindings: Sequence[Binding]) -> Sequence[Binding]:
    """Drop the assignments to a name that has a definition, which stands for them."""
    if len(bindings) < 2 or not any(type(binding.value) is Defined for binding in bindings):
        return bindings
    return [binding for binding in bindings if isinstance(binding.value, Defined | Imported)]


def _declarations_of(path: str) -> str:
    """Return the path at which the type declarations of a JavaScript file may stand, or else `path` itself."""
    stem, _, suffix = path.rpartition(".")
    return f"{stem}.d.{suffix.replace('js', 'ts')}" if suffix in ("js", "mjs", "cjs") else path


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
