"""`bot show`, `bot open`, `bot close`, `bot set` and `bot flags`."""

from __future__ import annotations

from ...core.errors import InvalidInput
from ..bot_output import bot_row
from ..command import Run, argument, command
from ..note_output import state_of
from ..output import say, styled, table

TYPE_CHECKING = False  # As in `typing`, which is slow to load.
if TYPE_CHECKING:
    from typing import Any

_REPO = argument("--repo", metavar="NAME", required=True, help="a watched repository")
_NAMESPACES = argument("namespaces", nargs="+", metavar="NAMESPACE")
_TEXT_CHARS = 60


@command("bot show", "Show what the pull request bot may do", _REPO)
def show(run: Run) -> None:
    run.show(run.call("bot_show", repo=run.args.repo), _show_bot)


@command("bot open", "Let the bot post the notes of a namespace", _NAMESPACES, _REPO)
def open_namespaces(run: Run) -> None:
    """Everyone who can read the repository's pull requests can then read those notes."""
    _configure(run, open=run.args.namespaces)


@command("bot close", "Stop the bot from posting the notes of a namespace", _NAMESPACES, _REPO)
def close_namespaces(run: Run) -> None:
    """They are taken out of the comments on open pull requests. A forge may keep a comment's earlier versions."""
    _configure(run, close=run.args.namespaces)


@command(
    "bot set",
    "Choose the commit status, and where flags are sent",
    argument("--status", choices=("advisory", "blocking", "off"), help="`blocking` fails while a note is stale"),
    argument("--webhook", metavar="URL", help="send each flag of the default branch here; prints a new secret"),
    argument("--no-webhook", action="store_true", help="stop sending flags"),
    _REPO,
)
def change(run: Run) -> None:
    args = run.args
    if args.webhook and args.no_webhook:
        raise InvalidInput("Give --webhook or --no-webhook, not both.")
    if not (args.status or args.webhook or args.no_webhook):
        raise InvalidInput("There is nothing to change.", "Give --status, --webhook or --no-webhook.")
    _configure(run, status=args.status, webhook="" if args.no_webhook else args.webhook or None)


@command(
    "bot flags",
    "List the notes that are stale on the default branch, with their owners",
    argument("--owner", metavar="NAME", help="only those of this person or team"),
    _REPO,
)
def flags(run: Run) -> None:
    """The owner is the note's author, or else whoever CODEOWNERS names."""
    run.show(run.call("flag_list", repo=run.args.repo, owner=run.args.owner), _show_flags)


def _configure(run: Run, **fields: object) -> None:
    answer = run.call("bot_configure", repo=run.args.repo, **fields)
    run.show(answer, lambda _: _show_bot(answer["bot"], answer["secret"]))


def _show_bot(bot: dict[str, Any], secret: str = "") -> None:
    rows = [bot_row(bot)]
    if secret:
        rows.append(("Secret", f"{secret} (it signs each message, and is not shown again)"))
    table((), [(styled(label, "dim"), value) for label, value in rows])


def _show_flags(answer: dict[str, Any]) -> None:
    if not answer["flags"]:
        say(f"No flag to list on {answer['branch']}.")
    rows = [
        (flag["id"], " ".join(flag["owners"]) or "nobody", state_of(flag), flag["on"], _start(flag["text"]))
        for flag in answer["flags"]
    ]
    table(("Note", "Owner", "State", "On", "Text"), rows)


def _start(text: str) -> str:
    return text if len(text) <= _TEXT_CHARS else text[: _TEXT_CHARS - 1] + "…"
