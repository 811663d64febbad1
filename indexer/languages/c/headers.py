"""From a name to what it denotes in C, which has one namespace for the whole repository."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from ....core.code import SymbolKind
from ...extraction.facts import DECLARATION, FILE_SCOPE
from ...linking.files import Entity, File
from ...linking.memo import remembered
from ...linking.values import AS_TYPE, Role, Values
from .forms import UNDEFINED
from .includes import doubt, nearest_headers
from .lookup import TYPE_NAMES, NameLookup, not_found
from .platforms import is_source
from .vantages import Vantage, vantages


class HeaderLookup(NameLookup):
    def free(self, name: str, file: File, namespace: str, role: Role) -> Values:
        if self.overloading:
            return super().free(name, file, namespace, role)
        if type(file) is not Vantage:
            return self._free_in_c(name, file, role)
        file.names.add(name)
        return self.in_c(name, file, role)

    @remembered
    def _free_in_c(self, name: str, file: File, role: Role) -> Values:
        return self.in_c(name, file, role)

    def in_c(self, name: str, file: File, role: Role) -> Values:
        """Loads as few files as it can: in a kernel, thirty headers may define one name."""
        own = () if type(file) is Vantage else self.own_definitions(file, name, role)
        for one in own:
            if not (one.has(DECLARATION) or doubt(one)):
                return self.settle(own, role)
        declared: Sequence[Entity]
        paths, declared = self.offered(name, role)
        if len(paths) > 1 or file.path in paths:
            declared = [
                one for path in self._likeliest(name, role, paths, file) for one in self._declared_in(path, name, role)
            ]
        if not own and type(file) is not Vantage and name in file.scopes[FILE_SCOPE].names:
            own = self.own_definitions(file, name, AS_TYPE) if all(one.kind in TYPE_NAMES for one in declared) else own
        included = () if type(file) is Vantage else self.in_included_sources(name, file, role)
        if len(declared) == 1 and not (own or included):
            return (declared[0],)
        others = declared or [one for one in self.namesakes(name, role) if one.file is not file]
        if type(file) is Vantage and not declared:
            file.passed_over.update(one.file.path for one in others)
        namesakes = list(dict.fromkeys((*own, *others, *(() if declared else included))))
        return self.settle(self.visible(namesakes, file), role) or not_found(name, role)

    @remembered
    def offered(self, name: str, role: Role) -> tuple[tuple[str, ...], Sequence[Entity]]:
        """The headers that define a name. If that is one, also what it defines."""
        paths = tuple([path for path in self.project.find_defining(name) if not is_source(path)])
        return paths, self._declared_in(paths[0], name, role) if len(paths) == 1 else ()

    def _likeliest(self, name: str, role: Role, paths: Sequence[str], file: File) -> Collection[str]:
        if type(file) is not Vantage and (steps := self.steps_to(paths, file)):
            if reached := [path for path in steps if path != file.path]:
                return reached
            return self._nearest_to(file, name, role, [path for path in paths if path != file.path])
        area, folder = vantages(file.path)
        nearest = self._nearest(name, role, area, area is folder) or self._nearest(name, role, folder, True)
        if type(file) is Vantage:
            file.passed_over.update(path for path in paths if path not in nearest)
        return nearest

    @remembered
    def _nearest(self, name: str, role: Role, vantage: Vantage, is_exact: bool) -> Sequence[str]:
        """Nothing, if it depends on where in the vantage's folder a file lies."""
        paths = self.offered(name, role)[0]
        if not is_exact and any(path.startswith(vantage.folder) for path in paths):
            return ()
        return self._nearest_to(vantage, name, role, paths)

    def _nearest_to(self, file: File, name: str, role: Role, paths: Sequence[str]) -> Sequence[str]:
        def doubt_in(path: str) -> int:
            return min(
                (3 if one.has(UNDEFINED) else doubt(one) for one in self._declared_in(path, name, role)), default=4
            )

        return nearest_headers(paths, file.path, doubt_in)

    def _declared_in(self, path: str, name: str, role: Role) -> Sequence[Entity]:
        """Outside the role of a type, a type counts only if nothing else has the name: it may stand in a cast."""
        found = [one for one in self.project.named_at(path, name) if self.is_global(one, role)]
        if len(found) == 1 and not found[0].is_type:
            return found
        return [one for one in found if role is AS_TYPE or one.kind not in TYPE_NAMES] or [
            one for one in found if one.kind is SymbolKind.TYPE_ALIAS
        ]
