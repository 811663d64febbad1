"""The pages of code, rendered in this process."""

import re
from urllib.parse import quote

from anchorline.core import limits

PAY = "LIMIT = 3\n\ndef charge():\n    return LIMIT\n"


def test_a_page_says_when_its_branch_has_newer_commits(get, call, make_repo):
    repo = make_repo("shop", {"pay.py": PAY})
    call("index", repo)
    assert "Newer commits" not in get("/code/tree?repo=shop")[1]
    shown = repo.head[:8]
    repo.commit({"new.py": PAY})
    assert f"{shown}</span>. Newer commits are not indexed yet." in get("/code/tree?repo=shop")[1]


def test_a_missing_branch_or_repository_is_named_and_not_the_file(get, call, make_repo):
    call("index", make_repo("shop", {"pay.py": PAY}))
    for page in ("symbol", "tree"):
        for where in ("repo=nowhere", "repo=shop&branch=nowhere", "repo=shop&at=nowhere"):
            status, text = get(f"/code/{page}?path=pay.py&{where}")
            assert status == 404 and "nowhere" in text and "is not here" not in text


def test_any_text_can_be_searched_for(get, call, make_repo):
    odd = [
        "*",
        "(",
        "\\",
        '"',
        "%",
        "\0",
        "\n*\n*",
        "🙂",
        "a OR",
        "NEAR(",
        "a:b",
        "//",
        "`",
        "_",
        "x" * 9_999,
        "* " * 400,
    ]
    assert {get(f"/code?q={quote(text)}")[0] for text in odd} == {200}
    call("index", make_repo("shop", {"pay.py": PAY}))
    assert {text: status for text in odd if (status := get(f"/code?q={quote(text)}")[0]) != 200} == {}


def test_every_link_among_the_pages_of_code_opens_and_names_its_commit(get, call, make_repo, make_caller):
    files = {"a b/#é?.py": PAY, "a b/big.txt": "x" * (limits.FILE_BYTES + 1), "empty.txt": "", "app.toml": "a = 1\n"}
    repo = make_repo("shop", files | {"logo.png": b"\0", "charge": "A file with a function's name.\n", " c/d": "e\n"})
    call("index", repo)
    viewer = make_caller(role="viewer", repos=["shop"])
    pages, waiting = {}, ["/code?repo=shop"]
    while waiting:
        if (address := waiting.pop()) not in pages:
            status, pages[address] = get(address, viewer)
            assert status == 200 and repo.head[:8] in pages[address], (address, pages[address][-1500:])
            links = re.findall(r'href="(/code/[^"#]*)', pages[address])
            waiting += [link for link in links if "&at=" not in link]
    assert not [address for address, text in pages.items() if re.search("note_add|Add a note|anchorline [a-z]", text)]
    assert "It is larger than" in pages["/code/symbol?path=a+b/big.txt&repo=shop"]
    assert "A file with" in pages["/code/symbol?path=charge&repo=shop"]
    tabs = {tab for address in pages if "name=LIMIT" in address for tab in re.findall(r"tab=(\w+)", address)}
    assert tabs == {"references", "impact", "history"}


def test_a_file_that_the_parser_gave_up_on_is_shown_as_text(get, call, make_repo):
    repo = make_repo("shop", {"deep.py": "# <b>\n" * 500 + f"x = {'(' * 20_000}{')' * 20_000}\n"})
    repo.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},library")
    repo.git("commit", "-mPin")
    call("note_add", repo, text="A script writes this.", on=["deep.py"])
    shown = call("show", repo, symbol="deep.py", limit=1)
    assert (shown["source"], shown["total"], len(shown["notes"])) == ("# <b>", 501, 1)
    status, text = get("/code/symbol?repo=shop&path=deep.py&offset=500")
    assert status == 200 and all(part in text for part in ('id="L501"', "x = (((", "too deeply", "A script writes"))
    status, text = get("/code/symbol?repo=shop&path=library")
    assert status == 200 and "It is a submodule" in text


def test_a_note_on_code_is_offered_only_the_namespaces_that_take_it(get, call, make_repo, make_caller):
    repo = make_repo("shop", {" a/pay.py": PAY})
    call("index", repo)
    call("namespace_set", repo, namespace="team", default=True)
    for granted, offered in ((["shop", "team"], ["team", "shop"]), (["shop"], ["shop"]), ([], [])):
        member = make_caller(write=granted, repos=["shop"])
        for address in ("/code/tree?repo=shop&path=+a", "/code/symbol?repo=shop&path=+a/pay.py"):
            text = get(address, member)[1]
            assert re.findall(r'<option value="(shop|team)"', text) == offered
            assert ("Add a note" in text, 'name="on" type="text" value="./ a/' in text) == (bool(offered),) * 2


def test_what_a_commit_lacks_is_said_and_never_replaced_by_a_namesake(get, call, make_repo):
    call("index", make_repo("shop", {"pay.py": "class Till:\n    def charge(self, cents):\n        pass\n"}))
    for rest, what in {
        "symbol?path=pay.py&name=charge&overloads=1": "symbol",
        "symbol?path=old.py": "file",
        "tree?path=src": "folder",
        "tree?path=pay.py": "folder",
    }.items():
        status, text = get(f"/code/{rest}&repo=shop")
        assert status == 404 and f"This {what} is not here" in text and 'name="branch"' in text
    assert get("/code/symbol?repo=shop&path=pay.py&name=Till.charge&overloads=1&signature=def+charge(self)")[0] == 200


def test_a_caveat_is_shown_without_its_advice_for_the_command_line(get, call, make_repo):
    till = "class Till:\n    def charge(self):\n        pass\n"
    call("index", make_repo("shop", {"pay.py": till, "test_pay.py": "def test_it(till):\n    till.charge()\n"}))
    notice = re.search('class="notice">(.*)</p>', get("/code/symbol?repo=shop&path=pay.py&name=charge&tab=impact")[1])
    assert "may be left out." in notice[1] and "of 9" not in notice[1]


def test_the_call_graph_counts_what_it_has_no_room_for_and_what_only_tests_lead_to(get, call, make_repo):
    users = "".join(f"def user{number}():\n    charge()\n" for number in range(45))
    test = "from pay import charge\n\ndef helper():\n    charge()\n"
    run = "from tests.test_pay import helper\n\ndef main():\n    helper()\n"
    call("index", make_repo("shop", {"pay.py": PAY + users, "tests/test_pay.py": test, "run.py": run}))
    text = " ".join(get("/code/symbol?repo=shop&path=pay.py&name=charge&tab=graph&depth=2")[1].split())
    assert "Left out: 2 calls from tests, 5 calls for lack of room." in text and text.count('class="node') == 41
