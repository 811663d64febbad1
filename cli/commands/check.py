"""`check`, which reports the notes that a diff makes stale, for people, for scripts and for CI."""

from __future__ import annotations

from .. import output
from ..command import CommandRun, argument, command, flag
from ..output import Json, count, echo, notes, styled

# Neither 1 nor 2, so that CI can tell stale notes from a check that could not run.
_STALE_STATUS = 3
_RULES = {
    "changed": "The code that a note is about has changed.",
    "gone": "The code that a note is about was deleted.",
    "unsure": "The code that a note is about could not be followed.",
}
_DATA_ESCAPES = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_PROPERTY_ESCAPES = _DATA_ESCAPES | str.maketrans({":": "%3A", ",": "%2C"})


@command(
    "check",
    "Say which notes a diff makes stale",
    argument("--base", metavar="REF", help="compare with the merge base of REF (default: HEAD)"),
    flag("--staged", "take what is staged, in place of the working tree"),
    argument("--format", choices=("text", "json", "sarif", "github"), default="text", help="default: text"),
    flag("--strict", "list unrelated changes too, and fail on them"),
    flag("--exit-zero", "exit with 0 even if notes become stale"),
    where=True,
)
def check(run: CommandRun) -> int:
    """Exits with 3 if a note becomes contradicted, affected, gone or unsure, and with 1 or 2 if it could not tell.
    Unrelated changes are only counted. A note that was stale at the base is left out, unless its concern grows.
    """
    answer = run.query("check", base=run.args.base, staged=run.args.staged, strict=run.args.strict)
    if run.args.format == "sarif":
        output.print_json(_sarif(answer))
    elif run.json or run.args.format == "json":
        output.print_json(answer)
    elif run.args.format == "github":
        for finding in answer["stale"]:
            echo(_annotation(finding))
        if folded := _folded(answer):
            echo(f"::notice title=Unrelated changes::{folded.translate(_DATA_ESCAPES)}")
    else:
        _print_findings(answer)
    if twins := answer["twins"]:
        problem = f"The notes of {output.join_some(twins)}, with the same history, were not checked."
        output.warn(styled(f"{problem} `anchorline repo join` joins them, or keeps them apart.", "yellow"))
    return _STALE_STATUS if answer["stale"] and not run.args.exit_zero else 0


def _print_findings(answer: Json) -> None:
    by_note: dict[str, list[Json]] = {}
    for finding in answer["stale"]:
        by_note.setdefault(finding["id"], []).append(finding)
    for note, findings in by_note.items():
        echo(styled(note, "bold"), styled(f"by {findings[0]['author']}", "dim"))
        notes.print_text(findings[0]["text"])
        notes.print_stale_anchors(note, [finding["anchor"] for finding in findings], excerpts=True)
        echo()
    moved = f" {count(answer['moved'], 'note')} followed a rename or a move." if answer["moved"] else ""
    echo(f"This change makes {count(len(by_note), 'note') if by_note else 'no note'} stale.{moved}")
    if folded := _folded(answer):
        echo(folded)
    if by_note:
        settle = "Settle them with `anchorline note review`, or each with `note confirm`, `edit`, `move` or `retire`."
        echo(styled(settle, "dim"))


def _folded(answer: Json) -> str:
    """Return the one line that stands for the unrelated changes, or nothing."""
    changes = [(finding["id"], finding["anchor"]["why"]) for finding in answer["unrelated"]]
    line = notes.unrelated_line(changes, answer["stale"])
    return line and f"{line} `--strict` lists them."


def _message(finding: Json) -> str:
    anchor, note = finding["anchor"], finding["id"]
    state = [f"{anchor['on']}: {notes.state_label(anchor)}", anchor["reason"], *notes.concern_lines(anchor)]
    if anchor["concern"] == "contradicted":
        remedy = f"`anchorline note edit {note}`, or with `retire` or `confirm --override`"
    else:
        remedy = f"`anchorline note {'confirm' if anchor['concern'] else 'move'} {note}`, or with `edit` or `retire`"
    lines = ["; ".join(filter(None, state)), f"Note {note} says: {finding['text']}", *notes.commit_lines(anchor)]
    return "\n".join([*lines, *anchor["excerpt"].splitlines(), f"Settle it with {remedy}."])


def _annotation(finding: Json) -> str:
    """Return the workflow command that makes GitHub Actions show a finding."""
    path, message = finding["path"].translate(_PROPERTY_ESCAPES), _message(finding).translate(_DATA_ESCAPES)
    return f"::warning file={path},line={finding['line']},title=Stale note::{message}"


def _sarif(answer: Json) -> Json:
    from urllib.parse import quote

    # In a SARIF message, brackets would make a link and braces a placeholder.
    escapes = str.maketrans({"\\": "\\\\", "[": "\\[", "]": "\\]", "{": "{{", "}": "}}"})
    results = [
        {
            "ruleId": f"note-{finding['anchor']['state']}",
            "level": "warning",
            "message": {"text": _message(finding).translate(escapes)},
            "locations": [
                {
                    "physicalLocation": {
                        "artifactLocation": {"uri": quote(finding["path"]), "uriBaseId": "%SRCROOT%"},
                        "region": {"startLine": max(finding["line"], 1)},
                    }
                }
            ],
            "properties": {"concern": finding["anchor"]["concern"]},
            "partialFingerprints": {"note/v1": f"{finding['id']}:{finding['anchor']['on']}"},
        }
        for finding in answer["stale"]
    ]
    rules = [{"id": f"note-{state}", "shortDescription": {"text": text}} for state, text in _RULES.items()]
    run: Json = {"tool": {"driver": {"name": "Anchorline", "rules": rules}}, "results": results}
    if folded := _folded(answer):
        notification = {"level": "note", "message": {"text": folded.translate(escapes)}}
        run["invocations"] = [{"executionSuccessful": True, "toolExecutionNotifications": [notification]}]
    return {
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [run],
    }
