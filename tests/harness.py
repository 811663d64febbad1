"""Real git repositories and real `anchorline` processes for tests."""

import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

GIT_ENVIRONMENT = {
    "GIT_AUTHOR_NAME": "Test Author",
    "GIT_AUTHOR_EMAIL": "author@example.com",
    "GIT_COMMITTER_NAME": "Test Author",
    "GIT_COMMITTER_EMAIL": "author@example.com",
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
}


def clean_environment():
    """This process's, without what would point git or Anchorline at the developer's own things."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith(("ANCHORLINE_", "GIT_"))}
    return kept | GIT_ENVIRONMENT


class Repo:
    def __init__(self, path):
        self.path = Path(path)

    @classmethod
    def create(cls, path, *options):
        Path(path).mkdir(parents=True)
        repo = cls(path)
        repo.git("init", "--quiet", "--initial-branch=main", *options)
        return repo

    def __fspath__(self):
        return str(self.path)

    @property
    def head(self):
        # Every commit asks, and reading the usual files saves a process.
        with suppress(OSError, UnicodeError):
            name = (self.path / ".git/HEAD").read_text().strip()
            return (self.path / ".git" / name.removeprefix("ref: ")).read_text().strip()
        return self.git("rev-parse", "HEAD")

    def git(self, *arguments):
        command = ["git", "-C", self.path, *arguments]
        done = subprocess.run(command, capture_output=True, text=True, env=clean_environment())
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def write(self, files):
        """None deletes a file."""
        for name, content in files.items():
            file = self.path / name
            if content is None:
                file.unlink()
            else:
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(content.encode() if isinstance(content, str) else content)

    def commit(self, files=None, message="Change"):
        self.write(files or {})
        self.git("add", "--all")
        # Tests that share a home must not make the very same commit within one second: that is shared history.
        messages = ("--message", message, "--message", self.path.parent.name)
        self.git("-c", "maintenance.auto=false", "commit", "--quiet", "--allow-empty", *messages)
        return self.head

    def clone(self, path, *options):
        self.git("clone", "--quiet", *options, self.path.as_uri(), path)
        return Repo(path)


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


class Cli:
    """Runs `anchorline -C FOLDER ...` on one home."""

    def __init__(self, home, **variables):
        self.home = Path(home)
        self.environment = clean_environment() | {
            "ANCHORLINE_HOME": str(home),
            "ANCHORLINE_PRECISE": "false",
            "ANCHORLINE_PROCESSES": "1",
            "ANCHORLINE_IDLE_SECONDS": "300",
            "PYTHONDONTWRITEBYTECODE": "",  # Or each command would compile again what has no bytecode yet.
            **variables,
        }

    def __call__(self, folder, *arguments, ok=True, stdin=""):
        """`ok` says whether it must succeed or must fail; None accepts both."""
        return self.finish(self.start(folder, *arguments), ok, stdin)

    def command(self, folder, *arguments):
        return [sys.executable, "-P", "-m", "anchorline.cli", "-C", os.fspath(folder), *map(str, arguments)]

    def start(self, folder, *arguments):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        return subprocess.Popen(self.command(folder, *arguments), env=self.environment, text=True, **pipes)

    def finish(self, process, ok=True, stdin=""):
        out, err = process.communicate(stdin, timeout=300)
        assert ok is None or (process.returncode == 0) == ok, f"exit {process.returncode}\n{out}{err}{self._log()}"
        return Result(process.returncode, out, err)

    def stop(self):
        self("/", "stop")

    def server(self):
        """The process that started by itself for this home. It fails unless there is exactly one."""
        found = {
            process.pid: process
            for process in psutil.process_iter(["cmdline", "environ", "ppid"])
            if "anchorline.api" in (process.info["cmdline"] or ())
            and (process.info["environ"] or {}).get("ANCHORLINE_HOME") == str(self.home)
        }
        # A child looks like its parent until it has become git.
        (server,) = (process for process in found.values() if process.info["ppid"] not in found)
        return server

    def _log(self):
        log = self.home / "server.log"
        return log.read_text()[-4000:] if log.exists() else ""


def until(condition, seconds=60):
    started = time.monotonic()
    while not condition():
        waited = time.monotonic() - started
        assert waited < seconds, "It never happened."
        # Asking often during a long wait would take the processor from what is waited for.
        time.sleep(min(max(waited / 10, 0.01), 0.25))
