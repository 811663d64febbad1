"""`dream`, `dream settings`, and `proposal list`, `accept` and `reject`."""

from __future__ import annotations

from ..command import Run, argument, command
from ..output import Json, count, minute, say, styled, warn
from ..output.notes import say_text
from .options import AUTHOR, INTO, ONLY_IN, given, read_text, signed

_ID = argument("id", metavar="ID", help="as `proposal list` gives it")


@command("dream", "Look through transcripts and notes, and propose lessons and tidying", ONLY_IN, where=True)
def dream(run: Run) -> None:
    """It changes no note. See also `proposal list`, and `dream settings` for guidance and a schedule."""
    answer = run.ask("dream", namespace=run.args.namespace)
    if answer["detail"]:
        warn(styled(answer["detail"], "yellow"))
    waiting = f" {answer['waiting']:,} in all: anchorline proposal list" if answer["waiting"] else ""
    run.show(answer, lambda _: say(f"Made {count(answer['proposed'], 'new proposal')}.{waiting}"))


@command(
    "dream settings",
    "Show or set a namespace's guidance and schedule",
    argument("--guidance", metavar="TEXT", help="what to look for and to leave alone; - is standard input"),
    argument("--every", type=int, metavar="HOURS", help="dream in the background so often; 0 is never"),
    INTO,
    where=True,
)
def settings(run: Run) -> None:
    changes = {"guidance": run.args.guidance and read_text(run.args.guidance), "every_hours": run.args.every}
    operation = "dream_settings" if set(changes.values()) == {None} else "dream_configure"
    run.show(run.ask(operation, namespace=run.args.namespace, **changes), _say_settings)


@command(
    "proposal list",
    "List what dreaming has proposed, with the evidence",
    ONLY_IN,
    argument("--state", choices=("open", "accepted", "rejected"), help="default: open"),
    argument("--limit", type=int, metavar="N", help="default: 50"),
    argument("--offset", type=int, metavar="N", help="skip so many"),
)
def list_proposals(run: Run) -> None:
    run.show(run.call("proposal_list", **given(run, "namespace", "state", "limit", "offset")), _say_proposals)


@command(
    "proposal accept",
    "Do what a proposal says",
    _ID,
    argument("--text", metavar="TEXT", help="your own wording of a lesson, failure or revision"),
    argument("--to", metavar="N", help="save a lesson or failure in this namespace, without its evidence"),
    AUTHOR,
    where=True,
)
def accept(run: Run) -> None:
    answer = run.ask("proposal_accept", **signed(run, "id", "text", "to"))
    run.show(answer, lambda _: say(f"Accepted. See {', '.join(answer['notes'])}."))


@command("proposal reject", "Turn a proposal down", _ID, argument("--reason", help="why"), AUTHOR, where=True)
def reject(run: Run) -> None:
    run.show(run.ask("proposal_reject", **signed(run, "id", "reason")), lambda _: say("Rejected."))


def _say_settings(kept: Json) -> None:
    when = f"every {count(kept['every_hours'], 'hour')}" if kept["every_hours"] else "on demand"
    last = f"{minute(kept['last_at'])} UTC" if kept["last_at"] else "never"
    say(styled(kept["namespace"], "cyan"), f"dreams {when}; last: {last}.")
    say_text(kept["guidance"] or "No guidance.")


def _say_proposals(answer: Json) -> None:
    for one in answer["proposals"]:
        about = f"{one['kind']} in {one['namespace']}, seen {count(one['seen'], 'time')}, by {one['model'] or 'rule'}"
        say(styled(one["id"], "bold"), one["title"], styled(f"({about})", "dim"))
        for text in one["texts"]:
            say_text(f"+ {text}")
        for cited in one["evidence"]:
            say(" ", styled(f"{cited['id']} {cited['author']}, {cited['at'][:10]}:", "dim"), cited["text"])
        say()
    shown = f"{count(answer['total'], 'proposal')}; {len(answer['proposals']):,} shown."
    say(shown if answer["total"] else "No proposals. `anchorline dream` looks for some.")
