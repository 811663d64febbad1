"""`backup`, `restore` and `doctor`."""

import io
import itertools
import tarfile
import threading
from contextlib import closing
from pathlib import Path

import pytest
from anchorline.core.errors import Conflict, InvalidInput
from anchorline.memory.access import vault
from anchorline.memory.db import backups
from anchorline.memory.db.database import FILE_NAME, STAGED_RESTORE, Database


def new_home(home, *repositories):
    with closing(Database(home / FILE_NAME)) as database, database.write() as connection:
        for number, name in enumerate(repositories, 1):
            connection.execute("INSERT INTO repositories (name, source) VALUES (?, ?)", (name, f"/{name}"))
            (home / f"derived/{number}").mkdir(parents=True)
        return vault.seal(database, f"secret of {home.name}")


def held(home, sealed):
    with closing(Database(home / FILE_NAME)) as database, database.read() as connection:
        names = [name for (name,) in connection.execute("SELECT name FROM repositories ORDER BY id")]
        return names, vault.unseal(database, sealed)


@pytest.fixture
def saved(tmp_path):
    sealed, archive = new_home(tmp_path / "first", "shop", "site"), tmp_path / "saved.tar.gz"
    backups.write_backup(tmp_path / "first", archive, with_key=True)
    return archive, sealed


def test_a_backup_taken_during_writes_holds_all_that_was_acknowledged(call, service, tmp_path):
    written, done = [call("note_add", text="Start.")], threading.Event()

    def write():
        while not done.is_set():
            written.append(call("note_add", text=f"Shelf {len(written)}.", namespace=f"n{len(written)}"))

    (writer := threading.Thread(target=write)).start()
    try:
        for number in range(3):
            acknowledged, archive = len(written), tmp_path / f"{number}.tar.gz"
            backups.write_backup(service.home.path, archive, with_key=True)
            assert backups.stage_restore(tmp_path / f"home{number}", archive).notes >= acknowledged
    finally:
        done.set()
        writer.join()
    assert archive.stat().st_mode & 0o777 == 0o600
    with pytest.raises(Conflict):
        backups.write_backup(service.home.path, archive, with_key=True)


def test_a_restore_that_is_cut_short_at_any_step_is_finished_and_loses_nothing(saved, tmp_path, monkeypatch):
    archive, sealed = saved
    real_replace = Path.replace
    for steps in itertools.count():
        own_sealed, left = new_home(home := tmp_path / f"home{steps}", "shop", "other"), iter(range(steps))
        backups.stage_restore(home, archive)
        with monkeypatch.context() as patch:
            patch.setattr(Path, "replace", lambda *paths, left=left: (next(left), real_replace(*paths)))
            try:
                backups.finish_restore(home)
            except StopIteration:
                is_cut = True
            else:
                is_cut = False
        if is_cut:
            backups.finish_restore(home)
        assert held(home, sealed) == (["shop", "site"], "secret of first")
        assert held(*home.glob("before-restore-*"), own_sealed) == (["shop", "other"], f"secret of {home.name}")
        assert not (home / "derived/2").exists()
        if not is_cut:
            break
    assert steps > 3
    assert (home / "derived/1").exists()


def archive_of(name, content):
    packed, member = io.BytesIO(), tarfile.TarInfo(name)
    member.size = len(content)
    with tarfile.open(fileobj=packed, mode="w:gz") as tar:
        tar.addfile(member, io.BytesIO(content))
    return packed.getvalue()


def test_a_bad_archive_changes_nothing(saved, tmp_path):
    whole, bad, home = saved[0].read_bytes(), tmp_path / "bad", tmp_path / "home"
    wrong_checksum = whole[:-8] + bytes([whole[-8] ^ 1]) + whole[-7:]
    foreign = (archive_of("../../outside", b"x"), archive_of(FILE_NAME, b""), archive_of(FILE_NAME, b"text" * 500))
    for content in (b"", b"text", whole[: len(whole) // 2], wrong_checksum, *foreign):
        bad.write_bytes(content)
        with pytest.raises(InvalidInput):
            backups.stage_restore(home, bad)
        assert not (home / STAGED_RESTORE).exists()
        assert list(home.iterdir()) == []


def test_doctor_names_a_damaged_database_and_a_lost_key_and_restore_mends_both(own_cli, saved, tmp_path):
    def problems():
        result = own_cli("/", "doctor", "--json", ok=None)
        found = {one["check"] for one in result.json["checks"] if one["state"] == "problem"}
        assert result.status == bool(found)
        return found

    new_home(own_cli.home)
    (own_cli.home / vault.KEY_FILE).unlink()
    assert problems() == {"secrets"}
    own_cli.stop()
    (own_cli.home / FILE_NAME).write_bytes(b"text" * 5_000)
    assert problems() == {"server", "database", "secrets"}
    own_cli("/", "restore", saved[0])
    assert problems() == set()
