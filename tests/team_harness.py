"""A team's servers as real processes on loopback: Gitea, Redis, `anchorline serve` and its workers."""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import httpx
from anchorline.client import Client
from anchorline.memory.repositories import queued_jobs
from harness import Cli, clean_environment, until

_GITEA_SETTINGS = """\
WORK_PATH = {folder}
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
START_SSH_SERVER = true
BUILTIN_SSH_SERVER_USER = git
SSH_LISTEN_HOST = 127.0.0.1
SSH_LISTEN_PORT = {ssh_port}
SSH_ROOT_PATH = {folder}/ssh
SSH_SERVER_HOST_KEYS = {folder}/host-key
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
PATH = {folder}/data/gitea.db
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 20000
[security]
INSTALL_LOCK = true
[service]
DISABLE_REGISTRATION = true
[webhook]
ALLOWED_HOST_LIST = loopback
DELIVER_TIMEOUT = 30
[repository]
DISABLE_MIGRATIONS = true
[picture]
DISABLE_GRAVATAR = true
ENABLE_FEDERATED_AVATAR = false
[openid]
ENABLE_OPENID_SIGNIN = false
""" + "".join(f"[{part}]\nENABLED = false\n" for part in ("cron.update_checker", "cron", "mirror", "actions", "mailer"))


def program(name):
    found = shutil.which(name) or shutil.which(name, path="/usr/sbin")
    assert found, f"{name} is not on PATH. scripts/test installs it."
    return found


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def drain(home):
    """Waits until an in-process home has no job left that has yet to meet a problem."""
    until(lambda: all(job.problem and job.state != "running" for job in queued_jobs.every(home.database)))


class Process:
    """Runs in a group of its own, so that `kill` takes its children too, as the end of a container does."""

    def __init__(self, command, environment, log, port=None):
        self.command, self.environment, self.log, self.port = command, environment, Path(log), port
        self.log.parent.mkdir(parents=True, exist_ok=True)
        self.running = None

    def start(self):
        with self.log.open("ab") as log:
            streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            self.running = subprocess.Popen(
                self.command, env=self.environment, cwd=self.log.parent, start_new_session=True, **streams
            )
        if self.port:
            until(self._listens, 120)

    def kill(self):
        os.killpg(self.running.pid, signal.SIGKILL)
        self.running.wait()

    def stop(self):
        """Gives its exit status."""
        if self.running and self.running.poll() is None:
            self.running.terminate()
            with suppress(subprocess.TimeoutExpired):
                return self.running.wait(30)
            self.kill()
        return self.running and self.running.returncode

    def _listens(self):
        assert self.running.poll() is None, self.log.read_text()[-4000:]
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


class RedisServer(Process):
    """Saves nothing, so a restart loses every queue."""

    def __init__(self, folder):
        port = free_port()
        self.url = f"redis://127.0.0.1:{port}/0"
        command = [program("redis-server"), "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
        super().__init__(command, clean_environment(), folder / "log", port)
        self.start()


class Gitea(Process):
    user = "test-user"

    def __init__(self, folder):
        port, ssh_port, settings = free_port(), free_port(), folder / "app.ini"
        self.url, self.ssh_url = f"http://127.0.0.1:{port}", f"ssh://git@127.0.0.1:{ssh_port}"
        subprocess.run([program("ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", folder / "host-key"], check=True)
        settings.write_text(_GITEA_SETTINGS.format(folder=folder, port=port, ssh_port=ssh_port))
        self._gitea = [program("gitea"), "--work-path", str(folder), "--config", str(settings)]
        # Gitea writes git's global settings, and git does that by replacing the file. It must not be the null device.
        environment = clean_environment() | {"HOME": str(folder), "GIT_CONFIG_GLOBAL": str(folder / "gitconfig")}
        super().__init__([*self._gitea, "web"], environment, folder / "web.log", port)
        self.start()
        self.token = self.add_user(self.user)

    def add_user(self, name):
        """Gives a token of theirs."""
        login = ["--username", name, "--password", secrets.token_hex(8), "--email", f"{name}@example.invalid"]
        token = ["--access-token", "--access-token-name", "tests", "--access-token-scopes", "all"]
        command = [*self._gitea, "admin", "user", "create", *login, "--must-change-password=false", *token]
        done = subprocess.run(command, env=self.environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return next(line for line in done.stdout.splitlines() if line.startswith("Access token")).split()[-1]

    def api(self, method, path, json=None, token=None):
        headers = {"Authorization": f"token {token or self.token}"}
        url = f"{self.url}/api/v1/{path.lstrip('/')}"
        for _ in range(60):
            reply = httpx.request(method, url, json=json, headers=headers, timeout=60, trust_env=False)
            # Gitea learns of a push from a queue, and until then refuses to open or merge a pull request.
            if not (method == "POST" and "/pulls" in path and reply.status_code in (404, 405)):
                break
            time.sleep(0.5)
        assert reply.is_success, f"{reply.status_code} {reply.text}"
        return reply.json() if reply.content else None

    def publish(self, repo, name=None, private=True):
        """Makes a project, sets it as the checkout's `origin`, and pushes main."""
        wanted = {"name": name or f"shop-{secrets.token_hex(4)}", "default_branch": "main", "private": private}
        project = self.api("POST", "user/repos", wanted)["full_name"]
        repo.git("remote", "add", "origin", self.clone_url(project).replace("://", f"://{self.user}:{self.token}@"))
        repo.git("push", "--quiet", "--set-upstream", "origin", "main")
        return project

    def clone_url(self, project):
        return f"{self.url}/{project}.git"

    def add_hook(self, project, url, secret, content_type="json"):
        config = {"url": url, "content_type": content_type, "secret": secret}
        events = ["push", "create", "delete", "pull_request"]
        self.api(
            "POST", f"repos/{project}/hooks", {"type": "gitea", "active": True, "events": events, "config": config}
        )


class Team:
    """`cli` acts as the owner of the server's home, and `client` as an admin."""

    def __init__(self, folder, variables):
        port = free_port()
        self.url, self.folder, self._variables = f"http://127.0.0.1:{port}", folder, variables
        self.cli = Cli(folder / "server", **variables)
        self.server = Process(
            self.cli.command("/", "serve", "--port", port), self.cli.environment, folder / "log", port
        )
        self.client, self.token, self.workers = None, "", []

    def start(self, workers):
        self.server.start()
        self.token = self.cli("/", "token", "create", "workers", "--role", "admin").out.strip()
        self.client = Client(url=self.url, token=self.token)
        self._variables = self._variables | {"ANCHORLINE_URL": self.url, "ANCHORLINE_TOKEN": self.token}
        for number in range(workers):
            cli = Cli(self.folder / f"worker-{number}", **self._variables)
            self.workers.append(Process(cli.command("/", "worker"), cli.environment, cli.home / "log"))
            self.workers[-1].start()

    def watch(self, url, name, *options, stdin=""):
        return self.cli("/", "repo", "add", url, "--name", name, *options, "--json", stdin=stdin).json

    def hook_url(self, name):
        return f"{self.url}/v1/webhooks/{name}"

    def indexed(self, name, branch="main"):
        rows = self.client.call("list_repositories")["repositories"]
        return next((row["branches"].get(branch) for row in rows if row["name"] == name), None)

    def metrics(self):
        return httpx.get(f"{self.url}/metrics", headers={"Authorization": f"Bearer {self.token}"}).text

    def settle(self):
        until(lambda: not self.client.call("job_list")["jobs"])

    def stop(self):
        for process in (*self.workers, self.server):
            process.stop()
