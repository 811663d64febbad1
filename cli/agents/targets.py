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
from .events import OWN_TOOL_PREFIXES
from .hosts import hooks_file
from .installing import NAME, AgentFile, HookEntry, ListEntry, OurEntry, OwnedFile, ServerEntry, SettingsFile

_TEMPLATES = Path(__file__).with_name("templates")
_TIMEOUT_SECONDS = 2
# Some agents give their children a bare environment. These choose the server, and none is a secret.
_PASSED_SETTINGS = ("home", "url", "include", "exclude", "precise")
_EVENTS = ("SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop", "SessionEnd")
# Edits are hooked afterwards: the agent sees the reply with the result either way, and then the edit is known.
_TOOLS = {
    "claude": {
        # Before one of our own tools, the hook tells the MCP server where the agent is.
        "PreToolUse": f"^(Read$|Bash$|{'|'.join(OWN_TOOL_PREFIXES)})",
        "PostToolUse": "Edit|MultiEdit|Write|NotebookEdit",
    },
    "codex": {"PreToolUse": "^Bash$", "PostToolUse": "^apply_patch$"},
}
# Before a tool, Cursor expects a permission, which is not ours to give.
_CURSOR_EVENTS = ("sessionStart", "beforeSubmitPrompt", "postToolUse", "stop", "sessionEnd")
# Gemini CLI and Copilot, too, add to the context only after a tool.
_GEMINI_EVENTS = ("SessionStart", "BeforeAgent", "AfterTool", "AfterAgent", "SessionEnd")
_GEMINI_TOOLS = "^(read_file|write_file|replace|run_shell_command)$"
_COPILOT_EVENTS = ("SessionStart", "UserPromptSubmit", "PostToolUse", "Stop", "SessionEnd")


class Launch(NamedTuple):
    """The command and the environment variables with which an agent starts Anchorline."""

    program: tuple[str, ...]
    variables: Mapping[str, str]

    def server(self, *options: str) -> dict[str, Any]:
        entry: dict[str, Any] = {"command": self.program[0], "args": [*self.program[1:], *options, "mcp"]}
        return entry | ({"env": dict(self.variables)} if self.variables else {})

    def with_variable(self, setting: str, value: str) -> Launch:
        return Launch(self.program, {**self.variables, variable(setting): value})

    def hook(self, agent: str) -> list[str]:
        assignments = [f"{name}={value}" for name, value in self.variables.items()]
        return [*(["env", *assignments] if assignments else []), *self.program, "hook", agent]

    def shell_hook(self, agent: str) -> str:
        """Return the hook's shell command, which stays harmless after Anchorline is uninstalled."""
        return f"{shlex.join(self.hook(agent))} 2>/dev/null || true"


class Agent(NamedTuple):
    title: str
    files: Callable[[Launch, Mapping[str, str]], list[AgentFile]]
    next_step: str


def launch_here() -> Launch:
    """Return how to start this installation, by its full path, since an agent's PATH is often not the shell's."""
    script = os.path.abspath(sys.argv[0])
    program = (script,) if os.path.basename(script) == NAME else (sys.executable, "-P", "-m", "anchorline.cli")
    given = {name: value for name in map(variable, _PASSED_SETTINGS) if (value := os.environ.get(name))}
    if variable("home") in given:
        given[variable("home")] = os.path.abspath(os.path.expanduser(given[variable("home")]))
    return Launch(program, given)


def nested_hooks(launch: Launch, agent: str) -> dict[str, dict[str, Any]]:
    """Return the hook entry for each event, in the format of Claude Code and Codex."""
    hooks = [{"type": "command", "command": launch.shell_hook(agent), "timeout": _TIMEOUT_SECONDS}]
    matchers = {event: {"matcher": tools} for event, tools in _TOOLS[agent].items()}
    return {event: matchers.get(event, {}) | {"hooks": hooks} for event in _EVENTS}


def codex_server(launch: Launch) -> dict[str, Any]:
    """Return the MCP server's entry for Codex, which passes on only the variables that are named."""
    return launch.server() | {"env_vars": [variable(name) for name in (*_PASSED_SETTINGS, "token")]}


def skill() -> str:
    return (_TEMPLATES / "skill.md").read_text("utf-8")


def _claude(launch: Launch, environment: Mapping[str, str]) -> list[AgentFile]:
    folder = _folder(environment, "CLAUDE_CONFIG_DIR", "~/.claude")
    state = _folder(environment, "CLAUDE_CONFIG_DIR", "~") / ".claude.json"
    return [
        SettingsFile(state, [ServerEntry("mcpServers", launch.server())]),
        SettingsFile(folder / "settings.json", _hooks(nested_hooks(launch, "claude"))),
        _skill_in(folder),
    ]


def _codex(launch: Launch, environment: Mapping[str, str]) -> list[AgentFile]:
    folder = _folder(environment, "CODEX_HOME", "~/.codex")
    return [
        SettingsFile(folder / "config.toml", [ServerEntry("mcp_servers", codex_server(launch))]),
        SettingsFile(folder / "hooks.json", _hooks(nested_hooks(launch, "codex"))),
        _skill_in(folder),
    ]


def _cursor(launch: Launch, environment: Mapping[str, str]) -> list[AgentFile]:
    folder = Path("~/.cursor").expanduser()
    hook = {"command": launch.shell_hook("cursor"), "timeout": _TIMEOUT_SECONDS}
    return [
        SettingsFile(folder / "mcp.json", [ServerEntry("mcpServers", launch.server("-C", "${workspaceFolder}"))]),
        SettingsFile(folder / "hooks.json", _hooks(dict.fromkeys(_CURSOR_EVENTS, hook)), {"version": 1}),
        _skill_in(folder),
    ]


def _copilot(launch: Launch, environment: Mapping[str, str]) -> list[AgentFile]:
    folder = _folder(environment, "COPILOT_HOME", "~/.copilot")
    server = {"type": "stdio"} | launch.server()
    hook = {"type": "command", "command": launch.shell_hook("copilot"), "timeout": _TIMEOUT_SECONDS}
    hooks = _hooks(dict.fromkeys(_COPILOT_EVENTS, hook))
    return [
        *(SettingsFile(user / "mcp.json", [ServerEntry("servers", server)]) for user in _vscode_folders(environment)),
        SettingsFile(folder / "mcp-config.json", [ServerEntry("mcpServers", server | {"tools": ["*"]})]),
        SettingsFile(Path(hooks_file("copilot", environment)), hooks, {"version": 1}),
        _skill_in(folder),
    ]


def _vscode_folders(environment: Mapping[str, str]) -> list[Path]:
    """Return the user folder of each VS Code that was used here, or else the usual one."""
    if portable := environment.get("VSCODE_PORTABLE"):
        return [Path(portable, "user-data/User").absolute()]
    if sys.platform == "darwin":
        data = Path("~/Library/Application Support").expanduser()
    else:
        data = _folder(environment, "XDG_CONFIG_HOME", "~/.config")
    remote = [Path(f"~/.vscode-server{edition}/data/User").expanduser() for edition in ("", "-insiders")]
    folders = [data / "Code/User", data / "Code - Insiders/User", *remote]
    return [folder for folder in folders if folder.is_dir()] or folders[:1]


def _gemini(launch: Launch, environment: Mapping[str, str]) -> list[AgentFile]:
    folder = _folder(environment, "GEMINI_CLI_HOME", "~") / ".gemini"
    hook = {"name": NAME, "type": "command", "command": launch.shell_hook("gemini"), "timeout": _TIMEOUT_SECONDS * 1000}
    groups: dict[str, dict[str, Any]] = {event: {"hooks": [hook]} for event in _GEMINI_EVENTS}
    groups["AfterTool"] = {"matcher": _GEMINI_TOOLS, "hooks": [hook]}
    # Gemini CLI keeps a token from a server unless the entry names it. `:-` makes one that is unset empty.
    server = launch.with_variable("token", f"${{{variable('token')}:-}}").server()
    return [
        SettingsFile(folder / "settings.json", [ServerEntry("mcpServers", server), *_hooks(groups)]),
        _skill_in(folder),
    ]


def _hermes(launch: Launch, environment: Mapping[str, str]) -> list[AgentFile]:
    folder, server = _folder(environment, "HERMES_HOME", "~/.hermes"), launch.server()
    if environment.get(variable("token")):
        # Hermes fills it in from its own environment.
        server = launch.with_variable("token", f"${{{variable('token')}}}").server()
    manifest = f"name: {NAME}\nversion: '1'\ndescription: Shows the team's notes on the code that the agent works on\n"
    return [
        SettingsFile(folder / "config.yaml", [ServerEntry("mcp_servers", server), ListEntry(("plugins", "enabled"))]),
        OwnedFile(folder / f"plugins/{NAME}/plugin.yaml", manifest),
        OwnedFile(folder / f"plugins/{NAME}/__init__.py", _adapter(launch.hook("hermes"), "hermes.py")),
        _skill_in(folder),
    ]


def _opencode(launch: Launch, environment: Mapping[str, str]) -> list[AgentFile]:
    folder = _folder(environment, "XDG_CONFIG_HOME", "~/.config") / "opencode"
    folder = _folder(environment, "OPENCODE_CONFIG_DIR", str(folder))
    server: dict[str, Any] = {"type": "local", "command": [*launch.program, "mcp"]}
    server |= {"environment": dict(launch.variables)} if launch.variables else {}
    # OpenCode merges the two. Our entry stays in the one that has it.
    present = [path for name in ("opencode.jsonc", "opencode.json") if (path := folder / name).is_file()]
    ours = [path for path in present if f'"{NAME}"'.encode() in path.read_bytes()]
    paths = ours or present[:1] or [folder / "opencode.json"]
    return [
        *(SettingsFile(path, [ServerEntry("mcp", server)]) for path in paths),
        OwnedFile(folder / f"plugins/{NAME}.js", _adapter(launch.hook("opencode"), "hook.js", "opencode.js")),
        _skill_in(folder),
    ]


def _pi(launch: Launch, environment: Mapping[str, str]) -> list[AgentFile]:
    folder = _folder(environment, "PI_CODING_AGENT_DIR", "~/.pi/agent")
    return [
        SettingsFile(folder / "mcp.json", [ServerEntry("mcpServers", launch.server() | {"exposure": "direct"})]),
        OwnedFile(folder / f"extensions/{NAME}.js", _adapter(launch.hook("pi"), "hook.js", "pi.js")),
        _skill_in(folder),
    ]


def _hooks(entries: Mapping[str, dict[str, Any]]) -> list[OurEntry]:
    return [HookEntry(event, entry) for event, entry in entries.items()]


def _skill_in(folder: Path) -> OwnedFile:
    return OwnedFile(folder / f"skills/{NAME}/SKILL.md", skill())


def _adapter(command: list[str], *templates: str) -> str:
    """Return the templates as one source, with `command` in place of their hook command."""
    source = "\n".join((_TEMPLATES / template).read_text("utf-8") for template in templates)
    return source.replace(json.dumps([NAME, "hook", "AGENT"]), json.dumps(command, ensure_ascii=False))


def _folder(environment: Mapping[str, str], name: str, default: str) -> Path:
    return Path(environment.get(name) or default).expanduser().absolute()


AGENTS = {
    "claude": Agent("Claude Code", _claude, "Start it again to load the tools and hooks."),
    "codex": Agent("Codex", _codex, "Start it again, and approve the hooks with /hooks."),
    "copilot": Agent("GitHub Copilot", _copilot, "Start VS Code again, and trust the server when it asks."),
    "cursor": Agent("Cursor", _cursor, "Start it again to load the tools and hooks."),
    "gemini": Agent("Gemini CLI", _gemini, "Start it again, in a folder that it trusts."),
    "hermes": Agent("Hermes", _hermes, "Start it again to load the tools and hooks."),
    "opencode": Agent("OpenCode", _opencode, "Start it again to load the tools and hooks."),
    "pi": Agent("pi", _pi, "Start it again, or type /reload."),
}
