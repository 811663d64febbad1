"""The plugins for Claude Code and Codex, and the marketplaces that offer them."""

from __future__ import annotations

import json

from anchorline.cli.agents.installing import NAME
from anchorline.cli.agents.targets import Launch, codex_server, nested_hooks, skill
from anchorline.client.installation import version

_DESCRIPTION = "Callers, impact and search for your code, and the team's notes on it, checked against every commit"


def plugin_files() -> dict[str, str]:
    launch, author = Launch((NAME,), {}), {"name": "The Anchorline authors"}
    manifest = {"name": NAME, "version": version(), "description": _DESCRIPTION, "author": author}
    manifest |= {"license": "Apache-2.0"}
    parts = {"skills": "./skills/", "mcpServers": "./.mcp.json", "hooks": "./hooks/hooks.json"}
    values = {
        ".claude-plugin/marketplace.json": {
            "name": NAME,
            "description": _DESCRIPTION,
            "owner": author,
            "plugins": [{"name": NAME, "source": "./plugins/claude", "description": _DESCRIPTION}],
        },
        ".agents/plugins/marketplace.json": {
            "name": NAME,
            "plugins": [{"name": NAME, "source": {"source": "local", "path": "./plugins/codex"}}],
        },
        "plugins/claude/.claude-plugin/plugin.json": manifest,
        "plugins/codex/.codex-plugin/plugin.json": manifest | parts,
    }
    skills = {}
    for agent, server in (("claude", launch.server()), ("codex", codex_server(launch))):
        hooks = {event: [entry] for event, entry in nested_hooks(launch, agent).items()}
        values[f"plugins/{agent}/hooks/hooks.json"] = {"hooks": hooks}
        values[f"plugins/{agent}/.mcp.json"] = {"mcpServers": {NAME: server}}
        skills[f"plugins/{agent}/skills/{NAME}/SKILL.md"] = skill()
    return skills | {name: json.dumps(value, indent=2) + "\n" for name, value in values.items()}
