"""Private repositories on a real Gitea. A stand-in plays GitHub's API for Apps."""

import json
import subprocess
import threading
from base64 import b64encode
from http.server import BaseHTTPRequestHandler, HTTPServer

import jwt
import pytest
from anchorline.core.errors import GitError, InvalidInput, Unavailable
from anchorline.memory.repositories import watches
from anchorline.service.repositories.fetching import fetch_pull_request
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from team_harness import program


@pytest.fixture
def command_lines(monkeypatch, tmp_path):
    """Those of every process that the service's git starts."""
    monkeypatch.setenv("GIT_TRACE", str(tmp_path / "trace"))
    return (tmp_path / "trace").read_text


def test_a_password_in_the_url_is_kept_apart(gitea, watch, fetch, call, indexed, service, shop, command_lines):
    project = gitea.publish(shop)
    url = gitea.clone_url(project)
    with pytest.raises(GitError) as refused:
        watch(url.replace("://", "://nobody:wrong-password@"))
    assert "wrong-password" not in str(refused.value)
    added = watch(shop.git("remote", "get-url", "origin"))
    assert (added["source"], added["watch"]["login"]) == (url, "token")

    shop.git("switch", "--quiet", "--create", "topic")
    head = shop.commit({"new.py": ""})
    shop.git("push", "--quiet", "origin", "topic")
    assert call("index", url=url, branch="topic")["commit"] == head
    number = gitea.api("POST", f"repos/{project}/pulls", {"title": "Add", "head": "topic", "base": "main"})["number"]
    assert fetch_pull_request(service.home, watches.named(service.database, "shop"), number) == head

    shown = command_lines() + json.dumps([added, call("status", "shop"), call("list_repositories")])
    assert "remote-http" in shown
    assert gitea.token not in shown
    assert b64encode(f"{gitea.user}:{gitea.token}".encode()).decode() not in shown
    with pytest.raises(InvalidInput, match="given for another address"):
        watch(url, api_url=f"{gitea.url}/other")


def test_an_ssh_key_is_on_disk_only_while_git_runs(gitea, watch, indexed, service, shop, tmp_path):
    project, key = gitea.publish(shop), tmp_path / "key"
    subprocess.run([program("ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    url, text = f"{gitea.ssh_url}/{project}.git", key.read_text().strip().replace("\n", "\r\n")
    with pytest.raises(GitError):
        watch(url, ssh_key=text)
    gitea.api("POST", f"repos/{project}/keys", {"title": "index", "key": key.with_suffix(".pub").read_text()})
    watch(url, ssh_key=text)
    assert indexed() == {"main": shop.head}
    files = [file for file in service.home.path.rglob("*") if file.is_file()]
    assert not any(b"PRIVATE KEY" in file.read_bytes() for file in files)


def test_a_github_app_fetches_with_an_installation_token(gitea, watch, fetch, indexed, shop):
    project, key, asked = gitea.publish(shop), rsa.generate_private_key(65537, 2048), []
    answers = {
        f"GET /repos/{project}/installation": {"id": 31},
        "POST /app/installations/31/access_tokens": {"token": gitea.token},
    }

    class GitHub(BaseHTTPRequestHandler):
        def do_GET(self):
            claim = jwt.decode(self.headers["Authorization"].removeprefix("Bearer "), key.public_key(), ["RS256"])
            asked.append(route := f"{self.command} {self.path}")
            self.send_response(200 if claim["iss"] == "12" and claim["exp"] - claim["iat"] <= 600 else 401)
            self.end_headers()
            self.wfile.write(json.dumps(answers.get(route)).encode())

        do_POST = do_GET

    pem = key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption()
    )
    with HTTPServer(("127.0.0.1", 0), GitHub) as api:
        threading.Thread(target=api.serve_forever, daemon=True).start()
        app = {"forge": "github", "api_url": f"http://127.0.0.1:{api.server_port}", "github_app_key": pem.decode()}
        with pytest.raises(Unavailable, match="refused the GitHub App"):
            watch(gitea.clone_url(project), github_app="13", **app)
        watch(gitea.clone_url(project), github_app="12", **app)
        head = shop.commit()
        shop.git("push", "--quiet")
        fetch()
        api.shutdown()
    assert indexed() == {"main": head}
    assert asked.count("POST /app/installations/31/access_tokens") == 1
