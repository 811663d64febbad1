"""Ruby, where a class and its instances have separate methods, and constants nest but methods do not."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from ....core.code import SymbolKind
from ...extraction.expressions import RECEIVER, Builtin, Expression
from ...extraction.facts import ScopeKind, Site
from ...linking.files import Entity, File, Point
from ...linking.interfaces import AS_CALLEE, AS_VALUE, NameRole
from ...linking.values import EXTERNAL, Ancestor, External, Instance, Value, Values, in_repository
from ..scoped.extract import STATIC
from ..scoped.resolve import (
    SCOPED_PARTS,
    ScopedCalls,
    ScopedEvaluator,
    ScopedMembers,
    ScopedModules,
    ScopedNames,
    ScopedTargets,
    first,
    scopes_around,
)
from .accounting import RubyAccounting
from .extract import RELATIVE


class RubyModules(ScopedModules):
    def imported(self, module: str, name: str, file: File) -> Values:
        path = module.removesuffix(".rb") + ".rb"
        if module.startswith(RELATIVE):
            return self.file_beside(file, path)
        return self.files_ending_in(f"lib/{path}")


class RubyNames(ScopedNames):
    typed_variables = False
    null = Builtin("NilClass")

    def lookup(self, name: str, point: Point, role: NameRole) -> Values:
        if role is AS_CALLEE:
            receivers = self.evaluator.evaluate(RECEIVER, point)
            found = first(self.members.find(this, name, role) for this in receivers)
            return found if in_repository(found) else super().lookup(name, point, role)
        if name[:1].isupper():
            return self._constant(name, point)
        if name.startswith("@"):
            return first(self.members.find(this, name, role) for this in self.evaluator.evaluate(RECEIVER, point))
        return super().lookup(name, point, role)

    def in_class(self, cls: Entity, name: str, point: Point, role: NameRole) -> Values | None:
        """Find only the local variables of the class's body."""
        return self.bound_to(point.file, point.scope, name) if role is AS_VALUE else None

    def _constant(self, name: str, point: Point) -> Values:
        """Find a constant in the classes around `point`, then in the innermost one's ancestors, then at the top."""
        file = point.file
        for index in scopes_around(point):
            if file.scopes[index].kind >= ScopeKind.FUNCTION:
                found = self.in_scope(file, index, name, AS_VALUE)
            else:
                found = self.members.own(cls, name, AS_VALUE) if (cls := file.owner(index)) else None
            if found:
                return found
        cls = self.class_around(point)
        inherited = in_repository(self.members.find(cls, name, AS_VALUE)) if cls else ()
        return tuple(inherited) or self.modules.in_package("", name, file, AS_VALUE) or (External(name),)


class RubyMembers(ScopedMembers):
    def inherited(self, lineage: Iterable[Ancestor], receiver: Value, name: str, role: NameRole) -> Values:
        if role is not AS_CALLEE:
            return super().inherited(lineage, receiver, name, role)
        on_class, lineage = isinstance(receiver, Entity), tuple(lineage)
        for holder in (ancestor for ancestor in lineage if isinstance(ancestor, Instance)):
            methods = in_repository(self.own(holder.of, name, role) or ())
            found = [method for method in methods if method.has(STATIC) == on_class]
            # A module answers to its instance methods after `module_function` or `extend self`.
            if found := found or (methods if holder.of is receiver and holder.of.kind is SymbolKind.INTERFACE else ()):
                return self.bind(tuple(found), holder, receiver)
        return ()

    def find(self, owner: Value, name: str, role: NameRole) -> Values:
        found = super().find(owner, name, role)
        return () if found == EXTERNAL and name.startswith("@") else found


class RubyCalls(ScopedCalls):
    inherits_constructors = True


class RubyEvaluator(ScopedEvaluator):
    def evaluate(self, expression: Expression, point: Point) -> Values:
        found = super().evaluate(expression, point)
        if expression == RECEIVER and not self._in_instance_method(point):
            return tuple(value.of for value in found if isinstance(value, Instance))
        return found

    def _in_instance_method(self, point: Point) -> bool:
        owner = point.file.owner(point.scope)
        is_method = owner is not None and owner.kind in (SymbolKind.METHOD, SymbolKind.CONSTRUCTOR)
        return is_method and owner is not None and STATIC not in self.project.definition(owner).traits


class RubyTargets(ScopedTargets):
    def is_sure(self, function: Entity, file: File, site: Site) -> bool:
        """Doubt a call of a top-level function in another file, because nothing says that the file is loaded."""
        is_far = function.kind is SymbolKind.FUNCTION and function.file is not file
        return not is_far and super().is_sure(function, file, site)


PARTS = replace(
    SCOPED_PARTS,
    modules=RubyModules,
    names=RubyNames,
    members=RubyMembers,
    calls=RubyCalls,
    evaluator=RubyEvaluator,
    targets=RubyTargets,
    accounting=RubyAccounting,
)
