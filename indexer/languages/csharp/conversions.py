"""C#'s implicit conversions, which decide whether an argument fits a parameter and which of two fits better."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

from ....core.code import SymbolKind
from ...extraction.facts import RETURNED
from ...linking.files import Entity
from ...linking.interfaces import AS_CALLEE, Part
from ...linking.memo import memoized
from ...linking.values import (
    Bound,
    Foreign,
    Instance,
    Signature,
    TypeVariable,
    Value,
    Values,
    argument,
    entity_of,
    is_function,
    union,
)
from . import forms
from .forms import ARRAY
from .types import CSharpTypes, is_delegate, is_interface
from .values import Collection, Function, Tuple, Typeless, library_name

# How a value converts to a type. `MAYBE` is for types that are not known well enough.
NO, MAYBE, IMPLICIT, IDENTITY = range(4)

_REALS = " Single Double Decimal"
WIDER = {
    name: frozenset(wider.split())
    for name, wider in {
        "SByte": "Int16 Int32 Int64 IntPtr" + _REALS,
        "Byte": "Int16 UInt16 Int32 UInt32 Int64 UInt64 IntPtr UIntPtr" + _REALS,
        "Int16": "Int32 Int64 IntPtr" + _REALS,
        "UInt16": "Int32 UInt32 Int64 UInt64 IntPtr UIntPtr" + _REALS,
        "Char": "UInt16 Int32 UInt32 Int64 UInt64 IntPtr UIntPtr" + _REALS,
        "Int32": "Int64 IntPtr" + _REALS,
        "UInt32": "Int64 UInt64 UIntPtr" + _REALS,
        "IntPtr": "Int64" + _REALS,
        "UIntPtr": "UInt64" + _REALS,
        "Int64": _REALS,
        "UInt64": _REALS,
        "Single": "Double",
        "Double": "",
        "Decimal": "",
    }.items()
}
"""The numeric types that each one widens to."""
UNSIGNED = frozenset({"Byte", "UInt16", "UInt32", "UInt64", "UIntPtr"})
SPANS = ("ReadOnlySpan", "Span")
_MOST_RESULTS = 8
_VARIANT = frozenset({SymbolKind.INTERFACE, SymbolKind.TYPE_ALIAS})


class Conversions(Part):
    """The rules of conversion. Each rates a value against a type, from `NO` to `IDENTITY`."""

    types: CSharpTypes

    def rate(self, passed: Values, wanted: Values, user_defined: bool = True) -> int:
        if len(passed) == 1 == len(wanted):
            return self._rate(passed[0], wanted[0], user_defined) or NO  # A cycle gives `()`.
        if not passed and wanted and library_name(wanted[0]) == "Object":
            return IMPLICIT
        return max((self.rate((value,), (other,), user_defined) for value in passed for other in wanted), default=MAYBE)

    @memoized
    def _rate(self, value: Value, wanted: Value, user_defined: bool) -> int:
        rating = self._standard(value, wanted)
        if rating >= IMPLICIT or not user_defined:
            return rating
        return max(rating, self._user_defined(value, wanted))

    def _standard(self, value: Value, wanted: Value) -> int:
        if type(value) is Typeless:
            may_be_null = not self.types.is_struct(wanted) or library_name(wanted) in ("Nullable", "Pointer", *SPANS)
            return IMPLICIT if may_be_null or value.form != forms.NULL.form else NO
        if type(value) is Function or is_function(value):
            return self._function(value, wanted)
        if type(value) is Collection:
            return self._collection(value, wanted)
        if not isinstance(value, Instance | Foreign | TypeVariable | Tuple):
            return MAYBE
        if (same := self.same((value,), (wanted,))) == IDENTITY:
            return IDENTITY
        passed, target = library_name(value), library_name(wanted)
        if passed == "Void":
            return NO
        if target == "Object" or (target == "ValueType" and self.types.is_struct(value)):
            return NO if passed in SPANS else IMPLICIT
        if target == "Nullable":
            return min(self.rate(self.types.not_null(value), argument(wanted, 0), False), IMPLICIT)
        if passed in WIDER and target in WIDER:
            return IMPLICIT if target in WIDER[passed] else NO
        if type(value) is Tuple and type(wanted) is Tuple:
            return min(self._all(self.rate, value.arguments, wanted.arguments), IMPLICIT)
        if target in SPANS and (passed in (ARRAY, "Span") or (passed == "String" and target == "ReadOnlySpan")):
            return self._variant(
                "out" if target == "ReadOnlySpan" else "", self.types.element(value, -1), argument(wanted, 0)
            )
        if target == "Delegate" and type(value) is Instance and is_delegate(value.of):
            return IMPLICIT
        return max(same, *(self._reference(above, wanted) for above in self.types.supertypes(value)))

    def _reference(self, value: Value, wanted: Value) -> int:
        """Rate one of a value's own types against a type, allowing for variance and for bases that are not known."""
        if type(value) is Instance and type(wanted) is Instance and value.of is wanted.of:
            is_variant = value.of.kind in _VARIANT or library_name(value) == ARRAY
            if not is_variant:
                return min(self.same((value,), (wanted,)), IMPLICIT)
            variances = (_variance(value.of, name) for name in self.types.type_parameters(value.of))
            return min(map(self._variant, variances, value.arguments, wanted.arguments), default=IMPLICIT)
        if same := self.same((value,), (wanted,)):
            return min(same, IMPLICIT)
        if type(value) is Foreign:
            if type(wanted) is Foreign:
                return NO if is_interface(value) and wanted.type and not is_interface(wanted) else MAYBE
            if not (type(wanted) is Instance and wanted.of.is_library):
                return NO
            if library_name(wanted) == "Exception" and value.type:
                return IMPLICIT if value.type.endswith("Exception") else NO
            is_closed = wanted.of.has(forms.SEALED) or wanted.of.has(forms.STRUCT) or is_delegate(wanted.of)
            return NO if value.type and (is_closed or (is_interface(value) and not is_interface(wanted))) else MAYBE
        # The stub names only some of the interfaces of its types.
        is_outlined = library_name(value) not in ("", "Object")
        return MAYBE if is_outlined and type(wanted) is Foreign and is_interface(wanted) else NO

    def _variant(self, variance: str, passed: Values, wanted: Values) -> int:
        same = self.same(passed, wanted)
        if same == IDENTITY or any(map(self.types.is_struct, (*passed, *wanted))):
            return min(same, IMPLICIT)
        if variance == "out":
            return min(self.rate(passed, wanted, False), IMPLICIT)
        return min(self.rate(wanted, passed, False), IMPLICIT) if variance == "in" else same

    def same(self, first: Values, second: Values) -> int:
        """Tell whether two types are one: `IDENTITY`, `MAYBE` or `NO`."""
        return max((self._same(one, other) for one in first for other in second), default=MAYBE)

    def _same(self, one: Value, other: Value) -> int:
        match one, other:
            case Instance(), Instance() if one.of is other.of:
                return (
                    self._all(self.same, one.arguments, other.arguments)
                    if one.arguments and other.arguments
                    else IDENTITY
                )
            case TypeVariable(), TypeVariable():
                return IDENTITY if one.name == other.name else NO
            case Foreign(), Foreign() if one.type == other.type != "":
                return self._all(self.same, one.arguments, other.arguments)
            case Tuple(), Tuple():
                return self._all(self.same, one.arguments, other.arguments)
            case (Foreign(""), known) | (known, Foreign("")):
                return MAYBE if isinstance(known, Foreign | Tuple) or library_name(known) else NO
        return NO

    def _all(self, rate: Callable[[Values, Values], int], first: Sequence[Values], second: Sequence[Values]) -> int:
        return min(map(rate, first, second), default=IDENTITY) if len(first) == len(second) else NO

    def _user_defined(self, value: Value, wanted: Value) -> int:
        rating = NO
        for holder in (*self.types.supertypes(value), *self.types.not_null(wanted)):
            if type(holder) is Instance and not is_interface(holder):
                operators = self.members.own(holder.of, forms.CONVERSION, AS_CALLEE) or ()
                for operator in map(self.types.method_signature, self.members.bind(operators, holder, holder)):
                    if operator.parameters and (gives := self.rate(operator.returns, (wanted,), False)):
                        rating = max(rating, min(gives, self.rate((value,), operator.parameters[0], False), IMPLICIT))
        return rating

    def _collection(self, value: Collection, wanted: Value) -> int:
        if type(wanted) is not Instance:
            return MAYBE if type(wanted) is Foreign else NO
        is_enumerable = any(library_name(above) == "IEnumerable" for above in self.types.lineage(wanted))
        if library_name(wanted) == "String" or not (is_enumerable or library_name(wanted) in SPANS):
            return NO
        element = self.types.element(wanted, -1)
        return min([IMPLICIT, *(self.rate(item, element) for item in value.arguments)])

    def _function(self, function: Value, wanted: Value) -> int:
        """Rate a lambda or a method by its parameters alone. What a lambda returns depends on those."""
        signature = self.types.signature_of(wanted)
        if signature is None:
            if type(wanted) is Foreign:
                return NO if is_interface(wanted) else MAYBE
            has_own_type = type(function) is not Function or all(function.parameters)
            return (
                IMPLICIT
                if has_own_type and library_name(wanted) in ("Object", "Delegate", "LambdaExpression", "Expression")
                else NO
            )
        is_void = returns_nothing(signature)
        if type(function) is not Function:
            return self._method(function, signature)
        takes_any = forms.ANY_PARAMETERS in function.flags
        if not takes_any and not self._all(self.same, function.parameters, signature.parameters):
            return NO
        has_result = bool(self.project.bindings(function.file, function.scope, RETURNED))
        if forms.ASYNC in function.flags:
            if not is_void and any(library_name(task) not in ("Task", "ValueTask", "") for task in signature.returns):
                return NO
            is_void = is_void or any(library_name(result) == "Void" for result in self.awaited(signature))
        if is_void:
            return NO if has_result and forms.MAY_BE_VOID not in function.flags else IMPLICIT
        return IMPLICIT if has_result or forms.THROWS in function.flags else NO

    def _method(self, method: Value, wanted: Signature) -> int:
        function, own = entity_of(method), self.types.method_signature(method)
        parameters = (
            own.parameters[1:]
            if type(method) is Bound
            and method.member.has(forms.EXTENSION)
            and len(own.parameters) > len(wanted.parameters)
            else own.parameters
        )
        if function is None or len(parameters) != len(wanted.parameters):
            return NO
        if returns_nothing(own) != returns_nothing(wanted):
            return NO
        if function.definition.type_parameters:
            return IMPLICIT
        ratings = (self.rate(passed, taken, False) for passed, taken in zip(wanted.parameters, parameters, strict=True))
        return min(IMPLICIT, self.rate(own.returns, wanted.returns, False), *ratings)

    def results_of(self, function: Function) -> list[Values]:
        """Return the values of a lambda's first `return` statements."""
        returned = self.project.bindings(function.file, function.scope, RETURNED)[:_MOST_RESULTS]
        return [self.names.values_of(function.file, [binding]) for binding in returned]

    def natural_type(self, function: Function) -> Values:
        """Return the `Func` or `Action` that a lambda is where nothing else is expected of it."""
        results = self.results_of(function)
        result = self.common(results)
        is_void = not results or any(library_name(value) == "Void" for value in result)
        if forms.ASYNC in function.flags:
            return self.types.builtin(
                "Func", (*function.parameters, self.types.builtin("Task", () if is_void else (result,)))
            )
        return (
            self.types.builtin("Action", function.parameters)
            if is_void
            else self.types.builtin("Func", (*function.parameters, result))
        )

    def awaited(self, signature: Signature) -> Values:
        return union(map(self.types.awaited, signature.returns))

    def rate_result(self, function: Function, wanted: Values) -> int:
        """Rate what a lambda returns against the result of a delegate type. It is `IDENTITY` if they are the same."""
        signature = next(filter(None, map(self.types.signature_of, wanted)), None)
        if signature is None or returns_nothing(signature):
            return IMPLICIT
        expected = self.awaited(signature) if forms.ASYNC in function.flags else signature.returns
        results = self.results_of(function)
        if any(library_name(value) == "Void" for value in expected):
            return IMPLICIT if all(library_name(value) == "Void" for result in results for value in result) else NO
        if not expected and any(library_name(value) == "Void" for result in results for value in result):
            return NO
        return min((self.rate(result, expected) for result in results), default=IMPLICIT)

    def better(self, passed: Values, first: Values, second: Values) -> int:
        """Return 1 if `first` is the better type to convert an argument to, -1 if `second` is, and otherwise 0."""
        if not (passed and first and second):
            return 0
        value = passed[0]
        if type(value) is Function or is_function(value):
            return self._better_delegate(value, first, second)
        if type(value) is Collection:
            items = union(value.arguments[:1])
            ours, theirs = (self.types.element(wanted[0], -1) for wanted in (first, second))
            if self.same(ours, theirs) != IDENTITY:
                return self.better(items, ours, theirs)
        ours, theirs = self.rate(passed, first), self.rate(passed, second)
        if (ours == IDENTITY) != (theirs == IDENTITY):
            return 1 if ours == IDENTITY else -1
        if (
            library_name(value) != "Nullable"
            and (spans := _is_span(first) - _is_span(second))
            and min(ours, theirs) > MAYBE
        ):
            return spans
        narrower = self._narrower(first, second)
        # A conversion that may not exist does not win for being the narrower.
        return 0 if (ours if narrower > 0 else theirs) == MAYBE else narrower

    def _narrower(self, first: Values, second: Values) -> int:
        if order := (self.rate(first, second) > MAYBE) - (self.rate(second, first) > MAYBE):
            return order
        ours, theirs = (
            library_name(next(iter(self.types.not_null(wanted[0])), wanted[0])) for wanted in (first, second)
        )
        if ours in WIDER and theirs in WIDER:
            return (theirs in UNSIGNED) - (ours in UNSIGNED)
        if ours == theirs and ours in ("Task", "ValueTask"):
            results = argument(first[0], 0), argument(second[0], 0)
            return self._narrower(*results) if all(results) else 0
        return 0

    def _better_delegate(self, function: Value, first: Values, second: Values) -> int:
        ours, theirs = self.types.signature_of(first[0]), self.types.signature_of(second[0])
        if ours is None or theirs is None:
            return (theirs is None) - (ours is None) or self._narrower(first, second)
        if type(function) is not Function:
            return self._narrower(first, second)
        if returns_nothing(ours) or returns_nothing(theirs):
            return returns_nothing(theirs) - returns_nothing(ours)
        results = self.results_of(function)
        if forms.ASYNC not in function.flags:
            return self.better(union(results[:1]), ours.returns, theirs.returns)
        awaited = self.awaited(ours), self.awaited(theirs)
        is_void = [any(library_name(value) == "Void" for value in values) for values in awaited]
        return is_void[1] - is_void[0] or self.better(union(results[:1]), *awaited)

    def common(self, options: Iterable[Values]) -> Values:
        """Return the type among `options` to which the others convert."""
        found: Values = ()
        for option in options:
            if not option or type(option[0]) is Typeless:
                continue
            if not found or self.rate(found, option, False) > MAYBE >= self.rate(option, found, False):
                found = option
        return found


def returns_nothing(signature: Signature) -> bool:
    return any(library_name(value) == "Void" for value in signature.returns)


def _variance(generic: Entity, name: str) -> str:
    return next((word for word in ("in", "out") if generic.has(f"{word} {name}")), "")


def _is_span(values: Values) -> bool:
    return library_name(values[0]) in SPANS
