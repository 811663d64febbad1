"""The server's outgoing HTTP: clients that trust what git trusts, and reading why a request failed."""

from __future__ import annotations

import ssl
import threading
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime

import httpx

from ..core import limits
from ..core.certificates import Authorities, trusted_by_git, trusting


class HttpClients:
    """One client for each set of certificate authorities. Safe to share between threads."""

    def __init__(self) -> None:
        self._clients: dict[frozenset[Authorities], httpx.Client] = {}
        self._lock = threading.Lock()

    def to(self, url: str, remote: str = "") -> httpx.Client:
        """Return the client for `url`. It also trusts what git does for `remote`, a repository of that service."""
        address, authorities = httpx.URL(url), frozenset[Authorities]()
        if address.scheme == "https":
            urls = [f"https://{address.netloc.decode()}", *([remote] if remote.startswith("https://") else [])]
            authorities = frozenset(map(trusted_by_git, urls))
        with self._lock:
            if authorities not in self._clients:
                self._clients[authorities] = httpx.Client(
                    verify=trusting(httpx.create_ssl_context(), *authorities) if authorities else True,
                    timeout=limits.REMOTE_SECONDS,
                    headers={"User-Agent": "Anchorline"},
                )
            return self._clients[authorities]

    def close(self) -> None:
        with self._lock:
            for client in self._clients.values():
                client.close()


def cause_of(error: BaseException) -> str:
    """Return why a request failed, in words that hold no part of its URL or headers, which may be secret."""
    if isinstance(error, httpx.TimeoutException):
        return "it did not answer in time"
    if isinstance(error, httpx.ProxyError):
        return "the proxy refused the connection"
    cause: BaseException | None = error
    while cause:
        if isinstance(cause, ssl.SSLCertVerificationError):
            reason = cause.verify_message.partition(",")[0]  # The rest names the host.
            return f"its certificate is not trusted ({reason}); a private authority belongs in git's http.sslCAInfo"
        if isinstance(cause, ssl.SSLError):
            return f"the TLS handshake failed ({cause.reason or 'the connection was closed'})"
        if isinstance(cause, OSError) and cause.strerror:
            return cause.strerror[0].lower() + cause.strerror[1:]
        cause = cause.__cause__ or cause.__context__
    if isinstance(error, httpx.RemoteProtocolError):
        return "it closed the connection, or does not speak HTTP"
    return type(error).__name__


def retry_after(headers: httpx.Headers) -> float | None:
    """Return how many seconds a reply asks its client to wait, or None if it does not say."""
    advised = headers.get("retry-after", "")
    with suppress(ValueError, OverflowError):
        is_number = advised.replace(".", "", 1).isdecimal()
        return float(advised) if is_number else max(parsedate_to_datetime(advised).timestamp() - time.time(), 0)
    return None
