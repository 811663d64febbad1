"""The `memory` commands, which treat a namespace as a tree of Markdown files."""

from __future__ import annotations

from .. import output
from ..command import CommandRun, argument, command, forward
from ..output import Json, count, echo, styled, to_minute, warn
from ..output.notes import shorten
from ..output.skipped import warn_skipped
from .options import AUTHOR, INTO, read_text

_PATH = argument("path", metavar="PATH", help="such as rules/testing.md")
_HASH = argument("--hash", metavar="H", help="as `memory read` gave it; left out for a new file")
_FOLDER = argument("folder", metavar="FOLDER", help="a real folder")


@forward("memory list", "List a namespace's notes as Markdown files", INTO, where=True)
def file_list(tree: Json) -> None:
    rows = [
        [styled(file["path"], "cyan"), file["version"] or "", file["size"], file["author"]] for file in tree["files"]
    ]
    output.table(["file", "version", "bytes", "author"], rows)


@command(
    "memory read",
    "Print a file, and its hash on standard error",
    argument("path", metavar="PATH", nargs="?", default="memory.md", help="default: memory.md"),
    INTO,
    where=True,
)
def read(run: CommandRun) -> None:
    file = run.query("file_read", **run.fields("path", "namespace"))
    run.show(file, lambda _: echo(file["content"].removesuffix("\n")))
    if file["id"] and not run.json:
        warn(styled(f"hash {file['hash']}", "dim"))


@command("memory write", "Save standard input as a file", _PATH, _HASH, INTO, AUTHOR, where=True)
def write(run: CommandRun) -> None:
    file = run.query("file_write", content=read_text("-"), **run.fields("path", "hash", "namespace", "author"))
    run.show(file, _print_saved)


@forward("memory delete", "Delete a file, keeping its history", _PATH, _HASH, INTO, AUTHOR, where=True)
def file_delete(file: Json) -> None:
    echo(f"Deleted {file['path']}, which was at version {file['version']}.")


@forward("memory history", "List a file's versions", _PATH, INTO, where=True)
def file_history(answer: Json) -> None:
    rows = [
        [version["version"], to_minute(version["at"]), version["author"], shorten(version["text"])]
        for version in answer["versions"]
    ]
    output.table(["version", "UTC", "author", "text"], rows)


@forward(
    "memory revert",
    "Roll a file back, or bring back a deleted one",
    _PATH,
    argument("version", metavar="VERSION", type=int, help="as `memory history` gives it"),
    INTO,
    AUTHOR,
    where=True,
)
def file_revert(answer: Json) -> None:
    _print_saved(answer)


@command("memory pull", "Mirror a namespace's files to a real folder", _FOLDER, INTO, where=True)
def pull(run: CommandRun) -> int:
    """Your unpushed edits are kept. Where the server changed the same file, its version is put beside yours."""

    from ..transfer.mirror import MemoryFolder

    folder = MemoryFolder(run.file(run.args.folder), run.args.namespace)
    folder.pull(run.query("file_list", namespace=folder.namespace, content=True))
    return _report(run, "Pulled", folder.report)


@command(
    "memory push", "Save what was added, edited, renamed or deleted in a pulled folder", _FOLDER, AUTHOR, where=True
)
def push(run: CommandRun) -> int:
    """A file that changed on the server since you pulled it is refused. The other files are still saved."""
    from functools import partial

    from ..transfer.mirror import MemoryFolder

    folder = MemoryFolder(run.file(run.args.folder), None)
    folder.push(partial(run.query, author=run.args.author))
    warn_skipped(folder.report)
    return _report(run, "Pushed", folder.report)


def _report(run: CommandRun, verb: str, report: Json) -> int:
    for problem in report["problems"]:
        warn(styled(problem, "yellow"))
    summary = f"{verb} {count(len(report['written']), 'file')}; {len(report['deleted']):,} deleted."
    run.show(report, lambda _: echo(summary))
    return 1 if report["problems"] else 0


def _print_saved(file: Json) -> None:
    echo(f"{file['path']} is at version {file['version']}, with the hash {file['hash']}.")
