"""`anchorline lsp` with a client that declares no capability, and gives only a `rootUri`."""

import json
import subprocess
import sys
from queue import Queue
from threading import Thread

import pytest

PARSE = "def {}(row):\n    if not row:\n        {}\n    return [cell.strip() for cell in row.split(',')]\n"
RAISING, QUIET = "raise ValueError(row)", "return []"
README = "`parse_row` raises `ValueError` for an empty row.\n"
EXAMPLE = "```python\nfrom rows import parse_row\nparse_row('a')\n```\n"
WARNING, HINT = 2, 4


class PlainClient:
    def __init__(self, process):
        self.process, self.received, self.shown = process, Queue(), {}
        Thread(target=self._read, daemon=True).start()

    def _read(self):
        while header := self.process.stdout.readline():
            while self.process.stdout.readline().strip():
                pass
            self.received.put(json.loads(self.process.stdout.read(int(header.split()[1]))))

    def send(self, method, params, **fields):
        body = json.dumps({"jsonrpc": "2.0", "method": method, "params": params} | fields).encode()
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.process.stdin.flush()

    def receive(self):
        message = self.received.get(timeout=60)
        if message.get("method") == "textDocument/publishDiagnostics":
            uri, diagnostics = message["params"]["uri"], message["params"]["diagnostics"]
            self.shown[uri] = [(found["code"], found["severity"]) for found in diagnostics]
            if not diagnostics:
                del self.shown[uri]
        return message

    def ask(self, method, params):
        self.send(method, params, id=method)
        return next(message for message in iter(self.receive, None) if message.get("id") == method)["result"]

    def wait_for(self, expected):
        while self.shown != expected:
            print(self.receive())

    def open(self, uri, text):
        self.send("textDocument/didOpen", {"textDocument": {"uri": uri, "languageId": "", "version": 1, "text": text}})


@pytest.fixture
def client(cli):
    command = [sys.executable, "-m", "anchorline.cli", "lsp"]
    with subprocess.Popen(command, env=cli.environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        yield PlainClient(process)
        process.kill()


def test_the_whole_workspace_is_checked_and_only_the_open_files_of_another_checkout(cli, client, make_repo):
    files = {"rows.py": PARSE.format("parse_row", RAISING), "a (1).md": README, "b.md": EXAMPLE}
    ours, other = make_repo("ours", files), make_repo("other", files | {"c.txt": ""})
    cli(ours, "note", "add", "`parse_row` raises `ValueError` for an empty row", "--on", "parse_row")
    ours.commit({"rows.py": PARSE.format("parse_row", QUIET)})
    other.commit({"rows.py": PARSE.format("split_row", RAISING)})
    document, code = (ours.path / "a (1).md").as_uri(), (ours.path / "rows.py").as_uri()
    example = (other.path / "b.md").as_uri()

    client.ask("initialize", {"capabilities": {}, "rootUri": ours.path.as_uri()})
    client.send("initialized", {})
    closed = {document: [("affected", HINT)], code: [("contradicted", WARNING)]}
    client.wait_for(closed)

    client.open(example, f"Unsaved\n\n{EXAMPLE}")
    client.wait_for(closed | {example: [("renamed", WARNING)]})
    place = {end: {"line": 3, "character": 0} for end in ("start", "end")}
    params = {"textDocument": {"uri": example}, "range": place, "context": {"diagnostics": []}}
    edits = client.ask("textDocument/codeAction", params)[0]["edit"]["changes"][example]
    assert [(edit["range"]["start"]["line"], edit["newText"]) for edit in edits] == [(3, "split_row"), (4, "split_row")]
    client.send("textDocument/didClose", {"textDocument": {"uri": example}})

    client.open(respelled := document.replace("%28", "(").replace("%29", ")"), README)
    client.wait_for({respelled: closed[document], code: closed[code]})
    client.send("textDocument/didClose", {"textDocument": {"uri": respelled}})
    client.wait_for(closed)
    ours.write(files)
    client.wait_for({})


def test_a_root_that_holds_checkouts_stands_for_each(cli, client, make_repo, tmp_path):
    files = {"rows.py": PARSE.format("parse_row", RAISING), "where.txt": str(tmp_path)}
    lib, app = make_repo("work/rowlib", files), make_repo("work/team/rowapp", files | {"b.md": EXAMPLE})
    anchors = ("--on", "rowlib/rows.py:parse_row", "--on", "team/rowapp/where.txt")
    cli(tmp_path / "work", "note", "add", "`parse_row` raises `ValueError` for an empty row", *anchors)
    lib.commit({"rows.py": PARSE.format("parse_row", QUIET)})
    app.write({"rows.py": PARSE.format("split_row", RAISING)})

    client.ask("initialize", {"capabilities": {}, "rootUri": (tmp_path / "work").as_uri()})
    client.send("initialized", {})
    expected = {
        lib.path / "rows.py": "contradicted",
        app.path / "where.txt": "contradicted",
        app.path / "b.md": "renamed",
    }
    client.wait_for({path.as_uri(): [(code, WARNING)] for path, code in expected.items()})
    lib.write(files)
    client.wait_for({(app.path / "b.md").as_uri(): [("renamed", WARNING)]})

    late = app.clone(tmp_path / "work/late")
    app.write(files)
    late.write({"rows.py": PARSE.format("cut_row", RAISING)})
    client.wait_for({(late.path / "b.md").as_uri(): [("renamed", WARNING)]})
