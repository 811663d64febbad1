"""`entity list` and `show`."""

from __future__ import annotations

from .. import note_output, output
from ..command import Run, argument, command
from ..note_input import ONLY_IN, given
from ..output import say, styled

TYPE_CHECKING = False  # As in `typing`, which is slow to load.
if TYPE_CHECKING:
    from typing import Any


@command(
    "entity list",
    "List the people, systems and code that notes name",
    argument("containing", metavar="TEXT", nargs="?", help="only names with this text"),
    ONLY_IN,
    argument("--limit", metavar="N", type=int, help="default: 50"),
)
def list_entities(run: Run) -> None:
    run.show(run.call("entity_list", **given(run, "containing", "namespace", "limit")), _say_entities)


@command(
    "entity show",
    "Show what notes say of an entity, and when it held",
    argument("name", metavar="NAME", help="as `entity list` gives it, in any case of letters"),
    ONLY_IN,
    argument("--limit", metavar="N", type=int, help="how many notes (default: 20)"),
    where=True,
)
def show(run: Run) -> None:
    run.show(run.ask("entity_show", **given(run, "name", "namespace", "limit")), _say_entity)


def _say_entities(answer: dict[str, Any]) -> None:
    output.table(["entity", "notes"], [[styled(one["name"], "cyan"), one["notes"]] for one in answer["entities"]])
    if not answer["entities"]:
        say("No note names one.")


def _say_entity(answer: dict[str, Any]) -> None:
    symbol = answer["symbol"]
    say(styled(answer["name"], "bold"), styled(f"{symbol['path']}:{symbol['line']}" if symbol else "", "cyan"))
    rows = [
        [
            f"{one['subject']} {one['predicate']} {one['object']}",
            f"{one['since'][:10]} to {one['until'][:10]}" if one["until"] else f"since {one['since'][:10]}",
            styled(one["note"], "dim"),
        ]
        for one in answer["relations"]
    ]
    output.table([], rows, indent=2)
    say()
    note_output.say_table(answer["notes"])
    if answer["total"] > len(answer["notes"]):
        say(styled(f"{answer['total']:,} notes name it. --limit shows more.", "dim"))
