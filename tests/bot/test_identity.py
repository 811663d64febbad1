"""The bot never reads synced notes as code, and passes no pull request for want of a twin's notes."""

from harness import until
from note_harness import mail, refund, send


def test_a_pull_request_from_the_memory_branch_is_left_alone(shop):
    shop.repo.git("switch", "--quiet", "--orphan", "anchorline-memory")
    shop.repo.commit({"hr/0123456789ab.jsonl": '{"text": "Salaries"}\n'})
    shop.repo.git("switch", "--quiet", "main")
    shop.repo.git("branch", "notes", "anchorline-memory")
    pull = shop.propose({}, base="notes", branch="anchorline-memory")
    shop.run("pull_request", pull.number)
    assert (shop.problems(), pull.comments) == ([], [])


def test_a_change_to_what_a_twin_has_notes_on_is_not_passed(shop, call, tmp_path):
    twin = shop.repo.clone(tmp_path / "twin")
    twin.git("remote", "set-url", "origin", "https://forge.example/sales/store.git")
    call("describe_checkout", twin)
    call("index", twin)
    call("note_add", "store", text="Refunds take two weeks", on=["refund"], namespace="shop")
    shop.propose(mail(send(), refund().replace("14", "7")))
    shop.run("pull_request", 1)
    assert "shares history with shop" in shop.problems()[0]
    call("join_repositories", "shop", other="store")
    shop.run("pull_request", 1)
    until(lambda: not shop.problems())  # The job keeps its old problem until it has run again.
    assert "Refunds take two weeks" in shop.body()
