"""`backup`, `restore` and `doctor`. They work on the home's files, because they are needed when no server can start."""

from __future__ import annotations

import os
import time
from pathlib import Path

from ...client import local
from ...core.errors import InvalidInput, Unavailable
from ..command import Run, argument, command
from ..output import count, say, styled, table, warn

_STYLES = {"ok": "green", "warning": "yellow", "problem": "red"}


@command(
    "backup",
    "Save this home's notes, users and secrets in one file, while the server runs",
    argument("file", metavar="FILE", help="a new file, such as backup.tar.gz"),
    argument("--no-key", action="store_true", help="leave out the key that stored secrets are encrypted with"),
)
def backup(run: Run) -> None:
    """Mirrors and graphs are left out: they are built again from git."""
    from ...memory.db.backups import write_backup

    archive = Path(run.path(run.args.file))
    contents = write_backup(_own_home(run), archive, with_key=not run.args.no_key)
    held = f"{count(contents.notes, 'note')}{', and the key for stored secrets' if contents.has_key else ''}"
    run.show({"file": str(archive), **contents._asdict()}, lambda _: say(f"Saved {held} in {archive}."))


@command("restore", "Replace this home's notes, users and secrets with a backup's", argument("file", metavar="FILE"))
def restore(run: Run) -> None:
    """What this home has revoked stays revoked. What it replaces is kept in a folder before-restore-* of the home.

    A running `serve` restarts by itself.
    """
    from ...memory.db.backups import live_accounts, stage_restore
    from ...memory.db.database import FILE_NAME, STAGED_RESTORE

    home = _own_home(run)
    earlier = set(home.glob("before-restore-*"))
    try:
        contents = stage_restore(home, Path(run.path(run.args.file)))
        _await_restore(home)
    except KeyboardInterrupt:
        if (home / STAGED_RESTORE).exists():
            warn("It is too late to stop the restore, which is being finished.")
            _await_restore(home)
        raise
    previous = next((str(folder) for folder in set(home.glob("before-restore-*")) - earlier), None)
    tokens, users = live_accounts(home / FILE_NAME)

    def render(_: object) -> None:
        say(f"Restored {count(contents.notes, 'note')}.")
        if previous and (tokens or users):
            say("Where this home had narrower roles, grants or modes than the backup, it keeps them.")
        if tokens:
            say(f"These tokens work: {', '.join(tokens)}. `anchorline token revoke NAME` ends one.")
        if users:
            say(f"These users can sign in: {', '.join(users)}. `anchorline user remove NAME` ends that.")

    run.show({**contents._asdict(), "previous": previous, "tokens": tokens, "users": users}, render)
    if previous:
        warn(f"What was here is in {previous}.")


@command("doctor", "Check the installation, the home and the server, and say how to mend what is wrong")
def doctor(run: Run) -> int:
    """It exits with 1 if it finds a problem; a warning alone gives 0."""
    from ..doctor import examine

    findings = list(examine(run.client))
    rows = [(styled(one.state, _STYLES[one.state]), one.check, f"{one.detail} {one.hint}".strip()) for one in findings]
    run.show({"checks": [one._asdict() for one in findings]}, lambda _: table((), rows))
    return int(any(one.state == "problem" for one in findings))


def _own_home(run: Run) -> Path:
    if run.client.url:
        hint = "Run it on the server's machine, or unset ANCHORLINE_URL to work on this machine's own home."
        raise InvalidInput(f"This cannot be done to the server at {run.client.url} from here.", hint)
    return Path(run.client.settings.home)


def _await_restore(home: Path) -> None:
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
