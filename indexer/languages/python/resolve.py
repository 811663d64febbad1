"""Python's rules for scopes, annotations, attributes and calls."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence

from ....core.code import CALLABLE_KINDS, SymbolKind
from ...extraction.expressions import (
    RECEIVER,
    SUPER,
    UNKNOWN,
    Applied,
    Builtin,
    Defined,
    Element,
    Expression,
    Member,
    Name,
    Result,
    Special,
    Typed,
    last_name,
)
from ...extraction.facts import (
    CLASS_SCOPE,
    DECLARATION,
    FILE_SCOPE,
    FUNCTION_SCOPE,
    RETURNED,
    Binding,
    Site,
)
from ...linking.calls import BaseCalls, BaseGenerics, BaseOverloads
from ...linking.files import Entity, File, Point, site_point
from ...linking.interfaces import AS_CALLEE, AS_TYPE, AS_VALUE, NameRole
from ...linking.memo import memoized
from ...linking.names import BaseEvaluator, BaseNames, lasting
from ...linking.resolver import Parts
from ...linking.types import BaseMembers, BaseOverrides, BaseTypes
from ...linking.values import (
    EXTERNAL,
    SELF,
    VARIABLE_KINDS,
    Bound,
    Closure,
    External,
    Foreign,
    Instance,
    LanguageValue,
    SuperProxy,
    TypeVariable,
    Value,
    Values,
    argument,
    entity_of,
    is_function,
    substitute,
    type_map_of,
    type_name,
    union,
    union_of,
)
from .accounting import PythonAccounting
from .ducks import DuckTyping
from .extract import ACCESSOR, CONTEXT_MANAGER, PROPERTY
from .families import Families
from .fixture_values import FixtureValues
from .indirect import IndirectCalls
from .modules import ModuleFinder, PythonModules
from .origins import Origins
from .protocols import Protocols
from .reading import NONE_VALUE
from .statements import YIELDED
from .stores import ITEMS
from .subclasses import Subclasses
from .targets import PythonTargets
from .usage import UsageInference, is_ours
from .vocabulary import STANDARD_METHODS
from .wildcards import Wildcards

# Annotations that stand for their first argument, or their last.
_WRAPPERS = frozenset(
    ["Annotated", "Awaitable", "ClassVar", "Final", "InitVar", "NotRequired", "Optional", "Required", "TypeGuard"]
)
_UNINFORMATIVE = frozenset(["Any", "Callable", "Hashable", "None", "NoReturn", "Never", "object", "Sized", "TypeAlias"])
_ADDS_NO_MEMBERS = frozenset({"ABC", "Generic", "Protocol"})
_RETURN_FOREIGN = frozenset(
    """
    bool bytearray bytes chr dir float format hash id int len open ord range repr round slice str sum vars
    """.split()
)
_FOREIGN_MODULES = ("os.", "re.", "datetime.", "time.", "hashlib.", "logging.", "socket.", "base64.", "urllib.", "io.")
_PLAIN_TYPES = frozenset({"str", "bytes", "int", "float", "bool"})
_COLLECTIONS = frozenset({"list", "dict", "set", "tuple"})
_BUILT_IN_TYPES = _PLAIN_TYPES | _COLLECTIONS | {"Iterator"}
_NOT_IMPLEMENTED = External("NotImplemented")
_MOST_STORES = 64
_OPERATORS = {"+": "add", "-": "sub", "*": "mul", "/": "truediv", "|": "or", "&": "and", "%": "mod", "@": "matmul"}


class StoredItems(LanguageValue, frozen=True):
    """The items that are put into a collection after it is made. They are worked out only when one is taken from it."""

    file: File
    scope: int
    name: str


class PythonNames(BaseNames):
    """Python's scopes, in which a method does not see the names of its class."""

    def lookup(self, name: str, point: Point, role: NameRole) -> Values:
        """Look a name up, with a shortcut for the commonest case: a name that is bound once."""
        file, index = point.file, point.scope
        scope = file.scopes[index]
        if scope.local_root != index or scope.kind is not FUNCTION_SCOPE:
            return super().lookup(name, point, role)
        if bindings := self.project.bindings(file, index, name):
            only = bindings[0]
            if len(bindings) == 1 and only.start <= point.at and not only.temporary:
                return self.value_of(file, only)
            return super().lookup(name, point, role)
        if scope.parent != FILE_SCOPE:
            around, method = file.scopes[scope.parent], file.facts.definitions[scope.owner]
            is_in_body = method.scope == index and point.at >= method.body_start
            if not is_in_body or around.kind is not CLASS_SCOPE or around.parent != FILE_SCOPE or name in around.names:
                return super().lookup(name, point, role)
        return self._global(name, file)

    @memoized
    def _global(self, name: str, file: File) -> Values:
        return super().lookup(name, Point(file, FILE_SCOPE), AS_VALUE)

    def in_class(self, cls: Entity, name: str, point: Point, role: NameRole) -> Values | None:
        """Find a name that the class has bound so far. Only its body and the signatures of its methods see those."""
        file, scope, at = point.file, point.scope, point.at
        inner = file.owner(scope)
        if name in cls.definition.type_parameters:
            return self.declared_in(cls, name, role)
        if inner is not cls and not (inner and inner.parent is cls and at < inner.definition.body_start):
            return None
        found = self.declared_in(cls, name, role) or ()
        later = [value for value in found if type(value) is Entity and value.file is file and value.definition.end > at]
        earlier = (value for value in found if value not in later)
        return tuple(value for value in earlier if role is not AS_TYPE or not is_function(value)) or None

    def in_function(self, file: File, every: Sequence[Binding], at: int, role: NameRole, nested: bool) -> Values | None:
        """Find a local name. A nested function may run after later definitions, and so may a loop's next round."""
        found = super().in_function(file, every, at, role, nested)
        if nested or not found:
            later = [bound for bound in lasting(every) if bound.start > at and type(bound.value) is Defined]
            if later and (nested or at >= file.facts.definitions[file.scopes[later[0].written_in].owner].body_start):
                return union((found or (), self.values_of(file, later)))
        return found

    def stored(self, value: Value) -> Values:
        """Return the items that a `StoredItems` stands for. Any other value stays as it is."""
        return self._stored(value) if type(value) is StoredItems else (value,)

    @memoized
    def _stored(self, items: StoredItems) -> Values:
        bindings = self.project.bindings(items.file, items.scope, ITEMS + items.name)[:_MOST_STORES]
        return tuple(
            value for value in self.values_of(items.file, bindings) if type(value) is not Foreign or value.arguments
        )

    def local_value(self, file: File, holding: Sequence[Binding], every: Sequence[Binding]) -> Values:
        """Fall back on other bindings: a variable that is None may be set later, and a declared one keeps its type."""
        if values := self.values_of(file, holding):
            return values
        if all(binding.value == NONE_VALUE for binding in holding):
            return self.values_of(file, [binding for binding in every[:8] if not binding.temporary])
        return self.values_of(file, [first for first in every[:1] if _is_declared(first.value) and not first.temporary])


class PythonTypes(BaseTypes):
    """Annotations, the forms of `typing`, and iteration."""

    calls: PythonCalls
    names: PythonNames

    def instance_of(self, named: Value, arguments: tuple[Values, ...]) -> Values:
        entity = entity_of(named)
        if entity and entity.kind in VARIABLE_KINDS:
            return self._aliased(entity)
        if not isinstance(named, External):
            return super().instance_of(named, arguments)
        name = named.name.rpartition(".")[2]
        if name in _WRAPPERS or name == "Coroutine":
            return arguments[-1 if name == "Coroutine" else 0] if arguments else ()
        if name == "Union":
            return union(arguments)
        if name in ("type", "Type"):
            return tuple(_classes_of(union(arguments)))
        if name == "Self":
            return (TypeVariable(SELF),)
        return () if name in _UNINFORMATIVE else (Foreign("tuple" if name == "Tuple" else named.name, arguments),)

    @memoized
    def _aliased(self, variable: Entity) -> Values:
        """Return the type that a variable stands for when it is used as an alias."""
        value = variable.definition.value
        written = value.operands[0] if isinstance(value, Special) and value.form == "type_or_value" else value
        values = self.resolve(written, variable.signature_point)
        return union([self.instance_of(item, ()) if isinstance(item, Entity) else (item,) for item in values])

    def bases(self, cls: Entity) -> Iterable[Value]:
        for base in super().bases(cls):
            if not (isinstance(base, Foreign) and base.type.rpartition(".")[2] in _ADDS_NO_MEMBERS):
                yield base

    def base_type(self, written: Expression, cls: Entity, point: Point) -> Values:
        return (Foreign("ABC"),) if written == Name("object") else self.resolve(written, point)

    @memoized
    def type_parameters(self, cls: Entity) -> tuple[str, ...]:
        """Return the class's own type parameters or, if it has none, the type variables that its bases mention."""
        definition = self.project.definition(cls)
        written = [part for base in reversed(definition.bases) if isinstance(base, Applied) for part in base.arguments]
        values = union([self.resolve(part, cls.signature_point) for part in written])
        return definition.type_parameters or tuple(value.name for value in values if isinstance(value, TypeVariable))

    def element(self, collection: Value, position: int) -> Values:
        return union_of(self.names.stored, self._element(collection, position))

    def _element(self, collection: Value, position: int) -> Values:
        if isinstance(collection, Foreign) and collection.type == "tuple":
            is_record = position >= 0 and len(collection.arguments) > 1
            return argument(collection, position) if is_record else union(collection.arguments)
        if isinstance(collection, Entity) and collection.kind is SymbolKind.ENUM:
            return (Instance(collection),)
        if not isinstance(collection, Instance):
            return ()
        returned = self.calls.special_result(collection, "__iter__", "__aiter__")
        iterators = [value for value in returned if value != collection] or [collection]
        items = union(union(self.library_arguments(iterator, "Iterable")) for iterator in iterators)
        stepped = (self.members.find(iterator, "__next__", AS_CALLEE) for iterator in iterators)
        return items or union([self.calls.returned_by(method) for methods in stepped for method in methods])


class PythonMembers(BaseMembers):
    """The attributes of objects, classes and decorated functions."""

    indirect: IndirectCalls

    def find(self, owner: Value, name: str, role: NameRole) -> Values:
        if type(owner) is Instance:
            if owner.arguments and owner.of.is_library and self.find(Instance(owner.of), name, role) == EXTERNAL:
                return EXTERNAL  # Each collection has its own arguments, and few of its methods need them.
            # One answer serves every role.
            return (owner.of,) if name == "__class__" else super().find(owner, name, AS_CALLEE)
        if type(owner) is Foreign:
            is_class = owner.type == "type" and len(owner.arguments) == 1
            return union([self.find(value, name, role) for value in owner.arguments[0]]) if is_class else EXTERNAL
        if (function := entity_of(owner)) and function.definition.value and function.kind in CALLABLE_KINDS:
            return union([self.find(value, name, role) for value in self.indirect.replacements(function)]) or EXTERNAL
        return super().find(owner, name, AS_CALLEE) or (EXTERNAL if name == "__new__" else ())


class PythonEvaluator(BaseEvaluator):
    """Properties, descriptors, operators, and receivers with no written type."""

    calls: PythonCalls
    indirect: IndirectCalls
    subclasses: Subclasses
    usage: UsageInference
    ducks: DuckTyping

    def member(self, written: Member, point: Point, role: NameRole) -> Values:
        if role is AS_TYPE or not point.file.path:
            return super().member(written, point, role)
        if not (owners := self._owners(written.owner, point)):
            return () if role is AS_CALLEE else self.ducks.member(written, point)
        found = self.members_of(owners, written.name, role)
        if found and (found != EXTERNAL or (written.name in STANDARD_METHODS and type(owners[0]) is not SuperProxy)):
            return found
        return union([self._undeclared(owner, written.name) for owner in owners]) or found

    def _owners(self, written: Expression, point: Point) -> Values:
        """Evaluate a receiver, with a shortcut for the commonest one: a method's own `self`."""
        file, scope = point.file, point.file.scopes[point.scope]
        if type(written) is Name and written.name == "self" and scope.local_root == point.scope:
            bindings = self.project.bindings(file, point.scope, "self")
            is_own = len(bindings) == 1 and bindings[0].value == RECEIVER and bindings[0].start <= point.at
            if is_own and (cls := file.owner(scope.parent)):
                return self.types.own_instance(cls)
        return self.evaluate(written, point)

    @memoized
    def _undeclared(self, owner: Value, name: str) -> Values:
        """Return a member that the owner's class lacks: that of its subclasses, or what its `__getattr__` gives."""
        return self.subclasses.member(owner, name) or self.indirect.computed_attribute(owner, name)

    def held(self, denoted: Value) -> Values:
        entity = denoted.member if type(denoted) is Bound else denoted
        if type(entity) is not Entity:
            return (denoted,)
        if entity.kind in VARIABLE_KINDS:
            return self._field(denoted) if type(denoted) is Bound else super().held(denoted)
        traits = entity.definition.traits
        if ACCESSOR in traits:
            return ()
        return substitute(self.calls.returns(entity), type_map_of(denoted)) if PROPERTY in traits else (denoted,)

    @memoized
    def _field(self, field: Bound) -> Values:
        cls = field.member.parent
        if cls and cls.kind is SymbolKind.ENUM and field.member.definition.value is not None:
            return (Instance(cls),)
        values = super().held(field)
        if _are_placeholders(values) and self._starts_empty(field.member):
            receiver = field.receiver.of if type(field.receiver) is Instance else field.receiver
            if type(receiver) is Entity and not receiver.is_library:
                overrides = self.subclasses.overrides_of(receiver, field.member.name)
                values = self.subclasses.merged(union([*map(self.held, overrides), values]))
        if not values and cls:  # A base may declare what this class only assigns.
            above = self.members.find(SuperProxy(Instance(cls)), field.member.name, AS_VALUE)
            values = union([self.held(value) for value in above if isinstance(value, Bound) and not is_function(value)])
            return values or self.usage.assigned_elsewhere(field.member)
        return union_of(self._through_descriptor, values) if field.member.definition.value else values

    def _starts_empty(self, field: Entity) -> bool:
        """Tell whether a field is set to None or a literal, rather than to something that is merely not known."""
        first = field.definition.value or next((bound.value for bound in self.names.assignments(field)), None)
        return type(first) is Builtin or first == Name("NotImplemented")

    def _through_descriptor(self, value: Value) -> Values:
        """Return what reading a class attribute gives. For a descriptor, that is the result of its `__get__`."""
        if type(value) is Foreign and value.type == "property":
            return union(map(self.calls.returned_by, argument(value, 0)))
        getter = self.members.find(value, "__get__", AS_CALLEE) if isinstance(value, Instance) else ()
        return union(map(self.calls.returned_by, getter)) if getter and getter != EXTERNAL else (value,)

    def special(self, expression: Special, point: Point) -> Values:
        form, operands = expression.form, expression.operands
        if form == "class":
            return tuple(_classes_of(self.evaluate(RECEIVER, point)))
        if form == "declared":
            return self.types.resolve(operands[0], point) or self.evaluate(operands[1], point)
        if form == "at":
            return self.evaluate(operands[0], Point(point.file, point.scope, int(expression.text)))
        if form == "type_or_value":
            return self.evaluate(operands[1], point)
        values = self.evaluate(operands[0], point)
        if form == "items":
            return tuple(StoredItems(at.file, at.scope, expression.text) for at in values if type(at) is Closure)
        if form == "parameter":
            return union([self._parameter(value, expression) for value in values if type(value) is Entity])
        if form == "returned":
            return union([self.calls.returned_by(value) for value in values if isinstance(value, Closure)])
        if form == "item":
            return union([self._item(value, int(expression.text or -1)) for value in values])
        if form == "enter":
            return union([self.calls.special_result(value, "__enter__", "__aenter__") for value in values])
        return union([self.calls.special_result(value, f"__{_OPERATORS.get(expression.text)}__") for value in values])

    def _parameter(self, function: Entity, written: Special) -> Values:
        """Return what callers pass to a parameter, with its default if that is one of the project's own objects."""
        passed, default = self.usage.passed_to(function, written.text), written.operands[1]
        if type(default) not in (Name, Member, Result):
            return passed
        return union((passed, tuple(filter(is_ours, self.evaluate(default, function.signature_point)))))

    def _item(self, owner: Value, position: int) -> Values:
        if isinstance(owner, Foreign) and owner.type == "tuple":
            return self.types.element(owner, position)
        return (owner,) if isinstance(owner, Entity) else self.calls.special_result(owner, "__getitem__")


class PythonCalls(BaseCalls):
    """Generators, callable instances, and the built-in functions that pass a type on."""

    ducks: DuckTyping
    names: PythonNames
    subclasses: Subclasses
    usage: UsageInference

    @memoized
    def denoted_at(self, file: File, index: int) -> Values:
        site = file.facts.sites[index]
        point = site_point(file, site)
        found = self.evaluator.denote(site.target, point, AS_CALLEE)
        if type(site.target) is Member:
            is_known = found and not self._is_doubtful(found, site.target, point)
            return found if is_known else self.ducks.member(site.target, point, site) or found
        return found or (self.ducks.alias(site.target.name, point, site) if type(site.target) is Name else ())

    def _is_doubtful(self, found: Values, written: Member, point: Point) -> bool:
        """Tell whether duck typing may know better, because no inferred type of the receiver has the method.

        Those types may be only part of what it holds. What a proxy gives, or several subclasses, is a last resort.
        """
        name, first = written.name, found[0]
        if type(first) is External:
            is_settled = bool(first.name) or name in STANDARD_METHODS
        else:
            is_sole = len(found) == 1 and (entity := entity_of(first)) and entity.name == name
            is_settled = is_sole or self.usage.class_of_receiver(written.owner, point)
        if is_settled:
            return False
        owners = self.evaluator.evaluate(written.owner, point)
        classes = (owner for owner in owners if type_name(owner) not in _BUILT_IN_TYPES)
        return not any(self.members.find(owner, name, AS_CALLEE) for owner in classes)

    @memoized
    def returns(self, function: Entity) -> Values:
        definition = function.definition
        values = super().returns(function)
        if definition.type is None and self.project.bindings(function.file, definition.scope, YIELDED):
            values = self.types.builtin("Iterator", (self.names.bound_to(function.file, definition.scope, YIELDED),))
        if function.has(CONTEXT_MANAGER):
            return self.types.builtin("ContextManager", (union(self.types.element(value, -1) for value in values),))
        cls = function.parent
        if cls is None or not cls.is_type or definition.type is not None:
            return values
        if not values and not self.project.bindings(function.file, definition.scope, RETURNED):  # It is abstract.
            overrides = filter(is_function, self.subclasses.overrides_of(cls, function.name))
            return self.subclasses.merged(union(map(self.returned_by, overrides)))
        # `return self` in a base class gives the receiver, which may be of a subclass.
        own = self.types.own_instance(cls)
        return union((TypeVariable(SELF, own),) if value in own else (value,) for value in values)

    def callees(self, file: File, index: int) -> Values:
        """Replace a called instance by its `__call__`. This is not memoized: a site is seldom asked about twice."""
        denoted = self.denoted_at(file, index)
        held = union_of(self.evaluator.held, denoted)
        if len(held) > 1:
            held = self.overloads.choose(held, file, file.facts.sites[index])
        return union_of(self._when_called, held) if Instance in map(type, held) else held

    def special_result(self, value: Value, *names: str) -> Values:
        """Return the result of a special method. One that is not found is taken to return its receiver's type."""
        found = union([self.members.find(value, name, AS_CALLEE) for name in names])
        if methods := [method for method in found if is_function(method)]:
            return union_of(self.names.stored, union(map(self.returned_by, methods)))
        keeps_type = "__getitem__" not in names or (isinstance(value, Foreign) and value.type in _PLAIN_TYPES)
        return (value,) if keeps_type and isinstance(value, Foreign | Instance) else ()

    def _when_called(self, value: Value) -> Values:
        return self.members.find(value, "__call__", AS_CALLEE) if type(value) is Instance else (value,)

    def call(self, callee: Value, file: File, site: Site) -> Values:
        if type(callee) is Foreign and callee.type == "type":
            return argument(callee, 0)
        if type(callee) is External and site.arguments and last_name(site.target) == "__new__":
            made = self.evaluator.evaluate(site.arguments[0], site_point(file, site))
            return union([self.types.instance_of(cls, ()) for cls in made])
        if type(callee) is not External:
            results = super().call(callee, file, site)
            is_library = type(callee) is not Entity or callee.is_library
            return union_of(self.names.stored, results) if results and is_library else results
        point, name = site_point(file, site), callee.name.rpartition(".")[2]
        match callee.name.removeprefix("typing."), site.arguments:
            case "super", _:
                return self.evaluator.evaluate(SUPER, point)
            case "type", (value,):
                return tuple(_classes_of(self.evaluator.evaluate(value, point)))
            case "cast", (written, value):
                return self.types.resolve(written, point) or self.evaluator.evaluate(value, point)
            case "tuple", (items,):
                return (Foreign("tuple", (self.evaluator.evaluate(Element(items), point),)),)
            case "staticmethod" | "classmethod" | "functools.partial" | "functools.partialmethod", (function, *_):
                return self.evaluator.evaluate(function, point)
            case "property", _:
                roles = ("fget", "fset", "fdel", "doc")[: len(site.arguments) - len(site.keywords)]
                given = dict(zip((*roles, *site.keywords), site.arguments, strict=False))
                accessors = (self.evaluator.evaluate(given.get(role, UNKNOWN), point) for role in ("fget", "fset"))
                return (Foreign("property", tuple(accessors)),)
        is_class = name[:1].isupper() and not name.isupper()
        is_foreign = is_class or callee.name in _RETURN_FOREIGN or callee.name.startswith(_FOREIGN_MODULES)
        return (Foreign(callee.name),) if is_foreign else ()


class PythonOverloads(BaseOverloads):
    """The choice of the `@overload` signatures that take the arguments. They say more of the result than the body."""

    def competes(self, entity: Entity) -> bool:
        return entity.kind in CALLABLE_KINDS

    def applies(self, function: Entity, file: File, site: Site) -> bool:
        return function.has(DECLARATION) and self.takes(function, site)

    def winners(self, overloads: dict[Value, Entity], file: File, site: Site) -> Collection[Value]:
        return overloads


class PythonGenerics(BaseGenerics):
    """Inference of `T` from `type[T]` and `Iterable[T]`."""

    def unify(self, wanted: Value, passed: Values, type_map: dict[str, Values]) -> None:
        if isinstance(wanted, Foreign) and wanted.type == "type":
            passed = (Foreign("type", (union(self.types.instance_of(value, ()) for value in passed),)),)
        elif isinstance(wanted, Instance) and wanted.of.is_library and wanted.of.name == "Iterable":
            passed = self.types.builtin("Iterable", (union(self.types.element(value, -1) for value in passed),))
        super().unify(wanted, passed, type_map)


class PythonOverrides(BaseOverrides):
    def replaces(self, method: Entity, inherited: Bound) -> bool:
        is_private = method.name.startswith("__") and not method.name.endswith("__")
        return super().replaces(method, inherited) and not is_private and not inherited.member.has(ACCESSOR)


def _is_declared(value: Expression) -> bool:
    return isinstance(value, Typed) or (isinstance(value, Special) and value.form == "declared")


def _are_placeholders(values: Values) -> bool:
    """Tell whether a field holds nothing but None, `NotImplemented` and collections of which nothing is known."""
    return all(
        value == _NOT_IMPLEMENTED or (type_name(value) in _COLLECTIONS and not argument(value, -1)) for value in values
    )


def _classes_of(values: Values) -> Iterator[Value]:
    for value in values:
        if isinstance(value, Instance):
            yield value.of
        elif isinstance(value, TypeVariable):
            yield Foreign("type", ((value,),))


PARTS = Parts(
    names=PythonNames,
    modules=PythonModules,
    types=PythonTypes,
    members=PythonMembers,
    overloads=PythonOverloads,
    overrides=PythonOverrides,
    calls=PythonCalls,
    generics=PythonGenerics,
    evaluator=PythonEvaluator,
    targets=PythonTargets,
    accounting=PythonAccounting,
    extra={
        "finder": ModuleFinder,
        "usage": UsageInference,
        "ducks": DuckTyping,
        "families": Families,
        "fixtures": FixtureValues,
        "subclasses": Subclasses,
        "origins": Origins,
        "indirect": IndirectCalls,
        "protocols": Protocols,
        "wildcards": Wildcards,
    },
)
