"""Inputs that once crashed a reader, cut to the minimum."""

import io
import json
import re
import zipfile
from types import SimpleNamespace

import pytest
from anchorline.api.openapi import openapi_document
from anchorline.cli.agents.events import HookEvent
from anchorline.cli.transcripts.sending import send_transcript
from anchorline.cli.transfer.mirror import MANIFEST, MemoryFolder
from anchorline.core import limits
from anchorline.core.errors import InvalidInput, NotFound
from anchorline.core.skipped import SkipLog
from anchorline.indexer.precise.clang.build import ConfiguredBuild
from anchorline.indexer.precise.clang.bundle import unpack
from anchorline.indexer.selection import Selection
from anchorline.memory.notes.document_text import text_of
from anchorline.service.uploads import new_upload
from language_fixtures import SameProcess


@pytest.fixture
def import_file(service, call):
    service.settings.embedding_model = "none"

    def run(name, content):
        with new_upload(service.home.path) as (upload, file):
            file.write(content)
        return call("import_notes", upload=upload, name=name)

    return run


def archive(method=zipfile.ZIP_STORED):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", method) as zipped:
        zipped.writestr("é.md", "Tills are counted at night.")
    return packed.getvalue()


DAMAGED_ARCHIVES = {
    "name not in UTF-8": archive().replace("é".encode(), b"\xff\xff"),
    "offset before the start": archive().replace(b"Tills", b""),
    "bzip2": archive(zipfile.ZIP_BZIP2).replace(b"BZh", b"BZ?"),
    "lzma": archive(zipfile.ZIP_LZMA).replace(b"]\0\0\x80\0\0", b"]\0\0\x80\0\xff"),
}


@pytest.mark.parametrize("damage", DAMAGED_ARCHIVES)
def test_a_damaged_zip_is_refused_as_notes_and_as_a_bundle(damage, import_file, tmp_path):
    with pytest.raises(InvalidInput, match="not a zip archive that can be read"):
        import_file("notes.zip", DAMAGED_ARCHIVES[damage])
    with pytest.raises(InvalidInput, match="cannot be unpacked"):
        unpack(DAMAGED_ARCHIVES[damage], tmp_path / "bundle")


@pytest.mark.parametrize("line", ["pinned: !!bool maybe", "at: !!timestamp 1", 'key: !!float ""'])
def test_front_matter_whose_value_does_not_fit_its_tag_costs_one_file(line, import_file):
    (problem,) = import_file("a.md", f"---\n{line}\n---\nTills are grey.".encode())["problems"]
    assert "not valid YAML" in problem["reason"]


def test_deep_front_matter_is_refused_before_it_is_read_through(import_file):
    (problem,) = import_file("a.md", b"---\ntags: %b\n---\nTills are grey." % (b"[" * 50_000))["problems"]
    assert f"more than {limits.FRONT_MATTER_DEPTH} deep" in problem["reason"]


@pytest.mark.parametrize("rest", ["", "kind: fact\n"], ids=["json", "yaml"])
def test_half_an_emoji_in_front_matter_is_replaced(rest, import_file, call):
    import_file("a.md", f'---\ntags: ["\\ud83d", "\\ud83d\\ude42"]\n{rest}---\nTills are grey.'.encode())
    assert call("export_notes")[0]["tags"] == ["\ufffd", "🙂"]


def test_a_page_that_the_html_parser_rejects_is_refused_or_read():
    try:
        assert "Tills" in text_of(SameProcess(), "a.html", b"<p>Tills</p><![/a>", SkipLog())  # Newer Pythons take it.
    except InvalidInput as error:
        assert "not HTML that can be read" in error.message


@pytest.mark.parametrize(
    "files", ['{"\\ud800.md": ""}', '[[1, ""]]', "[" * 20_000], ids=["surrogate", "number", "deep"]
)
def test_a_memory_folder_with_a_damaged_manifest_says_so(files, tmp_path):
    (tmp_path / MANIFEST).write_text(f'{{"namespace": "a", "files": {files}}}')
    with pytest.raises(InvalidInput, match="is damaged"):
        MemoryFolder(tmp_path, None)


def test_hook_input_that_is_no_object_is_named_as_such():
    with pytest.raises(InvalidInput, match="not a JSON object"):
        HookEvent("claude", [])


def test_a_path_with_nul_in_a_hook_names_no_file(tmp_path):
    def files(path):
        payload = {"hook_event_name": "PreToolUse", "tool_name": "Read", "tool_input": {"path": path}}
        return HookEvent("claude", payload | {"session_id": "c", "cwd": str(tmp_path)}).files

    assert files("till.py") == [str(tmp_path / "till.py")]
    assert files("til\0l.py") == []


def test_a_bundle_whose_member_has_no_name_is_refused(tmp_path):
    with pytest.raises(InvalidInput, match="not a path below"):
        unpack(archive().replace("é".encode(), b"\0\0"), tmp_path / "bundle")


@pytest.mark.parametrize("name", ["a" * 300, "\ud800", " " * 300], ids=["long", "surrogate", "blank"])
def test_a_conversation_with_an_odd_name_is_indexed(name, call, tmp_path):
    record = {"type": "user", "uuid": "1", "sessionId": name, "message": {"content": "Why is the total off?"}}
    (file := tmp_path / "c.jsonl").write_text(json.dumps(record) + "\n")
    send_transcript(SimpleNamespace(call=call), "claude", str(file), finished=True)
    assert call("conversation_list")["total"] == 1


@pytest.mark.parametrize(
    "text", [f"exclude = {'7' * 5_000}", f"exclude = ['{'é*' * 90_000}']"], ids=["number", "pattern"]
)
def test_huge_values_in_repository_settings_are_refused(text):
    with pytest.raises(InvalidInput, match="not valid"):
        Selection.read(text, (), ())


def test_two_leading_slashes_do_not_lead_out_of_a_bundle(tmp_path):
    (outside := tmp_path / "outside.rsp").write_text("-DOUTSIDE")
    (folder := tmp_path / "bundle").mkdir()
    entry = {"directory": "/", "file": "a.c", "arguments": ["cc", f"@/{outside}", "-DINSIDE", "a.c"]}
    (database := folder / "compile_commands.json").write_text(json.dumps([entry]))
    ((_, flags),) = ConfiguredBuild(database, folder, {"a.c"}, uploaded=True).commands
    assert flags.dialect == ("-DINSIDE",)


def test_a_change_that_is_refused_for_its_branch_is_not_stored(call, make_repo):
    shop = make_repo(files={"till.py": "def total():\n    return 1\n"})
    note = call("note_add", repo=shop, text="Till rounds `total` up.")["id"]
    before = call("export_notes")
    for operation, fields in (("note_retire", {"ids": [note]}), ("promote", {"id": note, "namespace": "team"})):
        with pytest.raises(NotFound, match="missing"):
            call(operation, repo="shop", branch="missing", author="a", **fields)
    assert call("export_notes") == before


def test_a_commit_id_may_not_end_in_a_line_break(call, tmp_path):
    with pytest.raises(InvalidInput, match=r"sent\.head"):
        call("status", sent={"remote": str(tmp_path), "head": "0" * 40 + "\n"})


def test_the_patterns_in_the_openapi_document_mean_the_same_in_javascript():
    patterns = re.findall(r'"pattern": "(.*?)"', json.dumps(openapi_document()))
    assert patterns
    assert all(pattern.endswith("$") for pattern in patterns)
