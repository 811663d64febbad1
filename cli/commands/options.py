"""The arguments that several commands share, and the reading of their values."""

from __future__ import annotations

import sys

from ...core import limits
from ...core.errors import InvalidInput
from ..command import Argument, CommandRun, argument, flag, integer

SYMBOL = argument("symbol", metavar="SYMBOL", help="name, Class.method, ns::Class::method, path:name or path:LINE")
OFFSET = integer("--offset", "skip this many")
KINDS = tuple("fact preference procedure rule document reflection episode profile scratch task".split())
TASK_STATES = ("open", "doing", "blocked", "done", "dropped")
ID = argument("id", metavar="ID", help="a note's id, or its first four or more characters")
IDS = argument("ids", metavar="ID", nargs="+", help="notes' ids, or their first four or more characters")
AUTHOR = argument("--author", metavar="NAME", help="who does this (default: git's user.name)")
SOURCE = argument("--source", metavar="TEXT", help="where this was learned, such as a link")
INTO = argument("--namespace", metavar="N", help="default: the repository's, or `default` outside one")
ONLY_IN = argument("--namespace", metavar="N", help="only this namespace")
TAGS = argument("--tag", dest="tags", metavar="TAG", action="append", help="a tag; may be repeated")
BASED_ON = argument("--based-on", metavar="VERSION", type=int, help="refuse unless this is still the newest version")
STAGED = flag("--staged", "take what is staged, in place of the working tree")
FORMAT = argument("--format", choices=("text", "json", "sarif", "github"), default="text", help="default: text")
STALE_STATUS = 3
"""Neither 1 nor 2, so that CI can tell a finding from a check that could not run."""


def paging(default: int | None) -> tuple[Argument, Argument]:
    """Declare --limit, with its `default`, and --offset."""
    return argument("--limit", type=int, default=default, metavar="N", help="at most this many; 0 for all"), OFFSET


def read_text(typed: str) -> str:
    """Return the text that was typed, or standard input if that is `-`."""
    if typed != "-":
        return typed
    # UTF-8 takes up to four bytes for a character, so what is cut off here is over the limit anyway.
    content = sys.stdin.buffer.read(4 * limits.NOTE_CHARS + 8)
    try:
        return content.decode("utf-16" if content.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8")
    except UnicodeDecodeError:
        hint = f"A note is text in UTF-8, of at most {limits.NOTE_CHARS:,} characters."
        raise InvalidInput("Standard input is not in UTF-8, or is too long.", hint) from None


def read_file(run: CommandRun, path: str) -> str:
    """Return the text of a small file that the user named, where `-` is standard input."""
    if path == "-":
        return read_text(path)
    with open(run.path(path), encoding="utf-8-sig", errors="replace") as file:
        return file.read()


def output_format(run: CommandRun) -> str:
    """Return the value of --format. --json stands for `json`, except beside `sarif`, which is JSON too."""
    return "json" if run.json and run.args.format != "sarif" else run.args.format
