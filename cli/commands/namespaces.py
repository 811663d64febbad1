"""The commands for namespaces, and for promoting notes between them."""

from __future__ import annotations

from .. import output
from ..command import CommandRun, argument, command, flag, forward, integer
from ..output import Json, echo, notes, styled
from .options import AUTHOR, ID

_VERSION = integer("--version", "refuse unless the request is for this version")


@forward("namespace list", "List the namespaces that you may read", where=True)
def namespace_list(answer: Json) -> None:
    rows = []
    for namespace in answer["namespaces"]:
        rights = "read, write" if namespace["writable"] else "read"
        rows.append([styled(namespace["name"], "cyan"), namespace["mode"], f"{namespace['notes']:,}", rights])
    output.table(["namespace", "mode", "notes", "you may"], rows)
    echo(styled(f"A note that is written here goes into {answer['default']}.", "dim"))


@command(
    "namespace set",
    "Set how a namespace takes notes",
    argument("namespace", metavar="NAME", help="a namespace, which is created if need be"),
    argument("--mode", choices=("open", "approval", "closed"), help="who may add and change notes"),
    flag("--default", "send this repository's notes there"),
    flag("--remove", "delete it, if it holds no note"),
    where=True,
)
def set_namespace(run: CommandRun) -> None:
    """open: everyone with a write grant. approval: maintainers, and others by `promote`. closed: maintainers only."""
    answer = run.query("namespace_set", **run.fields("namespace", "mode", "default", "remove"))
    default = ", and this repository's default" if run.args.default else ""
    outcome = "is removed" if run.args.remove else f"is in the mode {answer['mode']}{default}"
    run.show(answer, lambda _: echo(f"{answer['name']} {outcome}."))


@forward(
    "promote",
    "Move a note up into a shared namespace",
    ID,
    argument("--to", dest="namespace", metavar="N", help="default: the repository's namespace"),
    AUTHOR,
    where=True,
)
def promote(answer: Json) -> None:
    """The note's newest text and its anchors move, under a new id. Earlier versions stay behind."""
    _print_outcome(answer)


@forward("promotion list", "List the promotions that await a review")
def promotion_list(answer: Json) -> None:
    for promotion in answer["promotions"]:
        about = "{kind} for {namespace} from {author}, version {version}".format_map(promotion)
        echo(styled(promotion["id"], "bold"), styled(about, "dim"))
        notes.print_text(promotion["text"])
    if not answer["promotions"]:
        echo("No promotion awaits a review.")


@forward("promotion approve", "Let a note into a shared namespace", ID, _VERSION, AUTHOR, where=True)
def promotion_approve(answer: Json) -> None:
    _print_outcome(answer)


@forward(
    "promotion decline",
    "Decline a promotion",
    ID,
    argument("--reason", metavar="TEXT", help="the author sees it in `note show`"),
    _VERSION,
    AUTHOR,
    where=True,
)
def promotion_decline(answer: Json) -> None:
    echo("Declined. The note stays where it is.")


def _print_outcome(answer: Json) -> None:
    if answer["note"]:
        echo(f"Promoted to {answer['namespace']}: {answer['reason']}.")
        notes.print_note(answer["note"])
    else:
        echo(f"Proposed: {answer['reason']}.")
