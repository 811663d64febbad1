"""Ctrl-C gives one line, and leaves nothing half done."""

import signal
import socket
import subprocess
import sys

import pytest
from anchorline.client import local
from anchorline.core import limits
from anchorline.memory.db.backups import stage_restore
from harness import Cli, until

# Sends Ctrl-C at the first audited event that matches, so a test can choose its moment on any machine.
INTERRUPTED_AT = """
import os, re, signal, sys
moment, sys.argv[1:] = [re.compile(sys.argv[1])], sys.argv[2:]
signal.signal(signal.SIGINT, signal.default_int_handler)
def watch(event, arguments):
    subject = arguments[0] if arguments and isinstance(arguments[0], (str, os.PathLike)) else ""
    if moment and moment[0].match(f"{event} {subject}"):
        moment.clear()
        os.kill(os.getpid(), signal.SIGINT)
from anchorline.cli.main import main
sys.addaudithook(watch)
sys.exit(main())
"""


def interrupt(cli, moment, *arguments):
    command = [sys.executable, "-P", "-c", INTERRUPTED_AT, moment, *map(str, arguments)]
    done = subprocess.run(command, env=cli.environment, cwd="/", capture_output=True, text=True, timeout=300)
    assert (done.returncode, done.stderr.splitlines()[-1:]) == (130, ["Interrupted."]), done.stderr
    assert "Traceback" not in done.stderr


def texts(cli):
    return sorted(note["text"] for note in cli("/", "note", "list", "--json").json["notes"])


@pytest.mark.parametrize(
    ("moment", "arguments"),
    [
        ("import anchorline.core", ["index"]),
        ("open .*server.log", ["note", "add", "Hello"]),
        ("import msgspec", ["serve", "--port", "0"]),
    ],
)
def test_while_starting(own_cli, moment, arguments):
    interrupt(own_cli, moment, *arguments)
    assert own_cli("/", "stop", "--json").json == {"stopped": False}


def test_a_worker_ends_while_its_server_is_silent(own_cli):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        variables = {"URL": f"http://{address}", "TOKEN": "any", "REDIS_URL": f"redis://{address}/0"}
        cli = Cli(own_cli.home, **{f"ANCHORLINE_{name}": value for name, value in variables.items()})
        worker = cli.start("/", "worker")
        silent.settimeout(120)
        with silent.accept()[0]:
            worker.send_signal(signal.SIGINT)
            assert worker.wait(limits.GIT_SECONDS / 2) == 0
    assert cli.finish(worker).err == ""


def test_a_server_that_is_interrupted_in_an_import_keeps_its_notes_and_can_repeat_it(own_cli, tmp_path):
    own_cli.environment["ANCHORLINE_EMBEDDING_MODEL"] = "none"
    (rows := tmp_path / "rows.jsonl").write_text("".join(f'{{"text": "a{n}x b{n}y"}}\n' for n in range(300)))
    server = own_cli.start("/", "serve", "--port", "0", "--json")
    server.stdout.readline()
    own_cli("/", "note", "add", "Acknowledged.")
    importing = own_cli.start("/", "import", rows)
    until(lambda: importing.poll() is not None or any(own_cli.home.glob("derived/uploads/*")))
    for process in (importing, server):
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in own_cli.finish(process, ok=None).err
    own_cli("/", "import", rows)
    assert own_cli("/", "note", "list", "--json").json["total"] == 301


def test_while_exporting_backing_up_and_restoring(own_cli, tmp_path):
    own_cli.environment["ANCHORLINE_EMBEDDING_MODEL"] = "none"
    own_cli("/", "note", "add", "Before the backup.")
    (out := tmp_path / "out").mkdir()
    interrupt(own_cli, "os.rename", "export", "--output", out / "notes.jsonl")
    interrupt(own_cli, r"open .*\.md", "export", "--format", "markdown", "--output", out)
    interrupt(own_cli, "os.rename .*archive", "backup", archive := out / "backup.tar.gz")
    assert list(out.iterdir()) == []

    own_cli("/", "backup", archive)
    own_cli("/", "note", "add", "Saved later.")
    interrupt(own_cli, "os.rename .*staged", "restore", archive)
    assert texts(own_cli) == ["Before the backup.", "Saved later."]

    # As when `restore` is killed: the server must not go on taking notes that would then be replaced.
    stage_restore(own_cli.home, archive)
    until(lambda: not local.connect_if_running(str(own_cli.home)))
    assert texts(own_cli) == ["Before the backup."]
    assert len(list(own_cli.home.glob("before-restore-*/notes.sqlite"))) == 1


def test_a_restore_that_has_begun_is_finished(home, own_cli, tmp_path):
    home("note_add", text="Before the backup.")
    own_cli("/", "backup", archive := tmp_path / "backup.tar.gz")
    home("note_add", text="Saved later.")
    home.restart(lambda: interrupt(own_cli, r"os.rename .*restore\.staged/notes", "restore", archive))
    assert [note["text"] for note in home("note_list")["notes"]] == ["Before the backup."]
    assert len(list(own_cli.home.glob("before-restore-*/notes.sqlite"))) == 1
