"""The commands that search code: `search` and `grep`."""

from __future__ import annotations

from .. import output
from ..command import argument, flag, forward, integer
from ..output import Json, echo, styled
from ..output.code import location, print_next_page, print_notes
from .options import paging


@forward(
    "search",
    "Find code by what it is about",
    argument("query", metavar="QUERY", help="plain words in quotes, or a name"),
    argument("paths", nargs="*", metavar="PATH", help="files, folders or patterns as in .gitignore"),
    integer("--tokens", "about how many tokens the answer may take; 3000 if not given"),
    flag("--wait", "first finish reading and embedding every file"),
    *paging(10),
    where=True,
)
def search(answer: Json) -> None:
    """Ranks passages by their words, names and meaning, and shows their notes. Lists 10 unless --limit is given."""
    for number, result in enumerate(answer["results"]):
        if number:
            echo()
        name = [styled(result["symbol"]["qualified"], "bold")] if result["symbol"] else []
        more = result["more_notes"] and output.count(result["more_notes"], "more note")
        remarks = filter(None, [result["role"] != "source" and result["role"], result["cut"] and "cut", more])
        span = styled(f"{result['path']}:{result['line']}-{result['end_line']}", "cyan")
        echo(span, *name, *(styled(f"({remark})", "dim") for remark in remarks), separator="  ")
        for line, text in enumerate(result["code"].split("\n"), result["line"]):
            echo(styled(f"{line:>{len(str(result['end_line'])) + 2}}", "dim"), *filter(None, [text]), separator="  ")
    if not answer["results"]:
        output.warn("Nothing found.")
    print_notes(answer["notes"])
    print_next_page(answer)
    if detail := answer["coverage"]["detail"]:
        output.warn(styled(detail, "dim"))


@forward(
    "grep",
    "Find lines that match a pattern",
    argument("pattern", metavar="PATTERN", help="a regular expression, in RE2's syntax"),
    argument("paths", nargs="*", metavar="PATH", help="files, folders or patterns as in .gitignore"),
    argument("-F", "--fixed-strings", action="store_true", help="take the pattern as plain text"),
    argument("-i", "--ignore-case", action="store_true", help="ignore upper and lower case"),
    *paging(200),
    where=True,
)
def grep(answer: Json) -> None:
    """Searches the indexed commit, and names the definition around each line. Lists 200 unless --limit is given."""
    for match in answer["matches"]:
        around = [styled(match["symbol"]["qualified"], "dim")] if match["symbol"] else []
        echo(location(match), *around, match["text"].strip(), separator="  ")
    if not answer["matches"]:
        output.warn("No line matches.")
    if answer["unsearched"]:
        output.warn(
            f"Not searched: {output.count(answer['unsearched'], 'file')}, too large, excluded or in LFS; see `status`."
        )
    print_next_page(answer)
    print_notes(answer["notes"])
