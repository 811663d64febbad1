"""Which certificate authorities outgoing connections trust: the system's, and those that git is told to trust."""

from __future__ import annotations

import os
import ssl
import subprocess
from typing import NamedTuple

from . import limits
from .errors import Unavailable


class Authorities(NamedTuple):
    """A file and a folder of certificates. Either may be empty."""

    file: str
    folder: str


def trusted_by_git(url: str) -> Authorities:
    """Return what git's settings and variables name for `url`, which goes on a command line and so holds no secret."""
    command = ["git", "config", "--null", "--get-urlmatch", "http", url]
    try:
        # Outside any checkout, so that no repository has a say.
        listing = subprocess.run(command, cwd="/", capture_output=True, timeout=limits.CONNECT_SECONDS).stdout
    except (OSError, subprocess.TimeoutExpired):  # The SDK also runs where there is no git.
        listing = b""
    entries = (entry.partition("\n") for entry in os.fsdecode(listing).split("\0"))
    settings = {name: value for name, _, value in entries}
    return Authorities(
        file=os.environ.get("GIT_SSL_CAINFO") or os.path.expanduser(settings.get("http.sslcainfo", "")),
        folder=os.environ.get("GIT_SSL_CAPATH") or os.path.expanduser(settings.get("http.sslcapath", "")),
    )


def trusting(context: ssl.SSLContext, *authorities: Authorities) -> ssl.SSLContext:
    """Add the system's authorities and the given ones to `context`, and return it."""
    context.load_default_certs()
    for file, folder in authorities:
        try:
            # A setting may have outlived its file, which must not stop connections that never needed it.
            if os.path.isfile(file):
                context.load_verify_locations(cafile=file)
            if os.path.isdir(folder):
                context.load_verify_locations(capath=folder)
        except OSError:
            raise Unavailable("The file that git's http.sslCAInfo names cannot be read as PEM certificates.") from None
    # As git does, accept an intermediate authority as the root, and one that lacks the extensions of RFC 5280.
    context.verify_flags = context.verify_flags & ~ssl.VERIFY_X509_STRICT | ssl.VERIFY_X509_PARTIAL_CHAIN
    return context


def context_for(origin: str) -> ssl.SSLContext:
    """Return a context that verifies the server at `origin`."""
    return trusting(ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT), trusted_by_git(origin))
