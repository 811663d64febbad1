"""The commands that build an index or report on it: `index`, `status` and `upload`."""

from __future__ import annotations

import os

from ...core.errors import InvalidInput
from ..command import BRANCH, REPO, CommandRun, argument, command, flag
from ..output import Json, count, echo, labelled, styled, table
from ..output.watches import watch_rows


@command(
    "index",
    "Bring the index and every note up to the newest commit",
    argument("source", nargs="?", metavar="PATH|URL", help="a checkout or a git URL (default: this folder)"),
    BRANCH,
    REPO,
    flag("--precise", "wait for the precise pass, which otherwise runs in the background"),
    flag("--no-precise", "use the fast pass alone, until the next `index`"),
    argument("--compile-commands", metavar="FILE", help="the compile database for C and C++"),
    argument("--scip", metavar="FILE", help="a SCIP index to take precise edges from"),
    flag("--full", "parse and link every file again; notes are kept"),
)
def index(run: CommandRun) -> int:
    """Only what changed since the nearest indexed commit is read. Nothing is written into the checkout."""
    args = run.args
    run.refuse_both("precise", "no-precise")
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
    elif not (args.compile_commands or args.scip) and (held := run.checkouts(args.source or "")):
        from ..folder import Tour

        drift = "anchorline drift" if run.path(args.source or ".") == run.folder else ""
        return Tour(run, held).show(
            "index", lambda answer: _print_indexed(answer, drift or _drift_by_name(answer)), committed=True, **fields
        )
    else:
        answer = run.query("index", checkout=args.source and run.path(args.source), committed=True, **fields)
    is_here = not (args.repo or args.branch or run.path(args.source or ".") != run.folder)
    run.show(answer, lambda _: _print_indexed(answer, "anchorline drift" if is_here else _drift_by_name(answer)))
    return 0


@command("status", "Show which commit is indexed, and every file that was skipped", where=True)
def status(run: CommandRun) -> int:
    """Nothing is indexed by this command."""
    if held := run.checkouts():
        from ..folder import Tour

        return Tour(run, held).show("status", _print_status)
    run.show(run.query("status"), _print_status)
    return 0


def _print_status(answer: Json) -> None:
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
        languages = ", ".join(f"{name} {files:,}" for name, files in counts["languages"].items())
        precise = ": ".join(filter(None, (answer["precise"]["state"], answer["precise"]["detail"])))
        rows += [("Holds", _sizes(counts)), ("Languages", languages or "none"), ("Precise pass", precise)]
    if answer["watch"]:
        rows += watch_rows(answer["watch"])
    labelled(rows)
    _print_problems("Skipped", answer["skipped"], "detail")
    _print_problems("Indexed in part", answer["problems"], "detail")
    _print_problems("Left to the fast pass", answer["precise"]["problems"] if answer["precise"] else [], "reason")


@command(
    "upload",
    "Send a SCIP index or a compile database from CI",
    argument("--scip", metavar="FILE", help="a SCIP index"),
    argument("--compile-commands", metavar="FILE", help="a compile database; its generated headers go with it"),
    where=True,
)
def upload(run: CommandRun) -> None:
    """The files apply to the checkout's commit, or to `--at`, even if the branch has moved on since."""

    from ...indexer.precise.storage import read_given

    scip, database = run.args.scip, run.args.compile_commands
    answer = run.query(
        "import_precise",
        scip=scip and run.client.upload(read_given(run.file(scip))),
        compile_commands=database and run.client.upload(_bundle(run, database)),
        committed=True,
    )
    run.show(answer, _print_uploaded)


def _input_file(run: CommandRun, given: str | None) -> str | None:
    """Return how a request names a file: by an upload's id for a remote server, or else by its path."""
    if not given:
        return None
    return run.client.upload(run.path(given)) if run.client.url else run.path(given)


def _compile_database(run: CommandRun, given: str | None) -> str | None:
    if not given or not run.client.url:
        return _input_file(run, given)
    return run.client.upload(_bundle(run, given))


def _drift_by_name(answer: Json) -> str:
    """Return the command that checks the documents of what was indexed, from any folder."""
    import shlex

    branch = ["--branch", answer["branch"]] if answer["branch"] else []
    return shlex.join(["anchorline", "drift", "--repo", answer["repo"], *branch])


def _print_indexed(answer: Json, drift: str) -> None:
    counts, place = answer["counts"], f"{answer['branch'] or 'detached HEAD'} at {answer['commit'][:10]}"
    if answer["linked"]:
        work = f"{answer['parsed']:,} parsed, {answer['linked']:,} linked, {answer['seconds']:.2f} s"
        echo(styled("Indexed", "green"), styled(answer["repo"], "bold"), f"({place}):", styled(work, "dim"))
    else:
        echo(styled(answer["repo"], "bold"), f"({place}) is", styled("up to date.", "green"))
    echo(" ", _sizes(counts))
    if answer["private"]:
        echo(f"  Only this checkout sees that commit: the branches of {answer['repo']} follow its own remote.")
    if counts["skipped"]:
        echo(f"  {count(counts['skipped'], 'file')} skipped; `anchorline status` says why.")
    if broken := [problem["path"] for problem in answer.get("manifest_problems", ())]:
        others = f" and {count(len(broken) - 1, 'other manifest')}" if broken[1:] else ""
        echo(f"  {broken[0]}{others} cannot be read in full; `anchorline repo ties` says why.")
    if (precise := answer["precise"])["state"] == "done":
        echo("  Precise pass:", precise["detail"])
        if precise["problems"]:
            echo(f"  {count(len(precise['problems']), 'file')} kept fast edges; `anchorline status` says why.")
    if summary := answer.get("documents"):
        from ..output.documents import print_summary  # Later runs do without it.

        print_summary(summary, drift)


def _print_problems(title: str, problems: list[dict[str, str]], why: str) -> None:
    if problems:
        echo(styled(f"\n{title}: {count(len(problems), 'file')}", "bold"))
        table((), [(styled(problem["path"], "cyan"), problem[why]) for problem in problems], indent=2)


def _sizes(counts: Json) -> str:
    return ", ".join(count(counts[f"{noun}s"], noun) for noun in ("file", "symbol", "edge"))


def _print_uploaded(answer: Json) -> None:
    basis, precise = answer["basis"], answer["precise"]
    echo(styled("Imported", "green"), f"into {basis['repo']} at {basis['commit'][:10]}:", precise["detail"])
    table((), [(styled(problem["path"], "cyan"), problem["reason"]) for problem in precise["problems"]], indent=2)


def _bundle(run: CommandRun, given: str) -> bytes:
    """Pack a compile database with its generated headers, for a server that cannot see the build folder."""

    from ...indexer.git.checkout import find_checkout
    from ...indexer.precise.clang.build import ConfiguredBuild
    from ...indexer.precise.clang.bundle import is_archive, pack
    from ...indexer.precise.storage import read_given

    content = read_given(database := run.file(given))
    # Without a checkout, nothing says which headers are generated.
    if is_archive(content) or (checkout := find_checkout(run.folder)) is None:
        return content
    tracked = checkout.objects.tree(checkout.objects.commit("HEAD"))
    return pack(ConfiguredBuild(database, checkout.root, tracked), tracked)
