"""What the commands about code share: their options, and how they print symbols, sites and the end of an answer."""

from __future__ import annotations

from collections.abc import Callable

from .. import output
from ..command import Run, argument
from . import Json, say, styled

Cells = Callable[[Json], list[object]]

SYMBOL = argument("symbol", metavar="SYMBOL", help="name, Class.method, ns::Class::method, path:name or path:LINE")
PAGING = (
    argument("--limit", type=int, metavar="N", help="at most this many; 0 for all"),
    argument("--offset", type=int, metavar="N", help="leave out this many first"),
)

_GUESSES_SHOWN = 10
_HEADINGS = {
    "base": "Possible, through a base class or interface",
    "tie": "Guesses",
    "name": "Guesses",
}
_WAYS = {
    "declaration": "through its declaration",
    "tie": "several definitions fit",
    "name": "same name, unknown receiver",
}


def paging(run: Run, default: int = 0) -> Json:
    return {"limit": default if run.args.limit is None else run.args.limit, "offset": run.args.offset}


def place(row: Json) -> str:
    return styled(f"{row['path']}:{row['line']}", "cyan")


def say_symbol(symbol: Json) -> None:
    say(
        styled(symbol["qualified"], "bold"),
        styled(symbol["kind"].replace("_", " "), "dim"),
        place(symbol),
        separator="  ",
    )


def say_sites(run: Run, sites: list[Json], cells: Cells) -> None:
    """Certain ones first, then each kind of doubt under its own heading. `cells` makes a site's row."""
    groups: dict[str, list[Json]] = {}
    for site in sites:
        groups.setdefault(_HEADINGS.get(site["via"], ""), []).append(site)
    for heading, group in groups.items():
        is_cut = heading == _HEADINGS["name"] and run.args.limit is None
        shown = group[:_GUESSES_SHOWN] if is_cut else group
        say()
        if heading:
            say(styled(heading, "yellow"))
        output.table((), [cells(site) for site in shown], indent=2)
        if len(shown) < len(group):
            say(styled(f"  and {len(group) - len(shown):,} more; --limit 0 lists them", "dim"))


def remark(site: Json, step: str = "") -> str:
    """`step`, and how the site reaches its target when that is not plain."""
    through = f"through {site['through']}" if site["through"] else "through a base class on the way"
    way = _WAYS.get(site["via"], "")
    return styled(", ".join(filter(None, (step, through if site["via"] == "base" else way))), "dim")


def say_closing(answer: Json, summary: str) -> None:
    """The count, how far it can be trusted, the next page and the notes."""
    say()
    if "exact" not in answer:
        say(summary)
    elif answer["exact"]:
        say(summary, styled("Exact.", "green"))
    else:
        say(summary, styled("A lower bound:", "yellow"))
        for caveat in answer["caveats"]:
            say(" ", caveat)
    say_more(answer)
    say_notes(answer["notes"])


def say_more(answer: Json) -> None:
    if answer["next_offset"]:
        output.warn(styled(f"There is more: add --offset {answer['next_offset']}.", "dim"))


def say_notes(notes: list[Json]) -> None:
    if not notes:
        return
    from .notes import say_briefs

    by_symbol: dict[tuple[str, str], list[Json]] = {}
    for placed in notes:
        by_symbol.setdefault((placed["on"]["qualified"], placed["on"]["path"]), []).append(placed["note"])
    for (qualified, _), briefs in by_symbol.items():
        say()
        say(styled(f"Notes on {qualified}", "bold"))
        say_briefs(briefs, indent=2)


def tally(answer: Json, sites: list[Json], noun: str) -> str:
    certain = sum(site["certain"] for site in sites)
    if len(sites) < answer["total"]:
        return f"{len(sites):,} of {output.count(answer['total'], noun)}."
    if certain < len(sites):
        return f"{output.count(certain, 'certain ' + noun)}, {len(sites) - certain:,} uncertain."
    return f"{output.count(certain, noun)}." if sites else f"No {noun}s."
