"""How the client reaches a server at a URL: proxies, redirects, silence and broken answers. All is on loopback."""

import json
import os
import socket
import threading
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from anchorline.client import Client
from anchorline.core import limits
from anchorline.core.errors import InvalidInput, Unauthorized, Unavailable

ANSWER = b'HTTP/1.1 200 OK\r\nContent-Length: 12\r\n\r\n{"ok": true}'
STREAM = b"HTTP/1.1 200 OK\r\nContent-Type: application/x-ndjson\r\nTransfer-Encoding: chunked\r\n\r\n"


def chunk(value):
    line = json.dumps(value).encode() + b"\n"
    return b"%x\r\n%b\r\n" % (len(line), line)


@pytest.fixture(autouse=True)
def only_loopback(monkeypatch):
    """Every name resolves to 127.0.0.1, and no proxy is set."""
    resolve = socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda host, *rest: resolve("127.0.0.1", *rest))
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.fixture
def serve():
    """Starts a server that records each request, and writes `replies`: bytes, or an event to wait for."""
    with ExitStack() as stack:

        def start(*replies, reads_body=True):
            class Handler(BaseHTTPRequestHandler):
                def do_POST(self):
                    body = self.rfile.read(int(self.headers.get("Content-Length", 0))) if reads_body else b""
                    server.seen.append((self.requestline.rpartition(" ")[0], self.headers["Authorization"], body))
                    for reply in replies:
                        self.wfile.write(reply) if isinstance(reply, bytes) else reply.wait(60)

                do_CONNECT = do_GET = do_POST

            server = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Handler))
            server.seen, server.port = [], server.server_port
            server.url = f"http://127.0.0.1:{server.port}"
            threading.Thread(target=server.serve_forever, args=(0.01,)).start()
            stack.callback(server.shutdown)
            for reply in replies:
                if isinstance(reply, threading.Event):
                    stack.callback(reply.set)
            return server

        yield start


@pytest.fixture
def client(tmp_path):
    return lambda url, **options: Client(home=tmp_path, url=url, token="secret", **options)


@pytest.fixture(params=["direct", "through a proxy"])
def reach(request, client, monkeypatch):
    """Makes a client whose requests arrive at `server`, which plays either the server itself or the proxy."""

    def make(server, **options):
        if request.param == "through a proxy":
            monkeypatch.setenv("http_proxy", server.url)
        return client(f"http://team.test:{server.port}", **options)

    return make


def test_requests_go_through_the_proxy_unless_no_proxy_names_the_host(serve, client, monkeypatch):
    proxy, server = serve(ANSWER), serve(ANSWER)
    url = f"http://team.test:{server.port}/under"
    monkeypatch.setenv("HTTP_PROXY", proxy.url)
    assert client(url).call("whoami") == {"ok": True}
    assert (proxy.seen, server.seen) == ([(f"POST {url}/v1/whoami", "Bearer secret", b"{}")], [])
    monkeypatch.setenv("NO_PROXY", "other.test,team.test")
    client(url).call("whoami")
    assert (len(proxy.seen), server.seen) == (1, [("POST /under/v1/whoami", "Bearer secret", b"{}")])


def test_https_is_tunnelled_so_that_the_proxy_never_sees_the_token(serve, client, monkeypatch):
    proxy = serve(b"HTTP/1.1 403 Forbidden\r\n\r\n")
    monkeypatch.setenv("HTTPS_PROXY", proxy.url)
    with pytest.raises(Unavailable, match="403 Forbidden") as raised:
        client(f"https://team.test:{proxy.port}").call("whoami")
    assert proxy.seen == [(f"CONNECT team.test:{proxy.port}", None, b"")]
    assert "proxy" in raised.value.hint


@pytest.mark.parametrize(
    "host", ["127.0.0.1", "127.8.0.1", "127.1", "LocalHost", "app.localhost.", "[::1]", "[::ffff:127.0.0.1]", "0.0.0.0"]
)
def test_this_machine_is_never_reached_through_a_proxy(serve, client, monkeypatch, host):
    proxy, server = serve(ANSWER), serve(ANSWER)
    monkeypatch.setenv("http_proxy", proxy.url)
    client(f"http://{host}:{server.port}").call("whoami")
    assert (len(proxy.seen), len(server.seen)) == (0, 1)


@pytest.mark.parametrize("status", [301, 302, 303, 307, 308])
def test_a_redirect_is_not_followed(serve, reach, status):
    other = serve(ANSWER)
    server = serve(f"HTTP/1.1 {status} Moved\r\nLocation: {other.url}/v1/whoami\r\nContent-Length: 0\r\n\r\n".encode())
    with pytest.raises(Unavailable, match=f"HTTP status {status}"):
        reach(server).call("whoami")
    assert other.seen == []


@pytest.mark.parametrize("start", [b"", ANSWER[:-3], STREAM + chunk({"row": 1})])
@pytest.mark.parametrize(("operation", "limit"), [("whoami", "ANSWER_SECONDS"), ("index", "SLOW_ANSWER_SECONDS")])
def test_a_stalled_server_is_given_up(serve, reach, monkeypatch, start, operation, limit):
    monkeypatch.setattr(limits, limit, 0.2)
    with pytest.raises(Unavailable, match="has sent nothing"):
        reach(serve(start, threading.Event())).call(operation)


def test_a_handshake_that_stalls_is_given_up(client, monkeypatch):
    monkeypatch.setattr(limits, "CONNECT_SECONDS", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        monkeypatch.setenv("https_proxy", f"http://{address}")
        for url in (f"https://{address}", "https://team.test"):
            with pytest.raises(Unavailable, match=r"Cannot reach.*timed out"):
                client(url).call("whoami")


def test_index_outlasts_the_other_limits_and_reports_progress_as_it_comes(serve, reach, monkeypatch):
    monkeypatch.setattr(limits, "ANSWER_SECONDS", 0.05)
    monkeypatch.setattr(limits, "CONNECT_SECONDS", 0.3)
    finished, event = threading.Event(), {"event": "progress", "stage": "parsing", "done": 1, "total": 2}
    server = serve(STREAM + chunk(event), finished, chunk({"ok": True}) + b"0\r\n\r\n")
    timer = threading.Timer(0.6, finished.set)
    assert reach(server, progress=lambda *_: timer.start()).call("index") == {"ok": True}
    assert finished.is_set()


@pytest.mark.parametrize("reply", [b"", b"nonsense\r\n", ANSWER[:-3], STREAM + chunk({"row": 1})])
def test_an_answer_that_is_cut_short_is_an_error(serve, reach, reply):
    with pytest.raises(Unavailable, match="stopped before"):
        list(reach(serve(reply)).rows("export_notes"))


def test_a_file_is_uploaded_and_an_early_refusal_is_heard(serve, reach, tmp_path):
    (file := tmp_path / "large").write_bytes(content := b"x" * 20_000_000)
    server = serve(b'HTTP/1.1 200 OK\r\n\r\n{"upload": "u1"}')
    assert (reach(server).upload(file), server.seen[0][2] == content) == ("u1", True)
    error = b'{"error": {"code": "unauthorized"}}'
    refusal = b"HTTP/1.1 401 No\r\nContent-Length: %d\r\n\r\n%b" % (len(error), error)
    with pytest.raises(Unauthorized):
        reach(serve(refusal, reads_body=False)).upload(file)


def test_a_wrong_address_is_named_but_never_a_password(serve, client, monkeypatch):
    for url in ("team.test", "ftp://team.test", "http://me:word@team.test", "http://team.test:port"):
        with pytest.raises(InvalidInput, match="must look like"):
            client(url).call("whoami")
    for proxy in ("http:/me:hunter2@proxy.test", "http://me:hunter2"):
        monkeypatch.setenv("http_proxy", proxy)
        with pytest.raises(Unavailable, match="malformed") as raised:
            client(f"http://team.test:{serve(ANSWER).port}").call("whoami")
        assert "hunter2" not in raised.value.message
