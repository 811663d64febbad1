"""The URLs that repositories are fetched from: checking them, and telling when two name the same repository."""

from __future__ import annotations

import os
import re
from base64 import b64decode, b64encode
from dataclasses import dataclass, field
from urllib.parse import SplitResult, unquote, urlsplit

from ...core.errors import InvalidInput

SCHEMES = ("https", "http", "ssh", "git", "file")
_DEFAULT_PORTS = (22, 80, 443, 9418)
_HOST = re.compile(r"\w[\w.-]*|[0-9a-f:]+")
_SCP_LIKE = re.compile(r"(?P<login>(?:[^@/:]+@)?(?:[^@/:\[]+|\[[0-9a-fA-F:]+\])):(?P<path>[^:].*)")


@dataclass(frozen=True)
class RemoteUrl:
    """A checked URL, with its credentials held apart."""

    shown: str
    """The URL without credentials, which is safe to print, to store and to put on a command line."""
    normal: str
    """The form that all spellings of one repository share: `host/owner/name`, or a folder's absolute path."""
    authorization: str = field(default="", repr=False)
    ssh_command: str = ""
    follows_redirects: bool = True
    is_anonymous: bool = False
    """Whether the machine's own credentials are kept from it too."""

    @property
    def name(self) -> str:
        return self.normal.rpartition("/")[2].removesuffix(".git")

    @property
    def lone_user(self) -> str:
        """The user name of an HTTP login that has no password, or else an empty string. It may be a token."""
        user, _, password = b64decode(self.authorization.removeprefix("Basic ")).decode().partition(":")
        return "" if password else user

    @property
    def is_http(self) -> bool:
        return self.shown.startswith(("http://", "https://"))

    @property
    def is_folder(self) -> bool:
        return os.path.isabs(self.normal)

    @property
    def parts(self) -> SplitResult:
        """The parts of `shown`, with `user@host:path` read as an ssh URL."""
        return urlsplit(self.shown if "://" in self.shown else f"ssh://{self.shown.replace(':', '/', 1)}")


def parse_url(text: str) -> RemoteUrl:
    """Parse a URL, `user@host:path` or an absolute path. Errors never repeat it, since it may hold a password."""
    if os.path.isabs(text) and "\0" not in text:
        return RemoteUrl(text, _normal_folder(text))
    if not text.isprintable():
        raise InvalidInput("The repository's URL holds a control character.")
    scp_like = None if "://" in text else _SCP_LIKE.fullmatch(text)
    try:
        parts = urlsplit(f"ssh://{scp_like['login']}/{scp_like['path']}" if scp_like else text)
        host, port, user = parts.hostname or "", parts.port, parts.username or ""
    except ValueError:
        raise InvalidInput("The repository's URL has a malformed host or port.") from None
    scheme = parts.scheme.removeprefix("git+")
    if scheme not in SCHEMES or not (scp_like or text.lower().startswith(f"{parts.scheme}://")):
        raise InvalidInput(f"A repository is a folder, user@host:path, or a URL of {', '.join(SCHEMES)}.")
    if scheme == "file":
        if host not in ("", "localhost") or "\0" in (path := unquote(parts.path)) or not os.path.isabs(path):
            raise InvalidInput("A file URL holds an absolute path and no host, as in file:///srv/shop.git.")
        return RemoteUrl(path, _normal_folder(path))
    path = parts.path.strip("/").removesuffix(".git").rstrip("/")
    if not _HOST.fullmatch(host) or unquote(user).startswith("-") or path.startswith("-") or not path:
        raise InvalidInput("The repository's URL needs a host and a path, and neither may start with a dash.")
    if scp_like and "@" in path:
        raise InvalidInput("The form user@host:path takes no password.")
    normal = f"{host}{'' if port in (None, *_DEFAULT_PORTS) else f':{port}'}/{path}".lower()
    address = parts.netloc.rpartition("@")[2]
    if scheme == "ssh":
        return RemoteUrl(text if scp_like else f"ssh://{user}{user and '@'}{address}{parts.path}", normal)
    login = f"{unquote(user)}:{unquote(parts.password or '')}"
    authorization = f"Basic {b64encode(login.encode()).decode()}" if login != ":" else ""
    return RemoteUrl(f"{scheme}://{address}{parts.path}", normal, authorization)


def _normal_folder(path: str) -> str:
    return os.path.realpath(path).removesuffix("/.git") or "/"


def rewritten(text: str, rewrites: dict[str, str]) -> str:
    """Apply the longest `insteadOf` that matches, as git does."""
    prefix = max((prefix for prefix in rewrites if text.startswith(prefix)), key=len, default=None)
    return text if prefix is None else rewrites[prefix] + text.removeprefix(prefix)
