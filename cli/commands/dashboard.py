"""`open` and `demo`."""

from __future__ import annotations

import os
import sys

from ...client import local, quick_json
from ...core.errors import AnchorlineError, Unavailable
from ..command import Run, argument, command
from ..output import say, styled


@command(
    "open",
    "Open the dashboard in a browser",
    argument("--port", type=int, default=7777, metavar="PORT", help="unless the server has one (default: 7777)"),
    argument("--no-browser", action="store_true", help="only print the address"),
)
def open_dashboard(run: Run) -> None:
    """The server keeps running until `anchorline stop`. With ANCHORLINE_URL, this opens that server's dashboard."""
    import webbrowser

    url = (run.client.url or _served_at(run) or _start_serving(run)).rstrip("/")
    # After the `#`, the ticket reaches no log.
    link = f"{url}/sign-in#ticket={run.call('browser_ticket')['ticket']}"
    # Without a screen, Python would start a text browser in this terminal.
    has_screen = sys.platform == "darwin" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")))
    opened = not run.args.no_browser and has_screen and webbrowser.open(link)

    def render(_: object) -> None:
        say("The dashboard is at", styled(url, "cyan"))
        if not opened:
            say(styled(f"If it asks you to sign in, this does so once, within a minute: {link}", "dim"))

    run.show({"url": url, "sign_in": link}, render)


@command(
    "demo",
    "Build a small repository with notes in every state, and show what its commits did to them",
    argument("--remove", action="store_true", help="delete the demo's repository and notes"),
)
def demo(run: Run) -> None:
    """The repository is kept in Anchorline's home, and its notes in a namespace of their own."""
    from ..demo import building, telling

    if run.args.remove:
        removed = building.remove(run.client)
        run.progress.clear()
        run.show({"removed": removed}, lambda _: say("Removed the demo." if removed else "There is no demo."))
    else:
        run.client.progress = None
        run.show(building.build(run.client), telling.tell)


def _served_at(run: Run) -> str:
    """Empty unless this home's server listens on a port. It starts none."""
    if not (connection := local.connect_if_running(run.client.settings.home)):
        return ""
    connection.close()
    try:
        return quick_json.loads(run.client.send("v1/address", b"", local.WAIT_SECONDS)).get("url", "")
    except AnchorlineError:  # It is making way for the one that will.
        return ""


def _start_serving(run: Run) -> str:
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
        if url := (line := server.stdout.readline()) and quick_json.loads(line).get("url"):
            return url
        server.wait()
        said.seek(0)
        problem, _, hint = said.read(4_096).decode(errors="replace").strip().partition("\n")
    raise Unavailable(problem.removeprefix("error: ") or "The server did not start.", hint.strip())
