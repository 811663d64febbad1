"""Ruby, where a class and its instances have separate methods, and constants nest but methods do not."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from ....core.code import SymbolKind
from ...extraction.expressions import RECEIVER, Builtin, Expression
from ...extraction.facts import ScopeKind, Site
from ...linking.files import Entity, File, Place
from ...linking.values import OUTSIDE, Ancestor, Instance, Outside, Role, Value, Values, in_repository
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

    def lookup(self, name: str, place: Place, role: Role) -> Values:
        if role is Role.CALLEE:
            receivers = self.evaluator.evaluate(RECEIVER, place)
            found = first(self.members.find(this, name, role) for this in receivers)
            return found if in_repository(found) else super().lookup(name, place, role)
        if name[:1].isupper():
            return self._constant(name, place)
        if name.startswith("@"):
            return first(self.members.find(this, name, role) for this in self.evaluator.evaluate(RECEIVER, place))
        return super().lookup(name, place, role)

    def in_class(self, cls: Entity, name: str, place: Place, role: Role) -> Values | None:
        """Find only the local variables of the class's body."""
        return self.bound_to(place.file, place.scope, name) if role is Role.VALUE else None

    def _constant(self, name: str, place: Place) -> Values:
        """Find a constant in the classes around `place`, then in the innermost one's ancestors, then at the top."""
        file = place.file
        for index in scopes_around(place):
            if file.scopes[index].kind >= ScopeKind.FUNCTION:
                found = self.in_scope(file, index, name, Role.VALUE)
            else:
                found = self.members.own(cls, name, Role.VALUE) if (cls := file.owner(index)) else None
            if found:
                return found
        cls = self.class_around(place)
        inherited = in_repository(self.members.find(cls, name, Role.VALUE)) if cls else ()
        return tuple(inherited) or self.modules.in_package("", name, file, Role.VALUE) or (Outside(name),)


class RubyMembers(ScopedMembers):
    def inherited(self, lineage: Iterable[Ancestor], receiver: Value, name: str, role: Role) -> Values:
        if role is not Role.CALLEE:
            return super().inherited(lineage, receiver, name, role)
        on_class, lineage = isinstance(receiver, Entity), tuple(lineage)
        for holder in (ancestor for ancestor in lineage if isinstance(ancestor, Instance)):
            methods = in_repository(self.own(holder.of, name, role) or ())
            found = [method for method in methods if method.has(STATIC) == on_class]
            # A module answers to its instance methods after `module_function` or `extend self`.
            if found := found or (methods if holder.of is receiver and holder.of.kind is SymbolKind.INTERFACE else ()):
                return self.bind(tuple(found), holder, receiver)
        return ()

    def find(self, owner: Value, name: str, role: Role) -> Values:
        found = super().find(owner, name, role)
        return () if found == OUTSIDE and name.startswith("@") else found


class RubyCalls(ScopedCalls):
    inherits_constructors = True


class RubyEvaluator(ScopedEvaluator):
    def evaluate(self, expression: Expression, place: Place) -> Values:
        found = super().evaluate(expression, place)
        if expression == RECEIVER and not self._in_instance_method(place):
            return tuple(value.of for value in found if isinstance(value, Instance))
        return found

    def _in_instance_method(self, place: Place) -> bool:
        owner = place.file.owner(place.scope)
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
)
