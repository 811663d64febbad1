"""`run`, `vote` and `usage`."""

from __future__ import annotations

from .. import output
from ..command import Run, argument, command
from ..output import Json, minute, say, styled
from ..output.notes import gist

_NAME = argument("run", metavar="NAME", help="the run's name, which its agent chooses")
_REPORTED = ("run", "agent", "task", "model", "loaded", "helped", "outcome", "input_tokens", "output_tokens", "cost")


@command(
    "run record",
    "Record what an agent loaded, what it cost and how it ended",
    _NAME,
    argument("--agent", metavar="A", help="the program, such as claude or codex"),
    argument("--task", metavar="TEXT", help="what it was asked to do"),
    argument("--model", metavar="M", help="the language model"),
    argument("--loaded", action="append", metavar="ID", help="a note that it was shown; repeatable"),
    argument("--helped", action="append", metavar="ID", help="a note that was of use; repeatable"),
    argument("--outcome", choices=("success", "failure", "abandoned"), help="ends the run"),
    argument("--input-tokens", type=int, metavar="N", help="in all so far"),
    argument("--output-tokens", type=int, metavar="N", help="in all so far"),
    argument("--cost", type=float, metavar="USD", help="in all so far"),
)
def record(run: Run) -> None:
    """Begins the run, or adds to it. `recall --run NAME` records what it finds by itself."""
    run.show(run.call("record_run", **{name: getattr(run.args, name) for name in _REPORTED}), _say_run)


@command("run show", "Show one run", _NAME)
def show(run: Run) -> None:
    run.show(run.call("show_run", run=run.args.run), _say_run)


@command(
    "run list",
    "List runs, latest first",
    argument("--limit", type=int, metavar="N", help="how many; 20 if not given"),
    argument("--offset", type=int, metavar="N", help="how many to skip"),
)
def list_runs(run: Run) -> None:
    run.show(run.call("list_runs", limit=run.args.limit, offset=run.args.offset), _say_runs)


@command(
    "vote",
    "Say whether a note is useful",
    argument("id", metavar="ID", help="the note's id"),
    argument("vote", choices=("up", "down", "none"), help="none takes your vote back"),
)
def vote(run: Run) -> None:
    """Votes decide near ties in `recall`. They never hide or delete a note."""
    answer = run.ask("vote", id=run.args.id, vote=run.args.vote)
    run.show(answer, lambda votes: say(f"Note {votes['id']} has {votes['up']} up and {votes['down']} down."))


@command(
    "usage",
    "Report what runs cost and which notes helped",
    argument("--days", type=int, metavar="N", help="how far back to look; 30 if not given"),
    argument("--namespace", metavar="N", help="only the notes of this one"),
)
def usage(run: Run) -> None:
    run.show(run.call("usage", days=run.args.days, namespace=run.args.namespace), _say_usage)


def _say_run(one: Json) -> None:
    say(
        styled(one["name"], "bold"),
        one["outcome"] or "running",
        styled(f"{one['agent']} {one['model']}".strip(), "dim"),
    )
    if one["task"]:
        say(" ", gist(one["task"]))
    say(f"  {one['input_tokens']:,} tokens in, {one['output_tokens']:,} out, ${one['cost']:.2f}")
    say(f"  {output.count(one['recalls'], 'recall')}, {one['unanswered']} unanswered")
    for name in ("loaded", "helped"):
        if one[name]:
            say(f"  {name}:", *one[name])


def _say_runs(answer: Json) -> None:
    if not answer["runs"]:
        return output.warn("No runs.")
    rows = [
        [
            one["name"],
            minute(one["updated_at"]),
            one["agent"],
            one["outcome"] or "running",
            len(one["loaded"]),
            f"${one['cost']:.2f}",
            gist(one["task"]),
        ]
        for one in answer["runs"]
    ]
    output.table(["run", "last seen (UTC)", "agent", "outcome", "notes", "cost", "task"], rows)
    if answer["next_offset"]:
        output.warn(f"There are more: --offset {answer['next_offset']}.")
    return None


def _say_usage(answer: Json) -> None:
    counts = ("runs", "succeeded", "failed", "recalls", "unanswered", "input_tokens", "output_tokens")
    rows = [
        [one["name"] or "(unnamed)", *(f"{one[name]:,}" for name in counts), f"${one['cost']:.2f}"]
        for one in [*answer["agents"], answer["total"] | {"name": "all"}]
    ]
    output.table(["agent", *(name.replace("_", " ") for name in counts), "cost"], rows)
    say()
    say(f"{output.count(answer['notes'], 'note')}, of which no run loaded {answer['unused']:,}.")
    for name in ("most_useful", "least_useful"):
        if answer[name]:
            say()
            rows = [[one["id"], one["loaded"], one["helped"], one["votes"], gist(one["text"])] for one in answer[name]]
            output.table([name.replace("_", " "), "loaded", "helped", "votes", "note"], rows)
