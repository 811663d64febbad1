"""Whatever happens to derived data, the next question gets the right answer and no note changes."""

import shutil
import subprocess
import sys
from pathlib import Path

import file_harms
import huggingface_hub
import pytest
from anchorline.core.errors import Unavailable
from anchorline.core.settings import SETTINGS
from anchorline.memory.repositories import repositories
from anchorline.search import models
from anchorline.service.jobs import enqueue
from harness import until
from note_harness import mail, send
from team_harness import drain


def check_answers(home, repo, callers, state):
    assert sorted(one["name"] for one in home("callers", repo, symbol="send")["callers"]) == callers
    assert "retries" in str(home("show", repo, symbol="send"))
    assert home("search", repo, query="refund order")["results"][0]["path"] == "orders.py"
    notes = home("note_list", repo)["notes"]
    assert [(note["text"], note["anchors"][0]["state"]) for note in notes] == [("It retries.", state)]


def harm_from_outside(harm, files):
    """Closing a file in this process would drop the locks that SQLite holds on it."""
    script = f"import sys, pathlib, file_harms\nfor name in sys.argv[1:]: file_harms.{harm}(pathlib.Path(name))"
    subprocess.run([sys.executable, "-c", script, *files], cwd=file_harms.FOLDER, check=True)


@pytest.mark.parametrize(("harm", "running"), [("truncate", True), ("flip", True), ("flip", False), ("delete", True)])
def test_damage_to_each_part_of_derived_data_is_mended(home, shop, harm, running):
    home("note_add", shop, text="It retries.", on=["send"])
    shop.commit(mail(send(retries=5)))
    callers = ["ship"]
    check_answers(home, shop, callers, "changed")
    (folder,) = (home.path / "derived").glob("[0-9]*")
    parts = sorted({entry.name.partition(".")[0] + "*" for entry in folder.iterdir()})
    assert len(parts) >= 4
    for part in [*parts, "mirror*/objects", "*"]:

        def damage(part=part):
            until(lambda: not home.home.background.unfinished())
            entries = [entry for top in folder.glob(part) for entry in (top, *top.rglob("*"))]
            # SQLite maps the -shm file into memory, so no program outlives its truncation.
            harm_from_outside(harm, [one for one in entries if one.is_file() and not one.name.endswith("-shm")])

        damage() if running else home.restart(damage)
        check_answers(home, shop, callers, "changed")
        callers.append(name := f"use{len(callers)}")
        shop.commit({f"{name}.py": f"import mail\n\n\ndef {name}():\n    mail.send(1)\n"})
        check_answers(home, shop, callers, "changed")


def test_a_note_is_saved_once_through_a_damaged_mirror(home, shop):
    home("index", shop)
    harm_from_outside("flip", home.path.glob("derived/*/mirror.git/objects/??/*"))
    home("note_add", shop, text="It retries.", on=["send"])
    check_answers(home, shop, ["ship"], "fresh")


def test_a_repository_that_is_known_by_name_is_fetched_again(home, shop):
    home("index", url=shop.path.as_uri())
    home("note_add", "shop", text="It retries.", on=["send"])
    shutil.rmtree(home.path / "derived")
    check_answers(home, "shop", ["ship"], "fresh")


def test_a_watched_repository_mends_its_mirror_with_nobody_asking(home, shop):
    home("add_repository", url=shop.path.as_uri(), name="shop", poll_seconds=0)
    drain(home.home)
    harm_from_outside("flip", home.path.glob("derived/*/mirror.git/objects/??/*"))
    head = shop.commit(mail(send(retries=5)))
    enqueue(home.home, "fetch", repositories.named(home.home.database, "shop"))
    until(lambda: home("list_repositories")["repositories"][0]["branches"] == {"main": head})


def test_derived_data_may_be_deleted_at_every_stage_of_indexing(home, shop):
    stages = []
    home.progress = lambda stage, *_: stages.append(stage)
    home("index", shop)
    assert len(set(stages)) >= 3
    for doomed in dict.fromkeys(stages):
        due = [doomed]

        def delete_once(stage, *_, due=due):
            if stage in due:
                due.clear()
                shutil.rmtree(home.path / "derived", ignore_errors=True)

        home.progress = delete_once
        assert home("index", shop, full=True)["counts"]["files"] == 2
        assert [one["name"] for one in home("callers", shop, symbol="send")["callers"]] == ["ship"]


def test_a_mirror_with_a_stale_lock_is_kept(home, shop):
    home("index", shop)
    (kept,) = home.path.glob("derived/*/mirror.git/refs/anchorline/kept")
    before = shop.head
    (kept / f"{shop.commit({'new.py': 'x = 1'})}.lock").touch()
    assert home("index", shop)["counts"]["files"] == 3
    assert (kept / before).exists()


def test_a_damaged_model_is_named(tmp_path):
    for name in ("model.onnx", "tokenizer.json"):
        (tmp_path / name).write_text("not a model")
    with pytest.raises(Unavailable, match="cannot be loaded"):
        models.Embedder(str(tmp_path))


def test_a_damaged_download_is_fetched_again(tmp_path, monkeypatch):
    name = SETTINGS["embedding_model"][0]
    expected = models.Embedder(name).embed("mail")
    sound = huggingface_hub.hf_hub_download(name, "tokenizer.json")
    cached = Path(shutil.copy(Path(sound).resolve(), tmp_path))
    file_harms.truncate(cached)
    in_cache = huggingface_hub.try_to_load_from_cache
    monkeypatch.setattr(
        huggingface_hub,
        "try_to_load_from_cache",
        lambda name, file: str(cached) if file == "tokenizer.json" else in_cache(name, file),
    )
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", lambda name, file, force_download: sound)
    assert (models.Embedder(name).embed("mail") == expected).all()
