"""`search`."""

from __future__ import annotations

from .. import output
from ..code_output import PAGING, paging, say_more, say_notes
from ..command import Run, argument, command
from ..output import say, styled

TYPE_CHECKING = False  # As in `typing`, which is slow to load.
if TYPE_CHECKING:
    from ..code_output import Data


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


def _say_results(answer: Data) -> None:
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
