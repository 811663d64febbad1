"""C# project files: which project a file belongs to, which code that project sees, and the usings that it adds."""

from __future__ import annotations

import html
import re
from collections.abc import Iterable, Iterator
from functools import reduce
from typing import NamedTuple

from ...extraction.expressions import Builtin, Expression, Member, Name, Special
from ...linking.files import Entity, File
from ...linking.interfaces import Part
from ...linking.layout import folder_of, folders_above, join, shared_folders
from ...linking.memo import memoized
from ...linking.values import best
from . import forms

_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_ITEM = re.compile(r"<(Using|ProjectReference|Compile|Import)\s([^<>]*)>")
_ATTRIBUTE = re.compile(r"""\b(\w+)\s*=\s*(?:"([^"]*)"|'([^']*)')""")
_IMPLICIT_USINGS = re.compile(r"<ImplicitUsings>\s*(?:enable|true)", re.IGNORECASE)
_SHARED_SETTINGS = ("Directory.Build.props", "Directory.Build.targets")
_OWN_FOLDER = re.compile(r"\$\(MSBuild(?:ThisFile|Project)Directory\)/?")
_PATH = re.compile(r"(?:global::)?(\w+(?:\.\w+){0,30})")
# A project may declare its own types and extensions in these namespaces.
_DEFAULT_NAMESPACES = "System System.Collections.Generic System.IO System.Linq System.Threading System.Threading.Tasks"
_WEB_NAMESPACES = (
    "Microsoft.AspNetCore.Builder Microsoft.AspNetCore.Hosting Microsoft.AspNetCore.Http Microsoft.AspNetCore.Routing "
    "Microsoft.Extensions.Configuration Microsoft.Extensions.DependencyInjection Microsoft.Extensions.Hosting "
    "Microsoft.Extensions.Logging"
)

# How near a project is to a file of the repository.
OWN, REFERENCED, UNRELATED = 2, 1, 0


class Settings(NamedTuple):
    usings: tuple[Special, ...] = ()
    references: tuple[str, ...] = ()
    """The folders of the projects that it refers to."""
    included: tuple[str, ...] = ()
    """The starts of the paths that it compiles besides those in its folder."""


class Projects(Part):
    """The reader of `.csproj` files. A project is named by its folder, and None stands for the code outside any."""

    @memoized
    def around(self, folder: str) -> str | None:
        """Return the project that holds a folder."""
        if any(path.endswith(".csproj") for path in self.project.paths_in(folder)):
            return folder
        return self.around(folder_of(folder)) if folder else None

    def of(self, file: File) -> str | None:
        return self.around(folder_of(file.path))

    def nearness(self, project: str | None, path: str) -> int:
        other = self.around(folder_of(path))
        if other == project or path.startswith(self.settings(project).included):
            return OWN
        if other is None or project is None or other in self.settings(project).references:
            return REFERENCED
        return REFERENCED if other in self._referenced(project) else UNRELATED

    def nearest(self, entities: Iterable[Entity], project: str | None) -> list[Entity]:
        """Return the definitions that a project sees best, among some of one name."""

        def rank(entity: Entity) -> tuple[int, ...]:
            nearness = self.nearness(project, entity.file.path)
            cls = entity.parent if entity.has(forms.EXTENSION) else entity
            is_public = cls is not None and forms.INTERNAL not in self.project.definition(cls).traits
            return (
                (nearness,)
                if nearness == OWN
                else (nearness, is_public, shared_folders(entity.file.path, f"{project}/"))
            )

        return best(entities, rank)

    @memoized
    def _referenced(self, project: str) -> frozenset[str]:
        found, pending = {project}, [project]
        while pending:
            fresh = set(self.settings(pending.pop()).references) - found
            found |= fresh
            pending += fresh
        return frozenset(found)

    @memoized
    def settings(self, project: str | None) -> Settings:
        """Read a project's files. Conditions are not evaluated, so every item counts."""
        if project is None:
            return Settings()
        usings: list[Special] = []
        references, included = [], []
        for path, text in self._files(project):
            if _IMPLICIT_USINGS.search(text):
                usings += (_using({}, name) for name in _DEFAULT_NAMESPACES.split())
            if "Microsoft.NET.Sdk.W" in text:
                usings += (_using({}, name) for name in _WEB_NAMESPACES.split())
            for tag, item in _items(text):
                for written in filter(None, map(str.strip, item.get("Include", "").split(";"))):
                    if tag == "Using":
                        usings.append(_using(item, written))
                    elif tag == "ProjectReference":
                        references += self._projects_at(written, path, project)
                    elif start := _locate(written, path, project):
                        included.append(start.partition("*")[0])
        outside = (start for start in included if not start.startswith(f"{project}/"))
        return Settings(tuple(usings), tuple(references), tuple(outside))

    def _projects_at(self, written: str, settings_file: str, project: str) -> list[str]:
        """Return the folder of a project that is referred to. Where its path holds a variable, its name decides."""
        path = _locate(written, settings_file, project)
        if path and self.project.has_file(path):
            return [folder_of(path)]
        return [folder_of(found) for found in self.project.paths_called(re.split(r"[\\/)]", written)[-1])]

    def _files(self, project: str) -> Iterator[tuple[str, str]]:
        """Yield the path and the text of a project's file, and of the files that it imports."""
        pending = [path for path in self.project.paths_in(project) if path.endswith(".csproj")]
        pending += (
            join(folder, name) or ""
            for folder in folders_above(pending[0] if pending else "")
            for name in _SHARED_SETTINGS
        )
        seen = set(pending)
        while pending:
            path = pending.pop()
            text = _COMMENT.sub("", self.project.text(path) or "")
            yield path, text
            imported = {_locate(item.get("Project", ""), path, folder_of(path)) for _, item in _items(text)}
            fresh = sorted(other for other in imported if other and other not in seen)
            seen.update(fresh)
            pending += fresh


def _items(text: str) -> Iterator[tuple[str, dict[str, str]]]:
    for tag, written in _ITEM.findall(text):
        yield tag, {name: html.unescape(double or single) for name, double, single in _ATTRIBUTE.findall(written)}


def _locate(written: str, settings_file: str, folder: str) -> str | None:
    """Return the path that a setting names, which is relative to `folder` unless it says otherwise."""
    start = folder_of(settings_file) if "ThisFile" in written else folder
    return join(start, _OWN_FOLDER.sub("", written.replace("\\", "/"))) if written else None


def _using(item: dict[str, str], written: str) -> Special:
    found = _PATH.match(written)
    first, *rest = found[1].split(".") if found else [""]
    start: Expression = Builtin(forms.KEYWORD_TYPES[first]) if first in forms.KEYWORD_TYPES else Name(first)
    path = reduce(Member, rest, start)
    if alias := item.get("Alias"):
        return Special(forms.USING_ALIAS, (path,), alias)
    return Special(forms.USING_STATIC if item.get("Static", "").lower() == "true" else forms.USING, (path,))
