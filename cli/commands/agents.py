"""`setup` and `hook`."""

from __future__ import annotations

import json
import os

from ..command import Run, argument, command
from ..output import Json, say, styled

_AGENT = argument("agent", choices=("claude", "codex", "cursor", "hermes", "pi"), help="the coding agent")
_MARKS = {"added": ("+", "green"), "removed": ("-", "red"), "changed": ("~", "yellow")}


@command(
    "setup",
    "Connect a coding agent: MCP tools, hooks and a skill",
    _AGENT,
    argument("--remove", action="store_true", help="take out what `setup` put in"),
    argument("--dry-run", action="store_true", help="show the changes, and write nothing"),
)
def setup(run: Run) -> None:
    """It edits the agent's settings for your user, and keeps their comments and everything else in them.

    Running it again changes only what is out of date.
    """
    from ..agents.installing import plan, write
    from ..agents.targets import AGENTS, launch_here

    agent = AGENTS[run.args.agent]
    edits = plan(agent.files(launch_here(), os.environ), remove=run.args.remove)
    if not run.args.dry_run:
        write(edits)
    files = [{"path": str(edit.path), "changes": [one._asdict() for one in edit.changes]} for edit in edits]

    def render(_: object) -> None:
        for file in files:
            _say_changes(file)
        if not files:
            say(f"{agent.title} is {'not' if run.args.remove else 'already'} connected. Nothing was changed.")
        elif run.args.dry_run:
            say("Nothing was written.")
        else:
            say(f"Disconnected {agent.title}." if run.args.remove else f"Connected {agent.title}. {agent.next_step}")

    run.show({"agent": run.args.agent, "files": files, "written": bool(files) and not run.args.dry_run}, render)


@command("hook", "Answer one event of a coding agent, given as JSON on stdin", _AGENT)
def hook(run: Run) -> None:
    """`setup` has the agent run this. It always exits with 0, within 1.5 seconds; see hooks.log in the home."""
    from ..agents.hook import run_hook

    run_hook(run.args.agent)


def _say_changes(file: Json) -> None:
    say(styled(file["path"], "bold"))
    for change in file["changes"]:
        mark, colour = _MARKS[change["action"]]
        value = "" if change["value"] is None else f" = {json.dumps(change['value'], ensure_ascii=False)}"
        say(" ", styled(f"{mark} {change['key'] or 'the whole file'}{value}", colour))
