"""Answers read source through a git process that is kept, and are the same whatever becomes of it."""

import subprocess

import pytest
from anchorline.indexer.git import blob_stream

FILES = {f"part{n}.py": f"def work{n}():\n    return 'cargo {n}'\n" for n in range(6)}


@pytest.fixture
def started(monkeypatch):
    """Every git process from here on."""
    processes = []

    class Counted(subprocess.Popen):
        def __init__(self, command, *arguments, **options):
            super().__init__(command, *arguments, **options)
            if command[0] == "git":
                processes.append(self)

    monkeypatch.setattr(subprocess, "Popen", Counted)
    return processes


def test_one_git_serves_all_questions_until_it_dies_or_is_idle(make_repo, call, service, started, monkeypatch):
    def shows(number):
        source = call("show", "shop", symbol=f"work{number}")["source"]
        return source == FILES[f"part{number}.py"].rstrip()

    service.home.models.embedder.name = "none"
    call("index", make_repo("shop", FILES))
    assert call("search", "shop", query="cargo", limit=1, wait=True)["results"] and shows(0)
    (kept,) = [process for process in started if process.poll() is None]
    started.clear()
    assert shows(1) and "cargo 2" in call("search", "shop", query="work2", limit=1)["results"][0]["code"]
    assert started == []

    kept.kill()
    kept.wait()
    assert shows(3) and shows(4)
    (kept,) = [process for process in started if process.poll() is None]
    service.home.sources.release_idle()
    assert kept.poll() is None
    service.home.sources.release_idle(0)
    assert kept.poll() is not None

    started.clear()
    monkeypatch.setattr(blob_stream.CatFile, "read", lambda self, blobs: [(None, None)] * len(blobs))
    assert shows(1), "What the kept process does not find is looked for by a new one."
    assert started and all(process.poll() is not None for process in started)
