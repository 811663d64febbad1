"""The names that frameworks supply: the members of a Vue instance, and what Nuxt imports without being asked."""

from __future__ import annotations

import re
from fnmatch import fnmatchcase

from ....core.code import SymbolKind
from ...extraction.expressions import Special
from ...extraction.facts import FILE_SCOPE, NONE
from ...linking.files import Entity, File, Point
from ...linking.interfaces import AS_VALUE, Part
from ...linking.layout import folder_of
from ...linking.memo import memoized
from ...linking.values import EXTERNAL, External, Instance, Module, Value, Values, entity_of, is_function, union
from .bundlers import Bundlers, NuxtLayout
from .values import ObjectType, VueInstance
from .vocabulary import Form, Marker, Modifier

_MEMBER_SECTIONS = ("methods", "computed", "actions", "getters", "filters")
_FACTORY_SECTIONS = ("setup", "data", "state")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_MOST_WORDS = 12
_SOURCE_SUFFIXES = (".ts", ".js")


class VueInstances(Part):
    """The members of components and stores, which come from their options, their mixins and their macros."""

    def instance_from(self, definition: Value) -> Values:
        """Return the instance that a component, a class or an object of options makes."""
        if isinstance(definition, ObjectType):
            return (VueInstance(definition),)
        if isinstance(definition, Entity) and (definition.is_type or definition.has(Modifier.COMPONENT)):
            return (Instance(definition),)
        return ()

    def store_from(self, definition: Value) -> Values:
        """Return the store that Pinia makes from an object of options or from a function."""
        return self.instance_from(definition) or self.calls.returned_by(definition)

    def loaded_by(self, loader: Value) -> Values:
        """Return the component that a function such as `() => import("./Map.vue")` loads."""
        modules = (module for module in self.calls.returned_by(loader) if isinstance(module, Module))
        return union(self.members.find(module, "default", AS_VALUE) for module in modules)

    def component_in(self, module: Value) -> Values:
        found = self.members.find(module, "default", AS_VALUE) if isinstance(module, Module) else ()
        return tuple(value for value in found if isinstance(value, Entity) and value.has(Modifier.COMPONENT))

    def in_component(self, component: Entity, name: str) -> Values:
        """Return a member of a component's instance. In Svelte, that is an export."""
        sources = self.names.bound_to(component.file, FILE_SCOPE, Marker.INSTANCE)
        return self._first_in(sources, name) or self._first_in((Module(component.file.path),), name)

    def in_options(self, options: ObjectType, name: str) -> Values:
        for section in _MEMBER_SECTIONS:
            if found := self._first_in(self._option(options, section), name):
                return union(self._accessors(member) for member in found) if section == "computed" else found
        for section in _FACTORY_SECTIONS:
            made = union(self.calls.returned_by(made) or (made,) for made in self._option(options, section))
            if found := self._first_in(made, name):
                return found
        if name[:1].isupper() and (found := self._registered(self._option(options, "components"), name)):
            return found
        mixins = union(self.types.element(mixins, -1) for mixins in self._option(options, "mixins"))
        bases = union(map(self.instance_from, (*reversed(mixins), *self._option(options, "extends"))))
        own = self._first_in((options,), name)
        return self._first_in(bases, name) or (() if name == "data" and any(map(is_function, own)) else own)

    def in_template(self, instances: Values, name: str, file: File) -> Values:
        """Return what a template means by a name that no script declares for it."""
        found = self._first_in(instances, name) or self.modules.undeclared(name, file, AS_VALUE)
        return tuple(value for value in found if not isinstance(value, External))

    def is_template_name(self, name: str, point: Point) -> bool:
        """Tell whether a name is looked up on a component's instance, to which plugins and mixins may add it."""
        scope = point.scope
        while scope != NONE and not self.project.bindings(point.file, scope, name):
            scope = point.file.scopes[scope].parent
        values = (binding.value for binding in self.project.bindings(point.file, scope, name)) if scope != NONE else ()
        return any(type(value) is Special and value.form == Form.TEMPLATE_NAME for value in values)

    def _registered(self, registries: Values, tag: str) -> Values:
        spellings = (tag, tag[0].lower() + tag[1:], "-".join(_WORD.findall(tag)).lower())
        found = next(filter(None, (self._first_in(registries, spelling) for spelling in spellings)), ())
        return union(self.loaded_by(value) or (value,) if is_function(value) else (value,) for value in found)

    def _accessors(self, computed: Value) -> Values:
        """Return the getter of a computed property that is written as `{get, set}`, or else the property."""
        return self._first_in((computed,), "get") if isinstance(computed, ObjectType) else (computed,)

    def _option(self, options: ObjectType, name: str) -> Values:
        return union(map(self.evaluator.held, self.members.find(options, name, AS_VALUE)))

    def _first_in(self, owners: Values, name: str) -> Values:
        found = (self.members.find(owner, name, AS_VALUE) for owner in owners)
        return next((members for members in found if members and members != EXTERNAL), ())


class AutoImports(Part):
    """The functions and components that Nuxt, or a bundler's plugin, lets a file use with no import."""

    bundlers: Bundlers

    def find(self, name: str, file: File) -> Values:
        layout = self.bundlers.nuxt_layout(folder_of(file.path))
        if layout is None or not name:
            return ()
        on_server = file.path.startswith(layout.server)
        return self._find(name, layout, on_server)

    @memoized
    def _find(self, name: str, layout: NuxtLayout, on_server: bool) -> Values:
        folders = layout.server_imports if on_server else layout.imports
        paths = [path for path in self.project.paths_defining(name) if _is_scanned(path, folders)]
        plain = [folder for folder in folders if "*" not in folder]
        paths += [f"{folder}/index{suffix}" for folder in plain for suffix in _SOURCE_SUFFIXES]
        for path in filter(self.project.has_file, paths):
            found = self.modules.in_module(Module(path), name, AS_VALUE)
            if found and not isinstance(found[0], External):
                return found
        # A default export goes by the name of its file.
        stems = dict.fromkeys((name, "-".join(_WORD.findall(name)).lower()))
        paths = [f"{folder}/{stem}{suffix}" for folder in plain for stem in stems for suffix in _SOURCE_SUFFIXES]
        for path in filter(self.project.has_file, paths):
            if found := self.modules.in_module(Module(path), "default", AS_VALUE):
                return found
        for tag in dict.fromkeys((name, name.removeprefix("Lazy"))) if name[0].isupper() else ():
            if found := self._component(tag, layout):
                return found
        vue = union(self.members.find(stub, name, AS_VALUE) for stub in self.modules.external("Vue"))
        return tuple(value for value in vue if entity_of(value))

    def _component(self, tag: str, layout: NuxtLayout) -> Values:
        """Return the component that is called `tag`, whose name may start with those of its folders."""
        components = [
            entity
            for ending in endings_of(tag)
            for entity in self.project.named(ending)
            if entity.kind is SymbolKind.FUNCTION and entity.has(Modifier.COMPONENT)
            if entity.file.path.startswith(layout.components)
        ]
        named = [entity for entity in components if _prefixed_name(entity, layout) == tag.lower()]
        unprefixed = [entity for entity in components if entity.name == tag]
        return tuple(named or (unprefixed if len(unprefixed) == 1 else ()))


def endings_of(tag: str) -> list[str]:
    """Return a tag's name with ever more of its first words left out: `BaseFareTable`, `FareTable` and `Table`."""
    words = _WORD.findall(tag)[-_MOST_WORDS:]
    return ["".join(words[first:]) for first in range(len(words))]


def _is_scanned(path: str, folders: tuple[str, ...]) -> bool:
    """Tell whether a file is directly in one of the folders, or matches one that is a pattern."""
    own = folder_of(path)
    return any(own == folder or fnmatchcase(path, folder.replace("**/", "*")) for folder in folders)


def _prefixed_name(component: Entity, layout: NuxtLayout) -> str:
    """Return Nuxt's name for a component, in lower case: its folders and its own name, without a repeated part."""
    path = component.file.path
    root = max((root for root in layout.components if path.startswith(root)), key=len)
    prefix = [word.lower() for word in _WORD.findall(folder_of(path.removeprefix(root)))]
    own = [word.lower() for word in _WORD.findall(component.name)]
    shared = next((at for at in range(len(prefix)) if prefix[at:] == own[: len(prefix) - at]), len(prefix))
    return "".join(prefix[:shared] + own)
