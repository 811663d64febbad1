"""PHP's rules for calls and their edges, and the parts of its resolver."""

from __future__ import annotations

from collections.abc import Iterator

from ....core import ids
from ...extraction.expressions import (
    RECEIVER,
    Element,
    Imported,
    Member,
    Name,
    Special,
    Super,
    last_name,
)
from ...extraction.facts import CALLS, CONSTRUCTS, REFERENCES, RETURNED, Parameter, Site
from ...linking.calls import BaseCalls, BaseGenerics
from ...linking.files import Entity, File, pair_arguments, site_point
from ...linking.interfaces import AS_CALLEE, AS_VALUE, EdgeTarget
from ...linking.memo import memoized
from ...linking.resolver import BaseTargets, Parts
from ...linking.values import (
    Closure,
    External,
    Foreign,
    Instance,
    Value,
    Values,
    entity_of,
    is_function,
    union,
)
from . import forms
from .accounting import PhpAccounting
from .dispatch import Dispatch
from .evaluator import PhpEvaluator, PhpNames
from .forms import ARRAY, CLASS_STRING, FINAL, PRIVATE, RETURN_TYPE, TRAIT, YIELDED
from .members import PhpMembers, PhpOverrides
from .modules import PhpModules
from .types import PhpTypes
from .unwritten import UnwrittenUses
from .usage import UsageInference
from .values import (
    UNSURE,
    closed,
    is_magic,
    is_object,
    merged,
    named_by,
    refined,
    says_enough,
    unsure,
)

# Functions of PHP's own that return one item of their first argument, or an array of the items of their arguments.
_GIVING_AN_ITEM = frozenset("array_first array_last array_pop array_shift current end next prev reset".split())
_KEEPING_ITEMS = frozenset(
    "array_diff array_diff_key array_intersect array_intersect_key array_reverse array_slice array_splice "
    "array_udiff array_unique array_values iterator_to_array".split()
)
_JOINING_ITEMS = frozenset("array_merge array_merge_recursive array_replace".split())


class PhpCalls(BaseCalls):
    """Inferred results, generators, `new` with a computed class, and PHP's own functions on arrays."""

    evaluator: PhpEvaluator
    types: PhpTypes

    def callees(self, file: File, index: int) -> Values:
        denoted = self.denoted_at(file, index)
        if file.facts.sites[index].kind is not CONSTRUCTS:
            return denoted
        classes = closed(denoted)
        return tuple([value.of if isinstance(value, Instance) else value for value in classes])

    def constructors(self, cls: Entity, file: File, site: Site) -> Values:
        """Return `__construct` or, as PHP 4 had it, the method that is named after a class in no namespace."""
        found = self.members.find(Instance(cls), "__construct", AS_CALLEE)
        if not any(map(is_function, found)) and cls.parent is None:
            found = self.members.own(cls, cls.name, AS_CALLEE) or ()
        return tuple(filter(is_function, found))

    @memoized
    def result(self, file: File, index: int) -> Values:
        site = file.facts.sites[index]
        if site.kind is REFERENCES:  # A first-class callable.
            return self.evaluator.denote(site.target, site_point(file, site), AS_VALUE)
        if site.kind is CONSTRUCTS and type(site.target) is Special:
            return self.denoted_at(file, index)
        callees = self.callees(file, index)
        # What a doc comment or a mixin says of a magic method beats the result of `__call`.
        known = [callee for callee in callees if callee is not UNSURE]
        known = [callee for callee in known if not is_magic(callee)] or known
        values = merged([self.call(callee, file, site) for callee in known])
        if not values and last_name(site.target) in forms.MAKING_AN_INSTANCE and site.arguments:
            named = self.evaluator.evaluate(site.arguments[0], site_point(file, site))
            return unsure(union([named_by(value) for value in named if not is_object(value)]))
        return unsure(values) if UNSURE in callees else values

    def call(self, callee: Value, file: File, site: Site) -> Values:
        point = site_point(file, site)
        if (function := entity_of(callee)) and (returned := self._returned_parameter(function)):
            passed = (site.arguments[at] for at, parameter in pair_arguments(function, site) if parameter == returned)
            if values := union([self.evaluator.evaluate(argument, point) for argument in passed]):
                return unsure(values)
        if type(callee) is not External or site.kind is CONSTRUCTS:
            return super().call(callee, file, site)
        name = callee.name.removesuffix("()")
        if name in _GIVING_AN_ITEM or name in _KEEPING_ITEMS or name in _JOINING_ITEMS:
            arrays = site.arguments if name in _JOINING_ITEMS else site.arguments[:1]
            items = merged([self.evaluator.evaluate(Element(array), point) for array in arrays])
            return items if name in _GIVING_AN_ITEM else (Foreign(ARRAY, ((), items)),)
        if name in ("get_class", "get_called_class"):
            return (Foreign(CLASS_STRING, (self.evaluator.evaluate((*site.arguments, RECEIVER)[0], point),)),)
        return ()

    @memoized
    def _returned_parameter(self, function: Entity) -> Parameter | None:
        """Return the untyped parameter that a function hands back, if that is all that it returns."""
        definition = self.project.definition(function)
        if not definition.parameters or says_enough(self.types.declared_type(function)):
            return None
        returned = {binding.value for binding in self.project.bindings(function.file, definition.scope, RETURNED)}
        for parameter in definition.parameters:
            if returned == {Name(parameter.name)} and not parameter.variadic:
                is_unchanged = len(self.project.bindings(function.file, definition.scope, parameter.name)) == 1
                is_typed = says_enough(self.types.parameter_type(function, parameter))
                return parameter if is_unchanged and not is_typed else None
        return None

    @memoized
    def returns(self, function: Entity) -> Values:
        declared = self.types.declared_type(function)
        if function.is_library or (says_enough(declared) and not any(map(_is_bare_iterator, declared))):
            return declared
        inferred = self._inferred(function.file, function.definition.scope)
        cls = function.parent
        is_final = not (cls and cls.is_type) or cls.has(FINAL) or function.has(FINAL) or function.has(PRIVATE)
        if inferred and says_enough(declared):
            declared = ()
        return refined(declared, inferred if is_final else unsure(inferred))

    def returned_by(self, callee: Value) -> Values:
        if type(callee) is not Closure:
            return super().returned_by(callee)
        declared = self.names.bound_to(callee.file, callee.scope, RETURN_TYPE)
        return declared if says_enough(declared) else refined(declared, self._inferred(callee.file, callee.scope))

    def _inferred(self, file: File, scope: int) -> Values:
        if self.project.bindings(file, scope, YIELDED):
            yielded = self.names.bound_to(file, scope, YIELDED)
            return (Instance(self.types.library_class("Generator"), ((), yielded)),)
        return self.names.bound_to(file, scope, RETURNED)


class PhpGenerics(BaseGenerics):
    """Inference of `T` from `T[]`, whatever kind of collection is passed."""

    evaluator: PhpEvaluator

    def unify(self, wanted: Value, passed: Values, type_map: dict[str, Values]) -> None:
        if type(wanted) is Foreign and wanted.type == ARRAY:
            passed = (Foreign(ARRAY, ((), self.evaluator.items(passed))),)
        elif type(wanted) is Foreign and wanted.type == CLASS_STRING:
            passed = (Foreign(CLASS_STRING, (merged(map(named_by, passed)),)),)
        super().unify(wanted, passed, type_map)


class PhpTargets(BaseTargets):
    """Edges, with a guess where a method is known only from outside or through `__call`, and may be another."""

    def call_targets(self, file: File, index: int) -> Iterator[EdgeTarget]:
        yield from super().call_targets(file, index)
        denoted = self.calls.denoted_at(file, index)
        if UNSURE in denoted and not any(is_function(callee) and not is_magic(callee) for callee in denoted):
            yield from self.unresolved(file, file.facts.sites[index])

    def unresolved(self, file: File, site: Site) -> Iterator[EdgeTarget]:
        if type(site.target) is Member and type(site.target.owner) is not Imported:
            yield CALLS, ids.open_call(site.target.name), False

    def is_pinned(self, file: File, site: Site) -> bool:
        """Tell whether a call names its class, as `A::f()`, `self::f()` and `parent::f()` do."""
        owner = site.target.owner if type(site.target) is Member else None
        if type(owner) is Special and owner.form == forms.CLASS:
            cls = self.names.class_around(site_point(file, site))
            return not (owner.operands[0] == forms.SELF_TYPE and cls and cls.has(TRAIT))
        return type(owner) is Super


def _is_bare_iterator(value: Value) -> bool:
    return type(value) is Instance and value.of.is_library and not any(value.arguments)


PARTS = Parts(
    names=PhpNames,
    modules=PhpModules,
    types=PhpTypes,
    members=PhpMembers,
    overrides=PhpOverrides,
    calls=PhpCalls,
    generics=PhpGenerics,
    evaluator=PhpEvaluator,
    targets=PhpTargets,
    accounting=PhpAccounting,
    extra={"dispatch": Dispatch, "usage": UsageInference, "unwritten": UnwrittenUses},
)
