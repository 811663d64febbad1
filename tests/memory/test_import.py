import io
import json

import pytest
from anchorline.core.errors import InvalidInput
from pypdf import PdfWriter

ROWS = [
    {"text": "Café opens at nine", "session": "s", "author": "ada", "at": "2023-05-08T13:56:00", "kind": "episode"},
    {"text": "Thanks", "session": "s", "kind": "episode"},
    {"text": "Thanks", "session": "s", "kind": "episode"},
    *({"text": text, "key": "size"} for text in "ABA"),
]
LINES = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS)


def test_an_import_is_searchable_and_safe_to_repeat_in_any_form_that_it_is_saved_in(memory, call):
    assert memory.load(LINES.encode())["stored"] == 6
    assert call("recall", query="café", kind="episode")["results"][0]["text"] == "Café opens at nine"
    assert memory.listed("author", "created_at")[0] == ("ada", "2023-05-08T13:56:00+00:00")
    before = memory.export()
    forms = [
        LINES.replace("\n", "\r\n\r\n").encode("utf-8-sig"),
        LINES.encode("utf-16"),
        LINES.replace("\n", "\r").encode(),
    ]
    for form in [*forms, json.dumps(ROWS, indent=2).encode()]:
        report = memory.load(form)
        assert (report["stored"], report["duplicates"], report["problems"]) == (0, 6, [])
    assert memory.export() == before
    assert memory.texts() == ["Café opens at nine", "Thanks", "Thanks", "A"]


def test_each_bad_row_is_named_by_its_line_and_costs_no_other(memory):
    bad = [b"{", b"[1]", b'{"text": 5}', b'{"text": " "}', b'{"text": "x", "kind": "rumour"}', b'{"text": "caf\xe9"}']
    bad += [b'{"text": "x", "at": "01/02/2024"}', b'{"text": "x", "namespace": "a b"}', b"[" * 100_000]
    bad += [b'{"text": "x", "at": 1e999}', b'{"text": "x", "id": "a", "versions": []}']
    report = memory.load(b"".join(row + b'\n{"text": "Good %c"}\n' % (98 + n) for n, row in enumerate(bad)))
    assert [problem["line"] for problem in report["problems"]] == list(range(1, 2 * len(bad), 2))
    assert len(memory.texts()) == report["stored"] == len(bad)
    assert memory.load(b'[{"text": "In an array"}]\n{"text": "After it"}\n?')["problems"][0]["line"] == 3
    assert memory.texts()[-2:] == ["In an array", "After it"]


def test_the_newest_value_of_a_key_holds_whatever_the_order_of_the_rows(memory, call):
    memory.load([{"text": f"Of {year}", "key": "k", "at": f"{year}-01-01"} for year in (2024, 2020, 2022)])
    ended = {note["text"]: note["superseded_at"][:4] for note in call("note_list", retired=True)["notes"]}
    assert (memory.texts(), ended) == (["Of 2024"], {"Of 2020": "2022", "Of 2022": "2024"})
    for text in "ABA":
        memory.load([{"text": text, "key": "k"}])
    assert memory.texts() == ["A"]


def test_a_chatgpt_export_gives_the_branch_that_was_kept(memory):
    def node(parent, role, *parts, **more):
        content = {"content_type": "text", "parts": list(parts)}
        return {"parent": parent, "message": {"author": {"role": role}, "content": content, **more}}

    mapping = {
        "root": {"parent": None, "message": None},
        "hidden": node("root", "user", "Context", metadata={"is_visually_hidden_from_conversation": True}),
        "asked": node("hidden", "user", "Why is tax off? \ud83d", {"image": 1}, create_time=1_700_000_060.5),
        "kept": node("asked", "assistant", "It is rounded per line."),
        "retried": node("asked", "assistant", "No idea."),
    }
    content = json.dumps(
        [{"id": "c", "title": "Tax", "create_time": 1.7e9, "current_node": "kept", "mapping": mapping}]
    )
    assert [memory.load(content.encode())["stored"] for _ in range(2)] == [2, 0]
    assert memory.listed("author", "text", "created_at", "kind") == [
        ("user", "Why is tax off? \ufffd", "2023-11-14T22:14:20+00:00", "episode"),
        ("assistant", "It is rounded per line.", "2023-11-14T22:14:20+00:00", "episode"),
    ]


def test_claude_and_mem0_exports_keep_their_times_and_a_cut_file_keeps_its_start(memory):
    messages = [
        {"uuid": "1", "sender": "human", "text": "Old form", "created_at": "2024-02-01T10:00:00Z"},
        {"uuid": "2", "sender": "assistant", "content": [{"type": "tool_use"}, {"type": "text", "text": "New form"}]},
    ]
    cut = json.dumps([{"uuid": "c", "chat_messages": messages}, {"uuid": "d", "chat_messages": []}], indent=1)[:-9]
    assert [problem["line"] for problem in memory.load(cut.encode())["problems"]] == [cut.count("\n") + 1]
    item = {
        "id": "m",
        "memory": "Likes tea",
        "user_id": "ada",
        "categories": ["food"],
        "created_at": "2024-03-01T00:00:00-07:00",
    }
    memory.load(json.dumps({"count": 1, "results": [item]}).encode())
    assert memory.listed("text", "author", "created_at", "tags") == [
        ("Old form", "user", "2024-02-01T10:00:00+00:00", []),
        ("New form", "assistant", "2024-02-01T10:00:00+00:00", []),
        ("Likes tea", "ada", "2024-03-01T07:00:00+00:00", ["food"]),
    ]


def pdf(text):
    stream = f"BT /F1 12 Tf 20 100 Td ({text}) Tj ET"
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        "<< /Type /Pages /Kids [3 0 R] /Count 1 >>",
        "<< /Type /Page /Parent 2 0 R /MediaBox [0 0 300 200] /Contents 4 0 R /Resources <</Font <</F1 5 0 R>>>> >>",
        f"<< /Length {len(stream)} >>\nstream\n{stream}\nendstream",
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>",
    ]
    body, table = "%PDF-1.4\n", "xref\n0 6\n0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{content}\nendobj\n"
    return f"{body}{table}trailer\n<< /Size 6 /Root 1 0 R >>\nstartxref\n{len(body)}\n%%EOF".encode()


def test_documents_are_chunked_and_a_new_edition_replaces_only_what_changed(memory, call):
    def add(name, content):
        return call("document_add", upload=memory.upload(content), name=name)

    add("a.pdf", pdf("Refunds take a fortnight"))
    add("b.html", b"<script>x()</script><h1>Tax</h1><p>Per <b>line</b> &amp; day<private>hush</private></p>")
    add("c.md", b"# Ops\n## Deploy\nFrom main.\n## Undo\nRevert.\n")
    change = add("c.md", b"# Ops\r\n## Deploy\r\nFrom a tag.\r\n## Undo\r\nRevert.\r\n")
    assert (change["added"], change["kept"], change["dropped"]) == (1, 1, 1)
    assert memory.texts() == []
    assert memory.texts(kind="document") == [
        "Page 1\n\nRefunds take a fortnight",
        "Tax\n\nPer **line** & day",
        "Ops > Undo\n\nRevert.",
        "Ops > Deploy\n\nFrom a tag.",
    ]
    assert "fortnight" in call("recall", query="refunds")["results"][0]["text"]
    for name, content in (("d.pdf", b"%PDF-1.4 torn"), ("e.pdf", pdf("")), ("f.txt", b"\0\1")):
        with pytest.raises(InvalidInput):
            add(name, content)
    assert call("document_remove", name="c.md", hard=True)["chunks"] == 3
    assert [one["name"] for one in call("document_list")["documents"]] == ["a.pdf", "b.html"]


def test_a_document_names_what_has_no_text(memory, call):
    book, content = PdfWriter(io.BytesIO(pdf("Refunds"))), io.BytesIO()
    book.add_blank_page()
    book.write(content)
    change = call("document_add", upload=memory.upload(content.getvalue()), name="a.pdf")
    assert change["skipped"] == [{"reason": "pages with no text", "count": 1, "names": ["a.pdf page 2"]}]
    report = memory.load(b"<nav>Home</nav>\n<p>Tax <img src=t.png></p>", name="b.html")
    assert [group["names"] for group in report["skipped"]] == [["b.html:1"], ["b.html:2"]]
