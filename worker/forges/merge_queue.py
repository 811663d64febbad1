"""The branches of GitHub's merge queue."""

from __future__ import annotations

import re

_QUEUE_REF = re.compile(r"refs/heads/gh-readonly-queue/.+/pr-([0-9]{1,10})-[0-9a-f]+")


def queued_pull_request(ref: str) -> int:
    """Return the number of the pull request that `ref` tries out, or 0 if it is not one of the queue's."""
    found = _QUEUE_REF.fullmatch(ref)
    return int(found[1]) if found else 0
