"""Finds the file that a script loads, when the search path that it runs with is not known."""

from __future__ import annotations

from ...linking.layout import join
from ...linking.project import Project
from ...linking.values import Module, Values


def files_ending_in(project: Project, tail: str) -> Values:
    paths = project.paths_called(tail.rpartition("/")[2])
    return tuple(Module(path) for path in sorted(paths) if f"/{path}".endswith(f"/{tail}"))


def file_beside(project: Project, script: str, relative: str) -> Values:
    path = join(script.rpartition("/")[0], relative)
    return (Module(path),) if path and project.has_file(path) else ()
