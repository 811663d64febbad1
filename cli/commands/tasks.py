"""`task add`, `list` and `set`. A task is a note, so every `note` command works on it too."""

from __future__ import annotations

from .. import note_output, output
from ..command import Run, argument, command
from ..note_input import AUTHOR, BASED_ON, ID, INTO, ONLY_IN, TAGS, TASK_STATES, given, read_text, signed
from ..output import say, styled

TYPE_CHECKING = False  # As in `typing`, which is slow to load.
if TYPE_CHECKING:
    from typing import Any

_ENDED = ("done", "dropped")


@command(
    "task add",
    "Save something that is to be done",
    argument("text", metavar="TEXT", help="what to do; - reads it from standard input"),
    argument("--owner", metavar="NAME", help="who is to do it"),
    argument("--on", metavar="SYMBOL", action="append", help="the code that it is about; may be repeated"),
    INTO,
    TAGS,
    AUTHOR,
    where=True,
)
def add(run: Run) -> None:
    fields = signed(run, "owner", "on", "namespace", "tags")
    note_output.show_added(run, run.ask("note_add", text=read_text(run.args.text), kind="task", **fields))


@command(
    "task list",
    "List the tasks that are not done or dropped",
    argument("--state", dest="task_state", choices=TASK_STATES, help="only those in this state"),
    argument("--owner", metavar="NAME", help="only this owner's"),
    ONLY_IN,
    where=True,
)
def list_tasks(run: Run) -> None:
    found = run.ask("note_list", kind="task", limit=0, **given(run, "task_state", "owner", "namespace"))["notes"]
    run.show({"tasks": [task for task in found if run.args.task_state or task["task_state"] not in _ENDED]}, _say_tasks)


@command(
    "task set",
    "Change a task's state or owner",
    ID,
    argument("--state", dest="task_state", choices=TASK_STATES, help="its new state"),
    argument("--owner", metavar="NAME", help="its new owner; '' for nobody"),
    BASED_ON,
    AUTHOR,
    where=True,
)
def set_task(run: Run) -> None:
    """Of several who claim a task with the same --based-on, exactly one gets it."""
    run.show(run.ask("note_edit", **signed(run, "id", "task_state", "owner", "based_on")), note_output.say_note)


def _say_tasks(answer: dict[str, Any]) -> None:
    rows = [
        [styled(task["id"], "dim"), task["task_state"], task["owner"], task["version"], note_output.gist(task["text"])]
        for task in answer["tasks"]
    ]
    output.table(["id", "state", "owner", "version", "task"], rows)
    if not rows:
        say("No tasks. `anchorline task add TEXT` saves one.")
