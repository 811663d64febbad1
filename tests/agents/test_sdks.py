"""Both SDKs, against a running server."""

import asyncio
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from anchorline.api.operations.table import operations
from anchorline.client import AsyncClient, Client
from anchorline.client.installation import version
from anchorline.core.errors import NotFound

ROOT = Path(__file__).parents[2]
FILES = {"till.py": "def total():\n    pass\n\ndef settle():\n    total()\n"}


def run(folder, *command):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def shop(served_cli, make_repo, request):
    return served_cli(make_repo(request.node.name[-30:], FILES), "index", "--json").json["repo"]


def test_python_with_and_without_asyncio(served_cli, shop):
    client = Client(url=served_cli.url, token=served_cli.token, repo=shop)
    assert [site["name"] for site in client.callers("total")["callers"]] == ["settle"]
    assert all(hasattr(AsyncClient, name) for name in operations())

    async def talk(waiting):
        found, note = await asyncio.gather(waiting.callers("total"), waiting.note_add("In cents", on=["settle"]))
        assert (found["callers"], note["state"]) == (client.callers("total")["callers"], "fresh")
        assert [row["callee_name"] async for row in waiting.export_calls()] == ["total"]
        with pytest.raises(NotFound) as raised:
            await waiting.callers("totl")
        assert "total" in raised.value.candidates[0]

    asyncio.run(talk(AsyncClient(client)))


def test_python_needs_nothing_but_the_standard_library(served_cli, shop, tmp_path):
    for package in ("core", "client"):
        shutil.copytree(ROOT / package, tmp_path / "anchorline" / package)
    program = (
        "import asyncio; from anchorline.client import AsyncClient, Client\n"
        f"client = Client(url={served_cli.url!r}, token={served_cli.token!r}, repo={shop!r});"
        "print(asyncio.run(AsyncClient(client).callers('total'))['total'])"
    )
    assert run(tmp_path, sys.executable, "-S", "-c", program) == "1\n"


def test_typescript_as_a_packed_and_installed_package(served_cli, shop, tmp_path):
    assert shutil.which("npm"), "This test needs Node and npm."
    source, user = tmp_path / "source", tmp_path / "user"
    shutil.copytree(ROOT / "sdk/typescript", source, ignore=shutil.ignore_patterns("node_modules", "dist"))
    assert "://" not in (source / "package-lock.json").read_text()
    quietly = ("--no-audit", "--no-fund", "--no-update-notifier", "--prefer-offline")
    run(source, "npm", "ci", *quietly)
    run(source, "npm", "pack", *quietly)
    user.mkdir()
    (user / "package.json").write_text('{"type": "module"}')
    shutil.copy(Path(__file__).with_name("sdk_user.ts"), user)
    run(user, "npm", "install", source / f"anchorline-{version()}.tgz", *quietly)
    run(user, source / "node_modules/.bin/tsc", "--strict", "--module", "nodenext", "--target", "es2022", "sdk_user.ts")
    assert json.loads(run(user, "node", "sdk_user.js", served_cli.url, shop, served_cli.token)) == {
        "callers": ["settle"],
        "state": "fresh",
        "rows": ["total"],
        "uploaded": True,
        "codes": ["not_found", "invalid_input", "unauthorized"],
    }
