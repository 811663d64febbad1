"""What git's reflog says of a turn: whether commits came into the checkout that were not made in it."""

from __future__ import annotations

from itertools import pairwise

_ENTRIES = 200
_OWN_WORK = ("commit:", "commit (amend):", "revert:", "cherry-pick:")


def last_arrival(folder: str, start: str) -> str | None:
    """Return the last commit that a pull, a switch or the like brought since HEAD was at `start`, if one did."""
    import subprocess  # Slow to load.

    command = ["git", "-C", folder, "reflog", f"-{_ENTRIES}", "--no-show-signature", "--format=%H %gs"]
    log = subprocess.run(command, capture_output=True, check=False).stdout.decode(errors="replace")
    entries = [line.partition(" ") for line in log.split("\n")]
    for (commit, _, action), (previous, _, _) in pairwise(entries):
        if commit == start:
            break
        if commit != previous and not action.startswith(_OWN_WORK):
            return commit
    return None
