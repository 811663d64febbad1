"""The real Claude Code and Codex, cut off from the network and from the user's own settings.

Only the copies that scripts/test installs are run. They get a network namespace with nothing but loopback, an
environment made from scratch, an empty home and a dummy key. The model's stand-in listens in that namespace, and
Anchorline's server runs there.
"""

import json
import os
import pty
import shlex
import shutil
import socket
import subprocess
import sys
import termios
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
from harness import GIT_ENVIRONMENT, Cli
from model_stand_in import Model

PACKAGES = Path(__file__).parents[1] / ".venv/agents/node_modules"
_PROGRAMS = {"claude": "@anthropic-ai/claude-code-linux-*/claude", "codex": "@openai/codex-linux-*/vendor/*/bin/codex"}
# A user namespace lets anyone make a network namespace. The user's id stays, since agents name folders in /tmp by it.
_UNSHARE = ["unshare", "--user", "--map-current-user", "--keep-caps", "--net"]
# It brings loopback up, hands out a socket that listens there, and keeps the namespaces until the test lets go.
_HOLDER = """
import fcntl, socket, struct, sys
SIOCSIFFLAGS, IFF_UP = 0x8914, 1
fcntl.ioctl(socket.socket(), SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
listener, test = socket.create_server(("127.0.0.1", 0)), socket.socket(fileno=0)
socket.send_fds(test, [b"."], [listener.fileno()])
test.recv(1)
"""
_QUIET_CLAUDE = (
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
    "DISABLE_AUTOUPDATER",
    "DISABLE_ERROR_REPORTING",
    "DISABLE_TELEMETRY",
)
_CODEX_SETTINGS = """\
model_provider = "stand_in"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
otel = {{ exporter = "none", trace_exporter = "none", metrics_exporter = "none" }}

[model_providers.stand_in]
name = "Stand-in"
base_url = "{url}/v1"
env_key = "OPENAI_API_KEY"
"""


class Sandbox(Cli):
    """A user's machine with both agents on it. Calling it runs `anchorline` there, and `model` takes the scripts.

    Do not use a `Client` on its home: with other settings, that would replace the server by one outside the namespace.
    """

    def __init__(self, folder):
        if not shutil.which("unshare") or subprocess.run([*_UNSHARE, "true"], capture_output=True).returncode:
            pytest.skip("The real agents run only in a network namespace, and this user cannot make one.")
        self.user_home, self.home = Path(folder, "user"), Path(folder, "anchorline")
        programs, temporary = Path(folder, "bin"), Path(folder, "tmp")
        for made in (self.user_home / ".codex", programs, temporary):
            made.mkdir(parents=True)
        (programs / "git").symlink_to(shutil.which("git"))
        launcher = shlex.join([sys.executable, "-P", "-m", "anchorline.cli"])
        (programs / "anchorline").write_text(f'#!/bin/sh\nexec {launcher} "$@"\n')
        (programs / "anchorline").chmod(0o755)

        self._leash, theirs = socket.socketpair()
        with theirs:
            self._holder = subprocess.Popen([*_UNSHARE, sys.executable, "-IS", "-c", _HOLDER], stdin=theirs)
        (listener,) = socket.recv_fds(self._leash, 1, 1)[1]
        assert os.readlink(f"/proc/{self._holder.pid}/ns/net") != os.readlink("/proc/self/ns/net")
        self.model = Model(socket.socket(fileno=listener))

        (self.user_home / ".codex/config.toml").write_text(_CODEX_SETTINGS.format(url=self.model.url))
        self.environment = {
            "HOME": str(self.user_home),
            "PATH": f"{programs}:/usr/bin:/bin",
            "TMPDIR": str(temporary),
            "CLAUDE_CODE_TMPDIR": str(temporary),
            "SHELL": "/bin/bash",
            "TERM": "xterm",
            "ANTHROPIC_BASE_URL": self.model.url,
            "ANTHROPIC_API_KEY": "dummy",
            "OPENAI_API_KEY": "dummy",
            "ANCHORLINE_HOME": str(self.home),
            "ANCHORLINE_EMBEDDING_MODEL": "none",
            "ANCHORLINE_PRECISE": "false",
            "ANCHORLINE_PROCESSES": "1",
            "ANCHORLINE_IDLE_SECONDS": "300",
            **dict.fromkeys(_QUIET_CLAUDE, "1"),
            **GIT_ENVIRONMENT,
        }

    def command(self, folder, *arguments):
        return self._inside(super().command(folder, *arguments))

    def start_agent(self, agent, folder, *arguments, **options):
        """Start "claude" or "codex" in a folder. `options` go to `Popen`, and the streams are pipes by default."""
        program = next(PACKAGES.glob(_PROGRAMS[agent]), None)
        assert program, f"{PACKAGES} lacks {agent}. Run scripts/test, which installs it."
        options = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE) | options
        command = self._inside([program, *arguments])
        return subprocess.Popen(command, cwd=folder, env=self.environment, text=True, **options)

    def claude(self, folder, *arguments, stdin=""):
        return self._run("claude", folder, arguments, stdin)

    def codex(self, folder, *arguments, stdin=""):
        return self._run("codex", folder, arguments, stdin)

    @contextmanager
    def variables(self, **variables):
        """Add to the environment of what the block starts."""
        usual, self.environment = self.environment, self.environment | variables
        try:
            yield
        finally:
            self.environment = usual

    @contextmanager
    def at_terminal(self, agent, folder, *arguments):
        """Run an agent in a terminal, for a person who has used it in this folder before, until the block ends."""
        self._trust(folder)
        screen, terminal = pty.openpty()
        termios.tcsetwinsize(terminal, (40, 120))
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
        process = self.start_agent(agent, folder, *arguments, start_new_session=True, **streams)
        os.close(terminal)
        threading.Thread(target=_discard, args=(screen,), daemon=True).start()
        try:
            yield
        finally:
            process.kill()
            process.wait()

    def close(self):
        self.stop()
        self.model.close()
        self._leash.close()
        self._holder.wait()

    def _run(self, agent, folder, arguments, stdin):
        with self.start_agent(agent, folder, *arguments) as process:
            try:
                return self.finish(process, stdin=stdin)
            finally:
                process.kill()

    def _trust(self, folder):
        """Give the answers to what the agents ask at their first start in a folder."""
        state = self.user_home / ".claude.json"
        answers = {
            "hasCompletedOnboarding": True,
            "customApiKeyResponses": {"approved": [self.environment["ANTHROPIC_API_KEY"]]},
            "projects": {os.fspath(folder): {"hasTrustDialogAccepted": True}},
        }
        state.write_text(json.dumps((json.loads(state.read_text()) if state.exists() else {}) | answers))
        settings, table = self.user_home / ".codex/config.toml", f'[projects."{os.fspath(folder)}"]'
        if table not in (text := settings.read_text()):
            settings.write_text(f'{text}\n{table}\ntrust_level = "trusted"\n')

    def _inside(self, command):
        namespaces = [f"--target={self._holder.pid}", "--user", "--net", "--preserve-credentials"]
        return [shutil.which("nsenter"), *namespaces, *map(os.fspath, command)]


def _discard(screen):
    """Read what is drawn on a terminal, so that its program never waits."""
    with open(screen, "rb", buffering=0) as drawn, suppress(OSError):
        while drawn.read(65_536):
            pass
