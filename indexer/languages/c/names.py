"""Name look-up in C and C++: through blocks and classes, and then among the global names of the repository."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence

from ....core.code import CALLABLE_KINDS, TYPE_KINDS, SymbolKind
from ...extraction.expressions import Applied, Expression, Member, Name, Special
from ...extraction.facts import DECLARATION, FILE_SCOPE, WILDCARD, ScopeKind, Site
from ...linking.caps import capped, note_cut
from ...linking.files import Entity, File, Point, site_point
from ...linking.interfaces import AS_CALLEE, AS_TYPE, NameRole, Part
from ...linking.layout import shared_folders
from ...linking.memo import memoized
from ...linking.names import BaseNames
from ...linking.values import (
    External,
    Instance,
    LanguageValue,
    Value,
    Values,
    argument,
    best,
    in_repository,
    type_name,
    union,
)
from .foreign_heads import ForeignHeads
from .forms import CONST, FUNCTION, IN_MACRO_NAMESPACE, MACRO, POINTER, SPECIALIZED, TAKES_ARGUMENTS, UNDEFINED
from .modules import CModules, ProbeFile, namespace_of, probes_for, rarity
from .platforms import build_of, is_public, is_source, platform_fit
from .values import Dependent, as_const

_TYPE_NAMES = TYPE_KINDS | {SymbolKind.TYPE_ALIAS}
_LIBRARIES = frozenset({"std", "absl", "boost"})
_MOST_DIRECTIVES = 16
_MOST_COMPARED = 12


class Qualifier(LanguageValue, frozen=True):
    """A qualifier that names no class. Namespaces are never looked up: every file reopens them."""

    written: str
    paths: tuple[str, ...]
    """The namespaces that it may mean, innermost first."""
    user: File


class CNames(BaseNames):
    """Blocks and classes, including the class of a definition that stands outside it."""

    modules: CModules
    namespaces: Namespaces
    globals: Globals
    foreign_heads: ForeignHeads

    def lookup(self, name: str, point: Point, role: NameRole) -> Values:
        file, index, is_cpp = point.file, point.scope, self.language.overloading
        while index != FILE_SCOPE:
            scope, found = file.scopes[index], None
            if scope.kind >= ScopeKind.FUNCTION:
                if bindings := self.project.bindings(file, index, name):
                    found = self.in_function(file, bindings, max(point.at, 0), role, False)
            elif scope.kind is ScopeKind.CLASS and is_cpp and (cls := file.owner(index)):
                found = self.in_class(cls, name, point, role)
            if found is None and is_cpp and (opener := file.opener(index)):
                found = self._in_declaring_classes(opener, name, point, role)
            if found is not None:
                return found
            index = scope.parent
        if not file.path:
            return self.modules.external(name, role)
        if is_cpp:
            return self.namespaces.unqualified(name, file, self.namespaces.around(point), role)
        if type(file) is not ProbeFile:
            return self.globals.find_once(name, file, role)
        file.names.add(name)
        return self.globals.find(name, file, role)

    def in_class(self, cls: Entity, name: str, point: Point, role: NameRole) -> Values | None:
        found = super().in_class(cls, name, point, role)
        if found and type(found[0]) is Dependent:
            # A bare name is never looked up in a base that is a template's parameter.
            return found if self.project.bindings(cls.file, cls.definition.scope, f"using {name}") else None
        if found and role is not AS_TYPE and self.in_const_method(point):
            return union(self.members.find(this, name, role) for this in as_const(self.types.own_instance(cls)))
        return found

    def class_around(self, point: Point) -> Entity | None:
        file, index = point.file, point.scope
        while index != FILE_SCOPE:
            opener = file.opener(index)
            if opener and (found := opener if opener.is_type else self.declaring_class(opener)):
                return found
            index = file.scopes[index].parent
        return None

    def in_const_method(self, point: Point) -> bool:
        owner = point.file.owner(point.scope)
        return owner is not None and CONST in self.project.definition(owner).traits

    def declaring_class(self, entity: Entity) -> Entity | None:
        """Return the class of a definition that stands outside it, or the fixture of a test."""
        written = entity.definition
        return (self._declaring_class(entity) or None) if (written.type if entity.is_type else written.bases) else None

    def undefined(self, name: str, file: File, role: NameRole) -> Values:
        """Return what a name that nothing defines may still be: a function that a macro heads, or something foreign."""
        heads = self.foreign_heads.named(name, file) if role is AS_CALLEE else ()
        return tuple(heads) or (External(name if role is AS_TYPE else ""),)

    def is_global(self, entity: Entity, role: NameRole) -> bool:
        """Tell whether a definition is one of C or C++ that suits the role and belongs to no class."""
        if entity.file.facts.language not in ("c", "cpp") or not _suits(entity, role):
            return False
        if not self.language.overloading and entity.kind in CALLABLE_KINDS and not is_source(entity.file.path):
            return "::" not in entity.definition.qualified
        if entity.is_type or not entity.definition.bases:
            return True
        return entity.kind is SymbolKind.METHOD and self.declaring_class(entity) is None

    @memoized
    def namesakes(self, name: str, role: NameRole) -> Sequence[Entity]:
        """Return the global definitions of a name in the whole repository."""
        return [entity for entity in self.project.named(name) if self.is_global(entity, role)]

    def in_file(self, file: File, name: str, role: NameRole) -> list[Entity]:
        found = self.modules.defined_in(file, name)
        return [entity for entity in found if _suits(entity, role) and (role is AS_TYPE or not entity.is_type)]

    def in_included_sources(self, name: str, file: File, role: NameRole) -> Sequence[Entity]:
        """Look in the `.c` files that `file` includes, which do not list their statics, types and macros."""
        sources = self.modules.included_sources(file) if is_source(file.path) else ()
        return [entity for source in sources for entity in self.in_file(source, name, role)]

    @memoized
    def _declaring_class(self, entity: Entity) -> Entity | None:
        definition = self.project.definition(entity)
        written = definition.type if entity.is_type else next(iter(definition.bases), None)
        found = self.namespaces.qualifier(written, Point(entity.file, definition.outer_scope, definition.start))
        return next((value.of for value in found if isinstance(value, Instance) and value.of is not entity), None)

    def _in_declaring_classes(self, entity: Entity, name: str, point: Point, role: NameRole) -> Values | None:
        cls, seen = self.declaring_class(entity), set()
        while cls is not None and cls.is_type and cls not in seen:
            if (found := self.in_class(cls, name, point, role)) is not None:
                return found
            seen.add(cls)
            cls = self.declaring_class(cls) or cls.parent
        return None


class Namespaces(Part):
    """The global names of C++, with qualifiers and `using`."""

    names: CNames
    modules: CModules

    def around(self, point: Point) -> str:
        """Return the namespace around a point. Its classes are left in, as they list only their nested classes."""
        if (owner := point.file.owner(point.scope)) is None:
            return ""
        qualified = (self.names.declaring_class(owner) or owner).definition.qualified
        return qualified if owner.kind is SymbolKind.NAMESPACE else qualified.rpartition("::")[0]

    @memoized
    def unqualified(self, name: str, file: File, namespace: str, role: NameRole) -> Values:
        """Look up a bare name that no block or class around it declares."""
        namesakes = self.names.namesakes(name, role)
        declarations = self.project.bindings(file, FILE_SCOPE, f"using {name}")
        used = union(self.evaluator.denote(using.value, Point(file, using.written_in), role) for using in declarations)
        if namesakes and (found := self._in_first(self._searched(file, namespace), namesakes, file, role)):
            return union((found, used))
        if used:
            return used
        has_macro = any(entity.kind is MACRO and not rarity(entity) for entity in namesakes)
        if not has_macro and (known := self.names.in_scope(self.modules.library, FILE_SCOPE, name, role)):
            return known
        # Found through an argument's namespace, a header's `using`, or a namespace that a macro opens.
        headers = self.modules.steps_to([entity.file.path for entity in namesakes], file) if namesakes else {}
        reached = [entity for entity in namesakes if entity.file.path in headers or entity.has(IN_MACRO_NAMESPACE)]
        visible = self.modules.visible(reached, file) or self.names.in_included_sources(name, file, role)
        return _narrow(visible, role) or self.names.undefined(name, file, role)

    def with_associated(self, denoted: Values, file: File, site: Site) -> Values:
        """Add the functions that a bare name also means because they share a namespace with an argument's class."""
        if type(site.target) is not Name or not (site.arguments and denoted and all(map(_is_free_function, denoted))):
            return denoted
        by_namespace = self._functions_by_namespace(site.target.name)
        if not by_namespace or len(by_namespace) < 2:
            return denoted
        point = site_point(file, site)
        passed = union(self.evaluator.evaluate(written, point) for written in site.arguments)
        objects = union(argument(value, 0) if type_name(value) == POINTER else (value,) for value in passed)
        homes = dict.fromkeys(namespace_of(value.of) for value in objects if isinstance(value, Instance))
        known = {namespace_of(function) for function in in_repository(denoted)}
        found = [function for home in homes if home not in known for function in by_namespace.get(home, ())]
        reached = self.modules.steps_to([function.file.path for function in found], file) if found else ()
        return (*denoted, *(function for function in found if function.file is file or function.file.path in reached))

    @memoized
    def _functions_by_namespace(self, name: str) -> Mapping[str, Sequence[Entity]]:
        found: dict[str, list[Entity]] = {}
        for function in filter(_is_free_function, self.names.namesakes(name, AS_CALLEE)):
            found.setdefault(namespace_of(function), []).append(function)
        return found

    @memoized
    def qualified(self, namespace: Qualifier, name: str, role: NameRole) -> Values:
        """Look up `namespace::name`."""
        written, file = namespace.written, namespace.user
        library = written.partition("::")[0]
        namesakes = self.names.namesakes(name, role) if library != "std" and file.path else []
        if found := self._in_first(namespace.paths, namesakes, file, role):
            return found
        if library in _LIBRARIES and (known := self.names.in_scope(self.modules.library, FILE_SCOPE, name, role)):
            return known
        possible = [entity for entity in namesakes if written and _may_be_in(entity, written)]
        return _narrow(self.modules.visible(possible, file), role) or (External(_qualify(written, name)),)

    def qualifier(self, written: Expression | None, point: Point) -> Values:
        """Resolve what stands before `::` to an instance of a class, a type parameter, or a namespace."""
        file = point.file
        if written is None:
            return (Qualifier("", ("",), file),)
        named = written.base if type(written) is Applied else written
        if type(named) is Member and type(named.owner) is Special:
            outer = self.evaluator.evaluate(named.owner, point)
            if len(outer) == 1 and type(around := outer[0]) is Qualifier and not self._names_type(written, point):
                paths = tuple(_qualify(path, named.name) for path in around.paths)
                return (Qualifier(_qualify(around.written, named.name), paths, file),)
        elif type(named) is Name and (named.name in _LIBRARIES or not self._names_type(written, point)):
            name = next(iter(self.modules.listed_under(file, f"{named.name}::")), named.name)  # It may be an alias.
            searched = self._searched(file, self.around(point))
            paths = (name[2:],) if name.startswith("::") else tuple(_qualify(path, name) for path in searched)
            return (Qualifier(name.removeprefix("::"), paths, file),)
        return self.types.resolve(written, point)

    def _in_first(self, paths: Sequence[str], namesakes: Sequence[Entity], file: File, role: NameRole) -> Values:
        """Return the visible namesakes in the first of the namespaces `paths` that has any."""
        for path in paths:
            if found := self.modules.visible([entity for entity in namesakes if namespace_of(entity) == path], file):
                return _narrow(found, role)
        return ()

    def _names_type(self, written: Expression, point: Point) -> bool:
        denoted = self.evaluator.denote(written.base if type(written) is Applied else written, point, AS_TYPE)
        # With no arguments, `vector` in `vector::Row` is a namespace of the project, and not the library's template.
        is_bare = type(written) is not Applied
        return not all(
            isinstance(value, External) or is_macro(value) or (is_bare and _is_library_template(value))
            for value in denoted
        )

    def _searched(self, file: File, namespace: str) -> list[str]:
        """Return the namespaces that code in `namespace` sees: those around it, then those of `using namespace`."""
        around = [namespace]
        while around[-1]:
            around.append(around[-1].rpartition("::")[0])
        directives = capped(
            self.modules.listed_under(file, WILDCARD), _MOST_DIRECTIVES, "`using namespace` directives of a file"
        )
        return [*around, *(_qualify(path, used.removeprefix("::")) for used in directives for path in around)]


class Globals(Part):
    """The global names of C, which has one namespace for the whole repository."""

    names: CNames
    modules: CModules

    def find(self, name: str, file: File, role: NameRole) -> Values:
        """Look a name up, and load as few files as possible: in a kernel, thirty headers may define it."""
        is_probe = type(file) is ProbeFile
        own = () if is_probe else self.names.in_file(file, name, role)
        for entity in own:
            if not (entity.has(DECLARATION) or rarity(entity)):
                return _narrow(own, role)
        paths, declared = self.in_headers(name, role)
        if len(paths) > 1 or file.path in paths:
            likeliest = self._likeliest(name, role, paths, file)
            declared = [entity for path in likeliest for entity in self._declared_in(path, name, role)]
        if not own and name in file.scopes[FILE_SCOPE].names and all(entity.kind in _TYPE_NAMES for entity in declared):
            own = self.names.in_file(file, name, AS_TYPE)
        included = () if is_probe else self.names.in_included_sources(name, file, role)
        if len(declared) == 1 and not (own or included):
            return (declared[0],)
        others = declared or [entity for entity in self.names.namesakes(name, role) if entity.file is not file]
        if is_probe and not declared:
            file.passed_over.update(entity.file.path for entity in others)
        namesakes = list(dict.fromkeys((*own, *others, *(() if declared else included))))
        return _narrow(self.modules.visible(namesakes, file), role) or self.names.undefined(name, file, role)

    find_once = memoized(find)

    @memoized
    def in_headers(self, name: str, role: NameRole) -> tuple[tuple[str, ...], Sequence[Entity]]:
        """Return the headers that define a name and, if there is only one, its definitions."""
        paths = tuple([path for path in self.project.paths_defining(name) if not is_source(path)])
        return paths, self._declared_in(paths[0], name, role) if len(paths) == 1 else ()

    def _likeliest(self, name: str, role: NameRole, paths: Sequence[str], file: File) -> Collection[str]:
        """Return the headers among `paths` that the file includes or, failing that, the nearest."""
        if type(file) is not ProbeFile and (steps := self.modules.steps_to(paths, file)):
            reached = [path for path in steps if path != file.path]
            return reached or self._nearest(name, role, [path for path in paths if path != file.path], file.path)
        area, folder = probes_for(file.path)
        nearest = self._near_probe(name, role, area, area is folder) or self._near_probe(name, role, folder, True)
        if type(file) is ProbeFile:
            file.passed_over.update(path for path in paths if path not in nearest)
        return nearest

    @memoized
    def _near_probe(self, name: str, role: NameRole, probe: ProbeFile, is_exact: bool) -> Sequence[str]:
        """Return the headers nearest to a probe, or none if that depends on the subfolder in which a file lies."""
        paths = self.in_headers(name, role)[0]
        if not is_exact and any(path.startswith(probe.folder) for path in paths):
            return ()
        return self._nearest(name, role, paths, probe.path)

    def _nearest(self, name: str, role: NameRole, paths: Sequence[str], user: str) -> Sequence[str]:
        """Choose among headers that `user` is not known to include. One private to a folder would have been known."""
        is_auxiliary = build_of(user).is_auxiliary

        def fit(path: str) -> tuple[int, bool, bool]:
            return platform_fit(path, user), is_auxiliary or not build_of(path).is_auxiliary, is_public(path, user)

        def rarity_in(path: str) -> int:
            declared = self._declared_in(path, name, role)
            return min((3 if entity.has(UNDEFINED) else rarity(entity) for entity in declared), default=4)

        if len(found := best(paths, fit)) <= _MOST_COMPARED:
            found = best(found, lambda path: -rarity_in(path))
        else:
            note_cut(f"{_MOST_COMPARED} headers that define a name")
        return best(found, lambda path: (shared_folders(path, user), build_of(path).native))

    def _declared_in(self, path: str, name: str, role: NameRole) -> Sequence[Entity]:
        """Return a header's definitions of a name. A typedef can pass for a value, since it may stand in a cast."""
        found = [entity for entity in self.project.named_at(path, name) if self.names.is_global(entity, role)]
        if role is AS_TYPE or (len(found) == 1 and not found[0].is_type):
            return found
        values = [entity for entity in found if entity.kind not in _TYPE_NAMES]
        return values or [entity for entity in found if entity.kind is SymbolKind.TYPE_ALIAS]


def is_macro(value: Value | None) -> bool:
    return type(value) is Entity and value.kind is MACRO


def _is_free_function(value: Value) -> bool:
    return type(value) is Entity and value.kind is FUNCTION and not value.is_library


def _is_library_template(value: Value) -> bool:
    return type(value) is Entity and value.is_library and bool(value.definition.type_parameters)


def _narrow(found: Sequence[Entity], role: NameRole) -> Values:
    """Pick one of the definitions in several `#if` branches. Functions are all kept, and the call chooses."""
    if len(found) < 2:
        return tuple(found)
    if role is not AS_TYPE:
        found = [entity for entity in found if entity.kind not in _TYPE_NAMES] or found
        if any(entity.kind in CALLABLE_KINDS for entity in found):
            return tuple(found)
    return (max(found, key=lambda entity: (entity.kind is not MACRO, not entity.has(SPECIALIZED), -rarity(entity))),)


def _suits(entity: Entity, role: NameRole) -> bool:
    """Tell whether a definition can be used in a role. A macro with no parameters may stand for a type."""
    return role is not AS_TYPE or entity.kind in _TYPE_NAMES or (is_macro(entity) and not entity.has(TAKES_ARGUMENTS))


def _may_be_in(entity: Entity, written: str) -> bool:
    """Tell whether a qualifier may reach a definition, through a macro's namespace, `using` or an inline namespace."""
    own = namespace_of(entity)
    if entity.has(IN_MACRO_NAMESPACE) and f"::{written}".endswith(f"::{own}" if own else ""):
        return True
    return bool(own) and (f"::{written}::" in f"::{own}::" or f"::{written}".endswith(f"::{own}"))


def _qualify(namespace: str, name: str) -> str:
    return f"{namespace}::{name}" if namespace else name
