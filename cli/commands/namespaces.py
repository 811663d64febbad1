"""The commands for namespaces, and for promoting notes between them."""

from __future__ import annotations

from .. import output
from ..command import CommandRun, argument, command, flag, integer
from ..output import Json, echo, notes, styled
from .options import AUTHOR, ID

_VERSION = integer("--version", "refuse unless the request is for this version")


@command("namespace list", "List the namespaces that you may read", where=True)
def list_namespaces(run: CommandRun) -> None:
    run.show(run.query("namespace_list"), _print_namespaces)


@command(
    "namespace set",
    "Set how a namespace takes notes",
    argument("namespace", metavar="NAME", help="a namespace, which is created if need be"),
    argument("--mode", choices=("open", "approval", "closed"), help="who may add and change notes"),
    flag("--default", "send this repository's notes there"),
    where=True,
)
def set_namespace(run: CommandRun) -> None:
    """open: everyone with a write grant. approval: maintainers, and others by `promote`. closed: maintainers only."""
    answer = run.query("namespace_set", **run.fields("namespace", "mode", "default"))
    default = ", and this repository's default" if run.args.default else ""
    run.show(answer, lambda _: echo(f"{answer['name']} is in the mode {answer['mode']}{default}."))


@command(
    "promote",
    "Move a note up into a shared namespace",
    ID,
    argument("--to", dest="namespace", metavar="N", help="default: the repository's namespace"),
    AUTHOR,
    where=True,
)
def promote(run: CommandRun) -> None:
    """The note's newest text and its anchors move, under a new id. Earlier versions stay behind."""
    run.show(run.query("promote", **run.fields("id", "namespace", "author")), _print_outcome)


@command("promotion list", "List the promotions that await a review")
def list_promotions(run: CommandRun) -> None:
    run.show(run.call("promotion_list"), _print_promotions)


@command("promotion approve", "Let a note into a shared namespace", ID, _VERSION, AUTHOR, where=True)
def approve(run: CommandRun) -> None:
    run.show(run.query("promotion_approve", **run.fields("id", "version", "author")), _print_outcome)


@command(
    "promotion decline",
    "Decline a promotion",
    ID,
    argument("--reason", metavar="TEXT", help="the author sees it in `note show`"),
    _VERSION,
    AUTHOR,
    where=True,
)
def decline(run: CommandRun) -> None:
    answer = run.query("promotion_decline", **run.fields("id", "version", "reason", "author"))
    run.show(answer, lambda _: echo("Declined. The note stays where it is."))


def _print_namespaces(answer: Json) -> None:
    rows = [
        [
            styled(namespace["name"], "cyan"),
            namespace["mode"],
            f"{namespace['notes']:,}",
            "read, write" if namespace["writable"] else "read",
        ]
        for namespace in answer["namespaces"]
    ]
    output.table(["namespace", "mode", "notes", "you may"], rows)
    echo(styled(f"A note that is written here goes into {answer['default']}.", "dim"))


def _print_outcome(answer: Json) -> None:
    if answer["note"]:
        echo(f"Promoted to {answer['namespace']}: {answer['reason']}.")
        notes.print_note(answer["note"])
    else:
        echo(f"Proposed: {answer['reason']}.")


def _print_promotions(answer: Json) -> None:
    for promotion in answer["promotions"]:
        about = "{kind} for {namespace} from {author}, version {version}".format_map(promotion)
        echo(styled(promotion["id"], "bold"), styled(about, "dim"))
        notes.print_text(promotion["text"])
    if not answer["promotions"]:
        echo("No promotion awaits a review.")
