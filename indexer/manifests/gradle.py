"""Gradle's artifacts, as far as the literal text of scripts, properties and version catalogs gives them."""

from __future__ import annotations

import posixpath
import re
import tomllib
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from ...core.patterns import regex
from .files import ManifestFiles, is_example, path_outside, string, table
from .maven import expand
from .records import MAVEN, Dependency, Package

SCRIPTS = ("build.gradle", "build.gradle.kts")
SETTINGS = ("settings.gradle", "settings.gradle.kts")
FILES = (*SCRIPTS, *SETTINGS, "gradle.properties", "gradle.lockfile")
SUFFIXES = (".gradle", ".gradle.kts", ".versions.toml")

_Coordinates = list[tuple[str, str]]
"""Names with their versions."""

_COMMENT = regex(r"""("(?:[^"\\\n]|\\.)*+"?|'(?:[^'\\\n]|\\.)*+'?)|//[^\n]*|/\*.*?(?:\*/|\Z)""", re.DOTALL)
_VALUE = r"""(?:"[^"\n]*"|'[^'\n]*'|[A-Za-z_][\w.]*+(?:\("[\w.]+"\))?)"""
_ASSIGNMENT = regex(
    rf"""(?:^|[{{;])[ \t]*(?:(?:const )?va[lr] |def )?(?:(?:ext|project)\.)?([\w.]++)"""
    rf"""(?:(?:: *String)? *= *|\.set\(| +(?=["']))({_VALUE})""",
    re.MULTILINE,
)
_PROPERTY_CALL = regex(r"""\$\{(?:\w+\.)?(?:property|findProperty|extra)[(\[]["']([\w.-]+)["'][])]}""")
_PROPERTY_LINE = regex(r"^[ \t]*([\w.-]+)[ \t]*[=:][ \t]*(\S*)", re.MULTILINE)
_CONFIGURATION = regex(
    r"\b(?:\w*(?:[iI]mplementation|[aA]pi|[cC]ompileOnly|[rR]untimeOnly|[cC]ompile|[aA]nnotationProcessor)|kapt|ksp)"
    r"\b\"?[ \t(]\s*+((?:[^\n,]|,\s*+){1,500})"
)
_COORDINATES = regex(r"""["']([\w.${}-]+):([\w.${}-]+)(?::([^"':@]+))?[^"']*["']""")
_NAMED = regex(rf"\b(group|name|version) *[:=] *({_VALUE})")
_REFERENCE = regex(r"\b(?:(?:rootProject|project|ext)\.)*+(\w[\w.]*)")
_DECLARED_CATALOG = regex(r"""(?:\bcreate\(["']|\bregister\(["']|\bversionCatalogs\s*\{\s*)(\w+)(?:["']\))?\s*\{""")
_DECLARED_VERSION = regex(r"""\bversion\(["']([\w.-]+)["'], *["']([^"'\n]+)["']\)""")
_DECLARED_LIBRARY = regex(
    r"""\blibrary\(\s*["']([\w.-]+)["'],\s*["']([^"'\n]+)["'](?:,\s*["']([^"'\n]+)["'])?\s*\)"""
    r"""(?:\s*\.version(Ref)?\(["']([^"'\n]+)["'])?"""
)
_PUBLISHED_AS = regex(rf"\bcoordinates\(\s*(?:\w+ *= *)?({_VALUE}),\s*(?:\w+ *= *)?({_VALUE})")
_LOCKED = regex(r"^([\w.-]+:[\w.-]+):([^=\s]+)", re.MULTILINE)
_PROJECT_FOLDER = regex(r"""project\(["']([^"'\n]+)["']\)\.projectDir *=[^"'\n]*["']([^"'\n]+)["']""")
_ROOT_FOLDER = regex(r"^\$\{?\w+}?/|^\./")
_PROJECT_NAME = regex(r"""[pP]roject\(["']([^"'\n]+)["']\)\??\.name *= *["']([^"'\n]+)["']""")
_INCLUDED_BUILD = regex(r"""\bincludeBuild[( ]+["']([^"'\n]+)["']""")
_BUILD_LOGIC = regex(r"(?:^|/)(?:buildSrc|build-logic)/.*\.(?:kt|groovy|java)$")
_CONSTANT = regex(
    r"""\b(?:object|class|interface) +(\w+)|\b(\w++)(?: *: *String)? *= *["']([^"'\n]*)["']|"[^"\n]*"|([{}])"""
)


def is_build_logic(path: str) -> bool:
    """Tell whether a file is a class of the build itself, which may hold coordinates as constants."""
    return "build" in path and bool(_BUILD_LOGIC.search(path))


def read(files: ManifestFiles) -> Iterator[Package | Dependency]:
    scripts = [path for path in files.paths if path.endswith((".gradle", ".gradle.kts"))]
    scripts = [path for path in scripts if posixpath.basename(path) not in SETTINGS]
    shared = [path for path in scripts if not (_is_project(path) or is_example(path))]
    classes = list(filter(is_build_logic, files.paths))
    constants = {name: value for path in classes for name, value in _constants(_script(files, path))}
    # A convention plugin or an applied script often sets the group of all projects.
    groups = {_assigned(files, path).get("group", "") for path in shared} - {""}
    catalogs: dict[str, dict[str, _Coordinates]] = {}
    for path in (*scripts, *classes):
        settings = next(files.above(path, *SETTINGS), "")
        values = constants | _values(files, path, posixpath.dirname(settings))
        if _is_project(path):
            yield from _package(files, path, settings, {"group": min(groups)} | values if len(groups) == 1 else values)
        if settings not in catalogs:
            catalogs[settings] = _catalogs(files, settings)
        # A shared script may apply to any project.
        folder = posixpath.dirname(path) if _is_project(path) else ""
        lock = files.text(found) if (found := next(files.above(path, "gradle.lockfile"), "")) else ""
        locked = dict[str, str](_LOCKED.findall(lock))
        for arguments in _CONFIGURATION.findall(_script(files, path)):
            wanted = list(_literals(arguments, values))
            for word in _REFERENCE.findall(arguments):
                wanted += catalogs[settings].get(word.removesuffix(".get"), ())
                value = values.get(word) or constants.get(".".join(word.split(".")[-2:]), "")
                wanted += _literals(f'"{value}"', values)
            for name, version in wanted:
                yield Dependency(MAVEN, name, path, folder, version, locked.get(name, ""))
    for path in files.called(*SETTINGS):
        script, folder = _script(files, path), posixpath.dirname(path)
        for place in (*dict(_PROJECT_FOLDER.findall(script)).values(), *_INCLUDED_BUILD.findall(script)):
            if outside := path_outside(folder, _ROOT_FOLDER.sub("", place)):
                yield Dependency(MAVEN, "", path, folder, source=outside)


def _constants(code: str) -> Iterator[tuple[str, str]]:
    """Yield the string constants of a class's file, each as `Owner.name` with its innermost owner."""
    owners, declared = [""], ""
    nearest: dict[str, str] = {}
    for owner, name, value, brace in _CONSTANT.findall(code):
        declared = owner or declared
        if brace == "{":
            owners.append(declared or owners[-1])
            declared = ""
        elif brace and owners[1:]:
            owners.pop()
        elif name:
            nearest[name] = expand(value, nearest) or value
            yield f"{owners[-1]}.{name}".lstrip("."), nearest[name]


def _catalogs(files: ManifestFiles, settings: str) -> dict[str, _Coordinates]:
    """Return what each accessor of a build's version catalogs stands for, such as `libs.money.core`."""
    folder, found = posixpath.dirname(settings), {}
    paths = [path for path in files.paths if path.endswith(".versions.toml")]
    # A nested build may borrow the catalog of the one around it, so the nearest comes last and wins.
    for path in sorted(paths, key=lambda path: (path.startswith(folder), -len(path))):
        entries = table(files.parsed(path, _catalog, "TOML"))
        found |= {f"{posixpath.basename(path).partition('.')[0]}.{key}": entries[key] for key in entries}
    script = _script(files, settings) if settings else ""
    values = (_assigned(files, settings) if settings else {}) | dict(_DECLARED_VERSION.findall(script))
    for name, declared in pairwise(["", *_DECLARED_CATALOG.split(script)[1:]]):
        for alias, module, artifact, is_reference, version in _DECLARED_LIBRARY.findall(declared):
            written = (
                f"{module}:{artifact}:{values.get(version, '') if is_reference else version}" if artifact else module
            )
            found[f"{name}.{_accessor(alias)}"] = list(_literals(f'"{written}"', values))
    return found


def _is_project(path: str) -> bool:
    """Tell whether a script is a project's own, which some builds name after its folder."""
    folder, name = posixpath.split(path)
    return name in SCRIPTS or name.partition(".gradle")[0] == posixpath.basename(folder)


def _package(files: ManifestFiles, path: str, settings: str, values: dict[str, str]) -> Iterator[Package]:
    folder, script = posixpath.dirname(path), _script(files, path)
    own = _properties(files.text(posixpath.join(folder, "gradle.properties"))) | _assigned(files, path)
    group = own.get("groupId") or values.get("group") or values.get("GROUP", "")
    artifact = own.get("artifactId") or own.get("POM_ARTIFACT_ID", "")
    if published := _PUBLISHED_AS.search(script):
        group, artifact = expand(_template(published[1]), values) or group, _template(published[2])
    group, version = expand(group, values), expand(values.get("version") or values.get("VERSION_NAME", ""), values)
    artifact = expand(artifact, values) or _project_name(files, folder, settings)
    if group and (artifact or not folder) and "buildSrc" not in folder.split("/"):
        yield Package(MAVEN, f"{group}:{artifact}", folder, version)


def _project_name(files: ManifestFiles, folder: str, settings: str) -> str:
    script = _script(files, settings) if settings else ""
    inner = folder.removeprefix(posixpath.dirname(settings)).lstrip("/")
    if not inner:
        return expand(_assignments(script).get("rootProject.name", ""), {}) or posixpath.basename(folder)
    moved = {_ROOT_FOLDER.sub("", place): project for project, place in _PROJECT_FOLDER.findall(script)}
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
            written = _assigned(files, holder)
            known = values | written
            values |= {key: value for key, value in written.items() if expand(value, known)}
    return values


def _script(files: ManifestFiles, path: str) -> str:
    return files.parsed(path, _without_comments, "Gradle") or ""


def _assigned(files: ManifestFiles, path: str) -> dict[str, str]:
    return files.parsed(path, _assignments, "Gradle") or {}


def _without_comments(text: str) -> str:
    """Return a script without comments, and with `${property("name")}` in strings as `${name}`."""
    return _COMMENT.sub(r"\1", _PROPERTY_CALL.sub(r"${\1}", text))


def _properties(text: str) -> dict[str, str]:
    return dict(_PROPERTY_LINE.findall(text))


def _assignments(text: str) -> dict[str, str]:
    """Return the first value that each name is given. A task's `group` is no Maven group, and has no dot."""
    found: dict[str, str] = {}
    script = _without_comments(text)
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
    if '"' not in value and name[0].isupper():  # A constant of an object, such as `Build.group`.
        name = name.rpartition(".")[2]
    return f"${{{name}}}"


def _literals(arguments: str, values: dict[str, str]) -> Iterator[tuple[str, str]]:
    """Yield the name and version of each `"group:name:version"`, or of the named arguments."""
    written = _COORDINATES.findall(arguments)
    if not written and {"group", "name"} <= (named := dict(_NAMED.findall(arguments))).keys():
        written = [[_template(named.get(key, "''")) for key in ("group", "name", "version")]]
    for group, artifact, version in written:
        if name := expand(f"{group}:{artifact}", values):
            yield name, expand(_template(f'"{version}"'), values)


def _catalog(text: str) -> dict[str, _Coordinates]:
    """Return the names and versions that each accessor of a version catalog stands for."""
    catalog = tomllib.loads(text)

    found: dict[str, _Coordinates] = {}
    for alias, entry in table(catalog, "libraries").items():
        module = entry if isinstance(entry, str) else string(entry, "module")
        group, artifact, version, *_ = f"{module or string(entry, 'group') + ':' + string(entry, 'name')}::".split(":")
        written = table(entry).get("version", version)
        written = table(catalog, "versions").get(string(written, "ref"), written)
        version = written if isinstance(written, str) else string(written, "strictly", "require", "prefer")
        found[_accessor(alias)] = [(f"{group}:{artifact}", version)]
    bundles = {alias: members for alias, members in table(catalog, "bundles").items() if isinstance(members, list)}
    return found | {
        f"bundles.{_accessor(alias)}": [entry for member in members for entry in found.get(_accessor(member), ())]
        for alias, members in bundles.items()
    }


def _accessor(alias: Any) -> str:
    return re.sub(r"[-_]", ".", str(alias))
