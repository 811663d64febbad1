"""How a command is declared, and what it is given to do its work."""

from __future__ import annotations

import os
from types import SimpleNamespace

from ..client import Client
from ..client.basis import as_of, names_other_code
from ..client.connection import held_checkouts
from ..core.errors import InvalidInput
from . import output
from .output import Json
from .output.progress import ProgressLine

TYPE_CHECKING = False  # As in `typing`, which is slow to load.
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from pathlib import Path
    from typing import Any

    Handler = Callable[["CommandRun"], int | None]
    Printer = Callable[[Json], None]

Argument = tuple[tuple[str, ...], dict[str, "Any"]]
"""The names and options of a call to `ArgumentParser.add_argument`."""


class UsageError(InvalidInput):
    """A wrong command line."""


class CommandRun:
    """One run of a command: its arguments, its client and its progress line."""

    def __init__(self, args: SimpleNamespace) -> None:
        self.args = args
        self.json: bool = args.json
        self.folder = os.getcwd()
        self.progress = ProgressLine()
        self.client = Client(self.folder, progress=self.progress)
        self.client.kind = "cli"

    def path(self, given: str) -> str:
        """Return the absolute path of a file that the user named."""
        return os.path.abspath(os.path.join(self.folder, given))

    def file(self, given: str) -> Path:
        """Return `path(given)` as a `Path`."""
        from pathlib import Path  # Slow to load.

        return Path(self.path(given))

    def checkouts(self, given: str = "") -> list[str]:
        """Return the paths of the checkouts in this folder, or in `given`, if the command is about several."""
        held = [] if vars(self.args).get("repo") else held_checkouts(self.path(given))
        return [os.path.normpath(os.path.join(given, path)) for path in held]

    def fields(self, *names: str) -> Json:
        """Return the values of the named arguments, as fields of a request."""
        return {name: getattr(self.args, name) for name in names}

    def refuse_both(self, first: str, second: str) -> None:
        """Raise an error if both of these options were given."""
        if all(self.fields(first.replace("-", "_"), second.replace("-", "_")).values()):
            raise InvalidInput(f"Give --{first} or --{second}, not both.")

    def call(self, operation: str, /, **fields: Any) -> Any:
        """Run an operation, leaving out fields that are None. Print the answer's notices, such as on masked secrets."""
        try:
            answer = self.client.call(operation, **fields)
        finally:
            self.progress.clear()
        for notice in answer.get("notices", ()) if isinstance(answer, dict) else ():
            output.warn(output.styled(notice, "yellow"))
        return answer

    def query(self, operation: str, /, **fields: Any) -> Any:
        """Run an operation about the code that the folder, `--repo`, `--branch` and `--at` select."""
        fields = self.client.where(self._where() | fields)
        answer = self.call(operation, **fields)
        if isinstance(answer, dict) and (basis := answer.get("basis")):
            for problem in basis.get("left_out", ()):
                output.warn(output.styled(problem, "yellow"))
            if not self.json:
                self._print_basis(basis, fields)
        return answer

    def rows(self, operation: str, /, **fields: Any) -> Iterator[bytes]:
        """Run an operation about the selected code that answers with JSON Lines. Yield each line with its line end."""
        for line in self.client.lines(operation, **self.client.where(self._where() | fields)):
            self.progress.clear()
            yield line

    def show(self, answer: Any, render: Callable[[Any], object]) -> None:
        """Print an answer as JSON if --json was given, or else with `render`."""
        (output.print_json if self.json else render)(answer)

    def _print_basis(self, basis: Json, fields: Json) -> None:
        """Tell the user if an answer includes uncommitted edits, or is about other code than their checkout."""
        if basis["uncommitted"]:
            remark = f"Includes uncommitted edits to {output.count(basis['uncommitted'], 'file')}."
        elif basis["commit"] and names_other_code(fields):
            remark = as_of(basis["commit"], basis["branch"], is_index=bool(fields.get("repo")))
        else:
            return
        output.warn(output.styled(remark, "dim"))

    def _where(self) -> Json:
        return {name: value for name in ("repo", "branch", "at", "committed") if (value := vars(self.args).get(name))}


class Command:
    def __init__(self, name: str, summary: str, arguments: tuple[Argument, ...], handler: Handler) -> None:
        self.name = name
        self.summary = summary
        self.arguments = arguments
        self.handler = handler


declared: dict[str, Command] = {}


def argument(*names: str, **options: Any) -> Argument:
    """Declare an argument, with the parameters of `ArgumentParser.add_argument`."""
    return names, options


def destination(argument: Argument) -> str:
    """Return the name under which argparse keeps an argument's value."""
    names, options = argument
    return options.get("dest") or max(names, key=lambda name: name.startswith("--")).lstrip("-").replace("-", "_")


def flag(name: str, help: str) -> Argument:
    """Declare an option that takes no value."""
    return argument(name, action="store_true", help=help)


def integer(name: str, help: str) -> Argument:
    """Declare an option that takes a whole number."""
    return argument(name, type=int, metavar="N", help=help)


REPO = argument("--repo", metavar="NAME", help="a known repository, in place of this checkout")
BRANCH = argument("--branch", metavar="B", help="a branch, in place of the current one")
JSON = flag("--json", "print one JSON value and nothing else")
WHERE = (
    REPO,
    BRANCH,
    argument("--at", metavar="REF", help="a commit, tag or other git revision"),
    flag("--committed", "leave out uncommitted edits"),
)


def command(name: str, summary: str, *arguments: Argument, where: bool = False) -> Callable[[Handler], Handler]:
    """Declare a function as the command `name`, which is one word or two.

    `where` adds the options that select code. The function's docstring follows `summary` in `--help`.
    """

    def declare(handler: Handler) -> Handler:
        declared[name] = Command(name, summary, (*arguments, *(WHERE if where else ()), JSON), handler)
        return handler

    return declare


def forward(name: str, summary: str, *arguments: Argument, where: bool = False) -> Callable[[Printer], Printer]:
    """Declare a command that only sends its arguments to an operation, as fields of the same names.

    The decorated function is named after that operation, and prints its answer. The rest is as for `command`.
    """

    def declare(render: Printer) -> Printer:
        def handler(run: CommandRun) -> None:
            send = run.query if where else run.call
            run.show(send(render.__name__, **run.fields(*map(destination, arguments))), render)

        handler.__name__, handler.__doc__ = render.__name__, render.__doc__
        command(name, summary, *arguments, where=where)(handler)
        return render

    return declare
