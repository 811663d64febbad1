"""Finds the command that the arguments name, and loads the module of that one only."""

from __future__ import annotations

from ..core.errors import InvalidInput
from .command import Command, declared
from .commands import MODULES


class UsageError(InvalidInput):
    """The command line is wrong."""


def find_command(words: list[str]) -> Command | None:
    """None when the words only name a group of commands, such as `note`."""
    first = words[0]
    if first not in MODULES:
        raise _unknown(first, list(every_command()))
    _load(MODULES[first])
    if found := declared.get(" ".join(words[:2])) or declared.get(first):
        return found
    if len(words) == 1 or words[1].startswith("-"):
        return None
    raise _unknown(" ".join(words[:2]), [name for name in every_command() if name.startswith(f"{first} ")])


def every_command() -> dict[str, Command]:
    for module in MODULES.values():
        _load(module)
    order = list(MODULES)
    return dict(sorted(declared.items(), key=lambda item: order.index(item[0].split()[0])))


def _load(modules: str) -> None:
    for module in modules.split():
        __import__(f"{__package__}.commands.{module}")


def _unknown(name: str, known: list[str]) -> UsageError:
    from difflib import get_close_matches

    near = get_close_matches(name, known, cutoff=0.7) or [other for other in known if name in other.split()]
    return UsageError(f"There is no command {name!r}.", "See `anchorline --help`.", near)
