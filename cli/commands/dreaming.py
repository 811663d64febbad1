"""The commands for dreaming and its proposals."""

from __future__ import annotations

from ..command import CommandRun, argument, command, forward, integer
from ..output import Json, count, echo, styled, to_minute, warn
from ..output.notes import print_text
from .options import AUTHOR, INTO, OFFSET, ONLY_IN, read_text

_ID = argument("id", metavar="ID", help="as `proposal list` shows it")


@command("dream", "Look through transcripts and notes, and propose lessons and tidying", ONLY_IN, where=True)
def dream(run: CommandRun) -> None:
    """No note is changed. See also `proposal list`, and `dream settings` for guidance and a schedule."""
    answer = run.query("dream", namespace=run.args.namespace)
    if answer["detail"]:
        warn(styled(answer["detail"], "yellow"))
    waiting = f" {answer['waiting']:,} in all: anchorline proposal list" if answer["waiting"] else ""
    run.show(answer, lambda _: echo(f"Made {count(answer['proposed'], 'new proposal')}.{waiting}"))


@command(
    "dream settings",
    "Show or set a namespace's guidance and schedule",
    argument("--guidance", metavar="TEXT", help="what to look for and to leave alone; - is standard input"),
    argument("--every", type=int, metavar="HOURS", help="dream in the background at this interval; 0 for never"),
    INTO,
    where=True,
)
def settings(run: CommandRun) -> None:
    changes = {"guidance": run.args.guidance and read_text(run.args.guidance), "every_hours": run.args.every}
    operation = "dream_settings" if set(changes.values()) == {None} else "dream_configure"
    run.show(run.query(operation, namespace=run.args.namespace, **changes), _print_settings)


@forward(
    "proposal list",
    "List what dreaming has proposed, with the evidence",
    ONLY_IN,
    argument("--state", choices=("open", "accepted", "rejected"), help="default: open"),
    integer("--limit", "default: 50"),
    OFFSET,
)
def proposal_list(answer: Json) -> None:
    for proposal in answer["proposals"]:
        seen, source = count(proposal["seen"], "time"), proposal["model"] or "rule"
        about = f"{proposal['kind']} in {proposal['namespace']}, seen {seen}, by {source}"
        echo(styled(proposal["id"], "bold"), proposal["title"], styled(f"({about})", "dim"))
        for text in proposal["texts"]:
            print_text(f"+ {text}")
        for cited in proposal["evidence"]:
            echo(" ", styled(f"{cited['id']} {cited['author']}, {cited['at'][:10]}:", "dim"), cited["text"])
        echo()
    shown = f"{count(answer['total'], 'proposal')}; {len(answer['proposals']):,} shown."
    echo(shown if answer["total"] else "No proposals. `anchorline dream` looks for some.")


@forward(
    "proposal accept",
    "Do what a proposal says",
    _ID,
    argument("--text", metavar="TEXT", help="your own wording of a lesson, failure or revision"),
    argument("--to", metavar="N", help="save a lesson or failure in this namespace, without its evidence"),
    AUTHOR,
    where=True,
)
def proposal_accept(answer: Json) -> None:
    echo(f"Accepted. See {', '.join(answer['notes'])}.")


@forward("proposal reject", "Reject a proposal", _ID, argument("--reason", help="why"), AUTHOR, where=True)
def proposal_reject(answer: Json) -> None:
    echo("Rejected.")


def _print_settings(kept: Json) -> None:
    when = f"every {count(kept['every_hours'], 'hour')}" if kept["every_hours"] else "on demand"
    last = f"{to_minute(kept['last_at'])} UTC" if kept["last_at"] else "never"
    echo(styled(kept["namespace"], "cyan"), f"dreams {when}; last: {last}.")
    print_text(kept["guidance"] or "No guidance.")
