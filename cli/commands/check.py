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
    flag("--exit-zero", "exit with 0 even if notes become stale"),
    where=True,
)
def check(run: CommandRun) -> int:
    """Exits with 0 if no note becomes stale, with 3 if one does, and with 1 or 2 if it could not tell.
    Notes that were already stale at the base are left out.
    """
    answer = run.query("check", base=run.args.base, staged=run.args.staged)
    if run.args.format == "sarif":
        output.print_json(_sarif(answer))
    elif run.json or run.args.format == "json":
        output.print_json(answer)
    elif run.args.format == "github":
        for finding in answer["stale"]:
            echo(_annotation(finding))
    else:
        _print_findings(answer)
    if twins := answer["twins"]:
        problem = f"The notes of {output.join_some(twins)}, with the same history, were not checked."
        output.warn(styled(f"{problem} `anchorline repo join` joins them, or keeps them apart.", "yellow"))
    return _STALE_STATUS if answer["stale"] and not run.args.exit_zero else 0


def _print_findings(answer: Json) -> None:
    for finding in answer["stale"]:
        echo(styled(finding["id"], "bold"), styled(f"by {finding['author']}", "dim"))
        notes.print_text(finding["text"])
        notes.print_anchor(finding["anchor"])
        echo()
    moved = f" {count(answer['moved'], 'note')} followed a rename or a move." if answer["moved"] else ""
    if stale := {finding["id"] for finding in answer["stale"]}:
        echo(f"This change makes {count(len(stale), 'note')} stale.{moved}")
        echo(styled("Settle each with `anchorline note confirm`, `edit`, `move` or `retire`.", "dim"))
    else:
        echo(f"This change makes no note stale.{moved}")


def _message(finding: Json) -> str:
    anchor = finding["anchor"]
    remarks = "".join(f"; {remark}" for remark in (anchor["reason"], *anchor["contradictions"]) if remark)
    remedy = "confirm" if anchor["state"] == "changed" else "move"
    return (
        f"{anchor['on']}: {notes.state_label(anchor)}{remarks}\n"
        f"Note {finding['id']} says: {finding['text']}\n"
        f"Settle it with `anchorline note {remedy} {finding['id']}`, or with `edit` or `retire`."
    )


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
            "partialFingerprints": {"note/v1": f"{finding['id']}:{finding['anchor']['on']}"},
        }
        for finding in answer["stale"]
    ]
    rules = [{"id": f"note-{state}", "shortDescription": {"text": text}} for state, text in _RULES.items()]
    return {
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{"tool": {"driver": {"name": "Anchorline", "rules": rules}}, "results": results}],
    }
