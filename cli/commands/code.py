"""The commands that ask about symbols and the calls between them, and `cypher`."""

from __future__ import annotations

from ...core import native
from .. import output
from ..command import CommandRun, argument, command, flag, forward, integer
from ..output import Json, code, echo, styled
from ..output.code import location, print_footer, print_notes, print_symbol, site_remark
from .options import SYMBOL, paging

TYPE_CHECKING = False  # As in `typing`, which is slow to load.
if TYPE_CHECKING:
    from collections.abc import Callable

    Cells = Callable[[Json], list[object]]

_WALK = (
    SYMBOL,
    integer("--depth", "follow calls for this many steps (default: 1)"),
    flag("--certain", "leave out guesses and calls through a base class"),
    *paging(None),
)
_KINDS = ("calls", "constructs", "references", "imports", "inherits", "overrides")


@command("callers", "List who calls a function or constructs a class", *_WALK, where=True)
def callers(run: CommandRun) -> None:
    """Certain calls come first. Calls through a base class or interface, and guesses, are listed apart."""

    def cells(site: Json) -> list[object]:
        return _row(site, f"depth {site['depth']}, {site['kind']} {site['previous']}" if site["depth"] > 1 else "")

    _list_sites(run, "callers", "call", cells, **run.fields("depth", "certain"))


@command("callees", "List what a function calls", *_WALK, where=True)
def callees(run: CommandRun) -> None:
    """Each row has the call site, the callee and its place. Calls into known libraries are listed apart."""

    def cells(site: Json) -> list[object]:
        callee = site["symbol"]
        step = f"depth {site['depth']}, from {site['previous']}" if site["depth"] > 1 else ""
        if "called_at" in site:
            return [styled(site["called_at"], "cyan"), callee["qualified"], location(site), site_remark(site, step)]
        named = [callee["qualified"], styled(location(callee), "dim")] if callee else [site["name"], ""]
        return [location(site), *named, site_remark(site, step)]

    _list_sites(run, "callees", "call", cells, **run.fields("depth", "certain"))


@forward(
    "path",
    "Find a chain of calls from one symbol to another",
    argument("start", metavar="FROM", help="the calling symbol"),
    argument("end", metavar="TO", help="the called symbol"),
    integer("--depth", "the most calls in the chain (default: 20)"),
    where=True,
)
def call_path(answer: Json) -> None:
    """The answer is the shortest chain of certain calls, or else the shortest through a base class or interface."""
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


@command(
    "export calls",
    "Print every certain call as JSON Lines",
    flag("--elsewhere", "print the calls that end in other repositories instead"),
    where=True,
)
def export_calls(run: CommandRun) -> None:
    """The rows come as one array with --json."""
    output.json_lines(run.rows("export_calls", elsewhere=run.args.elsewhere or None), as_array=run.json)


@command("show", "Print a symbol's source and the notes on it", SYMBOL, *paging(0), where=True)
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
        code.print_next_page(answer)
        print_notes(answer["notes"])
        code.print_paragraphs(answer)

    run.show(run.query("show", **run.fields("symbol", "limit", "offset")), render)


@forward("outline", "List a file's definitions, or a folder", argument("path", metavar="PATH"), *paging(0), where=True)
def outline(answer: Json) -> None:
    if answer["path"][-1:] in ("", "/"):
        _print_folder(answer)
        return
    echo(styled(answer["path"], "bold"), styled(answer["language"] or "no known language", "dim"), separator="  ")
    if answer["problem"]:
        echo(styled(answer["problem"], "yellow"))
    rows = []
    for symbol in answer["symbols"]:
        text = "  " * symbol["depth"] + (symbol["signature"] or symbol["name"])
        rows.append([styled(symbol["line"], "cyan"), styled(symbol["kind"].replace("_", " "), "dim"), text])
    if rows:
        echo()
    output.table((), rows, indent=2)
    print_footer(answer, f"{output.count(answer['total'], 'definition')}.")


def _print_folder(answer: Json) -> None:
    rows = []
    for entry in answer["entries"]:
        what = output.count(entry["files"], "file") if entry["files"] else entry["skipped"] or entry["language"]
        notes = output.count(entry["notes"], "note") if entry["notes"] else ""
        stale = f"{entry['stale']:,} stale" if entry["stale"] else ""
        rows.append([entry["name"], styled(what.replace("_", " "), "dim"), notes, styled(stale, "yellow")])
    output.table((), rows)
    print_footer(answer, f"{answer['total']:,} in {answer['path'] or 'the root'}.")


@command(
    "references",
    "List every use of a symbol",
    SYMBOL,
    argument("--kind", action="append", choices=_KINDS, help="only uses of this kind; may be repeated"),
    *paging(None),
    where=True,
)
def references(run: CommandRun) -> None:
    """A use is a call, an import, a subclass, an override, or a use as a value, such as passing a callback."""
    _list_sites(run, "references", "use", lambda site: _row(site, site["kind"]), kinds=run.args.kind)


@forward("implementations", "List the subtypes of a type or the overrides of a method", SYMBOL, *paging(0), where=True)
def implementations(answer: Json) -> None:
    print_symbol(answer["symbol"])
    rows = []
    for subtype in answer["implementations"]:
        relation = styled(f"{subtype['kind']} {subtype['of']['qualified']}", "dim")
        rows.append([location(subtype["symbol"]), subtype["symbol"]["qualified"], relation])
    if rows:
        echo()
    output.table((), rows, indent=2)
    code.print_elsewhere(answer, lambda site: _row(site, f"{site['kind']} {site['previous']}"))
    print_footer(answer, code.with_elsewhere(answer, f"{output.count(answer['total'], 'implementation')}."))


@forward(
    "cypher",
    "Ask the code graph a read-only Cypher query",
    argument("query", metavar="QUERY", help="one query, in quotes"),
    where=True,
)
def cypher(answer: Json) -> None:
    """For admins. The nodes are Symbol (name, qualified, kind, path, line), File and Name.

    CALLS, CONSTRUCTS, REFERENCES, IMPORTS, INHERITS, OVERRIDES and DEFINES hold certain edges, and GUESS all others.
    """
    headers = [" ".join(column.split()) for column in answer["columns"]]
    output.table(headers, ([_cypher_cell(value) for value in row] for row in answer["rows"]))
    output.warn(f"{output.count(len(answer['rows']), 'row')}.")


def _cypher_cell(value: object) -> str:
    return value if isinstance(value, str) else native.dumps(value, ensure_ascii=False)


def _list_sites(run: CommandRun, operation: str, noun: str, cells: Cells, **fields: object) -> None:
    """Run an operation that lists sites under its own name, and print a row of `cells` for each."""

    def render(answer: Json) -> None:
        print_symbol(answer["symbol"])
        code.print_sites(answer[operation], cells, all_guesses=run.args.limit is not None)
        code.print_elsewhere(answer, cells, all_guesses=run.args.limit is not None)
        print_footer(answer, code.with_elsewhere(answer, code.count_sites(answer, answer[operation], noun)))

    run.show(run.query(operation, limit=run.args.limit or 0, **run.fields("symbol", "offset"), **fields), render)


def _row(site: Json, step: str) -> list[object]:
    return [location(site), site["symbol"]["qualified"], site_remark(site, step)]
