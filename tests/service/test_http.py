"""The HTTP routes, the SDK, and checkouts that reach the server by its URL."""

import json
from http.client import HTTPConnection

import httpx
import jsonschema
import pytest
from anchorline.api.operations.table import operations
from anchorline.client import Client
from anchorline.core import limits
from anchorline.core.errors import NotFound
from harness import Cli

FILES = {"till.py": "def total():\n    pass\n\ndef pay():\n    total()\n"}


@pytest.fixture
def http(served_cli):
    with httpx.Client(
        base_url=served_cli.url,
        headers={"Authorization": f"Bearer {served_cli.token}"},
        timeout=120,
        trust_env=False,
        verify=False,
    ) as client:
        yield client


def test_openapi_describes_every_operation_and_its_real_answer(http, make_repo):
    assert http.get("/healthz").json() == {"status": "ok"}
    document = http.get("/openapi.json").json()
    assert {f"/v1/{name}" for name in operations()} < document["paths"].keys()
    checkout = str(make_repo("shop", FILES).path)
    for name, fields in (("index", {}), ("status", {}), ("callers", {"symbol": "total"})):
        schema = document["paths"][f"/v1/{name}"]["post"]["responses"]["200"]["content"]["application/json"]["schema"]
        answer = http.post(f"/v1/{name}", json={"checkout": checkout, **fields}).raise_for_status().json()
        jsonschema.validate(answer, schema | {"components": document["components"]})


@pytest.mark.parametrize(
    ("route", "body", "status", "cause"),
    [
        ("/v1/stats", "{}", 404, "no operation called 'stats'"),
        ("/v2/status", "{}", 404, "no route"),
        ("/v1/status", "{", 400, "not valid JSON"),
        ("/v1/status", b'{"repo": "\xff"}', 400, "not valid JSON"),
        ("/v1/status", "[" * 10_000, 400, "not valid"),
        ("/v1/status", '{"repos": "shop"}', 400, "unknown field `repos`"),
        ("/v1/status", '{"repo": 1}', 400, "The field `repo`"),
        ("/v1/status", json.dumps({"at": "x" * 2_000}), 400, "at most 1000 characters"),
        ("/v1/status", '{"checkout": "shop"}', 400, "must be absolute"),
        ("/v1/index", '{"scip": "../notes.sqlite"}', 404, "no such upload"),
        ("/v1/stop", "", 403, "only through its socket"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_request_gets_one_clear_sentence(http, route, body, status, cause):
    response = http.post(route, content=body)
    assert response.status_code == status
    assert cause in response.json()["error"]["message"]


@pytest.mark.parametrize("headers", [{"Host": "site.example"}, {"Origin": "http://site.example"}, {"Origin": "null"}])
def test_a_foreign_host_or_origin_is_refused(http, served_cli, headers):
    assert [http.post(route, headers=headers).status_code for route in ("/v1/list_repositories", "/mcp")] == [403, 403]
    assert http.post("/v1/list_repositories", headers={"Origin": served_cli.url}).status_code == 200


@pytest.mark.parametrize(
    ("route", "limit"),
    [("/v1/status", limits.REQUEST_BYTES), ("/v1/uploads", limits.UPLOAD_BYTES), ("/v1/work/end", limits.RESULT_BYTES)],
)
def test_too_large_a_body_is_refused_unread(served_cli, route, limit):
    connection = HTTPConnection(served_cli.url.removeprefix("http://"))
    connection.request(
        "POST", route, headers={"Content-Length": limit + 1, "Authorization": f"Bearer {served_cli.token}"}
    )
    assert connection.getresponse().status == 413


def test_a_body_of_unstated_length_is_cut_off(http):
    blocks = (b" " * limits.MIB for _ in range(limits.REQUEST_BYTES // limits.MIB + 1))
    assert http.post("/v1/status", content=blocks).status_code == 413


def test_the_sdk_reports_progress_streams_rows_and_raises_errors(served_cli, make_repo):
    stages = []
    repo = make_repo("shop", FILES)
    client = Client(repo, home=served_cli.home, progress=lambda stage, done, total: stages.append(stage))
    assert client.index()["commit"] == repo.head
    assert "Parsing" in stages
    assert [row["name"] for row in client.callers("total")["callers"]] == ["pay"]
    assert [row["callee_name"] for row in client.export_calls()] == ["total"]
    repo.commit({"more.py": "x = 1\n"})
    with pytest.raises(NotFound) as refusal:
        client.callers("totl")  # This fails after the progress of catching up has begun to stream.
    assert "total" in refusal.value.candidates[0]


def test_a_laptop_sees_its_own_commits_and_edits_on_a_remote_server(served_cli, cli, make_repo, tmp_path):
    origin = make_repo("remote-shop", FILES)
    laptop, checkout = (
        Cli(cli.home, ANCHORLINE_URL=served_cli.url, ANCHORLINE_TOKEN=served_cli.token),
        origin.clone(tmp_path / "laptop"),
    )
    assert "does not know the repository" in laptop(checkout, "callers", "total", ok=False).err
    laptop(checkout, "index")

    def callers(*options):
        return [row["name"] for row in laptop(checkout, "callers", "total", "--json", *options).json["callers"]]

    checkout.commit({"unpushed.py": "from till import total\ndef unpushed():\n    total()\n"})
    checkout.write({"written.py": "from till import total\ndef written():\n    total()\n"})
    assert callers() == ["pay", "unpushed", "written"]
    assert callers("--committed") == ["pay", "unpushed"]
    assert callers("--at", "origin/main") == callers("--repo", "remote-shop") == ["pay"]
    assert laptop(checkout, "status", "--repo", "remote-shop", "--json").json["commit"] == origin.head
