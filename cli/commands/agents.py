"""The commands for coding agents and editors: `setup`, `hook`, `mcp` and `lsp`."""

from __future__ import annotations

import os
import sys

from ...core import native
from ..command import REPO, CommandRun, argument, command, flag
from ..output import Json, echo, styled

_AGENT_NAMES = ("claude", "codex", "copilot", "cursor", "gemini", "hermes", "opencode", "pi")
_AGENT = argument("agent", choices=_AGENT_NAMES, help="the coding agent")
_MARKS = {"added": ("+", "green"), "removed": ("-", "red"), "changed": ("~", "yellow")}


@command(
    "setup",
    "Connect a coding agent: MCP tools, hooks and a skill",
    _AGENT,
    flag("--remove", "take out what `setup` put in"),
    flag("--dry-run", "show the changes, and write nothing"),
)
def setup(run: CommandRun) -> None:
    """The agent's settings for your user are edited. Their comments and everything else in them are kept.

    Running this again changes only what is out of date.
    """
    from ..agents.installing import plan, write
    from ..agents.targets import AGENTS, launch_here

    agent = AGENTS[run.args.agent]
    edits = plan(agent.files(launch_here(), os.environ), remove=run.args.remove)
    if not run.args.dry_run:
        write(edits)
    files = [{"path": str(edit.path), "changes": [change._asdict() for change in edit.changes]} for edit in edits]

    def render(_: object) -> None:
        for file in files:
            _print_changes(file)
        if not files:
            echo(f"{agent.title} is {'not' if run.args.remove else 'already'} connected. Nothing was changed.")
        elif run.args.dry_run:
            echo("Nothing was written.")
        else:
            echo(f"Disconnected {agent.title}." if run.args.remove else f"Connected {agent.title}. {agent.next_step}")

    run.show({"agent": run.args.agent, "files": files, "written": bool(files) and not run.args.dry_run}, render)


@command("hook", "Answer one event of a coding agent, given as JSON on stdin", _AGENT)
def hook(run: CommandRun) -> None:
    """`setup` makes the agent run this. It always exits with 0, within 1.5 seconds; see hooks.log in the home."""
    from ..agents.hook import run_hook

    run_hook(run.args.agent)


@command("mcp", "Serve MCP over stdio, for a coding agent", REPO)
def mcp(run: CommandRun) -> None:
    """Tools are about the checkout, or folder of checkouts, that the agent is in, unless a call names another."""
    from ..agents.mcp import relay

    run.client.repo, run.client.kind = run.args.repo or "", "mcp"
    relay(run.client, sys.stdin.buffer, sys.stdout.buffer)


@command("lsp", "Serve LSP over stdio, for an editor", flag("--stdio", "ignored; some editors add it"))
def lsp(run: CommandRun) -> None:
    """It shows what is out of date in the workspace, and the notes on the open code. It writes no file."""
    from ..lsp.server import server

    server.start_io()


def _print_changes(file: Json) -> None:
    echo(styled(file["path"], "bold"))
    for change in file["changes"]:
        mark, colour = _MARKS[change["action"]]
        value = "" if change["value"] is None else f" = {native.dumps(change['value'], ensure_ascii=False)}"
        echo(" ", styled(f"{mark} {change['key'] or 'the whole file'}{value}", colour))
