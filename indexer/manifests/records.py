"""What manifests say, in one form for all ecosystems."""

from __future__ import annotations

import re

from msgspec import Struct

PYTHON, NPM, GO, CARGO, MAVEN, SUBMODULE = "python", "npm", "go", "cargo", "maven", "submodule"

_GO_MAJOR = re.compile(r"/v\d+$|(?<=\w)\.v\d+$")


class Package(Struct, frozen=True, omit_defaults=True):
    """A package that a repository provides."""

    ecosystem: str
    name: str
    """Empty if only code says what it is, or `group:` for a Gradle project that is named after its checkout."""
    folder: str
    version: str = ""
    """Empty if the manifest leaves it to tags or to code."""
    private: bool = False
    """Whether its manifest says that it goes to no registry."""
    homes: tuple[str, ...] = ()
    """The normal addresses at which its manifest says that its source lies."""

    @property
    def is_unnamed(self) -> bool:
        return not self.name or self.name.endswith(":")


class Dependency(Struct, frozen=True, omit_defaults=True):
    """A package or a repository that a manifest asks for."""

    ecosystem: str
    name: str
    """Empty if only `source` says what is meant."""
    manifest: str
    folder: str
    """The folder whose code may use it. For a submodule, its path."""
    required: str = ""
    locked: str = ""
    alias: str = ""
    """What the code calls it, if that is not `name`."""
    source: str = ""
    """A normal git address, or a path that starts with `../` and is relative to the repository's root."""
    subfolder: str = ""
    """Where in `source` the package lies."""
    local: bool = False
    """Whether it comes from a workspace around the repository, and so from no registry."""
    guessed: bool = False
    """Whether it is only a word of a manifest that could not be read."""


class Problem(Struct, frozen=True):
    path: str
    message: str


class Manifests(Struct, frozen=True, omit_defaults=True):
    """All that one commit's manifests say."""

    packages: tuple[Package, ...] = ()
    dependencies: tuple[Dependency, ...] = ()
    """Those that the repository does not provide itself."""
    added: tuple[str, ...] = ()
    """The repositories that the settings file adds, by name or normal address."""
    ignored: tuple[str, ...] = ()
    problems: tuple[Problem, ...] = ()
    other_inputs: frozenset[str] = frozenset()
    """The paths that were looked for although they are no manifests, such as a module that holds the version."""


def package_key(ecosystem: str, name: str) -> tuple[str, str]:
    """Return what all names of one package share. The major versions of a Go module are one package."""
    if ecosystem == GO:
        return ecosystem, _GO_MAJOR.sub("", name)
    return ecosystem, name
