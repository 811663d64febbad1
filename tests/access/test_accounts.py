"""Tokens, users, grants and the audit log, in this process."""

import json
import sqlite3
import time
from contextlib import closing

import pytest
from anchorline.core import limits
from anchorline.core.errors import Conflict, Forbidden, InvalidInput, NotFound, RateLimited, Unauthorized, Unavailable
from anchorline.memory.access import credentials, vault
from anchorline.memory.access.caller import NOBODY, NameSet
from anchorline.memory.access.credentials import CredentialKind
from anchorline.service.rates import Rates
from hypothesis import given, settings
from hypothesis import strategies as st

PASSWORD = "caf\u00e9 and biscuits"


@pytest.fixture
def holder(service):
    return lambda secret: credentials.authenticate(
        service.database, secret, (CredentialKind.TOKEN, CredentialKind.LOGIN)
    )


@pytest.fixture
def user(call, service):
    """Invites one, and gives a function for the rights that they have at that moment."""
    from anchorline.memory.access import accounts

    def invite(name, **fields):
        call("user_invite", name=name, **fields)
        account = accounts.find(service.database, name).id
        return lambda: accounts.caller_of(service.database, account)

    return invite


@pytest.fixture
def later(monkeypatch):
    real = time.time
    return lambda seconds: monkeypatch.setattr(time, "time", lambda: real() + seconds)


names = st.text("ab/_%'", min_size=1, max_size=3)
reaches = st.frozensets(names | names.map("{}*".format) | st.just("*"), max_size=3).map(NameSet)


@settings(derandomize=True, deadline=None, database=None)
@given(reaches, reaches, st.sets(names, max_size=8))
def test_reaches_intersect_as_sets_do_and_sql_agrees(one, other, known):
    expected = {name for name in known if name in one and name in other}
    assert {name for name in known if name in one & other} == expected
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute("CREATE TABLE things (id INTEGER PRIMARY KEY, name TEXT)")
        connection.executemany("INSERT INTO things (name) VALUES (?)", [(name,) for name in known])
        rows = connection.execute(f"SELECT name FROM things WHERE {(one & other).condition('id', 'things')}")
        assert {name for (name,) in rows} == expected


def test_a_token_never_exceeds_its_maker_then_or_later(call, user, holder):
    maker = user("dev", read=["docs"], write=["team/*"], repos=["shop"])
    for beyond in ({"read": ["*"]}, {"write": ["docs"]}, {"repos": ["shop*"]}, {"role": "maintainer"}):
        with pytest.raises(Forbidden):
            call("token_create", by=maker(), name="agent", **beyond)
    secret = call("token_create", by=maker(), name="agent", write=["team/a"], repos=["shop"])["token"]
    expected = {"name": "dev/agent", "role": "member", "read": ["team/a"], "write": ["team/a"], "repos": ["shop"]}
    assert call("whoami", by=holder(secret)) == expected
    for caller in (maker(), holder(secret)):
        with pytest.raises(Forbidden):
            call("grant", by=caller, name="dev/agent", read=["payroll"])
    with pytest.raises(Forbidden):
        call("token_create", by=holder(secret), name="another")
    call("ungrant", name="dev", repos=["shop"])
    call("user_role", name="dev", role="viewer")
    assert call("whoami", by=holder(secret)) == expected | {"role": "viewer", "write": [], "repos": []}


def test_a_token_s_role_and_expiry_are_changed_only_within_its_maker_s_rights(call, user, holder, later):
    maker, other = user("dev", write=["team"]), user("eve")
    secret = call("token_create", by=maker(), name="agent", role="viewer", read=["team"], expires_in=100)["token"]
    for caller, role, error in (
        (holder(secret), "viewer", Forbidden),
        (other(), "viewer", NotFound),
        (maker(), "maintainer", Forbidden),
        (None, "maintainer", Forbidden),
    ):
        with pytest.raises(error):
            call("token_edit", by=caller, name="dev/agent", role=role, expires_in=0)
    assert call("token_edit", by=maker(), name="agent", role="member")["expires_at"]
    call("token_edit", by=maker(), name="agent", expires_in=1_000)
    later(500)
    assert holder(secret).role == "member"
    later(1_001)
    with pytest.raises(Conflict, match="has expired"):
        call("token_edit", by=maker(), name="agent", expires_in=0)
    call("token_create", name="ci", read=["team"])
    with pytest.raises(InvalidInput, match="would not limit"):
        call("token_edit", name="ci", role="admin")
    assert call("token_edit", name="ci", expires_in=0)["expires_at"] is None


def test_a_token_expires_with_those_made_from_it_and_its_name_is_free_again(call, holder, later):
    parent = call("token_create", name="ops", role="admin", expires_in=100)["token"]
    child = call("token_create", by=holder(parent), name="job", expires_in=0)["token"]
    with pytest.raises(Conflict):
        call("token_create", name="OPS")
    later(101)
    assert holder(parent) is holder(child) is None
    assert holder(call("token_create", name="ops")["token"]).name == "ops"
    assert holder(parent) is holder(child) is None


def test_offboarding_ends_everything_and_keeps_the_notes(call, user, holder):
    leaver = user("dev", write=["team"])
    secret = call("token_create", by=leaver(), name="agent", write=["team"])["token"]
    call("note_add", by=holder(secret), text="Deploy on Mondays.", namespace="team", author="someone else")
    assert call("user_remove", name="dev")["ended"] == ["dev", "dev/agent"]
    assert leaver() is holder(secret) is None
    assert [note["author"] for note in call("note_list")["notes"]] == ["dev/agent"]
    with pytest.raises(Conflict):
        call("token_create", name="dev")
    with pytest.raises(Conflict, match="private notes"):
        call("user_invite", name="Dev")
    call("user_invite", name="dev", revive=True)
    assert "team" not in user("dev")().reads
    assert holder(secret) is None


def test_a_user_shares_only_their_own_namespace_and_sees_only_their_own_tokens(call, user):
    one, other = user("one", write=["team"]), user("other", read=["payroll"])
    call("note_add", by=one(), text="I prefer tabs.", namespace="user/one")
    assert call("note_list", by=other())["notes"] == []
    assert call("grant", by=one(), name="other", read=["user/one"])["read"] == ["user/one"]
    (note,) = call("note_list", by=other())["notes"]
    for fields in ({"name": "other", "read": ["team"]}, {"name": "one", "read": ["user/one*"]}):
        with pytest.raises(Forbidden):
            call("grant", by=one(), **fields)
    for operation, fields in (("note_retire", {"ids": [note["id"]]}), ("note_edit", {"id": note["id"], "text": "No."})):
        with pytest.raises(Forbidden, match="may not write to the namespace 'user/one'"):
            call(operation, by=other(), **fields)
    assert call("note_list", by=other())["notes"] == [note]
    call("token_create", by=one(), name="agent")
    assert call("token_list", by=other())["tokens"] == []
    with pytest.raises(NotFound):
        call("token_revoke", by=other(), name="one/agent")
    assert call("token_revoke", by=one(), name="agent")["ended"] == ["one/agent"]


def test_a_grant_to_everyone_reaches_users_and_no_token(call, user, holder):
    member, secret = user("dev"), call("token_create", name="agent")["token"]
    call("grant", name="everyone", read=["team"])
    assert "team" in member().reads
    assert "team" not in holder(secret).reads
    with pytest.raises(InvalidInput, match="no grant"):
        call("ungrant", name="dev", read=["team"])


def test_the_database_refuses_a_write_that_an_operation_forgot_to_check(call, service, make_caller):
    call("note_add", text="Deploy on Mondays.", namespace="team")
    database = service.database.seen_by(make_caller(read=["team"], write=["own"]))
    for statement in ("UPDATE notes SET text = ''", "DELETE FROM notes", "DELETE FROM note_versions"):
        with pytest.raises(Forbidden), database.write() as connection:
            connection.execute(statement)
    with database.write(), service.database.write() as connection:
        assert connection.execute("UPDATE notes SET text = 'Deploy on Tuesdays.'").rowcount == 1


def test_an_invitation_works_once_and_a_new_password_ends_other_logins(call, holder, later):
    code = call("user_invite", name="dev")["code"]
    assert holder(code) is None
    with pytest.raises(InvalidInput, match="at least"):
        call("join", by=NOBODY, code=code, password="short")
    first = call("join", by=NOBODY, code=code, password=PASSWORD)["token"]
    with pytest.raises(Unauthorized):
        call("join", by=NOBODY, code=code, password=PASSWORD)
    second = call("change_password", by=holder(first), password="cafe\u0301 and biscuits", new_password="x" * 10)[
        "token"
    ]
    assert (holder(first), holder(second).name) == (None, "dev")
    code = call("user_invite", name="dev")["code"]
    assert holder(second) is None
    later(limits.INVITATION_SECONDS + 1)
    with pytest.raises(Unauthorized):
        call("join", by=NOBODY, code=code, password=PASSWORD)


def test_guessing_a_password_is_slowed_and_says_nothing_of_who_exists(service_home, call, monkeypatch):
    monkeypatch.setattr(limits, "FAILED_SIGN_INS_AS_USER", 1)
    service_home.rates = Rates()
    call("join", by=NOBODY, code=call("user_invite", name="dev")["code"], password=PASSWORD)
    assert call("sign_in", by=NOBODY, name="dev", password=PASSWORD)["name"] == "dev"
    for name in ("dev", "a-password-by-mistake"):
        with pytest.raises(Unauthorized, match="The name or the password is wrong"):
            call("sign_in", by=NOBODY, name=name, password="wrong")
        for _ in range(3):
            with pytest.raises(RateLimited):
                call("sign_in", by=NOBODY, name=name.upper(), password=PASSWORD)
    logged = [(entry["outcome"], entry["about"]) for entry in call("audit_log", failed=True)["entries"]]
    assert logged[::-1] == [
        ("unauthorized", {"name": "dev"}),
        ("rate_limited", {"name": "DEV"}),
        ("unauthorized", {}),
        ("rate_limited", {}),
    ]


def test_the_audit_log_has_writes_and_refusals_and_the_database_no_secret(call, service, holder):
    secret = call("token_create", name="agent", write=["team"])["token"]
    note = call("note_add", by=holder(secret), text="Deploy on Mondays.", namespace="team")["id"]
    call("note_list", by=holder(secret))
    with pytest.raises(Forbidden):
        call("note_add", by=holder(secret), text="Deploy on Mondays.", namespace="payroll")
    with pytest.raises(NotFound):
        call("note_list", by=holder(secret), namespace="payroll")
    entries = call("audit_log", who="agent")["entries"][::-1]
    assert [(one["action"], one["outcome"], one["about"]) for one in entries] == [
        ("note_add", "ok", {"namespace": "team", "id": note}),
        ("note_add", "forbidden", {"namespace": "payroll"}),
        ("note_list", "not_found", {"namespace": "payroll"}),
    ]
    assert "Mondays" not in json.dumps(call("audit_log"))
    assert not any(secret.encode() in file.read_bytes() for file in service.home.path.glob("notes.sqlite*"))


def test_a_sealed_secret_needs_the_key(service):
    sealed, key = vault.seal(service.database, "deploy-key"), service.home.path / vault.KEY_FILE
    assert "deploy-key" not in sealed
    assert (vault.unseal(service.database, sealed), key.stat().st_mode & 0o777) == ("deploy-key", 0o600)
    key.unlink()
    vault.seal(service.database, "another")
    with pytest.raises(Unavailable, match="not the key"):
        vault.unseal(service.database, sealed)


@pytest.mark.parametrize(
    "fields",
    [
        {"name": "a/b"},
        {"name": "Everyone"},
        {"name": "d\u0435v"},
        {"name": "a", "read": ["a*b"]},
        {"name": "a", "read": [""]},
        {"name": "a", "role": "viewer", "write": ["team"]},
        {"name": "a", "role": "admin", "read": ["team"]},
    ],
    ids=str,
)
def test_a_bad_token_request_leaves_no_token(call, fields):
    with pytest.raises(InvalidInput):
        call("token_create", **fields)
    assert call("token_list")["tokens"] == []


@pytest.mark.parametrize("pattern", ["*", "u*", "user/*", "user/de*", "user/dev*"])
def test_a_wildcard_leaves_out_personal_namespaces(call, holder, pattern):
    for namespace in ("user/dev", "user/dev/transcripts", "users"):
        call("note_add", text=f"In {namespace}", namespace=namespace)
    token = holder(call("token_create", name="wide", write=[pattern])["token"])
    shared = ["In users"] if "/" not in pattern else []
    assert [note["text"] for note in call("note_list", by=token)["notes"]] == shared
    with pytest.raises(NotFound):
        call("note_list", by=token, namespace="user/dev/transcripts")
    with pytest.raises(Forbidden):
        call("note_add", by=token, text="Planted", namespace="user/dev")
    named = holder(call("token_create", name="named", read=["user/dev/*"])["token"])
    assert [note["text"] for note in call("note_list", by=named)["notes"]] == ["In user/dev/transcripts"]


def test_a_wildcard_passes_no_personal_namespace_to_a_token(call, user):
    with pytest.raises(Forbidden, match="never exceeds"):
        call("token_create", by=user("dev", read=["*"])(), name="agent", read=["user/other/*"])


def test_an_admin_meets_personal_notes_only_by_naming_them(call, user, service):
    service.settings.embedding_model = "none"
    admin, dev = user("lead", role="admin")(), user("dev")()
    call("note_add", by=dev, text="The merger is in May.", namespace="user/dev")
    call("note_add", by=admin, text="The merger is secret.", namespace="user/lead")
    call("record_run", by=dev, run="talk", task="Plan the merger")
    assert [one["text"] for one in call("recall", by=admin, query="merger")["results"]] == ["The merger is secret."]
    assert [one["text"] for one in call("note_list", by=admin)["notes"]] == ["The merger is secret."]
    assert [run["task"] for run in call("list_runs", by=admin)["runs"]] == [""]
    assert "May" not in call("briefing", moment="prompt", prompt="When is the merger?")["text"]
    assert call("note_list", by=admin, namespace="user/dev")["total"] == 1
    for namespace, found in (("*", 1), ("user/*", 1), ("*, user/dev", 2)):
        assert len(call("recall", by=admin, query="merger", namespace=namespace)["results"]) == found


def test_inviting_a_user_again_keeps_their_role(call):
    call("user_invite", name="lead", role="maintainer")
    assert call("user_invite", name="lead")["role"] == "maintainer"


def test_a_rejected_note_is_a_refusal_in_the_audit_log(call, user):
    call("namespace_set", namespace="handbook", mode="approval")
    call("note_add", by=user("dev", write=["handbook"])(), text="Mine.", namespace="handbook")
    (entry,) = call("audit_log", failed=True)["entries"]
    assert (entry["action"], entry["outcome"]) == ("note_add", "rejected")


def test_a_new_key_keeps_a_providers_prices(call):
    provider = {"name": "main", "api": "openai", "url": "http://127.0.0.1:1/v1", "model": "m"}
    call("provider_add", **provider, key="first", input_price=3, output_price=15)
    (kept,) = call("provider_add", **provider, key="second", output_price=0)["providers"]
    assert (kept["input_price"], kept["output_price"]) == (3, 0)
