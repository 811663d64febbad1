"""Gradle's artifacts, as far as the literal text of scripts, properties and version catalogs gives them."""

from __future__ import annotations

import posixpath
import re
import tomllib
from collections.abc import Iterator
from typing import Any

from ...core.patterns import regex
from .files import ManifestFiles, string, table
from .maven import expand
from .records import MAVEN, Dependency, Package

SCRIPTS = ("build.gradle", "build.gradle.kts")
SETTINGS = ("settings.gradle", "settings.gradle.kts")
FILES = (*SCRIPTS, *SETTINGS, "gradle.properties", "gradle.lockfile")
SUFFIXES = (".gradle", ".gradle.kts", ".versions.toml")

_COMMENT = regex(r"""("(?:[^"\\\n]|\\.)*+"?|'(?:[^'\\\n]|\\.)*+'?)|//[^\n]*|/\*.*?(?:\*/|\Z)""", re.DOTALL)
_VALUE = r"""(?:"[^"\n]*"|'[^'\n]*'|[A-Za-z_][\w.]*+(?:\("[\w.]+"\))?)"""
_ASSIGNMENT = regex(
    rf"""(?:^|[{{;])[ \t]*(?:(?:const )?va[lr] |def )?(?:(?:ext|project)\.)?([\w.]++)"""
    rf"""(?:(?:: *String)? *= *|\.set\(| +(?=["']))({_VALUE})""",
    re.MULTILINE,
)
_PROPERTY_LINE = regex(r"^[ \t]*([\w.-]+)[ \t]*[=:][ \t]*(\S*)", re.MULTILINE)
_CONFIGURATION = regex(
    r"\b(?:\w*(?:[iI]mplementation|[aA]pi|[cC]ompileOnly|[rR]untimeOnly|[cC]ompile|[aA]nnotationProcessor)|kapt|ksp)"
    r"\b\"?[ \t(]\s*+((?:[^\n,]|,\s*+){1,500})"
)
_COORDINATES = regex(r"""["']([\w.${}-]+):([\w.${}-]+)(?::([^"':@]+))?[^"']*["']""")
_NAMED = regex(rf"\b(group|name|version) *[:=] *({_VALUE})")
_ACCESSOR = regex(r"\b(\w+)\.(\w[\w.]*)")
_PUBLISHED_AS = regex(rf"\bcoordinates\(\s*(?:\w+ *= *)?({_VALUE}),\s*(?:\w+ *= *)?({_VALUE})")
_PROJECT_FOLDER = regex(r"""project\(["']([^"'\n]+)["']\)\.projectDir *=[^"'\n]*["']([^"'\n]+)["']""")
_PROJECT_NAME = regex(r"""[pP]roject\(["']([^"'\n]+)["']\)\??\.name *= *["']([^"'\n]+)["']""")


def read(files: ManifestFiles) -> Iterator[Package | Dependency]:
    catalogs: dict[str, list[str]] = {}
    for path in files.paths:
        if path.endswith(".versions.toml"):
            catalogs.setdefault(posixpath.basename(path).partition(".")[0], []).append(path)
    for path in files.paths:
        if not path.endswith((".gradle", ".gradle.kts")) or posixpath.basename(path) in SETTINGS:
            continue
        settings = next(files.above(path, *SETTINGS), "")
        root, folder = posixpath.dirname(settings), posixpath.dirname(path)
        values = _values(files, path, root)
        if _is_project(path):
            yield from _package(files, path, settings, values)
        else:
            folder = ""  # A shared script or a convention plugin may apply to any project.
        lock = files.text(found) if (found := next(files.above(path, "gradle.lockfile"), "")) else ""
        locked = dict(line.partition("=")[0].rpartition(":")[::2] for line in lock.splitlines())
        for arguments in _CONFIGURATION.findall(_script(files, path)):
            wanted = list(_literals(arguments, values))
            for name, accessor in _ACCESSOR.findall(arguments):
                if catalog := max(
                    catalogs.get(name, ()), key=lambda at: len(posixpath.commonprefix([at, path])), default=""
                ):
                    wanted += table(files.parsed(catalog, _catalog, "TOML")).get(accessor.removesuffix(".get"), ())
            yield from (
                Dependency(MAVEN, name, path, folder, version, locked.get(name, "")) for name, version in wanted
            )


def _is_project(path: str) -> bool:
    """Tell whether a script is a project's own, which some builds name after its folder."""
    folder, name = posixpath.split(path)
    return name in SCRIPTS or name.partition(".gradle")[0] == posixpath.basename(folder)


def _package(files: ManifestFiles, path: str, settings: str, values: dict[str, str]) -> Iterator[Package]:
    folder, script = posixpath.dirname(path), _script(files, path)
    own = _properties(files.text(posixpath.join(folder, "gradle.properties"))) | _assignments(script)
    group = own.get("groupId") or values.get("group") or values.get("GROUP", "")
    artifact = own.get("artifactId") or own.get("POM_ARTIFACT_ID", "")
    if published := _PUBLISHED_AS.search(script):
        group, artifact = expand(_template(published[1]), values) or group, _template(published[2])
    group, version = expand(group, values), expand(values.get("version") or values.get("VERSION_NAME", ""), values)
    artifact = expand(artifact, values) or _project_name(files, folder, settings)
    if group and artifact and "buildSrc" not in folder.split("/"):
        yield Package(MAVEN, f"{group}:{artifact}", folder, version)


def _project_name(files: ManifestFiles, folder: str, settings: str) -> str:
    script = _script(files, settings) if settings else ""
    inner = folder.removeprefix(posixpath.dirname(settings)).lstrip("/")
    if not inner:
        return expand(_assignments(script).get("rootProject.name", ""), {}) or posixpath.basename(folder)
    moved = {re.sub(r"^\$\{?\w+}?/|^\./", "", place): project for project, place in _PROJECT_FOLDER.findall(script)}
    project = moved.get(inner) or f":{inner.replace('/', ':')}"
    return dict(_PROJECT_NAME.findall(script)).get(project) or project.rpartition(":")[2]


def _values(files: ManifestFiles, path: str, root: str) -> dict[str, str]:
    """Return the properties and variables that a script may see. Those of nearer files win."""
    holders = [found for found in files.above(path, *SCRIPTS, "gradle.properties") if found.startswith(root)]
    values: dict[str, str] = {}
    for holder in (*reversed(holders), path):
        if holder.endswith(".properties"):
            values |= _properties(files.text(holder))
        else:
            written = _assignments(_script(files, holder))
            values |= {key: value for key, value in written.items() if expand(value, values | written)}
    return values


def _script(files: ManifestFiles, path: str) -> str:
    return files.parsed(path, _without_comments, "Gradle") or ""


def _without_comments(text: str) -> str:
    return _COMMENT.sub(r"\1", text)


def _properties(text: str) -> dict[str, str]:
    return dict(_PROPERTY_LINE.findall(text))


def _assignments(script: str) -> dict[str, str]:
    """Return the first value that each name is given. A task's `group` is no Maven group, and has no dot."""
    found: dict[str, str] = {}
    for key, written in _ASSIGNMENT.findall(script):
        if key not in found or (key == "group" and "." not in found[key] and "$" not in found[key]):
            found[key] = _template(written)
    if "." not in (group := found.get("group", ".")) and "$" not in group and re.search(r"\btasks?\b", script):
        del found["group"]
    return found


def _template(value: str) -> str:
    """Return a string's text, or for a variable or `property("name")` the text that stands for it in a string."""
    if value[0] in "\"'":
        return re.sub(r"\$\{(?:(?:rootProject|project|ext)\.)+", "${", value[1:-1])
    name = value.split('"')[1] if '"' in value else re.sub(r"^(?:(?:rootProject|project|ext)\.)+", "", value)
    return f"${{{name}}}"


def _literals(arguments: str, values: dict[str, str]) -> Iterator[tuple[str, str]]:
    """Yield the name and version of each `"group:name:version"`, or of the named arguments."""
    written = _COORDINATES.findall(arguments)
    if not written and {"group", "name"} <= (named := dict(_NAMED.findall(arguments))).keys():
        written = [[_template(named.get(key, "''")) for key in ("group", "name", "version")]]
    for group, artifact, version in written:
        if name := expand(f"{group}:{artifact}", values):
            yield name, expand(_template(f'"{version}"'), values)


def _catalog(text: str) -> dict[str, list[tuple[str, str]]]:
    """Return the names and versions that each accessor of a version catalog stands for."""
    catalog = tomllib.loads(text)

    def accessor(alias: Any) -> str:
        return re.sub(r"[-_]", ".", str(alias))

    found: dict[str, list[tuple[str, str]]] = {}
    for alias, entry in table(catalog, "libraries").items():
        module = entry if isinstance(entry, str) else string(entry, "module")
        group, artifact, version, *_ = f"{module or string(entry, 'group') + ':' + string(entry, 'name')}::".split(":")
        written = table(entry).get("version", version)
        written = table(catalog, "versions").get(string(written, "ref"), written)
        version = written if isinstance(written, str) else string(written, "strictly", "require", "prefer")
        found[accessor(alias)] = [(f"{group}:{artifact}", version)]
    bundles = {alias: members for alias, members in table(catalog, "bundles").items() if isinstance(members, list)}
    return found | {
        f"bundles.{accessor(alias)}": [entry for member in members for entry in found.get(accessor(member), ())]
        for alias, members in bundles.items()
    }
