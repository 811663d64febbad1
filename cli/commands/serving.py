"""`serve`, `stop` and `mcp`."""

from __future__ import annotations

import errno
import os
import sys

from ...client import local
from ...core.errors import InvalidInput, Unavailable
from ..command import REPO, Run, argument, command
from ..output import say, warn

_HIGHEST_PORT = 65_535


@command(
    "serve",
    "Run the server in the foreground, with HTTP and MCP",
    argument("--host", default="127.0.0.1", metavar="ADDRESS", help="where to listen (default: 127.0.0.1)"),
    argument("--port", type=int, default=7777, metavar="PORT", help="the TCP port (default: 7777; 0 picks a free one)"),
)
def serve(run: Run) -> None:
    """Other commands need no `serve`: they start a server of their own. This takes over from such a server."""
    import socket

    from ...api.auth.trust import public_origin
    from ...api.server import run_server
    from ...core.logs import start_logging
    from ...service.home import Home

    settings, port = run.client.settings, run.args.port
    if not 0 <= port <= _HIGHEST_PORT:
        raise InvalidInput(f"A port is a number from 0 to {_HIGHEST_PORT}.")
    public_origin(settings.public_url)
    host = run.args.host.strip("[]")
    try:
        tcp = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, TypeError) as error:
        if getattr(error, "errno", 0) not in (errno.EADDRINUSE, errno.EACCES):
            raise InvalidInput(f"{host!r} is not an address of this machine.", "0.0.0.0 stands for all.") from None
        problem = f"Cannot listen on port {port}: {os.strerror(getattr(error, 'errno', 0))}."
        raise Unavailable(problem, "Choose another with --port, or run `anchorline stop`.") from None
    # Asyncio does this only for sockets that it opened itself. Without it, a reply in two parts waits 40 ms.
    tcp.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    local.take_over(settings.home, only_automatic=True)
    listeners = [socket.socket(fileno=local.listen(settings.home).detach()), tcp]
    start_logging(settings.log_format, local.log_path(settings.home))
    home = Home(settings)
    address, port = tcp.getsockname()[:2]
    url = f"http://[{address}]:{port}" if ":" in address else f"http://{address}:{port}"
    if exposed := address not in ("127.0.0.1", "::1"):
        warn("This is plain HTTP. Put a proxy in front for TLS.")
    ways_in = "Requests need a token from `anchorline token create`; `anchorline open` signs a browser in."
    said = f"Serving {settings.home} at {url}, with MCP at /mcp. Ctrl-C stops it.\n{ways_in}"
    try:
        run.show({"url": url}, lambda _: warn(said))
        sys.stdout.flush()
    except BrokenPipeError:  # After a restore, the `open` that started it has long gone.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    reached_at = settings.public_url or url.replace("//0.0.0.0:", "//127.0.0.1:").replace("//[::]:", "//[::1]:")
    run_server(home, listeners, automatic=False, exposed=exposed, url=reached_at)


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
