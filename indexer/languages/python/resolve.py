"""Python's rules for annotations, attributes and calls."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ....core.code import SymbolKind
from ...extraction.expressions import RECEIVER, Applied, Expression, Name, Special
from ...extraction.facts import DECLARATION, RETURNED, Site
from ...linking.calls import is_function, site_place
from ...linking.classes import OUTSIDE
from ...linking.evaluation import VARIABLE_KINDS
from ...linking.files import Entity, File, Place
from ...linking.memo import remembered
from ...linking.values import (
    AS_CALLEE,
    SELF,
    Above,
    Bound,
    Closure,
    Foreign,
    Instance,
    Outside,
    Role,
    Value,
    Values,
    Variable,
    argument,
    entity_of,
    substitute,
    union,
    union_of,
)
from .extract import ACCESSOR, CONTEXT_MANAGER, PROPERTY
from .statements import YIELDED
from .usage import UsageResolver

# Annotations that stand for their first argument, or their last.
_WRAPPERS = frozenset(
    ["Annotated", "Awaitable", "ClassVar", "Final", "InitVar", "NotRequired", "Optional", "Required", "TypeGuard"]
)
_SAYS_NOTHING = frozenset(["Any", "Callable", "Hashable", "None", "NoReturn", "Never", "object", "Sized", "TypeAlias"])
_ADDS_NO_MEMBERS = frozenset({"ABC", "Generic", "Protocol"})
_MAKES_FOREIGN = frozenset(
    """
    bool bytearray bytes chr dir float format hash id int len open ord range repr round slice str sum vars
    """.split()
)
_FOREIGN_MAKERS = ("os.", "re.", "datetime.", "time.", "hashlib.", "logging.", "socket.", "base64.", "urllib.", "io.")
_PLAIN_TYPES = frozenset({"str", "bytes", "int", "float", "bool"})
_OPERATORS = {"+": "add", "-": "sub", "*": "mul", "/": "truediv", "|": "or", "&": "and", "%": "mod", "@": "matmul"}


class PythonResolver(UsageResolver):
    infers_returns = True
    constructor_name = "__init__"

    # Types

    def instance_of(self, named: Value, arguments: tuple[Values, ...]) -> Values:
        entity = entity_of(named)
        if entity and entity.kind in (SymbolKind.CONSTANT, SymbolKind.FIELD):
            return self._aliased(entity)
        if not isinstance(named, Outside):
            return super().instance_of(named, arguments)
        name = named.name.rpartition(".")[2]
        if name in _WRAPPERS or name == "Coroutine":
            return arguments[-1 if name == "Coroutine" else 0] if arguments else ()
        if name == "Union":
            return union(arguments)
        if name in ("type", "Type"):
            return tuple(self._classes_of(union(arguments)))
        if name == "Self":
            return (Variable(SELF),)
        return () if name in _SAYS_NOTHING else (Foreign("tuple" if name == "Tuple" else named.name, arguments),)

    @remembered
    def _aliased(self, variable: Entity) -> Values:
        value = variable.definition.value
        written = value.operands[0] if isinstance(value, Special) and value.form == "type_or_value" else value
        values = self.typed(written, variable.signature_place)
        return union([self.instance_of(one, ()) if isinstance(one, Entity) else (one,) for one in values])

    def _classes_of(self, values: Values) -> Iterator[Value]:
        for value in values:
            if isinstance(value, Instance):
                yield value.of
            elif isinstance(value, Variable):
                yield Foreign("type", ((value,),))

    def bases(self, cls: Entity) -> Iterable[Value]:
        for base in super().bases(cls):
            if not (isinstance(base, Foreign) and base.type.rpartition(".")[2] in _ADDS_NO_MEMBERS):
                yield base

    def base_type(self, written: Expression, cls: Entity, place: Place) -> Values:
        return (Foreign("ABC"),) if written == Name("object") else self.typed(written, place)

    @remembered
    def type_parameters(self, cls: Entity) -> tuple[str, ...]:
        """Without brackets of its own, a class takes the type variables that its bases mention."""
        definition = self.project.definition(cls)
        written = [part for base in reversed(definition.bases) if isinstance(base, Applied) for part in base.arguments]
        values = union([self.typed(part, cls.signature_place) for part in written])
        return definition.type_parameters or tuple(value.name for value in values if isinstance(value, Variable))

    # Values

    def members(self, owner: Value, name: str, role: Role) -> Values:
        if type(owner) is Foreign:
            is_class = owner.type == "type" and len(owner.arguments) == 1
            return union([self.members(one, name, role) for one in owner.arguments[0]]) if is_class else OUTSIDE
        if name == "__class__" and type(owner) is Instance:
            return (owner.of,)
        # One answer serves every role.
        return super().members(owner, name, AS_CALLEE)

    def held(self, denoted: Value) -> Values:
        entity = entity_of(denoted)
        if entity is None:
            return (denoted,)
        if entity.kind in VARIABLE_KINDS:
            return self._field(denoted) if type(denoted) is Bound else super().held(denoted)
        traits = entity.definition.traits
        if ACCESSOR in traits:
            return ()
        return substitute(self.returns(entity), self.given_to(denoted)) if PROPERTY in traits else (denoted,)

    @remembered
    def _field(self, field: Bound) -> Values:
        cls = field.member.parent
        if cls and cls.kind is SymbolKind.ENUM and field.member.definition.value is not None:
            return (Instance(cls),)
        values = super().held(field)
        if not values and cls:  # A base may declare what this class only assigns.
            above = self.members(Above(Instance(cls)), field.member.name, Role.VALUE)
            return union([self.held(one) for one in above if isinstance(one, Bound) and not is_function(one)])
        return union_of(self._described, values) if field.member.definition.value else values

    def _described(self, value: Value) -> Values:
        """What reading a class attribute gives, which for a descriptor is not the attribute."""
        getter = self.members(value, "__get__", AS_CALLEE) if isinstance(value, Instance) else ()
        return union(map(self.returned_by, getter)) if getter and getter != OUTSIDE else (value,)

    def special(self, expression: Special, place: Place) -> Values:
        form, operands = expression.form, expression.operands
        if form == "class":
            return tuple(self._classes_of(self.evaluate(RECEIVER, place)))
        if form == "declared":
            return self.typed(operands[0], place) or self.evaluate(operands[1], place)
        if form == "at":
            return self.evaluate(operands[0], Place(place.file, place.scope, int(expression.text)))
        if form == "type_or_value":
            return self.evaluate(operands[1], place)
        values = self.evaluate(operands[0], place)
        if form == "parameter":
            return union([self.passed_to(one, expression.text) for one in values if isinstance(one, Entity)])
        if form == "returned":
            return union([self.kept_in(one.file, one.scope, RETURNED) for one in values if isinstance(one, Closure)])
        if form == "item":
            return union([self._item(value, int(expression.text or -1)) for value in values])
        if form == "enter":
            return union([self._dunder(value, "__enter__", "__aenter__") for value in values])
        return union([self._dunder(value, f"__{_OPERATORS.get(expression.text)}__") for value in values])

    def _item(self, owner: Value, position: int) -> Values:
        if isinstance(owner, Foreign) and owner.type == "tuple":
            return self.element(owner, position)
        return (owner,) if isinstance(owner, Entity) else self._dunder(owner, "__getitem__")

    def _dunder(self, value: Value, *names: str) -> Values:
        """What a special method returns. One that we cannot see is taken to give the like of its receiver."""
        found = union([self.members(value, name, AS_CALLEE) for name in names])
        if methods := [method for method in found if is_function(method)]:
            return union(map(self.returned_by, methods))
        keeps_type = "__getitem__" not in names or (isinstance(value, Foreign) and value.type in _PLAIN_TYPES)
        return (value,) if keeps_type and isinstance(value, Foreign | Instance) else ()

    def element(self, collection: Value, position: int) -> Values:
        if isinstance(collection, Foreign) and collection.type == "tuple":
            is_record = position >= 0 and len(collection.arguments) > 1
            return argument(collection, position) if is_record else union(collection.arguments)
        if isinstance(collection, Entity) and collection.kind is SymbolKind.ENUM:
            return (Instance(collection),)
        if not isinstance(collection, Instance):
            return ()
        iterators = [one for one in self._dunder(collection, "__iter__", "__aiter__") if one != collection]
        items = union(union(self.library_arguments(one, "Iterable")) for one in iterators or [collection])
        stepped = (self.members(one, "__next__", AS_CALLEE) for one in iterators or [collection])
        return items or union([self.returned_by(method) for methods in stepped for method in methods])

    # Calls

    @remembered
    def returns(self, function: Entity) -> Values:
        definition = function.definition
        values = super().returns(function)
        if definition.type is None and self.project.bindings(function.file, definition.scope, YIELDED):
            values = self.builtin("Iterator", (self.kept_in(function.file, definition.scope, YIELDED),))
        if function.has(CONTEXT_MANAGER):
            return self.builtin("ContextManager", (union(self.element(value, -1) for value in values),))
        # `return self` in a base class gives the receiver, which may be of a subclass.
        own = self.own_instance(cls) if (cls := function.parent) and cls.is_type and definition.type is None else ()
        return union((Variable(SELF, own),) if value in own else (value,) for value in values)

    def choose(self, candidates: Values, file: File, site: Site) -> Values:
        """Overload signatures say more of the result than the one body that serves them all."""
        if len(candidates) == 1:
            return candidates
        signatures = [
            one
            for one in candidates
            if (found := entity_of(one)) and found.has(DECLARATION) and self.takes(found, site)
        ]
        others = (one for one in candidates if not is_function(one))
        return (*signatures, *others) if signatures else candidates

    def unify(self, wanted: Value, passed: Values, given: dict[str, Values]) -> None:
        if isinstance(wanted, Foreign) and wanted.type == "type":
            passed = (Foreign("type", (union(self.instance_of(value, ()) for value in passed),)),)
        elif isinstance(wanted, Instance) and wanted.of.is_library and wanted.of.name == "Iterable":
            passed = self.builtin("Iterable", (union(self.element(value, -1) for value in passed),))
        super().unify(wanted, passed, given)

    def callees(self, file: File, index: int) -> Values:
        """Calling an instance calls its `__call__`. It is not remembered: a site is seldom asked about twice."""
        denoted = self.denoted_at(file, index)
        held = denoted and self.choose(union_of(self.held, denoted), file, file.facts.sites[index])
        return union_of(self._when_called, held)

    def _when_called(self, value: Value) -> Values:
        return self.members(value, "__call__", AS_CALLEE) if type(value) is Instance else (value,)

    def call(self, callee: Value, file: File, site: Site) -> Values:
        if type(callee) is Foreign and callee.type == "type":
            return argument(callee, 0)
        if type(callee) is not Outside:
            return super().call(callee, file, site)
        place, name = site_place(file, site), callee.name.rpartition(".")[2]
        match callee.name.removeprefix("typing."), site.arguments:
            case "super", _:
                return tuple(Above(one) for one in self.evaluate(RECEIVER, place) if isinstance(one, Instance))
            case "type", (value,):
                return tuple(self._classes_of(self.evaluate(value, place)))
            case "cast", (written, value):
                return self.typed(written, place) or self.evaluate(value, place)
            case "object.__new__", (cls, *_):
                return union([self.instance_of(one, ()) for one in self.evaluate(cls, place)])
            case "tuple", (items,):
                return (Foreign("tuple", (union(self.element(one, -1) for one in self.evaluate(items, place)),)),)
            case "staticmethod" | "classmethod", (function,):
                return self.evaluate(function, place)
        is_class = name[:1].isupper() and not name.isupper()
        is_foreign = is_class or callee.name in _MAKES_FOREIGN or callee.name.startswith(_FOREIGN_MAKERS)
        return (Foreign(callee.name),) if is_foreign else ()

    def replaces(self, method: Entity, inherited: Bound) -> bool:
        is_private = method.name.startswith("__") and not method.name.endswith("__")
        return super().replaces(method, inherited) and not is_private and not inherited.member.has(ACCESSOR)


RESOLVER = PythonResolver
