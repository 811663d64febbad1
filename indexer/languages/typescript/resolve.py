"""Type resolution for TypeScript and JavaScript: types, members, overloads and calls."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import TypeGuard

from ....core.code import SymbolKind
from ...extraction.expressions import (
    SUPER,
    Either,
    Expression,
    Imported,
    Lambda,
    Member,
    Name,
    Result,
    Special,
    last_name,
)
from ...extraction.facts import CONSTRUCTS, DECLARATION, NONE, Site
from ...linking.calls import BaseCalls, BaseGenerics, BaseOverloads
from ...linking.files import Entity, File, Point, pair_arguments, site_point
from ...linking.interfaces import AS_CALLEE, AS_TYPE, AS_VALUE, NameRole, Part
from ...linking.memo import memoized
from ...linking.names import BaseEvaluator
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
    Module,
    Signature,
    TypeVariable,
    Value,
    Values,
    entity_of,
    is_function,
    is_open,
    substitute,
    type_map_of,
    union,
)
from .accounting import TypeScriptAccounting
from .barrels import Barrels
from .bundlers import Bundlers
from .finder import ModuleFinder
from .frameworks import AutoImports, VueInstances
from .modules import TypeScriptModules, TypeScriptNames, binding_key, has_role
from .structural import Structures
from .targets import TypeScriptTargets
from .values import AnyMember, CommentObject, Expando, LiteralType, ObjectType, Predicate, VueInstance
from .vocabulary import MEMBER, PROTOTYPE, STATIC_MEMBER, THIS, Form, Marker, Modifier

_ON_EVERY_OBJECT = frozenset({"toString", "valueOf", "hasOwnProperty", "toLocaleString", "isPrototypeOf"})
_ITERATORS = ("[Symbol.iterator]", "[Symbol.asyncIterator]")
_DEEPEST_PROMISE = 3
# The names of the functions that make a component of `() => import(…)`, and of projects' own wrappers of them.
_LAZY_LOADER = re.compile(r"^(?:lazy|dynamic|loadable)|AsyncComponent")


class TypeScriptTypes(BaseTypes):
    """Constructor functions, arrays, iterables, promises and call signatures."""

    members: TypeScriptMembers

    def resolve(self, written: Expression | None, point: Point) -> Values:
        if type(written) is Imported:
            return union(self.instance_of(found, ()) for found in self.evaluator.denote(written, point, AS_TYPE))
        found = super().resolve(written, point)
        if type(written) is Either:  # In `T | Promise<T>`, a promise must be unified with the second first.
            return tuple(sorted(found, key=lambda option: isinstance(option, TypeVariable)))
        return found

    def instance_of(self, named: Value, arguments: tuple[Values, ...]) -> Values:
        match named:
            case Entity(kind=SymbolKind.FUNCTION):
                return (Instance(named, arguments),)
            case Entity(kind=SymbolKind.CONSTANT) if binding_key(named).startswith(STATIC_MEMBER):
                return self.evaluator.contents(named)
            case Entity(kind=SymbolKind.TYPE_ALIAS):
                arguments = (*arguments, *[()] * len(named.definition.type_parameters))
            case Instance() | Foreign() | LiteralType() | CommentObject() | Signature() | ObjectType():
                return (named,)  # A name from a JSDoc comment is bound to its type, already resolved.
        return super().instance_of(named, arguments)

    def bases(self, cls: Entity) -> Iterable[Value]:
        return super().bases(cls) if cls.is_type else self.members.assigned_to(cls, Marker.BASE) or ()

    def element(self, collection: Value, position: int) -> Values:
        if isinstance(collection, TypeVariable):
            return union(self.element(bound, position) for bound in collection.bound)
        if _is_array(collection):
            items = collection.arguments
            return items[position + 1] if 0 <= position < len(items) - 1 else union(items[:1])
        if items := self.library_arguments(collection, "Iterable"):
            return items[0]
        if isinstance(collection, Instance | ObjectType):
            methods = (method for name in _ITERATORS for method in self.members.values((collection,), name))
            iterators = union(map(self.calls.returned_by, methods))
            return union(union(self.library_arguments(iterator, "Iterable")[:1]) for iterator in iterators)
        return ()

    def signature_of(self, value: Value) -> Signature | None:
        if isinstance(value, TypeVariable):
            return next(filter(None, map(self.signature_of, value.bound)), None)
        found = self.members.find(value, Marker.CALL, AS_VALUE) if type(value) in (Instance, ObjectType) else (value,)
        return next((signature for signature in found if isinstance(signature, Signature)), None)

    def indexed(self, collection: Value, position: int = -1) -> Values:
        """Return the type of `collection[position]`. The default position stands for any index."""
        if isinstance(collection, TypeVariable):
            return union(self.indexed(bound, position) for bound in collection.bound)
        found = self.members.values((collection,), Marker.INDEX)
        return self.element(collection, position) if position >= 0 or found in ((), EXTERNAL) else found

    def awaited(self, values: Values, depth: int = _DEEPEST_PROMISE) -> Values:
        """Return `values`, with each promise replaced by what it resolves to."""
        found: list[Values] = []
        for value in values:
            promised = self.library_arguments(value, "PromiseLike") if depth else ()
            found.append(self.awaited(promised[0], depth - 1) if promised else (value,))
        return union(found)

    def promise_of(self, values: Values) -> Values:
        return self.builtin("Promise", (self.awaited(values),))


class TypeScriptMembers(BaseMembers):
    """The members of classes, prototypes, objects and functions, whether declared or assigned."""

    names: TypeScriptNames
    vue: VueInstances

    @memoized
    def find(self, owner: Value, name: str, role: NameRole) -> Values:
        match owner:
            case Instance(cls):
                if cls.has(Modifier.COMPONENT):
                    return self.vue.in_component(cls, name)
                if name == "constructor" and role is AS_VALUE:
                    return (cls,)
                found = self.inherited(self.types.lineage(owner), owner, name, role)
                return found if found and found != EXTERNAL else self._undeclared(owner, name) or found
            case ObjectType():
                return self._in_object(owner, name) or self._undeclared(owner, name)
            case AnyMember():
                return _function_member(owner, name)
            case VueInstance(options):
                return self.vue.in_options(options, name)
            case CommentObject(point, written):
                properties = dict(zip(written.text.split("\n"), written.operands, strict=False))
                return self.types.resolve(properties.get(name), point)
            case Expando():
                return self._in_expando(owner, name) or ()
            case LiteralType():
                return union(self.find(string, name, role) for string in self.types.builtin("String"))
            case Entity(kind=SymbolKind.NAMESPACE):
                return self.names.in_namespace(owner, name, role) or (EXTERNAL if owner.is_library else ())
            case Entity(kind=SymbolKind.TYPE_ALIAS):
                return ()
            case Entity():
                return self._static(owner, name) or _function_member(owner, name)
            case Bound() | Closure() | Signature():
                return _function_member(owner, name) or EXTERNAL
            case Module() if name == "then":  # `import("./x").then(x => ...)`
                return union(self.find(promise, name, role) for promise in self.types.builtin("Promise", ((owner,),)))
        return super().find(owner, name, role)

    def own(self, cls: Entity, name: str, role: NameRole) -> Values | None:
        definition = self.project.definition(cls)
        has_body = cls.is_type and definition.scope != NONE
        found = self.names.under_key(cls.file, definition.scope, MEMBER + name) if has_body else None
        if found is not None or cls.is_library or cls.kind is SymbolKind.INTERFACE:
            return found
        return self._in_expando(Expando(cls.file, definition.outer_scope, f"{_path_of(cls)}.{PROTOTYPE}"), name)

    def bind(self, found: Values, holder: Instance, receiver: Value) -> Values:
        type_map = dict(self.types.type_arguments(holder))
        return super().bind(substitute(found, type_map) if type_map else found, holder, receiver)

    def values(self, owners: Values, name: str) -> Values:
        """Return what the member `name` of any of `owners` holds."""
        return union(self.evaluator.held(member) for owner in owners for member in self.find(owner, name, AS_VALUE))

    def assigned_to(self, owner: Entity, name: str) -> Values | None:
        """Return what `owner.name = ...` assigns, in the scope that defines `owner`."""
        return self._in_expando(Expando(owner.file, self.project.definition(owner).outer_scope, _path_of(owner)), name)

    def _undeclared(self, owner: Value, name: str) -> Values:
        """Return a member that comes from `Object`, from `Function` or from an index signature."""
        if name in _ON_EVERY_OBJECT:
            return EXTERNAL
        if name in (Marker.INDEX, Marker.CALL):
            return ()
        if (member := _function_member(owner, name)) and self.find(owner, Marker.CALL, AS_VALUE) not in ((), EXTERNAL):
            return member
        return self.find(owner, Marker.INDEX, AS_VALUE)

    def _in_object(self, owner: ObjectType, name: str) -> Values:
        type_map = tuple(zip(owner.type_parameters, owner.arguments, strict=True))
        found = self.names.under_key(owner.file, owner.scope, MEMBER + name)
        if found is None:
            sources = self.names.bound_to(owner.file, owner.scope, Marker.SPREAD)
            return self._in_spread(substitute(sources, dict(type_map)), name)
        members: list[Value] = []
        for member in substitute(found, dict(type_map)) if type_map else found:
            if isinstance(member, Entity) and member.kind in (SymbolKind.METHOD, SymbolKind.FIELD):
                self.project.definition(member)  # Records the dependency.
                member = Bound(member, owner, type_map)
            members.append(member)
        return tuple(members)

    def _in_expando(self, owner: Expando, name: str) -> Values | None:
        file, scope, path = owner.file, owner.scope, f"{owner.path}.{name}"
        found = self.names.under_key(file, scope, path)
        if found is None:
            return self._in_spread(self.names.bound_to(file, scope, f"{owner.path}.{Marker.SPREAD}"), name) or None
        return (*found, Expando(file, scope, path)) if any(isinstance(value, ObjectType) for value in found) else found

    def _in_spread(self, sources: Values, name: str) -> Values:
        """Return the member from the last of the spread objects that has it."""
        found = (self.find(source, name, AS_VALUE) for source in reversed(sources))
        return next((members for members in found if members and members != EXTERNAL), ())

    def _static(self, owner: Entity, name: str) -> Values:
        if name == PROTOTYPE:
            return (Instance(owner),)
        for ancestor in self.types.lineage(Instance(owner)):
            if not isinstance(ancestor, Instance):
                return EXTERNAL
            cls = ancestor.of
            declared = cls.is_type and self.names.under_key(cls.file, cls.definition.scope, STATIC_MEMBER + name)
            if found := declared or self.assigned_to(cls, name):
                return found
        return EXTERNAL if owner.is_library else ()


class TypeScriptOverloads(BaseOverloads):
    """Overload signatures. The first that applies is called, or else the last, and never the body behind them."""

    structures: Structures

    def choose(self, candidates: Values, file: File, site: Site) -> Values:
        if len(candidates) < 2:
            return candidates
        families: dict[object, list[Value]] = {}
        for callee in candidates:
            function, receiver = entity_of(callee), callee.receiver if isinstance(callee, Bound) else None
            key = function and (receiver, function.file, function.definition.outer_scope, binding_key(function))
            families.setdefault(key or callee, []).append(callee)
        chosen: list[Value] = []
        for family in families.values():
            signatures = {callee: found for callee in family if (found := entity_of(callee)) and self.competes(found)}
            applying = (callee for callee, function in signatures.items() if self.applies(function, file, site))
            chosen += [next(applying, [*signatures][-1])] if len(signatures) > 1 else signatures or family
        return tuple(chosen)

    def competes(self, entity: Entity) -> bool:
        return entity.has(DECLARATION) or entity.has(Modifier.SIGNATURE)

    def applies(self, function: Entity, file: File, site: Site) -> bool:
        is_spread = any(isinstance(argument, Special) and argument.form == Form.SPREAD for argument in site.arguments)
        if not (is_spread or self.takes(function, site)):
            return False
        for position, parameter in pair_arguments(function, site):
            wanted = self.types.parameter_type(function, parameter)
            passed = self.evaluator.evaluate(site.arguments[position], site_point(file, site))
            if wanted and passed and not any(self._may_pass(value, option) for value in passed for option in wanted):
                return False
        return True

    def _may_pass(self, argument: Value, parameter: Value) -> bool:
        """Tell whether an argument may fit. Types are structural, so only a different category rules it out."""
        if isinstance(parameter, TypeVariable):
            return not parameter.bound or any(self._may_pass(argument, bound) for bound in parameter.bound)
        if isinstance(parameter, Signature) and Predicate in map(type, parameter.returns):
            return not isinstance(argument, Closure) and Predicate in map(type, self.calls.returned_by(argument))
        return self.structures.may_pass(argument, parameter)


class TypeScriptOverrides(BaseOverrides):
    """Overrides in classes, in prototypes and in object literals."""

    names: TypeScriptNames
    structures: Structures

    def namesakes(self, function: Entity) -> Values:
        return self.names.under_key(function.file, function.definition.outer_scope, binding_key(function)) or ()

    def overridden(self, method: Entity) -> Iterator[Value]:
        key, parent = binding_key(method), method.parent
        point = Point(method.file, method.definition.outer_scope)
        holder, in_prototype, _ = key.partition(f".{PROTOTYPE}.")
        if in_prototype:
            for cls in self.names.lookup(holder, point, AS_VALUE):
                ancestors = self.types.ancestors(cls) if isinstance(cls, Entity) else ()
                yield from filter(is_function, self.members.inherited(ancestors, cls, method.name, AS_CALLEE))
        elif parent and parent.is_type and parent.definition.scope == point.scope:
            yield from dict.fromkeys(super().overridden(method)) if key.startswith(MEMBER) else ()
            if key.startswith(MEMBER) and parent.kind is SymbolKind.CLASS and not method.has(Modifier.PRIVATE):
                yield from self.structures.implemented_by(Instance(parent), method.name)
        elif key.startswith(MEMBER) and not method.has(Modifier.SIGNATURE):  # In an object literal.
            literal = ObjectType((), method.file, point.scope, ())
            yield from self.structures.served_by(literal, method.name, method.definition.bases)

    def can_replace(self, method: Entity, inherited: Entity) -> bool:
        # An interface may write a method as a field of function type.
        return inherited.kind is SymbolKind.METHOD or inherited.kind in VARIABLE_KINDS


class TypeScriptCalls(BaseCalls):
    """Calls of constructor functions, callable objects, generators and async functions."""

    types: TypeScriptTypes
    generics: TypeScriptGenerics
    vue: VueInstances
    constructed_role = AS_CALLEE

    def result(self, file: File, index: int) -> Values:
        site = file.facts.sites[index]
        if site.arguments and type(site.arguments[0]) is Lambda and _LAZY_LOADER.search(last_name(site.target)):
            loaders = self.evaluator.evaluate(site.arguments[0], site_point(file, site))
            if loaded := union(map(self.vue.loaded_by, loaders)):
                return loaded
        return super().result(file, index)

    def call(self, callee: Value, file: File, site: Site) -> Values:
        if site.kind is CONSTRUCTS and isinstance(callee, Entity) and callee.kind is SymbolKind.FUNCTION:
            return (Instance(callee),)
        if site.kind is CONSTRUCTS and isinstance(callee, Bound) and callee.member.name == "constructor":
            return (callee.receiver,)
        if isinstance(callee, Entity) and callee.is_library and callee.definition.qualified == "Promise.all":
            passed = self.evaluator.evaluate(site.arguments[0], site_point(file, site)) if site.arguments else ()
            return self.types.promise_of(union(map(self._all_awaited, passed)))
        if isinstance(callee, Instance | ObjectType | TypeVariable):
            return union(self.call(function, file, site) for function in self.callables(callee, file, site))
        if isinstance(callee, Entity) and callee.is_library and callee.definition.qualified == "Vue.defineStore":
            passed = self.evaluator.evaluate(site.arguments[-1], site_point(file, site)) if site.arguments else ()
            return (Signature((), union(map(self.vue.store_from, passed))),)
        if isinstance(callee, Signature) and any(map(is_open, callee.returns)):
            return substitute(callee.returns, self.generics.infer(callee, file, site, len(site.arguments)))
        return super().call(callee, file, site)

    @memoized
    def returns(self, function: Entity) -> Values:
        definition = self.project.definition(function)
        if definition.type is not None:
            return self.types.declared_type(function)
        if function.has(Modifier.COMPONENT):
            return (Instance(function),)
        if function.has(Modifier.GENERATOR):
            yielded = self.names.bound_to(function.file, definition.scope, Marker.YIELDED)
            return self.types.builtin("Generator", (yielded,))
        returned = super().returns(function)
        return self.types.promise_of(returned) if function.has(Modifier.ASYNC) else returned

    def returned_by(self, callee: Value) -> Values:
        if isinstance(callee, Closure) and self.project.bindings(callee.file, callee.scope, Marker.IS_ASYNC):
            return self.types.promise_of(super().returned_by(callee))
        if (entity := entity_of(callee)) and not is_function(entity) and not entity.is_type:
            return ()
        return super().returned_by(callee)

    def callables(self, callee: Value, file: File, site: Site) -> Values:
        """Return the functions or signatures through which a value is called."""
        if isinstance(callee, TypeVariable):
            return union(self.callables(bound, file, site) for bound in callee.bound)
        if isinstance(callee, Entity) and callee.is_type:
            types = tuple(self.types.resolve(written, site_point(file, site)) for written in site.type_arguments)
            constructors = self.members.find(Instance(callee, types), self.language.constructor_name, AS_CALLEE)
            return self.overloads.choose(constructors, file, site)
        if not isinstance(callee, Instance | ObjectType):
            return (callee,)
        signatures = [call for call in self.members.find(callee, Marker.CALL, AS_VALUE) if isinstance(call, Signature)]
        long_enough = [signature for signature in signatures if len(signature.parameters) >= len(site.arguments)]
        return tuple(sorted(long_enough, key=lambda signature: len(signature.parameters))[:1] or signatures[-1:])

    def _all_awaited(self, promises: Value) -> Values:
        items = promises.arguments if _is_array(promises) else (self.types.element(promises, -1),)
        return self.types.builtin("Array", tuple(map(self.types.awaited, items)))


class TypeScriptGenerics(BaseGenerics):
    """Inference through structural types, and the contextual types of arguments."""

    types: TypeScriptTypes
    calls: TypeScriptCalls

    def infer(self, callee: Value, file: File, site: Site, lambdas_before: int) -> dict[str, Values]:
        if not isinstance(callee, Signature):
            return super().infer(callee, file, site, lambdas_before)
        type_map: dict[str, Values] = {}
        for position, (options, argument) in enumerate(zip(callee.parameters, site.arguments, strict=False)):
            if position < lambdas_before or not isinstance(argument, Lambda):
                for wanted in filter(is_open, options):
                    self.unify(wanted, self.evaluator.evaluate(argument, site_point(file, site)), type_map)
        return type_map

    def unify(self, wanted: Value, passed: Values, type_map: dict[str, Values]) -> None:
        if len(passed) > 1 and _is_array(wanted) and len(wanted.arguments) > 1:  # The rows of a table all count.
            for position, options in enumerate(wanted.arguments[1:]):
                for option in filter(is_open, options):
                    self.unify(option, union(self.types.element(row, position) for row in passed), type_map)
        for value in passed if not isinstance(wanted, TypeVariable) else ():
            for options, inner in self._counterparts(wanted, value):
                for option in filter(is_open, options):
                    self.unify(option, inner, type_map)
        super().unify(wanted, passed, type_map)

    @memoized
    def argument_type(self, file: File, index: int, position: int) -> Values:
        """Return the type that a call expects at `position`, as far as the arguments before a callback tell."""
        site = file.facts.sites[index]
        found: list[Values] = []
        for reached in self.calls.callees(file, index):
            for callee in self.calls.callables(reached, file, site):
                if isinstance(callee, Signature):
                    type_map = self.infer(callee, file, site, position)
                    found.append(substitute(self.parameter_of(callee, position), type_map))
                elif is_function(callee) and (wanted := self._declared_parameter(callee, position)):
                    found.append(substitute(wanted, self.infer(callee, file, site, position)))
        return union(found)

    def parameter_of(self, function: Value, position: int) -> Values:
        """Return the type of the parameter at `position` of any callable value."""
        if signature := self.types.signature_of(function):
            return union(signature.parameters[position : position + 1])
        return substitute(self._declared_parameter(function, position), type_map_of(function))

    def _declared_parameter(self, callee: Value, position: int) -> Values:
        function = entity_of(callee)
        parameters = self.project.definition(function).parameters if function else ()
        if function is None or not parameters or (position >= len(parameters) and not parameters[-1].variadic):
            return ()
        return self.types.parameter_type(function, parameters[min(position, len(parameters) - 1)])

    def _counterparts(self, wanted: Value, passed: Value) -> Iterable[tuple[Values, Values]]:
        """Pair the parts of two structural types that must agree."""
        match wanted, passed:
            case Predicate(), Predicate():
                return zip(wanted.arguments, passed.arguments, strict=True)
            case ObjectType(), ObjectType() if (wanted.file, wanted.scope) == (passed.file, passed.scope):
                return zip(wanted.arguments, passed.arguments, strict=True)
            case Instance(), _ if _is_array(wanted):
                return [(item, self.types.element(passed, at)) for at, item in enumerate(wanted.arguments[1:])]
            case Instance(cls, [_, values]), ObjectType() | Instance() if cls.is_library and cls.name == "Record":
                return [(values, self.types.indexed(passed))]
        return ()


class TypeScriptEvaluator(BaseEvaluator):
    """Accessors, function expressions, and the forms in `Form`."""

    names: TypeScriptNames
    types: TypeScriptTypes
    members: TypeScriptMembers
    generics: TypeScriptGenerics
    guards: TypeGuards
    vue: VueInstances

    def denote(self, expression: Expression, point: Point, role: NameRole) -> Values:
        found = super().denote(expression, point, role)
        if len(found) < 2:
            return found
        # An import brings both the type and the value of a name.
        return tuple(value for value in found if not isinstance(value, Entity) or has_role(value, role))

    def owners(self, written: Expression, point: Point, role: NameRole) -> Values:
        for cls in self.names.lookup(THIS, point, AS_VALUE) if written == SUPER else ():
            if isinstance(cls, Entity):  # In a static method.
                nearest = self.types.ancestors(cls)[:1]
                return tuple(base.of for base in nearest if isinstance(base, Instance)) or EXTERNAL
        return super().owners(written, point, role)

    def evaluate(self, expression: Expression, point: Point) -> Values:
        if type(expression) is Lambda and (function := point.file.opener(expression.scope)):
            self.project.definition(function)  # Records the dependency.
            return (function,)
        return super().evaluate(expression, point)

    def held(self, denoted: Value) -> Values:
        entity = entity_of(denoted)
        if entity is None or entity.kind is not SymbolKind.METHOD:
            return super().held(denoted)
        if entity.has(Modifier.GETTER) or entity.has(Modifier.COMPUTED):
            return self.calls.returned_by(denoted)
        return () if entity.has(Modifier.SETTER) else (denoted,)

    def special(self, expression: Special, point: Point) -> Values:
        operands, text, resolve = expression.operands, expression.text, self.types.resolve
        match expression.form, operands:
            case Form.LITERAL, _:
                return (LiteralType(text),)
            case Form.OBJECT, [Lambda(scope), *names]:
                spelled = tuple(name.name for name in names if isinstance(name, Name))
                return (ObjectType(tuple(resolve(name, point) for name in names), point.file, scope, spelled),)
            case Form.ARGUMENT, [Result(site)]:
                return self.generics.argument_type(point.file, site, int(text))
            case Form.EXPANDO, _:
                scope = point.scope
                while scope and not self.project.bindings(point.file, scope, text):
                    scope = point.file.scopes[scope].parent
                return (Expando(point.file, scope, text),)
            case Form.COMMENT_OBJECT, _:
                return (CommentObject(point, expression),)
            case Form.TUPLE, _:
                items = tuple(self.evaluate(item, point) for item in operands)
                return self.types.builtin("Array", (union(items), *items))
            case Form.SELF, _:
                cls = self.names.class_around(point)
                return (TypeVariable(SELF, self.types.own_instance(cls)),) if cls else ()
            case Form.ALIAS, [Name() | Member() | Imported() as written]:
                return self.names.in_any_role(written, point)
            case Form.ALIAS, [written]:
                return resolve(written, point)
            case Form.PREDICATE, [written]:
                return (Predicate((resolve(written, point),), text),)
            case Form.INDEXED_ACCESS, [owner, key]:
                return self._indexed_access(resolve(owner, point), resolve(key, point))
            case ((Form.IS | Form.IS_NOT | Form.PASSED | Form.FAILED | Form.TAGGED | Form.NOT_TAGGED), _):
                return self.guards.narrow(expression, point)
        return self._apply(expression, self.evaluate(operands[0], point), point) if operands else ()

    def _apply(self, expression: Special, values: Values, point: Point) -> Values:
        """Evaluate a form that works on the `values` of its first operand."""
        match expression.form:
            case Form.VALUE:
                return values
            case Form.VUE_INSTANCE:
                return union(map(self.vue.instance_from, values))
            case Form.LOADED:
                return union(map(self.vue.component_in, values))
            case Form.TEMPLATE_NAME:
                return self.vue.in_template(values, expression.text, point.file)
            case Form.AWAITED:
                return self.types.awaited(values)
            case Form.INDEXED:
                found = union(self.types.indexed(value, int(expression.text or -1)) for value in values)
                return found if expression.text else (*found, *_any_members(values))
            case Form.KEYED:
                found = self.members.values(values, expression.text)
                known = tuple(value for value in found if not isinstance(value, External))
                if known and not any(isinstance(value, Signature) for value in known):
                    return known
                is_symbol = expression.text.startswith("[Symbol.")
                return (
                    *(known or union(map(self.types.indexed, values))),
                    *(() if is_symbol else _any_members(values)),
                )
            case Form.SPREAD:
                return union(self.types.element(value, -1) for value in values)
            case Form.PARAMETER:
                return union(self.generics.parameter_of(value, int(expression.text)) for value in values)
            case Form.RETURNED:
                return union(map(self.calls.returned_by, values))
            case Form.INSTANCE:
                arguments = tuple(self.types.resolve(written, point) for written in expression.operands[1:])
                return union(self._constructed_by(value, arguments) for value in values)
        return ()

    def _constructed_by(self, constructor: Value, arguments: tuple[Values, ...]) -> Values:
        signature = self.types.signature_of(constructor)
        return signature.returns if signature else self.types.instance_of(constructor, arguments)

    def _indexed_access(self, owners: Values, keys: Values) -> Values:
        if keys and all(isinstance(key, LiteralType) for key in keys):
            return union(self.members.values(owners, key.text) for key in keys if isinstance(key, LiteralType))
        return union(map(self.types.indexed, owners))


class TypeGuards(Part):
    """Narrowing by `instanceof`, `typeof`, type predicates and the tags of discriminated unions."""

    members: TypeScriptMembers

    def narrow(self, test: Special, point: Point) -> Values:
        """Return what the test's first operand can still be after the test."""
        values = self.evaluator.evaluate(test.operands[0], point)
        if len(values) < 2 and test.form not in (Form.IS, Form.PASSED):
            return values  # The other forms only rule possibilities out.
        tested = union(self.evaluator.evaluate(operand, point) for operand in test.operands[1:])
        if test.form in (Form.TAGGED, Form.NOT_TAGGED):
            is_known = tested and all(isinstance(tag, LiteralType) for tag in tested)
            return tuple(value for value in values if is_known and self._may_have_tag(value, test, tested)) or values
        if test.form in (Form.PASSED, Form.FAILED):
            guards = (guard for guard in tested if isinstance(guard, Predicate))
            tested = union(guard.arguments[0] for guard in guards if (guard.parameter == THIS) == (test.text == THIS))
        if tested and test.form in (Form.IS, Form.PASSED):
            return union(self._intersect(values, wanted) for wanted in tested)
        return tuple(value for value in values if not any(self._is_a(value, other) for other in tested)) or values

    def _intersect(self, values: Values, wanted: Value) -> Values:
        if narrower := tuple(value for value in values if self._is_a(value, wanted)):
            return narrower
        is_class = isinstance(wanted, Instance) and wanted.of.kind is not SymbolKind.INTERFACE
        return (wanted,) if is_class or any(self._is_a(wanted, value) for value in values) else (wanted, *values)

    def _is_a(self, value: Value, wanted: Value) -> bool:
        if isinstance(wanted, TypeVariable):
            return value == wanted or any(self._is_a(value, bound) for bound in wanted.bound)
        return self.types.seen_as(value, wanted.of) is not None if isinstance(wanted, Instance) else value == wanted

    def _may_have_tag(self, value: Value, test: Special, tags: Values) -> bool:
        held, is_equal = self.members.values((value,), test.text), test.form == Form.TAGGED
        return not held or any(not isinstance(tag, LiteralType) or (tag in tags) == is_equal for tag in held)


def _any_members(owners: Values) -> Iterator[AnyMember]:
    for owner in owners:
        is_own_class = isinstance(owner, Instance) and owner.of.kind is SymbolKind.CLASS and not owner.of.is_library
        if isinstance(owner, ObjectType | Module) or (is_own_class and isinstance(owner, Instance)):
            yield AnyMember(owner)


def _is_array(value: Value) -> TypeGuard[Instance]:
    """Tell whether a value is an array. A tuple is an array whose further type arguments are its items."""
    return isinstance(value, Instance) and value.of.is_library and value.of.name == "Array"


def _path_of(entity: Entity) -> str:
    """Return how code in its scope spells a definition: `Shop`, or `shop.Till`."""
    key = binding_key(entity)
    return key if key[:1].isidentifier() else entity.name


def _function_member(function: Value, name: str) -> Values:
    """Return `bind`, `call` or `apply` of a function. To call either of the last two is to call the function."""
    if name == "bind":
        return (Signature((), (function,)),)
    return (function,) if name in ("call", "apply") else ()


PARTS = Parts(
    names=TypeScriptNames,
    modules=TypeScriptModules,
    types=TypeScriptTypes,
    members=TypeScriptMembers,
    overloads=TypeScriptOverloads,
    overrides=TypeScriptOverrides,
    calls=TypeScriptCalls,
    generics=TypeScriptGenerics,
    evaluator=TypeScriptEvaluator,
    targets=TypeScriptTargets,
    accounting=TypeScriptAccounting,
    extra={
        "finder": ModuleFinder,
        "barrels": Barrels,
        "bundlers": Bundlers,
        "auto_imports": AutoImports,
        "guards": TypeGuards,
        "vue": VueInstances,
        "structures": Structures,
    },
)
