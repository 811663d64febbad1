"""`check`, which reports the notes and documents that a diff makes stale, for people, for scripts and for CI."""

from __future__ import annotations

from ...core.errors import AnchorlineError
from .. import output
from ..command import CommandRun, argument, command, flag
from ..output import Json, count, documents, echo, notes, styled
from ..output.annotations import Annotation, print_annotations
from .options import FORMAT, STAGED, STALE_STATUS, output_format


@command(
    "check",
    "Say which notes and documents a diff makes stale",
    argument("--base", metavar="REF", help="compare with the merge base of REF (default: HEAD)"),
    STAGED,
    FORMAT,
    flag("--strict", "list unrelated changes too, and fail on them"),
    flag("--no-documents", "check only the notes"),
    flag("--exit-zero", "exit with 0 even if something becomes stale"),
    where=True,
)
def check(run: CommandRun) -> int:
    """Exits with 3 if a note becomes contradicted, affected, gone or unsure, or a line of a document becomes wrong,
    and with 1 or 2 if it could not tell. Unrelated changes are only counted. What was stale at the base is left out,
    unless a note's concern grows.
    """
    # A server of an earlier release neither takes nor gives `documents`.
    fields = run.fields("base", "staged", "strict") | ({"documents": False} if run.args.no_documents else {})
    try:
        answer = _check_each(run, held, fields) if (held := run.checkouts()) else run.query("check", **fields)
    except AnchorlineError:
        if not (run.args.staged and output_format(run) == "text" and _has_no_commit(run)):
            raise
        echo("This is the first commit, so it makes nothing stale.")  # A pre-commit hook must let it through.
        return 0
    drifted = answer.setdefault("documents", [])
    if (form := output_format(run)) == "json":
        output.print_json(answer)
    elif form == "text":
        _print_findings(answer)
    else:
        annotations = [*map(_annotation, answer["stale"]), *map(documents.annotation, drifted)]
        print_annotations(form, annotations, [("Unrelated changes", folded)] if (folded := _folded(answer)) else [])
    if twins := answer["twins"]:
        problem = f"The notes of {output.join_some(twins)}, with the same history, were not checked."
        output.warn(styled(f"{problem} `anchorline repo join` joins them, or keeps them apart.", "yellow"))
    if (answer["stale"] or documents.wrong(drifted)) and not run.args.exit_zero:
        return STALE_STATUS
    return 1 if answer.get("left_out") else 0


def _check_each(run: CommandRun, checkouts: list[str], fields: Json) -> Json:
    """Check each checkout of a folder, and return one answer. `checkouts` in it has the commits of each."""
    from ..folder import Tour

    tour = Tour(run, checkouts)
    tour.ask("check", **fields)
    lists = ("stale", "unrelated", "twins", "documents")
    return {
        "base": "",
        "head": "",
        **{name: [row for answer in tour.answers for row in answer[name]] for name in lists},
        "moved": sum(answer["moved"] for answer in tour.answers),
        "checkouts": [{name: answer[name] for name in ("path", "base", "head")} for answer in tour.answers],
        "left_out": tour.left_out,
    }


def _has_no_commit(run: CommandRun) -> bool:
    from ...indexer.git.checkout import find_checkout  # Slow to load.

    checkout = find_checkout(run.folder)
    return checkout is not None and not checkout.head().commit and not run.args.repo


def _print_findings(answer: Json) -> None:
    by_note: dict[str, list[Json]] = {}
    for finding in answer["stale"]:
        by_note.setdefault(finding["id"], []).append(finding)
    for note, findings in by_note.items():
        echo(styled(note, "bold"), styled(f"by {findings[0]['author']}", "dim"))
        notes.print_text(findings[0]["text"])
        notes.print_stale_anchors(note, [finding["anchor"] for finding in findings], excerpts=True)
        echo()
    documents.print_findings(answer["documents"])
    if documents.wrong(answer["documents"]):
        echo(f"This change outdates {documents.wrong_lines(answer['documents'])}.")
    moved = f" {count(answer['moved'], 'note')} followed a rename or a move." if answer["moved"] else ""
    echo(f"This change makes {count(len(by_note), 'note') if by_note else 'no note'} stale.{moved}")
    if folded := _folded(answer):
        echo(folded)
    if by_note:
        settle = "Settle them with `anchorline note review`, or each with `note confirm`, `edit`, `move` or `retire`."
        echo(styled(settle, "dim"))
    documents.print_remedies(answer["documents"])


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


def _annotation(finding: Json) -> Annotation:
    anchor = finding["anchor"]
    result = Annotation(f"note-{anchor['state']}", "Stale note", finding["path"], finding["line"], _message(finding))
    result.sarif_fields = {
        "properties": {"concern": anchor["concern"]},
        "partialFingerprints": {"note/v1": f"{finding['id']}:{anchor['on']}"},
    }
    return result
