"""Printing notes and their anchors."""

from __future__ import annotations

from .. import output
from . import Json, count, echo, styled, to_minute

_STYLES = {"fresh": "green", "moved": "green", "changed": "yellow", "gone": "red", "unsure": "yellow"}
_CONCERN_STYLES = {"contradicted": "red", "affected": "yellow", "unrelated": "dim"}
_STALE = ("gone", "changed", "unsure")
_ORDER = (*_STALE, "pending", "moved", "fresh")
_NAMED_SHAPES = ("symbol", "key", "section")
# How much of one note a list shows.
_LISTED_ANCHORS = 3
_LISTED_COMMITS = 2


def print_briefs(briefs: list[Json], indent: int = 0) -> None:
    """Print each note on one line, with its warnings below it."""
    for brief in briefs:
        echo(styled(" " * indent + brief["id"], "dim"), concern_label(brief), _one_line(brief["text"]), separator="  ")
        for warning in filter(None, [brief["why"], *brief["warnings"]]):
            style = "dim" if warning == brief["why"] and brief["concern"] == "unrelated" else "yellow"
            echo(" " * (indent + 2), styled(warning, style), separator="")


def print_note(note: Json, *, in_full: bool = False) -> None:
    """Print a note with all its anchors. `in_full` is as for `print_anchor`."""
    _print_heading(note)
    for anchor in note["anchors"]:
        print_anchor(anchor, in_full=in_full)
    _print_conflicts(note)


def print_stale(note: Json) -> None:
    """Print a note for the review queue, with its most urgent anchors."""
    _print_heading(note)
    print_stale_anchors(note["id"], note["anchors"], excerpts=note["concern"] != "unrelated")
    _print_conflicts(note)


def print_stale_anchors(note: str, anchors: list[Json], *, excerpts: bool) -> None:
    """Print the most urgent of a note's stale anchors, and count the rest."""
    stale = sorted((anchor for anchor in anchors if anchor["state"] in _STALE), key=_urgency)
    for anchor in stale[:_LISTED_ANCHORS]:
        print_anchor(anchor if excerpts else anchor | {"excerpt": ""})
    if rest := stale[_LISTED_ANCHORS:]:
        echo(" ", styled(f"… {count(len(rest), 'more stale anchor')}: anchorline note show {note}", "dim"))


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


def print_anchor(anchor: Json, *, in_full: bool = False) -> None:
    """Print an anchor's state, its reasons, its last commits and the excerpt.

    `in_full` gives every commit, and then the whole diff if the excerpt leaves any of it out.
    """
    symbol = anchor["symbol"]
    line = [styled(f"(line {symbol['line']})", "dim")] if symbol and symbol["shape"] in _NAMED_SHAPES else []
    echo(" ", state_label(anchor), styled(anchor["on"], "cyan"), *line)
    for reason in concern_lines(anchor):
        echo("   ", styled(reason, _CONCERN_STYLES.get(anchor["concern"], "")))
    hints = anchor["hints"]
    if hints[1:] and anchor["state"] in _STALE and not in_full:
        hints = [f"{hints[0]}, and {count(len(hints) - 1, 'more hint')}"]
    for remark in filter(None, [anchor["reason"], *hints, *(f"see {name}" for name in anchor["candidates"])]):
        echo("   ", styled(remark, "yellow"))
    for commit in commit_lines(anchor, len(anchor["commits"]) if in_full else _LISTED_COMMITS):
        echo("   ", styled(commit, "dim"))
    output.diff(excerpt := anchor["excerpt"], 4)
    # An excerpt marks a line that it cuts with an ellipsis.
    if in_full and anchor["diff"] and (anchor["omitted_lines"] or "…" in excerpt or not excerpt):
        echo("   ", styled("The whole diff:", "bold"))
        output.diff(anchor["diff"], 4)


def print_table(notes: list[Json]) -> None:
    rows = []
    for note in notes:
        anchors = sorted(note["anchors"], key=_urgency)
        more = f" +{len(anchors) - 1}" if anchors[1:] else ""
        state, on = (concern_label(anchors[0]), anchors[0]["on"] + more) if anchors else ("", "")
        if any(anchor["hints"] for anchor in anchors):
            state = styled(f"{state}*", "yellow")
        text = styled(shorten(note["text"]), "red" if note["conflicts"] else "")
        marks = _marks(note) if note["kind"] == "fact" else [note["kind"], *_marks(note)]
        if note["concern"] == "unrelated" and anchors[0]["why"]:
            marks.insert(0, anchors[0]["why"])
        rows.append([styled(note["id"], "dim"), state, styled(on, "cyan"), text, styled(", ".join(marks), "dim")])
    output.table(["id", "state", "on", "note", ""], rows)
    if any(row[1].endswith("*") for row in rows):
        echo(styled("* has a hint, which `anchorline note show ID` gives.", "dim"))


def state_label(anchor: Json) -> str:
    grade = f" ({anchor['grade']})" if anchor["grade"] else ""
    return styled(anchor["state"] + grade, _STYLES.get(anchor["state"], "dim"))


def concern_label(anchor: Json) -> str:
    """Return the state with the concern, for a row that has no room for the reasons."""
    label, concern = state_label(anchor), anchor["concern"]
    return styled(f"{label}, {concern}", _CONCERN_STYLES.get(concern, "")) if concern else label


def concern_lines(anchor: Json) -> list[str]:
    """Return the concern with each contradiction, and its reason, which names the file of a change elsewhere."""
    concern, why = anchor["concern"], anchor["why"]
    if contradictions := [f"{concern}: {contradiction}" for contradiction in anchor["contradictions"]]:
        return [*contradictions, why] if why else contradictions
    return [f"{concern}: {why}" if why else concern] if concern else []


def commit_lines(anchor: Json, most: int = _LISTED_COMMITS) -> list[str]:
    """Return the last commits that made an anchor stale, with a count of the earlier ones."""
    earlier, commits = anchor["commits"][:-most], anchor["commits"][-most:]
    lines = []
    for commit in commits:
        subject = shorten(commit["subject"])
        lines.append(f"{commit['id'][:8]} {subject} ({commit['author']})" if commit["id"] else subject)
    if earlier:
        lines[0] += f", after {count(len(earlier), 'earlier commit')}"
    return lines


def unrelated_line(changes: list[tuple[str, str]], raised: list[Json]) -> str:
    """Fold unrelated changes, each a note's id and a reason, into a sentence. Notes among `raised` do not count."""
    listed = {note["id"] for note in raised}
    folded = {note: why for note, why in changes if note not in listed}
    reasons = output.join_some(list(filter(None, dict.fromkeys(folded.values()))), 3)
    sentence = f"{count(len(folded), 'note')} {'has' if len(folded) == 1 else 'have'} only unrelated changes"
    return (f"{sentence} ({reasons})." if reasons else f"{sentence}.") if folded else ""


def shorten(text: str, chars: int = 100) -> str:
    """Return `text` on one line, cut to `chars` characters."""
    line = _one_line(text)
    return line if len(line) <= chars else f"{line[: chars - 1]}…"


def is_raised(anchor: Json) -> bool:
    """Return whether an anchor is stale in a way that concerns its note."""
    return anchor["state"] in _STALE and anchor["concern"] != "unrelated"


def as_seen(shown: list[Json]) -> Json:
    """Return what a decision carries, so that it is refused if the notes or their code have changed meanwhile."""
    from hashlib import sha256  # Slow to load.

    diffs = {note["id"]: "".join(anchor["diff"] for anchor in note["anchors"]) for note in shown}
    return {
        "versions": {note["id"]: note["version"] for note in shown},
        "diffs": {name: sha256(text.encode(errors="replace")).hexdigest() for name, text in diffs.items()},
    }


def _print_heading(note: Json) -> None:
    about = [note["kind"], f"in {note['namespace']}", f"by {note['author']}", *(f"({mark})" for mark in _marks(note))]
    echo(styled(note["id"], "bold"), styled(" ".join(about), "dim"))
    print_text(note["text"])


def _urgency(anchor: Json) -> tuple[bool, bool, int]:
    """Return the key that puts contradicted anchors first, and unrelated changes after the other stale ones."""
    return anchor["concern"] != "contradicted", not is_raised(anchor), _ORDER.index(anchor["state"])


def _marks(note: Json) -> list[str]:
    """Return the short labels that follow a note, such as its tags and `pinned`."""
    successor = f"superseded by {note['superseded_by']}" if note["superseded_by"] else "superseded"
    marks = [
        task_label(note).strip("[]"),
        note["key"] and not note["session"] and f"key {note['key']}",
        " ".join(f"#{tag}" for tag in note["tags"]),
        note["pinned"] and "pinned",
        note["conflicts"] and "in conflict",
        note["expires_at"] and f"{'expired' if note['expired'] else 'until'} {to_minute(note['expires_at'])} UTC",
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
    for unknown in note.get("unknown", ()):
        near = f" Did you mean {' or '.join(unknown['near'])}?" if unknown["near"] else ""
        remarks.append(f"{unknown['name']} is unknown as a symbol or a path, so the note is not anchored to it.{near}")
    for remark in remarks:
        echo(styled(remark, "dim"))


def _print_conflicts(note: Json) -> None:
    for conflict in note["conflicts"]:
        reason = styled(f"({conflict['reason']})", "dim")
        echo(" ", styled("conflicts with", "red"), styled(conflict["id"], "bold"), reason)
        print_text(f"{task_label(conflict)} {conflict['text']}".strip(), 4)


def _one_line(text: str) -> str:
    return " ".join(text.split())
