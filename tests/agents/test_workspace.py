"""The MCP server that VS Code starts in the home folder."""

import json
import os
from concurrent.futures import ThreadPoolExecutor

import pytest
from anchorline.cli.agents.mcp import relay
from anchorline.client import Client


@pytest.fixture
def editor(served_cli, tmp_path, monkeypatch):
    """Return a function that sends messages to a relay in the home folder, and returns the next one from it."""
    monkeypatch.setenv("HOME", str(tmp_path))
    pipes = [os.fdopen(end, mode) for _ in range(2) for end, mode in zip(os.pipe(), ("rb", "wb"), strict=True)]
    incoming, requests, replies, outgoing = pipes

    def send(*messages):
        requests.writelines(json.dumps({"jsonrpc": "2.0"} | message).encode() + b"\n" for message in messages)
        requests.flush()
        return json.loads(replies.readline())

    with incoming, replies, outgoing, ThreadPoolExecutor(1) as thread, requests:
        thread.submit(relay, Client(tmp_path, home=served_cli.home), incoming, outgoing)
        yield send


def test_tools_are_about_the_editors_first_root(editor, make_repo):
    about = {
        "protocolVersion": "2025-11-25",
        "capabilities": {"roots": {}},
        "clientInfo": {"name": "a", "version": "1"},
    }
    editor({"id": 1, "method": "initialize", "params": about})
    for name, notification in (("first shop", "initialized"), ("second", "roots/list_changed")):
        repo = make_repo(name, {"till.py": f"def total():\n    return {name!r}\n"})
        call = {"id": 2, "method": "tools/call", "params": {"name": "show", "arguments": {"symbol": "total"}}}
        asked = editor({"method": f"notifications/{notification}"}, call)
        assert asked["method"] == "roots/list"
        reply = editor({"id": asked["id"], "result": {"roots": [{"uri": repo.path.as_uri()}]}})
        assert repr(name) in reply["result"]["content"][0]["text"]
