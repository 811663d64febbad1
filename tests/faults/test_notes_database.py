"""A damaged notes database is named and left as it is. A full disk costs no note that was acknowledged."""

import resource
import sqlite3
import subprocess
from contextlib import closing

import file_harms
import pytest
from anchorline.core import limits
from anchorline.core.errors import DiskFull, Unavailable
from anchorline.memory.db.database import FILE_NAME
from fault_harness import told
from harness import until


def texts(home):
    return sorted(note["text"] for note in home("note_list")["notes"])


def test_a_server_that_cannot_open_it_says_why_and_leaves_it_alone(own_cli):
    own_cli.home.mkdir()
    (file := own_cli.home / FILE_NAME).write_bytes(content := b"Not a database. " * 1_000)
    assert told(own_cli("/", "note", "add", "Hello", ok=False)).startswith(f"The notes database {file} is damaged")
    assert file.read_bytes() == content


@pytest.mark.parametrize("harm", [file_harms.truncate, file_harms.delete, lambda file: file.write_bytes(b"")])
def test_a_lost_or_cut_file_is_not_taken_for_a_new_one(home, shop, harm):
    home("note_add", shop, text="It retries.", on=["send"])
    # A task that outlives the server keeps the write-ahead log, which would stand in for what is cut off.
    until(lambda: not home.home.background.unfinished())
    with pytest.raises(Unavailable, match=r"is damaged|is empty or missing") as refusal:
        home.restart(lambda: harm(home.path / FILE_NAME))
    assert "anchorline restore" in refusal.value.hint


def test_nothing_is_written_once_damage_has_been_met(home):
    home("note_add", text="It retries.")
    with home.home.database.read() as connection:
        (page,) = connection.execute("SELECT rootpage FROM sqlite_master WHERE name = 'notes'").fetchone()
        (size,) = connection.execute("PRAGMA page_size").fetchone()

    def damage():
        with (home.path / FILE_NAME).open("r+b") as file:
            file.seek((page - 1) * size)
            file.write(b"\xff" * size)

    home.restart(damage)
    for operation, fields in (("note_list", {}), ("token_create", {"name": "agent"})):
        with pytest.raises(Unavailable, match="is damaged"):
            home(operation, **fields)


def test_no_note_is_acknowledged_into_a_deleted_file(home):
    home("note_add", text="It retries.")
    (home.path / FILE_NAME).unlink()
    with pytest.raises(Unavailable, match="deleted or replaced"):
        home("note_add", text="Refunds take two weeks.")


def test_a_lock_of_another_program_is_waited_for_only_so_long(home, monkeypatch):
    monkeypatch.setattr(limits, "DATABASE_WAIT_SECONDS", 0.01)
    home.restart()
    with closing(sqlite3.connect(home.path / FILE_NAME)) as other:
        other.execute("BEGIN IMMEDIATE")
        with pytest.raises(Unavailable, match="locked"):
            home("note_add", text="It retries.")


def test_a_full_database_keeps_every_acknowledged_note_and_works_again_with_room(home, monkeypatch):
    saved = []
    with home.home.database.read() as connection:
        (pages,) = connection.execute("PRAGMA page_count").fetchone()
    connect = sqlite3.connect

    def capped(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.execute(f"PRAGMA max_page_count = {pages + 12}")
        return connection

    monkeypatch.setattr(sqlite3, "connect", capped)
    home.restart()
    with pytest.raises(DiskFull):
        for number in range(100):
            home("note_add", text=(text := " ".join(f"w{number}x{word}" for word in range(300))))
            saved.append(text)
    home.restart(monkeypatch.undo)
    home("note_add", text="Room again.")
    home.restart()
    assert saved and {*saved, "Room again."} <= set(texts(home))


def test_commands_whose_files_cannot_grow_say_so_and_leave_nothing(own_cli, shop, tmp_path):
    def cramped(*arguments):
        def cap():
            resource.setrlimit(resource.RLIMIT_FSIZE, (2_000, 2_000))

        command = own_cli.command(shop, *arguments)
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return told(
            own_cli.finish(
                subprocess.Popen(command, env=own_cli.environment, text=True, preexec_fn=cap, **pipes), False, None
            )
        )

    own_cli.environment |= {"ANCHORLINE_EMBEDDING_MODEL": "none", "PYTHONDONTWRITEBYTECODE": "1"}
    own_cli("/", "note", "add", "It retries. " * 500)
    (out := tmp_path / "out").mkdir()
    assert "File too large" in cramped("export", "--output", out / "notes.jsonl")
    assert "File too large" in cramped("export", "--format", "markdown", "--output", out)
    assert "cannot be copied" in cramped("backup", out / "backup.tar.gz")
    assert list(out.iterdir()) == []
