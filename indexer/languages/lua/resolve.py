"""Lua's modules and tables. A variable at the top of a file stands for the table that it holds."""

from __future__ import annotations

from dataclasses import replace

from ....core.code import SymbolKind
from ...extraction.expressions import Defined
from ...extraction.facts import FILE_SCOPE, RETURNED
from ...linking.files import Entity, File, Point
from ...linking.interfaces import NameRole
from ...linking.memo import memoized
from ...linking.names import reaching
from ...linking.values import EXTERNAL, External, Foreign, Module, Value, Values, is_function, union
from ..scoped.extract import PRIVATE
from ..scoped.resolve import (
    SCOPED_PARTS,
    ScopedCalls,
    ScopedEvaluator,
    ScopedMembers,
    ScopedModules,
    ScopedNames,
    first,
)
from .accounting import LuaAccounting
from .extract import NIL

_SOURCES = ("/lua/", "/src/", "/lib/")


class LuaModules(ScopedModules):
    def imported(self, module: str, name: str, file: File) -> Values:
        """Find a module below the root, or below a folder that search paths commonly name."""
        stem = module.replace(".", "/")
        tails = f"{stem}.lua", f"{stem}/init.lua"
        found = union(self.files_ending_in(tail) for tail in tails)
        paths = [value.path for value in found if isinstance(value, Module)]
        roots = {path: path.removesuffix(tail) for path in paths for tail in tails if path.endswith(tail)}
        usual = (path for path, root in roots.items() if file.path.startswith(root) or f"/{root}".endswith(_SOURCES))
        return tuple(map(Module, usual)) or (External(module),)

    def in_file(self, file: File, path: str) -> Values:
        """Find a dotted path in a file. A variable stays itself when assigned again, and a function does not."""
        bindings = self.project.bindings(file, FILE_SCOPE, path)
        defined = self.names.values_of(file, [bound for bound in bindings if isinstance(bound.value, Defined)])
        return defined if defined and not any(map(is_function, defined)) else self.names.values_of(file, bindings)

    def in_global_table(self, table: str, name: str) -> Values:
        return tuple(entity for entity in self.defined_in(table, name) if not entity.has(PRIVATE))


class LuaNames(ScopedNames):
    modules: LuaModules
    null = NIL

    def in_one_scope(self, name: str, point: Point, role: NameRole) -> Values | None:
        file, index, at = point.file, point.scope, point.at
        every = self.project.bindings(file, index, name)
        if index == FILE_SCOPE:
            return self.modules.in_file(file, name) if every else self.modules.in_global_table("", name) or None
        return self.values_of(file, every) if reaching(every, at) else None


class LuaMembers(ScopedMembers):
    modules: LuaModules

    @memoized
    def find(self, owner: Value, name: str, role: NameRole) -> Values:
        if isinstance(owner, Module) and (file := self.project.file(owner.path)):
            returned = self.names.bound_to(file, FILE_SCOPE, RETURNED)
            own = self.modules.in_file(file, f"{RETURNED}.{name}")
            return own or union(self.find(value, name, role) for value in returned)
        if isinstance(owner, Entity):
            path = owner.definition.qualified
            own = first(self.modules.in_file(owner.file, f"{table}.{name}") for table in (path, f"{RETURNED}.{path}"))
            own = own or (() if owner.has(PRIVATE) else self.modules.in_global_table(path, name))
            held = () if own or is_function(owner) else self.evaluator.contents(owner)
            return own or union(self.find(value, name, role) for value in held)
        return EXTERNAL if isinstance(owner, Foreign | External) else ()


class LuaCalls(ScopedCalls):
    def called(self, denoted: Value) -> Values:
        return self._functions_in(denoted) or (denoted,)

    @memoized
    def _functions_in(self, holder: Value) -> Values:
        if isinstance(holder, Module) and (file := self.project.file(holder.path)):
            held = self.names.bound_to(file, FILE_SCOPE, RETURNED)
        elif isinstance(holder, Entity) and holder.kind is SymbolKind.CONSTANT:
            held = self.evaluator.contents(holder)
        else:
            return (holder,) if is_function(holder) else ()
        return union(map(self._functions_in, held))


class LuaEvaluator(ScopedEvaluator):
    modules: LuaModules

    def member_of(self, owner: Value, name: str, point: Point, role: NameRole) -> Values:
        if isinstance(owner, External):
            return self.modules.in_global_table(owner.name, name) or (External(f"{owner.name}.{name}"),)
        return self.members.find(owner, name, role)

    def held(self, denoted: Value) -> Values:
        return (denoted,)


PARTS = replace(
    SCOPED_PARTS,
    modules=LuaModules,
    names=LuaNames,
    members=LuaMembers,
    calls=LuaCalls,
    evaluator=LuaEvaluator,
    accounting=LuaAccounting,
)
