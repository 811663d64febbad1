"""`drift`, which reports the lines of a repository's documents that the code has left behind."""

from __future__ import annotations

import os

from ...core.errors import InvalidInput
from .. import output
from ..command import CommandRun, UsageError, argument, command, flag
from ..output import Json, count, documents, echo, styled
from ..output.annotations import print_annotations
from .options import FORMAT, STAGED, STALE_STATUS, output_format

_OTHER_CODE = ("repo", "branch", "at", "committed", "staged")


@command(
    "drift",
    "Find the lines of documents and agent instructions that the code has outdated",
    argument("paths", nargs="*", metavar="PATH", help="documents, or folders of them (default: all)"),
    flag("--fix", "apply the renames to the working tree, and report what is left"),
    STAGED,
    FORMAT,
    flag("--exit-zero", "exit with 0 even if lines are wrong"),
    where=True,
)
def drift(run: CommandRun) -> int:
    """Reads Markdown, MDX, .mdc and reStructuredText, and needs no set-up. Exits with 3 if a line names something that
    is gone or renamed, or is contradicted by the code, and with 1 or 2 if it could not tell. `affected` is only advice.
    """
    form, paths = output_format(run), [_from_here(run, path) for path in run.args.paths]
    fixed = _fix(run, paths) if run.args.fix else []
    answer = run.query("drift", paths=paths, staged=run.args.staged)
    findings = answer["findings"]
    if form == "json":
        output.print_json(answer | {"fixed": fixed} if run.args.fix else answer)
    elif form == "text":
        _print_report(answer, fixed, all_advice=bool(paths))
    else:
        notices = [("Documents", notice) for notice in answer["notices"]]
        print_annotations(form, [documents.annotation(finding) for finding in findings], notices)
    if documents.wrong(findings) and not run.args.exit_zero:
        return STALE_STATUS
    return 1 if answer["basis"].get("left_out") else 0


def _from_here(run: CommandRun, path: str) -> str:
    """Return a path as seen from this folder, with its links resolved, since the server may not see this machine."""
    if run.checkouts():  # There, a link may be the way to a checkout.
        return os.path.relpath(run.path(path), run.folder)
    return path if run.args.repo else os.path.relpath(os.path.realpath(run.path(path)), run.folder)


def _fix(run: CommandRun, paths: list[str]) -> list[Json]:
    """Apply the renames to the working tree, and return them."""
    from ...indexer.git.checkout import find_checkout  # Slow to load, like the next.
    from ..fixing import fix_documents

    if other := next((name for name, value in run.fields(*_OTHER_CODE).items() if value), None):
        raise UsageError(f"--fix edits the working tree, so it cannot go with --{other}.")
    roots = {f"{path}/": run.file(path) for path in run.checkouts()}
    if (checkout := find_checkout(run.folder)) and not checkout.bare:
        roots = {"": checkout.root}
    if not roots:
        raise InvalidInput(f"--fix edits a working tree, and {run.folder} is not in one.")
    # The notices are left to the run that follows.
    findings = run.client.call("drift", **run.client.where({"paths": paths}))["findings"]
    run.progress.clear()
    fixed = []
    for prefix, root in roots.items():
        own = [found | {"path": found["path"][len(prefix) :]} for found in findings if found["path"].startswith(prefix)]
        done, problems = fix_documents(root, own)
        fixed += [found | {"path": prefix + found["path"]} for found in done]
        for problem in problems:
            output.warn(styled(prefix + problem, "yellow"))
    return fixed


def _print_report(answer: Json, fixed: list[Json], *, all_advice: bool) -> None:
    findings = answer["findings"]
    if fixed:
        echo(styled(f"Fixed {documents.wrong_lines(fixed)}:", "green"))
        documents.print_brief(fixed, indent=2)
        echo()
    documents.print_findings(findings, all_advice=all_advice)
    if not answer["documents"]:
        echo("There is no document to check. Changelogs, plans and other records of the past are left out.")
        return
    checked = f"Checked {count(answer['mentions'], 'mention')} of code in {count(answer['documents'], 'document')}."
    if documents.wrong(findings):
        echo(checked, styled(f"Out of date: {documents.wrong_lines(findings)}.", "bold"))
    else:
        echo(checked, styled("No line is out of date.", "green"))
    documents.print_remedies(findings)
