"""The resolution of Kotlin's calls: of functions, of constructors, and of values through `invoke`."""

from __future__ import annotations

from collections.abc import Iterator

from msgspec import Struct

from ....core.code import SymbolKind
from ...extraction.expressions import Member, Name, Special, last_name
from ...extraction.facts import NONE, RETURNED, Site
from ...linking.calls import MAY_FIT, BaseCalls
from ...linking.files import Entity, File, Point, site_point
from ...linking.interfaces import AS_CALLEE
from ...linking.memo import memoized
from ...linking.values import (
    EXTERNAL,
    VARIABLE_KINDS,
    Bound,
    Closure,
    External,
    Foreign,
    Instance,
    SuperProxy,
    Value,
    Values,
    best,
    entity_of,
    in_repository,
    is_function,
    is_open,
    substitute,
    union,
)
from . import forms
from .headers import made_by
from .overloads import KotlinOverloads, Reference, distinct
from .packages import KotlinModules, is_java
from .scopes import Applying, KotlinNames, Local
from .types import KotlinMembers, KotlinTypes, has_receiver, is_function_type


class Resolution(Struct, frozen=True):
    """What a call reaches."""

    callees: Values = ()
    """The best candidates. Several are a tie, and none means that nothing is known."""
    named: Values = ()
    """The variable or the class that the call names, if the callee is its `invoke` or a constructor."""
    is_sure: bool = True


class KotlinCalls(BaseCalls):
    """Calls that go to the best candidate of the first level that has an applicable one."""

    names: KotlinNames
    modules: KotlinModules
    types: KotlinTypes
    members: KotlinMembers
    overloads: KotlinOverloads

    def denoted_at(self, file: File, index: int) -> Values:
        found = self.resolution(file, index)
        return found.named or found.callees

    def callees(self, file: File, index: int) -> Values:
        return self.resolution(file, index).callees

    def resolution(self, file: File, index: int) -> Resolution:
        return self._resolve(file, index) or Resolution()

    @memoized
    def _resolve(self, file: File, index: int) -> Resolution:
        site = file.facts.sites[index]
        point, target = site_point(file, site), site.target
        if type(target) is Name:
            return self._first_applicable(self.names.bare_levels(target.name, point, AS_CALLEE), file, site)
        if type(target) is Special:
            return self._first_applicable(self._chained(self.evaluator.evaluate(target.operands[0], point)), file, site)
        if type(target) is not Member:
            return Resolution()
        owners = self.evaluator.owners(target.owner, point, AS_CALLEE)
        found = self._on_owners(owners, target.name, file, site)
        if not found.callees and target.name.endswith("Assign") and site.keywords == ():
            found = self._on_owners(owners, target.name.removesuffix("Assign"), file, site)
        return found

    def may_go_elsewhere(self, file: File, index: int) -> bool:
        """Tell whether a resolved call may reach another function of the project.

        Nullability, contracts, `protected` and the receivers of a library's lambdas are not known, and can all decide.
        """
        site = file.facts.sites[index]
        point, target = site_point(file, site), site.target
        if not isinstance(target, Name | Member) or len(self.project.named(target.name)) < 2:
            return False
        in_unknown_lambda = self.names.may_have_unknown_receiver(file, site.scope)
        if isinstance(target, Name):
            if in_unknown_lambda:
                return True
            levels = self.names.bare_levels(target.name, point, AS_CALLEE)
        else:
            if in_unknown_lambda and self._is_member_extension(target.name):
                return True
            owners = self.evaluator.owners(target.owner, point, AS_CALLEE)
            levels = self.names.member_levels(owners, target.name, point, AS_CALLEE)
        chosen = {entity_of(callee) for callee in self.callees(file, index)}
        others = (one for level in levels for one in level if is_function(one) and entity_of(one) not in chosen)
        return any(in_repository([other]) and self.overloads.may_apply(other, file, site) for other in others)

    @memoized
    def _is_member_extension(self, name: str) -> bool:
        return any(one.kind is SymbolKind.METHOD and one.has(forms.EXTENSION) for one in self.project.named(name))

    def _on_owners(self, owners: Values, name: str, file: File, site: Site) -> Resolution:
        if name == "invoke" and (functions := tuple(filter(_is_callable, owners))):
            return Resolution(functions)
        if owners and type(owners[0]) is External:
            named = self.members.find(owners[0], name, AS_CALLEE)
            if named and named != EXTERNAL:
                return self._first_applicable(iter([named]), file, site)
            owners = owners if named else ()
        levels = self.names.member_levels(owners, name, site_point(file, site), AS_CALLEE)
        found = self._first_applicable(levels, file, site)
        if owners or (found.is_sure and in_repository(found.callees) and not self._is_member_name(name)):
            return found
        return Resolution(found.callees, is_sure=False)

    @memoized
    def _is_member_name(self, name: str) -> bool:
        """Tell whether a receiver of unknown type may have a member of that name, as far as can be known."""
        if self.modules.library.by_name.get(name):
            return True
        return any(one.kind is SymbolKind.METHOD and not one.has(forms.EXTENSION) for one in self.project.named(name))

    def _first_applicable(self, levels: Iterator[Values], file: File, site: Site) -> Resolution:
        """Resolve a call. If nothing applies, an argument's type was misjudged or the callee is from outside."""
        fallback, is_sure = Resolution(), True
        for level in levels:
            is_sure &= bool(level) or not self._has_namesakes(last_name(site.target))
            named = {callee: value for value in level for callee in self._callables(value, file, site)}
            if applying := self.overloads.choose(tuple(named), file, site):
                # A function or a constructor comes before the `invoke` of a variable.
                chosen = tuple(one for one in applying if named[one] is one or _is_constructor(one)) or applying
                is_sure &= self._is_received(chosen[0], file)
                through = named[chosen[0]]
                chosen += self._rivals(chosen[0], levels, file, site)
                return Resolution(chosen, () if through is chosen[0] else _as_named(through), is_sure)
            if any(type(value) is External for value in level):
                return Resolution(level[:1])
            if not fallback.callees:
                fallback = self._nearly(named, level, site)
        return fallback

    def _rivals(self, chosen: Value, levels: Iterator[Values], file: File, site: Site) -> Values:
        """Return the project's functions in later levels that take the call, if the chosen one may not."""
        if not (isinstance(chosen, Entity | Bound) and is_function(chosen)):
            return ()
        if not self._has_namesakes(last_name(site.target)) or self.overloads.surely_applies(chosen, file, site):
            return ()
        later = [one for level in levels for one in level if isinstance(one, Entity | Bound) and is_function(one)]
        others = (one for one in later if in_repository([one]) and not self.overrides.same_parameters(chosen, one))
        return self.overloads.choose(tuple(others), file, site)

    def _nearly(self, named: dict[Value, Value], level: Values, site: Site) -> Resolution:
        """Return a level's candidates that take as many arguments as there are, or else its class or variable."""
        fitting = [one for one in named if self.overloads.receiver_fit(one) > 0]
        if matching := [one for one in fitting if self.overloads.places(one, site) is not None and is_function(one)]:
            return Resolution(distinct(matching), is_sure=False)
        held = [one for one in level if not is_function(one) and self.overloads.receiver_fit(one) > 0]
        classes = tuple(one for one in held if type(one) is Entity and one.is_type)
        return Resolution(classes[:1], classes[:1] or (_as_named(held[0]) if held else ()), is_sure=bool(classes))

    def _has_namesakes(self, name: str) -> bool:
        return len(self.project.named(name)) > 1 or name in self.modules.library.by_name

    def _is_received(self, callee: Value, file: File) -> bool:
        """Tell whether an extension surely takes its receiver. One that may is taken to, if the file names it."""
        if self.overloads.receiver_fit(callee) > MAY_FIT or (function := entity_of(callee)) is None:
            return True
        return function.file is file or bool(self.project.bindings(file, 0, function.name))

    def _callables(self, value: Value, file: File, site: Site) -> Values:
        """Return what calling a name calls: itself, a constructor, or the `invoke` of what it holds."""
        entity = entity_of(value)
        if entity and is_function(entity):
            return () if entity.has(forms.HIDDEN) else (value,)
        if type(value) is Applying:
            held = self._held(value.variable)
            return tuple(
                Foreign(forms.FUNCTION, one.arguments[1:]) for one in held if type(one) is Foreign and has_receiver(one)
            )
        if entity and entity.kind is SymbolKind.TYPE_ALIAS:
            aliased = (one.of for one in self.types.declared_type(entity) if type(one) is Instance)
            return union(self._callables(cls, file, site) for cls in aliased)
        if self.overloads.receiver_fit(value) < 0:
            return ()
        held = self._held(value)
        found = tuple(filter(_is_callable, held))
        if not found and held and type(held[0]) is not External:
            found = next(self.names.member_levels(held, "invoke", site_point(file, site), AS_CALLEE), ())
            found = tuple(filter(is_function, found)) or tuple(filter(None, [self.types.function_type(held)]))
        is_constructed = entity and entity.is_type and not entity.has(forms.OBJECT)
        return self._constructors(entity) + found if entity and is_constructed else found

    def _held(self, value: Value) -> Values:
        return value.values if type(value) is Local else self.evaluator.held(value)

    @memoized
    def _constructors(self, cls: Entity) -> Values:
        """Return a class's constructors. The class itself stands for the primary one, or for taking a lambda."""
        if cls.kind is SymbolKind.INTERFACE:
            return (cls,) if self.types.function_type(self.types.own_instance(cls)) else ()
        name = cls.name if is_java(cls) else self.language.constructor_name
        written = tuple(one for one in self.members.own(cls, name, AS_CALLEE) or () if is_function(one))
        return (cls, *written) if forms.PRIMARY in self.project.definition(cls).traits or not written else written

    def _chained(self, owners: Values) -> Iterator[Values]:
        for owner in owners[:1]:
            lineage = self.types.lineage(owner.instance)[1:] if type(owner) is SuperProxy else (owner,)
            classes = (one.of for one in lineage if type(one) is Instance and one.of.kind is not SymbolKind.INTERFACE)
            yield from ((cls,) for cls in [*classes][:1])

    @memoized
    def result(self, file: File, index: int) -> Values:
        site, found = file.facts.sites[index], self.resolution(file, index)
        for alias in found.named:
            if type(alias) is Entity and alias.kind is SymbolKind.TYPE_ALIAS and not alias.definition.type_parameters:
                return self.types.declared_type(alias)
        if not found.callees and type(site.target) is Name and site.target.name[:1].isupper():
            return (Foreign(site.target.name),)
        results = [self.call(callee, file, site) for callee in found.callees]
        return results[0] if len(results) == 1 else self.types.common(results)

    def call(self, callee: Value, file: File, site: Site) -> Values:
        entity = entity_of(callee)
        if type(callee) is External:
            return (Foreign(callee.name),) if callee.name.rpartition(".")[2][:1].isupper() else ()
        if entity is None:
            return self.returned_by(callee)
        if entity.has(forms.GENERATED) and entity.name == "copy" and type(callee) is Bound:
            return (callee.receiver,)
        returned = self.types.own_instance(made) if (made := made_by(entity)) else self.returns(entity)
        if not any(map(is_open, returned)):
            return returned
        return substitute(returned, self.generics.infer(callee, file, site, len(site.arguments)))

    @memoized
    def returns(self, function: Entity) -> Values:
        """Return the declared or inferred type of a function's result, or of a property."""
        definition = self.project.definition(function)
        if definition.type is not None or definition.scope == NONE:
            return self.types.declared_type(function)
        return self.given_by(function.file, definition.scope)

    def given_by(self, file: File, scope: int) -> Values:
        """Return the value of a lambda, a block or a body that is an expression."""
        bindings = self.project.bindings(file, scope, RETURNED)
        return self.types.common(self.names.values_of(file, [binding]) for binding in bindings)

    def returned_by(self, callee: Value) -> Values:
        if type(callee) is Closure:
            return self.given_by(callee.file, callee.scope)
        if type(callee) is Reference:
            return self.types.common(map(self._referenced_result, callee.named))
        return callee.arguments[-1] if type(callee) is Foreign and callee.arguments else ()

    def _referenced_result(self, named: Value) -> Values:
        entity = entity_of(named)
        if entity is None:
            return ()
        if made := made_by(entity):
            return (Instance(made),)
        if entity.kind in VARIABLE_KINDS:
            return self.evaluator.held(named)
        of_class = dict(named.type_map) if type(named) is Bound else {}
        return substitute(self.returns(entity), of_class | dict.fromkeys(entity.definition.type_parameters, ()))

    def referenced(self, written: Name | Member, point: Point) -> Reference:
        """Return the value of `::name` or `owner::name`. The owner may be a class, or one of its instances."""
        instances: Values = ()
        if isinstance(written, Name):
            levels = self.names.bare_levels(written.name, point, AS_CALLEE)
        else:
            owners = self.evaluator.evaluate(written.owner, point)
            instances = union(
                self.types.instance_of(owner, ()) for owner in owners if type(owner) in (Entity, External)
            )
            levels = self.names.member_levels(instances + owners, written.name, point, AS_CALLEE)
        for level in levels:
            fits = {one: self.overloads.receiver_fit(one) for one in level if entity_of(one)}
            if found := best([one for one in fits if fits[one] > 0], fits.__getitem__):
                is_unbound = type(found[0]) is Bound and found[0].receiver in instances
                return Reference(union(map(self._as_function, distinct(found))), is_unbound)
        return Reference(())

    def _as_function(self, named: Value) -> Values:
        return (self._constructors(named) or (named,)) if type(named) is Entity and named.is_type else (named,)


def _is_callable(value: Value) -> bool:
    return is_function_type(value) or type(value) is Closure or type(value) is Reference


def _is_constructor(callee: Value) -> bool:
    return type(callee) is Entity and callee.kind is SymbolKind.CONSTRUCTOR


def _as_named(value: Value) -> Values:
    return (value.variable if type(value) is Applying else value,)
