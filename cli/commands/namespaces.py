"""`namespace list` and `set`, `promote`, and `promotion list`, `approve` and `decline`."""

from __future__ import annotations

from .. import output
from ..command import Run, argument, command
from ..output import Json, notes, say, styled
from .options import AUTHOR, ID, given, signed

_VERSION = argument("--version", metavar="N", type=int, help="refuse unless the request is for this version")


@command("namespace list", "List the namespaces that you may read", where=True)
def list_namespaces(run: Run) -> None:
    run.show(run.ask("namespace_list"), _say_namespaces)


@command(
    "namespace set",
    "Set how a namespace takes notes",
    argument("namespace", metavar="NAME", help="it is created if need be"),
    argument("--mode", choices=("open", "approval", "closed"), help="who may add and change notes"),
    argument("--default", action="store_true", help="send this repository's notes there"),
    where=True,
)
def set_namespace(run: Run) -> None:
    """open: everyone with a write grant. approval: maintainers, and others by `promote`. closed: maintainers only."""
    answer = run.ask("namespace_set", **given(run, "namespace", "mode", "default"))
    default = ", and this repository's default" if run.args.default else ""
    run.show(answer, lambda _: say(f"{answer['name']} is in the mode {answer['mode']}{default}."))


@command(
    "promote",
    "Move a note up into a shared namespace",
    ID,
    argument("--to", dest="namespace", metavar="N", help="default: the repository's namespace"),
    AUTHOR,
    where=True,
)
def promote(run: Run) -> None:
    """Its newest text and its anchors move, under a new id. Earlier versions stay behind."""
    run.show(run.ask("promote", **signed(run, "id", "namespace")), _say_outcome)


@command("promotion list", "List the promotions that await a review")
def list_promotions(run: Run) -> None:
    run.show(run.call("promotion_list"), _say_promotions)


@command("promotion approve", "Let a note into a shared namespace", ID, _VERSION, AUTHOR, where=True)
def approve(run: Run) -> None:
    run.show(run.ask("promotion_approve", **signed(run, "id", "version")), _say_outcome)


@command(
    "promotion decline",
    "Turn a promotion down",
    ID,
    argument("--reason", metavar="TEXT", help="the author sees it in `note show`"),
    _VERSION,
    AUTHOR,
    where=True,
)
def decline(run: Run) -> None:
    answer = run.ask("promotion_decline", **signed(run, "id", "version", "reason"))
    run.show(answer, lambda _: say("Declined. The note stays where it is."))


def _say_namespaces(answer: Json) -> None:
    rows = [
        [styled(one["name"], "cyan"), one["mode"], f"{one['notes']:,}", "read, write" if one["writable"] else "read"]
        for one in answer["namespaces"]
    ]
    output.table(["namespace", "mode", "notes", "you may"], rows)
    say(styled(f"A note that is written here goes into {answer['default']}.", "dim"))


def _say_outcome(answer: Json) -> None:
    if answer["note"]:
        say(f"Promoted to {answer['namespace']}: {answer['reason']}.")
        notes.say_note(answer["note"])
    else:
        say(f"Proposed: {answer['reason']}.")


def _say_promotions(answer: Json) -> None:
    for one in answer["promotions"]:
        about = f"{one['kind']} for {one['namespace']} from {one['author']}, version {one['version']}"
        say(styled(one["id"], "bold"), styled(about, "dim"))
        notes.say_text(one["text"])
    if not answer["promotions"]:
        say("No promotion awaits a review.")
