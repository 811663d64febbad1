"""Which files of a commit are manifests that count, and what they say together."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Collection, Iterable, Iterator

from msgspec.structs import astuple
from packaging.utils import canonicalize_name

from ...core.code import FileRole
from ...core.errors import InvalidInput
from ..git import objects as git
from ..git.gitmodules import GITMODULES, read_declarations
from ..languages.typescript.manifests import strings
from ..selection import SETTINGS_FILE, Selection, printable
from . import cargo, go, gradle, maven, npm, python
from .files import ManifestFiles, address, is_example
from .records import CARGO, GO, MAVEN, NPM, PYTHON, SUBMODULE, Dependency, Manifests, Package

_NAMES = frozenset(
    (*python.PROJECT_FILES, *python.OTHER_FILES, *npm.FILES, *go.FILES, *cargo.FILES, *maven.FILES, *gradle.FILES)
)
_ECOSYSTEM_OF: dict[str, str] = dict.fromkeys(python.PROJECT_FILES, PYTHON)
_ECOSYSTEM_OF |= {"package.json": NPM, "go.mod": GO, "Cargo.toml": CARGO, "pom.xml": MAVEN}
_NAME = re.compile(r"""(?:["']|^[ \t]*(?:require )?)(@?[a-zA-Z][\w./-]*)""", re.MULTILINE)
_OWN_NAME = re.compile(r"""(?:\bname"? *[=:] *["']|^name *= *|^module +"?)([\w@./-]+)""", re.MULTILINE)
_DEPENDS_ON = re.compile(r"^depends_on *=([^]]*)", re.MULTILINE)
# A package in `packages/testing` or `packages/template` is real, but not one in a folder below such a one.
_FIXTURE = re.compile(
    r"(?:^|/)(?:_*(?:test[-_]?)?fixtures?_*|test[-_]?data|snippets|stubs?|\.venv|[^/]*\{\{[^/]*"
    r"|src/(?:it|\w+/resources)|(?:_*tests?_*|specs?|templates?)/(?!requirements/|e2e/)[^/]+)/",
    re.IGNORECASE,
)
_NEVER_PUBLISHED = re.compile(r"(?:tests?|docs?|templates?|bench(?:es|marks?)?)(?:/|$)")


def is_manifest(path: str) -> bool:
    return (
        path.rpartition("/")[2] in _NAMES
        or path in (GITMODULES, SETTINGS_FILE)
        or path.endswith(gradle.SUFFIXES)
        or gradle.is_build_logic(path)
        or ("requirements" in path and bool(python.REQUIREMENTS.search(path)))
    )


def read_manifests(objects: git.GitObjects, commit: str) -> Manifests:
    """Read the commit's manifests, except those of vendored code and fixtures."""
    tree = objects.tree(commit)
    settings = ManifestFiles(objects, tree, [])
    try:
        selection = Selection.read(settings.text(SETTINGS_FILE), (), ())
    except InvalidInput:  # Indexing reports it.
        selection = Selection()
    counted = (
        path
        for path in filter(is_manifest, tree)
        if not _is_left_out(selection, path, tree[path])
        and selection.role(path, False) is not FileRole.VENDORED
        and not _FIXTURE.search(path)
    )
    files = ManifestFiles(objects, tree, counted)
    packages: dict[tuple[str, str, str], Package] = {}
    wanted: dict[tuple[str, ...], Dependency] = {}
    for reader in (python.read, npm.read, go.read, cargo.read, maven.read, gradle.read, _submodules, _guesses):
        for entry in filter(_is_printable, reader(files)):
            if isinstance(entry, Package):
                packages.setdefault((entry.ecosystem, entry.name, entry.folder), entry)
            else:
                wanted.setdefault((entry.ecosystem, entry.name or entry.source, entry.alias, entry.folder), entry)
    return Manifests(
        packages=_published(packages.values()),
        dependencies=_from_outside(wanted.values(), packages.values()),
        added=_repositories(files, "depends_on"),
        ignored=_repositories(files, "ignore_dependencies"),
        problems=tuple(files.problems[path] for path in sorted(files.problems)),
        other_inputs=frozenset(filter(str.isprintable, files.other_inputs)),
    )


def _published(packages: Collection[Package]) -> tuple[Package, ...]:
    """Return the packages that others may use. One without a name yields to another manifest in its folder."""
    named = {(package.ecosystem, package.folder) for package in packages if package.name}
    return tuple(
        package
        for package in packages
        if not (is_example(f"{package.folder}/") or _NEVER_PUBLISHED.match(package.folder))
        and (package.name or not (package.folder or (package.ecosystem, "") in named))
    )


def _from_outside(dependencies: Iterable[Dependency], packages: Collection[Package]) -> tuple[Dependency, ...]:
    """Return the dependencies that the repository does not provide. An example's package serves only examples."""
    own = {(package.ecosystem, package.name, is_example(f"{package.folder}/")) for package in packages}
    return tuple(
        entry
        for entry in dependencies
        if entry.source
        or entry.alias
        or own.isdisjoint((entry.ecosystem, entry.name, flag) for flag in (False, is_example(entry.manifest)))
    )


def _is_printable(entry: Package | Dependency) -> bool:
    """Tell whether an entry is free of control characters and of the halves of pairs that JSON can spell."""
    return all(text.isprintable() for text in astuple(entry) if isinstance(text, str))


def _is_left_out(selection: Selection, path: str, entry: git.TreeEntry) -> bool:
    """Tell whether a manifest is unreadable or excluded. `include` often lists only code, so it does not count."""
    return not entry.is_file or printable(path) != path or any(spec.match_file(path) for spec in selection.exclude)


def _repositories(files: ManifestFiles, setting: str) -> tuple[str, ...]:
    """Return the names and normal addresses that a setting lists. A slip elsewhere in the file loses no tie."""
    names = strings(files.toml(SETTINGS_FILE).get(setting))
    if setting == "depends_on" and SETTINGS_FILE in files.broken:
        names = re.findall(r"""["']([\w@:./-]+)["']""", "".join(_DEPENDS_ON.findall(files.text(SETTINGS_FILE))))
    return tuple(address(name) if "/" in name and address(name) else name for name in names)


def _guesses(files: ManifestFiles) -> Iterator[Package | Dependency]:
    """Yield what the broken manifests may publish and ask for, so that their ties are uncertain and not lost."""
    for path in sorted(files.broken):
        folder, name = posixpath.split(path)
        ecosystem, text = _ECOSYSTEM_OF.get(name), files.text(path)
        if ecosystem == MAVEN or name.endswith(".versions.toml"):
            yield from maven.guess(path, text)
        elif ecosystem:
            normal = canonicalize_name if ecosystem == PYTHON else str
            own = _OWN_NAME.search(text)
            yield Package(ecosystem, normal(own[1]) if own else "", folder)
            for word in _NAME.findall(text):
                yield Dependency(ecosystem, normal(word), path, folder, guessed=True)


def _submodules(files: ManifestFiles) -> Iterator[Dependency]:
    for path, (_, url) in read_declarations(files.text(GITMODULES).encode()).items():
        files.other_inputs.add(path)
        source = url.rstrip("/").removesuffix(".git") if url.startswith("../") else address(url)
        if source and (entry := files.tree.get(path)) and entry.mode == git.SUBMODULE:
            yield Dependency(SUBMODULE, "", GITMODULES, path, locked=entry.blob, source=source)
