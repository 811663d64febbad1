"""Printing notes and their anchors."""

from __future__ import annotations

from .. import output
from . import Json, count, echo, styled, to_minute

_STYLES = {"fresh": "green", "moved": "green", "changed": "yellow", "gone": "red", "unsure": "yellow"}


def print_briefs(briefs: list[Json], indent: int = 0) -> None:
    """Print each note on one line, with its warnings below it."""
    for brief in briefs:
        echo(styled(" " * indent + brief["id"], "dim"), state_label(brief), _one_line(brief["text"]), separator="  ")
        for warning in brief["warnings"]:
            echo(" " * (indent + 2), styled(warning, "yellow"), separator="")


def print_note(note: Json) -> None:
    about = [note["kind"], f"in {note['namespace']}", f"by {note['author']}", *(f"({mark})" for mark in _marks(note))]
    echo(styled(note["id"], "bold"), styled(" ".join(about), "dim"))
    print_text(note["text"])
    for anchor in note["anchors"]:
        print_anchor(anchor)
    _print_conflicts(note)


def print_summary(verb: str, answer: Json) -> None:
    """Print the notes of an answer, after a line such as `Retired 2 notes.`"""
    echo(f"{verb} {count(len(answer['notes']), 'note')}.")
    print_table(answer["notes"])


def task_label(note: Json) -> str:
    """Return a task's state and owner in brackets, or nothing for another kind of note."""
    return f"[{', '.join(filter(None, [note['task_state'], note['owner']]))}]" if note["task_state"] else ""


def print_text(text: str, indent: int = 2) -> None:
    for line in text.split("\n"):
        echo(" " * indent + line)


def print_anchor(anchor: Json) -> None:
    symbol = anchor["symbol"]
    line = f"(line {symbol['line']})" if symbol and symbol["shape"] == "symbol" else ""
    echo(" ", state_label(anchor), styled(anchor["on"], "cyan"), styled(line, "dim"))
    for contradiction in anchor["contradictions"]:
        echo("   ", styled(contradiction, "red"))
    for remark in filter(None, [anchor["reason"], *anchor["hints"], *(f"see {name}" for name in anchor["candidates"])]):
        echo("   ", styled(remark, "yellow"))
    for commit in anchor["commits"]:
        parts = styled(commit["id"][:8], "dim"), commit["subject"], styled(f"({commit['author']})", "dim")
        echo("   ", *(parts if commit["id"] else [commit["subject"]]))
    output.diff(anchor["diff"], 4)


def print_table(notes: list[Json]) -> None:
    rows = []
    for note in notes:
        anchors = sorted(note["anchors"], key=lambda anchor: anchor["state"] != note["state"])
        more = f" +{len(anchors) - 1}" if anchors[1:] else ""
        state, on = (state_label(anchors[0]), anchors[0]["on"] + more) if anchors else ("", "")
        if any(anchor["hints"] for anchor in anchors):
            state = styled(f"{state}*", "yellow")
        text = styled(shorten(note["text"]), "red" if note["conflicts"] else "")
        marks = _marks(note) if note["kind"] == "fact" else [note["kind"], *_marks(note)]
        rows.append([styled(note["id"], "dim"), state, styled(on, "cyan"), text, styled(", ".join(marks), "dim")])
    output.table(["id", "state", "on", "note", ""], rows)
    if any(row[1].endswith("*") for row in rows):
        echo(styled("* has a hint, which `anchorline note show ID` gives.", "dim"))


def state_label(anchor: Json) -> str:
    grade = f" ({anchor['grade']})" if anchor["grade"] else ""
    return styled(anchor["state"] + grade, _STYLES.get(anchor["state"], "dim"))


def shorten(text: str, chars: int = 100) -> str:
    """Return `text` on one line, cut to `chars` characters."""
    line = _one_line(text)
    return line if len(line) <= chars else f"{line[: chars - 1]}…"


def _marks(note: Json) -> list[str]:
    """Return the short labels that follow a note, such as its tags and `pinned`."""
    successor = f"superseded by {note['superseded_by']}" if note["superseded_by"] else "superseded"
    marks = [
        task_label(note).strip("[]"),
        note["key"] and not note["session"] and f"key {note['key']}",
        " ".join(f"#{tag}" for tag in note["tags"]),
        note["pinned"] and "pinned",
        note["conflicts"] and "in conflict",
        note["expires_at"] and f"until {to_minute(note['expires_at'])} UTC",
        note["superseded_at"] and successor,
        note["retired"] and (f"to {request} once approved" if (request := note["awaits_approval"]) else "retired"),
    ]
    return [mark for mark in marks if mark]


def print_added(note: Json) -> None:
    name = note["id"]
    if note["outcome"] in ("duplicate", "merged"):
        echo(f"{note['outcome'].title()}: {note['reason']}.")
    else:
        ending = ", anchored to:" if note["anchors"] else ", with no anchor."
        echo("Saved note ", styled(name, "bold"), f" in {note['namespace']}{ending}", separator="")
    for anchor in note["anchors"]:
        print_anchor(anchor)
    _print_conflicts(note)
    remarks = [
        f"It supersedes {old}, which `anchorline note history {name}` still shows." for old in note["supersedes"]
    ]
    if note["conflicts"]:
        remarks.append(f"Both are kept until `anchorline note resolve {name}`, or the other's id.")
    remarks += [f"Similar: {other['id']} {shorten(other['text'])}" for other in note["similar"]]
    remarks += [
        f"{unclear} could mean several symbols. `anchorline note move {name} SYMBOL --add` ties one."
        for unclear in note["unclear"]
    ]
    for remark in remarks:
        echo(styled(remark, "dim"))


def _print_conflicts(note: Json) -> None:
    for conflict in note["conflicts"]:
        reason = styled(f"({conflict['reason']})", "dim")
        echo(" ", styled("conflicts with", "red"), styled(conflict["id"], "bold"), reason)
        print_text(f"{task_label(conflict)} {conflict['text']}".strip(), 4)


def _one_line(text: str) -> str:
    return " ".join(text.split())
