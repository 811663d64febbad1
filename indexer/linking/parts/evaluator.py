"""Gives each form of expression its meaning."""

from __future__ import annotations

from ...extraction.expressions import (
    Applied,
    Builtin,
    Defined,
    Either,
    Element,
    Expression,
    Imported,
    Lambda,
    LambdaParameter,
    Member,
    Name,
    Receiver,
    Result,
    Special,
    Super,
    Typed,
    TypeParameter,
    Unknown,
)
from ...extraction.facts import Binding
from ..files import Entity, Place
from ..memo import remembered
from ..values import (
    AS_TYPE,
    AS_VALUE,
    VARIABLE_KINDS,
    Above,
    Closure,
    Instance,
    Role,
    Value,
    Values,
    Variable,
    entity_of,
    given_to,
    substitute,
    union,
    union_of,
)
from .interfaces import Part
from .names import DECLARING

_NAMING = frozenset({Name, Member, Imported, Defined})
_MOST_ASSIGNMENTS = 32


class BaseEvaluator(Part):
    """The meaning of the forms that all languages share. A language adds its own in `special`."""

    def denote(self, expression: Expression, place: Place, role: Role) -> Values:
        """Return what an expression names. A constant or a field stays itself, where `evaluate` gives its value."""
        if type(expression) is Name:
            return self.names.lookup(expression.name, place, role)
        if type(expression) is Member:
            return self.member(expression, place, role)
        if type(expression) is Imported:
            return self.modules.import_of(expression, place.file)
        if type(expression) is Defined:
            return (place.file.entities[expression.definition],)
        return self.evaluate(expression, place)

    def member(self, written: Member, place: Place, role: Role) -> Values:
        """Return what `owner.name` denotes."""
        return self.members_of(self.owners(written.owner, place, role), written.name, role)

    def members_of(self, owners: Values, name: str, role: Role) -> Values:
        if len(owners) == 1:
            return self.members.find(owners[0], name, role)
        return union([self.members.find(owner, name, role) for owner in owners])

    def owners(self, written: Expression, place: Place, role: Role) -> Values:
        """Return what stands before the dot of a member."""
        if role is AS_TYPE and self.language.types_apart:
            return self.denote(written, place, role)
        return self.evaluate(written, place)

    def evaluate(self, expression: Expression, place: Place) -> Values:
        """Return an expression's values. Common forms are tested by `type`, which is much quicker than `match`."""
        if type(expression) in _NAMING:
            denoted = self.denote(expression, place, AS_VALUE)
            return self.held(denoted[0]) if len(denoted) == 1 else denoted and union(map(self.held, denoted))
        if type(expression) is Result:
            return self.calls.result(place.file, expression.site)
        if type(expression) is Unknown:
            return ()
        if type(expression) is Receiver:
            cls = self.names.class_around(place)
            return self.types.own_instance(cls) if cls else ()
        if type(expression) is Typed:
            return self.types.resolve(expression.type, place)
        if type(expression) is Builtin:
            arguments = tuple([self.evaluate(argument, place) for argument in expression.arguments])
            return self.types.builtin(expression.type, arguments)
        if type(expression) is Either:
            return union([self.evaluate(option, place) for option in expression.options])
        if type(expression) is Element:
            collections = self.evaluate(expression.of, place)
            return union([self.types.element(collection, expression.position) for collection in collections])
        if isinstance(expression, Special):
            return self.special(expression, place)
        match expression:
            case Applied(base, _):
                return union_of(self.subscript, self.evaluate(base, place))
            case Lambda(scope):
                return (Closure(place.file, scope),)
            case LambdaParameter():
                return self.generics.lambda_parameter(expression, place.file)
            case TypeParameter(name, bound):
                return (Variable(name, self.types.bound_of(bound, place)),)
            case Super():
                return tuple(Above(this) for this in self.evaluate(Receiver(), place) if isinstance(this, Instance))
        return ()

    def special(self, expression: Special, place: Place) -> Values:
        return ()

    def subscript(self, value: Value) -> Values:
        """Return the value of `value[…]`. A generic class or function with arguments stays itself."""
        return (value,) if entity_of(value) else self.types.element(value, -1)

    def held(self, denoted: Value) -> Values:
        """Return the values that a variable holds. Anything else is its own value."""
        entity = entity_of(denoted)
        if entity is None or entity.kind not in VARIABLE_KINDS:
            return (denoted,)
        values = self.contents(entity)
        return values if denoted is entity else substitute(values, given_to(denoted))

    @remembered
    def contents(self, variable: Entity) -> Values:
        """Return the values that a variable's declared type admits or, if it has none, all that is assigned to it."""
        if declared := self.types.declared_type(variable):
            return declared
        file, definition = variable.file, variable.definition
        first = self.evaluate(definition.value, variable.signature_place) if definition.value else ()
        return union((first, self.names.values_of(file, self.assignments(variable))))

    def assignments(self, variable: Entity) -> list[Binding]:
        """Return the bindings that assign to a variable after its definition."""
        bindings = self.project.bindings(variable.file, variable.definition.outer_scope, variable.name)
        return [binding for binding in bindings[:_MOST_ASSIGNMENTS] if type(binding.value) not in DECLARING]
