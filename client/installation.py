"""The version and the identity of this installation."""

from __future__ import annotations

import os

from ..core.settings import Settings


def version() -> str:
    from importlib import metadata  # Slow to load.

    return metadata.version("anchorline")


def build_id(settings: Settings) -> str:
    """Return a text that differs between a client and a server started before an upgrade, or with other settings."""
    installed = os.stat(__file__)
    return ascii((installed.st_mtime_ns, installed.st_ino, settings.include, settings.exclude, settings.precise))
