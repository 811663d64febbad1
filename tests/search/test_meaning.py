"""Search with the real embedding model, which is downloaded on first need."""

import random
import sqlite3
from contextlib import closing

# Pytest rewrites this package as it loads, which Python 3.11 can fail at on the model's own thread.
import huggingface_hub.file_download  # noqa: F401
import numpy as np
import pytest
from anchorline.core.code import FileRole
from anchorline.core.errors import Unavailable
from anchorline.core.settings import Settings
from anchorline.memory.repositories import repositories
from anchorline.search.corpus import Corpus
from anchorline.search.entries import make_entry
from anchorline.search.file_index import FileIndex
from anchorline.search.store import Depth, FileEmbedding
from anchorline.service.code.upkeep import collect_unused
from harness import until

LOGIN = "def check_password(user, password):\n    return user.password_hash == digest(password)\n"
FILES = {
    "a.py": f"{LOGIN}\n\ndef pause(seconds):\n    time.sleep(seconds)\n",
    "b.py": "def resize_picture(image, width):\n    return image.scale(width)\n",
}


@pytest.mark.parametrize("model", [Settings({}).embedding_model])
def test_finds_by_meaning_and_embeds_each_text_once(make_repo, call, found, service, store_path):
    def vectors():
        with closing(sqlite3.connect(store_path())) as database:
            return database.execute("SELECT count(*) FROM vectors").fetchone()[0]

    repo = make_repo("shop", FILES)
    early = call("search", repo, query="password")
    assert early["results"][0]["symbol"]["name"] == "check_password"
    assert early["coverage"]["embedded"] == 0
    assert early["coverage"]["detail"]
    until(lambda: not call("search", repo, query="password")["coverage"]["detail"], 300)
    assert found(repo, "login authentication") == ["a.py:check_password"]
    assert found(repo, "shrink a photo") == ["b.py:resize_picture"]
    assert vectors() == 5

    repo.commit({"a.py": FILES["a.py"].replace("time.sleep", "clock.wait"), "b.py": None, "c.py": FILES["b.py"]})
    assert found(repo, "shrink a photo", wait=True) == ["c.py:resize_picture"]
    assert vectors() == 7, "Only the edited function and the moved file's summary are new."
    service.home.settings.overlay_seconds = 0
    collect_unused(service.home, *repositories.every(service.database))
    assert vectors() == 5
    assert found(repo, "login authentication") == ["a.py:check_password"]


@pytest.mark.parametrize("model", ["/no/such/model"])
def test_a_missing_model_is_named(make_repo, call):
    repo = make_repo("shop", FILES)
    with pytest.raises(Unavailable, match="/no/such/model cannot be had"):
        call("search", repo, query="password", wait=True)
    answer = call("search", repo, query="password")
    assert answer["results"][0]["path"] == "a.py"
    assert answer["coverage"]["detail"].startswith("Searched by words alone. The model /no/such/model cannot be had")


def test_the_most_useful_is_embedded_first():
    files = [
        ("a_test.py", "", FileRole.TEST, 50),
        ("data.json", "", FileRole.SOURCE, 0),
        ("large.py", "", FileRole.SOURCE, 9),
        ("sought.py", "", FileRole.SOURCE, 1),
        ("tiny.py", "", FileRole.SOURCE, 2),
    ]
    file_index = FileIndex()
    file_index.add((file[:2], make_entry(file[0], ["word"], []).file, FileEmbedding(0, b"")) for file in files)
    corpus, steps = Corpus(file_index, files), []
    while corpus.embedded() < len(files):
        due, depth = corpus.next_to_embed(np.array([3]))
        steps.append(([files[file][0] for file in due], depth))
        for file in due:
            file_index.set_embedding(corpus.keys[file], FileEmbedding(depth, b""))
    assert steps == [
        (["sought.py"], Depth.PASSAGES),
        (["large.py", "tiny.py"], Depth.SUMMARY),
        (["large.py", "tiny.py"], Depth.PASSAGES),
        (["data.json", "a_test.py"], Depth.SUMMARY),
    ]


def test_the_core_is_read_before_drivers_and_tables_last():
    symbols = {"core/registers.h": 9_000, "core/sched.c": 5, "core/Makefile.am": 0, "drivers/net/card.c": 90}
    files = [(path, "", FileRole.SOURCE, count) for path, count in sorted(symbols.items())]
    corpus = Corpus(FileIndex(), files, tables={"core/registers.h"})
    order = [files[file][0] for file in corpus.unread()]
    assert order == ["core/sched.c", "drivers/net/card.c", "core/Makefile.am", "core/registers.h"]


def test_an_updated_corpus_equals_a_new_one():
    chance, file_index, files = random.Random(1), FileIndex(), {}
    paths = [f"{folder}{name}" for folder in ("", "a/", "a.b/c/", "docs/") for name in ("a", "a.py", "b.md", "c.json")]
    corpus = Corpus(file_index, [])
    for step in range(100):
        changed = chance.sample(paths, chance.randrange(6))
        added = {path: (path, str(step), chance.choice(list(FileRole)), chance.randrange(9)) for path in changed[:3]}
        files = {path: file for path, file in files.items() if path not in changed} | added
        corpus, new = (
            corpus.updated(changed, Corpus(file_index, sorted(added.values()))),
            Corpus(file_index, sorted(files.values())),
        )
        assert (corpus.keys, corpus.unread()) == (new.keys, new.unread())
        assert all(
            (getattr(corpus, name) == getattr(new, name)).all() for name in ("tiers", "weights", "wanted_depths")
        )
