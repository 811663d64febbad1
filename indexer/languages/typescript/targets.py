"""The edges that the sites and definitions of TypeScript and JavaScript give."""

from __future__ import annotations

from collections.abc import Iterator

from ....core import ids
from ....core.code import EdgeKind, SymbolKind
from ...extraction.expressions import (
    Either,
    Imported,
    Lambda,
    Member,
    Name,
    Special,
)
from ...extraction.facts import CALLS, CONSTRUCTS, DECLARATION, REFERENCES, Site
from ...linking.files import Entity, File, site_point
from ...linking.interfaces import AS_CALLEE, AS_VALUE, EdgeTarget
from ...linking.memo import memoized
from ...linking.resolver import BaseTargets
from ...linking.values import (
    Instance,
    Module,
    Signature,
    Value,
    Values,
    entity_of,
    in_repository,
    is_function,
    union,
)
from .frameworks import VueInstances
from .modules import is_constructor_function
from .structural import Structures
from .values import AnyMember, ObjectType
from .vocabulary import Form, Modifier


class TypeScriptTargets(BaseTargets):
    """Edges to called variables, to types, to modules and to the bases of constructor functions."""

    structures: Structures
    vue: VueInstances

    def call_targets(self, file: File, index: int) -> Iterator[EdgeTarget]:
        """Yield a call's targets. A variable whose function is unknown, such as a wrapped component, is the callee."""
        targets = list(super().call_targets(file, index))
        site, callees = file.facts.sites[index], self.calls.callees(file, index)
        if len(callees) > 1 and len({function.name for function in in_repository(filter(is_function, callees))}) > 1:
            # A variable or a table that holds several functions calls only one of them.
            targets = [(kind, to, sure and kind is not CALLS) for kind, to, sure in targets]
        targets += [(CALLS, getter.id, True) for getter in _computed(self.calls.denoted_at(file, index))]
        if all(kind is REFERENCES for kind, _, _ in targets):
            targets = [(site.kind, to, sure) for _, to, sure in targets]
        for callee in callees:
            if type(callee) is AnyMember:
                targets += self._stored_in(callee.owner, site.kind)
        if type(site.target) is Member and self._has_unnamed_type(file, site, site.target, callees):
            targets.append((CALLS, ids.open_call(site.target.name), False))
        return iter(targets)

    def _has_unnamed_type(self, file: File, site: Site, member: Member, callees: Values) -> bool:
        """Tell whether a method is known only from a type such as `{ send(): void }`, which nothing can implement."""
        if not callees or not all(type(callee) is Signature or _is_signature(callee) for callee in callees):
            return False
        owners = self.evaluator.owners(member.owner, site_point(file, site), AS_CALLEE)
        types = (owner.file.owner(owner.scope) for owner in owners if isinstance(owner, ObjectType))
        return any(named is None or named.kind is not SymbolKind.TYPE_ALIAS for named in types)

    @memoized
    def _stored_in(self, owner: ObjectType | Instance | Module, kind: EdgeKind) -> tuple[EdgeTarget, ...]:
        """Return a guess for each function or class that `owner[key]` may be."""
        found = (self.members.find(owner, name, AS_VALUE) for name in self.structures.member_names(owner))
        stored = (union(map(self.evaluator.held, members)) for members in found)
        entities = dict.fromkeys(entity for values in stored for entity in in_repository(values))
        wanted = (SymbolKind.CLASS,) if kind is CONSTRUCTS else (SymbolKind.FUNCTION, SymbolKind.METHOD)
        bodies = (entity for entity in entities if entity.kind in wanted and not entity.has(DECLARATION))
        return tuple((kind, body.id, False) for body in bodies)

    def use_targets(self, file: File, site: Site) -> Iterator[EdgeTarget]:
        target = site.target
        found = self.modules.import_of(target, file) if isinstance(target, Imported) else self.referenced(file, site)
        if site.kind is EdgeKind.IMPORTS:
            yield from ((site.kind, module.path, True) for module in found if isinstance(module, Module))
        bodies = (body for entity in in_repository(found) for body in self.overrides.implementations(entity))
        for body in dict.fromkeys(bodies):
            yield CALLS if body.has(Modifier.COMPUTED) else site.kind, body.id, True

    def unresolved(self, file: File, site: Site) -> Iterator[EdgeTarget]:
        """Yield a guess for a call on an unknown receiver, which a name in a Vue template also is."""
        if type(site.target) is Name and self.vue.is_template_name(site.target.name, site_point(file, site)):
            return iter([(CALLS, ids.open_call(site.target.name), False)])
        return super().unresolved(file, site)

    def definition_targets(self, entity: Entity) -> Iterator[EdgeTarget]:
        """Yield a definition's targets. To fit a type is not to inherit from it, so that edge is not certain."""
        yield from super().definition_targets(entity)
        if entity.kind is SymbolKind.FUNCTION:
            yield from ((EdgeKind.OVERRIDES, member.id, True) for member in self.structures.stood_for_by(entity))
        if is_constructor_function(entity):
            yield from self.base_targets(entity)
        elif entity.kind is SymbolKind.CLASS:
            yield from ((EdgeKind.INHERITS, other.id, False) for other in self.structures.fitted_by(Instance(entity)))
        elif entity.kind is SymbolKind.CONSTANT and (literal := _object_literal(entity)):
            yield from ((EdgeKind.INHERITS, other.id, False) for other in self.structures.fitted_by(literal))


def _computed(values: Values) -> list[Entity]:
    return [entity for entity in in_repository(values) if entity.has(Modifier.COMPUTED)]


def _is_signature(value: Value) -> bool:
    return (entity := entity_of(value)) is not None and entity.has(Modifier.SIGNATURE)


def _object_literal(variable: Entity) -> ObjectType | None:
    """Return the object literal that a variable starts with, if it does."""
    value = variable.definition.value
    match value.options[-1] if isinstance(value, Either) and value.options else value:
        case Special(Form.OBJECT, [Lambda(scope), *_]):
            return ObjectType((), variable.file, scope, ())
    return None
