"""`setup`, on scratch home folders."""

import json
import os
import re
import subprocess
import sys
import tomllib

import pytest
import yaml
from anchorline.cli.agents.installing import HookEntry, ListEntry, ServerEntry, SettingsFile, plan, write
from anchorline.cli.agents.settings_text import read_json
from anchorline.cli.agents.targets import AGENTS, Launch
from anchorline.core.errors import InvalidInput
from harness import Cli
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

LAUNCH = Launch(("/opt/my tools/anchorline",), {"ANCHORLINE_HOME": "/srv/notes"})
VSCODE = f"{'Library/Application Support' if sys.platform == 'darwin' else '.config'}/Code/User"
THEIRS = {
    "claude": {
        ".claude.json": '{"numStartups":3,"mcpServers":{"db":{"command":"db"}}}',
        ".claude/settings.json": """// Mine.
{
    "hooks": {
        "Stop": [
            {"hooks": [{"type": "command", "command": "say done"}]}, // Loud.
        ],
    },
    /* Never "https://example.com" */
    "model": "größe" // Last.
}
""",
    },
    "codex": {
        ".codex/config.toml": """# Mine.
model = "m" # Cheap.

[mcp_servers.db]
command = "db"

# Trusted folders.
[projects."/srv/shop"]
trust_level = "trusted"
"""
    },
    "copilot": {
        f"{VSCODE}/mcp.json": '{\n\t// Mine.\n\t"servers": {\n\t\t"db": {"command": "db"},\n\t},\n\t"inputs": []\n}',
        ".copilot/mcp-config.json": '{"mcpServers": {"db": {"command": "db", "tools": ["*"]}}}',
    },
    "gemini": {
        ".gemini/settings.json": '{\n  // Mine.\n  "hooks": {"AfterTool": [{"hooks": [{"command": "x"}]}]}\n}\n'
    },
    "opencode": {".config/opencode/opencode.jsonc": '{\n  "mcp": {"db": {"enabled": false}}, // Local.\n}\n'},
    "cursor": {".cursor/hooks.json": '{\n\t"version": 1,\n\t"hooks": {\n\t\t"stop": [{"command": "x"}]\n\t}\n}\n'},
    "hermes": {
        ".hermes/config.yaml": """# Mine.
mcp_servers:
    db:
        command: db   # Local.
        note: |
            Two
            lines

# Plugins follow.
plugins:
    enabled:
    - clock  # Ticks.
model: {default: m}
"""
    },
    "pi": {".pi/agent/mcp.json": '{\n  "mcpServers": {\n    "db": {"command": "db"} // Local.\n  }\n}'},
}
READERS = {".json": lambda text: read_json(text).value, ".toml": tomllib.loads, ".yaml": yaml.safe_load}
READERS[".jsonc"] = READERS[".json"]


@pytest.fixture
def user(tmp_path, monkeypatch):
    folder = tmp_path / "user"
    folder.mkdir()
    monkeypatch.setenv("HOME", str(folder))
    return folder


def setup(agent, launch=LAUNCH, remove=False, **environment):
    write(edits := plan(AGENTS[agent].files(launch, environment), remove=remove))
    return edits


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def put(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)


def holds(whole, part):
    if isinstance(part, dict):
        return all(holds(whole[key], value) for key, value in part.items())
    return whole[: len(part)] == part if isinstance(part, list) else whole == part


@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")], ids=["plain", "windows"])
@pytest.mark.parametrize("agent", AGENTS)
def test_it_keeps_what_is_theirs_and_removal_restores_every_byte(user, agent, saved):
    put(user, {name: saved(text) for name, text in THEIRS[agent].items()})
    before = contents(user)
    setup(agent)
    for name, theirs in THEIRS[agent].items():
        text, read = (user / name).read_text("utf-8-sig"), READERS[(user / name).suffix]
        assert "/opt/my tools/anchorline" in text
        assert holds(read(text), read(theirs))
    assert setup(agent) == []
    setup(agent, remove=True)
    assert contents(user) == before


@pytest.mark.parametrize("agent", AGENTS)
def test_a_moved_program_is_replaced_and_removal_leaves_nothing(user, agent):
    setup(agent)
    setup(agent, Launch(("/usr/bin/python3", "-m", "anchorline.cli"), LAUNCH.variables))
    assert not any(b"my tools" in content for content in contents(user).values())
    setup(agent, remove=True)
    assert list(user.iterdir()) == []


def test_removal_keeps_a_folder_that_a_variable_names(user, monkeypatch):
    monkeypatch.setenv("CODEX_HOME", "~/work/codex")
    setup("codex", CODEX_HOME="~/work/codex")
    setup("codex", remove=True, CODEX_HOME="~/work/codex")
    assert list((user / "work/codex").iterdir()) == []


@pytest.mark.parametrize(
    ("agent", "platform", "variables", "written"),
    [
        ("gemini", "linux", ["GEMINI_CLI_HOME"], "x/.gemini/settings.json"),
        ("opencode", "darwin", [], ".config/opencode/opencode.json"),
        ("opencode", "linux", ["XDG_CONFIG_HOME"], "x/opencode/opencode.json"),
        ("opencode", "linux", ["XDG_CONFIG_HOME", "OPENCODE_CONFIG_DIR"], "x/plugins/anchorline.js"),
        ("copilot", "linux", ["XDG_CONFIG_HOME"], "x/Code/User/mcp.json"),
        ("copilot", "darwin", ["XDG_CONFIG_HOME"], "Library/Application Support/Code/User/mcp.json"),
        ("copilot", "linux", ["VSCODE_PORTABLE"], "x/user-data/User/mcp.json"),
        ("copilot", "linux", ["COPILOT_HOME"], "x/hooks/anchorline.json"),
    ],
)
def test_files_go_where_the_agent_looks(user, monkeypatch, agent, platform, variables, written):
    monkeypatch.setattr(sys, "platform", platform)
    setup(agent, **dict.fromkeys(variables, str(user / "x")))
    assert b"/opt/my tools/anchorline" in contents(user)[written]


def test_each_vs_code_that_was_used_gets_the_server(user):
    folders = [VSCODE.replace("Code", "Code - Insiders"), ".vscode-server/data/User"]
    put(user, {f"{folder}/settings.json": "{}" for folder in folders})
    setup("copilot")
    assert {name for name in contents(user) if name.endswith("/mcp.json")} == {f"{name}/mcp.json" for name in folders}


def test_opencodes_entry_is_found_after_a_second_file_appears(user):
    setup("opencode")
    put(user, theirs := {".config/opencode/opencode.jsonc": b"{}"})
    assert setup("opencode") == []
    setup("opencode", remove=True)
    assert contents(user) == theirs


@pytest.mark.parametrize("agent", AGENTS)
def test_a_team_servers_address_reaches_tools_and_hooks_but_its_token_is_not_written(user, agent):
    setup(agent, Launch(("anchorline",), {"ANCHORLINE_URL": "https://notes.example"}), ANCHORLINE_TOKEN="secret-token")
    written = b"".join(contents(user).values()).decode()
    assert re.search(r'ANCHORLINE_URL"?(:| =) "?https://notes.example', written)
    assert "ANCHORLINE_URL=https://notes.example" in written and "secret-token" not in written
    assert agent != "gemini" or '"ANCHORLINE_TOKEN": "${ANCHORLINE_TOKEN:-}"' in written
    setup(agent, Launch(("anchorline",), {}))
    assert b"notes.example" not in b"".join(contents(user).values())


def test_what_the_user_added_to_our_entries_stays(user):
    ours, theirs = {"command": "anchorline hook claude"}, {"command": "say done"}
    state = {"mcpServers": {"anchorline": {"command": "old", "env": {"DEBUG": "1"}}}}
    hooks = {"hooks": {"Stop": [{"hooks": [ours, theirs]}]}}
    put(user, {".claude.json": json.dumps(state), ".claude/settings.json": json.dumps(hooks)})
    setup("claude")
    server = json.loads((user / ".claude.json").read_text())["mcpServers"]["anchorline"]
    assert (server["command"], server["env"]) == (LAUNCH.program[0], {"DEBUG": "1", **LAUNCH.variables})
    setup("claude", remove=True)
    assert json.loads((user / ".claude/settings.json").read_text()) == {"hooks": {"Stop": [{"hooks": [theirs]}]}}


@pytest.mark.parametrize(
    "text",
    [
        "",
        "# Nothing yet.",
        "mcp_servers:\nplugins:\n  enabled:\n",
        "mcp_servers: {}\nplugins: {enabled: [a]}  # Short.\n",
        "plugins:\n  enabled: []\n  disabled: []",
        "---\nbase: &base\n  command: x\nmcp_servers:\n  db: *base\nlast: 1\n",
    ],
)
def test_yaml_in_other_shapes(user, text):
    put(user, {".hermes/config.yaml": text})
    setup("hermes")
    written = (user / ".hermes/config.yaml").read_text()
    assert yaml.safe_load(written)["plugins"]["enabled"][-1] == "anchorline"
    assert yaml.safe_load(written)["mcp_servers"]["anchorline"]["args"] == ["mcp"]
    assert written.count("#") == text.count("#")
    setup("hermes", remove=True)
    assert not any(b"anchorline" in content for content in contents(user).values())


@pytest.mark.parametrize(
    "text",
    [
        'mcp_servers = { db = { command = "db" } }\n',
        'mcp_servers.db.command = "db"\n[tui]\nbell = true',
        "[mcp_servers] # None yet.\n",
        '[mcp_servers."anchorline"]\ncommand = "old"\n[mcp_servers.db]\ncommand = "db"\n',
        '[mcp_servers.anchorline]\nargs = [\n  "mcp",\n]\n\n# Mine.\n[tui]\nbell = true\n',
    ],
)
def test_toml_in_other_shapes(user, text):
    put(user, {".codex/config.toml": text})
    setup("codex")
    server = tomllib.loads((user / ".codex/config.toml").read_text())["mcp_servers"]["anchorline"]
    assert (server["command"], server["env"]) == (LAUNCH.program[0], LAUNCH.variables)
    setup("codex", remove=True)
    left = (user / ".codex/config.toml").read_text()
    assert "anchorline" not in left
    assert [left.count(theirs) for theirs in ("#", "db", "bell")] == [
        text.count(theirs) for theirs in ("#", "db", "bell")
    ]


@pytest.mark.parametrize(
    ("agent", "name", "content", "cause"),
    [
        ("claude", ".claude/settings.json", '{\n"a": 1\n"b": 2}', "line 3: a comma"),
        ("claude", ".claude/settings.json", '{"hooks": {"Stop": {}}}', "hooks.Stop is not a list"),
        ("claude", ".claude/settings.json", "[]", "not hold a table"),
        ("claude", ".claude/settings.json", "[" * 100_000, "cannot be edited safely"),
        ("claude", ".claude/settings.json", "{}".encode("utf-16"), "not in UTF-8"),
        ("codex", ".codex/config.toml", "a = 1\nb = \n", "line 2"),
        ("hermes", ".hermes/config.yaml", "a: 1\n b: 2\n", "line 2"),
        ("hermes", ".hermes/config.yaml", "a: &list [x]\nplugins:\n  enabled: *list\n", "config.yaml"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_file_that_cannot_be_merged_stops_everything(user, agent, name, content, cause):
    put(user, {name: content})
    before = contents(user)
    with pytest.raises(InvalidInput, match=cause):
        setup(agent)
    assert contents(user) == before


def test_links_and_modes_are_kept(user):
    put(user, {"dotfiles/claude.json": "{}"})
    (user / "dotfiles/claude.json").chmod(0o640)
    (user / ".claude.json").symlink_to("dotfiles/claude.json")
    setup("claude")
    assert (user / ".claude.json").is_symlink()
    assert (user / ".claude.json").stat().st_mode & 0o777 == 0o640
    assert "mcpServers" in (user / "dotfiles/claude.json").read_text()


WORDS = st.text('ab /*#"\\é,}', min_size=1, max_size=4)
VALUES = st.recursive(
    WORDS | st.integers() | st.none(), lambda inner: st.lists(inner) | st.dictionaries(WORDS, inner), max_leaves=4
)
FILLED = st.dictionaries(WORDS, VALUES, min_size=1, max_size=3)
WRITERS = [
    (".json", json.dumps),
    (".json", lambda value: json.dumps(value, indent=3).replace("\n", " // Why.\n")),
    (".yaml", yaml.safe_dump),
    (".yaml", lambda value: yaml.safe_dump(value, default_flow_style=None)),
]


@settings(max_examples=60, derandomize=True, deadline=None, database=None, phases=[Phase.generate])
@given(st.fixed_dictionaries({"z": VALUES}, optional={"servers": FILLED, "hooks": FILLED}), st.sampled_from(WRITERS))
def test_any_settings_come_back_as_they_were(tmp_path_factory, value, writer):
    path = tmp_path_factory.getbasetemp() / f"any{writer[0]}"
    path.write_text(text := writer[1](value))
    entries = [
        ServerEntry("servers", LAUNCH.server()),
        HookEntry("Stop", {"command": "anchorline hook pi"}),
        ListEntry(("on",)),
    ]
    write(plan([SettingsFile(path, entries)], remove=False))
    assert holds(READERS[writer[0]](path.read_text()), value)
    write(plan([SettingsFile(path, entries)], remove=True))
    assert path.read_text() == text


def test_the_command_shows_its_changes_and_writes_a_hook_that_runs(user, tmp_path):
    cli = Cli(tmp_path / "it's home", HOME=str(user), ANCHORLINE_TOKEN="secret-token", CODEX_HOME="")
    assert "+ mcp_servers.anchorline = " in cli("/", "setup", "codex", "--dry-run").out
    assert contents(user) == {}
    assert cli("/", "setup", "codex", "--json").json["written"]
    assert "already connected" in cli("/", "setup", "codex").out
    assert not any(b"secret-token" in content for content in contents(user).values())
    (group,) = json.loads((user / ".codex/hooks.json").read_text())["hooks"]["Stop"]
    cli.home.mkdir()
    subprocess.run(group["hooks"][0]["command"], shell=True, input=b"{", env={"PATH": os.defpath}, check=True)
    assert "not JSON" in (cli.home / "hooks.log").read_text()
