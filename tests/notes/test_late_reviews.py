"""A read places new notes in memory. The task that stores their positions may come at any later time."""

import pytest
from anchorline.memory.anchors import anchor_store
from anchorline.memory.repositories import repositories
from anchorline.service.staleness import review
from harness import until
from note_harness import mail, refund, send


@pytest.fixture
def run_late_tasks(service, monkeypatch):
    """Hold back the tasks that store reviews, and return a function that runs them, the newest first."""
    held, store = [], review._review_new_vouches
    monkeypatch.setattr(review, "_review_new_vouches", lambda *arguments: held.append(arguments))

    def run():
        until(lambda: not service.home.background.unfinished())
        assert held
        while held:
            store(*held.pop())

    return run


@pytest.fixture
def stored(service):
    return lambda: anchor_store.nearest_review(service.database, repositories.named(service.database, "shop"), "main")


@pytest.fixture
def pending(notes, shop, run_late_tasks):
    """A note on code that only another branch has, which main has read but not stored."""
    notes("index")
    shop.git("switch", "--quiet", "--create", "feature")
    shop.commit(mail(send(), refund()))
    note = notes.add("refund")
    shop.git("switch", "--quiet", "main")
    assert notes.state(note) == "pending"
    return note


def test_the_task_stores_what_the_read_said(notes, pending, run_late_tasks, stored):
    assert stored().vouch == 0
    run_late_tasks()
    assert stored().vouch == 1 and notes.state(pending) == "pending"


def test_a_late_task_does_not_take_the_review_back(notes, shop, pending, run_late_tasks, stored):
    shop.git("merge", "--quiet", "feature")
    shop.commit(mail(send(), refund(days=30)))
    assert notes.state(pending) == "changed"
    run_late_tasks()
    assert stored().commit == shop.head and notes.state(pending) == "changed"


def test_a_late_task_does_not_bring_back_an_undone_confirmation(notes, shop, run_late_tasks):
    note = notes.add("send")
    shop.commit(mail(send(retries=5)))
    notes("note_confirm", ids=[note])
    assert notes.state(note) == "fresh"
    notes("note_undo", id=note)
    assert notes.state(note) == "changed"
    run_late_tasks()
    assert notes.state(note) == "changed"


def test_a_late_task_stores_nothing_for_a_removed_repository(notes, call, run_late_tasks, stored):
    note = notes.add("send")
    call("remove_repository", "shop")
    run_late_tasks()
    assert stored().vouch == 0 and notes.state(note) == "fresh"
