"""A pytest plugin that writes a truth file from the functions that a package's calls reach while its tests run.

    cd PROJECT
    PYTHONPATH=ANCHORLINE/bench/oracles pytest -p trace_calls --trace-package src/flask --trace-out flask.json

It needs Python 3.11 and the project's own test environment. A call counts when the function that ran has the name that
is written at the call site, which leaves out constructors, callbacks and the wrappers of decorators.
"""

from __future__ import annotations

import ast
import json
import sys
import threading
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from types import CodeType, FrameType
from typing import Any

import pytest

Site = tuple[str, int | None, int | None]
"""A call's file, and the line and column at which it ends."""
Question = tuple[int, str]
"""A caller's index, and a name that it calls."""


class Package:
    """The functions and call sites that are written in a package."""

    def __init__(self, folder: Path) -> None:
        self.functions: list[dict[str, Any]] = []
        self.sites: dict[Site, Question] = {}
        self._namesakes: dict[tuple[str, ...], list[int]] = defaultdict(list)
        self._by_first_line: dict[tuple[str, int], list[int]] = {}
        for file in sorted(folder.resolve().rglob("*.py")):
            try:
                self._read(ast.parse(file.read_bytes()), file, None, (str(file),))
            except SyntaxError as error:
                print(f"Skipped {file}: {error}", file=sys.stderr)

    def functions_of(self, code: CodeType) -> list[int]:
        """Return the function that `code` came from, with its namesakes in the same scope, such as overloads."""
        return self._by_first_line.get((_real_path(code.co_filename), code.co_firstlineno), [])

    def family(self, receiver: type | None, name: str) -> Iterator[int]:
        """Yield the methods called `name` that a call through the same declaration could reach."""
        pending = [base for base in getattr(receiver, "__mro__", ()) if self._methods(base, name)]
        while pending:
            cls = pending.pop()
            yield from self._methods(cls, name)
            pending += type.__subclasses__(cls)

    def _methods(self, cls: type, name: str) -> list[int]:
        member = vars(cls).get(name)
        code = getattr(getattr(member, "__func__", member), "__code__", None)
        return self.functions_of(code) if code else []

    def _read(self, node: ast.AST, file: Path, caller: int | None, scope: tuple[str, ...]) -> None:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            caller, scope = len(self.functions), (*scope, node.name)
            start = min(part.lineno for part in (node, *node.decorator_list))
            path = file.relative_to(Path.cwd().resolve()).as_posix()
            self.functions.append({"path": path, "name": node.name, "start": start, "end": node.end_lineno})
            self._namesakes[scope].append(caller)
            self._by_first_line[str(file), start] = self._namesakes[scope]
        elif isinstance(node, ast.ClassDef):
            scope = (*scope, node.name)
        elif isinstance(node, ast.Call) and caller is not None:
            name = getattr(node.func, "attr", None) or getattr(node.func, "id", None)
            if name:
                self.sites[str(file), node.end_lineno, node.end_col_offset] = caller, name
        for child in ast.iter_child_nodes(node):
            self._read(child, file, caller, scope)


class Tracer:
    """The recorder of what each site reaches."""

    def __init__(self, package: Package, out: Path) -> None:
        self._package, self._out = package, out.resolve()
        self._files = {file for file, _, _ in package.sites}
        self._sites_by_offset: dict[tuple[str, CodeType], list[Site]] = {}
        self._reached: dict[Site, set[tuple[CodeType, type | None]]] = defaultdict(set)
        """The code that ran, with the class of its receiver. A built-in function leaves the set empty."""

    def pytest_runtest_setup(self) -> None:
        threading.setprofile(self._on_event)
        sys.setprofile(self._on_event)

    def pytest_unconfigure(self) -> None:
        sys.setprofile(None)
        truth = {"functions": self._package.functions, "calls": [*self._calls()]}
        self._out.write_text(json.dumps(truth, separators=(",", ":")), "utf-8")

    def _calls(self) -> Iterator[dict[str, Any]]:
        """Yield the answer to each question whose sites all ran."""
        package, asked = self._package, defaultdict(list)
        for site, question in package.sites.items():
            asked[question].append(site)
        for (caller, name), sites in sorted(asked.items()):
            if all(site in self._reached for site in sites):
                seen = {pair for site in sites for pair in self._reached[site]}
                targets = {index for code, _ in seen for index in package.functions_of(code)}
                related = {index for _, receiver in seen for index in package.family(receiver, name)}
                if targets or not related:
                    yield {"caller": caller, "name": name, "targets": sorted(targets | related)}

    def _on_event(self, frame: FrameType, event: str, argument: Any) -> None:
        if event == "c_call":
            if site := self._site_calling(frame, argument.__name__):
                self._reached.setdefault(site, set())
        elif event == "call" and frame.f_back and (site := self._site_calling(frame.f_back, frame.f_code.co_name)):
            self._reached[site].add((frame.f_code, _receiver_class(frame)))

    def _site_calling(self, frame: FrameType, name: str) -> Site | None:
        """Return the site at which `frame` stands, if it is a call of `name`."""
        code = frame.f_code
        if (file := _real_path(code.co_filename)) not in self._files:
            return None
        if (sites := self._sites_by_offset.get((file, code))) is None:
            sites = [(file, line, column) for _, line, _, column in code.co_positions()]
            self._sites_by_offset[file, code] = sites
        site = sites[frame.f_lasti // 2]
        question = self._package.sites.get(site)
        return site if question and question[1] == name else None


@cache
def _real_path(file: str) -> str:
    return str(Path(file).resolve())


def _receiver_class(frame: FrameType) -> type | None:
    code = frame.f_code
    first = code.co_varnames[0] if code.co_argcount else ""
    if first not in ("self", "cls") or (receiver := frame.f_locals.get(first)) is None:
        return None
    return receiver if first == "cls" and isinstance(receiver, type) else type(receiver)


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--trace-package", type=Path, required=True, help="the package's folder, below the current one")
    parser.addoption("--trace-out", type=Path, required=True, help="the truth file to write")


def pytest_configure(config: pytest.Config) -> None:
    config.pluginmanager.register(Tracer(Package(config.option.trace_package), config.option.trace_out))
