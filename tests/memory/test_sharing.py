import pytest
from anchorline.core.errors import Forbidden, NotFound
from note_harness import mail, send


@pytest.fixture
def ada(make_caller):
    return make_caller("ada", read=["team", "user/ada"], write=["team", "user/ada"], repos=["shop"])


@pytest.fixture
def lead(make_caller):
    return make_caller("lead", "maintainer", read=["team"], write=["team"], repos=["shop"])


def test_nothing_shows_of_a_namespace_that_the_caller_cannot_read(memory, call, ada):
    def view():
        with pytest.raises(NotFound) as missing:
            call("entity_show", name="Zanzibar", by=ada)
        asked = [call(name, by=ada) for name in ("entity_list", "namespace_list", "document_list", "promotion_list")]
        return asked, missing.value.candidates, memory.export(by=ada), call("note_list", conflicts=True, by=ada)

    before = view()
    for text in ("Zanzibar owns Zanzibars", "The default is 16", "The default is 32"):
        memory.add(text, namespace="secret")
    call("document_add", upload=memory.upload(b"Plans"), name="plans.txt", namespace="secret")
    assert view() == before
    saved = memory.add("The default is 16", namespace="team", by=ada)
    assert (saved["outcome"], saved["similar"]) == ("stored", [])


def test_a_promotion_by_approval_brings_the_anchors_and_leaves_earlier_versions(memory, call, make_repo, ada, lead):
    make_shop = make_repo(files=mail(send()))
    call("index", make_shop)
    call("namespace_set", namespace="team", mode="approval", by=lead)
    assert memory.add("Straight in", namespace="team", by=ada)["outcome"] == "rejected"
    note = call("note_add", "shop", text="A grumble", on=["send"], namespace="user/ada", by=ada)["id"]
    call("note_edit", "shop", id=note, text="Gives up after 3 tries", by=ada)
    assert call("promote", id=note, namespace="team", by=ada)["outcome"] == "pending"
    assert memory.texts(by=lead) == []
    with pytest.raises(Forbidden):
        call("promotion_approve", id=note, by=ada)
    assert [one["text"] for one in call("promotion_list", by=lead)["promotions"]] == ["Gives up after 3 tries"]
    shared = call("promotion_approve", id=note, by=lead)["note"]
    assert (shared["namespace"], shared["author"], shared["state"]) == ("team", "ada", "fresh")
    assert shared["anchors"][0]["hints"] == []
    assert "grumble" not in str(memory.export(by=lead))
    assert memory.texts(by=ada) == ["Gives up after 3 tries"]
    for change, fields in (("note_edit", {"id": shared["id"], "text": "x"}), ("note_erase", {"ids": [shared["id"]]})):
        with pytest.raises(Forbidden):
            call(change, by=ada, **fields)


def test_an_edit_withdraws_a_request_and_a_refusal_is_told(memory, call, ada, lead):
    call("namespace_set", namespace="team", mode="approval")
    note = memory.add("Harmless", namespace="user/ada", by=ada)["id"]
    call("promote", id=note, namespace="team", by=ada)
    call("note_edit", id=note, text="Swapped", by=ada)
    with pytest.raises(NotFound):
        call("promotion_approve", id=note, by=lead)
    call("promote", id=note, namespace="team", by=ada)
    call("promotion_decline", id=note, reason="too vague", by=lead)
    assert call("note_show", id=note, by=ada)["story"][-1]["detail"] == "for team: too vague"


def test_an_open_namespace_takes_a_promotion_through_the_gate_and_a_closed_one_does_not(memory, call, ada):
    there = memory.add("Lint first", namespace="team")["id"]
    same, other = (memory.add(text, namespace="user/ada", by=ada)["id"] for text in ("Lint first", "Then test"))
    promoted = call("promote", id=same, namespace="team", by=ada)
    assert (promoted["outcome"], promoted["note"]["id"]) == ("duplicate", there)
    call("namespace_set", namespace="team", mode="closed")
    with pytest.raises(Forbidden):
        call("promote", id=other, namespace="team", by=ada)


def test_a_typo_in_a_promotion_makes_no_namespace(memory, call, make_caller):
    memory.add("Lint first", namespace="handbook")
    first, second = (memory.add(text, namespace="drafts")["id"] for text in ("Then test", "Ship last"))
    for typo in ("handbok", "Handbook"):
        with pytest.raises(NotFound) as refusal:
            call("promote", id=first, namespace=typo)
        assert list(refusal.value.candidates) == ["handbook"]
    call("promote", id=first, namespace="platform")
    call("promote", id=second, namespace="handbook2", by=make_caller(write=["drafts", "handbook", "handbook2"]))
    assert [row["name"] for row in call("namespace_list")["namespaces"]] == "drafts handbook handbook2 platform".split()


def test_a_repository_has_the_namespace_of_its_remote_until_it_is_given_another(call, make_repo):
    checkout = make_repo("my-copy", mail(send()))
    checkout.git("remote", "add", "origin", "https://forge.invalid/acme/store.git")
    assert call("note_add", checkout, text="One")["namespace"] == "store"
    call("namespace_set", checkout, namespace="team/web", default=True)
    assert call("note_add", checkout, text="Two")["namespace"] == "team/web"


def test_a_member_imports_under_their_own_name_and_only_where_they_may_write(memory, call, ada):
    report = memory.load(
        [{"text": "In", "author": "boss", "namespace": "team"}, {"text": "Out", "namespace": "x"}], by=ada
    )
    assert (report["stored"], [problem["line"] for problem in report["problems"]]) == (1, [2])
    (version,) = memory.export()[0]["versions"]
    assert (version["author"], version["source"]) == ("ada", "written by boss")
