"""Servers in this process, and syncs between them."""

import json

import msgspec
from anchorline.api.operations.dispatch import dispatch
from anchorline.cli.transfer.sync import Sync
from anchorline.client import Client
from anchorline.core.settings import Settings
from anchorline.memory.access.caller import OWNER
from anchorline.service.context import RequestContext
from anchorline.service.home import Home


class InProcess(Client):
    """A whole server's stores and operations, without its socket."""

    caller = OWNER

    def __init__(self, home, pool):
        super().__init__(home=home)
        settings = {"HOME": str(home), "EMBEDDING_MODEL": "none", "PRECISE": "false"}
        self.home = Home(Settings({f"ANCHORLINE_{name}": one for name, one in settings.items()}), pool)
        self.close = self.home.close

    def lines(self, operation, /, **fields):
        service = RequestContext(self.home, caller=self.caller)
        service.upload = lambda _: self.uploaded
        answer = dispatch(service, operation, json.dumps(fields).encode())
        return map(msgspec.json.encode, answer if operation == "sync_export" else [answer])

    def upload(self, content):
        self.uploaded = self.home.path / "upload"
        self.uploaded.write_bytes(content)
        return "upload"

    def add(self, text, namespace="team", **fields):
        return self.call("note_add", text=text, namespace=namespace, **fields)["id"]

    def held(self):
        notes = self.call("note_list", limit=0)["notes"]
        return {note["id"]: (note["text"], sorted(rival["text"] for rival in note["conflicts"])) for note in notes}

    def sync(self, other, skip_secrets=False, namespace="team"):
        (exchange := Sync(self, other, self.home.path, {})).run([namespace], skip_secrets)
        return exchange.report

    def stores(self, text):
        files = (path for path in self.home.path.glob("notes.sqlite*"))
        return any(text.encode() in path.read_bytes() for path in files)
