"""What passages say of living code: values that changed, and behaviour that was taken back."""

import random
import re
from pathlib import Path

import pytest
from anchorline.anchors.documents.reading import read_document
from anchorline.anchors.documents.values.claims import claims_in
from anchorline.anchors.documents.values.expressions import bindings_in, default_of, read_expression, tokens_of
from anchorline.core import limits
from anchorline.service.documents import reports
from anchorline.service.documents.checking import Checked, check_documents, documents_in
from anchorline.service.documents.history import History, Revision
from anchorline.service.requests import Where

EDIT = re.compile("«([^→]*)→([^»]*)»")
MARKS = {"contradicted": "!", "affected": "?"}


@pytest.fixture
def found(call, repo):
    return lambda: [(f["names"], f["reason"], f["now"], f["commit"]) for f in call("drift", repo)["findings"]]


def test_cases(repo, call):
    before, after, expected = {}, {}, {}
    for case in Path(__file__).with_name("values.txt").read_text().split("\n=== ")[1:]:
        head, *files = case.split("\n--- ")
        title, *lines = head.split("\n")
        folder = "src/" + re.sub(r"\W", "_", title)
        expected[f"{folder}/README.md"] = [line for line in lines if line.startswith(("! ", "? "))]
        before[f"{folder}/README.md"] = "".join(f"{line}\n" for line in lines if not line.startswith(("! ", "? ")))
        for name, _, text in (file.partition("\n") for file in files):
            before[f"{folder}/{name}"], after[f"{folder}/{name}"] = (
                EDIT.sub(side, f"{text}\n") for side in (r"\1", r"\2")
            )
    repo.commit(before)
    edit = repo.commit(after)
    repo.commit({path: f"{text}\n" for path, text in after.items()})
    findings, actual = call("drift", repo)["findings"], {path: [] for path in expected}
    for finding in findings:
        actual[finding["path"]].append(f"{MARKS.get(finding['kind'])} {finding['names']}: {finding['reason']}")
    wrong = [f"{path}: {lines}" for path, lines in actual.items() if lines != expected[path]]
    assert not wrong, "\n".join(wrong)
    assert {finding["commit"] for finding in findings} == {edit}


def test_only_an_edit_to_its_own_words_vouches_for_a_passage(repo, found):
    item = "- The size of a page, `PAGE_SIZE`, is 30.\n"
    repo.commit({"README.md": f"{item}- Pages are cached.\n", "a.py": "PAGE_SIZE = 30\n"})
    change = repo.commit({"a.py": "PAGE_SIZE = 25\n"})
    repo.commit({"README.md": f"{item}- Pages are kept.\n"})
    repo.commit({"README.md": "# Shop\n", "docs/pages.md": "> The size of a **page**,\n> `PAGE_SIZE`, is 30.\n"})
    assert found() == [("PAGE_SIZE", "says 30; the code says 25", "25", change)]
    repo.commit({"a.py": "PAGE_SIZE = 30\n"})
    assert found() == []
    repo.commit({"a.py": "PAGE_SIZE = 20\n"})
    repo.commit({"docs/pages.md": "On paper, the size of a page, `PAGE_SIZE`, is 30.\n"})
    assert found() == []


def test_renumbering_a_list_vouches_for_no_item(repo, found):
    repo.commit({"README.md": "1. `PAGE_SIZE` is 30.\n", "a.py": "PAGE_SIZE = 30\n"})
    change = repo.commit({"a.py": "PAGE_SIZE = 25\n"})
    repo.commit({"README.md": "1. Pages are cached.\n2. `PAGE_SIZE` is 30.\n"})
    assert found() == [("PAGE_SIZE", "says 30; the code says 25", "25", change)]


def test_editing_a_value_in_backticks_vouches_for_it(repo, found):
    for value in ("json", "yaml"):
        repo.commit({"README.md": f"`FORMAT` is `{value}`.\n", "a.py": f"FORMAT = '{value}'\n"})
    change = repo.commit({"a.py": "FORMAT = 'toml'\n"})
    assert found() == [("FORMAT", "says yaml; the code says toml", "toml", change)]


def test_a_very_long_passage_claims_nothing():
    def claims(filler):
        (passage,) = read_document("a.md", f"`PAGE_SIZE` is 30. {'x' * filler}").passages
        return claims_in(passage)

    assert claims(100)
    assert not claims(limits.CLAIM_PASSAGE_CHARS)


def test_any_text_can_be_read():
    chance = random.Random(16)
    pieces = (
        "`a_b` `a_b=1` `f(x,` a_b ` | ( ) [ { * << - = : ?? . , ; \" ' ${ 0x 1e9 3.10 5m twice default is # //".split()
    )
    for _ in range(300):
        text = "".join(chance.choice(pieces) + chance.choice(["", " ", " ", "\n"]) for _ in range(30))
        for passage in read_document("a.md", text).passages:
            assert claims_in(passage).keys() <= set(passage.mentions)
        for tokens in (tokens_of(text), *(default_of(found.tokens) for found in bindings_in(text, "a_b"))):
            assert all(value.equals(value) for value in read_expression(tokens).values)


def test_a_value_is_compared_across_a_move_a_rename_and_its_fix(repo, found):
    code = "def {}(url):\n    for attempt in range({}):\n        post(url, attempt)\n".format
    text = "`{}` tries 3 times.\n\nThe `PAGE_SIZE` is 30.\n".format
    repo.commit({"README.md": text("send"), "a.py": "PAGE_SIZE = 30\n" + code("send", 3), "b.py": "print(PAGE_SIZE)\n"})
    first = repo.commit({"a.py": "PAGE_SIZE = 30\n" + code("send", 5)})
    repo.commit({"a.py": code("deliver", 5), "b.py": "PAGE_SIZE = 30\nprint(PAGE_SIZE)\n"})
    repo.commit({"README.md": text("deliver")})
    repo.commit({"a.py": None, "net/a.py": code("deliver", 5)})
    second = repo.commit({"b.py": "PAGE_SIZE = 25\nprint(PAGE_SIZE)\n"})
    assert found() == [
        ("deliver", "says 3; the code says 5", "5", first),
        ("PAGE_SIZE", "says 30; the code says 25", "25", second),
    ]


@pytest.mark.parametrize(("path", "name"), [("c.py", "TRIES"), ("b.py", "tries")])
def test_a_change_to_a_constant_reaches_passages_about_its_users(repo, service, path, name):
    def checked():
        resolved = service.resolve(Where(checkout=str(repo.path)))
        return Checked(service.home, resolved.repository, resolved.head)

    user = "def upload(file):\n    for _ in range(UPLOAD_TRIES):\n        file.send()\n"
    files = {"a.py": user, "b.py": "\n" * 9 + f"UPLOAD_TRIES = {name}\n"}
    rest = files.pop(path, "")
    files[path] = f"{name} = 3\n{rest}"
    base = repo.commit({"README.md": "`upload` tries 3 times.\n", **files})
    assert reports.report_on(checked()).findings == []
    for tries, count in (4, 1), (3, 0):
        repo.commit({path: f"{name} = {tries}\n{rest}"})
        at = checked()
        findings = check_documents(at, documents_in(at))
        assert reports.report_on(at).findings == reports.caused_since(at, base) == findings
        assert len(findings) == count


@pytest.mark.parametrize("lost", [0, 15, 16, 40, 150, 198])
def test_a_loss_is_found_in_a_long_history_with_few_looks(lost):
    history, looked = History.__new__(History), set()
    history.by_path = {"a": [Revision(age, f"c{age}", "a", (str(age + 1),), str(age)) for age in range(200)]}
    found = history.costly_loss("a", lambda blob: looked.add(blob) or int(blob) > lost)
    assert found.commit == f"c{lost}"
    assert len(looked) < 35
