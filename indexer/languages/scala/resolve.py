"""Scala's objects, `apply`, and methods without parentheses."""

from __future__ import annotations

from dataclasses import replace

from ...extraction.expressions import Expression
from ...extraction.facts import Site
from ...linking.files import Entity, File, Place
from ...linking.values import Role, Value, Values, entity_of, given_to, is_function, substitute
from ..scoped.members import ScopedOverloads
from ..scoped.names import ScopedEvaluator
from ..scoped.resolve import SCOPED_PARTS, ScopedCalls
from ..scoped.words import OBJECT, PROPERTY

CASE = "case"


class ScalaOverloads(ScopedOverloads):
    def choose(self, candidates: Values, file: File, site: Site) -> Values:
        """`Name(…)` means the `apply` of an object, and the class of that name only if the arguments fit it too."""
        chosen = super().choose(candidates, file, site)
        if not any(map(is_function, chosen)):
            return chosen
        return tuple(
            one for one in chosen if not isinstance(one, Entity) or not one.is_type or self._has_apply(one, site)
        )

    def _has_apply(self, cls: Entity, site: Site) -> bool:
        return cls.has(CASE) and self.takes(cls, site)


class ScalaCalls(ScopedCalls):
    constructs_by_calling = True

    def called(self, denoted: Value) -> Values:
        if isinstance(denoted, Entity) and denoted.has(OBJECT):
            return tuple(filter(is_function, self.members.find(denoted, "apply", Role.CALLEE)))
        return super().called(denoted)


class ScalaEvaluator(ScopedEvaluator):
    def owners(self, written: Expression, place: Place, role: Role) -> Values:
        """The path to a type leads through objects."""
        return self.evaluate(written, place)

    def held(self, denoted: Value) -> Values:
        entity = entity_of(denoted)
        if entity and entity.has(PROPERTY):
            return substitute(self.calls.returns(entity), given_to(denoted))
        return super().held(denoted)


PARTS = replace(SCOPED_PARTS, overloads=ScalaOverloads, calls=ScalaCalls, evaluator=ScalaEvaluator)
