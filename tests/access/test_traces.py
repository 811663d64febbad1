"""What the audit log and the list of users keep of people and their changes."""

import json

import pytest
from anchorline.core.errors import Conflict, Forbidden, NotFound, Unauthorized
from anchorline.memory.access.caller import NOBODY


def test_a_failed_sign_in_is_a_stranger_s_but_is_found_under_the_name(call):
    call("user_invite", name="dev")
    with pytest.raises(Unauthorized):
        call("sign_in", by=NOBODY, name="dev", password="wrong")
    for who in ("DEV", "anonymous"):
        assert [(row["caller"], row["action"]) for row in call("audit_log", who=who)["entries"]] == [
            ("anonymous", "sign_in")
        ]


def test_the_log_has_what_a_change_set_and_no_secret(call):
    call("provider_add", name="local", api="ollama", url="http://127.0.0.1:9/hidden", model="small", key="sk-hidden")
    call("token_create", name="ci", expires_in=0)
    token, provider = (entry["about"] for entry in call("audit_log")["entries"])
    assert token == {"name": "ci", "expires_in": "0"}
    assert provider == {"name": "local", "api": "ollama", "model": "small", "set": "url key"}
    assert "hidden" not in json.dumps(call("audit_log"))


def test_a_secret_that_was_given_in_place_of_a_name_is_masked_in_the_log(call):
    secret = call("token_create", name="ci")["token"]
    with pytest.raises(NotFound):
        call("token_revoke", name=secret)
    with pytest.raises(NotFound):
        call("remove_repository", "https://ada:hidden4711@git.example/shop.git")
    logged = json.dumps(call("audit_log", failed=True))
    assert "git.example" in logged and "hidden" not in logged and secret not in logged


def test_only_a_namespace_that_never_held_a_note_is_removed(call, make_caller):
    note = call("note_add", text="Deploy on Mondays.", namespace="team")["id"]
    for step in ("note_pin", "note_retire", "note_erase"):
        call(step, ids=[note])
        with pytest.raises(Conflict, match="holds notes"):
            call("namespace_set", namespace="team", remove=True)
    call("namespace_set", namespace="spare", mode="closed")
    with pytest.raises(Forbidden):
        call("namespace_set", by=make_caller(role="maintainer", read=["spare"]), namespace="spare", remove=True)
    call("namespace_set", namespace="spare", remove=True)
    assert [namespace["name"] for namespace in call("namespace_list")["namespaces"]] == ["team"]
