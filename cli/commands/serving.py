"""The commands that start and stop servers and workers, and `open` and `demo`."""

from __future__ import annotations

import errno
import os
import sys

from ...client import local
from ...core import native
from ...core.errors import AnchorlineError, InvalidInput, Unavailable
from ..command import CommandRun, argument, command, flag
from ..output import echo, styled, warn

_HIGHEST_PORT = 65_535


@command(
    "serve",
    "Run the server in the foreground, with HTTP and MCP",
    argument("--host", default="127.0.0.1", metavar="ADDRESS", help="where to listen (default: 127.0.0.1)"),
    argument("--port", type=int, default=7777, metavar="PORT", help="the TCP port (default: 7777; 0 picks a free one)"),
)
def serve(run: CommandRun) -> None:
    """Other commands need no `serve`: they start a server of their own. This takes over from such a server."""
    import socket

    from ...api.loading import loading_server

    with loading_server():
        from ...api.auth.authentication import public_origin
        from ...api.server import run_server
        from ...core.process import start_logging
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
def stop(run: CommandRun) -> None:
    """This returns when the server has exited. The next command starts a new one."""
    stopped = local.stop_server(run.client.settings.home)
    run.show({"stopped": stopped}, lambda _: echo("Stopped the server." if stopped else "No server was running."))


@command(
    "open",
    "Open the dashboard in a browser",
    argument("--port", type=int, default=7777, metavar="PORT", help="unless the server has one (default: 7777)"),
    flag("--no-browser", "only print the address"),
)
def open_dashboard(run: CommandRun) -> None:
    """The server keeps running until `anchorline stop`. With ANCHORLINE_URL, this opens that server's dashboard."""
    import webbrowser

    url = (run.client.url or _served_at(run) or _start_serving(run)).rstrip("/")
    # After the `#`, the ticket reaches no log.
    link = f"{url}/sign-in#ticket={run.call('browser_ticket')['ticket']}"
    # Without a screen, Python would start a text browser in this terminal.
    has_screen = sys.platform == "darwin" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")))
    opened = not run.args.no_browser and has_screen and webbrowser.open(link)

    def render(_: object) -> None:
        echo("The dashboard is at", styled(url, "cyan"))
        if not opened:
            echo(styled(f"If it asks you to sign in, this does so once, within a minute: {link}", "dim"))

    run.show({"url": url, "sign_in": link}, render)


@command(
    "demo",
    "Build a small repository with notes in every state, and show what its commits did to them",
    flag("--remove", "delete the demo's repository and notes"),
)
def demo(run: CommandRun) -> None:
    """The repository is kept in Anchorline's home, and its notes in a namespace of their own."""
    from ..demo import building, report

    if run.args.remove:
        removed = building.remove(run.client)
        run.progress.clear()
        run.show({"removed": removed}, lambda _: echo("Removed the demo." if removed else "There is no demo."))
    else:
        run.client.progress = None
        run.show(building.build(run.client), report.print_demo)


@command("worker", "Index pushes for a server, taking jobs from Redis")
def worker(run: CommandRun) -> None:
    """ANCHORLINE_REDIS_URL must be set. On another host, also set ANCHORLINE_URL and an admin's ANCHORLINE_TOKEN."""
    settings = run.client.settings
    if not settings.redis_url:
        hint = "Set it here and for the server. Without Redis, the server does this work itself."
        raise InvalidInput("A worker needs ANCHORLINE_REDIS_URL.", hint)
    from ...core.process import start_logging
    from ...worker.queue.supervisor import run_worker

    start_logging(settings.log_format)
    run_worker(run.client)


def _served_at(run: CommandRun) -> str:
    """Return the URL of this home's server, which is empty unless one listens on a port. Start none."""
    if not (connection := local.connect_if_running(run.client.settings.home)):
        return ""
    connection.close()
    try:
        return native.loads(run.client.send("v1/address", b"", local.WAIT_SECONDS)).get("url", "")
    except AnchorlineError:  # It is making way for the one that will.
        return ""


def _start_serving(run: CommandRun) -> str:
    """Start `anchorline serve` in the background, and return its URL."""
    import subprocess
    import tempfile

    home = run.client.settings.home
    with tempfile.TemporaryFile() as said:
        server = subprocess.Popen(
            [sys.executable, "-P", "-m", "anchorline.cli", "serve", f"--port={run.args.port}", "--json"],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=said,
            cwd="/",
            env=os.environ | {"ANCHORLINE_HOME": home},
            start_new_session=True,
        )
        assert server.stdout is not None
        if url := (line := server.stdout.readline()) and native.loads(line).get("url"):
            return url
        server.wait()
        said.seek(0)
        problem, _, hint = said.read(4_096).decode(errors="replace").strip().partition("\n")
    raise Unavailable(problem.removeprefix("error: ") or "The server did not start.", hint.strip())
