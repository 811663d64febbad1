"""Go's modules: go.mod and go.work."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator

from msgspec.structs import replace

from .files import ManifestFiles, path_outside
from .records import GO, Dependency, Package

FILES = ("go.mod", "go.work")

_Directives = dict[str, list[list[str]]]


def read(files: ManifestFiles) -> Iterator[Package | Dependency]:
    for path in files.called("go.mod"):
        folder, directives = posixpath.dirname(path), _directives_of(files, path)
        for name, *_ in directives.get("module", ())[:1]:
            yield Package(GO, name, folder, homes=(name.lower(),))
        replacements: dict[tuple[str, ...], tuple[str, list[str]]] = {}
        for holder in (path, *list(files.above(path, "go.work"))[:1]):
            for words in _directives_of(files, holder).get("replace", ()):
                if "=>" in words[1:-1]:
                    arrow = words.index("=>")
                    replacements[*words[:arrow]] = posixpath.dirname(holder), words[arrow + 1 :]
        # A module that is replaced by a folder needs only `go mod tidy` to be required.
        implied = [[words[0]] for words in directives.get("replace", ()) if words[-2:-1] == ["=>"]]
        for name, *rest in (*directives.get("require", ()), *implied):
            dependency = Dependency(GO, name, path, folder, required=next(iter(rest), ""))
            base, target = replacements.get((name, dependency.required)) or replacements.get((name,)) or ("", [])
            if len(target) > 1:
                alias = name if name != target[0] else ""
                yield replace(dependency, name=target[0], alias=alias, required=target[1])
            elif not target:
                yield dependency
            elif outside := path_outside(base, target[0]):
                yield replace(dependency, source=outside, required="")
    for path in files.called("go.work"):
        for used, *_ in _directives_of(files, path).get("use", ()):
            if outside := path_outside(posixpath.dirname(path), used):
                yield Dependency(GO, "", path, posixpath.dirname(path), source=outside)


def _directives_of(files: ManifestFiles, path: str) -> _Directives:
    return files.parsed(path, _directives, posixpath.basename(path)) or {}


def _directives(text: str) -> _Directives:
    """Return the words of each line, by its verb or by that of the block which it is in."""
    found: _Directives = {}
    block = ""
    for line in text.splitlines():
        spaced = line.partition("//")[0].replace("(", " ( ").replace(")", " ) ").replace("=>", " => ")
        words = [word.strip('"`') for word in spaced.split()]
        if words[1:] == ["("]:
            block = words[0]
        elif words == [")"]:
            block = ""
        elif block and words:
            found.setdefault(block, []).append(words)
        elif words[1:] and "(" not in words:
            found.setdefault(words[0], []).append(words[1:])
    if block:
        raise ValueError(f"the block of `{block[:20]}` is not closed")
    return found
