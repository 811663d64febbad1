"""The commands that ask about symbols and the calls between them."""

from __future__ import annotations

from .. import output
from ..command import CommandRun, argument, command, flag, integer
from ..output import Json, echo, styled
from ..output.code import (
    count_sites,
    location,
    print_footer,
    print_next_page,
    print_notes,
    print_sites,
    print_symbol,
    site_remark,
)
from .options import PAGING, SYMBOL, paging

TYPE_CHECKING = False  # As in `typing`, which is slow to load.
if TYPE_CHECKING:
    from collections.abc import Callable


_WALK = (
    SYMBOL,
    integer("--depth", "follow calls for this many steps (default: 1)"),
    flag("--certain", "leave out guesses and calls through a base class"),
    *PAGING,
)


@command("callers", "List who calls a function or constructs a class", *_WALK, where=True)
def callers(run: CommandRun) -> None:
    """Certain calls come first. Calls through a base class or interface, and guesses, are listed apart."""

    def cells(site: Json) -> list[object]:
        step = f"depth {site['depth']}, {site['kind']} {site['previous']}" if site["depth"] > 1 else ""
        return [location(site), site["symbol"]["qualified"], site_remark(site, step)]

    _walk(run, "callers", cells)


@command("callees", "List what a function calls", *_WALK, where=True)
def callees(run: CommandRun) -> None:
    """Each row has the call site, the callee and its place. Calls that leave the repository are not listed."""

    def cells(site: Json) -> list[object]:
        callee = site["symbol"]
        step = f"depth {site['depth']}, from {site['previous']}" if site["depth"] > 1 else ""
        named = [callee["qualified"], styled(location(callee), "dim")] if callee else [site["name"], ""]
        return [location(site), *named, site_remark(site, step)]

    _walk(run, "callees", cells)


@command(
    "path",
    "Find a chain of calls from one symbol to another",
    argument("start", metavar="FROM", help="the calling symbol"),
    argument("end", metavar="TO", help="the called symbol"),
    integer("--depth", "the most calls in the chain (default: 20)"),
    where=True,
)
def path(run: CommandRun) -> None:
    """The answer is the shortest chain of certain calls, or else the shortest through a base class or interface."""
    run.show(run.query("call_path", start=run.args.start, end=run.args.end, depth=run.args.depth), _print_path)


@command("export calls", "Print every certain call as JSON Lines", where=True)
def export_calls(run: CommandRun) -> None:
    """The rows come as one array with --json."""
    output.json_lines(run.rows("export_calls"), as_array=run.json)


def _walk(run: CommandRun, direction: str, cells: Callable[[Json], list[object]]) -> None:
    """Run `callers` or `callees`, whichever `direction` names, and print a row of `cells` for each site."""

    def render(answer: Json) -> None:
        print_symbol(answer["symbol"])
        print_sites(answer[direction], cells, all_guesses=run.args.limit is not None)
        print_footer(answer, count_sites(answer, answer[direction], "call"))

    args = run.args
    run.show(run.query(direction, symbol=args.symbol, depth=args.depth, certain=args.certain, **paging(run)), render)


def _print_path(answer: Json) -> None:
    steps = answer["steps"]
    if steps:
        print_symbol(steps[0]["symbol"])
        output.table((), [[f"→ {step['previous']}", location(step), site_remark(step)] for step in steps], indent=2)
        echo()
        echo(f"{output.count(len(steps), 'call')}.", *answer["caveats"] or [styled("All certain.", "green")])
    else:
        ends = answer["start"]["qualified"], answer["end"]["qualified"]
        echo(f"No chain of calls was found from {ends[0]} to {ends[1]}.", *answer["caveats"])
    print_notes(answer["notes"])


_KINDS = ("calls", "constructs", "references", "imports", "inherits", "overrides")


@command("show", "Print a symbol's source and the notes on it", SYMBOL, *PAGING, where=True)
def show(run: CommandRun) -> None:
    """--limit and --offset count lines."""

    def render(answer: Json) -> None:
        print_symbol(answer["symbol"])
        for other in answer["also_at"]:
            echo(styled("also at", "dim"), location(other))
        echo()
        width = len(str(answer["end_line"]))
        lines = answer["source"].split("\n") if answer["source"] else []
        for number, line in enumerate(lines, answer["start_line"] + (run.args.offset or 0)):
            echo(styled(f"{number:>{width}}", "dim"), line, separator="  " if line else "")
        print_next_page(answer)
        print_notes(answer["notes"])

    run.show(run.query("show", symbol=run.args.symbol, **paging(run)), render)


@command("outline", "List the definitions of a file", argument("file", metavar="FILE"), *PAGING, where=True)
def outline(run: CommandRun) -> None:
    run.show(run.query("outline", path=run.args.file, **paging(run)), _print_outline)


@command(
    "references",
    "List every use of a symbol",
    SYMBOL,
    argument("--kind", action="append", choices=_KINDS, help="only uses of this kind; may be repeated"),
    *PAGING,
    where=True,
)
def references(run: CommandRun) -> None:
    """A use is a call, an import, a subclass, an override, or a use as a value, such as passing a callback."""

    def cells(site: Json) -> list[object]:
        return [location(site), site["symbol"]["qualified"], site_remark(site, site["kind"])]

    def render(answer: Json) -> None:
        print_symbol(answer["symbol"])
        print_sites(answer["references"], cells, all_guesses=run.args.limit is not None)
        print_footer(answer, count_sites(answer, answer["references"], "use"))

    run.show(run.query("references", symbol=run.args.symbol, kinds=run.args.kind, **paging(run)), render)


@command("implementations", "List the subtypes of a type or the overrides of a method", SYMBOL, *PAGING, where=True)
def implementations(run: CommandRun) -> None:
    run.show(run.query("implementations", symbol=run.args.symbol, **paging(run)), _print_implementations)


def _print_outline(answer: Json) -> None:
    echo(styled(answer["path"], "bold"), styled(answer["language"] or "no known language", "dim"), separator="  ")
    if answer["problem"]:
        echo(styled(answer["problem"], "yellow"))
    rows = [
        [
            styled(symbol["line"], "cyan"),
            styled(symbol["kind"].replace("_", " "), "dim"),
            "  " * symbol["depth"] + (symbol["signature"] or symbol["name"]),
        ]
        for symbol in answer["symbols"]
    ]
    if rows:
        echo()
    output.table((), rows, indent=2)
    print_footer(answer, f"{output.count(answer['total'], 'definition')}.")


def _print_implementations(answer: Json) -> None:
    print_symbol(answer["symbol"])
    rows = [
        [
            location(subtype["symbol"]),
            subtype["symbol"]["qualified"],
            styled(f"{subtype['kind']} {subtype['of']['qualified']}", "dim"),
        ]
        for subtype in answer["implementations"]
    ]
    if rows:
        echo()
    output.table((), rows, indent=2)
    print_footer(answer, f"{output.count(answer['total'], 'implementation')}.")


_CHANGE_STYLES = {"added": "green", "edited": "yellow", "removed": "red"}
_GUESSED = ("tie", "name")


@command(
    "impact",
    "List what may break if a symbol changes",
    argument("symbol", nargs="?", **SYMBOL[1]),
    argument("--diff", metavar="A..B", help="in place of SYMBOL, all that changed: A..B, A...B, or A for since A"),
    integer("--depth", "follow uses for this many steps (default: 20)"),
    *PAGING,
    where=True,
)
def impact(run: CommandRun) -> None:
    """The answer lists its uses by distance, the tests that reach the change, and the notes on all of them.

    It lists 50 of each unless --limit or --json is given.
    """
    fields = run.fields("symbol", "diff", "depth")
    run.show(run.query("impact", **fields, **paging(run, 0 if run.json else 50)), _print_impact)


def _print_impact(answer: Json) -> None:
    totals = answer["totals"]
    if answer["symbol"]:
        print_symbol(answer["symbol"])
    else:
        echo(styled(f"{output.count(totals['changed'], 'symbol')} changed", "bold"))
    changes = [
        (entry["symbol"], styled(entry["change"], _CHANGE_STYLES[entry["change"]])) for entry in answer["changed"]
    ]
    output.table((), [[location(symbol), symbol["qualified"], change] for symbol, change in changes], indent=2)
    groups: dict[str, list[list[object]]] = {}
    for site in answer["affected"]:
        heading = "Guesses" if site["via"] in _GUESSED else f"Distance {site['depth']}"
        groups.setdefault(heading, []).append(_row(site))
    for site in answer["tests"]:
        heading = "Tests, guessed" if site["via"] in _GUESSED else "Tests"
        groups.setdefault(heading, []).append(_row(site, f"distance {site['depth']}, "))
    for heading, rows in groups.items():
        echo()
        echo(styled(heading, "bold"))
        output.table((), rows, indent=2)
    print_footer(
        answer, f"{output.count(totals['affected'], 'symbol')} and {output.count(totals['tests'], 'test')} affected."
    )


def _row(site: Json, distance: str = "") -> list[object]:
    step = f"{distance}{site['kind']} {site['previous']}"
    return [location(site), site["symbol"]["qualified"], site_remark(site, step)]
