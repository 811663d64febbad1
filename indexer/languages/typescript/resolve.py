"""Resolves TypeScript and JavaScript. The layers below are lookup.py, members.py, calling.py and guards.py."""

from __future__ import annotations

from collections.abc import Iterator

from ....core.code import EdgeKind, SymbolKind
from ...extraction.expressions import Expression, Imported, Lambda, Member, Name, Result, Special, Typed
from ...extraction.facts import Site
from ...linking.calls import is_function, site_place
from ...linking.evaluation import VARIABLE_KINDS
from ...linking.files import Entity, File, Place
from ...linking.resolver import Target, in_repository
from ...linking.values import SELF, Bound, Instance, Module, Outside, Role, Value, Values, Variable, union
from .guards import GuardResolver
from .lookup import is_constructor_function
from .values import Extended, Predicate, Record, Shape, Tag, key_of
from .vocabulary import MEMBER, PROTOTYPE, Form


class TypeScriptResolver(GuardResolver):
    def evaluate(self, expression: Expression, place: Place) -> Values:
        if type(expression) is Lambda:
            owner = place.file.owner(expression.scope)
            if owner is not None and owner.definition.scope == expression.scope:
                self.project.definition(owner)
                return (owner,)
        return super().evaluate(expression, place)

    def special(self, expression: Special, place: Place) -> Values:
        operands, text = expression.operands, expression.text
        match expression.form, operands:
            case Form.LITERAL, _:
                return (Tag(text),)
            case Form.OBJECT, [Lambda(scope), *names]:
                spelled = tuple(name.name for name in names if isinstance(name, Name))
                return (Shape(tuple(self.typed(name, place) for name in names), place.file, scope, spelled),)
            case Form.ARGUMENT, [Result(site)]:
                return self.argument_type(place.file, site, int(text))
            case Form.EXTENDED, _:
                return (Extended(place.file, self._scope_of(text, place), text),)
            case Form.RECORD, _:
                return (Record(place, expression),)
            case Form.TUPLE, _:
                items = tuple(self.evaluate(item, place) for item in operands)
                return self.builtin("Array", (union(items), *items))
            case Form.SELF, _:
                cls = self.class_around(place)
                return (Variable(SELF, self.own_instance(cls)),) if cls else ()
            case Form.ALIAS, [Name() | Member() | Imported() as written]:
                return self.named(written, place)
            case Form.ALIAS, [written]:
                return self.typed(written, place)
            case Form.PREDICATE, [written]:
                return (Predicate((self.typed(written, place),), text),)
            case Form.LOOKED_UP, [owner, key]:
                return self._looked_up(self.typed(owner, place), self.typed(key, place))
            case ((Form.IS | Form.IS_NOT | Form.PASSED | Form.FAILED | Form.TAGGED | Form.NOT_TAGGED), _):
                return self.after_test(expression, place)
        return self._derived(expression, self.evaluate(operands[0], place), place) if operands else ()

    def call_targets(self, file: File, index: int) -> Iterator[Target]:
        """A variable or a field whose function is not known, such as a wrapped component, is itself the callee."""
        targets = list(super().call_targets(file, index))
        is_resolved = any(kind is not EdgeKind.REFERENCES for kind, _, _ in targets)
        kind = EdgeKind.REFERENCES if is_resolved else file.facts.sites[index].kind
        yield from ((kind if found is EdgeKind.REFERENCES else found, to, certain) for found, to, certain in targets)

    def use_targets(self, file: File, site: Site) -> Iterator[Target]:
        if isinstance(site.target, Typed):
            found = self.denote(site.target.type, site_place(file, site), Role.TYPE)
        elif isinstance(site.target, Imported):
            found = self.import_of(site.target, file)
        else:
            found = self.denote(site.target, site_place(file, site), Role.VALUE)
        if site.kind is EdgeKind.IMPORTS:
            yield from ((site.kind, one.path, True) for one in found if isinstance(one, Module))
        bodies = dict.fromkeys(body for entity in in_repository(found) for body in self.implementations(entity))
        yield from ((site.kind, body.id, True) for body in bodies)

    def definition_targets(self, entity: Entity) -> Iterator[Target]:
        yield from super().definition_targets(entity)
        if is_constructor_function(entity):
            bases = in_repository(base.of for base in self.bases(entity) if isinstance(base, Instance))
            yield from ((EdgeKind.INHERITS, base.id, True) for base in bases if base is not entity)

    def overridden(self, method: Entity) -> Iterator[Value]:
        key, parent = key_of(method), method.parent
        place = Place(method.file, method.definition.outer_scope)
        holder, in_prototype, _ = key.partition(f".{PROTOTYPE}.")
        if in_prototype:
            classes = (one for one in self.lookup(holder, place, Role.VALUE) if isinstance(one, Entity))
            for cls in classes:
                yield from filter(is_function, self.inherited(self.ancestors(cls), cls, method.name, Role.CALLEE))
        elif parent and parent.is_type and parent.definition.scope == place.scope:
            yield from dict.fromkeys(super().overridden(method)) if key.startswith(MEMBER) else ()
        else:  # In an object literal, it implements the member of the type that is expected there.
            for expected in (one for one in method.definition.bases if isinstance(one, Member)):
                for member in in_repository(self.denote(expected, place, Role.CALLEE)):
                    if member.parent and member.parent.kind in (SymbolKind.INTERFACE, SymbolKind.TYPE_ALIAS):
                        yield member

    def replaces(self, method: Entity, inherited: Bound) -> bool:
        """An interface may write a method as a field of function type."""
        return inherited.member.kind is SymbolKind.METHOD or inherited.member.kind in VARIABLE_KINDS

    def _derived(self, expression: Special, values: Values, place: Place) -> Values:
        match expression.form:
            case Form.VALUE:
                return values
            case Form.AWAITED:
                return self.awaited(values)
            case Form.INDEXED:
                return union(self.indexed(one, int(expression.text or -1)) for one in values)
            case Form.KEYED:
                found = self.member_values(values, expression.text)
                known = tuple(one for one in found if not isinstance(one, Outside))
                return known or union(self.indexed(one, -1) for one in values)
            case Form.SPREAD:
                return union(self.element(one, -1) for one in values)
            case Form.PARAMETER:
                return union(self.parameter_of(one, int(expression.text)) for one in values)
            case Form.RETURNED:
                return union(map(self.returned_by, values))
            case Form.INSTANCE:
                given = tuple(self.typed(written, place) for written in expression.operands[1:])
                return union(self._made_by(one, given) for one in values)
        return ()

    def _made_by(self, constructor: Value, arguments: tuple[Values, ...]) -> Values:
        signature = self.signature_of(constructor)
        return signature.returns if signature else self.instance_of(constructor, arguments)

    def _looked_up(self, owners: Values, keys: Values) -> Values:
        if keys and all(isinstance(key, Tag) for key in keys):
            return union(self.member_values(owners, key.text) for key in keys if isinstance(key, Tag))
        return union(self.indexed(owner, -1) for owner in owners)

    def _scope_of(self, name: str, place: Place) -> int:
        file, scope = place.file, place.scope
        while scope and not self.project.bindings(file, scope, name):
            scope = file.scopes[scope].parent
        return scope


RESOLVER = TypeScriptResolver
