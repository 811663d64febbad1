"""The credentials for a private repository, which never go into a URL, a command line or a message."""

from __future__ import annotations

import shlex
import tempfile
import threading
import time
from base64 import b64encode
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any
from urllib.parse import quote

from msgspec import Struct, json

from ...core.errors import InvalidInput, Unavailable
from ...indexer.git.urls import RemoteUrl, parse_url
from ...memory.access.vault import seal, unseal
from ...memory.repositories.watches import Forge, Watch
from ..home import Home

GITHUB_HEADERS = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}
# GitHub's tokens last an hour.
_INSTALLATION_TOKEN_SECONDS = 2_700
_SSH_OPTIONS = ("IdentitiesOnly=yes", "BatchMode=yes", "StrictHostKeyChecking=accept-new", "ServerAliveInterval=20")


class Credentials(Struct, frozen=True, omit_defaults=True):
    user: str = ""
    token: str = ""
    ssh_key: str = ""
    app_id: str = ""
    app_key: str = ""

    def __repr__(self) -> str:
        return f"Credentials({self.login})"

    @property
    def login(self) -> str:
        """The kinds of credential that are set, joined by commas."""
        kinds = {"token": self.token, "ssh_key": self.ssh_key, "github_app": self.app_key}
        return ",".join(kind for kind, value in kinds.items() if value)


def seal_credentials(home: Home, credentials: Credentials) -> str:
    return seal(home.database, json.encode(credentials).decode()) if credentials.login else ""


def credentials_of(home: Home, watch: Watch) -> Credentials:
    if not watch.sealed_credentials:
        return Credentials()
    return json.decode(unseal(home.database, watch.sealed_credentials), type=Credentials)


def api_token(home: Home, watch: Watch) -> str:
    """Return the token for the forge's API, if any. Call it for each request, because an App's token expires."""
    credentials = credentials_of(home, watch)
    return _installation_token(home, watch, credentials) if credentials.app_key else credentials.token


def app_jwt(home: Home, watch: Watch) -> str:
    """Return the JWT with which a GitHub App signs in as itself, or nothing for any other kind of login."""
    credentials = credentials_of(home, watch)
    return _signed_claim(credentials) if credentials.app_key else ""


@contextmanager
def opened_remote(home: Home, watch: Watch) -> Iterator[RemoteUrl]:
    """Yield the repository's URL, with the credentials that git needs."""
    url, credentials = parse_url(watch.repository.source), credentials_of(home, watch)
    if url.is_http and (token := api_token(home, watch)):
        user = credentials.user or ("oauth2" if watch.forge is Forge.GITLAB else "x-access-token")
        yield replace(url, authorization=f"Basic {b64encode(f'{user}:{token}'.encode()).decode()}")
    elif credentials.ssh_key:
        with tempfile.NamedTemporaryFile("w", dir=home.key_folder) as key:
            key.write(credentials.ssh_key)
            key.flush()
            options = [*_SSH_OPTIONS, f'UserKnownHostsFile="{home.path / "known_hosts"}"']
            yield replace(url, ssh_command=shlex.join(["ssh", "-i", key.name, *(f"-o{option}" for option in options)]))
    else:
        yield url


def _installation_token(home: Home, watch: Watch, credentials: Credentials) -> str:
    login = (watch.api_url, watch.project, credentials)
    with home.app_token_locks.setdefault(login, threading.Lock()):
        if login not in home.app_tokens or home.app_tokens[login][1] < time.time():
            claim = _signed_claim(credentials)
            installation = _ask_github(home, watch, claim, "GET", f"repos/{quote(watch.project)}/installation", "id")
            token = _ask_github(home, watch, claim, "POST", f"app/installations/{installation}/access_tokens", "token")
            home.app_tokens[login] = (token, time.time() + _INSTALLATION_TOKEN_SECONDS)
        return home.app_tokens[login][0]


def _signed_claim(credentials: Credentials) -> str:
    import jwt

    now = int(time.time())
    try:
        return jwt.encode({"iss": credentials.app_id, "iat": now - 60, "exp": now + 540}, credentials.app_key, "RS256")
    except (jwt.PyJWTError, ValueError, TypeError, AttributeError):
        raise InvalidInput("The GitHub App's key is not a private RSA key in PEM format.") from None


def _ask_github(home: Home, watch: Watch, claim: str, method: str, path: str, field: str) -> Any:
    import httpx

    from ..http_clients import cause_of

    headers = GITHUB_HEADERS | {"Authorization": f"Bearer {claim}"}
    try:
        client = home.http.to(watch.api_url, watch.repository.source)
        reply = client.request(method, f"{watch.api_url}/{path}", headers=headers, follow_redirects=True)
        if reply.is_success:
            return reply.json()[field]
    except (httpx.HTTPError, httpx.InvalidURL, ValueError, KeyError, TypeError) as error:
        raise Unavailable(f"{watch.api_url} gave the GitHub App no token: {cause_of(error)}.") from None
    raise Unavailable(
        f"{watch.api_url} refused the GitHub App (HTTP status {reply.status_code}).",
        f"Check its id and key, and that it is installed on {watch.project}.",
    )
