"""Running one command line, and reporting its failure in words."""

from __future__ import annotations

import io
import os
import sys
from types import SimpleNamespace

from ..core.errors import Ambiguous, AnchorlineError
from . import output
from .arguments import read_plain
from .command import CommandRun, UsageError
from .commands import find_command

_HELP_WORDS = ("help", "-h", "--help")
_USAGE_STATUS = 2
_BROKEN_PIPE_STATUS = 141


def invoke(words: list[str]) -> int:
    """Run a command line, and return its exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        status = _run(words)
        sys.stdout.flush()
        return status
    except AnchorlineError as error:
        _report(error)
        return _USAGE_STATUS if isinstance(error, UsageError) else 1
    except BrokenPipeError:
        _finish_output()
        return _BROKEN_PIPE_STATUS
    except OSError as error:
        _finish_output()
        _report(AnchorlineError(": ".join(map(str, filter(None, [error.filename, error.strerror or error]))) + "."))
        return 1


def _finish_output() -> None:
    """Flush stdout, or else drop what it holds, because Python flushes it once more as it exits."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _run(words: list[str]) -> int:
    """Read the options that come before the command, then find the command and run it."""
    wants_json = False
    while words and words[0].startswith("-") and words[0] not in ("-h", "--help"):
        option = words.pop(0)
        if option == "--version":
            from ..client.installation import version

            output.echo("anchorline", version())
            return 0
        if option == "--json":
            wants_json = True
        elif option.startswith("-C") and (option[2:] or words):
            _enter(option[2:] or words.pop(0))
        else:
            problem = "-C needs a folder." if option == "-C" else f"{option} cannot stand before the command."
            raise UsageError(problem, "See `anchorline --help`.")
    if words and words[0] in _HELP_WORDS:
        topic = [word for word in words if word not in _HELP_WORDS]
        words = [*topic, "--help"] if topic else []
    command = find_command(words) if words else None
    if command is None:
        from .parser import overview

        output.echo(overview(words[0] if words else ""))
        return 0
    words = words[len(command.name.split()) :]
    if (values := read_plain(command.arguments, words)) is None:
        from .parser import parser_of

        values = vars(parser_of(command).parse_intermixed_args(words))
    run = CommandRun(SimpleNamespace(**values | {"json": values["json"] or wants_json}))
    try:
        return command.handler(run) or 0
    finally:
        run.progress.clear()


def _enter(folder: str) -> None:
    # A relative home is meant from where the user stands.
    if home := os.environ.get("ANCHORLINE_HOME"):
        os.environ["ANCHORLINE_HOME"] = os.path.abspath(os.path.expanduser(home))
    try:
        os.chdir(folder or ".")
    except OSError as error:
        raise UsageError(f"Cannot enter {folder}: {error.strerror}.") from None


def _report(error: AnchorlineError) -> None:
    output.warn(output.styled("error:", "red"), error.message)
    if error.candidates:
        output.warn("It could be:" if isinstance(error, Ambiguous) else "Did you mean:")
        for candidate in error.candidates:
            output.warn(" ", output.styled(candidate, "cyan"))
    if error.hint:
        output.warn(output.styled(error.hint, "dim"))
