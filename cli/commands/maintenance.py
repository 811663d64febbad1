"""`backup`, `restore` and `doctor`, which work on the home's files and so even when no server can start."""

from __future__ import annotations

import os
import time
from pathlib import Path

from ...client import local
from ...core.errors import InvalidInput, Unavailable
from ..command import CommandRun, argument, command, flag
from ..output import count, echo, styled, table, warn

_STYLES = {"ok": "green", "warning": "yellow", "problem": "red"}


@command(
    "backup",
    "Save this home's notes, users and secrets in one file, while the server runs",
    argument("file", metavar="FILE", help="a new file, such as backup.tar.gz"),
    flag("--no-key", "leave out the key that stored secrets are encrypted with"),
)
def backup(run: CommandRun) -> None:
    """Mirrors and graphs are left out: they are built again from git."""
    from ...memory.db.backups import write_backup

    archive = run.file(run.args.file)
    contents = write_backup(_own_home(run), archive, with_key=not run.args.no_key)
    held = f"{count(contents.notes, 'note')}{', and the key for stored secrets' if contents.has_key else ''}"
    run.show({"file": str(archive), **contents._asdict()}, lambda _: echo(f"Saved {held} in {archive}."))


@command("restore", "Replace this home's notes, users and secrets with a backup's", argument("file", metavar="FILE"))
def restore(run: CommandRun) -> None:
    """What this home has revoked stays revoked. What it replaces is kept in a folder before-restore-* of the home.

    A running `serve` restarts by itself.
    """
    from ...memory.db.backups import live_accounts, stage_restore
    from ...memory.db.database import FILE_NAME, STAGED_RESTORE

    home = _own_home(run)
    earlier = set(home.glob("before-restore-*"))
    try:
        contents = stage_restore(home, run.file(run.args.file))
        _await_restore(home)
    except KeyboardInterrupt:
        if (home / STAGED_RESTORE).exists():
            warn("It is too late to stop the restore, which is being finished.")
            _await_restore(home)
        raise
    previous = next((str(folder) for folder in set(home.glob("before-restore-*")) - earlier), None)
    tokens, users = live_accounts(home / FILE_NAME)

    def render(_: object) -> None:
        echo(f"Restored {count(contents.notes, 'note')}.")
        if previous and (tokens or users):
            echo("Where this home had narrower roles, grants or modes than the backup, it keeps them.")
        if tokens:
            echo(f"These tokens work: {', '.join(tokens)}. `anchorline token revoke NAME` ends one.")
        if users:
            echo(f"These users can sign in: {', '.join(users)}. `anchorline user remove NAME` ends that.")

    run.show({**contents._asdict(), "previous": previous, "tokens": tokens, "users": users}, render)
    if previous:
        warn(f"What was here is in {previous}.")


@command("doctor", "Check the installation, the home and the server, and say how to fix what is wrong")
def doctor(run: CommandRun) -> int:
    """The exit status is 1 if there is a problem; a warning alone gives 0."""
    from ..doctor import examine

    findings = list(examine(run.client, run.folder))
    rows = [
        (styled(finding.state, _STYLES[finding.state]), finding.check, f"{finding.detail} {finding.hint}".strip())
        for finding in findings
    ]
    run.show({"checks": [finding._asdict() for finding in findings]}, lambda _: table((), rows))
    return int(any(finding.state == "problem" for finding in findings))


def _own_home(run: CommandRun) -> Path:
    """Return this machine's home. Refuse if commands go to a remote server."""
    if run.client.url:
        hint = "Run it on the server's machine, or unset ANCHORLINE_URL to work on this machine's own home."
        raise InvalidInput(f"This cannot be done to the server at {run.client.url} from here.", hint)
    return Path(run.client.settings.home)


def _await_restore(home: Path) -> None:
    """Wait for the server to restart and finish the staged restore, or finish it here if none runs."""
    from ...memory.db.backups import finish_restore
    from ...memory.db.database import STAGED_RESTORE

    local.restart_server(str(home))
    deadline = time.monotonic() + local.WAIT_SECONDS
    while (home / STAGED_RESTORE).exists():
        if time.monotonic() > deadline:
            raise Unavailable("The server did not restart.", "The restore is finished when it next starts.")
        if (lock := local.try_lock(str(home))) is not None:
            try:
                if (home / STAGED_RESTORE).exists():
                    finish_restore(home)
            finally:
                os.close(lock)
        time.sleep(0.02)
