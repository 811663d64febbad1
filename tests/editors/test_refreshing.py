"""What the language server learns of a checkout's open files."""

from queue import Queue

from anchorline.cli.lsp import refreshing
from anchorline.indexer.git.checkout import find_checkout

CODE = "def charge(card):\n    return card.{}()\n"


def test_many_notes_are_asked_for_by_file_with_the_same_result(cli, make_repo, monkeypatch):
    files = {"pay.py": CODE.format("send"), "lib/pay.py": CODE.format("post"), "a [1].py": "", ".gitignore": "out.py"}
    repo = make_repo("many-notes", files)
    for text, on in [("It sends at once", "./pay.py:charge"), ("Posting is slow", "lib/pay.py"), ("Vendored", "lib/")]:
        cli(repo, "note", "add", text, "--on", on)
    repo.write({"pay.py": CODE.format("queue"), "out.py": CODE})
    for name, value in cli.environment.items():
        monkeypatch.setenv(name, value)

    def snapshots():
        delivered = Queue()
        refresher = refreshing.Refresher(find_checkout(repo.path), delivered.put, delivered.put)
        refresher.paths = frozenset([*files, "out.py", "unsaved.py"])
        refresher.wake()
        refresher.start()
        try:
            return {found.path: found for found in (delivered.get(timeout=60) for _ in refresher.paths)}
        finally:
            refresher.paths = frozenset()
            refresher.wake()
            refresher.join()

    for few in (200, 1):
        monkeypatch.setattr(refreshing, "_FEW_NOTES", few)
        notes = {path: found.notes for path, found in snapshots().items() if found.notes}
        texts = {path: [note["text"] for note in notes[path]] for path in notes}
        assert texts == {"pay.py": ["It sends at once"], "lib/pay.py": ["Posting is slow"]}
        assert "+    return card.queue()" in notes["pay.py"][0]["anchors"][0]["diff"]
