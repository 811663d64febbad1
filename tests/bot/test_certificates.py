"""Outgoing connections to a real TLS server on loopback, whose certificate comes from a private authority."""

import ssl
from contextlib import closing
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from types import SimpleNamespace

import pytest
from anchorline.client import proxy, remote
from anchorline.core.errors import Unavailable
from anchorline.service import model_apis
from anchorline.service.http_clients import HttpClients
from anchorline.service.recall.traces import Traces
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from forge_stand_ins import GitHub, Server
from harness import until
from note_harness import mail, refund, send


@pytest.fixture(scope="module")
def authority(tmp_path_factory):
    """The authority's certificate file, and the context of a server that it has certified."""
    folder, now, pem = tmp_path_factory.mktemp("tls"), datetime.now(UTC), serialization.Encoding.PEM
    keys = {name: ec.generate_private_key(ec.SECP256R1()) for name in ("authority", "server")}
    names = {name: x509.Name.from_rfc4514_string(f"CN={name}") for name in keys}
    extensions = {
        "authority": x509.BasicConstraints(ca=True, path_length=None),
        "server": x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]),
    }
    for number, (name, key) in enumerate(keys.items(), 1):
        valid = (now - timedelta(1), now + timedelta(1))
        builder = x509.CertificateBuilder(names["authority"], names[name], key.public_key(), number, *valid)
        certificate = builder.add_extension(extensions[name], critical=False).sign(keys["authority"], hashes.SHA256())
        (folder / name).write_bytes(certificate.public_bytes(pem))
    secret = keys["server"].private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    (folder / "key").write_bytes(secret)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "server", folder / "key")
    return folder / "authority", context


@pytest.fixture
def tell_git(authority, monkeypatch, tmp_path):
    for name in ("GIT_SSL_CAINFO", "GIT_SSL_CAPATH", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(settings := tmp_path / "gitconfig"))
    return lambda url: settings.write_text(f'[http "{url}"]\nsslCAInfo = {authority[0]}\n')


@pytest.fixture
def forge(repo, authority, tell_git):
    with closing(GitHub(repo, tls=authority[1])) as stand_in:
        tell_git(stand_in.url)
        yield stand_in


@pytest.fixture
def server(authority):
    with closing(Server(tls=authority[1])) as running:
        running.interfere = lambda _: (200, {}, {})
        yield running


def test_the_bot_trusts_what_git_trusts_and_says_when_it_does_not(shop, tell_git):
    shop.push(mail(send(retries=5), refund()))
    assert shop.note in shop.body()
    tell_git("https://elsewhere.example")
    shop.ask_for("pull_request", 1)
    until(lambda: "certificate is not trusted (unable to get local issuer certificate)" in str(shop.problems()))


def test_so_do_the_clients_of_models_and_of_a_teams_server(server, tell_git, authority, monkeypatch):
    requests = [
        lambda: model_apis.post(server.url, {}, {}),
        lambda: remote.post(server.url, "v1/status", {}, b"{}", 60).read(),
        lambda: proxy.post(server.url, "/v1/status", {}, b"{}", 60).read(),
    ]
    for request in requests:
        with pytest.raises(Unavailable, match="unable to get local issuer certificate"):
            request()
    monkeypatch.setenv("GIT_SSL_CAINFO", str(authority[0]))
    for request in requests:
        request()
    assert len(server.requests) == len(requests)


def test_an_authority_that_git_has_for_one_repository_serves_its_forges_api(server, tell_git):
    tell_git(repository := f"{server.url}/team/shop.git")
    with closing(HttpClients()) as clients:
        assert clients.to(server.url, repository).get(server.url).is_success


def test_traces_reach_a_collector_that_git_trusts(server, tell_git):
    tell_git(server.url)
    with closing(Traces(SimpleNamespace(traces_url=f"{server.url}/v1/traces", traces_headers=()))) as traces:
        traces.send_recall(None, 0, "How long?", [], answerable=False)
    assert [request.path for request in server.requests] == ["/v1/traces"]


def test_other_failures_name_their_cause():
    with closing(Server()) as plain, pytest.raises(Unavailable, match="the TLS handshake failed"):
        model_apis.post(plain.url.replace("http:", "https:"), {}, {})
    with pytest.raises(Unavailable, match="connection refused"):
        model_apis.post(plain.url, {}, {})
