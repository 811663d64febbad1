"""How notes look in a terminal."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from ...core.errors import InvalidInput
from .. import output
from ..command import Run
from . import Json, count, minute, say, styled

_STYLES = {"fresh": "green", "moved": "green", "changed": "yellow", "gone": "red", "unsure": "yellow"}
_GIST_CHARS = 100


def say_briefs(briefs: Iterable[Json], indent: int = 0) -> None:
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


def say_note(note: Json) -> None:
    about = [note["kind"], f"in {note['namespace']}", f"by {note['author']}", *(f"({mark})" for mark in _marks(note))]
    say(styled(note["id"], "bold"), styled(" ".join(about), "dim"))
    say_text(note["text"])
    for anchor in note["anchors"]:
        say_anchor(anchor)
    _say_rivals(note)


def show_added(run: Run, note: Json) -> None:
    """What the write gate answered. A rejection is an error, which with --json follows the answer."""
    rejected = note["outcome"] == "rejected"
    if run.json or not rejected:
        run.show(note, _say_added)
    if rejected:
        raise InvalidInput(f"The note was rejected: {note['reason']}.")


def done(verb: str) -> Callable[[Json], None]:
    def render(answer: Json) -> None:
        say(f"{verb} {count(len(answer['notes']), 'note')}.")
        say_table(answer["notes"])

    return render


def task_of(note: Json) -> str:
    return f"[{', '.join(filter(None, [note['task_state'], note['owner']]))}]" if note["task_state"] else ""


def say_text(text: str, indent: int = 2) -> None:
    for line in text.split("\n"):
        say(" " * indent + line)


def say_anchor(anchor: Json) -> None:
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


def say_table(notes: list[Json]) -> None:
    rows = []
    for note in notes:
        anchors = sorted(note["anchors"], key=lambda anchor: anchor["state"] != note["state"])
        more = f" +{len(anchors) - 1}" if anchors[1:] else ""
        state, on = (state_of(anchors[0]), anchors[0]["on"] + more) if anchors else ("", "")
        if any(anchor["hints"] for anchor in anchors):
            state = styled(f"{state}*", "yellow")
        rows.append(
            [
                styled(note["id"], "dim"),
                state,
                styled(on, "cyan"),
                styled(gist(note["text"]), "red" if note["conflicts"] else ""),
            ]
        )
        rows[-1].append(styled(", ".join([note["kind"]] * (note["kind"] != "fact") + _marks(note)), "dim"))
    output.table(["id", "state", "on", "note", ""], rows)
    if any(row[1].endswith("*") for row in rows):
        say(styled("* has a hint, which `anchorline note show ID` gives.", "dim"))


def state_of(anchor: Json) -> str:
    grade = f" ({anchor['grade']})" if anchor["grade"] else ""
    return styled(anchor["state"] + grade, _STYLES.get(anchor["state"], "dim"))


def gist(text: str) -> str:
    line = _one_line(text)
    return line if len(line) <= _GIST_CHARS else f"{line[: _GIST_CHARS - 1]}…"


def _marks(note: Json) -> list[str]:
    successor = f"superseded by {note['superseded_by']}" if note["superseded_by"] else "superseded"
    marks = [
        task_of(note).strip("[]"),
        note["key"] and not note["session"] and f"key {note['key']}",
        " ".join(f"#{tag}" for tag in note["tags"]),
        note["pinned"] and "pinned",
        note["conflicts"] and "in conflict",
        note["expires_at"] and f"until {minute(note['expires_at'])} UTC",
        note["superseded_at"] and successor,
        note["retired"] and (f"to {request} once approved" if (request := note["awaits_approval"]) else "retired"),
    ]
    return [mark for mark in marks if mark]


def _say_added(note: Json) -> None:
    name = note["id"]
    if note["outcome"] in ("duplicate", "merged"):
        say(f"{note['outcome'].title()}: {note['reason']}.")
    else:
        ending = ", anchored to:" if note["anchors"] else ", with no anchor."
        say("Saved note ", styled(name, "bold"), f" in {note['namespace']}{ending}", separator="")
    for anchor in note["anchors"]:
        say_anchor(anchor)
    _say_rivals(note)
    remarks = [
        f"It supersedes {old}, which `anchorline note history {name}` still shows." for old in note["supersedes"]
    ]
    remarks += [f"Both are kept until `anchorline note resolve {name}`, or the other's id."] * bool(note["conflicts"])
    remarks += [f"Similar: {other['id']} {gist(other['text'])}" for other in note["similar"]]
    remarks += [
        f"{unclear} could mean several symbols. `anchorline note move {name} SYMBOL --add` ties one."
        for unclear in note["unclear"]
    ]
    for remark in remarks:
        say(styled(remark, "dim"))


def _say_rivals(note: Json) -> None:
    for rival in note["conflicts"]:
        say(" ", styled("conflicts with", "red"), styled(rival["id"], "bold"), styled(f"({rival['reason']})", "dim"))
        say_text(f"{task_of(rival)} {rival['text']}".strip(), 4)


def _one_line(text: str) -> str:
    return " ".join(text.split())
