"""Printing what an import passed over."""

from __future__ import annotations

from . import Json, join_some, styled, warn


def warn_skipped(answer: Json) -> None:
    for skipped in answer["skipped"]:
        warn(styled(f"Skipped {skipped['reason']} ({skipped['count']:,}):", "yellow"), join_some(skipped["names"]))
