"""`document add`, `list` and `remove`."""

from __future__ import annotations

from ...core.errors import InvalidInput
from .. import output
from ..command import Run, argument, command
from ..note_input import AUTHOR, INTO, ONLY_IN, TAGS, signed
from ..output import count, say, styled

TYPE_CHECKING = False  # As in `typing`, which is slow to load.
if TYPE_CHECKING:
    from typing import Any


@command(
    "document add",
    "Make Markdown, text, HTML or PDF files searchable",
    argument("files", metavar="FILE", nargs="+", help="each replaces what was read from it before"),
    argument(
        "--name", metavar="NAME", help="the document to add or replace (default: the path from here, or the last part)"
    ),
    INTO,
    TAGS,
    AUTHOR,
    where=True,
)
def add_document(run: Run) -> None:
    """It is cut into chunks at its headings and paragraphs. `anchorline recall` finds them."""
    from pathlib import Path

    from ..note_files import location_of, to_send

    if run.args.name and run.args.files[1:]:
        raise InvalidInput("Several files cannot have one name.")
    changes, fields = [], signed(run, "namespace", "tags")
    for path in (Path(run.path(file)) for file in run.args.files):
        if path.is_dir():
            raise InvalidInput(f"{path} is a folder.", "`anchorline import` takes a folder of Markdown.")
        name = path.relative_to(run.folder).as_posix() if path.is_relative_to(run.folder) else path.name
        named = {"name": run.args.name} if run.args.name else {"name": name, "location": location_of(path)}
        changes.append(run.ask("document_add", upload=run.client.upload(to_send(path)), **named, **fields))
        if not run.json:
            _say_document(changes[-1])
    if run.json:
        output.say_json({"documents": changes})


@command("document list", "List the documents", ONLY_IN)
def list_documents(run: Run) -> None:
    """`anchorline note list --session NAME` lists the chunks of one."""
    run.show(run.call("document_list", namespace=run.args.namespace), _say_documents)


@command(
    "document remove",
    "Retire a document's chunks, or erase them",
    argument("name", metavar="NAME", help="as `document list` gives it"),
    argument("--hard", action="store_true", help="erase it for good, with every chunk that it ever had"),
    INTO,
    AUTHOR,
    where=True,
)
def remove_document(run: Run) -> None:
    answer = run.ask("document_remove", **signed(run, "name", "hard", "namespace"))
    run.show(answer, lambda _: say(f"{'Erased' if run.args.hard else 'Retired'} {count(answer['chunks'], 'chunk')}."))


def _say_document(change: dict[str, Any]) -> None:
    rest = "".join(f", {change[name]:,} {name}" for name in ("kept", "dropped") if change[name])
    added = f" in {change['namespace']}: {count(change['added'], 'new chunk')}{rest}."
    say(styled(change["name"], "cyan"), added, separator="")


def _say_documents(answer: dict[str, Any]) -> None:
    rows = [
        [styled(one["name"], "cyan"), one["namespace"], one["chunks"], one["updated_at"][:10]]
        for one in answer["documents"]
    ]
    output.table(["document", "namespace", "chunks", "updated"], rows)
    if not rows:
        say("No documents. `anchorline document add FILE` saves one.")
