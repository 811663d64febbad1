"""Finds the command that the arguments name, and builds the parser and the help for that one only."""

from __future__ import annotations

import argparse
import importlib.util
import sys

from ..core.errors import InvalidInput
from .command import Command, declared
from .commands import MODULES

TYPE_CHECKING = False  # As in `typing`, which is slow to load.
if TYPE_CHECKING:
    from typing import NoReturn

_HELP_WIDTH = 100
_INTRODUCTION = """\
usage: anchorline [-C DIR] COMMAND [--json] ...

A code index, and notes that follow the code they are about.
"""
_OPTIONS = """
options:
  -C DIR      act as if started in DIR
  --json      print one JSON value and nothing else
  --version   print the version

Start in a git checkout with `anchorline index`. `anchorline COMMAND --help` says more."""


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


def parser_of(command: Command) -> argparse.ArgumentParser:
    details = "\n".join(line.removeprefix("    ") for line in (command.handler.__doc__ or "").splitlines())
    parser = _Parser(
        prog=f"anchorline {command.name}",
        description=f"{command.summary.rstrip('.')}.\n\n{details}".strip(),
        # With a width given, argparse does not load `shutil` to ask for one.
        formatter_class=lambda prog: argparse.RawDescriptionHelpFormatter(prog, 2, 30, _HELP_WIDTH),
        allow_abbrev=False,
    )
    for names, options in command.arguments:
        parser.add_argument(*names, **options)
    parser.add_argument("--json", action="store_true", help="print one JSON value and nothing else")
    return parser


def overview(group: str = "") -> str:
    commands = [command for name, command in every_command().items() if group in ("", name.split()[0])]
    width = max(len(command.name) for command in commands)
    listing = "\n".join(f"  {command.name:{width}}  {command.summary}" for command in commands)
    if group:
        return f"usage: anchorline {group} COMMAND ...\n\ncommands:\n{listing}"
    return f"{_INTRODUCTION}\ncommands:\n{listing}\n{_OPTIONS}"


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        from difflib import get_close_matches

        options = [option for action in self._actions for option in action.option_strings]
        unknown = [word.partition("=")[0] for word in sys.argv[1:] if word.startswith("--") and word in message.split()]
        near = [match for word in unknown if word not in options for match in get_close_matches(word, options, 1)]
        raise UsageError(f"{message[:1].upper()}{message[1:]}.", f"See `{self.prog} --help`.", near)


def _load(module: str) -> None:
    if importlib.util.find_spec(f".commands.{module}", __package__):
        importlib.import_module(f".commands.{module}", __package__)


def _unknown(name: str, known: list[str]) -> UsageError:
    from difflib import get_close_matches

    near = get_close_matches(name, known, cutoff=0.7) or [other for other in known if name in other.split()]
    return UsageError(f"There is no command {name!r}.", "See `anchorline --help`.", near)
