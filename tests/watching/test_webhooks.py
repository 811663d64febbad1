"""Deliveries as each forge makes them. GitHub's, GitLab's and Forgejo's are written from their documentation."""

import hmac
import json
import shutil
import sqlite3
import time
from base64 import b64encode
from contextlib import closing
from pathlib import Path
from urllib.parse import urlencode

import httpx
import pytest
from anchorline.core import limits
from anchorline.indexer.git.urls import parse_url
from anchorline.memory.repositories.watches import Forge
from anchorline.service.repositories.watching import forge_address, guess_forge
from anchorline.worker.watching.webhooks import Hint, is_authentic, read_hint
from harness import until

KEY = b"the key itself"
SECRET = f"whsec_{b64encode(KEY).decode()}"
PUSH = json.dumps({"ref": "refs/heads/main", "message": "1 + 1 & naïve"}, ensure_ascii=False).encode()
FORM = urlencode({"payload": PUSH}).encode()


def digest(body, secret=SECRET):
    return hmac.digest(secret.encode(), body, "sha256").hex()


def signed(body, secret=SECRET):
    return {"x-hub-signature-256": f"sha256={digest(body, secret)}"}


def signed_by_gitlab(body, age=0):
    at = str(int(time.time()) - age)
    signature = b64encode(hmac.digest(KEY, f"7.{at}.".encode() + body, "sha256")).decode()
    return {"webhook-id": "7", "webhook-timestamp": at, "webhook-signature": f"v1,older v1,{signature}"}


@pytest.mark.parametrize(
    ("forge", "sign", "body"),
    [
        ("github", signed, PUSH),
        ("github", signed, FORM),
        ("plain", signed, b""),
        ("gitlab", lambda body: {"x-gitlab-token": SECRET}, PUSH),
        ("gitlab", signed_by_gitlab, PUSH),
        ("gitea", lambda body: {"x-gitea-signature": digest(PUSH)}, PUSH),
        ("gitea", lambda body: {"x-gitea-signature": digest(PUSH)}, FORM),
        ("forgejo", lambda body: {"x-forgejo-signature": digest(PUSH)}, PUSH),
    ],
)
def test_only_the_right_secret_is_accepted(forge, sign, body):
    headers = sign(body)
    assert is_authentic(Forge(forge), SECRET, headers, body)
    assert not is_authentic(Forge(forge), "whsec_b3RoZXI=", headers, body)
    assert not is_authentic(Forge(forge), SECRET, {}, body)
    assert not is_authentic(Forge(forge), SECRET, dict.fromkeys(headers, "é"), body)
    assert "x-gitlab-token" in headers or not is_authentic(Forge(forge), SECRET, headers, body + b"x")


def test_the_sender_chooses_neither_the_scheme_nor_the_time():
    assert not is_authentic(Forge.GITHUB, SECRET, {"x-gitlab-token": SECRET}, PUSH)
    assert not is_authentic(Forge.GITLAB, SECRET, signed_by_gitlab(PUSH, age=limits.WEBHOOK_AGE_SECONDS + 2), PUSH)


@pytest.mark.parametrize(
    ("forge", "event", "body", "hint"),
    [
        ("github", "push", PUSH, Hint(True)),
        ("github", "pull_request", urlencode({"payload": '{"number": 4}'}).encode(), Hint(True, 4)),
        ("github", "star", b"{}", Hint()),
        ("github", "pull_request", b"[" * 100_000, Hint(True)),
        ("gitlab", "Merge Request Hook", b'{"object_attributes": {"id": 99, "iid": 5}}', Hint(True, 5)),
        ("gitlab", "Note Hook", b"{}", Hint()),
        ("gitea", "delete", b"{}", Hint(True)),
        ("gitea", "issue_comment", b'{"number": 6}', Hint()),
        ("forgejo", "pull_request", b'{"number": 7}', Hint(True, 7)),
    ],
    ids=lambda value: str(value)[:20],
)
def test_what_a_delivery_hints_at(forge, event, body, hint):
    assert read_hint(Forge(forge), {f"x-{forge}-event": event}, body) == hint


@pytest.mark.parametrize(
    ("url", "forge", "api_url", "project"),
    [
        ("git@github.com:Team/Shop.git", "github", "https://api.github.com", "Team/Shop"),
        ("https://github.example.com/team/shop", "github", "https://github.example.com/api/v3", "team/shop"),
        ("ssh://git@gitlab.example.com:2222/a/b/shop.git", "gitlab", "https://gitlab.example.com/api/v4", "a/b/shop"),
        ("http://gitea.test:3000/git/team/shop.git", "gitea", "http://gitea.test:3000/git/api/v1", "team/shop"),
        ("ssh://git@ssh.github.com:443/team/shop.git", "github", "https://api.github.com", "team/shop"),
        ("https://acme.ghe.com/team/shop.git", "github", "https://api.acme.ghe.com", "team/shop"),
        ("acme@acme.ghe.com:team/shop.git", "github", "https://api.acme.ghe.com", "team/shop"),
        ("ssh://git@altssh.gitlab.com:443/a/b/shop.git", "gitlab", "https://gitlab.com/api/v4", "a/b/shop"),
        ("https://www.gitlab.com/team/shop.git", "gitlab", "https://gitlab.com/api/v4", "team/shop"),
        ("git@ssh.gitlab.example.org:team/shop.git", "gitlab", "https://gitlab.example.org/api/v4", "team/shop"),
        ("https://www.gitlab.example.org/team/shop", "gitlab", "https://www.gitlab.example.org/api/v4", "team/shop"),
        ("https://codeberg.org/team/shop", "forgejo", "https://codeberg.org/api/v1", "team/shop"),
        ("https://example.com/github/shop.git", "plain", "", ""),
        ("/srv/github/shop.git", "plain", "", ""),
    ],
)
def test_the_forge_is_told_from_the_url(url, forge, api_url, project):
    assert guess_forge(parse_url(url)) == forge
    assert forge_address(parse_url(url), Forge(forge)) == (api_url, project)


def test_a_delivery_is_only_a_hint(make_team, shop, add_caller, tmp_path):
    team, first = make_team(), shop.head
    bare = shop.clone(tmp_path / "shop.git", "--bare")
    team.watch(bare.path, "shop", "--secret", SECRET, "--poll", "0")
    team.settle()
    shutil.copy(Path(__file__).parents[2] / "scripts/post-receive", bare.path / "hooks")
    bare.git("config", "anchorline.webhook", team.hook_url("shop"))
    bare.git("config", "anchorline.secret", SECRET)
    head = add_caller(shop, "close_day")
    shop.git("push", "--quiet", bare.path, "main")
    until(lambda: team.indexed("shop") == head)

    late = json.dumps({"ref": "refs/heads/main", "after": first, "repository": {"clone_url": "/elsewhere"}}).encode()
    with httpx.Client(trust_env=False, timeout=20) as http:
        # While another writer holds the database, deliveries are answered all the same, and fold into one another.
        with closing(sqlite3.connect(team.cli.home / "notes.sqlite", timeout=20)) as writer:
            team.settle()
            writer.execute("BEGIN IMMEDIATE")
            for _ in range(3):
                assert http.post(team.hook_url("shop"), content=late, headers=signed(late)).status_code == 202
        team.settle()
        assert team.indexed("shop") == head

        wrong = http.post(team.hook_url("shop"), content=late, headers=signed(late, "wrong"))
        unknown = http.post(team.hook_url("store"), content=late, headers=signed(late))
    assert (wrong.status_code, wrong.content) == (401, unknown.content)
    assert 'anchorline_webhooks_total{outcome="refused"} 2.0' in team.metrics()
    assert 'anchorline_job_seconds_count{kind="sync",outcome="succeeded"} 2.0' in team.metrics()
    assert "webhook" in team.cli("/", "audit", "--failed").out
