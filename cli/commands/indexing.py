"""`index` and `status`."""

from __future__ import annotations

import os
from pathlib import Path

from ...core.errors import InvalidInput
from ...indexer.precise.storage import read_given
from ..command import BRANCH, REPO, Run, argument, command
from ..output import Json, count, say, styled, table
from ..output.watches import watch_rows


@command(
    "index",
    "Bring the index and every note up to the newest commit",
    argument("source", nargs="?", metavar="PATH|URL", help="a checkout or a git URL (default: this folder)"),
    BRANCH,
    REPO,
    argument(
        "--precise", action="store_true", help="wait for the precise pass, which otherwise runs in the background"
    ),
    argument("--no-precise", action="store_true", help="use the fast pass alone, until the next `index`"),
    argument("--compile-commands", metavar="FILE", help="the compile database for C and C++"),
    argument("--scip", metavar="FILE", help="a SCIP index to take precise edges from"),
    argument("--full", action="store_true", help="parse and link every file again; notes are kept"),
)
def index(run: Run) -> None:
    """Only what changed since the nearest indexed commit is read. Nothing is written into the checkout."""
    args = run.args
    if args.precise and args.no_precise:
        raise InvalidInput("Give --precise or --no-precise, not both.")
    if args.source and args.repo:
        raise InvalidInput("Give a path, a URL or --repo, but only one of them.")
    fields = {
        "precise": args.precise if args.precise or args.no_precise else None,
        "compile_commands": _compile_database(run, args.compile_commands),
        "scip": _input_file(run, args.scip),
        "full": args.full,
    }
    if args.source and ":" in args.source and not os.path.exists(args.source):
        answer = run.call("index", url=args.source, branch=args.branch, **fields)
    else:
        answer = run.ask("index", checkout=args.source and run.path(args.source), committed=True, **fields)
    run.show(answer, _show_indexed)


@command("status", "Show which commit is indexed, and every file that was skipped", where=True)
def status(run: Run) -> None:
    """It indexes nothing."""
    run.show(run.ask("status"), _show_status)


def _input_file(run: Run, given: str | None) -> str | None:
    if not given:
        return None
    return run.client.upload(run.path(given)) if run.client.url else run.path(given)


def _compile_database(run: Run, given: str | None) -> str | None:
    if not given or not run.client.url:
        return _input_file(run, given)
    from ..precise_bundle import bundle_of

    return run.client.upload(bundle_of(run.folder, run.path(given)))


def _show_indexed(answer: Json) -> None:
    counts, place = answer["counts"], f"{answer['branch'] or 'detached HEAD'} at {answer['commit'][:10]}"
    if answer["linked"]:
        work = f"{answer['parsed']:,} parsed, {answer['linked']:,} linked, {answer['seconds']:.2f} s"
        say(styled("Indexed", "green"), styled(answer["repo"], "bold"), f"({place}):", styled(work, "dim"))
    else:
        say(styled(answer["repo"], "bold"), f"({place}) is", styled("up to date.", "green"))
    say(" ", _sizes(counts))
    if answer["private"]:
        say(f"  Only this checkout sees that commit: the branches of {answer['repo']} follow its own remote.")
    if counts["skipped"]:
        say(f"  {count(counts['skipped'], 'file')} skipped; `anchorline status` says why.")
    if (precise := answer["precise"])["state"] == "done":
        say("  Precise pass:", precise["detail"])
        if precise["problems"]:
            say(f"  {count(len(precise['problems']), 'file')} kept fast edges; `anchorline status` says why.")


def _show_status(answer: Json) -> None:
    commit, head = answer["commit"], answer["head"][:10]
    if answer["current"] and answer["watch"] and answer["watch"]["problem"]:
        indexed = styled(f"{head}, the newest when the remote last answered", "yellow")
    elif answer["current"]:
        indexed = styled(f"{head}, up to date", "green")
    else:
        state = f"{commit[:10]}, behind {head}" if commit else "nothing yet"
        cure = "a job catches up" if answer["watch"] else "`anchorline index` or any query catches up"
        indexed = styled(f"{state}; {cure}", "yellow")
    rows: list[tuple[str, object]] = [
        ("Repository", f"{answer['repo']} ({answer['source']})"),
        ("Branch", answer["branch"] or "none (a single commit)"),
        ("Indexed", indexed),
    ]
    if answer["uncommitted"]:
        rows.append(("Uncommitted", f"{count(len(answer['uncommitted']), 'file')}, which queries from here include"))
    if counts := answer["counts"]:
        rows.append(("Holds", _sizes(counts)))
        rows.append(
            ("Languages", ", ".join(f"{name} {files:,}" for name, files in counts["languages"].items()) or "none")
        )
        rows.append(
            ("Precise pass", ": ".join(filter(None, (answer["precise"]["state"], answer["precise"]["detail"]))))
        )
    if answer["watch"]:
        rows += watch_rows(answer["watch"])
    table((), [(styled(label, "dim"), value) for label, value in rows])
    _show_problems("Skipped", answer["skipped"], "detail")
    _show_problems("Indexed in part", answer["problems"], "detail")
    _show_problems("Left to the fast pass", answer["precise"]["problems"] if answer["precise"] else [], "reason")


def _show_problems(title: str, problems: list[dict[str, str]], why: str) -> None:
    if problems:
        say(styled(f"\n{title}: {count(len(problems), 'file')}", "bold"))
        table((), [(styled(problem["path"], "cyan"), problem[why]) for problem in problems], indent=2)


def _sizes(counts: Json) -> str:
    return ", ".join(count(counts[f"{noun}s"], noun) for noun in ("file", "symbol", "edge"))


@command(
    "upload",
    "Send a SCIP index or a compile database from CI",
    argument("--scip", metavar="FILE", help="a SCIP index"),
    argument("--compile-commands", metavar="FILE", help="a compile database; its generated headers go with it"),
    where=True,
)
def upload(run: Run) -> None:
    """They are taken for the checkout's commit, or for `--at`, even if the branch has moved on since."""
    from ..precise_bundle import bundle_of

    scip, database = run.args.scip, run.args.compile_commands
    answer = run.ask(
        "import_precise",
        scip=scip and run.client.upload(read_given(Path(run.path(scip)))),
        compile_commands=database and run.client.upload(bundle_of(run.folder, run.path(database))),
        committed=True,
    )
    run.show(answer, _show_uploaded)


def _show_uploaded(answer: Json) -> None:
    basis, precise = answer["basis"], answer["precise"]
    say(styled("Imported", "green"), f"into {basis['repo']} at {basis['commit'][:10]}:", precise["detail"])
    table((), [(styled(problem["path"], "cyan"), problem["reason"]) for problem in precise["problems"]], indent=2)
