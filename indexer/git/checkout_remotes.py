"""The remotes of a checkout, and the addresses that git and ssh really use for them."""

from __future__ import annotations

import os
import subprocess
from contextlib import suppress
from typing import NamedTuple

from ...core.errors import InvalidInput
from .checkout import Checkout
from .command import run_git, run_limited
from .urls import RemoteUrl, parse_url, rewritten

_SSH_SECONDS = 2


class ConfiguredRemote(NamedTuple):
    """A remote in a checkout's settings."""

    name: str
    url: RemoteUrl
    """The URL as it is written there."""
    aliases: tuple[str, ...]
    """The normal forms that `url.*.insteadOf` and ssh's settings turn it into."""

    @property
    def addresses(self) -> tuple[str, ...]:
        return (self.url.normal, *self.aliases)


def read_remotes(checkout: Checkout) -> list[ConfiguredRemote]:
    """Return the remotes, `origin` first, leaving out those whose kind of URL we do not fetch.

    If `origin` is left out, so are all: another remote may be a template, and must not take its place.
    """
    arguments = ["config", "--includes", "--null", "--get-regexp", r"^(remote\..*\.url|url\..*\.insteadof)$"]
    rows = os.fsdecode(run_git(checkout.root, arguments, accept=(0, 1))).split("\0")[:-1]
    urls: dict[str, str] = {}
    rewrites: dict[str, str] = {}
    for key, _, value in (row.partition("\n") for row in rows):
        if key.startswith("url."):
            rewrites.setdefault(value, key.removeprefix("url.").removesuffix(".insteadof"))
        elif value:
            urls.setdefault(key.removeprefix("remote.").removesuffix(".url"), value)
    remotes = []
    for name in sorted(urls, key=lambda name: name != "origin"):
        spellings = (urls[name], rewritten(urls[name], rewrites))
        if parsed := [url for text in spellings if (url := _parsed(checkout, text))]:
            normals = dict.fromkeys([*(url.normal for url in parsed), _behind_ssh_alias(parsed[-1])])
            remotes.append(ConfiguredRemote(name, parsed[0], tuple(normals)[1:]))
        elif name == "origin":
            break
    return remotes


def _parsed(checkout: Checkout, text: str) -> RemoteUrl | None:
    with suppress(InvalidInput):
        return parse_url(text if ":" in text else os.path.join(checkout.main_folder, text))
    return None


def _behind_ssh_alias(url: RemoteUrl) -> str:
    """Return the normal form with the host and port that ssh would connect to. `ssh -G` does not connect."""
    if url.is_folder or url.is_http or url.shown.startswith("git://"):
        return url.normal
    with suppress(OSError, KeyError, ValueError, InvalidInput, subprocess.TimeoutExpired):
        parts = url.parts
        # Unlike `hostname`, this keeps the case, which ssh's patterns go by.
        host = parts.netloc.rpartition("@")[2].removesuffix(f":{parts.port}")
        command = ["ssh", "-G", "-oCanonicalizeHostname=no", *([f"-p{parts.port}"] if parts.port else []), "--", host]
        printed = run_limited(command, b"", os.environ, _SSH_SECONDS).stdout.decode(errors="replace")
        settings = {key: value for key, _, value in (line.partition(" ") for line in printed.splitlines())}
        return parse_url(f"ssh://{settings['hostname']}:{settings['port']}/{url.normal.partition('/')[2]}").normal
    return url.normal
