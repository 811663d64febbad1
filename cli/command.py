"""How a command is declared, and what it is given to do its work."""

from __future__ import annotations

import os

from ..client import Client
from . import output
from .output.progress import ProgressLine

TYPE_CHECKING = False  # As in `typing`, which is slow to load.
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

    Argument = tuple[tuple[str, ...], dict[str, Any]]
    Handler = Callable[["Run"], int | None]


class Arguments:
    """The values of a command's arguments, as attributes."""

    def __init__(self, values: dict[str, Any]) -> None:
        vars(self).update(values)

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...


class Run:
    """One run of a command."""

    def __init__(self, args: Arguments) -> None:
        self.args = args
        self.json: bool = args.json
        self.folder = os.getcwd()
        self.progress = ProgressLine()
        self.client = Client(self.folder, progress=self.progress)
        self.client.kind = "cli"

    def path(self, given: str) -> str:
        """The absolute path of a file that the user named."""
        return os.path.abspath(os.path.join(self.folder, given))

    def call(self, operation: str, /, **fields: Any) -> Any:
        """Fields that are None are left out. The writer is told of whatever was taken out of a text."""
        try:
            answer = self.client.call(operation, **fields)
        finally:
            self.progress.clear()
        for notice in answer.get("notices", ()) if isinstance(answer, dict) else ():
            output.warn(output.styled(notice, "yellow"))
        return answer

    def ask(self, operation: str, /, **fields: Any) -> Any:
        """Like `call`, about the code that the folder, `--repo`, `--branch` and `--at` select."""
        answer = self.call(operation, **self.client.where(self._where() | fields))
        if not self.json and isinstance(answer, dict) and (basis := answer.get("basis")):
            self._say_basis(basis)
        return answer

    def rows(self, operation: str, /, **fields: Any) -> Iterator[bytes]:
        """Like `ask`, for an operation that answers with JSON Lines. Each line comes with its line end."""
        for line in self.client.lines(operation, **self.client.where(self._where() | fields)):
            self.progress.clear()
            yield line

    def show(self, answer: Any, render: Callable[[Any], object]) -> None:
        (output.say_json if self.json else render)(answer)

    def _say_basis(self, basis: dict[str, Any]) -> None:
        if basis["uncommitted"]:
            remark = f"Includes uncommitted edits to {output.count(basis['uncommitted'], 'file')}."
        elif "repo" in self._where() and basis["branch"]:
            remark = f"As of {basis['commit'][:10]}, where {basis['branch']} was last indexed."
        else:
            return
        output.warn(output.styled(remark, "dim"))

    def _where(self) -> dict[str, Any]:
        return {name: value for name in ("repo", "branch", "at", "committed") if (value := vars(self.args).get(name))}


class Command:
    def __init__(self, name: str, summary: str, arguments: tuple[Argument, ...], handler: Handler) -> None:
        self.name = name
        self.summary = summary
        self.arguments = arguments
        self.handler = handler


declared: dict[str, Command] = {}


def argument(*names: str, **options: Any) -> Argument:
    """Takes what `ArgumentParser.add_argument` takes."""
    return names, options


REPO = argument("--repo", metavar="NAME", help="a known repository, in place of this checkout")
BRANCH = argument("--branch", metavar="B", help="a branch, in place of the current one")
JSON = argument("--json", action="store_true", help="print one JSON value and nothing else")
WHERE = (
    REPO,
    BRANCH,
    argument("--at", metavar="REF", help="a commit, tag or other git revision"),
    argument("--committed", action="store_true", help="leave out uncommitted edits"),
)


def command(name: str, summary: str, *arguments: Argument, where: bool = False) -> Callable[[Handler], Handler]:
    """`name` is one word or two. `where` adds the options that select code. The docstring goes into `--help`."""

    def declare(handler: Handler) -> Handler:
        declared[name] = Command(name, summary, (*arguments, *(WHERE if where else ()), JSON), handler)
        return handler

    return declare
