"""The least that talks to an MCP server over stdio, so that a measurement holds next to nothing but the server."""

from __future__ import annotations

import json
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from .tools import Tool


@contextmanager
def mcp_server(tool: Tool, *arguments: str) -> Iterator[Callable[..., str]]:
    """Gives a function that calls a tool by its name, and returns the text of its answer."""
    pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([tool.program, *arguments], cwd=tool.checkout, env=tool.environment, **pipes) as server:

        def send(**message: Any) -> None:
            assert server.stdin
            server.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
            server.stdin.flush()

        def ask(method: str, **params: Any) -> Any:
            send(id=1, method=method, params=params)
            reply = next(one for one in map(json.loads, server.stdout or ()) if "method" not in one)
            if "error" in reply or reply["result"].get("isError"):
                sys.exit(f"{tool.program} refused {params}: {reply}")
            return reply["result"]

        ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo={"name": "bench", "version": "1"})
        send(method="notifications/initialized")
        try:
            yield lambda name, /, **given: ask("tools/call", name=name, arguments=given)["content"][0]["text"]
        finally:
            server.terminate()
