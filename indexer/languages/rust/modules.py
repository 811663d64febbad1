"""Rust's module tree: the file that a `mod` declaration leads to, and the module that a file belongs to."""

from __future__ import annotations

from collections.abc import Iterator

from ...extraction.expressions import Special
from ...extraction.facts import FILE_SCOPE, ScopeKind
from ...linking.files import File
from ...linking.layout import folders_above, join
from ...linking.memo import remembered
from ...linking.project import Project
from ...linking.values import Own
from .cargo import Cargo
from .vocabulary import module_key

_FOLDER_OWNERS = ("mod.rs", "lib.rs", "main.rs")
# Keeps a folder of thousands of one-file tests linear.
_MOST_NEIGHBOURS = 100


class Space(Own, frozen=True):
    """A module, or a block that holds items."""

    file: File
    scope: int = FILE_SCOPE


class ModuleTree:
    def __init__(self, project: Project) -> None:
        self.project = project
        self.memo = project.memo
        self.cargo = Cargo(project)

    def child(self, parent: Space, written: str) -> File | None:
        """A crate's root keeps its modules beside it under any name, so both places are tried."""
        folder, _, name = parent.file.path.rpartition("/")
        owner = parent.file.owner(parent.scope)
        inline = owner.definition.qualified.replace("::", "/") if owner and not owner.is_local else ""
        is_explicit = written.endswith(".rs")
        beside_only = name in _FOLDER_OWNERS or (is_explicit and not inline)
        for stem in ("",) if beside_only else (name.removesuffix(".rs"), ""):
            for tail in (written,) if is_explicit else (f"{written}.rs", f"{written}/mod.rs"):
                path = join(folder, f"{stem}/{inline}/{tail}")
                if path and path != parent.file.path and (file := self.project.file(path)):
                    return file
        return None

    @remembered
    def ancestry(self, space: Space) -> tuple[Space, ...]:
        """The module that holds `space` or is it, then each above, up to the crate's root."""
        found = [module_around(space)]
        while (parent := self._parent(found[-1])) and parent not in found:
            found.append(parent)
        return tuple(found)

    def _parent(self, module: Space) -> Space | None:
        if module.scope == FILE_SCOPE:
            return self._declarer(module.file)
        return module_around(Space(module.file, module.file.scopes[module.scope].parent))

    @remembered
    def _declarer(self, file: File) -> Space | None:
        for path in self._possible_declarers(file.path):
            other = self.project.file(path)
            for binding in self.project.bindings(other, FILE_SCOPE, module_key(file.path)) if other else ():
                space = Space(other or file, binding.written_in)
                if isinstance(binding.value, Special) and self.child(space, binding.value.text) is file:
                    return module_around(space)
        return None

    def _possible_declarers(self, path: str) -> Iterator[str]:
        """The usual places first. `#[path]` and crate roots under other names can be anywhere near."""
        package = self.cargo.package_of(path) if path else None
        roots = [] if package is None else self.cargo.declared_roots(package)
        if not path or path in roots or path.rpartition("/")[2] in ("lib.rs", "main.rs"):
            return
        above = [folder for folder in folders_above(path) if len(folder) >= len(package or "")]
        for folder in above:
            yield from (f"{folder}.rs", *(f"{folder}/{name}".lstrip("/") for name in _FOLDER_OWNERS))
        yield from roots
        for folder in above[:2]:
            neighbours = self.project.paths_in(folder)
            yield from sorted(neighbours) if len(neighbours) <= _MOST_NEIGHBOURS else ()


def module_around(space: Space) -> Space:
    scopes, index = space.file.scopes, space.scope
    while scopes[index].kind > ScopeKind.NAMESPACE:
        index = scopes[index].parent
    return Space(space.file, index)
