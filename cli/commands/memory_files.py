"""`memory`: a namespace as a tree of Markdown files."""

from __future__ import annotations

from .. import output
from ..command import Run, argument, command
from ..output import Json, count, minute, say, styled, warn
from ..output.notes import gist
from .options import AUTHOR, INTO, given, read_text, signed

_PATH = argument("path", metavar="PATH", help="such as rules/testing.md")
_HASH = argument("--hash", metavar="H", help="as `memory read` gave it; left out for a new file")
_FOLDER = argument("folder", metavar="FOLDER", help="a real folder")


@command("memory list", "List a namespace's notes as Markdown files", INTO, where=True)
def list_files(run: Run) -> None:
    run.show(run.ask("file_list", namespace=run.args.namespace), _say_tree)


@command(
    "memory read",
    "Print a file, and its hash on standard error",
    argument("path", metavar="PATH", nargs="?", default="memory.md", help="default: memory.md"),
    INTO,
    where=True,
)
def read(run: Run) -> None:
    file = run.ask("file_read", **given(run, "path", "namespace"))
    run.show(file, lambda _: say(file["content"].removesuffix("\n")))
    if file["id"] and not run.json:
        warn(styled(f"hash {file['hash']}", "dim"))


@command("memory write", "Save standard input as a file", _PATH, _HASH, INTO, AUTHOR, where=True)
def write(run: Run) -> None:
    run.show(run.ask("file_write", content=read_text("-"), **signed(run, "path", "hash", "namespace")), _say_saved)


@command("memory delete", "Delete a file, keeping its history", _PATH, _HASH, INTO, AUTHOR, where=True)
def delete(run: Run) -> None:
    file = run.ask("file_delete", **signed(run, "path", "hash", "namespace"))
    run.show(file, lambda _: say(f"Deleted {file['path']}, which was at version {file['version']}."))


@command("memory history", "List a file's versions", _PATH, INTO, where=True)
def history(run: Run) -> None:
    answer = run.ask("file_history", **given(run, "path", "namespace"))
    rows = [[one["version"], minute(one["at"]), one["author"], gist(one["text"])] for one in answer["versions"]]
    run.show(answer, lambda _: output.table(["version", "UTC", "author", "text"], rows))


@command(
    "memory revert",
    "Roll a file back, or bring back a deleted one",
    _PATH,
    argument("version", metavar="VERSION", type=int, help="as `memory history` gives it"),
    INTO,
    AUTHOR,
    where=True,
)
def revert(run: Run) -> None:
    run.show(run.ask("file_revert", **signed(run, "path", "version", "namespace")), _say_saved)


@command("memory pull", "Mirror a namespace's files to a real folder", _FOLDER, INTO, where=True)
def pull(run: Run) -> int:
    """Your unpushed edits are kept. Where the server changed the same file, its version is put beside yours."""
    from pathlib import Path

    from ..transfer.mirror import MemoryFolder

    folder = MemoryFolder(Path(run.path(run.args.folder)), run.args.namespace)
    folder.pull(run.ask("file_list", namespace=folder.namespace, content=True))
    return _report(run, "Pulled", folder.report)


@command(
    "memory push", "Save what was added, edited, renamed or deleted in a pulled folder", _FOLDER, AUTHOR, where=True
)
def push(run: Run) -> int:
    """A file that changed on the server since you pulled it is refused, and costs no other."""
    from functools import partial
    from pathlib import Path

    from ..transfer.mirror import MemoryFolder

    folder = MemoryFolder(Path(run.path(run.args.folder)), None)
    folder.push(partial(run.ask, **signed(run)))
    return _report(run, "Pushed", folder.report)


def _report(run: Run, verb: str, report: Json) -> int:
    for problem in report["problems"]:
        warn(styled(problem, "yellow"))
    summary = f"{verb} {count(len(report['written']), 'file')}; {len(report['deleted']):,} deleted."
    run.show(report, lambda _: say(summary))
    return 1 if report["problems"] else 0


def _say_tree(tree: Json) -> None:
    rows = [[styled(one["path"], "cyan"), one["version"] or "", one["size"], one["author"]] for one in tree["files"]]
    output.table(["file", "version", "bytes", "author"], rows)


def _say_saved(file: Json) -> None:
    say(f"{file['path']} is at version {file['version']}, with the hash {file['hash']}.")
