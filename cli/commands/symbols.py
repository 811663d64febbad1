"""`show`, `outline`, `references` and `implementations`."""

from __future__ import annotations

from .. import output
from ..code_output import (
    PAGING,
    SYMBOL,
    paging,
    place,
    remark,
    say_closing,
    say_more,
    say_notes,
    say_sites,
    say_symbol,
    tally,
)
from ..command import Run, argument, command
from ..output import say, styled

TYPE_CHECKING = False  # As in `typing`, which is slow to load.
if TYPE_CHECKING:
    from ..code_output import Data

_KINDS = ("calls", "constructs", "references", "imports", "inherits", "overrides")


@command("show", "Print a symbol's source and the notes on it", SYMBOL, *PAGING, where=True)
def show(run: Run) -> None:
    """--limit and --offset count lines."""

    def render(answer: Data) -> None:
        say_symbol(answer["symbol"])
        for other in answer["also_at"]:
            say(styled("also at", "dim"), place(other))
        say()
        width = len(str(answer["end_line"]))
        lines = answer["source"].split("\n") if answer["source"] else []
        for number, line in enumerate(lines, answer["start_line"] + (run.args.offset or 0)):
            say(styled(f"{number:>{width}}", "dim"), line, separator="  " if line else "")
        say_more(answer)
        say_notes(answer["notes"])

    run.show(run.ask("show", symbol=run.args.symbol, **paging(run)), render)


@command("outline", "List the definitions of a file", argument("file", metavar="FILE"), *PAGING, where=True)
def outline(run: Run) -> None:
    run.show(run.ask("outline", path=run.args.file, **paging(run)), _say_outline)


@command(
    "references",
    "List every use of a symbol",
    SYMBOL,
    argument("--kind", action="append", choices=_KINDS, help="only uses of this kind; may be repeated"),
    *PAGING,
    where=True,
)
def references(run: Run) -> None:
    """Calls, imports, subclasses, overrides, and uses as a value: a callback passed, a constant read."""

    def cells(site: Data) -> list[object]:
        return [place(site), site["symbol"]["qualified"], remark(site, site["kind"])]

    def render(answer: Data) -> None:
        say_symbol(answer["symbol"])
        say_sites(run, answer["references"], cells)
        say_closing(answer, tally(answer, answer["references"], "use"))

    run.show(run.ask("references", symbol=run.args.symbol, kinds=run.args.kind, **paging(run)), render)


@command("implementations", "List the subtypes of a type or the overrides of a method", SYMBOL, *PAGING, where=True)
def implementations(run: Run) -> None:
    run.show(run.ask("implementations", symbol=run.args.symbol, **paging(run)), _say_implementations)


def _say_outline(answer: Data) -> None:
    say(styled(answer["path"], "bold"), styled(answer["language"] or "no known language", "dim"), separator="  ")
    if answer["problem"]:
        say(styled(answer["problem"], "yellow"))
    rows = [
        [
            styled(symbol["line"], "cyan"),
            styled(symbol["kind"].replace("_", " "), "dim"),
            "  " * symbol["depth"] + (symbol["signature"] or symbol["name"]),
        ]
        for symbol in answer["symbols"]
    ]
    if rows:
        say()
    output.table((), rows, indent=2)
    say_closing(answer, f"{output.count(answer['total'], 'definition')}.")


def _say_implementations(answer: Data) -> None:
    say_symbol(answer["symbol"])
    rows = [
        [place(one["symbol"]), one["symbol"]["qualified"], styled(f"{one['kind']} {one['of']['qualified']}", "dim")]
        for one in answer["implementations"]
    ]
    if rows:
        say()
    output.table((), rows, indent=2)
    say_closing(answer, f"{output.count(answer['total'], 'implementation')}.")
