"""From a name to what it denotes: through blocks, classes, namespaces and `using`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ....core.code import CALLABLE_KINDS, TYPE_KINDS, SymbolKind
from ...extraction.expressions import Applied, Defined, Expression, Member, Name, Special
from ...extraction.facts import FILE_SCOPE, NONE, WILDCARD, ScopeKind
from ...linking.files import Entity, File, Place
from ...linking.flow import reaching
from ...linking.memo import remembered
from ...linking.values import AS_TYPE, Instance, Module, Outside, Own, Role, Value, Values, union
from .forms import IN_MACRO_NAMESPACE, MACRO, SPECIALIZED, TAKES_ARGUMENTS
from .includes import IncludeResolver, doubt
from .platforms import is_source

TYPE_NAMES = TYPE_KINDS | {SymbolKind.TYPE_ALIAS}
_LIBRARIES = frozenset({"std", "absl", "boost"})
_LANGUAGES = ("c", "cpp")
_MOST_DIRECTIVES = 16


class Namespace(Own, frozen=True):
    """A qualifier that names no class. Namespaces are never looked up: every file reopens them."""

    written: str
    paths: tuple[str, ...]
    """The namespaces that it may mean, innermost first."""
    user: File


class NameLookup(IncludeResolver):
    def lookup(self, name: str, place: Place, role: Role) -> Values:
        file, index, at = place.file, place.scope, place.at
        while index != FILE_SCOPE:
            scope, found = file.scopes[index], None
            if scope.kind >= ScopeKind.FUNCTION:
                if every := self.project.bindings(file, index, name):
                    holding = [one for one in reaching(every, max(at, 0)) if self.fits(file, one, role)]
                    found = self.bound(file, holding) if holding else None
            elif scope.kind is ScopeKind.CLASS and self.overloading and (cls := file.owner(index)):
                found = self.in_class(cls, name, place, role)
            if found is None and self.overloading and (opener := _opened_by(file, index)):
                found = self._in_holders(opener, name, place, role)
            if found is not None:
                return found
            index = scope.parent
        if not file.path:
            return self.outside(name, role)
        return self.free(name, file, self.namespace_at(file, place.scope) if self.overloading else "", role)

    def class_around(self, place: Place) -> Entity | None:
        file, index = place.file, place.scope
        while index != FILE_SCOPE:
            opener = _opened_by(file, index)
            if opener and (found := opener if opener.is_type else self.holder(opener)):
                return found
            index = file.scopes[index].parent
        return None

    def holder(self, entity: Entity) -> Entity | None:
        """The class of a definition that stands outside it, or the fixture of a test."""
        written = entity.definition
        return (self._holder(entity) or None) if (written.type if entity.is_type else written.bases) else None

    @remembered
    def _holder(self, entity: Entity) -> Entity | None:
        definition = self.project.definition(entity)
        written = definition.type if entity.is_type else next(iter(definition.bases), None)
        found = self.qualifier(written, Place(entity.file, definition.outer_scope, definition.start))
        return next((one.of for one in found if isinstance(one, Instance) and one.of is not entity), None)

    def _in_holders(self, entity: Entity, name: str, place: Place, role: Role) -> Values | None:
        cls, seen = self.holder(entity), set()
        while cls is not None and cls.is_type and cls not in seen:
            if (found := self.in_class(cls, name, place, role)) is not None:
                return found
            seen.add(cls)
            cls = self.holder(cls) or cls.parent
        return None

    def namespace_at(self, file: File, scope: int) -> str:
        """With the classes around the code, which does no harm: nothing listed is in them but their nested classes."""
        owner = file.owner(scope)
        if owner is None:
            return ""
        qualified = (holder if (holder := self.holder(owner)) else owner).definition.qualified
        return qualified if owner.kind is SymbolKind.NAMESPACE else qualified.rpartition("::")[0]

    @remembered
    def free(self, name: str, file: File, namespace: str, role: Role) -> Values:
        """A name that no block or class around it declares."""
        return self._in_cpp(name, file, namespace, role) or not_found(name, role)

    def _in_cpp(self, name: str, file: File, namespace: str, role: Role) -> Values:
        namesakes = self.namesakes(name, role)
        brought = self.project.bindings(file, FILE_SCOPE, f"using {name}")
        outer = union(self.denote(one.value, Place(file, one.written_in), role) for one in brought)
        macros = [one for one in namesakes if one.kind is MACRO and not doubt(one)]
        for path in self._searched(file, namespace) if namesakes else ():
            if found := self.visible([one for one in namesakes if _namespace_of(one) == path], file):
                return union((self.settle(found, role), outer))
        if outer:
            return outer
        if known := not macros and self.in_scope(self.library, FILE_SCOPE, name, role):
            return known
        # Found through an argument's namespace, a header's `using`, or a namespace that a macro opens.
        return self.settle(self._reached(namesakes, file) or self.in_included_sources(name, file, role), role)

    def is_global(self, entity: Entity, role: Role) -> bool:
        return entity.file.facts.language in _LANGUAGES and _suits(entity, role) and not self._is_member(entity)

    def in_included_sources(self, name: str, file: File, role: Role) -> Sequence[Entity]:
        """A C source file does not list its statics, types and macros."""
        if not is_source(file.path):
            return ()
        return [one for source in self.included_sources(file) for one in self.own_definitions(source, name, role)]

    def qualifier(self, written: Expression | None, place: Place) -> Values:
        """What stands before `::`: an instance of a class, a type parameter, or a namespace."""
        file = place.file
        if written is None:
            return (Namespace("", ("",), file),)
        named = written.base if type(written) is Applied else written
        if type(named) is Member and type(named.owner) is Special:
            outer = self.evaluate(named.owner, place)
            if len(outer) == 1 and type(around := outer[0]) is Namespace and not self._names_type(named, place):
                paths = tuple(_inside(path, named.name) for path in around.paths)
                return (Namespace(_inside(around.written, named.name), paths, file),)
        elif type(named) is Name and (named.name in _LIBRARIES or not self._names_type(named, place)):
            name = next(iter(self.spelled(file, f"{named.name}::")), named.name)
            searched = self._searched(file, self.namespace_at(file, place.scope))
            paths = (name[2:],) if name.startswith("::") else tuple(_inside(path, name) for path in searched)
            return (Namespace(name.removeprefix("::"), paths, file),)
        return self.typed(written, place)

    def in_namespaces(self, namespace: Namespace, name: str, role: Role) -> Values:
        written, file = namespace.written, namespace.user
        library = written.partition("::")[0]
        namesakes = self.namesakes(name, role) if library != "std" and file.path else []
        for path in namespace.paths:
            if found := self.visible([one for one in namesakes if _namespace_of(one) == path], file):
                return self.settle(found, role)
        if library in _LIBRARIES and (known := self.in_scope(self.library, FILE_SCOPE, name, role)):
            return known
        loose = [one for one in namesakes if written and _may_be_in(one, written)]
        return self.settle(self.visible(loose, file), role) or (Outside(_inside(written, name)),)

    def imported(self, module: str, name: str, file: File) -> Values:
        if name:  # A nested class that is only declared in its class.
            classes = (one for one in self.project.named(name) if one.is_type)
            return tuple(one for one in classes if f"::{module}".endswith(f"::{_namespace_of(one)}"))[:1]
        path = self.included(module, file.path.rpartition("/")[0])
        return (Module(path),) if path else ()

    def _names_type(self, written: Expression, place: Place) -> bool:
        return any(not _is_absent(one) for one in self.denote(written, place, AS_TYPE))

    def _searched(self, file: File, namespace: str) -> list[str]:
        around = list(_outwards(namespace))
        used = self.spelled(file, WILDCARD)[:_MOST_DIRECTIVES]
        return [*around, *(_inside(path, one.removeprefix("::")) for one in used for path in around)]

    def own_definitions(self, file: File, name: str, role: Role) -> list[Entity]:
        if not (bindings := self.project.bindings(file, FILE_SCOPE, name)):
            return []
        found = [file.entities[one.value.definition] for one in bindings if type(one.value) is Defined]
        return [one for one in found if _suits(one, role) and (role is AS_TYPE or not one.is_type)]

    @remembered
    def namesakes(self, name: str, role: Role) -> Sequence[Entity]:
        return [one for one in self.project.named(name) if self.is_global(one, role)]

    def _is_member(self, entity: Entity) -> bool:
        if not self.overloading and entity.kind in CALLABLE_KINDS and not is_source(entity.file.path):
            return "::" in entity.definition.qualified
        if entity.is_type or not entity.definition.bases:
            return False
        return entity.kind is not SymbolKind.METHOD or self.holder(entity) is not None

    def _reached(self, namesakes: Sequence[Entity], file: File) -> list[Entity]:
        if not namesakes:
            return []
        steps = self.headers(file)
        return self.visible([one for one in namesakes if one.file.path in steps or one.has(IN_MACRO_NAMESPACE)], file)

    def settle(self, found: Sequence[Entity], role: Role) -> Values:
        """Of the definitions in several `#if` branches, functions are all kept: the call chooses."""
        if len(found) < 2:
            return tuple(found)
        if role is not AS_TYPE and (values := [one for one in found if one.kind not in TYPE_NAMES]):
            found = values
        if any(one.kind in CALLABLE_KINDS for one in found) and role is not AS_TYPE:
            return tuple(found)
        return (max(found, key=lambda one: (one.kind is not MACRO, not one.has(SPECIALIZED), -doubt(one))),)


def not_found(name: str, role: Role) -> Values:
    return (Outside(name if role is AS_TYPE else ""),)


def _opened_by(file: File, scope: int) -> Entity | None:
    owner = file.scopes[scope].owner
    return file.entities[owner] if owner != NONE and file.facts.definitions[owner].scope == scope else None


def _suits(entity: Entity, role: Role) -> bool:
    if entity.kind is MACRO and entity.has(TAKES_ARGUMENTS):
        return role is not AS_TYPE
    return role is not AS_TYPE or entity.kind in TYPE_NAMES or entity.kind is MACRO


def _is_absent(value: Value) -> bool:
    return isinstance(value, Outside) or (isinstance(value, Entity) and value.kind is MACRO)


def _may_be_in(entity: Entity, written: str) -> bool:
    """Allows for namespaces that macros open, and for those that `using` or `inline` make transparent."""
    own = _namespace_of(entity)
    if entity.has(IN_MACRO_NAMESPACE) and f"::{written}".endswith(f"::{own}" if own else ""):
        return True
    return bool(own) and (f"::{written}::" in f"::{own}::" or f"::{written}".endswith(f"::{own}"))


def _namespace_of(entity: Entity) -> str:
    return entity.definition.qualified[: -len(entity.name)].removesuffix("::")


def _inside(namespace: str, name: str) -> str:
    return f"{namespace}::{name}" if namespace else name


def _outwards(namespace: str) -> Iterator[str]:
    while namespace:
        yield namespace
        namespace = namespace.rpartition("::")[0]
    yield ""
