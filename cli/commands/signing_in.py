"""`join`, `login`, `logout`, `password` and `whoami`."""

from __future__ import annotations

import sys

from ...core.errors import InvalidInput
from ..command import Run, argument, command
from ..output import say, styled, table, warn

TYPE_CHECKING = False  # As in `typing`, which is slow to load.
if TYPE_CHECKING:
    from typing import Any


@command("join", "Accept an invitation, and print your token", argument("code", metavar="CODE"))
def join(run: Run) -> None:
    """It asks you to choose a password, or reads one from stdin."""
    _show_token(run, run.call("join", code=run.args.code, password=_new_password()))


@command("login", "Sign in with your password, and print your token", argument("name", metavar="NAME"))
def login(run: Run) -> None:
    """Use it as `export ANCHORLINE_TOKEN=$(anchorline login NAME)`. The password may come from stdin."""
    _show_token(run, run.call("sign_in", name=run.args.name, password=_password("Password: ")))


@command("logout", "End all of your logins and browser sessions")
def logout(run: Run) -> None:
    """The tokens that you made for agents stay."""
    answer = run.call("sign_out")
    run.show(answer, lambda _: say(f"Signed {answer['name']} out everywhere."))


@command("password", "Change your password, and print your new token")
def password(run: Run) -> None:
    """It signs you out everywhere else. From stdin, it reads the present password and then the new one."""
    present = _password("Present password: ")
    _show_token(run, run.call("change_password", password=present, new_password=_new_password()))


@command("whoami", "Show who the server takes you for, and what you may reach")
def whoami(run: Run) -> None:
    def render(answer: dict[str, Any]) -> None:
        reaches = {"Reads": answer["read"], "Writes": answer["write"], "Repositories": answer["repos"]}
        rows = {"Name": answer["name"], "Role": answer["role"]}
        rows |= {label: ", ".join(names) or "none" for label, names in reaches.items()}
        table((), [(styled(label, "dim"), value) for label, value in rows.items()])

    run.show(run.call("whoami"), render)


def _show_token(run: Run, answer: dict[str, Any]) -> None:
    run.show(answer, lambda _: say(answer["token"]))
    if sys.stdout.isatty():
        warn(f"Signed in as {answer['name']}. Set ANCHORLINE_TOKEN to this token.")


def _password(prompt: str) -> str:
    if not sys.stdin.isatty():
        return sys.stdin.readline().removeprefix("\ufeff").rstrip("\r\n")
    from getpass import getpass

    try:
        return getpass(prompt)
    except EOFError:
        raise InvalidInput("No password was given.") from None


def _new_password() -> str:
    chosen = _password("New password: ")
    if sys.stdin.isatty() and _password("Once more: ") != chosen:
        raise InvalidInput("The two passwords differ.")
    return chosen
