"""The command `impact`, which lists what a change may break, or prints the arguments that run its tests."""

from __future__ import annotations

from functools import partial

from ...core.errors import InvalidInput
from .. import output
from ..command import CommandRun, argument, command, flag, integer
from ..output import Json, code, echo, styled
from ..output.code import location, print_footer, print_symbol, site_remark
from .options import SYMBOL, paging

_CHANGE_STYLES = {"added": "green", "edited": "yellow", "removed": "red"}
_GUESSED = ("tie", "name")
_ROWS = 50
_GUESSED_TESTS = 10


@command(
    "impact",
    "List what may break if a symbol changes",
    argument("symbol", nargs="?", **SYMBOL[1]),
    argument("--diff", metavar="A..B", help="in place of SYMBOL, all that changed: A..B, A...B, or A for since A"),
    integer("--depth", "follow uses for this many steps (default: 20); tests are followed to any depth"),
    flag("--tests", "print only the arguments with which the project's runner runs the tests"),
    argument("--runner", metavar="NAME[:FOLDER]", help="with --tests, only the tests of this runner, such as pytest"),
    integer("--guesses", "list the tests that it takes up to this many guesses to reach (default: the likely ones)"),
    *paging(None),
    where=True,
)
def impact(run: CommandRun) -> None:
    """The answer lists its uses by distance, the tests that reach the change, and the notes on all of them.

    It lists 50 of each, and 10 guessed tests, unless --limit, --offset or --json is given.

    To run the tests: impact --diff main --tests | xargs pytest
    """
    if run.args.runner and not run.args.tests:
        raise InvalidInput("--runner needs --tests.")
    limit = run.args.limit if run.args.limit is not None else 0 if run.json else _ROWS
    fields = run.fields("symbol", "diff", "depth", "offset", "runner", "guesses")
    fields["tests"] = run.args.tests or None  # An older server does not know it.
    is_paged = run.args.limit is not None or bool(run.args.offset)
    print_answer = _print_runs if run.args.tests else partial(_print_impact, is_paged=is_paged)
    run.show(run.query("impact", limit=limit, **fields), print_answer)


def _print_runs(answer: Json) -> None:
    """Print the arguments of the one run that is meant, or else a command for each. All else goes to stderr."""
    runs, here = answer["runs"], answer["folder"]
    meant = runs if len(runs) == 1 else [run for run in runs if run["folder"] == here]
    if len(meant) == 1:
        chosen = meant[0]
        echo(chosen["quoted"])
        place = "" if chosen["folder"] == here else f", to be run in {chosen['folder'] or 'the root of the repository'}"
        output.warn(f"{output.count(chosen['tests'], 'test')} for {chosen['runner']}{place}.")
        for other in runs:
            if other is not chosen and other["tests"]:
                output.warn(styled("Also run:", "yellow"), other["command"])
    elif runs:
        for other in runs:
            echo(other["command"])
        output.warn(styled("These are whole commands, as there are several. --runner picks one.", "yellow"))
    if guessed := answer["totals"]["guessed_tests"]:
        output.warn(
            styled(f"Guessed: {guessed:,} of {answer['totals']['tests']:,}. --guesses N finds more or fewer.", "dim")
        )
    if not answer["exact"]:
        output.warn(styled("Other tests may reach the change; without --tests, the answer says why.", "dim"))


def _with_few_guesses(answer: Json) -> tuple[Json, int]:
    """Keep only the likeliest of the guessed tests on a first page, and count the rest."""
    totals = answer["totals"]
    guessed = totals.get("guessed_tests", 0)
    sure = totals["tests"] - guessed
    tests = answer["tests"][: sure + _GUESSED_TESTS]
    if len(tests) <= sure:
        return answer, 0
    has_more = max(totals["changed"], totals["affected"], totals["notes"], answer.get("total_elsewhere", 0)) > _ROWS
    shortened = {**answer, "tests": tests, "next_offset": answer["next_offset"] if has_more else None}
    return shortened, totals["tests"] - len(tests)


def _print_impact(answer: Json, is_paged: bool) -> None:
    answer, left_out = (answer, 0) if is_paged else _with_few_guesses(answer)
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
        groups.setdefault(heading, []).append(_row(site, f"{site['kind']} {site['previous']}"))
    for site in answer["tests"]:
        heading = "Tests, guessed" if site.get("guessed") else "Tests"
        step = f"distance {site['depth']}, {site['kind']} {site['previous']}" if site["depth"] else "changed itself"
        step += ", by way of a use that is not written" if site["via"] == "implicit" else ""
        groups.setdefault(heading, []).append(_row(site, step))
    for heading, rows in groups.items():
        echo()
        echo(styled(heading, "bold"))
        output.table((), rows, indent=2)
    if left_out:
        echo(styled(f"  and {left_out:,} more; --limit 0 lists them, and --tests prints how to run them", "dim"))
    code.print_elsewhere(
        answer, lambda site: _row(site, f"distance {site['depth']}, {site['kind']} {site['previous']}")
    )
    symbols, tests = output.count(totals["affected"], "symbol"), output.count(totals["tests"], "test")
    guessed = f", {totals['guessed_tests']:,} of the tests by a guess" if totals.get("guessed_tests") else ""
    others = f" In other repositories, {answer['total_elsewhere']:,} more." if answer.get("total_elsewhere") else ""
    print_footer(answer, f"{symbols} and {tests} affected{guessed}.{others}")
    code.print_paragraphs(answer)


def _row(site: Json, step: str) -> list[object]:
    return [location(site), site["symbol"]["qualified"], site_remark(site, step)]
