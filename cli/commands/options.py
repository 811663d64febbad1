"""The arguments that the commands on notes share."""

from __future__ import annotations

import sys

from ...core import limits
from ...core.errors import InvalidInput
from ..command import Run, argument
from ..output import Json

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


def given(run: Run, *names: str) -> Json:
    return {name: getattr(run.args, name) for name in names}


def signed(run: Run, *names: str) -> Json:
    return given(run, *names, "author")


def read_text(typed: str) -> str:
    if typed != "-":
        return typed
    # UTF-8 takes up to four bytes for a character, so what is cut off here is over the limit anyway.
    content = sys.stdin.buffer.read(4 * limits.NOTE_CHARS + 8)
    try:
        return content.decode("utf-16" if content.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8")
    except UnicodeDecodeError:
        hint = f"A note is text in UTF-8, of at most {limits.NOTE_CHARS:,} characters."
        raise InvalidInput("Standard input is not in UTF-8, or is too long.", hint) from None
