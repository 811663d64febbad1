"""Scala's objects, `apply`, and methods without parentheses."""

from __future__ import annotations

from dataclasses import replace

from ...extraction.expressions import Expression
from ...extraction.facts import Site
from ...linking.files import Entity, File, Point
from ...linking.interfaces import AS_CALLEE, NameRole
from ...linking.values import Value, Values, entity_of, is_function, substitute, type_map_of
from ..scoped.extract import OBJECT, PROPERTY
from ..scoped.resolve import SCOPED_PARTS, ScopedCalls, ScopedEvaluator, ScopedOverloads

CASE = "case"


class ScalaOverloads(ScopedOverloads):
    def choose(self, candidates: Values, file: File, site: Site) -> Values:
        """Prefer an object's `apply`. Keep a class of that name only if it is a case class that takes the arguments."""
        chosen = super().choose(candidates, file, site)
        if not any(map(is_function, chosen)):
            return chosen
        classes = (value for value in chosen if isinstance(value, Entity) and value.is_type)
        without_apply = {cls for cls in classes if not (cls.has(CASE) and self.takes(cls, site))}
        return tuple(value for value in chosen if value not in without_apply)


class ScalaCalls(ScopedCalls):
    constructs_by_calling = True

    def called(self, denoted: Value) -> Values:
        if isinstance(denoted, Entity) and denoted.has(OBJECT):
            return tuple(filter(is_function, self.members.find(denoted, "apply", AS_CALLEE)))
        return super().called(denoted)


class ScalaEvaluator(ScopedEvaluator):
    def owners(self, written: Expression, point: Point, role: NameRole) -> Values:
        """Evaluate the owner even in a type, because the path to a type leads through objects."""
        return self.evaluate(written, point)

    def held(self, denoted: Value) -> Values:
        entity = entity_of(denoted)
        if entity and entity.has(PROPERTY):
            return substitute(self.calls.returns(entity), type_map_of(denoted))
        return super().held(denoted)


PARTS = replace(SCOPED_PARTS, overloads=ScalaOverloads, calls=ScalaCalls, evaluator=ScalaEvaluator)
