"""The real Claude Code and Codex with Anchorline's tools and hooks, against a scripted model."""

from contextlib import closing

import pytest
from agent_harness import Sandbox
from model_stand_in import Call


@pytest.fixture(scope="module")
def sandbox(tmp_path_factory):
    with closing(Sandbox(tmp_path_factory.mktemp("agents"))) as made:
        yield made


def test_an_agent_has_only_loopback_and_none_of_our_variables(sandbox, repo, monkeypatch):
    monkeypatch.setenv("OF_THE_DEVELOPER", "1")
    look = Call("Bash", {"command": "cat /proc/net/route; env"})
    prompt = sandbox.model.script("Look around", look, "Done.")
    assert sandbox.claude(repo, "-p", prompt, "--allowedTools", "Bash").out == "Done.\n"
    routes = [line for line in look.result.splitlines() if "\t" in line]
    assert [line.split()[0] for line in routes] == ["Iface"]
    assert f"HOME={sandbox.user_home}" in look.result
    assert "OF_THE_DEVELOPER" not in look.result
