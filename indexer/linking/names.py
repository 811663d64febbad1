"""The parts that find what a name or an expression means: `BaseNames`, `BaseModules` and `BaseEvaluator`."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Sequence
from functools import cache
from operator import attrgetter

from ...core.code import CALLABLE_KINDS, TYPE_KINDS, SymbolKind
from ..extraction.expressions import (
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
from ..extraction.facts import CLASS_SCOPE, FILE_SCOPE, FUNCTION_SCOPE, NONE, Binding, Facts
from ..extraction.files import read_code
from ..languages.spec import Language
from .caps import capped, note_cut
from .files import Entity, File, Point
from .interfaces import AS_CALLEE, AS_TYPE, AS_VALUE, NameRole, Part
from .memo import memoized
from .project import Project
from .values import (
    EXTERNAL,
    VARIABLE_KINDS,
    Closure,
    External,
    Instance,
    Module,
    SuperProxy,
    TypeVariable,
    Value,
    Values,
    entity_of,
    substitute,
    type_map_of,
    union,
    union_of,
)

_DECLARING = frozenset({Defined, Imported})
_TYPE_NAMES = TYPE_KINDS | {SymbolKind.TYPE_ALIAS, SymbolKind.NAMESPACE}
_NAMING = frozenset({Name, Member, Imported, Defined})
# A name with more bindings than this is memoized, or its uses would cost quadratic time.
_MANY_BINDINGS = 64
_MOST_ASSIGNMENTS = 32
# Keeps a generated function with thousands of assignments linear.
_MOST_LOOKED_AT = 32
_START = attrgetter("start")


class BaseNames(Part):
    """Lexical scoping: the innermost scope that binds a name decides what it denotes."""

    most_bindings: int | None = None
    """How many of a name's bindings `bound_to` reads."""

    def in_namespace(self, namespace: Entity, name: str, role: NameRole) -> Values | None:
        return self.declared_in(namespace, name, role)

    def lookup(self, name: str, point: Point, role: NameRole) -> Values:
        file, index, at = point.file, point.scope, point.at
        left_function = False
        while index != NONE:
            scope = file.scopes[index]
            if scope.kind >= FUNCTION_SCOPE:
                bindings = self.project.bindings(file, index, name)
                found = self.in_function(file, bindings, at, role, left_function) if bindings else None
                left_function |= scope.kind is FUNCTION_SCOPE
            elif index != FILE_SCOPE and (owner := file.owner(index)):
                is_class = scope.kind is CLASS_SCOPE
                found = self.in_class(owner, name, point, role) if is_class else self.in_namespace(owner, name, role)
            else:
                found = self.in_scope(file, index, name, role)
            if found is not None:
                return found
            index = scope.parent
        return self.modules.undeclared(name, file, role) if file.path else (External(name),)

    def declared_in(self, owner: Entity, name: str, role: NameRole) -> Values | None:
        """Find a name in the body of a class or a namespace."""
        scope = owner.definition.scope
        return None if scope == NONE else self.in_scope(owner.file, scope, name, role)

    def in_scope(self, file: File, scope: int, name: str, role: NameRole) -> Values | None:
        """Find a name in a scope outside functions. Definitions and imports win over assignments, in any order."""
        bindings = self.project.bindings(file, scope, name)
        if not bindings:
            return None
        if len(bindings) == 1:
            return self.values_of(file, bindings) if self.suits(file, bindings[0], role) else None
        if len(bindings) > _MANY_BINDINGS:
            return self._among_many(file, scope, name, role)
        return self._among(file, bindings, role)

    @memoized
    def _among_many(self, file: File, scope: int, name: str, role: NameRole) -> Values | None:
        return self._among(file, self.project.bindings(file, scope, name), role)

    def _among(self, file: File, every: Sequence[Binding], role: NameRole) -> Values | None:
        if not (bindings := [binding for binding in every if self.suits(file, binding, role)]):
            return None
        declaring = [binding for binding in bindings if type(binding.value) in _DECLARING]
        return self.values_of(file, declaring or bindings)

    def suits(self, file: File, binding: Binding, role: NameRole) -> bool:
        """Tell whether a name that is used in this role can mean this binding."""
        value = binding.value
        if (role is not AS_TYPE and not self.language.methods_apart) or type(value) is Imported:
            return True
        kind = file.entities[value.definition].kind if type(value) is Defined else None
        if role is AS_TYPE:
            return not self.language.types_apart or kind in _TYPE_NAMES or isinstance(value, TypeParameter)
        return (kind in CALLABLE_KINDS) == (role is AS_CALLEE)

    def local_value(self, file: File, holding: Sequence[Binding], every: Sequence[Binding]) -> Values:
        """Return a local name's values, given the bindings that can hold here and all its bindings."""
        return self.values_of(file, holding)

    def values_of(self, file: File, bindings: Sequence[Binding]) -> Values:
        if len(bindings) == 1:
            return self.value_of(file, bindings[0])
        return union([self.value_of(file, binding) for binding in bindings])

    def value_of(self, file: File, binding: Binding) -> Values:
        value = binding.value
        if type(value) is Defined:
            return (file.entities[value.definition],)
        if type(value) is Imported:
            return self.modules.import_of(value, file)
        return () if type(value) is Unknown else self._assigned(file, binding)

    @memoized
    def _assigned(self, file: File, binding: Binding) -> Values:
        return self.evaluator.evaluate(binding.value, Point(file, binding.written_in, binding.start - 1))

    def in_function(self, file: File, every: Sequence[Binding], at: int, role: NameRole, nested: bool) -> Values | None:
        holding = reaching(every, at) or (lasting(every) if nested else ())
        holding = [binding for binding in holding if self.suits(file, binding, role)]
        return self.local_value(file, holding, every) if holding else None

    def class_around(self, point: Point) -> Entity | None:
        file, index = point.file, point.scope
        while index != NONE and file.scopes[index].kind is not CLASS_SCOPE:
            index = file.scopes[index].parent
        return None if index == NONE else file.owner(index)

    def in_class(self, cls: Entity, name: str, point: Point, role: NameRole) -> Values | None:
        if not self.language.implicit_receiver:
            return self.declared_in(cls, name, role) if name in self.types.type_parameters(cls) else None
        if role is AS_TYPE and (found := self.declared_in(cls, name, role)):
            return found
        if role is AS_TYPE and point.at == cls.definition.start:
            return None  # Its bases are being read, so it has inherited nothing yet.
        found = union(self.members.find(instance, name, role) for instance in self.types.own_instance(cls))
        return found if found and found != EXTERNAL else None

    def assignments(self, variable: Entity) -> list[Binding]:
        """Return the bindings that assign to a variable after its definition."""
        bindings = self.project.bindings(variable.file, variable.definition.outer_scope, variable.name)
        assigned = capped(bindings, _MOST_ASSIGNMENTS, "assignments to a name")
        return [binding for binding in assigned if type(binding.value) not in _DECLARING]

    def bound_to(self, file: File, scope: int, name: str) -> Values:
        return self.values_of(file, self.project.bindings(file, scope, name)[: self.most_bindings])


class BaseModules(Part):
    """Modules that all lie outside the repository. A language overrides the way in which its own are found."""

    def __init__(self, project: Project, language: Language) -> None:
        super().__init__(project, language)
        self.library = File("", _library_facts(language))

    def imported(self, module: str, name: str, file: File) -> Values:
        """Return what an import in `file` denotes. Other parts call `import_of`, which memoizes this."""
        return (External(f"{module}.{name}" if name else module),)

    def in_module(self, module: Module, name: str, role: NameRole) -> Values | None:
        file = self.project.file(module.path)
        return file and self.names.in_scope(file, FILE_SCOPE, name, role)

    def unbound(self, name: str, file: File, role: NameRole) -> Values:
        """Find a name that no scope of the file binds. Other parts call `undeclared`, which memoizes this."""
        return self.external(name, role)

    def external(self, dotted: str, role: NameRole = AS_VALUE) -> Values:
        """Return something from outside the repository. The library stub outlines a few, under their last name."""
        known = self.names.in_scope(self.library, FILE_SCOPE, dotted.rpartition(".")[2], role)
        return known or (External(dotted),)

    @memoized
    def import_of(self, written: Imported, file: File) -> Values:
        return self.imported(written.module, written.name, file)

    @memoized
    def undeclared(self, name: str, file: File, role: NameRole) -> Values:
        return self.unbound(name, file, role)

    def listed_under(self, file: File, marker: str, scope: int = FILE_SCOPE) -> list[str]:
        """Return the module names that the extractor bound to a reserved name, such as `WILDCARD`, in a scope."""
        values = (binding.value for binding in self.project.bindings(file, scope, marker))
        return [value.module for value in values if isinstance(value, Imported)]

    def first_under(self, file: File, marker: str) -> str:
        """Return the first name that `listed_under` gives for the file's scope, or an empty one."""
        return next(iter(self.listed_under(file, marker)), "")

    def external_member(self, owner: str, name: str, role: NameRole) -> Values:
        return (External(f"{owner}.{name}"),) if owner else ()


class BaseEvaluator(Part):
    """The meaning of the forms that all languages share. A language adds its own in `special`."""

    def denote(self, expression: Expression, point: Point, role: NameRole) -> Values:
        """Return what an expression names. A constant or a field stays itself, where `evaluate` gives its value."""
        if type(expression) is Name:
            return self.names.lookup(expression.name, point, role)
        if type(expression) is Member:
            return self.member(expression, point, role)
        if type(expression) is Imported:
            return self.modules.import_of(expression, point.file)
        if type(expression) is Defined:
            return (point.file.entities[expression.definition],)
        return self.evaluate(expression, point)

    def member(self, written: Member, point: Point, role: NameRole) -> Values:
        """Return what `owner.name` denotes."""
        return self.members_of(self.owners(written.owner, point, role), written.name, role)

    def members_of(self, owners: Values, name: str, role: NameRole) -> Values:
        if len(owners) == 1:
            return self.members.find(owners[0], name, role)
        return union([self.members.find(owner, name, role) for owner in owners])

    def owners(self, written: Expression, point: Point, role: NameRole) -> Values:
        """Return what stands before the dot of a member."""
        if role is AS_TYPE and self.language.types_apart:
            return self.denote(written, point, role)
        return self.evaluate(written, point)

    def evaluate(self, expression: Expression, point: Point) -> Values:
        """Return an expression's values. Common forms are tested by `type`, which is much quicker than `match`."""
        if type(expression) in _NAMING:
            denoted = self.denote(expression, point, AS_VALUE)
            return self.held(denoted[0]) if len(denoted) == 1 else denoted and union(map(self.held, denoted))
        if type(expression) is Result:
            return self.calls.result(point.file, expression.site)
        if type(expression) is Unknown:
            return ()
        if type(expression) is Receiver:
            cls = self.names.class_around(point)
            return self.types.own_instance(cls) if cls else ()
        if type(expression) is Typed:
            return self.types.resolve(expression.type, point)
        if type(expression) is Builtin:
            arguments = tuple([self.evaluate(argument, point) for argument in expression.arguments])
            return self.types.builtin(expression.type, arguments)
        if type(expression) is Either:
            return union([self.evaluate(option, point) for option in expression.options])
        if type(expression) is Element:
            collections = self.evaluate(expression.of, point)
            return union([self.types.element(collection, expression.position) for collection in collections])
        if isinstance(expression, Special):
            return self.special(expression, point)
        match expression:
            case Applied(base, _):
                return union_of(self.subscript, self.evaluate(base, point))
            case Lambda(scope):
                return (Closure(point.file, scope),)
            case LambdaParameter():
                return self.generics.lambda_parameter(expression, point.file)
            case TypeParameter(name, bound):
                return (TypeVariable(name, self.types.bound_of(bound, point)),)
            case Super():
                return tuple(
                    SuperProxy(this) for this in self.evaluate(Receiver(), point) if isinstance(this, Instance)
                )
        return ()

    def special(self, expression: Special, point: Point) -> Values:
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
        return values if denoted is entity else substitute(values, type_map_of(denoted))

    @memoized
    def contents(self, variable: Entity) -> Values:
        """Return the values that a variable's declared type admits or, if it has none, all that is assigned to it."""
        if declared := self.types.declared_type(variable):
            return declared
        file, definition = variable.file, variable.definition
        first = self.evaluate(definition.value, variable.signature_point) if definition.value else ()
        return union((first, self.names.values_of(file, self.names.assignments(variable))))


@cache
def _library_facts(language: Language) -> Facts:
    return read_code(language, language.library_source()).facts


def reaching(bindings: Sequence[Binding], at: int) -> list[Binding]:
    """Return the last binding that has surely run by `at`, and later ones that may have. They are sorted by start."""
    if len(bindings) == 1:
        only = bindings[0]
        return [only] if only.start <= at and (at < only.sure_until or not only.temporary) else []
    end = bisect_right(bindings, at, key=_START)
    found = []
    for binding in reversed(bindings[max(end - _MOST_LOOKED_AT, 0) : end]):
        if at < binding.sure_until:
            found.append(binding)
            break
        if not binding.temporary:
            found.append(binding)
    else:
        if end > _MOST_LOOKED_AT:
            note_cut(f"{_MOST_LOOKED_AT} bindings of a name")
    return found[::-1]


def lasting(bindings: Sequence[Binding]) -> list[Binding]:
    """Return the bindings that a nested function may see, whenever it runs."""
    return [binding for binding in capped(bindings, _MOST_LOOKED_AT, "bindings of a name") if not binding.temporary]
