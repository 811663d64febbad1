"""Name resolution for Rust: scopes, `use`, globs and macros, over the module tree and the crates of Cargo.toml."""

from __future__ import annotations

import math
import tomllib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain, groupby, islice, product
from operator import attrgetter
from typing import Any, NamedTuple

from ....core import ids
from ....core.code import SymbolKind
from ...extraction.expressions import Defined, Expression, Member, Name, Special
from ...extraction.facts import CLASS_SCOPE, FILE_SCOPE, NONE, WILDCARD, Binding
from ...linking.files import Entity, File, Point
from ...linking.interfaces import AS_TYPE, AS_VALUE, NameRole, Part
from ...linking.keys import ANY_CHANGE, ANY_CODE_FILE, CONTENT, EXISTS, TOP_LEVEL, Key
from ...linking.layout import folders_above, join, shared_folders
from ...linking.memo import memoized
from ...linking.names import BaseModules, BaseNames, reaching
from ...linking.reach import Reach
from ...linking.values import EXTERNAL, External, Instance, LanguageValue, Values, best, union
from .vocabulary import EXTERN_PREFIX, HAS_GLOBS, Form, Modifier, generic_key, module_key

_KEYWORDS = ("crate", "self", "super")
_STANDARD_CRATES = ("std", "core", "alloc")
_ONLY_TYPES = frozenset({SymbolKind.NAMESPACE, SymbolKind.INTERFACE, SymbolKind.ENUM, SymbolKind.TYPE_ALIAS})
_FOLDER_OWNERS = ("mod.rs", "lib.rs", "main.rs")
# Keeps a folder of thousands of one-file tests linear.
_MOST_NEIGHBOURS = 100
# A module with more globs than this is a hub, such as a prelude. What lies behind it is indexed only once.
_HUB_GLOBS = 50
# For a longer chain of globs than this, a table of the whole project says where a name comes from.
_NEAR_STEPS = 16

_DEPENDENCY_TABLES = ("dependencies", "dev-dependencies", "build-dependencies")
_TARGET_TABLES = ("bin", "test", "example", "bench")


class ItemScope(LanguageValue, frozen=True):
    """A module, or a block that holds items."""

    file: File
    scope: int = FILE_SCOPE


class _Glob(NamedTuple):
    """A `use imported::*` in `importer`."""

    importer: ItemScope
    imported: ItemScope
    sees_private: bool


_Seen = tuple[ItemScope, bool]
"""A module, and whether its private items are seen."""


class _NearGlobs(NamedTuple):
    """The globs that are reached in a few steps, and without passing a hub."""

    globs: list[_Glob]
    hubs: list[_Glob]
    """Those of them that import a hub."""
    go_further: bool


class RustNames(BaseNames):
    """Local variables, type parameters and macros. Items are left to `RustModules`."""

    modules: RustModules

    def lookup(self, name: str, point: Point, role: NameRole) -> Values:
        file, index, at = point.file, point.scope, point.at
        if role is AS_TYPE and name in _KEYWORDS:
            return self.modules.item(ItemScope(file, index), name, role)
        if name.startswith(EXTERN_PREFIX):
            name = name.removeprefix(EXTERN_PREFIX)
            return self.modules.crate(name, file) or self.modules.in_root(name, file, role) or (External(name),)
        may_be_generic = role is AS_TYPE or name == "Self"
        while (scope := file.scopes[index]).kind >= CLASS_SCOPE:
            if may_be_generic and (generic := self.project.bindings(file, index, generic_key(name))):
                found = self.values_of(file, generic)
                return found if role is AS_TYPE else tuple(value.of for value in found if isinstance(value, Instance))
            if scope.kind is not CLASS_SCOPE:
                bindings = self.project.bindings(file, index, name)
                if role is not AS_TYPE and (held := [local for local in reaching(bindings, at) if local.temporary]):
                    return self.values_of(file, held)
                may_be_item = bindings or WILDCARD in scope.names
                if may_be_item and (found := self.modules.item(ItemScope(file, index), name, role)):
                    return found
            index = scope.parent
        return self.modules.unqualified(ItemScope(file, index), name, _namespace(role))

    def macro(self, path: Expression, name: str, point: Point) -> Values:
        """Return the last macro of that name above the call in its file, or else one from another file."""
        file, index, at = point.file, point.scope, point.at
        while index != NONE and isinstance(path, Name):
            defined = self.bound_to(file, index, f"{name}!")
            if above := [macro for macro in defined if isinstance(macro, Entity) and macro.definition.start < at]:
                return (above[-1],)
            for binding in self.project.bindings(file, index, name):
                match binding.value:
                    case Special(Form.USE, [Member() as used]):
                        path = used
            index = file.scopes[index].parent
        steps = _steps(path) or [name]
        is_external = len(steps) > 1 and External in map(type, self.modules.crate(steps[0], file))
        return (not is_external and self.modules.shared_macro(steps[-1], file)) or (External(name),)


class RustModules(BaseModules):
    """The items of modules and crates, through `use`, re-exports and globs."""

    tree: ModuleTree
    cargo: Cargo

    def external(self, dotted: str, role: NameRole = AS_VALUE) -> Values:
        """Return an external item. A type of any crate that is named like one in the stub is taken to behave alike."""
        name = dotted.rpartition(".")[2]
        is_standard = name[:1].isupper() or dotted.partition(".")[0] in _STANDARD_CRATES
        return (is_standard and self._explicit(ItemScope(self.library), name, role)) or (External(dotted),)

    def external_member(self, owner: str, name: str, role: NameRole) -> Values:
        return self.external(f"{owner}.{name}", role) if owner else EXTERNAL

    @memoized
    def unqualified(self, module: ItemScope, name: str, role: NameRole) -> Values:
        """Resolve a bare name: an item, a crate, a name of the prelude or, in the 2015 edition, an item of the root."""
        if found := self._explicit(module, name, role):
            return found
        if role is AS_TYPE and module.file.path and (found := self.crate(name, module.file)):
            return found
        found = self.item(module, name, role)
        if not found and role is AS_TYPE and name.islower() and module.file.path:
            found = self.in_root(name, module.file, role)
        return found or self.external(name, role)

    def item(self, holder: ItemScope, name: str, role: NameRole) -> Values:
        """Return what `name` denotes in a module or a block, through globs too."""
        if name not in _KEYWORDS or role is not AS_TYPE:
            return self._named_in(holder, name, _namespace(role))
        if name == "self":
            return (module_around(holder),)
        ancestry = self.tree.ancestry(holder)
        return ancestry[-1:] if name == "crate" else ancestry[1:2]

    def in_root(self, name: str, file: File, role: NameRole) -> Values:
        return self._explicit(self.tree.root(file), name, role)

    def crate(self, name: str, file: File) -> Values:
        """Return the crate that `file` knows as `name`, if there is one."""
        root = "" if name in _STANDARD_CRATES else self.cargo.crates_of(file).get(name)
        if root is None:
            return ()
        library = self.project.file(root) if root else None
        return (ItemScope(library),) if library else (External(name),)

    @memoized
    def shared_macro(self, name: str, file: File) -> Values:
        """Return the nearest macros of that name in the file's crate, or else among those that dependencies export."""
        named = (entity for entity in self.project.named(name) if entity.kind is SymbolKind.MACRO)
        roots = {macro: self.tree.root(macro.file).file for macro in named if macro.file.facts.language == "rust"}
        if not roots:
            return ()
        own, crates = self.tree.root(file).file, self.cargo.crates_of(file).values()
        found = [macro for macro, root in roots.items() if root is own]
        found = found or [macro for macro in roots if macro.has(Modifier.EXPORTED) and roots[macro].path in crates]
        nearest = best(found, lambda macro: shared_folders(macro.file.path, file.path))
        return tuple(nearest)

    @memoized
    def _named_in(self, holder: ItemScope, name: str, role: NameRole) -> Values:
        found = self._explicit(holder, name, role)
        found = found or self._in_globs(self._past_hubs([_Glob(holder, holder, True)], name), name, role)
        return found or self._in_globs(self._past_hubs(self._late_globs(holder), name), name, role)

    def _in_globs(self, globs: Iterable[_Glob], name: str, role: NameRole) -> Values:
        """Return the item from the nearest importer. Under `#[cfg]`, two of its globs can both have the name."""
        for _, together in groupby(globs, attrgetter("importer")):
            if found := union(self._explicit(glob.imported, name, role, glob.sees_private) for glob in together):
                return found
        return ()

    def _past_hubs(self, starts: Iterable[_Glob], name: str) -> Iterator[_Glob]:
        """Yield some globs, each followed by those that it reaches. Behind a hub, only those that may have `name`."""
        for start in starts:
            globs, hubs, go_further = self._near_globs(start) or ((), (), False)
            yield from globs
            if go_further:
                yield from self._far_globs(start, name)
                continue
            for hub in hubs:
                self.memo.reads.append((TOP_LEVEL, name))
                yield from (self._behind_hub(hub.imported, hub.sees_private) or {}).get(name, ())

    @memoized
    def _near_globs(self, start: _Glob) -> _NearGlobs:
        levels = [*islice(self._glob_levels(start, _HUB_GLOBS), _NEAR_STEPS + 2)]
        globs = [*chain.from_iterable(levels)]
        hubs = [glob for glob in globs if self._globs_in(glob.imported) > _HUB_GLOBS]
        return _NearGlobs(globs[start.importer == start.imported :], hubs, len(levels) > _NEAR_STEPS + 1)

    def _far_globs(self, start: _Glob, name: str) -> list[_Glob]:
        """Return the globs, however far from `start`, that may have `name`. Only a choice needs the way there."""
        if table := self._glob_table():
            reach, having = table
            candidates = reach.reached.get((start.imported, start.sees_private), 0) & having.get(name, 0)
            if candidates.bit_count() < 2:
                return [_Glob(start.imported, *seen) for seen in reach.modules_in(candidates)]
        return self._plain_globs(start)

    @memoized
    def _glob_table(self) -> tuple[Reach[_Seen], dict[str, int]]:
        """Return what each module reaches by plain globs, and the modules that have each name."""
        with self.project.reading_only([ANY_CHANGE]):
            files = filter(None, map(self.project.file, self.project.paths_mentioning(HAS_GLOBS)))
            scopes = [ItemScope(file, n) for file in files for n, at in enumerate(file.scopes) if WILDCARD in at.names]
            reach = Reach({seen: [*self._imported_by(*seen)] for seen in product(scopes, (True, False))})
        having: dict[str, int] = defaultdict(int)
        for (module, _), bit in reach.bits.items():
            for name in module.file.scopes[module.scope].names:
                having[name] |= bit
        return reach, having

    @memoized
    def _behind_hub(self, hub: ItemScope, sees_private: bool) -> dict[str, list[_Glob]]:
        """Return the globs that a hub reaches, by the names in their modules. Wide keys stand for most of its reads."""
        first = len(self.memo.reads)
        globs = self._plain_globs(_Glob(hub, hub, sees_private))
        self.memo.reads[first:] = {_widened(key, hub.file) for key in self.memo.file_reads(first)}
        found: dict[str, list[_Glob]] = {}
        for glob in globs:
            file, scope = glob.imported.file, glob.imported.scope
            # For a file's own names, the caller reads the wide key of the name that it looks for.
            for name in file.scopes[scope].names if scope == FILE_SCOPE else self.project.names(file, scope):
                found.setdefault(name, []).append(glob)
        return found

    def _globs_in(self, holder: ItemScope) -> int:
        return len(self.project.bindings(holder.file, holder.scope, WILDCARD))

    def _explicit(self, holder: ItemScope, name: str, role: NameRole, sees_private: bool = True) -> Values:
        """Return what a scope defines or imports by name: several items, if `#[cfg]` chooses between them."""
        file, found, external = holder.file, [], []
        for binding in self.project.bindings(file, holder.scope, name):
            value = binding.value
            if isinstance(value, Defined):
                entity = file.entities[value.definition]
                if (sees_private or entity.has(Modifier.PUBLIC)) and _has_role(entity, role):
                    is_module = entity.kind is SymbolKind.NAMESPACE
                    found.append(ItemScope(file, entity.definition.scope) if is_module else entity)
            elif isinstance(value, Special) and value.form == Form.USE and (sees_private or value.text):
                for used in self._used(file, binding, name, _namespace(role)):
                    (external if isinstance(used, External) else found).append(used)
        return tuple(dict.fromkeys(found or external))  # An external import may have any role, so it comes last.

    @memoized
    def _used(self, file: File, binding: Binding, name: str, role: NameRole) -> Values:
        """Return what the `use` that binds `name` imports."""
        path = binding.value.operands[0] if isinstance(binding.value, Special) else binding.value
        steps = _steps(path)
        if steps[:1] == [name] and (found := self.crate(name, file)):  # `use log::log` must not find itself.
            for step in steps[1:]:
                found = union(self.members.find(owner, step, role if step == steps[-1] else AS_TYPE) for owner in found)
            return found
        found = self.evaluator.denote(path, Point(file, binding.written_in), role)
        return found if role is AS_TYPE else tuple(value for value in found if not isinstance(value, ItemScope))

    def _late_globs(self, holder: ItemScope) -> Iterator[_Glob]:
        """Yield the globs whose own paths come from globs, like `use Token::*`. They are tried after the others."""
        for binding in self._late_bindings(holder):
            yield from (_Glob(holder, imported, False) for imported in self._glob_targets(holder.file, binding))

    @memoized
    def _late_bindings(self, holder: ItemScope) -> list[Binding]:
        bindings = self.project.bindings(holder.file, holder.scope, WILDCARD)
        return [binding for binding in bindings if not self._is_plain(holder, binding)]

    def _plain_globs(self, start: _Glob) -> list[_Glob]:
        """Return every plain glob that `start` reaches, the nearest first."""
        return [*chain.from_iterable(self._glob_levels(start))][1:]

    def _glob_levels(self, start: _Glob, most: float = math.inf) -> Iterator[list[_Glob]]:
        """Yield `start`, then the plain globs at each distance from it, but not those of a module with over `most`.

        It is a loop, as modules often import each other.
        """
        level, seen = [start], {start[1:]}
        while level:
            yield level
            importers, level = level, []
            for _, importer, sees_private in importers:
                for imported in self._imported_by(importer, sees_private) if self._globs_in(importer) <= most else ():
                    if imported not in seen:
                        seen.add(imported)
                        level.append(_Glob(importer, *imported))

    def _imported_by(self, importer: ItemScope, sees_private: bool) -> Iterator[_Seen]:
        """Yield the modules that a module's own plain globs import."""
        for binding in self.project.bindings(importer.file, importer.scope, WILDCARD):
            is_visible = sees_private or (isinstance(binding.value, Special) and binding.value.text)
            if is_visible and self._is_plain(importer, binding):
                for imported in self._glob_targets(importer.file, binding):
                    yield imported, sees_private and imported in self.tree.ancestry(importer)

    def _is_plain(self, holder: ItemScope, glob: Binding) -> bool:
        """Tell whether the start of a glob's path can be resolved without other globs."""
        root = "".join(_steps(glob.value.operands[0])[:1]) if isinstance(glob.value, Special) else ""
        is_own = root in _KEYWORDS or self.project.bindings(holder.file, holder.scope, root)
        return bool(is_own or root.startswith(EXTERN_PREFIX) or self.crate(root, holder.file))

    def _glob_targets(self, file: File, glob: Binding) -> Iterator[ItemScope]:
        for value in self._used(file, glob, WILDCARD, AS_TYPE):
            if isinstance(value, ItemScope):
                yield value
            elif isinstance(value, Entity) and value.kind is SymbolKind.ENUM and value.definition.scope != NONE:
                yield ItemScope(value.file, value.definition.scope)


class ModuleTree(Part):
    """The file that each `mod` leads to, and the module that declares each file."""

    cargo: Cargo

    def child(self, parent: ItemScope, written: str) -> File | None:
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

    @memoized
    def ancestry(self, holder: ItemScope) -> tuple[ItemScope, ...]:
        """Return the module that is or holds `holder`, then each module above it, up to the crate's root."""
        found = [module_around(holder)]
        while (parent := self._parent(found[-1])) and parent not in found:
            found.append(parent)
        return tuple(found)

    def root(self, file: File) -> ItemScope:
        return self.ancestry(ItemScope(file))[-1]

    def _parent(self, module: ItemScope) -> ItemScope | None:
        if module.scope == FILE_SCOPE:
            return self._declarer(module.file)
        return module_around(ItemScope(module.file, module.file.scopes[module.scope].parent))

    @memoized
    def _declarer(self, file: File) -> ItemScope | None:
        for path in self._possible_declarers(file.path):
            other = self.project.file(path)
            for binding in self.project.bindings(other, FILE_SCOPE, module_key(file.path)) if other else ():
                holder = ItemScope(other or file, binding.written_in)
                if isinstance(binding.value, Special) and self.child(holder, binding.value.text) is file:
                    return module_around(holder)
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


class Cargo(Part):
    """The packages and dependencies that Cargo.toml files declare. A package is identified by its folder."""

    def package_of(self, path: str) -> str | None:
        return next((folder for folder in folders_above(path) if self.project.has_file(_manifest_in(folder))), None)

    def declared_roots(self, package: str) -> list[str]:
        manifest = self._manifest(package)
        lists = (targets for name in _TARGET_TABLES if isinstance(targets := manifest.get(name), list))
        written = (join(package, _text(target, "path")) for targets in lists for target in targets)
        return [path for path in (self._library(package)[1], *written) if path]

    @memoized
    def crates_of(self, file: File) -> dict[str, str]:
        package = self.package_of(file.path)
        return {} if package is None else self._crates(package)

    @memoized
    def _crates(self, package: str) -> dict[str, str]:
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
            folder = self.project.dependencies("cargo").get(key) if folder is None else folder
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

    @memoized
    def _manifest(self, package: str) -> dict[str, Any]:
        try:
            return tomllib.loads(self.project.text(_manifest_in(package)) or "")
        except (tomllib.TOMLDecodeError, RecursionError):
            return {}


def module_around(holder: ItemScope) -> ItemScope:
    scopes, index = holder.file.scopes, holder.scope
    while scopes[index].kind >= CLASS_SCOPE:
        index = scopes[index].parent
    return ItemScope(holder.file, index)


def _widened(key: Key, hub: File) -> Key:
    """Return a key that changes whenever `key` does, and that stands for many of those which a hub's globs read."""
    owner, name = key
    if owner == EXISTS and name.endswith(".rs"):
        return ANY_CODE_FILE
    if ids.path_of(owner) == hub.path:
        return CONTENT, hub.path
    return (TOP_LEVEL, name) if name == WILDCARD and ids.path_of(owner) == owner else key


def _namespace(role: NameRole) -> NameRole:
    """Return the namespace in which Rust keeps names of that role. Functions share that of values."""
    return AS_TYPE if role is AS_TYPE else AS_VALUE


def _has_role(entity: Entity, role: NameRole) -> bool:
    if role is AS_TYPE:
        return entity.kind in _ONLY_TYPES or entity.kind is SymbolKind.CLASS or entity.has(Modifier.VARIANT)
    return entity.kind not in _ONLY_TYPES


def _steps(path: Expression) -> list[str]:
    """Return the names in `a::b::c`, or none if the path does not start with a name."""
    steps: list[str] = []
    while isinstance(path, Member) and isinstance(path.owner, Special):
        steps.append(path.name)
        path = path.owner.operands[0]
    return [path.name, *reversed(steps)] if isinstance(path, Name) else []


def _manifest_in(folder: str) -> str:
    return f"{folder}/Cargo.toml".lstrip("/")


def _table(value: Any, *keys: str) -> dict[str, Any]:
    """Return the table under `keys`, or an empty one if it is missing or is not a table."""
    for key in keys:
        value = _table(value).get(key)
    return value if isinstance(value, dict) else {}


def _text(table: Any, key: str) -> str:
    value = _table(table).get(key)
    return value if isinstance(value, str) else ""
