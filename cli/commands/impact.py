"""`impact`."""

from __future__ import annotations

from .. import output
from ..code_output import PAGING, SYMBOL, paging, place, remark, say_closing, say_symbol
from ..command import Run, argument, command
from ..output import say, styled

TYPE_CHECKING = False  # As in `typing`, which is slow to load.
if TYPE_CHECKING:
    from ..code_output import Data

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


def _say_impact(answer: Data) -> None:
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


def _row(site: Data, distance: str = "") -> list[object]:
    step = f"{distance}{site['kind']} {site['previous']}"
    return [place(site), site["symbol"]["qualified"], remark(site, step)]
