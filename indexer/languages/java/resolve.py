"""Java's rules for packages, inherited overloads and conversions."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import product

from ....core.code import SymbolKind
from ...extraction.expressions import Special
from ...extraction.facts import NONE, WILDCARD, Parameter
from ...linking.calls import CONVERTS, EXACT, MAY_FIT, MISFIT, BaseOverloads
from ...linking.files import Entity, File, Point
from ...linking.interfaces import AS_CALLEE, AS_TYPE, AS_VALUE, NameRole
from ...linking.layout import shared_folders
from ...linking.memo import memoized
from ...linking.names import BaseEvaluator, BaseModules
from ...linking.resolver import Parts
from ...linking.types import BaseMembers, BaseOverrides, BaseTypes
from ...linking.values import (
    EXTERNAL,
    Ancestor,
    Bound,
    Closure,
    External,
    Foreign,
    Instance,
    Method,
    Signature,
    SuperProxy,
    TypeVariable,
    Value,
    Values,
    argument,
    entity_of,
    substitute,
    type_name,
    union,
)
from ..kotlin.accounting import JavaAccounting
from ..kotlin.forms import PRIMARY
from ..kotlin.jvm import JvmView, is_kotlin
from .extract import ABSTRACT, ARRAY, PACKAGE, PRIVATE, STATIC
from .reflection import Reflection

# Each of these types widens to the later ones.
_NUMBERS = ("byte", "short", "char", "int", "long", "float", "double")
_UNBOXED = {"Integer": "int", "Character": "char", "Boolean": "boolean"} | {
    name.title(): name for name in ("byte", "short", "long", "float", "double")
}
_PRIMITIVES = frozenset(_UNBOXED.values())
_BOXING = 1.5
_OBJECT_METHODS = frozenset({"equals", "hashCode", "toString"})


class JavaModules(BaseModules):
    """Packages, and imports of classes and of their static members."""

    kotlin: JvmView

    def imported(self, module: str, name: str, file: File) -> Values:
        classes = self._qualified(module, _folder(file))
        if not name:
            return classes
        return union(self.members.find(cls, name, role) for cls in classes for role in (AS_CALLEE, AS_VALUE))

    def unbound(self, name: str, file: File, role: NameRole) -> Values:
        if role is not AS_CALLEE and (found := self._in_package(self.first_under(file, PACKAGE), name, _folder(file))):
            return found
        imported: list[Values] = []
        for wildcard in self.listed_under(file, WILDCARD):
            if role is not AS_CALLEE:
                imported.append(self._in_package(wildcard, name, _folder(file)))
            for cls in self._qualified(wildcard, _folder(file)):
                imported.append(tuple(value for value in self.members.find(cls, name, role) if entity_of(value)))
        return union(imported) or self.external(name, role)

    def external(self, dotted: str, role: NameRole = AS_VALUE) -> Values:
        may_be_in_stub = dotted.startswith("java.") or "." not in dotted
        return super().external(dotted, role) if may_be_in_stub else (External(dotted),)

    def external_member(self, owner: str, name: str, role: NameRole) -> Values:
        """Look in the package `owner` first: the start of a fully qualified name looks like an external name."""
        if not owner:
            return EXTERNAL if role is AS_CALLEE else ()
        found = self._in_package(owner, name, "") or self.kotlin.in_facade(owner, name, role)
        return found or self.external(f"{owner}.{name}", role)

    @memoized
    def _qualified(self, dotted: str, near: str) -> Values:
        package, _, name = dotted.rpartition(".")
        if found := self._in_package(package, name, near):
            return found
        if package.rpartition(".")[2][:1].isupper():
            return union(self.members.find(outer, name, AS_TYPE) for outer in self._qualified(package, near))
        return self.external(dotted, AS_TYPE)

    def _in_package(self, package: str, name: str, near: str) -> Values:
        """Return a package's top-level class. If several modules of a build hold it, take the one nearest to `near`."""
        classes = (cls for cls in self.project.named(name) if cls.is_type and _is_top_level(cls))
        found = [cls for cls in classes if self.first_under(cls.file, PACKAGE) == package]
        if not found:
            return ()
        nearest = max(found, key=lambda cls: shared_folders(cls.file.path, near))
        return (self.kotlin.for_jvm(nearest) if is_kotlin(nearest) else nearest,)


class JavaTypes(BaseTypes):
    """Arrays, iterables and functional interfaces. Kotlin's signatures are read by Kotlin's rules."""

    kotlin: JvmView

    def declared_type(self, entity: Entity) -> Values:
        return self.kotlin.declared_type(entity) if is_kotlin(entity) else super().declared_type(entity)

    def parameter_type(self, function: Entity, parameter: Parameter) -> Values:
        if is_kotlin(function):
            return self.kotlin.parameter_type(function, parameter)
        return super().parameter_type(function, parameter)

    def bases(self, cls: Entity) -> Iterable[Value]:
        return self.kotlin.bases(cls) if is_kotlin(cls) else super().bases(cls)

    def element(self, collection: Value, position: int) -> Values:
        if isinstance(collection, Foreign):
            return argument(collection, 0)
        return union(self.library_arguments(collection, "Iterable"))

    def signature_of(self, value: Value) -> Signature | None:
        """Return the signature of a functional interface's one abstract method."""
        is_interface = isinstance(value, Instance) and value.of.kind is SymbolKind.INTERFACE
        for holder in self.lineage(value) if is_interface and isinstance(value, Instance) else ():
            if isinstance(holder, Instance) and len(methods := self._abstract_methods(holder.of)) == 1:
                type_map, method = dict(self.type_arguments(holder)), methods[0]
                parameters = (self.parameter_type(method, parameter) for parameter in method.definition.parameters)
                return Signature(
                    tuple(substitute(values, type_map) for values in parameters),
                    substitute(self.calls.returns(method), type_map),
                )
        return super().signature_of(value)

    @memoized
    def _abstract_methods(self, interface: Entity) -> tuple[Entity, ...]:
        scope = interface.definition.scope
        names = () if scope == NONE else self.project.names(interface.file, scope)
        own = (name for name in names if name not in _OBJECT_METHODS)
        found = union(self.names.declared_in(interface, name, AS_CALLEE) or () for name in own)
        return tuple(method for method in found if isinstance(method, Entity) and method.has(ABSTRACT))


class JavaMembers(BaseMembers):
    """Inherited overloads, and the members of arrays and of `Object`."""

    kotlin: JvmView

    def own(self, cls: Entity, name: str, role: NameRole) -> Values | None:
        return self.kotlin.members_of(cls, name, role) or None if is_kotlin(cls) else super().own(cls, name, role)

    def inherited(self, lineage: Iterable[Ancestor], receiver: Value, name: str, role: NameRole) -> Values:
        """Gather the methods of that name from all ancestors, except those that are overridden."""
        if role is not AS_CALLEE:
            return super().inherited(lineage, receiver, name, role) or EXTERNAL
        classes = [holder for holder in (*lineage, *self.types.builtin("Object")) if isinstance(holder, Instance)]
        # A method of a class beats the same one of an interface.
        classes.sort(key=lambda holder: (holder.of.is_library, holder.of.kind is SymbolKind.INTERFACE))
        return self.inherited_overloads(classes, receiver, name) or EXTERNAL

    def find(self, owner: Value, name: str, role: NameRole) -> Values:
        if isinstance(owner, Foreign) and owner.type == ARRAY and name == "length":
            return self.types.builtin("int")
        if isinstance(owner, Foreign) and name in _OBJECT_METHODS:
            return self.inherited((), owner, name, role)
        return super().find(owner, name, role)


class JavaOverloads(BaseOverloads):
    """Widening, boxing and the conversion of lambdas."""

    strict = True

    def fit(self, argument: Value, parameter: Value) -> float:
        passed, wanted = _simple_name(argument), _simple_name(parameter)
        if isinstance(argument, TypeVariable) or isinstance(parameter, TypeVariable):
            return super().fit(argument, parameter)
        if isinstance(argument, Closure | Bound | Entity):
            return self._fit_function(argument, parameter)
        if passed == "null":
            return MISFIT if wanted in _PRIMITIVES else MAY_FIT if wanted == "Object" else CONVERTS
        if passed in _PRIMITIVES or wanted in _PRIMITIVES:
            return _fit_primitive(passed, wanted) if passed else MAY_FIT
        if wanted == "Object":
            return EXACT if passed == wanted else CONVERTS
        if passed == ARRAY and wanted == ARRAY:
            pairs = product(self.types.element(argument, -1), self.types.element(parameter, -1))
            return max((self.fit(*pair) for pair in pairs), default=MAY_FIT)
        if passed and ARRAY in (passed, wanted):
            return MISFIT
        if wanted in ("String", "Class") and passed:  # They have no subclasses.
            return EXACT if passed == wanted else MISFIT
        if type(argument) is Foreign and type(parameter) is Foreign and parameter.type.startswith("kotlin."):
            return EXACT if passed == wanted else MISFIT if argument.type.startswith("java.") else MAY_FIT
        if passed in ("String", "Object") and isinstance(parameter, Foreign):
            return MAY_FIT if passed == "String" and wanted in ("Comparable", "Serializable") else MISFIT
        return super().fit(argument, parameter)

    def _fit_function(self, function: Value, parameter: Value) -> float:
        if isinstance(parameter, Foreign):
            return MISFIT if parameter.type in _PRIMITIVES or parameter.type == ARRAY else MAY_FIT
        signature = self.types.signature_of(parameter)
        if signature is None:
            return MISFIT
        if isinstance(function, Closure):
            names = [name for name in self.project.names(function.file, function.scope) if name.isidentifier()]
            return CONVERTS if len(names) == len(signature.parameters) else MAY_FIT
        return CONVERTS

    def fit_rest(self, argument: Value, parameter: Value) -> float:
        """Let one array also stand for all the arguments of a variadic parameter."""
        return max(self.fit(argument, parameter), self.fit(argument, Foreign(ARRAY, ((parameter,),))))


class JavaOverrides(BaseOverrides):
    """Overrides that compare parameters by their erasure."""

    def implementations(self, function: Entity) -> tuple[Entity, ...]:
        """Leave out Kotlin's primary constructors, for which the class stands."""
        return () if function.has(PRIMARY) and not function.is_type else (function,)

    def can_replace(self, method: Entity, inherited: Entity) -> bool:
        return super().can_replace(method, inherited) and not (inherited.has(STATIC) or inherited.has(PRIVATE))

    def same_parameter(self, method: Method, own: Parameter, inherited: Method, other: Parameter) -> bool:
        ours, theirs = self.seen_type(method, own), self.seen_type(inherited, other)
        return _erasure(ours, own.variadic) == _erasure(theirs, other.variadic)


class JavaEvaluator(BaseEvaluator):
    """Arithmetic, method references and calls of `this(…)` and `super(…)`."""

    def special(self, expression: Special, point: Point) -> Values:
        if expression.form == "parameter":
            signatures = filter(None, map(self.types.signature_of, self.types.resolve(expression.operands[0], point)))
            position = int(expression.text)
            return union(values for signature in signatures for values in signature.parameters[position : position + 1])
        operands = [self.evaluate(operand, point) for operand in expression.operands]
        if expression.form == "arithmetic":
            return self._arithmetic(operands)
        if expression.form == "constructors":
            return union(self._chained_constructors(value) for value in operands[0])
        if expression.text == "new":
            return operands[0]
        return union(self.members.find(owner, expression.text, AS_CALLEE) for owner in operands[0])

    def _arithmetic(self, operands: list[Values]) -> Values:
        names = [_simple_name(values[0]) if values else "" for values in operands]
        names = [_UNBOXED.get(name, name) for name in names]
        if "String" in names or "boolean" in names:
            return self.types.builtin("String" if "String" in names else "boolean")
        if not all(name in _NUMBERS for name in names):
            return ()
        return self.types.builtin(max([*names, "int"], key=_NUMBERS.index))

    def _chained_constructors(self, value: Value) -> Values:
        lineage = self.types.lineage(value.instance)[1:2] if isinstance(value, SuperProxy) else (value,)
        classes = (holder.of for holder in lineage if isinstance(holder, Instance))
        return union(self.members.own(cls, cls.name, AS_CALLEE) or () for cls in classes) or EXTERNAL


def _is_top_level(cls: Entity) -> bool:
    outer = cls.parent
    if is_kotlin(cls):
        return outer is None or outer.kind is SymbolKind.NAMESPACE
    return outer is None and cls.file.facts.language == "java"


def _folder(file: File) -> str:
    return file.path.rpartition("/")[0] + "/"


def _simple_name(value: Value) -> str:
    return type_name(value).rpartition(".")[2]


def _erasure(values: Values, variadic: bool = False) -> object:
    if variadic:
        return ARRAY, _erasure(values)
    match values:
        case (TypeVariable(_, bound), *_):
            return _erasure(bound)
        case (Foreign("[]", (items,)), *_):
            return ARRAY, _erasure(items)
        case (Instance(cls), *_) if not cls.is_library:
            return cls
        case (value, *_):
            return _simple_name(value)
    return "Object"


def _fit_primitive(passed: str, wanted: str) -> float:
    if passed == wanted:
        return EXACT
    bare = _UNBOXED.get(passed, passed)
    if bare in _NUMBERS and wanted in _NUMBERS and (wanted != "char" or bare == "char"):
        distance = _NUMBERS.index(wanted) - _NUMBERS.index(bare)
        if distance >= 0:
            return (EXACT - 1 if bare == passed else _BOXING) - distance / 10
    if bare == _UNBOXED.get(wanted, wanted):
        return _BOXING
    return MAY_FIT if wanted in ("Object", "Number", "Comparable", "Serializable") else MISFIT


PARTS = Parts(
    modules=JavaModules,
    types=JavaTypes,
    members=JavaMembers,
    overloads=JavaOverloads,
    overrides=JavaOverrides,
    evaluator=JavaEvaluator,
    accounting=JavaAccounting,
    extra={"kotlin": JvmView, "reflection": Reflection},
)
