"""`drift --fix` changes the old name and no other byte, and only in the checkout's own documents."""

import random
import re

import pytest
from anchorline.anchors.documents.model import Drift, DriftKind
from anchorline.anchors.documents.reading import read_document
from anchorline.anchors.documents.renames import apply_renames, at_each_place, with_uses
from anchorline.cli.fixing import fix_documents
from anchorline.indexer.text import clean_text

LATIN = "# Café\n\nLe résumé est envoyé à l'équipe par `send`, déjà vérifié après `send`.\nDernière ligne"
JAPANESE = "# 手引き\n\nメールは `send` で送ります。失敗したときは、もう一度sendを呼び出してください。\n"
WIDE = "\ufeff`send` 📬\u2028\f `send`\n\n\t`send`\n"
SAVED = [
    *((WIDE, encoding) for encoding in ("utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be")),
    (LATIN, "utf-8"),
    (LATIN, "cp1252"),
    (JAPANESE, "shift_jis"),
]


def rename(path="a.md", line=1, column=1, names="send", now="deliver", kind="renamed"):
    return {"path": path, "line": line, "column": column, "names": names, "kind": kind, "now": now}


def renames_in(content):
    lines = enumerate(clean_text(content).split("\n"), 1)
    return [rename(line=n, column=at) for n, line in lines for at in range(len(line)) if line.startswith("send", at)]


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(("text", "encoding"), SAVED)
def test_a_fix_keeps_the_encoding_the_line_ends_and_the_mode(tmp_path, text, encoding, line_end):
    text = text.replace("\n", line_end)
    (file := tmp_path / "a.md").write_bytes(text.encode(encoding))
    file.chmod(0o751)
    fixed, problems = fix_documents(tmp_path, renames_in(file.read_bytes()))
    assert (len(fixed), problems) == (text.count("send"), [])
    assert file.read_bytes() == text.replace("send", "deliver").encode(encoding)
    assert (file.stat().st_mode & 0o7777, list(tmp_path.iterdir())) == (0o751, [file])


def test_any_mix_of_line_ends_is_kept_and_fixing_twice_changes_nothing(tmp_path):
    generator, file = random.Random(16), tmp_path / "a.md"
    for _ in range(40):
        text = " ".join(generator.choices(["send", "`send`", "é", "📬", "\n", "\r\n", "\r", "\x85"], k=12))
        file.write_bytes(text.encode())
        findings = [finding | {"now": "send_all"} for finding in renames_in(text.encode())] * 2
        generator.shuffle(findings)
        fix_documents(tmp_path, findings)
        assert file.read_bytes() == text.replace("send", "send_all").encode(), text
    file.write_text("`send`")
    assert [len(fix_documents(tmp_path, [rename(now="send_all")])[0]) for _ in range(2)] == [1, 0]


@pytest.mark.parametrize(
    "change",
    [{"column": 0}, {"column": -5}, {"line": 0}, {"line": 9}, {"names": "sen"}, {"names": ""}, {"now": "a\nb"},
     {"now": None}, {"kind": "contradicted"}],
)  # fmt: skip
def test_only_a_rename_whose_old_name_is_still_in_place_is_applied(tmp_path, change):
    (file := tmp_path / "a.md").write_text("`send`")
    assert fix_documents(tmp_path, [rename(**change)]) == ([], [])
    assert file.read_text() == "`send`"


def test_nothing_is_written_outside_the_checkouts_documents(tmp_path):
    root = tmp_path / "checkout"
    files = [tmp_path / "out.md", root / ".git/a.md", root / "a.py", root / "docs/a.md"]
    for file in files:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("`send`")
    for name, target in {"out.md": "../out.md", "in.md": "docs/a.md", "up": "..", "alias": "docs"}.items():
        (root / name).symlink_to(target)
    (root / "folder.md").mkdir()
    paths = ["../out.md", str(files[0]), ".git/a.md", "a.py", "out.md", "in.md", "up/out.md", "alias/a.md"]
    paths += ["folder.md", "missing.md", "a\0.md"]
    fixed, problems = fix_documents(root, [rename(path) for path in paths])
    assert fixed == [] and [problem.partition(" was not fixed. ")[0] for problem in problems] == paths
    assert {file.read_text() for file in files} == {"`send`"}


def test_a_name_that_the_encoding_cannot_hold_leaves_the_document_alone(tmp_path):
    (file := tmp_path / "a.md").write_bytes(content := LATIN.encode("cp1252"))
    fixed, (problem,) = fix_documents(tmp_path, [finding | {"now": "送る"} for finding in renames_in(content)])
    assert fixed == [] and "cannot hold" in problem and file.read_bytes() == content


@pytest.mark.parametrize(
    "example",
    [
        "python\nfrom a import «send»\n«send»(send=«send», b=c.send, d={'send': resend})  # send it\nif «send»:",
        "python\nimport «a.send»\n«a.send».now(b.a.send)",
        "python\nfrom a import «send» as post\npost(send)",
        "js\nimport { «send» } from './send'\nimport { b } from './b'\n«send»({ send: «send» }) // send",
        "rust\nuse a::«send»;\nfn b<'c>(d: &'c E) { «send»::now(f::send) }",
    ],
)
def test_a_renamed_import_has_the_uses_in_its_example(example):
    text = f"```{example}\n```\n"
    (passage,) = read_document("a.md", plain := text.replace("«", "").replace("»", "")).passages
    mention = passage.mentions[0]
    found = Drift(**rename(line=mention.line, column=mention.column, names=mention.written, kind=DriftKind.RENAMED))
    places = at_each_place(with_uses(found, passage, mention))
    lines = enumerate(plain.split("\n"), 1)
    fixed = [apply_renames(line, [at for at in places if at.line == number])[0] for number, line in lines]
    assert "\n".join(fixed) == re.sub("«.*?»", "deliver", text)
