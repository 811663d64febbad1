import json

import pytest
from anchorline.service.uploads import new_upload


class Memory:
    """Short ways to write and read notes outside any repository."""

    def __init__(self, call, service):
        self.call, self.service = call, service

    def add(self, text, **fields):
        return self.call("note_add", text=text, **fields)

    def texts(self, **fields):
        return [note["text"] for note in self.call("note_list", limit=0, **fields)["notes"]][::-1]

    def listed(self, *fields):
        return [tuple(note[field] for field in fields) for note in self.call("note_list", limit=0)["notes"]][::-1]

    def upload(self, content, by=None):
        with new_upload(self.service.home.path, by or self.service.caller) as (upload, file):
            file.write(content)
        return upload

    def load(self, content, *where, name="notes.jsonl", **fields):
        if isinstance(content, list):
            content = "".join(json.dumps(row) + "\n" for row in content).encode()
        return self.call("import_notes", *where, upload=self.upload(content, fields.get("by")), name=name, **fields)

    def export(self, **fields):
        return list(self.call("export_notes", **fields))

    def files_with(self, needle):
        paths = (path for path in self.service.home.path.rglob("*") if path.is_file())
        return [path.name for path in paths if needle.lower().encode() in path.read_bytes().lower()]


@pytest.fixture
def memory(call, service):
    service.settings.embedding_model = "none"
    return Memory(call, service)
