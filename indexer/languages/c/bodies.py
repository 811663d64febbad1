"""Ties declarations to their definitions, of which each platform may have its own."""

from __future__ import annotations

from collections.abc import Sequence

from ....core.code import SymbolKind
from ...extraction.expressions import Applied, Builtin, Defined, Expression, Special
from ...extraction.facts import DECLARATION, FILE_SCOPE, UNLISTED
from ...linking.calls import is_function
from ...linking.files import Entity, File
from ...linking.layout import shared_folders
from ...linking.memo import remembered
from ...linking.values import (
    Role,
)
from . import forms
from .forms import CONST, INTERNAL, PURE, RVALUE, SPECIALIZED, last_name
from .includes import best, doubt
from .overloads import OverloadResolver
from .platforms import build_of, is_source, platform_fit, stem
from .vantages import Vantage


class BodyResolver(OverloadResolver):
    def bodies(self, function: Entity, file: File, is_pinned: bool = False) -> tuple[list[Entity], Sequence[Entity]]:
        """The definitions that a use in `file` most likely reaches, and all that it may reach."""
        if not (function.has(DECLARATION) or (is_pinned and function.has(PURE))):
            return [function], ()
        every = self._bodies(function)
        if type(file) is Vantage:
            file.names.add(function.name)
            file.passed_over.update(one.file.path for one in every if len(every) > 1)
        elif function.file is not file and function.has(INTERNAL):
            every = [*every, *(one for one in self._unlisted(file, function.name) if _is_body_of(one, function))]
        if not every:
            return [function], ()
        if len(every) > 1 or every[0].has(INTERNAL):
            every = [one for one in every if one.file is file or not (is_source(one.file.path) and one.has(INTERNAL))]
        return best(every, lambda one: _likelihood(one, function, file)) or [function], every

    def implementations(self, function: Entity) -> tuple[Entity, ...]:
        return tuple(self.bodies(function, function.file)[0])

    @remembered
    def declarations(self, function: Entity) -> Sequence[Entity]:
        found = self._declarations(function)
        if self.holder(function) is not None:
            return found
        own = [one for one in found if one.file is function.file]
        others = [one for one in found if one.file is not function.file and not is_source(one.file.path)]
        return own + self.visible(others, function.file)

    @remembered
    def _declarations(self, definition: Entity) -> Sequence[Entity]:
        if cls := self.holder(definition):
            is_conversion = definition.name.startswith("operator ")
            key = forms.CONSTRUCTORS if definition.kind is SymbolKind.CONSTRUCTOR else definition.name
            found = self.declared_in(cls, key, Role.CALLEE) or (
                is_conversion and self.declared_in(cls, forms.CONVERSIONS, Role.CALLEE)
            )
            namesakes = [one for one in found or () if isinstance(one, Entity) and one.name == definition.name]
        elif definition.parent is not None and definition.parent.is_type:
            return ()
        else:
            listed = () if definition.has(UNLISTED) else self.project.named(definition.name)
            unlisted = self._unlisted(definition.file, definition.name)
            namesakes = [one for one in (*unlisted, *listed) if _is_same_name(one, definition)]
        declared = [one for one in namesakes if one.has(DECLARATION) or one.has(PURE)]
        declared = [one for one in declared if is_function(one) == is_function(definition)]
        if definition.has(INTERNAL) and is_source(definition.file.path):
            declared = [one for one in declared if one.file is definition.file]
        declared = [one for one in declared if not one.has(INTERNAL) or _can_share_statics(one, definition)]
        if definition.file.path.endswith(".c") or not is_function(definition):
            return declared
        count = len(definition.definition.parameters)
        declared = [one for one in declared if len(one.definition.parameters) == count]
        return best(declared, lambda one: _likeness(one, definition))

    @remembered
    def _bodies(self, declared: Entity) -> Sequence[Entity]:
        if declared.is_library:
            return ()
        cls = declared.parent if declared.parent is not None and declared.parent.is_type else None
        every = (*self.project.named(declared.name), *self._unlisted(declared.file, declared.name))
        namesakes = (one for one in every if not one.has(DECLARATION))
        if cls is not None:
            found = [
                one for one in namesakes if one.definition.bases and last_name(one.definition.bases[0]) == cls.name
            ]
        else:
            found = [one for one in namesakes if one.kind is not SymbolKind.MACRO and _is_same_name(one, declared)]
        found = [one for one in found if not one.is_type and one.kind is not SymbolKind.TYPE_ALIAS]
        if not self.overloading:
            return [one for one in found if is_function(one) == is_function(declared) and _can_define(one, declared)]
        return [one for one in found if declared in self._declarations(one)]

    def _unlisted(self, file: File, name: str) -> list[Entity]:
        """What a C source file keeps to itself."""
        bindings = self.project.bindings(file, FILE_SCOPE, name) if file.path.endswith(".c") else ()
        found = (file.entities[one.value.definition] for one in bindings if type(one.value) is Defined)
        return [one for one in found if one.has(UNLISTED)]


def spelling(written: Expression | None, with_const: bool = False) -> object:
    """A written type without its qualifiers, which a declaration and its definition may write differently."""
    if type(written) is Special and written.operands:
        inner = spelling(written.operands[0], with_const)
        return inner if written.form == CONST and not with_const else (written.form, inner)
    if type(written) is Builtin or type(written) is Applied:
        name = written.type if type(written) is Builtin else last_name(written)
        return name, *(spelling(one, with_const) for one in written.arguments)
    return last_name(written)


def _is_same_name(first: Entity, second: Entity) -> bool:
    """`using namespace` lets a definition leave out the start of its qualified name."""
    if first.file.facts.language not in ("c", "cpp"):
        return False
    shorter, longer = sorted((first.definition.qualified, second.definition.qualified), key=len)
    is_loose = "::" in shorter or first.has(forms.IN_MACRO_NAMESPACE) != second.has(forms.IN_MACRO_NAMESPACE)
    return shorter == longer or (is_loose and longer.endswith(f"::{shorter}"))


def _is_body_of(definition: Entity, declared: Entity) -> bool:
    return definition.kind is declared.kind and not definition.has(DECLARATION)


def _can_share_statics(first: Entity, second: Entity) -> bool:
    return first.file is second.file or not (is_source(first.file.path) and is_source(second.file.path))


def _can_define(definition: Entity, declared: Entity) -> bool:
    if not (definition.has(INTERNAL) or declared.has(INTERNAL)):
        return True
    is_mock = build_of(definition.file.path).is_auxiliary and not build_of(declared.file.path).is_auxiliary
    return not is_mock and _can_share_statics(definition, declared)


def _likelihood(definition: Entity, declared: Entity, file: File) -> tuple[object, ...]:
    path, home = definition.file.path, declared.file.path
    belongs = not build_of(path).is_auxiliary or build_of(home).is_auxiliary
    in_use = definition.file is file and not doubt(definition), platform_fit(path, file.path), -doubt(definition) // 2
    near = shared_folders(path, file.path), not definition.has(INTERNAL), -doubt(definition), shared_folders(path, home)
    named_alike = stem(path) == stem(home), stem(path).startswith(f"{stem(home)}_")
    return not definition.has(SPECIALIZED), *in_use, belongs, *near, build_of(path).native, *named_alike


def _likeness(declared: Entity, definition: Entity) -> tuple[int, ...]:
    pairs = list(zip(declared.definition.parameters, definition.definition.parameters, strict=True))
    return (
        sum(declared.has(trait) == definition.has(trait) for trait in (CONST, RVALUE)),
        sum(spelling(one.type) == spelling(other.type) for one, other in pairs),
        sum(spelling(one.type, with_const=True) == spelling(other.type, with_const=True) for one, other in pairs),
    )
