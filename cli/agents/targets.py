"""What each agent needs in which of its files. The plugins are generated from the same entries."""

from __future__ import annotations

import json
import os
import shlex
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from ...core.settings import variable
from .installing import File, Own, Settings
from .merging import NAME, Hook, Listed, Server, Wanted

_TEMPLATES = Path(__file__).with_name("templates")
_TIMEOUT_SECONDS = 2
# Some agents give their children a bare environment. These choose the server, and none is a secret.
_CARRIED = ("home", "url", "include", "exclude", "precise")
_EVENTS = ("SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop", "SessionEnd")
# What a hook says of an edit arrives with its result either way. Afterwards, it knows what the edit did.
_TOOLS = {
    "claude": {"PreToolUse": "Read|Bash", "PostToolUse": "Edit|MultiEdit|Write|NotebookEdit"},
    "codex": {"PreToolUse": "^Bash$", "PostToolUse": "^apply_patch$"},
}
# Before a tool, Cursor expects a permission, which is not ours to give.
_CURSOR_EVENTS = ("sessionStart", "beforeSubmitPrompt", "postToolUse", "stop", "sessionEnd")


class Launch(NamedTuple):
    """How an agent starts Anchorline."""

    program: tuple[str, ...]
    variables: Mapping[str, str]

    def server(self, *options: str) -> dict[str, Any]:
        entry: dict[str, Any] = {"command": self.program[0], "args": [*self.program[1:], *options, "mcp"]}
        return entry | ({"env": dict(self.variables)} if self.variables else {})

    def hook(self, agent: str) -> list[str]:
        assignments = [f"{name}={value}" for name, value in self.variables.items()]
        return [*["env"] * bool(assignments), *assignments, *self.program, "hook", agent]

    def shell_hook(self, agent: str) -> str:
        """It stays harmless after Anchorline is uninstalled."""
        return f"{shlex.join(self.hook(agent))} 2>/dev/null || true"


class Agent(NamedTuple):
    title: str
    files: Callable[[Launch, Mapping[str, str]], list[File]]
    next_step: str


def launch_here() -> Launch:
    """By its full path, since an agent's PATH is often not the shell's."""
    script = os.path.abspath(sys.argv[0])
    program = (script,) if os.path.basename(script) == NAME else (sys.executable, "-P", "-m", "anchorline.cli")
    given = {name: value for name in map(variable, _CARRIED) if (value := os.environ.get(name))}
    if variable("home") in given:
        given[variable("home")] = os.path.abspath(os.path.expanduser(given[variable("home")]))
    return Launch(program, given)


def nested_hooks(launch: Launch, agent: str) -> dict[str, dict[str, Any]]:
    """For Claude Code and Codex, by event."""
    hooks = [{"type": "command", "command": launch.shell_hook(agent), "timeout": _TIMEOUT_SECONDS}]
    matchers = {event: {"matcher": tools} for event, tools in _TOOLS[agent].items()}
    return {event: matchers.get(event, {}) | {"hooks": hooks} for event in _EVENTS}


def codex_server(launch: Launch) -> dict[str, Any]:
    """Codex passes on only the variables that are named."""
    return launch.server() | {"env_vars": [variable(name) for name in (*_CARRIED, "token")]}


def skill() -> str:
    return (_TEMPLATES / "skill.md").read_text("utf-8")


def _claude(launch: Launch, environment: Mapping[str, str]) -> list[File]:
    folder = _folder(environment, "CLAUDE_CONFIG_DIR", "~/.claude")
    state = _folder(environment, "CLAUDE_CONFIG_DIR", "~") / ".claude.json"
    return [
        Settings(state, [Server("mcpServers", launch.server())]),
        Settings(folder / "settings.json", _hooks(nested_hooks(launch, "claude"))),
        _skill_in(folder),
    ]


def _codex(launch: Launch, environment: Mapping[str, str]) -> list[File]:
    folder = _folder(environment, "CODEX_HOME", "~/.codex")
    return [
        Settings(folder / "config.toml", [Server("mcp_servers", codex_server(launch))]),
        Settings(folder / "hooks.json", _hooks(nested_hooks(launch, "codex"))),
        _skill_in(folder),
    ]


def _cursor(launch: Launch, environment: Mapping[str, str]) -> list[File]:
    folder = Path("~/.cursor").expanduser()
    hook = {"command": launch.shell_hook("cursor"), "timeout": _TIMEOUT_SECONDS}
    return [
        Settings(folder / "mcp.json", [Server("mcpServers", launch.server("-C", "${workspaceFolder}"))]),
        Settings(folder / "hooks.json", _hooks(dict.fromkeys(_CURSOR_EVENTS, hook)), {"version": 1}),
        _skill_in(folder),
    ]


def _hermes(launch: Launch, environment: Mapping[str, str]) -> list[File]:
    folder, server = _folder(environment, "HERMES_HOME", "~/.hermes"), launch.server()
    if environment.get(variable("token")):
        # Hermes fills it in from its own environment.
        server["env"] = server.get("env", {}) | {variable("token"): f"${{{variable('token')}}}"}
    manifest = f"name: {NAME}\nversion: '1'\ndescription: Shows the team's notes on the code that the agent works on\n"
    return [
        Settings(folder / "config.yaml", [Server("mcp_servers", server), Listed(("plugins", "enabled"))]),
        Own(folder / f"plugins/{NAME}/plugin.yaml", manifest),
        Own(folder / f"plugins/{NAME}/__init__.py", _adapter("hermes.py", launch.hook("hermes"))),
        _skill_in(folder),
    ]


def _pi(launch: Launch, environment: Mapping[str, str]) -> list[File]:
    folder = _folder(environment, "PI_CODING_AGENT_DIR", "~/.pi/agent")
    return [
        Settings(folder / "mcp.json", [Server("mcpServers", launch.server() | {"exposure": "direct"})]),
        Own(folder / f"extensions/{NAME}.js", _adapter("pi.js", launch.hook("pi"))),
        _skill_in(folder),
    ]


def _hooks(entries: Mapping[str, dict[str, Any]]) -> list[Wanted]:
    return [Hook(event, entry) for event, entry in entries.items()]


def _skill_in(folder: Path) -> Own:
    return Own(folder / f"skills/{NAME}/SKILL.md", skill())


def _adapter(template: str, command: list[str]) -> str:
    source = (_TEMPLATES / template).read_text("utf-8")
    return source.replace(json.dumps([NAME, "hook", command[-1]]), json.dumps(command, ensure_ascii=False))


def _folder(environment: Mapping[str, str], name: str, default: str) -> Path:
    return Path(environment.get(name) or default).expanduser().absolute()


AGENTS = {
    "claude": Agent("Claude Code", _claude, "Start it again to load the tools and hooks."),
    "codex": Agent("Codex", _codex, "Start it again, and approve the hooks with /hooks."),
    "cursor": Agent("Cursor", _cursor, "Start it again to load the tools and hooks."),
    "hermes": Agent("Hermes", _hermes, "Start it again to load the tools and hooks."),
    "pi": Agent("pi", _pi, "Start it again, or type /reload."),
}
