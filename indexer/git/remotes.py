"""Runs git against a remote, with its credentials kept out of the process list."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path

from ...core import limits
from .command import run_git
from .objects import MEMORY_BRANCH
from .urls import SCHEMES, RemoteUrl


def list_remote(url: RemoteUrl, folder: Path) -> tuple[str, dict[str, str]]:
    """The remote's default branch, and the commit of each branch of code. Git is started in `folder`."""
    arguments = ["ls-remote", "--symref", "--", url.shown, "HEAD", "refs/heads/*"]
    listing = run_remote(folder, arguments, url, limits.REMOTE_SECONDS)
    rows = [row.split("\t") for row in listing.decode(errors="replace").splitlines()]
    heads = {ref.removeprefix("refs/heads/"): tip for tip, ref in rows if ref.startswith("refs/heads/")}
    heads.pop(MEMORY_BRANCH, None)
    named = [tip.removeprefix("ref: refs/heads/") for tip, ref in rows if ref == "HEAD"]
    return next((name for name in (*named, "main", "master", *heads) if name in heads), ""), heads


def config_environment(config: Mapping[str, str]) -> dict[str, str]:
    """Settings for git that, unlike `-c`, stay out of the process list and may hold any character."""
    inherited = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
    environment = {"GIT_CONFIG_COUNT": str(inherited + len(config))}
    for number, (key, value) in enumerate(config.items(), inherited):
        environment |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    return environment


def run_remote(folder: Path, arguments: list[str], url: RemoteUrl | None = None, seconds: float | None = None) -> bytes:
    secret = (
        {f"http.{url.shown}.extraHeader": f"Authorization: {url.authorization}"} if url and url.authorization else {}
    )
    environment = config_environment(secret) | {
        "GIT_ALLOW_PROTOCOL": ":".join(SCHEMES),
        "GIT_NO_LAZY_FETCH": "1",
        "GIT_CEILING_DIRECTORIES": str(folder.parent),
        # A remote that has stalled must not hold the repository's lock for the whole time limit.
        "GIT_HTTP_LOW_SPEED_LIMIT": "1",
        "GIT_HTTP_LOW_SPEED_TIME": str(limits.GIT_SECONDS),
    }
    seconds = seconds or limits.FETCH_SECONDS
    if url and url.ssh_command:
        environment["GIT_SSH_COMMAND"] = url.ssh_command
    return run_git(folder, arguments, seconds=seconds, environment=environment, silence=limits.FETCH_SILENCE_SECONDS)
