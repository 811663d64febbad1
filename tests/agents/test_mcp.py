"""The MCP tools, the protocol, and both transports with the official client."""

import asyncio
import json
import re
import shutil

import httpx2
import pytest
from anchorline.api.mcp.messages import answer_message
from anchorline.api.mcp.tools import TOOLS, call_tool, list_tools
from harness import until
from jsonschema import Draft202012Validator
from mcp import Client, MCPError, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from mcp_types.methods import validate_server_result

TILL = """\
class Till:
    def total(self, rows):
        return sum(rows) * 100

class Kiosk(Till):
    pass

def settle(till: Till):
    return till.total([])
"""
FILES = {"till.py": TILL, "night.py": "from till import settle\n\ndef close():\n    settle(None)\n"}
META = {"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}}
HEADERS = {"mcp-protocol-version": "2026-07-28", "mcp-method": "tools/list"}


def connect(cli, repo, transport, mode="auto"):
    if transport == "http":
        url = f"{cli.url}/mcp?repo={cli(repo, 'index', '--json').json['repo']}"
        signed_in = httpx2.AsyncClient(headers={"Authorization": f"Bearer {cli.token}"}, timeout=120, trust_env=False)
        return Client(streamable_http_client(url, http_client=signed_in), mode=mode)
    program, *arguments = cli.command(repo, "mcp")
    return Client(StdioServerParameters(command=program, args=arguments, env=cli.environment), mode=mode)


async def use(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result
    return result.content[0].text


def test_the_tools_are_few_small_and_honest():
    listed = {tool["name"]: tool for tool in list_tools()}
    assert len(listed) <= 12
    assert len(json.dumps(list_tools()).encode()) <= 10_000
    for tool in listed.values():
        Draft202012Validator.check_schema(tool["inputSchema"])
        assert all("type" in field for field in tool["inputSchema"]["properties"].values())
    assert {name for name in listed if not listed[name]["annotations"]["readOnlyHint"]} == {"add_note", "review_note"}
    assert not any(tool["annotations"]["destructiveHint"] for tool in listed.values())


@pytest.mark.parametrize("mode", ["auto", "legacy"])
@pytest.mark.parametrize("transport", ["stdio", "http"])
def test_every_tool_answers_and_errors_explain_themselves(served_cli, make_repo, transport, mode):
    repo = make_repo(f"{transport}-{mode}", FILES)

    async def talk():
        async with connect(served_cli, repo, transport, mode) as client:
            assert (client.protocol_version >= "2026") == (mode == "auto")
            assert [tool.name for tool in (await client.list_tools()).tools] == list(TOOLS)
            note = (await use(client, "add_note", text="The bank wants cents", on=["Till.total"])).split()[2][:-1]
            noted = f"Till.total: [{note}] fresh, by "
            expected = [
                ("search", {"query": "total"}, "till.py:2-3 Till.total", noted),
                ("search", {"query": r"\* 10+", "regex": True}, "3 in Till.total: return sum", noted),
                ("show", {"symbol": "total", "path": ""}, "* 100", noted),
                ("show", {"path": "till.py"}, " 2-3 def total(self, rows)", noted),
                ("callers", {"symbol": "total", "depth": 2}, "night.py: close:4 (calls settle)", noted),
                ("related", {"symbol": "settle", "relation": "callees"}, "Till.total at till.py:2, from line 9", noted),
                ("related", {"symbol": "settle", "relation": "references"}, "night.py: ", "close:4"),
                ("related", {"symbol": "Till", "relation": "implementations"}, "class Kiosk at till.py:5"),
                ("related", {"symbol": "close", "relation": "path", "to": "total"}, "settle at till.py:9", noted),
                ("impact", {"symbol": "total"}, "till.py: settle:9", noted),
                ("history", {"symbol": "total"}, repo.head[:7]),
                ("recall", {"query": "what does the bank want"}, '"The bank wants cents"'),
                ("get", {"id": note}, '"The bank wants cents"'),
                ("list_notes", {"on": "till.py"}, "fresh on till.py:Till.total"),
                ("review_note", {"id": note, "action": "retire"}, "retired"),
            ]
            assert {tool for tool, *_ in expected} | {"add_note"} == TOOLS.keys()
            for tool, arguments, *pieces in expected:
                text = await use(client, tool, **arguments)
                assert all(piece in text for piece in pieces), text
            for tool, arguments, cause in (
                ("callers", {"symbol": "totl"}, "total"),
                ("callers", {"symbol": 1}, "`symbol`"),
                ("callers", {"symbol": "total", "tokens": "many"}, "`tokens`"),
                ("related", {"symbol": "total", "relation": "path"}, "`to`"),
                ("show", {}, "symbol or a path"),
            ):
                refused = await client.call_tool(tool, arguments)
                assert refused.is_error
                assert cause in refused.content[0].text
            with pytest.raises(MCPError, match="no tool called"):
                await client.call_tool("index", {})

    asyncio.run(talk())


@pytest.mark.parametrize(("writing", "reading"), [("stdio", "http"), ("http", "stdio")])
def test_a_finding_of_one_client_is_shown_to_another_as_changed(served_cli, make_repo, writing, reading):
    repo = make_repo(f"story-{writing}", FILES)

    async def talk():
        async with connect(served_cli, repo, writing) as first:
            await use(first, "add_note", text="`Till.total` multiplies by 100, since the bank wants cents")
        repo.commit({"till.py": TILL.replace("100", "1000")}, "Count in tenths of a cent")
        async with connect(served_cli, repo, reading) as second:
            shown = re.search(
                r"\[(\w+)\] changed, by .*the code now says 1000", await use(second, "show", symbol="total")
            )
            assert "Count in tenths of a cent" in await use(second, "list_notes", stale=True)
            await use(second, "review_note", id=shown[1], action="edit", text="It counts in tenths of a cent")
            assert f"[{shown[1]}] fresh" in await use(second, "callers", symbol="total")

    asyncio.run(talk())


def test_an_answer_names_its_commit_unless_that_is_the_callers(service, repo, call):
    indexed = repo.commit({"till.py": "def total(): ...\n"})
    name = call("index", repo)["repo"]
    repo.commit({"pay.py": "from till import total\ntotal()\n"})

    def first_line(where, **arguments):
        result = call_tool(service, TOOLS["callers"], {"symbol": "total"} | arguments, where)
        return result["content"][0]["text"].split("\n")[0]

    here = {"checkout": str(repo.path)}
    assert first_line({}, repo=name) == f"As of {indexed[:10]}, where main was last indexed."
    assert first_line(here, at="HEAD~") == f"As of {indexed[:10]}."
    assert first_line(here).startswith("1 call of")


def test_answers_keep_to_the_budget_and_their_pages_leave_nothing_out(service, repo, call):
    users = "".join(f"def user_with_a_long_name_{number}():\n    total()\n" for number in range(150))
    repo.commit({"till.py": f"def total():\n    return '{'é' * 2000}'\n{users}"})
    note = call("note_add", repo, text="word " * 2000, on=["total"])["id"]

    def text(tool, **arguments):
        result = call_tool(service, TOOLS[tool], arguments | {"tokens": 400}, {"checkout": str(repo.path)})
        answer = result["content"][0]["text"]
        assert len(answer.encode()) <= 400 * 3
        return answer

    for tool, arguments in (
        ("callers", {"symbol": "total"}),
        ("impact", {"symbol": "total"}),
        ("show", {"path": "till.py"}),
    ):
        found, offset = [], 0
        while offset is not None:
            page = text(tool, **arguments, offset=offset)
            found += map(int, re.findall(r"name_(\d+)", page))
            offset = int(more[1]) if (more := re.search(r"More: offset=(\d+)", page)) else None
        assert sorted(found) == list(range(150))
    assert "[Cut. The whole takes tokens=" in text("get", id=note)
    assert "[Cut." in text("show", symbol="total", offset=1)


@pytest.mark.parametrize(
    ("message", "headers", "status", "code"),
    [
        ({"method": "tools/list", "params": {"_meta": META}}, HEADERS, 200, None),
        ({"method": "tools/list", "params": {"_meta": META}}, {}, 400, -32020),
        ({"method": "tools/list", "params": {"_meta": META}}, HEADERS | {"mcp-method": "ping"}, 400, -32020),
        ({"method": "tools/list"}, HEADERS, 400, -32602),
        ({"method": "ping", "params": {"_meta": META}}, HEADERS | {"mcp-method": "ping"}, 404, -32601),
        ({"method": "tools/list"}, {"mcp-protocol-version": "1999-01-01"}, 400, -32022),
        ({"method": "tools/list"}, {"mcp-protocol-version": "2025-06-18"}, 200, None),
        ({"method": "prompts/list"}, {}, 200, -32601),
        ({"method": "ping", "id": None}, {}, 400, -32600),
    ],
)
def test_statuses_and_codes_are_those_of_the_specification(service, message, headers, status, code):
    answer = answer_message(service, json.dumps({"jsonrpc": "2.0", "id": 1} | message).encode(), headers)
    assert (answer[0], answer[1].get("error", {}).get("code")) == (status, code)


def test_the_handshake_agrees_on_a_version_and_batches_are_answered(service):
    asked = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", "2099-01-01")
    batch = [{"id": version, "method": "initialize", "params": {"protocolVersion": version}} for version in asked]
    _, replies = answer_message(service, json.dumps([*batch, {"method": "notifications/initialized"}]).encode(), {})
    assert [reply["result"]["protocolVersion"] for reply in replies] == [*asked[:-1], "2025-11-25"]


def test_stdio_outlives_bad_lines_and_drops_a_cancelled_call(own_cli):
    lines = ["not json", "", "7", '{"method": "notifications/initialized"}', '{"id": 1, "method": "what"}']
    lines += ['{"id": 3, "method": "ping"}', '{"method": "notifications/cancelled", "params": {"requestId": 3}}']
    out = own_cli("/", "mcp", stdin="\n".join([*lines, '[{"jsonrpc": "2.0", "id": 2, "method": "ping"}]'])).out
    replies = list(map(json.loads, out.splitlines()))
    replies.remove([{"jsonrpc": "2.0", "id": 2, "result": {}}])
    codes = [(reply.get("id", "absent"), reply["error"]["code"]) for reply in replies]
    assert sorted(codes, key=str) == [("absent", -32600), ("absent", -32700), (1, -32601)]


def test_stdio_follows_a_server_that_is_stopped_or_whose_home_is_deleted(own_cli, make_repo):
    # The socket of a home with so long a path lies elsewhere, and outlives it.
    own_cli.home /= "long" * 25
    own_cli.environment["ANCHORLINE_HOME"] = str(own_cli.home)
    repo = make_repo("kept", FILES)

    async def talk():
        async with connect(own_cli, repo, "stdio") as client:
            await use(client, "add_note", text="The bank wants cents")
            own_cli.stop()
            assert "cents" in await use(client, "list_notes")
            assert "cents" in await use(client, "list_notes")
            deleted = own_cli.server()
            shutil.rmtree(own_cli.home)
            await use(client, "add_note", text="Refunds take a fortnight")
            until(lambda: not deleted.is_running())

    asyncio.run(talk())
    assert [note["text"] for note in own_cli(repo, "note", "list", "--json").json["notes"]] == [
        "Refunds take a fortnight"
    ]


def test_the_error_for_bad_parameters_names_its_request(service):
    _, reply = answer_message(service, b'{"id": 7, "method": "tools/call", "params": {"name": 1}}', {})
    assert (reply["id"], reply["error"]["code"]) == (7, -32602)


@pytest.mark.parametrize(
    ("body", "named"),
    [(b"{", {}), (b"[]", {}), (b'{"id": null, "method": "ping"}', {}), (b'{"id": 7, "method": 1}', {"id": 7})],
)
def test_an_error_has_the_id_of_its_request_or_none_at_all(service, body, named):
    _, reply = answer_message(service, body, {})
    assert reply == {"jsonrpc": "2.0", **named, "error": reply["error"]}


def test_every_integer_of_every_tool_may_be_written_with_a_zero_fraction(service, repo, call):
    repo.commit(FILES)
    note = call("note_add", repo, text="The bank wants cents", on=["total"])["id"]
    required = {"symbol": "total", "query": "cents", "relation": "references", "id": note}

    def result(tool, arguments):
        params = {"name": tool, "arguments": arguments, "_meta": {"anchorline/where": {"checkout": str(repo.path)}}}
        return answer_message(service, json.dumps({"id": 1.0, "method": "tools/call", "params": params}).encode(), {})[
            1
        ]

    for tool in list_tools():
        fields = tool["inputSchema"]["properties"]
        if integers := [name for name in fields if fields[name]["type"] == "integer"]:
            given = {name: value for name, value in required.items() if name in fields}
            reply = result(tool["name"], given | dict.fromkeys(integers, 2.0))
            assert (repr(reply["id"]), reply["result"]["isError"]) == ("1", False), reply
    assert result("callers", {"symbol": "total", "depth": 2.5})["result"]["isError"]


@pytest.mark.parametrize("version", ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", "2026-07-28"])
def test_results_fit_the_official_packages_types_for_each_version(service, version):
    is_stateless = version >= "2026"
    requests = [("tools/list", {}), ("tools/call", {"name": "list_notes"}), ("tools/call", {"name": "show"})]
    requests += (
        [("server/discover", {})] if is_stateless else [("initialize", {"protocolVersion": version}), ("ping", {})]
    )
    for method, params in requests:
        message = {
            "jsonrpc": "2.0",
            "id": 1,
            "method": method,
            "params": params | {"_meta": META if is_stateless else {}},
        }
        headers = {"mcp-protocol-version": version, "mcp-method": method, "mcp-name": params.get("name", "")}
        _, reply = answer_message(service, json.dumps(message).encode(), headers)
        validate_server_result(method, version, json.loads(json.dumps(reply["result"])))
