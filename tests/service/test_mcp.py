"""Both MCP transports, with the official client."""

import asyncio
import json

import pytest
from anchorline.api.mcp_tools import tools
from mcp import Client, MCPError, StdioServerParameters

FILES = {"till.py": "def total():\n    pass\n\ndef settle():\n    total()\n"}


@pytest.mark.parametrize("mode", ["auto", "legacy"])
@pytest.mark.parametrize("transport", ["stdio", "http"])
def test_tools_answer_and_explain_their_errors(served_cli, make_repo, transport, mode):
    repo = make_repo("shop", FILES)
    if transport == "stdio":
        program, *arguments = served_cli.command(repo, "mcp")
        server, where = StdioServerParameters(command=program, args=arguments, env=served_cli.environment), {}
    else:
        server, where = f"{served_cli.url}/mcp", {"repo": served_cli(repo, "index", "--json").json["repo"]}

    async def talk():
        async with Client(server, mode=mode) as client:
            assert (client.protocol_version >= "2026") == (mode == "auto")
            listed = {tool.name: tool for tool in (await client.list_tools()).tools}
            assert listed.keys() == tools().keys()
            assert listed["callers"].annotations.read_only_hint
            assert listed["callers"].input_schema["required"] == ["symbol"]
            found = await client.call_tool("callers", {"symbol": "total", **where})
            assert not found.is_error
            assert "settle" in found.content[0].text
            for arguments, cause in (({"symbol": "totl"}, "total"), ({"symbol": 1}, "`symbol`")):
                refused = await client.call_tool("callers", arguments | where)
                assert refused.is_error
                assert cause in refused.content[0].text
            with pytest.raises(MCPError, match="no tool called"):
                await client.call_tool("index", {})

    asyncio.run(talk())


def test_stdio_outlives_bad_lines(cli):
    lines = ["not json", "", "[1]", '{"method": "notifications/initialized"}', '{"id": 1, "method": "what"}']
    out = cli("/", "mcp", stdin="\n".join([*lines, '{"jsonrpc": "2.0", "id": 2, "method": "ping"}'])).out
    replies = [(reply["id"], reply.get("error", {}).get("code")) for reply in map(json.loads, out.splitlines())]
    assert sorted(replies, key=str) == [(1, -32601), (2, None), (None, -32600), (None, -32700)]
