"""No page offers a control that can only fail."""

import json
import re
from dataclasses import replace

import pytest
from anchorline.api.dashboard.pages import VIEWS
from anchorline.api.operations.table import ROLE_FOR, Permission, operations
from anchorline.memory.access.caller import Role

_FORM = re.compile(r"""data-operation="(\w+)" data-fields='(.*?)' data-options""")
_TABS = {"/": "flagged conflicts promotions proposals drafts documents", "/code/symbol": "callers history"}


@pytest.fixture
def addresses(call, make_repo):
    """Every page, in a home that has something on each."""
    repo = make_repo("shop", {"a.py": "def pay():\n    return 1\n\n\ndef ship():\n    return [pay(), 'box']\n"})
    call("index", repo)
    note = call("note_add", repo, text="`pay` is what Checkout depends on.")["id"]
    call("note_edit", repo, id=note, text="`pay` is all that Checkout depends on.")
    call("note_add", repo, text="`ship` packs a parcel.")
    call("note_add", repo, text="Count the stock.", kind="task", task_state="open")
    call("note_add", repo, text="Never push on a Friday.", kind="rule", tags=["draft"])
    call("file_write", repo, path="rules/a.md", content="Write tests first.")
    repo.commit({"a.py": "def pay():\n    return 2\n"})
    call("index", repo)
    call("user_invite", name="ada")
    call("token_create", name="ci", repos=["shop"])
    call("provider_add", name="local", api="ollama", url="http://127.0.0.1:9", model="small")
    queries = {"/code/symbol": "repo=shop&path=a.py&name=pay", "/memory/files": "namespace=shop&path=rules/a.md"}
    found = [f"{path.replace('*', note)}?{queries.get(path, 'repo=shop')}" for path in VIEWS]
    return found + [f"{path}?{queries.get(path, '')}&tab={tab}" for path in _TABS for tab in _TABS[path].split()]


def test_each_role_is_offered_only_what_it_may_do(get, make_caller, addresses):
    callers = {role: make_caller(role=role, write=["shop"], repos=["shop"]) for role in Role}
    callers["viewer"] = make_caller(role="viewer", read=["shop"], repos=["shop"])
    callers["member who only reads"] = make_caller(read=["shop"], write=["user/agent"], repos=["shop"])
    callers = {str(who): replace(caller, account=99) for who, caller in callers.items()}
    offered, wrong = {who: set() for who in callers}, set()
    for who, caller in callers.items():
        for address in addresses:
            status, text = get(address, caller)
            assert status < 500, (who, address)
            dialogs = set(re.findall(r'<dialog id="([^"]+)"', text))
            wrong |= {(who, address, name) for name in re.findall(r'data-opens="([^"]+)"', text) if name not in dialogs}
            links = set(re.findall(r'href="(/team[^"#]*)"', text))
            if address.startswith("/team?"):
                wrong |= {(who, address, link) for link in links if get(link, caller)[0] != 200}
            for name, fields in _FORM.findall(text):
                if name == "session":
                    continue
                offered[who].add(name)
                permission = operations()[name].permission
                # A vote takes only the right to read the note, and a new note can go into the caller's own namespace.
                needs_grant = permission is Permission.WRITE_NOTES and name not in ("vote", "note_add")
                if not caller.is_at_least(ROLE_FOR[permission]) or (needs_grant and "shop" not in caller.writes):
                    wrong.add((who, address, name, *json.loads(fields)))
    assert not wrong, "\n".join(sorted(map(str, wrong)))
    assert offered["viewer"] == {"join", "token_create", "change_password", "sign_out"}
    assert {"note_retire", "note_edit", "file_delete", "index"} <= offered["member"] < offered["maintainer"]
    assert {"add_repository", "user_role", "provider_add"} <= offered["admin"]
