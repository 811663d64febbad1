"""Reading `.gitmodules`, which is untrusted text, and the addresses that it gives."""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from ...core.errors import InvalidInput
from ..text import clean_text
from .command import run_git
from .urls import RemoteUrl, parse_url

GITMODULES = ".gitmodules"
# A server may read these as another path than the one whose readers were checked.
_AMBIGUOUS = re.compile(r"[%\\?#;\s]|//|/\.\.?(?:/|$)")


class Declaration(NamedTuple):
    """What `.gitmodules` says of one submodule."""

    name: str = ""
    url: str = ""


@lru_cache(maxsize=256)
def read_declarations(content: bytes | None) -> Mapping[str, Declaration]:
    """Return the declarations by folder. Git reads them, as far as the first faulty line, and includes no file."""
    if not content:
        return {}
    arguments = ["config", "--no-includes", "--null", "--list", "--file", "-"]
    listing = run_git(Path("/"), arguments, stdin=clean_text(content).encode(), accept=(0, 1, 128))
    values = {key: value for key, _, value in (row.partition("\n") for row in os.fsdecode(listing).split("\0"))}
    names = [found[1] for key in values if (found := re.fullmatch(r"submodule\.(.+)\.path", key))]
    return {
        posixpath.normpath(values[f"submodule.{name}.path"]): Declaration(name, values.get(f"submodule.{name}.url", ""))
        for name in names
    }


def resolve_url(parent: str, declared: str) -> RemoteUrl | None:
    """Return a submodule's URL without credentials, or None if it is not valid. `parent` is its host's URL."""
    try:
        url = parse_url(_joined(parent, declared) if declared.startswith(("./", "../")) else declared)
    except InvalidInput:
        return None
    return None if not url.is_folder and _AMBIGUOUS.search(url.normal) else parse_url(url.shown)


def have_other_owners(first: RemoteUrl, second: RemoteUrl) -> bool:
    """Return whether two repositories are on other servers or in other accounts. A folder's owner is not known."""
    owners = {(url.parts.hostname, *url.normal.split("/")[1:-1][:1]) for url in (first, second) if not url.is_folder}
    return len(owners) > 1


def with_path(url: RemoteUrl, path: str) -> str:
    """Return the URL of another repository on the same server, reached in the same way."""
    start, own = _split(url)
    return start + ("/" if own.startswith("/") else "") + path.lstrip("/")


def _joined(parent: str, relative: str) -> str:
    """Resolve a relative URL as git does, except that it never climbs out of the parent's server."""
    url = parse_url(parent)
    if url.is_folder:
        return posixpath.normpath(f"{url.normal}/{relative}")
    path = posixpath.normpath(f"{_split(url)[1].strip('/')}/{relative}")
    return "" if path.partition("/")[0] in (".", "..") else with_path(url, path)


def _split(url: RemoteUrl) -> tuple[str, str]:
    """Return a URL's text before its path, and the path."""
    if "://" in url.shown:
        return f"{url.parts.scheme}://{url.parts.netloc}", url.parts.path
    login, colon, path = url.shown.partition("]:" if "]:" in url.shown else ":")
    return login + colon, path
