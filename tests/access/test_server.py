"""Trust, over real sockets."""

import json
import re
from contextlib import contextmanager

import httpx
import pytest
from anchorline.api.app import create_app
from anchorline.api.dependencies import Lifetime
from anchorline.core import limits
from anchorline.service.rates import Rates
from fastapi.routing import iter_route_contexts
from harness import Cli, until
from starlette.testclient import TestClient

PASSWORD = "a long password"


@contextmanager
def serving(cli, *options):
    server = cli.start("/", "serve", "--port", "0", "--json", *options)
    try:
        url = json.loads(server.stdout.readline())["url"]
        with httpx.Client(base_url=url, timeout=120, trust_env=False) as http:
            yield server, url, http
    finally:
        cli.stop()
        cli.finish(server)


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


@pytest.fixture
def app(service):
    """The whole application with no socket, so that a test can choose the addresses and the limits."""

    def make(url="http://localhost", *, exposed=False, public_url=""):
        service.settings.public_url = public_url
        return TestClient(create_app(service.home, Lifetime("", False), exposed=exposed), url)

    return make


def test_a_team_from_its_first_token_to_an_offboarding(own_cli, make_repo, tmp_path):
    shop = make_repo("shop", {"till.py": "def total():\n    pass\n"})
    with serving(own_cli) as (_, url, http):
        assert http.post("/v1/index", json={"checkout": str(shop.path)}).status_code == 401
        own_cli(shop, "index")
        token = own_cli("/", "token", "create", "ci", "--read", "team", "--repo", "shop")
        assert (token.out.count("\n"), token.err) == (1, "")
        assert http.get("/healthz").status_code == 200
        for route in ("/v1/whoami", "/v1/uploads", "/v1/nothing", "/mcp", "/openapi.json"):
            refused = http.post(route)
            assert (refused.status_code, refused.headers["www-authenticate"]) == (401, "Bearer")

        code = own_cli("/", "user", "invite", "dev", "--write", "team", "--repo", "shop").out.strip()
        laptop = Cli(own_cli.home, ANCHORLINE_URL=url)
        laptop.environment["ANCHORLINE_TOKEN"] = laptop("/", "join", code, stdin=f"{PASSWORD}\r\n").out
        checkout = shop.clone(tmp_path / "laptop")
        note = laptop(checkout, "note", "add", "It rounds up.", "--on", "total", "--namespace", "team", "--json").json
        assert note["author"] == "dev"

        def tool(name, **arguments):
            message = {"id": 1, "method": "tools/call", "params": {"name": name, "arguments": arguments}}
            return http.post("/mcp", json=message, headers=bearer(token.out.strip())).json()["result"]["content"][0]

        assert "It rounds up." in tool("show", repo="shop", symbol="total")["text"]
        assert "takes the role admin" in tool("show", checkout=str(shop.path), symbol="total")["text"]

        own_cli("/", "user", "remove", "dev")
        assert "needs a valid token" in laptop("/", "whoami", ok=False).err
        own_cli("/", "token", "revoke", "ci")
        assert [http.post("/v1/whoami", headers=h).status_code for h in ({}, bearer(token.out.strip()))] == [401, 401]
        assert "unauthorized" in own_cli("/", "audit", "--failed").out


def test_another_address_needs_a_token_from_the_start(own_cli):
    with serving(own_cli, "--host", "0.0.0.0") as (_, url, http):
        http.base_url = url.replace("0.0.0.0", "127.0.0.1")
        assert http.post("/v1/token_create", json={"name": "first"}).status_code == 401
        headers = bearer(own_cli("/", "token", "create", "first").out.strip()) | {"Host": "server:7777"}
        assert http.post("/v1/whoami", headers=headers).json()["name"] == "first"


def test_a_running_server_is_backed_up_and_restored(own_cli, tmp_path):
    def texts():
        return [note["text"] for note in own_cli("/", "note", "list", "--json").json["notes"]]

    with serving(own_cli) as (server, _, _):
        own_cli("/", "note", "add", "Deploy on Mondays.")
        token = own_cli("/", "token", "create", "ci").out.strip()
        assert own_cli(tmp_path, "backup", "saved.tar.gz", "--json").json["notes"] == 1
        own_cli("/", "note", "add", "Coffee is free.")
        own_cli(tmp_path, "restore", "saved.tar.gz")
        url = json.loads(server.stdout.readline())["url"]
        assert texts() == ["Deploy on Mondays."]
        until(lambda: httpx.post(f"{url}/v1/whoami", headers=bearer(token), trust_env=False, timeout=120).is_success)


@pytest.mark.parametrize("headers", [{}, {"X-Forwarded-For": "192.0.2.1"}, bearer("old")])
def test_the_port_of_a_new_home_is_closed_even_on_loopback(app, headers):
    assert app().post("/v1/whoami", headers=headers).status_code == 401


def test_every_route_is_public_on_purpose_or_refuses_a_stranger(app):
    http = app()
    http.app.get("/added-without-thought")(lambda: "secret")
    reached = set()
    for route in iter_route_contexts(http.app.routes):
        for method in route.methods:
            response = http.request(method, re.sub("{.*}", "x", route.path))
            if "needs a valid token" not in response.text:
                reached.add(route.path)
            assert http.request(method, response.url, headers={"Host": "other.invalid"}).status_code == 403
    assert reached == {
        "/healthz",
        "/readyz",
        "/sign-in",
        "/join",
        "/assets/{rest:path}",
        "/v1/session",
        "/v1/webhooks/{name}",
    }


@pytest.mark.parametrize(
    ("method", "path", "status"),
    [
        ("GET", "/docs", 404),
        ("GET", "/redoc", 404),
        ("GET", "/nothing/", 404),
        ("GET", "/mcp", 405),
        ("GET", "/metrics/", 307),
        ("HEAD", "/metrics", 200),
    ],
)
def test_only_a_known_caller_learns_which_routes_exist(app, call, method, path, status):
    http, admin = app(), bearer(call("token_create", name="ci", role="admin")["token"])
    assert http.request(method, path, follow_redirects=False).status_code == 401
    response = http.request(method, path, headers=admin, follow_redirects=False)
    assert response.status_code == status
    assert response.headers.get("location") == ("http://localhost/metrics" if status == 307 else None)


def test_behind_a_proxy_only_the_public_host_and_origin_pass(app, call):
    http = app("http://notes.example", public_url="https://Notes.example:443/")
    assert http.post("/v1/whoami").status_code == 401
    http.headers.update(bearer(call("token_create", name="ci")["token"]))
    for headers, status in (
        ({}, 200),
        ({"Origin": "https://notes.example"}, 200),
        ({"Origin": "https://notes.example", "Host": "127.0.0.1:7777"}, 200),
        ({"Origin": "https://other.example"}, 403),
        ({"Host": "example"}, 403),
    ):
        assert http.post("/v1/whoami", headers=headers).status_code == status


def test_a_browsers_cookie_counts_only_from_the_servers_own_pages(app, call):
    http, own = app("https://notes.example", public_url="https://notes.example"), {"Origin": "https://notes.example"}
    call("join", code=call("user_invite", name="dev")["code"], password=PASSWORD)
    assert http.post("/v1/session", json={"name": "dev", "password": "wrong"}).status_code == 401
    cookie = http.post("/v1/session", json={"name": "dev", "password": PASSWORD}).headers["set-cookie"]
    assert {"HttpOnly", "Secure", "SameSite=lax"} <= set(cookie.split("; "))
    assert http.post("/v1/whoami", headers=own).json()["name"] == "dev"
    assert http.post("/v1/whoami").status_code == 401
    assert http.post("/v1/whoami", headers={"Origin": "https://notes.example:8443"}).status_code == 403
    http.delete("/v1/session", headers=own)
    assert http.post("/v1/whoami", headers=own | {"Cookie": cookie.partition(";")[0]}).status_code == 401
    ticket = call("browser_ticket")
    assert [http.post("/v1/session", json=ticket).status_code for _ in range(2)] == [200, 401]
    assert http.post("/v1/whoami", headers=own).json()["name"] == "owner"


def test_floods_are_cut_short_and_lock_nobody_else_out(app, service, call, monkeypatch):
    monkeypatch.setattr(limits, "REQUESTS_PER_MINUTE", 1)
    monkeypatch.setattr(limits, "REFUSALS_PER_MINUTE", 1)
    service.home.rates = Rates()
    http, (one, other) = app(), (bearer(call("token_create", name=name)["token"]) for name in ("one", "other"))
    assert [http.post("/v1/whoami", headers=bearer("old")).status_code for _ in range(3)] == [401, 429, 429]
    assert [http.post("/v1/whoami", headers=headers).status_code for headers in (one, one, other)] == [200, 429, 200]
    assert 0 < int(http.post("/v1/whoami", headers=one).headers["retry-after"]) <= 60
    assert len(call("audit_log", failed=True)["entries"]) == 3
    assert http.post("/v1/sign_in", content=b" " * (limits.ANONYMOUS_REQUEST_BYTES + 1)).status_code == 413
