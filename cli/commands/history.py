"""The commands that follow code through commits: `track` and `history`."""

from __future__ import annotations

from .. import output
from ..command import REPO, CommandRun, argument, command, flag, forward, integer
from ..output import Json, echo, styled
from ..output.code import location, print_symbol
from ..output.notes import state_label
from .options import SYMBOL


@command(
    "track",
    "Follow definitions from one commit to another",
    argument("start", metavar="FROM", help="the revision that the lines are in"),
    argument("end", metavar="TO", help="the revision to follow them to"),
    argument(
        "places", metavar="PATH:LINE", nargs="+", help="the innermost definition, key or section there; or a folder/"
    ),
    flag("--diff", "show what changed"),
    REPO,
)
def track(run: CommandRun) -> None:
    """No index is needed, and a bare repository will do."""

    def render(results: list[Json]) -> None:
        for result in results:
            _print_tracked(result)
            if run.args.diff:
                output.diff(result["diff"], indent=2)

    run.show(run.query("track", start=run.args.start, end=run.args.end, places=run.args.places)["results"], render)


@forward(
    "history",
    "List the commits that changed a symbol, through renames and moves",
    SYMBOL,
    integer("--limit", "at most this many commits (default 20); 0 for all"),
    where=True,
)
def history(answer: Json) -> None:
    print_symbol(answer["symbol"])
    echo()
    output.table((), [_step_cells(step) for step in answer["steps"]], indent=2)
    echo()
    if answer["authors"]:
        echo("By", ", ".join(f"{author['name']} ({author['commits']})" for author in answer["authors"]))
    if not answer["complete"]:
        echo(styled("Older commits are left out; --limit 0 lists them, unless the clone is shallow.", "dim"))


def _print_tracked(result: Json) -> None:
    was, now, state = result["was"], result["symbol"], result["state"]
    label = state_label(result)
    if now is None:
        echo(label, styled(was["qualified"], "bold"), result["reason"], separator="  ")
    else:
        name = now["qualified"] if now["qualified"] == was["qualified"] else f"{was['qualified']} -> {now['qualified']}"
        echo(label, styled(name, "bold"), location(now), separator="  ")
    output.table((), [[*_step_cells(step), styled(step["evidence"], "dim")] for step in result["steps"]], indent=2)
    for candidate in result["candidates"]:
        echo(" ", "could be" if state == "unsure" else "code went to", candidate["qualified"], location(candidate))


def _step_cells(step: Json) -> list[object]:
    commit, before, after = step["commit"], step["before"], step["after"]
    told = {}
    if before and after:
        origin = before["path"] if before["path"] != after["path"] else before["qualified"]
        told = {"renamed": f"renamed from {before['name']}", "moved": f"moved from {origin}"}
    events = ", ".join(told.get(event) or event for event in step["events"])
    return [styled(commit["id"][:10], "cyan"), commit["at"][:10], commit["author"], events, commit["subject"]]
