"""`callers`, `callees`, `path` and `export calls`."""

from __future__ import annotations

import sys

from .. import output
from ..command import Run, argument, command
from ..output import Json, say, styled
from ..output.code import (
    PAGING,
    SYMBOL,
    Cells,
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

_WALK = (
    SYMBOL,
    argument("--depth", type=int, metavar="N", help="follow calls for this many steps (default: 1)"),
    argument("--certain", action="store_true", help="leave out guesses and calls through a base class"),
    *PAGING,
)


@command("callers", "List who calls a function or constructs a class", *_WALK, where=True)
def callers(run: Run) -> None:
    """Certain calls come first. Calls through a base class or interface, and guesses, are listed apart."""

    def cells(site: Json) -> list[object]:
        step = f"depth {site['depth']}, {site['kind']} {site['previous']}" if site["depth"] > 1 else ""
        return [place(site), site["symbol"]["qualified"], remark(site, step)]

    _walk(run, "callers", cells)


@command("callees", "List what a function calls", *_WALK, where=True)
def callees(run: Run) -> None:
    """Each row has the call site, the callee and its place. Calls that leave the repository are not listed."""

    def cells(site: Json) -> list[object]:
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
    def render(answer: Json) -> None:
        say_symbol(answer["symbol"])
        say_sites(run, answer[direction], cells)
        say_closing(answer, tally(answer, answer[direction], "call"))

    args = run.args
    run.show(run.ask(direction, symbol=args.symbol, depth=args.depth, certain=args.certain, **paging(run)), render)


def _say_path(answer: Json) -> None:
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


_KINDS = ("calls", "constructs", "references", "imports", "inherits", "overrides")


@command("show", "Print a symbol's source and the notes on it", SYMBOL, *PAGING, where=True)
def show(run: Run) -> None:
    """--limit and --offset count lines."""

    def render(answer: Json) -> None:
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

    def cells(site: Json) -> list[object]:
        return [place(site), site["symbol"]["qualified"], remark(site, site["kind"])]

    def render(answer: Json) -> None:
        say_symbol(answer["symbol"])
        say_sites(run, answer["references"], cells)
        say_closing(answer, tally(answer, answer["references"], "use"))

    run.show(run.ask("references", symbol=run.args.symbol, kinds=run.args.kind, **paging(run)), render)


@command("implementations", "List the subtypes of a type or the overrides of a method", SYMBOL, *PAGING, where=True)
def implementations(run: Run) -> None:
    run.show(run.ask("implementations", symbol=run.args.symbol, **paging(run)), _say_implementations)


def _say_outline(answer: Json) -> None:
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


def _say_implementations(answer: Json) -> None:
    say_symbol(answer["symbol"])
    rows = [
        [place(one["symbol"]), one["symbol"]["qualified"], styled(f"{one['kind']} {one['of']['qualified']}", "dim")]
        for one in answer["implementations"]
    ]
    if rows:
        say()
    output.table((), rows, indent=2)
    say_closing(answer, f"{output.count(answer['total'], 'implementation')}.")


_CHANGE_STYLES = {"added": "green", "edited": "yellow", "removed": "red"}
_GUESSED = ("tie", "name")


@command(
    "impact",
    "List what may break if a symbol changes",
    argument("symbol", nargs="?", **SYMBOL[1]),
    argument("--diff", metavar="A..B", help="in place of SYMBOL, all that changed: A..B, A...B, or A for since A"),
    argument("--depth", type=int, metavar="N", help="follow uses for this many steps (default: 20)"),
    *PAGING,
    where=True,
)
def impact(run: Run) -> None:
    """Users by distance, the tests that reach the change, and the notes on all of them.

    Lists 50 of each unless --limit or --json is given.
    """
    fields = {name: getattr(run.args, name) for name in ("symbol", "diff", "depth")}
    run.show(run.ask("impact", **fields, **paging(run, 0 if run.json else 50)), _say_impact)


def _say_impact(answer: Json) -> None:
    totals = answer["totals"]
    if answer["symbol"]:
        say_symbol(answer["symbol"])
    else:
        say(styled(f"{output.count(totals['changed'], 'symbol')} changed", "bold"))
    changes = [(one["symbol"], styled(one["change"], _CHANGE_STYLES[one["change"]])) for one in answer["changed"]]
    output.table((), [[place(symbol), symbol["qualified"], change] for symbol, change in changes], indent=2)
    groups: dict[str, list[list[object]]] = {}
    for site in answer["affected"]:
        heading = "Guesses" if site["via"] in _GUESSED else f"Distance {site['depth']}"
        groups.setdefault(heading, []).append(_row(site))
    for site in answer["tests"]:
        heading = "Tests, guessed" if site["via"] in _GUESSED else "Tests"
        groups.setdefault(heading, []).append(_row(site, f"distance {site['depth']}, "))
    for heading, rows in groups.items():
        say()
        say(styled(heading, "bold"))
        output.table((), rows, indent=2)
    say_closing(
        answer, f"{output.count(totals['affected'], 'symbol')} and {output.count(totals['tests'], 'test')} affected."
    )


def _row(site: Json, distance: str = "") -> list[object]:
    step = f"{distance}{site['kind']} {site['previous']}"
    return [place(site), site["symbol"]["qualified"], remark(site, step)]
