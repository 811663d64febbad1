"""Which files of a commit are manifests that count, and what they say together."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator

from msgspec.structs import astuple, replace
from packaging.utils import canonicalize_name

from ...core.code import FileRole
from ...core.errors import InvalidInput
from ..git import objects as git
from ..git.gitmodules import GITMODULES, read_declarations
from ..selection import SETTINGS_FILE, Selection, printable
from . import cargo, go, gradle, maven, npm, python
from .files import ManifestFiles, address
from .records import CARGO, GO, MAVEN, NPM, PYTHON, SUBMODULE, Dependency, Manifests, Package

_NAMES = frozenset(
    (*python.PROJECT_FILES, *python.LOCK_FILES, *npm.FILES, *go.FILES, *cargo.FILES, *maven.FILES, *gradle.FILES)
)
_ECOSYSTEM_OF: dict[str, str] = dict.fromkeys(python.PROJECT_FILES, PYTHON)
_ECOSYSTEM_OF |= {"package.json": NPM, "go.mod": GO, "Cargo.toml": CARGO, "pom.xml": MAVEN}
_NAME = re.compile(r"""(?:["']|^[ \t]*(?:require )?)(@?[a-zA-Z][\w./-]*)""", re.MULTILINE)
_OWN_NAME = re.compile(r"""(?:\bname"? *[=:] *["']|^module +"?)([\w@./-]+)""", re.MULTILINE)
_COORDINATES = re.compile(r"<groupId>([\w.-]+)</groupId>\s*<artifactId>([\w.-]+)<")
# A package in `packages/testing` or `packages/template` is real, but not one in a folder below such a one.
_ASIDE = re.compile(
    r"(?:^|/)(?:_*(?:test[-_]?)?fixtures?_*|test[-_]?data|_?examples?|samples?|demos?|snippets|stubs?|\.venv|[^/]*\{\{[^/]*"
    r"|src/(?:it|\w+/resources)|(?:_*tests?_*|examples?[-_]\w+|specs?|e2e|templates?|playgrounds?)/(?!requirements/)[^/]+)/",
    re.IGNORECASE,
)
_NEVER_PUBLISHED = re.compile(r"(?:tests?|e2e|docs?|templates?|playground|bench(?:es|marks?)?)(?:/|$)")


def is_manifest(path: str) -> bool:
    return (
        path.rpartition("/")[2] in _NAMES
        or path in (GITMODULES, SETTINGS_FILE)
        or path.endswith(gradle.SUFFIXES)
        or ("requirements" in path and bool(python.REQUIREMENTS.search(path)))
    )


def read_manifests(objects: git.GitObjects, commit: str) -> Manifests:
    """Read the commit's manifests, except those of vendored code, fixtures and examples."""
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
        and not _ASIDE.search(path)
    )
    files = ManifestFiles(objects, tree, counted)
    packages: dict[tuple[str, str, str], Package] = {}
    wanted: dict[tuple[str, ...], Dependency] = {}
    for reader in (python.read, npm.read, go.read, cargo.read, maven.read, gradle.read, _submodules, _guesses):
        for entry in filter(_is_printable, reader(files)):
            if isinstance(entry, Package):
                private = entry.private or bool(_NEVER_PUBLISHED.match(entry.folder))
                packages.setdefault((entry.ecosystem, entry.name, entry.folder), replace(entry, private=private))
            else:
                wanted.setdefault((entry.ecosystem, entry.name or entry.source, entry.alias, entry.folder), entry)
    own = {(package.ecosystem, package.name) for package in packages.values()}
    return Manifests(
        packages=tuple(packages.values()),
        dependencies=tuple(
            entry
            for entry in wanted.values()
            if entry.source or entry.alias or (entry.ecosystem, entry.name) not in own
        ),
        added=_repositories(files, "depends_on"),
        ignored=_repositories(files, "ignore_dependencies"),
        problems=tuple(files.problems[path] for path in sorted(files.problems)),
        other_inputs=frozenset(filter(str.isprintable, files.other_inputs)),
    )


def _is_printable(entry: Package | Dependency) -> bool:
    """Tell whether an entry is free of control characters and of the halves of pairs that JSON can spell."""
    return all(text.isprintable() for text in astuple(entry) if isinstance(text, str))


def _is_left_out(selection: Selection, path: str, entry: git.TreeEntry) -> bool:
    """Tell whether a manifest is unreadable or excluded. `include` often lists only code, so it does not count."""
    return not entry.is_file or printable(path) != path or any(spec.match_file(path) for spec in selection.exclude)


def _repositories(files: ManifestFiles, setting: str) -> tuple[str, ...]:
    listed = files.toml(SETTINGS_FILE).get(setting)
    names = [name for name in listed if isinstance(name, str)] if isinstance(listed, list) else []
    return tuple(address(name) if "/" in name and address(name) else name for name in names)


def _guesses(files: ManifestFiles) -> Iterator[Package | Dependency]:
    """Yield what the broken manifests may publish and ask for, so that no library takes its users for all known."""
    for path in sorted(files.broken):
        folder, name = posixpath.split(path)
        if ecosystem := _ECOSYSTEM_OF.get(name):
            text = files.text(path)
            if own := _OWN_NAME.search(text):
                yield Package(ecosystem, canonicalize_name(own[1]) if ecosystem == PYTHON else own[1], folder)
            words = map(":".join, _COORDINATES.findall(text)) if ecosystem == MAVEN else _NAME.findall(text)
            for word in map(canonicalize_name, words) if ecosystem == PYTHON else words:
                yield Dependency(ecosystem, word, path, folder, guessed=True)


def _submodules(files: ManifestFiles) -> Iterator[Dependency]:
    for path, (_, url) in read_declarations(files.text(GITMODULES).encode()).items():
        files.other_inputs.add(path)
        source = url.rstrip("/").removesuffix(".git") if url.startswith("../") else address(url)
        if source and (entry := files.tree.get(path)) and entry.mode == git.SUBMODULE:
            yield Dependency(SUBMODULE, "", GITMODULES, path, locked=entry.blob, source=source)
