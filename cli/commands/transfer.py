"""`import` and `export`."""

from __future__ import annotations

import sys

from ...core.errors import InvalidInput
from ..command import Run, argument, command
from ..note_input import AUTHOR, KINDS, signed
from ..output import count, say, styled, warn
from .documents import add_document, list_documents, remove_document

TYPE_CHECKING = False  # As in `typing`, which is slow to load.
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from typing import Any

__all__ = ["add_document", "export", "import_notes", "list_documents", "remove_document"]

_RECALLED_KINDS = KINDS[:5]


@command(
    "import",
    "Import JSON Lines, Markdown, or an export of ChatGPT, Claude or mem0",
    argument("file", metavar="FILE", help="a file, a zip archive or a folder of Markdown; - is standard input"),
    argument(
        "--namespace",
        metavar="N",
        help="for every row (default: the row's own, else the repository's; for chats, your private one)",
    ),
    AUTHOR,
    where=True,
)
def import_notes(run: Run) -> int:
    """It is safe to repeat. A bad row is named by its line and costs no other; the exit status is then 1."""
    from pathlib import Path

    from ..note_files import location_of, to_send

    path = Path("/dev/stdin" if run.args.file == "-" else run.path(run.args.file))
    upload, name = run.client.upload(to_send(path)), path.name.removesuffix(".age")
    # The server names a file from here: a folder's own name is part of that, and an archive's is not.
    folder = location_of(path).rpartition("/")[0] if path.suffix.lower() != ".zip" else location_of(path)
    answer = run.ask("import_notes", upload=upload, name=name, folder=folder, **signed(run, "namespace"))
    for problem in answer["problems"]:
        warn(styled(f"{problem['file']}, line {problem['line']}:", "yellow"), problem["reason"])
    if untold := answer["rejected"] - len(answer["problems"]):
        warn(f"And {count(untold, 'more bad row')}.")
    if waiting := answer["awaiting_approval"]:
        warn(
            styled(
                f"{count(len(waiting), 'note')} retired until a redaction is approved: {', '.join(waiting)}", "yellow"
            )
        )
    if answer["warning"]:
        warn(styled(answer["warning"], "dim"))
    run.show(answer, _say_imported)
    return 1 if answer["rejected"] else 0


@command(
    "export",
    "Export notes with their history and anchors",
    argument("--output", "-o", metavar="PATH", help="a file, or a new folder for Markdown (default: standard output)"),
    argument("--format", choices=("jsonl", "markdown"), default="jsonl", help="default: jsonl"),
    argument("--namespace", metavar="N", action="append", help="may be repeated (default: all that you may read)"),
    argument("--encrypt", action="store_true", help="with a passphrase, asked for or from ANCHORLINE_PASSPHRASE"),
)
def export(run: Run) -> None:
    """`anchorline import` reads all of these forms. Encrypted Markdown is one file. See also `export calls`."""
    from pathlib import Path

    from .. import note_files

    args, markdown, exported = run.args, run.args.format == "markdown", 0
    if not args.output and (markdown or args.encrypt):
        raise InvalidInput("This form of export needs a place to go.", "Add --output PATH.")
    secret = note_files.passphrase(new=True) if args.encrypt else ""

    def rows() -> Iterator[bytes]:
        nonlocal exported
        for row in run.client.lines("export_notes", namespaces=args.namespace or []):
            exported += 1
            yield row

    if not args.output:
        sys.stdout.buffer.writelines(_as_array(rows()) if run.json else rows())
        return
    path = Path(run.path(args.output))
    if markdown and not secret:
        note_files.write_folder(path, note_files.markdown_pages(rows()))
    else:
        pieces = [note_files.zipped(note_files.markdown_pages(rows()))] if markdown else rows()
        with note_files.replacing(path) as file:
            file.writelines([note_files.encrypted(b"".join(pieces), secret)] if secret else pieces)
    run.show({"notes": exported, "path": str(path)}, lambda _: say(f"Exported {count(exported, 'note')} to {path}."))


def _as_array(rows: Iterable[bytes]) -> Iterator[bytes]:
    opening = b"["
    for row in rows:
        yield opening + row
        opening = b","
    yield b"[]\n" if opening == b"[" else b"]\n"


def _say_imported(answer: dict[str, Any]) -> None:
    new = answer["stored"] + answer["conflicts"]
    into = f" into {', '.join(answer['namespaces'])}" if answer["namespaces"] else ""
    rest = {"duplicates": "already here", "merged": "merged", "conflicts": "in conflict", "rejected": "rejected"}
    others = "".join(f"; {answer[name]:,} {words}" for name, words in rest.items() if answer[name])
    say(f"Imported {count(new, 'row')}{into}{others}.")
    if new and (hidden := [kind for kind in answer["kinds"] if kind not in _RECALLED_KINDS]):
        say(styled(f"Some are recalled only on request: anchorline recall QUERY --kind {hidden[0]}", "dim"))
