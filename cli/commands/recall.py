"""`recall`."""

from __future__ import annotations

from .. import output
from ..command import Run, argument, command
from ..note_output import say_anchor, say_text
from ..output import say, styled

TYPE_CHECKING = False  # As in `typing`, which is slow to load.
if TYPE_CHECKING:
    from ..code_output import Data


@command(
    "recall",
    "Find what the team knows",
    argument("query", metavar="QUERY", help="a question or a few words, in quotes"),
    argument("--namespace", action="append", metavar="N", help="only this one, or those that match team/*; repeatable"),
    argument("--kind", action="append", metavar="K", help="such as rule, episode, task or all; repeatable"),
    argument("--limit", type=int, metavar="N", help="how many notes; 10 if not given"),
    argument("--as-of", metavar="DATE", help="what was known at the end of that day, or at that time"),
    argument("--budget", type=int, metavar="TOKENS", help="as many whole notes as fit in so many tokens"),
    argument("--run", metavar="NAME", help="record what is found as loaded by this run"),
    argument("--without", action="append", metavar="CHANNEL", help="such as meaning or turns; repeatable"),
    where=True,
)
def recall(run: Run) -> None:
    """Searches facts, preferences, procedures, rules and documents, unless --kind names others. When no note answers
    the question, the nearest are still shown, marked as weak."""
    fields = {name: getattr(run.args, name) for name in ("query", "limit", "as_of", "budget", "run", "without")}
    lists = {name: ",".join(getattr(run.args, name) or ()) for name in ("namespace", "kind")}
    run.show(run.ask("recall", **fields, **lists), _say_results)


def _say_results(answer: Data) -> None:
    if not answer["answerable"]:
        output.warn(styled("No note answers this." + " The nearest:" * bool(answer["results"]), "yellow"))
    for number, result in enumerate(answer["results"]):
        if number:
            say()
        _say_result(result)
    if answer["detail"]:
        output.warn(styled(answer["detail"], "dim"))


def _say_result(result: Data) -> None:
    about = f"{result['kind']} in {result['namespace']} by {result['author']}, {result['updated_at'][:10]}"
    marks = [result["weak"] and "weak", result["retired"] and "retired", result["superseded_at"] and "superseded"]
    marks += [
        result["draft"] and "draft",
        result["task_state"],
        *(f"conflicts with {rival['id']}" for rival in result["conflicts"]),
    ]
    say(styled(result["id"], "bold"), styled(about, "dim"), *(styled(f"({mark})", "yellow") for mark in marks if mark))
    _say_turns(result, -1)
    say_text(f"… {result['excerpt']} …" if result["excerpt"] else result["text"])
    _say_turns(result, 1)
    for value in result["earlier"]:
        say(" ", styled(f"until {value['until'][:10]}:", "yellow"), " ".join(value["text"].split()))
    for anchor in result["anchors"]:
        say_anchor(anchor)
    parts = ", ".join(
        f"{name} {part:.2f}" for name, part in result["scores"].items() if name != "total" and abs(part) >= 0.005
    )
    say(" ", styled(f"score {result['scores']['total']:.2f}" + f": {parts}" * bool(parts), "dim"))


def _say_turns(result: Data, offset: int) -> None:
    for turn in result["around"]:
        if turn["offset"] == offset:
            say(" ", styled(" ".join(turn["text"].split()), "dim"))
