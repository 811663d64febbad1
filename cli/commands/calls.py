"""`callers`, `callees`, `path` and `export calls`."""

from __future__ import annotations

import sys

from .. import output
from ..code_output import PAGING, SYMBOL, paging, place, remark, say_closing, say_notes, say_sites, say_symbol, tally
from ..command import Run, argument, command
from ..output import say, styled

TYPE_CHECKING = False  # As in `typing`, which is slow to load.
if TYPE_CHECKING:
    from ..code_output import Cells, Data

_WALK = (
    SYMBOL,
    argument("--depth", type=int, metavar="N", help="follow calls for this many steps (default: 1)"),
    argument("--certain", action="store_true", help="leave out guesses and calls through a base class"),
    *PAGING,
)


@command("callers", "List who calls a function or constructs a class", *_WALK, where=True)
def callers(run: Run) -> None:
    """Certain calls come first. Calls through a base class or interface, and guesses, are listed apart."""

    def cells(site: Data) -> list[object]:
        step = f"depth {site['depth']}, {site['kind']} {site['previous']}" if site["depth"] > 1 else ""
        return [place(site), site["symbol"]["qualified"], remark(site, step)]

    _walk(run, "callers", cells)


@command("callees", "List what a function calls", *_WALK, where=True)
def callees(run: Run) -> None:
    """Each row has the call site, the callee and its place. Calls that leave the repository are not listed."""

    def cells(site: Data) -> list[object]:
        callee = site["symbol"]
        step = f"depth {site['depth']}, from {site['previous']}" if site["depth"] > 1 else ""
        named = [callee["qualified"], styled(place(callee), "dim")] if callee else [site["name"], ""]
        return [place(site), *named, remark(site, step)]

    _walk(run, "callees", cells)


@command(
    "path",
    "Find a chain of calls from one symbol to another",
    argument("start", metavar="FROM", help="the calling symbol"),
    argument("end", metavar="TO", help="the called symbol"),
    argument("--depth", type=int, metavar="N", help="the most calls in the chain (default: 20)"),
    where=True,
)
def path(run: Run) -> None:
    """The shortest chain of certain calls, or else the shortest that goes through a base class or interface."""
    run.show(run.ask("call_path", start=run.args.start, end=run.args.end, depth=run.args.depth), _say_path)


@command("export calls", "Print every certain call as JSON Lines", where=True)
def export_calls(run: Run) -> None:
    """With --json, the same rows come as one array."""
    write = sys.stdout.buffer.write
    rows = run.rows("export_calls")
    if not run.json:
        sys.stdout.buffer.writelines(rows)
        return
    write(b"[" + next(rows, b""))
    sys.stdout.buffer.writelines(b"," + row for row in rows)
    write(b"]\n")


def _walk(run: Run, direction: str, cells: Cells) -> None:
    def render(answer: Data) -> None:
        say_symbol(answer["symbol"])
        say_sites(run, answer[direction], cells)
        say_closing(answer, tally(answer, answer[direction], "call"))

    args = run.args
    run.show(run.ask(direction, symbol=args.symbol, depth=args.depth, certain=args.certain, **paging(run)), render)


def _say_path(answer: Data) -> None:
    steps = answer["steps"]
    if steps:
        say_symbol(steps[0]["symbol"])
        output.table((), [[f"→ {step['previous']}", place(step), remark(step)] for step in steps], indent=2)
        say()
        say(f"{output.count(len(steps), 'call')}.", *answer["caveats"] or [styled("All certain.", "green")])
    else:
        ends = answer["start"]["qualified"], answer["end"]["qualified"]
        say(f"No chain of calls was found from {ends[0]} to {ends[1]}.", *answer["caveats"])
    say_notes(answer["notes"])
