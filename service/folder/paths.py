"""Rewriting the paths in an answer, so that they open from the folder that the request was made in."""

from __future__ import annotations

import posixpath
from typing import Any, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from ...memory.repositories import repositories
from ..code.exactness import UnexplainedPlace
from ..context import RequestContext
from ..staleness.targets import split_qualified

T = TypeVar("T")

# The fields whose text, or each text in whose list, starts with a path from a repository's root.
_PATH_FIELDS = frozenset({"path", "on", "candidates", "near", "uncommitted"})
_NESTING = (Struct, list, tuple)


def from_folder(context: RequestContext, answer: T) -> T:
    """Return a copy of an answer, or of a part of one, with its checkout's path before each path."""
    if context.folder is None:
        return answer
    current = context.folder.current
    return _Rewriter(context).value(answer, current.path if current else "")


class _Rewriter:
    """The walk through one answer. A struct that names a repository holds that repository's paths."""

    def __init__(self, context: RequestContext) -> None:
        self._context = context
        self._prefixes: dict[str, str] = {}

    def value(self, value: Any, prefix: str) -> Any:
        if isinstance(value, Struct):
            return self._struct(value, prefix)
        if type(value) in (list, tuple):
            return type(value)(self.value(item, prefix) for item in value)
        return value

    def _struct(self, struct: Struct, outer: str) -> Struct:
        name = getattr(getattr(struct, "basis", struct), "repo", None)
        prefix = self._prefix_of(name) if name else outer
        changes = {}
        for field in struct.__struct_fields__:
            value = getattr(struct, field)
            if field in _PATH_FIELDS:
                changes[field] = self._paths(value, prefix)
            elif field == "called_at":
                changes[field] = self._paths(value, outer)
            elif isinstance(value, _NESTING):
                # What a row in another repository has `used` is in the one that was asked.
                changes[field] = self.value(value, outer if field == "used" else prefix)
        if prefix and isinstance(struct, UnexplainedPlace):  # Its text would start with `REPO//` as well.
            changes["repo"] = ""
        return replace(struct, **changes)

    def _paths(self, value: Any, prefix: str) -> Any:
        if isinstance(value, list):
            return [self._paths(item, prefix) for item in value]
        if not (value and isinstance(value, str)):
            return self.value(value, prefix)
        name, rest = split_qualified(value)
        if name:
            return posixpath.join(own, rest.removeprefix("./")) if (own := self._prefix_of(name)) else value
        return posixpath.join(prefix, value.removeprefix("./")) if prefix else value

    def _prefix_of(self, name: str) -> str:
        """Return the path of a repository's checkout, or nothing if the folder has none."""
        if name not in self._prefixes:
            folder, repository = self._context.folder, repositories.with_name(self._context.database, name)
            member = folder and repository and folder.checkout_of(repository.id)
            self._prefixes[name] = member.path if member else ""
        return self._prefixes[name]
