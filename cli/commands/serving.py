"""`serve`, `stop` and `mcp`."""

from __future__ import annotations

import os
import sys

from ...client import local
from ...core.errors import InvalidInput, Unavailable
from ..command import REPO, Run, argument, command
from ..output import say, warn

_HIGHEST_PORT = 65_535


@command(
    "serve",
    "Run the server in the foreground, with HTTP and MCP on loopback",
    argument("--port", type=int, default=7777, metavar="PORT", help="the TCP port (default: 7777; 0 picks a free one)"),
)
def serve(run: Run) -> None:
    """Other commands need no `serve`: they start a server of their own. This takes over from such a server."""
    import logging
    import socket

    from ...api.server import LOG_FORMAT, run_server
    from ...worker.workspace import Workspace

    settings, port = run.client.settings, run.args.port
    if not 0 <= port <= _HIGHEST_PORT:
        raise InvalidInput(f"A port is a number from 0 to {_HIGHEST_PORT}.")
    try:
        loopback = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        problem = f"Cannot listen on port {port}: {os.strerror(error.errno or 0)}."
        raise Unavailable(problem, "Choose another with --port, or run `anchorline stop`.") from None
    # Asyncio does this only for sockets that it opened itself. Without it, a reply in two parts waits 40 ms.
    loopback.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    local.take_over(settings.home, only_automatic=True)
    listeners = [socket.socket(fileno=local.listen(settings.home).detach()), loopback]
    handlers = [logging.StreamHandler(), logging.FileHandler(local.log_path(settings.home))]
    logging.basicConfig(format=LOG_FORMAT, handlers=handlers)
    workspace = Workspace(settings)
    url = f"http://127.0.0.1:{loopback.getsockname()[1]}"
    run.show({"url": url}, lambda _: warn(f"Serving {settings.home} at {url}, with MCP at /mcp. Ctrl-C stops it."))
    sys.stdout.flush()
    run_server(workspace, listeners, automatic=False)


@command("stop", "Stop the server that holds this home")
def stop(run: Run) -> None:
    """It returns when the server has exited. The next command starts a new one."""
    stopped = local.stop_server(run.client.settings.home)
    run.show({"stopped": stopped}, lambda _: say("Stopped the server." if stopped else "No server was running."))


@command("mcp", "Serve MCP over stdio, for a coding agent", REPO)
def mcp(run: Run) -> None:
    """Tools are about the checkout that it was started in, unless a call names another."""
    from ..mcp_stdio import relay

    run.client.repo, run.client.kind = run.args.repo or "", "mcp"
    relay(run.client, sys.stdin.buffer, sys.stdout.buffer)
