"""Choosing the settings of a checkout by which to log in to its remote.

A checkout's own settings may have come with a download, so none of them may run a program of their choice.
"""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import NamedTuple

from .command import run_git

_LOGIN_KEY = re.compile(r"(?:credential|http|url)\..*|core\.sshcommand")
# A proxy is left out, since with another certificate it could read the user's password.
_HARMLESS_KEY = re.compile(
    r"http\.(?:.*\.)?(?:extraheader|sslcainfo|sslcapath|sslcert|sslkey|sslverify)"
    r"|credential\.(?:.*\.)?(?:username|usehttppath)"
)
_HELPER_KEY = re.compile(r"credential\.(?:.*\.)?helper")
# The shell must leave a word in one piece, so variables stand only in double quotes.
_LETTER = r"[\w./~@+:=,%-]"
_WORD = rf"""(?:\$HOME/|{_LETTER}|"(?:{_LETTER}| |\$[A-Z])*"|'(?:{_LETTER}| )*')+"""
_SSH_OPTIONS = (
    "(?:IdentitiesOnly|IdentityFile|IdentityAgent|StrictHostKeyChecking|CheckHostIP)="
    r"""|UserKnownHostsFile=(?:/dev/null|[^\s"']*known_hosts)(?:["']?(?: +-|$))"""  # ssh writes to this file.
)
_PLAIN_SSH = re.compile(
    r"""(["']?)(?:/usr/bin/)?ssh\1"""
    rf"""(?: +(?:-[ilp] +{_WORD}|-o *(?=["']?(?:{_SSH_OPTIONS})){_WORD}|-F +(?:/dev/null|none|~/\.ssh/[\w.-]+)))*"""
)
_INSTALLED_HELPER = re.compile(rf"\w[\w-]*(?: +--(?:file|timeout)(?:=| +){_WORD})?")
_FORGE_HELPER = re.compile(r"!(?:/usr/bin/|/usr/local/bin/|/opt/homebrew/bin/)?(?:gh|glab) auth git-credential")


class Setting(NamedTuple):
    """One of git's settings, with its key as git lists it."""

    key: str
    value: str
    is_own: bool
    """Whether it is the repository's own, and not the user's or the machine's."""


def read_settings(folder: Path) -> list[Setting]:
    """Return the settings that hold in a repository, in the order in which git reads them."""
    rows = os.fsdecode(run_git(folder, ["config", "--list", "--show-scope", "--null"])).split("\0")
    entries = ((scope, *entry.partition("\n")) for scope, entry in zip(rows[::2], rows[1::2], strict=False))
    return [
        Setting(key, value if has_value else "true", scope in ("local", "worktree"))
        for scope, key, has_value, value in entries
    ]


def login_config(settings: Iterable[Setting], applied: Collection[Setting]) -> list[tuple[str, str]]:
    """Return what git needs on top of the `applied` settings to log in as it does under a checkout's `settings`.

    That includes those of the user's settings that hold only in the checkout's folder.
    """
    config = []
    for setting in settings:
        if _LOGIN_KEY.fullmatch(setting.key) and setting not in applied:
            value = _harmless_value(setting) if setting.is_own else setting.value
            if value is not None:
                config.append((setting.key, value))
    return config


def refused_keys(settings: Iterable[Setting]) -> list[str]:
    """Return the names of the checkout's own programs and proxies that `login_config` leaves out."""
    refused = (setting.key for setting in settings if setting.is_own and _harmless_value(setting) is None)
    # The middle of a key is a URL, which may hold a password.
    names = {f"{key.partition('.')[0]}.{key.rpartition('.')[2]}" for key in refused}
    return sorted(names & {"core.sshcommand", "credential.helper", "http.proxy"})


def _harmless_value(setting: Setting) -> str | None:
    """Return the value to use for one of a checkout's own settings, or None if it is not to be trusted."""
    key, value, _ = setting
    if key == "core.sshcommand":
        return value if _PLAIN_SSH.fullmatch(value) else None
    if not _HELPER_KEY.fullmatch(key):
        return value if _HARMLESS_KEY.fullmatch(key) else None
    if _INSTALLED_HELPER.fullmatch(value):
        # It is only asked, since `store` would write to any file that the checkout names.
        return f'!ask() {{ test "$1" != get || git credential-{value} get; }}; ask'
    return value if not value or _FORGE_HELPER.fullmatch(value) else None
