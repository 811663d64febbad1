"""Help texts, and the argparse parser for any command line that is unusual or wrong."""

from __future__ import annotations

import argparse
import inspect
import shutil
import sys
import textwrap
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from typing import NoReturn

from .command import Command, UsageError
from .commands import GROUP_SUMMARIES, GROUPS, commands_of

_HELP_WIDTH = 100
_SCREEN_WIDTH = 80
_INTRODUCTION = """\
usage: anchorline [-C DIR] [--json] [--version] COMMAND ...

A code index, and notes that follow the code they are about. Start with:
  anchorline demo           see it work on a small repository
  anchorline drift          find the outdated lines of this checkout's documents
  anchorline callers NAME   ask about its code
  anchorline setup claude   connect a coding agent
  anchorline open           open the dashboard
"""
_CLOSING = """
`anchorline help GROUP` says what a group's commands do, and `anchorline help
COMMAND` how to use one. -C acts as if started in DIR."""


def parser_of(command: Command) -> argparse.ArgumentParser:
    paragraphs = [f"{command.summary.rstrip('.')}.", *inspect.cleandoc(command.handler.__doc__ or "").split("\n\n")]
    # An indented paragraph is an example or a table.
    wrapped = (
        text if "\n " in f"\n{text}" else textwrap.fill(text, _width(), break_on_hyphens=False) for text in paragraphs
    )
    others = [other for other in commands_of(command.name).values() if other is not command]
    parser = _Parser(
        prog=f"anchorline {command.name}",
        description="\n\n".join(filter(None, wrapped)),
        epilog=f"other commands:\n{_summaries(others)}" if others else None,
        formatter_class=lambda prog: argparse.RawDescriptionHelpFormatter(prog, 2, 30, _width()),
        allow_abbrev=False,
    )
    parser.options = ["--help", *(name for names, _ in command.arguments for name in names if name.startswith("-"))]
    for names, options in command.arguments:
        parser.add_argument(*names, **options)
    return parser


def overview(name: str = "") -> str:
    """Return the help for all commands, for a group such as `team`, or for those that start with a word like `note`."""
    if not name:
        listing = _columns({group: " ".join(words) for group, words in GROUPS.items()}, _SCREEN_WIDTH)
        return f"{_INTRODUCTION}\nCommands, by group:\n{listing}\n{_CLOSING}"
    if name not in GROUPS:
        return f"usage: anchorline {name} COMMAND ...\n\ncommands:\n{_summaries(commands_of(name).values())}"
    listing = _summaries(command for word in GROUPS[name] for command in commands_of(word).values())
    return f"{GROUP_SUMMARIES[name]}.\n\n{listing}\n\n`anchorline help COMMAND` says how to use one."


def _summaries(commands: Iterable[Command]) -> str:
    return _columns({command.name: command.summary for command in commands}, _width())


def _columns(texts: Mapping[str, str], width: int) -> str:
    """Return each name beside its text, which is wrapped to `width`."""
    indent = max(map(len, texts), default=0) + 4
    return "\n".join(
        textwrap.fill(text, width, initial_indent=f"  {name}".ljust(indent), subsequent_indent=" " * indent)
        for name, text in texts.items()
    )


def _width() -> int:
    return max(min(shutil.get_terminal_size((_HELP_WIDTH, 0)).columns, _HELP_WIDTH), _SCREEN_WIDTH)


class _Parser(argparse.ArgumentParser):
    """A parser that raises `UsageError`, with the options that resemble an unknown one."""

    options: list[str]

    def error(self, message: str) -> NoReturn:
        options = self.options
        unknown = [word.partition("=")[0] for word in sys.argv[1:] if word.startswith("--") and word in message.split()]
        near = [match for word in unknown if word not in options for match in get_close_matches(word, options, 1)]
        raise UsageError(f"{message[:1].upper()}{message[1:]}.", f"See `{self.prog} --help`.", near)
