"""How notes look in a terminal."""

from __future__ import annotations

from . import output
from .output import say, styled

TYPE_CHECKING = False  # As in `typing`, which is slow to load.
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

_STYLES = {"fresh": "green", "moved": "green", "changed": "yellow", "gone": "red", "unsure": "yellow"}
_GIST_CHARS = 100


def say_briefs(briefs: Iterable[dict[str, Any]], indent: int = 0) -> None:
    for brief in briefs:
        say(
            " " * indent,
            styled(brief["id"], "dim"),
            "  ",
            state_of(brief),
            "  ",
            _one_line(brief["text"]),
            separator="",
        )
        for warning in brief["warnings"]:
            say(" " * (indent + 2), styled(warning, "yellow"), separator="")


def say_note(note: dict[str, Any]) -> None:
    about = [note["kind"], f"in {note['namespace']}", f"by {note['author']}", *["(retired)"] * note["retired"]]
    say(styled(note["id"], "bold"), styled(" ".join(about), "dim"))
    say_text(note["text"])
    for anchor in note["anchors"]:
        say_anchor(anchor)


def say_text(text: str, indent: int = 2) -> None:
    for line in text.split("\n"):
        say(" " * indent + line)


def say_anchor(anchor: dict[str, Any]) -> None:
    symbol = anchor["symbol"]
    line = f"(line {symbol['line']})" if symbol and symbol["shape"] == "symbol" else ""
    say(" ", state_of(anchor), styled(anchor["on"], "cyan"), styled(line, "dim"))
    for contradiction in anchor["contradictions"]:
        say("   ", styled(contradiction, "red"))
    for remark in filter(None, [anchor["reason"], *anchor["hints"], *(f"see {one}" for one in anchor["candidates"])]):
        say("   ", styled(remark, "yellow"))
    for commit in anchor["commits"]:
        parts = styled(commit["id"][:8], "dim"), commit["subject"], styled(f"({commit['author']})", "dim")
        say("   ", *(parts if commit["id"] else [commit["subject"]]))
    output.diff(anchor["diff"], 4)


def say_table(notes: list[dict[str, Any]]) -> None:
    rows = []
    for note in notes:
        anchors = sorted(note["anchors"], key=lambda anchor: anchor["state"] != note["state"])
        more = f" +{len(anchors) - 1}" if anchors[1:] else ""
        state, on = (state_of(anchors[0]), anchors[0]["on"] + more) if anchors else ("", "")
        if any(anchor["hints"] for anchor in anchors):
            state = styled(f"{state}*", "yellow")
        rows.append([styled(note["id"], "dim"), state, styled(on, "cyan"), gist(note["text"])])
    output.table(["id", "state", "on", "note"], rows)
    if any(row[1].endswith("*") for row in rows):
        say(styled("* has a hint, which `anchorline note show ID` gives.", "dim"))


def state_of(anchor: dict[str, Any]) -> str:
    grade = f" ({anchor['grade']})" if anchor["grade"] else ""
    return styled(anchor["state"] + grade, _STYLES.get(anchor["state"], "dim"))


def gist(text: str) -> str:
    line = _one_line(text)
    return line if len(line) <= _GIST_CHARS else f"{line[: _GIST_CHARS - 1]}…"


def _one_line(text: str) -> str:
    return " ".join(text.split())
