"""The one table of operations that feeds HTTP, OpenAPI, MCP, the SDK and the reference pages."""

from __future__ import annotations

import importlib
import inspect
import pkgutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from difflib import get_close_matches
from enum import StrEnum
from functools import cache, cached_property
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

from msgspec import Struct

from ..core.errors import NotFound
from .topics import TOPICS

Function = TypeVar("Function", bound=Callable[..., Any])


class Permission(StrEnum):
    PUBLIC = "public"
    SIGNED_IN = "signed_in"
    READ_CODE = "read_code"
    READ_NOTES = "read_notes"
    WRITE_NOTES = "write_notes"
    INDEX = "index"
    MAINTAIN = "maintain"
    ADMIN = "admin"


@dataclass(frozen=True)
class Operation:
    name: str
    function: Callable[..., Any]
    permission: Permission
    destructive: bool
    read_only: bool
    """Any other is recorded in the audit log."""

    @property
    def description(self) -> str:
        return inspect.getdoc(self.function) or ""

    @property
    def request(self) -> type[Struct]:
        return self._types["request"]

    @property
    def streams(self) -> bool:
        """Whether it answers with JSON Lines, each line an `answer`."""
        return get_origin(self._types["return"]) is Iterator

    @property
    def answer(self) -> Any:
        return get_args(self._types["return"])[0] if self.streams else self._types["return"]

    @cached_property
    def _types(self) -> dict[str, Any]:
        return get_type_hints(self.function)


_declared: dict[str, Operation] = {}


def operation(
    permission: Permission, *, destructive: bool = False, reads: bool | None = None
) -> Callable[[Function], Function]:
    """Declares `def name(service: Service, request: SomeRequest) -> SomeAnswer`. Its docstring is shown to users.

    `reads` says whether it changes nothing, where its permission suggests otherwise.
    """
    read_only = permission in (Permission.READ_CODE, Permission.READ_NOTES) if reads is None else reads

    def declare(function: Function) -> Function:
        name = function.__name__
        if name in _declared:
            raise ValueError(f"Two operations are called {name}.")
        _declared[name] = Operation(name, function, permission, destructive, read_only)
        return function

    return declare


def find_operation(name: str) -> Operation:
    """Loads no module but the operation's own, so that a new server answers sooner."""
    if name not in _declared and name in TOPICS:
        importlib.import_module(f".operations.{TOPICS[name]}", __package__)
    if found := _declared.get(name) or operations().get(name):
        return found
    raise NotFound(f"There is no operation called {name[:100]!r}.", "", get_close_matches(name[:100], operations()))


@cache
def operations() -> dict[str, Operation]:
    topics = importlib.import_module(".operations", __package__)
    for module in pkgutil.iter_modules(topics.__path__):
        importlib.import_module(f"{topics.__name__}.{module.name}")
    return dict(sorted(_declared.items()))
