"""Python's distributions: pyproject.toml, setup.cfg, setup.py, Pipfile, requirements files and lock files."""

from __future__ import annotations

import json
import posixpath
import re
from collections.abc import Iterable, Iterator
from typing import Any
from urllib.parse import parse_qs

from msgspec.structs import replace
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from ..languages.python.manifests import setup_arguments, setup_options
from ..languages.typescript.manifests import strings
from . import versions
from .files import ARCHIVES, ManifestFiles, address, path_outside, string, table
from .records import PYTHON, Dependency, Package

PROJECT_FILES = ("pyproject.toml", "setup.cfg", "setup.py", "Pipfile")
LOCK_FILES = ("uv.lock", "poetry.lock", "pdm.lock", "pylock.toml", "Pipfile.lock")
CONDA_FILES = ("environment.yml", "environment.yaml")
OTHER_FILES = (*LOCK_FILES, *CONDA_FILES)
REQUIREMENTS = re.compile(r"(?:^|/)(?:requirements/[^/]+|(?:[^/]*[-_.])?requirements(?:[-_.][^/]*)?)\.(?:txt|in)$")

_OPTION = re.compile(r"(-[rce]|--(?:requirement|constraint|editable))[ =]*(.+)")
_LINE_END = re.compile(r"(?:^|\s)(?:#|--(?:hash|config-settings|global-option)).*")
_EXACT = re.compile(r"===?([^,*]+)")
_VERSION_LINE = re.compile(r"""^(?:__version__|VERSION|version)(?: *: *\w+)? *= *["'](\d[^"'\n]*)["']""", re.MULTILINE)
_VERSION_FILES = ("/__init__.py", ".py", "/_version.py", "/version.py", "/__version__.py")
_SETUP_LISTS = ("install_requires", "extras_require", "tests_require")


def read(files: ManifestFiles) -> Iterator[Package | Dependency]:
    found: list[Package | Dependency] = []
    for path in files.called("pyproject.toml"):
        found += _pyproject(files, path)
    for path in files.called("setup.cfg", "setup.py"):
        found += _setuptools(files, path)
    for path in files.called("Pipfile"):
        for section in ("packages", "dev-packages"):
            found += _tabled(path, table(files.toml(path), section))
    for path in files.called(*CONDA_FILES):
        entries = files.yaml(path).get("dependencies")
        for entry in entries if isinstance(entries, list) else ():
            found += _listed(files, path, strings(table(entry).get("pip")))
    pins: dict[tuple[str, str], str] = {}
    for path in filter(REQUIREMENTS.search, files.paths):
        for dependency, is_constraint in _requirements(files, path):
            if exact := _EXACT.fullmatch(dependency.required):
                pins.setdefault((dependency.folder, dependency.name), exact[1])
            if not is_constraint:
                found.append(dependency)
    for entry in found:
        if isinstance(entry, Dependency):
            yield _with_lock(files, entry, pins.get((entry.folder, entry.name), ""))
        else:
            yield entry
    # What is installed can be imported, even if only another dependency asked for it.
    for path in files.called(*LOCK_FILES):
        for name, ((version, url, commit), *_) in _lock(files, path).items():
            yield Dependency(PYTHON, name, path, posixpath.dirname(path), locked=commit or version, source=url)


def _pyproject(files: ManifestFiles, path: str) -> Iterator[Package | Dependency]:
    manifest, folder = files.toml(path), posixpath.dirname(path)
    project, tools = table(manifest, "project"), table(manifest, "tool")
    poetry, uv, flit = table(tools, "poetry"), table(tools, "uv"), table(tools, "flit", "metadata")
    if name := string(project, "name") or string(poetry, "name") or string(flit, "dist-name", "module"):
        version = string(project, "version") or string(poetry, "version") or _dynamic_version(files, path, name)
        urls = [project.get("urls"), poetry.get("repository"), poetry.get("homepage"), flit.get("home-page")]
        private = poetry.get("package-mode") is False or uv.get("package") is False
        yield Package(PYTHON, canonicalize_name(name), folder, version, private, _homes(urls))

    lists = [project.get("dependencies"), *table(project, "optional-dependencies").values()]
    lists += [*table(manifest, "dependency-groups").values(), uv.get("dev-dependencies"), flit.get("requires")]
    lists += table(tools, "pdm", "dev-dependencies").values()
    lists += [table(environment).get("dependencies") for environment in table(tools, "hatch", "envs").values()]
    if any(listed and not isinstance(listed, list) for listed in lists):
        files.refuse(path, "Some of its dependencies are not in a list.")
    lines = [line for listed in lists if isinstance(listed, list) for line in listed if isinstance(line, str)]
    sources: dict[str, tuple[str, Any]] = {}
    for holder in reversed(list(files.above(path, "pyproject.toml"))):
        written = table(files.toml(holder), "tool", "uv", "sources")
        if holder == path:
            written = table(poetry, "dependencies") | written
        sources |= {canonicalize_name(key): (posixpath.dirname(holder), value) for key, value in written.items()}
    for dependency in _listed(files, path, lines):
        if sourced := _with_source(dependency, *sources.get(dependency.name, ("", None))):
            yield sourced
    groups = [table(group, "dependencies") for group in table(poetry, "group").values()]
    for group in (table(poetry, "dependencies"), table(poetry, "dev-dependencies"), *groups):
        yield from _tabled(path, group)


def _dynamic_version(files: ManifestFiles, path: str, name: str) -> str:
    """Return the version from the file that the build backend reads it from."""
    manifest, folder = files.toml(path), posixpath.dirname(path)
    tools = table(manifest, "tool")
    setuptools = table(tools, "setuptools", "dynamic", "version")
    if attribute := string(setuptools, "attr"):
        return _module_version(files, folder, attribute.rpartition(".")[0])
    holders = (setuptools, table(tools, "hatch", "version"), table(tools, "pdm", "version"))
    if file := next(filter(None, (string(holder, "path", "file") for holder in holders)), ""):
        return _file_version(files, folder, file)
    return _module_version(files, folder, string(table(tools, "flit", "module"), "name") or _module_of(name))


def _module_of(name: str) -> str:
    """Return the module that a distribution of this name most likely has."""
    return name.lower().replace("-", "_")


def _module_version(files: ManifestFiles, folder: str, module: str) -> str:
    stem = module.replace(".", "/")
    possible = (f"{root}{stem}{end}" for root in ("", "src/", "lib/") for end in _VERSION_FILES)
    return next(filter(None, (_file_version(files, folder, file) for file in possible)), "")


def _file_version(files: ManifestFiles, folder: str, file: str) -> str:
    text = files.text(posixpath.normpath(posixpath.join(folder, file))).strip()
    found = _VERSION_LINE.search(text) or re.fullmatch(r"(\d\S*)", text)
    return found[1] if found else ""


def _setuptools(files: ManifestFiles, path: str) -> Iterator[Package | Dependency]:
    folder = posixpath.dirname(path)
    parse, format_name = (setup_arguments, "Python") if path.endswith(".py") else (setup_options, "INI")
    arguments = table(files.parsed(path, parse, format_name))
    if name := string(arguments, "name"):
        kind, _, place = (version := string(arguments, "version")).partition(":")
        if kind == "attr":
            version = _module_version(files, folder, place.strip().rpartition(".")[0])
        elif kind == "file":
            version = _file_version(files, folder, place.strip())
        elif not version:
            version = _module_version(files, folder, _module_of(name))
        homes = _homes([arguments.get("url"), arguments.get("project_urls")])
        yield Package(PYTHON, canonicalize_name(name), folder, version, homes=homes)
    elif arguments and path.endswith(".py"):
        yield Package(PYTHON, "", folder)
    written = strings([arguments.get(key) for key in _SETUP_LISTS])
    yield from _listed(files, path, (line for text in written for line in text.splitlines()))


def _requirements(files: ManifestFiles, path: str) -> Iterator[tuple[Dependency, bool]]:
    """Yield what a requirements file and those that it includes list, and whether each is only a constraint."""
    folder = posixpath.dirname(path)
    if posixpath.basename(folder) == "requirements":
        folder = posixpath.dirname(folder)
    waiting = [(path, "constraints" in posixpath.basename(path))]
    seen = {path}
    for file, is_constraint in waiting:
        lines = []
        for line in files.text(file).replace("\\\n", " ").splitlines():
            option = _OPTION.fullmatch(_LINE_END.sub("", line).strip())
            if not option or option[1] in ("-e", "--editable"):
                lines.append(line)
                continue
            included = posixpath.normpath(posixpath.join(posixpath.dirname(file), option[2]))
            constrains = option[1] in ("-c", "--constraint")
            if included not in seen and (constrains or not REQUIREMENTS.search(included)):
                seen.add(included)
                waiting.append((included, is_constraint or constrains))
        yield from ((dependency, is_constraint) for dependency in _listed(files, file, lines, folder))


def _listed(files: ManifestFiles, path: str, lines: Iterable[str], folder: str | None = None) -> Iterator[Dependency]:
    """Yield the dependencies of lines in the form of PEP 508, or in pip's forms for URLs and paths."""
    blank = Dependency(PYTHON, "", path, posixpath.dirname(path) if folder is None else folder)
    for written in lines:
        line = re.sub(r"^(?:-e|--editable)[ =]*", "", _LINE_END.sub("", written).strip())
        if not line or line.startswith(("-", "%(")):
            continue
        if re.match(r"[\w+]+:|\.|/|[\w.-]+/", line):
            found = _from_url(blank, line.split()[0])
        else:
            try:
                requirement = Requirement(line.partition(";")[0])
            except ValueError:
                name = re.match(r"[\w.-]*", line)
                # The rest of the line may hold a password.
                files.report(path, f"The requirement that starts {name[0][:40] if name else ''!r} cannot be read.")
                continue
            found = replace(blank, name=canonicalize_name(requirement.name), required=str(requirement.specifier))
            found = _from_url(found, requirement.url) if requirement.url else found
        if found and (found.name or found.source):
            yield found


def _from_url(dependency: Dependency, written: str) -> Dependency | None:
    """Add where a URL or a path leads. Return None for a path in the repository."""
    url, _, fragment = written.partition("#")
    options = {key: values[0] for key, values in parse_qs(fragment).items()}
    name = dependency.name or canonicalize_name(re.split(r"[\[=<>]", options.get("egg", ""))[0])
    dependency = replace(dependency, name=name, subfolder=options.get("subdirectory", "").strip("/"))
    if url.startswith(("git+", "git:")):
        pinned = re.fullmatch(r"([\w+]+://[^/]*/[^@]*)@(.+)", url)
        return replace(dependency, source=address(pinned[1] if pinned else url), required=pinned[2] if pinned else "")
    if archive := re.match(r"(https?://.+?)(?:/-)?/archive/", url):
        return replace(dependency, source=address(archive[1]))
    if "://" in url and not url.startswith("file:"):
        return dependency
    path = re.sub(r"^(?:file:(?://)?)?(?:/?\$\{PROJECT_ROOT}/|\{root:uri}/)?", "", url).partition("[")[0]
    outside = path_outside(dependency.folder, path)
    return replace(dependency, source=outside) if outside or path.endswith(ARCHIVES) else None


def _tabled(path: str, entries: dict[str, Any]) -> Iterator[Dependency]:
    """Yield the dependencies of a table of Poetry or Pipenv."""
    folder = posixpath.dirname(path)
    for name, entry in entries.items():
        choices = entry if isinstance(entry, list) else [entry]
        required = " || ".join(choice if isinstance(choice, str) else string(choice, "version") for choice in choices)
        dependency = Dependency(PYTHON, canonicalize_name(name), path, folder, required.strip(" |"))
        if name != "python" and (sourced := _with_source(dependency, folder, entry)):
            yield sourced


def _with_source(dependency: Dependency, folder: str, entry: Any) -> Dependency | None:
    """Add the source that a table of uv, Poetry or Pipenv gives. Return None if that is in the repository."""
    entry = table(entry[0] if isinstance(entry, list) and entry else entry)
    if url := string(entry, "git"):
        reference = string(entry, "rev", "tag", "ref", "branch")
        return replace(dependency, source=address(url), required=reference, subfolder=string(entry, "subdirectory"))
    if path := string(entry, "path"):
        outside = path_outside(folder, path)
        return replace(dependency, source=outside) if outside or path.endswith(ARCHIVES) else None
    return replace(dependency, local=entry.get("workspace") is True)


def _with_lock(files: ManifestFiles, dependency: Dependency, pin: str) -> Dependency:
    for path in files.above(posixpath.join(dependency.folder, "."), *LOCK_FILES):
        if entries := _lock(files, path).get(dependency.name):
            fitting = (entry for entry in entries if versions.admits(PYTHON, dependency.required, entry[0]))
            version, url, commit = next(fitting, entries[0])
            return replace(dependency, locked=commit or version, source=dependency.source or url)
    return replace(dependency, locked=pin)


def _lock(files: ManifestFiles, path: str) -> dict[str, list[tuple[str, str, str]]]:
    if not path.endswith("Pipfile.lock"):
        return files.toml_lock(path, canonicalize_name)
    return files.parsed(path, _pipenv_lock, "JSON") or {}


def _pipenv_lock(text: str) -> dict[str, list[tuple[str, str, str]]]:
    lock = json.loads(text)
    entries = table(lock, "develop") | table(lock, "default")
    return {
        canonicalize_name(name): [
            (string(entry, "version").lstrip("="), address(string(entry, "git")), string(entry, "ref"))
        ]
        for name, entry in entries.items()
    }


def _homes(urls: list[Any]) -> tuple[str, ...]:
    return tuple(sorted({address(url) for url in strings(urls) if "://" in url} - {""}))
