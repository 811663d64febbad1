"""Kotlin's resolver: the values of its expressions, the edges of its sites, and the list of its parts."""

from __future__ import annotations

from collections.abc import Iterator

from ....core import ids
from ....core.code import SymbolKind
from ...extraction.expressions import (
    Either,
    Expression,
    Lambda,
    Member,
    Name,
    Receiver,
    Special,
    Super,
    last_name,
)
from ...extraction.facts import CALLS, CONSTRUCTS, REFERENCES, Site
from ...linking.files import File, Point, site_point
from ...linking.interfaces import AS_CALLEE, AS_TYPE, AS_VALUE, EdgeTarget, NameRole
from ...linking.names import BaseEvaluator
from ...linking.resolver import BaseTargets, Parts
from ...linking.values import (
    Bound,
    External,
    Foreign,
    Instance,
    SuperProxy,
    Value,
    Values,
    entity_of,
    in_repository,
    is_function,
    is_open,
    substitute,
    union,
)
from ..java.reflection import Reflection
from . import forms
from .accounting import KotlinAccounting
from .calls import KotlinCalls
from .headers import Headers, made_by
from .overloads import KotlinGenerics, KotlinOverloads
from .packages import KotlinModules
from .scopes import KotlinNames
from .types import Companion, KotlinMembers, KotlinOverrides, KotlinTypes, has_receiver


class KotlinEvaluator(BaseEvaluator):
    """The values of expressions. Several values are not alternatives: they are all types of one object."""

    names: KotlinNames
    types: KotlinTypes
    calls: KotlinCalls
    generics: KotlinGenerics

    def evaluate(self, expression: Expression, point: Point) -> Values:
        if type(expression) is Receiver:
            return next((receiver.values for receiver in self.names.receivers(point)), ())
        if type(expression) is Either:
            return self.types.common([self.evaluate(option, point) for option in expression.options])
        if type(expression) is Super:
            cls = self.names.class_around(point)
            own = self.types.own_instance(cls) if cls else ()
            return tuple(SuperProxy(this) for this in own if type(this) is Instance)
        return super().evaluate(expression, point)

    def member(self, written: Member, point: Point, role: NameRole) -> Values:
        owners = self.owners(written.owner, point, role)
        if role is AS_TYPE or not owners:
            return self.members_of(owners, written.name, role)
        found = self.names.first_variable(self.names.member_levels(owners, written.name, point, AS_VALUE))
        return found or (self.members.find(owners[0], written.name, role) if type(owners[0]) is External else ())

    def held(self, denoted: Value) -> Values:
        """Return the value of a property, a Java getter or an object. A class stands for its companion."""
        entity = entity_of(denoted)
        if entity is None:
            return (denoted.of,) if type(denoted) is Companion else (denoted,)
        if entity.is_type:
            return (Instance(entity),) if entity.has(forms.OBJECT) else (entity,)
        if entity.kind is SymbolKind.TYPE_ALIAS:
            return union(self.held(one.of) for one in self.types.declared_type(entity) if type(one) is Instance)
        values = self.calls.returns(entity)
        if type(denoted) is Bound and any(map(is_open, values)):
            return substitute(values, self.generics.of_receiver(denoted))
        return values

    def special(self, expression: Special, point: Point) -> Values:
        form, operand = expression.form, next(iter(expression.operands), None)
        if form == forms.LABELLED_THIS:
            return next((one.values for one in self.names.receivers(point) if one.label == expression.text), ())
        if form == forms.COMPANION:
            return tuple(Companion(cls) for cls in filter(None, [self.names.class_around(point)]))
        if type(operand) is Lambda and form == forms.BLOCK:
            return self.calls.given_by(point.file, operand.scope)
        if type(operand) is Lambda and form == forms.OBJECT_LITERAL:
            return tuple(Instance(cls) for cls in filter(None, [point.file.opener(operand.scope)]))
        if form == forms.REFERENCE and isinstance(operand, Name | Member):
            return (self.calls.referenced(operand, point),)
        operands = [self.evaluate(operand, point) for operand in expression.operands]
        if form == forms.DELEGATED:
            return operands[0] or operands[1]
        if form == forms.NEXT:
            return union(union(self.types.library_arguments(iterator, "Iterator")) for iterator in operands[0])
        if form in (forms.IMPLICIT_IT, forms.LAMBDA_PARAMETER):
            expected = self.types.function_type(operands[0])
            taken = expected.arguments[has_receiver(expected) : -1] if expected else ()
            return union(taken[int(expression.text or 0) :][:1])
        return union(operands)


class KotlinTargets(BaseTargets):
    calls: KotlinCalls
    members: KotlinMembers
    names: KotlinNames

    def call_targets(self, file: File, index: int) -> Iterator[EdgeTarget]:
        site, found = file.facts.sites[index], self.calls.resolution(file, index)
        is_chained = type(site.target) is Special
        if not (found.is_sure and (found.callees or found.named)) and self._may_be_ours(file, site):
            yield from self.unresolved(file, site)
        for named in in_repository(found.named):
            if not any(made_by(callee) is named for callee in in_repository(found.callees)):
                yield REFERENCES, named.id, True
        for callee in in_repository(found.callees):
            is_certain = found.is_sure and len(found.callees) == 1
            if callee.has(forms.GENERATED):
                yield CONSTRUCTS if callee.name == "copy" else REFERENCES, callee.id, is_certain
                continue
            if (cls := made_by(callee)) and not is_chained:
                yield CONSTRUCTS, cls.id, True
            if is_function(callee):
                yield CALLS, callee.id, is_certain

    def unresolved(self, file: File, site: Site) -> Iterator[EdgeTarget]:
        """Yield a guess for a call that may reach any function of its name. Most delegates have no provider."""
        if (name := last_name(site.target)) not in ("", "provideDelegate"):
            yield CALLS, ids.open_call(name), False

    def _may_be_ours(self, file: File, site: Site) -> bool:
        point = site_point(file, site)
        if type(site.target) is Member:
            owners = self.evaluator.owners(site.target.owner, point, AS_CALLEE)
            return not owners or not all(map(self._is_outside, owners))
        return True

    def _is_outside(self, owner: Value) -> bool:
        if type(owner) is External:
            return owner.name.rpartition(".")[2][:1].isupper()
        return type(owner) is Foreign or (type(owner) is Instance and owner.of.is_library and owner.of.name != "Any")

    def is_pinned(self, file: File, site: Site) -> bool:
        owner = site.target.owner if type(site.target) is Member else None
        return type(owner) is Super or (type(owner) is Special and owner.form == forms.QUALIFIED_SUPER)

    def use_targets(self, file: File, site: Site) -> Iterator[EdgeTarget]:
        """Yield the targets of an import or a reference. To use a Java class's property is to call an accessor."""
        target, point = site.target, site_point(file, site)
        if forms.REFERENCE in site.keywords and isinstance(target, Name | Member):
            named = in_repository(self.calls.referenced(target, point).named)
            yield from ((REFERENCES, entity.id, True) for entity in (*named, *filter(None, map(made_by, named))))
            return
        for value in self.referenced(file, site):
            if type(value) is Bound and is_function(value) and site.kind is REFERENCES:
                is_assigned = forms.ASSIGNED in site.keywords
                methods = self.members.accessors(value.receiver, last_name(target), "set") if is_assigned else (value,)
                yield from ((CALLS, method.id, len(methods) == 1) for method in in_repository(methods))
            elif type(value) is Companion:
                yield from ((site.kind, cls.id, True) for cls in in_repository([value.of]))
            else:
                yield from ((site.kind, entity.id, True) for entity in in_repository([value]))


PARTS = Parts(
    names=KotlinNames,
    modules=KotlinModules,
    types=KotlinTypes,
    members=KotlinMembers,
    overloads=KotlinOverloads,
    overrides=KotlinOverrides,
    calls=KotlinCalls,
    generics=KotlinGenerics,
    evaluator=KotlinEvaluator,
    targets=KotlinTargets,
    accounting=KotlinAccounting,
    extra={"reflection": Reflection, "headers": Headers},
)
