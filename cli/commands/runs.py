"""The commands that record agents' runs and which notes helped: `run`, `vote` and `usage`."""

from __future__ import annotations

from .. import output
from ..command import CommandRun, argument, command, forward, integer
from ..output import Json, echo, styled, to_minute
from ..output.notes import shorten
from .options import OFFSET

_NAME = argument("run", metavar="NAME", help="the run's name, which its agent chooses")


@forward(
    "run record",
    "Record what an agent loaded, what it cost and how it ended",
    _NAME,
    argument("--agent", metavar="A", help="the program, such as claude or codex"),
    argument("--task", metavar="TEXT", help="what it was asked to do"),
    argument("--model", metavar="M", help="the language model"),
    argument("--loaded", action="append", metavar="ID", help="a note that it was shown; repeatable"),
    argument("--helped", action="append", metavar="ID", help="a note that was of use; repeatable"),
    argument("--outcome", choices=("success", "failure", "abandoned"), help="ends the run"),
    integer("--input-tokens", "the total so far"),
    integer("--output-tokens", "the total so far"),
    argument("--cost", type=float, metavar="USD", help="the total so far"),
)
def record_run(answer: Json) -> None:
    """This begins the run, or adds to it. `recall --run NAME` records what it finds by itself."""
    _print_run(answer)


@forward("run show", "Show one run", _NAME)
def show_run(answer: Json) -> None:
    _print_run(answer)


@forward(
    "run list",
    "List runs, latest first",
    integer("--limit", "how many; 20 if not given"),
    OFFSET,
)
def list_runs(answer: Json) -> None:
    if not answer["runs"]:
        output.warn("No runs.")
        return
    rows = []
    for record in answer["runs"]:
        about = [record["name"], to_minute(record["updated_at"]), record["agent"], record["outcome"] or "running"]
        rows.append([*about, len(record["loaded"]), f"${record['cost']:.2f}", shorten(record["task"])])
    output.table(["run", "last seen (UTC)", "agent", "outcome", "notes", "cost", "task"], rows)
    if answer["next_offset"]:
        output.warn(f"There are more: --offset {answer['next_offset']}.")


@command(
    "vote",
    "Say whether a note is useful",
    argument("id", metavar="ID", help="the note's id"),
    argument("vote", choices=("up", "down", "none"), help="none takes your vote back"),
)
def vote(run: CommandRun) -> None:
    """Votes decide near ties in `recall`. They never hide or delete a note."""
    answer = run.query("vote", id=run.args.id, vote=run.args.vote)
    run.show(answer, lambda votes: echo(f"Note {votes['id']} has {votes['up']} up and {votes['down']} down."))


@forward(
    "usage",
    "Report what runs cost and which notes helped",
    integer("--days", "how far back to look; 30 if not given"),
    argument("--namespace", metavar="N", help="only the notes of this namespace"),
)
def usage(answer: Json) -> None:
    counts = ("runs", "succeeded", "failed", "recalls", "unanswered", "input_tokens", "output_tokens")
    rows = [
        [agent["name"] or "(unnamed)", *(f"{agent[name]:,}" for name in counts), f"${agent['cost']:.2f}"]
        for agent in [*answer["agents"], answer["total"] | {"name": "all"}]
    ]
    output.table(["agent", *(name.replace("_", " ") for name in counts), "cost"], rows)
    echo()
    echo(f"{output.count(answer['notes'], 'note')}, of which no run loaded {answer['unused']:,}.")
    for name in ("most_useful", "least_useful"):
        if answer[name]:
            echo()
            rows = [
                [row["id"], row["loaded"], row["helped"], row["votes"], shorten(row["text"])] for row in answer[name]
            ]
            output.table([name.replace("_", " "), "loaded", "helped", "votes", "note"], rows)


def _print_run(record: Json) -> None:
    agent = f"{record['agent']} {record['model']}".strip()
    echo(styled(record["name"], "bold"), record["outcome"] or "running", styled(agent, "dim"))
    if record["task"]:
        echo(" ", shorten(record["task"]))
    echo(f"  {record['input_tokens']:,} tokens in, {record['output_tokens']:,} out, ${record['cost']:.2f}")
    echo(f"  {output.count(record['recalls'], 'recall')}, {record['unanswered']} unanswered")
    for name in ("loaded", "helped"):
        if record[name]:
            echo(f"  {name}:", *record[name])
