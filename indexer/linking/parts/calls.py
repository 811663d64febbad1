"""Works out what a call reaches and what it yields."""

from __future__ import annotations

from ....core.code import CALLABLE_KINDS, SymbolKind
from ...extraction.facts import CONSTRUCTS, NONE, RETURNED, Site
from ..files import Entity, File, Place, site_place
from ..memo import remembered
from ..values import (
    AS_CALLEE,
    AS_TYPE,
    Closure,
    Instance,
    Outside,
    Role,
    Value,
    Values,
    entity_of,
    given_to,
    is_function,
    is_open,
    substitute,
    union,
    union_of,
)
from .interfaces import Part


class BaseCalls(Part):
    """Calls of functions, classes and values that have a signature."""

    constructed_role = AS_TYPE
    """The role of the name after `new`."""

    @remembered
    def denoted_at(self, file: File, index: int) -> Values:
        """Return what the target of a call site names."""
        site = file.facts.sites[index]
        role = self.constructed_role if site.kind is CONSTRUCTS else AS_CALLEE
        return self.evaluator.denote(site.target, Place(file, site.scope, site.start), role)

    @remembered
    def callees(self, file: File, index: int) -> Values:
        """Return what a site calls or constructs, after looking through variables and choosing among overloads."""
        found = union_of(self.evaluator.held, self.denoted_at(file, index))
        return found and self.overloads.choose(found, file, file.facts.sites[index])

    def constructors(self, cls: Entity, file: File, site: Site) -> Values:
        if self.language.constructor_name:
            found = self.members.find(Instance(cls), self.language.constructor_name, Role.CALLEE)
        else:
            found = self.members.own(cls, cls.name, Role.CALLEE) or ()
        return self.overloads.choose(tuple(filter(is_function, found)), file, site)

    @remembered
    def result(self, file: File, index: int) -> Values:
        site = file.facts.sites[index]
        return union([self.call(callee, file, site) for callee in self.callees(file, index)])

    def call(self, callee: Value, file: File, site: Site) -> Values:
        """Return the result of calling one callee at a site."""
        entity = entity_of(callee)
        if entity and entity.kind in CALLABLE_KINDS:
            returned = self.returns(entity)
            if any(map(is_open, returned)):
                return substitute(returned, self.generics.infer(callee, file, site, len(site.arguments)))
            return returned
        if (entity and entity.kind is not SymbolKind.NAMESPACE) or (site.kind is CONSTRUCTS):
            return self.construct(callee, file, site)
        return () if isinstance(callee, Outside) else self.returned_by(callee)

    def construct(self, named: Value, file: File, site: Site) -> Values:
        place = site_place(file, site)
        arguments = tuple(self.types.resolve(written, place) for written in site.type_arguments)
        if not arguments and isinstance(named, Entity) and named.is_type:
            names = self.types.type_parameters(named)
            for constructor in self.constructors(named, file, site)[:1] if names else ():
                given = self.generics.infer(constructor, file, site, len(site.arguments))
                arguments = tuple(given.get(name, ()) for name in names)
        return self.types.instance_of(named, arguments)

    @remembered
    def returns(self, function: Entity) -> Values:
        """Return a function's declared or inferred result, with its type parameters still open."""
        definition = self.project.definition(function)
        if definition.type is not None or not self.language.infers_returns or definition.scope == NONE:
            return self.types.declared_type(function)
        return self.names.bound_to(function.file, definition.scope, RETURNED)

    def returned_by(self, callee: Value) -> Values:
        """Return the result of a callee whose arguments are not known, such as one that is passed as a value."""
        if isinstance(callee, Closure):
            return self.names.bound_to(callee.file, callee.scope, RETURNED)
        if entity := entity_of(callee):
            if entity.kind not in CALLABLE_KINDS:
                return self.types.instance_of(entity, ())
            return substitute(self.returns(entity), given_to(callee))
        signature = self.types.signature_of(callee)
        return signature.returns if signature else ()
