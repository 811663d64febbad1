"""The commands that move notes in and out: `import`, `export`, `document` and `sync`."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path

from ...client import Client
from ...core.errors import InvalidInput, LimitExceeded
from .. import output
from ..command import CommandRun, argument, command, flag, forward
from ..output import Json, count, echo, styled, warn
from ..output.skipped import warn_skipped
from .options import AUTHOR, INTO, KINDS, ONLY_IN, TAGS, read_file

_RECALLED_KINDS = KINDS[:5]


@command(
    "import",
    "Import JSON Lines, Markdown, or an export of ChatGPT, Claude or mem0",
    argument("file", metavar="FILE", help="a file, a zip archive or a folder; - is standard input"),
    argument(
        "--namespace",
        metavar="N",
        help="for every row (default: the row's own, else the repository's; for chats, your private one)",
    ),
    AUTHOR,
    where=True,
)
def import_notes(run: CommandRun) -> int:
    """Repeating an import is safe. A bad row is named by its line and skipped; the exit status is then 1."""

    from ...core.skipped import SkipLog
    from ..transfer.files import location_of, upload_content, zip_folder

    path, skipped = run.file("/dev/stdin" if run.args.file == "-" else run.args.file), SkipLog()
    upload = run.client.upload(zip_folder(path, skipped) if path.is_dir() else upload_content(path))
    name = path.name.removesuffix(".age")
    # The server names a file from here: a folder's own name is part of that, and an archive's is not.
    folder = location_of(path).rpartition("/")[0] if path.suffix.lower() != ".zip" else location_of(path)
    answer = run.query("import_notes", upload=upload, name=name, folder=folder, **run.fields("namespace", "author"))
    answer["skipped"] = [*skipped.report(), *answer["skipped"]]
    warn_skipped(answer)
    for problem in answer["problems"]:
        warn(styled(f"{problem['file']}, line {problem['line']}:", "yellow"), problem["reason"])
    if untold := answer["rejected"] - len(answer["problems"]):
        warn(f"And {count(untold, 'more bad row')}.")
    if waiting := answer["awaiting_approval"]:
        retired = count(len(waiting), "note")
        warn(styled(f"{retired} retired until a redaction is approved: {', '.join(waiting)}", "yellow"))
    if answer["warning"]:
        warn(styled(answer["warning"], "dim"))
    run.show(answer, _print_imported)
    return 1 if answer["rejected"] else 0


@command(
    "export",
    "Export notes with their history and anchors",
    argument("--output", "-o", metavar="PATH", help="a file, or a new folder for Markdown (default: standard output)"),
    argument("--format", choices=("jsonl", "markdown"), default="jsonl", help="default: jsonl"),
    argument("--namespace", metavar="N", action="append", help="may be repeated (default: all that you may read)"),
    flag("--encrypt", "with a passphrase, asked for or from ANCHORLINE_PASSPHRASE"),
)
def export(run: CommandRun) -> None:
    """`anchorline import` reads all of these forms. Encrypted Markdown is one file. See also `export calls`."""

    from ...core.disk import replacing
    from ..transfer import files

    args, markdown, exported = run.args, run.args.format == "markdown", 0
    if not args.output and (markdown or args.encrypt):
        raise InvalidInput("This form of export needs a place to go.", "Add --output PATH.")
    secret = files.passphrase(new=True) if args.encrypt else ""

    def rows() -> Iterator[bytes]:
        nonlocal exported
        for row in run.client.lines("export_notes", namespaces=args.namespace or []):
            exported += 1
            yield row

    if not args.output:
        output.json_lines(rows(), as_array=run.json)
        return
    path = run.file(args.output)
    if markdown and not secret:
        files.write_folder(path, files.markdown_pages(rows()))
    else:
        pieces = [files.zip_pages(files.markdown_pages(rows()))] if markdown else rows()
        with replacing(path) as file:
            file.writelines([files.encrypt(b"".join(pieces), secret)] if secret else pieces)
    run.show({"notes": exported, "path": str(path)}, lambda _: echo(f"Exported {count(exported, 'note')} to {path}."))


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
def add_document(run: CommandRun) -> int:
    """Each file is cut into chunks at its headings and paragraphs. One that cannot be read does not stop the others."""
    if run.args.name and run.args.files[1:]:
        raise InvalidInput("Several files cannot have one name.")
    changes, problems = [], []
    for file in run.args.files:
        try:
            changes.append(_add_document(run, run.file(file)))
        except (InvalidInput, LimitExceeded, OSError) as error:
            if not run.args.files[1:]:
                raise
            problems.append({"file": file, "reason": error.strerror if isinstance(error, OSError) else error.message})
            warn(styled(f"{file}:", "yellow"), problems[-1]["reason"])
            continue
        warn_skipped(changes[-1])
        if not run.json:
            _print_document(changes[-1])
    if run.json:
        output.print_json({"documents": changes, "problems": problems})
    return 1 if problems else 0


@forward("document list", "List the documents", ONLY_IN)
def document_list(answer: Json) -> None:
    """`anchorline note list --session NAME` lists the chunks of one."""
    rows = [
        [styled(document["name"], "cyan"), document["namespace"], document["chunks"], document["updated_at"][:10]]
        for document in answer["documents"]
    ]
    empty = "No documents. `anchorline document add FILE` saves one."
    output.table(["document", "namespace", "chunks", "updated"], rows, empty=empty)


@command(
    "document remove",
    "Retire a document's chunks, or erase them",
    argument("name", metavar="NAME", help="as `document list` gives it"),
    flag("--hard", "erase it for good, with every chunk that it ever had"),
    INTO,
    AUTHOR,
    where=True,
)
def remove_document(run: CommandRun) -> None:
    answer = run.query("document_remove", **run.fields("name", "hard", "namespace", "author"))
    run.show(answer, lambda _: echo(f"{'Erased' if run.args.hard else 'Retired'} {count(answer['chunks'], 'chunk')}."))


@command(
    "sync",
    "Exchange namespaces with another server, a shared folder or a git remote",
    argument("namespaces", metavar="NAMESPACE", nargs="+", help="only these namespaces are sent or changed"),
    argument("--server", metavar="URL", help="another Anchorline server"),
    argument("--token-file", metavar="FILE", help="a file with a token for that server; - is standard input"),
    argument("--folder", metavar="PATH", help="a folder that others sync with too"),
    argument("--git", metavar="URL", help="a git remote, of which only the branch anchorline-memory is used"),
    flag("--skip-secrets", "leave out notes that hold a secret, in place of stopping"),
)
def sync(run: CommandRun) -> int:
    """Notes travel both ways with their versions and anchors. One that was edited on both sides becomes a conflict."""
    import tempfile

    from ..transfer.sync import GitRemote, SharedFolder, Sync

    args, remote = run.args, None
    if sum(map(bool, (args.server, args.folder, args.git))) != 1:
        raise InvalidInput("Give one of --server, --folder and --git.")
    with tempfile.TemporaryDirectory(prefix="anchorline-sync-") as scratch:
        folder = run.file(args.folder) if args.folder else Path(scratch, "clone")
        if args.git:
            url = run.path(args.git) if os.path.exists(run.path(args.git)) else args.git
            remote = GitRemote(url, folder, run.progress)
        other = _server(run) if args.server else SharedFolder(folder, run.client)
        exchange = Sync(run.client, other, Path(scratch), run.client.where({}))
        try:
            exchange.run(list(dict.fromkeys(args.namespaces)), args.skip_secrets)
            if remote:
                remote.publish()
        finally:
            run.progress.clear()
    for note, kinds in exchange.report["withheld"].items():
        warn(styled(f"Left out {note}, which holds a secret ({', '.join(kinds)}).", "yellow"))
    for problem in (*exchange.report["notices"], *exchange.report["problems"]):
        warn(styled(problem, "yellow"))
    run.show(exchange.report, lambda report: _print_synced(report, bool(args.server)))
    return 1 if exchange.report["problems"] else 0


def _add_document(run: CommandRun, path: Path) -> Json:
    from ..transfer.files import location_of, upload_content

    if path.is_dir():
        raise InvalidInput(f"{path} is a folder.", "`anchorline import` takes a folder of Markdown.")
    name = path.relative_to(run.folder).as_posix() if path.is_relative_to(run.folder) else path.name
    named = {"name": run.args.name} if run.args.name else {"name": name, "location": location_of(path)}
    upload = run.client.upload(upload_content(path))
    return run.query("document_add", upload=upload, **named, **run.fields("namespace", "tags", "author"))


def _print_imported(answer: Json) -> None:
    new = answer["stored"] + answer["conflicts"]
    into = f" into {', '.join(answer['namespaces'])}" if answer["namespaces"] else ""
    rest = {"duplicates": "already here", "merged": "merged", "conflicts": "in conflict", "rejected": "rejected"}
    others = "".join(f"; {answer[name]:,} {words}" for name, words in rest.items() if answer[name])
    echo(f"Imported {count(new, 'row')}{into}{others}.")
    if new and (hidden := [kind for kind in answer["kinds"] if kind not in _RECALLED_KINDS]):
        echo(styled(f"Some are recalled only on request: anchorline recall QUERY --kind {hidden[0]}", "dim"))


def _print_document(change: Json) -> None:
    rest = "".join(f", {change[name]:,} {name}" for name in ("kept", "dropped") if change[name])
    added = f" in {change['namespace']}: {count(change['added'], 'new chunk')}{rest}."
    echo(styled(change["name"], "cyan"), added, separator="")


def _server(run: CommandRun) -> Client:
    """Return a client for --server. ANCHORLINE_TOKEN is for our own server, and must not reach another."""
    token = run.args.token_file and read_file(run, run.args.token_file)
    # A blank token is sent as none, where an empty one would fall back on the setting.
    return Client(url=run.args.server, token=token or " ")


def _print_synced(report: Json, with_server: bool) -> None:
    def moved(counts: Json) -> str:
        removals = {"erasure": counts["erased"], "redaction": counts["redacted"]}
        rest = "".join(f", {count(number, what)}" for what, number in removals.items() if number)
        return f"{count(counts['stored'], 'new note')}{rest} and {count(counts['merged'], 'update')}"

    given = f"sent {moved(report['sent'])}" if with_server else f"published {count(report['published'], 'note')}"
    echo(f"Received {moved(report['received'])}; {given}.")
    if conflicts := report["received"]["conflicts"] + report["sent"]["conflicts"]:
        echo(styled(f"{count(conflicts, 'conflict')}: anchorline note list --conflicts", "yellow"))
    for direction, where in (("received", "here"), ("sent", "on the other server")):
        if waiting := report["awaiting_approval"][direction]:
            said = f"{count(len(waiting), 'note')} {where} retired until an erasure or a redaction is approved"
            echo(styled(f"{said}: anchorline note list --awaiting-approval", "yellow"))
