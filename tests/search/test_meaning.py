"""Search with the real embedding model, which is downloaded on first need."""

import sqlite3
from contextlib import closing

import numpy as np
import pytest
from anchorline.core.code import FileRole
from anchorline.core.errors import Unavailable
from anchorline.core.settings import Settings
from anchorline.indexer.search.corpus import Corpus
from anchorline.indexer.search.entries import make_entry
from anchorline.indexer.search.shelf import Shelf
from anchorline.indexer.search.store import Depth, Meaning
from anchorline.memory import repositories
from anchorline.worker.upkeep import Upkeep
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
    Upkeep(service.workspace).collect(*repositories.every(service.database))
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
    shelf = Shelf()
    shelf.add((file[:2], make_entry(file[0], ["word"], []).file, Meaning(0, b"")) for file in files)
    corpus, steps = Corpus(shelf, files), []
    while corpus.embedded() < len(files):
        due, depth = corpus.next_to_embed(np.array([3]))
        steps.append(([files[file][0] for file in due], depth))
        for file in due:
            shelf.set_meaning(corpus.keys[file], Meaning(depth, b""))
    assert steps == [
        (["sought.py"], Depth.PASSAGES),
        (["large.py", "tiny.py"], Depth.SUMMARY),
        (["large.py", "tiny.py"], Depth.PASSAGES),
        (["data.json", "a_test.py"], Depth.SUMMARY),
    ]
