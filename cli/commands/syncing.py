"""`sync`."""

from __future__ import annotations

import os

from ...client import Client
from ...core.errors import InvalidInput
from ..command import Run, argument, command
from ..note_input import read_text
from ..output import count, say, styled, warn

TYPE_CHECKING = False  # As in `typing`, which is slow to load.
if TYPE_CHECKING:
    from ..code_output import Data


@command(
    "sync",
    "Exchange namespaces with another server, a shared folder or a git remote",
    argument("namespaces", metavar="NAMESPACE", nargs="+", help="only these leave or change"),
    argument("--server", metavar="URL", help="another Anchorline server"),
    argument("--token-file", metavar="FILE", help="holds a token for that server; - is standard input"),
    argument("--folder", metavar="PATH", help="a folder that others sync with too"),
    argument("--git", metavar="URL", help="a git remote, of which only the branch anchorline-memory is used"),
    argument("--skip-secrets", action="store_true", help="leave out notes that hold a secret, in place of stopping"),
)
def sync(run: Run) -> int:
    """Notes travel both ways with their versions and anchors. One that was edited on both sides becomes a conflict."""
    import tempfile
    from pathlib import Path

    from ..sync_sides import GitRemote, SharedFolder
    from ..syncing import Sync

    args, remote = run.args, None
    if sum(map(bool, (args.server, args.folder, args.git))) != 1:
        raise InvalidInput("Give one of --server, --folder and --git.")
    with tempfile.TemporaryDirectory(prefix="anchorline-sync-") as scratch:
        folder = Path(run.path(args.folder)) if args.folder else Path(scratch, "clone")
        if args.git:
            remote = GitRemote(run.path(args.git) if os.path.exists(run.path(args.git)) else args.git, folder)
        other = _server(run) if args.server else SharedFolder(folder, run.client)
        exchange = Sync(run.client, other, Path(scratch), run.client.where({}))
        try:
            exchange.run(list(dict.fromkeys(args.namespaces)), args.skip_secrets)
        finally:
            run.progress.clear()
        if remote:
            remote.publish()
    for note, kinds in exchange.report["withheld"].items():
        warn(styled(f"Left out {note}, which holds a secret ({', '.join(kinds)}).", "yellow"))
    for problem in (*exchange.report["notices"], *exchange.report["problems"]):
        warn(styled(problem, "yellow"))
    run.show(exchange.report, lambda report: _say_synced(report, bool(args.server)))
    return 1 if exchange.report["problems"] else 0


def _server(run: Run) -> Client:
    """ANCHORLINE_TOKEN is for our own server, and must not reach another."""
    token = ""
    if (path := run.args.token_file) == "-":
        token = read_text(path)
    elif path:
        with open(run.path(path), encoding="utf-8-sig", errors="replace") as file:
            token = file.read()
    # A blank token is sent as none, where an empty one would fall back on the setting.
    return Client(url=run.args.server, token=token or " ")


def _say_synced(report: Data, with_server: bool) -> None:
    def moved(counts: Data) -> str:
        removals = {"erasure": counts["erased"], "redaction": counts["redacted"]}
        rest = "".join(f", {count(number, what)}" for what, number in removals.items() if number)
        return f"{count(counts['stored'], 'new note')}{rest} and {count(counts['merged'], 'update')}"

    given = f"sent {moved(report['sent'])}" if with_server else f"published {count(report['published'], 'note')}"
    say(f"Received {moved(report['received'])}; {given}.")
    if conflicts := report["received"]["conflicts"] + report["sent"]["conflicts"]:
        say(styled(f"{count(conflicts, 'conflict')}: anchorline note list --conflicts", "yellow"))
    for direction, where in (("received", "here"), ("sent", "on the other server")):
        if waiting := report["awaiting_approval"][direction]:
            said = f"{count(len(waiting), 'note')} {where} retired until an erasure or a redaction is approved"
            say(styled(f"{said}: anchorline note list --awaiting-approval", "yellow"))
