"""What the demo prints."""

from __future__ import annotations

import shlex
from typing import Any

from .. import output
from ..output import echo, styled
from ..output.notes import concern_label, print_anchor
from . import shop

_MEANINGS = {
    "fresh": "its code still does the same",
    "moved": "renamed and moved; the note followed",
    "contradicted": "the note says what the code no longer does",
    "affected": "the note may no longer be true",
    "unrelated": "the change is about something else",
    "gone": "its code was deleted",
    "unsure": "two successors fit; it does not guess",
    "pending": "its code is still on a branch",
}


def print_demo(demo: dict[str, Any]) -> None:
    if demo["built"]:
        echo(f"Built a small shop, wrote notes on its code, then made {len(shop.COMMITS)} commits. The notes are now:")
    else:
        echo("The demo is there already. Its notes are now:")
    echo()
    anchors = [anchor for note in demo["notes"] for anchor in note["anchors"]]
    anchors.sort(key=lambda anchor: list(_MEANINGS).index(_verdict(anchor)))
    rows = [
        [concern_label(anchor | {"grade": None}), styled(anchor["on"], "cyan"), _MEANINGS[_verdict(anchor)]]
        for anchor in anchors
    ]
    output.table([], rows, indent=2)
    for note in demo["flagged"][:1]:
        echo("\nThe most doubtful one, which an agent would otherwise have believed:\n")
        echo(" ", styled(note["text"], "bold"))
        for anchor in note["anchors"]:
            print_anchor(anchor)
    echo("\nNext:")
    steps = {
        "anchorline open": "review them in the dashboard",
        f"cd {shlex.quote(demo['folder'])}": "",
        "anchorline drift": "see what the same commits did to AGENTS.md",
        "anchorline callers charge": "ask about the code",
        "anchorline demo --remove": "when you are done",
    }
    for command, why in steps.items():
        echo(" ", *([command.ljust(26), styled(why, "dim")] if why else [command]))


def _verdict(anchor: dict[str, Any]) -> str:
    return anchor["concern"] or anchor["state"]
