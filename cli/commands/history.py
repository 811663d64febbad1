"""`track` and `history`."""

from __future__ import annotations

from .. import output
from ..command import REPO, Run, argument, command
from ..output import Json, say, styled
from ..output.code import SYMBOL, place, say_symbol

_COLOURS = {"fresh": "green", "moved": "green", "changed": "yellow", "unsure": "yellow", "gone": "red"}


@command(
    "track",
    "Follow definitions from one commit to another",
    argument("start", metavar="FROM", help="the revision that the lines are in"),
    argument("end", metavar="TO", help="the revision to follow them to"),
    argument("places", metavar="PATH:LINE", nargs="+", help="stands for the innermost definition there"),
    argument("--diff", action="store_true", help="show what changed"),
    REPO,
)
def track(run: Run) -> None:
    """Needs no index, and works in a bare repository."""

    def render(results: list[Json]) -> None:
        for result in results:
            _say_tracked(result)
            if run.args.diff:
                output.diff(result["diff"], indent=2)

    run.show(run.ask("track", start=run.args.start, end=run.args.end, places=run.args.places)["results"], render)


@command(
    "history",
    "List the commits that changed a symbol, through renames and moves",
    SYMBOL,
    argument("--limit", type=int, metavar="N", help="at most this many commits (default 20); 0 for all"),
    where=True,
)
def history(run: Run) -> None:
    def render(answer: Json) -> None:
        say_symbol(answer["symbol"])
        say()
        output.table((), [_step_cells(step) for step in answer["steps"]], indent=2)
        say()
        say("By", ", ".join(f"{author['name']} ({author['commits']})" for author in answer["authors"]))
        if not answer["complete"]:
            say(styled("Older commits are left out; --limit 0 lists them.", "dim"))

    run.show(run.ask("history", symbol=run.args.symbol, limit=run.args.limit), render)


def _say_tracked(result: Json) -> None:
    was, now, state = result["was"], result["symbol"], result["state"]
    label = styled(f"{state} ({result['grade']})" if result["grade"] else state, _COLOURS[state])
    if now is None:
        say(label, styled(was["qualified"], "bold"), result["reason"], separator="  ")
    else:
        name = now["qualified"] if now["qualified"] == was["qualified"] else f"{was['qualified']} -> {now['qualified']}"
        say(label, styled(name, "bold"), place(now), separator="  ")
    output.table((), [[*_step_cells(step), styled(step["evidence"], "dim")] for step in result["steps"]], indent=2)
    for candidate in result["candidates"]:
        say(" ", "could be" if state == "unsure" else "code went to", candidate["qualified"], place(candidate))


def _step_cells(step: Json) -> list[object]:
    commit, before, after = step["commit"], step["before"], step["after"]
    told = {}
    if before and after:
        origin = before["path"] if before["path"] != after["path"] else before["qualified"]
        told = {"renamed": f"renamed from {before['name']}", "moved": f"moved from {origin}"}
    events = ", ".join(told.get(event) or event for event in step["events"])
    return [styled(commit["id"][:10], "cyan"), commit["at"][:10], commit["author"], events, commit["subject"]]
