"""The arguments with which the repository instantiates a template, and the calls inside it that follow from them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from msgspec.structs import replace

from ...extraction.facts import CALLS, FILE_SCOPE, Site
from ...linking.caps import capped, note_cut
from ...linking.files import Entity, File, Point, site_point
from ...linking.interfaces import Part
from ...linking.layout import shared_folders
from ...linking.memo import memoized
from ...linking.mentions import MentionKind
from ...linking.values import Instance, TypeMap, Values, entity_of, is_function, is_open
from .forms import INSTANTIATIONS
from .names import CNames
from .platforms import build_of
from .templates import Templates
from .values import WAITING, Dependent, Evaluated

# A call that depends on a template's arguments also stays a guess, so these limits hide no caller.
_MOST_FILES = 30
_MOST_USES = 100
_MOST_INSTANTIATIONS = 16
_MOST_HANDOVERS = 4


class _Use(NamedTuple):
    arguments: TypeMap
    user: Entity | None
    """The definition that uses the template. If it is one too, the arguments may depend on its own."""


class Instantiations(Part):
    """The search backwards from a template to the types and calls that use it."""

    names: CNames
    templates: Templates

    def depends(self, denoted: Values, file: File, site: Site) -> bool:
        """Tell whether a call's name, or its choice among overloads, depends on a template's arguments."""
        if any(type(value) is Dependent for value in denoted):
            return True
        if len(denoted) < 2 or not _parameters_around(file.owner(site.scope)):
            return False
        point = site_point(file, site)
        passed = (value for written in site.arguments for value in self.evaluator.evaluate(written, point))
        return any(isinstance(value, WAITING) for value in passed)

    def instantiated(self, denoted: Values, file: File, site: Site) -> Iterator[tuple[Values, Site]]:
        """Yield what a call names in each instantiation of the template around it, with its arguments there."""
        owner, point, substitute = file.owner(site.scope), site_point(file, site), self.templates.substitute
        passed = [self.evaluator.evaluate(written, point) for written in site.arguments]
        defaults = tuple((name, ()) for name in _parameters_around(owner))
        for known in map(dict, self._of(owner, _MOST_HANDOVERS) or [defaults]):
            arguments = tuple(
                Evaluated("", values=substitute(values, known)) if any(map(is_open, values)) else written
                for written, values in zip(site.arguments, passed, strict=True)
            )
            yield substitute(denoted, known), replace(site, arguments=arguments)

    @memoized
    def _of(self, entity: Entity | None, handovers: int) -> tuple[TypeMap, ...]:
        """Return the instantiations of the templates in which a definition stands.

        Arguments are followed through at most `handovers` other templates, which also ends every cycle.
        """
        if entity is None or handovers < 0:
            return ()
        own, holder = self.project.definition(entity).type_parameters, self._holder(entity)
        inherited = self.project.definition(holder).type_parameters if holder and holder is not entity.parent else ()
        found: tuple[TypeMap, ...] = ()
        if len(own) > len(inherited):
            # A build often leaves out tests and examples, so they count only if nothing else uses the template.
            found = self._closed(self._uses(entity, False), handovers)
            found = found or self._closed(self._uses(entity, True), handovers)
        # A definition outside its class may give the class's parameters other names.
        renamed = tuple(zip(reversed(own), reversed(inherited), strict=False))
        return tuple(
            tuple((known | {name: known.get(other, ()) for name, other in renamed}).items())
            for known in map(dict, found or self._of(holder, handovers))
        )

    def _closed(self, uses: Iterable[_Use], handovers: int) -> tuple[TypeMap, ...]:
        """Return the distinct arguments of some uses, each as it is in the instantiations of its user."""
        found: dict[TypeMap, None] = {}
        for arguments, user in uses:
            is_waiting = any(is_open(value) for _, values in arguments for value in values)
            for known in map(dict, self._of(user, handovers - 1) if is_waiting else [()]):
                closed = tuple((name, self.templates.substitute(values, known)) for name, values in arguments)
                if any(values for _, values in closed):
                    found[closed] = None
                if len(found) == _MOST_INSTANTIATIONS:
                    note_cut(f"{_MOST_INSTANTIATIONS} instantiations of a template")
                    return tuple(found)
        return tuple(found)

    @memoized
    def _uses(self, template: Entity, is_auxiliary: bool) -> tuple[_Use, ...]:
        """Return the uses of a template in the nearest files that are, or are not, tests and examples."""
        is_called, own = is_function(template), template.file.path
        mention = (MentionKind.CALL if is_called else INSTANTIATIONS) + template.name
        paths = [path for path in self.project.paths_mentioning(mention) if build_of(path).is_auxiliary == is_auxiliary]
        paths.sort(key=lambda path: (path != own, -shared_folders(path, own)))
        loaded = map(self.project.file, capped(paths, _MOST_FILES, "files that use a template"))
        files = (file for file in loaded if file and file.facts.language == self.language.name)
        found = dict.fromkeys((self._calls if is_called else self._types)(template, files, mention))
        return tuple(use for use in found if not use.user or template not in (use.user, self._holder(use.user)))

    def _types(self, template: Entity, files: Iterable[File], mention: str) -> Iterator[_Use]:
        written = ((file, use) for file in files for use in self.project.bindings(file, FILE_SCOPE, mention))
        for file, use in capped([*written], _MOST_USES, "uses of a template"):
            for value in self.types.resolve(use.value, Point(file, use.written_in, use.start)):
                if isinstance(value, Instance) and value.of is template:
                    yield _Use(self.types.type_arguments(value), file.owner(use.written_in))

    def _calls(self, function: Entity, files: Iterable[File], mention: str) -> Iterator[_Use]:
        forms = {function, *self.overrides.declarations(function)}
        written = ((file, index) for file in files for index in self.project.mentions(file, mention))
        for file, index in capped([*written], _MOST_USES, "uses of a template"):
            site = file.facts.sites[index]
            if site.kind is not CALLS or forms.isdisjoint(map(entity_of, self.calls.denoted_at(file, index))):
                continue
            for callee in self.calls.callees(file, index):
                if (declared := entity_of(callee)) and declared in forms:
                    inferred = self.generics.infer(callee, file, site, len(site.arguments))
                    names = zip(function.definition.type_parameters, declared.definition.type_parameters, strict=False)
                    inferred |= {name: inferred.get(other, ()) for name, other in names}
                    yield _Use(tuple(inferred.items()), file.owner(site.scope))

    def _holder(self, entity: Entity) -> Entity | None:
        return self.names.declaring_class(entity) or entity.parent


def _parameters_around(entity: Entity | None) -> list[str]:
    found: list[str] = []
    while entity is not None:
        found += entity.definition.type_parameters
        entity = entity.parent
    return found
