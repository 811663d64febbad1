"""Rust's values and calls, and the edges of impl blocks."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ....core.code import EdgeKind, SymbolKind
from ...extraction.expressions import Lambda, Special
from ...extraction.facts import RETURNED, Site
from ...linking.calls import is_function, site_place
from ...linking.files import Entity, File, Place
from ...linking.resolver import Target, in_repository
from ...linking.values import (
    Bound,
    Closure,
    Foreign,
    Instance,
    Outside,
    Role,
    Signature,
    Value,
    Values,
    Variable,
    argument,
    union,
)
from .choices import RustChoices, may_pass
from .members import Maker, trait_name
from .modules import Space, module_around
from .traits import impl_around, is_trait
from .vocabulary import TUPLE, Form, Modifier, impl_name

_FOREIGN: Values = (Foreign(),)


class RustResolver(RustChoices):
    # Values

    def special(self, expression: Special, place: Place) -> Values:
        form, operands, text = expression.form, expression.operands, expression.text
        if form == Form.MODULE_FILE:
            file = self.tree.child(module_around(Space(place.file, place.scope)), text)
            return (Space(file),) if file else ()
        if form == Form.MACRO:
            return self.macro(operands[0], text, place)
        if form == Form.PATH:
            return self.denote(operands[0], place, Role.TYPE)
        if form == Form.BLOCK and isinstance(operands[0], Lambda):
            return self.kept_in(place.file, operands[0].scope, RETURNED)
        if form == Form.INFERRED:
            return self._filled(self.typed(operands[0], place), self.evaluate(operands[1], place))
        values = self.evaluate(operands[0], place)
        if form == Form.FIELD:
            return union(self._part(shape, text, values) for shape in self.denote(operands[1], place, Role.TYPE))
        if form == Form.TRY:
            return union(self._unwrapped(value, (text,) if text else ("Option", "Result")) for value in values)
        if form == Form.AWAIT:
            return union(union(self.library_arguments(value, "Future")) or (value,) for value in values)
        if form == Form.OPERATOR:
            return union(self._output(value, text, ()) or (value,) for value in values)
        if form == Form.INDEX:
            return union(self._indexed(value, self.evaluate(operands[-1], place)) for value in values)
        return ()

    def held(self, denoted: Value) -> Values:
        """A struct or a variant with no fields is a value; with fields, it is a function."""
        if isinstance(denoted, Entity) and (denoted.kind is SymbolKind.CLASS or denoted.has(Modifier.VARIANT)):
            return (denoted,) if denoted.definition.parameters else self.instance_of(denoted, ())
        return super().held(denoted)

    def element(self, collection: Value, position: int) -> Values:
        if isinstance(collection, Foreign | Outside) and not argument(collection, 0):
            return _FOREIGN
        if position == -1:
            return union(
                self.library_arguments(collection, "Iterator") or self.library_arguments(collection, "IntoIterator")[:1]
            )
        return argument(collection, position + (position < 0)) if trait_name(collection) == TUPLE else ()

    def _part(self, shape: Value, name: str, values: Values) -> Values:
        shape = shape.of if isinstance(shape, Instance) else shape
        if not isinstance(shape, Entity):
            return ()
        if shape.is_library and values and all(isinstance(one, Foreign) and not one.arguments for one in values):
            return _FOREIGN
        if shape.definition.parameters:
            return union(self.field_type(shape, name, value) for value in values or _FOREIGN)
        owners = [one for one in values if isinstance(one, Instance) and one.of is shape] or self.instance_of(shape, ())
        return union(self.held(field) for owner in owners for field in self.members(owner, name, Role.VALUE))

    def _unwrapped(self, value: Value, wrappers: tuple[str, ...]) -> Values:
        return argument(value, 0) if trait_name(value) in wrappers else (value,)

    def _indexed(self, value: Value, index: Values) -> Values:
        for step in self.dereferenced(value):
            if found := self._output(step, "Index", index):
                is_slicing = isinstance(step, Instance) and step.of.is_library and "Range" in map(trait_name, index)
                return (step,) if is_slicing else found
        return (value,) if isinstance(value, Foreign) and not value.arguments else ()

    def _output(self, value: Value, trait: str, operand: Values) -> Values:
        """What an operator gives, by the `Output` of the impl that takes that operand."""
        traits = (one for one in self.traits_of(value) if trait_name(one) == trait)
        return union(argument(one, -1) for one in traits if may_pass(operand, argument(one, 0)))

    def _filled(self, written: Values, inferred: Values) -> Values:
        """Fills the `_` of a written type, by position: `Vec<_>` takes the items of whatever was collected."""
        if not written or not inferred or not isinstance(declared := written[0], Instance):
            return written or inferred
        source = inferred[0]
        for item in argument(source, 0)[:1] if trait_name(source) == "Collected" else ():
            if len(declared.arguments) > 1 and trait_name(item) == TUPLE:
                source = item
            elif trait_name(item) == declared.of.name and isinstance(
                source, Instance
            ):  # Into a `Result` or an `Option`.
                source = Instance(declared.of, ((Instance(source.of, (argument(item, 0),)),),))
        arguments = (self._filled(group, argument(source, at)) for at, group in enumerate(declared.arguments))
        return (Instance(declared.of, tuple(arguments)),)

    # Calls

    def call(self, callee: Value, file: File, site: Site) -> Values:
        place = site_place(file, site)
        if isinstance(callee, Maker):
            return (callee.type,)
        if isinstance(callee, Entity) and callee.kind is SymbolKind.MACRO:
            return self.kept_in(callee.file, callee.definition.scope, RETURNED)
        if isinstance(callee, Outside):  # A generic function from outside may hand the project's own values back.
            passed = union(self.evaluate(one, place) for one in site.arguments)
            return () if site.type_arguments or any(map(_holds_own, passed)) else _FOREIGN
        if site.kind is EdgeKind.CONSTRUCTS or (isinstance(callee, Entity) and not is_function(callee)):
            return self._built(callee, site, place)
        if isinstance(callee, Bound) and callee.member.is_library and callee.member.name == "collect":
            written = union(self.typed(one, place) for one in site.type_arguments)
            return self._filled(written, super().call(callee, file, site))
        return super().call(callee, file, site)

    def _built(self, shape: Value, site: Site, place: Place) -> Values:
        """A struct or a variant, with the type arguments that its fields reveal."""
        built = self.instance_of(shape, tuple(self.typed(one, place) for one in site.type_arguments))
        if len(built) != 1 or not isinstance(built[0], Instance) or built[0].arguments:
            return built
        cls, given = built[0].of, {}
        names = self.type_parameters(cls)
        for name, passed in zip(site.keywords or map(str, range(len(site.arguments))), site.arguments, strict=True):
            for wanted in self._part(shape, name, self.own_instance(cls)) if names else ():
                self.unify(wanted, self.evaluate(passed, place), given)
        return (Instance(cls, tuple(given.get(name, ()) for name in names)),)

    def unify(self, wanted: Value, passed: Values, given: dict[str, Values]) -> None:
        """`I: Iterator<Item = T>` and `F: Fn() -> T` learn `T` too."""
        if isinstance(wanted, Variable) and wanted.name not in given:
            super().unify(wanted, passed, given)
            for bound in wanted.bound if passed else ():
                self.unify(bound, passed, given)
        elif not isinstance(wanted, Variable):
            super().unify(wanted, passed, given)

    def signature_of(self, value: Value) -> Signature | None:
        for step in self.dereferenced(value):
            for one in step.bound if isinstance(step, Variable) else (step,):
                if isinstance(one, Signature):
                    return one
        return None

    def returned_by(self, callee: Value) -> Values:
        return (callee.type,) if isinstance(callee, Maker) else super().returned_by(callee)

    # Edges

    def constructors(self, cls: Entity, file: File, site: Site) -> Values:
        return ()

    def constructed(self, callee: Value) -> Iterable[Entity]:
        is_shape = isinstance(callee, Entity) and not is_function(callee)
        built = self.instance_of(callee, ()) if is_shape else (callee,)
        return [one.of for one in built if isinstance(one, Instance) and not is_trait(one)]

    def calls_to(self, callees: Values) -> Iterator[Target]:
        """Twins under `#[cfg]` are all called. Methods of several traits that nothing told apart are guesses."""
        functions = [one for one in in_repository(callees) if is_function(one)]
        blocks = [impl_around(one) for one in functions] if len(functions) > 1 else []
        certain = len({block.definition.bases for block in blocks if block}) < 2
        return ((EdgeKind.CALLS, function.id, certain) for function in functions)

    def use_targets(self, file: File, site: Site) -> Iterator[Target]:
        place = site_place(file, site)
        found = self.denote(site.target, place, Role.VALUE)
        if site.kind is EdgeKind.IMPORTS:
            found += self.denote(site.target, place, Role.TYPE)
            for module in (one for one in found if isinstance(one, Space) and one.file is not file):
                yield site.kind, module.file.owner_ids[module.scope], True
        yield from ((site.kind, entity.id, True) for entity in in_repository(found))

    def definition_targets(self, entity: Entity) -> Iterator[Target]:
        if entity.kind is SymbolKind.INTERFACE:
            yield from super().definition_targets(entity)
        elif entity.has(Modifier.IMPL) and not self._types_here(entity):
            yield from ((EdgeKind.INHERITS, trait.id, True) for trait in self.own_traits(entity))
        elif entity.is_type:
            blocks = (
                one for one in entity.file.by_name.get(impl_name(entity.name), ()) if entity in self._types_here(one)
            )
            yield from ((EdgeKind.INHERITS, trait.id, True) for block in blocks for trait in self.own_traits(block))
        elif entity.kind is SymbolKind.METHOD and (block := impl_around(entity)):
            declared = union(self.declared_in(one, entity.name, Role.VALUE) or () for one in self.own_traits(block))
            yield from ((EdgeKind.OVERRIDES, method.id, True) for method in in_repository(declared))

    def _types_here(self, block: Entity) -> list[Entity]:
        """An edge starts in its own file: at the type if that is there, and otherwise at the impl block."""
        types = (one.of for one in self.declared_type(block) if isinstance(one, Instance) and not is_trait(one))
        return [cls for cls in types if cls.file is block.file and block.name == impl_name(cls.name)]


def _holds_own(value: Value) -> bool:
    if isinstance(value, Instance) and not value.of.is_library:
        return True
    if isinstance(value, Instance | Foreign):
        return any(_holds_own(one) for group in value.arguments for one in group)
    return isinstance(value, Closure | Variable | Entity)


RESOLVER = RustResolver
