"""The files of one commit as the readers of manifests see them, and helpers for values of any type."""

from __future__ import annotations

import json
import posixpath
import re
import tomllib
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from ...core import limits
from ...core.errors import InvalidInput
from ..git.objects import GitObjects, TreeEntry
from ..git.urls import parse_url
from ..linking.layout import folders_above
from ..text import as_utf8
from .records import Problem

_LOCK_ENTRY = re.compile(r"^\[\[packages?]]", re.MULTILINE)
_LOCK_VALUE = re.compile(r"^(name|version|source|git|url|resolved_reference|revision) *= *(\S.*)", re.MULTILINE)
_COMMIT = re.compile(r"\b[0-9a-f]{40,64}\b")
_QUOTED = re.compile(r'"([^"]*)"')
_EXAMPLE = re.compile(
    r"^(?:playground|examples?[-_]\w+)/|(?:^|/)(?:_?examples?|samples?|demos?|e2e|playgrounds?/[^/]+)/", re.IGNORECASE
)

ARCHIVES = (".tgz", ".tar.gz", ".whl", ".zip")


class ManifestFiles:
    """A commit's manifests. A file that cannot be read counts as empty, and leaves a problem."""

    def __init__(self, objects: GitObjects, tree: Mapping[str, TreeEntry], manifests: Iterable[str]) -> None:
        self.objects, self.tree = objects, tree
        self.paths = sorted(manifests)
        self.problems: dict[str, Problem] = {}
        self.broken: set[str] = set()
        self.other_inputs: set[str] = set()
        contents = objects.blobs(tree[path].blob for path in self.paths)
        self._texts = {path: self._decode(path, blob) for path, (_, blob) in zip(self.paths, contents, strict=True)}
        self._manifests = frozenset(self.paths)
        self._parsed: dict[tuple[str, Callable[..., Any]], Any] = {}
        self._locks: dict[str, dict[str, list[tuple[str, str, str]]]] = {}

    def called(self, *names: str) -> list[str]:
        return [path for path in self.paths if posixpath.basename(path) in names]

    def above(self, path: str, *names: str) -> Iterator[str]:
        """Yield the manifests with these names in the folder of `path` and in those above it, the nearest first."""
        possible = (posixpath.join(folder, name) for folder in folders_above(path) for name in names)
        return (found for found in possible if found in self._manifests)

    def text(self, path: str) -> str:
        """Return the text of any file of the commit, or an empty string."""
        if path not in self._texts:
            self.other_inputs.add(path)
            entry = self.tree.get(path)
            self._texts[path] = self._decode(path, self.objects.blob(entry.blob)) if entry and entry.is_file else ""
        return self._texts[path]

    def parsed(self, path: str, parse: Callable[[str], Any], format_name: str) -> Any:
        """Return what `parse` makes of a file, or None if the file is empty or `parse` raises a parser's error."""
        if (path, parse) not in self._parsed:
            try:
                text = self.text(path)
                self._parsed[path, parse] = parse(text) if text.strip() else None
            except (ValueError, SyntaxError, RecursionError, MemoryError) as error:
                self._parsed[path, parse] = None
                cause = "it is nested too deeply" if isinstance(error, RecursionError | MemoryError) else str(error)
                self.refuse(path, f"It is not valid {format_name}: {cause.partition(chr(10))[0].rstrip('.')}.")
        return self._parsed[path, parse]

    def toml(self, path: str) -> dict[str, Any]:
        return table(self.parsed(path, tomllib.loads, "TOML"))

    def json(self, path: str) -> dict[str, Any]:
        return table(self.parsed(path, json.loads, "JSON"))

    def yaml(self, path: str) -> dict[str, Any]:
        return table(self.parsed(path, _load_yaml, "YAML"))

    def toml_lock(self, path: str, normalise: Callable[[str], str] = str) -> dict[str, list[tuple[str, str, str]]]:
        """Return the version, git address and commit of each `[[package]]` of a lock file, by its normal name."""
        if path not in self._locks:
            self._locks[path] = {normalise(name): found for name, found in _lock_entries(self.text(path)).items()}
        return self._locks[path]

    def report(self, path: str, message: str) -> None:
        self.problems.setdefault(path, Problem(path, message))

    def refuse(self, path: str, message: str) -> None:
        """Report a file as broken, so that its words are taken as guesses."""
        self.broken.add(path)
        self.report(path, message)

    def _decode(self, path: str, content: bytes | None) -> str:
        if content is None:
            self.report(path, f"It is larger than {limits.FILE_BYTES // limits.MIB} MiB.")
        elif (text := as_utf8(content)) is None:
            self.report(path, "It is not text.")
        else:
            return text.decode()
        return ""


def is_example(path: str) -> bool:
    """Tell whether a file belongs to an example or an end-to-end test, which uses packages but publishes none."""
    return bool(_EXAMPLE.search(path))


def table(value: Any, *keys: str) -> dict[str, Any]:
    """Return the table under `keys`, or an empty one if it is missing or is not a table."""
    for key in keys:
        value = table(value).get(key)
    return value if isinstance(value, dict) else {}


def string(value: Any, *keys: str) -> str:
    """Return the string under the first of `keys` that has one, or an empty string."""
    return next((found.strip() for key in keys if isinstance(found := table(value).get(key), str)), "")


def address(url: str) -> str:
    """Return the normal form of a git URL, which holds no credentials, or an empty string if it is not one."""
    try:
        return parse_url(url.strip().removeprefix("git+")).normal
    except InvalidInput:
        return ""


def path_outside(folder: str, path: str) -> str:
    """Return a dependency's path from the repository's root if it leaves the repository, or else an empty string."""
    joined = posixpath.normpath(posixpath.join(folder, path.replace("\\", "/")))
    return joined if joined.startswith(("../", "/")) else ""


def _load_yaml(text: str) -> Any:
    import yaml  # It is slow to load, and few repositories need it.

    try:
        return yaml.load(text, yaml.BaseLoader)
    except yaml.YAMLError as error:
        raise ValueError(str(error)) from None


def _lock_entries(text: str) -> dict[str, list[tuple[str, str, str]]]:
    # Tools write these files line by line, and a TOML parser takes a second over the hashes in a large one.
    entries: dict[str, list[tuple[str, str, str]]] = {}
    for block in _LOCK_ENTRY.split(text)[1:]:
        written = dict(reversed(_LOCK_VALUE.findall(block)))
        values = {key: found[1] for key, value in written.items() if (found := _QUOTED.search(value))}
        source = written.get("source", "")
        url = commit = ""
        if source.startswith(('"git+', "{ git")):
            url, _, commit = values.get("source", "").partition("#")
        elif revision := values.get("resolved_reference") or values.get("revision"):
            url, commit = values.get("git") or values.get("url", ""), revision
        entry = values.get("version", ""), address(url) if url else "", commit if _COMMIT.fullmatch(commit) else ""
        entries.setdefault(values.get("name", ""), []).append(entry)
    return entries
