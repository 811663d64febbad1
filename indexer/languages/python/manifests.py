"""Reading pyproject.toml, setup.cfg and setup.py, whose values may be of any type."""

from __future__ import annotations

import ast
import configparser
import posixpath
import re
import tomllib
import warnings
from collections.abc import Iterable, Iterator
from typing import Any

from ..typescript.manifests import strings, table

MANIFESTS = ("pyproject.toml", "setup.cfg", "setup.py")

# The settings under `tool` that name source roots.
_ROOT_SETTINGS = (
    *("setuptools.packages.find.where", "pdm.build.package-dir"),
    *("uv.build-backend.module-root", "maturin.python-source"),
)


def read_manifest(path: str, text: str | None) -> dict[str, Any]:
    """Parse one of the `MANIFESTS`. Return `{}` if it cannot be read."""
    parse = tomllib.loads if path.endswith(".toml") else setup_arguments if path.endswith(".py") else setup_options
    try:
        return parse(text or "")
    except (ValueError, SyntaxError, RecursionError, MemoryError):
        return {}


def setting(manifest: Any, dotted: str) -> Any:
    """Return the value under a dotted key, or None."""
    for key in dotted.split("."):
        manifest = table(manifest).get(key)
    return manifest


def package_folders(manifest: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """Yield the packages that a manifest places, each as a path, with its folder. A source root's package is empty."""
    tools = manifest.get("tool")
    placed = table(manifest.get("package_dir")) | table(setting(tools, "setuptools.package-dir"))
    for package in sorted(placed, key=lambda package: -len(package or "")):
        yield from (((package or "").replace(".", "/"), folder) for folder in strings(placed[package]))
    yield from (("", root) for key in _ROOT_SETTINGS for root in strings(setting(tools, key)))
    included = setting(tools, "poetry.packages")
    for entry in included if isinstance(included, list) else ():
        yield from (("", root) for root in strings(table(entry).get("from")))
    for build in (table(setting(tools, key)) for key in ("hatch.build.targets.wheel", "hatch.build")):
        yield from ((posixpath.basename(folder.rstrip("/")), folder) for folder in strings(build.get("packages")))
        if isinstance(sources := build.get("sources"), dict):
            yield from ((package.strip("/"), folder) for folder in sources for package in strings(sources[folder]))
        else:
            yield from (("", root) for root in strings(sources))


def console_scripts(manifest: dict[str, Any]) -> Iterator[tuple[str, str, str]]:
    """Yield the name of each command that a manifest installs, with the module and the object that it calls."""
    tables = (
        table(setting(manifest, key)) for key in ("project.scripts", "project.gui-scripts", "tool.poetry.scripts")
    )
    entries = [f"{name}={target}" for scripts in tables for name in scripts for target in strings(scripts[name])]
    points = manifest.get("entry_points")
    written = [points.get("console_scripts"), points.get("gui_scripts")] if isinstance(points, dict) else points
    for line in (*entries, *(line for text in strings(written) for line in text.splitlines())):
        if found := re.match(r"([\w.-]+) *= *([\w.]+) *: *([\w.]+)", line.strip()):
            yield found[1], found[2], found[3]


def setup_options(text: str) -> dict[str, Any]:
    """Return setup.cfg as the arguments of `setup`."""
    parser = configparser.ConfigParser(interpolation=None, strict=False, inline_comment_prefixes=("#",))
    try:
        parser.read_string(text)
    except configparser.Error as error:
        raise ValueError(str(error)) from None
    sections = {name: {key.replace("-", "_"): value for key, value in parser[name].items()} for name in parser}
    options = sections.get("metadata", {}) | sections.get("options", {})
    options = {key: value for key, value in options.items() if key == "version" or not value.startswith("file:")}
    options |= {key: options[key].strip("\"'") for key in ("name", "version") if key in options}
    urls = options.get("project_urls", "").replace("=", " ").split()
    lines = (line.partition("=") for line in re.split("[,\n]", options.get("package_dir", "")))
    folders = {package.strip(): folder.strip() for package, equals, folder in lines if equals}
    find = sections.get("options.packages.find", {})
    if where := find.get("where"):
        folders.setdefault("", where.strip())
    options |= {"package_dir": folders, "find": find, "entry_points": sections.get("options.entry_points")}
    return options | {"extras_require": sections.get("options.extras_require"), "project_urls": urls}


def setup_arguments(text: str) -> dict[str, Any]:
    """Return the arguments of the call of `setup`, as far as literals and the names of literals give them."""
    with warnings.catch_warnings(action="ignore"):
        module = ast.parse(text, "setup.py")
    known: dict[str, Any] = {}

    def value(node: ast.expr | None) -> Any:
        if isinstance(node, ast.Constant):
            return node.value
        if isinstance(node, ast.Name):
            return known.get(node.id)
        if isinstance(node, ast.List | ast.Tuple | ast.Set):
            return flattened(node.elts)
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add):
            return flattened(side for side in (node.left, node.right) if not isinstance(side, ast.Constant))
        if isinstance(node, ast.Dict):
            return {str(value(key)): plain(inner) for key, inner in zip(node.keys, node.values, strict=True)}
        if isinstance(node, ast.Call) and called(node) == "dict":
            return {keyword.arg: plain(keyword.value) for keyword in node.keywords}
        if isinstance(node, ast.Call) and called(node) in ("find_packages", "find_namespace_packages"):
            return tuple(flattened([*node.args, *(keyword.value for keyword in node.keywords)]))
        return value(node.value) if isinstance(node, ast.Starred) else None

    def plain(node: ast.expr) -> Any:
        found = value(node)
        return flattened([node]) if isinstance(found, dict) else found

    def flattened(nodes: Iterable[ast.expr]) -> list[str]:
        # Without repeats, lists that are built of each other cannot double at each step.
        return list(dict.fromkeys(text for node in nodes for text in strings(value(node))))

    def called(call: ast.Call) -> str:
        return getattr(call.func, "id", "") or getattr(call.func, "attr", "")

    nodes = list(ast.walk(module))
    for node in nodes:
        if isinstance(node, ast.Assign | ast.AnnAssign):
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            known |= {target.id: value(node.value) for target in targets if isinstance(target, ast.Name)}
    arguments: dict[str, Any] = {}
    for node in nodes:
        if isinstance(node, ast.Call) and called(node) == "setup":
            for keyword in node.keywords:
                arguments |= {keyword.arg: value(keyword.value)} if keyword.arg else table(value(keyword.value))
    return arguments
