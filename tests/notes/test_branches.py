"""Several branches: merges, squashes, rebases, dropped commits and clones."""

import shutil

import pytest
from anchorline.core import limits
from note_harness import Notes, mail, refund, send


def branch(repo, name):
    repo.git("switch", "--quiet", "--create", name)


def switch(repo, name):
    repo.git("switch", "--quiet", name)


def forget_dropped_commits(repo, service):
    """In the checkout, and in the mirror, which is made again from it."""
    repo.git("reflog", "expire", "--expire=now", "--all")
    repo.git("gc", "--quiet", "--prune=now")
    for mirror in service.home.path.glob("derived/*/mirror.git"):
        shutil.rmtree(mirror)


def land(repo, how):
    """Brings the branch `feature` into main, and deletes it."""
    if how == "rebase":
        repo.git("rebase", "--quiet", "main", "feature")
        switch(repo, "main")
    repo.git("merge", "--quiet", {"merge": "--no-ff", "squash": "--squash", "rebase": "--ff-only"}[how], "feature")
    repo.commit()
    repo.git("branch", "--quiet", "-D", "feature")


@pytest.mark.parametrize("how", ["merge", "squash", "rebase"])
def test_notes_of_a_feature_branch_wait_and_then_arrive(notes, shop, service, how):
    notes("index")
    branch(shop, "feature")
    shop.commit(mail(send(retries=5), refund()))
    on_edited, on_new = notes.add("send"), notes.add("refund")
    switch(shop, "main")
    shop.commit({"mail.py": "# Mail.\n" + mail(send())["mail.py"]})
    assert (notes.at(on_edited), notes.at(on_new)) == (("pending", None), ("pending", None))
    land(shop, how)
    forget_dropped_commits(shop, service)
    assert (notes.at(on_edited), notes.at(on_new)) == (("fresh", "mail.py:send"), ("fresh", "mail.py:refund"))


@pytest.mark.parametrize("how", ["merge", "squash"])
def test_code_that_changed_unseen_before_it_landed_is_flagged(notes, shop, service, how):
    notes("index")
    branch(shop, "feature")
    shop.commit(mail(send(retries=5), refund()))
    on_edited, on_new = notes.add("send"), notes.add("refund")
    shop.commit(mail(send(retries=5).replace("outgoing", "sent"), refund(days=30)))
    switch(shop, "main")
    land(shop, how)
    forget_dropped_commits(shop, service)
    assert (notes.state(on_edited), notes.state(on_new)) == ("changed", "changed")


def test_code_that_landed_and_was_deleted_between_two_looks_is_gone(notes, shop):
    notes("index")
    branch(shop, "feature")
    shop.commit({"orders.py": refund()})
    note = notes.add("refund")
    switch(shop, "main")
    land(shop, "squash")
    shop.commit({"orders.py": None})
    assert notes.state(note) == "gone"


def test_a_squash_that_also_moved_the_file_binds(notes, shop):
    notes("index")
    branch(shop, "feature")
    shop.commit({"orders.py": refund()})
    note = notes.add("refund")
    shop.commit({"orders.py": None, "sales/returns.py": refund()})
    switch(shop, "main")
    assert notes.state(note) == "pending"
    land(shop, "squash")
    assert notes.at(note) == ("moved", "sales/returns.py:refund")


REWRITTEN = "def repay(ledger):\n    with ledger.open() as book:\n        book.reverse(ledger.last_entry)\n"


@pytest.mark.parametrize("known", ["the branch", "the branch of a clone", "its last index", "nothing"])
@pytest.mark.parametrize(("name", "edited"), [("refund", mail(send(), refund())), ("send", mail(send(retries=5)))])
def test_a_squash_that_renamed_and_rewrote_the_code_ends_the_wait(call, shop, tmp_path, service, known, name, edited):
    repo = shop.clone(tmp_path / "clone") if "clone" in known else shop
    notes = Notes(call, repo)
    notes("index")
    branch(repo, "feature")
    repo.commit(edited)
    note = notes.add(name)
    repo.commit(mail(*[send()] * (name == "refund"), REWRITTEN))
    if known == "its last index":
        notes("index")
    switch(repo, "main")
    assert notes.state(note) == "pending"
    repo.git("merge", "--quiet", "--squash", "feature")
    repo.commit()
    if "branch" not in known:
        repo.git("branch", "--quiet", "-D", "feature")
    if known == "nothing":
        forget_dropped_commits(repo, service)
    assert notes.state(note) == "unsure"
    assert "its file gained repay" in notes.anchor(note)["reason"]
    repo.commit({"README.md": "More.\n"})
    assert [listed["id"] for listed in notes("note_list", stale=True)["notes"]] == [note]
    notes("note_move", id=note, to="repay")
    assert notes.at(note) == ("fresh", "mail.py:repay")


def test_a_squash_ends_the_wait_though_the_checkout_with_the_branch_has_not_fetched_it(call, shop, tmp_path):
    author, merger = (shop.clone(tmp_path / name) for name in ("author", "merger"))
    notes = Notes(call, merger)
    branch(author, "feature")
    author.commit(mail(send(), refund()))
    note = Notes(call, author).add("refund")
    author.commit(mail(send(), REWRITTEN))
    call("index", author)
    assert notes.state(note) == "pending"
    merger.commit(mail(send(), REWRITTEN))
    assert notes.state(note) == "unsure"


@pytest.mark.parametrize("deleted", [False, True])
@pytest.mark.parametrize("path", ["mail.py", "orders.py"])
def test_a_squash_that_also_moved_the_rewritten_code_ends_the_wait(notes, shop, path, deleted):
    notes("index")
    branch(shop, "feature")
    shop.commit(mail(send(), refund()) if path == "mail.py" else {path: refund()})
    note = notes.add("refund")
    shop.commit((mail(send()) if path == "mail.py" else {path: None}) | {"ledger.py": REWRITTEN})
    switch(shop, "main")
    shop.commit({"ledger.txt": "Unrelated.\n"})
    notes("index")
    assert notes.state(note) == "pending"
    shop.git("merge", "--quiet", "--squash", "feature")
    shop.commit()
    if deleted:
        shop.git("branch", "--quiet", "-D", "feature")
    assert (notes.state(note), notes.anchor(note)["reason"]) == ("unsure", "the branch feature has landed without it")


def test_code_that_is_rewritten_while_it_is_squashed_ends_the_wait(notes, shop):
    branch(shop, "feature")
    shop.commit(mail(send(), refund()))
    note = notes.add("refund")
    switch(shop, "main")
    shop.git("merge", "--quiet", "--squash", "feature")
    shop.write(mail(send(), REWRITTEN))
    shop.git("commit", "--quiet", "--all", "--no-edit")
    assert notes.state(note) == "unsure"


def test_a_note_on_a_stacked_branch_waits_when_the_branch_below_lands(notes, shop):
    notes("index")
    branch(shop, "feature")
    shop.commit({"ledger.py": REWRITTEN})
    branch(shop, "further")
    shop.commit(mail(send(retries=5)))
    note = notes.add("send")
    switch(shop, "main")
    notes("index")
    land(shop, "squash")
    assert notes.state(note) == "pending"


def test_a_branch_that_is_squashed_in_place_does_not_leave_its_notes_waiting(notes, shop):
    branch(shop, "feature")
    shop.commit(mail(send(), refund()))
    note = notes.add("refund")
    shop.write(mail(send(), REWRITTEN))
    shop.git("commit", "--quiet", "--all", "--amend", "--no-edit")
    assert notes.state(note) in ("gone", "unsure")


def test_another_function_on_main_does_not_end_the_wait_for_an_open_branch(notes, shop):
    notes("index")
    branch(shop, "feature")
    shop.commit(mail(send(), refund()))
    note = notes.add("refund")
    switch(shop, "main")
    shop.commit(mail(send(), REWRITTEN))
    assert notes.state(note) == "pending"


def test_an_unrelated_edit_on_main_does_not_bind_a_waiting_note(notes, shop):
    notes("index")
    branch(shop, "feature")
    shop.commit(mail(send(retries=5)))
    note = notes.add("send")
    switch(shop, "main")
    shop.commit(mail(send().replace("outgoing", "sent")))
    assert notes.state(note) == "pending"


def test_a_look_alike_does_not_bind_a_waiting_note(notes, shop):
    branch(shop, "feature")
    shop.commit({"post.py": send()})
    note = notes.add("post.py:send")
    switch(shop, "main")
    assert notes.state(note) == "pending"


def test_a_note_on_code_that_both_branches_have_is_on_both(notes, shop):
    branch(shop, "feature")
    shop.commit(mail(send(retries=5)))
    notes("index")
    switch(shop, "main")
    shop.commit(mail(send(), refund()))
    note = notes.add("send")
    assert notes.state(note, branch="feature") == "changed"


@pytest.mark.parametrize("how", ["merge", "squash"])
def test_confirming_on_a_pull_request_does_not_flag_main(notes, shop, how):
    note = notes.add("send")
    branch(shop, "feature")
    shop.commit(mail(send(retries=5)))
    assert (notes.state(note), notes.state(note, branch="main")) == ("changed", "fresh")
    notes("note_confirm", ids=[note])
    assert (notes.state(note), notes.state(note, branch="main")) == ("fresh", "fresh")
    switch(shop, "main")
    shop.commit({"mail.py": "# Mail.\n" + mail(send())["mail.py"]})
    land(shop, how)
    assert notes.state(note) == "fresh"


def test_a_change_on_main_is_compared_with_what_main_had(notes, shop):
    note = notes.add("send")
    branch(shop, "feature")
    shop.commit(mail(send(retries=5)))
    notes("note_confirm", ids=[note])
    switch(shop, "main")
    shop.commit(mail(send(retries=7)))
    assert "-    return queue.put(mail, retries=3)" in notes.anchor(note)["diff"]


@pytest.mark.parametrize("dropped", [False, True])
def test_a_force_push_keeps_the_note(notes, shop, service, dropped):
    branch(shop, "feature")
    shop.commit(mail(send(retries=5), refund()))
    kept, edited = notes.add("refund"), notes.add("send")
    shop.write(mail(send(retries=8).replace("outgoing", "sent"), refund()))
    shop.git("commit", "--quiet", "--all", "--amend", "--no-edit")
    if dropped:
        forget_dropped_commits(shop, service)
    assert (notes.state(kept), notes.state(edited)) == ("fresh", "changed")


def test_a_reset_undoes_a_flag_and_a_deleted_branch_loses_no_note(notes, shop):
    note = notes.add("send")
    shop.commit(mail())
    assert notes.state(note) == "gone"
    shop.git("reset", "--quiet", "--hard", "HEAD~1")
    assert notes.state(note) == "fresh"
    branch(shop, "feature")
    commit = shop.commit({"orders.py": refund()})
    waiting = notes.add("refund")
    switch(shop, "main")
    shop.git("branch", "--quiet", "-D", "feature")
    assert notes.state(waiting) == "pending"
    shop.git("cherry-pick", "-x", commit)
    assert notes.state(waiting) == "fresh"


def test_moving_lost_code_on_a_branch_settles_main_when_it_lands(notes, shop):
    note = notes.add("send")
    branch(shop, "feature")
    shop.commit(mail() | {"orders.py": refund()})
    assert notes.state(note) == "gone"
    notes("note_move", id=note, to="refund")
    assert (notes.at(note), notes.at(note, branch="main")) == (("fresh", "orders.py:refund"), ("fresh", "mail.py:send"))
    shop.commit({"orders.py": "# Orders.\n" + refund()})
    switch(shop, "main")
    land(shop, "squash")
    assert notes.at(note) == ("fresh", "orders.py:refund")


def test_a_shallow_clone_follows_across_the_history_that_it_lacks(call, shop, tmp_path):
    shop.commit({"README.md": "More.\n"})
    clone = shop.clone(tmp_path / "shallow", "--depth=1")
    notes = Notes(call, clone)
    note = notes.add("send")
    shop.commit(mail(send("deliver")))
    shop.commit({"README.md": "Still more.\n"})
    clone.git("fetch", "--quiet", "--depth=1")
    clone.git("reset", "--quiet", "--hard", "origin/main")
    assert notes.at(note) == ("moved", "mail.py:deliver")


def test_a_new_branch_stores_only_what_it_changes(notes, shop, service):
    shop.commit({"orders.py": refund()})
    for symbol in ("check", "send", "refund"):
        notes.add(symbol)
    branch(shop, "feature")
    shop.commit({"orders.py": refund(days=30)})
    notes("index")
    with service.database.read() as connection:
        rows = [
            connection.execute(f"SELECT count(*) FROM {table}").fetchone()[0] for table in ("sightings", "absences")
        ]
    assert rows == [4, 0]


@pytest.mark.parametrize("limit", ["AWAITED_BRANCHES", "LANDED_FILES"])
def test_a_squash_past_the_limits_leaves_the_note_waiting(notes, shop, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 0)
    branch(shop, "feature")
    shop.commit({"orders.py": refund()})
    note = notes.add("refund")
    shop.commit({"orders.py": None, "ledger.py": REWRITTEN})
    switch(shop, "main")
    notes("index")
    land(shop, "squash")
    assert notes.state(note) == "pending"
