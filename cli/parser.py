"""Help texts, and the argparse parser for any command line that is unusual or wrong."""

from __future__ import annotations

import argparse
import sys
from difflib import get_close_matches
from typing import NoReturn

from .command import Command, UsageError
from .commands import every_command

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


def parser_of(command: Command) -> argparse.ArgumentParser:
    details = "\n".join(line.removeprefix("    ") for line in (command.handler.__doc__ or "").splitlines())
    parser = _Parser(
        prog=f"anchorline {command.name}",
        description=f"{command.summary.rstrip('.')}.\n\n{details}".strip(),
        formatter_class=lambda prog: argparse.RawDescriptionHelpFormatter(prog, 2, 30, _HELP_WIDTH),
        allow_abbrev=False,
    )
    parser.options = ["--help", *(name for names, _ in command.arguments for name in names if name.startswith("-"))]
    for names, options in command.arguments:
        parser.add_argument(*names, **options)
    return parser


def overview(group: str = "") -> str:
    """Return the help text that lists all commands, or those of one `group` such as `note`."""
    commands = [command for name, command in every_command().items() if group in ("", name.split()[0])]
    width = max(len(command.name) for command in commands)
    listing = "\n".join(f"  {command.name:{width}}  {command.summary}" for command in commands)
    if group:
        return f"usage: anchorline {group} COMMAND ...\n\ncommands:\n{listing}"
    return f"{_INTRODUCTION}\ncommands:\n{listing}\n{_OPTIONS}"


class _Parser(argparse.ArgumentParser):
    """A parser that raises `UsageError`, with the options that resemble an unknown one."""

    options: list[str]

    def error(self, message: str) -> NoReturn:
        options = self.options
        unknown = [word.partition("=")[0] for word in sys.argv[1:] if word.startswith("--") and word in message.split()]
        near = [match for word in unknown if word not in options for match in get_close_matches(word, options, 1)]
        raise UsageError(f"{message[:1].upper()}{message[1:]}.", f"See `{self.prog} --help`.", near)
