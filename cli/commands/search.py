"""`search`."""

from __future__ import annotations

from .. import output
from ..command import Run, argument, command
from ..output import Json, say, styled
from ..output.code import PAGING, paging, place, say_more, say_notes


@command(
    "search",
    "Find code by what it is about",
    argument("query", metavar="QUERY", help="plain words in quotes, or a name"),
    argument("paths", nargs="*", metavar="PATH", help="files, folders or patterns as in .gitignore"),
    argument("--tokens", type=int, metavar="N", help="about how many tokens the answer may take; 3000 if not given"),
    argument("--wait", action="store_true", help="first finish reading and embedding every file"),
    *PAGING,
    where=True,
)
def search(run: Run) -> None:
    """Ranks passages by their words, names and meaning, and shows their notes. Lists 10 unless --limit is given."""
    fields = {name: getattr(run.args, name) for name in ("query", "paths", "tokens", "wait")}
    run.show(run.ask("search", **fields, **paging(run, 10)), _say_results)


def _say_results(answer: Json) -> None:
    for number, result in enumerate(answer["results"]):
        if number:
            say()
        name = [styled(result["symbol"]["qualified"], "bold")] if result["symbol"] else []
        remarks = [result["role"]] * (result["role"] != "source") + ["cut"] * result["cut"]
        remarks += [output.count(result["more_notes"], "more note")] * bool(result["more_notes"])
        place = styled(f"{result['path']}:{result['line']}-{result['end_line']}", "cyan")
        say(place, *name, *(styled(f"({remark})", "dim") for remark in remarks), separator="  ")
        for line, text in enumerate(result["code"].split("\n"), result["line"]):
            say(styled(f"{line:>{len(str(result['end_line'])) + 2}}", "dim"), *filter(None, [text]), separator="  ")
    if not answer["results"]:
        output.warn("Nothing found.")
    say_notes(answer["notes"])
    say_more(answer)
    if detail := answer["coverage"]["detail"]:
        output.warn(styled(detail, "dim"))


@command(
    "grep",
    "Find lines that match a pattern",
    argument("pattern", metavar="PATTERN", help="a regular expression, in RE2's syntax"),
    argument("paths", nargs="*", metavar="PATH", help="files, folders or patterns as in .gitignore"),
    argument("-F", "--fixed-strings", action="store_true", help="take the pattern as plain text"),
    argument("-i", "--ignore-case", action="store_true", help="let capitals match small letters"),
    *PAGING,
    where=True,
)
def grep(run: Run) -> None:
    """Searches the indexed commit, and names the definition around each line. Lists 200 unless --limit is given."""
    fields = {name: getattr(run.args, name) for name in ("pattern", "paths", "fixed_strings", "ignore_case")}
    run.show(run.ask("grep", **fields, **paging(run, 200)), _say_matches)


def _say_matches(answer: Json) -> None:
    for match in answer["matches"]:
        around = [styled(match["symbol"]["qualified"], "dim")] if match["symbol"] else []
        say(place(match), *around, match["text"].strip(), separator="  ")
    if not answer["matches"]:
        output.warn("No line matches.")
    if answer["unsearched"]:
        output.warn(f"Not searched: {output.count(answer['unsearched'], 'file')}, too large or excluded; see `status`.")
    say_more(answer)
    say_notes(answer["notes"])
