"""The matching of C and C++ declarations with their definitions, and of virtual methods with their overrides."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ....core.code import SymbolKind
from ...extraction.expressions import Applied, Builtin, Expression, Special, last_name
from ...extraction.facts import DECLARATION, UNLISTED, Parameter
from ...linking.files import Entity, File
from ...linking.interfaces import AS_CALLEE
from ...linking.layout import shared_folders
from ...linking.memo import memoized
from ...linking.types import BaseOverrides
from ...linking.values import Bound, Method, Value, best, is_function, unbind
from . import forms
from .foreign_heads import ForeignHeads
from .forms import CONST, FUNCTION, IN_MACRO_NAMESPACE, INTERNAL, MACRO, PURE, RVALUE, SPECIALIZED, VIRTUAL
from .modules import CModules, ProbeFile, rarity
from .names import CNames
from .platforms import build_of, is_source, platform_fit, stem


class COverrides(BaseOverrides):
    """Virtual methods, and declarations, of which each platform may have its own definition."""

    names: CNames
    modules: CModules
    foreign_heads: ForeignHeads

    def overridden(self, method: Entity) -> Iterator[Value]:
        return super().overridden(method) if method.parent and method.parent.is_type else iter(())

    def replaces(self, method: Entity, inherited: Bound) -> bool:
        return super().replaces(method, inherited) and (method.has(VIRTUAL) or bool(self._is_virtual(inherited.member)))

    def can_replace(self, method: Entity, inherited: Entity) -> bool:
        return super().can_replace(method, inherited) and method.has(CONST) == inherited.has(CONST)

    def same_parameter(self, method: Method, own: Parameter, inherited: Method, other: Parameter) -> bool:
        """Tell whether two parameters are spelled or resolve alike. A type that is not known matches any."""
        if _spelling(own.type) == _spelling(other.type) or not (wanted := self.seen_type(inherited, other)):
            return True
        return self.types.parameter_type(unbind(method), own) in (wanted, ())

    def implementations(self, function: Entity) -> tuple[Entity, ...]:
        return tuple(self.bodies(function, function.file)[0])

    def bodies(self, function: Entity, file: File, is_pinned: bool = False) -> tuple[list[Entity], Sequence[Entity]]:
        """Return the definitions that a use in `file` most likely reaches, and all that it may reach."""
        if not (function.has(DECLARATION) or (is_pinned and function.has(PURE))):
            return [function], ()
        every = self._all_bodies(function)
        if not every and function.kind is FUNCTION and not function.is_library:
            every = self.foreign_heads.named(function.name, file)
        if type(file) is ProbeFile:
            file.names.add(function.name)
            file.passed_over.update(body.file.path for body in every if len(every) > 1)
        elif function.file is not file and function.has(INTERNAL):
            own = self._unlisted(file, function.name)
            every = [*every, *(body for body in own if body.kind is function.kind and not body.has(DECLARATION))]
        every = [body for body in every if body.file is file or not (body.has(INTERNAL) and is_source(body.file.path))]
        return best(every, lambda body: _likelihood(body, function, file)) or [function], every

    @memoized
    def declarations(self, function: Entity) -> Sequence[Entity]:
        found = self._all_declarations(function)
        if names := self.foreign_heads.true_names(function):
            found = [other for name, _ in names for other in self.project.named(name) if other.has(DECLARATION)]
        if self.names.declaring_class(function) is not None:
            return found
        own = [entity for entity in found if entity.file is function.file]
        others = [entity for entity in found if entity.file is not function.file and not is_source(entity.file.path)]
        return own + self.modules.visible(others, function.file)

    @memoized
    def _is_virtual(self, method: Entity) -> bool:
        """Tell whether a method is virtual. The memo ends the cycle when specializations inherit from each other."""
        return method.has(VIRTUAL) or any(True for _ in self.overridden(method))

    @memoized
    def _all_declarations(self, body: Entity) -> Sequence[Entity]:
        """Return the declarations that match a definition, whether or not its file includes them."""
        if cls := self.names.declaring_class(body):
            key = forms.CONSTRUCTORS if body.kind is SymbolKind.CONSTRUCTOR else body.name
            members = self.names.declared_in(cls, key, AS_CALLEE)
            if not members and body.name.startswith("operator "):
                members = self.names.declared_in(cls, forms.CONVERSIONS, AS_CALLEE)
            found = [member for member in members or () if isinstance(member, Entity) and member.name == body.name]
        elif body.parent is not None and body.parent.is_type:
            return ()
        else:
            listed = () if body.has(UNLISTED) else self.project.named(body.name)
            found = [other for other in (*self._unlisted(body.file, body.name), *listed) if _is_same_name(other, body)]
        found = [other for other in found if other.has(DECLARATION) or other.has(PURE)]
        found = [other for other in found if is_function(other) == is_function(body)]
        if body.has(INTERNAL) and is_source(body.file.path):
            found = [other for other in found if other.file is body.file]
        found = [other for other in found if not other.has(INTERNAL) or _can_share_statics(other, body)]
        if body.file.path.endswith(".c") or not is_function(body):
            return found
        found = [other for other in found if len(other.definition.parameters) == len(body.definition.parameters)]
        return best(found, lambda declared: _similarity(declared, body))

    @memoized
    def _all_bodies(self, declared: Entity) -> Sequence[Entity]:
        """Return the definitions that match a declaration, on any platform."""
        if declared.is_library:
            return ()
        namesakes = (*self.project.named(declared.name), *self._unlisted(declared.file, declared.name))
        found = [body for body in namesakes if not (body.has(DECLARATION) or body.is_type)]
        found = [body for body in found if body.kind is not MACRO and body.kind is not SymbolKind.TYPE_ALIAS]
        if (cls := declared.parent) is not None and cls.is_type:
            found = [body for body in found if cls.name in map(last_name, body.definition.bases[:1])]
        else:
            found = [body for body in found if _is_same_name(body, declared)]
        if self.language.overloading:
            return [body for body in found if declared in self._all_declarations(body)]
        return [body for body in found if is_function(body) == is_function(declared) and _can_define(body, declared)]

    def _unlisted(self, file: File, name: str) -> list[Entity]:
        """Return the definitions of a name that a `.c` file keeps to itself."""
        found = self.modules.defined_in(file, name) if file.path.endswith(".c") else ()
        return [entity for entity in found if entity.has(UNLISTED)]


def _spelling(written: Expression | None, with_const: bool = False) -> object:
    """Return a written type without its qualifiers, which a declaration and its definition may write differently."""
    if type(written) is Special and written.operands:
        inner = _spelling(written.operands[0], with_const)
        return inner if written.form == CONST and not with_const else (written.form, inner)
    if type(written) is Builtin or type(written) is Applied:
        name = written.type if type(written) is Builtin else last_name(written)
        return name, *(_spelling(argument, with_const) for argument in written.arguments)
    return last_name(written)


def _is_same_name(first: Entity, second: Entity) -> bool:
    """Compare qualified names. `using namespace` lets a definition leave out the start of its own."""
    if first.file.facts.language not in ("c", "cpp"):
        return False
    shorter, longer = sorted((first.definition.qualified, second.definition.qualified), key=len)
    is_loose = "::" in shorter or first.has(IN_MACRO_NAMESPACE) != second.has(IN_MACRO_NAMESPACE)
    is_loose = is_loose or (first.has(IN_MACRO_NAMESPACE) and stem(first.file.path) == stem(second.file.path))
    return shorter == longer or (is_loose and longer.endswith(f"::{shorter}"))


def _can_share_statics(first: Entity, second: Entity) -> bool:
    return first.file is second.file or not (is_source(first.file.path) and is_source(second.file.path))


def _can_define(body: Entity, declared: Entity) -> bool:
    if not (body.has(INTERNAL) or declared.has(INTERNAL)):
        return True
    is_mock = build_of(body.file.path).is_auxiliary and not build_of(declared.file.path).is_auxiliary
    return not is_mock and _can_share_statics(body, declared)


def _likelihood(body: Entity, declared: Entity, file: File) -> tuple[object, ...]:
    """Rank a definition by how likely a use of `declared` in `file` is to reach it."""
    path, home = body.file.path, declared.file.path
    belongs = not build_of(path).is_auxiliary or build_of(home).is_auxiliary
    in_use = body.file is file and not rarity(body), platform_fit(path, file.path), -rarity(body) // 2
    near = shared_folders(path, file.path), not body.has(INTERNAL), -rarity(body), shared_folders(path, home)
    named_alike = stem(path) == stem(home), stem(path).startswith(f"{stem(home)}_")
    return not body.has(SPECIALIZED), *in_use, belongs, *near, build_of(path).native, *named_alike


def _similarity(declared: Entity, body: Entity) -> tuple[int, ...]:
    """Rank a declaration by how closely its signature matches that of a definition with as many parameters."""
    pairs = list(zip(declared.definition.parameters, body.definition.parameters, strict=True))
    return (
        sum(declared.has(trait) == body.has(trait) for trait in (CONST, RVALUE)),
        sum(_spelling(own.type) == _spelling(other.type) for own, other in pairs),
        sum(_spelling(own.type, with_const=True) == _spelling(other.type, with_const=True) for own, other in pairs),
    )
