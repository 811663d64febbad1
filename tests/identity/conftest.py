"""A shop with one note, and the means to make other clones of it."""

import itertools
import re
import shlex
import subprocess
from contextlib import closing

import pytest
from anchorline.api.operations.dispatch import dispatch
from anchorline.core.errors import MissingCommits
from anchorline.core.settings import Settings
from anchorline.service.context import RequestContext
from anchorline.service.home import Home
from anchorline.service.uploads import new_upload
from harness import Repo, clean_environment
from identity_harness import SHOP_URL, TILL
from msgspec import json


@pytest.fixture(autouse=True)
def no_settings_of_the_developer(monkeypatch, tmp_path, real_ssh):
    """The service runs in this process. Its git and its ssh read only settings that the test writes."""
    (tmp_path / "bin").mkdir()
    (tmp_path / "ssh_config").touch()
    (ssh := tmp_path / "bin/ssh").write_text(f'#!/bin/sh\nexec {real_ssh} -F {tmp_path}/ssh_config "$@"\n')
    ssh.chmod(0o755)
    monkeypatch.setenv("PATH", str(ssh.parent), prepend=":")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))


@pytest.fixture(scope="session")
def real_ssh():
    from team_harness import program

    return program("ssh")


@pytest.fixture
def first(make_repo):
    """The shop's first clone, not yet known to the service."""
    repo = make_repo("first", {"till.py": TILL})
    repo.commit({"stock.py": "def count():\n    return 0\n"})
    repo.git("remote", "add", "origin", SHOP_URL)
    return repo


@pytest.fixture
def shop(call, first):
    call("note_add", first, text="Totals are in cents.", on=["total"])
    return first


@pytest.fixture
def clone(first, tmp_path):
    """Gives a fresh clone whose `origin` is `url`, or that has none."""
    numbers = itertools.count(1)

    def make(url, *options, of=first, **remotes):
        repo = of.clone(tmp_path / f"clone{next(numbers)}", *options)
        repo.git(*(("remote", "set-url", "origin", url) if url else ("remote", "remove", "origin")))
        for name, other in remotes.items():
            repo.git("remote", "add", name, other)
        return repo

    return make


@pytest.fixture
def texts(call):
    """The state of each note that is listed in a checkout."""
    return lambda repo, **fields: {one["text"]: one["state"] for one in call("note_list", repo, **fields)["notes"]}


@pytest.fixture
def obey(call):
    """Runs one of the two commands that a refusal gives."""

    def run(refusal, apart=False):
        commands = re.findall(r"`anchorline repo join ([^`]+)`", f"{refusal.value.message} {refusal.value.hint}")
        other, name, *flags = shlex.split(commands[apart])
        return call("join_repositories", name, other=other, apart=flags == ["--apart"])

    return run


@pytest.fixture
def from_laptop(call, service, tmp_path, shared_pool):
    """Calls the service as a client on another machine does, whose own server describes and packs the checkout."""
    settings = Settings({"ANCHORLINE_HOME": str(tmp_path / "laptop-home"), "ANCHORLINE_PRECISE": "false"})

    def run(operation, repo, by=None, **fields):
        def own(name, **request):
            return json.decode(json.encode(dispatch(RequestContext(laptop), name, json.encode(request))))

        sent = own("describe_checkout", checkout=str(repo.path))["sent"]
        try:
            return call(operation, by=by, sent=sent, **fields)
        except MissingCommits as missing:
            pack = own("pack_checkout", checkout=str(repo.path), sent=sent, known=missing.candidates)["path"]
        with new_upload(service.home.path, by or service.caller) as (upload, file), open(pack, "rb") as source:
            file.write(source.read())
        call("receive_checkout", by=by, sent=sent, pack=upload)
        return call(operation, by=by, sent=sent, **fields)

    with closing(Home(settings, shared_pool)) as laptop:
        yield run


@pytest.fixture
def publish(tmp_path):
    """Copies a checkout to a bare repository, which the service's git then reaches under the URL."""

    def make(repo, url):
        bare = Repo.create(tmp_path / "forge" / re.sub(r"\W", "_", url), "--bare")
        repo.git("push", "--quiet", "--all", bare.path)
        command = ["git", "config", "--file", tmp_path / "gitconfig", f"url.{bare.path}.insteadOf", url]
        subprocess.run(command, check=True, env=clean_environment())
        return bare

    return make


@pytest.fixture
def grant(call, service):
    """Makes a real token, and gives its rights."""
    from anchorline.memory.access import accounts

    def make(name, **grants):
        call("token_create", name=name, role="member", **grants)
        return accounts.caller_of(service.database, accounts.find(service.database, name).id)

    return make
