"""The values of C#'s expressions."""

from __future__ import annotations

from ....core.code import SymbolKind
from ...extraction.expressions import (
    Applied,
    Builtin,
    Defined,
    Expression,
    Lambda,
    Member,
    Name,
    Result,
    Special,
    last_name,
)
from ...extraction.facts import RETURNED
from ...linking.files import Entity, Point
from ...linking.interfaces import AS_CALLEE, AS_TYPE, AS_VALUE, NameRole
from ...linking.names import BaseEvaluator
from ...linking.values import (
    EXTERNAL,
    FOREIGN,
    Bound,
    Foreign,
    Instance,
    SuperProxy,
    Value,
    Values,
    entity_of,
    is_function,
    substitute,
    type_name,
    union,
    union_of,
)
from . import forms
from .calls import CSharpCalls
from .candidates import CandidateSearch
from .conversions import WIDER, Conversions
from .matches import Argument
from .names import CSharpModules, CSharpNames, namespace_scope
from .overloads import OverloadResolution
from .projects import Projects
from .types import CSharpTypes, is_interface, is_type_name
from .values import Collection, Function, Path, Tuple, Typeless, TypeName, library_name

_TYPELESS = frozenset({forms.NULL.form, forms.DEFAULT.form, forms.NEW.form})
_SHIFTS = ("<<", ">>", ">>>")
_PROMOTED = ("Int32", "UInt32", "Int64", "UInt64", "Single", "Double", "Decimal")


class CSharpEvaluator(BaseEvaluator):
    """Generic names, extension properties, operators, and the forms that `forms.py` lists."""

    modules: CSharpModules
    names: CSharpNames
    types: CSharpTypes
    calls: CSharpCalls
    candidates: CandidateSearch
    conversions: Conversions
    resolution: OverloadResolution
    projects: Projects

    def denote(self, expression: Expression, point: Point, role: NameRole) -> Values:
        if type(expression) is Name:
            return self.names.lookup(expression.name, point, role)
        if type(expression) is not Applied:
            return super().denote(expression, point, role)
        arguments = tuple([self.types.resolve(argument, point) for argument in expression.arguments])
        found = self.generic(expression, point, role)
        types = (
            value for named in found if not is_function(named) for value in self.types.instance_of(named, arguments)
        )
        return tuple(map(TypeName, types)) or found

    def generic(self, written: Applied, point: Point, role: NameRole) -> Values:
        """Return the generic type or the methods that `Name<…>` means."""
        base, key = written.base, forms.generic_name(last_name(written), len(written.arguments))
        found = self.denote(Member(base.owner, key) if type(base) is Member else Name(key), point, AS_TYPE)
        if role is AS_TYPE or any(map(entity_of, found)):
            return found
        return tuple(filter(is_function, self.denote(base, point, AS_VALUE))) or found

    def evaluate(self, expression: Expression, point: Point) -> Values:
        if type(expression) is Applied:
            return self.denote(expression, point, AS_VALUE)
        return super().evaluate(expression, point)

    def held(self, denoted: Value) -> Values:
        if type(denoted) is Bound and is_type_name(denoted):
            return tuple(map(TypeName, self.types.instance_of(denoted, ())))
        return super().held(denoted)

    def member(self, written: Member, point: Point, role: NameRole) -> Values:
        owners = self.denote(written.owner, point, role) if role is AS_TYPE else self.evaluate(written.owner, point)
        found = self.members_of(owners, written.name, role)
        if found != EXTERNAL:
            return found
        if type(written.owner) is Name and type(owners[0]) is Entity:
            # A namespace may have the name of a type, and be the nearer of the two.
            namespace = self.modules.as_namespace(written.owner.name, point.file, namespace_scope(point))
            found = self.modules.in_path(namespace, written.name, role)
            is_enclosing = any(written.owner.name in outer.split(".") for outer in namespace.inside)
            if role is AS_TYPE or is_enclosing or type(found[0]) is Entity:
                return found
        if role is AS_TYPE:
            return ()
        return self._extension_member(owners, written.name, point) or self.calls.foreign_result(owners, None, point)

    def _extension_member(self, owners: Values, name: str, point: Point) -> Values:
        """Return an extension property, or the extension methods that are named without being called."""
        if not self.modules.extensions_named(name):
            return ()
        receiver = union(self.types.instance_of(owner, ()) or (owner,) for owner in owners)
        for group in self.modules.extensions(point.file, namespace_scope(point), name):
            properties = tuple(member for member in group if not is_function(member))
            if matches := self.resolution.select(properties, [Argument(receiver, is_receiver=True)]):
                return tuple(Bound(match.function, receiver[0], tuple(match.type_map.items())) for match in matches)
            if not properties and not any(map(self.calls.may_be_foreign, owners)):
                return tuple(Bound(method, receiver[0]) for method in group)
        return ()

    def special(self, expression: Special, point: Point) -> Values:
        form, operands = expression.form, expression.operands
        if form in _TYPELESS:
            return (Typeless(form),)
        match form, operands:
            case forms.NULLABLE, (written,):
                return union_of(self.types.nullable, self.types.resolve(written, point))
            case forms.LAMBDA, (Lambda(scope), *written):
                parameters = tuple([self.types.resolve(parameter, point) for parameter in written])
                return (Function(point.file, scope, parameters, expression.text),)
            case forms.SCOPED, (Lambda(scope),):
                return self.names.bound_to(point.file, scope, RETURNED)
            case forms.TYPE_OBJECT, _:
                return self.evaluate(Builtin("Type"), point)
            case forms.TYPE_NAME, (written,):
                return tuple(map(TypeName, self.types.resolve(written, point)))
            case forms.INHERITED_BOUND, (Defined(method),):
                return self._inherited_bound(point.file.entities[method], int(expression.text))
            case forms.ATTRIBUTE, (written,):
                return self._attribute(written, point)
            case forms.INDEXED, (Result(site),):
                return self._indexed(site, point)
            case forms.GLOBAL, _:
                return (Path("", project=self.projects.of(point.file)),)
        return self._combine(form, [self.evaluate(operand, point) for operand in operands], expression.text)

    def _combine(self, form: str, operands: list[Values], text: str) -> Values:
        match form:
            case forms.NOT_NULL:
                return union_of(self.types.not_null, operands[0])
            case forms.TYPE_OF | forms.BY_REFERENCE | forms.LITERAL:
                return operands[0]
            case forms.PARAMETER | forms.RETURN_TYPE:
                signatures = filter(None, map(self.types.signature_of, operands[0]))
                if form == forms.RETURN_TYPE:
                    return union(signature.returns for signature in signatures)
                return union(values for signature in signatures for values in signature.parameters[int(text) :][:1])
            case forms.AWAIT:
                return union_of(self.types.awaited, operands[0])
            case forms.TUPLE:
                return (Tuple(tuple(operands), tuple(text.split(","))),)
            case forms.COLLECTION:
                return (Collection(tuple(operands)),)
            case forms.COMMON:
                return self.conversions.common(operands)
            case forms.COALESCE:
                return self.conversions.common((union_of(self.types.not_null, operands[0]), operands[1]))
            case forms.OPERATOR:
                return self._operator(text, operands)
            case forms.QUERY:
                return union(self._query(source, operands[1]) for source in operands[0])
            case forms.CONSTRUCTORS:
                return union_of(self._chained_constructors, operands[0])
        return ()

    def _inherited_bound(self, method: Entity, position: int) -> Values:
        """Return the constraints that an override takes from above. Its parameters' types are not known yet."""
        own, cls = method.definition, method.parent
        for above in self.types.ancestors(self.modules.whole(cls)) if cls and cls.is_type else ():
            for other in self.members.own(above.of, method.name, AS_CALLEE) or () if type(above) is Instance else ():
                if type(other) is Entity and len(other.definition.parameters) == len(own.parameters):
                    variables = self.types.type_variables(other)
                    if len(variables) == len(own.type_parameters) and type(above) is Instance:
                        return substitute(variables[position].bound, dict(self.types.type_arguments(above)))
        return ()

    def _attribute(self, written: Expression, point: Point) -> Values:
        base = written.base if type(written) is Applied else written
        name = last_name(base) + "Attribute"
        longer: Expression = Member(base.owner, name) if type(base) is Member else Name(name)
        found = self.types.resolve(Applied(longer, written.arguments) if type(written) is Applied else longer, point)
        if any(type(value) is Instance for value in found):
            return found
        plain = self.types.resolve(written, point)
        is_attribute = any(
            type_name(above).endswith("Attribute") for value in plain for above in self.types.supertypes(value)
        )
        return plain if is_attribute else found

    def _indexed(self, index: int, point: Point) -> Values:
        """Return `a[i]`. With a range, that is a slice of the same type, unless an indexer takes ranges."""
        site = point.file.facts.sites[index]
        candidates = self.candidates.at(point.file, index)
        if candidates and site.arguments == (Builtin("Range"),):
            return candidates.receiver
        return self.calls.result(point.file, index)

    def _operator(self, operator: str, operands: list[Values]) -> Values:
        """Return the result of a unary or a binary operator, which is nullable if an operand is."""
        result = self._unlifted(operator, [union_of(self.types.not_null, operand) for operand in operands])
        is_lifted = any(library_name(value) == "Nullable" for operand in operands for value in operand)
        return union_of(self.types.nullable, result) if is_lifted else result

    def _unlifted(self, operator: str, operands: list[Values]) -> Values:
        if operator in _SHIFTS and operands[0] and library_name(operands[0][0]) in WIDER:
            operands = operands[:1]
        names = [library_name(values[0]) if values else "" for values in operands]
        if operator == "+" and "String" in names:
            return self.types.builtin("String")
        if operator == "-" and names == ["UInt32"]:
            return self.types.builtin("Int64")
        if all(name in WIDER for name in names):
            promoted = (name for name in names if name in _PROMOTED)
            return self.types.builtin(max(promoted, key=_PROMOTED.index, default="Int32"))
        left, right = operands[0], operands[-1]
        declared = union(self.members.find(value, f"operator{operator}", AS_CALLEE) for value in (*left, *right))
        if matches := self.resolution.select(declared, [*map(Argument, operands)]):
            return union(substitute(self.types.declared_type(match.function), match.type_map) for match in matches)
        is_difference = operator == "-" and len(operands) == 2 and left == right
        if is_difference and any(type(value) is Instance and value.of.kind is SymbolKind.ENUM for value in left):
            return self.types.builtin("Int32")
        if left and type(left[0]) is Foreign and left != right:
            return FOREIGN if all(map(self.calls.is_outside, left)) else ()
        # Enums, booleans, pointers and delegates keep their type.
        return () if names[0] in WIDER else left

    def _query(self, source: Value, selected: Values) -> Values:
        """Return the type of a query over `source`, which keeps the kind of its source if that has its own methods."""
        known = set(map(library_name, self.types.supertypes(source)))
        if type(source) is Instance and len(source.arguments) == 1 and "IEnumerable" not in known:
            return (Instance(source.of, (selected,)),)
        return self.types.builtin("IQueryable" if "IQueryable" in known else "IEnumerable", (selected,))

    def _chained_constructors(self, value: Value) -> Values:
        lineage = self.types.lineage(value.instance)[1:2] if type(value) is SuperProxy else (value,)
        return union(self.candidates.constructors_of(cls) for cls in lineage if not is_interface(cls))
